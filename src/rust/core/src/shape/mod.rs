//! Chooses each term's bands, groups or curve, given the others.
//!
//! The host cuts each candidate into fine bins. With the other terms held, one pass gives each bin's
//! score and information, so that the deviance is near a weighted sum of squares in the bins' effects.
//! A form is chosen on that, and the terms take turns until none changes.

mod backfit;
mod credibility;
mod forms;
mod partition;

use crate::linalg::MatRef;

/// What a band costs, in deviance over the dispersion.
const PRICE: f64 = 7.5;
/// A group's gain is already discounted by credibility.
const GROUP_PRICE: f64 = 3.0;
/// The likelihood ratio by which a factor's levels must differ. Chance passes it under 1% of the time.
const EVIDENCE: f64 = 6.0;
/// What a banded term pays besides, for the search among its cuts.
const ENTRY: f64 = 4.5;

pub enum Form<'a> {
    Bands,
    Groups,
    /// Each curve's columns in the bins, and its price.
    Curves(Vec<(MatRef<'a, f64>, f64)>),
}

pub struct Candidate<'a> {
    /// Each row's bin, from 1.
    pub codes: &'a [i32],
    pub bins: usize,
    /// The last bin has the missing values, and stands alone.
    pub has_missing: bool,
    pub form: Form<'a>,
    /// 1 or -1 if the effect must rise or fall, and otherwise 0.
    pub sign: f64,
    /// It stays, whatever it earns.
    pub is_fixed: bool,
}

pub struct Shaping<'a> {
    pub candidates: Vec<Candidate<'a>>,
    /// Each row's, of which a band must hold at least the share `least`.
    pub exposures: &'a [f64],
    pub least: f64,
    /// That of the response. A band with only one end of it would have an infinite effect.
    pub range: (f64, f64),
    /// The dispersion is this share of what the scores show, and at least `least_dispersion`.
    pub dispersion_share: f64,
    pub least_dispersion: f64,
    /// The linear predictor is the log of a ratio, so a small step in it hardly changes the curvature.
    pub has_gentle_link: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shape {
    pub is_kept: bool,
    /// Each bin's band or group, but for that of missing values.
    pub groups: Vec<usize>,
    pub curve: usize,
}

/// Sums over the rows of a bin. Effects are on the scale of the linear predictor.
#[derive(Debug, Clone, Copy, Default)]
struct Bin {
    share: f64,
    /// Rows above the least response, and below the greatest.
    support: [f64; 2],
    /// Over the dispersion.
    information: f64,
    effect: f64,
    /// What the effect is expected to be in new rows.
    credible: f64,
}

fn mean_effect<'b>(bins: impl Iterator<Item = &'b Bin>) -> f64 {
    let (sum, information) = bins.fold((0.0, 0.0), |sums, bin| {
        (sums.0 + bin.information * bin.effect, sums.1 + bin.information)
    });
    if information > 0.0 { sum / information } else { 0.0 }
}
