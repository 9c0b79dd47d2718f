//! Any kind of model, for code that must copy one or ask after its health.

use super::glm::{Distribution, Glm};
use super::{LeastSquares, Model, Validated};
use crate::Result;
use crate::design::Move;

#[derive(Clone)]
pub enum Fitted<'a> {
    Linear(Box<LeastSquares<'a>>),
    General(Box<Glm<'a>>),
    Validated(Box<Validated<'a>>),
}

/// What a user should be told about a fit.
#[derive(Debug, Clone, Default)]
pub struct Health {
    pub is_perfect: bool,
    pub nearly_aliased: Vec<usize>,
    pub separating: Vec<usize>,
    pub unconverged: Option<Vec<usize>>,
    /// Some means are at the edge of their range.
    pub is_at_edge: bool,
    pub theta: Option<f64>,
}

impl Health {
    /// Adds what was wrong with the model that a search started from. Complete separation
    /// implicates every term of a model, so the later one names the cause better.
    pub fn with_earlier(mut self, earlier: Self) -> Self {
        if self.separating.is_empty() {
            self.separating = earlier.separating;
        }
        self.is_at_edge |= earlier.is_at_edge;
        self.nearly_aliased.extend(earlier.nearly_aliased);
        self
    }
}

impl Fitted<'_> {
    pub fn model(&self) -> &dyn Model {
        match self {
            Self::Linear(model) => model.as_ref(),
            Self::General(model) => model.as_ref(),
            Self::Validated(model) => model.as_ref(),
        }
    }

    pub fn model_mut(&mut self) -> &mut dyn Model {
        match self {
            Self::Linear(model) => model.as_mut(),
            Self::General(model) => model.as_mut(),
            Self::Validated(model) => model.as_mut(),
        }
    }

    /// Gives a least-squares model's fits their PRESS, if `wanted`.
    pub fn with_press(self, wanted: bool) -> Result<Self> {
        match self {
            Self::Linear(model) if wanted => Ok(Self::Linear(Box::new(model.with_press()?))),
            model => Ok(model),
        }
    }

    /// Writes the coefficients now, or after a surveyed move, at their columns' places in `out`,
    /// which must be zero. An aliased column's stays zero.
    pub fn write_coefficients(&self, step: Option<Move>, out: &mut [f64]) -> Result<()> {
        match self {
            Self::Linear(model) => model.write_coefficients(step, out),
            Self::Validated(model) => model.whole.write_coefficients(step, out),
            Self::General(model) => {
                let solution =
                    step.map_or_else(|| Ok(model.solution.clone()), |step| model.solve(step))?;
                solution.columns.iter().zip(solution.coefficients).for_each(|(&j, b)| out[j] = b);
                Ok(())
            }
        }
    }

    /// The residual mean square, or Pearson's estimate.
    pub fn dispersion(&self) -> f64 {
        match self {
            Self::Linear(model) => model.fit().dispersion,
            Self::General(model) => model.dispersion(),
            Self::Validated(model) => model.whole.dispersion(),
        }
    }

    /// Pearson's statistic, which for least squares is RSS.
    pub fn pearson(&self) -> Result<f64> {
        match self {
            Self::Linear(model) => Ok(model.fit().deviance),
            Self::General(model) => model.problem.pearson(&model.solution),
            Self::Validated(model) => model.whole.pearson(),
        }
    }

    pub fn health(&self) -> Result<Health> {
        Ok(match self {
            Self::Validated(model) => {
                let in_fold = |fold: &(Fitted, _)| {
                    if let Fitted::General(glm) = &fold.0 { glm.unconverged() } else { None }
                };
                let health = model.whole.health()?;
                Health {
                    unconverged: health.unconverged.or(model.folds.iter().find_map(in_fold)),
                    ..health
                }
            }
            Self::Linear(model) => Health {
                is_perfect: model.is_perfect(),
                nearly_aliased: model
                    .basis
                    .nearly_aliased()
                    .map(|j| model.problem.design.layout.term_of(j))
                    .collect(),
                ..Health::default()
            },
            Self::General(model) => Health {
                is_perfect: false,
                nearly_aliased: Vec::new(),
                separating: model.problem.separating_terms(&model.solution)?,
                unconverged: model.unconverged(),
                is_at_edge: model.problem.is_at_edge(&model.solution)?,
                theta: match model.problem.family.distribution {
                    Distribution::NegativeBinomial { theta } => Some(theta),
                    _ => None,
                },
            },
        })
    }
}
