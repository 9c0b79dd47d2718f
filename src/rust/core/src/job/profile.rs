//! Profile-likelihood limits: how far a coefficient can go before the deviance has risen by so much.

use rayon::prelude::*;

use super::Data;
use crate::design::ColumnSet;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::vector::{axpy, dot};
use crate::model::Likelihood;
use crate::{Monitor, Result};

struct Profile<'p> {
    likelihood: &'p dyn Likelihood,
    set: ColumnSet,
    best: Vec<f64>,
    least: f64,
    rise: f64,
    monitor: &'p Monitor,
}

impl Profile<'_> {
    fn factor(&self, at: &[f64]) -> Result<Option<Cholesky>> {
        let hessian = self.likelihood.curvature(self.likelihood.weights(), &self.set, at)?;
        let cholesky =
            Cholesky::new(hessian.submatrix(0, 0, at.len(), at.len()), 0.0, self.monitor)?;
        Ok((cholesky.kept.len() == at.len()).then_some(cholesky))
    }

    /// The rise in deviance, and the gradient of half of it.
    fn slope(&self, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (deviance, gradient) =
            self.likelihood.slope(self.likelihood.weights(), &self.set, at)?;
        Ok((deviance - self.least, gradient))
    }

    /// The most that `direction' b` can be; NaN if nothing limits it. Each step goes to where that
    /// would be if the deviance were quadratic.
    fn limit(&self, direction: &[f64], first: &Cholesky) -> Result<f64> {
        let (mut at, mut renewed, mut last_length) = (self.best.clone(), None, f64::INFINITY);
        let (mut rise, mut gradient) = (0.0, vec![0.0; at.len()]);
        for _ in 0..100 {
            let [mut ahead, mut back] = [direction.to_vec(), gradient.clone()];
            for own in [&mut ahead, &mut back] {
                renewed.as_ref().unwrap_or(first).solve(own);
            }
            let room = self.rise - rise + dot(&gradient, &back);
            let force = (room.max(0.0) / dot(direction, &ahead)).sqrt();
            let mut step = Vec::from_iter(ahead.iter().zip(&back).map(|(a, b)| force * a - b));
            let length = force * dot(direction, &step) - dot(&gradient, &step);
            if length < 1e-11 * self.rise {
                return Ok(dot(direction, &at) + dot(direction, &step));
            }
            let allowed = rise.max(3.0 * self.rise);
            for _ in 0..60 {
                let mut trial = at.clone();
                axpy(1.0, &step, &mut trial);
                if let next = self.slope(&trial)?
                    && next.0 <= allowed
                {
                    (at, (rise, gradient)) = (trial, next);
                    break;
                }
                step.iter_mut().for_each(|x| *x *= 0.5);
            }
            if length > 0.1 * last_length {
                renewed = self.factor(&at)?;
            }
            last_length = length;
        }
        Ok(f64::NAN)
    }
}

/// The lower and upper limits of the coefficients at `places` in the model with all the terms.
pub fn profile(data: &Data, places: &[usize], rise: f64, monitor: &Monitor) -> Result<Vec<f64>> {
    data.prepare(false, monitor, |workspace| {
        let (design, all) = (workspace.design, data.layout.model_columns(&data.layout.terms.all()));
        let model = workspace.into_model(&data.layout.terms.all())?;
        let likelihood = data.bind(design, monitor).expect("least squares needs no profile");
        let found = model.coefficients(None)?.expect("a likelihood has coefficients");
        let (set, least) =
            (design.select(found.columns), model.fit().deviance - likelihood.cases().1);
        let profile =
            Profile { likelihood: &*likelihood, set, best: found.values, least, rise, monitor };
        let first = profile.factor(&profile.best)?;
        let limit = |index: usize| {
            let (column, sign) = (all[places[index / 2]], [-1.0, 1.0][index % 2]);
            let share = |&other: &usize| match (other == column, column) {
                (true, _) => sign * design.scaling(other).scale,
                (false, 0) => -sign * design.scaling(other).offset(),
                _ => 0.0,
            };
            let direction = Vec::from_iter(profile.set.columns.iter().map(share));
            match &first {
                Some(first) if profile.set.columns.contains(&column) => {
                    Ok(sign * profile.limit(&direction, first)?)
                }
                _ => Ok(f64::NAN),
            }
        };
        (0..2 * places.len()).into_par_iter().map(limit).collect()
    })
}
