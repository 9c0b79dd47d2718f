//! Reads the rows once, into a small matrix with the same cross-products.

pub mod gram;
mod sparse;

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use self::gram::gram;
use crate::design::{ColumnSet, Design, Predictor};
use crate::linalg::cholesky::{Cholesky, duals};
use crate::linalg::parallel::{Strips, grain};
use crate::linalg::vector::{axpy, dot, extremes, norm_squared, standardise};
use crate::linalg::{Factor, Scaling, absorb, triangle};
use crate::{Error, Monitor, Result};

/// A weighted least-squares problem. Its vectors have one entry for each of the design's rows.
pub struct Regression<'a> {
    pub design: &'a Design<'a>,
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub scaling: Scaling,
}

/// How many digits a compression must keep.
#[derive(Debug, Clone, Copy)]
pub enum Accuracy {
    /// About ten, for results.
    Full,
    /// About five, for a step of an iteration that corrects its own errors.
    Iterate,
}

impl<'a> Regression<'a> {
    pub fn new(
        design: &'a Design<'a>,
        response: &'a [f64],
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        let scaling = Scaling::of(extremes(response), response.len(), design.layout.intercept);
        Ok(Self { design, response, weights, scaling: scaling.ok_or(Error::ResponseRange)? })
    }

    /// A response for jobs that concern only the columns. No ordinary design explains it, so it
    /// does not bar the fast way of compressing.
    pub fn filler(count: usize) -> Vec<f64> {
        (0..count as u64)
            .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as f64)
            .collect()
    }

    pub fn root_weights(&self, range: Range<usize>) -> Option<Vec<f64>> {
        self.weights.map(|weights| weights[range].iter().map(|w| w.sqrt()).collect())
    }

    /// Fills `out` with some rows of `columns`, and its last column with the response.
    pub fn load(
        &self,
        columns: impl IntoIterator<Item = usize>,
        range: Range<usize>,
        roots: Option<&[f64]>,
        mut out: MatMut<f64>,
    ) {
        self.design.expand(columns, range.clone(), roots, out.as_mut());
        let last = out.ncols() - 1;
        let target = out.col_mut(last).try_as_col_major_mut().expect("columns are contiguous");
        standardise(&self.response[range], self.scaling, roots, target.as_slice_mut());
    }

    /// Compresses `columns`, of which the first must be the constant. With no more rows than
    /// columns there is nothing to gain, and the factor is the columns themselves.
    pub fn compress(
        &self,
        columns: Vec<usize>,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Factor> {
        let (rows, size) = (self.design.count(), columns.len() + 1);
        if rows <= size {
            return self.uncompressed(columns, monitor);
        }
        monitor.reserve(6.0 * (size as f64).powi(2))?;
        let set = self.design.select(columns);
        let upper = match self.by_cross_products(&set, accuracy, monitor)? {
            Some(upper) => upper,
            None => triangular_factor(self, &set.columns, monitor)?,
        };
        self.finish_triangle(&set.columns, &upper)
    }

    /// The factor of all the columns, from those of parts of the rows.
    pub fn merge(&self, parts: &[MatRef<f64>]) -> Result<Factor> {
        self.finish_triangle(&Vec::from_iter(0..self.design.layout.width()), &triangle(parts))
    }

    fn finish_triangle(&self, columns: &[usize], upper: &Mat<f64>) -> Result<Factor> {
        let values = (0..upper.ncols()).flat_map(|j| upper.col_as_slice(j)).copied().collect();
        self.finish(columns, upper.nrows(), values)
    }

    pub fn uncompressed(&self, columns: Vec<usize>, monitor: &Monitor) -> Result<Factor> {
        let (rows, size) = (self.design.count(), columns.len() + 1);
        monitor.reserve(rows as f64 * size as f64)?;
        let roots = self.root_weights(0..rows);
        let mut values = vec![0.0; rows * size];
        let (design, response) = values.split_at_mut(rows * (size - 1));
        let targets = design.par_chunks_mut(rows).zip(&columns).with_min_len(grain(rows));
        targets.for_each(|(out, &column)| self.design.fill(column, 0..rows, roots.as_deref(), out));
        standardise(self.response, self.scaling, roots.as_deref(), response);
        self.finish(&columns, rows, values)
    }

    fn finish(&self, columns: &[usize], height: usize, values: Vec<f64>) -> Result<Factor> {
        let constant = &values[..height];
        let total_weight = norm_squared(constant);
        let norms: Vec<(f64, f64)> = values
            .par_chunks(height)
            .enumerate()
            .with_min_len(grain(height))
            .map(|(j, column)| {
                let scaling = columns.get(j).map_or(self.scaling, |&c| self.design.scaling(c));
                let own = norm_squared(column).sqrt();
                let stored = own.hypot(scaling.offset() * total_weight.sqrt());
                if self.design.layout.intercept {
                    return (own, stored);
                }
                let mut centred = column.to_vec();
                axpy(-dot(constant, column) / total_weight, constant, &mut centred);
                let centred = norm_squared(&centred).sqrt();
                // A constant column can stand in for the missing intercept, so it keeps its norm.
                (if centred > 1e-13 * own { centred } else { own }, stored)
            })
            .collect();
        if !norms.iter().all(|norms| norms.1.is_finite()) {
            return Err(Error::ResponseRange);
        }
        Ok(Factor { height, values, norms })
    }

    /// The fast way, which squares the condition number. `None` if too few digits would survive.
    fn by_cross_products(
        &self,
        set: &ColumnSet,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Option<Mat<f64>>> {
        let (smallest_pivot, largest_inflation) = match accuracy {
            Accuracy::Full => (1e-9, 1e6),
            Accuracy::Iterate => (1e-12, 1e11),
        };
        let gram = gram(self, set, monitor)?;
        let response = set.columns.len();
        let cholesky = Cholesky::new(gram.as_ref(), smallest_pivot, monitor)?;
        let kept = &cholesky.kept;
        let duals = duals(cholesky.upper.as_ref());
        let inflation =
            |(i, &j): (usize, &usize)| gram[(j, j)] * norm_squared(duals.col_as_slice(i));
        let is_safe = kept.iter().enumerate().map(inflation).sum::<f64>() < largest_inflation;
        if !is_safe || kept.last() != Some(&response) {
            return Ok(None);
        }

        // Cross-products cannot tell a dependent column from a nearly dependent one. The rows can.
        let skipped: Vec<usize> =
            (0..response).filter(|j| kept.binary_search(j).is_err()).collect();
        let mut upper = Mat::zeros(kept.len(), response + 1);
        for (i, &j) in kept.iter().enumerate() {
            upper.col_mut(j).copy_from(cholesky.upper.col(i));
        }
        let mut relations = Mat::zeros(response, skipped.len());
        for (s, &j) in skipped.iter().enumerate() {
            let mut coefficients: Vec<f64> =
                kept.iter().take_while(|&&i| i < j).map(|&i| gram[(i, j)]).collect();
            cholesky.solve(&mut coefficients);
            relations[(j, s)] = -1.0;
            for (i, &coefficient) in coefficients.iter().enumerate() {
                if coefficient.powi(2) * gram[(kept[i], kept[i])] > 1e-16 * gram[(j, j)] {
                    relations[(kept[i], s)] = coefficient;
                    axpy(coefficient, cholesky.upper.col_as_slice(i), upper.col_as_slice_mut(j));
                }
            }
        }
        let remains = self.squared_norms(set, relations.as_ref(), monitor)?;
        let is_exact =
            skipped.iter().zip(remains).all(|(&j, remains)| remains <= 1e-25 * gram[(j, j)]);
        Ok(is_exact.then_some(upper))
    }

    /// The weighted squared norm of each column of `X B`.
    fn squared_norms(
        &self,
        set: &ColumnSet,
        coefficients: MatRef<f64>,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let outputs = coefficients.ncols();
        if outputs == 0 {
            return Ok(Vec::new());
        }
        let used: Vec<usize> = (0..set.columns.len())
            .filter(|&j| coefficients.row(j).iter().any(|&b| b != 0.0))
            .collect();
        let coefficients = Mat::from_fn(used.len(), outputs, |i, j| coefficients[(used[i], j)]);
        let set = self.design.select(used.iter().map(|&j| set.columns[j]).collect());
        let predictor = Predictor::new(self.design, &set, coefficients.as_ref());
        Strips::light(self.design.count()).sum(monitor, outputs, |sums, range| {
            let mut products = vec![0.0; range.len() * outputs];
            predictor.add_to(range.clone(), &mut products);
            for (row, products) in range.zip(products.chunks(outputs)) {
                let weight = self.weights.map_or(1.0, |weights| weights[row]);
                sums.iter_mut().zip(products).for_each(|(sum, x)| *sum += weight * x * x);
            }
        })
    }
}

/// The slow way, by Householder QR of blocks of rows.
fn triangular_factor(
    problem: &Regression,
    columns: &[usize],
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let size = columns.len() + 1;
    let chunk = (3 * size).clamp(512, 2048);
    let strips = Strips::new(problem.design.count(), (4 * size).max(1200), chunk).fold(
        monitor,
        || Mat::zeros(0, size),
        |upper, range| {
            let roots = problem.root_weights(range.clone());
            absorb(upper, range.len(), |rows| {
                problem.load(columns.iter().copied(), range, roots.as_deref(), rows)
            })
        },
    )?;
    let mut strips = strips.into_iter();
    let mut upper = strips.next().expect("there is a strip");
    for other in strips {
        monitor.check()?;
        absorb(&mut upper, other.nrows(), |mut rows| rows.copy_from(&other));
    }
    Ok(upper)
}
