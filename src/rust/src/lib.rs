//! The bridge between R and `varselr-core`: conversion, errors and interrupts, and no mathematics.

mod fields;
mod gate;
mod input;
mod output;
mod pool;

use extendr_api::prelude::*;
use rayon::prelude::*;
use varselr_core::design::Summary;
use varselr_core::job::{self, Data};
use varselr_core::linalg::parallel::grain;
use varselr_core::Monitor;

use crate::fields::Fields;
use crate::gate::{gate, Host};
use crate::input::{Input, Pool};

// The smallest value, the largest and the sum of each numeric vector or matrix.
#[extendr]
fn engine_scan(columns: List, rows: Robj, count: usize, host: List) -> Robj {
    gate(|| {
        let columns: Vec<_> =
            columns.values().map(|column| input::numeric(&column, count)).collect();
        let rows = input::rows(&rows, count);
        let scan = |parts: &Vec<_>| {
            parts.iter().map(|&x| rows.summarise(&[x])).fold(Summary::EMPTY, Summary::merge)
        };
        // Waking the workers takes longer than a small scan.
        let summaries: Vec<Summary> = if columns.len() <= 8 * grain(count) {
            columns.iter().map(scan).collect()
        } else {
            Host::new(host)
                .run(|_| Ok(columns.par_iter().with_min_len(grain(count)).map(scan).collect()))?
        };
        Ok(output::summaries(&summaries))
    })
}

/// Runs a job on a design. See [`Input::with_data`] for `start`.
fn run<T: Send>(
    design: List,
    start: &[usize],
    host: List,
    job: impl FnOnce(&Data, &Monitor) -> varselr_core::Result<T> + Send,
) -> varselr_core::Result<T> {
    let input = Input::new(design);
    Host::new(host).run(|monitor| input.with_data(start, monitor, |data| job(data, monitor)))
}

#[extendr]
fn engine_path(design: List, search: List, host: List) -> Robj {
    gate(|| {
        let search = Fields::from(search);
        let (start, rules, pool) =
            (search.indices("start"), input::rules(&search), Pool::new(&search));
        let (request, caps_rank) =
            (input::request(&search.fields("criterion")), search.flag("caps_rank"));
        let result = run(design, &start, host, |data, monitor| {
            pool.with_validation(monitor, |validation| {
                job::path(data, &start, request, rules, caps_rank, validation, monitor)
            })
        })?;
        Ok(output::path(&result))
    })
}

#[extendr]
fn engine_assess(design: List, criteria: List, host: List) -> Robj {
    gate(|| {
        let requests = input::requests(&criteria);
        Ok(output::assessment(&run(design, &[], host, |data, monitor| {
            job::assess(data, &requests, monitor)
        })?))
    })
}

#[extendr]
fn engine_vif(design: List, host: List) -> Robj {
    gate(|| Ok(output::inflations(&run(design, &[], host, job::vif)?)))
}

#[extendr]
fn engine_subsets(design: List, search: List, labels: Vec<String>, host: List) -> Robj {
    gate(|| {
        let search = Fields::from(search);
        let [searched, reported] =
            ["searched", "reported"].map(|name| input::requests(&search.list(name)));
        let (goal, pool) = (input::goal(&search), Pool::new(&search));
        let result = run(design, &[], host, |data, monitor| {
            pool.with_validation(monitor, |validation| {
                job::subsets(data, &searched, &reported, goal, validation, monitor)
            })
        })?;
        Ok(output::subsets(&result, &labels))
    })
}

#[extendr]
fn engine_screen(design: List, rules: List, host: List) -> Robj {
    gate(|| {
        let rules = input::screening_rules(&rules.into());
        Ok(output::screening(&run(design, &[], host, |data, monitor| {
            job::screen(data, &rules, monitor)
        })?))
    })
}

#[extendr]
fn engine_condition(design: List, host: List) -> Robj {
    gate(|| Ok(output::conditioning(&run(design, &[], host, job::condition)?)))
}

// The named measures of `predicted` against `observed`, as a search computes them.
#[extendr]
fn engine_measure(
    observed: &[f64],
    predicted: &[f64],
    names: Vec<String>,
    threshold: f64,
) -> Vec<f64> {
    names.iter().map(|name| input::measure(name).of(observed, predicted, threshold)).collect()
}

extendr_module! {
    mod varselr;
    fn engine_scan;
    fn engine_path;
    fn engine_assess;
    fn engine_vif;
 fn engine_screen;
 fn engine_condition;
 fn engine_measure;
 fn engine_subsets;
}
