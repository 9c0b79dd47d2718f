//! Minimises a [`Quadratic`]. Coordinate descent finds which groups are active, and Newton steps on
//! those finish where it would crawl.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};

use super::penalty::{Group, length};
use super::quadratic::{Curvature, Position, Quadratic};
use crate::linalg::Triangle;
use crate::linalg::vector::{axpy, dot, norm_squared};
use crate::{Monitor, Result};

/// An active coordinate.
#[derive(Clone, Copy)]
struct Coordinate {
    id: usize,
    place: usize,
    /// The slope of the penalty.
    pull: f64,
    /// The penalty has a corner where this coordinate alone is zero.
    has_corner: bool,
    is_penalised: bool,
}

/// The factor of a lasting Hessian, on the coordinates that were last active.
#[derive(Default)]
pub struct Lasting {
    factor: Triangle,
    ridge: f64,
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

    /// Whether the Hessian on these groups is the same at every point of the path, but for its ridge.
    fn has_lasting_hessian(&self, active: &[usize]) -> bool {
        let is_linear =
            |&g: &usize| self.groups[g].range.len() == 1 || self.groups[g].weight == 0.0;
        // On tall data a ridge makes sweeps quicker than keeping a factor.
        let is_worthwhile = self.penalty.ridge == 0.0 || self.curvature == Curvature::Constant;
        self.curvature.is_constant() && is_worthwhile && active.iter().all(is_linear)
    }

    fn newton(&self, at: &mut Position, lasting: &mut Lasting) {
        let active = self.active(at);
        let groups: Vec<&Group> = active.iter().map(|&g| &self.groups[g]).collect();
        let mut coordinates = Vec::new();
        for group in &groups {
            let (own, (lasso, ridge)) = (&at.beta[group.range.clone()], self.penalty.on(group));
            let rate = ridge + lasso / length(own);
            coordinates.extend(own.iter().enumerate().map(|(i, b)| Coordinate {
                id: group.id + i,
                place: group.range.start + i,
                pull: rate * b,
                has_corner: (lasso > 0.0 || group.sign != 0.0) && own.len() == 1,
                is_penalised: group.weight > 0.0,
            }));
        }
        if self.has_lasting_hessian(&active) {
            // A ridge that is a little too large only shortens the steps.
            if !(0.85 * lasting.ridge..=lasting.ridge).contains(&self.penalty.ridge) {
                let factor = self.factorise(&groups, &coordinates, &at.beta).unwrap_or_default();
                *lasting = Lasting { factor, ridge: self.penalty.ridge };
            }
            let coordinates = self.follow(lasting, &coordinates);
            self.step(&mut lasting.factor, coordinates, at);
        } else if let Some(mut factor) = self.factorise(&groups, &coordinates, &at.beta) {
            self.step(&mut factor, coordinates, at);
        }
    }

    /// Brings the factor up to date, and returns the coordinates in its order.
    fn follow(&self, lasting: &mut Lasting, coordinates: &[Coordinate]) -> Vec<Coordinate> {
        let Lasting { factor, ridge } = lasting;
        let find = |id: &usize| coordinates.binary_search_by_key(id, |own| own.id);
        for place in (0..factor.ids.len()).rev() {
            if find(&factor.ids[place]).is_err() {
                factor.remove(place);
            }
        }
        let mut unknown: Vec<Option<Coordinate>> = coordinates.iter().copied().map(Some).collect();
        let mut ordered: Vec<Coordinate> =
            factor.ids.iter().flat_map(find).filter_map(|i| unknown[i].take()).collect();
        let known = ordered.len();
        ordered.extend(unknown.into_iter().flatten());
        let entry = |new: &Coordinate| {
            (
                new.id,
                Vec::new(),
                norm_squared(self.column(new.place)) + f64::from(new.is_penalised) * *ridge,
            )
        };
        let mut entering = Vec::from_iter(ordered[known..].iter().map(entry));
        // Each earlier column is read once, for all that enter after it.
        for (i, old) in ordered.iter().enumerate() {
            for (own, new) in
                entering.iter_mut().zip(&ordered[known..]).skip((i + 1).saturating_sub(known))
            {
                own.1.push(dot(self.column(old.place), self.column(new.place)));
            }
        }
        factor.extend(entering);
        ordered
    }

    fn factorise(
        &self,
        groups: &[&Group],
        coordinates: &[Coordinate],
        beta: &[f64],
    ) -> Option<Triangle> {
        let size = coordinates.len();
        let columns: Vec<&[f64]> =
            coordinates.iter().map(|c| self.root.col_as_slice(c.place)).collect();
        let columns = columns.concat();
        let columns = MatRef::from_column_major_slice(&columns, self.root.nrows(), size);
        let mut hessian = Mat::zeros(size, size);
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            &mut hessian,
            lower,
            Accum::Replace,
            columns.transpose(),
            full,
            columns,
            full,
            1.0,
            Par::Seq,
        );
        let mut first = 0;
        for group in groups {
            let (own, (lasso, ridge)) = (&beta[group.range.clone()], self.penalty.on(group));
            let norm = length(own);
            for (i, b) in own.iter().enumerate() {
                for (k, other) in own[..=i].iter().enumerate() {
                    let across = f64::from(i == k) - (b / norm) * (other / norm);
                    hessian[(first + i, first + k)] +=
                        lasso / norm * across + f64::from(i == k) * ridge;
                }
            }
            first += own.len();
        }
        Triangle::new(coordinates.iter().map(|c| c.id).collect(), hessian)
    }

    /// Heads for the minimum of the expansion. A coordinate that reaches its corner stays there.
    fn step(&self, factor: &mut Triangle, mut free: Vec<Coordinate>, at: &mut Position) {
        let has_moved = at.image.iter().any(|&own| own != 0.0);
        let slope = |j: usize| if has_moved { self.slope(j, at) } else { self.gradient[j] };
        let slopes: Vec<(usize, f64)> = free.iter().map(|c| (c.place, slope(c.place))).collect();
        let mut force: Vec<f64> =
            free.iter().zip(&slopes).map(|(c, slope)| -slope.1 - c.pull).collect();
        let mut target = at.beta.clone();
        loop {
            let step = factor.solve(&force);
            let reach = |i: usize| (i, -target[free[i].place] / step[i]);
            let corners = (0..free.len()).filter(|&i| free[i].has_corner).map(reach);
            let first = corners
                .filter(|own| (0.0..1.0).contains(&own.1))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let share = first.map_or(1.0, |first| first.1);
            free.iter().zip(step).for_each(|(c, d)| target[c.place] += share * d);
            let Some((stopped, _)) = first else { break };
            target[free.remove(stopped).place] = 0.0;
            factor.remove(stopped);
            force.remove(stopped);
            force.iter_mut().for_each(|f| *f *= 1.0 - share);
        }

        // A group's norm is not quadratic, so a whole step can overshoot.
        let (mut image, mut linear) = (vec![0.0; at.image.len()], 0.0);
        for &(j, slope) in &slopes {
            axpy(target[j] - at.beta[j], self.column(j), &mut image);
            linear += slope * (target[j] - at.beta[j]);
        }
        let before = self.penalty.value(self.groups, &at.beta);
        for share in (0..12).map(|halvings| 0.5f64.powi(halvings)) {
            let loss = share * (linear + 0.5 * share * norm_squared(&image));
            if loss + self.penalty.value(self.groups, &target) <= before * (1.0 + 1e-14) {
                axpy(share, &image, &mut at.image);
                at.beta = target;
                return;
            }
            target.iter_mut().zip(&at.beta).for_each(|(b, now)| *b = 0.5 * (*b + now));
        }
    }
}
