//! Proportional odds: `logit P(y <= k) = t[k] - eta`, where `t[0]` is 0 and the other thresholds are
//! the model's own coefficients.
//!
//! A class's chance is `s(t[k] - eta) s(eta - t[k - 1]) (1 - exp(t[k - 1] - t[k]))`, for the logistic
//! function `s`. So the loss is two logistic ones for each row, and one for each gap.

use std::sync::Arc;

use faer::Mat;

use super::convex::{Convex, bordered, cross_products, from_columns};
use super::glm::{Distribution, Family, Link};
use super::{Arity, Likelihood, Sample, Specification, Traits};
use crate::design::{ColumnSet, Design};
use crate::linalg::Summary;
use crate::{Monitor, Result};

const LOGISTIC: Family = Family { distribution: Distribution::Binomial, link: Link::Logit };

/// Its response is each row's class, from 0, and its weights count cases.
#[derive(Debug, Clone, Copy)]
pub struct Ordinal {
    pub classes: usize,
}

impl Specification for Ordinal {
    fn traits(&self, sample: Sample) -> Traits {
        Traits::plain(sample.cases())
    }

    fn arity(&self) -> Arity {
        Arity { own: self.classes - 2, each: 1 }
    }

    fn bind<'a>(
        &self,
        design: &'a Design<'a>,
        sample: Sample<'a>,
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a> {
        let classes = sample.response.iter().map(|&y| y as u32).collect();
        Odds { design, sample, classes, count: self.classes, monitor }.bound(
            design,
            sample.weights.expect("it has weights"),
            monitor,
        )
    }
}

struct Odds<'a> {
    design: &'a Design<'a>,
    sample: Sample<'a>,
    classes: Vec<u32>,
    count: usize,
    monitor: &'a Monitor,
}

/// Each row's derivatives in the thresholds below and above its class.
struct Rows {
    deviance: f64,
    slopes: [Vec<f64>; 2],
    curvatures: [Vec<f64>; 2],
}

/// The loss `-log(1 - exp(-gap))`, and its two derivatives. NaN unless the gap is positive.
fn gap_loss(gap: f64) -> [f64; 3] {
    let slope = -gap.exp_m1().recip();
    [if gap > 0.0 { -(-(-gap).exp_m1()).ln() } else { f64::NAN }, slope, slope * (slope - 1.0)]
}

fn both([below, above]: &[Vec<f64>; 2], sign: f64) -> Vec<f64> {
    below.iter().zip(above).map(|(a, b)| sign * (a + b)).collect()
}

impl Odds<'_> {
    fn thresholds(&self, at: &[f64]) -> Vec<f64> {
        [&[0.0], &at[..self.count - 2]].concat()
    }

    /// Each class's weight. A trace keeps the thresholds of an empty one in order.
    fn class_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; self.count];
        self.classes
            .iter()
            .zip(weights)
            .for_each(|(&class, weight)| totals[class as usize] += weight);
        let least = 1e-9 * totals.iter().sum::<f64>();
        totals.into_iter().map(|total| if total > 0.0 { total } else { least }).collect()
    }

    fn rows(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Rows {
        let (etas, thresholds) =
            (self.design.product(set, self.arity().matrix(at)), self.thresholds(at));
        let none = || [vec![0.0; etas.len()], vec![0.0; etas.len()]];
        let mut rows = Rows { deviance: 0.0, slopes: none(), curvatures: none() };
        for (row, (&class, &weight)) in
            self.classes.iter().zip(weights).enumerate().filter(|own| *own.1.1 > 0.0)
        {
            let eta = etas[row] + self.sample.offset.map_or(0.0, |offset| offset[row]);
            for side in 0..2 {
                if let Some(threshold) = thresholds.get((class as usize + side).wrapping_sub(1)) {
                    let point = LOGISTIC.at(side as f64, threshold - eta);
                    rows.deviance += weight * point.deviance;
                    rows.slopes[side][row] = weight * point.gradient(side as f64);
                    rows.curvatures[side][row] = weight * point.slope;
                }
            }
        }
        rows
    }

    /// Calls `add` with each row's values by side, and the coefficient of the threshold there.
    fn by_threshold(&self, values: &[Vec<f64>; 2], mut add: impl FnMut(usize, usize, f64)) {
        for (side, values) in values.iter().enumerate() {
            for (row, (&class, &value)) in self.classes.iter().zip(values).enumerate() {
                if (2..self.count).contains(&(class as usize + side)) {
                    add(row, class as usize + side - 2, value);
                }
            }
        }
    }

    /// For the gap under each of the model's own thresholds, its weighted [`gap_loss`].
    fn gaps(&self, weights: &[f64], at: &[f64]) -> Vec<[f64; 3]> {
        let (thresholds, totals) = (self.thresholds(at), self.class_weights(weights));
        thresholds
            .array_windows()
            .zip(&totals[1..])
            .map(|([low, high], total)| gap_loss(high - low).map(|x| total * x))
            .collect()
    }

    fn gradient(&self, set: &ColumnSet, rows: &Rows, gaps: &[[f64; 3]]) -> Result<Vec<f64>> {
        let mut own = Vec::from_iter(
            (0..gaps.len()).map(|k| gaps[k][1] - gaps.get(k + 1).map_or(0.0, |next| next[1])),
        );
        self.by_threshold(&rows.slopes, |_, k, slope| own[k] += slope);
        Ok([own, self.design.inner_products(set, &both(&rows.slopes, -1.0), self.monitor)?]
            .concat())
    }
}

impl Convex for Odds<'_> {
    fn arity(&self) -> Arity {
        Arity { own: self.count - 2, each: 1 }
    }

    fn cases(&self) -> (usize, f64) {
        (self.sample.cases(), 0.0)
    }

    fn level(&self) -> Vec<f64> {
        let totals = self.class_weights(self.sample.weights.expect("it has weights"));
        let log_odds = |k: usize| {
            (totals[..=k].iter().sum::<f64>() / totals[k + 1..].iter().sum::<f64>()).ln()
        };
        (1..self.count - 1).map(|k| log_odds(k) - log_odds(0)).chain([-log_odds(0)]).collect()
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (rows, gaps) = (self.rows(weights, set, at), self.gaps(weights, at));
        Ok((
            rows.deviance + 2.0 * gaps.iter().map(|gap| gap[0]).sum::<f64>(),
            self.gradient(set, &rows, &gaps)?,
        ))
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        let (rows, gaps) = (self.rows(weights, set, at), self.gaps(weights, at));
        let (own, mut hessian) = (gaps.len(), Mat::zeros(at.len() + 1, at.len() + 1));
        let linear = cross_products(self.design, set, &both(&rows.curvatures, 1.0), self.monitor)?;
        hessian.submatrix_mut(own, own, linear.nrows(), linear.ncols()).copy_from(linear);
        for (side, curvatures) in rows.curvatures.iter().enumerate() {
            for (j, sums) in
                (own..).zip(self.design.group_sums(set, (&self.classes, self.count), curvatures))
            {
                for k in 0..own {
                    hessian[(k, j)] -= sums[k + 2 - side];
                    hessian[(j, k)] = hessian[(k, j)];
                }
            }
        }
        self.by_threshold(&rows.curvatures, |_, k, curvature| hessian[(k, k)] += curvature);
        for (k, &[_, _, curvature]) in gaps.iter().enumerate() {
            hessian[(k, k)] += curvature;
            if k > 0 {
                hessian[(k - 1, k - 1)] += curvature;
                (hessian[(k, k - 1)], hessian[(k - 1, k)]) = (-curvature, -curvature);
            }
        }
        Ok(bordered(hessian, &self.gradient(set, &rows, &gaps)?))
    }

    fn group_slopes(&self, set: &ColumnSet, at: &[f64], groups: (&[u32], usize)) -> Mat<f64> {
        let (weights, thresholds) =
            (self.sample.weights.expect("it has weights"), self.thresholds(at));
        let mut slopes = self.rows(weights, set, at).slopes;
        let linear = self.design.group_sums(set, groups, &both(&slopes, -1.0));
        for (row, &class) in self
            .classes
            .iter()
            .enumerate()
            .filter(|own| (1..self.count - 1).contains(&(*own.1 as usize)))
        {
            let slope = weights[row]
                * gap_loss(thresholds[class as usize] - thresholds[class as usize - 1])[1];
            (slopes[0][row], slopes[1][row]) = (slopes[0][row] - slope, slopes[1][row] + slope);
        }
        let mut own = vec![vec![0.0; groups.1]; self.count - 2];
        self.by_threshold(&slopes, |row, k, slope| own[k][groups.0[row] as usize] += slope);
        from_columns(&[own, linear].concat())
    }

    /// A logistic loss has a rate of at most 1, and a gap's is `coth(gap / 2)`.
    fn rate(&self, at: &[f64], step: &[f64], change: Summary) -> f64 {
        let (thresholds, moves) = (self.thresholds(at), self.thresholds(step));
        let of_rows = moves.iter().map(|own| (own - change.min).max(change.max - own));
        let of_gaps = (1..moves.len()).map(|k| {
            (moves[k] - moves[k - 1]).abs() / (0.5 * (thresholds[k] - thresholds[k - 1])).tanh()
        });
        of_rows.chain(of_gaps).fold(0.0, f64::max)
    }
}
