//! The loss of one wide fit, computed from the values of its working groups.

use faer::Mat;

use super::axes::Axes;
use super::descent::Loss;
use super::quadratic::Curvature;
use crate::Result;
use crate::linalg::Scaling;
use crate::linalg::vector::{axpy, dot, standardise};
use crate::model::glm::{Distribution, Family, Link};

/// What the fits predict. Least squares is the Gaussian family on the scaled response.
pub struct Outcome<'a> {
    pub family: Family,
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
    pub null_intercept: f64,
    /// Turns deviances into the response's units.
    pub unit: f64,
}

/// One fit's rows, on the axes of its working groups.
pub struct Training<'a> {
    pub outcome: &'a Outcome<'a>,
    /// They sum to 1, and are 0 on held-out rows.
    pub weights: Vec<f64>,
    pub columns: Mat<f64>,
}

impl Outcome<'_> {
    /// The linear predictors before any column's part.
    pub fn offsets(&self) -> Vec<f64> {
        self.offset.map_or_else(|| vec![0.0; self.response.len()], <[f64]>::to_vec)
    }

    /// The loss under `weights`, and its derivative in each row's linear predictor.
    pub fn residuals(&self, weights: &[f64], mut etas: Vec<f64>) -> (f64, Vec<f64>) {
        let mut loss = 0.0;
        for ((eta, &weight), &y) in etas.iter_mut().zip(weights).zip(self.response) {
            let point = (weight > 0.0).then(|| self.family.at(y, *eta));
            loss += point.map_or(0.0, |point| 0.5 * weight * point.deviance);
            *eta = point.map_or(0.0, |point| weight * point.gradient(y));
        }
        (loss, etas)
    }

    /// Each row's weighted second derivative.
    pub fn curvatures(&self, weights: &[f64], mut etas: Vec<f64>) -> Vec<f64> {
        for ((eta, &weight), &y) in etas.iter_mut().zip(weights).zip(self.response) {
            *eta = if weight > 0.0 {
                weight * self.family.curvature(y, *eta, &self.family.at(y, *eta)).0
            } else {
                0.0
            };
        }
        etas
    }

    /// A fold's mean deviance, and its weight.
    pub fn held_out(&self, folds: &[i32], fold: usize, etas: &[f64]) -> (f64, f64) {
        let (mut total, mut weight) = (0.0, 0.0);
        for row in (0..folds.len()).filter(|&row| folds[row] as usize == fold) {
            let (own, deviance) = (
                self.weights.map_or(1.0, |weights| weights[row]),
                self.family.at(self.response[row], etas[row]).deviance,
            );
            total += own * if deviance.is_nan() { f64::INFINITY } else { deviance };
            weight += own;
        }
        (self.unit * total / weight, weight)
    }

    pub fn curvature(&self) -> Curvature {
        match self.family {
            Family { distribution: Distribution::Gaussian, link: Link::Power(1.0) } => {
                Curvature::Constant
            }
            _ => Curvature::Cheap,
        }
    }
}

impl Training<'_> {
    pub fn predictors(&self, beta: &[f64]) -> Vec<f64> {
        let mut eta = self.outcome.offsets();
        for (j, &b) in beta.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            axpy(b, self.columns.col_as_slice(j), &mut eta);
        }
        eta
    }

    pub fn residuals(&self, beta: &[f64]) -> (f64, Vec<f64>) {
        self.outcome.residuals(&self.weights, self.predictors(beta))
    }
}

impl Loss for Training<'_> {
    fn evaluate(&self, beta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (loss, residuals) = self.residuals(beta);
        Ok((loss, (0..beta.len()).map(|j| dot(self.columns.col_as_slice(j), &residuals)).collect()))
    }

    fn write_root(&self, beta: &[f64], out: &mut Mat<f64>) -> Result<()> {
        let mut roots = self.outcome.curvatures(&self.weights, self.predictors(beta));
        roots.iter_mut().for_each(|own| *own = own.sqrt());
        resize(out, roots.len(), beta.len());
        for j in 0..beta.len() {
            let column = self.columns.col_as_slice(j);
            standardise(column, Scaling::NONE, Some(&roots), out.col_as_slice_mut(j));
        }
        Ok(())
    }

    fn curvature(&self) -> Curvature {
        self.outcome.curvature()
    }
}

/// Leaves room to grow, as the working groups change at every step of the path.
fn resize(matrix: &mut Mat<f64>, rows: usize, columns: usize) {
    matrix.reserve(rows, columns.next_multiple_of(64));
    matrix.resize_with(rows, columns, |_, _| 0.0);
}

/// Makes `out` the values of these groups' axes.
pub fn write_axes(columns: &Mat<f64>, axes: &Axes, groups: &[usize], out: &mut Mat<f64>) {
    let count = groups.iter().map(|&group| axes.of(group).len()).sum();
    resize(out, columns.nrows(), count);
    for (i, axis) in groups.iter().flat_map(|&group| axes.of(group)).enumerate() {
        let values = out.col_as_slice_mut(i);
        values.fill(0.0);
        axis.for_each(|(j, weight)| axpy(weight, columns.col_as_slice(j), values));
    }
}

pub fn axis_columns(columns: &Mat<f64>, axes: &Axes, groups: &[usize]) -> Mat<f64> {
    let mut out = Mat::new();
    write_axes(columns, axes, groups, &mut out);
    out
}
