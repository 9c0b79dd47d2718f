//! The best partition of ordered bins, by dynamic programming.
//!
//! A band with information `H` and mean effect `z`, whose credible effect is `u`, gains `H (2 z u - z^2)`
//! on new rows. That is `H z^2` where effects are taken at face value.

use super::Bin;

/// What a band pays for having only one end of the response's range, and so an infinite effect.
const PURITY: f64 = 10.0;

pub struct Rules {
    pub price: f64,
    pub least: f64,
    pub sign: f64,
    /// There must be two bands or more, if there can be.
    pub must_cut: bool,
}

/// Running sums, from which any band's are a difference.
struct Sums(Vec<[f64; 6]>);

impl Sums {
    fn new(bins: &[Bin]) -> Self {
        let mut sums = vec![[0.0; 6]];
        for (i, &Bin { share, support, information, effect, credible }) in bins.iter().enumerate() {
            let own = [
                share,
                support[0],
                support[1],
                information,
                information * effect,
                information * credible,
            ];
            sums.push(std::array::from_fn(|k| sums[i][k] + own[k]));
        }
        Self(sums)
    }

    /// The mean effect and gain of the bins from `start` to before `end`, if they may be a band.
    fn band(&self, start: usize, end: usize, least: f64) -> Option<(f64, f64)> {
        let [share, above, below, information, effect, credible] =
            std::array::from_fn(|k| self.0[end][k] - self.0[start][k]);
        let mean = effect / information;
        let charge = if above > 0.0 && below > 0.0 { 0.0 } else { PURITY };
        (share >= least - 1e-12 && information > 0.0)
            .then_some((mean, mean * (2.0 * credible - effect) - charge))
    }
}

/// The best partition that ends with some band.
#[derive(Clone, Copy)]
struct Ending {
    start: usize,
    mean: f64,
    worth: f64,
    previous: usize,
}

/// Each bin's band, and what the bands gain over one, less their price.
pub fn partition(bins: &[Bin], rules: &Rules) -> (Vec<usize>, f64) {
    let (sums, size) = (Sums::new(bins), bins.len());
    let best_of = |endings: &[Ending], admits: &dyn Fn(&Ending) -> bool| {
        (0..endings.len())
            .filter(|&i| admits(&endings[i]))
            .min_by(|&a, &b| endings[b].worth.total_cmp(&endings[a].worth))
    };
    let mut endings: Vec<Vec<Ending>> = vec![Vec::new()];
    for end in 1..=size {
        let ending = |start: usize| {
            let (mean, gain) = sums.band(start, end, rules.least)?;
            if start == 0 {
                return (end < size || !rules.must_cut).then_some(Ending {
                    start,
                    mean,
                    worth: gain,
                    previous: 0,
                });
            }
            let previous = best_of(&endings[start], &|own| (mean - own.mean) * rules.sign >= 0.0)?;
            Some(Ending {
                start,
                mean,
                worth: endings[start][previous].worth + gain - rules.price,
                previous,
            })
        };
        let mut own = Vec::from_iter((0..end).filter_map(ending));
        if rules.sign == 0.0 {
            // Only an order among the bands makes a worse beginning worth keeping.
            own = Vec::from_iter(best_of(&own, &|_| true).map(|best| own[best]));
        }
        endings.push(own);
    }
    let mut bands = vec![0; size];
    let (Some(mut place), Some((_, whole))) =
        (best_of(&endings[size], &|_| true), sums.band(0, size, 0.0))
    else {
        return (bands, 0.0);
    };
    let (worth, mut end) = (endings[size][place].worth - whole, size);
    while let Ending { start: start @ 1.., previous, .. } = endings[end][place] {
        bands[start..].iter_mut().for_each(|band| *band += 1);
        (end, place) = (start, previous);
    }
    (bands, worth)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worth(bins: &[Bin], bands: &[usize], rules: &Rules) -> Option<f64> {
        let (mut total, mut last) = (0.0, None);
        for band in 0..=bands[bands.len() - 1] {
            let own = Vec::from_iter(
                bins.iter().zip(bands).filter(|own| *own.1 == band).map(|own| *own.0),
            );
            let mean = super::super::mean_effect(own.iter());
            if own.iter().map(|bin| bin.share).sum::<f64>() < rules.least
                || last.is_some_and(|last: f64| (mean - last) * rules.sign < 0.0)
            {
                return None;
            }
            total -= rules.price
                + own
                    .iter()
                    .map(|bin| bin.information * (bin.credible - mean).powi(2))
                    .sum::<f64>();
            last = Some(mean);
        }
        Some(total)
    }

    #[test]
    fn equals_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for trial in 0..600 {
            let size = 1 + trial % 9;
            let bin = |_| {
                let effect = 4.0 * random.f64();
                Bin {
                    share: 0.3 + random.f64(),
                    support: [1.0; 2],
                    information: 0.1 + 5.0 * random.f64(),
                    effect,
                    credible: effect * if trial % 2 == 0 { 1.0 } else { 0.5 + 0.5 * random.f64() },
                }
            };
            let bins = Vec::from_iter((0..size).map(bin));
            let rules = Rules {
                price: 3.0 * random.f64(),
                least: 0.3 * size as f64 * random.f64(),
                sign: f64::from(random.i8(-1..=1)),
                must_cut: false,
            };
            let of_cuts = |cuts: u32| {
                worth(
                    &bins,
                    &Vec::from_iter(
                        (0..size).map(|i| (cuts & ((1 << i) - 1)).count_ones() as usize),
                    ),
                    &rules,
                )
            };
            let best = (0..1 << (size - 1)).filter_map(of_cuts).fold(f64::NEG_INFINITY, f64::max);
            let (bands, gain) = partition(&bins, &rules);
            assert!((worth(&bins, &bands, &rules).unwrap() - best).abs() < 1e-9);
            assert!((best - of_cuts(0).unwrap() - gain).abs() < 1e-9);
        }
    }
}
