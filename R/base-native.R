# The one gate to Rust: threads, progress and interrupts go in, and errors come out as conditions.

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

job_result <- function(outcome, labels) {
  # A search that asks for more fits has not failed.
  if (!is.null(outcome[["error"]]) && outcome$error != "unfitted") {
    raise_engine_error(outcome, labels)
  }
  outcome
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
