//! Shares of the cost of dropping terms that have several columns.
//!
//! Let `q[j]` be what the fitted values lose when term `j` alone goes, so that it costs `|q[j]|^2`.
//! For any `t >= 0`, dropping a set costs at least `2 sum(t[j] |q[j]|^2) - |sum(t[j] q[j])|^2`. Counting
//! only the positive products, and those with every other term, gives each a share that holds in any
//! set. A term that is dear enough to stay takes a small `t`, and so leaves more for the others.

use crate::linalg::vector::dot;

/// `products` are those among the `q`, row by row. A share over its term's `worth` is of no more use.
pub fn shares(mut products: Vec<f64>, worths: &[f64]) -> Vec<f64> {
    let size = worths.len();
    let costs = Vec::from_iter((0..size).map(|j| std::mem::take(&mut products[j * (size + 1)])));
    products.iter_mut().for_each(|product| *product = product.max(0.0));
    let row = |j: usize| &products[j * size..][..size];
    // The second has 0 for a term whose share is to spare.
    let (mut t, mut needy) = (vec![0.5; size], vec![0.5; size]);
    for _ in 0..4 {
        for j in 0..size {
            let (cost, harm) = (costs[j].max(1e-300), dot(row(j), &t));
            let (best, half) =
                (1.0 - 0.5 * (harm + dot(row(j), &needy)) / cost, 1.0 - 0.5 * harm / cost);
            let enough = half - (half * half - worths[j] / cost).sqrt();
            (t[j], needy[j]) = if 0.0 < enough && enough < best {
                (enough, 0.0)
            } else {
                (best.max(0.0), best.max(0.0))
            };
        }
    }
    // A negative share stands for a `t` of 0, which would only raise the others.
    (0..size)
        .map(|j| (t[j] * ((2.0 - t[j]) * costs[j] - dot(row(j), &t))).max(0.0) * (1.0 - 1e-9))
        .collect()
}
