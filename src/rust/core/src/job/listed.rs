//! A stepwise search of models that the host fits.

use super::{CriterionName, PathRequest, PathResult};
use crate::criterion::{Criterion, Kind};
use crate::design::Terms;
use crate::model::{Fit, Health, Listed};
use crate::search::stepwise::search;
use crate::{Monitor, Result};

/// `surveys` has the first model's fit, and then those of each round so far.
pub fn listed(
    terms: &Terms,
    request: &PathRequest,
    surveys: &[Vec<Fit>],
    monitor: &Monitor,
) -> Result<PathResult> {
    let kind = match request.criterion.name {
        CriterionName::PValue { enter, remove } => Kind::PValue { enter, remove, f_test: false },
        _ => Kind::Penalised { penalty: request.criterion.penalty },
    };
    let mut model = Listed::new(terms, &request.start, surveys[0][0], &surveys[1..]);
    let path = search(
        &mut model,
        terms,
        &Criterion { kind, rows: 1000, scale: None },
        &request.rules,
        monitor,
    )?;
    Ok(PathResult {
        path,
        health: Health::default(),
        estimates: None,
        scale: None,
        max_rank: usize::MAX,
    })
}
