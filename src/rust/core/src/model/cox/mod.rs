//! Cox's partial likelihood, with start and stop times, strata, and Efron's or Breslow's ties.
//!
//! At a time with `d` events of mean weight `c`, the loss gains `c log(S - f D)` for each event.
//! `S` and `D` are the sums of `w exp(eta)` over the risk set and over the events, and `f` runs over
//! `0, 1/d, ...` for Efron and is 0 for Breslow. The constant column changes nothing.

mod risk;

use std::sync::Arc;

use faer::Mat;

use self::risk::RiskSets;
use super::convex::{Convex, bordered, cross_products, from_columns, ignoring_constant};
use super::{Arity, Likelihood, Misfit, Sample, Solution, Specification, Traits};
use crate::design::{ColumnSet, Design};
use crate::linalg::Summary;
use crate::linalg::vector::{axpy, extremes};
use crate::{Monitor, Result};

/// Its response is 1 for an event. The extras are the start, the stop and the stratum.
#[derive(Debug, Clone, Copy)]
pub struct Cox {
    pub is_efron: bool,
}

fn risk_sets(Sample { response, extras, .. }: Sample) -> RiskSets {
    RiskSets::new(extras[0], extras[1], extras[2], |row| response[row] > 0.0)
}

impl Specification for Cox {
    fn traits(&self, sample: Sample) -> Traits {
        Traits::plain(sample.response.iter().sum::<f64>() as usize)
    }

    fn bind<'a>(
        &self,
        design: &'a Design<'a>,
        sample: Sample<'a>,
        monitor: &'a Monitor,
    ) -> Arc<dyn Likelihood + 'a> {
        let weights = sample.weights.expect("a Cox model has weights");
        let mut partial = Partial {
            design,
            sample,
            weights,
            sets: risk_sets(sample),
            is_efron: self.is_efron,
            saturated: 0.0,
            monitor,
        };
        partial.saturated = partial.saturated();
        partial.bound(design, weights, monitor)
    }

    fn free_levels(&self, sample: Sample) -> Option<(Vec<Option<u32>>, usize)> {
        Some(risk_sets(sample).components())
    }
}

struct Partial<'a> {
    design: &'a Design<'a>,
    sample: Sample<'a>,
    weights: &'a [f64],
    sets: RiskSets,
    is_efron: bool,
    /// The least that `-2 log L` could be. Deviances are measured from it.
    saturated: f64,
    monitor: &'a Monitor,
}

/// Sums over one time's events of `c / (S - f D)` times 1 and `f`, and of `c / (S - f D)^2` times
/// 1, `f` and `f^2`.
#[derive(Clone, Copy, Default)]
struct Moment {
    first: [f64; 2],
    second: [f64; 3],
}

/// The loss at some linear predictors.
struct State {
    deviance: f64,
    /// `w exp(eta)`, up to a factor.
    risks: Vec<f64>,
    times: Vec<Moment>,
    /// Each row's expected events, times its weight.
    expected: Vec<f64>,
    /// Those less its observed ones: the gradient in its predictor.
    slopes: Vec<f64>,
}

impl Partial<'_> {
    /// The events' weights row by row; and at each time, their sum and the parts into which ties go.
    fn events(&self, weights: &[f64]) -> (Vec<f64>, Vec<f64>, Vec<f64>) {
        let own =
            Vec::from_iter(weights.iter().zip(self.sample.response).map(|(weight, y)| weight * y));
        let parts = match self.is_efron {
            true => self.sets.by_time(
                &self.sets.events,
                &Vec::from_iter(own.iter().map(|&weight| f64::from(weight > 0.0))),
            ),
            false => vec![1.0; self.sets.count],
        };
        let totals = self.sets.by_time(&self.sets.events, &own);
        (own, totals, parts)
    }

    fn saturated(&self) -> f64 {
        let (_, totals, parts) = self.events(self.weights);
        let of_time = |(&total, &parts): (&f64, &f64)| {
            (0..parts as usize)
                .map(|k| total / parts * (total * (1.0 - k as f64 / parts)).ln())
                .sum::<f64>()
        };
        2.0 * totals.iter().zip(&parts).map(of_time).sum::<f64>()
    }

    fn state(&self, weights: &[f64], mut etas: Vec<f64>) -> State {
        if let Some(offset) = self.sample.offset {
            axpy(1.0, offset, &mut etas);
        }
        let (sets, Summary { min, max, .. }) = (&self.sets, extremes(&etas));
        // Centring leaves the most room on both sides.
        let centre = min.midpoint(max).max(max - 300.0);
        let risks = Vec::from_iter(
            etas.iter().zip(weights).map(|(eta, weight)| weight * (eta - centre).exp()),
        );
        let (events, totals, parts) = self.events(weights);
        let (at_risk, failing) = (sets.totals(&risks), sets.by_time(&sets.events, &risks));
        let mut loss: f64 =
            events.iter().zip(&etas).map(|(weight, eta)| weight * (centre - eta)).sum();
        let mut times = vec![Moment::default(); sets.count];
        for (time, Moment { first, second }) in
            times.iter_mut().enumerate().filter(|own| totals[own.0] > 0.0)
        {
            let (mean, all) = (totals[time] / parts[time], at_risk[time].max(failing[time]));
            for k in 0..parts[time] as usize {
                let f = k as f64 / parts[time];
                let inverse = (all - f * failing[time]).recip();
                loss -= mean * (inverse * totals[time] * (1.0 - f)).ln();
                let (once, twice) = (mean * inverse, mean * inverse * inverse);
                *first = [first[0] + once, first[1] + once * f];
                *second = [second[0] + twice, second[1] + twice * f, second[2] + twice * f * f];
            }
        }
        let [hazards, spared] =
            [0, 1].map(|i| Vec::from_iter(times.iter().map(|own| own.first[i])));
        let mut expected = sets.while_at_risk(&hazards, &spared);
        expected.iter_mut().zip(&risks).for_each(|(own, risk)| *own = own.max(0.0) * risk);
        let slopes =
            expected.iter().zip(&events).map(|(expected, observed)| expected - observed).collect();
        let is_sound = loss.is_finite() && times.iter().all(|own| own.second[0].is_finite());
        State {
            deviance: if is_sound { 2.0 * loss.max(0.0) } else { f64::NAN },
            risks,
            times,
            expected,
            slopes,
        }
    }

    fn state_at(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> State {
        self.state(weights, self.design.product(set, Arity::ONE.matrix(at)))
    }

    fn gradient(&self, set: &ColumnSet, state: &State) -> Result<Vec<f64>> {
        let mut gradient = self.design.inner_products(set, &state.slopes, self.monitor)?;
        gradient[0] = 0.0;
        Ok(gradient)
    }

    /// Each column's `S` at each time and, if Efron's ties need them, its `D`.
    fn column_sums(
        &self,
        set: &ColumnSet,
        state: &State,
    ) -> (Vec<Vec<f64>>, Option<Vec<Vec<f64>>>) {
        let sets = &self.sets;
        let by = |times: &[u32]| self.design.group_sums(set, (times, sets.count), &state.risks);
        let leaving = (!sets.befores.is_empty()).then(|| by(&sets.befores));
        let total = |(j, joining): (usize, Vec<f64>)| {
            sets.accumulate(joining, leaving.as_ref().map(|all: &Vec<Vec<f64>>| &all[j][..]))
        };
        let has_ties = state.times.iter().any(|own| own.first[1] > 0.0);
        (
            by(&sets.lasts).into_iter().enumerate().map(total).collect(),
            has_ties.then(|| by(&sets.events)),
        )
    }
}

impl Convex for Partial<'_> {
    fn parameters(&self, columns: usize) -> usize {
        columns - 1
    }

    fn cases(&self) -> (usize, f64) {
        (self.design.count(), self.saturated.max(0.0))
    }

    fn level(&self) -> Vec<f64> {
        vec![0.0]
    }

    /// Small weights can make `-2 log L` negative, which a deviance must not be.
    fn misfit(&self, _: &Solution, _: bool) -> Result<Misfit> {
        let shift = self.saturated.min(0.0);
        Ok(Arc::new(move |deviance| deviance + shift))
    }

    fn slope(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<(f64, Vec<f64>)> {
        let state = self.state_at(weights, set, at);
        Ok((state.deviance, self.gradient(set, &state)?))
    }

    fn curvature(&self, weights: &[f64], set: &ColumnSet, at: &[f64]) -> Result<Mat<f64>> {
        self.monitor.reserve(3.0 * self.sets.count as f64 * at.len() as f64)?;
        let state = self.state_at(weights, set, at);
        let mut hessian = cross_products(self.design, set, &state.expected, self.monitor)?;
        let (at_risk, failing) = self.column_sums(set, &state);
        // Each time takes away the outer product of one vector, or with ties, of two.
        let mut factors = Vec::new();
        for (time, &Moment { second: [a, b, c], .. }) in
            state.times.iter().enumerate().filter(|own| own.1.second[0] > 0.0)
        {
            factors.push((time, a.sqrt(), -b / a.sqrt()));
            factors.extend((b > 0.0).then(|| (time, 0.0, (c - b * (b / a)).max(0.0).sqrt())));
        }
        for factors in factors.chunks(4096) {
            self.monitor.check()?;
            let vectors = Mat::from_fn(factors.len(), at.len(), |i, j| {
                let (time, s, d) = factors[i];
                s * at_risk[j][time] + failing.as_ref().map_or(0.0, |all| d * all[j][time])
            });
            let mut own = hessian.submatrix_mut(0, 0, at.len(), at.len());
            own -= vectors.transpose() * &vectors;
        }
        Ok(bordered(ignoring_constant(hessian), &self.gradient(set, &state)?))
    }

    /// A row's part is its score residual, which is taken about the means of its risk sets.
    fn group_slopes(&self, set: &ColumnSet, at: &[f64], groups: (&[u32], usize)) -> Mat<f64> {
        let state = self.state_at(self.weights, set, at);
        let ((at_risk, failing), (events, totals, _)) =
            (self.column_sums(set, &state), self.events(self.weights));
        let mut sums = self.design.group_sums(set, groups, &state.slopes);
        for (j, sums) in sums.iter_mut().enumerate() {
            let mix = |shares: &dyn Fn(&Moment) -> [f64; 2]| {
                let of_time = |(time, [s, d]): (usize, [f64; 2])| {
                    s * at_risk[j][time] - failing.as_ref().map_or(0.0, |all| d * all[j][time])
                };
                Vec::from_iter(state.times.iter().map(shares).enumerate().map(of_time))
            };
            let exposed = self.sets.while_at_risk(
                &mix(&|own| [own.second[0], own.second[1]]),
                &mix(&|own| [own.second[1], own.second[2]]),
            );
            let means = mix(&|own| own.first);
            for (row, &group) in groups.0.iter().enumerate() {
                let time = self.sets.events[row] as usize;
                sums[group as usize] +=
                    means.get(time).map_or(0.0, |mean| events[row] * mean / totals[time])
                        - state.risks[row] * exposed[row];
            }
        }
        from_columns(&sums)
    }

    fn row_derivatives(&self, predictors: &[f64]) -> Option<(f64, Vec<f64>, Vec<f64>)> {
        let State { deviance, slopes, expected, .. } =
            self.state(self.weights, predictors.to_vec());
        Some((deviance, slopes, expected))
    }

    fn rate(&self, _: &[f64], _: &[f64], change: Summary) -> f64 {
        change.max - change.min
    }
}
