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
  select_by_penalty(environment(), alpha)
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
  select_by_penalty(environment(), alpha = 0)
}

lambda_rules <- c("paired", "1se", "min")

select_by_penalty <- function(frame, alpha) {
  lambda <- frame$lambda
  if (
    !is.null(lambda) &&
      !(is.numeric(lambda) && length(lambda) %in% 1:10000 && all(is.finite(lambda) & lambda >= 0))
  ) {
    fail("argument", "{.arg lambda} must be up to 10,000 finite numbers, each at least 0.")
  }
  rule <- check_choice(frame$rule, lambda_rules, arg = "rule")
  input <- selection_input(frame)
  arguments <- list(
    alpha = alpha,
    lambda = sort(unique(as.double(lambda)), decreasing = TRUE),
    folds = plan_folds(frame, input),
    rule = rule,
    include = input$design$labels[input$include]
  )
  if (length(input$include) > 0 && !is.null(input$design$glm)) {
    # No penalty keeps these terms from separating the rows.
    unpenalized <- model_input(input$spec, arguments$include)$design
    report_health(assess_model(unpenalized)$health, unpenalized$labels)
  }
  path <- run_penalized(input, arguments)
  chosen <- choose_lambda(path, rule)
  models <- lapply(seq_along(path$lambda), penalized_terms, path, input)
  columns <- list(
    lambda = path$lambda,
    n_terms = lengths(models),
    n_params = as.integer(colSums(path$coefficients != 0)),
    cv_error = path$cv_error,
    cv_se = path$cv_se,
    chosen = seq_along(path$lambda) == chosen
  )
  stage <- list(
    kind = "penalized",
    arguments = arguments,
    terms = input$design$labels[models[[chosen]]],
    path = path
  )
  new_selection(columns, "vs_penalized", input, stage, list())
}

penalized_call <- function(input, arguments) {
  pool <- fold_pool(input, arguments$folds)
  request <- c(arguments[c("alpha", "lambda")], list(folds = pool$folds, fixed = input$include))
  list(design = pool$design, request = request)
}

run_penalized <- function(input, arguments) {
  call <- penalized_call(input, arguments)
  path <- run_job("penalized", call$design, call$request)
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
    switch(rule, paired = path$paired_se, `1se` = path$cv_se[[best]], min = 0)
  min(which(path$cv_error <= limit), best)
}

penalized_terms <- function(place, path, input) {
  terms <- c(input$include, path$terms[path$sizes[, place] != 0])
  sort.int(
    if (any(input$design$orders[terms] > 1)) as_model(input$spec, terms) else terms,
    method = "quick"
  )
}

# The linear fit at one place on a path.
penalized_fit <- function(place, path, input) {
  coefficients <- numeric(input$spec$intercept + sum(path$coding$widths))
  coefficients[path$columns] <- path$coefficients[, place]
  c(
    input[c("spec", "design")],
    list(
      coding = path$coding,
      coefficients = coefficients,
      terms = input$design$labels[penalized_terms(place, path, input)]
    )
  )
}

#' @export
linear_fit.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  stage <- last_stage(x)
  input <- prepare(stage_spec(x, stage$candidates), as_given = TRUE)
  input$include <- match(stage$arguments$include, stage$candidates)
  if (!is.numeric(lambda)) {
    rule <- check_choice(lambda %||% stage$arguments$rule, lambda_rules, arg = "lambda")
    return(penalized_fit(choose_lambda(stage$path, rule), stage$path, input))
  }
  check_number(lambda, min = 0)
  if (lambda %in% stage$path$lambda) {
    return(penalized_fit(match(lambda, stage$path$lambda), stage$path, input))
  }
  stage$arguments$lambda <- as.double(lambda)
  stage$arguments$folds <- rep(1L, if (is_summarised(input$spec)) 1 else row_count(input$spec))
  penalized_fit(1, run_penalized(input, stage$arguments), input)
}

#' @export
pick_model.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  list(terms = if (is.null(lambda)) last_stage(x)$terms else linear_fit(x, lambda = lambda)$terms)
}

#' @rdname vs_lasso
#' @param object The result of `vs_lasso()` or `vs_ridge()`.
#' @export
coef.vs_penalized <- function(object, ..., lambda = NULL) {
  name_coefficients(linear_fit(object, ..., lambda = lambda))
}

#' @rdname vs_lasso
#' @param newdata A data frame of rows to predict. By default, the rows that were used.
#' @param type `"link"` or `"response"`, as in [predict.glm()].
#' @export
predict.vs_penalized <- function(object, newdata = NULL, ..., lambda = NULL, type = "link") {
  check_no_dots(...)
  predict_linear(linear_fit(object, lambda = lambda), newdata, type)
}

#' @export
summary.vs_penalized <- function(object, ...) {
  fit <- linear_fit(object, ...)
  is_chosen <- coefficient_terms(fit) %in% c(0, match(fit$terms, fit$design$labels))
  estimates <- name_coefficients(fit)[is_chosen]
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

penalty_reasons <- function(stage, is_kept) {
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

#' @export
print.vs_penalized <- function(x, digits = 5, ...) {
  stage <- last_stage(x)
  alpha <- stage$arguments$alpha
  print_heading(x, paste0(penalty_name(alpha), if (!alpha %in% 0:1) paste(", alpha =", alpha)))
  say(
    "cv_error = mean ",
    if (is_least_squares(details(x)$spec$family)) "squared error" else "deviance",
    " by ",
    fold_count(stage$arguments$folds),
    "-fold cross-validation"
  )
  cat("\n")
  rules <- vapply(
    unique(c("min", stage$arguments$rule, "1se")),
    choose_lambda,
    1,
    path = stage$path
  )
  shown <- sort(unique(c(rules, round(seq(1, nrow(x), length.out = 12)))))
  table <- plain_table(x)[shown, names(x) != "chosen"]
  table$rule <- vapply(shown, function(row) toString(names(rules)[rules == row]), "")
  print_table(table, digits)
  if (length(shown) < nrow(x)) {
    say("(", length(shown), " of ", nrow(x), " rows)")
  }
  cat("\n")
  say(
    "Chosen by the ",
    stage$arguments$rule,
    " rule, at lambda = ",
    format(x$lambda[x$chosen], digits = digits),
    ": ",
    short_formula(x, vs_terms(x))
  )
  invisible(x)
}
