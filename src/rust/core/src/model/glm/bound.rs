//! A GLM's starts and bounds for neighbouring models, from each row's own rate of convexity.

use std::sync::Arc;

use faer::Mat;

use super::problem::Expansion;
use super::{Problem, Solution, Start};
use crate::Result;
use crate::design::{ColumnSet, Predictor};
use crate::linalg::vector::vectorised;
use crate::model::neighbourhood::{Moments, Neighbourhood, Proposal, gather};

impl Problem<'_> {
    /// A start for each neighbour, given as its independent columns; `None` where there is none.
    pub(super) fn bounded_starts(
        &self,
        current: &Solution,
        neighbours: &[&[usize]],
    ) -> Result<Vec<Option<Start>>> {
        let expansion =
            self.expand(&self.design.select(current.columns.clone()), &current.coefficients)?;
        let mut starts = Vec::with_capacity(neighbours.len());
        // Entering columns need no products with one another, so they are taken in batches.
        let batch_width = (4 * current.columns.len()).max(64);
        while starts.len() < neighbours.len() {
            let (set, batch) =
                gather(self.design, current, &neighbours[starts.len()..], batch_width);
            starts.extend(self.batch_starts(current, &set, &expansion, batch)?);
        }
        Ok(starts)
    }

    fn batch_starts(
        &self,
        current: &Solution,
        set: &ColumnSet,
        expansion: &Expansion,
        batch: Vec<Vec<usize>>,
    ) -> Result<Vec<Option<Start>>> {
        let Some(around) =
            Neighbourhood::new(self.monitor, current, Arc::new(self.hessian(set, expansion)?))?
        else {
            return Ok(batch.iter().map(|_| None).collect());
        };
        let proposals: Vec<_> =
            batch.iter().map(|places| around.propose(places)).collect::<Result<_>>()?;
        let proposals = Vec::from_iter(proposals.iter().map(Option::as_ref));
        let moments = self.moments(set, expansion, &proposals)?;
        let start = |(i, places): (usize, Vec<usize>)| {
            proposals[i]
                .map(|own| around.start(own, places, self.bound(current.deviance, own, moments[i])))
        };
        Ok(batch.into_iter().enumerate().map(start).collect())
    }

    /// The least deviance of a proposal's neighbour, given the `current` one.
    pub(super) fn bound(&self, current: f64, proposal: &Proposal, moments: Option<Moments>) -> f64 {
        Moments::bound(moments, proposal, [current, self.deviance_floor], self.family.is_convex())
    }

    pub(super) fn moments(
        &self,
        set: &ColumnSet,
        expansion: &Expansion,
        steps: &[Option<&Proposal>],
    ) -> Result<Vec<Option<Moments>>> {
        if expansion.rates.is_empty() {
            return Ok(vec![None; steps.len()]);
        }
        let width = steps.len().next_multiple_of(4);
        let entry =
            |i: usize, j: usize| steps.get(j).copied().flatten().map_or(0.0, |own| own.step[i]);
        let predictor = Predictor::new(
            self.design,
            set,
            Mat::from_fn(set.columns.len(), width, entry).as_ref(),
        );
        let start = || (vec![[[0.0f64; 4]; 4]; width / 4], Vec::new());
        let parts = self.strips().fold(self.monitor, start, |(sums, changes), range| {
            changes.clear();
            changes.resize(range.len() * width, 0.0);
            predictor.add_to(range.clone(), changes);
            let rows = expansion.curvatures[range.clone()].iter().zip(&expansion.rates[range]);
            vectorised(
                #[inline(always)]
                || {
                    for (changes, (weight, (left, right))) in changes.chunks_exact(width).zip(rows)
                    {
                        for (sums, changes) in
                            sums.iter_mut().zip(pulp::as_arrays::<4, _>(changes).0)
                        {
                            let larger = |a: f64, b: f64| if a > b { a } else { b };
                            let rates = changes.map(|d| larger(right * d, -left * d));
                            let squares = changes.map(|d| weight * d * d);
                            let [second, third, fourth, largest] = *sums;
                            *sums = [
                                std::array::from_fn(|i| second[i] + squares[i]),
                                std::array::from_fn(|i| third[i] + squares[i] * rates[i]),
                                std::array::from_fn(|i| {
                                    fourth[i] + squares[i] * rates[i] * rates[i]
                                }),
                                std::array::from_fn(|i| larger(largest[i], rates[i])),
                            ];
                        }
                    }
                },
            )
        })?;
        let moments = |j: usize| {
            let of = |kind: usize| parts.iter().map(move |part| part.0[j / 4][kind][j % 4]);
            Some(Moments {
                second: of(0).sum(),
                third: of(1).sum(),
                fourth: of(2).sum(),
                largest_rate: of(3).fold(0.0, f64::max),
            })
        };
        Ok((0..steps.len()).map(moments).collect())
    }
}
