//! Minimises a quadratic plus the penalty. Coordinate descent finds which groups are active, and
//! Newton steps on those finish where it would crawl.

use std::ops::Range;

use faer::Mat;

use super::descent::Curvature;
use super::newton::Lasting;
use crate::linalg::vector::{axpy, dot, norm_squared};

use crate::{Monitor, Result};

/// Coordinates that are penalised together.
#[derive(Debug, Clone)]
pub struct Group {
    /// The first of its coordinates' names, which rise from group to group and never change.
    pub id: usize,
    pub range: Range<usize>,
    /// The root of their number, or 0 if they are not penalised.
    pub weight: f64,
}

/// `lasso * weight * |b| + ridge * |b|^2 / 2` for each penalised group.
#[derive(Debug, Clone, Copy)]
pub struct Penalty {
    pub lasso: f64,
    pub ridge: f64,
}

impl Penalty {
    pub fn on(&self, group: &Group) -> (f64, f64) {
        (self.lasso * group.weight, if group.weight > 0.0 { self.ridge } else { 0.0 })
    }

    pub fn value(&self, groups: &[Group], beta: &[f64]) -> f64 {
        let own = |group: &Group| {
            let ((lasso, ridge), size) = (self.on(group), length(&beta[group.range.clone()]));
            size * (lasso + 0.5 * ridge * size)
        };
        groups.iter().map(own).sum()
    }
}

/// The norm of a few values.
#[inline]
pub fn length(values: &[f64]) -> f64 {
    match values {
        [one] => one.abs(),
        _ => norm_squared(values).sqrt(),
    }
}

/// The loss `gradient' d + |root d|^2 / 2` of a step `d` from the first `beta`.
pub struct Quadratic<'q> {
    pub root: &'q Mat<f64>,
    pub curvature: Curvature,
    pub gradient: &'q [f64],
    pub groups: &'q [Group],
    pub penalty: Penalty,
}

/// A point on the way to the minimum.
pub struct Position {
    pub beta: Vec<f64>,
    /// The root times the step so far.
    pub image: Vec<f64>,
    pub converged: bool,
    /// For each group, a bound on its curvature; NaN until it is needed.
    curvatures: Vec<f64>,
}

impl Quadratic<'_> {
    /// Stops when no group's slope, in units of its curvature's root, exceeds `tolerance`.
    pub fn minimise(
        &self,
        beta: &[f64],
        tolerance: f64,
        lasting: &mut Lasting,
        monitor: &Monitor,
    ) -> Result<Position> {
        let mut at = Position {
            beta: beta.to_vec(),
            image: vec![0.0; self.root.nrows()],
            converged: false,
            curvatures: vec![f64::NAN; self.groups.len()],
        };
        let all: Vec<usize> = (0..self.groups.len()).collect();
        for _ in 0..1000 {
            monitor.check()?;
            // With a factor at hand, a Newton step costs no more than a sweep.
            if self.has_lasting_hessian(&self.active(&at)) {
                self.newton(&mut at, lasting);
            }
            let mut slope = self.sweep(&all, &mut at);
            if slope <= tolerance {
                at.converged = true;
                break;
            }
            let active = self.active(&at);
            if self.has_lasting_hessian(&active) {
                continue;
            }
            let size = active.iter().map(|&g| self.groups[g].range.len()).sum::<usize>() as f64;
            // About what one Newton step costs, in sweeps.
            let budget = 4.0 + size / 12.0 * (1.0 + size / (3.0 * self.root.nrows() as f64));
            for sweeps in 1.. {
                monitor.check()?;
                let before = std::mem::replace(&mut slope, self.sweep(&active, &mut at));
                if slope <= tolerance {
                    break;
                }
                let is_slow = slope * (slope / before).powf(budget) > tolerance;
                if f64::from(sweeps) > budget || (is_slow && f64::from(sweeps) > budget / 8.0) {
                    monitor.reserve(3.0 * size * size)?;
                    self.newton(&mut at, lasting);
                    break;
                }
            }
        }
        Ok(at)
    }

    pub fn active(&self, at: &Position) -> Vec<usize> {
        let is_active = |&g: &usize| length(&at.beta[self.groups[g].range.clone()]) > 0.0;
        (0..self.groups.len()).filter(is_active).collect()
    }

    pub fn column(&self, j: usize) -> &[f64] {
        &self.root.col_as_slice(j)
            [..if self.curvature == Curvature::Triangular { j + 1 } else { self.root.nrows() }]
    }

    pub fn slope(&self, j: usize, at: &Position) -> f64 {
        self.gradient[j] + dot(self.column(j), &at.image)
    }

    /// Gershgorin's bound, which is exact for orthonormal columns.
    fn bound_curvature(&self, group: &Group) -> f64 {
        let row =
            |i| group.range.clone().map(|j| dot(self.column(i), self.column(j)).abs()).sum::<f64>();
        group.range.clone().map(row).fold(1e-200, f64::max)
    }

    /// Improves each of these groups in turn, and returns the largest slope that it met.
    fn sweep(&self, groups: &[usize], at: &mut Position) -> f64 {
        let (mut largest, mut pull) = (0.0f64, Vec::new());
        for &g in groups {
            let group = &self.groups[g];
            let (range, (lasso, ridge)) = (group.range.clone(), self.penalty.on(group));
            // A ridge alone does not tie a group's coordinates, whose curvatures may differ widely.
            if lasso == 0.0 && ridge > 0.0 && range.len() > 1 {
                for j in range {
                    let curvature = norm_squared(self.column(j)).max(1e-200);
                    let slope = self.slope(j, at) + ridge * at.beta[j];
                    at.beta[j] -= slope / (curvature + ridge);
                    axpy(-slope / (curvature + ridge), self.column(j), &mut at.image);
                    largest = largest.max(slope.abs() / curvature.sqrt());
                }
                continue;
            }
            pull.clear();
            pull.extend(range.clone().map(|j| -self.slope(j, at)));
            if length(&pull) <= lasso && length(&at.beta[range.clone()]) == 0.0 {
                continue;
            }
            if at.curvatures[g].is_nan() {
                at.curvatures[g] = self.bound_curvature(group);
            }
            let curvature = at.curvatures[g];
            pull.iter_mut().zip(&at.beta[range.clone()]).for_each(|(z, b)| *z += curvature * b);
            let shrink = (1.0 - lasso / length(&pull)).max(0.0) / (curvature + ridge);
            for (j, z) in range.zip(&pull) {
                let change = shrink * z - std::mem::replace(&mut at.beta[j], shrink * z);
                axpy(change, self.column(j), &mut at.image);
                largest = largest.max(change.abs() * (curvature + ridge) / curvature.sqrt());
            }
        }
        largest
    }
}
