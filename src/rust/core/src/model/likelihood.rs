//! The seam between the searches and a kind of model that is fitted by iteration.
//!
//! A likelihood is asked only about whole fits, never about one row, so it may couple rows as risk
//! sets do. A solution may hold several coefficients for each column, and others of its own, as
//! with several linear predictors or with thresholds.

use std::sync::Arc;

use faer::Mat;

use super::glm::Family;
use super::{Arity, Health};
use crate::design::{ColumnSet, Design, LevelMeans};
use crate::{Monitor, Result};

/// Vectors with one entry for each of a design's rows.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
    /// Any others that the kind of model needs.
    pub extras: &'a [&'a [f64]],
}

impl Sample<'_> {
    /// How many there are, if the weights count them.
    pub fn cases(&self) -> usize {
        self.weights
            .map_or(self.response.len(), |weights| weights.iter().sum::<f64>().round() as usize)
    }
}

/// What criteria and searches must know of a kind of model.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    /// If not, the deviance over a dispersion stands in for it.
    pub has_likelihood: bool,
    /// The likelihood has a dispersion to estimate, so a saturated model has no value.
    pub estimates_dispersion: bool,
    /// It has some other parameter that each model estimates for itself.
    pub estimates_shape: bool,
    pub uses_f_test: bool,
    /// The rows are cells of counts, for which the saturated model is a sound one.
    pub is_table: bool,
    /// The `n` of criteria, if it is not the number of rows.
    pub cases: Option<usize>,
}

impl Traits {
    /// Those of a likelihood that has only coefficients.
    pub fn plain(cases: usize) -> Self {
        Self {
            has_likelihood: true,
            estimates_dispersion: false,
            estimates_shape: false,
            uses_f_test: false,
            is_table: false,
            cases: Some(cases),
        }
    }
}

/// A kind of model, before it meets any rows.
pub trait Specification: Send + Sync {
    fn traits(&self, sample: Sample) -> Traits;

    fn bind<'a>(
        &self,
        design: &'a Design<'a>,
        sample: Sample<'a>,
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a>;

    fn arity(&self) -> Arity {
        Arity::ONE
    }

    /// That of the cases about their rows' means, where each row is the mean of some.
    fn deviance_within(&self, _sample: Sample) -> f64 {
        0.0
    }

    /// Whether [`Likelihood::absorbing`] gives a likelihood.
    fn can_absorb(&self, _sample: Sample) -> bool {
        false
    }

    /// If the likelihood ignores a constant in each of some sets of rows: each row's set, from 0, and
    /// their number. A row in no set has no effect on it.
    fn free_levels(&self, _sample: Sample) -> Option<(Vec<Option<u32>>, usize)> {
        None
    }

    /// If the loss is a sum over rows of one linear predictor each: that, and an intercept to start from.
    fn row_loss(&self) -> Option<(Family, f64)> {
        None
    }
}

/// A fit on scaled, independent columns.
#[derive(Debug, Clone)]
pub struct Solution {
    pub columns: Vec<usize>,
    pub coefficients: Vec<f64>,
    pub deviance: f64,
    pub converged: bool,
}

/// A fit as R's own fitter reports it.
pub struct Reported {
    pub solution: Solution,
    /// The working weights of the last iteration; none unless the fit is a weighted regression.
    pub weights: Vec<f64>,
    /// Pearson's statistic, under those weights.
    pub pearson: f64,
}

/// Where to start the fit of a neighbouring model.
pub struct Start {
    pub coefficients: Vec<f64>,
    /// No fit of the neighbour has a smaller deviance.
    pub bound: f64,
    /// A Hessian near it, and the places of the neighbour's coefficients there.
    pub hessian: Option<(Arc<Mat<f64>>, Vec<usize>)>,
}

/// AIC less twice the parameters, as an increasing function of the deviance.
pub type Misfit = Arc<dyn Fn(f64) -> f64 + Send + Sync>;

/// The most work, in rows times squared columns, that is worth spending to stop where R's own
/// fitter does and not at the minimum itself. The two differ by R's tolerance.
pub const CHEAP_REFIT: f64 = 2e8;

/// Gives the starts of one search, and carries work from each neighbourhood to the next.
pub trait Scout: Send + Sync {
    /// As [`Likelihood::starts`], with bounds that may be rough.
    fn starts(&mut self, current: &Solution, neighbours: &[&[usize]])
    -> Result<Vec<Option<Start>>>;

    /// Closer bounds on some of the last neighbours.
    fn sharpen(&self, neighbours: &[usize]) -> Result<Vec<f64>>;
}

/// A kind of model on the rows of one design.
pub trait Likelihood: Send + Sync {
    fn design(&self) -> &Design<'_>;

    fn weights(&self) -> &[f64];

    /// The number of cases, and the part of their deviance that no [`Solution`] counts, as it is
    /// within the rows that sum them.
    fn cases(&self) -> (usize, f64) {
        (self.design().count(), 0.0)
    }

    fn arity(&self) -> Arity {
        Arity::ONE
    }

    /// Coefficients to start from, for the constant alone.
    fn level(&self) -> Vec<f64>;

    /// The same model with a free constant in each level of the factor `term`.
    fn absorbing<'s>(
        &self,
        _levels: &'s LevelMeans,
        _term: usize,
    ) -> Option<Arc<dyn Likelihood + 's>>
    where
        Self: 's,
    {
        None
    }

    /// Each row's linear predictors, without the offset.
    fn predictors(&self, solution: &Solution) -> Result<Vec<f64>> {
        let (design, coefficients) = (self.design(), self.arity().matrix(&solution.coefficients));
        Ok(design.product(&design.select(solution.columns.clone()), coefficients))
    }

    /// The parameters of a model with this many independent columns.
    fn parameters(&self, columns: usize) -> usize {
        columns
    }

    /// Deviances under this are a perfect fit, and differences among them are noise.
    fn deviance_floor(&self) -> f64;

    /// The least deviance on `columns`, which are those of `terms`, from no earlier fit.
    fn minimum(&self, columns: &[usize], terms: &[usize]) -> Result<(Solution, Reported)>;

    /// The same from a start; `None` unless that surely finds it.
    fn minimum_near(&self, columns: &[usize], start: &Start) -> Result<Option<Solution>>;

    /// A start for each neighbour, given as its independent columns; `None` where there is none.
    fn starts(&self, _current: &Solution, neighbours: &[&[usize]]) -> Result<Vec<Option<Start>>> {
        Ok(neighbours.iter().map(|_| None).collect())
    }

    fn scout<'s>(&self) -> Option<Box<dyn Scout + 's>>
    where
        Self: 's,
    {
        None
    }

    /// Whether a fit may be only a local minimum.
    fn may_have_rival_minima(&self) -> bool {
        false
    }

    /// `as_reported` asks for that of `AIC()`, which need hold only at `solution`.
    fn misfit(&self, solution: &Solution, as_reported: bool) -> Result<Misfit>;

    /// The likelihood with a better shape parameter for `solution`, until there is none.
    fn reshaped<'s>(&self, _solution: &Solution) -> Result<Option<Arc<dyn Likelihood + 's>>>
    where
        Self: 's,
    {
        Ok(None)
    }

    fn pearson(&self, solution: &Solution) -> Result<f64>;

    fn health(&self, solution: &Solution) -> Result<Health>;

    /// The gradient of half the deviance in each of `count` groups of rows (down).
    fn group_slopes(
        &self,
        set: &ColumnSet,
        at: &[f64],
        groups: (&[u32], usize),
    ) -> Result<Mat<f64>>;

    /// For a model of one linear predictor, given without its offset: the deviance, and the first two
    /// derivatives of half of it in each row's predictor.
    fn row_derivatives(&self, predictors: &[f64]) -> Option<(f64, Vec<f64>, Vec<f64>)>;

    /// Under other `weights`: the deviance, and the gradient of half of it.
    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)>;

    /// Under other `weights`: the Hessian of half the deviance.
    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>>;
}
