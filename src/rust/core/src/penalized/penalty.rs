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
    /// 1 or -1 if its one coordinate may not have the other sign, and otherwise 0.
    pub sign: f64,
}

impl Group {
    /// The least lasso penalty that keeps it at zero against this gradient.
    pub fn pull(&self, gradient: &[f64]) -> f64 {
        let own = &gradient[self.range.clone()];
        if own.first().is_some_and(|slope| slope * self.sign > 0.0) {
            0.0
        } else {
            length(own) / self.weight
        }
    }
}

/// What multiplies `pull` to give the least point of a group's penalised quadratic.
#[inline]
pub fn shrinkage(pull: &[f64], sign: f64, curvature: f64, (lasso, ridge): (f64, f64)) -> f64 {
    let is_allowed = pull.first().is_some_and(|own| own * sign >= 0.0);
    f64::from(is_allowed) * (1.0 - lasso / length(pull)).max(0.0) / (curvature + ridge)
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
