//! The model with all the terms: its coefficients, and what it would lose without each term.

use super::Workspace;
use crate::linalg::triangle;
use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::Data;
use crate::design::{Coding, Design, Move, Terms};
use crate::linalg::Scaling;
use crate::model::{AnyModel, Arity, Coefficients, Fit, Health, Model};
use crate::{Monitor, Result};

pub struct Estimates {
    pub terms: Vec<usize>,
    pub fit: Fit,
    pub coding: Coding,
    pub arity: Arity,
    /// See [`Coefficients::reported`].
    pub coefficients: Vec<f64>,
    pub pearson: f64,
    pub health: Health,
}

impl Estimates {
    /// `None` if the model holds no coefficients.
    pub fn new(design: &Design, model: &dyn Model) -> Result<Option<Self>> {
        let Some(coefficients) = model.final_coefficients()? else { return Ok(None) };
        let (layout, terms) = (design.layout, model.terms().to_vec());
        Ok(Some(Self {
            fit: model.fit(),
            coding: layout.coding(&terms),
            arity: coefficients.arity,
            coefficients: coefficients.reported(design, &layout.model_columns(&terms)),
            pearson: model.pearson(false)?,
            health: model.health()?,
            terms,
        }))
    }
}

pub fn estimate(data: &Data, monitor: &Monitor) -> Result<Option<Estimates>> {
    data.prepare_fits(false, monitor, |workspace| {
        let design = workspace.design;
        Estimates::new(design, &*workspace.into_model(&data.layout.terms.all())?)
    })
}

/// Its matrices follow the model's coefficients, are NaN where those are aliased, and are yet to be
/// multiplied by the dispersion.
pub struct Inference {
    pub variances: Vec<f64>,
    /// Empty unless it was asked for.
    pub covariance: Mat<f64>,
    pub dispersion: f64,
    pub null_deviance: f64,
    pub misfit: f64,
}

/// Gives `take` vectors on the data's scale, whose outer products sum to the covariance of the
/// coefficients of `all` the columns. With a group for each row, from 0, that is the sandwich.
fn each_root(
    workspace: &Workspace,
    model: &dyn Model,
    all: &[usize],
    groups: Option<&[u32]>,
    take: &mut dyn FnMut(Vec<f64>),
) -> Result<()> {
    let (design, arity, monitor) =
        (workspace.design, workspace.data.arity(), workspace.factored.monitor);
    let mut report = |columns: &[usize], values| {
        take(
            Coefficients { columns: columns.to_vec(), values, scaling: Scaling::NONE, arity }
                .reported(design, all),
        )
    };
    let Some(groups) = groups else { return model.covariance_root(&mut report) };
    let likelihood = workspace.data.bind(design, monitor).expect("a sandwich is of a likelihood");
    let Coefficients { columns, values, .. } =
        model.coefficients(None)?.expect("it has coefficients");
    let count = groups.iter().max().map_or(0, |&last| last as usize + 1);
    monitor.reserve(3.0 * count as f64 * values.len() as f64)?;
    let mut roots = Vec::new();
    model.covariance_root(&mut |_, root| roots.extend(root))?;
    let root =
        MatRef::from_column_major_slice(&roots, values.len(), roots.len() / values.len().max(1));
    let slopes =
        likelihood.group_slopes(&design.select(columns.clone()), &values, (groups, count))?;
    let sandwich = triangle(&[slopes.as_ref()]) * root * root.transpose();
    sandwich.row_iter().for_each(|row| report(&columns, row.iter().copied().collect()));
    Ok(())
}

pub(super) fn variances(
    workspace: &Workspace,
    model: &dyn Model,
    all: &[usize],
) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; workspace.data.arity().count(all.len())];
    each_root(workspace, model, all, None, &mut |root| add_squares(&mut sums, &root))?;
    Ok(sums)
}

fn add_squares(sums: &mut [f64], values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, x)| *sum += x * x);
}

pub fn infer(
    data: &Data,
    has_covariance: bool,
    groups: Option<&[u32]>,
    monitor: &Monitor,
) -> Result<Inference> {
    let job = |workspace: Workspace| {
        let (model, layout) = (workspace.model(&data.layout.terms.all())?, data.layout);
        let all = layout.model_columns(model.terms());
        let count = data.arity().count(all.len());
        let size = if has_covariance { count } else { 0 };
        monitor.reserve(4.0 * (size as f64).powi(2))?;
        let (mut variances, mut roots) = (vec![0.0; count], Vec::<f64>::new());
        each_root(&workspace, &*model, &all, groups, &mut |root| {
            add_squares(&mut variances, &root);
            roots.extend(&root[..size]);
        })?;
        let root = MatRef::from_column_major_slice(
            &roots,
            size,
            roots.len().checked_div(size).unwrap_or(0),
        );
        Ok(Inference {
            variances,
            covariance: root * root.transpose(),
            dispersion: workspace.dispersion(&*model)?,
            null_deviance: workspace.null_deviance(&*model),
            misfit: model.reported_misfit()?,
        })
    };
    if groups.is_some() {
        data.prepare(false, monitor, job)
    } else {
        data.prepare_fits(false, monitor, job)
    }
}

/// What a model loses with a term and the interactions that contain it.
pub struct TermTest {
    pub df: usize,
    pub deviance: f64,
}

pub struct TermTests {
    pub terms: Vec<TermTest>,
    /// Those of the whole model, if they were asked for.
    pub estimates: Option<Estimates>,
    pub rank: usize,
    pub pearson: f64,
    pub health: Health,
}

pub fn test_terms(data: &Data, estimates: bool, monitor: &Monitor) -> Result<TermTests> {
    data.prepare_fits(false, monitor, |workspace| {
        let (terms, all) = (&data.layout.terms, data.layout.terms.all());
        let design = workspace.design;
        let mut model = workspace.into_model(&all)?;
        let full = model.fit();
        let estimates = if estimates { Estimates::new(design, &*model)? } else { None };
        model.survey(&terms.drops(&all, &[]))?;
        let without = |&term: &usize| {
            let fit = match terms.containers(term) {
                [] => model.settle(Move::Drop(term))?,
                _ => without_containers(model.clone(), terms, term)?,
            };
            let df = full.rank.saturating_sub(fit.rank);
            let deviance = f64::from(df > 0) * (fit.deviance - full.deviance).max(0.0);
            Ok(TermTest { df, deviance })
        };
        let terms = all.par_iter().map(without).collect::<Result<_>>()?;
        Ok(TermTests {
            terms,
            estimates,
            rank: full.rank,
            pearson: model.pearson(false)?,
            health: model.health()?,
        })
    })
}

fn without_containers(mut model: AnyModel, terms: &Terms, term: usize) -> Result<Fit> {
    // Terms are in order of interaction, so the last contains no other that is left.
    for step in terms.containers(term).iter().rev().chain([&term]).map(|&term| Move::Drop(term)) {
        model.survey(&[step])?;
        model.make(step)?;
    }
    Ok(model.fit())
}
