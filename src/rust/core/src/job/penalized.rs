use std::ops::Range;

use faer::Mat;

use super::Data;
use super::folds::with_parts;
use crate::design::{Coding, Design, Layout};
use crate::linalg::Scaling;
use crate::linalg::vector::standardise;
use crate::model::glm::Family;
use crate::model::{Arity, Coefficients, HeldOut};
use crate::penalized::{Grouping, Outcome, Schedule, Sparse, Stop, Tall, Wide, mean_and_error};
use crate::regression::Regression;
use crate::{Monitor, Result};

pub struct Shrinkage<'a> {
    pub alpha: f64,
    /// Decreasing; empty for a path chosen from the data.
    pub lambdas: &'a [f64],
    /// Terms that are not penalised.
    pub fixed: Vec<usize>,
    /// What multiplies each term's penalty. They are positive.
    pub factors: &'a [f64],
    /// For each term, 1 or -1 if its coefficient must not have the other sign, and otherwise 0.
    pub signs: &'a [f64],
    /// Each row's fold, from 1. With one fold there is no cross-validation.
    pub folds: &'a [i32],
}

pub struct PenalizedPath {
    pub lambdas: Vec<f64>,
    /// Each lambda's cross-validated mean deviance, and its standard error.
    pub errors: Vec<(f64, f64)>,
    /// The standard error of its difference from the least, fold by fold.
    pub paired_errors: Vec<f64>,
    /// The mean deviance of the fit to all the rows.
    pub deviances: Vec<f64>,
    pub converged: Vec<bool>,
    pub coding: Coding,
    pub arity: Arity,
    /// The places, among the full model's coefficients, of those that are ever used.
    pub columns: Vec<usize>,
    /// Their coefficients (down) at each lambda (across), on the data's scale.
    pub coefficients: Mat<f64>,
    /// The penalised terms that are ever active, and their standardised sizes at each lambda.
    pub terms: Vec<usize>,
    pub sizes: Mat<f64>,
}

/// Also returns the penalised terms, in the order of their groups.
fn group_columns(layout: &Layout, request: &Shrinkage) -> (Grouping, Vec<usize>) {
    let (fixed, is_ridge) = (&request.fixed, request.alpha == 0.0);
    let (terms, is_fixed) = (layout.terms.all(), layout.terms.mask(fixed));
    let of_term = layout.term_columns(&terms);
    let penalised: Vec<usize> = terms.into_iter().filter(|&term| !is_fixed[term]).collect();
    let included: Vec<usize> = fixed.iter().flat_map(|&term| of_term[term]).copied().collect();
    let (mut columns, mut places) = (vec![0], Vec::from_iter(layout.intercept.then_some(0..1)));
    let groups = std::iter::once(&included[..]).chain(penalised.iter().map(|&term| of_term[term]));
    for own in groups.filter(|own| !own.is_empty()) {
        places.push(columns.len()..columns.len() + own.len());
        columns.extend(own);
    }
    let free = places.len() - penalised.len();
    let by_level = |(group, own): (usize, &Range<usize>)| {
        (is_ridge && group >= free).then(|| level_penalty(layout, &columns[own.clone()])).flatten()
    };
    let level_penalties = places.iter().enumerate().map(by_level).collect();
    let total: f64 =
        penalised.iter().map(|&term| request.factors[term] * of_term[term].len() as f64).sum();
    let mean = total / places[free..].iter().map(|own| own.len() as f64).sum::<f64>();
    let factors = std::iter::repeat_n(1.0, free)
        .chain(penalised.iter().map(|&term| request.factors[term] / mean))
        .collect();
    let mut signs = vec![0.0; free];
    signs.extend(penalised.iter().map(|&term| request.signs[term]));
    (
        Grouping {
            columns,
            places,
            free,
            intercept: layout.intercept,
            level_penalties,
            factors,
            signs,
        },
        penalised,
    )
}

/// The sum of squares of a factor term's effects, cell by cell, as a quadratic form in its
/// coefficients. Unless the term has a column for every cell, they are taken about their mean.
fn level_penalty(layout: &Layout, columns: &[usize]) -> Option<Mat<f64>> {
    let (first, last) = (layout.locate(columns[0]).0, layout.locate(*columns.last()?).0);
    let block = &layout.blocks()[first];
    (first == last && columns.len() > 1).then(|| {
        let mut effects = Mat::<f64>::zeros(block.cells, columns.len());
        for (j, contrast) in block.contrasts.iter().enumerate() {
            let total: f64 = contrast.iter().map(|entry| entry.1).sum();
            let mean = f64::from(columns.len() < block.cells) * total / block.cells as f64;
            effects.col_mut(j).fill(-mean);
            contrast.iter().for_each(|&(cell, value)| effects[(cell, j)] += value);
        }
        effects.transpose() * &effects
    })
}

/// From each fold's total weight and sums of the response and its square, the spread of the
/// response in each fit.
fn spreads(sums: &[[f64; 3]], intercept: bool) -> Vec<f64> {
    let without = |fold: usize| {
        let kept = || (1..).zip(sums).filter(|part| part.0 != fold);
        let [weight, sum, squares] = [0, 1, 2].map(|i| kept().map(|part| part.1[i]).sum::<f64>());
        (squares / weight - f64::from(intercept) * (sum / weight).powi(2)).max(0.0).sqrt()
    };
    (0..=sums.len()).map(without).collect()
}

pub fn penalized(data: &Data, request: &Shrinkage, monitor: &Monitor) -> Result<PenalizedPath> {
    let (grouping, terms) = group_columns(data.layout, request);
    let (rows, width) = (data.rows.count(), grouping.columns.len() - 1);
    let cases = rows.max(data.cases());
    let penalised_width: usize = grouping.places[grouping.free..].iter().map(|own| own.len()).sum();
    let schedule = |scaling: Scaling, sums: &[[f64; 3]]| Schedule {
        alpha: request.alpha,
        lambdas: request.lambdas,
        depth: if cases < width { 1e-2 } else { 1e-4 },
        // As in glmnet, the columns' shares of the penalty have a mean of 1.
        factor: scaling.scale * width.max(1) as f64 / penalised_width.max(1) as f64,
        spreads: data.likelihood.is_none().then(|| spreads(sums, grouping.intercept)),
    };
    let gather = |design: &Design, scaling: Scaling, stops: Vec<Stop>| {
        gather(design, (scaling, data.arity()), &grouping, &terms, stops)
    };
    let count = request.folds.iter().max().map_or(1, |&last| last as usize);

    let row_loss = data.likelihood.map_or(Some((Family::SQUARES, 0.0)), |own| own.row_loss());
    let is_wide = data.stored.is_none() && cases <= width * if data.is_iterative() { 3 } else { 1 };
    let is_sparse = data.layout.has_sparse() && grouping.places.iter().all(|own| own.len() == 1);
    let Some((family, null_intercept)) = row_loss.filter(|_| is_wide || is_sparse) else {
        monitor
            .reserve(3.0 * (count + 1) as f64 * (data.arity().count(width) as f64 + 2.0).powi(2))?;
        let ids: Vec<usize> = (1..=count).collect();
        return with_parts(
            data,
            |row| request.folds[row] as usize,
            &ids,
            monitor,
            |whole, parts| {
                let cached = data.likelihood.map(|_| whole.on_rows(data.rows.clone()).cached());
                let likelihood = cached.as_ref().and_then(|design| data.bind(design, monitor));
                let scaling =
                    likelihood.as_ref().map_or(parts[0].problem.scaling, |_| Scaling::NONE);
                let sums: Vec<[f64; 3]> = parts.iter().map(response_sums).collect();
                let mut fits =
                    Tall::new(&grouping, parts, likelihood.as_deref(), request.folds, monitor)?;
                Ok(gather(whole, scaling, schedule(scaling, &sums).follow(&mut fits, monitor)?))
            },
        );
    };

    let design = Design::new(data.layout, data.rows.clone())?;
    let (working, mut scaled) = (data.working_response(), vec![0.0; rows]);
    let scaling = match data.likelihood {
        Some(_) => Scaling::NONE,
        None => Regression::new(&design, &working, data.weights)?.scaling,
    };
    standardise(&working, scaling, None, &mut scaled);
    let outcome = Outcome {
        family,
        response: if data.is_iterative() { data.response } else { &scaled },
        weights: data.weights,
        offset: data.likelihood.and(data.offset),
        null_intercept,
        unit: scaling.scale.powi(-2),
    };
    let mut sums = vec![[0.0; 3]; count];
    for (row, (&fold, &y)) in request.folds.iter().zip(&scaled).enumerate() {
        let weight = data.weights.map_or(1.0, |weights| weights[row]);
        sums[fold as usize - 1]
            .iter_mut()
            .zip([1.0, y, y * y])
            .for_each(|(sum, x)| *sum += weight * x);
    }
    let (schedule, folds) = (schedule(scaling, &sums), (request.folds, count));
    let stops = if is_sparse {
        let columns = Sparse::columns(&grouping, &design);
        schedule
            .follow(&mut Sparse::new(&grouping, &columns, &outcome, folds, monitor)?, monitor)?
    } else {
        schedule.follow(&mut Wide::new(&grouping, &design, &outcome, folds, monitor)?, monitor)?
    };
    Ok(gather(&design, scaling, stops))
}

fn response_sums(part: &HeldOut) -> [f64; 3] {
    let factor = part.factor.view();
    let (constant, response) = (factor.col(0), factor.col(factor.ncols() - 1));
    [constant.squared_norm_l2(), constant.transpose() * response, response.squared_norm_l2()]
}

fn gather(
    design: &Design,
    (scaling, arity): (Scaling, Arity),
    grouping: &Grouping,
    penalised: &[usize],
    mut stops: Vec<Stop>,
) -> PenalizedPath {
    let (layout, all) = (design.layout, design.layout.terms.all());
    let model = layout.model_columns(&all);
    let (mut is_used, mut is_active) =
        (vec![false; arity.count(model.len())], vec![false; all.len()]);
    for Stop { fit, .. } in &mut stops {
        let (columns, values) = (grouping.columns.clone(), std::mem::take(&mut fit.coefficients));
        fit.coefficients =
            Coefficients { columns, values, scaling, arity }.reported(design, &model);
        is_used.iter_mut().zip(&fit.coefficients).for_each(|(is_used, &b)| *is_used |= b != 0.0);
        fit.sizes.retain(|size| size.0 >= grouping.free);
        for (group, size) in &mut fit.sizes {
            (*group, *size) =
                (penalised[*group - grouping.free], *size / grouping.factors[*group].sqrt());
        }
        fit.sizes.iter().for_each(|size| is_active[size.0] = true);
    }
    let columns: Vec<usize> = (0..is_used.len()).filter(|&i| is_used[i]).collect();
    let terms: Vec<usize> = all.iter().copied().filter(|&term| is_active[term]).collect();
    let mut sizes = Mat::zeros(terms.len(), stops.len());
    for (j, stop) in stops.iter().enumerate() {
        for &(term, size) in &stop.fit.sizes {
            sizes[(terms.partition_point(|&other| other < term), j)] = size / scaling.scale;
        }
    }
    let coefficient = |i: usize, j: usize| stops[j].fit.coefficients[columns[i]];
    let errors: Vec<(f64, f64)> = stops.iter().map(|stop| mean_and_error(&stop.errors)).collect();
    let best = (0..stops.len()).min_by(|&a, &b| errors[a].0.abs().total_cmp(&errors[b].0.abs()));
    let paired = |stop: &Stop| {
        let folds = stop.errors.iter().zip(&stops[best.unwrap_or(0)].errors);
        mean_and_error(&Vec::from_iter(folds.map(|(own, best)| (own.0 - best.0, own.1)))).1
    };
    PenalizedPath {
        lambdas: stops.iter().map(|stop| stop.lambda).collect(),
        paired_errors: stops.iter().map(paired).collect(),
        errors,
        deviances: stops.iter().map(|stop| 2.0 * stop.loss / scaling.scale.powi(2)).collect(),
        converged: stops.iter().map(|stop| stop.converged).collect(),
        coding: layout.coding(&all),
        arity,
        coefficients: Mat::from_fn(columns.len(), stops.len(), coefficient),
        columns,
        terms,
        sizes,
    }
}
