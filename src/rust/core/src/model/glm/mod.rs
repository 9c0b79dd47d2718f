//! Generalised linear models, as a [`Likelihood`].
//!
//! `bound` and `scout` rule moves out, and `minimum` fits the rest: from a warm start, or
//! from none, by `irls` or, where that fails, by `descent`.

mod bound;
mod descent;
mod family;
mod irls;
mod link;
mod minimum;
mod misfit;
mod problem;
mod profiled;
mod scout;
mod separation;

use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

pub use family::{Convexity, Distribution, Family, Point};
pub use irls::Control;
pub use link::Link;

use self::misfit::{Shape, improve_theta};
use self::problem::{Expansion, Observations, Problem};
use self::profiled::Profiled;
use self::scout::GlmScout;
use super::convex::{Convex, from_columns};
use super::newton::borrowed;
use super::{
    Health, Likelihood, Misfit, Reported, Sample, Scout, Solution, Specification, Start, Traits,
};
use crate::design::{ColumnSet, Design, LevelMeans};
use crate::{Monitor, Result};

/// Its sample must have weights. The extras are the linear predictor from which `glm()` starts,
/// and then any binomial trials that differ from the weights or, if rows are `pooled`, the sum of
/// squares within each and perhaps the deviance.
#[derive(Debug, Clone, Copy)]
pub struct Glm {
    pub family: Family,
    /// The link of the mean response.
    pub null_intercept: f64,
    pub control: Control,
    pub has_likelihood: bool,
    /// The dispersion is not known to be 1.
    pub has_dispersion: bool,
    /// Re-estimate the negative binomial's `theta` for each model that a search visits.
    pub estimates_theta: bool,
    pub pooled: Option<Pooled>,
}

/// What is known of the cases, where each row is the mean of some.
#[derive(Debug, Clone, Copy)]
pub struct Pooled {
    pub cases: usize,
    /// That of the cases about their rows' means.
    pub deviance: f64,
    /// Their misfit less their deviance.
    pub misfit: f64,
}

impl Glm {
    fn observations<'a>(&self, sample: Sample<'a>) -> Observations<'a> {
        Observations {
            response: sample.response,
            weights: sample.weights.expect("a GLM has weights"),
            offset: sample.offset,
            initial: sample.extras[0],
            trials: sample.extras.get(1).copied().filter(|_| self.pooled.is_none()),
            pooled: self.pooled.map(|pooled| (pooled, sample.extras[1])),
            null_intercept: self.null_intercept,
        }
    }
}

impl Specification for Glm {
    fn traits(&self, sample: Sample) -> Traits {
        use Distribution::*;
        let distribution = self.family.distribution;
        Traits {
            has_likelihood: self.has_likelihood,
            estimates_dispersion: matches!(distribution, Gaussian | Gamma | InverseGaussian),
            estimates_shape: self.estimates_theta,
            cases: self.pooled.map(|pooled| pooled.cases),
            uses_f_test: self.has_dispersion && !matches!(distribution, NegativeBinomial { .. }),
            is_table: distribution == Poisson
                || distribution == Binomial && sample.response.iter().any(|&y| 0.0 < y && y < 1.0),
        }
    }

    fn bind<'a>(
        &self,
        design: &'a Design<'a>,
        sample: Sample<'a>,
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a> {
        Arc::new(Problem::new(design, self.observations(sample), self, monitor))
    }

    fn deviance_within(&self, sample: Sample) -> f64 {
        sample.extras.get(2).map_or(0.0, |deviances| deviances.iter().sum())
    }

    fn can_absorb(&self, sample: Sample) -> bool {
        let is_unbounded = !matches!(self.family.link, Link::Power(_));
        let is_rounded = self.family.distribution == Distribution::Binomial
            && self.observations(sample).has_fractional_counts();
        is_unbounded && self.family.has_rates() && !self.estimates_theta && !is_rounded
    }

    fn row_loss(&self) -> Option<(Family, f64)> {
        Some((self.family, self.null_intercept))
    }
}

impl<'a> Problem<'a> {
    fn weighted<'w>(&'w self, weights: &'w [f64]) -> Problem<'w> {
        Problem { data: Observations { weights, ..self.data }, ..*self }
    }

    fn pearson_of(&self, row: usize, point: &Point) -> f64 {
        let gradient = point.gradient(self.data.response[row]);
        let within =
            self.data.pooled.map_or(0.0, |(_, squares)| squares[row] * point.ratio.powi(2));
        (self.data.weights[row] * gradient * gradient + within) / point.information().max(1e-300)
    }

    fn theta(&self) -> Option<f64> {
        let Distribution::NegativeBinomial { theta } = self.family.distribution else {
            return None;
        };
        Some(theta)
    }
}

impl Likelihood for Problem<'_> {
    fn design(&self) -> &Design<'_> {
        self.design
    }

    fn weights(&self) -> &[f64] {
        self.data.weights
    }

    fn cases(&self) -> (usize, f64) {
        self.data.pooled.map_or((self.design.count(), 0.0), |(own, _)| (own.cases, own.deviance))
    }

    fn level(&self) -> Vec<f64> {
        vec![self.data.null_intercept]
    }

    fn absorbing<'s>(&self, levels: &'s LevelMeans, term: usize) -> Option<Arc<dyn Likelihood + 's>>
    where
        Self: 's,
    {
        Some(Profiled::new(*self, levels, term).bound(self.design, self.data.weights, self.monitor))
    }

    fn deviance_floor(&self) -> f64 {
        self.deviance_floor
    }

    fn minimum(&self, columns: &[usize], terms: &[usize]) -> Result<(Solution, Reported)> {
        let (solution, mut reported) = self.least_deviance(columns, terms)?;
        if self.data.pooled.is_some() {
            reported.pearson = self.pearson(&solution)?;
        }
        Ok((solution, reported))
    }

    fn minimum_near(&self, columns: &[usize], start: &Start) -> Result<Option<Solution>> {
        // Where there may be several minima, the way to a model must not decide its fit.
        if self.is_small_and_bent() {
            return Ok(None);
        }
        self.refine(columns, start.coefficients.clone(), borrowed(start, self.monitor)?)
    }

    fn starts(&self, current: &Solution, neighbours: &[&[usize]]) -> Result<Vec<Option<Start>>> {
        self.bounded_starts(current, neighbours)
    }

    fn scout<'s>(&self) -> Option<Box<dyn Scout + 's>>
    where
        Self: 's,
    {
        let (rows, width) = (self.design.count(), self.design.layout.width());
        let pays = rows >= 4000 && rows >= 10 * width && width <= 3000;
        (pays && self.family.has_rates() && !self.estimates_theta)
            .then(|| Box::new(GlmScout::new(*self)) as _)
    }

    fn may_have_rival_minima(&self) -> bool {
        self.is_small_and_bent()
    }

    fn misfit(&self, solution: &Solution, as_reported: bool) -> Result<Misfit> {
        if let Some((Pooled { misfit, .. }, _)) = self.data.pooled {
            return Ok(Arc::new(move |deviance| deviance + misfit));
        }
        let distribution = self.family.distribution;
        let is_rounded =
            distribution == Distribution::Binomial && self.data.has_fractional_counts();
        let means = if is_rounded { self.means(solution)? } else { Vec::new() };
        let shape = Shape::new(distribution, &self.data, &means, solution.deviance, as_reported);
        let for_theta = 2.0 * f64::from(self.estimates_theta);
        Ok(Arc::new(move |deviance| shape.misfit(deviance) + for_theta))
    }

    fn reshaped<'s>(&self, solution: &Solution) -> Result<Option<Arc<dyn Likelihood + 's>>>
    where
        Self: 's,
    {
        let Some(old) = self.theta().filter(|_| self.estimates_theta) else { return Ok(None) };
        let theta = improve_theta(old, &self.data, &self.means(solution)?);
        let family =
            Family { distribution: Distribution::NegativeBinomial { theta }, ..self.family };
        Ok(((theta / old - 1.0).abs() >= 1e-7).then(|| Arc::new(Self { family, ..*self }) as _))
    }

    fn pearson(&self, solution: &Solution) -> Result<f64> {
        let add = |sum: &mut f64, row: usize, _, point: Point| *sum += self.pearson_of(row, &point);
        let set = self.design.select(solution.columns.clone());
        Ok(self.fold_rows(&set, &solution.coefficients, add)?.iter().sum())
    }

    fn health(&self, solution: &Solution) -> Result<Health> {
        Ok(Health {
            separating: self.separating_terms(solution)?,
            is_at_edge: self.is_at_edge(solution)?,
            theta: self.theta(),
            ..Health::default()
        })
    }

    fn group_slopes(
        &self,
        set: &ColumnSet,
        at: &[f64],
        groups: (&[u32], usize),
    ) -> Result<Mat<f64>> {
        let Expansion { curvatures, residuals, .. } = self.expand(set, at)?;
        let slopes = Vec::from_iter(
            curvatures.iter().zip(residuals).map(|(curvature, residual)| -curvature * residual),
        );
        Ok(from_columns(&self.design.group_sums(set, groups, &slopes)))
    }

    fn row_derivatives(&self, predictors: &[f64]) -> Option<(f64, Vec<f64>, Vec<f64>)> {
        let Observations { response, weights, offset, .. } = self.data;
        const CHUNK: usize = 4096;
        let (mut slopes, mut curvatures) =
            (vec![0.0; predictors.len()], vec![0.0; predictors.len()]);
        let fill = |(chunk, (slopes, curvatures)): (usize, (&mut [f64], &mut [f64]))| {
            let mut deviance = 0.0;
            for (row, (slope, curvature)) in
                (chunk * CHUNK..).zip(slopes.iter_mut().zip(curvatures))
            {
                let point = self
                    .family
                    .at(response[row], predictors[row] + offset.map_or(0.0, |offset| offset[row]));
                (*slope, *curvature) = (
                    weights[row] * point.gradient(response[row]),
                    weights[row] * point.information(),
                );
                deviance += weights[row] * point.deviance;
            }
            deviance
        };
        let deviances: Vec<f64> = (slopes.par_chunks_mut(CHUNK), curvatures.par_chunks_mut(CHUNK))
            .into_par_iter()
            .enumerate()
            .map(fill)
            .collect();
        Some((deviances.iter().sum(), slopes, curvatures))
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.weighted(weights).evaluate(set, at)
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        let problem = self.weighted(weights);
        problem.hessian(set, &problem.expand(set, at)?)
    }
}
