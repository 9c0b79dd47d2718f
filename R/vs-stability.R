#' How stable is a selection?
#'
#' Repeats every stage of a selection on samples of its rows, and counts how often each term and
#' each model is chosen.
#'
#' Half-samples, drawn without replacement, let noise in about as often as fresh data would. The
#' bootstrap repeats rows, which makes noise look like signal and about doubles its frequency.
#' Half-samples are stratified by event or class.
#'
#' @section The bootstrap table:
#' `coef()` repeats the same samples to tabulate the coefficients, as Heinze, Wallisch and Dunkler
#' (2018) recommend with `method = "bootstrap"`. A coefficient is 0 in a sample that leaves its term
#' out.
#'
#' * `term`, `coefficient`, and its estimates in the `full` and the `selected` model.
#' * The term's `frequency`, and the coefficient's `median`, `lower` (2.5%) and `upper` (97.5%)
#'   values.
#' * `rmsd_ratio`: their root mean squared difference from `full`, over its standard error.
#'   Half-samples vary about `full` as bootstrap samples do.
#' * `conditional_bias`: by how many percent they exceed `full` where the term is chosen.
#'
#' Shaped terms differ from sample to sample, so they have only a frequency.
#'
#' @inheritParams vs_cv
#' @inheritSection vs_cv How a selection is repeated
#' @param times A whole number of samples.
#' @param method `"half"` or `"bootstrap"`.
#' @returns A data frame with a row for each candidate, the most frequent first: `term`, its
#'   `frequency` among the samples that did not fail, and whether it is `selected` on all the rows.
#'
#'   `summary()` gives the same for each model that was chosen: `model`, `n_terms`, `frequency` and
#'   `selected`. With `pairs = TRUE` it gives the terms that clearly stand in for each other:
#'   `term`, `partner`, the share of samples with both `together`, that `expected` by chance, that
#'   with `either`, and the `correlation` of their being chosen.
#'
#'   The result holds the selection, and so its candidates' data.
#' @seealso [plot.vs_stability()]
#' @examples
#' set.seed(1)
#' vs_stability(vs_forward(mpg ~ ., mtcars, criterion = "BIC"))
#' @export
vs_stability <- function(
  selection,
  times = 200,
  ...,
  method = c("half", "bootstrap"),
  group = NULL
) {
  check_no_dots(...)
  check_number(times, min = 1, max = 1e6, whole = TRUE)
  method <- check_choice(method, c("half", "bootstrap"))
  info <- resampling_input(selection, group, parent.frame(), takes_imputed = TRUE)
  seeds <- list(samples = draw_seeds(times), runs = draw_seeds(times))
  results <- resample(info, seeds$samples, sampler(method), keep_runs, seeds = seeds$runs)
  finished <- results[!has_failed(results)]
  labels <- resampled_terms(info, selection, finished)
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
      list(
        method = method,
        models = lapply(models, `[`, order(-counts)),
        chosen = lapply(finished, function(result) match(result$terms, labels[order])),
        selection = selection,
        groups = info$problem$rows$groups,
        seeds = seeds
      )
    )
  )
}

keep_runs <- function(runs, info) runs

sampler <- function(method) if (method == "half") draw_half else draw_bootstrap

#' @rdname vs_stability
#' @param object The result of `vs_stability()`.
#' @param pairs `TRUE` for the pairs of terms in place of the models.
#' @export
summary.vs_stability <- function(object, ..., pairs = FALSE) {
  check_no_dots(...)
  check_flag(pairs)
  if (pairs) stand_ins(object) else new_table(details(object)$models)
}

need_samples <- function(stability) {
  if (is.null(details(stability)$seeds)) {
    fail("format", "This result is too old to hold its samples. Compute it again.")
  }
}

stand_ins <- function(stability) {
  need_samples(stability)
  chosen <- details(stability)$chosen
  varying <- which(stability$frequency > 0 & stability$frequency < 1)
  has <- matrix(
    vapply(chosen, function(own) varying %in% own, logical(length(varying))),
    ncol = length(chosen)
  )
  together <- tcrossprod(has) / length(chosen)
  shares <- stability$frequency[varying]
  correlation <- (together - outer(shares, shares)) / sqrt(tcrossprod(shares * (1 - shares)))
  pairs <- which(upper.tri(together) & correlation < -2.5 / sqrt(length(chosen)), arr.ind = TRUE)
  pairs <- pairs[order(correlation[pairs]), , drop = FALSE]
  first <- shares[pairs[, 1]]
  second <- shares[pairs[, 2]]
  new_table(list(
    term = stability$term[varying[pairs[, 1]]],
    partner = stability$term[varying[pairs[, 2]]],
    together = together[pairs],
    expected = first * second,
    either = first + second - together[pairs],
    correlation = correlation[pairs]
  ))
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
