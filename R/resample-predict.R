# Predictions of held-out rows from each run's model.
#
# A *split* has the rows to `test` and, unless they are all the others, those to `train` on.

fold_splits <- function(folds) lapply(fold_samples(folds), function(test) list(test = test))

training_rows <- function(split, units) split[["train"]] %||% complement(split$test, units)

# Gives each run the `estimates` of its terms, unless its last stage has.
with_models <- function(runs) {
  is_bare <- vapply(runs, function(run) is.null(run$estimates), NA)
  if (any(is_bare)) {
    runs[is_bare] <- for_each_run(runs[is_bare], function(run) {
      revise(run, problem = narrow(run$problem, run$terms))
    })
    runs[is_bare] <- run_in_engine(
      runs[is_bare],
      "estimate",
      function(run) list(design = run$problem$design, request = list()),
      function(run, result) revise(run, estimates = result$model)
    )
  }
  runs
}

# Each run has `found` the outcome of its test rows, with their `rows`, the `null` model's
# predictors, and the count of those with `unseen` levels.
predict_held_out <- function(runs, info) {
  call_for <- function(run) list(design = narrow(run$problem, NULL)$design, request = list())
  runs <- run_in_engine(with_models(runs), "estimate", call_for, function(run, result) {
    revise(run, null = result$model)
  })
  for_each_run(runs, function(run) {
    revise(run, found = predict_sample(run, run$item$test, info, run$null))
  })
}

predict_sample <- function(run, sample, info, null = NULL) {
  family <- info$problem$family
  truth <- sample_design(info$problem$design, sample, by_outcome = TRUE)
  model <- run$estimates$terms
  design <- if (info$relearns) {
    relearnt_rows(run, truth, info)
  } else {
    shared_rows(run$problem$design, truth, model)
  }
  predicted <- predictors_of(design, run$estimates, family, model)
  if (anyNA(predicted)) {
    fail("data", "The fold's model has no prediction for {sum(is.na(predicted))} row{?s}.")
  }
  if (family$is_relative) {
    # So that the predictors of several folds can be pooled.
    predicted <- predicted -
      mean(predict_link(
        revise(run$problem$design, offset = NULL),
        run$estimates$coefficients,
        model
      ))
  }
  outcome <- new_outcome(revise(truth, response = design$response), predicted, family)
  c(
    outcome,
    list(
      rows = truth$rows,
      unseen = sum(design$is_unseen),
      null = if (!is.null(null)) null_predictors(design, null, family, truth$size)
    )
  )
}

null_predictors <- function(design, null, family, count) {
  if (length(null$coefficients) <= 1) {
    return(rep_len(sum(null$coefficients) + (design$offset %||% 0), count))
  }
  predictors_of(bare_design(list(response = numeric(count)), design$offset), null, family)
}

# A sample's `design` on the rows of `truth`. A level that it lacks becomes its commonest.
shared_rows <- function(design, truth, model) {
  is_unseen <- FALSE
  used <- design$members[rep(seq_along(design$orders) %in% model, design$orders)]
  for (i in unique(used[design$levels[used] > 0])) {
    counts <- level_counts(design$columns[[i]], design$rows)
    is_new <- counts[unclass(design$columns[[i]])[truth$rows]] == 0
    if (any(is_new)) {
      design$columns[[i]] <- replace(
        unclass(design$columns[[i]]),
        truth$rows[is_new],
        which.max(counts)
      )
      is_unseen <- is_unseen | is_new
    }
  }
  revise(
    design,
    rows = truth$rows,
    size = truth$size,
    offset = truth$offset,
    response = truth$response,
    is_unseen = is_unseen
  )
}

# The rows of `truth` through a sample's own blueprint. A response such as `scale(y)` is on its
# scale.
relearnt_rows <- function(run, truth, info) {
  problem <- ready_to_predict(run$problem)
  terms <- problem$terms
  data <- lapply(info$problem$rows$data, take_rows, truth$rows)
  needed <- unique(unlist(terms$members[run$estimates$terms], use.names = FALSE))
  design <- apply_blueprint(problem$blueprint, terms, problem$rows, new_table(data), needed)
  is_learnt <- is.call(terms$response) &&
    call_kinds(problem$blueprint)[[deparse1(terms$response)]] != "fixed"
  y <- if (is_learnt && is.null(attr(run$sample, "counts"))) {
    new_values(problem$blueprint, terms, problem$rows, list(terms$response), data)[[1]]
  }
  c(
    design,
    list(
      response = if (!is.null(y) && !is.factor(y) && NCOL(y) == 1) as.double(y) else truth$response
    )
  )
}
