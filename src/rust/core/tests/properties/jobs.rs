//! Whole jobs against brute force.

use proptest::prelude::*;
use varselr_core::Monitor;
use varselr_core::design::{Layout, Rows};
use varselr_core::job::{self, CriterionName, Data, PathRequest, Request};
use varselr_core::model::Specification;
use varselr_core::model::glm::{Distribution, Family, Glm, Link};
use varselr_core::search::stepwise::{Direction, Rules};

use crate::common::{Sample, config, noise};

const POISSON: Glm = Glm {
    family: Family { distribution: Distribution::Poisson, link: Link::Log },
    null_intercept: 0.0,
    control: varselr_core::model::glm::Control { epsilon: 1e-8, iterations: 25 },
    has_likelihood: true,
    has_dispersion: false,
    estimates_theta: false,
    pooled: None,
};

/// Runs `job` on counts with an offset, by least squares or as Poisson.
fn with_counts<T>(
    sample: &Sample,
    layout: &Layout,
    seed: u64,
    is_glm: bool,
    job: impl FnOnce(&Data) -> T,
) -> T {
    let rows = sample.signal.len();
    let offset = noise(seed ^ 1, rows);
    let draw =
        |((signal, u), offset): ((&f64, f64), &f64)| ((signal + offset).exp() * (u + 1.0)).round();
    let y: Vec<f64> = sample.signal.iter().zip(noise(!seed, rows)).zip(&offset).map(draw).collect();
    let initial: Vec<f64> = y.iter().map(|y| (y + 0.1).ln()).collect();
    job(&Data {
        layout,
        rows: Rows::All(rows),
        response: &y,
        weights: Some(&sample.weights),
        offset: Some(&offset),
        extras: &[&initial],
        tolerance: 1e-9,
        full_likelihood: false,
        likelihood: is_glm.then_some(&POISSON as &dyn Specification),
        stored: None,
    })
}

proptest! {
    #![proptest_config(config(80))]

    #[test]
    fn predictions_give_the_fit_its_deviance(seed: u64, intercept: bool, is_glm: bool, rows in 60..400usize) {
        let (sample, monitor) = (Sample::new(seed, rows), Monitor::default());
        with_counts(&sample, &sample.layout(intercept), seed, is_glm, |data| {
            let found = job::estimate(data, &monitor).unwrap().unwrap();
            let eta = job::predict(data, &found.terms, &found.coefficients, &monitor).unwrap();
            let loss = if is_glm { POISSON.family } else { Family::SQUARES };
            let row = |i: usize| sample.weights[i] * loss.at(data.response[i], eta[i]).deviance;
            assert!(((0..rows).map(row).sum::<f64>() / found.fit.deviance - 1.0).abs() < 1e-6);
        });
    }

    #[test]
    fn pruned_searches_move_as_exhaustive_ones(
        seed: u64,
        rows in prop::sample::select(vec![30, 300, 6000]),
        direction in prop::sample::select(vec![Direction::Forward, Direction::Backward, Direction::Both]),
        penalty in prop::sample::select(vec![2.0, 8.0]),
    ) {
        let sample = Sample::new(seed, rows);
        let layout = sample.layout(true);
        let search = |exhaustive| {
            let rules = Rules { signs: Vec::new(),
                direction,
                fixed: Vec::new(),
                max_terms: usize::MAX,
                max_rank: usize::MAX,
                max_steps: usize::MAX,
                min_improvement: 0.0,
                target: None,
                exhaustive,
            };
            let request = PathRequest { signs: Vec::new(),
                start: if direction == Direction::Backward { layout.terms.all() } else { Vec::new() },
                criterion: Request { name: CriterionName::Aic, penalty, gamma: 0.0, scale: None },
                rules,
                caps_rank: false,
                as_step: None,
                estimates: false,
            };
            with_counts(&sample, &layout, seed, true, |data| job::path(data, request, None, &Monitor::default())).unwrap().path.visits
        };
        let (pruned, plain) = (search(false), search(true));
        prop_assert_eq!(pruned.len(), plain.len());
        for (own, other) in pruned.iter().zip(plain) {
            prop_assert_eq!(own.step, other.step);
            prop_assert!((own.value - other.value).abs() < 1e-7 * (1.0 + other.value.abs()));
        }
    }
}
