//! PRESS for many neighbouring models in one pass over the rows.
//!
//! When a unit vector `q` joins a model's span, each leverage gains `q_i^2` and each residual
//! loses `q_i (q'y)`. When it leaves, the signs change.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use crate::linalg::parallel::Strips;
use crate::linalg::vector::{axpy, vectorised};
use crate::linalg::{Basis, Direction, Regression};
use crate::{Monitor, Result};

/// A leverage within this of 1 is 1: the other rows say nothing about that row.
pub const UNIT_LEVERAGE: f64 = 1e-9;

/// For each list of directions, the scaled PRESS after it and the number of rows with leverage 1.
pub fn press(
    problem: &Regression,
    basis: &Basis,
    moves: &[Vec<Direction>],
    monitor: &Monitor,
) -> Result<Vec<(f64, usize)>> {
    let (design, rank) = (problem.design, basis.rank());
    let directions: Vec<&Direction> = moves.iter().flatten().collect();
    let coefficients = basis.coefficients();
    // One product gives the model's orthonormal basis, its fitted values and every direction.
    let combinations =
        Mat::from_fn(rank, rank + 1 + directions.len(), |i, j| match j.checked_sub(rank) {
            None => basis.dual(i)[j],
            Some(0) => coefficients[i],
            Some(j) => directions[j - 1].on_independent[i],
        });
    let sums =
        Strips::new(design.count(), 512, 256).sum(monitor, 2 * moves.len(), |sums, range| {
            let roots = problem.root_weights(range.clone());
            let mut rows = Mat::zeros(range.len(), rank + 1);
            problem.load(
                basis.independent().iter().copied(),
                range.clone(),
                roots.as_deref(),
                rows.as_mut(),
            );
            let mut products = Mat::zeros(range.len(), combinations.ncols());
            matmul(
                &mut products,
                Accum::Replace,
                rows.subcols(0, rank),
                &combinations,
                1.0,
                Par::Seq,
            );
            let mut base = (rows.col_as_slice(rank).to_vec(), vec![1.0; range.len()]);
            axpy(-1.0, products.col_as_slice(rank), &mut base.0);
            (0..rank).for_each(|j| shift(&mut base, products.col_as_slice(j), 1.0, 0.0));

            let (mut next, mut entering, mut column) = (base.clone(), vec![0.0; range.len()], rank);
            for (directions, sums) in moves.iter().zip(sums.chunks_mut(2)) {
                next.0.copy_from_slice(&base.0);
                next.1.copy_from_slice(&base.1);
                for direction in directions {
                    column += 1;
                    let unit = products.col_as_slice_mut(column);
                    for &(j, weight) in &direction.on_entering {
                        design.fill(j, range.clone(), roots.as_deref(), &mut entering);
                        axpy(weight, &entering, unit);
                    }
                    shift(&mut next, unit, direction.sign, direction.response);
                }
                let (sum, unscored) = sum_of_deleted_squares(&next.0, &next.1);
                sums[0] += sum;
                sums[1] += unscored as f64;
            }
        })?;
    Ok(sums.chunks(2).map(|sums| (sums[0], sums[1] as usize)).collect())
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
