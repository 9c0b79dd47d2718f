//! Reads what R asks of each job.

use crate::input::matrix;
use extendr_api::prelude::{List, Robj};
use varselr_core::job::Score;
use varselr_core::job::{CriterionName, PathRequest, Request, Shrinkage, Validation};
use varselr_core::model::Fit;
use varselr_core::model::{Measure, StepRules};
use varselr_core::search::stepwise::{Direction, Rules};
use varselr_core::search::subsets::Goal;
use varselr_core::shape::{Candidate, Form, Shaping};
use varselr_core::{Monitor, Result, screening};

use crate::fields::Fields;
use crate::input::Input;

pub fn criterion(fields: &Fields) -> Request {
    let name = match fields.text("name").as_str() {
        "AIC" | "BIC" => CriterionName::Aic,
        "QAIC" | "QBIC" => CriterionName::Qaic,
        "AICc" => CriterionName::Aicc,
        "EBIC" => CriterionName::Ebic,
        "Cp" => CriterionName::Cp,
        "adjR2" => CriterionName::AdjustedR2,
        "PRESS" => CriterionName::Press,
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
        "accuracy" => Measure::Accuracy,
        "precision" => Measure::Precision,
        "recall" => Measure::Recall,
        "F1" => Measure::F1,
        "Brier" => Measure::Brier,
        "AUC" => Measure::Auc,
        other => panic!("unknown criterion {other}"),
    }
}

/// The rows on which a search measures accuracy, if it does.
pub struct Pool<'a>(Option<(Input<'a>, Option<&'a [i32]>, Measure, f64)>);

impl Pool<'_> {
    pub fn new(search: &Fields) -> Self {
        Self(search.has("validation").then(|| {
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

pub fn criteria(criteria: &List) -> Vec<Request> {
    criteria.values().map(|fields| criterion(&fields.into())).collect()
}

pub fn goal(search: &Fields) -> Goal {
    Goal {
        nbest: search.count("nbest"),
        by_size: search.flag("by_size"),
        fixed: search.indices("fixed"),
        max_terms: search.count("max_terms"),
        max_rank: usize::MAX,
        deadline: None,
    }
}

pub fn path(search: &Fields) -> PathRequest {
    let as_step = |rules: Fields| StepRules {
        rows: rules.count("rows"),
        scale: rules.optional_number("scale"),
        is_gaussian: rules.flag("is_gaussian"),
        has_dispersion: rules.flag("has_dispersion"),
    };
    PathRequest {
        start: search.indices("start"),
        criterion: criterion(&search.fields("criterion")),
        rules: rules(search),
        caps_rank: search.flag("caps_rank"),
        as_step: search.has("as_step").then(|| as_step(search.fields("as_step"))),
        estimates: search.is_set("estimates"),
        signs: search.optional_reals("signs").unwrap_or_default().to_vec(),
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
        signs: Vec::new(),
    }
}

pub fn shrinkage<'a>(request: &Fields) -> Shrinkage<'a> {
    Shrinkage {
        alpha: request.number("alpha"),
        lambdas: request.reals("lambda"),
        fixed: request.indices("fixed"),
        factors: request.reals("factors"),
        signs: request.reals("signs"),
        folds: request.integers("folds"),
    }
}

pub fn index_lists(fields: &Fields, name: &str) -> Vec<Vec<usize>> {
    let read = |own: Robj| {
        own.as_integer_slice()
            .expect("indices are integers")
            .iter()
            .map(|&i| i as usize - 1)
            .collect()
    };
    fields.list(name).values().map(read).collect()
}

/// The fits that R has found for one survey.
pub fn fits(survey: Robj) -> Vec<Fit> {
    let survey = Fields::from(survey);
    let [rank, deviance, misfit] = ["rank", "deviance", "misfit"].map(|name| survey.reals(name));
    let fit = |i: usize| Fit {
        rank: rank[i] as usize,
        deviance: deviance[i],
        misfit: misfit[i],
        dispersion: 1.0,
        ..Fit::default()
    };
    (0..rank.len()).map(fit).collect()
}

pub fn score(name: &str) -> Score {
    match name {
        "calibration_intercept" => Score::CalibrationIntercept,
        "calibration_slope" => Score::CalibrationSlope,
        "gini" => Score::Gini,
        "actual_expected" => Score::ActualExpected,
        "concordance" => Score::Concordance,
        other => Score::Criterion(measure(other)),
    }
}

pub fn shaping<'a>(request: &Fields) -> Shaping<'a> {
    let candidate = |own: Robj| {
        let own = Fields::from(own);
        let form = match own.text("form").as_str() {
            "bands" => Form::Bands,
            "groups" => Form::Groups,
            _ => Form::Curves(
                own.list("bases")
                    .values()
                    .map(matrix)
                    .zip(own.reals("prices").iter().copied())
                    .collect(),
            ),
        };
        Candidate {
            codes: own.integers("codes"),
            bins: own.count("bins"),
            has_missing: own.flag("has_missing"),
            form,
            sign: own.number("sign"),
            is_fixed: own.flag("is_fixed"),
        }
    };
    let range = request.reals("range");
    Shaping {
        candidates: request.list("candidates").values().map(candidate).collect(),
        exposures: request.reals("exposures"),
        least: request.number("least"),
        has_gentle_link: request.flag("has_ratios"),
        range: (range[0], range[1]),
        least_dispersion: request.number("least_dispersion"),
        dispersion_share: request.number("dispersion_share"),
    }
}
