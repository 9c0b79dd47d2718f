# Tasks that run here, or on the workers of the user's `future` plan.

worker_count <- function() {
  has_plan <- isNamespaceLoaded("future") && !inherits(future::plan(), "sequential")
  # A scheduler reports unlimited workers.
  if (has_plan) min(future::nbrOfWorkers(), 100) else 0
}

# Passes `work(task, shared)` for each of `tasks`, in order, to `collect`. `work` must be one of
# the package's functions, so that nothing else travels with it. `sizes` measure the progress.
run_tasks <- function(tasks, work, shared, collect, title, sizes = rep(1, length(tasks))) {
  if (length(tasks) == 1 && worker_count() == 0) {
    return(collect(work(tasks[[1]], shared)))
  }
  bar <- cli::cli_progress_bar(title, total = sum(sizes))
  done <- 0
  finish <- function(result) {
    collect(result)
    done <<- done + 1
    cli::cli_progress_update(sizes[[done]], id = bar)
  }
  if (worker_count() == 0) {
    for (task in tasks) {
      finish(work(task, shared))
    }
    return(invisible())
  }
  settings <- list(varselr.max_memory = memory_limit(), contrasts = getOption("contrasts"))
  running <- list()
  finish_first <- function() {
    finish(with_context(future::value(running[[1]]), "worker", "A worker failed."))
    running <<- running[-1]
  }
  for (task in tasks) {
    globals <- list(
      run = run_on_worker,
      work = work,
      task = task,
      shared = shared,
      settings = settings
    )
    running[[length(running) + 1]] <- future::future(
      quote(run(work, task, shared, settings)),
      substitute = FALSE,
      globals = globals,

      seed = NULL
    )
    while (length(running) > 0 && future::resolved(running[[1]])) {
      finish_first()
    }
  }
  while (length(running) > 0) {
    finish_first()
  }
}

# `future` tells each worker how many cores are its own.
run_on_worker <- function(work, task, shared, settings) {
  threads <- min(future::availableCores(), thread_count())
  rlang::with_options(work(task, shared), !!!settings, varselr.threads = unname(threads))
}

draw_seeds <- function(count) sample.int(.Machine$integer.max, count)

# A seed means the same on every worker, and leaves the session's own stream as it was.
with_seed <- function(seed, expr) {
  old <- globalenv()$.Random.seed
  on.exit(
    if (is.null(old)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      rlang::env_poke(globalenv(), ".Random.seed", old)
    }
  )
  set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
  expr
}
