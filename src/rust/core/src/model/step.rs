//! A GLM as `step()` sees it. Each model visited has the AIC that R reports, and its candidates'
//! are guessed from their deviances.

use super::{AnyModel, Estimate, Fit, Health, Model};
use crate::Result;
use crate::design::Move;

#[derive(Debug, Clone, Copy)]
pub struct StepRules {
    pub rows: usize,
    /// The user's dispersion.
    pub scale: Option<f64>,
    /// Without a `scale`, deviances are compared on the log scale.
    pub is_gaussian: bool,
    /// Without either, they are divided by the current model's dispersion, and not by 1.
    pub has_dispersion: bool,
}

#[derive(Clone)]
pub struct AsStep<'a> {
    model: AnyModel<'a>,
    rules: StepRules,
    current: Fit,
}

impl<'a> AsStep<'a> {
    pub fn new(model: AnyModel<'a>, rules: StepRules) -> Result<Self> {
        Ok(Self { current: Self::reported(&*model, rules)?, model, rules })
    }

    fn reported(model: &dyn Model, rules: StepRules) -> Result<Fit> {
        let fit = model.fit();
        let dispersion = match rules.has_dispersion {
            true => model.pearson(true)? / (rules.rows as f64 - fit.rank as f64),
            false => 1.0,
        };
        Ok(Fit { misfit: model.reported_misfit()?, dispersion, ..fit })
    }

    fn guess(&self, fit: Fit) -> Fit {
        let (current, StepRules { rows, scale, is_gaussian, .. }) = (self.current, self.rules);
        let change = match scale {
            None if is_gaussian => rows as f64 * (fit.deviance / current.deviance).ln(),
            _ => (fit.deviance - current.deviance) / scale.unwrap_or(current.dispersion),
        };
        Fit { misfit: current.misfit + change, ..fit }
    }
}

impl Model for AsStep<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        self.model.terms()
    }

    fn fit(&self) -> Fit {
        self.current
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        self.guess(self.model.suppose(rank, deviance))
    }

    fn noise(&self) -> f64 {
        self.model.noise()
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let estimates = self.model.survey(moves)?;
        Ok(estimates.into_iter().map(|own| Estimate { fit: self.guess(own.fit), ..own }).collect())
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(self.guess(self.model.settle(step)?))
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.model.make(step)?;
        self.current = Self::reported(&*self.model, self.rules)?;
        Ok(())
    }

    fn is_approximate(&self) -> bool {
        true
    }

    fn health(&self) -> Result<Health> {
        self.model.health()
    }
}
