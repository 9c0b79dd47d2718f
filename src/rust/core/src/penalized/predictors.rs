//! Axes for a model with several linear predictors, or with coefficients of its own.
//!
//! Each axis has a coordinate for each predictor, and a group has them all. Predictors are taken
//! as classes against the first. The coordinates are orthonormal contrasts among all the classes,
//! so the penalty is the same whichever comes first. The model's own coefficients come last, free.

use std::ops::Range;

use super::axes::Axes;
use super::penalty::Group;
use crate::model::Arity;

pub struct PredictorAxes<'a> {
    pub axes: Axes<'a>,
    pub arity: Arity,
}

impl PredictorAxes<'_> {
    fn all(&self) -> Range<usize> {
        0..self.axes.grouping.places.len()
    }

    /// What a unit of Helmert's contrast `m` adds to `predictor`.
    fn mixing(&self, predictor: usize, m: usize) -> f64 {
        let (class, size) = (predictor + 1, m as f64 + 1.0);
        let contrast = if class <= m { -1.0 } else { f64::from(class == m + 1) * size };
        if self.arity.each == 1 { 1.0 } else { (contrast + 1.0) / (size * (size + 1.0)).sqrt() }
    }

    /// The groups, and a point to start from, given that of the constant alone.
    pub fn arrange(&self, level: &[f64]) -> (Vec<Group>, Vec<f64>) {
        let Arity { own, each } = self.arity;
        let widen = |Group { id, range, weight, sign }| Group {
            id: id * each,
            range: range.start * each..range.end * each,
            weight: weight * (each as f64).sqrt(),
            sign,
        };
        let mut groups = Vec::from_iter(self.axes.arrange(self.all()).into_iter().map(widen));
        let mut beta = vec![0.0; groups.last().map_or(0, |group| group.range.end)];
        if self.axes.grouping.intercept && each == 1 {
            beta[0] = level[own];
        }
        if own > 0 {
            let id = self.axes.grouping.columns.len() * each;
            groups.push(Group { id, range: beta.len()..beta.len() + own, weight: 0.0, sign: 0.0 });
            beta.extend(&level[..own]);
        }
        (groups, beta)
    }

    pub fn coefficients(&self, beta: &[f64]) -> Vec<f64> {
        let Arity { own, each } = self.arity;
        let (linear, own_part) = beta.split_at(beta.len() - own);
        let mut all = own_part.to_vec();
        all.resize(self.arity.count(self.axes.grouping.columns.len()), 0.0);
        for m in 0..each {
            let contrast = self.axes.coefficients(
                self.all(),
                &Vec::from_iter(linear.iter().skip(m).step_by(each).copied()),
            );
            for k in 0..each {
                let share = self.mixing(k, m);
                all[own + k..]
                    .iter_mut()
                    .step_by(each)
                    .zip(&contrast)
                    .for_each(|(sum, b)| *sum += share * b);
            }
        }
        all
    }

    /// From a gradient in the coefficients to one in the coordinates.
    pub fn project(&self, products: &[f64]) -> Vec<f64> {
        let on_axes = |products: &[f64]| {
            Vec::from_iter(self.all().flat_map(|group| self.axes.project(group, products)))
        };
        if self.arity == Arity::ONE {
            return on_axes(products);
        }
        let Arity { own, each } = self.arity;
        let contrast = |m: usize| {
            let mixed = |column: &[f64]| {
                column.iter().enumerate().map(|(k, x)| self.mixing(k, m) * x).sum()
            };
            on_axes(&Vec::from_iter(products[own..].chunks_exact(each).map(mixed)))
        };
        let contrasts = Vec::from_iter((0..each).map(contrast));
        let linear =
            (0..contrasts[0].len()).flat_map(|axis| contrasts.iter().map(move |own| own[axis]));
        linear.chain(products[..own].iter().copied()).collect()
    }
}
