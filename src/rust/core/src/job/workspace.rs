//! The set-up that every job shares: one compression, models on it, and criteria scaled by it.

use std::borrow::Cow;

use super::Stored;
use crate::criterion::{Criterion, Kind};
use crate::design::{Design, Layout, Rows};
use crate::linalg::Regression;
use crate::model::glm::{Control, Distribution, Family, Glm, Observations, Options, Problem};
use crate::model::{Compressed, Fitted, LeastSquares, Measure, Model};
use crate::{Error, Monitor, Result};

/// A regression problem. Its vectors have one entry for each of `rows`.
pub struct Data<'a> {
    pub layout: &'a Layout<'a>,
    pub rows: Rows,
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
    pub tolerance: f64,
    /// Report least squares on the scale of a Gaussian GLM's AIC.
    pub full_likelihood: bool,
    pub glm: Option<GlmData<'a>>,
    /// If this is there, the vectors and variables above have only a few sample rows.
    pub stored: Option<&'a Stored<'a>>,
}

/// What a GLM needs beyond [`Data`], whose weights it requires.
#[derive(Clone, Copy)]
pub struct GlmData<'a> {
    pub family: Family,
    pub trials: Option<&'a [f64]>,
    pub initial: &'a [f64],
    pub null_intercept: f64,
    pub control: Control,
    pub options: Options,
    pub has_likelihood: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CriterionName {
    Aic,
    Qaic,
    Aicc,
    Ebic,
    Cp,
    AdjustedR2,
    Press,
    StepGlm,
    /// A measure of accuracy, which a [`Validation`](super::Validation) must supply.
    Accuracy(Measure),
    PValue {
        enter: f64,
        remove: f64,
    },
}

/// A criterion as a user names it. BIC is AIC with another penalty.
#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub name: CriterionName,
    pub penalty: f64,
    pub gamma: f64,
    /// A known dispersion. Where one is needed and not known, it is the full model's.
    pub scale: Option<f64>,
}

pub struct Workspace<'a> {
    pub data: &'a Data<'a>,
    pub compressed: Compressed<'a>,
}

impl Data<'_> {
    /// Reads the rows and runs `job`. See [`Compressed::new`] for `stays_small`.
    pub fn prepare<T>(
        &self,
        stays_small: bool,
        monitor: &Monitor,
        job: impl FnOnce(Workspace) -> Result<T>,
    ) -> Result<T> {
        if let Some(stored) = self.stored {
            return stored.with_problem(self.layout, |problem| {
                let (factor, tolerance) = (stored.factor(problem, stored.whole)?, self.tolerance);
                job(Workspace {
                    data: self,
                    compressed: Compressed { problem, factor, tolerance, monitor },
                })
            });
        }
        let mut design = Design::new(self.layout, self.rows.clone())?;
        let response = self.working_response();
        if self.glm.is_some() {
            design = design.cached();
        }
        let regression = Regression::new(&design, &response, self.weights)?;
        job(Workspace {
            data: self,
            compressed: Compressed::new(&regression, self.tolerance, stays_small, monitor)?,
        })
    }

    pub fn log_weights(&self) -> f64 {
        let of_rows = || self.weights.iter().copied().flatten().map(|weight| weight.ln()).sum();
        self.stored.map_or_else(of_rows, |stored| stored.log_weights)
    }

    /// The response to compress. A GLM needs only the columns compressed.
    pub fn working_response(&self) -> Cow<'_, [f64]> {
        match (self.glm, self.offset) {
            (Some(_), _) => Cow::from(Regression::filler(self.rows.count())),
            (None, Some(offset)) => self.response.iter().zip(offset).map(|(y, o)| y - o).collect(),
            (None, None) => Cow::from(self.response),
        }
    }

    /// Whether the likelihood has a dispersion to estimate, so that a saturated model has none.
    pub fn estimates_dispersion(&self) -> bool {
        use Distribution::*;
        self.glm
            .is_none_or(|glm| matches!(glm.family.distribution, Gaussian | Gamma | InverseGaussian))
    }

    pub fn uses_f_test(&self) -> bool {
        self.glm.is_none_or(|glm| {
            glm.options.has_dispersion
                && !matches!(glm.family.distribution, Distribution::NegativeBinomial { .. })
        })
    }

    /// Whether a saturated model has no value under this criterion.
    pub fn needs_residuals(&self, criterion: &Criterion) -> bool {
        matches!(criterion.kind, Kind::PValue { f_test: true, .. })
            || (self.estimates_dispersion() && criterion.scale.is_none())
    }

    pub fn glm_problem<'a>(
        &'a self,
        design: &'a Design<'a>,
        monitor: &'a Monitor,
    ) -> Option<Problem<'a>> {
        let GlmData { family, trials, initial, null_intercept, control, .. } = self.glm?;
        let weights = self.weights.expect("a GLM has weights");
        let data = Observations {
            response: self.response,
            weights,
            offset: self.offset,
            trials,
            initial,
            null_intercept,
        };
        Some(Problem::new(design, data, family, control, monitor))
    }
}

impl<'a> Workspace<'a> {
    pub fn model(&self, terms: &[usize]) -> Result<Fitted<'a>> {
        Self::fit(self.data, self.compressed.model(terms)?, self.compressed.monitor)
    }

    /// Saves a copy of the factor, which is as large as the data when they are wide.
    pub fn into_model(self, terms: &[usize]) -> Result<Fitted<'a>> {
        let monitor = self.compressed.monitor;
        Self::fit(self.data, self.compressed.into_model(terms)?, monitor)
    }

    fn fit(
        data: &'a Data<'a>,
        linear: LeastSquares<'a>,
        monitor: &'a Monitor,
    ) -> Result<Fitted<'a>> {
        Ok(match data.glm.zip(data.glm_problem(linear.problem.design, monitor)) {
            Some((glm, problem)) => {
                let terms = linear.terms().to_vec();
                Fitted::General(Box::new(Glm::new(problem, linear.basis, &terms, glm.options)?))
            }
            None if data.full_likelihood => {
                Fitted::Linear(Box::new(linear.with_full_likelihood(data.log_weights())))
            }
            None => Fitted::Linear(Box::new(linear)),
        })
    }

    /// The rank of the model with every candidate.
    pub fn full_rank(&self) -> Result<usize> {
        let (layout, rows) = (self.data.layout, self.data.rows.count());
        if layout.width() > 4 * rows {
            return Ok(rows);
        }
        Ok(self.compressed.model(&layout.terms.all())?.basis.rank())
    }

    /// The deviance with no terms, under the family of `model`, whose `theta` may be its own. NaN
    /// if that has no valid fit.
    pub fn null_deviance(&self, model: &Fitted) -> f64 {
        let deviance = match model {
            Fitted::Validated(model) => return self.null_deviance(&model.whole),
            Fitted::Linear(_) => self.model(&[]).map(|null| null.model().fit().deviance),
            Fitted::General(glm) => glm
                .problem
                .minimum(&self.data.layout.model_columns(&[]), &[])
                .map(|null| null.0.deviance),
        };
        deviance.unwrap_or(f64::NAN)
    }

    fn full_dispersion(&self) -> Result<f64> {
        if self.full_rank()? >= self.data.rows.count() {
            return Err(Error::NoVariance);
        }
        let dispersion = self.model(&self.data.layout.terms.all())?.dispersion();
        if dispersion > 0.0 { Ok(dispersion) } else { Err(Error::NoVariance) }
    }

    pub fn criterion(&self, Request { name, penalty, gamma, scale }: Request) -> Result<Criterion> {
        use CriterionName::*;
        let (data, rows) = (self.data, self.data.rows.count());
        let needs_scale = matches!(name, Cp | Qaic)
            || (data.glm.is_some_and(|glm| !glm.has_likelihood)
                && !matches!(name, Accuracy(_) | PValue { .. }));
        let scale =
            if needs_scale && scale.is_none() { Some(self.full_dispersion()?) } else { scale };
        let has_nuisance = needs_scale
            || data.estimates_dispersion()
            || data.glm.is_some_and(|glm| glm.options.estimates_theta);
        let kind = match name {
            Aic | Qaic => Kind::Penalised { penalty },
            Aicc => Kind::Aicc { nuisance: usize::from(has_nuisance) },
            Ebic => Kind::Ebic { gamma, candidates: data.layout.terms.count() },
            Cp => Kind::Cp { penalty },
            AdjustedR2 => Kind::AdjustedR2 { null_variance: self.model(&[])?.dispersion() },
            Press => Kind::Measure { score: false },
            Accuracy(measure) => Kind::Measure { score: measure.is_classification() },
            PValue { enter, remove } => Kind::PValue { enter, remove, f_test: data.uses_f_test() },
            StepGlm => {
                let gaussian =
                    data.glm.is_none_or(|glm| glm.family.distribution == Distribution::Gaussian);
                Kind::StepGlm { penalty, gaussian }
            }
        };
        Ok(Criterion { kind, rows, scale })
    }
}
