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
use super::inverse::Price;
use super::listing::Listing;
use super::node::Node;
use crate::design::Layout;
use crate::model::{AnyModel, Factored, Fit};
use crate::{Monitor, Result};

/// A term that is dear enough to stay takes a share of this many times what its columns are worth.
const MARGIN: f64 = 2.0;

/// Gives the fit to offer for a model with these terms, rank and deviance.
type Complete<'c> = dyn Fn(&[usize], usize, f64) -> Result<Fit> + Sync + 'c;

pub struct Tree<'t> {
    pub layout: &'t Layout<'t>,
    /// The coefficients of each column.
    pub predictors: usize,
    pub board: &'t Board<'t>,
    pub monitor: &'t Monitor,
    pub complete: &'t Complete<'t>,
    /// The problem, if the criterion is PRESS, for which RSS alone is a weak bound.
    pub press: Option<&'t Factored<'t>>,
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

/// How a node's children will be searched.
struct Plan {
    prices: Vec<Price>,
    depths: Vec<Depth>,
    /// The free terms' places, of which the first `droppable` can go now.
    order: Vec<usize>,
    droppable: usize,
    /// The fewest drops that could pay.
    first: usize,
    /// No descendant has a smaller deviance.
    floor: f64,
    /// The places of children that cannot pay, if that is known.
    hopeless: Vec<bool>,
}

impl Plan {
    /// The numbers of drops that could pay under a child, each with a bound on its cost, which is
    /// at least the `known` one.
    #[inline]
    fn open(&self, place: usize, known: f64) -> impl DoubleEndedIterator<Item = (usize, f64)> {
        let (Price { cost, share, .. }, depths) = (self.prices[self.order[place]], &self.depths);
        let bound = move |m: usize| {
            (m, cost.max(known).max(share + depths[m].other_shares).max(depths[m].least_cost))
        };
        let end = if self.hopeless.get(place) == Some(&true) {
            0
        } else {
            depths.len().min(self.order.len() - place + 1)
        };
        (self.first..end).map(bound).filter(|&(m, bound)| bound <= depths[m].room)
    }
}

impl Tree<'_> {
    pub fn search(&self, full: AnyModel) -> Result<()> {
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
        let (rank, deviance) = node.rank_and_deviance();
        self.monitor.count_model(deviance);
        if *drops.start() == 0 && deviance <= self.board.cutoff(self.size(trail), rank) {
            let model = self.model(trail);
            let fit = (self.complete)(&model, rank, deviance)?;
            self.board.offer(model, fit);
        }
        let drops = (*drops.start()).max(1)..=(*drops.end()).min(free.len());
        let Some(plan) = self.plan(&mut node, free, drops, trail)? else { return Ok(()) };
        let mut places = 0..plan.droppable.min(free.len() + 1 - plan.first);
        let (end, is_open) = (places.end, |&place: &usize| plan.open(place, 0.0).next().is_some());
        let Some(skipped) = places.find(is_open) else { return Ok(()) };

        let free: Vec<usize> = plan.order.iter().map(|&i| free[i]).collect();
        node.arrange(&plan.order[skipped..]);
        let press_bounds = self.press_bounds(&free, end, trail)?;
        let is_late = self.board.is_out_of_time();
        let explore = |place: usize| {
            let known = press_bounds.get(place).map_or(0.0, |bound| bound - deviance);
            let Some(drops) = self.worthwhile_drops(&plan, place, known, is_late, trail) else {
                return Ok(());
            };
            let trail = &Trail { last: Some((free[place], trail)), length: trail.length + 1 };
            let rest = self.left_free(&free, place, plan.droppable);
            if self.list_upwards(&node, &rest, rest.len().saturating_sub(*drops.start()), trail)? {
                return Ok(());
            }
            self.visit(node.child(&free[skipped..], place - skipped, &rest)?, &rest, drops, trail)
        };
        // The cheapest drops go first, as they lead to the best models.
        let is_worth_sharing = matches!(node, Node::General(_))
            || self.press.is_some()
            || (free.len() > 14 && trail.length < 8);
        if is_worth_sharing {
            (skipped..end).into_par_iter().rev().with_max_len(1).try_for_each(explore)
        } else {
            (skipped..end).rev().try_for_each(explore)
        }
    }

    fn size(&self, trail: &Trail) -> usize {
        self.layout.terms.count() - trail.length
    }

    /// Prices and orders a node's free terms. `None` if no number of `drops` could pay.
    #[inline]
    fn plan(
        &self,
        node: &mut Node,
        free: &[usize],
        drops: RangeInclusive<usize>,
        trail: &Trail,
    ) -> Result<Option<Plan>> {
        if drops.is_empty() {
            return Ok(None);
        }
        let ((rank, deviance), last) = (node.rank_and_deviance(), *drops.end());
        let is_by_width = self.is_by_width(rank);
        let worth = if is_by_width {
            self.board.cutoff(0, rank.saturating_sub(1)) - self.board.cutoff(0, rank)
        } else {
            f64::INFINITY
        };
        let worth_of = |i: usize| worth * self.coefficients(free[i]) as f64;
        let prices = node.prices(self.layout, free, || {
            (0..free.len()).map(|i| MARGIN * worth_of(i)).collect()
        })?;
        // Where a drop can recode other terms, a smaller model may fit better, and nothing bounds it.
        let floor = if self.layout.is_nested() { deviance } else { f64::NEG_INFINITY };
        let mut depths = self.depths(free, &prices, rank, last);
        for m in drops.clone() {
            depths[m].room = self.board.cutoff(self.size(trail) - m, depths[m].least_rank) - floor;
        }
        let Some(first) = drops.into_iter().find(|&m| depths[m].least_cost <= depths[m].room)
        else {
            return Ok(None);
        };
        if let Node::Fast(state) = node
            && free.len() - first <= FEW
            && let Some(costs) = state.costs_of_keeping(free.len() - first)
        {
            for (m, cost) in (first..=free.len()).rev().zip(costs).filter(|own| own.0 <= last) {
                depths[m].least_cost = depths[m].least_cost.max(cost);
            }
            if depths[first..].iter().all(|depth| depth.least_cost > depth.room) {
                return Ok(None);
            }
        }
        let key = |i: usize| {
            if is_by_width { (prices[i].cost / worth_of(i)).max(0.0) } else { prices[i].cost }
        };
        let (order, droppable) = self.order(free, &prices, key, trail);
        let hopeless = if is_by_width {
            self.hopeless(free, &prices, &order, (rank, deviance))
        } else {
            Vec::new()
        };
        let mut costs: Vec<f64> = order.iter().rev().map(|&i| prices[i].cost).collect();
        costs.sort_unstable_by(f64::total_cmp);
        (first..=last).for_each(|m| depths[m].least_cost = depths[m].least_cost.max(costs[m - 1]));
        Ok(Some(Plan { prices, depths, order, droppable, first, floor, hopeless }))
    }

    /// Whether terms differ in width, and the criterion charges for that alone.
    fn is_by_width(&self, rank: usize) -> bool {
        let has_widths =
            self.layout.width() != self.layout.terms.count() + 1 && self.layout.is_settled();
        has_widths
            && self.board.is_by_rank()
            && (1..=self.board.goal.max_rank).contains(&rank)
            && self.board.cutoff(0, rank).is_finite()
    }

    /// For each child, whether no choice of the later terms could save enough columns for its cost.
    /// The least cost of any number of columns comes from taking the cheapest per column first.
    fn hopeless(
        &self,
        free: &[usize],
        prices: &[Price],
        order: &[usize],
        (rank, deviance): (usize, f64),
    ) -> Vec<bool> {
        let mut items = Vec::from_iter(
            order
                .iter()
                .enumerate()
                .map(|(place, &i)| (place, prices[i].share, self.coefficients(free[i]))),
        );
        items.sort_unstable_by(|a, b| (a.1 / a.2 as f64).total_cmp(&(b.1 / b.2 as f64)));
        let room = |saved: usize| {
            self.board.cutoff(0, rank.saturating_sub(saved)) * (1.0 + 1e-7) - deviance
        };
        let of_child = |(place, &i): (usize, &usize)| {
            let (mut cost, mut saved) = (prices[i].share, self.coefficients(free[i]));
            let mut has_hope = cost <= room(saved);
            for &(_, share, width) in items.iter().filter(|item| item.0 > place) {
                (cost, saved) = (cost + share, saved + width);
                has_hope |= cost <= room(saved) || saved >= rank;
            }
            !has_hope || prices[i].cost > room(saved)
        };
        order.iter().enumerate().map(of_child).collect()
    }

    /// The numbers of further drops that could pay under the child at `place`, as the board now
    /// stands. If the search `is_late` they are recorded as unexplored instead.
    #[inline]
    fn worthwhile_drops(
        &self,
        plan: &Plan,
        place: usize,
        known: f64,
        is_late: bool,
        trail: &Trail,
    ) -> Option<RangeInclusive<usize>> {
        let (size, rank) = (self.size(trail), |m: usize| plan.depths[m].least_rank);
        let mut open = (plan.open(place, known).map(|(m, cost)| (m, plan.floor + cost)))
            .filter(|&(m, bound)| bound <= self.board.cutoff(size - m, rank(m)));
        if is_late {
            open.for_each(|(m, bound)| self.board.abandon(size - m, rank(m), bound.max(0.0)));
            return None;
        }
        let fewest = open.next()?;
        Some(fewest.0 - 1..=open.next_back().unwrap_or(fewest).0 - 1)
    }

    /// The terms that stay free under the child at `place`. Fixing a term fixes its margins.
    fn left_free<'f>(&self, free: &'f [usize], place: usize, droppable: usize) -> Cow<'f, [usize]> {
        let mut rest = Cow::from(&free[place + 1..]);
        if droppable < free.len() {
            let containers = |term: usize| self.layout.terms.containers(term).iter();
            rest.to_mut().retain(|&term| !containers(term).any(|t| free[..place].contains(t)));
        }
        rest
    }

    /// Where nearly every `free` term must go, it is quicker to start from none of them. Says
    /// whether it has so visited the models that keep at most `most_kept`.
    #[inline]
    fn list_upwards(
        &self,
        node: &Node,
        free: &[usize],
        most_kept: usize,
        trail: &Trail,
    ) -> Result<bool> {
        let Node::General(above) = node else { return Ok(false) };
        if most_kept > 1 || free.len() <= 2 * most_kept || !self.layout.is_settled() {
            return Ok(false);
        }
        let (mut model, mut candidates) = (self.model(trail), free.to_vec());
        model.retain(|term| !free.contains(term));
        candidates.sort_unstable();
        let Some(state) = above.reduced_to(&model)? else { return Ok(false) };
        let max_terms = self.board.goal.max_terms.min(model.len() + most_kept);
        Listing { terms: &self.layout.terms, max_terms, board: self.board, monitor: self.monitor }
            .list(state, model, &candidates)?;
        Ok(true)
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
    fn coefficients(&self, term: usize) -> usize {
        self.predictors * self.layout.all_columns(term).len()
    }

    fn depths(&self, free: &[usize], prices: &[Price], rank: usize, last: usize) -> Vec<Depth> {
        // Shares are not negative, so their bits sort as they do. An empty sum is -0, hence `abs`.
        let mut shares: Vec<u64> = prices.iter().map(|price| price.share.abs().to_bits()).collect();
        shares.sort_unstable();
        let mut widths = Vec::new();
        if self.predictors > 1 || self.layout.width() != self.layout.terms.count() + 1 {
            widths.extend(free.iter().map(|&term| self.coefficients(term)));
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
    fn order(
        &self,
        free: &[usize],
        prices: &[Price],
        dearness: impl Fn(usize) -> f64,
        trail: &Trail,
    ) -> (Vec<usize>, usize) {
        let terms = &self.layout.terms;
        let has_containers = free.iter().any(|&term| !terms.containers(term).is_empty());
        let present = if has_containers { self.present(trail) } else { Vec::new() };
        let is_held = |i: usize| {
            has_containers && terms.containers(free[i]).iter().any(|&term| present[term])
        };
        // Whole numbers sort fastest: two flags, the leading bits of the cost, and the place.
        let key = |i: usize| {
            let flags = 2 * u64::from(is_held(i)) + u64::from(!prices[i].is_urgent);
            flags << 62 | (!dearness(i).abs().to_bits() >> 26) << 24 | i as u64
        };
        let mut keys: Vec<u64> = (0..free.len()).map(key).collect();
        keys.sort_unstable();
        let droppable = keys.partition_point(|key| key >> 63 == 0);
        (keys.into_iter().map(|key| key as usize % (1 << 24)).collect(), droppable)
    }
}
