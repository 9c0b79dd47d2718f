//! Seeded property tests against independent computations.

mod common;
mod glm;
mod least_squares;
