//! A GLM's data, and the passes over its rows.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use super::{Control, Convexity, Family, Glm, Point, Pooled};
use crate::design::{ColumnSet, Design, Predictor};
use crate::linalg::Scaling;
use crate::linalg::parallel::Strips;
use crate::model::newton::with_ridge;
use crate::model::{CHEAP_REFIT, Solution};
use crate::regression::Regression;
use crate::regression::gram::gram;
use crate::{Monitor, Result};

/// Vectors with one entry for each of the design's rows.
#[derive(Debug, Clone, Copy)]
pub struct Observations<'a> {
    pub response: &'a [f64],
    pub weights: &'a [f64],
    pub offset: Option<&'a [f64]>,
    /// Binomial trials, where they differ from the weights.
    pub trials: Option<&'a [f64]>,
    /// With each row's sum of squares.
    pub pooled: Option<(Pooled, &'a [f64])>,
    /// The linear predictor from which `glm()` starts.
    pub initial: &'a [f64],
    /// The link of the mean response: an intercept to start from when `initial` fails.
    pub null_intercept: f64,
}

impl Observations<'_> {
    /// For a binomial response.
    pub(super) fn has_fractional_counts(&self) -> bool {
        let is_fractional = |x: f64| (x - x.round()).abs() > 1e-9;
        let mut rows = self.trials.unwrap_or(self.weights).iter().zip(self.response);
        rows.any(|(&n, y)| is_fractional(n) || is_fractional(n * y))
    }
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub design: &'a Design<'a>,
    pub data: Observations<'a>,
    pub family: Family,
    pub control: Control,
    pub estimates_theta: bool,
    pub monitor: &'a Monitor,
    /// Deviances under this are a perfect fit, and differences among them are noise.
    pub deviance_floor: f64,
}

/// The weighted loss of each row, to second order.
pub struct Expansion {
    pub curvatures: Vec<f64>,
    /// Minus the gradient over the curvature.
    pub residuals: Vec<f64>,
    /// Each row's `left` and `right` of [`Convexity`]; empty if the loss is not convex.
    pub rates: Vec<(f64, f64)>,
}

impl<'a> Problem<'a> {
    pub fn new(
        design: &'a Design<'a>,
        data: Observations<'a>,
        &Glm { family, control, estimates_theta, .. }: &Glm,
        monitor: &'a Monitor,
    ) -> Self {
        // The size of the deviance if each mean were off by a ten-millionth of itself.
        let size = |i: usize| {
            let point = family.at(data.response[i], data.initial[i]);
            data.weights[i] * point.mean.powi(2) * point.ratio / point.slope
        };
        let sample = (0..design.count()).step_by(design.count().div_ceil(200));
        let deviance_floor = 1e-14
            * design.count() as f64
            * sample.clone().map(size).filter(|x| x.is_finite()).sum::<f64>()
            / sample.count() as f64;
        Self { design, data, family, control, estimates_theta, monitor, deviance_floor }
    }

    pub(super) fn strips(&self) -> Strips {
        Strips::light(self.design.count())
    }

    fn linear_predictor(&self, predictor: &Predictor, range: Range<usize>) -> Vec<f64> {
        let mut eta = match self.data.offset {
            Some(offset) => offset[range.clone()].to_vec(),
            None => vec![0.0; range.len()],
        };
        predictor.add_to(range, &mut eta);
        eta
    }

    /// Folds every row, with its linear predictor, into a state for each strip.
    pub(super) fn fold_rows<S: Send + Default>(
        &self,
        set: &ColumnSet,
        coefficients: &[f64],
        add: impl Fn(&mut S, usize, f64, Point) + Sync,
    ) -> Result<Vec<S>> {
        let predictor = Predictor::single(self.design, set, coefficients);
        self.strips().fold(self.monitor, S::default, |state, range| {
            for (row, eta) in range.clone().zip(self.linear_predictor(&predictor, range)) {
                add(state, row, eta, self.family.at(self.data.response[row], eta));
            }
        })
    }

    pub fn means(&self, solution: &Solution) -> Result<Vec<f64>> {
        let set = self.design.select(solution.columns.clone());
        let push = |means: &mut Vec<f64>, _, _, point: Point| means.push(point.mean);
        Ok(self.fold_rows(&set, &solution.coefficients, push)?.concat())
    }

    /// The deviance, which is NaN outside the family's domain, and the gradient of half of it.
    pub fn evaluate(&self, set: &ColumnSet, coefficients: &[f64]) -> Result<(f64, Vec<f64>)> {
        let predictor = Predictor::single(self.design, set, coefficients);
        let mut sums = self.strips().sum(self.monitor, coefficients.len() + 1, |sums, range| {
            let mut values = self.linear_predictor(&predictor, range.clone());
            let rows =
                self.data.response[range.clone()].iter().zip(&self.data.weights[range.clone()]);
            let mut deviance = 0.0;
            for (value, (&y, weight)) in values.iter_mut().zip(rows) {
                if *weight == 0.0 {
                    *value = 0.0;
                    continue;
                }
                let point = self.family.at(y, *value);
                deviance += weight * point.deviance;
                *value = weight * point.gradient(y);
            }
            sums[coefficients.len()] += deviance;
            self.design.add_inner_products(set, range, &values, sums);
        })?;
        Ok((sums.pop().expect("the deviance is last"), sums))
    }

    pub fn expand(&self, set: &ColumnSet, coefficients: &[f64]) -> Result<Expansion> {
        const CHUNK: usize = 1024;
        let (rows, predictor) =
            (self.design.count(), Predictor::single(self.design, set, coefficients));
        let (mut curvatures, mut residuals, mut rates) =
            (vec![0.0; rows], vec![0.0; rows], vec![(0.0, 0.0); rows]);
        let chunks = (
            curvatures.par_chunks_mut(CHUNK),
            residuals.par_chunks_mut(CHUNK),
            rates.par_chunks_mut(CHUNK),
        );
        chunks.into_par_iter().enumerate().try_for_each(
            |(chunk, (curvatures, residuals, rates))| {
                let range = chunk * CHUNK..chunk * CHUNK + rates.len();
                for (i, (row, eta)) in
                    range.clone().zip(self.linear_predictor(&predictor, range)).enumerate()
                {
                    let (y, weight) = (self.data.response[row], self.data.weights[row]);
                    let point = self.family.at(y, eta);
                    let (curvature, convexity) = self.family.curvature(y, eta, &point);
                    // A held-out row may be outside the family's domain.
                    curvatures[i] = if weight > 0.0 { weight * curvature } else { 0.0 };
                    residuals[i] = -point.gradient(y) / curvature;
                    rates[i] =
                        convexity.map_or((0.0, 0.0), |Convexity { left, right, .. }| (left, right));
                }
                self.monitor.check()
            },
        )?;
        Ok(Expansion {
            curvatures,
            residuals,
            rates: if self.family.has_rates() { rates } else { Vec::new() },
        })
    }

    /// The expansion at `coefficients` for the first columns of `set`, and the gradient in the others.
    pub(super) fn expand_with_gradient(
        &self,
        set: &ColumnSet,
        coefficients: &[f64],
    ) -> Result<(Expansion, Vec<f64>)> {
        let (inside, outside) = set.columns.split_at(coefficients.len());
        let expansion = self.expand(&self.design.select(inside.to_vec()), coefficients)?;
        if outside.is_empty() {
            return Ok((expansion, vec![0.0; inside.len()]));
        }
        let outside = self.design.select(outside.to_vec());
        let gradient = self.strips().sum(self.monitor, outside.columns.len(), |sums, range| {
            let slopes = Vec::from_iter(
                range.clone().map(|row| -expansion.curvatures[row] * expansion.residuals[row]),
            );
            self.design.add_inner_products(&outside, range, &slopes, sums);
        })?;
        // Within the model it is as good as zero.
        Ok((expansion, [vec![0.0; inside.len()], gradient].concat()))
    }

    /// Whether a Hessian costs many passes over the rows, and more than a moment.
    pub(super) fn is_large(&self, columns: usize) -> bool {
        self.design.count() as f64 * (columns as f64).powi(2) > CHEAP_REFIT
            && self.family.is_convex()
    }

    pub(super) fn regression<'r>(
        &'r self,
        response: &'r [f64],
        weights: &'r [f64],
    ) -> Regression<'r> {
        Regression { design: self.design, response, weights: Some(weights), scaling: Scaling::NONE }
    }

    /// The Hessian of half the deviance; its last column is minus the gradient.
    pub fn hessian(&self, set: &ColumnSet, expansion: &Expansion) -> Result<Mat<f64>> {
        let problem = self.regression(&expansion.residuals, &expansion.curvatures);
        gram(&problem, set, self.monitor).map(with_ridge)
    }
}
