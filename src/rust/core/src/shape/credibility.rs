//! Levels as draws from one normal distribution, so that a thin level is trusted less.

use super::Bin;

/// Sets each level's credible effect. Returns twice the log of the likelihood ratio for their
/// having any variance.
pub fn shrink(bins: &mut [Bin]) -> f64 {
let fit = |variance: f64| {
let precision = |bin: &Bin| bin.information / (1.0 + variance * bin.information);
let total: f64 = bins.iter().map(precision).sum();
let mean = bins.iter().map(|bin| precision(bin) * bin.effect).sum::<f64>() / total;
let misfit = |bin: &Bin| precision(bin) * (bin.effect - mean).powi(2) + (variance * bin.information).ln_1p();
// The restricted likelihood allows for the mean.
(bins.iter().map(misfit).sum::<f64>() + total.ln(), mean, variance)
};
let unit = bins.iter().map(|bin| bin.information).fold(0.0, f64::max).recip();
let null = fit(0.0);
let grid = (-24..120).map(|step| fit(unit * (f64::from(step) / 4.0).exp()));
let (misfit, mean, variance) = grid.fold(null, |best, own| if own.0 < best.0 { own } else { best });
for bin in bins {
let odds = variance * bin.information;
bin.credible = mean + (bin.effect - mean) * odds / (1.0 + odds);
}
null.0 - misfit
}
