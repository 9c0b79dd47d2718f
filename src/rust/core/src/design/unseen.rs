//! A level that a fold's training rows lack is read as their most frequent one.

use super::{Layout, Rows};

#[derive(Clone)]
pub struct StandIns<'a> {
    pub codes: &'a [i32],
    /// The level to read for each, counting from 0.
    pub levels: Vec<u32>,
}

/// For each of `folds`, the factors that have a level in no other fold.
pub fn stand_ins<'a>(layout: &Layout<'a>, folds: &[&Rows]) -> Vec<Vec<StandIns<'a>>> {
    let mut factors: Vec<_> = layout.blocks().iter().flat_map(|block| &block.factors).collect();
    factors.sort_unstable_by_key(|factor| factor.0.as_ptr());
    factors.dedup_by_key(|factor| factor.0.as_ptr());
    let mut found = vec![Vec::new(); folds.len()];
    for &(codes, count) in factors {
        let tabulate = |rows: &&Rows| {
            let mut counts = vec![0usize; count];
            (0..rows.count()).for_each(|place| counts[codes[rows.at(place)] as usize - 1] += 1);
            counts
        };
        let mut totals = vec![0; count];
        for counts in folds.iter().map(tabulate) {
            totals.iter_mut().zip(counts).for_each(|(total, own)| *total += own);
        }
        for (own, found) in folds.iter().map(tabulate).zip(&mut found) {
            let is_unseen = |level: usize| own[level] > 0 && own[level] == totals[level];
            if (0..count).any(is_unseen) {
                let commonest = (0..count).rev().max_by_key(|&level| totals[level] - own[level]);
                let read = |level| commonest.filter(|_| is_unseen(level)).unwrap_or(level) as u32;
                found.push(StandIns { codes, levels: (0..count).map(read).collect() });
            }
        }
    }
    found
}
