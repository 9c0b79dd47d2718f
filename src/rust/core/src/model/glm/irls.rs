//! Iteratively reweighted least squares, with `glm()`'s start, iterates and stopping rule for as
//! long as they descend.

use faer::Mat;

use super::{Point, Problem, Reported, Solution};
use crate::design::ColumnSet;
use crate::linalg::Basis;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::vector::{axpy, norm_squared};
use crate::regression::Accuracy;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub struct Control {
    pub epsilon: f64,
    pub iterations: usize,
}

impl Default for Control {
    fn default() -> Self {
        Self { epsilon: 1e-8, iterations: 25 }
    }
}

/// The weighted regression whose solution is the next step.
#[derive(Default)]
pub(super) struct Working {
    pub weights: Vec<f64>,
    pub residuals: Vec<f64>,
    pub deviance: f64,
}

impl Working {
    #[inline(always)]
    fn push(&mut self, y: f64, weight: f64, point: Point) {
        let information = point.information().max(1e-300);
        self.weights.push(weight * information);
        self.residuals.push(-point.gradient(y) / information);
        self.deviance += weight * point.deviance;
    }

    pub fn join(mut self, other: Self) -> Self {
        self.weights.extend(other.weights);
        self.residuals.extend(other.residuals);
        self.deviance += other.deviance;
        self
    }

    fn report(&self, solution: Solution, weights: Vec<f64>) -> Reported {
        let pearson = weights.iter().zip(&self.residuals).map(|(w, r)| w * r * r).sum();
        Reported { solution, weights, pearson }
    }
}

pub(super) struct Step {
    pub change: Vec<f64>,
    /// The fall in deviance, if the loss were the quadratic.
    pub promise: f64,
    /// The factor of the weighted cross-products, if they have full rank.
    pub factor: Option<Cholesky>,
}

impl Problem<'_> {
    fn working(&self, set: &ColumnSet, coefficients: &[f64]) -> Result<Working> {
        let parts = self.fold_rows(set, coefficients, |part: &mut Working, row, _, point| {
            part.push(self.data.response[row], self.data.weights[row], point)
        })?;
        Ok(parts.into_iter().reduce(Working::join).unwrap_or_default())
    }

    /// At the start there are no coefficients, so the step is the whole of them.
    pub(super) fn working_from(&self, eta: impl Fn(usize) -> f64) -> Working {
        let mut working = Working::default();
        for (row, &y) in self.data.response.iter().enumerate() {
            working.push(y, self.data.weights[row], self.family.at(y, eta(row)));
            working.residuals[row] += eta(row) - self.data.offset.map_or(0.0, |offset| offset[row]);
        }
        working
    }

    /// `None` if the working regression has overflowed.
    pub(super) fn step(&self, columns: &[usize], working: &Working) -> Result<Option<Step>> {
        let lead = usize::from(columns.first() != Some(&0));
        let with_constant = [&[0][..lead], columns].concat();
        let regression = self.regression(&working.residuals, &working.weights);
        let factor = match regression.compress(with_constant, Accuracy::Iterate, self.monitor) {
            Err(Error::ResponseRange) => return Ok(None),
            factor => factor?,
        };
        let places: Vec<usize> = (lead..lead + columns.len()).collect();
        let basis = Basis::new(factor, 1e-13, &places, self.monitor)?;
        let (mut change, rank) = (vec![0.0; columns.len()], basis.rank());
        for (&j, b) in basis.independent().iter().zip(basis.coefficients()) {
            change[j - lead] = b;
        }
        let factor = (rank == columns.len()).then(|| Cholesky {
            upper: Mat::from_fn(rank, rank, |i, j| basis.column(j + lead)[i]),
            kept: (0..rank).collect(),
        });
        let promise = norm_squared(&basis.column(basis.response())[..rank]);
        Ok(Some(Step { change, promise, factor }))
    }

    /// What `glm()` would report had it stopped at `solution`.
    pub(super) fn report(&self, solution: &Solution) -> Result<Reported> {
        let set = self.design.select(solution.columns.clone());
        let working = self.working(&set, &solution.coefficients)?;
        Ok(working.report(solution.clone(), working.weights.clone()))
    }

    /// The last iterate that descended, if any was valid, and the factor of its step.
    pub(super) fn irls(&self, set: &ColumnSet) -> Result<Option<(Reported, Option<Cholesky>)>> {
        let mut working = self.working_from(|row| self.data.initial[row]);
        let (mut coefficients, mut last) = (vec![0.0; set.columns.len()], None);
        for _ in 0..self.control.iterations {
            let Some(step) = self.step(&set.columns, &working)? else { break };
            axpy(1.0, &step.change, &mut coefficients);
            let next = self.working(set, &coefficients)?;
            let (deviance, rise) = (next.deviance, next.deviance - working.deviance);
            let converged = rise.abs() < self.control.epsilon * (deviance.abs() + 0.1);
            if !deviance.is_finite() || (last.is_some() && rise > 0.0 && !converged) {
                break;
            }
            let (columns, coefficients) = (set.columns.clone(), coefficients.clone());
            let weights = std::mem::replace(&mut working, next).weights;
            last = Some((Solution { columns, coefficients, deviance, converged }, weights, step));
            if converged {
                break;
            }
        }
        Ok(last.map(|(solution, weights, step)| (working.report(solution, weights), step.factor)))
    }
}
