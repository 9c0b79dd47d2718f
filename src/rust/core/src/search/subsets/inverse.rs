//! The fast state of a least-squares node: the coefficients `b` and inverse cross-products `V` of
//! the columns that may still be dropped. Dropping a set `S` of them costs `b_S' inv(V_SS) b_S`.

use super::few::{FEW, least_costs};
use super::shares::shares;
use crate::linalg::Basis;
use crate::linalg::vector::{add_multiples, axpy, dot, vectorised};

/// Lower bounds on what dropping a term adds to the deviance.
#[derive(Debug, Clone, Copy)]
pub struct Price {
    /// Holds for any set of drops that includes this one.
    pub cost: f64,
    /// Shares add up over a set of drops.
    pub share: f64,
    /// The term keeps the search off the fast state, so it should be decided first.
    pub is_urgent: bool,
}

impl Price {
    /// See [`shares`].
    pub fn of_products(products: Vec<f64>, worths: &[f64]) -> Vec<Self> {
        let costs = Vec::from_iter(products.iter().step_by(worths.len() + 1).copied());
        costs
            .into_iter()
            .zip(shares(products, worths))
            .map(|(cost, share)| Self { cost, share, is_urgent: false })
            .collect()
    }
}

#[derive(Debug, Clone)]
pub struct Inverse {
    pub rank: usize,
    pub deviance: f64,
    coefficients: Vec<f64>,
    /// Symmetric.
    matrix: Vec<f64>,
    /// Where each term's columns begin, and last, where they all end. Empty if each has one.
    firsts: Vec<usize>,
}

impl Inverse {
    /// `places` are each free term's places in the basis, and `unit` scales its sums of squares.
    pub fn new(basis: &Basis, places: &[Vec<usize>], unit: f64) -> Self {
        let (all, coefficients) = (places.concat(), basis.coefficients());
        let products =
            all.iter().flat_map(|&i| all.iter().map(move |&j| dot(basis.dual(i), basis.dual(j))));
        Self {
            rank: basis.rank(),
            deviance: unit * basis.rss(),
            coefficients: all.iter().map(|&place| unit.sqrt() * coefficients[place]).collect(),
            matrix: products.collect(),
            firsts: firsts(places.iter().map(Vec::len)),
        }
    }

    fn columns(&self, term: usize) -> std::ops::Range<usize> {
        if self.firsts.is_empty() {
            term..term + 1
        } else {
            self.firsts[term]..self.firsts[term + 1]
        }
    }

    /// Prices each term. For any positive `u`, `V` is at most the diagonal matrix with entries
    /// `sum_k |V_jk| u_k / u_j`, which gives shares that add up to a bound for any set of terms.
    pub fn prices(&self, worths: impl FnOnce() -> Vec<f64>) -> Vec<Price> {
        if !self.firsts.is_empty() {
            return self.group_prices(&worths());
        }
        let (size, b) = (self.coefficients.len(), &self.coefficients);
        let diagonal = |j: usize| self.matrix[j * (size + 1)];
        let weights: Vec<f64> = (0..size).map(|j| b[j].abs() / diagonal(j) + 1e-150).collect();
        let mut sums = vec![0.0; size];
        vectorised(
            #[inline(always)]
            || {
                for (row, weight) in self.matrix.chunks_exact(size.max(1)).zip(&weights) {
                    sums.iter_mut().zip(row).for_each(|(sum, v)| *sum += v.abs() * weight);
                }
            },
        );
        let share = |j: usize| b[j] * b[j] * (weights[j] / sums[j]);
        (0..size)
            .map(|j| Price { cost: b[j] * b[j] / diagonal(j), share: share(j), is_urgent: false })
            .collect()
    }

    /// The solution of `V z = b` within one term's columns, by elimination.
    fn force(&self, term: usize) -> Vec<f64> {
        let (size, own) = (self.coefficients.len(), self.columns(term));
        let (mut z, mut rows) =
            (self.coefficients[own.clone()].to_vec(), Vec::with_capacity(own.len().pow(2)));
        own.clone().for_each(|i| rows.extend_from_slice(&self.matrix[i * size..][own.clone()]));
        let width = z.len();
        for k in 0..width {
            let (pivot, later) = rows[k * width..].split_at_mut(width);
            for (i, row) in (k + 1..).zip(later.chunks_exact_mut(width)) {
                let ratio = pivot[i] / pivot[k];
                row[i..].iter_mut().zip(&pivot[i..]).for_each(|(x, p)| *x -= ratio * p);
                z[i] -= ratio * z[k];
            }
        }
        for k in (0..width).rev() {
            z[k] = (z[k] - (k + 1..width).map(|j| rows[k * width + j] * z[j]).sum::<f64>())
                / rows[k * (width + 1)];
        }
        z
    }

    fn group_prices(&self, worths: &[f64]) -> Vec<Price> {
        let (size, count) = (self.coefficients.len(), worths.len());
        let forces = Vec::from_iter((0..count).flat_map(|term| self.force(term)));
        let (mut products, mut image) = (vec![0.0; count * count], vec![0.0; size]);
        for term in 0..count {
            let first = self.firsts[term];
            image.fill(0.0);
            self.columns(term).for_each(|i| {
                axpy(forces[i], &self.matrix[i * size + first..(i + 1) * size], &mut image[first..])
            });
            for other in term..count {
                let product = self.columns(other).map(|i| forces[i] * image[i]).sum();
                (products[term * count + other], products[other * count + term]) =
                    (product, product);
            }
        }
        Price::of_products(products, worths)
    }

    /// See [`least_costs`]. `None` if a term has several columns.
    pub fn costs_of_keeping(&self, most: usize) -> Option<[f64; FEW + 1]> {
        self.firsts.is_empty().then(|| least_costs(&self.coefficients, &self.matrix, most))
    }

    /// The state with just these terms free, in this order.
    pub fn select(&self, terms: &[usize]) -> Self {
        let size = self.coefficients.len();
        let expanded: Vec<usize>;
        let (columns, firsts) = if self.firsts.is_empty() {
            (terms, Vec::new())
        } else {
            expanded = terms.iter().flat_map(|&term| self.columns(term)).collect();
            (&expanded[..], firsts(terms.iter().map(|&term| self.columns(term).len())))
        };
        let mut matrix = Vec::with_capacity(columns.len().pow(2));
        for &i in columns {
            let row = &self.matrix[i * size..][..size];
            matrix.extend(columns.iter().map(|&j| row[j]));
        }
        Self {
            coefficients: columns.iter().map(|&j| self.coefficients[j]).collect(),
            matrix,
            firsts,
            ..*self
        }
    }

    /// Drops a term. Those before it are no longer free.
    pub fn child(&self, term: usize) -> Self {
        let columns = self.columns(term);
        let mut child = match columns.len() {
            0 => return self.select(&(term + 1..self.firsts.len() - 1).collect::<Vec<_>>()),
            1 => self.without_column(columns.start),
            _ => self.without_columns(columns),
        };
        if !self.firsts.is_empty() {
            child.firsts = firsts(self.firsts[term + 1..].windows(2).map(|pair| pair[1] - pair[0]));
        }
        child
    }

    /// Eliminates within the dropped rows first, so that each other row is written once.
    fn without_columns(&self, dropped: std::ops::Range<usize>) -> Self {
        let (size, first, count) = (self.coefficients.len(), dropped.start, dropped.len());
        let width = size - first;
        let row = |i: usize| &self.matrix[i * size + first..(i + 1) * size];
        let mut pivots = Vec::with_capacity(count * width);
        dropped.clone().for_each(|i| pivots.extend_from_slice(row(i)));
        let (mut coefficients, mut deviance) = (self.coefficients[first..].to_vec(), self.deviance);
        for k in 0..count {
            let (pivot, later) = pivots[k * width..].split_at_mut(width);
            let force = coefficients[k] / pivot[k];
            deviance += force * coefficients[k];
            axpy(-force, &pivot[k..], &mut coefficients[k..]);
            for (i, own) in (k + 1..).zip(later.chunks_exact_mut(width)) {
                axpy(-pivot[i] / pivot[k], &pivot[i..], &mut own[i..]);
            }
        }
        let (mut matrix, mut multiples) =
            (Vec::with_capacity((width - count).pow(2)), Vec::with_capacity(count));
        for i in count..width {
            multiples.clear();
            multiples.extend(
                pivots
                    .chunks_exact(width)
                    .enumerate()
                    .map(|(k, own)| (-own[i] / own[k], &own[count..])),
            );
            matrix.extend_from_slice(&row(first + i)[count..]);
            add_multiples(&multiples, &mut matrix[(i - count) * (width - count)..]);
        }
        Self {
            rank: self.rank - count,
            deviance,
            coefficients: coefficients.split_off(count),
            matrix,
            firsts: Vec::new(),
        }
    }

    fn without_column(&self, column: usize) -> Self {
        let (size, next) = (self.coefficients.len(), column + 1);
        let row = |i: usize| &self.matrix[i * size + next..(i + 1) * size];
        let (pivot, own) = (self.matrix[column * (size + 1)].recip(), row(column));
        let force = self.coefficients[column] * pivot;
        let mut matrix = vec![0.0; own.len().pow(2)];
        vectorised(
            #[inline(always)]
            || {
                for (i, out) in matrix.chunks_exact_mut(own.len().max(1)).enumerate() {
                    let ratio = own[i] * pivot;
                    out.iter_mut()
                        .zip(row(next + i))
                        .zip(own)
                        .for_each(|((out, v), own)| *out = v - ratio * own);
                }
            },
        );
        Self {
            rank: self.rank - 1,
            deviance: self.deviance + force * self.coefficients[column],
            coefficients: self.coefficients[next..]
                .iter()
                .zip(own)
                .map(|(b, v)| b - force * v)
                .collect(),
            matrix,
            firsts: Vec::new(),
        }
    }
}

fn firsts(widths: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
    if widths.clone().all(|width| width == 1) {
        return Vec::new();
    }
    let ends = widths.scan(0, |end, width| {
        *end += width;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}
