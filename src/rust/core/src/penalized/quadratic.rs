//! A quadratic plus the penalty, and coordinate descent on it.

use faer::Mat;

use super::penalty::{Group, Penalty, length, shrinkage};
use crate::linalg::vector::{axpy, dot, norm_squared};

#[derive(Clone, Copy, PartialEq)]
pub enum Curvature {
    Constant,
    /// It is constant, with an upper triangle as its root.
    Triangular,
    /// It costs no more than a gradient.
    Cheap,
    /// It is computed only when updates from the gradients stop being good enough.
    Dear,
}

impl Curvature {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant | Self::Triangular)
    }
}

/// The loss `gradient' d + |root d|^2 / 2` of a step `d` from the first `beta`.
pub struct Quadratic<'q> {
    pub root: &'q Mat<f64>,
    pub curvature: Curvature,
    pub gradient: &'q [f64],
    pub groups: &'q [Group],
    pub penalty: Penalty,
}

/// A point on the way to the minimum.
pub struct Position {
    pub beta: Vec<f64>,
    /// The root times the step so far.
    pub image: Vec<f64>,
    pub converged: bool,
    /// For each group, a bound on its curvature; NaN until it is needed.
    pub curvatures: Vec<f64>,
}

impl Quadratic<'_> {
    pub fn active(&self, at: &Position) -> Vec<usize> {
        let is_active = |&g: &usize| length(&at.beta[self.groups[g].range.clone()]) > 0.0;
        (0..self.groups.len()).filter(is_active).collect()
    }

    pub fn column(&self, j: usize) -> &[f64] {
        &self.root.col_as_slice(j)
            [..if self.curvature == Curvature::Triangular { j + 1 } else { self.root.nrows() }]
    }

    pub fn slope(&self, j: usize, at: &Position) -> f64 {
        self.gradient[j] + dot(self.column(j), &at.image)
    }

    /// Gershgorin's bound, which is exact for orthonormal columns.
    fn bound_curvature(&self, group: &Group) -> f64 {
        let row =
            |i| group.range.clone().map(|j| dot(self.column(i), self.column(j)).abs()).sum::<f64>();
        group.range.clone().map(row).fold(1e-200, f64::max)
    }

    /// Improves each of these groups in turn, and returns the largest slope that it met.
    pub fn sweep(&self, groups: &[usize], at: &mut Position) -> f64 {
        let (mut largest, mut pull) = (0.0f64, Vec::new());
        for &g in groups {
            let group = &self.groups[g];
            let (range, (lasso, ridge)) = (group.range.clone(), self.penalty.on(group));
            // A ridge alone does not tie a group's coordinates, whose curvatures may differ widely.
            if lasso == 0.0 && ridge > 0.0 && range.len() > 1 {
                for j in range {
                    let curvature = norm_squared(self.column(j)).max(1e-200);
                    let slope = self.slope(j, at) + ridge * at.beta[j];
                    at.beta[j] -= slope / (curvature + ridge);
                    axpy(-slope / (curvature + ridge), self.column(j), &mut at.image);
                    largest = largest.max(slope.abs() / curvature.sqrt());
                }
                continue;
            }
            pull.clear();
            pull.extend(range.clone().map(|j| -self.slope(j, at)));
            if length(&pull) <= lasso && length(&at.beta[range.clone()]) == 0.0 {
                continue;
            }
            if at.curvatures[g].is_nan() {
                at.curvatures[g] = self.bound_curvature(group);
            }
            let curvature = at.curvatures[g];
            pull.iter_mut().zip(&at.beta[range.clone()]).for_each(|(z, b)| *z += curvature * b);
            let shrink = shrinkage(&pull, group.sign, curvature, (lasso, ridge));
            for (j, z) in range.zip(&pull) {
                let change = shrink * z - std::mem::replace(&mut at.beta[j], shrink * z);
                axpy(change, self.column(j), &mut at.image);
                largest = largest.max(change.abs() * (curvature + ridge) / curvature.sqrt());
            }
        }
        largest
    }
}
