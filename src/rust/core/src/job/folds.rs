//! Splits rows into folds. Each is compressed once, and a training set is a merge of the others.

use rayon::prelude::*;

use super::{Data, Workspace};
use crate::design::{Design, Rows, stand_ins};
use crate::linalg::Factor;
use crate::linalg::Scaling;
use crate::model::{AnyModel, Factored, HeldOut, Measure, Sample, Scoring, Validated};
use crate::regression::Accuracy;
use crate::regression::Regression;
use crate::{Monitor, Result};

/// How to measure accuracy.
pub struct Validation<'a> {
    /// The rows to fit and to predict, with the terms of the problem that is being searched.
    pub pool: &'a Data<'a>,
    /// Each row's fold, from 1. Rows in fold 0 are never predicted. `None` scores the training rows.
    pub folds: Option<&'a [i32]>,
    pub measure: Measure,
    pub threshold: f64,
}

pub struct Folds<'a> {
    validation: &'a Validation<'a>,
    splits: Vec<(Workspace<'a>, &'a HeldOut<'a>)>,
}

impl<'a> Folds<'a> {
    pub fn validate(&self, whole: AnyModel<'a>) -> Result<AnyModel<'a>> {
        let terms = whole.terms();
        let folds = self
            .splits
            .par_iter()
            .map(|(training, held_out)| Ok((training.model(terms)?, *held_out)));
        let folds = folds.collect::<Result<_>>()?;
        let Validation { measure, threshold, .. } = *self.validation;
        Ok(Box::new(Validated::new(whole, folds, measure, threshold)?))
    }
}

/// The pool's vectors on some of its rows.
struct Part {
    rows: Rows,
    response: Vec<f64>,
    working: Vec<f64>,
    weights: Option<Vec<f64>>,
    offset: Option<Vec<f64>>,
    extras: Vec<Vec<f64>>,
}

impl Part {
    fn new(pool: &Data, working: &[f64], places: &[usize]) -> Self {
        let places = || places.iter().copied();
        let take = |values: &[f64]| places().map(|place| values[place]).collect::<Vec<f64>>();
        Self {
            rows: pool.rows.subset(places()),
            response: take(pool.response),
            working: take(working),
            weights: pool.weights.map(take),
            offset: pool.offset.map(take),
            extras: pool.extras.iter().copied().map(take).collect(),
        }
    }

    fn regression<'a>(&'a self, design: &'a Design<'a>, scaling: Scaling) -> Regression<'a> {
        Regression { design, response: &self.working, weights: self.weights.as_deref(), scaling }
    }

    fn extras(&self) -> Vec<&[f64]> {
        self.extras.iter().map(Vec::as_slice).collect()
    }

    fn data<'a>(&'a self, extras: &'a [&'a [f64]], pool: &Data<'a>) -> Data<'a> {
        Data {
            rows: self.rows.clone(),
            response: &self.response,
            weights: self.weights.as_deref(),
            offset: self.offset.as_deref(),
            extras,
            ..*pool
        }
    }
}

/// A likelihood reads its rows many times, so they are copied while the copies stay small.
fn ready<'a>(design: Design<'a>, whole: &Design, pool: &Data, copies: usize) -> Design<'a> {
    match pool.is_iterative() && copies * whole.count() * whole.layout.width() <= 1 << 25 {
        true => design.cached(),
        false => design,
    }
}

/// Runs `job` with the pool's design, and the compressed rows of each fold in `ids`, which ascend.
/// All share the pool's scaling, so that coefficients carry over between them.
pub fn with_parts<T>(
    pool: &Data,
    fold_of: impl Fn(usize) -> usize + Sync,
    ids: &[usize],
    monitor: &Monitor,
    job: impl FnOnce(&Design, &[HeldOut]) -> Result<T>,
) -> Result<T> {
    if let Some(stored) = pool.stored {
        return stored.with_problem(pool.layout, |problem| {
            let bases = if ids.len() > 1 { &stored.folds[..] } else { &[stored.whole] };
            let factors: Vec<Factor> = bases
                .par_iter()
                .map(|&base| stored.factor(problem, base))
                .collect::<Result<_>>()?;
            let held_out = factors.iter().map(|factor| HeldOut {
                problem,
                factor,
                for_training: factor,
                sample: pool.sample(),
                scoring: Scoring::Squares,
                monitor,
            });
            job(problem.design, &held_out.collect::<Vec<_>>())
        });
    }
    let (whole, working) = (Design::new(pool.layout, pool.rows.clone())?, pool.working_response());
    let scaling = Regression::new(&whole, &working, pool.weights)?.scaling;
    let mut members = vec![Vec::new(); ids.last().map_or(0, |last| last + 1)];
    (0..working.len()).for_each(|place| members[fold_of(place)].push(place));
    let parts: Vec<Part> =
        ids.par_iter().map(|&id| Part::new(pool, &working, &members[id])).collect();
    drop(members);
    let rows: Vec<&Rows> = parts.iter().map(|part| &part.rows).collect();
    let stand_ins = if ids.len() > 1 { stand_ins(pool.layout, &rows) } else { vec![Vec::new()] };
    let scored = |(part, own): (&Part, &Vec<_>)| {
        ready(whole.on_rows(part.rows.clone()).with_stand_ins(own.clone()), &whole, pool, 4)
    };
    let designs: Vec<Design> = parts.par_iter().zip(&stand_ins).map(scored).collect();
    let problems: Vec<Regression> =
        parts.iter().zip(&designs).map(|(part, design)| part.regression(design, scaling)).collect();
    let compress = |problem: &Regression| {
        problem.compress((0..pool.layout.width()).collect(), Accuracy::Full, monitor)
    };
    let factors: Vec<Factor> = problems.par_iter().map(compress).collect::<Result<_>>()?;
    let as_given = |(part, own): (&Part, &Vec<_>)| {
        let compress = || compress(&part.regression(&whole.on_rows(part.rows.clone()), scaling));
        (!own.is_empty()).then(compress).transpose()
    };
    let as_given: Vec<_> = parts.par_iter().zip(&stand_ins).map(as_given).collect::<Result<_>>()?;
    let extras: Vec<Vec<&[f64]>> = parts.iter().map(Part::extras).collect();
    let held_out = |i: usize| {
        let Part { response, weights, offset, .. } = &parts[i];
        let sample = Sample {
            response,
            weights: weights.as_deref(),
            offset: offset.as_deref(),
            extras: &extras[i],
        };
        let scoring = pool.likelihood.map_or(Scoring::Squares, |own| match own.row_loss() {
            Some((family, _)) => Scoring::Rows(family, own.deviance_within(sample)),
            None => Scoring::Whole(own.bind(&designs[i], sample, monitor)),
        });
        let for_training = as_given[i].as_ref().unwrap_or(&factors[i]);
        HeldOut {
            problem: &problems[i],
            factor: &factors[i],
            for_training,
            sample,
            scoring,
            monitor,
        }
    };
    job(&whole, &(0..ids.len()).map(held_out).collect::<Vec<_>>())
}

/// Runs `job` with the folds that `validation` asks for, if any.
pub fn with_folds<T>(
    validation: Option<&Validation>,
    monitor: &Monitor,
    job: impl FnOnce(Option<&Folds>) -> Result<T>,
) -> Result<T> {
    let Some(validation) = validation else { return job(None) };
    let (pool, width) = (validation.pool, validation.pool.layout.width());
    let fold_of = |place: usize| validation.folds.map_or(1, |folds| folds[place] as usize);
    let mut ids: Vec<usize> = (0..pool.rows.count()).map(fold_of).collect();
    ids.sort_unstable();
    ids.dedup();
    let tested: Vec<usize> = (0..ids.len()).filter(|&i| ids[i] != 0).collect();
    let trains_on = |fold: usize, other: usize| validation.folds.is_none() || other != fold;
    monitor.reserve(
        tested.len() as f64
            * (7 * pool.rows.count() + 4 * width * width.min(pool.rows.count())) as f64,
    )?;

    with_parts(pool, fold_of, &ids, monitor, |whole, held_out| {
        let (working, scaling) = (pool.working_response(), held_out[0].problem.scaling);
        let training = |&i: &usize| {
            let places = (0..working.len()).filter(|&place| trains_on(ids[i], fold_of(place)));
            let part = Part::new(pool, &working, &places.collect::<Vec<_>>());
            let design = ready(whole.on_rows(part.rows.clone()), whole, pool, 2 * tested.len());
            (part, design)
        };
        let parts: Vec<(Part, Design)> = tested.par_iter().map(training).collect();
        let extras: Vec<Vec<&[f64]>> = parts.iter().map(|part| part.0.extras()).collect();
        let problems: Vec<(Regression, Data)> = (parts.iter().zip(&extras))
            .map(|((part, design), extras)| {
                (part.regression(design, scaling), part.data(extras, pool))
            })
            .collect();
        let split = |(place, &i): (usize, &usize)| {
            monitor.check()?;
            let (problem, data) = &problems[place];
            let others = (0..ids.len()).filter(|&j| trains_on(i, j));
            let factor =
                problem.merge(&Vec::from_iter(others.map(|j| held_out[j].for_training.view())))?;
            let factored = Factored { problem, factor, tolerance: pool.tolerance, monitor };
            Ok((Workspace::new(data, factored), &held_out[i]))
        };
        let splits = tested.par_iter().enumerate().map(split).collect::<Result<_>>()?;
        job(Some(&Folds { validation, splits }))
    })
}
