//! Branch and bound on the tree that drops terms from the full model.
//!
//! A node's children each drop one free term and fix the free terms before it, so every model that
//! respects the hierarchy appears once. Dropping terms cannot lower the deviance. So `m` more drops
//! cost at least the `m`-th smallest single cost, and at least the `m` smallest shares.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::node::{Node, Price};
use super::Board;
use crate::design::Layout;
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
        let has_room = |depths: &[Depth], m: usize, cost: f64| {
            floor + cost.max(depths[m].least_cost) <= board.cutoff(size - m, depths[m].least_rank)
        };
        let Some(first) = (first..=last).find(|&m| has_room(&depths, m, 0.0)) else {
            return Ok(());
        };
        let (order, droppable) = self.order(free, &prices, trail);
        let mut costs: Vec<f64> = prices.iter().map(|price| price.cost).collect();
        costs.sort_unstable_by(f64::total_cmp);
        (first..=last).for_each(|m| depths[m].least_cost = depths[m].least_cost.max(costs[m - 1]));
        let Some(first) = (first..=last).find(|&m| has_room(&depths, m, 0.0)) else {
            return Ok(());
        };
        let last = (first..=last).rfind(|&m| has_room(&depths, m, 0.0)).unwrap_or(first);

        let free: Vec<usize> = order.iter().map(|&i| free[i]).collect();
        node.arrange(&order);
        let places = 0..droppable.min(free.len() + 1 - first);
        let press_bounds = self.press_bounds(&free, places.len(), trail)?;
        let is_late = board.is_out_of_time();
        let explore = |place: usize| {
            let Price { cost, share, .. } = prices[order[place]];
            let cost = press_bounds.get(place).map_or(cost, |bound| cost.max(bound - deviance));
            let least_cost = |m: usize| cost.max(share + depths[m].other_shares);
            let mut open = (first..=last.min(free.len() - place))
                .filter(|&m| has_room(&depths, m, least_cost(m)));
            if is_late {
                let bound = |m: usize| floor + least_cost(m).max(depths[m].least_cost);
                open.for_each(|m| board.abandon(size - m, depths[m].least_rank, bound(m).max(0.0)));
                return Ok(());
            }
            let Some(fewest) = open.next() else { return Ok(()) };
            let drops = fewest - 1..=open.next_back().unwrap_or(fewest) - 1;
            let trail = &Trail { last: Some((free[place], trail)), length: trail.length + 1 };
            let mut rest = std::borrow::Cow::from(&free[place + 1..]);
            if droppable < free.len() {
                // Fixing a term fixes its margins.
                rest.to_mut().retain(|&term| {
                    !terms.containers(term).iter().any(|t| free[..place].contains(t))
                });
            }
            self.visit(node.child(&free, place, &rest)?, &rest, drops, trail)
        };
        // The cheapest drops go first, as they lead to the best models.
        let is_worth_sharing = matches!(node, Node::General(_))
            || self.press.is_some()
            || (free.len() > 14 && trail.length < 12);
        if is_worth_sharing {
            places.into_par_iter().rev().with_max_len(1).try_for_each(explore)
        } else {
            places.rev().try_for_each(explore)
        }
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
        // Shares are not negative, so their bits sort as they do.
        let mut shares: Vec<u64> = prices.iter().map(|price| price.share.to_bits()).collect();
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
        let key = |i: usize| (is_held(i), !prices[i].is_urgent, !prices[i].cost.to_bits(), i);
        let mut keys: Vec<_> = (0..free.len()).map(key).collect();
        keys.sort_unstable();
        (keys.iter().map(|key| key.3).collect(), keys.partition_point(|key| !key.0))
    }
}
