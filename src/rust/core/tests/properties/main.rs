//! Seeded property tests against independent computations.

mod common;
mod glm;
mod jobs;
mod least_squares;
