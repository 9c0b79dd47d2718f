//! The coordinates in which a fit is penalised. Each group's columns are centred and made
//! orthonormal on the fit's own rows, so no coding of a term changes the result. Ridge instead
//! charges a factor the same for each level's effect, so that thin levels shrink the most.

use std::ops::Range;

use faer::{Mat, Side};

use super::penalty::Group;
use crate::linalg::cholesky::{Cholesky, duals};
use crate::{Error, Monitor, Result};

/// The columns in use, with the constant first, and their division into groups. Elsewhere a column
/// is known by its place in this list.
pub struct Grouping {
    pub columns: Vec<usize>,
    pub places: Vec<Range<usize>>,
    /// The number of leading groups that are not penalised. The intercept is the first, if any.
    pub free: usize,
    pub intercept: bool,
    /// For each group that is penalised level by level, the quadratic form to be charged.
    pub level_penalties: Vec<Option<Mat<f64>>>,
    /// What multiplies each group's penalty. Its axes shrink by the root of that, so that the ridge
    /// is the same on all.
    pub factors: Vec<f64>,
    /// See [`Group::sign`].
    pub signs: Vec<f64>,
}

pub struct Axes<'a> {
    pub grouping: &'a Grouping,
    /// What is taken from each column, as a multiple of the constant.
    means: Vec<f64>,
    /// The axes of all groups, each as weights on its group's columns.
    weights: Vec<f64>,
    /// Where each group's axes begin, and last, where they all end.
    firsts: Vec<usize>,
}

/// Combinations of `size` columns, one in each column, that are orthonormal under a factored form.
fn orthonormal_axes(factor: &Cholesky, size: usize) -> Mat<f64> {
    let (duals, mut axes) = (duals(factor.upper.as_ref()), Mat::zeros(size, factor.kept.len()));
    for (place, &column) in factor.kept.iter().enumerate() {
        axes.row_mut(column).copy_from(duals.col(place).transpose());
    }
    axes
}

/// `rank` uncorrelated axes, on which `penalty` is a plain sum of squares. Their mean variance is 1,
/// so a balanced factor is charged as any other term is.
fn level_axes(
    penalty: &Mat<f64>,
    moments: &Mat<f64>,
    rank: usize,
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let axes = orthonormal_axes(&Cholesky::new(penalty.as_ref(), 1e-11, monitor)?, penalty.ncols());
    let eigen = (axes.transpose() * moments * &axes).self_adjoint_eigen(Side::Lower);
    let (eigen, rank) = (eigen.map_err(|_| Error::ResponseRange)?, rank.min(axes.ncols()));
    let scale = (rank as f64 / eigen.S().column_vector().sum()).sqrt();
    Ok(&axes * eigen.U().subcols(axes.ncols() - rank, rank) * scale)
}

impl<'a> Axes<'a> {
    /// `moment` is the mean product of two columns.
    pub fn new(
        grouping: &'a Grouping,
        mut moment: impl FnMut(usize, usize) -> f64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut means: Vec<f64> = (0..grouping.columns.len()).map(|j| moment(j, 0)).collect();
        means[0] = 0.0;
        let (mut weights, mut firsts) = (Vec::new(), vec![0]);
        for (group, (places, penalty)) in
            grouping.places.iter().zip(&grouping.level_penalties).enumerate()
        {
            let (first, size) = (places.start, places.len());
            if size == 1 {
                let raw = moment(first, first);
                let variance = raw - means[first].powi(2);
                let usable = if variance > 1e-11 * raw {
                    variance
                } else {
                    raw * f64::from(!grouping.intercept)
                };
                weights.extend((usable > 0.0).then(|| usable.sqrt().recip()));
            } else {
                let raw = Mat::from_fn(size, size, |i, j| moment(first + i, first + j));
                let centred = Mat::from_fn(size, size, |i, j| {
                    let covariance = raw[(i, j)] - means[first + i] * means[first + j];
                    covariance * f64::from(i != j || covariance > 1e-11 * raw[(i, j)])
                });
                let mut factor = Cholesky::new(centred.as_ref(), 1e-11, monitor)?;
                let mut moments = &centred;
                // Columns that span the constant must stand in for a missing intercept.
                if !grouping.intercept && factor.kept.len() < size {
                    (factor, moments) = (Cholesky::new(raw.as_ref(), 1e-11, monitor)?, &raw);
                }
                let axes = match penalty {
                    Some(penalty) => level_axes(penalty, moments, factor.kept.len(), monitor)?,
                    None => orthonormal_axes(&factor, size),
                };
                (0..axes.ncols()).for_each(|j| weights.extend(axes.col_as_slice(j)));
            }
            weights[firsts[group]..]
                .iter_mut()
                .for_each(|weight| *weight /= grouping.factors[group].sqrt());
            firsts.push(weights.len());
        }
        if !grouping.intercept {
            means.fill(0.0);
        }
        Ok(Self { grouping, means, weights, firsts })
    }

    /// A group's axes, each as pairs of a column and its weight. The constant comes last.
    #[inline]
    pub fn of(
        &self,
        group: usize,
    ) -> impl ExactSizeIterator<Item = impl Iterator<Item = (usize, f64)> + '_> {
        let places = self.grouping.places[group].clone();
        let own = &self.weights[self.firsts[group]..self.firsts[group + 1]];
        own.chunks(places.len()).map(move |axis| {
            let mean: f64 = axis.iter().zip(&self.means[places.clone()]).map(|(w, m)| w * m).sum();
            places.clone().zip(axis.iter().copied()).chain([(0, -mean)])
        })
    }

    /// Lays these groups' axes side by side.
    pub fn arrange(&self, groups: impl Iterator<Item = usize>) -> Vec<Group> {
        let mut end = 0;
        let next = |group: usize| {
            let rank = self.of(group).len();
            end += rank;
            let weight = if group < self.grouping.free {
                0.0
            } else {
                (rank as f64 * self.grouping.factors[group]).sqrt()
            };
            Group {
                id: self.grouping.places[group].start,
                range: end - rank..end,
                weight,
                sign: self.grouping.signs[group],
            }
        };
        groups.map(next).collect()
    }

    /// From inner products with the columns to those with a group's axes.
    #[inline]
    pub fn project<'p>(
        &'p self,
        group: usize,
        products: &'p [f64],
    ) -> impl Iterator<Item = f64> + 'p {
        self.of(group).map(|axis| axis.map(|(j, weight)| weight * products[j]).sum())
    }

    /// The least lasso penalty that a group's projection does not overcome.
    #[inline]
    pub fn pull(&self, group: usize, products: &[f64]) -> f64 {
        let first = self.grouping.places[group].start;
        let size = match self.weights[self.firsts[group]..self.firsts[group + 1]] {
            [] => 0.0,
            [weight] => {
                let slope = weight * (products[first] - self.means[first] * products[0]);
                if slope * self.grouping.signs[group] > 0.0 { 0.0 } else { slope.abs() }
            }
            _ => {
                let squares: f64 = self.project(group, products).map(|slope| slope * slope).sum();
                (squares / self.of(group).len() as f64).sqrt()
            }
        };
        if self.grouping.factors[group] == 1.0 {
            size
        } else {
            size / self.grouping.factors[group].sqrt()
        }
    }

    /// From coefficients on these groups' axes to those on the columns.
    pub fn coefficients(&self, groups: impl Iterator<Item = usize>, beta: &[f64]) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.means.len()];
        let axes = groups.flat_map(|group| self.of(group)).zip(beta);
        for (axis, b) in axes.filter(|pair| *pair.1 != 0.0) {
            axis.for_each(|(j, weight)| coefficients[j] += weight * b);
        }
        coefficients
    }
}
