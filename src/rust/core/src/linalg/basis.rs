//! A least-squares fit that follows columns in and out by orthogonal updates.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::cholesky::{back_substitute, duals};
use super::parallel::grain;
use super::vector::{axpy, dot, norm_squared};
use crate::{Monitor, Result};

/// The relative size of the rounding in stored values.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Residuals this small beside the response are a perfect fit.
const PERFECT: f64 = 1e-11;

/// A matrix with the cross-products of some scaled, weighted columns and then the response.
#[derive(Debug, Clone)]
pub struct Factor {
    pub height: usize,
    /// Column-major.
    pub values: Vec<f64>,
    /// The norm of each column when centred, and as stored.
    pub norms: Vec<(f64, f64)>,
}

impl Factor {
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.height, self.norms.len())
    }
}

/// A [`Factor`], rotated so that the model's independent columns form an upper triangle. Below
/// the triangle, every other column holds what the model leaves of it.
#[derive(Debug, Clone)]
pub struct Basis {
    factor: Factor,
    tolerance: f64,
    independent: Vec<usize>,
    /// Each column's place in `independent`.
    places: Vec<Option<usize>>,
    /// Columns that are in the model and add nothing to it.
    aliased: Vec<usize>,
    /// The rows of the triangle's inverse.
    duals: Vec<Vec<f64>>,
    /// The squared norm of what the model leaves of each column, and its product with the residual.
    remains: Vec<(f64, f64)>,
    tracks_outside: bool,
}

enum Transform {
    /// `I - v v'` on the rows from `first`.
    Reflection { first: usize, v: Vec<f64> },
    /// Cosines and sines for successive pairs of rows from `first`.
    Rotations { first: usize, angles: Vec<(f64, f64)> },
}

impl Transform {
    fn apply(&self, column: &mut [f64]) {
        match self {
            Self::Reflection { first, v } => {
                axpy(-dot(v, &column[*first..]), v, &mut column[*first..])
            }
            Self::Rotations { first, angles } => rotate(angles, &mut column[*first..]),
        }
    }
}

pub(super) fn rotate(angles: &[(f64, f64)], rows: &mut [f64]) {
    let rows = &mut rows[..=angles.len()];
    let mut carried = rows[0];
    for (i, &(cosine, sine)) in angles.iter().enumerate() {
        let next = rows[i + 1];
        rows[i] = cosine * carried + sine * next;
        carried = cosine * next - sine * carried;
    }
    rows[angles.len()] = carried;
}

impl Basis {
    pub fn new(
        factor: Factor,
        tolerance: f64,
        columns: &[usize],
        monitor: &Monitor,
    ) -> Result<Self> {
        let width = factor.norms.len();
        let mut basis = Self {
            factor,
            tolerance,
            independent: Vec::new(),
            places: vec![None; width],
            aliased: Vec::new(),
            duals: Vec::new(),
            remains: vec![(0.0, 0.0); width],
            tracks_outside: true,
        };
        basis.update(&[], columns, monitor)?;
        Ok(basis)
    }

    /// Saves work in a search in which no column will enter.
    pub fn forget_outside(&mut self) {
        self.tracks_outside = false;
    }

    pub fn rank(&self) -> usize {
        self.independent.len()
    }

    pub fn independent(&self) -> &[usize] {
        &self.independent
    }

    pub fn aliased(&self) -> &[usize] {
        &self.aliased
    }

    pub fn place(&self, column: usize) -> Option<usize> {
        self.places[column]
    }

    pub fn height(&self) -> usize {
        self.factor.height
    }

    /// The index of the response among the columns.
    pub fn response(&self) -> usize {
        self.places.len() - 1
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.factor.values[column * self.factor.height..][..self.factor.height]
    }

    fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.factor.values[column * self.factor.height..][..self.factor.height]
    }

    pub fn norm(&self, column: usize) -> f64 {
        self.factor.norms[column].0
    }

    /// The vector that is orthogonal to all independent columns but the one at `place`.
    pub fn dual(&self, place: usize) -> &[f64] {
        &self.duals[place]
    }

    /// A column of the triangle's inverse.
    pub fn inverse_column(&self, place: usize) -> Vec<f64> {
        self.duals.iter().map(|dual| dual[place]).collect()
    }

    pub(super) fn remains(&self, column: usize) -> (f64, f64) {
        self.remains[column]
    }

    pub fn rss(&self) -> f64 {
        self.remains[self.response()].0
    }

    /// Differences between residual sums of squares under this are rounding noise.
    pub fn rss_floor(&self) -> f64 {
        let (centred, stored) = self.factor.norms[self.response()];
        (PERFECT * centred).max(ROUNDING * stored).powi(2).max(1e-200)
    }

    /// The coefficients on the independent columns of the vector with these first coordinates.
    pub fn solve(&self, coordinates: &[f64]) -> Vec<f64> {
        let mut coefficients = coordinates[..self.rank()].to_vec();
        back_substitute(|j| self.column(self.independent[j]), &mut coefficients);
        coefficients
    }

    pub fn coefficients(&self) -> Vec<f64> {
        self.solve(self.column(self.response()))
    }

    /// The one rank rule. A column adds nothing when what `remains` of it is under the tolerance
    /// times its centred norm, or is within the rounding of the stored values that explain it.
    pub fn is_aliased(&self, column: usize, remains: f64) -> bool {
        remains <= self.tolerance * self.norm(column) || self.is_rounding(column, remains)
    }

    /// Columns that the tolerance calls aliased, although the data can tell them apart.
    pub fn nearly_aliased(&self) -> impl Iterator<Item = usize> + '_ {
        self.aliased.iter().copied().filter(|&column| {
            let remains = self.remains[column].0.sqrt();
            remains > PERFECT * self.norm(column) && !self.is_rounding(column, remains)
        })
    }

    fn is_rounding(&self, column: usize, remains: f64) -> bool {
        let (centred, stored) = self.factor.norms[column];
        if remains <= ROUNDING * stored {
            return true;
        }
        remains < 1e-4 * centred && {
            let parts = self.solve(self.column(column)).into_iter().zip(&self.independent);
            remains <= ROUNDING * parts.map(|(b, &j)| b.abs() * self.factor.norms[j].1).sum::<f64>()
        }
    }

    /// The largest ratio of a column's squared norm to that of its part outside the others.
    pub fn inflation(&self) -> f64 {
        let own =
            |(&column, dual): (&usize, &Vec<f64>)| self.norm(column).powi(2) * norm_squared(dual);
        self.independent.iter().zip(&self.duals).map(own).fold(1.0, f64::max)
    }

    /// Takes columns out of the model and puts others in, left to right.
    pub fn update(
        &mut self,
        leaving: &[usize],
        entering: &[usize],
        monitor: &Monitor,
    ) -> Result<()> {
        // Columns outside the triangle catch up with `log` in one pass, from the entry in `seen`.
        let mut log: Vec<Transform> = Vec::new();
        let mut seen = vec![0; self.places.len()];
        let mut duals_are_current = entering.len() <= 8.max(self.rank() / 8);
        self.aliased.retain(|column| !leaving.contains(column));
        for &column in leaving.iter().rev() {
            if let Some(place) = self.places[column] {
                monitor.check()?;
                seen[column] = log.len();
                let rotations = self.rotate_out(place);
                duals_are_current &= self.shorten_duals(place, &rotations);
                log.push(rotations);
            }
        }
        let retried = if log.is_empty() { Vec::new() } else { std::mem::take(&mut self.aliased) };
        for &column in retried.iter().chain(entering) {
            monitor.check()?;
            let rank = self.rank();
            let values = self.column_mut(column);
            log[seen[column]..].iter().for_each(|transform| transform.apply(values));
            seen[column] = log.len();
            let remains = norm_squared(&values[rank..]).sqrt();
            if self.is_aliased(column, remains) {
                self.aliased.push(column);
                continue;
            }
            log.extend(self.reflect_in(column, remains));
            if duals_are_current {
                self.extend_duals(column);
            }
        }
        if !duals_are_current {
            let rank = self.rank();
            let duals = duals(
                Mat::from_fn(rank, rank, |i, j| self.column(self.independent[j])[i]).as_ref(),
            );
            self.duals = (0..rank).map(|j| duals.col_as_slice(j).to_vec()).collect();
        }
        self.catch_up(&log, &seen, monitor)
    }

    fn rotate_out(&mut self, first: usize) -> Transform {
        let column = self.independent.remove(first);
        self.places[column] = None;
        let mut angles = Vec::with_capacity(self.rank() - first);
        for place in first..self.rank() {
            let column = self.independent[place];
            self.places[column] = Some(place);
            let values = self.column_mut(column);
            rotate(&angles, &mut values[first..]);
            let (upper, lower) = (values[place], values[place + 1]);
            let length = (upper * upper + lower * lower).sqrt();
            angles.push((upper / length, lower / length));
            (values[place], values[place + 1]) = (length, 0.0);
        }
        Transform::Rotations { first, angles }
    }

    /// False if cancellation has cost a dual its accuracy, as when a near-duplicate column leaves.
    fn shorten_duals(&mut self, place: usize, rotations: &Transform) -> bool {
        self.duals.remove(place);
        let mut is_accurate = true;
        for dual in &mut self.duals {
            rotations.apply(dual);
            let removed = dual.pop().unwrap_or_default();
            is_accurate &= removed * removed <= 1e4 * norm_squared(dual);
        }
        is_accurate
    }

    fn reflect_in(&mut self, column: usize, remains: f64) -> Option<Transform> {
        let first = self.rank();
        self.places[column] = Some(first);
        self.independent.push(column);
        let below = &mut self.column_mut(column)[first..];
        // A triangular factor has many trailing zeros, and often needs no reflection at all.
        let last = below.iter().rposition(|&x| x != 0.0).filter(|&last| last > 0)?;
        let diagonal = -remains.copysign(below[0]);
        let mut v = below[..=last].to_vec();
        v[0] -= diagonal;
        let scale = (2.0 / norm_squared(&v)).sqrt();
        v.iter_mut().for_each(|x| *x *= scale);
        below.fill(0.0);
        below[0] = diagonal;
        Some(Transform::Reflection { first, v })
    }

    fn extend_duals(&mut self, column: usize) {
        let place = self.duals.len();
        let values = &self.factor.values[column * self.factor.height..][..=place];
        for dual in &mut self.duals {
            dual.push(-dot(dual, values) / values[place]);
        }
        let mut own = vec![0.0; place];
        own.push(values[place].recip());
        self.duals.push(own);
    }

    fn catch_up(&mut self, log: &[Transform], seen: &[usize], monitor: &Monitor) -> Result<()> {
        let (rank, height, last) = (self.rank(), self.factor.height, self.response());
        let (columns, response) = self.factor.values.split_at_mut(last * height);
        log.iter().for_each(|transform| transform.apply(response));
        let residual = &response[rank..];
        self.remains[last].0 = norm_squared(residual);
        let (places, aliased, tracks_outside) = (&self.places, &self.aliased, self.tracks_outside);
        let cost = if tracks_outside { height * (1 + log.len()) } else { 1 };
        let columns = columns.par_chunks_mut(height).zip(&mut self.remains).enumerate();
        columns.with_min_len(grain(cost)).try_for_each(|(j, (column, remains))| {
            if places[j].is_none() && (tracks_outside || aliased.contains(&j)) {
                log[seen[j]..].iter().for_each(|transform| transform.apply(column));
                *remains = (norm_squared(&column[rank..]), dot(&column[rank..], residual));
            }
            monitor.check()
        })
    }
}
