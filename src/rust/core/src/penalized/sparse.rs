//! Fits on sparse columns, one to a group, by coordinate descent. Centring would fill the columns
//! in, so a step's multiple of the constant is kept apart from its sparse part.

use std::sync::{Arc, Mutex, OnceLock};

use faer::Mat;
use rayon::prelude::*;

use super::axes::{Axes, Grouping};
use super::descent::{Aim, Descent, Loss};
use super::fits::{FoldFits, Snapshot, fold_weights};
use super::newton::Lasting;
use super::penalty::shrinkage;
use super::quadratic::{Curvature, Position, Quadratic};
use super::training::Outcome;
use crate::design::{Design, Nonzeros};
use crate::{Monitor, Result};

/// `scale` times a column, plus `constant`.
#[derive(Clone, Copy)]
struct Axis<'a> {
    column: &'a Nonzeros,
    scale: f64,
    constant: f64,
}

/// The rows' curvatures, and under those, the sums of each axis's sparse part and of its square.
struct Metric {
    rows: Vec<f64>,
    total: f64,
    axes: Vec<(f64, f64)>,
}

struct Training<'a> {
    outcome: &'a Outcome<'a>,
    weights: Vec<f64>,
    axes: Vec<Axis<'a>>,
    /// That of least squares.
    lasting: OnceLock<Arc<Metric>>,
    /// The last step of least squares, which the next one resembles.
    last_step: Mutex<Vec<f64>>,
}

/// A change in the linear predictor: its sparse part times the curvatures, its constant, and its
/// weighted sum.
struct Change {
    sparse: Vec<f64>,
    constant: f64,
    sum: f64,
}

impl Change {
    #[inline(always)]
    fn add(&mut self, amount: f64, axis: Axis, sum: f64, metric: &Metric) {
        let scale = amount * axis.scale;
        axis.column.iter().for_each(|(row, x)| self.sparse[row] += scale * x * metric.rows[row]);
        self.constant += amount * axis.constant;
        self.sum += amount * (sum + axis.constant * metric.total);
    }

    #[inline(always)]
    fn along(&self, axis: Axis, sum: f64) -> f64 {
        axis.scale * axis.column.dot(&self.sparse) + self.constant * sum + axis.constant * self.sum
    }

    fn length(&self, metric: &Metric) -> f64 {
        let rows = self.sparse.iter().zip(&metric.rows).filter(|own| *own.1 > 0.0);
        rows.map(|(own, weight)| weight * (own / weight + self.constant).powi(2))
            .sum::<f64>()
            .sqrt()
    }
}

impl Training<'_> {
    fn predictors(&self, beta: &[f64]) -> Vec<f64> {
        let (mut eta, mut constant) = (self.outcome.offsets(), 0.0);
        for (axis, b) in self.axes.iter().zip(beta).filter(|own| *own.1 != 0.0) {
            axis.column.iter().for_each(|(row, x)| eta[row] += b * axis.scale * x);
            constant += b * axis.constant;
        }
        eta.iter_mut().for_each(|own| *own += constant);
        eta
    }

    fn metric(&self, beta: &[f64]) -> Arc<Metric> {
        let rows = self.outcome.curvatures(&self.weights, self.predictors(beta));
        let total: f64 = rows.iter().sum();
        let sums = |&Axis { column, scale, constant }: &Axis| {
            let (sum, squares) = (
                scale * column.dot(&rows),
                column.iter().map(|(row, x)| rows[row] * x * x).sum::<f64>(),
            );
            (sum, (scale * scale * squares + constant * (2.0 * sum + constant * total)).max(1e-200))
        };
        Arc::new(Metric { axes: self.axes.iter().map(sums).collect(), rows, total })
    }
}

impl Loss for Training<'_> {
    fn evaluate(&self, beta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (loss, residuals) = self.outcome.residuals(&self.weights, self.predictors(beta));
        let total: f64 = residuals.iter().sum();
        Ok((
            loss,
            self.axes
                .iter()
                .map(|axis| axis.scale * axis.column.dot(&residuals) + axis.constant * total)
                .collect(),
        ))
    }

    fn write_root(&self, _: &[f64], _: &mut Mat<f64>) -> Result<()> {
        Ok(())
    }

    fn curvature(&self) -> Curvature {
        self.outcome.curvature()
    }

    fn step(
        &self,
        quadratic: &Quadratic,
        start: &[f64],
        tolerance: f64,
        _: &mut Lasting,
        monitor: &Monitor,
    ) -> Result<Position> {
        let is_constant = self.curvature().is_constant();
        let metric = &*if is_constant {
            self.lasting.get_or_init(|| self.metric(start)).clone()
        } else {
            self.metric(start)
        };
        // A link can magnify what is left of a slow descent.
        let tolerance = if is_constant { tolerance } else { 0.02 * tolerance };
        let mut change = Change { sparse: vec![0.0; metric.rows.len()], constant: 0.0, sum: 0.0 };
        let (mut beta, mut last_step) =
            (start.to_vec(), self.last_step.lock().expect("no holder panics"));
        for (j, step) in
            last_step.iter().enumerate().filter(|own| start[own.0] * (start[own.0] + own.1) > 0.0)
        {
            beta[j] += 0.9 * step;
            change.add(0.9 * step, self.axes[j], metric.axes[j].0, metric);
        }
        // Improves the groups that are active, or might be, and returns the largest slope that it met.
        let mut sweep = |share: f64| {
            let mut largest = 0.0f64;
            for group in quadratic.groups.iter().filter(|group| !group.range.is_empty()) {
                let (j, penalty) = (group.range.start, quadratic.penalty.on(group));
                if beta[j] == 0.0 && quadratic.gradient[j].abs() < share * penalty.0 {
                    continue;
                }
                let (axis, (sum, curvature)) = (self.axes[j], metric.axes[j]);
                let pull = curvature * beta[j] - quadratic.gradient[j] - change.along(axis, sum);
                let step = pull * shrinkage(&[pull], group.sign, curvature, penalty) - beta[j];
                if step != 0.0 {
                    beta[j] += step;
                    change.add(step, axis, sum, metric);
                    largest = largest.max(step.abs() * (curvature + penalty.1) / curvature.sqrt());
                }
            }
            largest
        };
        let mut converged = false;
        for _ in 0..100_000 {
            monitor.check()?;
            converged = sweep(0.9) <= tolerance && sweep(0.0) <= 0.5 * tolerance;
            if converged {
                break;
            }
        }
        if is_constant {
            *last_step = beta.iter().zip(start).map(|(now, then)| now - then).collect();
        }
        Ok(Position { beta, image: vec![change.length(metric)], converged, curvatures: Vec::new() })
    }
}

pub struct Sparse<'a> {
    fits: Vec<(Training<'a>, Descent)>,
    whole: Axes<'a>,
    folds: &'a [i32],
    monitor: &'a Monitor,
}

impl<'a> Sparse<'a> {
    /// Those of the grouping's columns. The constant has none.
    pub fn columns(grouping: &Grouping, design: &Design) -> Vec<Nonzeros> {
        let column = |&column: &usize| match design.sparse(column) {
            Some(own) => own.clone(),
            None if column == 0 => Nonzeros::default(),
            None => Nonzeros::of(design.column(column, 0..design.count(), &mut Vec::new())),
        };
        grouping.columns.iter().map(column).collect()
    }

    /// There are `count` folds, or 1 for none.
    pub fn new(
        grouping: &'a Grouping,
        columns: &'a [Nonzeros],
        outcome: &'a Outcome<'a>,
        (folds, count): (&'a [i32], usize),
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let fit = |fold: usize| {
            let (weights, all) =
                (fold_weights(outcome.weights, folds, fold), 0..grouping.places.len());
            let moment = |i: usize, j: usize| match (i, j) {
                (0, _) => 1.0,
                (_, 0) => columns[i].dot(&weights),
                _ => columns[i].iter().map(|(row, x)| weights[row] * x * x).sum(),
            };
            let own = Axes::new(grouping, moment, monitor)?;
            let mut axes = Vec::new();
            for axis in all.clone().flat_map(|group| own.of(group)) {
                let [(j, scale), (_, constant)] = Vec::from_iter(axis)[..] else {
                    unreachable!("a group has one column")
                };
                axes.push(Axis {
                    column: &columns[j],
                    scale,
                    constant: constant + f64::from(j == 0) * scale,
                });
            }
            let mut beta = vec![0.0; axes.len()];
            if grouping.intercept {
                beta[0] = outcome.null_intercept;
            }
            let training = Training {
                outcome,
                weights,
                axes,
                lasting: OnceLock::new(),
                last_step: Mutex::default(),
            };
            let descent = Descent::new(&training, own.arrange(all), beta)?;
            Ok(((training, descent), own))
        };
        let count = if count > 1 { count + 1 } else { 1 };
        let (fits, mut axes): (Vec<_>, Vec<_>) =
            (0..count).into_par_iter().map(fit).collect::<Result<_>>()?;
        Ok(Self { fits, whole: axes.swap_remove(0), folds, monitor })
    }
}

impl FoldFits for Sparse<'_> {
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
        let Descent { groups, beta, .. } = &self.fits[0].1;
        Snapshot::new(
            self.whole.coefficients(0..groups.len(), beta),
            groups.iter().enumerate(),
            beta,
        )
    }

    fn held_out(&self) -> Result<Vec<(f64, f64)>> {
        let score = |(fold, (training, descent)): (usize, &(Training, Descent))| {
            training.outcome.held_out(self.folds, fold, &training.predictors(&descent.beta))
        };
        Ok(self.fits.par_iter().enumerate().skip(1).map(score).collect())
    }
}
