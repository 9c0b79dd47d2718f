//! Exponential families: each row's deviance and its derivatives in the linear predictor.

use super::Link;
use super::link::{Trial, share_of};

/// Beyond this the log link's means would overflow when squared, so the loss follows its tangent.
const LOG_LIMIT: f64 = 340.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Distribution {
    Gaussian,
    Binomial,
    Poisson,
    Gamma,
    InverseGaussian,
    NegativeBinomial {
        theta: f64,
    },
    /// Variance `mu^power`, for powers that are none of the above.
    Tweedie {
        power: f64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Family {
    pub distribution: Distribution,
    pub link: Link,
}

/// One row of unit weight at one value of the linear predictor. Its *loss* is half its deviance.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub mean: f64,
    /// The derivative of the mean.
    pub slope: f64,
    /// NaN outside the family's domain.
    pub deviance: f64,
    /// `slope / variance`, which is constant for a canonical link.
    pub ratio: f64,
}

/// The curvature of a convex loss, and how fast it can fade: once the gradient has risen by `s`,
/// the curvature is still at least `curvature - right * s`, and likewise for a fall and `left`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Convexity {
    pub curvature: f64,
    pub left: f64,
    pub right: f64,
}

impl Point {
    pub fn gradient(&self, y: f64) -> f64 {
        (self.mean - y) * self.ratio
    }

    /// The expected curvature: the working weight of IRLS.
    pub fn information(&self) -> f64 {
        self.slope * self.ratio
    }
}

#[inline(always)]
fn y_log_ratio(y: f64, mean: f64) -> f64 {
    share_of(y, || (y / mean).ln())
}

impl Family {
    pub const SQUARES: Self = Self { distribution: Distribution::Gaussian, link: Link::Power(1.0) };

    #[inline(always)]
    pub fn at(&self, y: f64, eta: f64) -> Point {
        use Distribution::*;
        if self.link == Link::Log && eta.abs() > LOG_LIMIT {
            return self.on_tangent(y, eta);
        }
        if self.distribution == Binomial {
            let Trial { mean, slope, ratio, log_likelihood } = self.link.trial(y, eta);
            // Arithmetic in place of a test for 0 or 1, whose branch random outcomes would defeat.
            let saturated = if y * y == y { 0.0 } else { y * y.ln() + (1.0 - y) * (-y).ln_1p() };
            return Point { mean, slope, deviance: 2.0 * (saturated - log_likelihood), ratio };
        }
        let (mean, slope) = self.link.mean(eta);
        let (loss, variance) = match self.distribution {
            Gaussian => (0.5 * (y - mean).powi(2), 1.0),
            _ if mean <= 0.0 => (f64::NAN, 1.0),
            Binomial => unreachable!("it is a trial"),
            Poisson => (y_log_ratio(y, mean) - (y - mean), mean),
            Gamma => ((y - mean) / mean - (y / mean).ln(), mean * mean),
            InverseGaussian => (0.5 * (y - mean).powi(2) / (y * mean * mean), mean.powi(3)),
            NegativeBinomial { theta } => {
                let excess = (y - mean) / (mean + theta);
                let shared = (y + theta)
                    * if excess > -0.5 {
                        excess.ln_1p()
                    } else {
                        ((y + theta) / (mean + theta)).ln()
                    };
                (y_log_ratio(y, mean) - shared, mean + mean * mean / theta)
            }
            Tweedie { power } => {
                let (a, b) = (1.0 - power, 2.0 - power);
                let own = if self.link == Link::Log { (a * eta).exp() } else { mean.powf(a) };
                let saturated = if y > 0.0 { y.powf(b) / (a * b) } else { 0.0 };
                (saturated - y * own / a + mean * own / b, mean / own)
            }
        };
        Point { mean, slope, deviance: 2.0 * loss, ratio: slope / variance }
    }

    #[cold]
    fn on_tangent(&self, y: f64, eta: f64) -> Point {
        let limit = LOG_LIMIT.copysign(eta);
        let point = self.at(y, limit);
        let rise = (point.gradient(y) * (eta - limit)).max(0.0);
        Point { deviance: point.deviance + 2.0 * rise, ..point }
    }

    /// The ends of the linear predictor's range, if the least loss can lie at one.
    pub(super) fn edges(&self) -> Option<[f64; 2]> {
        use Distribution::*;
        match (self.distribution, self.link) {
            (Binomial, Link::Log) => Some([f64::NEG_INFINITY, 0.0]),
            (Binomial, Link::Power(power)) if power > 0.0 => Some([0.0, 1.0]),
            (Binomial, Link::Power(_)) => Some([1.0, f64::INFINITY]),
            (Gaussian, Link::Power(1.0 | -1.0)) | (Gamma, _) => None,
            (InverseGaussian, Link::Power(power)) if power != -1.0 => None,
            (_, Link::Power(_)) => Some([0.0, f64::INFINITY]),
            _ => None,
        }
    }

    /// Whether its rows have a [`Convexity`].
    pub(super) fn has_rates(&self) -> bool {
        self.convexity(0.5, 0.5, &self.at(0.5, 0.5)).is_some()
    }

    /// Whether the loss is known to be convex in the linear predictor, so that it has one minimum.
    pub fn is_convex(&self) -> bool {
        use Distribution::*;
        self.has_rates()
            || matches!(
                (self.distribution, self.link),
                (Binomial, Link::Log | Link::Power(1.0))
                    | (Poisson, Link::Power(0.0..=1.0))
                    | (InverseGaussian, Link::Power(-1.0))
            )
    }

    /// The loss's second derivative, raised where that is not clearly positive.
    pub(super) fn observed_curvature(&self, y: f64, eta: f64, point: &Point) -> f64 {
        use Distribution::*;
        if let Some(convexity) = self.convexity(y, eta, point) {
            return convexity.curvature;
        }
        let mean = point.mean;
        let variance_slope = match self.distribution {
            Gaussian => 0.0,
            Binomial => 1.0 - 2.0 * mean,
            Poisson => 1.0,
            Gamma => 2.0 * mean,
            InverseGaussian => 3.0 * mean * mean,
            NegativeBinomial { theta } => 1.0 + 2.0 * mean / theta,
            Tweedie { power } => power * mean.powf(power - 1.0),
        };
        let bend = self.link.bend(eta) - variance_slope * point.ratio;
        let observed = point.information() + point.gradient(y) * bend;
        observed.max(1e-3 * point.information().min(observed.abs()))
    }

    /// `None` if the loss is not convex in the linear predictor for every response.
    ///
    /// Where the curvature is a concave function of the gradient, the rates are the slopes of its
    /// chords to the ends of the gradient's range; where it is convex, that of its tangent. A loss
    /// that is a sum of such pieces takes the largest of their rates.
    #[inline(always)]
    pub fn convexity(&self, y: f64, eta: f64, point: &Point) -> Option<Convexity> {
        use Distribution::*;
        let Point { mean, slope, ratio, .. } = *point;
        let if_any = |share: f64, rate: f64| if share > 0.0 { rate } else { 0.0 };
        let (curvature, left, right) = match (self.distribution, self.link) {
            (Binomial, Link::Logit) => (slope, 1.0 - mean, mean),
            (Poisson, Link::Log) => (mean, 1.0, 0.0),
            (Gamma, Link::Log) => (y / mean, 0.0, 1.0),
            (Gamma, Link::Power(-1.0)) => (mean * mean, 0.0, 2.0 / eta),
            (InverseGaussian, Link::Power(-2.0)) => (point.information(), 0.0, 1.5 / eta),
            (NegativeBinomial { theta }, Link::Log) => {
                let (share, rest) = (mean / (mean + theta), theta / (mean + theta));
                ((y + theta) * share * rest, rest, share)
            }
            (Tweedie { power }, Link::Log) if (1.0..2.0).contains(&power) => (
                ratio * ((2.0 - power) * mean + (power - 1.0) * y),
                2.0 - power,
                if_any(y, power - 1.0),
            ),
            (Binomial, Link::Probit) => {
                let (success, failure) = (ratio * (1.0 - mean), ratio * mean);
                let (right, left) = ((success + eta).abs(), (failure - eta).abs());
                (
                    y * success * right + (1.0 - y) * failure * left,
                    if_any(1.0 - y, left),
                    if_any(y, right),
                )
            }
            (Binomial, Link::Cloglog) => {
                let (hazard, success) = (ratio * mean, slope / mean);
                let right = (hazard + success - 1.0).max(0.0);
                // The chord to the left has a slope of at most 1.
                (y * success * right + (1.0 - y) * hazard, 1.0, if_any(y, right))
            }
            _ => return None,
        };
        Some(Convexity { curvature, left, right })
    }

    /// The true curvature where the loss is convex, and the expected one otherwise.
    #[inline(always)]
    pub fn curvature(&self, y: f64, eta: f64, point: &Point) -> (f64, Option<Convexity>) {
        let convexity = self.convexity(y, eta, point);
        (convexity.map_or(point.information(), |c| c.curvature).max(1e-100), convexity)
    }

    /// Whether a fitted mean can approach `y` only as the coefficients diverge.
    pub fn is_extreme(&self, y: f64) -> bool {
        match self.distribution {
            Distribution::Gaussian => false,
            Distribution::Binomial => y == 0.0 || y == 1.0,
            _ => y == 0.0,
        }
    }
}
