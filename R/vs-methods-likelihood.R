# A selection's likelihood, and the tests that come from it.

#' @rdname vs_terms
#' @export
deviance.vs_selection <- function(object, ...) {
  model <- picked_model(object, ...)
  model$deviance %||% penalized_loss(object, model)$deviance
}

# The `deviance` and `full_misfit` of a model's own coefficients, which need not be the best.
penalized_loss <- function(x, model) {
  problem <- silently(prepare(with_terms(stage_problem(x), model$terms), as_given = TRUE))
  need_cases(problem$rows)
  family <- problem$family
  predictors <- predictors_of(problem$design, model, family)
  if (is.null(family[["score"]])) {
    return(assess_model(bare_design(problem$design, predictors, intercept = family$is_relative)))
  }
  deviance <- family$score(problem$design, predictors)[["deviance"]] * sum(problem$design$weights)
  list(deviance = deviance, full_misfit = deviance)
}

#' @rdname vs_terms
#' @export
logLik.vs_selection <- function(object, ...) {
  model <- picked_model(object, ...)
  problem <- silently(prepare(with_terms(stage_problem(object), model$terms), as_given = TRUE))
  found <- if (is.null(model$rank)) penalized_loss(object, model) else assess_model(problem$design)
  nuisance <- problem$family$nuisance
  structure(
    if (is_quasi(problem$design)) NA_real_ else nuisance - found$full_misfit / 2,
    df = (model$rank %||% sum(name_coefficients(model, problem) != 0)) + nuisance,
    nobs = problem$family$cases(problem$design),
    class = "logLik"
  )
}

#' @rdname vs_terms
#' @export
anova.vs_selection <- function(object, ...) {
  arguments <- list(object, ...)
  picks <- rlang::names2(arguments) %in% picking_arguments
  if (
    sum(!picks) == 1 &&
      family_of(object)$name %in% c("ordinal", "multinomial", "fixest", "polr", "multinom")
  ) {
    return(sequential_tests(object, do.call(vs_terms, arguments)))
  }
  fit <- function(x) {
    if (!is_selection(x)) {
      return(x)
    }
    own <- do.call(vs_model, c(list(x), arguments[picks]))
    # These fit smaller models by their call, wherever that is evaluated.
    if (inherits(own, c("survreg", "svyglm"))) {
      name <- family_of(x)$saved$data
      own$call[[name]] <- eval(own$call[[name]], environment(own$terms))
    }
    own
  }
  do.call(stats::anova, lapply(arguments[!picks], fit))
}

# For the fits that have no such table of their own.
sequential_tests <- function(x, labels) {
  score <- function(count) {
    problem <- stage_problem(x, labels[seq_len(count)])
    if (problem$family$is_refitted) {
      return(information_of(refit_by_call(problem, labels[seq_len(count)]), 0))
    }
    unlist(assess_model(silently(prepare(problem, as_given = TRUE))$design)[c("rank", "deviance")])
  }
  fits <- vapply(c(0, seq_along(labels)), score, c(1, 1))
  df <- c(NA, diff(fits[1, ]))
  gain <- c(NA, -diff(fits[2, ]))
  table <- data.frame(
    Df = df,
    `-2 log L` = fits[2, ],
    LRT = gain,
    `Pr(>Chi)` = stats::pchisq(gain, df, lower.tail = FALSE),
    row.names = c("NULL", labels),
    check.names = FALSE
  )
  structure(
    table,
    heading = "Likelihood-ratio tests of the terms in turn\n",
    class = c("anova", "data.frame")
  )
}

#' @export
AIC.vs_selection <- function(object, ..., k = 2) {
  if (any(...names() %in% picking_arguments)) AIC(logLik(object, ...), k = k) else NextMethod()
}

#' @export
BIC.vs_selection <- function(object, ...) {
  if (any(...names() %in% picking_arguments)) BIC(logLik(object, ...)) else NextMethod()
}

#' @export
df.residual.vs_selection <- function(object, ...) {
  if (family_of(object)$is_regression) {
    nobs(object) - unpenalized_model(object, vs_terms(object, ...))$rank
  } else {
    df.residual(vs_model(object, ...))
  }
}
