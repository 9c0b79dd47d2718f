# The engine's jobs, and what their results say of a fit's health.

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
    infer = engine_infer,
    profile = engine_profile,
    test_terms = engine_test_terms,
    chunk = engine_chunk,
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
        i = "Deviances are still valid, but those coefficients are infinite. Merge rare levels,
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
