//! A model that is also fitted without each fold of the rows, and scored on that fold.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::glm::{Observations, Problem};
use super::measure::{Measure, Tally};
use super::{Estimate, Fit, Fitted, Model};
use crate::design::{Move, Predictor};
use crate::linalg::parallel::Strips;
use crate::linalg::{Factor, Regression};
use crate::{Monitor, Result};

/// Rows to be predicted.
pub struct HeldOut<'a> {
    /// For least squares its response is less the offset, and `factor` is its compression.
    pub problem: &'a Regression<'a>,
    pub factor: &'a Factor,
    /// The same without stand-ins for unseen levels, as the other folds' models train on it.
    pub for_training: &'a Factor,
    /// For a GLM, the rows' own responses and offsets.
    pub glm: Option<Problem<'a>>,
    pub monitor: &'a Monitor,
}

impl HeldOut<'_> {
    /// A tally for each column of coefficients, which has a row for every column of the design.
    pub fn score(
        &self,
        coefficients: MatRef<f64>,
        measure: Measure,
        threshold: f64,
    ) -> Result<Vec<Tally>> {
        let Regression { design, weights, scaling, .. } = *self.problem;
        let (width, models) = coefficients.shape();
        if self.glm.is_none() && measure != Measure::AbsoluteError {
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
        let start = || vec![Tally::default(); models];
        let parts = Strips::light(design.count()).fold(self.monitor, start, |tallies, range| {
            let mut products = vec![0.0; range.len() * models];
            predictor.add_to(range.clone(), &mut products);
            for (row, products) in range.zip(products.chunks(models)) {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (tally, &product) in tallies.iter_mut().zip(products) {
                    let (y, prediction) = match self.glm {
                        None => (
                            self.problem.response[row],
                            (product / scaling.scale + scaling.shift, f64::NAN),
                        ),
                        Some(Problem {
                            family,
                            data: Observations { response, offset, .. },
                            ..
                        }) => {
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
        Ok(merged(parts))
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
    pub whole: Fitted<'a>,
    /// Each fold's model, fitted on the other rows.
    pub folds: Vec<(Fitted<'a>, &'a HeldOut<'a>)>,
    measure: Measure,
    threshold: f64,
    current: Tally,
    surveyed: Vec<(Move, Tally)>,
}

impl<'a> Validated<'a> {
    pub fn new(
        whole: Fitted<'a>,
        folds: Vec<(Fitted<'a>, &'a HeldOut<'a>)>,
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
        let score = |(model, held_out): &(Fitted, &HeldOut)| {
            let width = held_out.problem.design.layout.width();
            // Batches keep the matrix of coefficients small when there are thousands of candidates.
            let batch = |moves: &[Option<Move>]| {
                let mut matrix = Mat::zeros(width, moves.len());
                for (j, &step) in moves.iter().enumerate() {
                    model.write_coefficients(step, matrix.col_as_slice_mut(j))?;
                }
                held_out.score(matrix.as_ref(), self.measure, self.threshold)
            };
            Ok(moves.par_chunks(64).map(batch).collect::<Result<Vec<_>>>()?.concat())
        };
        Ok(merged(self.folds.par_iter().map(score).collect::<Result<_>>()?))
    }

    fn with_measure(&self, fit: Fit, tally: Tally) -> Fit {
        // A perfect fit's errors are rounding noise, so only its size may count against it.
        let floor = match &self.whole {
            Fitted::Linear(model) => {
                model.suppose(0, 0.0).deviance / tally.weight * (1.0 + 1e-3 * fit.rank as f64)
            }
            _ => 0.0,
        };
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
    fn terms(&self) -> &[usize] {
        self.whole.model().terms()
    }

    fn fit(&self) -> Fit {
        self.with_measure(self.whole.model().fit(), self.current)
    }

    /// The deviance says nothing of the held-out rows, so the measure could be perfect.
    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        Fit {
            measure: f64::from(self.measure.is_classification()),
            ..self.whole.model().suppose(rank, deviance)
        }
    }

    fn noise(&self) -> f64 {
        1e-9
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let estimates = self.whole.model_mut().survey(moves)?;
        let mut general: Vec<_> =
            self.folds.iter_mut().filter(|fold| matches!(fold.0, Fitted::General(_))).collect();
        general.par_iter_mut().try_for_each(|fold| fold.0.model_mut().survey(moves).map(drop))?;
        let tallies = self.tallies(&moves.iter().copied().map(Some).collect::<Vec<_>>())?;
        self.surveyed = moves.iter().copied().zip(tallies).collect();
        let complete = |(estimate, &(step, tally)): (Estimate, &(Move, Tally))| {
            let fit =
                if estimate.exact { estimate.fit } else { self.whole.model().settle(step)? };
            Ok(Estimate { fit: self.with_measure(fit, tally), exact: true })
        };
        estimates.into_par_iter().zip(&self.surveyed).map(complete).collect()
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(self.with_measure(self.whole.model().settle(step)?, self.surveyed(step)))
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.current = self.surveyed(step);
        self.whole.model_mut().make(step)?;
        self.folds.par_iter_mut().try_for_each(|fold| fold.0.model_mut().make(step))
    }
}
