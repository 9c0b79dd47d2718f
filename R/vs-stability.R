#' How stable is a selection?
#'
#' Repeats every stage of a selection on samples of its rows, and counts how often each term and
#' each model is chosen.
#'
#' Half-samples, drawn without replacement, let noise in about as often as fresh data would. The
#' bootstrap repeats rows, which makes noise look like signal and about doubles its frequency.
#' Half-samples are stratified for a binomial response.
#'
#' @inheritParams vs_cv
#' @inheritSection vs_cv How a selection is repeated
#' @param times A whole number of samples.
#' @param method `"half"` or `"bootstrap"`.
#' @returns A data frame with a row for each candidate, the most frequent first: `term`, its
#'   `frequency` among the samples that did not fail, and whether it is `selected` on all the rows.
#'
#'   `summary()` gives the same for each model that was chosen: `model`, `n_terms`, `frequency` and
#'   `selected`.
#' @seealso [plot.vs_stability()]
#' @examples
#' set.seed(1)
#' vs_stability(vs_forward(mpg ~ ., mtcars, criterion = "BIC"))
#' @export
vs_stability <- function(selection, times = 200, ..., method = c("half", "bootstrap")) {
  check_no_dots(...)
  check_number(times, min = 1, max = 1e6, whole = TRUE)
  method <- check_choice(method, c("half", "bootstrap"))
  info <- resampling_input(selection)
  draw <- if (method == "half") draw_half else draw_bootstrap
  results <- resample(info, draw_seeds(times), draw, keep_runs)
  finished <- results[!has_failed(results)]
  labels <- info$problem$design$labels
  frequency <- term_frequencies(finished, labels)
  order <- order(frequency, decreasing = TRUE)

  label <- function(terms) model_label(labels[labels %in% terms])
  chosen <- vapply(finished, function(result) label(result$terms), "")
  first <- which(!duplicated(chosen))
  counts <- tabulate(match(chosen, chosen[first]))
  models <- list(
    model = chosen[first],
    n_terms = vapply(finished[first], function(result) length(result$terms), 1L),
    frequency = counts / length(finished),
    selected = chosen[first] == label(picked_terms(selection))
  )
  new_result(
    list(
      term = labels[order],
      frequency = frequency[order],
      selected = labels[order] %in% picked_terms(selection)
    ),
    "vs_stability",
    c(
      describe_resampling(info, results),
      list(method = method, models = lapply(models, `[`, order(-counts)))
    )
  )
}

keep_runs <- function(runs, info) runs

#' @rdname vs_stability
#' @param object The result of `vs_stability()`.
#' @export
summary.vs_stability <- function(object, ...) {
  check_no_dots(...)
  new_table(details(object)$models)
}

stability_title <- function(info) {
  paste(
    "Stability over",
    count_of(info$times, if (info$method == "half") "half-sample" else "bootstrap sample")
  )
}

#' @export
print.vs_stability <- function(x, digits = 3, ...) {
  info <- details(x)
  print_resampling(info, stability_title(info), "which are not counted")
  print_table(x, digits)
  models <- summary(x)
  cat("\n")
  say("The most frequent of ", count_of(nrow(models), "model"), ":")
  models$model <- shorten(models$model, 48)
  print_table(utils::head(models, 5), digits)
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_stability <- function(x, n = 30, ...) {
  frame <- list(xlab = "Share of samples that chose the term", main = stability_title(details(x)))
  draw_bars(x$term, x$frequency, x$selected, n, frame, ...)
  add_key("blue: chosen on all the rows")
  invisible(x)
}
