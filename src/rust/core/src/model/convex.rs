//! The [`Likelihood`] of any smooth convex loss: Newton steps, bounds, and a test for coefficients
//! that run off to infinity. A kind of model supplies the loss and its derivatives.

use std::sync::Arc;

use faer::Mat;

use super::neighbourhood::{Moments, Neighbourhood, Proposal, gather};
use super::newton::{Effort, borrowed, factorise, newton, with_ridge};
use super::{Arity, Health, Likelihood, Misfit, Reported, Solution, Start};
use crate::design::{ColumnSet, Design, Predictor};
use crate::linalg::cholesky::duals;
use crate::linalg::parallel::Strips;
use crate::linalg::vector::{extremes, norm_squared};
use crate::linalg::{Scaling, Summary};
use crate::regression::Regression;
use crate::regression::gram::gram;
use crate::{Error, Monitor, Result};

const EFFORT: Effort = Effort { patience: 0.1, halvings: 40 };

/// Its methods are those of [`Likelihood`], unless they say otherwise.
pub trait Convex: Send + Sync + Sized {
    fn arity(&self) -> Arity {
        Arity::ONE
    }

    fn parameters(&self, columns: usize) -> usize {
        self.arity().count(columns)
    }

    fn cases(&self) -> (usize, f64);

    fn level(&self) -> Vec<f64>;

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)>;

    /// The Hessian of half the deviance, bordered by minus the gradient.
    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>>;

    fn group_slopes(&self, set: &ColumnSet, at: &[f64], groups: (&[u32], usize)) -> Mat<f64>;

    fn row_derivatives(&self, _predictors: &[f64]) -> Option<(f64, Vec<f64>, Vec<f64>)> {
        None
    }

    /// The largest rate of convexity times the change, for a `step` from `at` that moves the linear
    /// predictors by `change`. See [`super::neighbourhood`].
    fn rate(&self, at: &[f64], step: &[f64], change: Summary) -> f64;

    fn misfit(&self, _solution: &Solution, _as_reported: bool) -> Result<Misfit> {
        Ok(Arc::new(|deviance| deviance))
    }

    /// The working weights and Pearson's statistic, where the model has them.
    fn working(&self, _set: &ColumnSet, _at: &[f64]) -> (Vec<f64>, f64) {
        (Vec::new(), 0.0)
    }

    /// Adds what the columns do not give to the linear predictors.
    fn complete(&self, _predictors: &mut [f64]) {}

    /// Terms that are known to have an infinite coefficient, beside those of the columns.
    fn separating(&self) -> Vec<usize> {
        Vec::new()
    }

    fn bound<'a>(
        self,
        design: &'a Design<'a>,
        weights: &'a [f64],
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a>
    where
        Self: 'a,
    {
        let floor = 1e-14 * weights.iter().sum::<f64>();
        Arc::new(Bound { loss: self, design, weights, floor, monitor })
    }
}

/// The Hessian for a loss that ignores the constant, which is its first column.
pub fn ignoring_constant(mut hessian: Mat<f64>) -> Mat<f64> {
    let size = hessian[(0, 0)].max(1.0);
    hessian.row_mut(0).fill(0.0);
    hessian.col_mut(0).fill(0.0);
    hessian[(0, 0)] = size;
    hessian
}

/// The matrix with these columns.
pub fn from_columns(columns: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(columns.first().map_or(0, Vec::len), columns.len(), |i, j| columns[j][i])
}

/// `X' W X` for weights that are not negative, bordered by a column that means nothing.
pub fn cross_products(
    design: &Design,
    set: &ColumnSet,
    weights: &[f64],
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    gram(
        &Regression { design, response: weights, weights: Some(weights), scaling: Scaling::NONE },
        set,
        monitor,
    )
}

/// Makes minus the `gradient` the last row and column.
pub fn bordered(mut hessian: Mat<f64>, gradient: &[f64]) -> Mat<f64> {
    for (j, slope) in gradient.iter().enumerate() {
        (hessian[(j, gradient.len())], hessian[(gradient.len(), j)]) = (-slope, -slope);
    }
    hessian
}

struct Bound<'a, C> {
    loss: C,
    design: &'a Design<'a>,
    weights: &'a [f64],
    floor: f64,
    monitor: &'a Monitor,
}

impl<C: Convex> Bound<'_, C> {
    fn cold_start(&self, columns: &[usize]) -> Vec<f64> {
        let mut start = if columns.first() == Some(&0) { self.level() } else { Vec::new() };
        start.resize(self.arity().count(columns.len()), 0.0);
        start
    }

    /// The extremes of each step's change in the linear predictors.
    fn changes(&self, set: &ColumnSet, steps: &[&[f64]]) -> Result<Vec<Summary>> {
        let (arity, outputs) = (self.arity(), steps.len() * self.arity().each);
        let entry = |i: usize, j: usize| arity.matrix(steps[j / arity.each])[(i, j % arity.each)];
        let predictor = Predictor::new(
            self.design,
            set,
            Mat::from_fn(set.columns.len(), outputs, entry).as_ref(),
        );
        let start = || (vec![f64::INFINITY; outputs], vec![f64::NEG_INFINITY; outputs]);
        let parts = Strips::light(self.design.count()).fold(
            self.monitor,
            start,
            |(least, most), range| {
                let mut changes = vec![0.0; range.len() * outputs];
                predictor.add_to(range, &mut changes);
                for row in changes.chunks_exact(outputs.max(1)) {
                    least
                        .iter_mut()
                        .zip(row)
                        .for_each(|(own, &d)| *own = if d < *own { d } else { *own });
                    most.iter_mut()
                        .zip(row)
                        .for_each(|(own, &d)| *own = if d > *own { d } else { *own });
                }
            },
        )?;
        let of_step = |j: usize| {
            let own = j * arity.each..(j + 1) * arity.each;
            extremes(&Vec::from_iter(
                parts.iter().flat_map(|part| [&part.0[own.clone()], &part.1[own.clone()]].concat()),
            ))
        };
        Ok((0..steps.len()).map(of_step).collect())
    }

    fn batch_starts(
        &self,
        current: &Solution,
        set: &ColumnSet,
        batch: Vec<Vec<usize>>,
    ) -> Result<Vec<Option<Start>>> {
        let mut at = current.coefficients.clone();
        at.resize(self.arity().count(set.columns.len()), 0.0);
        let hessian = Arc::new(self.curvature(self.weights, set, &at)?);
        let Some(around) = Neighbourhood::new(self.monitor, current, hessian)? else {
            return Ok(batch.iter().map(|_| None).collect());
        };
        let batch = Vec::from_iter(batch.into_iter().map(|places| self.arity().places(places)));
        let proposals: Vec<Option<Proposal>> =
            batch.iter().map(|places| around.propose(places)).collect::<Result<_>>()?;
        let steps = Vec::from_iter(proposals.iter().flatten().map(|own| &own.step[..]));
        let mut changes = self.changes(set, &steps)?.into_iter();
        let start = |(proposal, places): (&Option<Proposal>, Vec<usize>)| {
            let proposal = proposal.as_ref()?;
            let moments = Moments::at_most(
                proposal.curvature,
                self.loss.rate(&at, &proposal.step, changes.next()?),
            );
            let bound =
                Moments::bound(Some(moments), proposal, [current.deviance, self.floor], true);
            Some(around.start(proposal, places, bound))
        };
        Ok(proposals.iter().zip(batch).map(start).collect())
    }

    /// Each coefficient's Newton step and variance.
    fn outlook(&self, set: &ColumnSet, at: &[f64]) -> Result<Vec<(f64, f64)>> {
        let hessian = self.curvature(self.weights, set, at)?;
        let Some(factor) = factorise(hessian.submatrix(0, 0, at.len(), at.len()), self.monitor)?
        else {
            return Ok(vec![(0.0, f64::NAN); at.len()]);
        };
        let (mut step, duals) =
            (hessian.col_as_slice(at.len())[..at.len()].to_vec(), duals(factor.upper.as_ref()));
        factor.solve(&mut step);
        Ok((0..at.len()).map(|j| (step[j], norm_squared(duals.col_as_slice(j)))).collect())
    }
}

impl<C: Convex> Likelihood for Bound<'_, C> {
    fn design(&self) -> &Design<'_> {
        self.design
    }

    fn weights(&self) -> &[f64] {
        self.weights
    }

    fn cases(&self) -> (usize, f64) {
        self.loss.cases()
    }

    fn arity(&self) -> Arity {
        self.loss.arity()
    }

    fn level(&self) -> Vec<f64> {
        self.loss.level()
    }

    fn predictors(&self, solution: &Solution) -> Result<Vec<f64>> {
        let set = self.design.select(solution.columns.clone());
        let mut predictors = self.design.product(&set, self.arity().matrix(&solution.coefficients));
        self.loss.complete(&mut predictors);
        Ok(predictors)
    }

    fn parameters(&self, columns: usize) -> usize {
        self.loss.parameters(columns)
    }

    fn deviance_floor(&self) -> f64 {
        self.floor
    }

    fn minimum(&self, columns: &[usize], terms: &[usize]) -> Result<(Solution, Reported)> {
        let found = newton(self, (columns, self.cold_start(columns)), None, EFFORT, self.monitor)?;
        let mut solution = found.ok_or_else(|| Error::InvalidStart { terms: terms.to_vec() })?;
        // The deviance settles while the coefficients have only half their digits.
        let set = self.design.select(columns.to_vec());
        let steps = self.outlook(&set, &solution.coefficients)?;
        if steps.iter().all(|own| own.0.abs() < 1e-2) {
            solution.coefficients.iter_mut().zip(steps).for_each(|(b, own)| *b += own.0);
        }
        let (weights, pearson) = self.loss.working(&set, &solution.coefficients);
        Ok((solution.clone(), Reported { solution, weights, pearson }))
    }

    fn minimum_near(&self, columns: &[usize], start: &Start) -> Result<Option<Solution>> {
        let (from, effort) =
            ((columns, start.coefficients.clone()), Effort { halvings: 8, ..EFFORT });
        Ok(newton(self, from, borrowed(start, self.monitor)?, effort, self.monitor)?
            .filter(|own| own.converged))
    }

    fn starts(&self, current: &Solution, neighbours: &[&[usize]]) -> Result<Vec<Option<Start>>> {
        let mut starts = Vec::with_capacity(neighbours.len());
        while starts.len() < neighbours.len() {
            let (set, batch) = gather(
                self.design,
                current,
                &neighbours[starts.len()..],
                (4 * current.columns.len()).max(64),
            );
            starts.extend(self.batch_starts(current, &set, batch)?);
        }
        Ok(starts)
    }

    fn misfit(&self, solution: &Solution, as_reported: bool) -> Result<Misfit> {
        self.loss.misfit(solution, as_reported)
    }

    fn pearson(&self, solution: &Solution) -> Result<f64> {
        Ok(self
            .loss
            .working(&self.design.select(solution.columns.clone()), &solution.coefficients)
            .1)
    }

    /// On the way to infinity, Newton steps stay long however little they gain, and information fades.
    fn health(&self, Solution { columns, coefficients, .. }: &Solution) -> Result<Health> {
        let (set, Arity { own, each }) = (self.design.select(columns.clone()), self.arity());
        let (now, first) =
            (self.outlook(&set, coefficients)?, self.outlook(&set, &self.cold_start(columns))?);
        let runs_off = |&j: &usize| now[j].0.abs() > 0.05 || now[j].1 > 1e6 * first[j].1;
        let running = (own..coefficients.len()).filter(runs_off).map(|j| columns[(j - own) / each]);
        let mut separating = self.loss.separating();
        separating.extend(
            running.filter(|&column| column != 0).map(|column| self.design.layout.term_of(column)),
        );
        separating.sort_unstable();
        separating.dedup();
        Ok(Health { separating, ..Health::default() })
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.loss.slope(weights, set, at)
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        self.loss.curvature(weights, set, at).map(with_ridge)
    }

    fn group_slopes(
        &self,
        set: &ColumnSet,
        at: &[f64],
        groups: (&[u32], usize),
    ) -> Result<Mat<f64>> {
        Ok(self.loss.group_slopes(set, at, groups))
    }

    fn row_derivatives(&self, predictors: &[f64]) -> Option<(f64, Vec<f64>, Vec<f64>)> {
        self.loss.row_derivatives(predictors)
    }
}
