//! Lower bounds on the cost of dropping sets of terms, which add up over the set.

use super::Glm;
use crate::Result;

impl Glm<'_> {
    pub fn shares(&self, _terms: &[usize]) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }
}
