//! The best models so far, and the deviance that another must beat to join them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use crate::criterion::{Criterion, Kind};
use crate::model::{Fit, Model};

/// Searches work to this relative accuracy in the deviance. Models that close to a place on the
/// board are kept until they have been fitted afresh.
const MARGIN: f64 = 1e-7;

#[derive(Debug, Clone)]
pub struct Goal {
    /// Models to keep in each list; `usize::MAX` keeps all.
    pub nbest: usize,
    /// One list for each number of terms, or one in all.
    pub by_size: bool,
    /// Terms in every model, sorted.
    pub fixed: Vec<usize>,
    pub max_terms: usize,
    pub max_rank: usize,
    pub deadline: Option<Instant>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// Sorted.
    pub terms: Vec<usize>,
    pub fit: Fit,
    pub loss: f64,
}

struct List {
    entries: Vec<Entry>,
    /// The largest loss that could still earn a place.
    limit: f64,
    /// The least loss of any model that the deadline left unexplored.
    unexplored: f64,
}

pub struct Board<'b> {
    pub goal: &'b Goal,
    pub criterion: &'b Criterion,
    /// Any model of the problem, to turn deviances into fits.
    model: &'b dyn Model,
    lists: Vec<Mutex<List>>,
    /// By size and then rank; NaN until it is needed.
    cutoffs: Vec<Vec<AtomicU64>>,
}

impl<'b> Board<'b> {
    pub fn new(goal: &'b Goal, criterion: &'b Criterion, model: &'b dyn Model) -> Self {
        let list = |_| {
            Mutex::new(List {
                entries: Vec::new(),
                limit: f64::INFINITY,
                unexplored: f64::INFINITY,
            })
        };
        let row = |_| (0..=goal.max_rank).map(|_| AtomicU64::new(f64::NAN.to_bits())).collect();
        let lists = (0..=if goal.by_size { goal.max_terms } else { 0 }).map(list).collect();
        Self { goal, criterion, model, lists, cutoffs: (0..=goal.max_terms).map(row).collect() }
    }

    fn list(&self, size: usize) -> MutexGuard<'_, List> {
        self.lists[if self.goal.by_size { size } else { 0 }].lock().expect("no holder panics")
    }

    /// No model of this size, with at least this rank and deviance, has a smaller loss.
    fn least_loss(&self, size: usize, rank: usize, deviance: f64) -> f64 {
        self.criterion.loss(&self.model.suppose(rank, deviance), size)
    }

    /// A model of this size and at least this rank has no chance if its deviance is larger.
    #[inline]
    pub fn cutoff(&self, size: usize, rank: usize) -> f64 {
        let Some(slot) = self.cutoffs.get(size).and_then(|row| row.get(rank)) else {
            return f64::NEG_INFINITY;
        };
        let cached = f64::from_bits(slot.load(Relaxed));
        if !cached.is_nan() {
            return cached;
        }
        // The lock is held until the store, so that a newer limit cannot be overwritten.
        let list = self.list(size);
        let cutoff = self.invert(size, rank, list.limit);
        slot.store(cutoff.to_bits(), Relaxed);
        cutoff
    }

    /// If all models compete by a price for each coefficient, the cutoff depends on the rank alone,
    /// and is convex in it.
    pub fn is_by_rank(&self) -> bool {
        !self.goal.by_size
            && matches!(self.criterion.kind, Kind::Penalised { .. } | Kind::Cp { .. })
    }

    /// Bisects on the bits of the deviance, which are ordered as its values are.
    #[cold]
    fn invert(&self, size: usize, rank: usize, limit: f64) -> f64 {
        let qualifies = |bits: u64| self.least_loss(size, rank, f64::from_bits(bits)) <= limit;
        let (mut low, mut high) = (0, f64::INFINITY.to_bits());
        if !qualifies(low) {
            return f64::NEG_INFINITY;
        }
        while limit.is_finite() && high - low > 1 << 24 {
            let middle = low + (high - low) / 2;
            *if qualifies(middle) { &mut low } else { &mut high } = middle;
        }
        f64::from_bits(high)
    }

    pub fn offer(&self, terms: Vec<usize>, fit: Fit) {
        let (size, nbest) = (terms.len(), self.goal.nbest);
        if size > self.goal.max_terms || fit.rank > self.goal.max_rank {
            return;
        }
        let entry = Entry { loss: self.criterion.loss(&fit, size), terms, fit };
        let mut list = self.list(size);
        if nbest == usize::MAX {
            return list.entries.push(entry);
        }
        if entry.loss > list.limit {
            return;
        }
        // A model that is offered twice has nearly the same loss both times.
        let slack = self.criterion.slack(&fit, size, MARGIN);
        let near = list.entries.partition_point(|other| other.loss < entry.loss - slack);
        let mut neighbours =
            list.entries[near..].iter().take_while(|other| other.loss <= entry.loss + slack);
        if neighbours.any(|other| other.terms == entry.terms) {
            return;
        }
        let place = list.entries.partition_point(|other| {
            (other.loss, other.precedence()) < (entry.loss, entry.precedence())
        });
        list.entries.insert(place, entry);

        let Some(last) = list.entries.get(nbest - 1) else { return };
        let limit = last.loss + self.criterion.slack(&last.fit, last.terms.len(), MARGIN);
        // Exact ties, as among perfect fits, are already in their final order.
        let (mut previous, mut equals) = (f64::NAN, 0);
        list.entries.retain(|entry| {
            equals = if entry.loss == previous { equals + 1 } else { 0 };
            previous = entry.loss;
            entry.loss <= limit && equals < nbest
        });
        if limit < list.limit {
            list.limit = limit;
            let rows =
                if self.goal.by_size { &self.cutoffs[size..=size] } else { &self.cutoffs[..] };
            rows.iter().flatten().for_each(|slot| slot.store(f64::NAN.to_bits(), Relaxed));
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.goal.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    /// Records models that will not be explored, by bounds on their rank and deviance.
    pub fn abandon(&self, size: usize, rank: usize, deviance: f64) {
        let loss = self.least_loss(size, rank, deviance);
        let mut list = self.list(size);
        list.unexplored = list.unexplored.min(loss);
    }

    /// The lists and, if any could still change, the most by which an unexplored model could beat
    /// the last on one of them.
    pub fn finish(self) -> (Vec<Vec<Entry>>, Option<f64>) {
        let lists: Vec<List> = self
            .lists
            .into_iter()
            .map(|list| list.into_inner().expect("no holder panics"))
            .collect();
        let open = lists.iter().filter(|list| list.unexplored < list.limit);
        let gap = open.map(|list| list.limit - list.unexplored).reduce(f64::max);
        (lists.into_iter().map(|list| list.entries).collect(), gap)
    }
}

impl Entry {
    /// Ties go to the smaller model, and then to the one with earlier terms.
    pub fn precedence(&self) -> (usize, &[usize]) {
        (self.terms.len(), &self.terms)
    }
}
