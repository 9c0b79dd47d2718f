//! Jobs that concern only the columns, and not the response.

use faer::Mat;

use super::{Data, Estimates, Workspace};
use crate::collinearity::{Inflation, dependencies, inflation};
use crate::model::Health;
use crate::regression::Regression;
use crate::screening::{self, Screening};
use crate::{Error, Monitor, Result};

fn on_columns<T>(
    data: &Data,
    monitor: &Monitor,
    job: impl FnOnce(Workspace) -> Result<T>,
) -> Result<T> {
    let filler = Regression::filler(if data.stored.is_some() { 0 } else { data.rows.count() });
    Data { rows: data.rows.clone(), response: &filler, offset: None, likelihood: None, ..*data }
        .prepare(false, monitor, job)
}

pub struct Inflations {
    pub terms: Vec<Inflation>,
    pub dependencies: Vec<Vec<usize>>,
    pub health: Health,
}

/// Variance inflation in the model with all the terms. A GLM's is under its working weights.
pub fn vif(data: &Data, monitor: &Monitor) -> Result<Inflations> {
    let (layout, terms) = (data.layout, data.layout.terms.all());
    let fit = |workspace: Workspace| {
        let model = workspace.into_model(&terms)?;
        Ok((model.working_weights()?, model.health()?))
    };
    let (weights, health) = if data.is_iterative() {
        data.prepare_fits(false, monitor, fit)?
    } else {
        Default::default()
    };
    let response = &Regression::filler(if data.stored.is_some() { 0 } else { data.rows.count() });
    let weights = weights.as_deref().or(data.weights);
    let columns = Data {
        rows: data.rows.clone(),
        response,
        weights,
        offset: None,
        likelihood: None,
        ..*data
    };
    columns.prepare_fits(false, monitor, |Workspace { factored, absorption, .. }| {
        let model = factored.into_model(&terms)?;
        let (terms, dependencies) = match absorption {
            Some(absorption) => absorption.inflations(&model)?,
            None => (
                inflation(layout, [&model.basis; 2], &terms, monitor)?,
                dependencies(&model.basis, |column| layout.term_of(column)),
            ),
        };
        Ok(Inflations { terms, dependencies, health })
    })
}

/// The rows are read once, so least squares `estimates` the terms that are kept at little cost.
pub fn screen(
    data: &Data,
    rules: &screening::Rules,
    estimates: bool,
    monitor: &Monitor,
) -> Result<(Screening, Option<Estimates>)> {
    let screen = |factor| screening::screen(data.layout, factor, data.tolerance, rules, monitor);
    if !estimates || data.is_iterative() {
        return on_columns(data, monitor, |workspace| {
            Ok((screen(workspace.factored.factor)?, None))
        });
    }
    data.prepare(false, monitor, |workspace| {
        let (found, mut kept) =
            (screen(workspace.factored.factor.clone())?, data.layout.terms.all());
        kept.retain(|&term| found.removals.iter().all(|removal| removal.term != term));
        let design = workspace.design;
        Ok((found, Estimates::new(design, &*workspace.into_model(&kept)?)?))
    })
}

pub struct Conditioning {
    /// Largest first.
    pub singular_values: Vec<f64>,
    /// The share of each column's variance (across) that is due to each dimension (down).
    pub proportions: Mat<f64>,
}

/// Belsley's diagnostics, on columns scaled to unit length. The layout must have no intercept, so
/// that its columns are not centred.
pub fn condition(data: &Data, monitor: &Monitor) -> Result<Conditioning> {
    on_columns(data, monitor, |workspace| {
        let (factor, size) = (&workspace.factored.factor, data.layout.width() - 1);
        let columns = factor.view().subcols(1, size);
        monitor.reserve((size * size) as f64)?;
        let scaled = Mat::from_fn(factor.height, size, |i, j| {
            columns[(i, j)] / factor.norms[j + 1].1.max(1e-300)
        });
        let svd = scaled.svd().map_err(|_| Error::ResponseRange)?;
        let mut singular_values: Vec<f64> = svd.S().column_vector().iter().copied().collect();
        singular_values.resize(size, 0.0);
        let variances = Mat::from_fn(size, size, |k, j| {
            (svd.V()[(j, k)] / singular_values[k].max(1e-15)).powi(2)
        });
        let totals: Vec<f64> = variances.col_iter().map(|column| column.sum()).collect();
        Ok(Conditioning {
            singular_values,
            proportions: Mat::from_fn(size, size, |k, j| variances[(k, j)] / totals[j]),
        })
    })
}
