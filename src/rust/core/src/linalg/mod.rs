//! Factors of cross-products and their updates. Nothing here knows where columns come from.

mod basis;
pub mod cholesky;
mod effect;
pub mod parallel;
mod qr;
mod scaling;
mod span;
mod triangle;
pub mod vector;

pub use basis::{Basis, Factor};
pub use effect::{ColumnChange, Direction, Effect};
pub use faer::{Mat, MatRef};
pub use qr::{absorb, triangle};
pub use scaling::{Scaling, Summary};
pub use span::Span;
pub use triangle::Triangle;
