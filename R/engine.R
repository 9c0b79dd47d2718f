# The only file that calls Rust.

scan_columns <- function(columns, rows, count) run_engine(engine_scan, columns, rows, count)

measure_accuracy <- function(
  observed,
  predicted,
  names,
  threshold,
  weights = rep(1, length(observed))
) {
  engine_measure(as.double(observed), as.double(predicted), weights, names, as.double(threshold))
}

permute_in_forest <- function(forest, trial) run_engine(engine_forest, forest, trial, unit = "tree")

merge_triangles <- function(stacks) run_engine(engine_triangles, stacks)

run_job <- function(job, design, request = list()) {
  call <- list(design = design, request = request)
  job_result(run_jobs(job, list(call))[[1]], design$labels)
}

# Runs `calls`, each a `design` and a `request`, side by side. One that fails stops no other.
run_jobs <- function(job, calls) {
  routine <- switch(
    job,
    path = engine_path,
    subsets = engine_subsets,
    screen = engine_screen,
    penalized = engine_penalized,
    assess = engine_assess,
    estimate = engine_estimate,
    coding = engine_coding,
    test_terms = engine_test_terms,
    chunk = engine_chunk,
    vif = engine_vif,
    condition = engine_condition
  )
  run_engine(routine, calls, unit = if (job == "subsets") "model" else "step")
}

job_result <- function(outcome, labels) {
  if (!is.null(outcome[["error"]])) {
    raise_engine_error(outcome, labels)
  }
  outcome
}

run_engine <- function(routine, ..., unit = "step") {
  stopped <- NULL
  show_progress <- progress_ticker(environment(), unit)
  # An interrupt or a time limit must wait here until the engine has stopped.
  tick <- function(done) {
    hold <- function(condition) stopped <<- condition
    tryCatch(c(Sys.sleep(0), show_progress(done)), interrupt = hold, error = hold)
    is.null(stopped)
  }
  outcome <- routine(
    ...,
    list(threads = thread_count(), memory_limit = memory_limit(), tick = tick)
  )
  if (inherits(stopped, "error")) {
    stop(stopped)
  }
  job_result(outcome, NULL)
}

thread_count <- function() {
  threads <- getOption("varselr.threads")
  check_number(threads, 1, 1024, whole = TRUE, null = TRUE, arg = "options(varselr.threads)")
  most <- if (nzchar(Sys.getenv("_R_CHECK_LIMIT_CORES_"))) 2 else 8
  threads %||%
    max(1, min(engine_cores(), most, strtoi(Sys.getenv("OMP_THREAD_LIMIT")), na.rm = TRUE))
}

memory_limit <- function() {
  limit <- getOption("varselr.max_memory", 4e9)
  check_number(limit, min = 0, infinite = TRUE, arg = "options(varselr.max_memory)")
  limit
}

# The engine calls the ticker ten times a second. A quick job never pays for a bar.
progress_ticker <- function(frame, unit) {
  bar <- NULL
  function(done) {
    if (is.null(bar)) {
      format <- "{cli::pb_spin} Working {cli::pb_status}| {cli::pb_elapsed}"
      bar <<- cli::cli_progress_bar(format = format, .envir = frame)
    }
    status <- if (done > 0) paste0("| ", count_of(done, unit), " ") else ""
    cli::cli_progress_update(status = status, id = bar, .envir = frame)
  }
}

raise_engine_error <- function(result, labels) {
  terms <- labels[result$terms]
  message <- switch(
    result$error,
    cancelled = {
      rlang::interrupt()
      "The call was interrupted."
    },
    too_large = check_memory(result$bytes, "This", "Use fewer columns, folds or models"),
    too_many_models = c(
      "The table would have at least {count_of(result$models, 'model')}, and about
       {format(signif(result$most, 2), big.mark = ',', scientific = FALSE)} fit in memory.",
      i = "Lower {.arg nbest} or {.arg max_terms}, or raise {.code options(varselr.max_memory =)}."
    ),
    too_many_to_validate = c(
      "This criterion must be measured on every model. There are at least
       {format(result$models, big.mark = ',')}, and the limit is
       {format(result$most, big.mark = ',')}.",
      i = "Lower {.arg max_terms}, screen the candidates first, or use {.fn vs_stepwise}."
    ),
    term_overflow = "The values of {quoted(terms)} overflow. Rescale its variables.",
    response_range = "The squares of the weighted response are too large or small to hold.
     Rescale the response or {.arg weights}.",
    saturated = c(
      "The starting model has {result$rank} coefficient{?s} for {result$rows} row{?s}, so it fits
       any response exactly and cannot be scored.",
      i = "Start from fewer terms: use {.fn vs_forward} or {.fn vs_stepwise}, or set {.arg from}."
    ),
    no_variance = c(
      "This criterion needs the residual variance of the model with every candidate, which leaves
       none.",
      i = "Give {.arg sigma2}, or use fewer candidates or another criterion."
    ),
    invalid_start = c(
      "No valid coefficients were found for the model {quoted(model_label(terms))}.",
      i = "Its link lets means leave the family's range. Use one that does not, such as the log
       or logit link."
    ),
    internal = "A bug in varselr stopped this call: {result$detail}"
  )
  fail(result$error, message, terms = terms)
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

has_trouble <- function(health) {
  length(health$separating) > 0 || !is.null(health$unconverged) || isTRUE(health$at_edge)
}

# One warning at most, however many fits had trouble.
report_health <- function(health, labels) {
  notes <- list(
    perfect = health$perfect,
    separating = labels[health$separating],
    unconverged = if (!is.null(health$unconverged)) model_label(labels[health$unconverged])
  )
  if (notes$perfect) {
    tell(
      "perfect_fit",
      "The model fits the response perfectly, so its criteria reflect only rounding."
    )
  }
  if (length(health$nearly_aliased) > 0) {
    tell(
      "nearly_aliased",
      c(
        "Treated columns of {quoted(unique(labels[health$nearly_aliased]))} as aliased, as other
         columns explain them almost exactly.",
        i = "A smaller {.arg tol} keeps them."
      )
    )
  }
  if (length(notes$separating) > 0) {
    warn(
      "separation",
      c(
        "Separation: some rows are predicted perfectly by {quoted(notes$separating)}.",
        i = "Deviances are still valid, but those coefficients are infinite. Merge rare levels,
         or exclude the terms."
      )
    )
  } else if (!is.null(notes$unconverged)) {
    warn(
      "convergence",
      c(
        "The fit of {quoted(notes$unconverged)} did not converge, so comparisons with it may be
         wrong.",
        i = "Try another link."
      )
    )
  } else if (health$at_edge) {
    warn(
      "boundary",
      c(
        "Some fitted means are at the edge of the family's range.",
        i = "Deviances are still valid, but standard errors are not. Try the log or logit link."
      )
    )
  }
  notes
}
