# The engine's jobs, and what their results say of a fit's health.

run_job <- function(job, design, request = list()) {
  call <- list(design = design, request = request)
  design_result(run_jobs(job, list(call))[[1]], design)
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
    infer = engine_infer,
    profile = engine_profile,
    test_terms = engine_test_terms,
    chunk = engine_chunk,
    score = engine_score,
    shape = engine_shape,
    pairs = engine_pairs,
    average = engine_average,
    vif = engine_vif,
    condition = engine_condition
  )
  run_engine(routine, calls, unit = if (job == "subsets") "model" else "step")
}

assess_model <- function(design, criteria = list()) {
  run_job("assess", design, list(criteria = criteria))
}

column_counts <- function(design) run_job("coding", design)$widths

has_trouble <- function(health) {
  length(health$separating) > 0 || !is.null(health$unconverged) || isTRUE(health$at_edge)
}

# The engine's report, with its terms named.
name_health <- function(health, labels) {
  unconverged <- if (!is.null(health$unconverged)) model_label(labels[health$unconverged])
  revise(
    health,
    nearly_aliased = unique(labels[health$nearly_aliased]),
    separating = labels[health$separating],
    unconverged = unconverged
  )
}

# One warning at most, however many fits had trouble.
report_health <- function(health) {
  if (health$perfect) {
    tell(
      "perfect_fit",
      "The model fits the response perfectly, so its criteria reflect only rounding."
    )
  }
  if (length(health$nearly_aliased) > 0) {
    tell(
      "nearly_aliased",
      c(
        "Treated columns of {quoted(health$nearly_aliased)} as aliased, as other columns
         explain them
         almost exactly.",
        i = "A smaller {.arg tol} keeps them."
      )
    )
  }
  if (!is.null(health$unconverged) && length(health$separating) == 0) {
    warn(
      "convergence",
      c(
        "The fit of {quoted(health$unconverged)} did not converge, so comparisons with it
         may be wrong.",
        i = "Try another link."
      )
    )
  } else if (length(health$separating) > 0) {
    warn(
      "separation",
      c(
        "Separation: some rows are predicted perfectly by {quoted(health$separating)}.",
        i = "Criteria are still valid, but those coefficients are infinite. Merge rare levels,
         or exclude the terms."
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
  health
}

print_health <- function(health) {
  if (isTRUE(health$perfect)) {
    say("The fit is perfect.")
  }
  if (length(health$separating) > 0) {
    say("Separation by: ", toString(health$separating))
  }
  if (!is.null(health$unconverged)) {
    say("Did not converge: ", health$unconverged)
  }
}

# About how many columns each term has.
term_widths <- function(design) {
  if (length(design$orders) == 0) {
    return(numeric())
  }
  own <- pmax(design$levels - 1, lengths(design$columns) / design$count)
  round(exp(rowsum(log(own)[design$members], rep(seq_along(design$orders), design$orders))))
}

column_count <- function(design) sum(term_widths(design)) + design$intercept

check_columns <- function(widths, bytes, labels) {
  if (max(widths, 0) > 100) {
    check_memory(
      bytes,
      "A design of {count_of(sum(widths), 'column')}, {max(widths)} of them from
       {quoted(labels[which.max(widths)])},",
      "Merge rare levels or exclude the term"
    )
  }
}

# The engine refuses a huge design, but cannot say which term is to blame.
design_result <- function(outcome, design) {
  if (identical(outcome[["error"]], "too_large")) {
    check_columns(term_widths(design), outcome$bytes, design$labels)
  }
  job_result(outcome, design$labels)
}
