//! Iteratively reweighted least squares from a cold start, with `glm()`'s iterates and stopping rule.

use super::{Point, Problem, Solution};
use crate::design::ColumnSet;
use crate::linalg::{Accuracy, Basis};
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

pub struct ColdFit {
    pub solution: Solution,
    /// The working weights of the last iteration, as `glm()` keeps them.
    pub weights: Vec<f64>,
    pub dispersion: f64,
}

/// The weighted regression whose solution is the next step.
#[derive(Default)]
struct Working {
    weights: Vec<f64>,
    residuals: Vec<f64>,
    deviance: f64,
}

impl Working {
    #[inline(always)]
    fn push(&mut self, y: f64, weight: f64, point: Point) {
        self.weights.push(weight * point.information());
        self.residuals.push((y - point.mean) / point.slope);
        self.deviance += weight * point.deviance;
    }
}

impl Problem<'_> {
    fn working(&self, set: &ColumnSet, coefficients: &[f64]) -> Result<Working> {
        let parts = self.fold_rows(set, coefficients, |part: &mut Working, row, _, point| {
            part.push(self.data.response[row], self.data.weights[row], point)
        })?;
        let join = |mut all: Working, part: Working| {
            all.weights.extend(part.weights);
            all.residuals.extend(part.residuals);
            all.deviance += part.deviance;
            all
        };
        Ok(parts.into_iter().reduce(join).unwrap_or_default())
    }

    /// At the start there are no coefficients, so the step is the whole of them.
    fn initial_working(&self) -> Working {
        let mut working = Working::default();
        for (row, (&y, &eta)) in self.data.response.iter().zip(self.data.initial).enumerate() {
            working.push(y, self.data.weights[row], self.family.at(y, eta));
            working.residuals[row] += eta - self.data.offset.map_or(0.0, |offset| offset[row]);
        }
        working
    }

    /// `None` if the working regression has overflowed.
    fn step(&self, columns: &[usize], working: &Working) -> Result<Option<Vec<f64>>> {
        let lead = usize::from(columns.first() != Some(&0));
        let with_constant = [&[0][..lead], columns].concat();
        let regression = self.regression(&working.residuals, &working.weights);
        let factor = match regression.compress(with_constant, Accuracy::Iterate, self.monitor) {
            Err(Error::ResponseRange) => return Ok(None),
            factor => factor?,
        };
        let places: Vec<usize> = (lead..lead + columns.len()).collect();
        let basis = Basis::new(factor, 1e-13, &places, self.monitor)?;
        let mut step = vec![0.0; columns.len()];
        basis.independent().iter().zip(basis.coefficients()).for_each(|(&j, b)| step[j - lead] = b);
        Ok(Some(step))
    }

    /// Fits the independent `columns` of the model with these `terms`.
    pub fn irls(&self, columns: &[usize], terms: &[usize]) -> Result<ColdFit> {
        let set = self.design.select(columns.to_vec());
        let mut coefficients = vec![0.0; columns.len()];
        if let Some(fit) =
            self.iterate(&set, coefficients.clone(), self.initial_working(), false)?
        {
            return Ok(fit);
        }
        // `glm()` would ask for starting values here. Those of the null model are usually valid.
        if columns.first() == Some(&0) {
            coefficients[0] = self.data.null_intercept;
        }
        let working = self.working(&set, &coefficients)?;
        let fit = if working.deviance.is_finite() {
            self.iterate(&set, coefficients, working, true)?
        } else {
            None
        };
        fit.ok_or_else(|| Error::InvalidStart { terms: terms.to_vec() })
    }

    fn iterate(
        &self,
        set: &ColumnSet,
        mut coefficients: Vec<f64>,
        mut working: Working,
        mut is_valid: bool,
    ) -> Result<Option<ColdFit>> {
        let (mut converged, mut weights) = (false, Vec::new());
        for _ in 0..self.control.iterations {
            let Some(step) = self.step(&set.columns, &working)? else { return Ok(None) };
            let mut halvings = 0;
            let next = loop {
                let length = 0.5f64.powi(halvings);
                let trial: Vec<f64> =
                    coefficients.iter().zip(&step).map(|(b, s)| b + length * s).collect();
                let next = self.working(set, &trial)?;
                if next.deviance.is_finite() {
                    coefficients = trial;
                    break next;
                }
                halvings += 1;
                if !is_valid || halvings > 60 {
                    return Ok(None);
                }
            };
            is_valid = true;
            let has_settled = (next.deviance - working.deviance).abs()
                < self.control.epsilon * (next.deviance.abs() + 0.1);
            weights = std::mem::replace(&mut working, next).weights;
            if has_settled {
                // A step that had to be shortened has stopped at a boundary, not at a maximum.
                converged = halvings == 0;
                break;
            }
        }
        let pearson: f64 = weights.iter().zip(&working.residuals).map(|(w, r)| w * r * r).sum();
        let dispersion = pearson / (self.design.count() as f64 - set.columns.len() as f64);
        let solution = Solution {
            columns: set.columns.clone(),
            coefficients,
            deviance: working.deviance,
            converged,
        };
        Ok(Some(ColdFit { solution, weights, dispersion }))
    }
}
