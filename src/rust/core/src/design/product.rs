//! Products of the design with coefficients and with residuals, from cell codes where it pays.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use rayon::prelude::*;

use super::{ColumnSet, Design};
use crate::linalg::parallel::{Strips, grain};
use crate::linalg::vector::{add_rows, axpy, dot};
use crate::{Monitor, Result};

use super::bundles::Bundles;
use crate::linalg::vector::{add_multiples, release_registers};

/// Computes `X B` for one or more columns of coefficients `B`.
pub struct Predictor<'p> {
    design: &'p Design<'p>,
    set: &'p ColumnSet,
    dense: Mat<f64>,
    /// For each coded block, every cell's contribution to every output, cell by cell.
    tables: Vec<Vec<f64>>,
    /// The same for each bundle; empty where it adds nothing.
    joint: Vec<Vec<f64>>,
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
        let (tables, mut joint) =
            (Vec::from_iter(set.coded.iter().map(table)), vec![Vec::new(); design.bundles.count()]);
        for ((block, _), table) in set.coded.iter().zip(&tables) {
            if let Some(member) = design.bundles.member(*block)
                && table.iter().any(|&own| own != 0.0)
            {
                Bundles::spread(member, table, outputs, &mut joint[member.bundle]);
            }
        }
        Self { design, set, dense, tables, joint }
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
            let mut cached = Vec::new();
            for (column, &b) in dense.zip(self.dense.col_as_slice(0)).filter(|own| *own.1 != 0.0) {
                match (design.cached_column(column), design.sparse(column)) {
                    (Some(own), _) => cached.push((b, &own[range.clone()])),
                    (_, Some(own)) => {
                        own.within(range.clone()).for_each(|(row, x)| out[row] += b * x)
                    }
                    _ => axpy(b, design.column(column, range.clone(), &mut values), out),
                }
            }
            add_multiples(&cached, out);
        } else {
            let mut rows = Mat::zeros(range.len(), set.dense.len());
            design.expand(dense, range.clone(), None, rows.as_mut());
            let out = MatMut::from_column_major_slice_mut(out, outputs, range.len());
            matmul(out, Accum::Add, self.dense.transpose(), rows.transpose(), 1.0, Par::Seq);
            release_registers();
        }
        for (bundle, table) in self.joint.iter().enumerate().filter(|own| !own.1.is_empty()) {
            let codes = design.bundles.codes(bundle, range.clone());
            if let Some(table) = table.as_array::<256>() {
                out.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += table[usize::from(code)]);
            } else {
                add_rows(table, out, outputs, &vec![1.0; codes.len()], |row| {
                    (usize::from(codes[row]), row)
                });
            }
        }
        for ((block, places), table) in set
            .coded
            .iter()
            .zip(&self.tables)
            .filter(|own| design.bundles.member(own.0.0).is_none())
        {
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

    /// For each column, the sums of `x v` in each of `count` groups. Rows in any other are left out.
    pub fn group_sums(
        &self,
        set: &ColumnSet,
        (groups, count): (&[u32], usize),
        v: &[f64],
    ) -> Vec<Vec<f64>> {
        let (all, grain) = (0..self.count(), grain(self.count()));
        let of_dense = |buffer: &mut Vec<f64>, &place: &usize| {
            let mut sums = vec![0.0; count];
            for ((x, v), &group) in
                self.column(set.columns[place], all.clone(), buffer).iter().zip(v).zip(groups)
            {
                if let Some(sum) = sums.get_mut(group as usize) {
                    *sum += x * v;
                }
            }
            (place, sums)
        };
        let of_coded = |(index, places): &(usize, Vec<usize>)| {
            let (mut values, mut cells) = (vec![0.0; v.len()], Vec::new());
            self.multiplier(set.columns[places[0]], all.clone(), Some(v), &mut values);
            let mut table = vec![vec![0.0; count]; self.layout.blocks()[*index].cells];
            for ((&cell, x), &group) in
                self.cells(*index, all.clone(), &mut cells).iter().zip(values).zip(groups)
            {
                if let Some(sum) = table[cell as usize].get_mut(group as usize) {
                    *sum += x;
                }
            }
            let combine = |&place: &usize| {
                let mut sums = vec![0.0; count];
                self.contrast(set.columns[place])
                    .iter()
                    .for_each(|&(cell, value)| axpy(value, &table[cell], &mut sums));
                (place, sums)
            };
            Vec::from_iter(places.iter().map(combine))
        };
        let mut sums: Vec<_> =
            set.dense.par_iter().with_min_len(grain).map_init(Vec::new, of_dense).collect();
        sums.par_extend(set.coded.par_iter().with_min_len(grain).flat_map_iter(of_coded));
        sums.sort_unstable_by_key(|own| own.0);
        sums.into_iter().map(|own| own.1).collect()
    }

    /// `X B` on every row, with each row's outputs side by side.
    pub fn product(&self, set: &ColumnSet, coefficients: MatRef<f64>) -> Vec<f64> {
        const CHUNK: usize = 1024;
        let (predictor, outputs) = (Predictor::new(self, set, coefficients), coefficients.ncols());
        let mut out = vec![0.0; self.count() * outputs];
        let chunks = out.par_chunks_mut(CHUNK * outputs).enumerate();
        chunks
            .with_min_len(grain(CHUNK * set.columns.len() / 8))
            .for_each(|(i, out)| predictor.add_to(i * CHUNK..i * CHUNK + out.len() / outputs, out));
        out
    }

    /// `X' v`
    pub fn inner_products(
        &self,
        set: &ColumnSet,
        v: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        Strips::new(self.count(), 10_000, 2048).sum(monitor, set.columns.len(), |sums, range| {
            self.add_inner_products(set, range.clone(), &v[range], sums)
        })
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
            out[place] += match self.sparse(set.columns[place]) {
                Some(own) => own.within(range.clone()).map(|(row, x)| x * v[row]).sum(),
                None => dot(self.column(set.columns[place], range.clone(), &mut values), v),
            };
        }
        let mut totals = vec![None; self.bundles.count()];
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
            if let Some(member) = self.bundles.member(*index) {
                let joint = totals[member.bundle].get_or_insert_with(|| {
                    Box::new(self.bundles.totals(member.bundle, range.clone(), v))
                });
                member
                    .cells
                    .iter()
                    .zip(joint.iter())
                    .for_each(|(&cell, total)| sums[cell] += total);
            } else {
                let cells = self.cells(*index, range.clone(), &mut cells);
                cells.iter().zip(terms).for_each(|(&cell, term)| sums[cell as usize] += term);
            }
            for &place in places {
                let contrast = self.contrast(set.columns[place]);
                out[place] += contrast.iter().map(|&(cell, value)| value * sums[cell]).sum::<f64>();
            }
        }
    }
}
