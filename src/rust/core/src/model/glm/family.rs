//! Exponential families: each row's deviance and its derivatives in the linear predictor.

use super::Link;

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
    if y > 0.0 { y * (y / mean).ln() } else { 0.0 }
}

impl Family {
    #[inline(always)]
    pub fn at(&self, y: f64, eta: f64) -> Point {
        use Distribution::*;
        let (mean, slope) = self.link.mean(eta);
        let (loss, variance) = match self.distribution {
            Gaussian => (0.5 * (y - mean).powi(2), 1.0),
            _ if mean <= 0.0 => (f64::NAN, 1.0),
            Binomial if mean >= 1.0 => (f64::NAN, 1.0),
            // Arithmetic in place of a branch, which random outcomes would defeat.
            Binomial if y * y == y => {
                (-(y * mean + (1.0 - y) * (1.0 - mean)).ln(), mean * (1.0 - mean))
            }
            Binomial => {
                (y_log_ratio(y, mean) + y_log_ratio(1.0 - y, 1.0 - mean), mean * (1.0 - mean))
            }
            Poisson => (y_log_ratio(y, mean) - (y - mean), mean),
            Gamma => ((y - mean) / mean - (y / mean).ln(), mean * mean),
            InverseGaussian => (0.5 * (y - mean).powi(2) / (y * mean * mean), mean.powi(3)),
            NegativeBinomial { theta } => {
                let shared = (y + theta) * ((y - mean) / (mean + theta)).ln_1p();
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
                let share = mean / (mean + theta);
                ((y + theta) * share * (1.0 - share), 1.0 - share, share)
            }
            (Tweedie { power }, Link::Log) if (1.0..2.0).contains(&power) => (
                ratio * ((2.0 - power) * mean + (power - 1.0) * y),
                2.0 - power,
                if_any(y, power - 1.0),
            ),
            (Binomial, Link::Probit) => {
                let (success, failure) = (slope / mean, slope / (1.0 - mean));
                let (right, left) = ((success + eta).abs(), (failure - eta).abs());
                (
                    y * success * right + (1.0 - y) * failure * left,
                    if_any(1.0 - y, left),
                    if_any(y, right),
                )
            }
            (Binomial, Link::Cloglog) => {
                let (hazard, success) = (eta.min(700.0).exp(), slope / mean);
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
