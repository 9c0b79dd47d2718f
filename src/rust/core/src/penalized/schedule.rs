//! The penalties along a path, and where it ends.

use super::descent::Aim;
use super::fits::{FoldFits, Snapshot};
use super::penalty::Penalty;
use crate::{Error, Monitor, Result};

pub struct Schedule<'s> {
    pub alpha: f64,
    /// Decreasing. If empty, the path is chosen from the data.
    pub lambdas: &'s [f64],
    /// The last lambda of such a path, as a share of the first.
    pub depth: f64,
    /// Multiplies lambda.
    pub factor: f64,
    /// For least squares, each fit's spread of the scaled response, which divides its ridge.
    pub spreads: Option<Vec<f64>>,
}

pub struct Stop {
    pub lambda: f64,
    pub fit: Snapshot,
    /// Half its mean deviance.
    pub loss: f64,
    /// Each fold's mean deviance and weight.
    pub errors: Vec<(f64, f64)>,
    pub converged: bool,
}

impl Schedule<'_> {
    /// Each lambda to visit, and whether it is reported. Long jumps are broken up, as a fit is
    /// quickest from a near one.
    fn visits(&self, steepest: f64) -> Vec<(f64, bool)> {
        let alpha = self.alpha.max(1e-3);
        let top = steepest / (alpha * self.factor) * (1.0 + 1e-12);
        if self.lambdas.is_empty() {
            // Without much lasso the top is very high, so the path must go further.
            let depth = self.depth * (10.0 * alpha).min(1.0);
            let count = if top > 0.0 { 100 } else { 1 };
            return (0..count).map(|i| (top * depth.powf(f64::from(i) / 99.0), true)).collect();
        }
        let (mut visits, mut last) = (Vec::new(), top);
        for &lambda in self.lambdas {
            while self.alpha > 0.0 && 0.8 * last > lambda.max(1e-4 * top) {
                last *= 0.8;
                visits.push((last, false));
            }
            last = last.min(lambda);
            visits.push((lambda, true));
        }
        visits
    }

    pub fn follow(&self, fits: &mut dyn FoldFits, monitor: &Monitor) -> Result<Vec<Stop>> {
        let starts: Vec<f64> = fits.descents().iter().map(|descent| descent.value).collect();
        if !starts.iter().all(|value| value.is_finite()) {
            return Err(Error::InvalidStart { terms: Vec::new() });
        }
        let aims = |lasso: f64, ridge: f64, scale: f64| -> Vec<Aim> {
            let aim = |fit: usize| Aim {
                penalty: Penalty {
                    lasso,
                    ridge: ridge / self.spreads.as_ref().map_or(1.0, |all| all[fit].max(1e-100)),
                },
                // A fold's fit only has to give its error.
                tolerance: scale.max(1e-12).sqrt() * if fit == 0 { 1e-7 } else { 3e-4 },
            };
            (0..starts.len()).map(aim).collect()
        };
        fits.advance(&aims(1e100, 0.0, 1e-4 * starts[0]))?;
        let null = fits.descents()[0].value;
        let steepest = if null > 1e-14 * starts[0] { fits.steepest() } else { 0.0 };

        let (mut stops, mut loss, mut gain) = (Vec::new(), null, 0.0);
        for (lambda, is_reported) in self.visits(steepest) {
            let total = lambda * self.factor;
            fits.advance(&aims(
                total * self.alpha,
                total * (1.0 - self.alpha),
                loss.max(1e-4 * null),
            ))?;
            monitor.advance(1);
            let now = fits.descents()[0].value;
            if is_reported {
                let converged = fits.descents().iter().all(|descent| descent.converged);
                let errors = fits.held_out()?;
                stops.push(Stop { lambda, fit: fits.snapshot(), loss: now, errors, converged });
            }
            let is_flat = loss - now <= gain && loss - now < 1e-5 * now;
            // A GLM that explains nearly everything is on its way to separation.
            let is_saturated = self.spreads.is_none() && now < 1e-3 * null;
            if self.lambdas.is_empty() && stops.len() >= 5 && (is_flat || is_saturated) {
                break;
            }
            (gain, loss) = (loss - now, now);
        }
        Ok(stops)
    }
}

/// The weighted mean of the folds' errors, and its standard error.
pub fn mean_and_error(folds: &[(f64, f64)]) -> (f64, f64) {
    let weight: f64 = folds.iter().map(|fold| fold.1).sum();
    let mean = folds.iter().map(|(error, own)| error * own / weight).sum::<f64>();
    let deviations: Vec<f64> =
        folds.iter().map(|(error, own)| (error - mean) * (own / weight).sqrt()).collect();
    (mean, faer::ColRef::from_slice(&deviations).norm_l2() / (folds.len() as f64 - 1.0).sqrt())
}
