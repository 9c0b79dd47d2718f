//! Ridge, lasso and elastic net, on whole terms.
//!
//! A fit minimises `deviance / (2 W) + lambda * sum(alpha * sqrt(d) * |b| + (1 - alpha) * |b|^2 / 2)`,
//! where `W` is the total weight, and `b` holds a term's coefficients on `d` orthonormal [`axes`].
//! The fit to all the rows, numbered 0, and those without each fold follow the path together.

mod axes;
mod descent;
mod fits;
mod newton;
mod penalty;
mod predictors;
mod quadratic;
mod schedule;
mod sparse;
mod tall;
mod training;
mod wide;

pub use axes::Grouping;
pub use schedule::{Schedule, Stop, mean_and_error};
pub use sparse::Sparse;
pub use tall::Tall;
pub use training::Outcome;
pub use wide::Wide;
