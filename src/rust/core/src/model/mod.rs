//! What a search needs of a model: score these moves, make this move.

mod absorbed;
mod absorbed_likelihood;
mod arity;
mod convex;
mod cox;
pub mod glm;
mod health;
mod iterated;
mod least_squares;
mod likelihood;
mod listed;
mod measure;
mod multinomial;
mod neighbourhood;
mod newton;
mod ordinal;
pub mod press;
mod step;
mod validated;

pub use absorbed::{Absorbed, Absorption};
pub use absorbed_likelihood::AbsorbedLikelihood;
pub use arity::Arity;
pub use cox::Cox;
pub use health::Health;
pub use iterated::Iterated;
pub use least_squares::{Factored, LeastSquares, likelihood_constant};
pub use likelihood::{
    CHEAP_REFIT, Likelihood, Misfit, Reported, Sample, Scout, Solution, Specification, Start,
    Traits,
};
pub use listed::Listed;
pub use measure::{Measure, Tally};
pub use multinomial::Multinomial;
pub use ordinal::Ordinal;
pub use step::{AsStep, StepRules};
pub use validated::{HeldOut, Scoring, Validated};

use crate::Result;
use crate::design::{Design, Move};
use crate::linalg::Scaling;

/// What criteria need to know of one fitted model.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fit {
    pub rank: usize,
    /// For least squares, the residual sum of squares.
    pub deviance: f64,
    /// AIC less twice the rank; NaN where there is no likelihood.
    pub misfit: f64,
    /// The dispersion by which tests and `step()` scale deviances against this model's.
    pub dispersion: f64,
    /// A measure that needs the rows, such as PRESS, where one was asked for.
    pub measure: f64,
    /// Rows that the measure cannot score: for PRESS, those with leverage 1.
    pub unscored: usize,
    /// A classification measure found every row predicted to be in one class.
    pub is_one_sided: bool,
}

/// A move's fit or, if it is not `exact`, a fit that is at least as good as the true one.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub fit: Fit,
    pub exact: bool,
}

/// Coefficients on scaled, independent columns.
pub struct Coefficients {
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
    /// That of the response.
    pub scaling: Scaling,
    pub arity: Arity,
}

impl Coefficients {
    pub fn single(columns: Vec<usize>, values: Vec<f64>, scaling: Scaling) -> Self {
        Self { columns, values, scaling, arity: Arity::ONE }
    }

    /// On the data's scale, as a host takes them: each predictor's on `all` the columns, NaN where
    /// there is none, and then the model's own.
    pub fn reported(&self, design: &Design, all: &[usize]) -> Vec<f64> {
        let (mut by_column, mut reported) = (vec![f64::NAN; design.layout.width()], Vec::new());
        for predictor in self.arity.matrix(&self.values).col_iter() {
            let mut values = Vec::from_iter(predictor.iter().copied());
            design.unscale(&self.columns, &mut values, self.scaling);
            self.columns.iter().zip(values).for_each(|(&j, value)| by_column[j] = value);
            reported.extend(all.iter().map(|&j| by_column[j]));
        }
        reported.extend(&self.values[..self.arity.own]);
        reported
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    Press,
    /// Each fit's own dispersion, for tests.
    Dispersion,
    /// No column will enter.
    OnlyDrops,
    /// One search will settle few of the moves that it surveys, and will sharpen their bounds first.
    FewFits,
}

pub type AnyModel<'a> = Box<dyn Model + 'a>;

impl<'a> Clone for AnyModel<'a> {
    fn clone(&self) -> Self {
        (**self).duplicate()
    }
}

/// A stepwise search needs only the methods down to `make`, so a model that its host refits can
/// leave the rest as they are.
pub trait Model: Send + Sync {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's;

    fn terms(&self) -> &[usize];

    fn fit(&self) -> Fit;

    /// The best fit that a model of this problem could have with this rank and deviance.
    fn suppose(&self, rank: usize, deviance: f64) -> Fit;

    /// Relative changes in the deviance that are smaller than this are numerical noise.
    fn noise(&self) -> f64;

    /// Estimates each move. Ranks are always exact.
    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>>;

    /// The exact fit of a move from the last survey.
    fn settle(&self, step: Move) -> Result<Fit>;

    fn make(&mut self, step: Move) -> Result<()>;

    /// Closer estimates of some surveyed moves; `None` if the survey's are the best that it has.
    fn sharpen(&self, _moves: &[Move]) -> Result<Option<Vec<Fit>>> {
        Ok(None)
    }

    /// Whether even a settled move is a guess, which making it may refute.
    fn is_approximate(&self) -> bool {
        false
    }

    fn health(&self) -> Result<Health> {
        Ok(Health::default())
    }

    /// The coefficients now, or after a surveyed move; `None` if the model does not hold them.
    fn coefficients(&self, _step: Option<Move>) -> Result<Option<Coefficients>> {
        Ok(None)
    }

    /// Those that R's own fitter would give.
    fn final_coefficients(&self) -> Result<Option<Coefficients>> {
        self.coefficients(None)
    }

    /// Those of an iterated fit, if it is a weighted regression.
    fn working_weights(&self) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Gives `take` the independent columns, with each of some vectors whose outer products sum to
    /// the covariance of their coefficients, over the dispersion.
    fn covariance_root(&self, _take: &mut dyn FnMut(&[usize], Vec<f64>)) -> Result<()> {
        Ok(())
    }

    /// The misfit of `AIC()`, which can read weights in another way.
    fn reported_misfit(&self) -> Result<f64> {
        Ok(self.fit().misfit)
    }

    /// Pearson's statistic: as R's own fitter has it if `as_reported`, and otherwise at the minimum.
    fn pearson(&self, _as_reported: bool) -> Result<f64> {
        Ok(self.fit().deviance)
    }

    /// The model with only these of its terms, if that is quicker than dropping the others in turn.
    fn reduced_to<'s>(&self, _terms: &[usize]) -> Result<Option<AnyModel<'s>>>
    where
        Self: 's,
    {
        Ok(None)
    }

    /// Least squares has shortcuts that a search may take.
    fn closed_form(&self) -> Option<&LeastSquares<'_>> {
        None
    }

    /// Gives every fit what `need` names, at some cost, or saves work that it rules out.
    fn expect(&mut self, _need: Need) -> Result<()> {
        Ok(())
    }
}
