//! Fits from a warm start. A Hessian costs many passes over the rows, so a nearby model's is
//! borrowed, corrected by BFGS, and recomputed only when progress slows.

use faer::MatRef;

use super::{Problem, Solution};
use crate::Result;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::vector::{axpy, dot};

/// A fit has converged when a step promises less than this share of the deviance.
const TOLERANCE: f64 = 1e-12;

struct InverseHessian {
    cholesky: Cholesky,
    /// Steps taken since, each with its change in the gradient.
    history: Vec<(Vec<f64>, Vec<f64>)>,
}

impl InverseHessian {
    fn descent(&self, gradient: &[f64]) -> Vec<f64> {
        let mut direction: Vec<f64> = gradient.iter().map(|g| -g).collect();
        let mut shares = Vec::new();
        for (step, change) in self.history.iter().rev() {
            shares.push(dot(step, &direction) / dot(step, change));
            axpy(-shares[shares.len() - 1], change, &mut direction);
        }
        self.cholesky.solve(&mut direction);
        for ((step, change), share) in self.history.iter().zip(shares.into_iter().rev()) {
            axpy(share - dot(change, &direction) / dot(step, change), step, &mut direction);
        }
        direction
    }
}

impl Problem<'_> {
    /// `None` unless the matrix is positive definite.
    pub(super) fn factorise(&self, matrix: MatRef<f64>) -> Result<Option<Cholesky>> {
        let cholesky = Cholesky::new(matrix, 0.0, self.monitor)?;
        Ok((cholesky.kept.len() == matrix.ncols()).then_some(cholesky))
    }

    /// `None` if the iteration fails, as it may at a boundary or far from the solution.
    pub(super) fn newton(
        &self,
        columns: &[usize],
        mut coefficients: Vec<f64>,
        borrowed: Option<Cholesky>,
    ) -> Result<Option<Solution>> {
        let (set, size) = (self.design.select(columns.to_vec()), columns.len());
        let (mut deviance, mut gradient) = self.evaluate(&set, &coefficients)?;
        if !deviance.is_finite() {
            return Ok(None);
        }
        let mut inverse = borrowed.map(|cholesky| InverseHessian { cholesky, history: Vec::new() });
        let (mut last_promise, patience) =
            (f64::INFINITY, if self.is_large(size) { 0.3 } else { 0.1 });
        for _ in 0..80 {
            let mut step =
                inverse.as_ref().map(|inverse| inverse.descent(&gradient)).unwrap_or_default();
            if inverse.is_none() || -dot(&gradient, &step) > patience * last_promise {
                let hessian = self.hessian(&set, &self.expand(&set, &coefficients)?)?;
                let Some(cholesky) = self.factorise(hessian.submatrix(0, 0, size, size))? else {
                    break;
                };
                step = inverse
                    .insert(InverseHessian { cholesky, history: Vec::new() })
                    .descent(&gradient);
            }
            let (promise, negligible) =
                (-dot(&gradient, &step), TOLERANCE * deviance + self.deviance_floor);
            if promise <= negligible {
                return Ok(Some(Solution {
                    columns: set.columns,
                    coefficients,
                    deviance,
                    converged: true,
                }));
            }
            last_promise = promise;

            let mut halvings = 0;
            let mut change = loop {
                let mut trial = coefficients.clone();
                axpy(1.0, &step, &mut trial);
                let next = self.evaluate(&set, &trial)?;
                if next.0 <= deviance + negligible {
                    (coefficients, deviance) = (trial, next.0);
                    break std::mem::replace(&mut gradient, next.1);
                }
                halvings += 1;
                if halvings > 8 {
                    return Ok(None);
                }
                step.iter_mut().for_each(|x| *x *= 0.5);
            };
            change.iter_mut().zip(&gradient).for_each(|(old, new)| *old = new - *old);
            if let Some(inverse) = inverse.as_mut().filter(|_| dot(&step, &change) > 0.0) {
                inverse.history.push((step, change));
            }
        }
        Ok(None)
    }
}
