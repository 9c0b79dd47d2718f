//! Vectors borrowed from the host, and the rows of them that a job uses.

use std::ops::Range;

use crate::linalg::Summary;
use crate::linalg::vector::extremes;

/// A numeric vector. `i32::MIN` is a missing integer.
#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    Real(&'a [f64]),
    Integer(&'a [i32]),
    /// The rows that are not zero, ascending from 1, and their values.
    Sparse(&'a [i32], &'a [f64]),
}

/// The rows in use. An index may repeat, as in a bootstrap sample.
#[derive(Debug, Clone)]
pub enum Rows {
    All(usize),
    Indexed(Vec<u32>),
}

#[inline(always)]
fn is_run(indices: &[u32]) -> bool {
    let [first, .., last] = *indices else { return false };
    last.wrapping_sub(first) as usize == indices.len() - 1
        && indices.iter().zip(first..).fold(0, |misses, (index, next)| misses | (index ^ next)) == 0
}

impl Rows {
    pub fn count(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Indexed(indices) => indices.len(),
        }
    }

    /// The row at one place among these.
    #[inline]
    pub fn at(&self, place: usize) -> usize {
        match self {
            Self::All(_) => place,
            Self::Indexed(indices) => indices[place] as usize,
        }
    }

    /// Calls `apply` with each slot of `out` and the value of its row.
    #[inline(always)]
    pub fn gather<T: Copy, U>(
        &self,
        source: &[T],
        range: Range<usize>,
        out: &mut [U],
        apply: impl Fn(&mut U, T),
    ) {
        let slots = out.iter_mut();
        match self {
            Self::All(_) => slots.zip(&source[range]).for_each(|(slot, &x)| apply(slot, x)),
            Self::Indexed(indices) => {
                let indices = &indices[range];
                let first = indices.first().map_or(0, |&first| first as usize);
                if is_run(indices) {
                    slots.zip(&source[first..]).for_each(|(slot, &x)| apply(slot, x))
                } else {
                    slots.zip(indices).for_each(|(slot, &i)| apply(slot, source[i as usize]))
                }
            }
        }
    }

    /// The rows at some places among these.
    pub fn subset(&self, places: impl Iterator<Item = usize>) -> Self {
        Self::Indexed(places.map(|place| self.at(place) as u32).collect())
    }

    /// The elementwise product of `parts` on some of the rows: borrowed where it can be, and
    /// otherwise written to `buffer`.
    pub fn product<'b>(
        &self,
        parts: &[Values<'b>],
        range: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        if let (Self::All(_), [Values::Real(values)]) = (self, parts) {
            return &values[range];
        }
        buffer.clear();
        buffer.resize(range.len(), 1.0);
        for part in parts {
            match part {
                Values::Real(x) => self.gather(x, range.clone(), buffer, |slot, x| *slot *= x),
                Values::Integer(x) => self.gather(x, range.clone(), buffer, |slot, x| {
                    *slot *= if x == i32::MIN { f64::NAN } else { f64::from(x) }
                }),
                Values::Sparse(at, values) => {
                    let mut next = 0;
                    for (slot, place) in buffer.iter_mut().zip(range.clone()) {
                        let row = self.at(place) as i32 + 1;
                        if (next > 0 && at[next - 1] >= row)
                            || at.get(next).is_some_and(|&own| own < row)
                        {
                            next = at.partition_point(|&own| own < row);
                        }
                        *slot *= if at.get(next) == Some(&row) { values[next] } else { 0.0 };
                    }
                }
            }
        }
        buffer
    }

    /// Summarises the elementwise product of `parts`.
    pub fn summarise(&self, parts: &[Values]) -> Summary {
        const CHUNK: usize = 4096;
        if let (Self::All(count), [Values::Sparse(_, values)]) = (self, parts) {
            return extremes(values).merge(extremes(&[0.0][..usize::from(values.len() < *count)]));
        }
        let mut buffer = Vec::new();
        (0..self.count()).step_by(CHUNK).fold(Summary::EMPTY, |summary, start| {
            let range = start..self.count().min(start + CHUNK);
            summary.merge(extremes(self.product(parts, range, &mut buffer)))
        })
    }
}
