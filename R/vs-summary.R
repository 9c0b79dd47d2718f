#' Standard errors of a selection
#'
#' These give what they would for the fit from [vs_model()], but build no model matrix, so they work
#' on millions of rows. They take no account of the selection, and so overstate the evidence: see
#' [vs_infer()].
#'
#' A GLM's confidence limits come from its profile likelihood, as in [confint()]. R interpolates
#' them, so they may differ in the fourth digit. A limit that does not exist is `NA`. Each takes a
#' few passes over the rows, so on large data name the coefficients that you need. Those of Cox,
#' ordinal and multinomial models are Wald's.
#'
#' @param x,object A [selection][vs_terms].
#' @param ... Picks a model, as in [vs_terms()].
#' @param parm The names or numbers of some coefficients. By default, all.
#' @param level,conf.level A number from 0 to 1: the confidence level.
#' @param conf.int `TRUE` adds confidence limits.
#' @returns `summary()` has the parts of [summary.lm()] or [summary.glm()], less `call`, `terms` and
#'   `iter`. With over 2,000 coefficients it leaves their covariance to `vcov()`. `tidy()` returns a
#'   data frame with a row for each coefficient.
#' @examples
#' path <- vs_backward(am ~ wt + hp, mtcars, family = binomial())
#' summary(path)
#' confint(path, "wt")
#' tidy(path)
#' @export
summary.vs_selection <- function(object, ...) {
  summary <- summarise_model(object, ...)
  `class<-`(summary, c("vs_summary", class(summary)))
}

# The model that a method answers for, with its prepared `problem`, and named `estimates`.
model_to_test <- function(x, ...) {
  model <- picked_model(x, ...)
  problem <- silently(prepare(with_terms(stage_problem(x), model$terms), as_given = TRUE))
  problem <- with_shape_of(problem, model)
  if (is.null(last_stage(x)[["health"]])) {
    report_health(model$health)
  }
  revise(
    model,
    problem = problem,
    estimates = name_coefficients(model, problem),
    df = problem$design$size - model$rank
  )
}

# Adds the `dispersion` and standard `errors`, and if asked, the `unscaled` covariance.
with_errors <- function(model, covariance = FALSE) {
  problem <- model$problem
  # Thresholds are differences of the engine's coefficients.
  covariance <- covariance || isTRUE(model$coding[["own"]] > 0)
  found <- infer(problem, covariance)
  has_dispersion <- has_dispersion_of(problem$design)
  dispersion <- if (!has_dispersion) {
    1
  } else if (model$df > 0) {
    found$dispersion
  } else {
    NaN
  }
  unscaled <- if (covariance) name_covariance(model, problem, found$covariance)
  variances <- if (covariance) {
    diag(unscaled)
  } else {
    name_coefficients(model, problem, found$variances)
  }
  errors <- replace(sqrt(unname(variances) * dispersion), is.na(model$estimates), NA)
  c(
    model,
    found[c("null_deviance", "misfit")],
    list(
      has_dispersion = has_dispersion,
      dispersion = dispersion,
      errors = errors,
      unscaled = unscaled
    )
  )
}

coefficient_table <- function(model) {
  statistic <- model$estimates / model$errors
  letter <- if (model$has_dispersion) "t" else "z"
  p_values <- 2 *
    suppressWarnings(stats::pt(-abs(statistic), if (model$has_dispersion) model$df else Inf))
  titles <- c("Estimate", "Std. Error", paste(letter, "value"), paste0("Pr(>|", letter, "|)"))
  matrix(
    c(model$estimates, model$errors, statistic, p_values),
    ncol = 4,
    dimnames = list(names(model$estimates), titles)
  )
}

summarise_model <- function(x, ...) {
  model <- model_to_test(x, ...)
  model <- with_errors(model, covariance = length(model$estimates) <= 2000)
  problem <- model$problem
  is_known <- !is.na(model$estimates)
  unscaled <- model$unscaled[is_known, is_known, drop = FALSE]
  null_df <- problem$design$size - model$terms$intercept
  residuals <- if (has_cases(problem$rows) && problem$family$is_regression) {
    `names<-`(residuals_of(model, problem, "deviance"), row_ids(problem$rows))
  }
  own <- switch(
    problem$family$summary_class,
    summary.lm = {
      tested <- null_df - model$df
      unexplained <- if (tested > 0) model$deviance / model$null_deviance else 1
      list(
        residuals = residuals,
        sigma = sqrt(model$dispersion),
        r.squared = 1 - unexplained,
        adj.r.squared = 1 - unexplained * null_df / model$df,
        fstatistic = if (tested > 0) {
          c(
            value = (model$null_deviance - model$deviance) / tested / model$dispersion,
            numdf = tested,
            dendf = model$df
          )
        }
      )
    },
    vs_likelihood_summary = list(
      deviance = model$deviance,
      null.deviance = model$null_deviance,
      aic = model$deviance + 2 * model$rank,
      n = problem$design$size,
      cases = problem$family$cases(problem$design)
    ),
    summary.glm = list(
      family = problem$family$stats(),
      deviance = model$deviance,
      aic = if (is_quasi(problem$design)) NA_real_ else model$misfit + 2 * model$rank,
      df.residual = model$df,
      null.deviance = model$null_deviance,
      df.null = null_df,
      deviance.resid = residuals,
      dispersion = model$dispersion,
      cov.scaled = if (!is.null(unscaled)) model$dispersion * unscaled,
      theta = model$health$theta
    )
  )
  shared <- list(
    coefficients = coefficient_table(model)[is_known, , drop = FALSE],
    aliased = !is_known,
    df = c(model$rank, model$df, length(is_known)),
    cov.unscaled = unscaled
  )
  structure(c(shared, own), class = c("vs_fit_summary", problem$family$summary_class))
}

#' @export
print.vs_fit_summary <- function(x, digits = 4, ...) {
  stats::printCoefmat(x$coefficients, digits = digits, ...)
  cat("\n")
  if (any(x$aliased)) {
    say("Aliased: ", toString(names(which(x$aliased))))
  }
  number <- function(value, more = 0) format(value, digits = digits + more)
  on <- function(df) paste(" on", count_of(df, "degree"), "of freedom")
  if (inherits(x, "summary.lm")) {
    say("Residual standard error: ", number(x$sigma), on(x$df[[2]]))
    say("R-squared: ", number(x$r.squared), ", adjusted: ", number(x$adj.r.squared))
    if (!is.null(x$fstatistic)) {
      test <- as.list(x$fstatistic)
      p_value <- stats::pf(test$value, test$numdf, test$dendf, lower.tail = FALSE)
      say(
        "F statistic: ",
        number(test$value),
        " on ",
        test$numdf,
        " and ",
        test$dendf,
        " degrees of freedom, p-value: ",
        format.pval(p_value, digits)
      )
    }
  } else if (inherits(x, "vs_likelihood_summary")) {
    say(
      "-2 log L: ",
      number(x$deviance, 2),
      ", with no terms: ",
      number(x$null.deviance, 2),
      ", AIC: ",
      number(x$aic, 2)
    )
  } else {
    say("Null deviance: ", number(x$null.deviance, 2), on(x$df.null))
    say("Residual deviance: ", number(x$deviance, 2), on(x$df.residual))
    say(
      "Dispersion: ",
      number(x$dispersion),
      if (!is.null(x$theta)) paste(", theta:", number(x$theta)),
      ", AIC: ",
      number(x$aic, 2)
    )
  }
  invisible(x)
}

#' @export
print.vs_summary <- function(x, ...) {
  NextMethod()
  say("These standard errors and p-values ignore the selection, so they overstate the evidence.")
  invisible(x)
}

#' @rdname summary.vs_selection
#' @export
vcov.vs_selection <- function(object, ...) {
  model <- with_errors(model_to_test(object, ...), covariance = TRUE)
  is_aliased <- is.na(model$estimates)
  replace(model$dispersion * model$unscaled, outer(is_aliased, is_aliased, `|`), NA)
}

#' @rdname summary.vs_selection
#' @export
confint.vs_selection <- function(object, parm, level = 0.95, ...) {
  check_number(level, min = 0, max = 1)
  model <- model_to_test(object, ...)
  places <- `names<-`(seq_along(model$estimates), names(model$estimates))
  if (!missing(parm)) {
    places <- places[if (is.numeric(parm) || is.character(parm)) parm else NA]
  }
  if (anyNA(places)) {
    fail("argument", "{.arg parm} must have the names or numbers of the model's coefficients.")
  }
  confidence_limits(with_errors(model), places, level)
}

confidence_limits <- function(model, places, level) {
  problem <- model$problem
  shares <- (1 + c(-1, 1) * level) / 2
  quantiles <- suppressWarnings(problem$family$critical(shares, model$df))
  limits <- if (problem$family$is_linear || !problem$family$is_regression) {
    model$estimates[places] + outer(model$errors[places], quantiles)
  } else {
    request <- list(
      places = unname(column_order(model, problem$blueprint)[places]),
      rise = quantiles[[2]]^2 * model$dispersion
    )
    matrix(run_job("profile", problem$design, request)$limits, ncol = 2, byrow = TRUE)
  }
  titles <- limit_titles(level)
  `dimnames<-`(replace(limits, is.na(limits), NA), list(names(model$estimates)[places], titles))
}

#' @rdname summary.vs_selection
#' @export
tidy.vs_selection <- function(x, ..., conf.int = FALSE, conf.level = 0.95) {
  check_flag(conf.int)
  check_number(conf.level, min = 0, max = 1)
  model <- with_errors(model_to_test(x, ...))
  table <- cbind(
    coefficient_table(model),
    if (conf.int) confidence_limits(model, seq_along(model$estimates), conf.level)
  )
  titles <- c(
    "estimate",
    "std.error",
    "statistic",
    "p.value",
    if (conf.int) c("conf.low", "conf.high")
  )
  columns <- lapply(seq_along(titles), function(j) unname(table[, j]))
  new_table(c(list(term = names(model$estimates) %||% character()), `names<-`(columns, titles)))
}

limit_titles <- function(level) {
  paste(format(50 * (1 + c(-1, 1) * level), trim = TRUE, scientific = FALSE, digits = 3), "%")
}
