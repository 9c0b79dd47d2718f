//! Finds the terms whose coefficients are running off to infinity.

use super::{Problem, Solution};
use crate::Result;
use crate::collinearity::dependencies;
use crate::design::Design;
use crate::linalg::Basis;
use crate::regression::Accuracy;
use crate::regression::Regression;

impl Problem<'_> {
    /// Under separation some rows are fitted exactly, at the edge of the response's range, by a
    /// combination of columns that vanishes on all the other rows.
    pub fn separating_terms(&self, solution: &Solution) -> Result<Vec<usize>> {
        let (layout, means) = (self.design.layout, self.means(solution)?);
        let negligible = 1e-6 + 1e-7 * solution.deviance;
        let is_ordinary = |&row: &usize| {
            let (y, gap) = (self.data.response[row], (means[row] - self.data.response[row]).abs());
            !self.family.is_extreme(y)
                || gap * self.data.weights[row].min(1.0) > negligible
                || gap > 1e-3
        };
        let ordinary = self.design.rows.subset((0..means.len()).filter(is_ordinary));
        let columns: Vec<usize> =
            [0].into_iter().chain(solution.columns.iter().copied().filter(|&j| j != 0)).collect();
        let mut terms: Vec<usize> = match ordinary.count() {
            count if count == means.len() => Vec::new(),
            0 => columns[1..].iter().map(|&column| layout.term_of(column)).collect(),
            count => {
                let design = Design::new(layout, ordinary)?;
                let response = Regression::filler(count);
                let factor = Regression::new(&design, &response, None)?.compress(
                    columns.clone(),
                    Accuracy::Full,
                    self.monitor,
                )?;
                let places: Vec<usize> = (usize::from(!layout.intercept)..columns.len()).collect();
                let basis = Basis::new(factor, 1e-9, &places, self.monitor)?;
                dependencies(&basis, |place| layout.term_of(columns[place])).concat()
            }
        };
        terms.sort_unstable();
        terms.dedup();
        Ok(terms)
    }
}
