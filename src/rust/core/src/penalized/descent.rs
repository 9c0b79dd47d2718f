//! Minimises a smooth loss plus the penalty, through a series of quadratic approximations.

use faer::Mat;

use super::newton::Lasting;
use super::penalty::{Group, Penalty};
use super::quadratic::{Curvature, Position, Quadratic};
use crate::linalg::vector::{axpy, dot, norm_squared};

use crate::{Monitor, Result};

/// Half the mean deviance of one fit's rows.
pub trait Loss {
    /// The value, which is NaN outside the family's domain, and the gradient.
    fn evaluate(&self, beta: &[f64]) -> Result<(f64, Vec<f64>)>;

    /// Makes `root` a matrix whose cross-products are the Hessian.
    fn write_root(&self, beta: &[f64], root: &mut Mat<f64>) -> Result<()>;

    fn curvature(&self) -> Curvature;

    /// The least point of the loss's `quadratic` at `beta`.
    fn step(
        &self,
        quadratic: &Quadratic,
        beta: &[f64],
        tolerance: f64,
        lasting: &mut Lasting,
        monitor: &Monitor,
    ) -> Result<Position> {
        quadratic.minimise(beta, 0.02 * tolerance, lasting, monitor)
    }
}

/// What one step along the path asks of one fit.
#[derive(Clone, Copy)]
pub struct Aim {
    pub penalty: Penalty,
    /// The last step moves the fit by less than this, in units of the deviance's root. The error
    /// that it leaves is far smaller.
    pub tolerance: f64,
}

pub struct Descent {
    pub groups: Vec<Group>,
    pub beta: Vec<f64>,
    pub converged: bool,
    /// The loss and its gradient are those at `anchor`, which is within tolerance of `beta`.
    pub value: f64,
    pub gradient: Vec<f64>,
    pub anchor: Vec<f64>,
    root: Mat<f64>,
    lasting: Lasting,
}

impl Descent {
    pub fn new(loss: &dyn Loss, groups: Vec<Group>, beta: Vec<f64>) -> Result<Self> {
        let ((value, gradient), mut root) = (loss.evaluate(&beta)?, Mat::new());
        loss.write_root(&beta, &mut root)?;
        let (anchor, lasting) = (beta.clone(), Lasting::default());
        Ok(Self { groups, anchor, beta, converged: true, value, gradient, root, lasting })
    }

    /// The least lasso penalty that keeps the penalised groups at zero, while they are.
    pub fn steepest(&self) -> f64 {
        let penalised = self.groups.iter().filter(|group| group.weight > 0.0);
        penalised.map(|group| group.pull(&self.gradient)).fold(0.0, f64::max)
    }

    /// Carries on with other groups of the same loss.
    pub fn regroup(&mut self, loss: &dyn Loss, groups: Vec<Group>, beta: Vec<f64>) -> Result<()> {
        (self.value, self.gradient) = loss.evaluate(&beta)?;
        loss.write_root(&beta, &mut self.root)?;
        (self.groups, self.anchor, self.beta) = (groups, beta.clone(), beta);
        Ok(())
    }

    pub fn minimise(&mut self, loss: &dyn Loss, aim: Aim, monitor: &Monitor) -> Result<()> {
        let (Aim { penalty, tolerance }, mut last_distance) = (aim, f64::INFINITY);
        let curvature = loss.curvature();
        for _ in 0..200 {
            let (root, gradient, groups) = (&self.root, &self.gradient[..], &self.groups[..]);
            let quadratic = Quadratic { root, curvature, gradient, groups, penalty };
            let minimum =
                loss.step(&quadratic, &self.anchor, tolerance, &mut self.lasting, monitor)?;
            let distance = norm_squared(&minimum.image).sqrt();
            (self.beta, self.converged) = (minimum.beta, minimum.converged);
            if distance <= tolerance || !self.converged {
                return Ok(());
            }
            let Some((share, value, gradient)) = self.search_line(loss, penalty)? else { break };
            let is_stale = share < 1.0 || distance > 0.15 * last_distance;
            match curvature {
                Curvature::Constant | Curvature::Triangular => {}
                Curvature::Dear if !is_stale => self.update_root(&minimum.image, &gradient),
                _ => loss.write_root(&self.beta, &mut self.root)?,
            }
            last_distance = if is_stale { f64::INFINITY } else { distance };
            (self.anchor, self.value, self.gradient) = (self.beta.clone(), value, gradient);
            // The quadratic was the loss itself.
            if curvature == Curvature::Constant && share == 1.0 {
                return Ok(());
            }
        }
        (self.beta, self.converged) = (self.anchor.clone(), false);
        Ok(())
    }

    /// Pulls `beta` towards the anchor until it is no worse. Returns the share of the step that
    /// is left, and the loss and gradient there.
    fn search_line(
        &mut self,
        loss: &dyn Loss,
        penalty: Penalty,
    ) -> Result<Option<(f64, f64, Vec<f64>)>> {
        let before = self.value + penalty.value(&self.groups, &self.anchor);
        for halvings in 0..40 {
            let (value, gradient) = loss.evaluate(&self.beta)?;
            if value + penalty.value(&self.groups, &self.beta)
                <= before + 1e-12 * before.abs() + 1e-15
            {
                return Ok(Some((0.5f64.powi(halvings), value, gradient)));
            }
            self.beta.iter_mut().zip(&self.anchor).for_each(|(b, a)| *b = 0.5 * (*b + a));
        }
        Ok(None)
    }

    /// The BFGS update, in factored form, for the step to `beta` with this image.
    fn update_root(&mut self, image: &[f64], gradient: &[f64]) {
        let change = |j: usize| gradient[j] - self.gradient[j];
        let curvature: f64 =
            (0..gradient.len()).map(|j| change(j) * (self.beta[j] - self.anchor[j])).sum();
        if curvature > 0.0 {
            let stretch = (curvature / norm_squared(image)).sqrt();
            for j in 0..gradient.len() {
                let column = self.root.col_as_slice_mut(j);
                let miss = change(j) - stretch * dot(column, image);
                axpy(stretch * miss / curvature, image, column);
            }
        }
    }
}
