//! A model that its host fits. A search runs until it needs fits that it has not been given, and
//! is then run again with those too.

use super::{AnyModel, Estimate, Fit, Model};
use crate::design::{Move, Terms};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Listed<'a> {
    candidates: &'a Terms,
    terms: Vec<usize>,
    fit: Fit,
    /// The answer to each survey that is still to come.
    surveys: &'a [Vec<Fit>],
    surveyed: Vec<(Move, Fit)>,
}

impl<'a> Listed<'a> {
    pub fn new(candidates: &'a Terms, start: &[usize], fit: Fit, surveys: &'a [Vec<Fit>]) -> Self {
        Self { candidates, terms: start.to_vec(), fit, surveys, surveyed: Vec::new() }
    }
}

impl Model for Listed<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        &self.terms
    }

    fn fit(&self) -> Fit {
        self.fit
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        Fit { rank, deviance, misfit: deviance, ..self.fit }
    }

    fn noise(&self) -> f64 {
        1e-10
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let Some(fits) = self.surveys.split_off_first() else {
            let after = |&step: &Move| self.candidates.after(&self.terms, step);
            return Err(Error::Unfitted {
                current: self.terms.clone(),
                deviance: self.fit.deviance,
                models: moves.iter().map(after).collect(),
            });
        };
        self.surveyed = moves.iter().copied().zip(fits.iter().copied()).collect();
        Ok(fits.iter().map(|&fit| Estimate { fit, exact: true }).collect())
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(self.surveyed.iter().find(|own| own.0 == step).expect("the move was surveyed").1)
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.fit = self.settle(step)?;
        self.terms = self.candidates.after(&self.terms, step);
        Ok(())
    }
}
