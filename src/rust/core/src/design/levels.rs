//! The weighted means of a design's columns in each level of one factor.

use std::ops::Range;

use rayon::prelude::*;

use super::Design;
use crate::{Monitor, Result};

pub struct LevelMeans {
    /// Each row's level.
    pub codes: Vec<u32>,
    /// Each level's total.
    pub weights: Vec<f64>,
    /// By column and then by level. They are 0 for the constant, and for a level with no rows.
    pub columns: Vec<Vec<f64>>,
}

impl LevelMeans {
    /// `codes` has a level, from 0, for each of the design's rows.
    pub fn new(
        design: &Design,
        (codes, levels): (Vec<u32>, usize),
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let rows = design.count();
        monitor.reserve(levels as f64 * design.layout.width() as f64)?;
        let mut totals = vec![0.0; levels];
        for (row, &level) in codes.iter().enumerate() {
            totals[level as usize] += weights.map_or(1.0, |weights| weights[row]);
        }
        let means = Self { codes, weights: totals, columns: Vec::new() };
        let of_column = |buffer: &mut Vec<f64>, column| {
            monitor.check()?;
            Ok(if column == 0 {
                vec![0.0; levels]
            } else {
                means.of(design.column(column, 0..rows, buffer), weights)
            })
        };
        let columns = (0..design.layout.width())
            .into_par_iter()
            .map_init(Vec::new, of_column)
            .collect::<Result<_>>()?;
        Ok(Self { columns, ..means })
    }

    fn of(&self, values: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        let mut sums = vec![0.0; self.weights.len()];
        for (row, (&level, value)) in self.codes.iter().zip(values).enumerate() {
            sums[level as usize] += value * weights.map_or(1.0, |weights| weights[row]);
        }
        sums.iter()
            .zip(&self.weights)
            .map(|(sum, &weight)| if weight > 0.0 { sum / weight } else { 0.0 })
            .collect()
    }

    /// What the levels add to a row's leverage, beyond what the constant does.
    pub fn leverages(&self, range: Range<usize>, weights: Option<&[f64]>) -> Vec<f64> {
        let constant = self.weights.iter().sum::<f64>().recip();
        let own = |row: usize| self.weights[self.codes[row] as usize].recip() - constant;
        range.map(|row| own(row) * weights.map_or(1.0, |weights| weights[row])).collect()
    }

    /// Takes the means out of `values`, and returns them.
    pub fn centre(&self, values: &mut [f64], weights: Option<&[f64]>) -> Vec<f64> {
        let means = self.of(values, weights);
        values
            .iter_mut()
            .zip(&self.codes)
            .for_each(|(value, &level)| *value -= means[level as usize]);
        means
    }
}
