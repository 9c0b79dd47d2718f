use super::{CriterionName, Data, Request};
use crate::model::{Fit, Health, Need, likelihood_constant};
use crate::{Monitor, Result};

pub struct Assessment {
    pub fit: Fit,
    /// The misfit on the scale of `AIC()`.
    pub full_misfit: f64,
    pub null_deviance: f64,
    pub dispersion: f64,
    /// One for each request.
    pub values: Vec<f64>,
    pub health: Health,
}

/// Scores the model that has all the terms.
pub fn assess(data: &Data, requests: &[Request], monitor: &Monitor) -> Result<Assessment> {
    data.prepare_fits(false, monitor, |workspace| {
        let terms = data.layout.terms.all();
        let mut model = workspace.model(&terms)?;
        if requests.iter().any(|request| request.name == CriterionName::Press) {
            model.expect(Need::Press)?;
        }
        let fit = model.fit();
        let value = |&request: &Request| {
            workspace.criterion(request).map(|c| c.flip(c.loss(&fit, terms.len())))
        };
        Ok(Assessment {
            fit,
            full_misfit: match data.is_iterative() || data.full_likelihood {
                true => model.reported_misfit()?,
                false => fit.misfit + likelihood_constant(data.cases() as f64, data.log_weights()),
            },
            null_deviance: workspace.null_deviance(&*model),
            dispersion: workspace.dispersion(&*model)?,
            values: requests.iter().map(value).collect::<Result<_>>()?,
            health: model.health()?,
        })
    })
}
