//! Which rows are at risk at each event time, and sums over them.
//!
//! The event times of all strata are numbered in one sequence. A row is at risk in a run of them, so
//! a sum over each risk set is a running total of what joins and leaves, from the last time back.

use std::ops::Range;

/// Marks a row that a grouping leaves out.
const NONE: u32 = u32::MAX;

pub struct RiskSets {
    /// The times of each stratum.
    strata: Vec<Range<usize>>,
    pub count: usize,
    /// Each row's last time at risk.
    pub lasts: Vec<u32>,
    /// The time before its first, unless that is its stratum's first. Empty if none has one.
    pub befores: Vec<u32>,
    /// The time of its event.
    pub events: Vec<u32>,
}

impl RiskSets {
    pub fn new(
        starts: &[f64],
        stops: &[f64],
        strata: &[f64],
        is_event: impl Fn(usize) -> bool,
    ) -> Self {
        let rows = 0..stops.len();
        let mut times = Vec::from_iter(
            rows.clone().filter(|&row| is_event(row)).map(|row| (strata[row], stops[row])),
        );
        times.sort_unstable_by(|a, b| a.partial_cmp(b).expect("times are numbers"));
        times.dedup();
        let mut firsts = vec![0];
        times
            .chunk_by(|a, b| a.0 == b.0)
            .for_each(|own| firsts.push(firsts[firsts.len() - 1] + own.len()));
        let [mut lasts, mut befores, mut events] = [(); 3].map(|()| vec![NONE; rows.len()]);
        for row in rows {
            let [first, end] = [starts[row], stops[row]]
                .map(|time| times.partition_point(|&own| own <= (strata[row], time)));
            if first < end {
                lasts[row] = end as u32 - 1;
                events[row] = if is_event(row) { lasts[row] } else { NONE };
                befores[row] = if first > 0 && times[first - 1].0 == strata[row] {
                    first as u32 - 1
                } else {
                    NONE
                };
            }
        }
        if befores.iter().all(|&time| time == NONE) {
            befores.clear();
        }
        Self {
            strata: firsts.array_windows().map(|&[first, end]| first..end).collect(),
            count: times.len(),
            lasts,
            befores,
            events,
        }
    }

    /// The sums of `values` by the rows' `times`.
    pub fn by_time(&self, times: &[u32], values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for (&time, value) in times.iter().zip(values) {
            if let Some(sum) = sums.get_mut(time as usize) {
                *sum += value;
            }
        }
        sums
    }

    /// Sums over each risk set, from those by `lasts` and by `befores`.
    pub fn accumulate(&self, mut joining: Vec<f64>, leaving: Option<&[f64]>) -> Vec<f64> {
        for times in &self.strata {
            let mut total = 0.0;
            for time in times.clone().rev() {
                total += joining[time] - leaving.map_or(0.0, |leaving| leaving[time]);
                joining[time] = total;
            }
        }
        joining
    }

    pub fn totals(&self, values: &[f64]) -> Vec<f64> {
        let leaving = (!self.befores.is_empty()).then(|| self.by_time(&self.befores, values));
        self.accumulate(self.by_time(&self.lasts, values), leaving.as_deref())
    }

    /// For each row, the sum of `values` over its times at risk, less `spared` at its own event.
    pub fn while_at_risk(&self, values: &[f64], spared: &[f64]) -> Vec<f64> {
        let mut sums = values.to_vec();
        for times in &self.strata {
            (times.start + 1..times.end).for_each(|time| sums[time] += sums[time - 1]);
        }
        let at = |values: &[f64], time: Option<&u32>| {
            time.and_then(|&time| values.get(time as usize)).copied().unwrap_or(0.0)
        };
        let of_row = |row: usize| {
            at(&sums, self.lasts.get(row))
                - at(&sums, self.befores.get(row))
                - at(spared, self.events.get(row))
        };
        (0..self.lasts.len()).map(of_row).collect()
    }

    /// Numbers the sets of rows that share risk sets, directly or through others.
    pub fn components(&self) -> (Vec<Option<u32>>, usize) {
        // How many rows are at risk both at a time and at the one before it.
        let links = self.totals(&vec![1.0; self.lasts.len()]);
        let starting = self.by_time(&self.befores, &vec![1.0; self.befores.len()]);
        let (mut count, mut numbers) = (0, vec![0; self.count]);
        for times in &self.strata {
            for time in times.clone() {
                count += u32::from(time == times.start || links[time] == starting[time - 1]);
                numbers[time] = count - 1;
            }
        }
        (
            self.lasts.iter().map(|&time| numbers.get(time as usize).copied()).collect(),
            count as usize,
        )
    }
}
