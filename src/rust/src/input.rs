//! Reads the designs that `R/engine.R` sends. R has checked them, so a surprise here is a bug.

use std::ffi::c_void;

use extendr_api::prelude::{List, Rinternals, Robj};
use extendr_api::{AsTypedSlice, GetSexp, Length};
use varselr_core::design::{Layout, Rows, Summary, Terms, Values, Variable};
use varselr_core::job::{Data, GlmData, Stored};
use varselr_core::linalg::MatRef;
use varselr_core::model::glm::{Control, Distribution, Family, Link, Options};
use varselr_core::{Monitor, Result};

use crate::fields::Fields;

/// Reads a vector that another library holds, such as Arrow, without making R copy it.
fn reals<'a>(value: &Robj) -> Option<&'a [f64]> {
    unsafe extern "C" {
        fn REAL_OR_NULL(vector: *mut c_void) -> *const f64;
    }
    // SAFETY: this is R's thread, and the vector holds doubles and outlives the call.
    let borrowed = value.is_real().then(|| unsafe {
        let first = REAL_OR_NULL(value.get().cast());
        (!first.is_null() && value.len() > 0)
            .then(|| std::slice::from_raw_parts(first, value.len()))
    });
    borrowed.flatten().or_else(|| value.as_typed_slice())
}

/// The columns of a numeric vector or matrix with `count` rows.
pub fn numeric<'a>(value: &Robj, count: usize) -> Vec<Values<'a>> {
    match reals(value) {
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
    stored: Option<Stored<'a>>,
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
            glm: design.has("glm").then(|| glm(&design.fields("glm"))),
            stored: design.has("stored").then(|| stored(&design.fields("stored"))),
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
            rows: self
                .stored
                .as_ref()
                .map_or_else(|| self.rows.clone(), |stored| Rows::All(stored.rows)),
            stored: self.stored.as_ref(),
            response,
            weights,
            offset,
            tolerance,
            full_likelihood,
            glm,
        })
    }
}

pub fn matrix<'a>(value: Robj) -> MatRef<'a, f64> {
    let values: &[f64] = if value.nrows() == 0 {
        &[]
    } else {
        value.as_typed_slice().expect("a matrix holds doubles")
    };
    MatRef::from_column_major_slice(values, value.nrows(), value.ncols())
}

fn stored<'a>(fields: &Fields) -> Stored<'a> {
    let widths = fields.integers("widths").iter().map(|&width| width as usize);
    Stored {
        whole: matrix(fields.get("whole")),
        folds: fields.list("folds").values().map(matrix).collect(),
        shifts: fields.reals("shifts"),
        terms: fields.indices("firsts").into_iter().zip(widths).collect(),
        rows: fields.count("rows"),
        log_weights: fields.number("log_weights"),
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
            tracks_dispersion: false,
            is_final: false,
            has_dispersion: fields.flag("has_dispersion"),
        },
        has_likelihood: fields.flag("has_likelihood"),
    }
}
