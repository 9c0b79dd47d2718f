//! A model in the branch and bound, with the terms that its descendants may drop.

use super::inverse::{Inverse, Price};
use crate::Result;
use crate::collinearity::parts_of;
use crate::design::{Layout, Move};
use crate::linalg::vector::{dot, norm_squared};
use crate::model::{AnyModel, LeastSquares};

/// Beyond this variance inflation, updates of an inverse lose too many digits.
const WELL_CONDITIONED: f64 = 1e6;

pub enum Node<'a> {
    Fast(Inverse),
    General(AnyModel<'a>),
}

impl<'a> Node<'a> {
    pub fn new(model: AnyModel<'a>, free: &[usize]) -> Self {
        if let Some(linear) = model.closed_form() {
            let layout = linear.problem.design.layout;
            if layout.is_settled() && !urgent(linear, free).contains(&true) {
                let places = |&term: &usize| {
                    layout.all_columns(term).filter_map(|j| linear.basis.place(j)).collect()
                };
                let places: Vec<Vec<usize>> = free.iter().map(places).collect();
                return Self::Fast(Inverse::new(&linear.basis, &places, linear.unit()));
            }
        }
        Self::General(model)
    }

    pub fn rank_and_deviance(&self) -> (usize, f64) {
        match self {
            Self::Fast(state) => (state.rank, state.deviance),
            Self::General(model) => (model.fit().rank, model.fit().deviance),
        }
    }

    /// `worths` gives the deviance that each term's columns are worth to the criterion.
    pub fn prices(
        &mut self,
        layout: &Layout,
        free: &[usize],
        worths: impl FnOnce() -> Vec<f64>,
    ) -> Result<Vec<Price>> {
        let fitted = match self {
            Self::Fast(state) => return Ok(state.prices(worths)),
            Self::General(fitted) => fitted,
        };
        if let Some(linear) = fitted.closed_form().filter(|_| layout.is_settled()) {
            let losses = Vec::from_iter(
                free.iter()
                    .map(|&term| linear.basis.lost_fit(&Vec::from_iter(layout.all_columns(term)))),
            );
            let products =
                losses.iter().flat_map(|a| losses.iter().map(|b| linear.unit() * dot(a, b)));
            let prices = Price::of_products(products.collect(), &worths())
                .into_iter()
                .zip(urgent(linear, free));
            return Ok(prices.map(|(price, is_urgent)| Price { is_urgent, ..price }).collect());
        }
        let (deviance, moves) = (fitted.fit().deviance, free.iter().map(|&term| Move::Drop(term)));
        let estimates = fitted.survey(&moves.collect::<Vec<_>>())?;
        let price = |i: usize| Price {
            cost: (estimates[i].fit.deviance - deviance).max(0.0),
            share: 0.0,
            is_urgent: false,
        };
        Ok((0..free.len()).map(price).collect())
    }

    /// Follows a reordering of the free terms.
    pub fn arrange(&mut self, order: &[usize]) {
        if let Self::Fast(state) = self {
            *state = state.select(order);
        }
    }

    /// Drops the term at `place` in `free`. The terms of `rest`, which come after it, stay free.
    pub fn child(&self, free: &[usize], place: usize, rest: &[usize]) -> Result<Self> {
        Ok(match self {
            Self::Fast(state) if rest.len() == free.len() - place - 1 => {
                Self::Fast(state.child(place))
            }
            Self::Fast(state) => {
                let staying: Vec<usize> = (place..free.len())
                    .filter(|&i| i == place || rest.contains(&free[i]))
                    .collect();
                Self::Fast(state.select(&staying).child(0))
            }
            Self::General(fitted) => {
                let mut next = fitted.clone();
                next.make(Move::Drop(free[place]))?;
                Self::new(next, rest)
            }
        })
    }
}

/// Which free terms are nearly collinear, or take part in an exact dependency with another term.
fn urgent(model: &LeastSquares, free: &[usize]) -> Vec<bool> {
    let (layout, basis) = (model.problem.design.layout, &model.basis);
    let mut is_urgent = vec![false; layout.terms.count()];
    for (place, &column) in basis.independent().iter().enumerate().filter(|entry| *entry.1 != 0) {
        is_urgent[layout.term_of(column)] |=
            basis.norm(column).powi(2) * norm_squared(basis.dual(place)) > WELL_CONDITIONED;
    }
    for &aliased in basis.aliased() {
        for (column, _) in parts_of(basis, aliased).filter(|part| part.0 != 0) {
            is_urgent[layout.term_of(column)] |= layout.term_of(column) != layout.term_of(aliased);
        }
    }
    free.iter().map(|&term| is_urgent[term]).collect()
}
