//! Variance inflation and exact dependencies among terms.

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

/// The generalised VIF of each term in `model`, which `basis` must hold, with an intercept. It is
/// `det(V) det(G)`, for the term's blocks of the centred cross-products `G` and of their inverse `V`.
pub fn inflation(
    layout: &Layout,
    basis: &Basis,
    model: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Inflation>> {
    let of_term = |columns: &&[usize]| {
        monitor.check()?;
        let mut own = Span::default();
        for &column in *columns {
            own.offer(basis.column(column)[1..].to_vec(), |norm| !basis.is_aliased(column, norm));
        }
        let df = own.vectors.len();
        let log_vif = if df == 0 || basis.lost(columns).0.len() < df {
            f64::INFINITY
        } else {
            (own.log_determinant() + basis.dual_span(columns).log_determinant()).max(0.0)
        };
        Ok(Inflation { df, log_vif })
    };
    layout.term_columns(model).par_iter().map(of_term).collect()
}

/// The distinct sets of terms whose columns are exactly dependent. `term_of` names the term of
/// each of the basis's columns but the constant.
pub fn dependencies(basis: &Basis, term_of: impl Fn(usize) -> usize) -> Vec<Vec<usize>> {
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for &column in basis.aliased() {
        let parts = basis.solve(basis.column(column)).into_iter().zip(basis.independent());
        let involved = parts.filter(|&(b, &j)| b.abs() * basis.norm(j) > 1e-6 * basis.norm(column));
        let columns = involved.map(|(_, &j)| j).chain([column]).filter(|&j| j != 0);
        let mut terms: Vec<usize> = columns.map(&term_of).collect();
        terms.sort_unstable();
        terms.dedup();
        if !sets.contains(&terms) {
            sets.push(terms);
        }
    }
    sets
}
