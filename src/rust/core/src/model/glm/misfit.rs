//! From a deviance to the likelihood part of AIC, and the negative binomial's `theta`.

use std::f64::consts::TAU;

use libm::lgamma;

use super::link::share_of;
use super::{Distribution, Observations};

/// AIC less twice the rank, as an increasing function of the deviance. A dispersion is estimated
/// by deviance over rows, as in R.
#[derive(Debug, Clone)]
pub enum Shape {
    /// The dispersion is 1, so the misfit is the deviance plus this.
    Shifted(f64),
    /// The misfit is `rows * log(deviance)` plus `constant`.
    Logarithmic { rows: f64, constant: f64 },
    /// Distinct precisions, and how many rows have each.
    Gamma { precisions: Vec<(f64, f64)>, rows: f64, constant: f64 },
}

impl Shape {
    /// Weights are precisions, unless `as_glm` asks for R's reading of them: repeated rows in the
    /// Gamma and inverse Gaussian families, and rounded counts in the binomial. Counts that
    /// need rounding also need the `means` of the fit with this `deviance`.
    pub fn new(
        distribution: Distribution,
        data: &Observations,
        means: &[f64],
        deviance: f64,
        as_glm: bool,
    ) -> Self {
        use Distribution::*;
        let counts_rows = as_glm && distribution != Gaussian;
        let total = |term: &dyn Fn(usize) -> f64| (0..data.response.len()).map(term).sum::<f64>();
        let repeats = |i: usize| if counts_rows { data.weights[i] } else { 1.0 };
        let rows = total(&repeats);
        let log_responses = || total(&|i| repeats(i) * data.response[i].ln());
        let logarithmic = |extra: f64| {
            let log_weights = if counts_rows { 0.0 } else { total(&|i| data.weights[i].ln()) };
            Self::Logarithmic {
                rows,
                constant: rows * ((TAU / rows).ln() + 1.0) + 2.0 - log_weights + extra,
            }
        };
        // The deviance is measured from the saturated model, whose means are the responses.
        let saturated = |log_density: &dyn Fn(usize, f64) -> f64| {
            Self::Shifted(-2.0 * total(&|i| log_density(i, data.response[i])))
        };
        match distribution {
            Gaussian => logarithmic(0.0),
            InverseGaussian => logarithmic(3.0 * log_responses()),
            Gamma => {
                let mut weights = if counts_rows { Vec::new() } else { data.weights.to_vec() };
                weights.sort_unstable_by(f64::total_cmp);
                let distinct =
                    weights.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64));
                let precisions = distinct.chain(counts_rows.then_some((1.0, rows))).collect();
                Self::Gamma { precisions, rows, constant: 2.0 * log_responses() + 2.0 }
            }
            Poisson => saturated(&|i, y| {
                data.weights[i] * share_of(y, || y.ln() - 1.0 - lgamma(y + 1.0) / y)
            }),
            // With one trial a row, the saturated likelihood is 1 whatever the weights.
            Binomial
                if (!as_glm || means.is_empty())
                    && data.trials.is_none()
                    && data.response.iter().all(|y| y * y == *y) =>
            {
                Self::Shifted(0.0)
            }
            Binomial => {
                let is_rounded = !means.is_empty();
                let log_density = |i: usize| {
                    let trials = data.trials.unwrap_or(data.weights)[i];
                    let mean =
                        means.get(i).map(|mean| mean.clamp(f64::EPSILON, 1.0 - f64::EPSILON));
                    let n = trials.round_ties_even();
                    let successes = (trials * data.response[i]).round_ties_even();
                    let ways = share_of(f64::from(n > 1.0), || {
                        lgamma(n + 1.0) - lgamma(successes + 1.0) - lgamma(n - successes + 1.0)
                    });
                    let at = |mean: f64| {
                        share_of(successes, || mean.ln())
                            + share_of(n - successes, || (1.0 - mean).ln())
                    };
                    data.weights[i] / trials * (ways + at(mean.unwrap_or(data.response[i])))
                };
                Self::Shifted(-2.0 * total(&log_density) - f64::from(is_rounded) * deviance)
            }
            NegativeBinomial { theta } => saturated(&|i, y| {
                let ways = || lgamma(theta + y) - lgamma(theta) - lgamma(y + 1.0);
                let own = || ways() / y + (y / (y + theta)).ln();
                data.weights[i] * (share_of(y, own) - theta * (y / theta).ln_1p())
            }),
            Tweedie { .. } => Self::Shifted(f64::NAN),
        }
    }

    pub fn misfit(&self, deviance: f64) -> f64 {
        match self {
            Self::Shifted(constant) => deviance + constant,
            _ if deviance <= 0.0 => f64::NEG_INFINITY,
            Self::Logarithmic { rows, constant } => rows * deviance.ln() + constant,
            Self::Gamma { precisions, rows, constant } => {
                let part = |&(precision, count): &(f64, f64)| {
                    count * stirling_gap(precision * rows / deviance)
                };
                rows + constant + 2.0 * precisions.iter().map(part).sum::<f64>()
            }
        }
    }
}

/// `lgamma(x) - x log(x) + x`, without the cancellation at large `x`.
fn stirling_gap(x: f64) -> f64 {
    if x < 100.0 {
        return lgamma(x) - x * x.ln() + x;
    }
    0.5 * (TAU / x).ln() + (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / 1260.0 / (x * x)) / (x * x)) / x
}

/// The digamma and trigamma functions, by recurrence and then their asymptotic series.
fn polygammas(mut x: f64) -> (f64, f64) {
    let (mut first, mut second) = (0.0, 0.0);
    while x < 15.0 {
        first -= x.recip();
        second += (x * x).recip();
        x += 1.0;
    }
    let s = (x * x).recip();
    first +=
        x.ln() - 0.5 / x - s * (1.0 / 12.0 - s * (1.0 / 120.0 - s * (1.0 / 252.0 - s / 240.0)));
    second +=
        0.5 * s + (1.0 + s * (1.0 / 6.0 - s * (1.0 / 30.0 - s * (1.0 / 42.0 - s / 30.0)))) / x;
    (first, second)
}

/// One safeguarded Newton step in `log(theta)` towards the maximum likelihood at these means.
/// Beyond a million the distribution is Poisson for every purpose, so `theta` stops there.
pub fn improve_theta(theta: f64, data: &Observations, means: &[f64]) -> f64 {
    let at_theta = polygammas(theta);
    let (mut first, mut second) = (0.0, 0.0);
    for ((&y, &weight), &mean) in data.response.iter().zip(data.weights).zip(means) {
        let at_sum = if y > 0.0 { polygammas(theta + y) } else { at_theta };
        let spread = mean + theta;
        first += weight * (at_sum.0 - at_theta.0 - (mean / theta).ln_1p() + (mean - y) / spread);
        second += weight
            * (at_sum.1 - at_theta.1 + mean / (theta * spread) - (mean - y) / (spread * spread));
    }
    let concavity = -(second * theta + first);
    let step = if concavity > 0.0 { first / concavity } else { first.signum() };
    (theta * step.clamp(-1.0, 1.0).exp()).min(1e6)
}
