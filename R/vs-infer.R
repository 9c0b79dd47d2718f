#' P-values that are valid after selection
#'
#' The p-values of a selected model are too small, because the same rows chose it. `vs_infer()`
#' splits the rows in two, repeats the selection on one half, and tests the chosen terms on the
#' other. It does so many times and combines the results.
#'
#' In each split, a chosen term is tested as in [drop1()], together with any interactions that
#' contain it: by an F test on Pearson's dispersion. A binary outcome, and counts whose dispersion
#' is not over 1, are tested by the likelihood ratio. Its p-value is multiplied by the number of
#' chosen terms. Any other term gets 1, as do all in a split that fails. The combined p-value is `1
#' - log(0.05)` times the least, over `g` above 0.05, of the `g` quantile divided by `g`.
#'
#' With a `group`, the halves part whole groups. A term then gets the larger of that p-value and one
#' from cluster-robust errors, which allows for few groups. It needs more groups than the term has
#' coefficients.
#'
#' @section Assumptions:
#' Rejecting where `p_value` is under 0.05 gives at most a 5% chance of any false rejection, if:
#'
#' * the rows or groups are independent, and the model with all the candidates is right;
#' * the selection, on half of the rows, keeps every term that has an effect. If it misses one, a
#'   term that is correlated with it can inherit the effect, so prefer a generous criterion;
#' * each test is valid on half of the rows, which for a GLM needs many more rows than coefficients.
#'
#' The method is conservative, and weak effects in small data will be missed.
#'
#' @inheritParams vs_cv
#' @inheritSection vs_cv How a selection is repeated
#' @param times A whole number of splits.
#' @returns A data frame with a row for each candidate, the smallest p-value first: `term`, `df`
#'   (its number of columns), `p_value`, and the `frequency` with which it was chosen.
#' @references Meinshausen, Meier and Bühlmann (2009). p-values for high-dimensional regression.
#'   *Journal of the American Statistical Association* 104, 1671-1681.
#' @seealso [plot.vs_infer()]
#' @examples
#' set.seed(1)
#' vs_infer(vs_backward(Fertility ~ ., swiss))
#' @export
vs_infer <- function(selection, times = 50, ..., group = NULL) {
  check_no_dots(...)
  check_number(times, min = 1, max = 1e6, whole = TRUE)
  info <- resampling_input(selection, group, parent.frame())
  design <- (if (has_model(info$problem)) {
    info$problem
  } else {
    prepare(info$problem, as_given = TRUE)
  })$design
  results <- resample(info, draw_seeds(times), draw_half, test_other_half)
  tested <- unlist(lapply(results, `[[`, "found"))
  labels <- resampled_terms(info, selection, results)
  by_term <- split(as.double(tested), factor(names(tested), labels))
  # A shaped term's degrees of freedom are those that it has on all the rows.
  model <- if (info$rewrites) picked_model(selection)
  df <- if (is.null(model)) {
    column_counts(design)
  } else {
    model$coding$widths[match(labels, term_labels(model$terms))]
  }
  columns <- list(
    term = labels,
    df = df *
      (if (info$problem$family$is_regression) {
        1L
      } else {
        run_job("coding", narrow(info$problem, NULL)$design)$each
      }),
    p_value = vapply(unname(by_term), combine_splits, 1, times),
    frequency = term_frequencies(results, labels)
  )
  order <- order(columns$p_value, -columns$frequency)
  new_result(lapply(columns, `[`, order), "vs_infer", describe_resampling(info, results))
}

test_other_half <- function(runs, info) {
  runs <- for_each_run(runs, function(run) {
    problem <- if (info$rewrites) {
      revise(info$problem, terms = narrow_terms(run$whole$terms, run$terms))
    } else {
      narrow(info$problem, run$terms)
    }
    revise(
      run,
      other = sample_problem(
        with_tol(problem, run$problem$tol),
        complement(run$sample, info$units),
        info$relearns
      )
    )
  })
  call_for <- function(run) list(design = run$other$design, request = list())
  run_in_engine(runs, "test_terms", call_for, function(run, result) {
    design <- run$call$design
    p_values <- test_p_values(
      result,
      design,
      info$problem$family,
      identical(ncol(info$units$counts), 1L)
    )
    groups <- take_rows(run$other$rows$groups, run$other$rows$used)
    if (!is.null(groups) && length(p_values) > 0) {
      p_values <- pmax(p_values, clustered_p_values(run$other, number_folds(groups)))
    }
    revise(run, found = `names<-`(pmin(p_values * length(run$terms), 1), design$labels))
  })
}

# Counts are tested on their own dispersion if it is over 1. `is_tallied` rows are repeated cases.
test_p_values <- function(result, design, family, is_tallied) {
  df <- (if (is_tallied) sum(design$weights) else design$size) - result$rank
  dispersion <- result$pearson / df
  is_binary <- family$has_classes &&
    is_whole(design$response) &&
    (is_tallied || all(design$weights <= 1))
  if (df <= 0 && (is_binary || !family$has_known_dispersion)) {
    fail(
      "saturated",
      "The chosen model has too many coefficients to test on half of the rows. Use a stricter
       criterion or {.arg max_terms}."
    )
  }
  p_values <- if (family$has_known_dispersion && (is_binary || df <= 0 || dispersion <= 1)) {
    stats::pchisq(result$deviance, result$df, lower.tail = FALSE)
  } else {
    stats::pf(result$deviance / result$df / dispersion, result$df, df, lower.tail = FALSE)
  }
  replace(p_values, result$df == 0, 1)
}

# `values` are those of the splits that tested the term. One split needs no correction.
combine_splits <- function(values, times) {
  levels <- seq_along(values) / times
  correction <- if (times > 1) 1 - log(0.05) else 1
  min(1, correction * (sort(values) / levels)[levels > 0.05])
}

#' @export
print.vs_infer <- function(x, digits = 3, ...) {
  info <- details(x)
  print_resampling(
    info,
    paste("P-values from", count_of(info$times, "split")),
    "which count as p = 1"
  )
  print_table(x, digits)
  cat("\n")
  say("These allow for the selection, and for the number of terms tested.")
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_infer <- function(x, n = 30, ...) {
  strength <- pmin(-log10(x$p_value), 16)
  frame <- list(
    x = c(0, max(2, strength)),
    xlab = "-log10(p), up to 16",
    main = "P-values after selection"
  )
  places <- draw_bars(x$term, strength, x$p_value < 0.05, n, frame, ...)
  if (length(places) == 0) {
    return(invisible(x))
  }
  shown <- seq_along(places)
  graphics::points(strength[shown], places, pch = 16, cex = 0.7)
  graphics::text(
    strength[shown],
    places,
    format.pval(x$p_value[shown], 2, eps = 1e-16),
    pos = ifelse(strength[shown] > 0.8 * frame$x[[2]], 2, 4),
    cex = 0.7,
    col = ifelse(strength[shown] > 0.8 * frame$x[[2]], "white", ink[["rule"]])
  )
  graphics::abline(v = -log10(0.05), lty = 2, col = ink[["accent"]])
  add_key("0.05", at = -log10(0.05))
  invisible(x)
}
