//! Small orthonormal sets, built by Gram-Schmidt.

use super::vector::{axpy, dot, norm_squared};

/// An orthonormal basis for the vectors accepted so far.
#[derive(Debug, Clone, Default)]
pub struct Span {
    pub vectors: Vec<Vec<f64>>,
    /// The columns of the upper triangle that turns `vectors` back into what was accepted.
    pub triangle: Vec<Vec<f64>>,
}

impl Span {
    /// Removes from `vector` its part in the span, and returns that part's coordinates.
    pub fn project_out(&self, vector: &mut [f64]) -> Vec<f64> {
        let remove = |unit: &Vec<f64>| {
            let coordinate = dot(unit, vector);
            axpy(-coordinate, unit, vector);
            coordinate
        };
        self.vectors.iter().map(remove).collect()
    }

    pub fn coordinates(&self, vector: &[f64]) -> Vec<f64> {
        self.vectors.iter().map(|unit| dot(unit, vector)).collect()
    }

    /// Extends the span if `accept` approves the norm of what `vector` adds to it.
    pub fn offer(&mut self, mut vector: Vec<f64>, accept: impl FnOnce(f64) -> bool) -> bool {
        let mut coordinates = self.project_out(&mut vector);
        let mut remains = norm_squared(&vector);
        // After heavy cancellation, one more pass restores orthogonality.
        if remains < 1e-4 * norm_squared(&coordinates) {
            axpy(1.0, &self.project_out(&mut vector), &mut coordinates);
            remains = norm_squared(&vector);
        }
        let norm = remains.sqrt();
        if norm == 0.0 || !accept(norm) {
            return false;
        }
        let inverse = norm.recip();
        vector.iter_mut().for_each(|x| *x *= inverse);
        coordinates.push(norm);
        self.vectors.push(vector);
        self.triangle.push(coordinates);
        true
    }

    /// The log determinant of the cross-products of the accepted vectors from `first` on, once
    /// the earlier ones have been projected out.
    pub fn log_determinant(&self, first: usize) -> f64 {
        self.triangle.iter().enumerate().skip(first).map(|(j, column)| 2.0 * column[j].ln()).sum()
    }
}
