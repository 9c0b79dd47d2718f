//! From variables and terms to the columns of a model matrix, which is never built whole.

mod bundles;
mod columns;
mod layout;
mod levels;
mod product;
mod sparse;
mod terms;
mod unseen;
mod values;

pub use columns::{ColumnSet, Design};
pub use layout::{Block, Coding, Layout, Variable};
pub use levels::LevelMeans;
pub use product::Predictor;
pub use sparse::Nonzeros;
pub use terms::{Move, Terms};
pub use unseen::{StandIns, stand_ins};
pub use values::{Rows, Values};
