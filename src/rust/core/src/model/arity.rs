//! How many coefficients a model has for its columns.

use faer::MatRef;

/// A vector of coefficients has the model's `own` first, such as thresholds, and then `each` for
/// every column in turn: one for each linear predictor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Arity {
    pub own: usize,
    pub each: usize,
}

impl Arity {
    pub const ONE: Self = Self { own: 0, each: 1 };

    pub fn count(self, columns: usize) -> usize {
        self.own + self.each * columns
    }

    /// The places of the model's own coefficients, and of those of the columns at `places`.
    pub fn places(self, places: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let of_column = |place| self.count(place)..self.count(place + 1);
        (0..self.own).chain(places.into_iter().flat_map(of_column)).collect()
    }

    /// A row for each column, and a column for each predictor.
    pub fn matrix(self, coefficients: &[f64]) -> MatRef<'_, f64> {
        let linear = &coefficients[self.own..];
        MatRef::from_row_major_slice(linear, linear.len() / self.each, self.each)
    }
}
