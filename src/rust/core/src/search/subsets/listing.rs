//! Visits every model up to a size, by adding terms in candidate order. Margins come before their
//! interactions in that order, so each model is reached once.

use rayon::prelude::*;

use super::Board;
use crate::design::{Move, Terms};
use crate::model::{AnyModel, Fit};
use crate::{Monitor, Result};

/// A model that can grow.
pub trait Grower: Sized + Sync {
    fn fit(&self) -> Fit;

    /// Readies the addition of these terms. Returns a bound on each one's fit, where there is one.
    fn look_ahead(&mut self, terms: &[usize]) -> Result<Vec<Fit>>;

    /// `is_last` says that nothing more will be added.
    fn grown(&self, term: usize, is_last: bool) -> Result<Self>;
}

impl Grower for AnyModel<'_> {
    fn fit(&self) -> Fit {
        (**self).fit()
    }

    fn look_ahead(&mut self, terms: &[usize]) -> Result<Vec<Fit>> {
        let moves: Vec<Move> = terms.iter().map(|&term| Move::Add(term)).collect();
        Ok(self.survey(&moves)?.into_iter().map(|estimate| estimate.fit).collect())
    }

    fn grown(&self, term: usize, _: bool) -> Result<Self> {
        let mut next = self.clone();
        next.make(Move::Add(term))?;
        Ok(next)
    }
}

/// Those of `candidates` that can join the sorted `model`.
fn joinable(terms: &Terms, model: &[usize], candidates: impl Iterator<Item = usize>) -> Vec<usize> {
    let has = |term: &usize| model.binary_search(term).is_ok();
    candidates.filter(|term| !has(term) && terms.margins(*term).iter().all(has)).collect()
}

fn with_term(model: &[usize], term: usize) -> Vec<usize> {
    let place = model.partition_point(|&other| other < term);
    [&model[..place], &[term], &model[place..]].concat()
}

pub struct Listing<'l> {
    pub terms: &'l Terms,
    pub max_terms: usize,
    pub board: &'l Board<'l>,
    pub monitor: &'l Monitor,
}

impl Listing<'_> {
    /// Offers the board `model` and all that add some of `candidates`. Both lists are sorted.
    pub fn list<G: Grower>(
        &self,
        mut state: G,
        model: Vec<usize>,
        candidates: &[usize],
    ) -> Result<()> {
        self.monitor.check()?;
        let (board, most) = (self.board, self.max_terms);
        let (fit, size) = (state.fit(), model.len());
        self.monitor.count_model(fit.deviance);
        if fit.deviance <= board.cutoff(size, fit.rank) {
            board.offer(model.clone(), fit);
        }
        let can_grow = size < most && fit.rank <= board.goal.max_rank;
        let next = if can_grow {
            joinable(self.terms, &model, candidates.iter().copied())
        } else {
            Vec::new()
        };
        if next.is_empty() {
            return Ok(());
        }
        if board.is_out_of_time() {
            (size + 1..=most).for_each(|size| board.abandon(size, fit.rank, 0.0));
            return Ok(());
        }
        let (bounds, is_last) = (state.look_ahead(&next)?, size + 1 == most);
        let explore = |(i, &term): (usize, &usize)| match bounds.get(i) {
            Some(bound) if is_last && bound.deviance > board.cutoff(most, bound.rank) => Ok(()),
            _ => {
                let later = &candidates[candidates.partition_point(|&other| other <= term)..];
                self.list(state.grown(term, is_last)?, with_term(&model, term), later)
            }
        };
        if next.len() > 6 && !is_last {
            next.par_iter().enumerate().with_max_len(1).try_for_each(explore)
        } else {
            next.iter().enumerate().try_for_each(explore)
        }
    }
}

/// The number of ways to choose at most `most` of `count` things.
pub fn combinations(count: usize, most: usize) -> f64 {
    let ways = (1..=most.min(count)).scan(1.0, |ways, k| {
        *ways *= (count + 1 - k) as f64 / k as f64;
        Some(*ways)
    });
    (1.0 + ways.sum::<f64>()).round()
}

/// The number of models that a [`Listing`] would visit or, if that exceeds `limit`, a lower bound on it
/// that does too.
pub fn count(terms: &Terms, model: &[usize], first: usize, max_terms: usize, limit: f64) -> f64 {
    let next = joinable(terms, model, first..terms.count());
    let at_least = combinations(next.len(), max_terms.saturating_sub(model.len()));
    if at_least > limit
        || model.len() >= max_terms
        || next.iter().all(|&term| terms.containers(term).is_empty())
    {
        return at_least;
    }
    next.iter().fold(1.0, |total, &term| match total > limit {
        true => total,
        false => total + count(terms, &with_term(model, term), term + 1, max_terms, limit - total),
    })
}
