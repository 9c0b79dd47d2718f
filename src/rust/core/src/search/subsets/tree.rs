//! Branch and bound on the tree that drops terms from the full model.
//!
//! A node's children each drop one free term and fix the free terms before it, so every model that
//! respects the hierarchy appears once. Dropping terms cannot lower the deviance. So `m` more drops
//! cost at least the `m`-th smallest single cost, and at least the `m` smallest shares.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::Board;
use super::few::FEW;
use super::listing::Listing;
use super::node::{Node, Price};
use crate::design::Layout;
use crate::model::glm::Glm;
use crate::model::{Compressed, Fit, Fitted};
use crate::{Monitor, Result};

/// Gives the fit to offer for a model with these terms, rank and deviance.
type Complete<'c> = dyn Fn(&[usize], usize, f64) -> Result<Fit> + Sync + 'c;

pub struct Tree<'t> {
    pub layout: &'t Layout<'t>,
    pub board: &'t Board<'t>,
    pub monitor: &'t Monitor,
    pub complete: &'t Complete<'t>,
    /// The problem, if the criterion is PRESS, for which RSS alone is a weak bound.
    pub press: Option<&'t Compressed<'t>>,
}

/// The terms dropped on the way to a node, newest first.
#[derive(Clone, Copy)]
struct Trail<'t> {
    last: Option<(usize, &'t Trail<'t>)>,
    length: usize,
}

/// What a node knows of its descendants that drop a given number of terms.
#[derive(Clone, Copy)]
struct Depth {
    least_rank: usize,
    /// The sum of the smallest shares, less one of them.
    other_shares: f64,
    least_cost: f64,
    /// The most that the drops may cost.
    room: f64,
}

impl Tree<'_> {
    pub fn search(&self, full: Fitted) -> Result<()> {
        let fixed = self.layout.terms.mask(&self.board.goal.fixed);
        let free: Vec<usize> = (0..fixed.len()).filter(|&term| !fixed[term]).collect();
        self.visit(Node::new(full, &free), &free, 0..=free.len(), &Trail { last: None, length: 0 })
    }

    fn present(&self, mut trail: &Trail) -> Vec<bool> {
        let mut present = vec![true; self.layout.terms.count()];
        while let Some((term, earlier)) = trail.last {
            present[term] = false;
            trail = earlier;
        }
        present
    }

    fn model(&self, trail: &Trail) -> Vec<usize> {
        (0..).zip(self.present(trail)).filter(|term| term.1).map(|term| term.0).collect()
    }

    /// `drops` are the numbers of further drops that the ancestors could not rule out.
    fn visit(
        &self,
        mut node: Node,
        free: &[usize],
        drops: RangeInclusive<usize>,
        trail: &Trail,
    ) -> Result<()> {
        self.monitor.check()?;
        let (board, terms) = (self.board, &self.layout.terms);
        let (size, (rank, deviance)) = (terms.count() - trail.length, node.rank_and_deviance());
        self.monitor.count_model(deviance);
        if *drops.start() == 0 && deviance <= board.cutoff(size, rank) {
            let model = self.model(trail);
            let fit = (self.complete)(&model, rank, deviance)?;
            board.offer(model, fit);
        }
        let (first, last) = ((*drops.start()).max(1), (*drops.end()).min(free.len()));
        if first > last {
            return Ok(());
        }

        let prices = node.prices(self.layout, free)?;
        // Where a drop can recode other terms, a smaller model may fit better, and nothing bounds it.
        let floor = if self.layout.is_nested() { deviance } else { f64::NEG_INFINITY };
        let mut depths = self.depths(free, &prices, rank, last);
        (first..=last)
            .for_each(|m| depths[m].room = board.cutoff(size - m, depths[m].least_rank) - floor);
        let Some(first) = (first..=last).find(|&m| depths[m].least_cost <= depths[m].room) else {
            return Ok(());
        };
        if let (Node::Fast(state), true) = (&node, free.len() - first <= FEW) {
            for (m, cost) in (first..=free.len())
                .rev()
                .zip(state.costs_of_keeping(free.len() - first).into_iter().flatten())
            {
                depths
                    .get_mut(m)
                    .into_iter()
                    .for_each(|depth| depth.least_cost = depth.least_cost.max(cost));
            }
            if depths[first..].iter().all(|depth| depth.least_cost > depth.room) {
                return Ok(());
            }
        }
        let (order, droppable) = self.order(free, &prices, trail);
        let mut costs: Vec<f64> = order.iter().rev().map(|&i| prices[i].cost).collect();
        costs.sort_unstable_by(f64::total_cmp);
        (first..=last).for_each(|m| depths[m].least_cost = depths[m].least_cost.max(costs[m - 1]));

        // The numbers of drops that could pay under a child, with a bound on the cost of each.
        let open = |place: usize, known: f64| {
            let (Price { cost, share, .. }, depths) = (prices[order[place]], &depths);
            let bound = move |m: usize| {
                (m, cost.max(known).max(share + depths[m].other_shares).max(depths[m].least_cost))
            };
            (first..=last.min(free.len() - place))
                .map(bound)
                .filter(|&(m, bound)| bound <= depths[m].room)
        };
        let places = 0..droppable.min(free.len() + 1 - first);
        let Some(skipped) = places.clone().find(|&place| open(place, 0.0).next().is_some()) else {
            return Ok(());
        };
        let free: Vec<usize> = order.iter().map(|&i| free[i]).collect();
        node.arrange(&order[skipped..]);
        let press_bounds = self.press_bounds(&free, places.len(), trail)?;
        let is_late = board.is_out_of_time();
        let explore = |place: usize| {
            let open = open(place, press_bounds.get(place).map_or(0.0, |bound| bound - deviance));
            // The board may have improved since this node was priced.
            let mut open = open.filter(|&(m, bound)| {
                floor + bound <= board.cutoff(size - m, depths[m].least_rank)
            });
            if is_late {
                open.for_each(|(m, bound)| {
                    board.abandon(size - m, depths[m].least_rank, (floor + bound).max(0.0))
                });
                return Ok(());
            }
            let Some(fewest) = open.next() else { return Ok(()) };
            let drops = fewest.0 - 1..=open.next_back().unwrap_or(fewest).0 - 1;
            let trail = &Trail { last: Some((free[place], trail)), length: trail.length + 1 };
            let mut rest = Cow::from(&free[place + 1..]);
            if droppable < free.len() {
                // Fixing a term fixes its margins.
                rest.to_mut().retain(|&term| {
                    !terms.containers(term).iter().any(|t| free[..place].contains(t))
                });
            }
            if let Node::General(Fitted::General(glm)) = &node {
                // Where nearly every free term must go, it is quicker to start from none of them.
                let most_kept = rest.len().saturating_sub(*drops.start());
                if most_kept <= 1 && rest.len() > 2 * most_kept && self.layout.is_settled() {
                    return self.list_upwards(glm, &rest, most_kept, trail);
                }
            }
            self.visit(node.child(&free[skipped..], place - skipped, &rest)?, &rest, drops, trail)
        };
        // The cheapest drops go first, as they lead to the best models.
        let is_worth_sharing = matches!(node, Node::General(_))
            || self.press.is_some()
            || (free.len() > 14 && trail.length < 8);
        if is_worth_sharing {
            (skipped..places.end).into_par_iter().rev().with_max_len(1).try_for_each(explore)
        } else {
            (skipped..places.end).rev().try_for_each(explore)
        }
    }

    /// Visits the models that keep at most `most_kept` of the `free` terms.
    fn list_upwards(
        &self,
        above: &Glm,
        free: &[usize],
        most_kept: usize,
        trail: &Trail,
    ) -> Result<()> {
        let (mut model, mut candidates) = (self.model(trail), free.to_vec());
        model.retain(|term| !free.contains(term));
        candidates.sort_unstable();
        let max_terms = self.board.goal.max_terms.min(model.len() + most_kept);
        let state = Fitted::General(Box::new(above.reduced_to(&model)?));
        Listing { terms: &self.layout.terms, max_terms, board: self.board, monitor: self.monitor }
            .list(state, model, &candidates)
    }

    /// Bounds on PRESS under each of the first `count` children; empty if there are none.
    fn press_bounds(&self, free: &[usize], count: usize, trail: &Trail) -> Result<Vec<f64>> {
        let Some(problem) = self.press.filter(|_| self.layout.is_settled()) else {
            return Ok(Vec::new());
        };
        let mut terms = self.model(trail);
        terms.retain(|term| !free.contains(term));
        problem.model(&[&terms, free].concat())?.press_bounds(terms.len()..terms.len() + count)
    }

    /// Indexed by the number of drops, up to `last`.
    fn depths(&self, free: &[usize], prices: &[Price], rank: usize, last: usize) -> Vec<Depth> {
        // Shares are not negative, so their bits sort as they do. An empty sum is -0, hence `abs`.
        let mut shares: Vec<u64> = prices.iter().map(|price| price.share.abs().to_bits()).collect();
        shares.sort_unstable();
        let mut widths = Vec::new();
        if self.layout.width() != self.layout.terms.count() + 1 {
            widths.extend(free.iter().map(|&term| self.layout.all_columns(term).len()));
            widths.sort_unstable_by(|a, b| b.cmp(a));
        }
        let mut depth = Depth {
            least_rank: if self.layout.is_nested() { rank } else { 0 },
            other_shares: 0.0,
            least_cost: 0.0,
            room: 0.0,
        };
        let deeper = |m: usize| {
            if m > 0 {
                depth.least_rank =
                    depth.least_rank.saturating_sub(widths.get(m - 1).copied().unwrap_or(1));
                depth.other_shares = depth.least_cost;
                depth.least_cost += f64::from_bits(shares[m - 1]);
            }
            depth
        };
        (0..=last).map(deeper).collect()
    }

    /// The order of the free terms, and how many of them can be dropped now. The dearest come
    /// first, so that the largest subtrees have the highest bounds.
    fn order(&self, free: &[usize], prices: &[Price], trail: &Trail) -> (Vec<usize>, usize) {
        let terms = &self.layout.terms;
        let has_containers = free.iter().any(|&term| !terms.containers(term).is_empty());
        let present = if has_containers { self.present(trail) } else { Vec::new() };
        let is_held = |i: usize| {
            has_containers && terms.containers(free[i]).iter().any(|&term| present[term])
        };
        // Whole numbers sort fastest: two flags, the leading bits of the cost, and the place.
        let key = |i: usize| {
            let flags = 2 * u64::from(is_held(i)) + u64::from(!prices[i].is_urgent);
            flags << 62 | (!prices[i].cost.abs().to_bits() >> 26) << 24 | i as u64
        };
        let mut keys: Vec<u64> = (0..free.len()).map(key).collect();
        keys.sort_unstable();
        let droppable = keys.partition_point(|key| key >> 63 == 0);
        (keys.into_iter().map(|key| key as usize % (1 << 24)).collect(), droppable)
    }
}
