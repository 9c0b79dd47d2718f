//! Exact best subsets.
//!
//! `tree` drops terms from the full model by branch and bound. `listing` adds terms to the smallest
//! model and visits every subset, for when all are wanted or the full model gives no bound. Both
//! offer what they find to a [`Board`].

mod board;
mod few;
mod inverse;
pub mod listing;
mod node;
mod orthogonal;
mod shares;
pub mod tree;

pub use board::{Board, Entry, Goal};
pub use orthogonal::Orthogonal;
