# Repeats a selection's stages on some of its rows. A *run* is one such repeat: its `spec` on those
# rows, their `places` among the rows used, a `seed`, and the `terms` chosen so far. One that has
# failed has an `error`. Runs go through each stage together, so that the engine can thread them.

replay <- function(runs, stages) {
  for (stage in stages) {
    runs <- if (stage$kind == "top") {
      for_each_run(runs, replay_top, stage)
    } else {
      replay_job(runs, stage$kind, stage_call, stage_outcome, stage)
    }
  }
  runs
}

has_failed <- function(runs) !vapply(runs, function(run) is.null(run$error), NA)

for_each_run <- function(runs, step, ...) {
  alive <- !has_failed(runs)
  runs[alive] <- lapply(runs[alive], function(run) {
    attempt(step(run, ...), function(error) list(error = conditionMessage(error)))
  })
  runs
}

# `ready` gives each run its `call`, and `finish` reads the `result`.
replay_job <- function(runs, job, ready, finish, ...) {
  runs <- for_each_run(runs, ready, ...)
  alive <- !has_failed(runs)
  outcomes <- run_jobs(job, lapply(runs[alive], `[[`, "call"))
  runs[alive] <- Map(function(run, outcome) c(run, list(outcome = outcome)), runs[alive], outcomes)
  for_each_run(runs, function(run) {
    result <- job_result(run$outcome, run$call$design$labels)
    run[c("call", "outcome")] <- NULL
    run$is_doubtful <- run$is_doubtful || !is.null(result$health$unconverged)
    finish(run, result, ...)
  })
}

# The spec as if the data had only these of the rows used. Unless `shares_data`, they are copied,
# so that every basis is built afresh.
resample_spec <- function(spec, places, shares_data = FALSE, response = NULL) {
  spec$counts <- sample_counts(places, response)
  places <- c(places)
  rows <- if (is.null(spec$rows)) places else spec$rows[places]
  spec[c("rows", "row_names", "incomplete", "culprits", "omitted", "removed")] <- NULL
  spec$na_action <- "na.fail"
  if (shares_data) {
    spec$rows <- rows
  } else {
    spec$data <- lapply(spec$data, take_rows, rows)
    spec$weights <- take_rows(spec$weights, rows)
    spec$count <- length(rows)
  }
  # Complete contrasts do not change a fit, and theirs would not suit a sample that lacks a level.
  is_complete <- function(coding) is.matrix(coding$contrasts) && diff(dim(coding$contrasts)) == -1
  spec$codings <- spec$codings[!vapply(spec$codings, is_complete, NA)]
  spec
}

# A term that a stage includes is there even if an earlier stage has dropped it in this run.
stage_input <- function(run, stage) {
  arguments <- stage$arguments
  spec <- run$spec
  if (!is.null(run$terms)) {
    spec <- narrow_spec(spec, c(run$terms, arguments$include))
  }
  if (length(stage$removed) > 0) {
    is_excluded <- term_keys(spec) %in% stage$removed[names(stage$removed) == "excluded"]
    spec <- remove_terms(
      spec,
      which(is_excluded & !term_labels(spec) %in% arguments$ranked_only),
      "excluded"
    )
  }
  spec$tol <- stage[["tol"]]
  input <- prepare(
    spec,
    needs_response = stage$kind != "screen" && (arguments[["model"]] %||% "linear") == "linear"
  )
  if (is_binomial(input$design) && all(input$design$response == input$design$response[[1]])) {
    fail("data", "Every row of the sample has the same outcome.")
  }
  input$include <- as_model(input$spec, which(input$design$labels %in% arguments$include))
  input
}

# A stage keeps its own folds, on the rows at hand. So groups and repeated rows stay together.
resample_folds <- function(folds, run, input) {
  own <- if (!is.list(folds)) number_folds(folds[run$places])
  if (max(own, 0) > 1) {
    return(own)
  }
  units <- sampling_units(input)
  count <- min(if (is.list(folds)) length(folds) else 10, unit_count(units))
  with_seed(run$seed, deal_folds(count, units))
}

# A sample may have too few rows for a stage that works on all its candidates at once. A screen does
# not see the response, so its own findings then stand. Before others, a forward search makes room.
make_room <- function(run, stage) {
  input <- stage_input(run, stage)
  room <- row_count(input$spec) * if (stage$kind == "screen") 0.8 else 1
  if (!needs_full_model(stage) || sum(term_widths(input$design)) + input$spec$intercept < room) {
    return(input)
  }
  labels <- input$design$labels
  run$terms <- if (stage$kind == "screen") {
    intersect(stage$terms, labels)
  } else {
    included <- labels[input$include]
    forward <- list(
      direction = "forward",
      criterion = read_criterion(
        "AIC",
        sigma2 = if (isFALSE(input$design$glm$has_likelihood)) {
          assess_model(model_input(input$spec, included)$design)$dispersion
        }
      ),
      start = included,
      include = included,
      min_improvement = 0
    )
    labels[run_path(input, forward, FALSE)$terms]
  }
  c(stage_input(run, stage), is_thinned = TRUE)
}

stage_call <- function(run, stage) {
  input <- make_room(run, stage)
  run$is_thinned <- isTRUE(run$is_thinned) || isTRUE(input$is_thinned)
  arguments <- stage$arguments
  arguments$include <- input$design$labels[input$include]
  if (!is.null(arguments$validation$folds)) {
    arguments$validation$folds <- resample_folds(arguments$validation$folds, run, input)
  }
  if (stage$kind == "penalized") {
    arguments$folds <- resample_folds(arguments$folds, run, input)
  }
  run$input <- input
  run$call <- if (stage$kind == "screen") {
    screening_call(
      input,
      if (isTRUE(input$is_thinned)) replace(arguments, "vif", Inf) else arguments
    )
  } else if (stage$kind == "penalized") {
    penalized_call(input, arguments)
  } else {
    request <- switch(
      stage$kind,
      path = path_request(input, replace(arguments, "start", list(resample_start(stage, input)))),
      subsets = subsets_request(input, replace(arguments, "nbest", 1))
    )
    list(design = input$design, request = request)
  }
  run
}

resample_start <- function(stage, input) {
  labels <- input$design$labels
  if (stage$arguments$starts_full) {
    return(labels)
  }
  from <- match(stage$arguments$start, labels, nomatch = 0)
  labels[as_model(input$spec, union(input$include, from[from > 0]))]
}

stage_outcome <- function(run, result, stage) {
  labels <- run$input$design$labels
  arguments <- stage$arguments
  run$penalized <- if (stage$kind == "penalized") {
    penalized_fit(choose_lambda(result, arguments$rule), result, run$input)
  }
  run$terms <- switch(
    stage$kind,
    path = labels[result$terms],
    screen = labels[!seq_along(labels) %in% result$removals$term],
    penalized = run$penalized$terms,
    subsets = {
      models <- featured_models(result$rankings[[1]], labels)
      choose_subset(models, arguments$target, arguments$criteria[[1]]$name)$terms
    }
  )
  is_unproven <- !is.null(result$rankings[[1]]$gap) || !all(result$converged)
  run$is_doubtful <- run$is_doubtful || is_unproven
  run$input <- NULL
  run
}

replay_top <- function(run, stage) {
  arguments <- stage$arguments
  input <- make_room(run, stage)
  scores <- with_seed(
    run$seed,
    score_terms(input, arguments, if (arguments$is_penalized) run$penalized)
  )
  spec <- remove_terms(
    input$spec,
    which(input$design$labels %in% arguments$ranked_only),
    "excluded"
  )
  ranking <- rank_terms(lapply(
    scores[c("term", "importance")],
    `[`,
    scores$term %in% term_labels(spec)
  ))
  arguments$include <- input$design$labels[input$include]
  run$terms <- top_terms(ranking, spec, arguments)
  run$penalized <- NULL
  run
}
