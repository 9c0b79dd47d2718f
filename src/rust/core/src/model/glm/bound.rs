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
//! [`Convexity`](super::Convexity) times `|d|`, `B(w d) <= w d^2 (1/2 + r/6 + r^2/3)` while `r <= 1`.

use std::sync::Arc;

use faer::Mat;

use super::problem::Expansion;
use super::{Problem, Solution, Start};
use crate::Result;
use crate::design::{ColumnSet, Predictor};
use crate::linalg::cholesky::{Cholesky, duals};
use crate::linalg::vector::{axpy, dot, vectorised};

/// The current columns followed by some that could enter, with the Hessian of them all.
struct Neighbourhood<'n> {
    problem: &'n Problem<'n>,
    current: &'n Solution,
    hessian: Arc<Mat<f64>>,
    cholesky: Cholesky,
    duals: Mat<f64>,
}

impl Neighbourhood<'_> {
    /// The Newton step to the model with the columns at `places`.
    fn step(&self, places: &[usize]) -> Result<Option<Vec<f64>>> {
        let (hessian, rank) = (&*self.hessian, self.current.columns.len());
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
            Ok(self.problem.factorise(matrix.as_ref())?.map(|cholesky| {
                cholesky.solve(&mut vector);
                vector
            }))
        };
        let mut step = vec![0.0; size];
        if entering.is_empty() {
            let dual = |i: usize| self.duals.col_as_slice(leaving[i]);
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

impl Problem<'_> {
    /// A start for each neighbour, given as its independent columns; `None` where there is none.
    pub(super) fn bounded_starts(
        &self,
        current: &Solution,
        neighbours: &[&[usize]],
    ) -> Result<Vec<Option<Start>>> {
        let expansion =
            self.expand(&self.design.select(current.columns.clone()), &current.coefficients)?;
        let mut starts = Vec::with_capacity(neighbours.len());
        // Entering columns need no products with one another, so they are taken in batches.
        let batch_width = (4 * current.columns.len()).max(64);
        while starts.len() < neighbours.len() {
            let mut columns = current.columns.clone();
            let mut place_of = vec![usize::MAX; self.design.layout.width()];
            columns.iter().enumerate().for_each(|(place, &column)| place_of[column] = place);
            let mut batch: Vec<Vec<usize>> = Vec::new();
            for neighbour in &neighbours[starts.len()..] {
                let mut place = |&column: &usize| {
                    if place_of[column] == usize::MAX {
                        place_of[column] = columns.len();
                        columns.push(column);
                    }
                    place_of[column]
                };
                batch.push(neighbour.iter().map(&mut place).collect());
                if columns.len() >= batch_width {
                    break;
                }
            }
            starts.extend(self.batch_starts(
                current,
                &self.design.select(columns),
                &expansion,
                batch,
            )?);
        }
        Ok(starts)
    }

    fn batch_starts(
        &self,
        current: &Solution,
        set: &ColumnSet,
        expansion: &Expansion,
        batch: Vec<Vec<usize>>,
    ) -> Result<Vec<Option<Start>>> {
        let rank = current.columns.len();
        let hessian = Arc::new(self.hessian(set, expansion)?);
        let Some(cholesky) = self.factorise(hessian.submatrix(0, 0, rank, rank))? else {
            return Ok(batch.iter().map(|_| None).collect());
        };
        let duals = duals(cholesky.upper.as_ref());
        let around = Neighbourhood { problem: self, current, hessian, cholesky, duals };
        let steps: Vec<Option<Vec<f64>>> =
            batch.iter().map(|places| around.step(places)).collect::<Result<_>>()?;
        let moments = self.moments(set, expansion, &steps)?;
        let start = |(i, places): (usize, Vec<usize>)| {
            let (step, moments) = (steps[i].as_ref()?, moments[i]);
            let coefficient =
                |&place: &usize| current.coefficients.get(place).unwrap_or(&0.0) + step[place];
            let is_drop = places.iter().all(|&place| place < rank);
            let slope = -dot(around.hessian.col_as_slice(step.len()), step);
            let change = moments.and_then(|moments| moments.least_change(slope, is_drop));
            // The margin covers the gradient that is left at the current fit.
            let margin = 1e-8 * current.deviance + 1e3 * self.deviance_floor;
            let bound = change
                .or((is_drop && self.family.is_convex()).then_some(0.0))
                .map_or(0.0, |change| current.deviance + change - margin);
            let coefficients = places.iter().map(coefficient).collect();
            let hessian = Some((around.hessian.clone(), places));
            Some(Start { coefficients, bound: bound.max(0.0), hessian })
        };
        Ok(batch.into_iter().enumerate().map(start).collect())
    }

    fn moments(
        &self,
        set: &ColumnSet,
        expansion: &Expansion,
        steps: &[Option<Vec<f64>>],
    ) -> Result<Vec<Option<Moments>>> {
        if expansion.rates.is_empty() {
            return Ok(vec![None; steps.len()]);
        }
        let width = steps.len().next_multiple_of(4);
        let entry =
            |i: usize, j: usize| steps.get(j).and_then(Option::as_ref).map_or(0.0, |step| step[i]);
        let predictor = Predictor::new(
            self.design,
            set,
            Mat::from_fn(set.columns.len(), width, entry).as_ref(),
        );
        let start = || (vec![[[0.0f64; 4]; 4]; width / 4], Vec::new());
        let parts = self.strips().fold(self.monitor, start, |(sums, changes), range| {
            changes.clear();
            changes.resize(range.len() * width, 0.0);
            predictor.add_to(range.clone(), changes);
            let rows = expansion.curvatures[range.clone()].iter().zip(&expansion.rates[range]);
            vectorised(
                #[inline(always)]
                || {
                    for (changes, (weight, (left, right))) in changes.chunks_exact(width).zip(rows)
                    {
                        for (sums, changes) in
                            sums.iter_mut().zip(pulp::as_arrays::<4, _>(changes).0)
                        {
                            let larger = |a: f64, b: f64| if a > b { a } else { b };
                            let rates = changes.map(|d| larger(right * d, -left * d));
                            let squares = changes.map(|d| weight * d * d);
                            let [second, third, fourth, largest] = *sums;
                            *sums = [
                                std::array::from_fn(|i| second[i] + squares[i]),
                                std::array::from_fn(|i| third[i] + squares[i] * rates[i]),
                                std::array::from_fn(|i| {
                                    fourth[i] + squares[i] * rates[i] * rates[i]
                                }),
                                std::array::from_fn(|i| larger(largest[i], rates[i])),
                            ];
                        }
                    }
                },
            )
        })?;
        let moments = |j: usize| {
            let of = |kind: usize| parts.iter().map(move |part| part.0[j / 4][kind][j % 4]);
            Some(Moments {
                second: of(0).sum(),
                third: of(1).sum(),
                fourth: of(2).sum(),
                largest_rate: of(3).fold(0.0, f64::max),
            })
        };
        Ok((0..steps.len()).map(moments).collect())
    }
}

/// The sums of `w d^2`, `w d^2 r` and `w d^2 r^2` over the rows, and the largest `r`.
#[derive(Debug, Clone, Copy)]
struct Moments {
    second: f64,
    third: f64,
    fourth: f64,
    largest_rate: f64,
}

impl Moments {
    /// A lower bound on the change in deviance. `slope` is `g'd`.
    fn least_change(self, slope: f64, is_drop: bool) -> Option<f64> {
        let at = |a: f64| {
            let conjugate =
                a * a * (self.second / 2.0 + a * (self.third / 6.0 + a * self.fourth / 3.0));
            2.0 * (slope + a * self.second - conjugate) - 1e-3 * a * self.second
        };
        let longest = self.largest_rate.max(1.0).recip();
        let change = if is_drop { at(longest).max(at(0.5 * longest)).max(0.0) } else { at(1.0) };
        ((is_drop || longest == 1.0) && change.is_finite()).then_some(change)
    }
}
