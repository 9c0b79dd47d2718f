//! Searches over models, each written once for least squares and GLMs.

pub(crate) mod round;
pub mod stepwise;
pub mod subsets;
