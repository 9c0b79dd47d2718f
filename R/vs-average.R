#' Average over the best subsets
#'
#' Weighs each model in the table by `exp(-criterion / 2)`, and averages the coefficients, counting
#' an absent one as zero. The standard errors add the variance between models to that within them,
#' as in Burnham and Anderson (2004). All the models come from one reading of the rows.
#'
#' Only the table's models count, so search with `nbest = Inf`, or with `by = "overall"` and an
#' `nbest` large enough that the last has no weight. A message says if others may matter.
#'
#' @param subsets The result of [vs_subsets()] by AIC, AICc, BIC, EBIC, QAIC or QBIC.
#' @param ... Must be empty.
#' @returns A data frame with a row for each `coefficient`: its `term`, the summed `weight` of the
#'   models that have the term, the `estimate` and its `std_error`. `coef()` gives the estimates,
#'   `predict()` predicts from them, and `summary()` has each `model` with its `value`, `delta` and
#'   `weight`.
#' @examples
#' average <- vs_average(vs_subsets(Fertility ~ ., swiss, criterion = "AICc", nbest = Inf))
#' average
#' head(summary(average))
#' predict(average, swiss[1:3, ])
#' @export
vs_average <- function(subsets, ...) {
  check_no_dots(...)
  if (!inherits(subsets, "vs_subsets")) {
    fail("argument", "{.arg subsets} must be the whole result of {.fn vs_subsets}.")
  }
  stage <- last_stage(subsets)
  name <- stage$requests[[1]]$name
  if (!grepl("IC", name)) {
    fail(
      "argument",
      "{name} gives models no weights. Search by {.val AIC}, {.val AICc} or {.val BIC}."
    )
  }
  rows <- order(subsets$value)
  delta <- subsets$value[rows] - min(subsets$value)
  weights <- proportions(exp(-delta / 2))
  tell_unlisted(subsets, stage)
  counted <- which(weights > 1e-14 / length(weights) | cumsum(weights) < 1 - 1e-14)
  has <- listed_models(subsets, rows[counted])
  problem <- silently(prepare(stage_problem(subsets, stage$candidates), as_given = TRUE))
  request <- list(
    models = apply(has, 2, which, simplify = FALSE),
    weights = weights[counted],
    has_dispersion = has_dispersion_of(problem$design)
  )
  found <- run_job("average", problem$design, request)
  if (!found$is_settled) {
    fail(
      "unsupported",
      c(
        "These models code a factor in different ways, so their coefficients cannot be averaged.",
        i = "Give the formula an intercept, and each interaction its margins."
      )
    )
  }
  model <- new_model(
    problem$terms,
    list(coefficients = found$means, coding = run_job("coding", problem$design))
  )
  owners <- presented_terms(model, problem)
  # A threshold is a difference of two coefficients, whose covariance is not kept.
  variances <- name_coefficients(
    model,
    problem,
    replace(found$variances, coefficient_terms(model) == 0 & model$coding$own > 0, NA)
  )
  columns <- list(
    term = c("(Intercept)", stage$candidates)[owners + 1],
    coefficient = names(owners),
    weight = c(1, has %*% weights[counted])[owners + 1],
    estimate = unname(name_coefficients(model, problem)),
    std_error = sqrt(unname(variances))
  )
  models <- list(
    model = subsets$model[rows],
    n_terms = subsets$n_terms[rows],
    value = subsets$value[rows],
    delta = delta,
    weight = weights
  )
  new_result(
    columns,
    "vs_average",
    list(
      problem = store_problem(final_problem(subsets)),
      model = model,
      criterion = name,
      models = models
    )
  )
}

tell_unlisted <- function(subsets, stage) {
  sets <- split(subsets$value, if (stage$arguments$by == "size") subsets$n_terms else 1)
  worst <- vapply(Filter(function(values) length(values) >= stage$arguments$nbest, sets), max, 1)
  if (
    any(worst < min(subsets$value) + 10) &&
      nrow(subsets) < 2^(length(stage$candidates) - length(stage$arguments$include))
  ) {
    tell(
      "unlisted",
      c(
        "Models that the table lacks may have some weight.",
        i = "Search with a larger {.arg nbest}, or {.code Inf}."
      )
    )
  }
}

#' @rdname vs_average
#' @param object The result of `vs_average()`.
#' @inheritParams vs_terms
#' @export
predict.vs_average <- function(
  object,
  newdata = NULL,
  ...,
  type = NULL,
  unseen = c("error", "base")
) {
  check_no_dots(...)
  predict.vs_selection(object, newdata, type = type, unseen = unseen)
}

#' @export
coef.vs_average <- function(object, ...) coef.vs_selection(object, ...)

#' @export
summary.vs_average <- function(object, ...) {
  check_no_dots(...)
  new_table(details(object)$models)
}

#' @export
print.vs_average <- function(x, digits = 4, ...) {
  weights <- details(x)$models$weight
  say(
    "Average of ",
    count_of(length(weights), "model"),
    " by ",
    details(x)$criterion,
    " weights, of which the best has ",
    round(100 * weights[[1]], 1),
    "%"
  )
  cat("\n")
  print_table(x, digits)
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_average <- function(x, n = 30, ...) {
  table <- plain_table(x)[!duplicated(x$term) & x$term != "(Intercept)", ]
  table <- table[order(-table$weight), ]
  draw_bars(
    table$term,
    table$weight,
    table$weight > 0.5,
    n,
    list(xlab = "Summed weight of the models with the term", main = "Model averaging"),
    ...
  )
  invisible(x)
}
