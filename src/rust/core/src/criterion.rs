//! Each criterion, written once for every search.

use libm::lgamma;

use crate::model::Fit;
use crate::tails::{log_chi_squared, log_f};

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// Misfit plus `penalty` for each coefficient: AIC, BIC and QAIC.
    Penalised {
        penalty: f64,
    },
    /// `nuisance` counts an estimated dispersion.
    Aicc {
        nuisance: usize,
    },
    Ebic {
        gamma: f64,
        candidates: usize,
    },
    Cp {
        penalty: f64,
    },
    AdjustedR2 {
        null_variance: f64,
    },
    /// The fit's own measure, such as PRESS. A `score` runs from 0 to 1, and larger is better.
    Measure {
        score: bool,
    },
    /// The p-value of a move, by an F test on the larger model's dispersion, or else the
    /// likelihood ratio. A model has none.
    PValue {
        enter: f64,
        remove: f64,
        f_test: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Criterion {
    pub kind: Kind,
    pub rows: usize,
    /// A fixed dispersion. Deviance divided by it then stands in for the likelihood.
    pub scale: Option<f64>,
}

impl Criterion {
    fn misfit(&self, fit: &Fit) -> f64 {
        self.scale.map_or(fit.misfit, |scale| fit.deviance / scale)
    }

    /// The criterion of a model with this many terms, turned so that smaller is better.
    pub fn loss(&self, fit: &Fit, terms: usize) -> f64 {
        let (n, k) = (self.rows as f64, fit.rank as f64);
        match self.kind {
            Kind::Penalised { penalty } => self.misfit(fit) + penalty * k,
            Kind::Aicc { nuisance } => {
                let count = k + nuisance as f64;
                self.misfit(fit)
                    + 2.0 * k
                    + 2.0 * count * (count + 1.0) / (n - count - 1.0).max(0.0)
            }
            Kind::Ebic { gamma, candidates } => {
                let log_factorial = |count: usize| lgamma(count as f64 + 1.0);
                let models = log_factorial(candidates)
                    - log_factorial(terms)
                    - log_factorial(candidates - terms);
                self.misfit(fit) + n.ln() * k + 2.0 * gamma * models
            }
            Kind::Cp { penalty } => self.misfit(fit) + penalty * k - n,
            Kind::AdjustedR2 { null_variance } => fit.deviance / (n - k) / null_variance,
            Kind::Measure { .. } => self.flip(fit.measure),
            Kind::PValue { .. } => f64::NAN,
        }
    }

    /// The loss of a candidate, as it is seen from the current model.
    pub fn loss_from(&self, current: &Fit, fit: &Fit, terms: usize) -> f64 {
        if let Kind::PValue { f_test, .. } = self.kind {
            // The best addition has the smallest log p, and the best drop the largest.
            let (larger, smaller, sign) =
                if fit.rank > current.rank { (fit, current, 1.0) } else { (current, fit, -1.0) };
            let (gain, df) =
                (smaller.deviance - larger.deviance, (larger.rank - smaller.rank) as f64);
            return sign
                * match f_test {
                    _ if df == 0.0 => 0.0,
                    true => {
                        let residual_df = self.rows as f64 - larger.rank as f64;
                        log_f(gain, df, larger.dispersion * residual_df, residual_df)
                    }
                    false => log_chi_squared(gain, df),
                };
        }
        self.loss(fit, terms)
    }

    /// Turns a loss into the value that users see and, but for p-values, back.
    pub fn flip(&self, value: f64) -> f64 {
        match self.kind {
            Kind::AdjustedR2 { .. } | Kind::Measure { score: true } => 1.0 - value,
            Kind::PValue { .. } => (-value.abs()).exp(),
            _ => value,
        }
    }

    /// How much a relative error of `noise` in the deviance can move the criterion near `fit`.
    pub fn slack(&self, fit: &Fit, terms: usize, noise: f64) -> f64 {
        let value = self.loss(fit, terms);
        let size = match (self.kind, self.scale) {
            _ if !value.is_finite() => return 0.0,
            (Kind::Measure { .. } | Kind::AdjustedR2 { .. }, _) => value.abs(),
            (_, Some(scale)) => fit.deviance / scale,
            _ => self.rows as f64,
        };
        noise * size + 2.0 * f64::EPSILON * value.abs()
    }

    /// How far a model with an infinite value is from having a finite one.
    pub fn excess(&self, fit: &Fit) -> usize {
        match self.kind {
            Kind::Aicc { .. } => fit.rank,
            _ => fit.unscored,
        }
    }
}
