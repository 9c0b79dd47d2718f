#' Cross-validate a whole selection
#'
#' Repeats every stage of a selection without each fold, fits the chosen terms, and predicts the
#' fold. Unlike the selected model's own fit, or a cross-validation of its formula, this estimates
#' how well the *procedure* predicts new rows. A last stage that is a lasso or ridge predicts with
#' its penalised coefficients, and any other with the linear model or GLM of its terms.
#'
#' @section How a selection is repeated:
#' Each sample starts from the raw variables, so spline knots, scalings and factor levels are its
#' own. It is an error if those variables are gone. Stages keep their arguments, and their own
#' folds on the rows at hand. A term in a stage's `include` is always in that stage.
#'
#' Rows that a stage's own fold ids kept together stay together, in at most as many folds as there
#' are ids. Binomial counts, and the frequencies of a table of counts, are split case by case. Whole
#' rows are kept where weights are not such counts (they balance classes, or no combination of values
#' has two outcomes), and where many rows are clearly overdispersed.
#'
#' A sample may have too few rows for a stage that works on all its candidates at once, as a backward
#' search does. A forward search by AIC then cuts them down first. A screen, which does not see the
#' response, keeps the VIF findings from all the rows.
#'
#' A sample on which the selection fails is counted, with a warning that gives the cause.
#'
#' Samples run on threads. If you have set a [future::plan()], they run on its workers, each with
#' only its own cores. [set.seed()] gives the same result either way.
#'
#' @section Held-out rows:
#' A term such as `I(x - mean(x))` takes its statistics from the training rows. One that cannot,
#' such as `rank(x)` or `cut(x, 3)`, is refused.
#'
#' A held-out row with a level that the training rows lack is predicted as if it had their most
#' frequent level. The column `unseen` counts such rows.
#'
#' @param selection A [selection][vs_terms].
#' @param folds A number of folds, or a fold id for each row, such as a group that must stay
#'   together. Folds are stratified for a binomial response.
#' @param ... Must be empty.
#' @param repeats A whole number, up to 1,000: how many times to draw the folds.
#' @param threshold A number: an event is predicted when its probability exceeds this.
#' @returns A data frame with a row for each fold. Means are weighted by the prior weights.
#'   * `fold`, its `n` rows, and the `n_terms` and `model` chosen without it.
#'   * `mse`, `rmse` and `mae`. A GLM has the mean `deviance` too, and a binomial one `accuracy`,
#'     `precision`, `recall` and `f1`.
#'   * `null_mse`, or `null_deviance`: that of the model with no terms, fitted without the fold.
#'     `r2` is the share of it that the chosen model removes, and can be negative.
#'   * `unseen`; `repetition` if there are several; and `error`, if any fold failed.
#'
#'   `summary()` gives the measures over all the held-out rows, beside those of the null model and
#'   the `apparent` ones of the selected model on its own rows.
#' @seealso [vs_stability()], [vs_infer()] and [plot.vs_cv()].
#' @examples
#' set.seed(1)
#' noise <- data.frame(y = rnorm(100), matrix(rnorm(100 * 30), 100))
#' vs_cv(vs_stepwise(y ~ ., noise))
#' @export
vs_cv <- function(selection, folds = 10, ..., repeats = 1, threshold = 0.5) {
  check_no_dots(...)
  check_number(repeats, min = 1, max = 1000, whole = TRUE)
  check_number(threshold, min = 0, max = 1)
  check_selection(selection)
  spec <- details(selection)$spec
  check_raw_variables(spec)
  input <- silently(prepare(spec, as_given = TRUE))
  # Refuses a term that no fold could predict from, even if few would choose it.
  lapply(spec_expressions(spec), predicting_call, spec)
  if (repeats > 1 && length(folds) > 1) {
    fail("argument", "{.arg repeats} needs a number of {.arg folds}: fold ids would not change.")
  }
  check_memory(
    80 * repeats * row_count(spec),
    "Keeping every prediction",
    "Use fewer {.arg repeats}"
  )
  frame <- environment()
  refuse_ignored(
    list(threshold = threshold),
    list(threshold = 0.5),
    c(threshold = is_binomial(input$design)),
    "without a binomial response"
  )
  info <- resampling_input(selection, function(rows) rows - 1)
  plans <- lapply(seq_len(repeats), function(i) plan_folds(frame, input, units = info$units))
  held_out <- do.call(c, lapply(plans, fold_samples))
  counts <- vapply(plans, fold_count, 1L)
  results <- resample(info, held_out, complement, predict_held_out)

  score <- function(found) prediction_scores(found, spec$family, threshold)
  found <- lapply(results, `[[`, "found")
  overall <- summarise_cv(found, selection, info, if (is.list(plans[[1]])) info$units$counts, score)
  scores <- vapply(
    found,
    function(own) if (is.null(own)) NA * overall[1, ] else score(own),
    overall[1, ]
  )
  ids <- if (length(folds) > 1) {
    (if (length(folds) == spec$count) take_rows(folds, spec$rows) else folds)
  }
  errors <- vapply(results, function(result) c(failures(list(result)), NA)[[1]], "")
  columns <- c(
    list(
      fold = if (is.null(ids)) sequence(counts) else ids[vapply(held_out, `[[`, 1L, 1)],
      repetition = if (repeats > 1) rep(seq_len(repeats), counts),
      n = lengths(held_out),
      n_terms = replace(vapply(results, function(own) length(own$terms), 1L), !is.na(errors), NA),
      model = replace(vapply(results, function(own) model_label(own$terms), ""), !is.na(errors), NA)
    ),
    as.data.frame(t(scores)),
    list(
      unseen = vapply(found, function(own) own$unseen %||% NA_integer_, 1L),
      error = if (!all(is.na(errors))) errors
    )
  )
  new_result(
    columns[lengths(columns) > 0],
    "vs_cv",
    c(describe_resampling(info, results), list(overall = overall))
  )
}

predict_held_out <- function(runs, info) {
  ready <- function(run, is_null) {
    run$spec$tol <- info$stages[[length(info$stages)]][["tol"]]
    run$input <- model_input(run$spec, if (!is_null) run$terms else character())
    run$call <- list(design = run$input$design, request = list())
    run
  }
  keep <- function(run, result, is_null) {
    run[[if (is_null) "null" else "fit"]] <- c(run$input, result)
    run
  }
  runs <- replay_job(runs, "estimate", ready, keep, is_null = TRUE)
  if (info$stages[[length(info$stages)]]$kind != "penalized") {
    runs <- replay_job(runs, "estimate", ready, keep, is_null = FALSE)
  }
  for_each_run(runs, predict_fold, info)
}

# The `places`, `response` and `weights` on which a sample is scored.
observed <- function(sample, design) {
  if (!is.null(attr(sample, "counts"))) {
    return(by_outcome(sample, design$response))
  }
  list(
    places = sample,
    response = design$response[sample],
    weights = design$weights[sample] %||% rep(1, length(sample))
  )
}

predict_fold <- function(run, info) {
  truth <- observed(complement(run$places, info$units), info$design)
  data <- resample_spec(info$spec, truth$places)$data
  fit <- run[["fit"]] %||% run$penalized
  rows <- new_rows(fit, data, replaces_unseen = TRUE)
  inverse_link <- family_object(fit$spec$family)$linkinv
  response <- fit$spec$response
  if (
    is.call(response) &&
      is.null(attr(run$places, "counts")) &&
      !is_rowwise(response, data, spec_environment(fit$spec, list()))
  ) {
    # A response such as `scale(y)` is on the training rows' scale.
    y <- new_values(response, data, fit$spec)
    if (!is.factor(y) && NCOL(y) == 1) {
      truth$response <- as.double(y)
    }
  }
  run$found <- list(
    y = truth$response,
    weights = truth$weights,
    predicted = inverse_link(linear_predictor(fit, rows)),
    null = inverse_link(linear_predictor(run$null, rows)),
    unseen = sum(rows$is_unseen)
  )
  if (anyNA(run$found$predicted)) {
    fail(
      "data",
      "The fold's model has no prediction for {sum(is.na(run$found$predicted))} row{?s}."
    )
  }
  run
}

prediction_scores <- function(found, family, threshold) {
  measure <- function(predicted, names) {
    measure_accuracy(found$y, predicted, names, threshold, found$weights)
  }
  mean_deviance <- function(predicted) {
    deviances <- suppressWarnings(family_object(family)$dev.resids(
      found$y,
      predicted,
      found$weights
    ))
    if (anyNA(deviances)) Inf else sum(deviances) / sum(found$weights)
  }
  errors <- measure(found$predicted, c("MSE", "MAE"))
  is_glm <- !is_least_squares(family)
  null <- mean_deviance(found$null)
  deviance <- mean_deviance(found$predicted)
  is_event <- found$predicted > threshold
  c(
    if (is_glm) c(deviance = deviance),
    mse = errors[[1]],
    rmse = sqrt(errors[[1]]),
    mae = errors[[2]],
    if (identical(family$distribution, "binomial")) {
      c(
        accuracy = stats::weighted.mean(ifelse(is_event, found$y, 1 - found$y), found$weights),
        `names<-`(measure(found$predicted, score_names), tolower(score_names))
      )
    },
    `names<-`(null, if (is_glm) "null_deviance" else "null_mse"),
    r2 = if (null > 0) 1 - deviance / null else NA
  )
}

# A matrix of the scores over all the rows.
summarise_cv <- function(found, selection, info, counts, score) {
  truth <- observed(
    if (is.null(counts)) seq_len(info$units$rows) else counted_sample(counts),
    info$design
  )
  fields <- rlang::set_names(c("y", "weights", "predicted", "null"))
  pooled <- lapply(fields, function(field) unlist(lapply(found, `[[`, field)))
  fitted <- function(fit) {
    family_object(fit$spec$family)$linkinv(linear_predictor(fit, training_rows(fit)))[truth$places]
  }
  null <- model_input(chosen_spec(selection), character())
  apparent <- list(
    y = truth$response,
    weights = truth$weights,
    predicted = fitted(linear_fit(selection)),
    null = fitted(c(null, run_job("estimate", null$design)))
  )
  rbind(
    `cross-validated` = score(pooled),
    `null model` = score(replace(pooled, "predicted", list(pooled$null))),
    apparent = score(apparent)
  )
}

#' @rdname vs_cv
#' @param object The result of `vs_cv()`.
#' @export
summary.vs_cv <- function(object, ...) {
  check_no_dots(...)
  overall <- details(object)$overall
  measures <- overall[, !startsWith(colnames(overall), "null_")]
  data.frame(estimate = rownames(overall), measures, row.names = NULL)
}

#' @export
print.vs_cv <- function(x, digits = 4, ...) {
  info <- details(x)
  print_resampling(
    info,
    paste("Cross-validation on", count_of(nrow(x), "fold")),
    "which are not scored"
  )
  print_table(summary(x), digits)
  cat("\n")
  table <- plain_table(x)[seq_len(min(nrow(x), 20)), ]
  table$model <- shorten(table$model, 36)
  loss <- if ("deviance" %in% names(x)) "deviance" else "mse"
  print_table(table[c("fold", "n", "n_terms", "model", loss, "r2")], digits)
  if (nrow(table) < nrow(x)) {
    say("(", nrow(table), " of ", nrow(x), " rows)")
  }
  unseen <- sum(x$unseen, na.rm = TRUE)
  if (unseen > 0) {
    say(
      "Scored ",
      count_of(unseen, "row"),
      " with the most frequent level in place of an unseen one."
    )
  }
  invisible(x)
}
