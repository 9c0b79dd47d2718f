//! A Cholesky factor that follows columns in and out.

use faer::{Mat, Side};

use super::basis::rotate;
use super::cholesky::back_substitute;
use super::vector::{dot, norm_squared};

/// Added to the diagonal, in proportion, so that dependent columns have a factor too.
const RIDGE: f64 = 1e-11;

#[derive(Default)]
pub struct Triangle {
    /// The caller's name for each column.
    pub ids: Vec<usize>,
    columns: Vec<Vec<f64>>,
}

impl Triangle {
    /// Reads the lower half of `matrix`.
    pub fn new(ids: Vec<usize>, mut matrix: Mat<f64>) -> Option<Self> {
        matrix.diagonal_mut().column_vector_mut().iter_mut().for_each(|x| *x *= 1.0 + RIDGE);
        let factor = matrix.llt(Side::Lower).ok()?;
        let column = |j: usize| factor.L().row(j).iter().take(j + 1).copied().collect();
        Some(Self { columns: (0..ids.len()).map(column).collect(), ids })
    }

    fn forward_substitute(&self, b: &mut [f64]) {
        for (j, column) in self.columns.iter().enumerate() {
            b[j] = (b[j] - dot(&column[..j], b)) / column[j];
        }
    }

    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = b.to_vec();
        self.forward_substitute(&mut x);
        back_substitute(|j| &self.columns[j], &mut x);
        x
    }

    /// Adds columns, each with its name, its products with all before it, and its squared norm. The
    /// factor is read once for them all.
    pub fn extend(&mut self, mut new: Vec<(usize, Vec<f64>, f64)>) {
        let reduce = |column: &[f64], b: &mut [f64]| {
            let j = column.len() - 1;
            b[j] = (b[j] - dot(&column[..j], b)) / column[j];
        };
        for column in &self.columns {
            new.iter_mut().for_each(|own| reduce(column, &mut own.1));
        }
        let old = self.columns.len();
        for (id, mut products, own) in new {
            self.columns[old..].iter().for_each(|column| reduce(column, &mut products));
            products.push(((own - norm_squared(&products)).max(0.0) + RIDGE * own).sqrt());
            self.ids.push(id);
            self.columns.push(products);
        }
    }

    pub fn remove(&mut self, place: usize) {
        self.ids.remove(place);
        self.columns.remove(place);
        let mut angles = Vec::new();
        for column in &mut self.columns[place..] {
            rotate(&angles, &mut column[place..]);
            let lower = column.pop().expect("the column is below the diagonal");
            let upper = column.last_mut().expect("and has a diagonal");
            let length = (*upper * *upper + lower * lower).sqrt();
            angles.push((*upper / length, lower / length));
            *upper = length;
        }
    }
}
