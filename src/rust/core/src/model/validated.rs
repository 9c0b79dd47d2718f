//! A model that is also fitted without each fold of the rows, and scored on that fold.

use std::sync::Arc;

use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::glm::Family;
use super::measure::{Measure, Tally};
use super::{AnyModel, Arity, Coefficients, Estimate, Fit, Health, Likelihood, Model, Sample};
use crate::design::{Move, Predictor};
use crate::linalg::Factor;
use crate::linalg::parallel::Strips;
use crate::ranking::ordered_pairs;
use crate::regression::Regression;
use crate::{Monitor, Result};

/// Rows to be predicted.
pub struct HeldOut<'a> {
    /// For least squares its response is less the offset, and `factor` is its compression.
    pub problem: &'a Regression<'a>,
    pub factor: &'a Factor,
    /// The same without stand-ins for unseen levels, as the other folds' models train on it.
    pub for_training: &'a Factor,
    /// The rows' own responses and offsets.
    pub sample: Sample<'a>,
    pub scoring: Scoring<'a>,
    pub monitor: &'a Monitor,
}

pub enum Scoring<'a> {
    Squares,
    /// A loss for each row, and the deviance within the rows that sum cases.
    Rows(Family, f64),
    /// A likelihood on these rows alone, which gives only their deviance.
    Whole(Arc<dyn Likelihood + 'a>),
}

impl HeldOut<'_> {
    /// A tally for each column of coefficients, which has those of every column of the design.
    pub fn score(
        &self,
        coefficients: MatRef<f64>,
        measure: Measure,
        threshold: f64,
    ) -> Result<Vec<Tally>> {
        let Regression { design, weights, scaling, .. } = *self.problem;
        let (width, models) = coefficients.shape();
        let (loss, within) = match &self.scoring {
            Scoring::Squares => (None, 0.0),
            Scoring::Rows(family, within) => (Some(*family), *within),
            Scoring::Whole(likelihood) => {
                let (set, weights) =
                    (design.select((0..design.layout.width()).collect()), likelihood.weights());
                let tally = |own: ColRef<f64>| {
                    let total =
                        likelihood.slope(weights, &set, &Vec::from_iter(own.iter().copied()))?.0;
                    Ok(Tally { weight: weights.iter().sum(), total, ..Tally::default() })
                };
                return coefficients.col_iter().map(tally).collect();
            }
        };
        if loss.is_none() && measure != Measure::AbsoluteError {
            let factor = self.factor.view();
            let (fitted, weight) =
                (factor.subcols(0, width) * coefficients, factor.col(0).squared_norm_l2());
            let total = |j: usize| {
                (fitted.col(j) - factor.col(width)).squared_norm_l2() / scaling.scale.powi(2)
            };
            return Ok((0..models)
                .map(|j| Tally { weight, total: total(j), ..Tally::default() })
                .collect());
        }

        let used: Vec<usize> =
            (0..width).filter(|&j| coefficients.row(j).iter().any(|&b| b != 0.0)).collect();
        let coefficients = Mat::from_fn(used.len(), models, |i, j| coefficients[(used[i], j)]);
        let set = design.select(used);
        let predictor = Predictor::new(design, &set, coefficients.as_ref());
        if measure == Measure::Auc {
            let Sample { response, offset, .. } = self.sample;
            let products = design.product(&set, coefficients.as_ref());
            let tally = |j: usize| {
                let scores =
                    Vec::from_iter((0..response.len()).map(|row| {
                        products[row * models + j] + offset.map_or(0.0, |own| own[row])
                    }));
                let (total, weight) = ordered_pairs(response, &scores, weights);
                Tally { weight, total, ..Tally::default() }
            };
            return Ok((0..models).map(tally).collect());
        }
        let start = || vec![Tally::default(); models];
        let parts = Strips::light(design.count()).fold(self.monitor, start, |tallies, range| {
            let mut products = vec![0.0; range.len() * models];
            predictor.add_to(range.clone(), &mut products);
            for (row, products) in range.zip(products.chunks(models)) {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (tally, &product) in tallies.iter_mut().zip(products) {
                    let (y, prediction) = match loss {
                        None => (
                            self.problem.response[row],
                            (product / scaling.scale + scaling.shift, f64::NAN),
                        ),
                        Some(family) => {
                            let Sample { response, offset, .. } = self.sample;
                            let point = family.at(
                                response[row],
                                product + offset.map_or(0.0, |offset| offset[row]),
                            );
                            (response[row], (point.mean, point.deviance))
                        }
                    };
                    measure.add(tally, weight, y, prediction, threshold);
                }
            }
        })?;
        let inside =
            Tally { total: f64::from(measure == Measure::Deviance) * within, ..Tally::default() };
        Ok(merged(parts).into_iter().map(|tally| tally.merge(inside)).collect())
    }
}

fn merged(parts: Vec<Vec<Tally>>) -> Vec<Tally> {
    parts
        .into_iter()
        .reduce(|all, part| all.into_iter().zip(part).map(|(a, b)| a.merge(b)).collect())
        .unwrap_or_default()
}

#[derive(Clone)]
pub struct Validated<'a> {
    whole: AnyModel<'a>,
    /// Each fold's model, fitted on the other rows.
    folds: Vec<(AnyModel<'a>, &'a HeldOut<'a>)>,
    measure: Measure,
    threshold: f64,
    current: Tally,
    surveyed: Vec<(Move, Tally)>,
}

impl<'a> Validated<'a> {
    pub fn new(
        whole: AnyModel<'a>,
        folds: Vec<(AnyModel<'a>, &'a HeldOut<'a>)>,
        measure: Measure,
        threshold: f64,
    ) -> Result<Self> {
        let mut model = Self {
            whole,
            folds,
            measure,
            threshold,
            current: Tally::default(),
            surveyed: Vec::new(),
        };
        model.current = model.tallies(&[None])?[0];
        Ok(model)
    }

    /// `None` is the current model.
    fn tallies(&self, moves: &[Option<Move>]) -> Result<Vec<Tally>> {
        let score = |(model, held_out): &(AnyModel, &HeldOut)| {
            let width = held_out.problem.design.layout.width();
            let arity =
                if let Scoring::Whole(own) = &held_out.scoring { own.arity() } else { Arity::ONE };
            // Batches keep the matrix of coefficients small when there are thousands of candidates.
            let batch = |moves: &[Option<Move>]| {
                let mut matrix = Mat::zeros(arity.count(width), moves.len());
                for (j, &step) in moves.iter().enumerate() {
                    let own =
                        model.coefficients(step)?.expect("a validated model has coefficients");
                    arity
                        .places(own.columns)
                        .into_iter()
                        .zip(own.values)
                        .for_each(|(i, b)| matrix[(i, j)] = b);
                }
                held_out.score(matrix.as_ref(), self.measure, self.threshold)
            };
            Ok(moves.par_chunks(64).map(batch).collect::<Result<Vec<_>>>()?.concat())
        };
        Ok(merged(self.folds.par_iter().map(score).collect::<Result<_>>()?))
    }

    fn with_measure(&self, fit: Fit, tally: Tally) -> Fit {
        // A perfect fit's errors are rounding noise, so only its size may count against it.
        let least = self.whole.closed_form().map_or(0.0, |model| model.suppose(0, 0.0).deviance);
        let floor = least / tally.weight * (1.0 + 1e-3 * fit.rank as f64);
        let floor = if self.measure == Measure::AbsoluteError { floor.sqrt() } else { floor };
        Fit {
            measure: self.measure.value(tally).max(floor),
            is_one_sided: self.measure.is_one_sided(tally),
            ..fit
        }
    }

    fn surveyed(&self, step: Move) -> Tally {
        self.surveyed.iter().find(|entry| entry.0 == step).expect("the move was surveyed").1
    }
}

impl Model for Validated<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        self.whole.terms()
    }

    fn fit(&self) -> Fit {
        self.with_measure(self.whole.fit(), self.current)
    }

    /// The deviance says nothing of the held-out rows, so the measure could be perfect.
    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        Fit { measure: f64::from(self.measure.is_score()), ..self.whole.suppose(rank, deviance) }
    }

    fn noise(&self) -> f64 {
        1e-9
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let estimates = self.whole.survey(moves)?;
        // A closed form needs no survey to give a move's coefficients.
        let iterated = self.folds.par_iter_mut().filter(|fold| fold.0.closed_form().is_none());
        iterated.try_for_each(|fold| fold.0.survey(moves).map(drop))?;
        let tallies = self.tallies(&moves.iter().copied().map(Some).collect::<Vec<_>>())?;
        self.surveyed = moves.iter().copied().zip(tallies).collect();
        let complete = |(estimate, &(step, tally)): (Estimate, &(Move, Tally))| {
            let fit = if estimate.exact { estimate.fit } else { self.whole.settle(step)? };
            Ok(Estimate { fit: self.with_measure(fit, tally), exact: true })
        };
        estimates.into_par_iter().zip(&self.surveyed).map(complete).collect()
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(self.with_measure(self.whole.settle(step)?, self.surveyed(step)))
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.current = self.surveyed(step);
        self.whole.make(step)?;
        self.folds.par_iter_mut().try_for_each(|fold| fold.0.make(step))
    }

    fn health(&self) -> Result<Health> {
        let mut health = self.whole.health()?;
        for (model, _) in &self.folds {
            health.unconverged = health.unconverged.or(model.health()?.unconverged);
        }
        Ok(health)
    }

    fn coefficients(&self, step: Option<Move>) -> Result<Option<Coefficients>> {
        self.whole.coefficients(step)
    }

    fn final_coefficients(&self) -> Result<Option<Coefficients>> {
        self.whole.final_coefficients()
    }

    fn pearson(&self, as_reported: bool) -> Result<f64> {
        self.whole.pearson(as_reported)
    }
}
