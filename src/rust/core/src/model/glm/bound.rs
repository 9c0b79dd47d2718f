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

use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::problem::Expansion;
use super::{Problem, Solution, Start};
use crate::Result;
use crate::design::{ColumnSet, Predictor};
use crate::linalg::cholesky::{Cholesky, duals};
use crate::linalg::vector::{axpy, dot, vectorised};

/// The current columns followed by some that could enter, with the Hessian of them all.
pub(super) struct Neighbourhood<'n> {
    problem: &'n Problem<'n>,
    current: &'n Solution,
    hessian: Arc<Mat<f64>>,
    /// At least what was added to the Hessian's diagonal.
    ridge: f64,
    cholesky: Cholesky,
    duals: OnceLock<Mat<f64>>,
}

/// The Newton step into a neighbour, with the loss's first two derivatives along it.
pub(super) struct Proposal {
    pub step: Vec<f64>,
    slope: f64,
    pub curvature: f64,
    is_drop: bool,
}

impl<'n> Neighbourhood<'n> {
    /// `None` unless the current model's Hessian is positive definite.
    pub fn new(
        problem: &'n Problem<'n>,
        current: &'n Solution,
        hessian: Arc<Mat<f64>>,
    ) -> Result<Option<Self>> {
        let rank = current.columns.len();
        let ridge = 2.0
            * super::problem::ridge(hessian.submatrix(
                0,
                0,
                hessian.ncols() - 1,
                hessian.ncols() - 1,
            ));
        Ok(problem.factorise(hessian.submatrix(0, 0, rank, rank))?.map(|cholesky| Self {
            problem,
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
            let is_drop = places.iter().all(|&place| place < self.current.columns.len());
            // The step is at the least of the quadratic, so only these places bear a force.
            let mut stays = vec![false; step.len()];
            places
                .iter()
                .filter(|&&place| place < self.current.columns.len())
                .for_each(|&place| stays[place] = true);
            let is_exchange = !is_drop && stays[..self.current.columns.len()].contains(&false);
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
            let (set, batch) = self.gather(current, &neighbours[starts.len()..], batch_width);
            starts.extend(self.batch_starts(current, &set, &expansion, batch)?);
        }
        Ok(starts)
    }

    /// The columns of `current` and of as many neighbours as make up `width`, and the places there of each one's.
    pub(super) fn gather(
        &self,
        current: &Solution,
        neighbours: &[&[usize]],
        width: usize,
    ) -> (ColumnSet, Vec<Vec<usize>>) {
        let mut columns = current.columns.clone();
        let mut place_of = vec![usize::MAX; self.design.layout.width()];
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
        (self.design.select(columns), batch)
    }

    fn batch_starts(
        &self,
        current: &Solution,
        set: &ColumnSet,
        expansion: &Expansion,
        batch: Vec<Vec<usize>>,
    ) -> Result<Vec<Option<Start>>> {
        let Some(around) =
            Neighbourhood::new(self, current, Arc::new(self.hessian(set, expansion)?))?
        else {
            return Ok(batch.iter().map(|_| None).collect());
        };
        let proposals: Vec<_> =
            batch.iter().map(|places| around.propose(places)).collect::<Result<_>>()?;
        let proposals = Vec::from_iter(proposals.iter().map(Option::as_ref));
        let moments = self.moments(set, expansion, &proposals)?;
        let start = |(i, places): (usize, Vec<usize>)| {
            proposals[i]
                .map(|own| around.start(own, places, self.bound(current.deviance, own, moments[i])))
        };
        Ok(batch.into_iter().enumerate().map(start).collect())
    }

    /// The least deviance of a proposal's neighbour, given the `current` one.
    pub(super) fn bound(&self, current: f64, proposal: &Proposal, moments: Option<Moments>) -> f64 {
        // The margin covers the gradient that is left at the current fit.
        let margin = 1e-8 * current + 1e3 * self.deviance_floor;
        let change = moments.and_then(|moments| moments.least_change(proposal));
        let change = change.or((proposal.is_drop && self.family.is_convex()).then_some(0.0));
        change.map_or(0.0, |change| (current + change - margin).max(0.0))
    }

    pub(super) fn moments(
        &self,
        set: &ColumnSet,
        expansion: &Expansion,
        steps: &[Option<&Proposal>],
    ) -> Result<Vec<Option<Moments>>> {
        if expansion.rates.is_empty() {
            return Ok(vec![None; steps.len()]);
        }
        let width = steps.len().next_multiple_of(4);
        let entry =
            |i: usize, j: usize| steps.get(j).copied().flatten().map_or(0.0, |own| own.step[i]);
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
pub(super) struct Moments {
    second: f64,
    third: f64,
    fourth: f64,
    largest_rate: f64,
}

impl Moments {
    /// Those of rows that all have the largest rate.
    pub fn at_most(second: f64, rate: f64) -> Self {
        Self { second, third: second * rate, fourth: second * rate * rate, largest_rate: rate }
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
