//! The penalty, and the groups that it charges.

use std::ops::Range;

use crate::linalg::vector::norm_squared;

/// Coordinates that are penalised together.
#[derive(Debug, Clone)]
pub struct Group {
    /// The first of its coordinates' names, which rise from group to group and never change.
    pub id: usize,
    pub range: Range<usize>,
    /// The root of their number times their factor, or 0 if they are not penalised.
    pub weight: f64,
}

/// `lasso * weight * |b| + ridge * |b|^2 / 2` for each penalised group.
#[derive(Debug, Clone, Copy)]
pub struct Penalty {
    pub lasso: f64,
    pub ridge: f64,
}

impl Penalty {
    pub fn on(&self, group: &Group) -> (f64, f64) {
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
