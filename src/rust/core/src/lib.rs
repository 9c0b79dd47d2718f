//! The numerics of varselr.
//!
//! Data flows one way: a [`design`] turns variables and terms into columns, [`regression`] compresses
//! the rows, [`linalg`] updates the result, a [`model`] scores moves, and a [`search`] chooses among them
//! by a [`criterion`]. A [`job`] puts these together for the host.

pub mod collinearity;
pub mod criterion;
pub mod design;
mod error;
pub mod importance;
pub mod job;
pub mod linalg;
pub mod model;
mod monitor;
pub mod penalized;
pub mod ranking;
pub mod regression;
pub mod screening;
pub mod search;
pub mod shape;
mod tails;

pub use error::{Error, Result};
pub use monitor::Monitor;
