# The only file that calls Rust.

scan_columns <- function(columns, rows, count) run_engine(engine_scan, columns, rows, count)

search_path <- function(design, search) {
  run_engine(engine_path, design, search, labels = design$labels)
}

assess_model <- function(design, criteria) {
  run_engine(engine_assess, design, criteria, labels = design$labels)
}

inflate_variances <- function(design) run_engine(engine_vif, design, labels = design$labels)

search_subsets <- function(design, search) {
  run_engine(
    engine_subsets,
    design,
    search,
    enc2utf8(design$labels),
    labels = design$labels,
    unit = "model"
  )
}

screen_terms <- function(design, rules) {
  run_engine(engine_screen, design, rules, labels = design$labels)
}

condition_columns <- function(design) run_engine(engine_condition, design, labels = design$labels)

measure_accuracy <- function(observed, predicted, names, threshold) {
  engine_measure(observed, predicted, names, as.double(threshold))
}

run_engine <- function(routine, ..., labels = NULL, unit = "step") {
  threads <- getOption("varselr.threads")
  check_number(
    threads,
    min = 1,
    max = 1024,
    whole = TRUE,
    null = TRUE,
    arg = "options(varselr.threads)"
  )
  host <- list(
    threads = threads,
    most_threads = most_threads(),
    memory_limit = memory_limit(),
    tick = progress_ticker(environment(), unit)
  )
  result <- routine(..., host)
  if (!is.null(result[["error"]])) {
    raise_engine_error(result, labels)
  }
  result
}

most_threads <- function() {
  is_limited <- nzchar(Sys.getenv("_R_CHECK_LIMIT_CORES_"))
  max(1, min(if (is_limited) 2 else 8, strtoi(Sys.getenv("OMP_THREAD_LIMIT")), na.rm = TRUE))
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
    too_large = c(
      "This needs {format_bytes(result$bytes)} of memory, over the limit of
       {format_bytes(result$limit)}.",
      i = "Use fewer columns or models, or raise {.code options(varselr.max_memory =)}."
    ),
    too_many_models = c(
      "The table would have at least {format(result$models, big.mark = ',')} models, and about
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
        "The fit of {quoted(notes$unconverged)} did not converge, or stopped at a boundary, so
         comparisons with it may be wrong.",
        i = "Try another link."
      )
    )
  }
  notes
}
