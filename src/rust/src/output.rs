//! Turns results into R lists of columns. Terms are numbered from 1.

use std::ffi::{c_int, c_void};

use extendr_api::GetSexp;
use extendr_api::prelude::{
    CanBeNA, Doubles, Integers, List, Logicals, RMatrix, Robj, Strings, list,
};
use varselr_core::criterion::Criterion;
use varselr_core::design::Coding;
use varselr_core::job::{
    Assessment, Chunk, Conditioning, Estimates, Inference, Inflations, PathResult, PenalizedPath,
    Ranking, Subsets, TermTests,
};
use varselr_core::linalg::Mat;
use varselr_core::linalg::Summary;
use varselr_core::model::{Arity, Health};
use varselr_core::screening::{Finding, Reason, Screening};
use varselr_core::search::stepwise::Stop;
use varselr_core::search::subsets::Entry;
use varselr_core::shape::Shape;

pub fn one_based(indices: &[usize]) -> Integers {
    integers(indices, |&index| index as i32 + 1)
}

fn integers<T>(items: &[T], value: impl Fn(&T) -> i32) -> Integers {
    let mut out = Integers::new(items.len());
    out.iter_mut().zip(items).for_each(|(slot, item)| *slot = value(item).into());
    out
}

/// NaN becomes `NA`.
pub fn doubles<T>(items: &[T], value: impl Fn(&T) -> f64) -> Doubles {
    let (mut out, missing) = (Doubles::new(items.len()), f64::na());
    let or_missing = |x: f64| if x.is_nan() { missing } else { x };
    out.iter_mut().zip(items).for_each(|(slot, item)| *slot = or_missing(value(item)).into());
    out
}

fn logicals<T>(items: &[T], value: impl Fn(&T) -> bool) -> Logicals {
    let mut out = Logicals::new(items.len());
    out.iter_mut().zip(items).for_each(|(slot, item)| *slot = value(item).into());
    out
}

pub fn matrix(values: &Mat<f64>) -> Robj {
    RMatrix::new_matrix(values.nrows(), values.ncols(), |i, j| values[(i, j)]).into()
}

fn optional(value: Option<impl Into<Robj>>) -> Robj {
    value.map_or_else(|| ().into(), Into::into)
}

pub fn summaries(summaries: &[Summary]) -> List {
    list!(
        min = doubles(summaries, |s| s.min),
        max = doubles(summaries, |s| s.max),
        sum = doubles(summaries, |s| s.sum)
    )
}

fn health(health: &Health) -> List {
    list!(
        perfect = health.is_perfect,
        nearly_aliased = one_based(&health.nearly_aliased),
        separating = one_based(&health.separating),
        unconverged = optional(health.unconverged.as_deref().map(one_based)),
        at_edge = health.is_at_edge,
        theta = optional(health.theta)
    )
}

pub fn path(result: &PathResult) -> List {
    let (visits, considered, contrary) =
        (&result.path.visits, &result.path.considered, &result.path.contrary);
    list!(
        visits = list!(
            term = integers(visits, |v| v.step.map_or(i32::MIN, |step| step.term() as i32 + 1)),
            is_drop = logicals(visits, |v| v.step.is_some_and(|step| step.is_drop())),
            rank = integers(visits, |v| v.fit.rank as i32),
            deviance = doubles(visits, |v| v.fit.deviance),
            dispersion = doubles(visits, |v| v.fit.dispersion),
            unscored = integers(visits, |v| v.fit.unscored as i32),
            one_sided = logicals(visits, |v| v.fit.is_one_sided),
            value = doubles(visits, |v| v.value)
        ),
        considered = list!(
            step = integers(considered, |c| c.round as i32),
            term = integers(considered, |c| c.term as i32 + 1),
            is_drop = logicals(considered, |c| c.is_drop),
            df = integers(considered, |c| c.df.abs()),
            deviance = doubles(considered, |c| c.deviance),
            value = doubles(considered, |c| c.value)
        ),
        terms = one_based(&result.path.terms),
        contrary = list!(
            term = integers(contrary, |c| c.0.term() as i32 + 1),
            is_drop = logicals(contrary, |c| c.0.is_drop()),
            culprit = integers(contrary, |c| c.1 as i32 + 1)
        ),
        stop = match result.path.stop {
            Stop::NoImprovement => "no_improvement",
            Stop::NoMoves => "no_moves",
            Stop::Target => "target",
            Stop::MaxTerms => "max_terms",
            Stop::MaxRank => "max_rank",
            Stop::MaxSteps => "max_steps",
            Stop::Refuted => "refuted",
        },
        scale = optional(result.scale),
        max_rank = result.max_rank as f64,
        model = estimates(&result.estimates),
        health = health(&result.health)
    )
}

pub fn assessment(result: &Assessment) -> List {
    list!(
        rank = result.fit.rank as i32,
        deviance = result.fit.deviance,
        unscored = result.fit.unscored as i32,
        full_misfit = result.full_misfit,
        null_deviance = result.null_deviance,
        dispersion = result.dispersion,
        values = doubles(&result.values, |&value| value),
        health = health(&result.health)
    )
}

pub fn inflations(result: &Inflations) -> List {
    list!(
        df = integers(&result.terms, |term| term.df as i32),
        log_vif = doubles(&result.terms, |term| term.log_vif),
        dependencies = List::from_values(result.dependencies.iter().map(|terms| one_based(terms))),
        health = health(&result.health)
    )
}

pub fn subsets(result: &Subsets, labels: &[String]) -> List {
    let rankings = result.rankings.iter().map(|own| ranking(own, &result.reported, labels));
    list!(rankings = List::from_values(rankings), null_deviance = result.null_deviance)
}

/// extendr protects each string that it makes, which is slow for a million of them.
fn model_labels(entries: &[Entry], labels: &[String]) -> Strings {
    const UTF8: c_int = 1;
    unsafe extern "C" {
        fn Rf_mkCharLenCE(text: *const u8, length: c_int, encoding: c_int) -> *mut c_void;
        fn SET_STRING_ELT(strings: *mut c_void, index: isize, string: *mut c_void);
    }
    let (out, mut text) = (Strings::new(entries.len()), String::new());
    for (index, entry) in entries.iter().enumerate() {
        text.clear();
        entry.terms.iter().for_each(|&term| text.extend([" + ", &labels[term]]));
        let label = text.get(" + ".len()..).unwrap_or("1");
        // SAFETY: this is R's thread, `out` is protected, and the string is stored at once.
        unsafe {
            SET_STRING_ELT(
                out.get().cast(),
                index as isize,
                Rf_mkCharLenCE(label.as_ptr(), label.len() as c_int, UTF8),
            )
        };
    }
    out
}

fn ranking(ranking: &Ranking, reported: &[Option<Criterion>], labels: &[String]) -> List {
    let entries = &ranking.entries;
    let values = |criterion: &Option<Criterion>| {
        doubles(entries, |e| criterion.map_or(f64::NAN, |c| c.flip(c.loss(&e.fit, e.terms.len()))))
    };
    let featured = ranking.featured();
    list!(
        n_terms = integers(entries, |e| e.terms.len() as i32),
        rank = integers(entries, |e| e.fit.rank as i32),
        model = model_labels(entries, labels),
        deviance = doubles(entries, |e| e.fit.deviance),
        press = doubles(entries, |e| e.fit.measure),
        value = values(&Some(ranking.criterion)),
        reported = List::from_values(reported.iter().map(values)),
        featured = one_based(&featured),
        terms = List::from_values(featured.iter().map(|&row| one_based(&entries[row].terms))),
        scale = optional(ranking.criterion.scale),
        gap = optional(ranking.gap),
        one_sided = featured.first().is_some_and(|&row| entries[row].fit.is_one_sided),
        best = estimates(&ranking.estimates),
        health = health(&ranking.health)
    )
}

fn findings(findings: &[Finding]) -> List {
    let reason = |finding: &Finding| match finding.reason {
        Reason::Aliased => "aliased",
        Reason::Correlation => "correlation",
        Reason::Vif => "vif",
        Reason::Hierarchy => "hierarchy",
    };
    list!(
        term = integers(findings, |f| f.term as i32 + 1),
        reason = Strings::from_values(findings.iter().map(reason)),
        partner = integers(findings, |f| f.partner.map_or(i32::MIN, |term| term as i32 + 1)),
        value = doubles(findings, |f| f.value)
    )
}

pub fn screening(result: &Screening, model: &Option<Estimates>) -> List {
    list!(
        model = estimates(model),
        removals = findings(&result.removals),
        tolerated = findings(&result.tolerated),
        correlations = matrix(&result.correlations)
    )
}

pub fn conditioning(result: &Conditioning) -> List {
    let column = |j: usize| doubles(result.proportions.col_as_slice(j), |&share| share);
    list!(
        singular_values = doubles(&result.singular_values, |&value| value),
        proportions = List::from_values((0..result.proportions.ncols()).map(column))
    )
}

pub fn coding(coding: &Coding, arity: Arity) -> List {
    list!(
        each = arity.each as i32,
        own = arity.own as i32,
        widths = integers(&coding.widths, |&width| width as i32),
        dummies = logicals(&coding.dummies, |&flag| flag)
    )
}

pub fn estimates(result: &Option<Estimates>) -> Robj {
    optional(result.as_ref().map(|result| {
        list!(
            terms = one_based(&result.terms),
            coefficients = doubles(&result.coefficients, |&value| value),
            coding = coding(&result.coding, result.arity),
            rank = result.fit.rank as i32,
            deviance = result.fit.deviance,
            pearson = result.pearson,
            health = health(&result.health)
        )
    }))
}

pub fn inference(result: &Inference) -> List {
    list!(
        variances = doubles(&result.variances, |&value| value),
        covariance = matrix(&result.covariance),
        dispersion = result.dispersion,
        null_deviance = result.null_deviance,
        misfit = result.misfit
    )
}

pub fn term_tests(result: &TermTests) -> List {
    list!(
        rank = result.rank as i32,
        df = integers(&result.terms, |test| test.df as i32),
        model = estimates(&result.estimates),
        deviance = doubles(&result.terms, |test| test.deviance),
        pearson = result.pearson,
        health = health(&result.health)
    )
}

pub fn penalized(path: &PenalizedPath) -> List {
    list!(
        lambda = doubles(&path.lambdas, |&lambda| lambda),
        cv_error = doubles(&path.errors, |error| error.0),
        cv_se = doubles(&path.errors, |error| error.1),
        paired_se = doubles(&path.paired_errors, |&error| error),
        deviance = doubles(&path.deviances, |&deviance| deviance),
        converged = logicals(&path.converged, |&flag| flag),
        coding = coding(&path.coding, path.arity),
        columns = one_based(&path.columns),
        coefficients = matrix(&path.coefficients),
        terms = one_based(&path.terms),
        sizes = matrix(&path.sizes)
    )
}

pub fn chunk(chunk: &Chunk) -> List {
    list!(
        folds = List::from_values(chunk.folds.iter().map(matrix)),
        shifts = doubles(&chunk.shifts, |&shift| shift)
    )
}

pub fn shapes(shapes: &[(Shape, Vec<f64>)]) -> List {
    let one = |(shape, shares): &(Shape, Vec<f64>)| {
        list!(
            kept = shape.is_kept,
            shares = doubles(shares, |&share| share),
            groups = one_based(&shape.groups),
            curve = shape.curve as i32 + 1
        )
    };
    list!(shapes = List::from_values(shapes.iter().map(one)))
}

pub fn pair_tests(tests: &[(usize, f64)]) -> List {
    list!(df = integers(tests, |test| test.0 as i32), statistic = doubles(tests, |test| test.1))
}
