//! The multinomial logit: each class but the first has a linear predictor, its log odds against that.

use std::sync::Arc;

use faer::Mat;

use super::convex::{Convex, bordered, cross_products};
use super::{Arity, Likelihood, Sample, Specification, Traits};
use crate::design::{ColumnSet, Design};
use crate::linalg::Summary;
use crate::{Monitor, Result};

/// Its response is each row's class, from 0, and its weights count cases.
#[derive(Debug, Clone, Copy)]
pub struct Multinomial {
    pub classes: usize,
}

impl Specification for Multinomial {
    fn traits(&self, sample: Sample) -> Traits {
        Traits::plain(sample.cases())
    }

    fn arity(&self) -> Arity {
        Arity { own: 0, each: self.classes - 1 }
    }

    fn bind<'a>(
        &self,
        design: &'a Design<'a>,
        sample: Sample<'a>,
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a> {
        Choice { design, sample, each: self.classes - 1, monitor }.bound(
            design,
            sample.weights.expect("it has weights"),
            monitor,
        )
    }
}

struct Choice<'a> {
    design: &'a Design<'a>,
    sample: Sample<'a>,
    each: usize,
    monitor: &'a Monitor,
}

impl Choice<'_> {
    /// The deviance, and each row's chances of the classes after the first, side by side.
    fn chances(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> (f64, Vec<f64>) {
        let (mut chances, mut loss) = (self.design.product(set, self.arity().matrix(at)), 0.0);
        for ((etas, &y), weight) in
            chances.chunks_exact_mut(self.each).zip(self.sample.response).zip(weights)
        {
            let top = etas.iter().copied().fold(0.0, f64::max);
            let own = if y > 0.0 { etas[y as usize - 1] } else { 0.0 };
            etas.iter_mut().for_each(|eta| *eta = (*eta - top).exp());
            let total = (-top).exp() + etas.iter().sum::<f64>();
            etas.iter_mut().for_each(|odds| *odds /= total);
            loss += weight * (top - own + total.ln());
        }
        (2.0 * loss, chances)
    }

    /// Each row's weight, times what `value` makes of its chances and class.
    fn weighted(
        &self,
        weights: &[f64],
        chances: &[f64],
        value: impl Fn(&[f64], usize) -> f64,
    ) -> Vec<f64> {
        let rows = chances.chunks_exact(self.each).zip(self.sample.response).zip(weights);
        rows.map(|((chances, &y), weight)| weight * value(chances, y as usize)).collect()
    }

    fn slopes(&self, weights: &[f64], chances: &[f64], k: usize) -> Vec<f64> {
        self.weighted(weights, chances, |chances, class| chances[k] - f64::from(class == k + 1))
    }

    fn gradient(&self, weights: &[f64], set: &ColumnSet, chances: &[f64]) -> Result<Vec<f64>> {
        let mut gradient = vec![0.0; set.columns.len() * self.each];
        for k in 0..self.each {
            let own =
                self.design.inner_products(set, &self.slopes(weights, chances, k), self.monitor)?;
            gradient
                .iter_mut()
                .skip(k)
                .step_by(self.each)
                .zip(own)
                .for_each(|(slot, slope)| *slot = slope);
        }
        Ok(gradient)
    }
}

impl Convex for Choice<'_> {
    fn arity(&self) -> Arity {
        Arity { own: 0, each: self.each }
    }

    fn cases(&self) -> (usize, f64) {
        (self.sample.cases(), 0.0)
    }

    fn level(&self) -> Vec<f64> {
        vec![0.0; self.each]
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (deviance, chances) = self.chances(weights, set, at);
        Ok((deviance, self.gradient(weights, set, &chances)?))
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        self.monitor.reserve(4.0 * (at.len() as f64).powi(2))?;
        let (chances, each, size) =
            (self.chances(weights, set, at).1, self.each, set.columns.len());
        let mut hessian = Mat::zeros(at.len() + 1, at.len() + 1);
        for (a, b) in (0..each).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let sizes = self.weighted(weights, &chances, |own, _| {
                own[a] * if a == b { 1.0 - own[a] } else { own[b] }
            });
            let (block, sign) = (
                cross_products(self.design, set, &sizes, self.monitor)?,
                if a == b { 1.0 } else { -1.0 },
            );
            for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                hessian[(i * each + a, j * each + b)] = sign * block[(i, j)];
                hessian[(j * each + b, i * each + a)] = sign * block[(i, j)];
            }
        }
        Ok(bordered(hessian, &self.gradient(weights, set, &chances)?))
    }

    fn group_slopes(&self, set: &ColumnSet, at: &[f64], groups: (&[u32], usize)) -> Mat<f64> {
        let weights = self.sample.weights.expect("it has weights");
        let chances = self.chances(weights, set, at).1;
        let sums = Vec::from_iter(
            (0..self.each)
                .map(|k| self.design.group_sums(set, groups, &self.slopes(weights, &chances, k))),
        );
        Mat::from_fn(groups.1, at.len(), |group, j| sums[j % self.each][j / self.each][group])
    }

    fn rate(&self, _: &[f64], _: &[f64], change: Summary) -> f64 {
        change.max.max(0.0) - change.min.min(0.0)
    }
}
