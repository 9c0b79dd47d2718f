//! Measures of predictions that were made elsewhere.

use super::{Data, estimate};
use crate::design::{Layout, Terms, Values, Variable};
use crate::model::Measure;
use crate::model::glm::Family;
use crate::ranking::{FollowUp, gini, ordered_pairs};
use crate::{Error, Monitor, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Score {
    Criterion(Measure),
    /// That of a model which has the predictions as its offset.
    CalibrationIntercept,
    /// That of a model which has them as its one term.
    CalibrationSlope,
    Gini,
    ActualExpected,
    Concordance,
}

/// `data` has no terms, and its offset is the linear predictor. A measure that the rows cannot have is NaN.
pub fn score(
    data: &Data,
    scores: &[Score],
    exposures: Option<&[f64]>,
    threshold: f64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let (y, eta) = (data.response, data.offset.expect("there are predictions"));
    let weights = data.weights.map_or_else(|| vec![1.0; y.len()], <[f64]>::to_vec);
    let loss = data.likelihood.map_or(Some(Family::SQUARES), |own| Some(own.row_loss()?.0));
    let points = loss.map(|loss| {
        Vec::from_iter(y.iter().zip(eta).map(|(&y, &eta)| {
            let point = loss.at(y, eta);
            (point.mean, point.deviance)
        }))
    });
    let rows = || {
        weights
            .iter()
            .zip(y)
            .zip(points.iter().flatten())
            .map(|((&weight, &y), &point)| (weight, y, point))
    };
    let varies = |values: &[f64]| {
        values.iter().any(|&x| x != values[0]) && values.iter().all(|x| x.is_finite())
    };
    let last_coefficient = |data: &Data| match estimate(data, monitor) {
        Ok(Some(own)) if own.health.separating.is_empty() && own.health.unconverged.is_none() => {
            Ok(own.coefficients[own.coefficients.len() - 1])
        }
        Err(Error::Cancelled) => Err(Error::Cancelled),
        _ => Ok(f64::NAN),
    };
    let one = |&score: &Score| {
        Ok(match score {
            Score::Criterion(Measure::Auc) => {
                let (in_order, all) = ordered_pairs(y, eta, data.weights);
                in_order / all
            }
            Score::Criterion(measure) if loss.is_some() => measure.of(rows(), threshold),
            Score::Criterion(_) => estimate(data, monitor)?
                .map_or(f64::NAN, |own| own.fit.deviance / weights.iter().sum::<f64>()),
            Score::CalibrationIntercept if varies(y) && eta.iter().all(|x| x.is_finite()) => {
                last_coefficient(data)?
            }
            Score::CalibrationSlope if varies(y) && varies(eta) => {
                let variables = [Variable::Numeric(vec![Values::Real(eta)], None)];
                let layout =
                    &Layout::new(&variables, Terms::new(vec![vec![0]]), true, &[], monitor)?;
                last_coefficient(&Data { layout, rows: data.rows.clone(), offset: None, ..*data })?
            }
            Score::CalibrationIntercept | Score::CalibrationSlope => f64::NAN,
            Score::Gini => {
                let row = |(i, (weight, y, (mean, _))): (usize, (f64, f64, (f64, f64)))| {
                    let exposure = exposures.map_or(1.0, |own| own[i]);
                    // Single precision keeps equal rates tied after their exposures have been divided out.
                    (weight * y, (weight * exposure, f64::from((mean / exposure) as f32)))
                };
                let (amounts, (exposures, rates)): (Vec<f64>, (Vec<f64>, Vec<f64>)) =
                    rows().enumerate().map(row).unzip();
                gini(&amounts, &exposures, &rates)
            }
            Score::ActualExpected => {
                rows().map(|(weight, y, _)| weight * y).sum::<f64>()
                    / rows().map(|(weight, _, point)| weight * point.0).sum::<f64>()
            }
            Score::Concordance => {
                let [starts, stops, strata] = *data.extras else {
                    panic!("survival has three extras")
                };
                FollowUp { starts, stops, events: y, strata, weights: &weights }.concordance(eta)
            }
        })
    };
    scores.iter().map(one).collect()
}
