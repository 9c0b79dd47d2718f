//! The terms take turns, each with the others held.

use rayon::prelude::*;

use super::credibility::shrink;
use super::{Bin, Candidate, Form, PRICE, Shape, Shaping, mean_effect};
use crate::linalg::vector::norm_squared;
use crate::model::Likelihood;
use crate::{Error, Monitor, Result};

const MOST_SWEEPS: usize = 25;

/// The loss at some linear predictors.
struct State {
    predictors: Vec<f64>,
    deviance: f64,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
}

impl State {
    fn new(likelihood: &dyn Likelihood, predictors: Vec<f64>) -> Option<Self> {
        let (deviance, slopes, curvatures) = likelihood.row_derivatives(&predictors)?;
        deviance.is_finite().then_some(Self { predictors, deviance, slopes, curvatures })
    }

    /// Adds a small `change` to each bin, as if the loss were quadratic.
    fn nudge(&mut self, term: &Term, change: &[f64]) {
        let rows = self.predictors.iter_mut().zip(&mut self.slopes).zip(&self.curvatures);
        for (((eta, slope), curvature), &code) in rows.zip(term.candidate.codes) {
            *eta += change[code as usize - 1];
            *slope += curvature * change[code as usize - 1];
        }
    }

    /// With each bin's `change` added.
    fn moved(&self, likelihood: &dyn Likelihood, term: &Term, change: &[f64]) -> Option<Self> {
        Self::new(
            likelihood,
            self.predictors
                .iter()
                .zip(term.candidate.codes)
                .map(|(eta, &code)| eta + change[code as usize - 1])
                .collect(),
        )
    }
}

struct Term<'t> {
    candidate: &'t Candidate<'t>,
    bins: Vec<Bin>,
    effects: Vec<f64>,
    /// Each level's own credible effect, about their mean.
    credible: Vec<f64>,
    shape: Shape,
}

impl Term<'_> {
    /// The bins at `state`, in which they have these `effects`.
    fn sums(&self, state: &State, effects: &[f64], dispersion: f64) -> Vec<Bin> {
        let mut sums = vec![[0.0; 2]; self.bins.len()];
        for ((&code, slope), curvature) in
            self.candidate.codes.iter().zip(&state.slopes).zip(&state.curvatures)
        {
            let own = &mut sums[code as usize - 1];
            *own = [own[0] + slope, own[1] + curvature];
        }
        let mean: f64 = self.bins.iter().zip(effects).map(|(bin, effect)| bin.share * effect).sum();
        let bin = |((bin, [slope, curvature]), now): ((&Bin, [f64; 2]), &f64)| {
            // On the way to infinity a bin would lose its information, and then its band.
            let runs_off = bin.support.contains(&0.0) && (mean - now) * slope.signum() > 2.0;
            let effect = if curvature > 0.0 && !runs_off { now - slope / curvature } else { *now };
            Bin { information: curvature / dispersion, effect, credible: effect, ..*bin }
        };
        self.bins.iter().zip(sums).zip(effects).map(bin).collect()
    }
}

impl<'a> Shaping<'a> {
    fn term<'t>(&self, candidate: &'t Candidate<'a>, response: &[f64]) -> Term<'t> {
        let (mut bins, total) =
            (vec![Bin::default(); candidate.bins], self.exposures.iter().sum::<f64>());
        for ((&code, exposure), &y) in candidate.codes.iter().zip(self.exposures).zip(response) {
            let bin = &mut bins[code as usize - 1];
            bin.share += exposure / total;
            bin.support = [
                bin.support[0] + f64::from(y > self.range.0),
                bin.support[1] + f64::from(y < self.range.1),
            ];
        }
        Term {
            candidate,
            bins,
            effects: vec![0.0; candidate.bins],
            credible: vec![0.0; candidate.bins],
            shape: Shape::default(),
        }
    }

    fn dispersion(&self, state: &State) -> f64 {
        (self.dispersion_share * norm_squared(&state.slopes) / state.curvatures.iter().sum::<f64>())
            .max(self.least_dispersion)
    }

    /// Each candidate's shape, and its bins' shares of the exposure.
    pub fn backfit(
        &self,
        likelihood: &dyn Likelihood,
        response: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<(Shape, Vec<f64>)>> {
        let mut terms =
            self.candidates.par_iter().map(|own| self.term(own, response)).collect::<Vec<_>>();
        let mut state = State::new(likelihood, vec![0.0; response.len()])
            .ok_or(Error::InvalidStart { terms: Vec::new() })?;
        for _ in 0..20 {
            let step = -state.slopes.iter().sum::<f64>() / state.curvatures.iter().sum::<f64>();
            let shifted = |share: f64| {
                State::new(
                    likelihood,
                    state.predictors.iter().map(|eta| eta + share * step).collect(),
                )
                .filter(|own| own.deviance < state.deviance)
            };
            let is_worthwhile = -step * state.slopes.iter().sum::<f64>() > 1e-6 * state.deviance;
            match is_worthwhile
                .then(|| [1.0, 0.3, 0.1, 0.01].into_iter().find_map(shifted))
                .flatten()
            {
                Some(next) => state = next,
                None => break,
            }
        }
        // A perfect fit must not make its rounding errors look like signal.
        let floor = (1e-6 * self.dispersion(&state)).max(f64::MIN_POSITIVE);
        // The strongest goes first, so that no proxy takes its place.
        let worth = |term: &Term| {
            Ok(term
                .candidate
                .choose(&term.sums(&state, &term.effects, 1e6 * floor), self.least, monitor)?
                .1)
        };
        let worths: Vec<f64> = terms.par_iter().map(worth).collect::<Result<_>>()?;
        let mut order = Vec::from_iter(0..terms.len());
        order.sort_by(|&a, &b| worths[b].total_cmp(&worths[a]));
        let mut deviances = Vec::new();
        for _ in 0..MOST_SWEEPS {
            let (dispersion, mut has_changed) = (self.dispersion(&state).max(floor), false);
            for &index in &order {
                monitor.check()?;
                has_changed |=
                    self.take_turn(&mut terms[index], &mut state, likelihood, dispersion, monitor)?;
            }
            monitor.advance(1);
            state = State::new(likelihood, state.predictors.clone()).unwrap_or(state);
            // Shapes may circle among a few that are about as good.
            let is_near = |last: &f64| {
                (last - state.deviance).abs() < dispersion * if has_changed { 0.1 } else { 0.5 }
            };
            if deviances.iter().any(is_near) {
                break;
            }
            deviances.push(state.deviance);
        }
        Ok(terms
            .into_iter()
            .map(|term| (term.shape, term.bins.iter().map(|bin| bin.share).collect()))
            .collect())
    }

    /// A bin whose rows vary far more than the others' is trusted less, so that no outlier buys a band.
    fn discounted(&self, term: &Term, state: &State, bins: &[Bin], dispersion: f64) -> Vec<Bin> {
        let mut squares = vec![0.0; bins.len()];
        if matches!(term.candidate.form, Form::Bands) && self.dispersion_share > 0.0 {
            for ((&code, slope), curvature) in
                term.candidate.codes.iter().zip(&state.slopes).zip(&state.curvatures)
            {
                let bin = code as usize - 1;
                squares[bin] +=
                    (slope + curvature * (bins[bin].effect - term.effects[bin])).powi(2);
            }
        }
        let discount = |(bin, squares): (&Bin, f64)| {
            let excess =
                self.dispersion_share * (squares / dispersion) / (bin.information * dispersion);
            Bin { information: bin.information / (excess / 2.0).max(1.0), ..*bin }
        };
        bins.iter().zip(squares).map(discount).collect()
    }

    /// Whether the term's shape changed.
    fn take_turn(
        &self,
        term: &mut Term,
        state: &mut State,
        likelihood: &dyn Likelihood,
        dispersion: f64,
        monitor: &Monitor,
    ) -> Result<bool> {
        let (candidate, bins) = (term.candidate, term.sums(state, &term.effects, dispersion));
        // A level's credibility must not depend on the group that its own rows put it in.
        let without =
            (matches!(candidate.form, Form::Groups) && term.shape.is_kept && candidate.bins > 3)
                .then(|| {
                    let mean = mean_effect(bins.iter());
                    let own = Vec::from_iter(term.credible.iter().map(|effect| mean + effect));
                    let change =
                        Vec::from_iter(own.iter().zip(&term.effects).map(|(own, now)| own - now));
                    Some(term.sums(&state.moved(likelihood, term, &change)?, &own, dispersion))
                });
        let seen =
            without.flatten().unwrap_or_else(|| self.discounted(term, state, &bins, dispersion));
        let (shape, _) = candidate.choose(&seen, self.least, monitor)?;
        if matches!(candidate.form, Form::Groups) && shape.is_kept {
            let (mut levels, mean) = (seen.clone(), mean_effect(seen.iter()));
            shrink(&mut levels);
            // A first step from far away can overshoot.
            let limit = if self.range.0.is_finite() { 1.0 } else { f64::INFINITY };
            let towards = |(old, level): (&mut f64, Bin)| {
                *old += (level.credible - mean - *old).clamp(-limit, limit)
            };
            term.credible.iter_mut().zip(levels).for_each(towards);
        }
        let (was_kept, has_changed) = (term.shape.is_kept, shape != term.shape);
        let mut change = candidate.effects(&shape, &bins, monitor)?;
        term.shape = shape;
        if !was_kept && !term.shape.is_kept {
            return Ok(false);
        }
        change.iter_mut().zip(&term.effects).for_each(|(new, old)| *new -= old);
        // The quadratic may overshoot. It allows for what a simpler shape gives up.
        let foreseen: f64 = bins
            .iter()
            .zip(&change)
            .zip(&term.effects)
            .map(|((bin, step), now)| bin.information * step * (step - 2.0 * (bin.effect - now)))
            .sum();
        if self.has_gentle_link && change.iter().all(|step| step.abs() < 0.15) {
            state.nudge(term, &change);
            state.deviance += dispersion * foreseen;
            term.effects.iter_mut().zip(&change).for_each(|(effect, step)| *effect += step);
            return Ok(has_changed);
        }
        let allowed = state.deviance
            + dispersion * if foreseen > 0.0 { 2.0 * foreseen + PRICE } else { PRICE };
        for _ in 0..20 {
            if let Some(next) =
                state.moved(likelihood, term, &change).filter(|own| own.deviance <= allowed)
            {
                term.effects.iter_mut().zip(&change).for_each(|(effect, step)| *effect += step);
                *state = next;
                break;
            }
            change.iter_mut().for_each(|step| *step *= 0.5);
        }
        Ok(has_changed)
    }
}
