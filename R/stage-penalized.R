#' Lasso, elastic net and ridge regression
#'
#' Fits a path of penalised models, and chooses one by cross-validation. A term with several
#' columns is penalised as a group, so it is in or out as a whole, whatever its contrasts.
#'
#' @section The objective:
#' Each fit minimises
#'
#' `deviance/(2W) + lambda * sum(alpha * sqrt(d) * |b| + (1 - alpha)/s * |b|^2/2)`
#'
#' * `W` is the total weight, which is `n` without weights. For least squares the deviance is RSS.
#' * The sum is over terms. `|b|` is the standard deviation (with divisor `W`) of a term's part of
#'   the linear predictor, and `d` its number of independent columns. For one column, `b` is the
#'   coefficient of the standardised variable.
#' * Ridge charges a factor for the squares of its levels' effects about their mean, as a random
#'   effect does, so a thin level shrinks more than a thick one. With equal levels that is `|b|^2`.
#' * `s` is the standard deviation of the response for least squares, and 1 for a GLM.
#' * The intercept and `include` terms are not penalised. If they have `k` of the `p` columns,
#'   `lambda` is multiplied by `p/(p - k)`.
#'
#' This is glmnet's scale. On standardised variables, the textbook ridge `RSS + L * sum(b^2)` has
#' `L = n * lambda/s`, and the textbook lasso `RSS + L * sum(abs(b))` has `L = 2 * n * lambda`.
#'
#' @section The path and the choice:
#' The path has up to 100 values of `lambda`. It starts where every penalised term is zero, and
#' ends at 1e-4 of that (1e-2 with more columns than rows), or when the fit stops improving. Ridge
#' starts where `alpha = 0.001` would, and goes a hundred times lower.
#'
#' Columns are standardised again inside each fold, but spline knots come from all the rows. Use
#' [vs_cv()] for an error that counts the choice of `lambda` too. The chosen terms are those that
#' are not zero, and their margins. Ridge keeps them all: rank them with [vs_importance()].
#'
#' @inheritParams vs_forward
#' @inheritParams varselr-models
#' @param alpha A number from 0 (ridge) to 1 (lasso).
#' @param lambda Up to 10,000 numbers, at least 0, in place of the path. In the methods, one number,
#'   or the name of a `rule`; by default the chosen one. One that is not on the path is fitted exactly.
#' @param folds A number of folds, or a fold id for each row. Folds are stratified for a binomial
#'   response.
#' @param rule `"paired"` chooses the largest `lambda` that is not clearly worse than the best: its
#'   extra error is within one standard error of that difference, taken fold by fold. `"1se"` uses
#'   the standard error of the least error itself, as glmnet does, and drops real terms when the
#'   signal is weak. `"min"` takes the least error.
#' @param include Terms that are not penalised, with their margins: labels or a one-sided formula.
#' @returns A [selection][vs_terms] with a row for each `lambda`: `lambda`, `n_terms`, `n_params`
#'   (coefficients that are not zero), `cv_error` (the mean deviance, or squared error, of
#'   held-out rows), its standard error `cv_se`, and `chosen`.
#'
#'   `coef()`, `predict()`, `summary()` and `tidy()` are penalised, on the data's scale, and have no
#'   standard errors. [vs_model()] and `glance()` refit the chosen terms with no penalty.
#' @seealso [plot.vs_penalized()]
#' @examples
#' set.seed(1)
#' lasso <- vs_lasso(mpg ~ . - cyl + factor(cyl), mtcars)
#' lasso
#' coef(lasso, lambda = "min")
#' predict(vs_ridge(mpg ~ ., mtcars, lambda = 2), mtcars[1:3, ])
#' @export
vs_lasso <- function(
  formula,
  data = NULL,
  ...,
  alpha = 1,
  lambda = NULL,
  folds = 10,
  rule = c("paired", "1se", "min"),
  include = NULL,
  exclude = NULL,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  check_number(alpha, min = 0, max = 1)
  select_by_penalty(read_arguments(), alpha)
}

#' @rdname vs_lasso
#' @export
vs_ridge <- function(
  formula,
  data = NULL,
  ...,
  lambda = NULL,
  folds = 10,
  rule = c("paired", "1se", "min"),
  include = NULL,
  exclude = NULL,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  select_by_penalty(read_arguments(), alpha = 0)
}

lambda_rules <- c("paired", "1se", "min")

select_by_penalty <- function(arguments, alpha) {
  lambda <- arguments$lambda
  if (
    !is.null(lambda) &&
      !(is.numeric(lambda) && length(lambda) %in% 1:10000 && all(is.finite(lambda) & lambda >= 0))
  ) {
    fail("argument", "{.arg lambda} must be up to 10,000 finite numbers, each at least 0.")
  }
  rule <- check_choice(arguments$rule, lambda_rules, arg = "rule")
  input <- selection_input(arguments)
  problem <- input$problem
  included <- problem$design$labels[input$include]
  folds <- plan_folds(arguments$folds, problem, !"folds" %in% arguments$given)
  lambda <- sort(unique(as.double(lambda)), decreasing = TRUE)
  stage <- new_stage(
    "penalized",
    list(
      arguments = list(
        alpha = alpha,
        lambda = lambda,
        folds = folds,
        rule = rule,
        include = included
      )
    )
  )
  if (length(included) > 0 && !problem$family$is_linear) {
    # No penalty keeps these terms from separating the rows.
    report_health(model_of(problem, included)$health)
  }
  run <- run_once(stage, input)
  path <- check_convergence(run$result)
  places <- seq_along(path$lambda)
  columns <- list(
    lambda = path$lambda,
    n_terms = lengths(lapply(places, penalized_terms, path, problem$terms, input$include)),
    n_params = as.integer(colSums(path$coefficients != 0)),
    cv_error = path$cv_error,
    cv_se = path$cv_se,
    chosen = places == choose_lambda(path, rule)
  )
  new_selection(columns, "vs_penalized", input, revise(stage, terms = run$terms, path = path), NULL)
}

#' @export
run_stage.vs_penalized_stage <- function(stage, runs) {
  arguments <- stage$arguments
  call_for <- function(run) {
    pool <- fold_pool(run$problem$design, folds_of_run(arguments$folds, run))
    list(
      design = pool$design,
      request = c(arguments[c("alpha", "lambda")], list(folds = pool$folds, fixed = run$include))
    )
  }
  run_in_engine(runs, "penalized", call_for, function(run, path) {
    place <- choose_lambda(path, arguments$rule)
    terms <- run$problem$terms
    revise(
      run,
      terms = term_labels(terms)[penalized_terms(place, path, terms, run$include)],
      estimates = penalized_estimates(place, path, terms),
      is_doubtful = run$is_doubtful || !all(path$converged)
    )
  })
}

check_convergence <- function(path) {
  if (!all(path$converged)) {
    warn(
      "convergence",
      c(
        "The fits at {sum(!path$converged)} value{?s} of {.arg lambda} did not converge, the
         largest of them {signif(max(path$lambda[!path$converged]), 3)}.",
        i = "With too little penalty, separation or dependent columns leave no unique fit."
      )
    )
  }
  path
}

# The place of the chosen lambda on the path.
choose_lambda <- function(path, rule) {
  best <- which.min(replace(path$cv_error, is.na(path$cv_error), Inf))
  limit <- path$cv_error[[best]] +
    switch(
      rule,
      paired = path$paired_se %||% path$cv_se[[best]],
      `1se` = path$cv_se[[best]],
      min = 0
    )
  min(which(path$cv_error <= limit), best)
}

# Those that are not zero at one place on a path, with their margins.
penalized_terms <- function(place, path, terms, include) {
  kept <- c(include, path$terms[path$sizes[, place] != 0])
  sort.int(
    if (any(lengths(terms$members[kept]) > 1)) as_model(terms, kept) else kept,
    method = "quick"
  )
}

penalized_estimates <- function(place, path, terms) {
  coefficients <- replace(
    numeric(terms$intercept + sum(path$coding$widths)),
    path$columns,
    path$coefficients[, place]
  )
  list(terms = seq_along(terms$members), coefficients = coefficients, coding = path$coding)
}

#' @export
picked_model.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  stage <- last_stage(x)
  problem <- stage_problem(x, stage$candidates)
  include <- match(stage$arguments$include, stage$candidates)
  path <- stage$path
  if (is.numeric(lambda)) {
    check_number(lambda, min = 0)
    place <- match(lambda, path$lambda)
  } else {
    place <- choose_lambda(
      path,
      check_choice(lambda %||% stage$arguments$rule, lambda_rules, arg = "lambda")
    )
  }
  if (is.na(place)) {
    folds <- rep(1L, if (has_cases(problem$rows)) row_count(problem$rows) else 1)
    stage$arguments <- revise(
      stage$arguments,
      lambda = as.double(lambda),
      folds = folds,
      rule = "min"
    )
    path <- check_convergence(
      run_once(stage, list(problem = prepare(problem, as_given = TRUE), include = include))$result
    )
    place <- 1
  }
  model <- new_model(problem$terms, penalized_estimates(place, path, problem$terms))
  c(model, list(chosen = stage$candidates[penalized_terms(place, path, problem$terms, include)]))
}

#' @export
picked_terms.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  if (is.null(lambda)) last_stage(x)$terms else picked_model(x, lambda = lambda)$chosen
}

#' @export
summary.vs_penalized <- function(object, ...) {
  model <- picked_model(object, ...)
  is_chosen <- coefficient_terms(model) %in% c(0, match(model$chosen, term_labels(model$terms)))
  estimates <- name_coefficients(model, details(object)$problem$blueprint)[is_chosen]
  structure(list(coefficients = cbind(Estimate = estimates)), class = "vs_penalized_summary")
}

#' @export
print.vs_penalized_summary <- function(x, digits = 4, ...) {
  print(x$coefficients, digits = digits)
  cat("\n")
  say("These are penalised, and have no standard errors. vs_model() refits with no penalty.")
  invisible(x)
}

#' @export
tidy.vs_penalized <- function(x, ..., conf.int = FALSE) {
  if (!isFALSE(conf.int)) {
    fail(
      "argument",
      "Penalised estimates have no intervals. {.fn vs_model} refits with no penalty."
    )
  }
  table <- summary(x, ...)$coefficients
  none <- rep(NA_real_, nrow(table))
  new_table(list(
    term = rownames(table) %||% character(),
    estimate = unname(table[, 1]),
    std.error = none,
    statistic = none,
    p.value = none
  ))
}

penalty_name <- function(alpha) {
  if (alpha == 1) {
    "Lasso"
  } else if (alpha == 0) {
    "Ridge"
  } else {
    "Elastic net"
  }
}

#' @export
stage_room.vs_penalized_stage <- function(stage) Inf

#' @export
stage_name.vs_penalized_stage <- function(stage) tolower(penalty_name(stage$arguments$alpha))

#' @export
stage_reasons.vs_penalized_stage <- function(stage, is_kept) {
  path <- stage$path
  place <- choose_lambda(path, stage$arguments$rule)
  row <- match(seq_along(is_kept), path$terms)
  entry <- signif(path$lambda[max.col(path$sizes != 0, "first")][row], 3)
  ifelse(
    !is.na(row) & path$sizes[row, place] != 0,
    paste("not zero from lambda", entry),
    ifelse(
      is_kept,
      "a margin of a kept interaction",
      paste("zero at lambda", signif(path$lambda[[place]], 3))
    )
  )
}
