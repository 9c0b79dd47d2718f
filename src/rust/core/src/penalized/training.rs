//! The loss of one wide fit, computed from the values of its working groups.

use faer::Mat;

use super::axes::Axes;
use super::descent::Loss;
use super::quadratic::Curvature;
use crate::Result;
use crate::linalg::Scaling;
use crate::linalg::vector::{axpy, dot, standardise};
use crate::model::glm::{Distribution, Family, Link, Point};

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

impl Training<'_> {
    /// Each row's response, linear predictor and point.
    pub fn points(&self, beta: &[f64]) -> impl Iterator<Item = (f64, f64, Point)> + '_ {
        let Outcome { family, response, offset, .. } = *self.outcome;
        let mut eta = offset.map_or_else(|| vec![0.0; response.len()], <[f64]>::to_vec);
        for (j, &b) in beta.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            axpy(b, self.columns.col_as_slice(j), &mut eta);
        }
        response.iter().zip(eta).map(move |(&y, eta)| (y, eta, family.at(y, eta)))
    }

    /// The loss, and its derivative in each row's linear predictor.
    pub fn residuals(&self, beta: &[f64]) -> (f64, Vec<f64>) {
        let (mut loss, mut residuals) = (0.0, self.weights.clone());
        for (weight, (y, _, point)) in residuals.iter_mut().zip(self.points(beta)) {
            if *weight > 0.0 {
                loss += 0.5 * *weight * point.deviance;
                *weight *= point.gradient(y);
            }
        }
        (loss, residuals)
    }
}

impl Loss for Training<'_> {
    fn evaluate(&self, beta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (loss, residuals) = self.residuals(beta);
        Ok((loss, (0..beta.len()).map(|j| dot(self.columns.col_as_slice(j), &residuals)).collect()))
    }

    fn write_root(&self, beta: &[f64], out: &mut Mat<f64>) -> Result<()> {
        let root = |(&weight, (y, eta, point)): (&f64, (f64, f64, Point))| match weight {
            0.0 => 0.0,
            _ => (weight * self.outcome.family.curvature(y, eta, &point).0).sqrt(),
        };
        let roots: Vec<f64> = self.weights.iter().zip(self.points(beta)).map(root).collect();
        resize(out, roots.len(), beta.len());
        for j in 0..beta.len() {
            let column = self.columns.col_as_slice(j);
            standardise(column, Scaling::NONE, Some(&roots), out.col_as_slice_mut(j));
        }
        Ok(())
    }

    fn curvature(&self) -> Curvature {
        match self.outcome.family {
            Family { distribution: Distribution::Gaussian, link: Link::Power(1.0) } => {
                Curvature::Constant
            }
            _ => Curvature::Cheap,
        }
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
