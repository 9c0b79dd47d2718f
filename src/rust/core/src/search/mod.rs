//! Searches over models, each written once for least squares and GLMs.

mod round;
pub mod stepwise;
