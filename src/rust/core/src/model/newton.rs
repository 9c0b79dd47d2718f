//! Fits from a warm start. A Hessian costs many passes over the rows, so a nearby model's is
//! borrowed, corrected by BFGS, and recomputed only when progress slows.

use faer::{Mat, MatRef};

use super::{Likelihood, Solution, Start};
use crate::linalg::cholesky::Cholesky;
use crate::linalg::vector::{axpy, dot};
use crate::{Monitor, Result};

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

/// `None` unless the matrix is positive definite.
pub fn factorise(matrix: MatRef<f64>, monitor: &Monitor) -> Result<Option<Cholesky>> {
    let cholesky = Cholesky::new(matrix, 0.0, monitor)?;
    Ok((cholesky.kept.len() == matrix.ncols()).then_some(cholesky))
}

/// The factor of a start's Hessian, if it has one.
pub fn borrowed(start: &Start, monitor: &Monitor) -> Result<Option<Cholesky>> {
    let Some((shared, places)) = &start.hessian else { return Ok(None) };
    factorise(
        Mat::from_fn(places.len(), places.len(), |i, j| shared[(places[i], places[j])]).as_ref(),
        monitor,
    )
}

pub fn ridge(hessian: MatRef<f64>) -> f64 {
    1e-13 * (0..hessian.ncols()).map(|j| hessian[(j, j)]).fold(0.0, f64::max)
}

/// A tiny ridge keeps coefficients from drifting on along directions that separation has made
/// flat. The last column is minus the gradient.
pub fn with_ridge(mut hessian: Mat<f64>) -> Mat<f64> {
    let size = hessian.ncols() - 1;
    let ridge = ridge(hessian.submatrix(0, 0, size, size));
    (0..size).for_each(|j| hessian[(j, j)] += ridge);
    hessian
}

/// How hard to try.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The Hessian is renewed when a step promises more than this share of the last one's gain.
    pub patience: f64,
    pub halvings: usize,
}

/// The last iterate; `None` if the start is outside the domain. It may fail to converge at a
/// boundary, or far from the solution.
pub fn newton(
    likelihood: &dyn Likelihood,
    (columns, mut coefficients): (&[usize], Vec<f64>),
    borrowed: Option<Cholesky>,
    effort: Effort,
    monitor: &Monitor,
) -> Result<Option<Solution>> {
    let (set, size, weights) =
        (likelihood.design().select(columns.to_vec()), coefficients.len(), likelihood.weights());
    let (mut deviance, mut gradient) = likelihood.slope(weights, &set, &coefficients)?;
    if !deviance.is_finite() {
        return Ok(None);
    }
    let mut inverse = borrowed.map(|cholesky| InverseHessian { cholesky, history: Vec::new() });
    let (mut last_promise, mut converged) = (f64::INFINITY, false);
    'steps: for _ in 0..80 {
        let mut step =
            inverse.as_ref().map(|inverse| inverse.descent(&gradient)).unwrap_or_default();
        if inverse.is_none() || -dot(&gradient, &step) > effort.patience * last_promise {
            let hessian = likelihood.curvature(weights, &set, &coefficients)?;
            let Some(cholesky) = factorise(hessian.submatrix(0, 0, size, size), monitor)? else {
                break;
            };
            step =
                inverse.insert(InverseHessian { cholesky, history: Vec::new() }).descent(&gradient);
        }
        let (promise, negligible) =
            (-dot(&gradient, &step), TOLERANCE * deviance + likelihood.deviance_floor());
        converged = promise <= negligible;
        if converged {
            break;
        }
        last_promise = promise;

        let mut halvings = 0;
        let mut change = loop {
            let mut trial = coefficients.clone();
            axpy(1.0, &step, &mut trial);
            let next = likelihood.slope(weights, &set, &trial)?;
            if next.0 <= deviance + negligible {
                (coefficients, deviance) = (trial, next.0);
                break std::mem::replace(&mut gradient, next.1);
            }
            halvings += 1;
            if halvings > effort.halvings {
                break 'steps;
            }
            step.iter_mut().for_each(|x| *x *= 0.5);
        };
        change.iter_mut().zip(&gradient).for_each(|(old, new)| *old = new - *old);
        if let Some(inverse) = inverse.as_mut().filter(|_| dot(&step, &change) > 0.0) {
            inverse.history.push((step, change));
        }
    }
    Ok(Some(Solution { columns: set.columns, coefficients, deviance, converged }))
}
