//! Products of the design with coefficients and with residuals, from cell codes where it pays.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::{ColumnSet, Design};
use crate::linalg::vector::{add_rows, axpy, dot};

/// Computes `X B` for one or more columns of coefficients `B`.
pub struct Predictor<'p> {
    design: &'p Design<'p>,
    set: &'p ColumnSet,
    dense: Mat<f64>,
    /// For each coded block, every cell's contribution to every output, cell by cell.
    tables: Vec<Vec<f64>>,
}

impl<'p> Predictor<'p> {
    pub fn new(design: &'p Design<'p>, set: &'p ColumnSet, coefficients: MatRef<f64>) -> Self {
        let outputs = coefficients.ncols();
        let table = |(block, places): &(usize, Vec<usize>)| {
            let mut table = vec![0.0; design.layout.blocks()[*block].cells * outputs];
            for &place in places {
                for &(cell, value) in design.contrast(set.columns[place]) {
                    for output in 0..outputs {
                        table[cell * outputs + output] += value * coefficients[(place, output)];
                    }
                }
            }
            table
        };
        let dense = Mat::from_fn(set.dense.len(), outputs, |i, j| coefficients[(set.dense[i], j)]);
        Self { design, set, dense, tables: set.coded.iter().map(table).collect() }
    }

    pub fn single(design: &'p Design<'p>, set: &'p ColumnSet, coefficients: &[f64]) -> Self {
        Self::new(design, set, MatRef::from_column_major_slice(coefficients, coefficients.len(), 1))
    }

    /// Adds the products to `out`, which holds each row's outputs side by side.
    pub fn add_to(&self, range: Range<usize>, out: &mut [f64]) {
        let (design, set, outputs) = (self.design, self.set, self.dense.ncols());
        let dense = set.dense.iter().map(|&place| set.columns[place]);
        let (mut values, mut cells) = (Vec::new(), Vec::new());
        if outputs == 1 {
            for (i, column) in dense.enumerate() {
                axpy(self.dense[(i, 0)], design.column(column, range.clone(), &mut values), out);
            }
        } else {
            let mut rows = Mat::zeros(range.len(), set.dense.len());
            design.expand(dense, range.clone(), None, rows.as_mut());
            let out = MatMut::from_column_major_slice_mut(out, outputs, range.len());
            matmul(out, Accum::Add, self.dense.transpose(), rows.transpose(), 1.0, Par::Seq);
        }
        for ((block, places), table) in set.coded.iter().zip(&self.tables) {
            let cells = design.cells(*block, range.clone(), &mut cells);
            if outputs == 1 && design.layout.blocks()[*block].numeric.is_empty() {
                out.iter_mut().zip(cells).for_each(|(sum, &cell)| *sum += table[cell as usize]);
                continue;
            }
            values.resize(range.len(), 0.0);
            design.multiplier(set.columns[places[0]], range.clone(), None, &mut values);
            add_rows(table, out, outputs, &values, |row| (cells[row] as usize, row));
        }
    }
}

impl Design<'_> {
    /// The most that any row of `X b` could be in size, given the [`numeric_sizes`](Self::numeric_sizes).
    pub fn reach(&self, set: &ColumnSet, coefficients: &[f64], sizes: &[f64]) -> f64 {
        let largest =
            |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, |most, x| x.abs().max(most));
        let of_dense = set.dense.iter().map(|&place| {
            let column = set.columns[place];
            coefficients[place].abs()
                * sizes[column]
                * largest(&mut self.contrast(column).iter().map(|own| own.1))
        });
        let tables = Predictor::single(self, set, coefficients).tables;
        let of_coded = set.coded.iter().zip(tables).map(|((_, places), table)| {
            sizes[set.columns[places[0]]] * largest(&mut table.into_iter())
        });
        of_dense.chain(of_coded).sum()
    }

    /// Adds `X' v` over some rows to `out`.
    pub fn add_inner_products(
        &self,
        set: &ColumnSet,
        range: Range<usize>,
        v: &[f64],
        out: &mut [f64],
    ) {
        let (mut values, mut cells) = (Vec::new(), Vec::new());
        for &place in &set.dense {
            out[place] += dot(self.column(set.columns[place], range.clone(), &mut values), v);
        }
        for (index, places) in &set.coded {
            let block = &self.layout.blocks()[*index];
            let terms = if block.numeric.is_empty() {
                v
            } else {
                values.resize(range.len(), 0.0);
                self.multiplier(set.columns[places[0]], range.clone(), Some(v), &mut values);
                &values
            };
            let mut sums = vec![0.0; block.cells];
            let cells = self.cells(*index, range.clone(), &mut cells);
            cells.iter().zip(terms).for_each(|(&cell, term)| sums[cell as usize] += term);
            for &place in places {
                let contrast = self.contrast(set.columns[place]);
                out[place] += contrast.iter().map(|&(cell, value)| value * sums[cell]).sum::<f64>();
            }
        }
    }
}
