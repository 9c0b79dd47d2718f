//! The values of the columns, read from the borrowed variables a few rows at a time.

use std::ops::Range;
use std::sync::OnceLock;

use faer::MatMut;
use rayon::prelude::*;

use super::sparse::Places;
use super::{Block, Layout, LevelMeans, Nonzeros, Rows, StandIns, Values};
use crate::linalg::Scaling;
use crate::linalg::Summary;
use crate::linalg::parallel::grain;
use crate::linalg::vector::standardise;
use crate::{Error, Result};

use super::bundles::Bundles;

/// The most values that a design copies: 64 MB.
const LARGEST_COPY: usize = 1 << 23;

/// Some columns, sorted by how they are read. A column is known by its place in the list.
pub struct ColumnSet {
    pub columns: Vec<usize>,
    pub dense: Vec<usize>,
    /// Each coded block, with the places of its columns.
    pub coded: Vec<(usize, Vec<usize>)>,
}

/// A layout on particular rows.
pub struct Design<'a> {
    pub layout: &'a Layout<'a>,
    pub rows: Rows,
    scaling: Vec<Scaling>,
    /// Scaled dense columns, and each coded block's cells, for models that read the rows often.
    dense_cache: Vec<Vec<f64>>,
    cell_cache: Vec<Vec<u32>>,
    pub(super) bundles: Bundles,
    /// Those of each sparse block, scaled.
    nonzeros: OnceLock<Vec<Nonzeros>>,
    /// Factors whose levels are read as others.
    stand_ins: Vec<StandIns<'a>>,
    /// Means that every column loses.
    pub level_means: Option<&'a LevelMeans>,
}

impl<'a> Design<'a> {
    /// Columns are shifted only in models with an intercept, which absorbs the shifts.
    pub fn new(layout: &'a Layout<'a>, rows: Rows) -> Result<Self> {
        let blocks = layout.blocks().par_iter().with_min_len(grain(rows.count()));
        let summaries: Vec<Option<Summary>> = blocks
            .map(|block| {
                (!block.numeric.is_empty())
                    .then(|| block.summary.unwrap_or_else(|| rows.summarise(&block.numeric)))
            })
            .collect();
        let scaling = (0..layout.width())
            .map(|column| {
                let (index, _) = layout.locate(column);
                let block = &layout.blocks()[index];
                let Some(summary) = summaries[index] else { return Ok(Scaling::NONE) };
                let is_centred = block.factors.is_empty() && layout.intercept && !block.is_sparse();
                Scaling::of(summary, rows.count(), is_centred)
                    .ok_or(Error::TermOverflow { term: block.term })
            })
            .collect::<Result<_>>()?;
        Ok(Self { rows, ..Self::without_rows(layout, 0, scaling) })
    }

    /// For a problem that is already compressed. Nothing may read its rows.
    pub fn without_rows(layout: &'a Layout<'a>, count: usize, scaling: Vec<Scaling>) -> Self {
        Self {
            layout,
            rows: Rows::All(count),
            scaling,
            dense_cache: Vec::new(),
            cell_cache: Vec::new(),
            bundles: Bundles::default(),
            nonzeros: OnceLock::new(),
            stand_ins: Vec::new(),
            level_means: None,
        }
    }

    /// The same columns, scaled in the same way, on other rows.
    pub fn on_rows(&self, rows: Rows) -> Self {
        Self { rows, ..Self::without_rows(self.layout, 0, self.scaling.clone()) }
    }

    pub fn with_stand_ins(self, stand_ins: Vec<StandIns<'a>>) -> Self {
        Self { stand_ins, ..self }
    }

    /// The columns as deviations from their means in the levels of a factor.
    pub fn within(self, means: &'a LevelMeans) -> Self {
        Self { level_means: Some(means), ..self }
    }

    /// For each column, the largest size of its block's scaled numeric product.
    pub fn numeric_sizes(&self) -> Vec<f64> {
        let size = |(block, first): (&Block, usize)| {
            if block.numeric.is_empty() {
                return 1.0;
            }
            let (Summary { min, max, .. }, Scaling { shift, scale }) =
                (self.rows.summarise(&block.numeric), self.scaling[first]);
            (max - shift).max(shift - min) * scale
        };
        let mut first = 0;
        let firsts = self.layout.blocks().iter().map(|block| {
            first += block.contrasts.len();
            (block, first - block.contrasts.len())
        });
        let blocks = Vec::from_iter(firsts).into_par_iter().with_min_len(grain(self.count()));
        blocks.flat_map_iter(|own| std::iter::repeat_n(size(own), own.0.contrasts.len())).collect()
    }

    /// Trades memory for faster repeated reads. Large dense columns stay where they are.
    pub fn cached(mut self) -> Self {
        let all = 0..self.count();
        let blocks = self.layout.blocks().par_iter().enumerate().with_min_len(grain(self.count()));
        self.cell_cache = blocks
            .map(|(index, block)| match block.is_coded() {
                true => self.cells(index, all.clone(), &mut Vec::new()).to_vec(),
                false => Vec::new(),
            })
            .collect();
        self.bundles = Bundles::new(self.layout, &self.cell_cache);
        let dense =
            self.layout.blocks().iter().filter(|block| !block.is_coded() && !block.is_sparse());
        if dense.map(|block| block.contrasts.len() * self.count()).sum::<usize>() > LARGEST_COPY {
            return self;
        }
        let columns = (0..self.layout.width()).into_par_iter().with_min_len(grain(self.count()));
        self.dense_cache = columns
            .map(|column| {
                let mut values = Vec::new();
                let block = &self.layout.blocks()[self.layout.locate(column).0];
                if !block.is_coded() && !block.is_sparse() {
                    self.column(column, all.clone(), &mut values);
                }
                values
            })
            .collect();
        self
    }

    pub fn count(&self) -> usize {
        self.rows.count()
    }

    /// `None` unless the column is sparse.
    #[inline]
    pub fn sparse(&self, column: usize) -> Option<&Nonzeros> {
        let index = self.layout.locate(column).0;
        let is_sparse = self.layout.blocks()[index].is_sparse() && self.level_means.is_none();
        is_sparse.then(|| &self.nonzeros.get_or_init(|| self.read_sparse())[index])
    }

    fn read_sparse(&self) -> Vec<Nonzeros> {
        let (places, blocks) = (Places::new(&self.rows), self.layout.blocks());
        let mut all = vec![Nonzeros::default(); blocks.len()];
        for column in 0..self.layout.width() {
            let index = self.layout.locate(column).0;
            if let (true, [Values::Sparse(at, values)]) =
                (blocks[index].is_sparse(), &blocks[index].numeric[..])
            {
                all[index] = places.nonzeros(at, values, self.scaling[column].scale);
            }
        }
        all
    }

    /// All the rows of a dense column, if they are cached.
    pub(super) fn cached_column(&self, column: usize) -> Option<&[f64]> {
        self.dense_cache.get(column).map(Vec::as_slice).filter(|values| !values.is_empty())
    }

    pub fn scaling(&self, column: usize) -> Scaling {
        self.scaling[column]
    }

    /// Puts coefficients on the data's scale. If columns are shifted, the first is the constant.
    pub fn unscale(&self, columns: &[usize], coefficients: &mut [f64], response: Scaling) {
        let mut shift = 0.0;
        for (&column, coefficient) in columns.iter().zip(coefficients.iter_mut()) {
            shift += *coefficient * self.scaling[column].offset();
            *coefficient *= self.scaling[column].scale / response.scale;
        }
        if self.layout.intercept {
            coefficients[0] += response.shift - shift / response.scale;
        }
    }

    pub fn select(&self, columns: Vec<usize>) -> ColumnSet {
        let (mut dense, mut coded) = (Vec::new(), Vec::<(usize, Vec<usize>)>::new());
        for (place, &column) in columns.iter().enumerate() {
            let (block, _) = self.layout.locate(column);
            if !self.layout.blocks()[block].is_coded() || self.level_means.is_some() {
                dense.push(place);
            } else if let Some(entry) = coded.iter_mut().rfind(|entry| entry.0 == block) {
                entry.1.push(place);
            } else {
                coded.push((block, vec![place]));
            }
        }
        ColumnSet { columns, dense, coded }
    }

    /// A column's nonzero values by cell, which multiply its block's numeric product.
    pub fn contrast(&self, column: usize) -> &[(usize, f64)] {
        let (block, place) = self.layout.locate(column);
        &self.layout.blocks()[block].contrasts[place]
    }

    /// Each row's cell in a block's crossing of factors.
    pub fn cells<'b>(
        &'b self,
        block: usize,
        range: Range<usize>,
        buffer: &'b mut Vec<u32>,
    ) -> &'b [u32] {
        if let Some(cached) = self.cell_cache.get(block).filter(|cells| !cells.is_empty()) {
            return &cached[range];
        }
        buffer.clear();
        buffer.resize(range.len(), 0);
        for &(codes, levels) in &self.layout.blocks()[block].factors {
            let (range, levels) = (range.clone(), levels as u32);
            match self.stand_ins.iter().find(|own| std::ptr::eq(own.codes, codes)) {
                None => self.rows.gather(codes, range, buffer, |cell, code| {
                    *cell = *cell * levels + (code - 1) as u32
                }),
                Some(own) => self.rows.gather(codes, range, buffer, |cell, code| {
                    *cell = *cell * levels + own.levels[code as usize - 1]
                }),
            }
        }
        buffer
    }

    /// The scaled numeric product of a column's block, times `weights`.
    pub fn multiplier(
        &self,
        column: usize,
        range: Range<usize>,
        weights: Option<&[f64]>,
        out: &mut [f64],
    ) {
        let block = &self.layout.blocks()[self.layout.locate(column).0];
        if let (Rows::Indexed(_), [Values::Real(values)], None) =
            (&self.rows, &block.numeric[..], weights)
        {
            let Scaling { shift, scale } = self.scaling[column];
            return self.rows.gather(values, range, out, |out, x| *out = (x - shift) * scale);
        }
        let mut buffer = Vec::new();
        let raw = self.rows.product(&block.numeric, range, &mut buffer);
        standardise(raw, self.scaling[column], weights, out);
    }

    /// Writes some rows of a scaled column, times `weights`.
    pub fn fill(
        &self,
        column: usize,
        range: Range<usize>,
        weights: Option<&[f64]>,
        out: &mut [f64],
    ) {
        if let Some(cached) = self.cached_column(column) {
            return standardise(&cached[range], Scaling::NONE, weights, out);
        }
        if let Some(nonzeros) = self.sparse(column) {
            out.fill(0.0);
            return nonzeros
                .within(range)
                .for_each(|(row, x)| out[row] = x * weights.map_or(1.0, |weights| weights[row]));
        }
        self.multiplier(column, range.clone(), weights, out);
        let (index, _) = self.layout.locate(column);
        let block = &self.layout.blocks()[index];
        if !block.factors.is_empty() {
            let mut table = vec![0.0; block.cells];
            self.contrast(column).iter().for_each(|&(cell, value)| table[cell] = value);
            let mut buffer = Vec::new();
            let cells = self.cells(index, range.clone(), &mut buffer);
            out.iter_mut().zip(cells).for_each(|(value, &cell)| *value *= table[cell as usize]);
        }
        if let Some(LevelMeans { codes, columns, .. }) = self.level_means {
            for (row, (value, &level)) in out.iter_mut().zip(&codes[range]).enumerate() {
                *value -=
                    columns[column][level as usize] * weights.map_or(1.0, |weights| weights[row]);
            }
        }
    }

    /// Some rows of a scaled column: borrowed where cached, and otherwise written to `buffer`.
    pub fn column<'b>(
        &'b self,
        column: usize,
        range: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        if let Some(cached) = self.cached_column(column) {
            return &cached[range];
        }
        buffer.resize(range.len(), 0.0);
        self.fill(column, range, None, buffer);
        buffer
    }

    /// Fills the first columns of `out`.
    pub fn expand(
        &self,
        columns: impl IntoIterator<Item = usize>,
        range: Range<usize>,
        weights: Option<&[f64]>,
        out: MatMut<f64>,
    ) {
        for (column, target) in columns.into_iter().zip(out.col_iter_mut()) {
            let target = target.try_as_col_major_mut().expect("columns are contiguous");
            self.fill(column, range.clone(), weights, target.as_slice_mut());
        }
    }
}
