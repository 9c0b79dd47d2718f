//! A candidate's best shape, and its effects, from the sums in its bins.

use super::credibility::shrink;
use super::partition::{Rules, partition};
use super::{Bin, Candidate, ENTRY, EVIDENCE, Form, GROUP_PRICE, PRICE, Shape, mean_effect};
use crate::linalg::cholesky::Cholesky;
use crate::linalg::{Mat, MatRef};
use crate::{Monitor, Result};

impl Candidate<'_> {
    fn known<'b>(&self, bins: &'b [Bin]) -> &'b [Bin] {
        &bins[..self.bins - usize::from(self.has_missing)]
    }

    /// Also returns what it earns, less what it costs.
    pub(super) fn choose(
        &self,
        bins: &[Bin],
        least: f64,
        monitor: &Monitor,
    ) -> Result<(Shape, f64)> {
        let (known, mut shape) = (self.known(bins), Shape::default());
        let price = if matches!(self.form, Form::Groups) { GROUP_PRICE } else { PRICE };
        let rules =
            Rules { price, least, sign: self.sign, must_cut: self.is_fixed && !self.has_missing };
        let own = match &self.form {
            Form::Bands => {
                let worth;
                (shape.groups, worth) = partition(known, &rules);
                // Two bins leave no cut to search for.
                worth - ENTRY * if known.len() > 2 { 1.0 } else { 0.1 }
            }
            Form::Groups => {
                let mut levels = known.to_vec();
                let evidence = shrink(&mut levels);
                if evidence < EVIDENCE && self.is_fixed {
                    levels.copy_from_slice(known);
                }

                let mut order = Vec::from_iter(0..levels.len());
                order.sort_by(|&a, &b| levels[a].credible.total_cmp(&levels[b].credible));
                let (bands, worth) =
                    partition(&Vec::from_iter(order.iter().map(|&i| levels[i])), &rules);
                shape.groups = vec![0; levels.len()];
                order.into_iter().zip(bands).for_each(|(level, band)| shape.groups[level] = band);
                (worth + GROUP_PRICE).min(evidence) - EVIDENCE
            }
            Form::Curves(curves) => {
                let (mean, mut best) = (mean_effect(known.iter()), f64::NEG_INFINITY);
                for (index, &(basis, price)) in curves.iter().enumerate() {
                    let fitted = curve(basis, known, monitor)?;
                    let worth = known
                        .iter()
                        .zip(&fitted)
                        .map(|(bin, fit)| bin.information * (fit - mean).powi(2))
                        .sum::<f64>()
                        - price;
                    if worth > best
                        && fitted.array_windows().all(|[a, b]| (b - a) * self.sign >= 0.0)
                    {
                        (best, shape.curve) = (worth, index);
                    }
                }
                best
            }
        };
        let is_flat = own <= 0.0 && !(self.is_fixed && !self.has_missing && (own.is_finite()));
        let of_missing = if self.has_missing {
            let (missing, rest) =
                (bins[self.bins - 1], known.iter().map(|bin| bin.information).sum::<f64>());
            (missing.effect - mean_effect(known.iter())).powi(2)
                / (missing.information.recip() + rest.recip())
                - PRICE
                - 0.1 * ENTRY
        } else {
            0.0
        };
        let is_cut =
            shape.groups.iter().any(|&group| group > 0) || matches!(self.form, Form::Curves(_));
        if is_flat || !is_cut {
            shape = Shape { groups: vec![0; known.len()], ..Shape::default() };
        }
        shape.is_kept =
            (is_cut && !is_flat) || (self.has_missing && (of_missing > 0.0 || self.is_fixed));
        Ok((shape, own.max(0.0) + of_missing.max(0.0)))
    }

    /// Each bin's effect under a shape. A term that is not kept still carries a constant.
    pub(super) fn effects(
        &self,
        shape: &Shape,
        bins: &[Bin],
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        if !shape.is_kept {
            return Ok(vec![mean_effect(bins.iter()); self.bins]);
        }
        let known = self.known(bins);
        let mut effects = match &self.form {
            Form::Curves(curves) if shape.groups.is_empty() => {
                curve(curves[shape.curve].0, known, monitor)?
            }
            _ => {
                let mean = |group: usize| {
                    mean_effect(
                        known
                            .iter()
                            .zip(&shape.groups)
                            .filter(|own| *own.1 == group)
                            .map(|own| own.0),
                    )
                };
                let means =
                    Vec::from_iter((0..=shape.groups.iter().copied().max().unwrap_or(0)).map(mean));
                shape.groups.iter().map(|&group| means[group]).collect()
            }
        };
        effects.extend(bins[known.len()..].iter().map(|missing| missing.effect));
        Ok(effects)
    }
}

/// The weighted least-squares fit of the effects on a `basis` that spans the constant.
fn curve(basis: MatRef<f64>, bins: &[Bin], monitor: &Monitor) -> Result<Vec<f64>> {
    let weighted =
        Mat::from_fn(bins.len(), basis.ncols(), |i, j| bins[i].information * basis[(i, j)]);
    let factor = Cholesky::new((weighted.transpose() * basis).as_ref(), 1e-11, monitor)?;
    let mut solution = Vec::from_iter(factor.kept.iter().map(|&j| {
        bins.iter().zip(weighted.col_as_slice(j)).map(|(bin, x)| bin.effect * x).sum::<f64>()
    }));
    factor.solve(&mut solution);
    Ok((0..bins.len())
        .map(|i| factor.kept.iter().zip(&solution).map(|(&j, b)| basis[(i, j)] * b).sum())
        .collect())
}
