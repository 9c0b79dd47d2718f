//! Permutation importance in forests: how much worse each tree predicts rows that it did not see,
//! once a term's values are shuffled among them.

mod related;
mod shuffle;
mod tree;

use fastrand::Rng;
use rayon::prelude::*;

pub use tree::TreeTable;

use self::shuffle::Condition;
use self::tree::{Node, read_nodes};
use crate::{Monitor, Result};

pub struct Forest<'a> {
    pub trees: Vec<TreeTable<'a>>,
    /// For each variable, whether it is split by sets of categories, and its term.
    pub is_categorical: Vec<bool>,
    pub term_of: Vec<usize>,
    /// 0 for regression. Classes count from 1.
    pub classes: usize,
}

pub struct Trial<'a> {
    /// Row after row.
    pub values: &'a [f64],
    pub response: &'a [f64],
    pub weights: Option<&'a [f64]>,
    /// For each variable, whether its values are levels with no order.
    pub is_factor: Vec<bool>,
    /// A term is shuffled given those that predict it with a corrected p-value under this.
    /// 0 shuffles freely.
    pub level: f64,
    /// 0 only predicts.
    pub times: usize,
    pub seed: u64,
}

impl Trial<'_> {
    fn variable(&self, variable: usize) -> Vec<f64> {
        self.values.iter().skip(variable).step_by(self.is_factor.len()).copied().collect()
    }
}

pub struct Importance {
    /// For each term, the mean rise in a tree's error, and its standard error over the trees.
    pub terms: Vec<(f64, f64)>,
    /// Row after row, the mean prediction of the trees that score it, or each class's share.
    pub predictions: Vec<f64>,
}

/// A tree, and the rows that it is scored on.
struct Scored<'a> {
    forest: &'a Forest<'a>,
    trial: &'a Trial<'a>,
    probabilities: &'a [f64],
    nodes: Vec<Node>,
    rows: Vec<usize>,
}

/// A row's place among those scored, and the node that it has reached.
type Visit = (u32, u32);

/// The rows that go down a tree together. A byte can number them.
const BATCH: usize = 256;

impl Scored<'_> {
    fn values(&self, place: u32) -> &[f64] {
        let width = self.forest.term_of.len();
        &self.trial.values[self.rows[place as usize] * width..][..width]
    }

    fn weight(&self, place: usize) -> f64 {
        self.trial.weights.map_or(1.0, |weights| weights[self.rows[place]])
    }

    /// Squared error, misclassification, or the squared shortfall of the true class's probability.
    fn error(&self, place: usize, leaf: &Node) -> f64 {
        let y = self.trial.response[self.rows[place]];
        self.weight(place)
            * match self.forest.classes {
                0 => (y - leaf.value).powi(2),
                _ if self.probabilities.is_empty() => f64::from(y != leaf.value),
                count => {
                    (1.0 - self.probabilities[leaf.leaf_number() * count + y as usize - 1]).powi(2)
                }
            }
    }

    /// Each row's leaf and, for each term, where rows first meet a split on it. Only from there
    /// can permuting the term change their way.
    fn descend(&self, terms: usize) -> (Vec<Node>, Vec<Vec<Visit>>) {
        let mut meetings: Vec<Vec<Visit>> = vec![Vec::new(); terms];
        let leaf = |place: u32| {
            let (values, mut at) = (self.values(place), 0);
            while !self.nodes[at].is_leaf() {
                let variable = self.nodes[at].variable;
                let own = &mut meetings[self.forest.term_of[variable]];
                if own.last().is_none_or(|last| last.0 != place) {
                    own.push((place, at as u32));
                }
                at = self.nodes[at].child(values[variable]) as usize;
            }
            self.nodes[at]
        };
        ((0..self.rows.len() as u32).map(leaf).collect(), meetings)
    }

    /// The total error of these rows, when each takes `term` from its donor. All move down one
    /// level at a time, so that the processor can overlap their reads.
    fn permuted_error(&self, term: usize, visits: &[Visit], donors: &[u32]) -> f64 {
        let (nodes, values, term_of) =
            (&self.nodes[..], self.trial.values, &self.forest.term_of[..]);
        let start = |place: u32| self.rows[place as usize] * term_of.len();
        let (mut starts, mut at, mut going) = ([[0; 2]; BATCH], [0; BATCH], [0; BATCH]);
        for (i, &(place, node)) in visits.iter().enumerate() {
            (starts[i], at[i], going[i]) =
                ([place, donors[place as usize]].map(start), node, i as u8);
        }
        let mut count = visits.len();
        while count > 0 {
            for turn in 0..std::mem::take(&mut count) {
                let i = usize::from(going[turn]);
                let node = &nodes[at[i] as usize];
                let source = starts[i][usize::from(term_of[node.variable] == term)];
                at[i] = node.child(values[source + node.variable]);
                going[count] = i as u8;
                count += usize::from(!nodes[at[i] as usize].is_leaf());
            }
        }
        let error = |(visit, at): (&Visit, u32)| self.error(visit.0 as usize, &nodes[at as usize]);
        visits.iter().zip(at).map(error).sum()
    }

    /// Each row's leaf, and each term's rise in the mean error.
    fn score(
        &self,
        conditions: &[Option<Condition>],
        mut rng: Rng,
        monitor: &Monitor,
    ) -> Result<(Vec<Node>, Vec<f64>)> {
        let (leaves, meetings) = self.descend(conditions.len());
        let weight: f64 = (0..self.rows.len()).map(|place| self.weight(place)).sum();
        let mut rises = vec![0.0; conditions.len()];
        for (term, visits) in meetings.iter().enumerate().filter(|own| !own.1.is_empty()) {
            let error = |visit: &Visit| self.error(visit.0 as usize, &leaves[visit.0 as usize]);
            let before: f64 = visits.iter().map(error).sum();
            for _ in 0..self.trial.times {
                monitor.check()?;
                let donors = match &conditions[term] {
                    Some(condition) => condition.donors(&self.rows, &mut rng),
                    None => shuffle::freely(self.rows.len(), &mut rng),
                };
                let after: f64 = visits
                    .chunks(BATCH)
                    .map(|batch| self.permuted_error(term, batch, &donors))
                    .sum();
                // The two sums add the same errors in another order, if no row changed its leaf.
                let rise =
                    if (after - before).abs() > 1e-12 * before { after - before } else { 0.0 };
                rises[term] += rise / (weight * self.trial.times as f64);
            }
        }
        Ok((leaves, rises))
    }
}

impl Forest<'_> {
    pub fn importance(&self, trial: &Trial, monitor: &Monitor) -> Result<Importance> {
        let (rows, outputs) = (trial.response.len(), self.classes.max(1));
        let terms = self.term_of.iter().max().map_or(0, |last| last + 1);
        let (mut predictions, mut votes) = (vec![0.0; rows * outputs], vec![0.0; rows]);
        let (mut rng, mut rises) = (Rng::with_seed(trial.seed), Vec::new());
        let conditions = match trial.level > 0.0 {
            true => related::conditions(trial, &self.term_of, monitor)?,
            false => (0..terms).map(|_| None).collect(),
        };
        // Batches keep few trees' leaves in memory.
        for tables in self.trees.chunks(64) {
            let score = |(table, rng): (&TreeTable, Rng)| {
                let is_new = |&row: &usize| table.in_bag.get(row).is_none_or(|&count| count == 0.0);
                let tree = Scored {
                    forest: self,
                    trial,
                    probabilities: table.probabilities,
                    nodes: read_nodes(table, &self.is_categorical),
                    rows: (0..rows).filter(is_new).collect(),
                };
                let (leaves, rises) = tree.score(&conditions, rng, monitor)?;
                monitor.advance(1);
                Ok((tree.rows, leaves, rises))
            };
            let rngs: Vec<Rng> = tables.iter().map(|_| rng.fork()).collect();
            let scores: Vec<_> = tables.par_iter().zip(rngs).map(score).collect::<Result<_>>()?;
            for (table, (rows, leaves, own)) in tables.iter().zip(scores) {
                rises.extend((!rows.is_empty()).then_some(own));
                for (row, leaf) in rows.into_iter().zip(leaves) {
                    votes[row] += 1.0;
                    self.add_prediction(table, &leaf, &mut predictions[row * outputs..][..outputs]);
                }
            }
        }
        predictions.iter_mut().enumerate().for_each(|(i, total)| *total /= votes[i / outputs]);
        let count = rises.len() as f64;
        let summarise = |term: usize| {
            let mean = rises.iter().map(|tree| tree[term]).sum::<f64>() / count;
            let squares: f64 = rises.iter().map(|tree| (tree[term] - mean).powi(2)).sum();
            (mean, (squares / (count * (count - 1.0))).sqrt())
        };
        Ok(Importance { terms: (0..terms).map(summarise).collect(), predictions })
    }

    fn add_prediction(&self, table: &TreeTable, leaf: &Node, totals: &mut [f64]) {
        match self.classes {
            0 => totals[0] += leaf.value,
            _ if table.probabilities.is_empty() => totals[leaf.value as usize - 1] += 1.0,
            count => {
                let own = &table.probabilities[leaf.leaf_number() * count..];
                totals.iter_mut().zip(own).for_each(|(total, share)| *total += share);
            }
        }
    }
}
