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
#' * In a multinomial model, `b` has each class's effect about their mean, and `d` counts all but
#'   one.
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
#'   or the name of a `rule`; by default the chosen one. One that is not on the path is fitted
#'   exactly.
#' @param folds A number of folds, or a fold id for each row. Folds are stratified by event or
#'   class.
#' @param rule `"paired"` chooses the largest `lambda` that is not clearly worse than the best: its
#'   extra error is within one standard error of that difference, taken fold by fold. `"1se"` uses
#'   the standard error of the least error itself, as glmnet does, and drops real terms when the
#'   signal is weak. `"min"` takes the least error.
#'   For a lasso or elastic net, `"BIC"` takes the least BIC of the penalised fits, counting the
#'   coefficients that are not zero, among those with at most `n / log(n)`. It uses the deviance
#'   where the dispersion is known, and `n log(deviance)` otherwise.
#' @param penalty_factor Positive numbers, named by terms, that multiply those terms' penalties. The
#'   other terms have 1. As in glmnet, they are then rescaled to a mean of 1 over the columns.
#' @param signs `"+"` or `"-"`, named by terms of one coefficient, which may not have the other
#'   sign.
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
  penalty_factor = NULL,
  signs = NULL,
  include = NULL,
  exclude = NULL,
  family = NULL,
  ties = NULL,
  group = NULL,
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
  penalty_factor = NULL,
  include = NULL,
  exclude = NULL,
  family = NULL,
  ties = NULL,
  group = NULL,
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

read_rule <- function(rule, alpha, arg) {
  by_folds <- c("paired", "1se", "min")
  check_choice(
    if (identical(rule, by_folds)) "paired" else rule,
    c(by_folds, if (alpha > 0) "BIC"),
    arg = arg
  )
}

# The factors, named by their terms' own labels.
read_penalty_factor <- function(factors, terms) {
  if (is.null(factors)) {
    return(NULL)
  }
  if (
    !is.numeric(factors) ||
      !rlang::is_named(factors) ||
      !isTRUE(all(factors >= 1e-8 & factors <= 1e8))
  ) {
    fail(
      "argument",
      c(
        "{.arg penalty_factor} must be numbers from 1e-8 to 1e8, named by terms.",
        i = "For no penalty use {.arg include}, and for an infinite one {.arg exclude}."
      )
    )
  }
  places <- match(names(factors), term_labels(terms))
  for (i in which(is.na(places))) {
    places[[i]] <- match_terms(terms, names(factors)[[i]], "penalty_factor")[1]
  }
  labels <- term_labels(terms)[places]
  if (anyDuplicated(labels, incomparables = NA)) {
    fail(
      "argument",
      "{.arg penalty_factor} names {quoted(labels[anyDuplicated(labels, NA)])} twice."
    )
  }
  `names<-`(as.double(factors), labels)[!is.na(labels)]
}

select_by_penalty <- function(arguments, alpha) {
  lambda <- arguments$lambda
  if (
    !is.null(lambda) &&
      !(is.numeric(lambda) && length(lambda) %in% 1:10000 && all(is.finite(lambda) & lambda >= 0))
  ) {
    fail("argument", "{.arg lambda} must be up to 10,000 finite numbers, each at least 0.")
  }
  rule <- read_rule(arguments$rule, alpha, "rule")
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
        factors = read_penalty_factor(arguments$penalty_factor, problem$terms),
        signs = read_signs(arguments[["signs"]], input),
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
    n_params = as.integer(colSums(
      path$coefficients[path$columns > problem$family$is_relative, , drop = FALSE] != 0
    )),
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
    factors <- c(arguments[["factors"]], 1)
    factors <- factors[match(pool$design$labels, names(factors), nomatch = length(factors))]
    request <- list(
      folds = pool$folds,
      fixed = run$include,
      factors = factors,
      signs = signs_of(arguments[["signs"]], pool$design$labels)
    )
    list(design = pool$design, request = c(arguments[c("alpha", "lambda")], request))
  }
  run_in_engine(runs, "penalized", call_for, function(run, path) {
    path$bic <- path_bic(path, run$problem)
    place <- choose_lambda(path, arguments$rule)
    terms <- run$problem$terms
    revise(
      run,
      result = path,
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

# A fit that is near saturation would always win, so it has no value.
path_bic <- function(path, problem) {
  rows <- problem$family$cases(problem$design)
  is_known <- problem$family$has_known_dispersion
  weight <- if (problem$family$is_linear) 1 else sum(problem$design$weights)
  deviance <- path$deviance * weight + (problem$design$likelihood$pooled$deviance %||% 0)
  misfit <- if (is_known) deviance else rows * log(pmax(deviance, 0))
  counts <- colSums(path$coefficients != 0)
  replace(misfit + log(rows) * counts, counts > max(counts[[1]], ceiling(rows / log(rows))), Inf)
}

# The place of the chosen lambda on the path.
choose_lambda <- function(path, rule) {
  if (rule == "BIC") {
    return(which.min(
      path$bic %||% fail("format", "This result is too old to hold BIC. Compute it again.")
    ))
  }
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
  count <- (terms$intercept + sum(path$coding$widths)) *
    predictor_count(path) +
    (path$coding[["own"]] %||% 0)
  coefficients <- replace(numeric(count), path$columns, path$coefficients[, place])
  list(terms = seq_along(terms$members), coefficients = coefficients, coding = path$coding)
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
stage_shrinks.vs_penalized_stage <- function(stage) TRUE

#' @export
stage_room.vs_penalized_stage <- function(stage) Inf

#' @export
stage_name.vs_penalized_stage <- function(stage) tolower(penalty_name(stage$arguments$alpha))

#' @export
stage_reasons.vs_penalized_stage <- function(stage, is_kept) {
  path <- stage$path
  place <- choose_lambda(path, stage$arguments$rule)
  row <- match(seq_along(is_kept), path$terms)
  entry <- signif(stage_values(stage)$value, 3)
  ifelse(
    !is.na(row) & path$sizes[row, place] != 0,
    paste("not zero from lambda", entry),
    ifelse(
      is_kept,
      "a margin of a kept interaction",
      paste0(
        "zero at lambda ",
        signif(path$lambda[[place]], 3),
        ifelse(
          stage$candidates %in% names(stage$arguments[["signs"]]),
          ", and held to its sign",
          ""
        )
      )
    )
  )
}

#' @export
stage_values.vs_penalized_stage <- function(stage) {
  path <- stage$path
  list(
    measure = "entry lambda",
    value = path$lambda[max.col(path$sizes != 0, "first")][match(
      seq_along(stage$candidates),
      path$terms
    )]
  )
}
