//! Compresses one chunk of a long data set, in a form that does not depend on other chunks.
//!
//! The *base columns* are the constant; then for each term and each product of its numeric columns,
//! that product in each cell of its factors; and last the response. Any coding of any model is a
//! combination of these. They are shifted, to keep their digits, but not scaled.

use faer::{Mat, MatRef};
use fastrand::Rng;
use rayon::prelude::*;

use super::Data;
use crate::design::Design;
use crate::linalg::triangle;
use crate::regression::Accuracy;
use crate::regression::Regression;
use crate::{Monitor, Result};

pub struct Split<'a> {
    pub count: usize,
    /// Each row's fold, from 1. If there are none, they are dealt at random.
    pub ids: Option<&'a [i32]>,
    pub seed: u64,
}

pub struct Chunk {
    /// For each fold, a matrix with the cross-products of its base columns.
    pub folds: Vec<Mat<f64>>,
    pub shifts: Vec<f64>,
}

impl Split<'_> {
    /// Deals rows to each fold in turn. A large chunk goes in runs, at least 25 to a fold, as
    /// neighbours are read far faster together.
    fn deal(&self, rows: usize) -> Vec<i32> {
        let run = if rows < 10_000 { 1 } else { (rows / (25 * self.count)).min(1024) };
        let (mut rng, mut hand) =
            (Rng::with_seed(self.seed), Vec::from_iter(1..=self.count as i32));
        let mut ids = Vec::with_capacity(rows + run * self.count);
        while ids.len() < rows {
            rng.shuffle(&mut hand);
            hand.iter().for_each(|&id| ids.resize(ids.len() + run, id));
        }
        ids
    }
}

/// The layout must have an intercept, and give every factor a column for each level.
pub fn compress_chunk(data: &Data, split: &Split, monitor: &Monitor) -> Result<Chunk> {
    let (layout, rows) = (data.layout, data.rows.count());
    let (whole, response) = (Design::new(layout, data.rows.clone())?, data.working_response());
    let scaling = Regression::new(&whole, &response, data.weights)?.scaling;
    let mut columns = layout.model_columns(&layout.terms.all());
    columns.sort_by_key(|&column| (layout.locate(column).0, whole.contrast(column)[0].0));
    let scalings: Vec<_> = columns.iter().map(|&j| whole.scaling(j)).chain([scaling]).collect();
    monitor.reserve(4.0 * split.count as f64 * (scalings.len() as f64).powi(2))?;
    let dealt = if split.ids.is_none() { split.deal(rows) } else { Vec::new() };
    let ids = split.ids.unwrap_or(&dealt);

    // All the folds of a slab are read while it is still in the cache.
    let slab = 30_000.max(20 * split.count * scalings.len());
    let compress_slab = |first: usize| {
        let mut places = vec![Vec::new(); split.count];
        (first..rows.min(first + slab)).for_each(|row| places[ids[row] as usize - 1].push(row));
        let compress = |places: Vec<usize>| {
            if places.is_empty() {
                return Ok(Mat::zeros(0, scalings.len()));
            }
            let take = |values: &[f64]| places.iter().map(|&row| values[row]).collect::<Vec<_>>();
            let own = data.rows.subset(places.iter().copied());
            let (design, weights) = (&whole.on_rows(own), data.weights.map(take));
            let problem = Regression {
                design,
                response: &take(&response),
                weights: weights.as_deref(),
                scaling,
            };
            Ok(problem.compress(columns.clone(), Accuracy::Full, monitor)?.view().to_owned())
        };
        places.into_par_iter().map(compress).collect::<Result<Vec<_>>>()
    };
    let slabs: Vec<Vec<Mat<f64>>> =
        (0..rows).into_par_iter().step_by(slab).map(compress_slab).collect::<Result<_>>()?;
    let merge = |fold: usize| {
        let parts: Vec<MatRef<f64>> = slabs.iter().map(|slab| slab[fold].as_ref()).collect();
        let upper = triangle(&parts);
        Mat::from_fn(upper.nrows(), upper.ncols(), |i, j| upper[(i, j)] / scalings[j].scale)
    };
    Ok(Chunk {
        folds: (0..split.count).into_par_iter().map(merge).collect(),
        shifts: scalings.iter().map(|scaling| scaling.shift).collect(),
    })
}
