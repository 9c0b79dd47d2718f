//! Finds a model's least deviance, or its limit under separation, by the quickest way that works.

use fastrand::Rng;

use super::{Problem, Reported, Solution};
use crate::design::ColumnSet;
use crate::linalg::cholesky::Cholesky;
use crate::model::newton::{Effort, newton};
use crate::{Error, Result};

/// A loss that is not convex can have rival minima. They are common only in small samples, where
/// it is also cheap to look for them.
const SMALL_SAMPLE: usize = 500;
/// How many scattered starts to try while they all agree, and once they do not.
const STARTS: [usize; 2] = [5, 60];

/// The lower of two fits. The first wins unless the difference is more than rounding.
fn lower(first: Option<Solution>, second: Option<Solution>) -> Option<Solution> {
    match (first, second) {
        (Some(a), Some(b)) if b.deviance < a.deviance * (1.0 - 1e-9) => Some(b),
        (a, b) => a.or(b),
    }
}

impl Problem<'_> {
    pub fn is_small_and_bent(&self) -> bool {
        !self.family.is_convex() && self.design.count() <= SMALL_SAMPLE
    }

    fn newton(
        &self,
        columns: &[usize],
        start: Vec<f64>,
        hessian: Option<Cholesky>,
    ) -> Result<Option<Solution>> {
        let effort =
            Effort { patience: if self.is_large(columns.len()) { 0.3 } else { 0.1 }, halvings: 8 };
        Ok(newton(self, (columns, start), hessian, effort, self.monitor)?
            .filter(|own| own.converged))
    }

    /// The minimum near `start`, if Newton steps can show that they have reached it.
    pub(super) fn refine(
        &self,
        columns: &[usize],
        start: Vec<f64>,
        hessian: Option<Cholesky>,
    ) -> Result<Option<Solution>> {
        match self.newton(columns, start, hessian)? {
            Some(solution) if !self.is_at_edge(&solution)? => Ok(Some(solution)),
            _ => Ok(None),
        }
    }

    /// A large model is reached from the intercept's own fit, with fewer Hessians than `glm()` takes.
    fn shortcut(&self, columns: &[usize]) -> Result<Option<Solution>> {
        if !self.is_large(columns.len()) || columns[0] != 0 {
            return Ok(None);
        }
        let offset = self.data.offset.map_or(0.0, |all| all.iter().sum::<f64>() / all.len() as f64);
        let Some(mut level) = self.newton(&[0], vec![self.data.null_intercept - offset], None)?
        else {
            return Ok(None);
        };
        level.coefficients.resize(columns.len(), 0.0);
        self.refine(columns, level.coefficients, None)
    }

    /// Coefficients that give every row about the mean response. They are nearly always valid.
    fn level_starts(&self, set: &ColumnSet) -> Result<Vec<Vec<f64>>> {
        let level = self.data.null_intercept;
        let intercept = set.columns.iter().map(|&j| if j == 0 { level } else { 0.0 }).collect();
        // This one allows for an offset, or for factors in place of the intercept.
        let mut working = self.working_from(|_| level);
        for (row, residual) in working.residuals.iter_mut().enumerate() {
            *residual = level - self.data.offset.map_or(0.0, |offset| offset[row]);
        }
        let projected = self.step(&set.columns, &working)?.map(|step| step.change);
        Ok([intercept].into_iter().chain(projected).collect())
    }

    /// Descends from the best of the level starts or, if none is valid, from `spare`.
    fn descend_afresh(
        &self,
        set: &ColumnSet,
        spare: Option<&Solution>,
    ) -> Result<Option<Solution>> {
        let mut best = (f64::INFINITY, spare.map(|spare| spare.coefficients.clone()));
        for start in self.level_starts(set)? {
            let deviance = self.evaluate(set, &start)?.0;
            if deviance < best.0 {
                best = (deviance, Some(start));
            }
        }
        best.1.map_or(Ok(None), |start| self.descend(set, start))
    }

    /// Descends from fits to a few rows each, as rival minima differ in which rows they give up on.
    fn best_rival(&self, set: &ColumnSet, known: Option<Solution>) -> Result<Option<Solution>> {
        let Some(first) = self.descend_afresh(set, None)? else { return Ok(known) };
        let is_rival = |other: &Solution| (other.deviance / first.deviance - 1.0).abs() > 1e-6;
        let mut has_rivals = known.as_ref().is_some_and(is_rival);
        let (mut best, mut rng) = (lower(known, Some(first.clone())), Rng::with_seed(1));
        let level = self.level_starts(set)?.swap_remove(0);
        let mut tried = 0;
        while tried < STARTS[usize::from(has_rivals)] {
            tried += 1;
            let mut working = self.working_from(|row| self.data.initial[row]);
            working.weights.iter_mut().for_each(|weight| *weight = rng.f64().powi(8) + 1e-6);
            let Some(step) = self.step(&set.columns, &working)? else { continue };
            // The start is drawn back until it is valid.
            for share in (0..40).map(|times| 0.8f64.powi(times)) {
                let start = level.iter().zip(&step.change).map(|(a, b)| a + share * (b - a));
                if let Some(found) = self.descend(set, start.collect())? {
                    has_rivals |= is_rival(&found);
                    best = lower(best, Some(found));
                    break;
                }
            }
        }
        Ok(best)
    }

    /// Fits the independent `columns` of the model with these `terms`, from no earlier fit. The
    /// report is of `glm()`'s own last iterate, if that is at the minimum.
    pub fn least_deviance(
        &self,
        columns: &[usize],
        terms: &[usize],
    ) -> Result<(Solution, Reported)> {
        if let Some(best) = self.shortcut(columns)? {
            return self.report(&best).map(|reported| (best, reported));
        }
        let set = self.design.select(columns.to_vec());
        let (reported, hessian) = self.irls(&set)?.unzip();
        let last = reported.as_ref().map(|reported| &reported.solution);
        let mut best = match last.filter(|last| last.converged) {
            Some(last) => self.refine(columns, last.coefficients.clone(), hessian.flatten())?,
            None => None,
        };
        if self.is_small_and_bent() {
            best = self.best_rival(&set, best)?;
        }
        if best.is_none() {
            best = self.descend_afresh(&set, last)?;
        }
        let best = best.ok_or_else(|| Error::InvalidStart { terms: terms.to_vec() })?;
        let is_at_minimum = |Reported { solution, .. }: &Reported| {
            solution.converged && solution.deviance <= best.deviance * (1.0 + 1e-7)
        };
        let reported = reported.filter(is_at_minimum).map_or_else(|| self.report(&best), Ok)?;
        Ok((best, reported))
    }
}
