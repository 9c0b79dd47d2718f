//! Stands in for the rows, with merged factors of their base columns (see [`super::chunk`]).

use faer::{Mat, MatRef};

use crate::Result;
use crate::design::{Design, Layout};
use crate::linalg::Factor;
use crate::linalg::Scaling;
use crate::regression::Regression;

pub struct RowSummary<'a> {
    pub whole: MatRef<'a, f64>,
    pub folds: Vec<MatRef<'a, f64>>,
    pub shifts: &'a [f64],
    /// Each term's first base column, and their number.
    pub terms: Vec<(usize, usize)>,
    pub rows: usize,
    pub log_weights: f64,
}

impl RowSummary<'_> {
    /// The first base column of each block. A term's blocks repeat for each of its codings.
    fn block_starts(&self, layout: &Layout) -> Vec<usize> {
        let mut starts = vec![0];
        for blocks in layout.blocks()[1..].chunk_by(|a, b| a.term == b.term) {
            let (first, count) = self.terms[blocks[0].term];
            starts.extend((0..blocks.len()).map(|i| first + i * blocks[i].cells % count));
        }
        starts
    }

    /// The scaling that these base columns would have had in memory.
    fn scaling(&self, first: usize, count: usize, intercept: bool) -> Scaling {
        let size = self.whole.subcols(first, count).norm_max() / self.whole.col(0).norm_l2();
        match intercept {
            true => Scaling::around(self.shifts[first], size),
            false => Scaling::around(0.0, size.max(self.shifts[first].abs())),
        }
    }

    /// Runs `job` with the problem that the rows would have given. Its vectors are empty.
    pub fn with_problem<T>(
        &self,
        layout: &Layout,
        job: impl FnOnce(&Regression) -> Result<T>,
    ) -> Result<T> {
        let starts = self.block_starts(layout);
        let scaling = |column: usize| match layout.locate(column).0 {
            index if layout.blocks()[index].numeric.is_empty() => Scaling::NONE,
            index => self.scaling(starts[index], layout.blocks()[index].cells, layout.intercept),
        };
        let design =
            &Design::without_rows(layout, self.rows, (0..layout.width()).map(scaling).collect());
        let scaling = self.scaling(self.shifts.len() - 1, 1, layout.intercept);
        job(&Regression { design, response: &[], weights: None, scaling })
    }

    /// The factor of the problem's columns, from that of the `base` ones.
    pub fn factor(&self, problem: &Regression, base: MatRef<f64>) -> Result<Factor> {
        let (design, layout) = (problem.design, problem.design.layout);
        let mut columns = Mat::zeros(base.nrows(), layout.width() + 1);
        let mut add = |to: usize, from: usize, weight: f64, scaling: Scaling| {
            let shift = self.shifts[from] - scaling.shift;
            for (i, out) in columns.col_as_slice_mut(to).iter_mut().enumerate() {
                *out += weight * scaling.scale * (base[(i, from)] + shift * base[(i, 0)]);
            }
        };
        let starts = self.block_starts(layout);
        for column in 0..layout.width() {
            for &(cell, weight) in design.contrast(column) {
                add(column, starts[layout.locate(column).0] + cell, weight, design.scaling(column));
            }
        }
        add(layout.width(), base.ncols() - 1, 1.0, problem.scaling);
        problem.merge(&[columns.as_ref()])
    }
}
