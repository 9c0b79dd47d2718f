use super::folds::with_folds;
use super::{CriterionName, Data, Request, Validation, Workspace};
use crate::model::glm::Distribution;
use crate::model::{Fitted, Health};
use crate::search::stepwise::{Direction, Path, Rules, search};
use crate::{Error, Monitor, Result};

pub struct PathResult {
    pub path: Path,
    pub health: Health,
    /// That of the last model.
    pub pearson: f64,
    /// The dispersion that scaled the criterion, if one did.
    pub scale: Option<f64>,
    pub max_rank: usize,
}

/// Runs a stepwise search from `start`. With `caps_rank`, a search whose candidates could nearly
/// saturate the model stops at about `n / log n` coefficients.
pub fn path(
    data: &Data,
    start: &[usize],
    request: Request,
    mut rules: Rules,
    caps_rank: bool,
    validation: Option<&Validation>,
    monitor: &Monitor,
) -> Result<PathResult> {
    let tracks_dispersion =
        matches!(request.name, CriterionName::PValue { .. }) && data.uses_f_test();
    let mut data = Data { rows: data.rows.clone(), ..*data };
    data.glm.iter_mut().for_each(|glm| glm.options.tracks_dispersion = tracks_dispersion);
    let rows = data.rows.count();
    let stays_small = rules.direction != Direction::Backward && start.len() < 100;
    with_folds(validation, monitor, |folds| {
        data.prepare(stays_small, monitor, |workspace| {
            let criterion = workspace.criterion(request)?;
            let needs_residuals = data.needs_residuals(&criterion);
            if needs_residuals {
                rules.max_rank = rules.max_rank.min(rows - 1);
            }
            if caps_rank && rules.direction != Direction::Backward && is_crowded(&workspace)? {
                rules.max_rank =
                    rules.max_rank.min((rows as f64 / (rows as f64).ln()).ceil() as usize);
            }

            let mut fitted =
                workspace.into_model(start)?.with_press(request.name == CriterionName::Press)?;
            let rank = fitted.model().fit().rank;
            if needs_residuals && rank >= rows {
                return Err(Error::Saturated { rank, rows });
            }
            if let (Fitted::Linear(model), Direction::Backward, true) =
                (&mut fitted, rules.direction, data.layout.is_settled())
            {
                model.basis.forget_outside();
            }
            if let Some(folds) = folds {
                fitted = folds.validate(fitted)?;
            }
            let at_start = fitted.health()?;
            let path = search(fitted.model_mut(), &data.layout.terms, &criterion, &rules, monitor)?;
            let health = fitted.health()?.with_earlier(at_start);
            let pearson = fitted.pearson()?;
            Ok(PathResult {
                path,
                health,
                pearson,
                scale: criterion.scale,
                max_rank: rules.max_rank,
            })
        })
    })
}

/// Whether the full model would leave few residual degrees of freedom. A table of counts is not
/// crowded by its own saturated model, which is a sound one to choose.
fn is_crowded(workspace: &Workspace) -> Result<bool> {
    let data = workspace.data;
    let (rows, width) = (data.rows.count(), data.layout.width());
    let is_table = data.glm.is_some_and(|glm| match glm.family.distribution {
        Distribution::Poisson => true,
        Distribution::Binomial => data.response.iter().any(|&y| 0.0 < y && y < 1.0),
        _ => false,
    });
    let most = rows.saturating_sub((rows / 10).max(3));
    Ok(width > most && !(is_table && width <= rows) && workspace.full_rank()? > most)
}
