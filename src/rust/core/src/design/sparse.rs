//! Columns that are mostly zero, on a design's own rows.

use std::ops::Range;

use super::Rows;

/// Ascending places among some rows, and a value for each.
#[derive(Debug, Clone, Default)]
pub struct Nonzeros {
    pub places: Vec<u32>,
    pub values: Vec<f64>,
}

impl Nonzeros {
    pub fn of(column: &[f64]) -> Self {
        let (places, values) = (0..).zip(column).filter(|own| *own.1 != 0.0).unzip();
        Self { places, values }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.places.iter().zip(&self.values).map(|(&place, &value)| (place as usize, value))
    }

    /// Those in `range`, counted from its start.
    #[inline(always)]
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = (usize, f64)> + '_ {
        let [first, last] = [range.start, range.end]
            .map(|end| self.places.partition_point(|&place| (place as usize) < end));
        (first..last).map(move |i| (self.places[i] as usize - range.start, self.values[i]))
    }

    #[inline(always)]
    pub fn dot(&self, dense: &[f64]) -> f64 {
        let ((places, last_places), (values, last_values)) =
            (self.places.as_chunks::<4>(), self.values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (places, values) in places.iter().zip(values) {
            (0..4).for_each(|lane| sums[lane] += values[lane] * dense[places[lane] as usize]);
        }
        let rest = last_places.iter().zip(last_values).map(|(&place, x)| x * dense[place as usize]);
        sums.into_iter().chain(rest).sum()
    }
}

/// For each of the host's rows, its places among some [`Rows`].
pub(super) struct Places {
    firsts: Vec<usize>,
    places: Vec<u32>,
}

impl Places {
    pub fn new(rows: &Rows) -> Self {
        let mut places = Vec::from_iter(0..rows.count() as u32);
        places.sort_by_key(|&place| rows.at(place as usize));
        let mut firsts = Vec::new();
        for (i, &place) in places.iter().enumerate() {
            firsts.resize(rows.at(place as usize) + 1, i);
        }
        firsts.push(places.len());
        Self { firsts, places }
    }

    /// The host's sparse vector on these rows, times `scale`.
    pub fn nonzeros(&self, at: &[i32], values: &[f64], scale: f64) -> Nonzeros {
        let mut pairs = Vec::with_capacity(at.len());
        for (&row, value) in at.iter().zip(values) {
            if let Some(&[first, end]) = self.firsts.get(row as usize - 1..=row as usize) {
                pairs.extend(self.places[first..end].iter().map(|&place| (place, value * scale)));
            }
        }
        pairs.sort_by_key(|pair| pair.0);
        let (places, values) = pairs.into_iter().unzip();
        Nonzeros { places, values }
    }
}
