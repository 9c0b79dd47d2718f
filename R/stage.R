# A *stage* chooses among a problem's terms. It has these methods, and a result that prints and
# plots.
#
# It works on *runs*: one for the user's call, or many for resampling, which the engine can thread.
# A run has a `problem`, the places of the terms to `include`, whether it `wants_model`, and if it
# is a repeat, its `sample` and `seed`. The stage adds the chosen `terms`, the engine's `result`,
# any `estimates` of the chosen model, and whether it `is_doubtful`. A run that has failed has an
# `error`.
run_stage <- function(stage, runs) UseMethod("run_stage")

stage_name <- function(stage) UseMethod("stage_name")

# A reason for each of its candidates; `NA` leaves that of an earlier stage.
stage_reasons <- function(stage, is_kept) UseMethod("stage_reasons")

# The numbers in those reasons: each candidate's `value` of some `measure`, and any `step`.
stage_values <- function(stage) UseMethod("stage_values")

#' @export
stage_values.vs_stage <- function(stage) list()

# The most columns that it can take for each row of a sample. It is an error if it cannot be
# repeated.
stage_room <- function(stage) UseMethod("stage_room")

# The terms to start from in a sample that has too many; `NULL` leaves that to a forward search.
stage_shortlist <- function(stage) UseMethod("stage_shortlist")

#' @export
stage_shortlist.vs_stage <- function(stage) NULL

# Whether its model's coefficients are penalised.
stage_shrinks <- function(stage) UseMethod("stage_shrinks")

#' @export
stage_shrinks.vs_stage <- function(stage) FALSE

# Whether it changes the terms. It then gives each run a new `whole` problem, and keeps the terms
# and blueprint of its own as `rewritten`.
stage_rewrites <- function(stage) UseMethod("stage_rewrites")

#' @export
stage_rewrites.vs_stage <- function(stage) FALSE

run_once <- function(stage, input, ...) {
  run <- run_stage(
    stage,
    list(list(problem = input$problem, include = input$include, wants_model = TRUE, ...))
  )[[1]]
  if (is.null(run$error)) run else stop(run$error)
}

has_failed <- function(runs) lengths(lapply(runs, `[[`, "error")) > 0

# One `attempt()` serves until a run fails, as it costs more than most steps do.
for_each_run <- function(runs, step, ...) {
  left <- which(!has_failed(runs))
  while (length(left) > 0) {
    attempt(
      for (i in left) {
        runs[[i]] <- step(runs[[i]], ...)
      },
      function(error) runs[[i]] <<- list(error = error)
    )
    left <- left[left > i]
  }
  runs
}

# `call_for(run)` gives each run's `design` and `request`, and `read(run, result)` updates it.
run_in_engine <- function(runs, job, call_for, read) {
  runs <- for_each_run(runs, function(run) revise(run, call = call_for(run)))
  alive <- which(!has_failed(runs))
  results <- run_jobs(job, lapply(runs[alive], `[[`, "call"))
  for (i in seq_along(alive)) {
    runs[[alive[[i]]]]$result <- results[[i]]
  }
  for_each_run(runs, function(run) {
    result <- design_result(run$result, run$call$design)
    read(
      revise(run, is_doubtful = isTRUE(run$is_doubtful) || !is.null(result$health$unconverged)),
      result
    )
  })
}

# A stage keeps its own folds, on the rows at hand. So groups and repeated rows stay together.
folds_of_run <- function(folds, run) {
  if (is.null(folds) || is.null(run$sample)) {
    return(folds)
  }
  own <- if (!is.list(folds)) folds[run$sample]
  groups <- take_rows(run$problem$rows$groups, run$problem$rows$used)
  own <- if (!is.null(own)) number_folds(if (is.null(groups)) own else own[match(groups, groups)])
  if (max(own, 0) > 1) {
    return(own)
  }
  units <- sampling_units(run$problem)
  with_seed(
    run$seed,
    deal_folds(min(if (is.list(folds)) length(folds) else 10, unit_count(units)), units)
  )
}

validation_of_run <- function(plan, name, run) {
  if (!is.null(plan)) {
    validation_request(revise(plan, folds = folds_of_run(plan$folds, run)), name, run$problem)
  }
}

# Runs the stage that `stage_for(criteria)` gives, and returns both. If the counts prove to be
# overdispersed, criteria that are `flexible` allow for it, given rows enough to measure it well.
run_by_criteria <- function(stage_for, criteria, input, is_flexible, ...) {
  stage <- stage_for(criteria)
  run <- run_once(stage, input, ...)
  name <- criteria[[1]]$name
  is_trusting <- !uses_scale(name, input$problem$design) && !name %in% accuracy_names
  dispersion <- if (is_trusting && !is_hosted(input$problem)) {
    excess_dispersion(input$problem, run$estimates)
  }
  if (is.null(dispersion)) {
    return(list(stage = stage, run = run))
  }
  finding <- "The counts vary {signif(dispersion, 2)} times as much as their family allows,"
  if (is_flexible && input$problem$design$size - column_count(input$problem$design) >= 200) {
    tell("overdispersion", paste(finding, "so the search is scaled by their dispersion."))
    stage <- stage_for(lapply(criteria, allowing_dispersion))
    return(list(stage = stage, run = run_once(stage, input, ...)))
  }
  tell(
    "overdispersion",
    c(
      paste(finding, "so {name} lets noise in."),
      i = "A quasi family, or {.code criterion = \"QAIC\"}, allows for that."
    )
  )
  list(stage = stage, run = run)
}

check_max_terms <- function(max_terms, required) {
  check_number(max_terms, min = 0, whole = TRUE, null = TRUE, infinite = TRUE)
  if (length(required) > (max_terms %||% Inf)) {
    fail(
      "argument",
      "{.arg max_terms} is {max_terms}, but the model must have {length(required)} term{?s}."
    )
  }
}
