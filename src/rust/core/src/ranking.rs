//! How well scores put rows in order. A tie in the scores counts half.

/// The places of `values`, smallest first.
fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

/// Of the pairs of a unit of `upper` and one of `lower`: those in which the first has the higher
/// score, and all of them.
fn pairs_in_order(
    scores: &[f64],
    upper: impl Fn(usize) -> f64,
    lower: impl Fn(usize) -> f64,
) -> (f64, f64) {
    let (mut in_order, mut uppers, mut lowers) = (0.0, 0.0, 0.0);
    for tied in ascending(scores).chunk_by(|&a, &b| scores[a] == scores[b]) {
        let (up, low) =
            tied.iter().fold((0.0, 0.0), |sums, &row| (sums.0 + upper(row), sums.1 + lower(row)));
        in_order += up * (lowers + 0.5 * low);
        (uppers, lowers) = (uppers + up, lowers + low);
    }
    (in_order, uppers * lowers)
}

/// The AUC's numerator and denominator, where `events` is each row's share of them.
pub fn ordered_pairs(events: &[f64], scores: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    pairs_in_order(scores, |row| weight(row) * events[row], |row| weight(row) * (1.0 - events[row]))
}

/// Twice the area between the diagonal and the curve of cumulative `amounts` against cumulative
/// `exposures`, with the rows in order of their predicted rates.
pub fn gini(amounts: &[f64], exposures: &[f64], rates: &[f64]) -> f64 {
    let (in_order, all) = pairs_in_order(rates, |row| amounts[row], |row| exposures[row]);
    2.0 * in_order / all - 1.0
}

/// Follow-up from just after `starts` to `stops`, when some rows have `events`.
pub struct FollowUp<'a> {
    pub starts: &'a [f64],
    pub stops: &'a [f64],
    pub events: &'a [f64],
    pub strata: &'a [f64],
    pub weights: &'a [f64],
}

/// Sums of weights below any rank, by Fenwick's tree.
struct Ranks(Vec<f64>);

impl Ranks {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut node = rank + 1;
        while let Some(sum) = self.0.get_mut(node) {
            *sum += weight;
            node += node.isolate_lowest_one();
        }
    }

    fn below(&self, mut rank: usize) -> f64 {
        let mut sum = 0.0;
        while rank > 0 {
            sum += self.0[rank];
            rank -= rank.isolate_lowest_one();
        }
        sum
    }
}

impl FollowUp<'_> {
    /// Harrell's concordance. Each event is paired with the rows of its stratum that are at risk
    /// then and have no event at that time. NaN if there is no pair.
    pub fn concordance(&self, risks: &[f64]) -> f64 {
        let Self { starts, stops, events, strata, weights } = *self;
        let (mut in_order, mut all) = (0.0, 0.0);
        for rows in ascending(strata).chunk_by(|&a, &b| strata[a] == strata[b]) {
            let mut sorted = Vec::from_iter(rows.iter().map(|&row| risks[row]));
            sorted.sort_unstable_by(f64::total_cmp);
            let rank = |row: usize| sorted.partition_point(|&risk| risk < risks[row]);
            let latest_first = |times: &[f64]| {
                let mut order = rows.to_vec();
                order.sort_by(|&a, &b| {
                    times[b].total_cmp(&times[a]).then(events[a].total_cmp(&events[b]))
                });
                order
            };
            let (mut at_risk, mut entries) =
                (Ranks(vec![0.0; rows.len() + 1]), latest_first(starts).into_iter().peekable());
            for tied in latest_first(stops)
                .chunk_by(|&a, &b| stops[a] == stops[b] && events[a] == events[b])
            {
                while let Some(row) = entries.next_if(|&row| starts[row] >= stops[tied[0]]) {
                    at_risk.add(rank(row), -weights[row]);
                }
                for &row in tied.iter().filter(|&&row| events[row] > 0.0) {
                    in_order += weights[row]
                        * at_risk.below(rank(row)).midpoint(at_risk.below(rank(row) + 1));
                    all += weights[row] * at_risk.below(rows.len());
                }
                tied.iter().for_each(|&row| at_risk.add(rank(row), weights[row]));
            }
        }
        in_order / all
    }
}
