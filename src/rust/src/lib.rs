//! The bridge between R and `varselr-core`: conversion, errors and interrupts, and no mathematics.

mod fields;
mod forest;
mod gate;
mod input;
mod output;
mod pool;
mod request;

use std::time::{Duration, Instant};

use extendr_api::prelude::*;
use rayon::prelude::*;
use varselr_core::Monitor;
use varselr_core::design::Terms;
use varselr_core::job::{self, Data};
use varselr_core::linalg::Summary;
use varselr_core::linalg::parallel::grain;
use varselr_core::linalg::triangle;
use varselr_core::search::subsets::Goal;

use crate::fields::Fields;
use crate::gate::{Host, describe, gate};
use crate::input::Input;
use crate::request::Pool;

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
        let summaries: Vec<Summary> = Host::new(host)
            .run_unless(columns.len() <= 8 * grain(count), |_| {
                Ok(columns.par_iter().with_min_len(grain(count)).map(scan).collect())
            })?;
        Ok(output::summaries(&summaries))
    })
}

/// Runs a job for each call, side by side. A call has a `design`, and a `request` that `read`
/// turns into the job. Each outcome is what `write` makes of the result, or an error.
fn run_calls<J, T: Send>(
    calls: List,
    host: List,
    read: impl Fn(Fields) -> J,
    write: impl Fn(&T, &Fields) -> List,
) -> Robj
where
    J: FnOnce(&Data, &Monitor) -> varselr_core::Result<T> + Send,
{
    gate(|| {
        let calls: Vec<Fields> = calls.values().map(Fields::from).collect();
        let ready = |call: &Fields| {
            let request = call.fields("request");
            // A search's first model is the one that may lack margins.
            let start = if request.has("start") { request.indices("start") } else { Vec::new() };
            (Input::new(call.list("design")), start, read(request))
        };
        let jobs: Vec<_> = calls.iter().map(ready).collect();
        let has_folds = |call: &Fields| {
            ["validation", "folds"].iter().any(|name| call.fields("request").has(name))
        };
        let is_quick = jobs.iter().all(|job| job.0.is_narrow_and_linear())
            && jobs.iter().map(|job| job.0.size()).sum::<usize>() <= 1000
            && !calls.iter().any(has_folds);
        let results: Vec<_> = Host::new(host).run_unless(is_quick, |monitor| {
            let run = |(input, start, job): (Input, Vec<usize>, J)| {
                input.with_data(&start, monitor, |data| job(data, monitor))
            };
            Ok(jobs.into_par_iter().with_max_len(1).map(run).collect())
        })?;
        let outcome = |(result, call): (varselr_core::Result<T>, &Fields)| {
            result.map_or_else(describe, |result| write(&result, call))
        };
        Ok(List::from_values(results.into_iter().zip(&calls).map(outcome)))
    })
}

#[extendr]
fn engine_path(calls: List, host: List) -> Robj {
    let read = |search: Fields| {
        let (request, pool) = (request::path(&search), Pool::new(&search));
        move |data: &Data, monitor: &Monitor| {
            pool.with_validation(monitor, |validation| {
                job::path(data, request, validation, monitor)
            })
        }
    };
    run_calls(calls, host, read, |result, _| output::path(result))
}

#[extendr]
fn engine_subsets(calls: List, host: List) -> Robj {
    let read = |search: Fields| {
        let [searched, reported] =
            ["searched", "reported"].map(|name| request::criteria(&search.list(name)));
        let (goal, pool) = (request::goal(&search), Pool::new(&search));
        let limit = Duration::try_from_secs_f64(search.number("time_limit")).ok();
        move |data: &Data, monitor: &Monitor| {
            let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
            pool.with_validation(monitor, |validation| {
                job::subsets(
                    data,
                    &searched,
                    &reported,
                    Goal { deadline, ..goal },
                    validation,
                    monitor,
                )
            })
        }
    };
    run_calls(calls, host, read, |result, call| {
        output::subsets(result, &call.fields("request").texts("labels"))
    })
}

#[extendr]
fn engine_assess(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let requests = request::criteria(&request.list("criteria"));
        move |data: &Data, monitor: &Monitor| job::assess(data, &requests, monitor)
    };
    run_calls(calls, host, read, |result, _| output::assessment(result))
}

#[extendr]
fn engine_screen(calls: List, host: List) -> Robj {
    let read = |rules: Fields| {
        let (estimates, rules) = (rules.is_set("estimates"), request::screening_rules(&rules));
        move |data: &Data, monitor: &Monitor| job::screen(data, &rules, estimates, monitor)
    };
    run_calls(calls, host, read, |result, _| output::screening(&result.0, &result.1))
}

#[extendr]
fn engine_penalized(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let request = request::shrinkage(&request);
        move |data: &Data, monitor: &Monitor| job::penalized(data, &request, monitor)
    };
    run_calls(calls, host, read, |result, _| output::penalized(result))
}

#[extendr]
fn engine_vif(calls: List, host: List) -> Robj {
    run_calls(calls, host, |_| job::vif, |result, _| output::inflations(result))
}

#[extendr]
fn engine_condition(calls: List, host: List) -> Robj {
    run_calls(calls, host, |_| job::condition, |result, _| output::conditioning(result))
}

#[extendr]
fn engine_estimate(calls: List, host: List) -> Robj {
    run_calls(calls, host, |_| job::estimate, |result, _| list!(model = output::estimates(result)))
}

#[extendr]
fn engine_infer(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let has_covariance = request.is_set("covariance");
        let groups = request.has("groups").then(|| {
            Vec::from_iter(request.indices("groups").into_iter().map(|group| group as u32))
        });
        move |data: &Data, monitor: &Monitor| {
            job::infer(data, has_covariance, groups.as_deref(), monitor)
        }
    };
    run_calls(calls, host, read, |result, _| output::inference(result))
}

#[extendr]
fn engine_profile(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let (places, rise) = (request.indices("places"), request.number("rise"));
        move |data: &Data, monitor: &Monitor| job::profile(data, &places, rise, monitor)
    };
    run_calls(calls, host, read, |result, _| {
        list!(limits = output::doubles(result, |&limit| limit))
    })
}

// The linear predictor of the model with these `terms`, in the design's rows.
#[extendr]
fn engine_predict(design: List, terms: &[i32], coefficients: &[f64], host: List) -> Robj {
    gate(|| {
        let (input, terms) =
            (Input::new(design), Vec::from_iter(terms.iter().map(|&term| term as usize - 1)));
        let job = |monitor: &Monitor| {
            input.with_data(&terms, monitor, |data| {
                job::predict(data, &terms, coefficients, monitor)
            })
        };
        let eta = Host::new(host).run_unless(input.size() < 40_000, job)?;
        Ok(list!(eta = output::doubles(&eta, |&value| value)))
    })
}

#[extendr]
fn engine_coding(calls: List, host: List) -> Robj {
    let job =
        |data: &Data, _: &Monitor| Ok((data.layout.coding(&data.layout.terms.all()), data.arity()));
    run_calls(calls, host, |_| job, |result, _| output::coding(&result.0, result.1))
}

#[extendr]
fn engine_test_terms(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let estimates = request.is_set("estimates");
        move |data: &Data, monitor: &Monitor| job::test_terms(data, estimates, monitor)
    };
    run_calls(calls, host, read, |result, _| output::term_tests(result))
}

#[extendr]
fn engine_chunk(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let split = job::Split {
            count: request.count("count"),
            ids: request.get("ids").as_integer_slice(),
            seed: request.count("seed") as u64,
        };
        move |data: &Data, monitor: &Monitor| job::compress_chunk(data, &split, monitor)
    };
    run_calls(calls, host, read, |result, _| output::chunk(result))
}

// For each list of matrices, the triangular factor of all their rows.
#[extendr]
fn engine_triangles(stacks: List, host: List) -> Robj {
    gate(|| {
        let read = |stack: Robj| -> Vec<_> {
            stack.as_list().expect("a stack is a list").values().map(input::matrix).collect()
        };
        let stacks: Vec<_> = stacks.values().map(read).collect();
        let triangles: Vec<_> = Host::new(host)
            .run(|_| Ok(stacks.par_iter().map(|parts| triangle(parts)).collect()))?;
        Ok(List::from_values(triangles.iter().map(output::matrix)))
    })
}

#[extendr]
fn engine_forest(forest: List, trial: List, host: List) -> Robj {
    gate(|| {
        let (forest, trial) = (forest::forest(&forest.into()), forest::trial(&trial.into()));
        Ok(forest::importance(&Host::new(host).run(|monitor| forest.importance(&trial, monitor))?))
    })
}

#[extendr]
fn engine_cores() -> i32 {
    pool::available_threads() as i32
}

#[extendr]
fn engine_score(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let scores = Vec::from_iter(request.texts("names").iter().map(|name| request::score(name)));
        let (exposures, threshold) =
            (request.optional_reals("exposures"), request.number("threshold"));
        move |data: &Data, monitor: &Monitor| {
            job::score(data, &scores, exposures, threshold, monitor)
        }
    };
    run_calls(calls, host, read, |values, _| {
        list!(values = output::doubles(values, |&value| value))
    })
}

#[extendr]
fn engine_listed(search: List, host: List) -> Robj {
    gate(|| {
        let search = Fields::from(search);
        let (terms, request) =
            (Terms::new(request::index_lists(&search, "members")), request::path(&search));
        let surveys = Vec::from_iter(search.list("surveys").values().map(request::fits));
        Ok(output::path(
            &Host::new(host)
                .run_unless(true, |monitor| job::listed(&terms, &request, &surveys, monitor))?,
        ))
    })
}

#[extendr]
fn engine_shape(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let request = request::shaping(&request);
        move |data: &Data, monitor: &Monitor| job::shape(data, &request, monitor)
    };
    run_calls(calls, host, read, |result, _| output::shapes(result))
}

#[extendr]
fn engine_pairs(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let (model, coefficients) = (request.indices("start"), request.reals("coefficients"));
        move |data: &Data, monitor: &Monitor| job::score_tests(data, &model, coefficients, monitor)
    };
    run_calls(calls, host, read, |result, _| output::pair_tests(result))
}

#[extendr]
fn engine_average(calls: List, host: List) -> Robj {
    let read = |request: Fields| {
        let models = Vec::from_iter(
            request::index_lists(&request, "models")
                .into_iter()
                .zip(request.reals("weights").iter().copied()),
        );
        let has_dispersion = request.flag("has_dispersion");
        move |data: &Data, monitor: &Monitor| job::average(data, &models, has_dispersion, monitor)
    };
    run_calls(calls, host, read, |result, _| {
        let moments = result.as_deref().unwrap_or_default();
        list!(
            is_settled = result.is_some(),
            means = output::doubles(moments, |own| own.0),
            variances = output::doubles(moments, |own| own.1)
        )
    })
}

extendr_module! {
    mod varselr;
    fn engine_scan;
    fn engine_path;
    fn engine_subsets;
    fn engine_assess;
    fn engine_screen;
    fn engine_penalized;
    fn engine_vif;
    fn engine_condition;
    fn engine_estimate;
    fn engine_coding;
    fn engine_test_terms;
    fn engine_chunk;
    fn engine_triangles;
    fn engine_forest;
    fn engine_score; fn engine_listed; fn engine_shape; fn engine_pairs; fn engine_average;
    fn engine_predict;
    fn engine_infer;
    fn engine_profile;
    fn engine_cores;
}
