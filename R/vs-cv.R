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
#' rows are kept where weights are not such counts (they balance classes, or no combination of
#' values has two outcomes), and where many rows are clearly overdispersed.
#'
#' A sample may have too few rows for a stage that works on all its candidates at once, as a
#' backward search does. A forward search by AIC then cuts them down first. A screen, which does not
#' see the response, keeps the VIF findings from all the rows.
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
  info <- resampling_input(selection)
  problem <- info$problem
  refuse_ignored(
    list(threshold = threshold),
    list(threshold = 0.5),
    c(threshold = problem$family$has_classes),
    "without a binomial response"
  )
  if (!has_model(problem)) {
    prepare(problem, as_given = TRUE)
  }
  # No fold could predict from such a term, even if few would choose it.
  for (label in names(which(call_kinds(problem$blueprint) == "refused"))) {
    refuse_term(str2lang(label))
  }
  if (repeats > 1 && length(folds) > 1) {
    fail("argument", "{.arg repeats} needs a number of {.arg folds}: fold ids would not change.")
  }
  check_memory(
    80 * repeats * problem$design$size,
    "Keeping every prediction",
    "Use fewer {.arg repeats}"
  )
  is_default <- missing(folds)
  plans <- lapply(seq_len(repeats), function(i) {
    plan_folds(folds, problem, is_default, units = info$units)
  })
  held_out <- do.call(c, lapply(plans, fold_samples))
  results <- resample(info, held_out, complement, predict_held_out, wants_model = TRUE)

  measure <- function(found) {
    prediction_scores(c(found, problem$design["likelihood"]), problem$family$measures, threshold)
  }
  found <- lapply(results, `[[`, "found")
  overall <- summarise_cv(found, selection, info, is.list(plans[[1]]), measure)
  scores <- vapply(
    found,
    function(own) if (is.null(own)) NA * overall[1, ] else measure(own),
    overall[1, ]
  )
  ids <- if (length(folds) == problem$rows$count) take_rows(folds, problem$rows$used) else folds
  counts <- vapply(plans, fold_count, 1L)
  is_failed <- has_failed(results)
  columns <- c(
    list(
      fold = if (length(folds) > 1) ids[vapply(held_out, `[[`, 1L, 1)] else sequence(counts),
      repetition = if (repeats > 1) rep(seq_len(repeats), counts),
      n = lengths(held_out),
      n_terms = replace(vapply(results, function(own) length(own$terms), 1L), is_failed, NA),
      model = replace(vapply(results, function(own) model_label(own$terms), ""), is_failed, NA)
    ),
    lapply(rlang::set_names(rownames(scores)), function(name) scores[name, ]),
    list(
      unseen = vapply(found, function(own) own$unseen %||% NA_integer_, 1L),
      error = if (any(is_failed)) {
        replace(rep(NA_character_, length(results)), is_failed, failures(results))
      }
    )
  )
  new_result(
    columns[lengths(columns) > 0],
    "vs_cv",
    c(describe_resampling(info, results), list(overall = overall))
  )
}

predict_held_out <- function(runs, info) {
  estimate_of <- function(runs, labels, keep) {
    call_for <- function(run) {
      list(design = narrow(run$problem, labels(run))$design, request = list())
    }
    run_in_engine(runs, "estimate", call_for, keep)
  }
  runs <- estimate_of(runs, function(run) NULL, function(run, result) {
    revise(run, null = result$model$coefficients)
  })
  is_bare <- vapply(runs, function(run) is.null(run$estimates), NA)
  if (any(is_bare)) {
    runs[is_bare] <- estimate_of(runs[is_bare], function(run) run$terms, function(run, result) {
      revise(run, problem = narrow(run$problem, run$terms), estimates = result$model)
    })
  }
  for_each_run(runs, predict_fold, info)
}

predict_fold <- function(run, info) {
  truth <- sample_design(info$problem$design, complement(run$sample, info$units), by_outcome = TRUE)
  model <- run$estimates$terms
  design <- if (info$relearns) {
    relearnt_rows(run, truth, info)
  } else {
    shared_rows(run$problem$design, truth, model)
  }
  predicted <- predict_link(design, run$estimates$coefficients, model)
  if (anyNA(predicted)) {
    fail("data", "The fold's model has no prediction for {sum(is.na(predicted))} row{?s}.")
  }
  null <- rep_len(sum(run$null) + (design$offset %||% 0), truth$size)
  found <- list(
    response = design$response,
    weights = truth$weights,
    predicted = predicted,
    null = null,
    unseen = sum(design$is_unseen)
  )
  revise(run, found = found)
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

# `found` has the `response`, `weights` and `likelihood`, and the `predicted` and `null` linear
# predictors.
prediction_scores <- function(found, measures, threshold) {
  scores <- score(found, found$predicted, measures, threshold)
  null <- score(found, found$null, measures[1])
  c(
    append(scores, c(rmse = sqrt(scores[["mse"]])), match("mse", names(scores))),
    `names<-`(null, paste0("null_", names(null))),
    r2 = if (null > 0) 1 - scores[[1]] / null[[1]] else NA
  )
}

# A matrix of the scores over all the rows.
summarise_cv <- function(found, selection, info, splits_counts, measure) {
  fields <- rlang::set_names(c("response", "weights", "predicted", "null"))
  pooled <- lapply(fields, function(field) unlist(lapply(found, `[[`, field)))
  problem <- info$problem
  if (splits_counts) {
    problem$design <- sample_design(
      problem$design,
      counted_sample(info$units$counts),
      by_outcome = TRUE
    )
  }
  fitted <- function(model) {
    predict_link(with_terms(problem, model$terms)$design, model$coefficients)
  }
  apparent <- c(
    problem$design[c("response", "weights")],
    list(
      predicted = fitted(picked_model(selection)),
      null = fitted(estimate(narrow(problem, NULL)))
    )
  )
  rbind(
    `cross-validated` = measure(pooled),
    `null model` = measure(revise(pooled, predicted = pooled$null)),
    apparent = measure(apparent)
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

#' Plot the results of resampling
#'
#' * For [vs_cv()]: each fold's error beside the null model's, with lines for the overall
#'   cross-validated error and the apparent one.
#' * For [vs_stability()]: each term's frequency. Blue terms are in the selection itself.
#' * For [vs_infer()]: each term's p-value on a log scale. Blue terms are under 0.05.
#'
#' @param x The result of one of these functions.
#' @param n A whole number: the most terms to show.
#' @param ... Passed to [plot.default()], such as `main`.
#' @returns `x`, invisibly.
#' @examples
#' set.seed(1)
#' chosen <- vs_backward(Fertility ~ ., swiss)
#' plot(vs_cv(chosen))
#' plot(vs_stability(chosen))
#' plot(vs_infer(chosen))
#' @export
plot.vs_cv <- function(x, ...) {
  loss <- if ("deviance" %in% names(x)) "deviance" else "mse"
  errors <- x[[loss]]
  null <- x[[paste0("null_", loss)]]
  overall <- details(x)$overall[c("cross-validated", "apparent"), loss]
  folds <- seq_along(errors)
  local_style(right = 1.2)
  open_plot(
    list(
      x = c(0.5, length(folds) + 0.5),
      y = finite_range(c(0, errors, null, overall)),
      xlab = "Fold",
      ylab = if (loss == "mse") "Mean squared error" else "Mean deviance",
      main = "Cross-validation of the whole selection"
    ),
    ...
  )
  graphics::segments(folds, errors, y1 = null, col = ink[["faint"]])
  graphics::points(folds, null, col = ink[["rule"]])
  graphics::points(folds, errors, pch = 16, col = ink[["main"]])
  colours <- ink[c("main", "accent")]
  graphics::abline(h = overall, lty = 1:2, col = colours)
  sides <- as.double(rank(-overall, ties.method = "first") == 2)
  size <- 0.75 * graphics::par("cex")
  graphics::mtext(names(overall), 4, 0.3, at = overall, padj = sides, cex = size, col = colours)
  add_key("filled: the fold's chosen model; open: the null model")
  invisible(x)
}
