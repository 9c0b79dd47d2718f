//! Reads the designs that R sends. R has checked them, so a surprise here is a bug.

use std::ffi::c_void;

use extendr_api::prelude::{List, Rinternals, Robj};
use extendr_api::{AsTypedSlice, Attributes, GetSexp, Length};
use varselr_core::design::{Layout, Rows, Terms, Values, Variable};
use varselr_core::job::{Data, RowSummary};
use varselr_core::linalg::MatRef;
use varselr_core::linalg::Summary;
use varselr_core::model::glm::{Control, Distribution, Family, Glm, Link, Pooled};
use varselr_core::model::{Cox, Multinomial, Ordinal, Specification};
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
    if value.inherits("vs_sparse") {
        let at = value.get_attrib("at").and_then(|at| at.as_integer_slice());
        return vec![Values::Sparse(at.expect("it has rows"), reals(value).unwrap_or_default())];
    }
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
    extras: Vec<&'a [f64]>,
    likelihood: Option<Box<dyn Specification>>,
    stored: Option<RowSummary<'a>>,
}

impl Input<'_> {
    pub fn new(design: List) -> Self {
        let design = Fields::from(design);
        let (count, contrasts) = (design.count("count"), design.list("contrasts"));
        let scan = design.has("scan").then(|| design.fields("scan"));
        let scan = scan.map(|scan| ["min", "max", "sum"].map(|name| scan.reals(name)));
        // The scan may be of more rows than are in use, and only its mean counts.
        let share = design.number("size") / design.optional_number("scanned").unwrap_or(1.0);
        let variable = |(index, (column, &levels)): (usize, (Robj, &i32))| match levels {
            0 => Variable::Numeric(
                numeric(&column, count),
                scan.map(|[min, max, sum]| Summary {
                    min: min[index],
                    max: max[index],
                    sum: sum[index] * share,
                }),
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
            response: design.optional_reals("response").unwrap_or_default(),
            weights: design.optional_reals("weights"),
            offset: design.optional_reals("offset"),
            extras: design
                .optional_list("extras")
                .map(|own| reals(&own).expect("extras are numbers"))
                .collect(),
            tolerance: design.optional_number("tol").unwrap_or_default(),
            full_likelihood: design.is_set("full_likelihood"),
            likelihood: design.has("likelihood").then(|| likelihood(&design.fields("likelihood"))),
            stored: design.has("stored").then(|| stored(&design.fields("stored"))),
        }
    }

    pub fn size(&self) -> usize {
        self.rows.count()
    }

    /// Whether even a search of every subset is brief, on few rows.
    pub fn is_narrow_and_linear(&self) -> bool {
        let width = |&variable: &usize| match &self.variables[variable] {
            Variable::Numeric(columns, _) => columns.len() as f64,
            Variable::Factor { levels, .. } => *levels as f64,
        };
        let columns: f64 =
            self.terms.iter().map(|term| term.iter().map(width).product::<f64>()).sum();
        self.likelihood.is_none() && self.stored.is_none() && columns <= 16.0
    }

    /// `start` is a model that may lack margins.
    pub fn with_data<T>(
        &self,
        start: &[usize],
        monitor: &Monitor,
        job: impl FnOnce(&Data) -> Result<T>,
    ) -> Result<T> {
        let Self { response, weights, offset, tolerance, full_likelihood, .. } = *self;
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
            extras: &self.extras,
            likelihood: self.likelihood.as_deref(),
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

fn stored<'a>(fields: &Fields) -> RowSummary<'a> {
    let widths = fields.integers("widths").iter().map(|&width| width as usize);
    RowSummary {
        whole: matrix(fields.get("whole")),
        folds: fields.list("folds").values().map(matrix).collect(),
        shifts: fields.reals("shifts"),
        terms: fields.indices("firsts").into_iter().zip(widths).collect(),
        rows: fields.count("rows"),
        log_weights: fields.number("log_weights"),
    }
}

pub fn likelihood(fields: &Fields) -> Box<dyn Specification> {
    match fields.text("kind").as_str() {
        "glm" => Box::new(glm(fields)),
        "cox" => Box::new(Cox { is_efron: fields.text("ties") == "efron" }),
        "ordinal" => Box::new(Ordinal { classes: fields.count("classes") }),
        "multinomial" => Box::new(Multinomial { classes: fields.count("classes") }),
        other => panic!("unknown kind of model {other}"),
    }
}

fn glm(fields: &Fields) -> Glm {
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
    Glm {
        family: Family { distribution, link },
        null_intercept: fields.number("null_intercept"),
        control: Control { epsilon: fields.number("epsilon"), iterations: fields.count("maxit") },
        has_likelihood: fields.flag("has_likelihood"),
        has_dispersion: fields.flag("has_dispersion"),
        estimates_theta: fields.flag("estimates_theta"),
        pooled: fields.has("pooled").then(|| fields.fields("pooled")).map(|own| Pooled {
            cases: own.count("cases"),
            deviance: own.number("deviance"),
            misfit: own.number("misfit"),
        }),
    }
}
