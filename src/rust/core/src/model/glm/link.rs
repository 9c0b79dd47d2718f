//! Link functions. Unlike R's they are not cut off in the tails, where a cut would flatten the
//! loss and let a diverged fit pass for a minimum.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Logit,
    Probit,
    Cauchit,
    Cloglog,
    Log,
    /// `eta = mu^power`: the identity, inverse and square-root links among others.
    Power(f64),
}

/// `share * value()`, which is 0 for no share even where the value is not finite.
#[inline(always)]
pub(super) fn share_of(share: f64, value: impl FnOnce() -> f64) -> f64 {
    if share > 0.0 { share * value() } else { 0.0 }
}

/// One trial, of which a share `y` succeeds.
pub(super) struct Trial {
    pub mean: f64,
    pub slope: f64,
    /// `slope / (mean * (1 - mean))`
    pub ratio: f64,
    pub log_likelihood: f64,
}

impl Link {
    /// The mean and its derivative. The mean is NaN where `eta` is outside the link's domain.
    #[inline(always)]
    pub fn mean(self, eta: f64) -> (f64, f64) {
        match self {
            Self::Log => {
                let mean = eta.exp();
                (mean, mean)
            }
            Self::Power(1.0) => (eta, 1.0),
            Self::Power(-1.0) => (eta.recip(), -(eta * eta).recip()),
            Self::Power(power) if eta > 0.0 => {
                let mean = eta.powf(power.recip());
                (mean, mean / (power * eta))
            }
            Self::Power(_) => (f64::NAN, f64::NAN),
            _ => self.chance(eta),
        }
    }

    #[cold]
    fn chance(self, eta: f64) -> (f64, f64) {
        let Trial { mean, slope, .. } = self.trial(0.0, eta);
        (mean, slope)
    }

    /// The mean's second derivative over its first.
    pub(super) fn bend(self, eta: f64) -> f64 {
        match self {
            Self::Logit => -(0.5 * eta).tanh(),
            Self::Probit => -eta,
            Self::Cauchit => -2.0 * eta / (1.0 + eta * eta),
            Self::Cloglog => 1.0 - eta.exp(),
            Self::Log => 1.0,
            Self::Power(1.0) => 0.0,
            Self::Power(power) => (power.recip() - 1.0) / eta,
        }
    }

    /// Keeps its digits however near the mean is to 0 or 1.
    #[inline(always)]
    pub(super) fn trial(self, y: f64, eta: f64) -> Trial {
        let size = eta.abs();
        // `tail` is the smaller of the two chances, and `hazard` the slope over it.
        let symmetric = |tail: f64, hazard: f64, log_tail: &dyn Fn() -> f64| {
            let (mean, unlikely) = if eta > 0.0 { (1.0 - tail, 1.0 - y) } else { (tail, y) };
            let log_likelihood =
                share_of(unlikely, log_tail) + share_of(1.0 - unlikely, || (1.0 - tail).ln());
            Trial { mean, slope: hazard * tail, ratio: hazard / (1.0 - tail), log_likelihood }
        };
        match self {
            Self::Logit => {
                let odds = (-size).exp();
                let larger = (1.0 + odds).recip();
                Trial {
                    mean: larger * if eta > 0.0 { 1.0 } else { odds },
                    slope: odds * larger * larger,
                    ratio: 1.0,
                    log_likelihood: larger.ln() + (y * eta - 0.5 * (eta + size)),
                }
            }
            Self::Probit if size < 35.0 => {
                let tail = 0.5 * libm::erfc(size * FRAC_1_SQRT_2);
                symmetric(tail, (-0.5 * eta * eta).exp() / (TAU.sqrt() * tail), &|| tail.ln())
            }
            Self::Probit => {
                // Laplace's continued fraction, as the tail itself underflows.
                let hazard = size + 1.0 / (size + 2.0 / (size + 3.0 / (size + 4.0 / size)));
                symmetric(0.0, hazard, &|| -0.5 * (eta * eta + TAU.ln()) - hazard.ln())
            }
            Self::Cauchit => {
                let tail = 1.0f64.atan2(size) / PI;
                symmetric(tail, (PI * (1.0 + eta * eta) * tail).recip(), &|| tail.ln())
            }
            Self::Cloglog => {
                let hazard = eta.clamp(-700.0, 700.0).exp();
                let mean = -(-hazard).exp_m1();
                let log_mean = || mean.ln() + (eta + 700.0).min(0.0);
                Trial {
                    mean,
                    slope: hazard * (-hazard).exp(),
                    ratio: hazard / mean,
                    log_likelihood: share_of(y, log_mean) - (1.0 - y) * hazard,
                }
            }
            Self::Log | Self::Power(_) => self.bounded_trial(y, eta),
        }
    }

    /// For links that can take the mean past 0 or 1, where the likelihood is NaN.
    fn bounded_trial(self, y: f64, eta: f64) -> Trial {
        let (mean, slope) = self.mean(eta);
        let failure = if self == Self::Log { -eta.exp_m1() } else { 1.0 - mean };
        let log_likelihood = match mean > 0.0 && failure > 0.0 {
            true => share_of(y, || mean.ln()) + share_of(1.0 - y, || failure.ln()),
            false => f64::NAN,
        };
        Trial { mean, slope, ratio: slope / (mean * failure), log_likelihood }
    }
}
