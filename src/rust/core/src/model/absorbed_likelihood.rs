//! A GLM with one factor of very many levels. As in [`super::absorbed`], the other columns are
//! fitted both with and without it. Coefficients and their covariance come from least squares on
//! the fit's own linear predictor.

use std::sync::Arc;

use super::{
    Absorbed, Absorption, AnyModel, Coefficients, Estimate, Factored, Fit, Health, Iterated,
    LeastSquares, Likelihood, Model, Need,
};
use crate::Result;
use crate::design::Move;
use crate::regression::Regression;

#[derive(Clone)]
pub struct AbsorbedLikelihood<'a> {
    absorption: &'a Absorption<'a>,
    /// The regression that has no factor.
    plain: &'a Regression<'a>,
    within: Iterated<'a>,
    without: Iterated<'a>,
    gain: usize,
}

impl<'a> AbsorbedLikelihood<'a> {
    /// `likelihood` and `without` lack the factor's columns.
    pub fn new(
        absorption: &'a Absorption<'a>,
        likelihood: Arc<dyn Likelihood + 'a>,
        without: LeastSquares<'a>,
    ) -> Result<Self> {
        let (terms, monitor) = (without.terms().to_vec(), absorption.within.monitor);
        let profiled =
            likelihood.absorbing(absorption.means, absorption.term).expect("it can absorb");
        Ok(Self {
            absorption,
            plain: without.problem,
            within: Iterated::new(
                profiled,
                absorption.within.model(&terms)?.basis,
                &terms,
                monitor,
            )?,
            without: Iterated::new(likelihood, without.basis, &terms, monitor)?,
            gain: absorption.gain(),
        })
    }

    fn has_factor(&self) -> bool {
        self.terms().contains(&self.absorption.term)
    }

    fn active(&self) -> &Iterated<'a> {
        if self.has_factor() { &self.within } else { &self.without }
    }

    /// A fit of [`Self::active`], or of the other one, as a fit of the whole model.
    fn whole(&self, fit: Fit, has_factor: bool) -> Fit {
        let (gain, df) =
            (usize::from(has_factor) * self.gain, self.within.cases() as f64 - fit.rank as f64);
        let dispersion = if self.within.has_dispersions() {
            fit.dispersion * df / (df - gain as f64)
        } else {
            fit.dispersion
        };
        Fit { rank: fit.rank + gain, dispersion, ..fit }
    }

    fn switched(&self) -> Fit {
        self.whole(
            if self.has_factor() { self.without.fit() } else { self.within.fit() },
            !self.has_factor(),
        )
    }

    fn as_least_squares<T>(
        &self,
        weights: Option<&[f64]>,
        job: impl FnOnce(&Absorbed) -> Result<T>,
    ) -> Result<T> {
        let Absorption { layout, term, within: Factored { tolerance, monitor, .. }, .. } =
            *self.absorption;
        let response = self.active().predictors()?;
        let problem = Regression::new(self.plain.design, &response, weights)?;
        let without = Factored::new(&problem, tolerance, false, monitor)?;
        Absorption::with(layout, term, &without, |own| {
            job(&Absorbed::new(own, without.model(self.terms())?)?)
        })
    }
}

impl Model for AbsorbedLikelihood<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        self.without.terms()
    }

    fn fit(&self) -> Fit {
        self.whole(self.active().fit(), self.has_factor())
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        self.without.suppose(rank, deviance)
    }

    fn noise(&self) -> f64 {
        self.without.noise()
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let has_factor = self.has_factor();
        let estimates =
            if has_factor { &mut self.within } else { &mut self.without }.survey(moves)?;
        let whole = |(step, own): (&Move, Estimate)| match step.term() == self.absorption.term {
            true => Estimate { fit: self.switched(), exact: true },
            false => Estimate { fit: self.whole(own.fit, has_factor), ..own },
        };
        Ok(moves.iter().zip(estimates).map(whole).collect())
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        if step.term() == self.absorption.term {
            return Ok(self.switched());
        }
        Ok(self.whole(self.active().settle(step)?, self.has_factor()))
    }

    fn make(&mut self, step: Move) -> Result<()> {
        if self.has_factor() { &mut self.without } else { &mut self.within }.survey(&[step])?;
        self.within.make(step)?;
        self.without.make(step)
    }

    fn health(&self) -> Result<Health> {
        self.active().health()
    }

    fn final_coefficients(&self) -> Result<Option<Coefficients>> {
        self.as_least_squares(self.plain.weights, |model| model.final_coefficients())
    }

    fn working_weights(&self) -> Result<Option<Vec<f64>>> {
        self.active().working_weights()
    }

    fn covariance_root(&self, take: &mut dyn FnMut(&[usize], Vec<f64>)) -> Result<()> {
        self.as_least_squares(self.working_weights()?.as_deref(), |model| {
            model.covariance_root(take)
        })
    }

    fn reported_misfit(&self) -> Result<f64> {
        self.active().reported_misfit()
    }

    fn pearson(&self, as_reported: bool) -> Result<f64> {
        self.active().pearson(as_reported)
    }

    fn expect(&mut self, need: Need) -> Result<()> {
        if need == Need::Dispersion {
            self.within.expect(need)?;
            self.without.expect(need)?;
        }
        Ok(())
    }
}
