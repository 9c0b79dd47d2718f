//! Warm starts for neighbouring models, and lower bounds on their deviances.
//!
//! Let each row's loss be convex, with gradient `g` and curvature `w` at the current fit, and let
//! `d` be the change in the linear predictor from one Newton step into the neighbour. Then
//! `u = g + a w d` is orthogonal to the neighbour's columns, for `a = 1` after an addition and for
//! any `a` after a drop. Weak duality gives
//!
//! ```text
//! neighbour's loss >= current loss + u'd - sum of B(a w d)
//! ```
//!
//! where `B` is the conjugate of a row's loss about its tangent. With `r` the row's rate of
//! [`Convexity`](super::glm::Convexity) times `|d|`, `B(w d) <= w d^2 (1/2 + r/6 + r^2/3)` while `r <= 1`.

use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::newton::{factorise, ridge};
use super::{Solution, Start};
use crate::design::{ColumnSet, Design};
use crate::linalg::cholesky::{Cholesky, duals};
use crate::linalg::vector::{axpy, dot};
use crate::{Monitor, Result};

/// The current coefficients followed by some that could enter, with the Hessian of them all.
pub struct Neighbourhood<'n> {
    monitor: &'n Monitor,
    current: &'n Solution,
    hessian: Arc<Mat<f64>>,
    /// At least what was added to the Hessian's diagonal.
    ridge: f64,
    cholesky: Cholesky,
    duals: OnceLock<Mat<f64>>,
}

/// The Newton step into a neighbour, with the loss's first two derivatives along it.
pub struct Proposal {
    pub step: Vec<f64>,
    slope: f64,
    pub curvature: f64,
    is_drop: bool,
}

impl<'n> Neighbourhood<'n> {
    /// `None` unless the current model's Hessian is positive definite.
    pub fn new(
        monitor: &'n Monitor,
        current: &'n Solution,
        hessian: Arc<Mat<f64>>,
    ) -> Result<Option<Self>> {
        let rank = current.coefficients.len();
        let size = hessian.ncols() - 1;
        let ridge = 2.0 * ridge(hessian.submatrix(0, 0, size, size));
        Ok(factorise(hessian.submatrix(0, 0, rank, rank), monitor)?.map(|cholesky| Self {
            monitor,
            current,
            ridge,
            hessian,
            cholesky,
            duals: OnceLock::new(),
        }))
    }

    pub fn propose(&self, places: &[usize]) -> Result<Option<Proposal>> {
        let along = |step: &[f64], place: usize| dot(step, self.hessian.col_as_slice(place));
        Ok(self.step(places)?.map(|step| {
            let slope = -along(&step, step.len());
            let is_drop = places.iter().all(|&place| place < self.current.coefficients.len());
            // The step is at the least of the quadratic, so only these places bear a force.
            let mut stays = vec![false; step.len()];
            places
                .iter()
                .filter(|&&place| place < self.current.coefficients.len())
                .for_each(|&place| stays[place] = true);
            let is_exchange = !is_drop && stays[..self.current.coefficients.len()].contains(&false);
            let forced = (0..step.len())
                .filter(|&place| (is_exchange || !stays[place]) && step[place] != 0.0);
            let with_ridge: f64 = forced.map(|place| step[place] * along(&step, place)).sum();
            let curvature = (with_ridge - self.ridge * dot(&step, &step)).max(0.0);
            Proposal { step, slope, curvature, is_drop }
        }))
    }

    pub fn start(&self, proposal: &Proposal, places: Vec<usize>, bound: f64) -> Start {
        let coefficient = |&place: &usize| {
            self.current.coefficients.get(place).unwrap_or(&0.0) + proposal.step[place]
        };
        Start {
            coefficients: places.iter().map(coefficient).collect(),
            bound,
            hessian: Some((self.hessian.clone(), places)),
        }
    }

    /// The Newton step to the model with the columns at `places`.
    fn step(&self, places: &[usize]) -> Result<Option<Vec<f64>>> {
        let (hessian, rank) = (&*self.hessian, self.current.coefficients.len());
        let size = hessian.ncols() - 1;
        let mut stays = vec![false; size];
        places.iter().for_each(|&place| stays[place] = true);
        let leaving: Vec<usize> = (0..rank).filter(|&place| !stays[place]).collect();
        let entering: Vec<usize> = (rank..size).filter(|&place| stays[place]).collect();
        let solved = |mut vector: Vec<f64>| {
            self.cholesky.solve(&mut vector);
            vector
        };
        let solve = |matrix: Mat<f64>, mut vector: Vec<f64>| {
            Ok(factorise(matrix.as_ref(), self.monitor)?.map(|cholesky| {
                cholesky.solve(&mut vector);
                vector
            }))
        };
        let mut step = vec![0.0; size];
        if entering.is_empty() {
            let duals = self.duals.get_or_init(|| duals(self.cholesky.upper.as_ref()));
            let dual = |i: usize| duals.col_as_slice(leaving[i]);
            let block = Mat::from_fn(leaving.len(), leaving.len(), |i, j| dot(dual(i), dual(j)));
            let targets = leaving.iter().map(|&place| -self.current.coefficients[place]).collect();
            let Some(forces) = solve(block, targets)? else { return Ok(None) };
            let mut force = vec![0.0; rank];
            leaving.iter().zip(forces).for_each(|(&place, value)| force[place] = value);
            step[..rank].copy_from_slice(&solved(force));
        } else if leaving.is_empty() {
            let column = |i: usize| &hessian.col_as_slice(entering[i])[..rank];
            let explained: Vec<Vec<f64>> =
                (0..entering.len()).map(|i| solved(column(i).to_vec())).collect();
            let remainder = |i: usize, place: usize| {
                hessian[(entering[i], place)] - dot(&explained[i], hessian.col_as_slice(place))
            };
            let block =
                Mat::from_fn(entering.len(), entering.len(), |i, j| remainder(i, entering[j]));
            let Some(own) =
                solve(block, (0..entering.len()).map(|i| remainder(i, size)).collect())?
            else {
                return Ok(None);
            };
            for (i, value) in own.into_iter().enumerate() {
                step[entering[i]] = value;
                axpy(-value, &explained[i], &mut step);
            }
        } else {
            // Minimise the quadratic over the new columns, with the leaving ones set to zero.
            leaving.iter().for_each(|&place| step[place] = -self.current.coefficients[place]);
            let block =
                Mat::from_fn(places.len(), places.len(), |i, j| hessian[(places[i], places[j])]);
            let pull =
                |&place: &usize| hessian[(place, size)] - dot(hessian.col_as_slice(place), &step);
            let Some(own) = solve(block, places.iter().map(pull).collect())? else {
                return Ok(None);
            };
            places.iter().zip(own).for_each(|(&place, value)| step[place] = value);
        }
        Ok(Some(step))
    }
}

/// The sums of `w d^2`, `w d^2 r` and `w d^2 r^2` over the rows, and the largest `r`.
#[derive(Debug, Clone, Copy)]
pub struct Moments {
    pub second: f64,
    pub third: f64,
    pub fourth: f64,
    pub largest_rate: f64,
}

impl Moments {
    /// Those of rows that all have the largest rate.
    pub fn at_most(second: f64, rate: f64) -> Self {
        Self { second, third: second * rate, fourth: second * rate * rate, largest_rate: rate }
    }

    /// The least deviance of a proposal's neighbour, given the `current` one. Deviances under `floor` are noise.
    pub fn bound(
        moments: Option<Self>,
        proposal: &Proposal,
        [current, floor]: [f64; 2],
        is_convex: bool,
    ) -> f64 {
        // The margin covers the gradient that is left at the current fit.
        let margin = 1e-8 * current + 1e3 * floor;
        let change = moments.and_then(|moments| moments.least_change(proposal));
        let change = change.or((proposal.is_drop && is_convex).then_some(0.0));
        change.map_or(0.0, |change| (current + change - margin).max(0.0))
    }

    /// A lower bound on the change in deviance.
    fn least_change(self, &Proposal { slope, curvature, is_drop, .. }: &Proposal) -> Option<f64> {
        let at = |a: f64| {
            let conjugate =
                a * a * (self.second / 2.0 + a * (self.third / 6.0 + a * self.fourth / 3.0));
            2.0 * (slope + a * curvature - conjugate) - 1e-3 * a * curvature
        };
        let longest = self.largest_rate.max(1.0).recip();
        let best = longest.min(curvature / self.second);
        let change = if is_drop { at(best).max(at(0.5 * best)).max(0.0) } else { at(1.0) };
        ((is_drop || longest == 1.0) && change.is_finite()).then_some(change)
    }
}

/// The columns of `current` and of as many neighbours as make up `width`, and the places there of each one's.
pub fn gather(
    design: &Design,
    current: &Solution,
    neighbours: &[&[usize]],
    width: usize,
) -> (ColumnSet, Vec<Vec<usize>>) {
    let mut columns = current.columns.clone();
    let mut place_of = vec![usize::MAX; design.layout.width()];
    columns.iter().enumerate().for_each(|(place, &column)| place_of[column] = place);
    let mut batch: Vec<Vec<usize>> = Vec::new();
    for neighbour in neighbours {
        let mut place = |&column: &usize| {
            if place_of[column] == usize::MAX {
                place_of[column] = columns.len();
                columns.push(column);
            }
            place_of[column]
        };
        batch.push(neighbour.iter().map(&mut place).collect());
        if columns.len() >= width {
            break;
        }
    }
    (design.select(columns), batch)
}
