//! Work sharing whose results do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Monitor, Result};

/// The fewest items worth sending to another thread, when each costs about `cost` operations.
pub fn grain(cost: usize) -> usize {
    (30_000 / cost.max(1)).max(1)
}

/// Rows cut into a few strips, one per task, each read in chunks that fit the cache. The cuts
/// depend on the problem's size alone.
#[derive(Debug, Clone, Copy)]
pub struct Strips {
    rows: usize,
    count: usize,
    chunk: usize,
}

impl Strips {
    pub fn new(rows: usize, shortest_strip: usize, chunk: usize) -> Self {
        let count = 1 << (rows / shortest_strip.max(1)).clamp(1, 16).ilog2();
        Self { rows, count, chunk }
    }

    /// For passes that keep little state per strip.
    pub fn light(rows: usize) -> Self {
        // Long chunks stream from memory faster.
        Self::new(rows, 1200, if rows < 50_000 { 640 } else { 2048 })
    }

    pub fn strip_len(&self) -> usize {
        self.rows.div_ceil(self.count).max(1)
    }

    /// The chunks of one strip.
    pub fn chunks(&self, strip: usize) -> impl Iterator<Item = Range<usize>> {
        let start = (strip * self.strip_len()).min(self.rows);
        let end = (start + self.strip_len()).min(self.rows);
        let chunk = self.strip_len().div_ceil(self.strip_len().div_ceil(self.chunk));
        (start..end).step_by(chunk).map(move |first| first..end.min(first + chunk))
    }

    /// Folds each strip's chunks into a state of its own. The states come back in row order.
    pub fn fold<S: Send>(
        &self,
        monitor: &Monitor,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, Range<usize>) + Sync,
    ) -> Result<Vec<S>> {
        let fold = |strip| {
            let mut state = start();
            for range in self.chunks(strip) {
                monitor.check()?;
                add(&mut state, range);
            }
            Ok(state)
        };
        // A lone strip needs no workers, so it can run on any thread.
        if self.count == 1 {
            Ok(vec![fold(0)?])
        } else {
            (0..self.count).into_par_iter().map(fold).collect()
        }
    }

    /// Totals over the rows, to which `add` adds each chunk's share.
    pub fn sum(
        &self,
        monitor: &Monitor,
        length: usize,
        add: impl Fn(&mut [f64], Range<usize>) + Sync,
    ) -> Result<Vec<f64>> {
        let parts = self.fold(monitor, || vec![0.0; length], |sums, range| add(sums, range))?;
        Ok((0..length).map(|i| parts.iter().map(|part| part[i]).sum()).collect())
    }
}
