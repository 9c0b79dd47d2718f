//! Levels as draws from one normal distribution, so that a thin level is trusted less.

use super::Bin;
use crate::linalg::vector::dot;

/// Sets each level's credible effect. Returns twice the log of the likelihood ratio for their
/// having any variance.
pub fn shrink(bins: &mut [Bin]) -> f64 {
    let fit = |variance: f64| {
        let precision = |bin: &Bin| bin.information / (1.0 + variance * bin.information);
        let total: f64 = bins.iter().map(precision).sum();
        let mean = bins.iter().map(|bin| precision(bin) * bin.effect).sum::<f64>() / total;
        let misfit = |bin: &Bin| {
            precision(bin) * (bin.effect - mean).powi(2) + (variance * bin.information).ln_1p()
        };
        // The restricted likelihood allows for the mean.
        (bins.iter().map(misfit).sum::<f64>() + total.ln(), mean, variance)
    };
    let unit = bins.iter().map(|bin| bin.information).fold(0.0, f64::max).recip();
    let null = fit(0.0);
    let grid = (-24..120).map(|step| fit(unit * (f64::from(step) / 4.0).exp()));
    let (misfit, mean, variance) =
        grid.fold(null, |best, own| if own.0 < best.0 { own } else { best });
    for bin in bins.iter_mut() {
        let odds = variance * bin.information;
        bin.credible = mean + (bin.effect - mean) * odds / (1.0 + odds);
    }
    let trusted = bins.iter().filter(|bin| variance * bin.information > 1.0).count();
    if 2 * trusted > bins.len() {
        let total: f64 =
            bins.iter().map(|bin| bin.information / (1.0 + variance * bin.information)).sum();
        prefer_clusters(bins, misfit - total.ln());
    }
    null.0 - misfit
}

/// Levels that are well known may show a few shared values, among which a normal prior would split
/// hairs. `normal` is that prior's misfit.
fn prefer_clusters(bins: &mut [Bin], normal: f64) {
    let price = (bins.len() as f64).ln().max(2.0);
    let (mut best, mut credible) = (normal, None);
    let mut values = vec![super::mean_effect(bins.iter())];
    for count in 2..=(bins.len() / 2).min(8) {
        // Each new value starts at the level that the others explain worst.
        let gap = |bin: &Bin| {
            values
                .iter()
                .map(|value| bin.information * (bin.credible - value).powi(2))
                .fold(f64::INFINITY, f64::min)
        };
        values.extend(bins.iter().max_by(|a, b| gap(a).total_cmp(&gap(b))).map(|bin| bin.credible));
        let (misfit, means) = fit_mixture(bins, &mut values);
        if let priced = misfit + price * (2 * count - 3) as f64
            && priced < best
        {
            (best, credible) = (priced, Some(means));
        }
    }
    bins.iter_mut().zip(credible.into_iter().flatten()).for_each(|(bin, own)| bin.credible = own);
}

/// Moves `values` by expectation and maximisation. Returns the misfit, and each level's posterior mean.
fn fit_mixture(bins: &[Bin], values: &mut [f64]) -> (f64, Vec<f64>) {
    let mut shares = vec![1.0 / values.len() as f64; values.len()];
    let (mut misfit, mut means, mut odds) = (f64::INFINITY, vec![0.0; bins.len()], shares.clone());
    for _ in 0..40 {
        let (last, mut sums) = (std::mem::take(&mut misfit), vec![[0.0; 3]; values.len()]);
        for (bin, mean) in bins.iter().zip(&mut means) {
            for (k, own) in odds.iter_mut().enumerate() {
                *own = shares[k].ln() - 0.5 * bin.information * (bin.effect - values[k]).powi(2);
            }
            let top = odds.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            odds.iter_mut().for_each(|own| *own = (*own - top).exp());
            let total: f64 = odds.iter().sum();
            (misfit, *mean) = (misfit - 2.0 * (top + total.ln()), dot(&odds, values) / total);
            for (sum, chance) in sums.iter_mut().zip(odds.iter().map(|own| own / total)) {
                *sum = [
                    sum[0] + chance,
                    sum[1] + chance * bin.information,
                    sum[2] + chance * bin.information * bin.effect,
                ];
            }
        }
        for (k, [count, information, sum]) in sums.into_iter().enumerate() {
            (shares[k], values[k]) = (
                count / bins.len() as f64,
                if information > 0.0 { sum / information } else { values[k] },
            );
        }
        if last - misfit < 0.01 {
            break;
        }
    }
    (misfit, means)
}
