//! The fit of last resort: Newton steps by orthogonal factorisation, each searched along its line,
//! so that the deviance only falls. Where the link lets a mean leave its range, a barrier that is
//! lowered in stages keeps the iterates inside, and they end as near the edge as the minimum is.

use super::irls::Working;
use super::{Point, Problem, Solution};
use crate::Result;
use crate::design::ColumnSet;
use crate::linalg::vector::axpy;

/// Without it, rows that are fitted exactly would leave steps free to go anywhere.
const LEAST_DAMPING: f64 = 1e-18;

/// `height * (u - 1 - log u)` for a row whose distance from an edge is a share `u` of `reach`.
#[derive(Clone, Copy)]
struct Barrier {
    edges: [f64; 2],
    reach: f64,
    height: f64,
}

impl Barrier {
    fn share(&self, eta: f64) -> (f64, f64) {
        let [below, above] = [eta - self.edges[0], self.edges[1] - eta];
        (below.min(above) / self.reach, if below < above { 1.0 } else { -1.0 })
    }

    /// The value and its two derivatives.
    fn at(&self, eta: f64) -> [f64; 3] {
        let (u, side) = self.share(eta);
        if u >= 1.0 {
            return [0.0; 3];
        }
        [u - 1.0 - u.ln(), side * (1.0 - u.recip()) / self.reach, (u * self.reach).powi(-2)]
            .map(|x| self.height * x)
    }
}

impl Problem<'_> {
    fn barrier(&self, height: f64) -> Option<Barrier> {
        let (edges, centre) = (self.family.edges()?, self.data.null_intercept);
        let reach = (centre - edges[0]).min(edges[1] - centre);
        Some(Barrier { edges, reach: if reach > 0.0 { reach } else { 1.0 }, height })
    }

    /// Whether some row's mean is at the edge of its range, where Newton steps stall.
    pub fn is_at_edge(&self, solution: &Solution) -> Result<bool> {
        let Some(barrier) = self.barrier(0.0) else { return Ok(false) };
        let set = self.design.select(solution.columns.clone());
        let touches = |any: &mut bool, _, eta, _| *any |= barrier.share(eta).0 < 1e-6;
        Ok(self.fold_rows(&set, &solution.coefficients, touches)?.contains(&true))
    }

    fn objective(&self, set: &ColumnSet, at: &[f64], barrier: Option<Barrier>) -> Result<f64> {
        let add = |sum: &mut f64, row: usize, eta, point: Point| {
            let extra = barrier.map_or(0.0, |barrier| barrier.at(eta)[0]);
            *sum += self.data.weights[row] * (point.deviance + 2.0 * extra);
        };
        Ok(self.fold_rows(set, at, add)?.iter().sum())
    }

    /// `typical` is the deviance of an average row, and `damping` is added to every curvature.
    fn quadratic(
        &self,
        set: &ColumnSet,
        at: &[f64],
        barrier: Option<Barrier>,
        [typical, damping]: [f64; 2],
    ) -> Result<Working> {
        let add = |part: &mut Working, row: usize, eta, point: Point| {
            let y = self.data.response[row];
            let [_, push, stiffness] = barrier.map_or([0.0; 3], |barrier| barrier.at(eta));
            let gradient = point.gradient(y);
            // A row on a straight stretch of its loss would have an endless residual.
            let least = 1e-8 * gradient * gradient / (point.deviance + typical);
            let curvature =
                self.family.observed_curvature(y, eta, &point).max(least) + stiffness + damping;
            part.weights.push(self.data.weights[row] * curvature);
            part.residuals.push(-(gradient + push) / curvature);
        };
        Ok(self.fold_rows(set, at, add)?.into_iter().reduce(Working::join).unwrap_or_default())
    }

    /// How much of the step to take, and the objective there; `None` if no length gains anything.
    fn search_line(
        along: impl Fn(f64) -> Result<f64>,
        [value, promise, negligible]: [f64; 3],
    ) -> Result<Option<(f64, f64)>> {
        let (mut length, mut lowest) = (1.0, along(1.0)?);
        while lowest.is_nan() || lowest > value - 0.1 * length * promise {
            length *= 0.5;
            if length * promise <= negligible {
                return Ok(None);
            }
            lowest = along(length)?;
        }
        // Towards a limit, a Newton step covers only a fixed part of the way.
        while length >= 1.0
            && let further = along(2.0 * length)?
            && further < lowest - negligible
        {
            (length, lowest) = (2.0 * length, further);
        }
        Ok(Some((length, lowest)))
    }

    /// Says whether it reached a minimum.
    fn slide(&self, set: &ColumnSet, at: &mut [f64], barrier: Option<Barrier>) -> Result<bool> {
        let weight: f64 = self.data.weights.iter().sum();
        let usual = self.family.at(0.5, self.data.null_intercept).information();
        let usual = if usual.is_normal() { usual } else { 1.0 };
        let (mut value, mut damping) = (self.objective(set, at, barrier)?, LEAST_DAMPING);
        for _ in 0..500 {
            let scales = [(value + self.deviance_floor) / weight, damping * usual];
            let Some(step) = self.step(&set.columns, &self.quadratic(set, at, barrier, scales)?)?
            else {
                break;
            };
            let negligible = 1e-13 * value + self.deviance_floor;
            let along = |length: f64| {
                let mut trial = at.to_vec();
                axpy(length, &step.change, &mut trial);
                self.objective(set, &trial, barrier)
            };
            if step.promise <= negligible {
                return Ok(true);
            }
            let found = Self::search_line(along, [value, step.promise, negligible])?;
            // Rounding hides whatever is left to gain.
            if found.is_none() && step.promise <= 1e5 * negligible {
                return Ok(true);
            }
            let (length, lowest) = found.unwrap_or((0.0, value));
            axpy(length, &step.change, at);
            value = lowest;
            damping = (damping * if length < 1e-3 { 1e3 } else { 1e-2 }).clamp(LEAST_DAMPING, 1e-4);
        }
        Ok(false)
    }

    /// `None` if the start is outside the family's domain.
    pub(super) fn descend(&self, set: &ColumnSet, mut at: Vec<f64>) -> Result<Option<Solution>> {
        let start = self.objective(set, &at, None)?;
        if !start.is_finite() {
            return Ok(None);
        }
        let typical = start / self.data.weights.iter().sum::<f64>();
        let converged = match self.barrier(0.0) {
            None => self.slide(set, &mut at, None)?,
            Some(barrier) => (1..=10).try_fold(false, |_, stage| {
                let height = typical * 0.1f64.powi(stage);
                self.slide(set, &mut at, Some(Barrier { height, ..barrier }))
            })?,
        };
        let deviance = self.objective(set, &at, None)?;
        Ok(Some(Solution { columns: set.columns.clone(), coefficients: at, deviance, converged }))
    }
}
