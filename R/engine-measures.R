# Measures of predictions, for every caller.
#
# An *outcome* is some rows' `response`, `weights`, `extras` and `likelihood`, any `exposure`, and
# the family's predictors for them, as `predicted`.

new_outcome <- function(design, predicted, family) {
  list(
    response = design$response,
    weights = design$weights,
    extras = design$extras,
    likelihood = design$likelihood,
    exposure = if (family$has_exposure && !is.null(design$offset)) exp(design$offset),
    predicted = predicted
  )
}

outcome_at <- function(outcome, places) {
  fields <- c("response", "weights", "exposure", "predicted")
  outcome[fields] <- lapply(outcome[fields], take_rows, places)
  revise(outcome, extras = lapply(outcome$extras, `[`, places))
}

stack_rows <- function(parts) {
  if (is.matrix(parts[[1]])) do.call(rbind, parts) else unlist(parts, use.names = FALSE)
}

pool_outcomes <- function(outcomes) {
  fields <- rlang::set_names(c("response", "weights", "exposure", "predicted"))
  pooled <- lapply(fields, function(field) stack_rows(lapply(outcomes, `[[`, field)))
  extras <- lapply(seq_along(outcomes[[1]]$extras), function(i) {
    unlist(lapply(outcomes, function(own) own$extras[[i]]))
  })
  c(pooled, list(extras = extras, likelihood = outcomes[[1]]$likelihood))
}

# A matrix with a row for each of `outcomes` and a column for each of `measures`.
measure_outcomes <- function(outcomes, family, measures = family$measures, threshold = 0.5) {
  values <- if (is.null(family[["score"]])) {
    call_for <- function(own) {
      list(
        design = bare_design(own, own$predicted),
        request = list(names = unname(measures), exposures = own$exposure, threshold = threshold)
      )
    }
    lapply(run_jobs("score", lapply(outcomes, call_for)), function(result) {
      job_result(result, NULL)$values
    })
  } else {
    lapply(outcomes, function(own) family$score(own, own$predicted)[names(measures)])
  }
  values <- matrix(
    as.double(unlist(values)),
    ncol = length(measures),
    byrow = TRUE,
    dimnames = list(NULL, names(measures))
  )
  place <- match("mse", names(measures), 0)
  if (place == 0) {
    values
  } else {
    cbind(
      values[, 1:place, drop = FALSE],
      rmse = sqrt(values[, place]),
      values[, -(1:place), drop = FALSE]
    )
  }
}

# Why an outcome lacks some of its `values`; `NA` if it lacks none.
missing_measures <- function(outcome, values) {
  lacking <- names(values)[is.na(values)]
  if (length(lacking) == 0) {
    return(NA_character_)
  }
  reason <- if (all(outcome$response == outcome$response[[1]])) {
    "every row has the same outcome"
  } else if (all(outcome$predicted == outcome$predicted[[1]])) {
    "every row has the same prediction"
  } else if (isTRUE(outcome$is_certain)) {
    "some predictions are exactly 0 or 1"
  } else if ("concordance" %in% lacking) {
    "no pair of rows can be compared"
  } else {
    "the predictions separate the outcomes"
  }
  paste0("No ", toString(lacking), ": ", reason)
}
