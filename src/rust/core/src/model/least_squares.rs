//! Least squares on the compressed rows.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::press::{press, press_bounds};
use super::{AnyModel, Coefficients, Estimate, Fit, Health, Model, Need};
use crate::design::{LevelMeans, Move};
use crate::linalg::Scaling;
use crate::linalg::parallel::grain;
use crate::linalg::vector::axpy;
use crate::linalg::{Basis, Effect, Factor};
use crate::regression::Accuracy;
use crate::regression::Regression;
use crate::{Error, Monitor, Result};

/// A regression after its one pass over the rows.
pub struct Factored<'a> {
    pub problem: &'a Regression<'a>,
    pub factor: Factor,
    pub tolerance: f64,
    pub monitor: &'a Monitor,
}

impl<'a> Factored<'a> {
    /// `stays_small` says that models will use few of the columns, as in a forward search.
    pub fn new(
        problem: &'a Regression<'a>,
        tolerance: f64,
        stays_small: bool,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (rows, width) = (problem.design.count(), problem.design.layout.width());
        let columns = (0..width).collect();
        let factor = if stays_small
            && width > 2000
            && rows < 4 * width
            && !problem.design.layout.has_sparse()
        {
            problem.uncompressed(columns, monitor)?
        } else {
            problem.compress(columns, Accuracy::Full, monitor)?
        };
        Ok(Self { problem, factor, tolerance, monitor })
    }

    /// Runs `job` with the same regression on deviations from `means`, and with the response's own.
    pub fn within<T>(
        &self,
        means: &LevelMeans,
        job: impl FnOnce(Factored, Vec<f64>) -> Result<T>,
    ) -> Result<T> {
        let Regression { design, response, weights, scaling } = *self.problem;
        let mut deviations: Vec<f64> = response.iter().map(|y| y - scaling.shift).collect();
        let of_response = means
            .centre(&mut deviations, weights)
            .iter()
            .map(|mean| mean * scaling.scale)
            .collect();
        let design = &design.on_rows(design.rows.clone()).within(means);
        let problem = &Regression {
            design,
            response: &deviations,
            weights,
            scaling: Scaling { shift: 0.0, ..scaling },
        };
        let mut within = Factored::new(problem, self.tolerance, false, self.monitor)?;
        // Rank is judged against each column's whole size.
        within.factor.norms.clone_from(&self.factor.norms);
        job(within, of_response)
    }

    pub fn model(&self, terms: &[usize]) -> Result<LeastSquares<'a>> {
        Self { factor: self.factor.clone(), ..*self }.into_model(terms)
    }

    pub fn into_model(self, terms: &[usize]) -> Result<LeastSquares<'a>> {
        let Self { problem, factor, tolerance, monitor } = self;
        let basis =
            Basis::new(factor, tolerance, &problem.design.layout.model_columns(terms), monitor)?;
        let unit = problem.scaling.scale.powi(-2);
        if !(unit * basis.norm(basis.response()).powi(2)).is_finite() || unit < 1e-270 {
            return Err(Error::ResponseRange);
        }
        let terms = terms.to_vec();
        Ok(LeastSquares { problem, monitor, basis, terms, unit, misfit_shift: 0.0, press: None })
    }
}

/// What `AIC()` adds to `n log(RSS / n)` and twice the rank.
pub fn likelihood_constant(rows: f64, log_weights: f64) -> f64 {
    rows * (std::f64::consts::TAU.ln() + 1.0) + 2.0 - log_weights
}

#[derive(Clone)]
pub struct LeastSquares<'a> {
    pub problem: &'a Regression<'a>,
    pub basis: Basis,
    monitor: &'a Monitor,
    terms: Vec<usize>,
    /// Turns scaled sums of squares into the response's units.
    unit: f64,
    misfit_shift: f64,
    /// The current PRESS and its unscored rows, if PRESS is wanted.
    press: Option<(f64, usize)>,
}

impl LeastSquares<'_> {
    /// Reports AIC as `AIC()` does, with the constants that `step()` leaves out.
    pub fn with_full_likelihood(mut self, log_weights: f64) -> Self {
        self.misfit_shift = likelihood_constant(self.problem.design.count() as f64, log_weights);
        self
    }

    pub(super) fn reporting_as(self, other: &Self) -> Self {
        Self { misfit_shift: other.misfit_shift, ..self }
    }

    fn press_of(&self, basis: &Basis) -> Result<(f64, usize)> {
        Ok(press(self.problem, basis, &[Vec::new()], self.monitor)?[0])
    }

    /// For each of the terms at `places` in the model, a lower bound on the PRESS of every model
    /// that lacks it and has all the terms before it. Each term's columns must be settled.
    pub fn press_bounds(&self, places: std::ops::Range<usize>) -> Result<Vec<f64>> {
        let (layout, basis) = (self.problem.design.layout, &self.basis);
        let directions = |&term: &usize| {
            basis.directions(&layout.change(&self.terms, Move::Drop(term))).unwrap_or_default()
        };
        let drops: Vec<_> = self.terms[places.clone()].iter().map(directions).collect();
        let rank_of =
            |&term: &usize| layout.all_columns(term).filter(|&j| basis.place(j).is_some()).count();
        let rank_before = |place: usize| {
            usize::from(layout.intercept) + self.terms[..place].iter().map(rank_of).sum::<usize>()
        };
        let bounds = press_bounds(
            self.problem,
            basis,
            &drops,
            &places.map(rank_before).collect::<Vec<_>>(),
            self.monitor,
        )?;
        Ok(bounds.into_iter().map(|bound| self.unit * bound).collect())
    }

    /// The columns and their coefficients after a move.
    fn coefficients_after(&self, step: Move) -> Result<(Vec<usize>, Vec<f64>)> {
        let change = self.problem.design.layout.change(&self.terms, step);
        // A drop can hand its place to an aliased column, which only a real update follows.
        let is_simple = change.leaving.is_empty() || self.basis.aliased().is_empty();
        let Some(directions) = self.basis.directions(&change).filter(|_| is_simple) else {
            let next = self.basis.after(&change, self.monitor)?;
            return Ok((next.independent().to_vec(), next.coefficients()));
        };
        let (mut kept, mut entered) = (self.basis.coefficients(), BTreeMap::<usize, f64>::new());
        for direction in &directions {
            axpy(direction.sign * direction.response, &direction.on_independent, &mut kept);
            for &(column, weight) in &direction.on_entering {
                *entered.entry(column).or_default() += weight * direction.response;
            }
        }
        let all = self.basis.independent().iter().copied().zip(kept).chain(entered);
        Ok(all.filter(|own| !change.leaving.contains(&own.0)).unzip())
    }

    pub fn unit(&self) -> f64 {
        self.unit
    }

    /// The fit with this rank and scaled residual sum of squares.
    pub fn describe(&self, Effect { rank, rss }: Effect, press: Option<(f64, usize)>) -> Fit {
        let (rows, floor) = (self.problem.design.count() as f64, self.basis.rss_floor());
        let deviance = self.unit * rss.max(floor);
        // Otherwise the compiler tests the unset bytes of a `None` early, which valgrind reports.
        let (press, unscored) = std::hint::black_box(press.unwrap_or((f64::NAN, 0)));
        // A perfect fit's PRESS is noise, so only its size may count against it.
        let press = if rss <= floor && press.is_finite() {
            floor * (1.0 + rank as f64 / rows)
        } else {
            press
        };
        Fit {
            rank,
            deviance,
            misfit: rows * (deviance / rows).ln() + self.misfit_shift,
            dispersion: deviance / (rows - rank as f64),
            measure: self.unit * press,
            unscored,
            is_one_sided: false,
        }
    }

    fn fits(&self, moves: &[Move]) -> Result<Vec<Fit>> {
        let change = |&step: &Move| self.problem.design.layout.change(&self.terms, step);
        let columns_each = self.basis.response() / self.problem.design.layout.terms.count().max(1);
        let moves =
            moves.par_iter().with_min_len(grain(self.basis.rank().max(20) * columns_each.pow(2)));
        let fit =
            |step, press| Ok(self.describe(self.basis.effect(&change(step), self.monitor)?, press));
        if self.press.is_none() {
            return moves.map(|step| fit(step, None)).collect();
        }
        let directions: Vec<_> =
            moves.clone().map(|step| self.basis.directions(&change(step))).collect();
        let recodes: Vec<bool> = directions.iter().map(Option::is_none).collect();
        let directions: Vec<_> = directions.into_iter().map(Option::unwrap_or_default).collect();
        let values = press(self.problem, &self.basis, &directions, self.monitor)?;
        moves
            .zip(values)
            .zip(recodes)
            .map(|((step, value), recodes)| match recodes {
                true => {
                    fit(step, Some(self.press_of(&self.basis.after(&change(step), self.monitor)?)?))
                }
                false => fit(step, Some(value)),
            })
            .collect()
    }
}

impl Model for LeastSquares<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        &self.terms
    }

    fn fit(&self) -> Fit {
        self.describe(Effect { rank: self.basis.rank(), rss: self.basis.rss() }, self.press)
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        // PRESS is never less than RSS.
        let rss = deviance / self.unit;
        self.describe(Effect { rank, rss }, Some((rss, 0)))
    }

    fn noise(&self) -> f64 {
        if self.press.is_some() { 1e-11 } else { 1e-14 }
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        Ok(self.fits(moves)?.into_iter().map(|fit| Estimate { fit, exact: true }).collect())
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(self.fits(&[step])?[0])
    }

    fn make(&mut self, step: Move) -> Result<()> {
        let layout = self.problem.design.layout;
        let change = layout.change(&self.terms, step);
        self.basis.update(&change.leaving, &change.entering, self.monitor)?;
        self.terms = layout.terms.after(&self.terms, step);
        if self.press.is_some() {
            self.press = Some(self.press_of(&self.basis)?);
        }
        Ok(())
    }

    fn health(&self) -> Result<Health> {
        let term_of = |column| self.problem.design.layout.term_of(column);
        Ok(Health {
            is_perfect: self.basis.rss() <= self.basis.rss_floor(),
            nearly_aliased: self.basis.nearly_aliased().map(term_of).collect(),
            ..Health::default()
        })
    }

    fn coefficients(&self, step: Option<Move>) -> Result<Option<Coefficients>> {
        let (columns, values) = match step {
            None => (self.basis.independent().to_vec(), self.basis.coefficients()),
            Some(step) => self.coefficients_after(step)?,
        };
        Ok(Some(Coefficients::single(columns, values, self.problem.scaling)))
    }

    fn covariance_root(&self, take: &mut dyn FnMut(&[usize], Vec<f64>)) -> Result<()> {
        (0..self.basis.rank())
            .for_each(|j| take(self.basis.independent(), self.basis.inverse_column(j)));
        Ok(())
    }

    fn closed_form(&self) -> Option<&LeastSquares<'_>> {
        Some(self)
    }

    fn expect(&mut self, need: Need) -> Result<()> {
        match need {
            Need::Press => self.press = Some(self.press_of(&self.basis)?),
            Need::OnlyDrops => self.basis.forget_outside(),
            Need::Dispersion | Need::FewFits => {}
        }
        Ok(())
    }
}
