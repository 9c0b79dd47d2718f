//! What a search needs of a model: score these moves, make this move.

mod fitted;
pub mod glm;
mod least_squares;
mod measure;
pub mod press;
mod validated;

pub use fitted::{Fitted, Health};
pub use least_squares::{Compressed, LeastSquares};
pub use measure::Measure;
pub use validated::{HeldOut, Validated};

use crate::Result;
use crate::design::Move;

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

pub trait Model: Sync {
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
}
