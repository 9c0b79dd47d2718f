use faer::Mat;
use proptest::prelude::*;
use varselr_core::Monitor;
use varselr_core::design::{Design, Rows};
use varselr_core::model::{Factored, Model, Need};
use varselr_core::regression::Regression;

use crate::common::{Sample, config, noise};

/// Rank, RSS and PRESS from a fresh SVD of the weighted columns.
fn by_svd(problem: &Regression, terms: &[usize]) -> (usize, f64, f64) {
    let (rows, columns) = (problem.design.count(), problem.design.layout.model_columns(terms));
    let roots = problem.root_weights(0..rows).unwrap();
    let mut x = Mat::zeros(rows, columns.len().max(1));
    problem.design.expand(columns, 0..rows, Some(&roots), x.as_mut());
    let svd = x.thin_svd().unwrap();
    let rank = svd.S().column_vector().iter().filter(|&&value| value > 1e-9).count();
    let (u, y) =
        (svd.U().subcols(0, rank), Mat::from_fn(rows, 1, |i, _| roots[i] * problem.response[i]));
    let residuals = &y - u * (u.transpose() * &y);
    let deleted = |i: usize| (residuals[(i, 0)] / (1.0 - u.row(i).squared_norm_l2())).powi(2);
    (rank, residuals.squared_norm_l2(), (0..rows).map(deleted).sum())
}

proptest! {
    #![proptest_config(config(120))]

    /// The sizes reach one strip and several; the smaller noise forces QR in place of cross-products.
    #[test]
    fn updates_equal_fresh_factorisations(
        seed: u64,
        intercept: bool,
        rows in prop::sample::select(vec![90, 200, 2600]),
        spread in prop::sample::select(vec![1.0, 1e-4]),
        choices in prop::collection::vec(any::<prop::sample::Index>(), 12),
    ) {
        let (sample, monitor) = (Sample::new(seed, rows), Monitor::default());
        let layout = sample.layout(intercept);
        let design = Design::new(&layout, Rows::All(rows)).unwrap();
        let response: Vec<f64> = sample.signal.iter().zip(noise(!seed, rows)).map(|(s, e)| s + spread * e).collect();
        let problem = Regression::new(&design, &response, Some(&sample.weights)).unwrap();
        let start = if seed % 2 == 0 { layout.terms.all() } else { Vec::new() };
        let compressed = Factored::new(&problem, 1e-7, false, &monitor).unwrap();
        let mut model = compressed.into_model(&start).unwrap();
        model.expect(Need::Press).unwrap();
        for choice in choices {
            let moves = [layout.terms.drops(model.terms(), &[]), layout.terms.additions(model.terms())].concat();
            let index = choice.index(moves.len());
            let predicted = model.survey(&moves).unwrap()[index].fit;
            model.make(moves[index]).unwrap();
            let (rank, rss, press) = by_svd(&problem, model.terms());
            for fit in [predicted, model.fit()] {
                prop_assert_eq!(fit.rank, rank);
                prop_assert!((fit.deviance / rss - 1.0).abs() < 1e-9);
                prop_assert!(fit.unscored > 0 || (fit.measure / press - 1.0).abs() < 1e-7);
            }
        }
    }
}
