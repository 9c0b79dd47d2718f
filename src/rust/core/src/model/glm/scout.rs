//! Bounds for a long search on many rows, from one Hessian that is kept while it stays near.
//!
//! The argument of `neighbourhood` holds with the curvatures `v` of an earlier fit in the place of `w`, as
//! `u = g + a v d` is then orthogonal to the neighbour's columns. Each row's `d` counts `v / w` times
//! inside the conjugate. A first bound needs no pass over the rows: it takes the largest such ratio,
//! and the most that any row's `d` could be. A search can then ask for the true sums of a few.

use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::problem::{Expansion, Problem};
use crate::Result;
use crate::design::ColumnSet;
use crate::model::neighbourhood::{Moments, Neighbourhood, Proposal, gather};
use crate::model::{Scout, Solution, Start};

/// The Hessian is renewed when a row's curvature has changed by this factor.
const DRIFT: f64 = 2.2;
const GRAIN: usize = 20_000;

struct Anchor {
    /// Each column's place in `hessian`.
    places: Vec<Option<usize>>,
    hessian: Mat<f64>,
    curvatures: Vec<f64>,
}

/// What the last neighbourhood leaves for sharper bounds.
struct Last {
    set: ColumnSet,
    /// With each curvature and rate multiplied as the conjugate needs.
    expansion: Expansion,
    proposals: Vec<Option<Proposal>>,
    deviance: f64,
}

pub struct GlmScout<'a> {
    problem: Problem<'a>,
    /// For each column, the largest size of its numeric part.
    sizes: Vec<f64>,
    anchor: Option<Anchor>,
    last: Option<Last>,
}

impl<'a> GlmScout<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        Self { sizes: problem.design.numeric_sizes(), problem, anchor: None, last: None }
    }

    /// An anchor that has `set`, and the most by which its curvatures exceed those of `expansion`.
    fn anchor(&mut self, set: &ColumnSet, expansion: &Expansion) -> Result<(Anchor, f64)> {
        if let Some(anchor) = self.anchor.take()
            && set.columns.iter().all(|&column| anchor.places[column].is_some())
            && let rows =
                (&anchor.curvatures, &expansion.curvatures).into_par_iter().with_min_len(GRAIN)
            && let ratios = rows.map(|(old, now)| (old / now, old / now))
            && let (least, most) = ratios.reduce(|| (1.0, 1.0), |a, b| (a.0.min(b.0), a.1.max(b.1)))
            && most.max(least.recip()) < DRIFT
        {
            return Ok((anchor, most));
        }
        let mut places = vec![None; self.problem.design.layout.width()];
        set.columns.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        let hessian = self.problem.hessian(set, expansion)?;
        Ok((Anchor { places, hessian, curvatures: expansion.curvatures.clone() }, 1.0))
    }
}

impl Scout for GlmScout<'_> {
    fn starts(
        &mut self,
        current: &Solution,
        neighbours: &[&[usize]],
    ) -> Result<Vec<Option<Start>>> {
        let (problem, design) = (self.problem, self.problem.design);
        self.last = None;
        let (set, batch) = gather(design, current, neighbours, usize::MAX);
        // Most products among many outsiders would never be used.
        let reads = |set: &ColumnSet| set.dense.len() + set.coded.len();
        if reads(&set) > (4 * reads(&design.select(current.columns.clone()))).max(128) {
            return problem.bounded_starts(current, neighbours);
        }
        let (mut expansion, gradient) =
            problem.expand_with_gradient(&set, &current.coefficients)?;
        let (anchor, ratio) = self.anchor(&set, &expansion)?;
        let places = Vec::from_iter(set.columns.iter().filter_map(|&column| anchor.places[column]));
        let entry = |i: usize, j: usize| match (places.get(i), places.get(j)) {
            (Some(&a), Some(&b)) => anchor.hessian[(a, b)],
            _ => gradient.get(i.min(j)).map_or(0.0, |slope| -slope),
        };
        let hessian = Arc::new(Mat::from_fn(places.len() + 1, places.len() + 1, entry));

        let rows =
            (&mut expansion.curvatures, &mut expansion.rates, &anchor.curvatures).into_par_iter();
        let rates = rows.with_min_len(GRAIN).map(|(now, (left, right), old)| {
            let ratio = old / *now;
            (*now, *left, *right) = (old * ratio, *left * ratio, *right * ratio);
            left.max(*right)
        });
        let rate = rates.reduce(|| 0.0, f64::max);
        self.anchor = Some(anchor);
        let Some(around) = Neighbourhood::new(problem.monitor, current, hessian)? else {
            return Ok(batch.iter().map(|_| None).collect());
        };
        let proposals: Vec<_> =
            batch.par_iter().map(|places| around.propose(places)).collect::<Result<_>>()?;
        let start = |(proposal, places): (&Option<Proposal>, Vec<usize>)| {
            let proposal = proposal.as_ref()?;
            let moments = Moments::at_most(
                ratio * proposal.curvature,
                rate * design.reach(&set, &proposal.step, &self.sizes),
            );
            Some(around.start(
                proposal,
                places,
                problem.bound(current.deviance, proposal, Some(moments)),
            ))
        };
        let starts = proposals.iter().zip(batch).map(start).collect();
        self.last = Some(Last { set, expansion, proposals, deviance: current.deviance });
        Ok(starts)
    }

    fn sharpen(&self, neighbours: &[usize]) -> Result<Vec<f64>> {
        let Some(Last { set, expansion, proposals, deviance }) = &self.last else {
            return Ok(vec![0.0; neighbours.len()]);
        };
        let chosen = Vec::from_iter(neighbours.iter().map(|&index| proposals[index].as_ref()));
        let bound = |(proposal, moments): (&Option<&Proposal>, _)| {
            proposal.map_or(0.0, |own| self.problem.bound(*deviance, own, moments))
        };
        Ok(chosen.iter().zip(self.problem.moments(set, expansion, &chosen)?).map(bound).collect())
    }
}
