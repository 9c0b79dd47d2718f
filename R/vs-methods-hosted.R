# Methods of the searches whose models R scored. They answer from R's own fits.

# `method` on the picked model's fit, with the arguments that do not pick it.
on_fit <- function(x, method, ...) {
  arguments <- list(...)
  picks <- rlang::names2(arguments) %in% picking_arguments
  fit <- do.call(vs_model, c(list(x), arguments[picks]))
  do.call(
    method,
    c(list(quote(fit)), Filter(Negate(is.null), arguments[!picks])),
    envir = list2env(list(fit = fit))
  )
}

#' @export
coef.vs_refitted <- function(object, ...) on_fit(object, fixed_coefficients, ...)

#' @export
predict.vs_refitted <- function(object, newdata = NULL, ...) {
  if ("unseen" %in% ...names()) {
    fail(
      "argument",
      "{.arg unseen} is for the models that varselr fits. This one predicts by its own method."
    )
  }
  on_fit(object, predict, newdata = newdata, ...)
}

#' @export
fitted.vs_refitted <- function(object, ...) on_fit(object, fitted, ...)

#' @export
residuals.vs_refitted <- function(object, ...) on_fit(object, residuals, ...)

#' @export
deviance.vs_refitted <- function(object, ...) on_fit(object, deviance, ...)

#' @export
logLik.vs_refitted <- function(object, ...) on_fit(object, logLik, ...)

#' @export
summary.vs_refitted <- function(object, ...) on_fit(object, summary, ...)

#' @export
vcov.vs_refitted <- function(object, ...) on_fit(object, vcov, ...)

#' @export
confint.vs_refitted <- function(object, ...) on_fit(object, confint, ...)

#' @export
tidy.vs_refitted <- function(x, ..., conf.int = FALSE, conf.level = 0.95) {
  table <- function(fit) {
    estimates <- fixed_coefficients(fit)
    covariance <- as.matrix(vcov(fit))
    errors <- sqrt(diag(covariance))[match(names(estimates), colnames(covariance))]
    wald_table(estimates, errors, wald_df(fit), conf.int, conf.level)
  }
  on_fit(x, table, ...)
}

#' @export
glance.vs_refitted <- function(x, ...) {
  labels <- vs_terms(x, ...)
  problem <- stage_problem(x, labels)
  found <- information_of(refit_by_call(problem, labels, problem$family$saved$ml), 2)
  new_table(list(
    model = model_label(labels),
    n = nobs(x),
    n_params = found[[1]],
    aic = found[[2]]
  ))
}

wald_table <- function(estimates, errors, df, has_limits, level) {
  check_flag(has_limits, "conf.int")
  check_number(level, min = 0, max = 1, arg = "conf.level")
  margin <- stats::qt((1 + level) / 2, df) * errors
  columns <- list(
    estimate = estimates,
    std.error = errors,
    statistic = estimates / errors,
    p.value = 2 * stats::pt(-abs(estimates / errors), df)
  )
  limits <- if (has_limits) list(conf.low = estimates - margin, conf.high = estimates + margin)
  new_table(lapply(c(list(term = names(estimates) %||% character()), columns, limits), unname))
}

pooled_fit <- function(x, ...) {
  labels <- vs_terms(x, ...)
  problem <- stage_problem(x, labels)
  fit <- pool_fits(imputed_problems(problem), labels)
  named <- function(covariance) name_covariance(fit$model, problem, covariance)
  between <- (1 + 1 / fit$count) * named(fit$between)
  revise(
    fit,
    estimates = name_coefficients(fit$model, problem),
    between = between,
    total = named(fit$within) + between
  )
}

#' @export
picked_model.vs_pooled <- function(x, ...) {
  if (...length() == 0) details(x)$model else pooled_fit(x, ...)$model
}

#' @export
vcov.vs_pooled <- function(object, ...) pooled_fit(object, ...)$total

# The degrees of freedom are those of Barnard and Rubin (1999).
#' @export
tidy.vs_pooled <- function(x, ..., conf.int = FALSE, conf.level = 0.95) {
  fit <- pooled_fit(x, ...)
  lost <- diag(fit$between) / diag(fit$total)
  observed <- fit$df * (fit$df + 1) / (fit$df + 3) * (1 - lost)
  wald_table(
    fit$estimates,
    sqrt(diag(fit$total)),
    1 / (lost^2 / (fit$count - 1) + 1 / observed),
    conf.int,
    conf.level
  )
}

#' @export
summary.vs_pooled <- function(object, ...) tidy.vs_pooled(object, ...)

#' @export
confint.vs_pooled <- function(object, parm, level = 0.95, ...) {
  table <- tidy.vs_pooled(object, ..., conf.int = TRUE, conf.level = level)
  limits <- `dimnames<-`(
    cbind(table$conf.low, table$conf.high),
    list(table$term, limit_titles(level))
  )
  if (missing(parm)) limits else limits[parm, , drop = FALSE]
}

refuse_pooled <- function() {
  fail(
    "unsupported",
    "Each imputation has its own. {.fn vs_model} gives their fits, and {.fn predict} takes
     {.arg newdata}."
  )
}

#' @export
predict.vs_pooled <- function(object, newdata = NULL, ...) {
  if (is.null(newdata)) refuse_pooled() else NextMethod()
}

#' @export
residuals.vs_pooled <- function(object, ...) refuse_pooled()

#' @export
logLik.vs_pooled <- function(object, ...) refuse_pooled()

#' @export
glance.vs_pooled <- function(x, ...) refuse_pooled()
