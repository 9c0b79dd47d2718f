//! Generalised linear models.
//!
//! Ranks come from a least-squares [`Basis`] with the prior weights, so that they obey the one
//! rank rule and do not depend on the fit. Deviances come from the rows: `bound` rules moves out,
//! `newton` fits the rest from a warm start, and `minimum` does so from none, by `irls` or, where
//! that fails, by `descent`.

mod bound;
mod descent;
mod family;
mod irls;
mod likelihood;
mod link;
mod minimum;
mod newton;
mod problem;
mod separation;

use std::sync::{Arc, Mutex};

pub use family::{Convexity, Distribution, Family, Point};
pub use irls::Control;
pub use link::Link;
pub use problem::{Observations, Problem, Solution};

use self::bound::Start;
use self::likelihood::{Likelihood, improve_theta};
use super::{Estimate, Fit, Model};
use crate::Result;
use crate::design::{ColumnChange, Move};
use crate::linalg::Basis;

/// Beyond this variance inflation, cross-products are too coarse for bounds and warm starts.
const WELL_CONDITIONED: f64 = 1e7;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Re-estimate the negative binomial's `theta` after each move.
    pub estimates_theta: bool,
    /// Give each visited model the very AIC and dispersion that `glm()` would report.
    pub mirrors_glm: bool,
    /// The family's dispersion is not known to be 1.
    pub has_dispersion: bool,
    /// Give every fit its own Pearson dispersion, for tests, at the cost of a pass over the rows.
    pub tracks_dispersion: bool,
    /// No move will follow, so the first fit may stop where `glm()` does.
    pub is_final: bool,
}

/// A move from the last survey.
struct Surveyed {
    step: Move,
    columns: Vec<usize>,
    start: Option<Start>,
    is_well_conditioned: bool,
    solution: Mutex<Option<Solution>>,
}

#[derive(Clone)]
pub struct Glm<'a> {
    pub problem: Problem<'a>,
    pub solution: Solution,
    options: Options,
    structure: Basis,
    terms: Vec<usize>,
    likelihood: Arc<Likelihood>,
    dispersion: f64,
    surveyed: Arc<Vec<Surveyed>>,
    /// The terms of each model whose fit did not converge.
    unconverged: Arc<Mutex<Vec<Vec<usize>>>>,
}

impl<'a> Glm<'a> {
    /// `structure` must hold the columns of `terms`, with the prior weights.
    pub fn new(
        problem: Problem<'a>,
        structure: Basis,
        terms: &[usize],
        options: Options,
    ) -> Result<Self> {
        let (solution, reported) = problem.minimum(structure.independent(), terms)?;
        let mut model = Self {
            problem,
            dispersion: reported.pearson / problem.residual_df(structure.rank()),
            solution: if options.is_final { reported.solution } else { solution },
            options,
            structure,
            terms: terms.to_vec(),
            likelihood: Arc::new(Likelihood::Shifted(0.0)),
            surveyed: Arc::default(),
            unconverged: Arc::default(),
        };
        if options.tracks_dispersion {
            model.dispersion = problem.dispersion(&model.solution)?;
        }
        model.note(&model.solution, terms);
        model.refresh_likelihood()?;
        Ok(model)
    }

    /// The minimum on these columns, which is `near` if a warm start has found one.
    fn minimum(
        &self,
        near: Option<Solution>,
        columns: &[usize],
        terms: &[usize],
    ) -> Result<Solution> {
        // Where there may be several minima, the way to a model must not decide its fit.
        let best = match near.filter(|_| !self.problem.may_have_rival_minima()) {
            Some(near) => near,
            None => self.problem.minimum(columns, terms)?.0,
        };
        self.note(&best, terms);
        Ok(best)
    }

    fn refresh_likelihood(&mut self) -> Result<()> {
        let mut means = self.problem.means(&self.solution)?;
        for _ in 0..if self.options.estimates_theta { 100 } else { 0 } {
            let Distribution::NegativeBinomial { theta } = self.problem.family.distribution else {
                break;
            };
            let improved = improve_theta(theta, &self.problem.data, &means);
            if (improved / theta - 1.0).abs() < 1e-7 {
                break;
            }
            self.problem.family.distribution = Distribution::NegativeBinomial { theta: improved };
            let Solution { columns, coefficients, .. } = &self.solution;
            self.solution = match self.problem.refine(columns, coefficients.clone(), None)? {
                Some(solution) => solution,
                None => self.problem.minimum(columns, &self.terms)?.0,
            };
            means = self.problem.means(&self.solution)?;
        }
        let Problem { family, data, .. } = self.problem;
        self.likelihood = Arc::new(Likelihood::new(
            family.distribution,
            &data,
            &means,
            self.solution.deviance,
            self.options.mirrors_glm,
        ));
        Ok(())
    }

    fn note(&self, solution: &Solution, terms: &[usize]) {
        if !solution.converged {
            self.unconverged.lock().expect("no holder panics").push(terms.to_vec());
        }
    }

    /// The smallest model whose fit did not converge, if any did not.
    pub fn unconverged(&self) -> Option<Vec<usize>> {
        let models = self.unconverged.lock().expect("no holder panics");
        models.iter().min_by_key(|terms| (terms.len(), *terms)).cloned()
    }

    /// Pearson's estimate of the dispersion. It is that of the first model, unless it is tracked or mirrors `glm()`.
    pub fn dispersion(&self) -> f64 {
        self.dispersion
    }

    /// The misfit as `AIC()` has it, which reads Gamma and inverse Gaussian weights as repeats.
    pub fn misfit_as_glm(&self) -> Result<f64> {
        let mut mirror = self.clone();
        mirror.options.mirrors_glm = true;
        mirror.refresh_likelihood()?;
        Ok(mirror.fit().misfit)
    }

    fn describe(&self, rank: usize, deviance: f64) -> Fit {
        let deviance = deviance.max(self.problem.deviance_floor);
        Fit {
            rank,
            deviance,
            misfit: self.likelihood.misfit(deviance)
                + if self.options.estimates_theta { 2.0 } else { 0.0 },
            dispersion: if self.options.has_dispersion { self.dispersion } else { 1.0 },
            measure: f64::NAN,
            ..Fit::default()
        }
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
        let next = basis.after(change, self.problem.monitor)?;
        Ok((next.independent().to_vec(), next.inflation() < WELL_CONDITIONED))
    }

    /// The model with only these of its terms, whose columns must be settled. It starts from the
    /// coefficients that they have now.
    pub fn reduced_to(&self, terms: &[usize]) -> Result<Self> {
        let layout = self.problem.design.layout;
        let dropped = self.terms.iter().filter(|term| !terms.contains(term));
        let leaving: Vec<usize> = dropped.flat_map(|&term| layout.all_columns(term)).collect();
        let mut next = Self { terms: terms.to_vec(), surveyed: Arc::default(), ..self.clone() };
        next.structure.update(&leaving, &[], self.problem.monitor)?;
        let columns = next.structure.independent();
        let now = |&column: &usize| {
            self.structure.place(column).map_or(0.0, |place| self.solution.coefficients[place])
        };
        let warm = match next.structure.inflation() < WELL_CONDITIONED {
            true => self.problem.refine(columns, columns.iter().map(now).collect(), None)?,
            false => None,
        };
        next.solution = self.minimum(warm, columns, terms)?;
        Ok(next)
    }

    /// The fit after a move from the last survey.
    pub fn solve(&self, step: Move) -> Result<Solution> {
        let surveyed =
            self.surveyed.iter().find(|s| s.step == step).expect("the move was surveyed");
        if let Some(solution) = surveyed.solution.lock().expect("no holder panics").clone() {
            return Ok(solution);
        }
        let (problem, columns) = (&self.problem, &surveyed.columns);
        if *columns == self.solution.columns {
            return Ok(self.solution.clone());
        }
        let warm = match &surveyed.start {
            Some(start) => {
                let hessian = problem.factorise(start.hessian().as_ref())?;
                problem.refine(columns, start.coefficients.clone(), hessian)?
            }
            None => None,
        };
        let terms = problem.design.layout.terms.after(&self.terms, step);
        let solution = self.minimum(warm, columns, &terms)?;
        *surveyed.solution.lock().expect("no holder panics") = Some(solution.clone());
        Ok(solution)
    }
}

impl Model for Glm<'_> {
    fn terms(&self) -> &[usize] {
        &self.terms
    }

    fn fit(&self) -> Fit {
        self.describe(self.structure.rank(), self.solution.deviance)
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        self.describe(rank, deviance)
    }

    fn noise(&self) -> f64 {
        1e-10
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        let is_well_conditioned = self.structure.inflation() < WELL_CONDITIONED;
        let survey = |&step: &Move| {
            self.problem.monitor.check()?;
            let change = self.problem.design.layout.change(&self.terms, step);
            let (columns, is_well_conditioned) =
                self.columns_after(&change, is_well_conditioned)?;
            Ok(Surveyed {
                step,
                columns,
                start: None,
                is_well_conditioned,
                solution: Mutex::new(None),
            })
        };
        let mut surveyed: Vec<Surveyed> = moves.iter().map(survey).collect::<Result<_>>()?;
        if is_well_conditioned && self.solution.converged {
            let mut warm: Vec<&mut Surveyed> =
                surveyed.iter_mut().filter(|s| s.is_well_conditioned).collect();
            let columns: Vec<&[usize]> = warm.iter().map(|s| s.columns.as_slice()).collect();
            let starts = self.problem.starts(&self.solution, &columns)?;
            warm.iter_mut().zip(starts).for_each(|(surveyed, start)| surveyed.start = start);
        }
        let estimate = |surveyed: &Surveyed| {
            let exact = surveyed.columns == self.solution.columns;
            let bound = surveyed.start.as_ref().map_or(0.0, |start| start.bound);
            let deviance = if exact { self.solution.deviance } else { bound };
            let fit = self.describe(surveyed.columns.len(), deviance);
            // Nothing bounds the dispersion of a model that has not been fitted.
            let is_unknown = self.options.tracks_dispersion && !exact;
            Estimate { fit: if is_unknown { Fit { dispersion: 0.0, ..fit } } else { fit }, exact }
        };
        let estimates = surveyed.iter().map(estimate).collect();
        self.surveyed = Arc::new(surveyed);
        Ok(estimates)
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        let solution = self.solve(step)?;
        let mut fit = self.describe(solution.columns.len(), solution.deviance);
        if self.options.tracks_dispersion {
            fit.dispersion = self.problem.dispersion(&solution)?;
        }
        Ok(fit)
    }

    fn make(&mut self, step: Move) -> Result<()> {
        let layout = self.problem.design.layout;
        self.solution = self.solve(step)?;
        let change = layout.change(&self.terms, step);
        self.structure.update(&change.leaving, &change.entering, self.problem.monitor)?;
        self.terms = layout.terms.after(&self.terms, step);
        self.surveyed = Arc::default();
        if self.options.tracks_dispersion {
            self.dispersion = self.problem.dispersion(&self.solution)?;
        } else if self.options.mirrors_glm && self.options.has_dispersion {
            let (_, reported) = self.problem.minimum(&self.solution.columns, &self.terms)?;
            self.dispersion = reported.pearson / self.problem.residual_df(self.structure.rank());
        }
        // R rounds fractional binomial counts, so its AIC is not a function of the deviance.
        let is_rounded = self.options.mirrors_glm
            && self.problem.family.distribution == Distribution::Binomial
            && self.problem.data.has_fractional_counts();
        if self.options.estimates_theta || is_rounded {
            self.refresh_likelihood()?;
        }
        Ok(())
    }
}
