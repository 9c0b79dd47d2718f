//! Cholesky factors of cross-product matrices that may be singular.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatRef, Par};

use super::vector::{axpy, dot, norm_squared};
use crate::{Monitor, Result};

/// `R' R` for the columns that are `kept`.
pub struct Cholesky {
    pub upper: Mat<f64>,
    pub kept: Vec<usize>,
}

impl Cholesky {
    /// Factors `gram` left to right, passing over each column whose pivot is not above
    /// `threshold` times its diagonal. faer's own factorisation stops at such a column.
    pub fn new(gram: MatRef<f64>, threshold: f64, monitor: &Monitor) -> Result<Self> {
        const PANEL: usize = 48;
        let size = gram.ncols();
        let mut upper = Mat::<f64>::zeros(size, size);
        let mut kept: Vec<usize> = Vec::with_capacity(size);
        for first in (0..size).step_by(PANEL) {
            monitor.check()?;
            let (width, done) = (PANEL.min(size - first), kept.len());
            let mut above = Mat::from_fn(done, width, |i, j| gram[(kept[i], first + j)]);
            let factored = upper.as_ref().submatrix(0, 0, done, done);
            solve_lower_triangular_in_place(factored.transpose(), above.as_mut(), Par::Seq);
            let mut panel = gram.submatrix(first, first, width, width).to_owned();
            let (triangle, full) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
            matmul(
                &mut panel,
                triangle,
                Accum::Add,
                above.transpose(),
                full,
                &above,
                full,
                -1.0,
                Par::Seq,
            );
            for j in 0..width {
                let mut own: Vec<f64> = Vec::with_capacity(j + 1);
                for (place, &column) in kept.iter().enumerate().skip(done) {
                    let earlier = &upper.col_as_slice(place)[done..=place];
                    own.push(
                        (panel[(column - first, j)] - dot(earlier, &own)) / earlier[place - done],
                    );
                }
                let pivot = panel[(j, j)] - norm_squared(&own);
                if pivot > threshold * gram[(first + j, first + j)] {
                    own.push(pivot.sqrt());
                    let target = upper.col_as_slice_mut(kept.len());
                    target[..done].copy_from_slice(above.col_as_slice(j));
                    target[done..done + own.len()].copy_from_slice(&own);
                    kept.push(first + j);
                }
            }
        }
        upper.truncate(kept.len(), kept.len());
        Ok(Self { upper, kept })
    }

    /// Solves `R' R x = b` in place, for a vector indexed like `kept`.
    pub fn solve(&self, b: &mut [f64]) {
        for j in 0..b.len() {
            let column = self.upper.col_as_slice(j);
            b[j] = (b[j] - dot(&column[..j], b)) / column[j];
        }
        back_substitute(|j| self.upper.col_as_slice(j), b);
    }
}

/// Solves `R x = b` in place, given the columns of an upper triangle.
pub fn back_substitute<'r>(column: impl Fn(usize) -> &'r [f64], b: &mut [f64]) {
    for j in (0..b.len()).rev() {
        b[j] /= column(j)[j];
        axpy(-b[j], &column(j)[..j], b);
    }
}

/// The transposed inverse of an upper triangle. Column `j` has unit inner product with column `j`
/// of the triangle, and is orthogonal to the others.
pub fn duals(upper: MatRef<f64>) -> Mat<f64> {
    let mut duals = Mat::zeros(upper.nrows(), upper.ncols());
    invert_upper_triangular(duals.as_mut().transpose_mut(), upper, Par::Seq);
    duals
}
