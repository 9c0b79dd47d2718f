//! PRESS for many neighbouring models in one pass over the rows.
//!
//! When a unit vector `q` joins a model's span, each leverage gains `q_i^2` and each residual
//! loses `q_i (q'y)`. When it leaves, the signs change.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use crate::linalg::parallel::Strips;
use crate::linalg::vector::{axpy, norm_squared, vectorised};
use crate::linalg::{Basis, Direction};
use crate::regression::Regression;
use crate::{Monitor, Result};

/// A leverage within this of 1 is 1: the other rows say nothing about that row.
const UNIT_LEVERAGE: f64 = 1e-9;

/// Some rows of a model's orthonormal basis, then its fitted values, then some directions.
struct Chunk {
    vectors: Mat<f64>,
    residuals: Vec<f64>,
    /// One less the leverage that is not in `vectors`.
    complements: Vec<f64>,
}

/// Totals over the rows, two for each list of directions.
fn sum_over_rows(
    problem: &Regression,
    basis: &Basis,
    moves: &[Vec<Direction>],
    monitor: &Monitor,
    add: impl Fn(&mut [f64], Chunk) + Sync,
) -> Result<Vec<f64>> {
    let (design, rank) = (problem.design, basis.rank());
    let directions: Vec<&Direction> = moves.iter().flatten().collect();
    let coefficients = basis.coefficients();
    let combinations =
        Mat::from_fn(rank, rank + 1 + directions.len(), |i, j| match j.checked_sub(rank) {
            None => basis.dual(i)[j],
            Some(0) => coefficients[i],
            Some(j) => directions[j - 1].on_independent[i],
        });
    Strips::new(design.count(), 1024, 256).sum(monitor, 2 * moves.len(), |sums, range| {
        let roots = problem.root_weights(range.clone());
        let mut rows = Mat::zeros(range.len(), rank + 1);
        problem.load(
            basis.independent().iter().copied(),
            range.clone(),
            roots.as_deref(),
            rows.as_mut(),
        );
        let mut vectors = Mat::zeros(range.len(), combinations.ncols());
        matmul(&mut vectors, Accum::Replace, rows.subcols(0, rank), &combinations, 1.0, Par::Seq);
        let mut entering = vec![0.0; range.len()];
        for (place, direction) in (rank + 1..).zip(&directions) {
            for &(column, weight) in &direction.on_entering {
                design.fill(column, range.clone(), roots.as_deref(), &mut entering);
                axpy(weight, &entering, vectors.col_as_slice_mut(place));
            }
        }
        let mut residuals = rows.col_as_slice(rank).to_vec();
        axpy(-1.0, vectors.col_as_slice(rank), &mut residuals);
        let mut complements = vec![1.0; range.len()];
        if let Some(means) = design.level_means {
            axpy(-1.0, &means.leverages(range, problem.weights), &mut complements);
        }
        add(sums, Chunk { vectors, residuals, complements })
    })
}

/// For each list of directions, the scaled PRESS after it and the number of rows with leverage 1.
pub fn press(
    problem: &Regression,
    basis: &Basis,
    moves: &[Vec<Direction>],
    monitor: &Monitor,
) -> Result<Vec<(f64, usize)>> {
    let sums = sum_over_rows(
        problem,
        basis,
        moves,
        monitor,
        |sums, Chunk { vectors, residuals, complements }| {
            let mut base = (residuals, complements);
            (0..basis.rank()).for_each(|j| shift(&mut base, vectors.col_as_slice(j), 1.0, 0.0));
            let (mut next, mut places) = (base.clone(), basis.rank() + 1..);
            for (directions, sums) in moves.iter().zip(sums.chunks_mut(2)) {
                next.0.copy_from_slice(&base.0);
                next.1.copy_from_slice(&base.1);
                for (direction, place) in directions.iter().zip(&mut places) {
                    shift(
                        &mut next,
                        vectors.col_as_slice(place),
                        direction.sign,
                        direction.response,
                    );
                }
                let (sum, unscored) = sum_of_deleted_squares(&next.0, &next.1);
                sums[0] += sum;
                sums[1] += unscored as f64;
            }
        },
    )?;
    Ok(sums.chunks(2).map(|sums| (sums[0], sums[1] as usize)).collect())
}

/// For each drop, a lower bound on the scaled PRESS of every model that makes it, perhaps with
/// other drops, and keeps the first `kept` independent columns. `kept` must not decrease.
///
/// Such a model's leverages are at least those, `h`, of the kept columns, and its residuals have
/// inner product `e'e` with the residuals `e` after the drop. By Cauchy-Schwarz, its PRESS is at
/// least `(e'e)^2 / sum(e^2 (1 - h)^2)`.
pub fn press_bounds(
    problem: &Regression,
    basis: &Basis,
    drops: &[Vec<Direction>],
    kept: &[usize],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let sums = sum_over_rows(
        problem,
        basis,
        drops,
        monitor,
        |sums, Chunk { vectors, residuals, complements }| {
            let mut state = (residuals.clone(), complements);
            let (mut counted, mut places) = (0, basis.rank() + 1..);
            for ((directions, &kept), sums) in drops.iter().zip(kept).zip(sums.chunks_mut(2)) {
                (counted..kept).for_each(|j| shift(&mut state, vectors.col_as_slice(j), 1.0, 0.0));
                counted = kept;
                state.0.copy_from_slice(&residuals);
                for (direction, place) in directions.iter().zip(&mut places) {
                    axpy(direction.response, vectors.col_as_slice(place), &mut state.0);
                }
                sums[0] += norm_squared(&state.0);
                state
                    .0
                    .iter_mut()
                    .zip(&state.1)
                    .for_each(|(residual, complement)| *residual *= complement);
                sums[1] += norm_squared(&state.0);
            }
        },
    )?;
    let bound =
        |sums: &[f64]| if sums[0] > basis.rss_floor() { sums[0] * sums[0] / sums[1] } else { 0.0 };
    Ok(sums.chunks(2).map(bound).collect())
}

/// Updates residuals and one minus the leverages for a direction.
pub fn shift(
    (residuals, complements): &mut (Vec<f64>, Vec<f64>),
    unit: &[f64],
    sign: f64,
    response: f64,
) {
    vectorised(
        #[inline(always)]
        || {
            for ((residual, complement), q) in residuals.iter_mut().zip(complements).zip(unit) {
                *residual -= sign * response * q;
                *complement -= sign * q * q;
            }
        },
    )
}

/// The sum of `(e / (1 - h))^2`, infinite if any leverage is 1, and the number of such rows.
pub fn sum_of_deleted_squares(residuals: &[f64], complements: &[f64]) -> (f64, usize) {
    vectorised(
        #[inline(always)]
        || {
            let unscored = complements.iter().filter(|&&c| c < UNIT_LEVERAGE).count();
            let square = |e: f64, c: f64| (e / c) * (e / c);
            let ((e4, e1), (c4, c1)) =
                (pulp::as_arrays::<4, _>(residuals), pulp::as_arrays::<4, _>(complements));
            let mut sums = [0.0; 4];
            for (e, c) in e4.iter().zip(c4) {
                (0..4).for_each(|lane| sums[lane] += square(e[lane], c[lane]));
            }
            let sum = sums.into_iter().chain(e1.iter().zip(c1).map(|(&e, &c)| square(e, c))).sum();
            (if unscored > 0 { f64::INFINITY } else { sum }, unscored)
        },
    )
}
