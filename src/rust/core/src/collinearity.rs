//! Variance inflation and exact dependencies among terms.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::design::Layout;
use crate::linalg::{Basis, Span};
use crate::{Monitor, Result};

#[derive(Debug, Clone, Copy)]
pub struct Inflation {
    /// The rank of the term's own centred columns.
    pub df: usize,
    /// The log of the generalised VIF; infinite if other terms explain some of the term exactly.
    pub log_vif: f64,
}

/// The span of some columns, centred. The constant must be first in the basis.
pub fn own_span(basis: &Basis, columns: &[usize]) -> Span {
    let mut span = Span::default();
    for &column in columns {
        span.offer(basis.column(column)[1..].to_vec(), |norm| !basis.is_aliased(column, norm));
    }
    span
}

/// The independent columns that make up an aliased one, each with the relative size of its part.
pub fn parts_of(basis: &Basis, aliased: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
    let parts = basis.solve(basis.column(aliased)).into_iter().zip(basis.independent());
    parts
        .map(move |(b, &j)| (j, b.abs() * basis.norm(j) / basis.norm(aliased)))
        .filter(|part| part.1 > 1e-12)
}

/// The generalised VIF of each term in `model`, which `basis` must hold, with an intercept. It is
/// `det(V) det(G)`, for the term's blocks of the centred cross-products `G` and of their inverse `V`.
/// `V` comes from the second basis, which may be within the levels of an absorbed factor.
pub fn inflation(
    layout: &Layout,
    [plain, basis]: [&Basis; 2],
    model: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Inflation>> {
    let of_term = |columns: &&[usize]| {
        monitor.check()?;
        let own = own_span(plain, columns);
        let df = own.vectors.len();
        let log_vif = if df == 0 || basis.lost(columns).0.len() < df {
            f64::INFINITY
        } else {
            (own.log_determinant(0) + basis.dual_span(columns).log_determinant(0)).max(0.0)
        };
        Ok(Inflation { df, log_vif })
    };
    layout.term_columns(model).par_iter().map(of_term).collect()
}

/// The distinct sets of terms whose columns are exactly dependent. `term_of` names the term of
/// each of the basis's columns but the constant.
pub fn dependencies(basis: &Basis, term_of: impl Fn(usize) -> usize) -> Vec<Vec<usize>> {
    let (mut sets, mut seen) = (Vec::new(), HashSet::new());
    for &column in basis.aliased() {
        let involved = parts_of(basis, column).filter(|part| part.1 > 1e-6).map(|part| part.0);
        let columns = involved.chain([column]).filter(|&j| j != 0);
        let mut terms: Vec<usize> = columns.map(&term_of).collect();
        terms.sort_unstable();
        terms.dedup();
        if seen.insert(terms.clone()) {
            sets.push(terms);
        }
    }
    sets
}
