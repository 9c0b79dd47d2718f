use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// The link between a running job and its host: cancellation and a memory limit go in, and
/// progress comes out.
#[derive(Debug)]
pub struct Monitor {
    memory_limit: f64,
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Monitor {
    pub fn new(memory_limit: f64) -> Self {
        Self { memory_limit, cancelled: AtomicBool::new(false), done: AtomicUsize::new(0) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Every loop that can run for long calls this.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// The most doubles that a job may hold in one place.
    pub fn capacity(&self) -> f64 {
        self.memory_limit / 8.0
    }

    /// Refuses a job before it allocates room for this many doubles.
    pub fn reserve(&self, doubles: f64) -> Result<()> {
        let bytes = 8.0 * doubles;
        if bytes > self.memory_limit {
            return Err(Error::TooLarge { bytes });
        }
        Ok(())
    }

    pub fn advance(&self, count: usize) {
        self.done.fetch_add(count, Relaxed);
    }

    /// Counts a model of an exact search. Only one in 64 touches the shared counter, chosen by the
    /// last bits of its deviance, so the count is approximate.
    pub fn count_model(&self, deviance: f64) {
        if deviance.to_bits() % 64 == 1 {
            self.advance(64);
        }
    }

    /// The steps made, or the models visited.
    pub fn progress(&self) -> usize {
        self.done.load(Relaxed)
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new(f64::INFINITY)
    }
}
