//! Fits with about as many columns as rows, or more. Each works on the few groups that may be
//! active, and one matrix product checks all the other groups for all the fits.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColRef, Mat, Par, Side};
use rayon::prelude::*;

use super::axes::{Axes, Grouping};
use super::descent::{Aim, Descent};
use super::fits::{FoldFits, Snapshot, fold_weights};
use super::penalty::{Group, length};
use super::training::{Outcome, Training, axis_columns, write_axes};
use crate::design::Design;
use crate::linalg::Scaling;
use crate::linalg::vector::{dot, standardise};
use crate::{Error, Monitor, Result};

const BLOCK: usize = 96;

struct Fit<'a> {
    axes: Axes<'a>,
    training: Training<'a>,
    descent: Descent,
    /// Sorted, so the groups that are not penalised come first.
    working: Vec<usize>,
    /// For each group, the least lasso penalty that would keep it at zero.
    pulls: Vec<f64>,
    /// The lasso penalty that the fit last had.
    lasso: f64,
    /// From the principal axes, if the fit is on those, to the penalised groups' own.
    rotation: Option<Mat<f64>>,
}

impl Fit<'_> {
    /// Works on the groups that are active, or that pull harder than `threshold`.
    fn regroup(&mut self, columns: &Mat<f64>, threshold: f64, keeps_all: bool) -> Result<()> {
        let (mut working, mut beta) = (Vec::new(), Vec::new());
        let mut old = self.working.iter().zip(&self.descent.groups).peekable();
        for (group, &pull) in self.pulls.iter().enumerate() {
            let own = old.next_if(|old| *old.0 == group);
            let own = own.map(|old| &self.descent.beta[old.1.range.clone()]);
            let stays = |own| keeps_all || group < self.axes.grouping.free || length(own) > 0.0;
            if pull > threshold || own.is_some_and(stays) {
                working.push(group);
                beta.extend((0..self.axes.of(group).len()).map(|i| own.map_or(0.0, |own| own[i])));
            }
        }
        if working != self.working {
            write_axes(columns, &self.axes, &working, &mut self.training.columns);
            let groups = self.axes.arrange(working.iter().copied());
            self.descent.regroup(&self.training, groups, beta)?;
            self.working = working;
        }
        Ok(())
    }

    /// A ridge fit lies in the span of the rows, so it needs only as many coordinates as they do.
    fn rotate(&mut self, columns: &Mat<f64>, keeps_rotation: bool) -> Result<()> {
        let (free, rows) = (self.axes.grouping.free, columns.nrows());
        self.working = (0..self.pulls.len()).collect();
        let penalised = axis_columns(columns, &self.axes, &self.working[free..]);
        let eigen = (&penalised * penalised.transpose()).self_adjoint_eigen(Side::Lower);
        let eigen = eigen.map_err(|_| Error::ResponseRange)?;
        let values = eigen.S().column_vector();
        let first = values.iter().take_while(|&&value| value <= 1e-13 * values[rows - 1]).count();
        let scaled = |power: f64| {
            let scales: Vec<f64> = values.iter().map(|value| value.powf(power)).collect();
            Mat::from_fn(rows, rows - first, |i, j| eigen.U()[(i, first + j)] * scales[first + j])
        };
        self.rotation =
            Some(if keeps_rotation { penalised.transpose() * scaled(-0.5) } else { Mat::new() });

        let fixed = axis_columns(columns, &self.axes, &self.working[..free]);
        self.training.columns = faer::concat![[fixed, scaled(0.5)]];
        let mut groups = self.axes.arrange(0..free);
        let (start, end) = (fixed.ncols(), self.training.columns.ncols());
        groups.extend((start..end).map(|j| Group {
            id: columns.ncols() + j,
            range: j..j + 1,
            weight: 1.0,
            sign: 0.0,
        }));
        let beta = (0..end).map(|j| if j < start { self.descent.beta[j] } else { 0.0 }).collect();
        self.descent = Descent::new(&self.training, groups, beta)?;
        Ok(())
    }

    /// Takes the gradient on the columns, and says whether a group outside should be active.
    fn is_violated(&mut self, gradient: &[f64]) -> bool {
        let (mut is_violated, mut working) = (false, self.working.iter().peekable());
        for (group, pull) in self.pulls.iter_mut().enumerate().skip(self.axes.grouping.free) {
            *pull = self.axes.pull(group, gradient);
            if *pull > self.lasso {
                while working.next_if(|&&other| other < group).is_some() {}
                is_violated |= working.peek() != Some(&&group);
            }
        }
        is_violated
    }
}

pub struct Wide<'a> {
    columns: Mat<f64>,
    /// The same in transposed blocks, which multiply fastest.
    blocks: Vec<Mat<f64>>,
    products: Mat<f64>,
    fits: Vec<Fit<'a>>,
    folds: &'a [i32],
    monitor: &'a Monitor,
}

impl<'a> Wide<'a> {
    /// There are `count` folds, or 1 for none.
    pub fn new(
        grouping: &'a Grouping,
        design: &Design,
        outcome: &'a Outcome<'a>,
        (folds, count): (&'a [i32], usize),
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (rows, width) = (design.count(), grouping.columns.len());
        let count = if count > 1 { count + 1 } else { 1 };
        monitor.reserve(rows as f64 * (2 * width + 2 * count * width.min(rows)) as f64)?;
        let mut columns = Mat::zeros(rows, width);
        design.expand(grouping.columns.iter().copied(), 0..rows, None, columns.as_mut());
        let fit = |fold: usize| {
            let (weights, mut scratch) =
                (fold_weights(outcome.weights, folds, fold), vec![0.0; rows]);
            let moment = |i: usize, j: usize| {
                if j == 0 {
                    return dot(columns.col_as_slice(i), &weights);
                }
                standardise(columns.col_as_slice(i), Scaling::NONE, Some(&weights), &mut scratch);
                dot(&scratch, columns.col_as_slice(j))
            };
            let axes = Axes::new(grouping, moment, monitor)?;
            let working: Vec<usize> = (0..grouping.free).collect();
            let training =
                Training { outcome, weights, columns: axis_columns(&columns, &axes, &working) };
            let mut beta = vec![0.0; training.columns.ncols()];
            if grouping.intercept {
                beta[0] = outcome.null_intercept;
            }
            let descent = Descent::new(&training, axes.arrange(0..grouping.free), beta)?;
            let pulls = vec![0.0; grouping.places.len()];
            Ok(Fit {
                axes,
                training,
                descent,
                working,
                pulls,
                lasso: f64::INFINITY,
                rotation: None,
            })
        };
        let fits = (0..count).into_par_iter().map(fit).collect::<Result<_>>()?;
        let block =
            |first: usize| columns.subcols(first, BLOCK.min(width - first)).transpose().to_owned();
        let blocks = (0..width).into_par_iter().step_by(BLOCK).map(block).collect();
        Ok(Self { columns, blocks, products: Mat::zeros(width, count), fits, folds, monitor })
    }
}

/// Makes `out` the inner products of every column (down) with each of the residuals (across).
fn write_products(blocks: &[Mat<f64>], residuals: &[Vec<f64>], out: &mut Mat<f64>) {
    let residuals = Mat::from_fn(residuals[0].len(), residuals.len(), |i, j| residuals[j][i]);
    let (mut rest, mut parts) = (out.subcols_mut(0, residuals.ncols()), Vec::new());
    for block in blocks {
        let part;
        (part, rest) = rest.split_at_row_mut(block.nrows());
        parts.push((part, block));
    }
    parts.into_par_iter().for_each(|(part, block)| {
        matmul(part, Accum::Replace, block, &residuals, 1.0, Par::Seq);
    });
}

impl FoldFits for Wide<'_> {
    fn descents(&self) -> Vec<&Descent> {
        self.fits.iter().map(|fit| &fit.descent).collect()
    }

    fn advance(&mut self, aims: &[Aim]) -> Result<()> {
        let (columns, monitor) = (&self.columns, self.monitor);
        let mut pending: Vec<(usize, &mut Fit)> = self.fits.iter_mut().enumerate().collect();
        let mut is_repeat = false;
        while !pending.is_empty() {
            let solve = |(fold, fit): &mut (usize, &mut Fit)| {
                let (aim, lasso) = (aims[*fold], aims[*fold].penalty.lasso);
                let is_ridge =
                    lasso == 0.0 && fit.axes.grouping.signs.iter().all(|&sign| sign == 0.0);
                if is_ridge && columns.ncols() > columns.nrows() && fit.rotation.is_none() {
                    fit.rotate(columns, *fold == 0)?;
                } else if fit.rotation.is_none() {
                    // The strong rule: a pull seldom changes faster than the penalty does.
                    let threshold = (2.0 * lasso - fit.lasso).max(0.8 * lasso);
                    fit.regroup(columns, threshold, is_repeat)?;
                }
                fit.lasso = lasso;
                fit.descent.minimise(&fit.training, aim, monitor)?;
                Ok(fit.training.residuals(&fit.descent.beta).1)
            };
            let residuals: Vec<Vec<f64>> =
                pending.par_iter_mut().with_max_len(1).map(solve).collect::<Result<_>>()?;
            if pending[0].1.rotation.is_some() {
                break;
            }
            write_products(&self.blocks, &residuals, &mut self.products);
            let check = |(i, (fold, fit)): (usize, (usize, &mut Fit))| {
                fit.is_violated(self.products.col_as_slice(i)).then_some(fold)
            };
            let violated: Vec<usize> =
                pending.into_par_iter().enumerate().filter_map(check).collect();
            pending =
                self.fits.iter_mut().enumerate().filter(|fit| violated.contains(&fit.0)).collect();
            is_repeat = true;
        }
        Ok(())
    }

    fn steepest(&self) -> f64 {
        self.fits[0].pulls.iter().copied().fold(0.0, f64::max)
    }

    fn snapshot(&self) -> Snapshot {
        let Fit { axes, working, descent, rotation, .. } = &self.fits[0];
        let mut beta = descent.beta.clone();
        if let Some(rotation) = rotation {
            let principal = beta.split_off(beta.len() - rotation.ncols());
            beta.extend((rotation * ColRef::from_slice(&principal)).iter());
        }
        let groups = axes.arrange(working.iter().copied());
        Snapshot::new(
            axes.coefficients(working.iter().copied(), &beta),
            working.iter().copied().zip(&groups),
            &beta,
        )
    }

    fn held_out(&self) -> Result<Vec<(f64, f64)>> {
        let score = |(fold, fit): (usize, &Fit)| {
            fit.training.outcome.held_out(
                self.folds,
                fold,
                &fit.training.predictors(&fit.descent.beta),
            )
        };
        Ok(self.fits.par_iter().enumerate().skip(1).map(score).collect())
    }
}
