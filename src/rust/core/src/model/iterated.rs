//! A model whose [`Likelihood`] is minimised by iteration.
//!
//! Ranks come from a least-squares [`Basis`] with the prior weights, so that they obey the one
//! rank rule and do not depend on the fit. A move is fitted only when a search asks for it.

use std::sync::{Arc, Mutex, OnceLock};

use faer::Mat;

use super::newton::factorise;
use super::{
    AnyModel, CHEAP_REFIT, Coefficients, Estimate, Fit, Health, Likelihood, Misfit, Model, Need,
    Reported, Scout, Solution, Start,
};
use crate::design::Move;
use crate::linalg::cholesky::duals;
use crate::linalg::{Basis, ColumnChange, Scaling};
use crate::regression::{Accuracy, Regression};
use crate::{Monitor, Result};

/// Beyond this variance inflation, cross-products are too coarse for bounds and warm starts.
const WELL_CONDITIONED: f64 = 1e7;

/// A move from the last survey.
struct Surveyed {
    step: Move,
    columns: Vec<usize>,
    start: Option<Start>,
    is_well_conditioned: bool,
    solution: OnceLock<Solution>,
}

#[derive(Clone)]
pub struct Iterated<'a> {
    likelihood: Arc<dyn Likelihood + 'a>,
    monitor: &'a Monitor,
    solution: Solution,
    reported: Arc<OnceLock<Reported>>,
    structure: Basis,
    terms: Vec<usize>,
    misfit: Misfit,
    /// The current one, if every fit is to have its own.
    dispersion: Option<f64>,
    surveyed: Arc<Vec<Surveyed>>,
    scout: Option<Arc<Mutex<Box<dyn Scout + 'a>>>>,
    /// The terms of each model whose fit did not converge.
    unconverged: Arc<Mutex<Vec<Vec<usize>>>>,
}

impl<'a> Iterated<'a> {
    /// `structure` must hold the columns of `terms`, with the prior weights.
    pub fn new(
        likelihood: Arc<dyn Likelihood + 'a>,
        structure: Basis,
        terms: &[usize],
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (solution, reported) = likelihood.minimum(structure.independent(), terms)?;
        let mut model = Self {
            misfit: likelihood.misfit(&solution, false)?,
            likelihood,
            monitor,
            solution,
            reported: Arc::new(reported.into()),
            structure,
            terms: terms.to_vec(),
            dispersion: None,
            surveyed: Arc::default(),
            scout: None,
            unconverged: Arc::default(),
        };
        model.note(&model.solution, terms);
        model.reshape()?;
        Ok(model)
    }

    fn reshape(&mut self) -> Result<()> {
        for _ in 0..100 {
            let Some(better) = self.likelihood.reshaped(&self.solution)? else { break };
            self.likelihood = better;
            let start = Start {
                coefficients: self.solution.coefficients.clone(),
                bound: 0.0,
                hessian: None,
            };
            self.solution = self.minimum(&self.solution.columns, Some(&start), &self.terms)?;
            self.misfit = self.likelihood.misfit(&self.solution, false)?;
            self.reported = Arc::default();
        }
        Ok(())
    }

    fn minimum(
        &self,
        columns: &[usize],
        start: Option<&Start>,
        terms: &[usize],
    ) -> Result<Solution> {
        let near = start.map_or(Ok(None), |start| self.likelihood.minimum_near(columns, start))?;
        let solution = match near {
            Some(solution) => solution,
            None => self.likelihood.minimum(columns, terms)?.0,
        };
        self.note(&solution, terms);
        Ok(solution)
    }

    fn note(&self, solution: &Solution, terms: &[usize]) {
        if !solution.converged {
            self.unconverged.lock().expect("no holder panics").push(terms.to_vec());
        }
    }

    pub(super) fn predictors(&self) -> Result<Vec<f64>> {
        self.likelihood.predictors(&self.solution)
    }

    pub(super) fn cases(&self) -> usize {
        self.likelihood.cases().0
    }

    pub(super) fn has_dispersions(&self) -> bool {
        self.dispersion.is_some()
    }

    fn coefficients_of(&self, solution: &Solution) -> Option<Coefficients> {
        let (columns, values) = (solution.columns.clone(), solution.coefficients.clone());
        Some(Coefficients {
            columns,
            values,
            scaling: Scaling::NONE,
            arity: self.likelihood.arity(),
        })
    }

    fn reported(&self) -> Result<&Reported> {
        if let Some(reported) = self.reported.get() {
            return Ok(reported);
        }
        let (_, reported) = self.likelihood.minimum(&self.solution.columns, &self.terms)?;
        Ok(self.reported.get_or_init(|| reported))
    }

    fn describe(&self, columns: usize, deviance: f64, dispersion: f64) -> Fit {
        let deviance = (deviance + self.likelihood.cases().1).max(self.likelihood.deviance_floor());
        let (rank, misfit) = (self.likelihood.parameters(columns), (self.misfit)(deviance));
        Fit { rank, deviance, misfit, dispersion, measure: f64::NAN, ..Fit::default() }
    }

    fn dispersion_at(&self, solution: &Solution) -> Result<f64> {
        let pearson = self.likelihood.pearson(solution)?.max(self.likelihood.deviance_floor());
        Ok(pearson / (self.likelihood.cases().0 as f64 - solution.columns.len() as f64))
    }

    /// The independent columns after a move, and whether they are well conditioned.
    fn columns_after(
        &self,
        change: &ColumnChange,
        is_well_conditioned: bool,
    ) -> Result<(Vec<usize>, bool)> {
        let (basis, ColumnChange { leaving, entering }) = (&self.structure, change);
        let mut columns: Vec<usize> =
            basis.independent().iter().copied().filter(|j| !leaving.contains(j)).collect();
        if leaving.is_empty() {
            let (span, gained) = basis.gained(entering);
            let inflation =
                |(i, &j): (usize, &usize)| (basis.norm(j) / span.triangle[i][i]).powi(2);
            let stays_so = gained.iter().enumerate().map(inflation).all(|x| x < WELL_CONDITIONED);
            columns.extend(gained);
            return Ok((columns, is_well_conditioned && stays_so));
        }
        if entering.is_empty() && (basis.aliased().is_empty() || basis.lost(leaving).1.is_empty()) {
            return Ok((columns, is_well_conditioned));
        }
        let next = basis.after(change, self.monitor)?;
        Ok((next.independent().to_vec(), next.inflation() < WELL_CONDITIONED))
    }

    /// The fit after a move from the last survey.
    fn solve(&self, step: Move) -> Result<&Solution> {
        let surveyed =
            self.surveyed.iter().find(|s| s.step == step).expect("the move was surveyed");
        if surveyed.columns == self.solution.columns {
            return Ok(&self.solution);
        }
        if let Some(solution) = surveyed.solution.get() {
            return Ok(solution);
        }
        let terms = self.likelihood.design().layout.terms.after(&self.terms, step);
        let solution = self.minimum(&surveyed.columns, surveyed.start.as_ref(), &terms)?;
        Ok(surveyed.solution.get_or_init(|| solution))
    }
}

impl Model for Iterated<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        &self.terms
    }

    fn fit(&self) -> Fit {
        self.describe(self.structure.rank(), self.solution.deviance, self.dispersion.unwrap_or(1.0))
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        Fit { rank, ..self.describe(0, deviance - self.likelihood.cases().1, 0.0) }
    }

    fn noise(&self) -> f64 {
        1e-10
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let is_well_conditioned = self.structure.inflation() < WELL_CONDITIONED;
        let survey = |&step: &Move| {
            self.monitor.check()?;
            let change = self.likelihood.design().layout.change(&self.terms, step);
            let (columns, is_well_conditioned) =
                self.columns_after(&change, is_well_conditioned)?;
            Ok(Surveyed {
                step,
                columns,
                start: None,
                is_well_conditioned,
                solution: OnceLock::new(),
            })
        };
        let mut surveyed: Vec<Surveyed> = moves.iter().map(survey).collect::<Result<_>>()?;
        if is_well_conditioned && self.solution.converged {
            let mut warm: Vec<&mut Surveyed> =
                surveyed.iter_mut().filter(|s| s.is_well_conditioned).collect();
            let columns: Vec<&[usize]> = warm.iter().map(|s| s.columns.as_slice()).collect();
            let starts = match &self.scout {
                Some(scout) => {
                    scout.lock().expect("no holder panics").starts(&self.solution, &columns)?
                }
                None => self.likelihood.starts(&self.solution, &columns)?,
            };
            warm.iter_mut().zip(starts).for_each(|(surveyed, start)| surveyed.start = start);
        }
        // Nothing bounds the dispersion of a model that has not been fitted.
        let estimate = |Surveyed { columns, start, .. }: &Surveyed| {
            let (exact, bound) =
                (*columns == self.solution.columns, start.as_ref().map(|s| s.bound));
            let bounded = self.describe(columns.len(), bound.unwrap_or(0.0), 0.0);
            Estimate { fit: if exact { self.fit() } else { bounded }, exact }
        };
        let estimates = surveyed.iter().map(estimate).collect();
        self.surveyed = Arc::new(surveyed);
        Ok(estimates)
    }

    fn sharpen(&self, moves: &[Move]) -> Result<Option<Vec<Fit>>> {
        let Some(scout) = &self.scout else { return Ok(None) };
        let place = |step: &Move| {
            self.surveyed.iter().position(|s| s.step == *step).expect("the move was surveyed")
        };
        let places = Vec::from_iter(moves.iter().map(place));
        // The scout saw only the well-conditioned moves.
        let seen = |&place: &usize| {
            self.surveyed[..place].iter().filter(|s| s.is_well_conditioned).count()
        };
        let started = places.iter().filter(|&&place| self.surveyed[place].start.is_some());
        let mut bounds = scout
            .lock()
            .expect("no holder panics")
            .sharpen(&Vec::from_iter(started.map(seen)))?
            .into_iter();
        let fit = |&place: &usize| {
            let Surveyed { columns, start, .. } = &self.surveyed[place];
            let bound = start.as_ref().and_then(|start| Some(start.bound.max(bounds.next()?)));
            self.describe(columns.len(), bound.unwrap_or(0.0), 0.0)
        };
        Ok(Some(places.iter().map(fit).collect()))
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        let solution = self.solve(step)?;
        let dispersion = self.dispersion.map_or(Ok(1.0), |_| self.dispersion_at(solution))?;
        Ok(self.describe(solution.columns.len(), solution.deviance, dispersion))
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.solution = self.solve(step)?.clone();
        let likelihood = self.likelihood.clone();
        let layout = likelihood.design().layout;
        let change = layout.change(&self.terms, step);
        self.structure.update(&change.leaving, &change.entering, self.monitor)?;
        self.terms = layout.terms.after(&self.terms, step);
        (self.surveyed, self.reported) = Default::default();
        self.reshape()?;
        self.dispersion =
            self.dispersion.map(|_| self.dispersion_at(&self.solution)).transpose()?;
        Ok(())
    }

    fn health(&self) -> Result<Health> {
        let health = self.likelihood.health(&self.solution)?;
        let models = self.unconverged.lock().expect("no holder panics");
        let unconverged = models.iter().min_by_key(|terms| (terms.len(), *terms)).cloned();
        Ok(Health { unconverged, ..health })
    }

    fn coefficients(&self, step: Option<Move>) -> Result<Option<Coefficients>> {
        Ok(self.coefficients_of(step.map_or(Ok(&self.solution), |step| self.solve(step))?))
    }

    fn final_coefficients(&self) -> Result<Option<Coefficients>> {
        let work = self.likelihood.design().count() as f64 * (self.structure.rank() as f64).powi(2);
        let is_cheap = work <= CHEAP_REFIT || self.reported.get().is_some();
        Ok(self.coefficients_of(if is_cheap { &self.reported()?.solution } else { &self.solution }))
    }

    fn working_weights(&self) -> Result<Option<Vec<f64>>> {
        Ok(Some(self.reported()?.weights.clone()).filter(|weights| !weights.is_empty()))
    }

    fn covariance_root(&self, take: &mut dyn FnMut(&[usize], Vec<f64>)) -> Result<()> {
        let (design, Solution { columns, coefficients, .. }) =
            (self.likelihood.design(), &self.solution);
        let Some(weights) = self.working_weights()? else {
            let (set, size) = (design.select(columns.clone()), coefficients.len());
            let hessian =
                self.likelihood.curvature(self.likelihood.weights(), &set, coefficients)?;
            let factor = factorise(hessian.submatrix(0, 0, size, size), self.monitor)?;
            let roots =
                factor.map_or(Mat::full(1, size, f64::NAN), |own| duals(own.upper.as_ref()));
            roots.row_iter().for_each(|root| take(columns, root.iter().copied().collect()));
            return Ok(());
        };
        let filler = Regression::filler(design.count());
        let weighted = Regression::new(design, &filler, Some(&weights))?;
        let all = (0..design.layout.width()).collect();
        let basis = Basis::new(
            weighted.compress(all, Accuracy::Full, self.monitor)?,
            0.0,
            columns,
            self.monitor,
        )?;
        (0..basis.rank()).for_each(|j| take(basis.independent(), basis.inverse_column(j)));
        Ok(())
    }

    fn reported_misfit(&self) -> Result<f64> {
        Ok(self.likelihood.misfit(&self.solution, true)?(self.fit().deviance))
    }

    fn pearson(&self, as_reported: bool) -> Result<f64> {
        if as_reported {
            Ok(self.reported()?.pearson)
        } else {
            self.likelihood.pearson(&self.solution)
        }
    }

    /// The columns of the terms that stay must be settled.
    fn reduced_to<'s>(&self, terms: &[usize]) -> Result<Option<AnyModel<'s>>>
    where
        Self: 's,
    {
        let layout = self.likelihood.design().layout;
        let dropped = self.terms.iter().filter(|term| !terms.contains(term));
        let leaving: Vec<usize> = dropped.flat_map(|&term| layout.all_columns(term)).collect();
        let (surveyed, reported) = Default::default();
        let mut next = Self { terms: terms.to_vec(), surveyed, reported, ..self.clone() };
        next.structure.update(&leaving, &[], self.monitor)?;
        let columns = next.structure.independent();
        let (arity, now) = (self.likelihood.arity(), &self.solution.coefficients);
        let mut coefficients = now[..arity.own].to_vec();
        for place in columns.iter().map(|&column| self.structure.place(column)) {
            coefficients.extend(
                (0..arity.each).map(|k| place.map_or(0.0, |own| now[arity.count(own) + k])),
            );
        }
        let start = Start { coefficients, bound: 0.0, hessian: None };
        let is_near = next.structure.inflation() < WELL_CONDITIONED;
        next.solution = self.minimum(columns, is_near.then_some(&start), terms)?;
        Ok(Some(Box::new(next)))
    }

    fn expect(&mut self, need: Need) -> Result<()> {
        match need {
            Need::Dispersion => self.dispersion = Some(self.dispersion_at(&self.solution)?),
            Need::FewFits => {
                self.scout = self.likelihood.scout().map(|scout| Arc::new(Mutex::new(scout)))
            }
            Need::Press | Need::OnlyDrops => {}
        }
        Ok(())
    }
}
