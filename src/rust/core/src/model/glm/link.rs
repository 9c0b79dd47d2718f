//! Link functions. Means are kept off the boundary at the same points as in R.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

const EPS: f64 = f64::EPSILON;
/// The normal quantile of `1 - EPS`.
const PROBIT_LIMIT: f64 = 8.125890664701906;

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

fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

impl Link {
    /// The mean and its derivative. The mean is NaN where `eta` is outside the link's domain.
    #[inline(always)]
    pub fn mean(self, eta: f64) -> (f64, f64) {
        match self {
            Self::Logit if eta.abs() > 30.0 => (if eta < 0.0 { EPS } else { 1.0 - EPS }, EPS),
            Self::Logit => {
                let odds = eta.exp();
                let complement = (1.0 + odds).recip();
                (odds * complement, odds * complement * complement)
            }
            Self::Probit => {
                let density = (-0.5 * eta * eta).exp() / TAU.sqrt();
                (normal_cdf(eta.clamp(-PROBIT_LIMIT, PROBIT_LIMIT)), density.max(EPS))
            }
            Self::Cauchit => {
                let mean = 1.0f64.atan2(-eta) / PI;
                (mean.clamp(EPS, 1.0 - EPS), (PI * (1.0 + eta * eta)).recip().max(EPS))
            }
            Self::Cloglog => {
                let hazard = eta.min(700.0).exp();
                ((-(-hazard).exp_m1()).clamp(EPS, 1.0 - EPS), (hazard * (-hazard).exp()).max(EPS))
            }
            Self::Log => {
                let mean = eta.exp().max(EPS);
                (mean, mean)
            }
            Self::Power(1.0) => (eta, 1.0),
            Self::Power(-1.0) => (eta.recip(), -(eta * eta).recip()),
            Self::Power(power) if eta > 0.0 => {
                let mean = eta.powf(power.recip());
                (mean, mean / (power * eta))
            }
            Self::Power(_) => (f64::NAN, f64::NAN),
        }
    }
}
