//! What a path asks of the fit to all the rows and those without each fold.

use super::descent::{Aim, Descent};
use super::penalty::{Group, length};
use crate::Result;

pub trait FoldFits {
    fn descents(&self) -> Vec<&Descent>;

    /// Moves each fit to its aim.
    fn advance(&mut self, aims: &[Aim]) -> Result<()>;

    /// The least lasso penalty that keeps the whole fit's penalised groups at zero, while they are.
    fn steepest(&self) -> f64;

    /// The whole fit.
    fn snapshot(&self) -> Snapshot;

    /// Each fold's mean deviance under the fit that leaves it out, and its weight.
    fn held_out(&self) -> Result<Vec<(f64, f64)>>;
}

pub struct Snapshot {
    /// On the columns of the [`Grouping`].
    pub coefficients: Vec<f64>,
    /// Each active group, and the norm of its standardised coefficients, signed if there is one.
    pub sizes: Vec<(usize, f64)>,
}

impl Snapshot {
    pub(super) fn new<'g>(
        coefficients: Vec<f64>,
        groups: impl Iterator<Item = (usize, &'g Group)>,
        beta: &[f64],
    ) -> Self {
        let size = |(id, group): (usize, &Group)| match &beta[group.range.clone()] {
            [one] => (id, *one),
            several => (id, length(several)),
        };
        Self { coefficients, sizes: groups.map(size).filter(|size| size.1 != 0.0).collect() }
    }
}

/// Weights that sum to 1 outside a fold.
pub fn fold_weights(weights: Option<&[f64]>, folds: &[i32], fold: usize) -> Vec<f64> {
    let own = |(row, &id): (usize, &i32)| {
        f64::from(id as usize != fold) * weights.map_or(1.0, |weights| weights[row])
    };
    let total: f64 = folds.iter().enumerate().map(own).sum();
    folds.iter().enumerate().map(|row| own(row) / total).collect()
}
