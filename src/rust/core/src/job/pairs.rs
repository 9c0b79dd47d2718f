//! Score tests of many terms against one fitted model.
//!
//! With gradient `g` and Hessian `H` in the model's coefficients (`x`) and a term's (`z`), the statistic
//! is `u' S^-1 u`, where `u = g[z] - H[z,x] H[x,x]^-1 g[x]` and `S = H[z,z] - H[z,x] H[x,x]^-1 H[x,z]`.

use super::Data;
use crate::design::Design;
use crate::linalg::Mat;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::vector::dot;
use crate::{Monitor, Result};

/// A wider term is not tested.
const WIDEST: usize = 1000;
/// What must remain of a column's information for it to count.
const INDEPENDENT: f64 = 1e-9;

/// The degrees of freedom and statistic of each term that is not in `model`, whose `coefficients` are
/// as a host has them.
pub fn score_tests(
    data: &Data,
    model: &[usize],
    coefficients: &[f64],
    monitor: &Monitor,
) -> Result<Vec<(usize, f64)>> {
    let (layout, arity) = (data.layout, data.arity());
    let design = &Design::new(layout, data.rows.clone())?.cached();
    let likelihood = data.bind(design, monitor).expect("a score test is of a likelihood");
    let (columns, fitted) = scaled(design, data, &layout.model_columns(model), coefficients);
    let mut others = layout.terms.all();
    others.retain(|term| !model.contains(term));
    let columns_of = |term: usize| layout.term_columns(&[model, &[term]].concat())[model.len()];
    let tested =
        |term: usize| Some(columns_of(term)).filter(|own| own.len() <= WIDEST).unwrap_or_default();
    let (mut tests, size, mut left) = (Vec::new(), fitted.len(), &others[..]);
    while !left.is_empty() {
        // Each batch pays for the model's own Hessian again, and for products among its terms.
        let mut width = 0;
        let fits = |&&term: &&usize| {
            width += tested(term).len();
            width <= WIDEST
        };
        let batch = left
            .split_off(..left.iter().take(model.len().max(16)).take_while(fits).count().max(1))
            .expect("the batch is among them");
        let set = design.select(
            columns.iter().chain(batch.iter().flat_map(|&term| tested(term))).copied().collect(),
        );
        let mut at = fitted.clone();
        at.resize(arity.count(set.columns.len()), 0.0);
        monitor.reserve(4.0 * (at.len() as f64).powi(2))?;
        let hessian = likelihood.curvature(likelihood.weights(), &set, &at)?;
        let inside = Cholesky::new(hessian.submatrix(0, 0, size, size), 0.0, monitor)?;
        let crossed = |j: usize| Vec::from_iter(inside.kept.iter().map(|&i| hessian[(i, j)]));
        let mut first = size;
        for &term in batch {
            // The Hessian's border is minus the gradient.
            let places =
                Vec::from_iter((first..first + arity.each * tested(term).len()).chain([at.len()]));
            first += places.len() - 1;
            let products = Vec::from_iter(places.iter().map(|&j| crossed(j)));
            let mut solved = products.clone();
            solved.iter_mut().for_each(|own| inside.solve(own));
            let entry = |i: usize, j: usize| {
                hessian[(places[i], places[j])] - dot(&products[i], &solved[j])
            };
            let informed = Vec::from_iter((0..places.len() - 1).filter(|&i| {
                entry(i, i)
                    > INDEPENDENT * hessian[(places[i], places[i])] + 2.0 * floor(&hessian, size)
            }));
            let rest = Mat::from_fn(informed.len(), informed.len(), |i, j| {
                entry(informed[i], informed[j])
            });
            let factor = Cholesky::new(rest.as_ref(), 1e-6, monitor)?;
            let scores =
                Vec::from_iter(factor.kept.iter().map(|&i| entry(informed[i], places.len() - 1)));
            let mut step = scores.clone();
            factor.solve(&mut step);
            tests.push(if tested(term).is_empty() {
                (arity.each * columns_of(term).len(), f64::NAN)
            } else {
                (scores.len(), dot(&scores, &step))
            });
        }
        monitor.advance(batch.len());
    }
    Ok(tests)
}

/// Information under this is that of the Hessian's ridge, as in an empty cell.
fn floor(hessian: &Mat<f64>, size: usize) -> f64 {
    1e-11 * (0..size).map(|j| hessian[(j, j)]).fold(0.0, f64::max)
}

/// The columns that are not aliased, and their coefficients as a likelihood takes them.
fn scaled(
    design: &Design,
    data: &Data,
    columns: &[usize],
    reported: &[f64],
) -> (Vec<usize>, Vec<f64>) {
    let arity = data.arity();
    let (blocks, own) = reported.split_at(arity.each * columns.len());
    let (mut kept, mut values) = (Vec::new(), own.to_vec());
    for (place, &column) in columns.iter().enumerate().filter(|own| !blocks[own.0].is_nan()) {
        let scaling = design.scaling(column);
        for k in 0..arity.each {
            let b = blocks[k * columns.len() + place];
            values.push(b / scaling.scale);
            values[arity.own + k] += b * scaling.shift;
        }
        kept.push(column);
    }
    (kept, values)
}
