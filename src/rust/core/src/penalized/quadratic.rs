//! Minimises a quadratic plus the penalty. Coordinate descent finds which groups are active, and
//! Newton steps on those finish where it would crawl.

use std::ops::Range;

use faer::linalg::matmul::triangular::{matmul, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, ColMut, Mat, Par, Side};

use crate::linalg::vector::{axpy, dot, norm_squared};
use crate::{Monitor, Result};

/// Coordinates that are penalised together.
#[derive(Debug, Clone)]
pub struct Group {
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
    fn on(&self, group: &Group) -> (f64, f64) {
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
    pub fn minimise(&self, beta: &[f64], tolerance: f64, monitor: &Monitor) -> Result<Position> {
        let mut at = Position {
            beta: beta.to_vec(),
            image: vec![0.0; self.root.nrows()],
            converged: false,
            curvatures: vec![f64::NAN; self.groups.len()],
        };
        let all: Vec<usize> = (0..self.groups.len()).collect();
        for _ in 0..300 {
            let mut slope = self.sweep(&all, &mut at);
            if slope <= tolerance {
                at.converged = true;
                break;
            }
            let active = self.active(&at);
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
                    self.newton(&mut at);
                    break;
                }
            }
        }
        Ok(at)
    }

    fn active(&self, at: &Position) -> Vec<usize> {
        let is_active = |&g: &usize| length(&at.beta[self.groups[g].range.clone()]) > 0.0;
        (0..self.groups.len()).filter(is_active).collect()
    }

    fn slope(&self, j: usize, at: &Position) -> f64 {
        self.gradient[j] + dot(self.root.col_as_slice(j), &at.image)
    }

    /// Gershgorin's bound, which is exact for orthonormal columns.
    fn curvature(&self, group: &Group) -> f64 {
        let column = |j: usize| self.root.col_as_slice(j);
        let row = |i| group.range.clone().map(|j| dot(column(i), column(j)).abs()).sum::<f64>();
        group.range.clone().map(row).fold(1e-200, f64::max)
    }

    /// Improves each of these groups in turn, and returns the largest slope that it met.
    fn sweep(&self, groups: &[usize], at: &mut Position) -> f64 {
        let (mut largest, mut pull) = (0.0f64, Vec::new());
        for &g in groups {
            let group = &self.groups[g];
            let (range, (lasso, ridge)) = (group.range.clone(), self.penalty.on(group));
            pull.clear();
            pull.extend(range.clone().map(|j| -self.slope(j, at)));
            if length(&pull) <= lasso && length(&at.beta[range.clone()]) == 0.0 {
                continue;
            }
            if at.curvatures[g].is_nan() {
                at.curvatures[g] = self.curvature(group);
            }
            let curvature = at.curvatures[g];
            pull.iter_mut().zip(&at.beta[range.clone()]).for_each(|(z, b)| *z += curvature * b);
            let shrink = (1.0 - lasso / length(&pull)).max(0.0) / (curvature + ridge);
            for (j, z) in range.zip(&pull) {
                let change = shrink * z - std::mem::replace(&mut at.beta[j], shrink * z);
                axpy(change, self.root.col_as_slice(j), &mut at.image);
                largest = largest.max(change.abs() * (curvature + ridge) / curvature.sqrt());
            }
        }
        largest
    }

    fn newton(&self, at: &mut Position) {
        let groups: Vec<&Group> = self.active(at).into_iter().map(|g| &self.groups[g]).collect();
        let places: Vec<usize> = groups.iter().flat_map(|group| group.range.clone()).collect();
        let slopes: Vec<f64> = places.iter().map(|&j| self.slope(j, at)).collect();
        let Some(target) = self.newton_target(&groups, &places, &slopes, &at.beta) else { return };

        // A group's norm is not quadratic, so a whole step can overshoot.
        let before = self.penalty.value(self.groups, &at.beta);
        let step: Vec<f64> = places.iter().zip(&target).map(|(&j, b)| b - at.beta[j]).collect();
        let mut image = vec![0.0; at.image.len()];
        places
            .iter()
            .zip(&step)
            .for_each(|(&j, &d)| axpy(d, self.root.col_as_slice(j), &mut image));
        let mut beta = at.beta.clone();
        for share in (0..12).map(|halvings| 0.5f64.powi(halvings)) {
            places.iter().zip(&step).for_each(|(&j, d)| beta[j] = at.beta[j] + share * d);
            let loss = share * (dot(&slopes, &step) + 0.5 * share * norm_squared(&image));
            if loss + self.penalty.value(self.groups, &beta) <= before * (1.0 + 1e-14) {
                axpy(share, &image, &mut at.image);
                at.beta = beta;
                return;
            }
        }
    }

    /// The minimum over the active `groups`, by the penalty's second-order expansion. A lone
    /// coefficient that reaches zero on the way is pinned there.
    fn newton_target(
        &self,
        groups: &[&Group],
        places: &[usize],
        slopes: &[f64],
        beta: &[f64],
    ) -> Option<Vec<f64>> {
        let size = places.len();
        let mut columns = Mat::zeros(self.root.nrows(), size);
        for (i, &j) in places.iter().enumerate() {
            columns.col_as_slice_mut(i).copy_from_slice(self.root.col_as_slice(j));
        }
        let mut hessian = Mat::zeros(size, size);
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let rows = columns.transpose();
        matmul(&mut hessian, lower, Accum::Replace, rows, full, &columns, full, 1.0, Par::Seq);

        let (mut step, mut has_corner) = (Vec::new(), Vec::new());
        for group in groups {
            let (own, (lasso, ridge)) = (&beta[group.range.clone()], self.penalty.on(group));
            let (first, norm) = (step.len(), length(own));
            for (i, b) in own.iter().enumerate() {
                step.push(-slopes[first + i] - (ridge + lasso / norm) * b);
                has_corner.push(lasso > 0.0 && own.len() == 1);
                for (k, other) in own[..=i].iter().enumerate() {
                    let across = f64::from(i == k) - (b / norm) * (other / norm);
                    hessian[(first + i, first + k)] += lasso / norm * across;
                }
                // With dependent columns, the tiny ridge sends the step to the nearest corner.
                hessian[(first + i, first + i)] += ridge + 1e-11 * hessian[(first + i, first + i)];
            }
        }
        let factor = hessian.llt(Side::Lower).ok()?;
        let solve = |values: &mut [f64]| factor.solve_in_place(ColMut::from_slice_mut(values));
        solve(&mut step);

        let mut target: Vec<f64> = places.iter().map(|&j| beta[j]).collect();
        let mut pins: Vec<(usize, Vec<f64>)> = Vec::new();
        loop {
            let crosses = |&i: &usize| has_corner[i] && target[i] * (target[i] + step[i]) < 0.0;
            let reach = |i: usize| (i, -target[i] / step[i]);
            let first = (0..size).filter(crosses).map(reach).min_by(|a, b| a.1.total_cmp(&b.1));
            axpy(first.map_or(1.0, |first| first.1), &step, &mut target);
            let Some((pinned, share)) = first else { return Some(target) };
            let mut response: Vec<f64> = (0..size).map(|i| f64::from(i == pinned)).collect();
            solve(&mut response);
            for (i, earlier) in &pins {
                axpy(-response[*i] / earlier[*i], earlier, &mut response);
            }
            axpy(-step[pinned] / response[pinned], &response, &mut step);
            step.iter_mut().for_each(|d| *d *= 1.0 - share);
            pins.push((pinned, response));
            pins.iter().for_each(|&(i, _)| (target[i], step[i]) = (0.0, 0.0));
        }
    }
}
