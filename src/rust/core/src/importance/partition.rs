//! Divisions of a tree's rows into cells, within which a variable is permuted.

use fastrand::Rng;

use super::tree::Node;
use crate::tails::log_chi_squared;

#[derive(Clone)]
pub struct Partition {
    /// Each row's cell. No cell is empty.
    labels: Vec<u32>,
    /// The rows, cell by cell, and where each cell ends.
    order: Vec<u32>,
    ends: Vec<u32>,
}

impl Partition {
    /// Each row has a label under `count`.
    fn new(mut labels: Vec<u32>, count: usize) -> Self {
        let mut sizes = vec![0u32; count];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        let (mut ends, mut total) = (Vec::new(), 0);
        for size in sizes.iter_mut().filter(|size| **size > 0) {
            ends.push(total);
            total += std::mem::replace(size, ends.len() as u32 - 1);
        }
        let mut order = vec![0; labels.len()];
        for (row, label) in labels.iter_mut().enumerate() {
            *label = sizes[*label as usize];
            order[ends[*label as usize] as usize] = row as u32;
            ends[*label as usize] += 1;
        }
        Self { labels, order, ends }
    }

    pub fn whole(rows: usize) -> Self {
        Self::new(vec![0; rows], 1)
    }

    /// The cells that these splits, all on one variable, make of its `values`.
    pub fn by_splits(values: &[f64], splits: &[&Node]) -> Self {
        if splits[0].is_categorical() {
            let sides = |split: &&Node| {
                Self::new(values.iter().map(|&x| u32::from(split.goes_right(x))).collect(), 2)
            };
            return splits.iter().map(sides).reduce(|a, b| a.cross(&b)).expect("there is a split");
        }
        let mut points: Vec<f64> = splits.iter().map(|split| split.value).collect();
        points.sort_unstable_by(f64::total_cmp);
        let label = |x: &f64| match x.is_nan() {
            true => points.len() as u32 + 1,
            false => points.partition_point(|point| point < x) as u32,
        };
        Self::new(values.iter().map(label).collect(), points.len() + 2)
    }

    fn cells(&self) -> impl Iterator<Item = &[u32]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.order[start as usize..end as usize])
    }

    pub fn cross(&self, other: &Self) -> Self {
        let (mut labels, mut count) = (vec![0; self.labels.len()], 0);
        let mut newest = vec![None; other.ends.len()];
        for cell in self.cells() {
            let first = Some(count);
            for &row in cell {
                let label = &mut newest[other.labels[row as usize] as usize];
                if *label < first {
                    *label = Some(count);
                    count += 1;
                }
                labels[row as usize] = label.expect("it was just set");
            }
        }
        Self::new(labels, count as usize)
    }

    /// The p-value of Pearson's test that the two partitions are independent.
    pub fn independence(&self, other: &Self) -> f64 {
        let df = self.ends.len().saturating_sub(1) * other.ends.len().saturating_sub(1);
        if df == 0 {
            return 1.0;
        }
        let shares: Vec<f64> = other.cells().map(|cell| (cell.len() as f64).recip()).collect();
        let (mut counts, mut total) = (vec![0u32; shares.len()], 0.0);
        for cell in self.cells() {
            let labels = || cell.iter().map(|&row| other.labels[row as usize] as usize);
            labels().for_each(|label| counts[label] += 1);
            let own: f64 = labels().map(|label| f64::from(counts[label]) * shares[label]).sum();
            labels().for_each(|label| counts[label] = 0);
            total += own / cell.len() as f64;
        }
        log_chi_squared(self.labels.len() as f64 * (total - 1.0), df as f64).exp()
    }

    /// For each row, another of its cell, such that each is drawn once.
    pub fn permutation(&self, rng: &mut Rng) -> Vec<u32> {
        let mut donors: Vec<u32> = (0..self.labels.len() as u32).collect();
        for cell in self.cells() {
            for i in 1..cell.len() {
                donors.swap(cell[i] as usize, cell[rng.u32(..=i as u32) as usize] as usize);
            }
        }
        donors
    }
}
