//! The model with all the terms: its coefficients, and what it would lose without each term.

use rayon::prelude::*;

use super::Data;
use crate::design::{Coding, Move, Scaling, Terms};
use crate::model::{Fit, Fitted, Health, LeastSquares, Model};
use crate::{Monitor, Result};

pub struct Estimates {
    pub fit: Fit,
    pub null_deviance: f64,
    pub coding: Coding,
    /// On the data's scale, and NaN where aliased.
    pub coefficients: Vec<f64>,
    /// For least squares only.
    pub standard_errors: Vec<f64>,
    pub health: Health,
}

pub fn estimate(data: &Data, monitor: &Monitor) -> Result<Estimates> {
    let mut data = Data { rows: data.rows.clone(), ..*data };
    data.glm.iter_mut().for_each(|glm| glm.options.is_final = true);
    data.prepare(false, monitor, |workspace| {
        let (layout, terms) = (data.layout, data.layout.terms.all());
        let (fitted, problem) = (workspace.model(&terms)?, workspace.compressed.problem);
        let (independent, mut coefficients, scaling, errors) = match &fitted {
            Fitted::Linear(model) => {
                let basis = &model.basis;
                (basis.independent(), basis.coefficients(), problem.scaling, standard_errors(model))
            }
            Fitted::General(model) => {
                let solution = &model.solution;
                (&solution.columns[..], solution.coefficients.clone(), Scaling::NONE, Vec::new())
            }
            Fitted::Validated(_) => unreachable!("a workspace does not validate"),
        };
        problem.design.unscale(independent, &mut coefficients, scaling);
        let in_order = |values: &[f64]| {
            let mut all = vec![f64::NAN; layout.width()];
            independent.iter().zip(values).for_each(|(&j, &value)| all[j] = value);
            layout.model_columns(&terms).into_iter().map(|j| all[j]).collect()
        };
        Ok(Estimates {
            fit: fitted.model().fit(),
            null_deviance: workspace.null_deviance(&fitted),
            coding: layout.coding(&terms),
            coefficients: in_order(&coefficients),
            standard_errors: in_order(&errors),
            health: fitted.health()?,
        })
    })
}

fn standard_errors(model: &LeastSquares) -> Vec<f64> {
    let (basis, rank) = (&model.basis, model.basis.rank());
    let mut errors = vec![0.0f64; rank];
    for row in 0..rank {
        let mut part: Vec<f64> = (0..rank).map(|place| basis.dual(place)[row]).collect();
        model.problem.design.unscale(basis.independent(), &mut part, Scaling::NONE);
        errors.iter_mut().zip(part).for_each(|(error, part)| *error = error.hypot(part));
    }
    errors.into_iter().map(|error| error * model.fit().dispersion.sqrt()).collect()
}

/// What a model loses with a term and the interactions that contain it.
pub struct TermTest {
    pub df: usize,
    pub deviance: f64,
}

pub struct TermTests {
    pub terms: Vec<TermTest>,
    pub rank: usize,
    pub pearson: f64,
    pub health: Health,
}

pub fn test_terms(data: &Data, monitor: &Monitor) -> Result<TermTests> {
    data.prepare(false, monitor, |workspace| {
        let (terms, all) = (&data.layout.terms, data.layout.terms.all());
        let mut fitted = workspace.into_model(&all)?;
        let full = fitted.model().fit();
        fitted.model_mut().survey(&terms.drops(&all, &[]))?;
        let without = |&term: &usize| {
            let fit = match terms.containers(term) {
                [] => fitted.model().settle(Move::Drop(term))?,
                _ => without_containers(fitted.clone(), terms, term)?,
            };
            let df = full.rank.saturating_sub(fit.rank);
            let deviance = f64::from(df > 0) * (fit.deviance - full.deviance).max(0.0);
            Ok(TermTest { df, deviance })
        };
        let terms = all.par_iter().map(without).collect::<Result<_>>()?;
        Ok(TermTests {
            terms,
            rank: full.rank,
            pearson: fitted.pearson()?,
            health: fitted.health()?,
        })
    })
}

fn without_containers(mut fitted: Fitted, terms: &Terms, term: usize) -> Result<Fit> {
    // Terms are in order of interaction, so the last contains no other that is left.
    for step in terms.containers(term).iter().rev().chain([&term]).map(|&term| Move::Drop(term)) {
        fitted.model_mut().survey(&[step])?;
        fitted.model_mut().make(step)?;
    }
    Ok(fitted.model().fit())
}
