//! The worker threads, which are kept between calls.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The pool, and the process that started it.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

pub fn pool(threads: usize) -> Arc<ThreadPool> {
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // A forked child inherits the pool but not its threads, so it must neither use nor stop them.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    slot.take_if(|(_, pool)| pool.current_num_threads() != threads);
    let start = || {
        let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
        (process, Arc::new(builder.build().expect("threads can be started")))
    };
    slot.get_or_insert_with(start).1.clone()
}

/// Makes R's thread a pool of one, so that the core's parallel loops can run on it.
pub fn enlist_this_thread() {
    static OWN: LazyLock<ThreadPool> = LazyLock::new(|| {
        let builder = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        builder.build().expect("R's thread is in no other pool")
    });
    LazyLock::force(&OWN);
}

pub fn available_threads() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
