//! Fits with many more rows than columns. Least squares needs only the folds' cross-products, and
//! a likelihood reads the rows in place.

use faer::{Mat, MatRef, Side};
use rayon::prelude::*;

use super::axes::{Axes, Grouping};
use super::descent::{Aim, Descent, Loss};
use super::fits::{FoldFits, Snapshot, fold_weights};
use super::predictors::PredictorAxes;
use super::quadratic::Curvature;
use crate::design::ColumnSet;
use crate::linalg::vector::{axpy, dot};
use crate::model::{Arity, HeldOut, Likelihood, Measure, Scoring};
use crate::{Error, Monitor, Result};

enum Source<'a> {
    /// The mean products of the columns, and last, the response.
    Moments(Mat<f64>),
    /// The weights sum to 1, and are 0 on held-out rows.
    Rows { likelihood: &'a dyn Likelihood, set: ColumnSet, weights: Vec<f64> },
}

struct Training<'a> {
    axes: PredictorAxes<'a>,
    source: Source<'a>,
}

impl Training<'_> {
    /// The matrix with each column projected, transposed.
    fn project_all(&self, matrix: &Mat<f64>, count: usize) -> Mat<f64> {
        let rows: Vec<Vec<f64>> =
            (0..count).map(|j| self.axes.project(matrix.col_as_slice(j))).collect();
        Mat::from_fn(count, rows.first().map_or(0, Vec::len), |i, j| rows[i][j])
    }
}

impl Loss for Training<'_> {
    fn evaluate(&self, beta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let mut coefficients = self.axes.coefficients(beta);
        let (deviance, gradient) = match &self.source {
            Source::Rows { likelihood, set, weights } => {
                likelihood.slope(weights, set, &coefficients)?
            }
            Source::Moments(moments) => {
                coefficients.push(-1.0);
                let mut products = vec![0.0; coefficients.len()];
                for (j, &b) in coefficients.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
                    axpy(b, moments.col_as_slice(j), &mut products);
                }
                (dot(&coefficients, &products), products)
            }
        };
        Ok((0.5 * deviance, self.axes.project(&gradient)))
    }

    fn write_root(&self, beta: &[f64], root: &mut Mat<f64>) -> Result<()> {
        let width = self.axes.arity.count(self.axes.axes.grouping.columns.len());
        let half = match &self.source {
            Source::Moments(moments) => self.project_all(moments, width),
            Source::Rows { likelihood, set, weights } => {
                let coefficients = self.axes.coefficients(beta);
                self.project_all(&likelihood.curvature(weights, set, &coefficients)?, width)
            }
        };
        let mut hessian = self.project_all(&half, beta.len());
        // Dependent columns need a ridge. It slows the descent a little, and cannot move its end.
        let mut ridge = 1e-13 * hessian.diagonal().column_vector().norm_max();
        for _ in 0..8 {
            hessian.diagonal_mut().column_vector_mut().iter_mut().for_each(|h| *h += ridge);
            if let Ok(factor) = hessian.llt(Side::Lower) {
                *root = factor.L().transpose().to_owned();
                return Ok(());
            }
            ridge *= 30.0;
        }
        Err(Error::InvalidStart { terms: Vec::new() })
    }

    fn curvature(&self) -> Curvature {
        match self.source {
            Source::Moments(_) => Curvature::Triangular,
            Source::Rows { .. } => Curvature::Dear,
        }
    }
}

pub struct Tall<'a> {
    fits: Vec<(Training<'a>, Descent)>,
    parts: &'a [HeldOut<'a>],
    monitor: &'a Monitor,
}

impl<'a> Tall<'a> {
    /// `parts` are the folds or, if there is one, all the rows. A likelihood needs the `folds` row by row.
    pub fn new(
        grouping: &'a Grouping,
        parts: &'a [HeldOut<'a>],
        likelihood: Option<&'a dyn Likelihood>,
        folds: &[i32],
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let size = grouping.columns.len() + 1;

        let products = |part: &HeldOut| {
            let (factor, last) = (part.for_training.view(), part.factor.norms.len() - 1);
            let column = |j: usize| grouping.columns.get(j).copied().unwrap_or(last);
            let columns = Mat::from_fn(factor.nrows(), size, |i, j| factor[(i, column(j))]);
            columns.transpose() * &columns
        };
        let products: Vec<Mat<f64>> = parts.par_iter().map(products).collect();
        let total = products.iter().fold(Mat::zeros(size, size), |sum, part| sum + part);
        let fit = |fold: usize| {
            let mut moments = if fold == 0 { total.clone() } else { &total - &products[fold - 1] };
            // Where a fold has nearly all of a column, the subtraction leaves only rounding.
            if (0..size).any(|j| moments[(j, j)] < 1e-4 * total[(j, j)]) {
                let others = (1..).zip(&products).filter(|part| part.0 != fold);
                moments = others.fold(Mat::zeros(size, size), |sum, part| sum + part.1);
            }
            let weight = moments[(0, 0)];
            moments /= weight;
            let axes = Axes::new(grouping, |i, j| moments[(i, j)], monitor)?;
            let axes =
                PredictorAxes { axes, arity: likelihood.map_or(Arity::ONE, |own| own.arity()) };
            let (groups, beta) = axes.arrange(&likelihood.map_or(vec![0.0], |own| own.level()));
            let source = likelihood.map_or(Source::Moments(moments), |likelihood| {
                let weights = fold_weights(Some(likelihood.weights()), folds, fold);
                let set = likelihood.design().select(grouping.columns.clone());
                Source::Rows { likelihood, set, weights }
            });
            let training = Training { axes, source };
            let descent = Descent::new(&training, groups, beta)?;
            Ok((training, descent))
        };
        let count = if parts.len() > 1 { parts.len() + 1 } else { 1 };
        let fits = (0..count).into_par_iter().map(fit).collect::<Result<_>>()?;
        Ok(Self { fits, parts, monitor })
    }
}

impl FoldFits for Tall<'_> {
    fn descents(&self) -> Vec<&Descent> {
        self.fits.iter().map(|fit| &fit.1).collect()
    }

    fn advance(&mut self, aims: &[Aim]) -> Result<()> {
        let fits = self.fits.par_iter_mut().zip(aims).with_max_len(1);
        fits.try_for_each(|((training, descent), &aim)| {
            descent.minimise(training, aim, self.monitor)
        })
    }

    fn steepest(&self) -> f64 {
        self.fits[0].1.steepest()
    }

    fn snapshot(&self) -> Snapshot {
        let (training, descent) = &self.fits[0];
        let groups =
            descent.groups.iter().enumerate().take(training.axes.axes.grouping.places.len());
        Snapshot::new(training.axes.coefficients(&descent.beta), groups, &descent.beta)
    }

    fn held_out(&self) -> Result<Vec<(f64, f64)>> {
        let score = |((training, descent), part): (&(Training, Descent), &HeldOut)| {
            // What a fold adds to the deviance of the other rows also serves where rows are coupled.
            if let (Source::Rows { likelihood, set, .. }, Scoring::Whole(own)) =
                (&training.source, &part.scoring)
            {
                let [all, weight] = [likelihood.weights(), own.weights()]
                    .map(|weights| weights.iter().sum::<f64>());
                let deviance = likelihood
                    .slope(likelihood.weights(), set, &training.axes.coefficients(&descent.anchor))?
                    .0;
                return Ok(((deviance - 2.0 * descent.value * (all - weight)) / weight, weight));
            }
            let mut all = vec![0.0; part.factor.norms.len() - 1];
            let own = training.axes.coefficients(&descent.beta);
            training.axes.axes.grouping.columns.iter().zip(own).for_each(|(&j, b)| all[j] = b);
            let all = MatRef::from_column_major_slice(&all, all.len(), 1);
            let tally = part.score(all, Measure::Deviance, 0.5)?[0];
            Ok((Measure::Deviance.value(tally), tally.weight))
        };
        self.fits[1..].par_iter().zip(self.parts).map(score).collect()
    }
}
