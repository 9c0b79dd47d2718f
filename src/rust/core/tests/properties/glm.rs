use proptest::prelude::*;
use varselr_core::Monitor;
use varselr_core::design::Rows;
use varselr_core::job::Data;
use varselr_core::model::glm::{Distribution::*, Family, Glm, Link::*};

use crate::common::{Sample, config, noise};

fn convex_families() -> Vec<Family> {
    let pairs = [
        (Binomial, Logit),
        (Binomial, Probit),
        (Binomial, Cloglog),
        (Poisson, Log),
        (Gamma, Log),
        (Gamma, Power(-1.0)),
        (InverseGaussian, Power(-2.0)),
        (NegativeBinomial { theta: 1.5 }, Log),
        (Tweedie { power: 1.4 }, Log),
    ];
    pairs.map(|(distribution, link)| Family { distribution, link }).to_vec()
}

/// A linear predictor inside the link's domain, from any real number.
fn valid_eta(family: Family, x: f64) -> f64 {
    if matches!(family.link, Power(_)) { (0.5 * x).exp() } else { x }
}

/// A response in the family's range that tends to rise with `mean`, from `u` between -1 and 1.
fn response(family: Family, mean: f64, u: f64) -> f64 {
    match family.distribution {
        Binomial => f64::from(0.5 * (u + 1.0) < mean),
        Gamma | InverseGaussian => mean * (1.0 + 0.9 * u),
        _ => (2.0 * mean * (u + 1.0)).floor(),
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn curvature_fades_no_faster_than_stated(
        family in prop::sample::select(convex_families()),
        (from, to, u) in (-5.0..2.5, -5.0..2.5, -1.0..1.0),
        is_proportion: bool,
    ) {
        let y = if is_proportion && family.distribution == Binomial { 0.5 * (u + 1.0) } else { response(family, 0.6, u) };
        let at = |eta: f64| {
            let point = family.at(y, eta);
            (point.gradient(y), family.convexity(y, eta, &point).unwrap())
        };
        let eta = valid_eta(family, from);
        let ((gradient, here), (later, there)) = (at(eta), at(valid_eta(family, to)));
        let numeric = (at(eta + 1e-5).0 - at(eta - 1e-5).0) / 2e-5;
        prop_assert!((numeric - here.curvature).abs() < 1e-4 * (1.0 + here.curvature));
        let fade = (here.right * (later - gradient)).max(here.left * (gradient - later));
        prop_assert!(there.curvature >= here.curvature - fade - 1e-6 * (1.0 + here.curvature));
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn bounds_hold_and_warm_fits_equal_cold_ones(
        seed: u64,
        family in prop::sample::select(convex_families()),
        rows in prop::sample::select(vec![250, 2500]),
        choices in prop::collection::vec(any::<prop::sample::Index>(), 3),
    ) {
        let sample = Sample::new(seed, rows);
        let layout = sample.layout(true);
        let draw = |(&signal, u)| response(family, family.link.mean(valid_eta(family, signal)).0, u);
        let y: Vec<f64> = sample.signal.iter().zip(noise(!seed, rows)).map(draw).collect();
        let null_intercept = valid_eta(family, 0.0);
        let initial = vec![null_intercept; rows];
        let glm = Glm { family, null_intercept, control: Default::default(), has_likelihood: true, has_dispersion: false, estimates_theta: false, pooled: None };
        let data = Data { layout: &layout, rows: Rows::All(rows), response: &y, weights: Some(&sample.weights), offset: None, tolerance: 1e-11, full_likelihood: true, extras: &[&initial], likelihood: Some(&glm), stored: None };
        let start = if seed % 2 == 0 { layout.terms.all() } else { vec![2] };
        data.prepare(false, &Monitor::default(), |workspace| {
            let mut fitted = workspace.model(&start)?;
            let model = &mut *fitted;
            for choice in choices {
                let moves = [layout.terms.drops(model.terms(), &[]), layout.terms.additions(model.terms())].concat();
                for (&step, estimate) in moves.iter().zip(model.survey(&moves)?) {
                    let cold = workspace.model(&layout.terms.after(model.terms(), step))?.fit();
                    assert_eq!(estimate.fit.rank, cold.rank);
                    assert!(estimate.fit.deviance <= cold.deviance * (1.0 + 1e-10));
                    assert!((model.settle(step)?.deviance / cold.deviance - 1.0).abs() < 1e-9);
                }
                model.make(*choice.get(&moves))?;
            }
            Ok(())
        }).unwrap();
    }
}

proptest! {
    #![proptest_config(config(400))]

    /// So few rows leave empty cells, and often separate.
    #[test]
    fn bounds_hold_on_sparse_and_separated_data(
        seed: u64,
        family in prop::sample::select(convex_families()),
        rows in 18..50usize,
        strength in 1.0..6.0,
    ) {
        let sample = Sample::new(seed, rows);
        let layout = sample.layout(true);
        let mean = |signal: f64| family.link.mean(valid_eta(family, strength * signal - 1.0)).0;
        let draw = |(&signal, u)| response(family, mean(signal), u);
        let y: Vec<f64> = sample.signal.iter().zip(noise(!seed, rows)).map(draw).collect();
        let null_intercept = valid_eta(family, 0.0);
        let initial = vec![null_intercept; rows];
        let glm = Glm { family, null_intercept, control: Default::default(), has_likelihood: true, has_dispersion: false, estimates_theta: false, pooled: None };
        let data = Data { layout: &layout, rows: Rows::All(rows), response: &y, weights: Some(&sample.weights), offset: None, tolerance: 1e-11, full_likelihood: true, extras: &[&initial], likelihood: Some(&glm), stored: None };
        data.prepare(false, &Monitor::default(), |workspace| {
            let mut fitted = workspace.model(&[0, 2, 4])?;
            let model = &mut *fitted;
            let moves = [layout.terms.drops(model.terms(), &[]), layout.terms.additions(model.terms())].concat();
            for (&step, estimate) in moves.iter().zip(model.survey(&moves)?) {
                let cold = workspace.model(&layout.terms.after(model.terms(), step))?.fit().deviance;
                let slack = 1e-6 * (1.0 + cold);
                assert!(estimate.fit.deviance <= cold + slack);
                assert!((model.settle(step)?.deviance - cold).abs() < slack);
                assert!(step.is_drop() || cold <= model.fit().deviance + slack);
            }
            Ok(())
        }).unwrap();
    }
}
