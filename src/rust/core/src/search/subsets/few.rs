//! The least cost of keeping only a few of a node's columns. Bounds from single drops are weakest
//! there, and the few choices are quick to try.

use crate::linalg::vector::{dot, vectorised};

/// The most columns for which every choice is tried.
pub const FEW: usize = 3;

/// For each count up to `most`, a tight lower bound on the cost of dropping all but that many
/// columns, given their coefficients and inverse cross-products.
pub fn least_costs(coefficients: &[f64], inverse: &[f64], most: usize) -> [f64; FEW + 1] {
    let size = coefficients.len();
    let mut gram = inverse.to_vec();
    let gains = vectorised(
        #[inline(always)]
        || {
            invert(&mut gram, size);
            let products: Vec<f64> =
                gram.chunks_exact(size).map(|row| dot(row, coefficients)).collect();
            (dot(&products, coefficients), best_gains(&gram, &products, most))
        },
    );
    // The subtraction cancels, so leave room for its rounding.
    gains.1.map(|gain| gains.0 * (1.0 - 1e-9) - gain)
}

/// Gauss-Jordan in place, which needs no pivoting on a positive definite matrix.
#[inline(always)]
fn invert(matrix: &mut [f64], size: usize) {
    let mut pivot_row = vec![0.0; size];
    for k in 0..size {
        let pivot = std::mem::replace(&mut matrix[k * (size + 1)], 1.0).recip();
        pivot_row.iter_mut().zip(&matrix[k * size..]).for_each(|(out, x)| *out = x * pivot);
        for row in matrix.chunks_exact_mut(size) {
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&pivot_row).for_each(|(x, p)| *x -= factor * p);
        }
        matrix[k * size..][..size].copy_from_slice(&pivot_row);
    }
}

/// The most that each number of columns can explain, from their cross-products with one another
/// and with the response.
#[inline(always)]
fn best_gains(gram: &[f64], products: &[f64], most: usize) -> [f64; FEW + 1] {
    let size = products.len();
    let diagonal: Vec<f64> = (0..size).map(|j| gram[j * (size + 1)]).collect();
    let (mut left, mut norms, mut best) = (vec![0.0; size], vec![0.0; size], [0.0f64; FEW + 1]);
    let mut thirds = vec![0.0f64; size];
    for i in 0..size {
        let (first, share) = (&gram[i * size..][..size], diagonal[i].recip());
        let gain = products[i] * products[i] * share;
        best[1] = best[1].max(gain);
        if most < 2 {
            continue;
        }
        // What column `i` leaves of the later columns' products and norms.
        for j in i + 1..size {
            left[j] = products[j] - first[j] * share * products[i];
            norms[j] = diagonal[j] - first[j] * share * first[j];
        }
        for j in i + 1..size {
            let (second, own, overlap) =
                (&gram[j * size..][..size], norms[j].recip(), first[j] * share);
            let gain = gain + left[j] * left[j] * own;
            best[2] = best[2].max(gain);
            for k in j + 1..if most > 2 { size } else { 0 } {
                let cross = second[k] - overlap * first[k];
                let total = gain
                    + (left[k] - cross * own * left[j]).powi(2) / (norms[k] - cross * own * cross);
                thirds[k] = if total > thirds[k] { total } else { thirds[k] };
            }
        }
    }
    best[3] = thirds.into_iter().fold(0.0, f64::max);
    best
}
