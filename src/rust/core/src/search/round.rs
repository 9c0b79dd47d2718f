//! One round of a stepwise search: the moves on offer, fitted only as far as a choice needs.

use rayon::prelude::*;

use crate::Result;
use crate::criterion::Criterion;
use crate::design::Move;
use crate::model::{Estimate, Fit, Model};

/// A move that was considered. Unless it is `exact`, its deviance and loss are only bounds.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub step: Move,
    pub fit: Fit,
    pub loss: f64,
    pub exact: bool,
}

pub struct Round<'r> {
    pub candidates: Vec<Candidate>,
    pub current: Fit,

    pub loss: f64,
    /// Differences in loss under this are numerical noise.
    pub slack: f64,
    criterion: &'r Criterion,
    terms: usize,
    /// Whether each candidate's estimate is the closest that the model gives without a fit.
    is_sharp: Vec<bool>,
}

impl<'r> Round<'r> {
    pub fn new(model: &mut dyn Model, criterion: &'r Criterion, moves: &[Move]) -> Result<Self> {
        let (current, terms) = (model.fit(), model.terms().len());
        let mut round = Self {
            candidates: Vec::new(),
            current,
            loss: criterion.loss(&current, terms),
            slack: criterion.slack(&current, terms, model.noise()),
            criterion,
            terms,
            is_sharp: vec![false; moves.len()],
        };
        let estimates = model.survey(moves)?;
        round.candidates =
            moves.iter().zip(estimates).map(|(&step, e)| round.judge(step, e)).collect();
        Ok(round)
    }

    fn judge(&self, step: Move, Estimate { fit, exact }: Estimate) -> Candidate {
        let terms = if step.is_drop() { self.terms - 1 } else { self.terms + 1 };
        Candidate { step, fit, loss: self.criterion.loss_from(&self.current, &fit, terms), exact }
    }

    fn settled(&self, model: &dyn Model, candidate: Candidate) -> Result<Candidate> {
        if candidate.exact {
            return Ok(candidate);
        }
        Ok(self.judge(candidate.step, Estimate { fit: model.settle(candidate.step)?, exact: true }))
    }

    pub fn settle_all(&mut self, model: &dyn Model) -> Result<()> {
        if self.candidates.iter().any(|candidate| !candidate.exact) {
            self.candidates = self
                .candidates
                .par_iter()
                .map(|&c| self.settled(model, c))
                .collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// The best candidate that `admits` lets through; of those that tie, the first. `admits` must
    /// pass a bound whenever it would pass the exact fit. A candidate is fitted only while its
    /// bound leaves it a chance, so the choice is the one that fitting them all would give.
    pub fn best(
        &mut self,
        model: &dyn Model,
        admits: impl Fn(&Self, &Candidate) -> bool,
    ) -> Result<Option<usize>> {
        loop {
            let admitted = || self.candidates.iter().enumerate().filter(|(_, c)| admits(self, c));
            let losses = admitted().map(|(index, candidate)| (index, candidate.loss));
            let Some((mut index, lowest)) = losses.min_by(|a, b| a.1.total_cmp(&b.1)) else {
                return Ok(None);
            };
            if self.candidates[index].exact {
                let change = (lowest - self.loss).abs();
                let limit = lowest
                    + self.slack
                    + 1e-9 * if change.is_finite() { change } else { lowest.abs() };
                index = admitted().find(|(_, c)| c.loss <= limit).map_or(index, |tied| tied.0);
                if self.candidates[index].exact {
                    return Ok(Some(index));
                }
            }
            if self.is_sharp[index] {
                self.candidates[index] = self.settled(model, self.candidates[index])?;
                continue;
            }
            // A few more cost little more than one.
            let is_rough = |&(other, c): &(usize, &Candidate)| {
                other != index && !c.exact && !self.is_sharp[other]
            };
            let mut rough = Vec::from_iter(admitted().filter(is_rough));
            rough.sort_by(|a, b| a.1.loss.total_cmp(&b.1.loss));
            let batch =
                Vec::from_iter([index].into_iter().chain(rough.iter().take(11).map(|own| own.0)));
            self.sharpen(model, &batch)?;
        }
    }

    fn sharpen(&mut self, model: &dyn Model, batch: &[usize]) -> Result<()> {
        let moves = Vec::from_iter(batch.iter().map(|&index| self.candidates[index].step));
        let Some(fits) = model.sharpen(&moves)? else {
            self.is_sharp.fill(true);
            return Ok(());
        };
        for ((&index, step), fit) in batch.iter().zip(moves).zip(fits) {
            self.candidates[index] = self.judge(step, Estimate { fit, exact: false });
            self.is_sharp[index] = true;
        }
        Ok(())
    }
}
