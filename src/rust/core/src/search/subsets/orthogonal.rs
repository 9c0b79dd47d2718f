//! The light state for listing least-squares models: what the model leaves of the response and of
//! the columns that may still enter. Most models have few of those, so each costs about one pass.

use std::ops::Range;

use super::listing::Grower;
use crate::Result;
use crate::linalg::vector::{axpy, dot, norm_squared};
use crate::linalg::{Effect, Factor};
use crate::model::press::{shift, sum_of_deleted_squares};
use crate::model::{Fit, LeastSquares};

pub struct Orthogonal<'a> {
    /// The smallest model, which judges rank and describes fits.
    base: &'a LeastSquares<'a>,
    rank: usize,
    /// The columns from `first` on, side by side.
    columns: Vec<f64>,
    first: usize,
    /// The residuals and, if the factor holds the rows themselves, one minus each leverage.
    rows: (Vec<f64>, Vec<f64>),
}

impl<'a> Orthogonal<'a> {
    /// The model `base` on `factor`. With `has_rows`, the factor is uncompressed and fits get PRESS.
    pub fn new(base: &'a LeastSquares<'a>, factor: Factor, has_rows: bool) -> Self {
        let Factor { height, mut values, .. } = factor;
        let rows =
            (values.split_off(values.len() - height), vec![1.0; if has_rows { height } else { 0 }]);
        let empty = Self { base, rank: 0, columns: values, first: 0, rows };
        base.basis
            .independent()
            .iter()
            .fold(empty, |state, &column| state.absorb(column..column + 1, 0))
    }

    /// Adds the columns `entering`, and keeps those from `first` on.
    fn absorb(&self, entering: Range<usize>, first: usize) -> Self {
        let height = self.rows.0.len();
        let from = |column: usize| &self.columns[(column - self.first) * height..];
        let mut next =
            Self { columns: from(first).to_vec(), first, rows: self.rows.clone(), ..*self };
        let mut units = from(entering.start)[..entering.len() * height].to_vec();
        for (i, column) in entering.enumerate() {
            let (unit, later) = units[i * height..].split_at_mut(height);
            let remains = norm_squared(unit).sqrt();
            if self.base.basis.is_aliased(column, remains) {
                continue;
            }
            let inverse = remains.recip();
            unit.iter_mut().for_each(|x| *x *= inverse);
            for other in later.chunks_mut(height).chain(next.columns.chunks_mut(height)) {
                axpy(-dot(unit, other), unit, other);
            }
            let response = dot(unit, &next.rows.0);
            if next.rows.1.is_empty() {
                axpy(-response, unit, &mut next.rows.0);
            } else {
                shift(&mut next.rows, unit, 1.0, response);
            }
            next.rank += 1;
        }
        next
    }
}

impl Grower for Orthogonal<'_> {
    fn fit(&self) -> Fit {
        let (residuals, complements) = &self.rows;
        let press =
            (!complements.is_empty()).then(|| sum_of_deleted_squares(residuals, complements));
        self.base.describe(Effect { rank: self.rank, rss: norm_squared(residuals) }, press)
    }

    fn look_ahead(&mut self, _: &[usize]) -> Result<Vec<Fit>> {
        Ok(Vec::new())
    }

    fn grown(&self, term: usize, is_last: bool) -> Result<Self> {
        let layout = self.base.problem.design.layout;
        let entering = layout.all_columns(term);
        Ok(self.absorb(entering.clone(), if is_last { layout.width() } else { entering.end }))
    }
}
