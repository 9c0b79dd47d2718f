//! The set-up that every job shares: one compression, models on it, and criteria scaled by it.

use std::borrow::Cow;
use std::sync::Arc;

use super::RowSummary;
use crate::criterion::{Criterion, Kind};
use crate::design::{Design, Layout, LevelMeans, Rows};
use crate::model::{
    Absorbed, AbsorbedLikelihood, Absorption, AnyModel, Arity, Factored, Iterated, LeastSquares,
    Likelihood, Measure, Model, Sample, Specification, Traits,
};
use crate::regression::Regression;
use crate::{Error, Monitor, Result};

/// A regression problem. Its vectors have one entry for each of `rows`.
pub struct Data<'a> {
    pub layout: &'a Layout<'a>,
    pub rows: Rows,
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
    /// See [`Sample::extras`].
    pub extras: &'a [&'a [f64]],
    pub tolerance: f64,
    /// Report least squares on the scale of a Gaussian GLM's AIC.
    pub full_likelihood: bool,
    /// `None` is least squares, which has a closed form.
    pub likelihood: Option<&'a dyn Specification>,
    /// If this is there, the vectors and variables above have only a few sample rows.
    pub stored: Option<&'a RowSummary<'a>>,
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
    pub design: &'a Design<'a>,
    /// It lacks the columns of any factor that is absorbed, and for a likelihood it gives only ranks.
    pub factored: Factored<'a>,
    /// The design of those columns.
    plain: &'a Design<'a>,
    pub absorption: Option<&'a Absorption<'a>>,
}

impl Data<'_> {
    /// Reads the rows and runs `job`. See [`Factored::new`] for `stays_small`.
    pub fn prepare<T>(
        &self,
        stays_small: bool,
        monitor: &Monitor,
        job: impl FnOnce(Workspace) -> Result<T>,
    ) -> Result<T> {
        if let Some(stored) = self.stored {
            return stored.with_problem(self.layout, |problem| {
                let (factor, tolerance) = (stored.factor(problem, stored.whole)?, self.tolerance);
                job(Workspace::new(self, Factored { problem, factor, tolerance, monitor }))
            });
        }
        let mut design = Design::new(self.layout, self.rows.clone())?;
        let response = self.working_response();
        if self.is_iterative() {
            design = design.cached();
        }
        let levels = self.likelihood.and_then(|own| own.free_levels(self.sample()));
        let counted = levels.as_ref().zip(self.weights).map(|((codes, _), weights)| {
            Vec::from_iter(
                codes.iter().zip(weights).map(|(code, weight)| f64::from(code.is_some()) * weight),
            )
        });
        let regression = Regression::new(&design, &response, counted.as_deref().or(self.weights))?;
        let factored = Factored::new(&regression, self.tolerance, stays_small, monitor)?;
        let Some((codes, count)) = levels.filter(|own| own.1 > 1) else {
            return job(Workspace::new(self, factored));
        };
        let codes = codes.into_iter().map(Option::unwrap_or_default).collect();
        factored.within(
            &LevelMeans::new(&design, (codes, count), regression.weights, monitor)?,
            |factored, _| {
                job(Workspace { design: &design, plain: &design, ..Workspace::new(self, factored) })
            },
        )
    }

    /// The same for a job that needs only its models' fits, so that a large factor can be absorbed.
    pub fn prepare_fits<T>(
        &self,
        stays_small: bool,
        monitor: &Monitor,
        job: impl FnOnce(Workspace) -> Result<T>,
    ) -> Result<T> {
        // A likelihood's dense Hessian stays the quicker way for longer.
        let fewest = if self.is_iterative() { 800.0 } else { 200.0 };
        let can_absorb = |_: &usize| {
            self.stored.is_none() && self.likelihood.is_none_or(|own| own.can_absorb(self.sample()))
        };
        let Some(term) =
            Absorption::choose(self.layout, self.rows.count(), fewest).filter(can_absorb)
        else {
            return self.prepare(stays_small, monitor, job);
        };
        let design = &Design::new(self.layout, self.rows.clone())?;
        let others =
            Data { layout: &self.layout.without_columns(term), rows: self.rows.clone(), ..*self };
        others.prepare(false, monitor, |Workspace { factored, .. }| {
            Absorption::with(self.layout, term, &factored, |absorption| {
                let factored = Factored { factor: factored.factor.clone(), ..factored };
                job(Workspace {
                    design,
                    absorption: Some(absorption),
                    ..Workspace::new(self, factored)
                })
            })
        })
    }

    pub fn log_weights(&self) -> f64 {
        let of_rows = || self.weights.iter().copied().flatten().map(|weight| weight.ln()).sum();
        self.stored.map_or_else(of_rows, |stored| stored.log_weights)
    }

    /// The response to compress. A likelihood needs only the columns compressed.
    pub fn working_response(&self) -> Cow<'_, [f64]> {
        match (self.likelihood, self.offset) {
            (Some(_), _) => Cow::from(Regression::filler(self.rows.count())),
            (None, Some(offset)) => self.response.iter().zip(offset).map(|(y, o)| y - o).collect(),
            (None, None) => Cow::from(self.response),
        }
    }

    pub fn arity(&self) -> Arity {
        self.likelihood.map_or(Arity::ONE, |own| own.arity())
    }

    pub fn is_iterative(&self) -> bool {
        self.likelihood.is_some()
    }

    pub fn sample(&self) -> Sample<'_> {
        let Self { response, weights, offset, extras, .. } = *self;
        Sample { response, weights, offset, extras }
    }

    pub fn traits(&self) -> Traits {
        const LEAST_SQUARES: Traits = Traits {
            has_likelihood: true,
            estimates_dispersion: true,
            estimates_shape: false,
            uses_f_test: true,
            is_table: false,
            cases: None,
        };
        self.likelihood.map_or(LEAST_SQUARES, |own| own.traits(self.sample()))
    }

    /// The `n` of criteria and degrees of freedom.
    pub fn cases(&self) -> usize {
        self.traits().cases.unwrap_or(self.rows.count())
    }

    /// Whether a saturated model has no value under this criterion.
    pub fn needs_residuals(&self, criterion: &Criterion) -> bool {
        matches!(criterion.kind, Kind::PValue { f_test: true, .. })
            || (self.traits().estimates_dispersion && criterion.scale.is_none())
    }

    pub fn bind<'a>(
        &'a self,
        design: &'a Design<'a>,
        monitor: &'a Monitor,
    ) -> Option<Arc<dyn Likelihood + 'a>> {
        self.likelihood.map(|own| own.bind(design, self.sample(), monitor))
    }
}

impl<'a> Workspace<'a> {
    pub fn new(data: &'a Data<'a>, factored: Factored<'a>) -> Self {
        let design = factored.problem.design;
        Self { data, design, plain: design, factored, absorption: None }
    }

    pub fn model(&self, terms: &[usize]) -> Result<AnyModel<'a>> {
        Self::fit(
            (self.data, self.plain),
            self.factored.model(terms)?,
            self.absorption,
            self.factored.monitor,
        )
    }

    /// Saves a copy of the factor, which is as large as the data when they are wide.
    pub fn into_model(self, terms: &[usize]) -> Result<AnyModel<'a>> {
        let monitor = self.factored.monitor;
        Self::fit(
            (self.data, self.plain),
            self.factored.into_model(terms)?,
            self.absorption,
            monitor,
        )
    }

    fn fit(
        (data, design): (&'a Data, &'a Design<'a>),
        mut linear: LeastSquares<'a>,
        absorption: Option<&'a Absorption<'a>>,
        monitor: &'a Monitor,
    ) -> Result<AnyModel<'a>> {
        if let Some(likelihood) = data.bind(design, monitor) {
            let terms = linear.terms().to_vec();
            return Ok(match absorption {
                Some(absorption) => {
                    Box::new(AbsorbedLikelihood::new(absorption, likelihood, linear)?)
                }
                None => Box::new(Iterated::new(likelihood, linear.basis, &terms, monitor)?),
            });
        }
        if data.full_likelihood {
            linear = linear.with_full_likelihood(data.log_weights());
        }
        Ok(match absorption {
            Some(absorption) => Box::new(Absorbed::new(absorption, linear)?),
            None => Box::new(linear),
        })
    }

    /// The rank of the model with every candidate.
    pub fn full_rank(&self) -> Result<usize> {
        let (layout, rows) = (self.data.layout, self.data.rows.count());
        if layout.width() > 4 * rows {
            return Ok(rows);
        }
        let all = layout.terms.all();
        Ok(match self.absorption {
            Some(absorption) => absorption.rank(&all)?,
            None => self.factored.model(&all)?.basis.rank(),
        })
    }

    /// The deviance with no terms, under the shape parameter of `model`. NaN if that has no valid fit.
    pub fn null_deviance(&self, model: &dyn Model) -> f64 {
        let null = model.reduced_to(&[]).and_then(|null| null.map_or_else(|| self.model(&[]), Ok));
        null.map_or(f64::NAN, |null| null.fit().deviance)
    }

    /// The residual mean square, or Pearson's estimate.
    pub fn dispersion(&self, model: &dyn Model) -> Result<f64> {
        Ok(model.pearson(true)? / (self.data.cases() as f64 - model.fit().rank as f64))
    }

    fn full_dispersion(&self) -> Result<f64> {
        if self.full_rank()? >= self.data.cases() {
            return Err(Error::NoVariance);
        }
        let dispersion = self.dispersion(&*self.model(&self.data.layout.terms.all())?)?;
        if dispersion > 0.0 { Ok(dispersion) } else { Err(Error::NoVariance) }
    }

    pub fn criterion(&self, Request { name, penalty, gamma, scale }: Request) -> Result<Criterion> {
        use CriterionName::*;
        let (data, rows, traits) = (self.data, self.data.cases(), self.data.traits());
        let needs_scale = matches!(name, Cp | Qaic)
            || (!traits.has_likelihood && !matches!(name, Accuracy(_) | PValue { .. }));
        let scale =
            if needs_scale && scale.is_none() { Some(self.full_dispersion()?) } else { scale };
        let has_nuisance = needs_scale || traits.estimates_dispersion || traits.estimates_shape;
        let kind = match name {
            Aic | Qaic => Kind::Penalised { penalty },
            Aicc => Kind::Aicc { nuisance: usize::from(has_nuisance) },
            Ebic => Kind::Ebic { gamma, candidates: data.layout.terms.count() },
            Cp => Kind::Cp { penalty },
            AdjustedR2 => Kind::AdjustedR2 { null_variance: self.dispersion(&*self.model(&[])?)? },
            Press => Kind::Measure { score: false },
            Accuracy(measure) => Kind::Measure { score: measure.is_score() },
            PValue { enter, remove } => Kind::PValue { enter, remove, f_test: traits.uses_f_test },
        };
        Ok(Criterion { kind, rows, scale })
    }
}
