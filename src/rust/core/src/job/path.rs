use super::folds::with_folds;
use super::{CriterionName, Data, Estimates, Request, Validation, Workspace};
use crate::model::{AsStep, Health, Need, StepRules};
use crate::search::stepwise::{Direction, Path, Rules, Sign, search};
use crate::{Error, Monitor, Result};

pub struct PathRequest {
    pub start: Vec<usize>,
    pub criterion: Request,
    pub rules: Rules,
    /// A search whose candidates could nearly saturate the model stops at about `n / log n` coefficients.
    pub caps_rank: bool,
    /// Judge moves as `step()` does.
    pub as_step: Option<StepRules>,
    /// Estimate the last model's coefficients.
    pub estimates: bool,
    /// For each term, 1 or -1 if its coefficient must not have the other sign, and otherwise 0.
    pub signs: Vec<f64>,
}

pub struct PathResult {
    pub path: Path,
    pub health: Health,
    pub estimates: Option<Estimates>,
    /// The dispersion that scaled the criterion, if one did.
    pub scale: Option<f64>,
    pub max_rank: usize,
}

pub fn path(
    data: &Data,
    request: PathRequest,
    validation: Option<&Validation>,
    monitor: &Monitor,
) -> Result<PathResult> {
    let PathRequest { start, mut rules, .. } = request;
    let sign = |(term, &sign): (usize, &f64)| Sign {
        term,
        column: data.layout.all_columns(term).start,
        sign,
    };
    rules.signs = request.signs.iter().enumerate().filter(|own| *own.1 != 0.0).map(sign).collect();
    let (rows, is_backward) = (data.cases(), rules.direction == Direction::Backward);
    with_folds(validation, monitor, |folds| {
        let job = |workspace: Workspace| {
            let criterion = workspace.criterion(request.criterion)?;
            let needs_residuals = data.needs_residuals(&criterion);
            if needs_residuals {
                rules.max_rank = rules.max_rank.min(rows - 1);
            }
            if request.caps_rank && !is_backward && is_crowded(&workspace)? {
                rules.max_rank =
                    rules.max_rank.min((rows as f64 / (rows as f64).ln()).ceil() as usize);
            }

            let design = workspace.design;
            let mut model = workspace.into_model(&start)?;
            let rank = model.fit().rank;
            if needs_residuals && rank >= rows {
                return Err(Error::Saturated { rank, rows });
            }
            match request.criterion.name {
                CriterionName::Press => model.expect(Need::Press)?,
                CriterionName::PValue { .. } if needs_residuals => {
                    model.expect(Need::Dispersion)?
                }
                _ => {}
            }
            if is_backward && data.layout.is_settled() {
                model.expect(Need::OnlyDrops)?;
            }
            if folds.is_none() && request.as_step.is_none() && !rules.exhaustive {
                model.expect(Need::FewFits)?;
            }
            if let Some(folds) = folds {
                model = folds.validate(model)?;
            }
            if let Some(rules) = request.as_step {
                model = Box::new(AsStep::new(model, rules)?);
            }
            let at_start = model.health()?;
            let path = search(&mut *model, &data.layout.terms, &criterion, &rules, monitor)?;
            let estimates = if request.estimates { Estimates::new(design, &*model)? } else { None };
            let health =
                estimates.as_ref().map_or_else(|| model.health(), |own| Ok(own.health.clone()))?;
            let (health, max_rank) = (health.with_earlier(at_start), rules.max_rank);
            Ok(PathResult { path, health, estimates, scale: criterion.scale, max_rank })
        };
        let stays_small = !is_backward && start.len() < 100;
        if folds.is_some() {
            data.prepare(stays_small, monitor, job)
        } else {
            data.prepare_fits(stays_small, monitor, job)
        }
    })
}

/// Whether the full model would leave few residual degrees of freedom. A table of counts is not
/// crowded by its own saturated model, which is a sound one to choose.
fn is_crowded(workspace: &Workspace) -> Result<bool> {
    let data = workspace.data;
    let (rows, width) = (data.cases(), data.layout.width());
    let most = rows.saturating_sub((rows / 10).max(3));
    Ok(width > most && !(data.traits().is_table && width <= rows) && workspace.full_rank()? > most)
}
