//! A GLM whose constant is fitted afresh in each level of a factor, for any other coefficients.
//! Its Hessian is that of the columns, less what the levels explain of them.

use faer::Mat;
use rayon::prelude::*;

use super::{Likelihood, Link, Misfit, Point, Problem, Solution};
use crate::Result;
use crate::design::{ColumnSet, LevelMeans};
use crate::linalg::Summary;
use crate::model::Arity;
use crate::model::convex::{Convex, from_columns, ignoring_constant};
use crate::regression::gram::gram;

pub struct Profiled<'a> {
    problem: Problem<'a>,
    codes: &'a [u32],
    term: usize,
    /// The rows of each level.
    members: Vec<Vec<usize>>,
    /// Each level's constant with no other columns.
    starts: Vec<f64>,
}

impl<'a> Profiled<'a> {
    pub fn new(problem: Problem<'a>, levels: &'a LevelMeans, term: usize) -> Self {
        let mut members = vec![Vec::new(); levels.weights.len()];
        levels.codes.iter().enumerate().for_each(|(row, &level)| members[level as usize].push(row));
        let starts = vec![problem.data.null_intercept; members.len()];
        let first = Self { problem, codes: &levels.codes, term, members, starts };
        Self { starts: first.constants(&vec![0.0; levels.codes.len()]), ..first }
    }

    fn at(&self, row: usize, predictor: f64) -> (f64, Point) {
        let eta = predictor + self.problem.data.offset.map_or(0.0, |offset| offset[row]);
        (eta, self.problem.family.at(self.problem.data.response[row], eta))
    }

    /// Whether a level's constant is infinite.
    fn is_extreme(&self, rows: &[usize]) -> bool {
        let y = self.problem.data.response;
        rows.first().is_some_and(|&first| {
            self.problem.family.is_extreme(y[first]) && rows.iter().all(|&row| y[row] == y[first])
        })
    }

    /// Safeguarded Newton steps on one level's constant.
    fn constant(&self, rows: &[usize], start: f64, predictors: &[f64]) -> f64 {
        let Problem { data, family, .. } = self.problem;
        if self.is_extreme(rows) {
            let side = if data.response[rows[0]] > 0.0 { 1.0 } else { -1.0 };
            let far = if family.link == Link::Probit {
                7.0
            } else if family.link == Link::Cloglog && side > 0.0 {
                3.3
            } else {
                27.0
            };
            return side
                * (far
                    - rows
                        .iter()
                        .map(|&row| side * self.at(row, predictors[row]).0)
                        .fold(f64::INFINITY, f64::min));
        }
        let mut constant =
            start - rows.iter().map(|&row| predictors[row]).sum::<f64>() / rows.len() as f64;
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
        for _ in 0..200 {
            let (mut gradient, mut curvature) = (0.0, 0.0);
            for &row in rows {
                let ((eta, point), y) =
                    (self.at(row, predictors[row] + constant), data.response[row]);
                gradient += data.weights[row] * point.gradient(y);
                curvature += data.weights[row] * family.curvature(y, eta, &point).0;
            }
            *if gradient > 0.0 { &mut high } else { &mut low } = constant;
            let step = (-gradient / curvature).clamp(-3.0, 3.0);
            if step.is_nan() || step.abs() < 1e-6 {
                return constant + step;
            }
            constant = if low < constant + step && constant + step < high {
                constant + step
            } else {
                low.midpoint(high)
            };
        }
        constant
    }

    fn constants(&self, predictors: &[f64]) -> Vec<f64> {
        let levels = self.members.par_iter().zip(&self.starts).with_min_len(32);
        levels.map(|(rows, &start)| self.constant(rows, start, predictors)).collect()
    }

    /// What `each` makes of every row, with its linear predictor.
    fn rows<A: Send, B: Send>(
        &self,
        set: &ColumnSet,
        at: &[f64],
        each: impl Fn(usize, f64, Point) -> (A, B) + Sync,
    ) -> (Vec<A>, Vec<B>) {
        let mut predictors = self.problem.design.product(set, Arity::ONE.matrix(at));
        self.complete(&mut predictors);
        let row = |(row, &predictor): (usize, &f64)| {
            let (eta, point) = self.at(row, predictor);
            each(row, eta, point)
        };
        predictors.par_iter().enumerate().with_min_len(4096).map(row).unzip()
    }
}

impl Convex for Profiled<'_> {
    fn cases(&self) -> (usize, f64) {
        self.problem.cases()
    }

    fn level(&self) -> Vec<f64> {
        vec![0.0]
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        let y = self.problem.data.response;
        let (deviances, slopes) = self.rows(set, at, |row, _, point| {
            (weights[row] * point.deviance, weights[row] * point.gradient(y[row]))
        });
        let mut gradient =
            self.problem.design.inner_products(set, &slopes, self.problem.monitor)?;
        gradient[0] = 0.0;
        Ok((deviances.iter().sum(), gradient))
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        let Problem { design, data, family, monitor, .. } = self.problem;
        let (curvatures, residuals) = self.rows(set, at, |row, eta, point| {
            let own = family.curvature(data.response[row], eta, &point).0;
            (weights[row] * own, -point.gradient(data.response[row]) / own)
        });
        let mut hessian = gram(&self.problem.regression(&residuals, &curvatures), set, monitor)?;
        let sums = design.group_sums(set, (self.codes, self.members.len()), &curvatures);
        let size = sums.len();
        let explained = Mat::from_fn(self.members.len(), size, |level, j| {
            sums[j][level] / sums[0][level].max(1e-300).sqrt()
        });
        let mut own = hessian.submatrix_mut(0, 0, size, size);
        own -= explained.transpose() * &explained;
        Ok(ignoring_constant(hessian))
    }

    fn group_slopes(&self, set: &ColumnSet, at: &[f64], groups: (&[u32], usize)) -> Mat<f64> {
        let data = self.problem.data;
        let (slopes, _) = self.rows(set, at, |row, _, point| {
            (data.weights[row] * point.gradient(data.response[row]), ())
        });
        from_columns(&self.problem.design.group_sums(set, groups, &slopes))
    }

    fn rate(&self, _: &[f64], _: &[f64], change: Summary) -> f64 {
        if matches!(self.problem.family.link, Link::Log | Link::Logit) {
            change.max - change.min
        } else {
            f64::INFINITY
        }
    }

    fn misfit(&self, solution: &Solution, as_reported: bool) -> Result<Misfit> {
        self.problem.misfit(solution, as_reported)
    }

    fn working(&self, set: &ColumnSet, at: &[f64]) -> (Vec<f64>, f64) {
        let weights = self.problem.data.weights;
        let (working, parts) = self.rows(set, at, |row, _, point| {
            (weights[row] * point.information().max(1e-100), self.problem.pearson_of(row, &point))
        });
        (working, parts.iter().sum())
    }

    fn complete(&self, predictors: &mut [f64]) {
        let constants = self.constants(predictors);
        predictors
            .iter_mut()
            .zip(self.codes)
            .for_each(|(own, &level)| *own += constants[level as usize]);
    }

    fn separating(&self) -> Vec<usize> {
        Vec::from_iter(self.members.iter().any(|rows| self.is_extreme(rows)).then_some(self.term))
    }
}
