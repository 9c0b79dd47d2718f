//! The weighted cross-products `[X y]' W [X y]`, with factors tabulated from their codes.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatMut, Par};

use super::Regression;
use crate::design::{Block, ColumnSet};
use crate::linalg::parallel::Strips;
use crate::linalg::vector::add_rows;
use crate::{Monitor, Result};

/// One strip's sums. The response counts as the last dense column.
struct Sums {
    dense: Mat<f64>,
    /// For each coded block, the sums of the dense columns, cell by cell.
    by_cell: Vec<Vec<f64>>,
    /// For each coded block, its crosstab with each earlier block and then its own cell totals.
    crosstabs: Vec<Vec<Vec<f64>>>,
}

impl Sums {
    fn new(dense: usize, cells: &[usize]) -> Self {
        let crosstabs = |(a, &own): (usize, &usize)| {
            cells[..a].iter().chain(&[1]).map(|other| vec![0.0; own * other]).collect()
        };
        Self {
            dense: Mat::zeros(dense, dense),
            by_cell: cells.iter().map(|cells| vec![0.0; cells * dense]).collect(),
            crosstabs: cells.iter().enumerate().map(crosstabs).collect(),
        }
    }

    fn add(
        &mut self,
        problem: &Regression,
        set: &ColumnSet,
        range: Range<usize>,
        scratch: &mut Mat<f64>,
    ) {
        let (design, width) = (problem.design, self.dense.ncols());
        let roots = problem.root_weights(range.clone());
        let mut rows = scratch.as_mut().subrows_mut(0, range.len());
        let dense = set.dense.iter().map(|&place| set.columns[place]);
        problem.load(dense, range.clone(), roots.as_deref(), rows.as_mut());
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            &mut self.dense,
            lower,
            Accum::Add,
            rows.as_ref().transpose(),
            full,
            &rows,
            full,
            1.0,
            Par::Seq,
        );
        if set.coded.is_empty() {
            return;
        }

        let mut row_major = vec![0.0; range.len() * width];
        MatMut::from_row_major_slice_mut(&mut row_major, range.len(), width).copy_from(&rows);
        let mut earlier: Vec<(Vec<u32>, Vec<f64>, &Block)> = Vec::new();
        for (a, (block, places)) in set.coded.iter().enumerate() {
            let cells = design.cells(*block, range.clone(), &mut Vec::new()).to_vec();
            let mut values = vec![0.0; range.len()];
            design.multiplier(set.columns[places[0]], range.clone(), roots.as_deref(), &mut values);
            add_rows(&row_major, &mut self.by_cell[a], width, &values, |row| {
                (row, cells[row] as usize)
            });
            let own = || cells.iter().zip(&values);
            // For factors alone, each product is the row's weight.
            let squares = Vec::from_iter(values.iter().map(|x| x * x));
            let is_plain = design.layout.blocks()[*block].numeric.is_empty();
            for (table, (other_cells, other_values, other)) in
                self.crosstabs[a].iter_mut().zip(&earlier)
            {
                let places = cells
                    .iter()
                    .zip(other_cells)
                    .map(|(&cell, &beside)| cell as usize * other.cells + beside as usize);
                if is_plain && other.numeric.is_empty() {
                    places.zip(&squares).for_each(|(place, weight)| table[place] += weight);
                } else {
                    places
                        .zip(values.iter().zip(other_values))
                        .for_each(|(place, (x, y))| table[place] += x * y);
                }
            }
            own().for_each(|(&cell, x)| self.crosstabs[a][a][cell as usize] += x * x);
            earlier.push((cells, values, &design.layout.blocks()[*block]));
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.dense += other.dense;
        let own = self.by_cell.iter_mut().chain(self.crosstabs.iter_mut().flatten());
        for (to, from) in own.zip(other.by_cell.iter().chain(other.crosstabs.iter().flatten())) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
        }
        self
    }
}

/// The symmetric matrix of the columns in `set`, followed by the response.
pub fn gram(problem: &Regression, set: &ColumnSet, monitor: &Monitor) -> Result<Mat<f64>> {
    const CHUNK: usize = 320;
    let design = problem.design;
    if set.columns.iter().any(|&column| design.sparse(column).is_some()) {
        return super::sparse::gram(problem, set, monitor);
    }
    let size = set.columns.len() + 1;
    let dense: Vec<usize> = set.dense.iter().copied().chain([size - 1]).collect();
    let cells: Vec<usize> = set.coded.iter().map(|c| design.layout.blocks()[c.0].cells).collect();
    // Strips of at least 8 rows per column keep their sums small beside the data.
    let strips = Strips::new(design.count(), (8 * size).max(1200), CHUNK).fold(
        monitor,
        || (Sums::new(dense.len(), &cells), Mat::zeros(CHUNK.min(design.count()), dense.len())),
        |(sums, scratch), range| sums.add(problem, set, range, scratch),
    )?;
    let sums =
        strips.into_iter().map(|strip| strip.0).reduce(Sums::merge).expect("there is a strip");

    let mut gram = Mat::zeros(size, size);
    let mut put = |i: usize, j: usize, value: f64| (gram[(i, j)], gram[(j, i)]) = (value, value);
    for j in 0..dense.len() {
        (j..dense.len()).for_each(|i| put(dense[i], dense[j], sums.dense[(i, j)]));
    }
    let contrast = |place: usize| design.contrast(set.columns[place]);
    // One column's contrast times a table that has a row for each cell of its block.
    let combine = |place: usize, table: &[f64], width: usize| {
        let mut row = vec![0.0; width];
        for &(cell, value) in contrast(place) {
            row.iter_mut().zip(&table[cell * width..]).for_each(|(sum, x)| *sum += value * x);
        }
        row
    };
    for (a, (_, places)) in set.coded.iter().enumerate() {
        monitor.check()?;
        for &i in places {
            let with_dense = combine(i, &sums.by_cell[a], dense.len());
            dense.iter().zip(with_dense).for_each(|(&j, value)| put(i, j, value));
            for (b, table) in sums.crosstabs[a].iter().enumerate() {
                let by_cell = if b < a {
                    combine(i, table, cells[b])
                } else {
                    let mut own = vec![0.0; cells[a]];
                    contrast(i).iter().for_each(|&(cell, value)| own[cell] = value * table[cell]);
                    own
                };
                for &j in &set.coded[b].1 {
                    put(i, j, contrast(j).iter().map(|&(cell, value)| value * by_cell[cell]).sum());
                }
            }
        }
    }
    Ok(gram)
}
