//! Runs a job on the workers while R's thread looks for interrupts, and returns errors as data.
//! R never jumps over a Rust frame, and no text from users passes through here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use extendr_api::Conversions;
use extendr_api::prelude::{Function, List, Robj, list, pairlist};
use varselr_core::{Error, Monitor, Result};

use crate::fields::Fields;
use crate::output::one_based;
use crate::pool::{enlist_this_thread, pool};

pub struct Host {
    threads: usize,
    memory_limit: f64,
    /// Called with the work done, while a job lasts. It says whether to carry on.
    tick: Function,
}

impl Host {
    pub fn new(host: List) -> Self {
        let host = Fields::from(host);

        Self {
            threads: host.count("threads"),
            memory_limit: host.number("memory_limit"),
            tick: host.get("tick").as_function().expect("`tick` is a function"),
        }
    }

    /// A job that `is_quick` stays on R's thread, as waking the workers would take longer.
    pub fn run_unless<T: Send>(
        &self,
        is_quick: bool,
        job: impl FnOnce(&Monitor) -> Result<T> + Send,
    ) -> Result<T> {
        if !is_quick {
            return self.run(job);
        }
        enlist_this_thread();
        job(&Monitor::new(self.memory_limit))
    }

    pub fn run<T: Send>(&self, job: impl FnOnce(&Monitor) -> Result<T> + Send) -> Result<T> {
        let monitor = &Monitor::new(self.memory_limit);
        let (sender, receiver) = channel();
        let outcome = pool(self.threads).in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(job(monitor))));
            loop {
                match receiver.recv_timeout(Duration::from_millis(100)) {
                    Err(RecvTimeoutError::Timeout) => self.attend(monitor),
                    outcome => break outcome,
                }
            }
        });
        // An interrupt that came as the job finished must not be lost.
        monitor.check()?;
        outcome.expect("the scope passes on a job's panic")
    }

    fn attend(&self, monitor: &Monitor) {
        let answer = self.tick.call(pairlist!(monitor.progress() as f64));
        if !answer.is_ok_and(|carries_on| carries_on.as_bool() == Some(true)) {
            monitor.cancel();
        }
    }
}

/// The result of `body`, or a list whose `error` names what went wrong.
pub fn gate(body: impl FnOnce() -> Result<List>) -> Robj {
    let outcome = catch_unwind(AssertUnwindSafe(body)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        list!(
            error = "internal",
            detail = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("")
        )
    });
    outcome.and_then(|result| result.map_err(describe)).unwrap_or_else(|error| error).into()
}

pub fn describe(error: Error) -> List {
    match error {
        Error::Cancelled => list!(error = "cancelled"),
        Error::TooLarge { bytes } => list!(error = "too_large", bytes = bytes),
        Error::TooManyModels { models, most } => {
            list!(error = "too_many_models", models = models, most = most)
        }
        Error::TooManyToValidate { models, most } => {
            list!(error = "too_many_to_validate", models = models, most = most)
        }
        Error::TermOverflow { term } => list!(error = "term_overflow", terms = one_based(&[term])),
        Error::ResponseRange => list!(error = "response_range"),
        Error::Saturated { rank, rows } => {
            list!(error = "saturated", rank = rank as i32, rows = rows as i32)
        }
        Error::Unfitted { current, deviance, models } => list!(
            error = "unfitted",
            terms = one_based(&current),
            deviance = deviance,
            models = List::from_values(models.iter().map(|terms| one_based(terms)))
        ),
        Error::NoVariance => list!(error = "no_variance"),
        Error::InvalidStart { terms } => list!(error = "invalid_start", terms = one_based(&terms)),
    }
}
