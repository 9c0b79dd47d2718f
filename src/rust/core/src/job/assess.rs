use super::{CriterionName, Data, Request};
use crate::model::{Fit, Fitted, Health, Model};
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
    data.prepare(false, monitor, |workspace| {
        let terms = data.layout.terms.all();
        let fitted = workspace
            .model(&terms)?
            .with_press(requests.iter().any(|r| r.name == CriterionName::Press))?;
        let fit = fitted.model().fit();
        let value = |&request: &Request| {
            workspace.criterion(request).map(|c| c.flip(c.loss(&fit, terms.len())))
        };
        Ok(Assessment {
            fit,
            full_misfit: match &fitted {
                Fitted::Linear(model) => {
                    model.clone().with_full_likelihood(data.log_weights()).fit().misfit
                }
                Fitted::General(model) => model.misfit_as_glm()?,
                Fitted::Validated(model) => model.fit().misfit,
            },
            null_deviance: workspace.null_deviance(&fitted),
            dispersion: fitted.dispersion(),
            values: requests.iter().map(value).collect::<Result<_>>()?,
            health: fitted.health()?,
        })
    })
}
