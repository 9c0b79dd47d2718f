//! Compression of the rows, and updates of the compressed problem.

mod basis;
pub mod cholesky;
mod compress;
mod effect;
pub mod gram;
pub mod parallel;
mod qr;
mod span;
mod triangle;
pub mod vector;

pub use basis::Basis;
pub use compress::{Accuracy, Factor, Regression};
pub use effect::{Direction, Effect};
pub use faer::{Mat, MatRef};
pub use qr::triangle;
pub use span::Span;
pub use triangle::Triangle;
