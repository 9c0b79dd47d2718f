//! What a change of columns would do to a [`Basis`], found without making it.

use std::borrow::Cow;

use super::cholesky::back_substitute;
use super::vector::{axpy, dot, norm_squared};
use super::{Basis, Span};
use crate::{Monitor, Result};

/// The columns that a move takes out of a model and puts in.
pub struct ColumnChange<'l> {
    pub leaving: Cow<'l, [usize]>,
    pub entering: Cow<'l, [usize]>,
}

#[derive(Debug, Clone, Copy)]
pub struct Effect {
    pub rank: usize,
    pub rss: f64,
}

/// A unit vector that a move adds to the model's span or takes from it, as a sum of columns.
#[derive(Debug, Clone)]
pub struct Direction {
    pub on_independent: Vec<f64>,
    pub on_entering: Vec<(usize, f64)>,
    /// Its inner product with the response.
    pub response: f64,
    /// 1 if it is added, and -1 if it is taken away.
    pub sign: f64,
}

impl Basis {
    pub fn effect(&self, change: &ColumnChange, monitor: &Monitor) -> Result<Effect> {
        monitor.check()?;
        Ok(match (&change.leaving[..], &change.entering[..]) {
            ([], entering) => self.effect_of_adding(entering),
            (leaving, []) => self.effect_of_dropping(leaving),
            _ => {
                let next = self.after(change, monitor)?;
                Effect { rank: next.rank(), rss: next.rss() }
            }
        })
    }

    pub fn after(&self, change: &ColumnChange, monitor: &Monitor) -> Result<Self> {
        let mut next = self.clone();
        next.update(&change.leaving, &change.entering, monitor)?;
        Ok(next)
    }

    fn fitted(&self) -> &[f64] {
        &self.column(self.response())[..self.rank()]
    }

    fn residual(&self) -> &[f64] {
        &self.column(self.response())[self.rank()..]
    }

    fn effect_of_adding(&self, entering: &[usize]) -> Effect {
        if let [column] = *entering {
            let (remains, product) = self.remains(column);
            if self.is_aliased(column, remains.sqrt()) {
                return Effect { rank: self.rank(), rss: self.rss() };
            }
            // The subtraction loses digits when the column explains nearly all that is left.
            let rss = self.rss() - product * product / remains;
            if rss > 1e-3 * self.rss() {
                return Effect { rank: self.rank() + 1, rss };
            }
        }
        let (span, gained) = self.gained(entering);
        let mut residual = self.residual().to_vec();
        span.project_out(&mut residual);
        Effect { rank: self.rank() + gained.len(), rss: norm_squared(&residual) }
    }

    fn effect_of_dropping(&self, leaving: &[usize]) -> Effect {
        if let ([column], []) = (leaving, self.aliased()) {
            let dual = self.dual(self.place(*column).expect("no column is aliased"));
            let cost = dot(dual, self.fitted()).powi(2) / norm_squared(dual);
            return Effect { rank: self.rank() - 1, rss: self.rss() + cost };
        }
        let (lost, _) = self.lost(leaving);
        let cost: f64 = lost.iter().map(|unit| dot(unit, self.fitted()).powi(2)).sum();
        Effect { rank: self.rank() - lost.len(), rss: self.rss() + cost }
    }

    /// The span that `entering` adds below the triangle, and the columns that add to it.
    pub fn gained(&self, entering: &[usize]) -> (Span, Vec<usize>) {
        let mut span = Span::default();
        let mut adds = |column: usize| {
            let remains = self.column(column)[self.rank()..].to_vec();
            span.offer(remains, |norm| !self.is_aliased(column, norm))
        };
        let gained = entering.iter().copied().filter(|&column| adds(column)).collect();
        (span, gained)
    }

    /// The span of the duals of `columns`: their part outside the other independent columns.
    pub fn dual_span(&self, columns: &[usize]) -> Span {
        let mut span = Span::default();
        for place in columns.iter().filter_map(|&column| self.place(column)) {
            span.offer(self.dual(place).to_vec(), |_| true);
        }
        span
    }

    /// Orthonormal vectors that the model loses with `leaving`, and the aliased columns that
    /// step in for part of what leaves.
    pub fn lost(&self, leaving: &[usize]) -> (Vec<Vec<f64>>, Vec<usize>) {
        let removed = self.dual_span(leaving);
        let mut restored = Span::default();
        let mut steps_in = |column: usize| {
            let coordinates = removed.coordinates(self.column(column));
            restored.offer(coordinates, |norm| !self.is_aliased(column, norm))
        };
        let staying = self.aliased().iter().copied().filter(|column| !leaving.contains(column));
        let revived: Vec<usize> = staying.filter(|&column| steps_in(column)).collect();
        if revived.is_empty() {
            return (removed.vectors, revived);
        }

        // Complete what is restored to a basis of what is removed; the completion is lost.
        let size = removed.vectors.len();
        let axis = |i: usize| (0..size).map(|j| f64::from(i == j)).collect::<Vec<f64>>();
        while restored.vectors.len() < size {
            let covered =
                |i: usize| restored.vectors.iter().map(|unit| unit[i] * unit[i]).sum::<f64>();
            let least = (0..size).min_by(|&i, &j| covered(i).total_cmp(&covered(j)));
            restored.offer(axis(least.expect("something is removed")), |_| true);
        }
        let combine = |weights: &Vec<f64>| {
            let mut unit = vec![0.0; self.rank()];
            weights
                .iter()
                .zip(&removed.vectors)
                .for_each(|(&w, vector)| axpy(w, vector, &mut unit));
            unit
        };
        (restored.vectors[revived.len()..].iter().map(combine).collect(), revived)
    }

    /// What the fitted values lose with `leaving`.
    pub fn lost_fit(&self, leaving: &[usize]) -> Vec<f64> {
        let mut lost = vec![0.0; self.rank()];
        self.lost(leaving)
            .0
            .iter()
            .for_each(|unit| axpy(dot(unit, self.fitted()), unit, &mut lost));
        lost
    }

    /// The directions of a change that only adds or only drops; `None` for one that does both.
    pub fn directions(&self, change: &ColumnChange) -> Option<Vec<Direction>> {
        match (&change.leaving[..], &change.entering[..]) {
            ([], entering) => Some(self.directions_gained(entering)),
            (leaving, []) => {
                let direction = |unit: &Vec<f64>| Direction {
                    on_independent: self.solve(unit),
                    on_entering: Vec::new(),
                    response: dot(unit, self.fitted()),
                    sign: -1.0,
                };
                Some(self.lost(leaving).0.iter().map(direction).collect())
            }
            _ => None,
        }
    }

    fn directions_gained(&self, entering: &[usize]) -> Vec<Direction> {
        let (span, gained) = self.gained(entering);
        let direction = |(i, unit): (usize, &Vec<f64>)| {
            let mut weights = vec![0.0; i];
            weights.push(1.0);
            back_substitute(|j| &span.triangle[j], &mut weights);
            let mut explained = vec![0.0; self.rank()];
            weights
                .iter()
                .zip(&gained)
                .for_each(|(w, &j)| axpy(-w, self.column(j), &mut explained));
            Direction {
                on_independent: self.solve(&explained),
                on_entering: gained.iter().copied().zip(weights).collect(),
                response: dot(unit, self.residual()),
                sign: 1.0,
            }
        };
        span.vectors.iter().enumerate().map(direction).collect()
    }
}
