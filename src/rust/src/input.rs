//! Reads the lists that `R/engine.R` sends. R has checked them, so a surprise here is a bug.

use std::time::{Duration, Instant};

use extendr_api::prelude::{Conversions, List, Rinternals, Robj};
use extendr_api::AsTypedSlice;
use varselr_core::design::{Layout, Rows, Summary, Terms, Values, Variable};
use varselr_core::job::{CriterionName, Data, GlmData, Request, Validation};
use varselr_core::model::glm::{Control, Distribution, Family, Link, Options};
use varselr_core::model::Measure;
use varselr_core::search::stepwise::{Direction, Rules};
use varselr_core::search::subsets::Goal;
use varselr_core::{screening, Monitor, Result};

use crate::fields::Fields;

/// The columns of a numeric vector or matrix with `count` rows.
pub fn numeric<'a>(value: &Robj, count: usize) -> Vec<Values<'a>> {
    match value.as_typed_slice() {
        Some(reals) => reals.chunks(count).map(Values::Real).collect(),
        None => value
            .as_integer_slice()
            .expect("a column is numeric")
            .chunks(count)
            .map(Values::Integer)
            .collect(),
    }
}

/// `NULL` is all `count` rows.
pub fn rows(value: &Robj, count: usize) -> Rows {
    let indexed = |rows: &[i32]| Rows::Indexed(rows.iter().map(|&row| row as u32 - 1).collect());
    value.as_integer_slice().map_or(Rows::All(count), indexed)
}

/// A design, in a form that other threads may read.
pub struct Input<'a> {
    variables: Vec<Variable<'a>>,
    terms: Vec<Vec<usize>>,
    intercept: bool,
    rows: Rows,
    response: &'a [f64],
    weights: Option<&'a [f64]>,
    offset: Option<&'a [f64]>,
    tolerance: f64,
    full_likelihood: bool,
    glm: Option<GlmData<'a>>,
}

impl Input<'_> {
    pub fn new(design: List) -> Self {
        let design = Fields::from(design);
        let (count, contrasts) = (design.count("count"), design.list("contrasts"));
        let [min, max, sum] = ["min", "max", "sum"].map(|name| design.fields("scan").reals(name));
        let variable = |(index, (column, &levels)): (usize, (Robj, &i32))| match levels {
            0 => Variable::Numeric(
                numeric(&column, count),
                Some(Summary { min: min[index], max: max[index], sum: sum[index] }),
            ),
            _ => Variable::Factor {
                codes: column.as_integer_slice().expect("codes are integers"),
                levels: levels as usize,
                contrasts: contrasts.elt(index).expect("each column has an entry").as_typed_slice(),
            },
        };
        let mut members = design.indices("members").into_iter();
        Self {
            variables: design
                .list("columns")
                .values()
                .zip(design.integers("levels"))
                .enumerate()
                .map(variable)
                .collect(),
            terms: design
                .integers("orders")
                .iter()
                .map(|&order| members.by_ref().take(order as usize).collect())
                .collect(),
            intercept: design.flag("intercept"),
            rows: rows(&design.get("rows"), count),
            response: design.reals("response"),
            weights: design.optional_reals("weights"),
            offset: design.optional_reals("offset"),
            tolerance: design.number("tol"),
            full_likelihood: design.flag("full_likelihood"),
            glm: (!design.get("glm").is_null()).then(|| glm(&design.fields("glm"))),
        }
    }

    /// `start` is a model that may lack margins.
    pub fn with_data<T>(
        &self,
        start: &[usize],
        monitor: &Monitor,
        job: impl FnOnce(&Data) -> Result<T>,
    ) -> Result<T> {
        let Self { response, weights, offset, tolerance, full_likelihood, glm, .. } = *self;
        let layout = &Layout::new(
            &self.variables,
            Terms::new(self.terms.clone()),
            self.intercept,
            start,
            monitor,
        )?;
        job(&Data {
            layout,
            rows: self.rows.clone(),
            response,
            weights,
            offset,
            tolerance,
            full_likelihood,
            glm,
        })
    }
}

fn glm<'a>(fields: &Fields) -> GlmData<'a> {
    let distribution = match fields.text("distribution").as_str() {
        "gaussian" => Distribution::Gaussian,
        "binomial" => Distribution::Binomial,
        "poisson" => Distribution::Poisson,
        "Gamma" => Distribution::Gamma,
        "inverse.gaussian" => Distribution::InverseGaussian,
        "negative.binomial" => Distribution::NegativeBinomial { theta: fields.number("theta") },
        "tweedie" => Distribution::Tweedie { power: fields.number("power") },
        other => panic!("unknown distribution {other}"),
    };
    let link = match fields.text("link").as_str() {
        "logit" => Link::Logit,
        "probit" => Link::Probit,
        "cauchit" => Link::Cauchit,
        "cloglog" => Link::Cloglog,
        "log" => Link::Log,
        _ => Link::Power(fields.number("link_power")),
    };
    GlmData {
        family: Family { distribution, link },
        trials: fields.optional_reals("trials"),
        initial: fields.reals("initial"),
        null_intercept: fields.number("null_intercept"),
        control: Control { epsilon: fields.number("epsilon"), iterations: fields.count("maxit") },
        options: Options {
            estimates_theta: fields.flag("estimates_theta"),
            mirrors_glm: fields.flag("mirrors_glm"),
            has_dispersion: fields.flag("has_dispersion"),
        },
        has_likelihood: fields.flag("has_likelihood"),
    }
}

pub fn request(fields: &Fields) -> Request {
    let name = match fields.text("name").as_str() {
        "AIC" | "BIC" => CriterionName::Aic,
        "QAIC" => CriterionName::Qaic,
        "AICc" => CriterionName::Aicc,
        "EBIC" => CriterionName::Ebic,
        "Cp" => CriterionName::Cp,
        "adjR2" => CriterionName::AdjustedR2,
        "PRESS" => CriterionName::Press,
        "step" => CriterionName::StepGlm,
        "p" => CriterionName::PValue {
            enter: fields.number("p_enter"),
            remove: fields.number("p_remove"),
        },
        other => CriterionName::Accuracy(measure(other)),
    };
    Request {
        name,
        penalty: fields.number("penalty"),
        gamma: fields.number("gamma"),
        scale: fields.optional_number("scale"),
    }
}

pub fn measure(name: &str) -> Measure {
    match name {
        "MSE" => Measure::SquaredError,
        "MAE" => Measure::AbsoluteError,
        "deviance" => Measure::Deviance,
        "precision" => Measure::Precision,
        "recall" => Measure::Recall,
        "F1" => Measure::F1,
        other => panic!("unknown criterion {other}"),
    }
}

/// The rows on which a search measures accuracy, if it does.
pub struct Pool<'a>(Option<(Input<'a>, Option<&'a [i32]>, Measure, f64)>);

impl Pool<'_> {
    pub fn new(search: &Fields) -> Self {
        Self((!search.get("validation").is_null()).then(|| {
            let fields = search.fields("validation");
            (
                Input::new(fields.list("pool")),
                fields.get("folds").as_integer_slice(),
                measure(&fields.text("name")),
                fields.number("threshold"),
            )
        }))
    }

    pub fn with_validation<T>(
        &self,
        monitor: &Monitor,
        job: impl FnOnce(Option<&Validation>) -> Result<T>,
    ) -> Result<T> {
        let Some((ref input, folds, measure, threshold)) = self.0 else { return job(None) };
        input.with_data(&[], monitor, |pool| {
            job(Some(&Validation { pool, folds, measure, threshold }))
        })
    }
}

pub fn screening_rules(fields: &Fields) -> screening::Rules {
    let indices = |sources: Robj| {
        sources
            .as_integer_slice()
            .expect("sources are integers")
            .iter()
            .map(|&i| i as usize)
            .collect()
    };
    screening::Rules {
        max_correlation: fields.number("cor"),
        max_vif: fields.number("vif"),
        priorities: fields.indices("priorities"),
        sources: fields.list("sources").values().map(indices).collect(),
        checks_rank: fields.flag("checks_rank"),
    }
}

pub fn requests(criteria: &List) -> Vec<Request> {
    criteria
        .values()
        .map(|fields| request(&fields.as_list().expect("a criterion is a list").into()))
        .collect()
}

pub fn goal(search: &Fields) -> Goal {
    let limit = Duration::try_from_secs_f64(search.number("time_limit")).ok();
    Goal {
        nbest: search.count("nbest"),
        by_size: search.flag("by_size"),
        fixed: search.indices("fixed"),
        max_terms: search.count("max_terms"),
        max_rank: usize::MAX,
        deadline: limit.and_then(|limit| Instant::now().checked_add(limit)),
    }
}

pub fn rules(search: &Fields) -> Rules {
    Rules {
        direction: match search.text("direction").as_str() {
            "forward" => Direction::Forward,
            "backward" => Direction::Backward,
            "both" => Direction::Both,
            "alternate" => Direction::Alternate,
            other => panic!("unknown direction {other}"),
        },
        fixed: search.indices("fixed"),
        max_terms: search.count("max_terms"),
        max_rank: usize::MAX,
        max_steps: search.count("max_steps"),
        min_improvement: search.number("min_improvement"),
        target: search.optional_number("target"),
        exhaustive: search.flag("exhaustive"),
    }
}
