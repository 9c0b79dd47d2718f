#' Use a selection
#'
#' A *selection* is the result of a search, [vs_screen()], [vs_lasso()], [vs_ridge()] or
#' [vs_top()]. It is a data frame that also holds the chosen terms and the candidates' variables (no
#' other columns), so it works the same after [saveRDS()] and [readRDS()].
#' It can be the `formula` of another search, which then chooses among its terms.
#'
#' * `vs_terms()` gives the labels of the chosen terms, and `formula()` their formula, with any
#'   offsets.
#' * `vs_model()` fits that formula by [lm()] or [glm()], on the rows that the search used. The
#'   fit finds its variables through its formula, so [update()] works wherever you call it. Where
#'   `lm()` would drop a column that varselr kept, such as a timestamp, the call has a smaller
#'   `tol`.
#' * `coef()`, `predict()`, `fitted()`, `residuals()`, `deviance()`, `summary()`, `tidy()` and
#'   `glance()` describe that fit. Its standard errors and p-values take no account of the selection, and so are too small.
#'
#' On new rows, a term such as `I(x - mean(x))` keeps the mean of the original ones. `predict()`
#' refuses a term that has no value for new rows, such as `rank(x)`, and so does the fit from
#' `vs_model()`.
#'
#' If rows were left out, the fit's call has `subset = used_rows(response)`, which refuses other
#' data. To refit on other data, pass `subset = NULL` to `update()`.
#'
#' Taking rows or columns of a selection gives a plain data frame.
#'
#' @param x,object A selection.
#' @param ... For the result of [vs_subsets()] or [vs_best()], `n_terms` or `criterion` picks one of
#'   its models, and for a penalised fit `lambda` does. `predict()` passes other arguments on to
#'   [predict.lm()] or [predict.glm()].
#' @param conf.int,conf.level `TRUE` adds confidence limits at this level, by [confint()].
#' @param newdata A data frame of rows to predict. By default, the rows that were used.
#' @returns `vs_terms()` returns a character vector, and `vs_model()` an `lm` or `glm`. `tidy()`
#'   returns a data frame with a row for each coefficient, and `glance()` one with a single row.
#' @examples
#' path <- vs_backward(mpg ~ ., mtcars)
#' vs_terms(path)
#' vs_model(path)
#' predict(path, mtcars[1:3, ], interval = "prediction")
#' tidy(path)
#' @export
vs_terms <- function(x, ...) {
  check_selection(x)
  pick_model(x, ...)$terms
}

# The `terms`, `rank` and `deviance` of the model that a method should answer for.
pick_model <- function(x, ...) UseMethod("pick_model")

#' @export
pick_model.vs_selection <- function(x, ...) {
  check_no_dots(...)
  c(list(terms = last_stage(x)$terms), details(x)$fit)
}

#' @rdname vs_terms
#' @export
vs_model <- function(x, ...) {
  check_selection(x)
  picked <- pick_model(x, ...)
  spec <- picked_spec(x, picked)
  check_rows(spec, "vs_model()")
  if (is.null(picked$rank)) {
    # Some stages fit no such model, but the refit needs a rank and deviance to be checked against.
    assessed <- assess_model(prepare(spec, as_given = TRUE)$design)
    picked[c("rank", "deviance", "health")] <- list(
      assessed$rank,
      assessed$deviance,
      report_health(assessed$health, term_labels(spec))
    )
  }
  refit_as_reported(spec, picked)
}

#' @rdname vs_terms
#' @export
formula.vs_selection <- function(x, ...) {
  terms <- vs_terms(x, ...)
  spec <- stage_spec(x, terms)
  # A summary's few sample rows must not pass for its data.
  model_formula(spec, terms, spec_environment(spec, if (!is_summarised(spec)) spec$data))
}

#' @rdname vs_terms
#' @export
coef.vs_selection <- function(object, ...) {
  fit <- quick_fit(object, ...)
  if (is.null(fit)) coef(vs_model(object, ...)) else name_coefficients(fit)
}

# The engine's fit of the chosen model, or `NULL` where R's own might differ by more than rounding.
quick_fit <- function(x, ...) {
  spec <- details(x)$spec
  if (is_summarised(spec)) {
    return(linear_fit(x, ...))
  }
  fit <- if (!isTRUE(spec$family$estimates_theta)) linear_fit(x, ...)
  is_doubtful <- has_trouble(fit$health) || length(fit$health$nearly_aliased) > 0
  if (!is_doubtful) fit
}

#' @rdname vs_terms
#' @export
fitted.vs_selection <- function(object, ...) predict(object, type = "response", ...)

#' @rdname vs_terms
#' @param type For `residuals()`: `"deviance"`, `"pearson"` or `"response"`. By default, as in [lm()] and [glm()].
#' @export
residuals.vs_selection <- function(object, type = NULL, ...) {
  fit <- linear_fit(object, ...)
  family <- family_object(fit$spec$family)
  type <- check_choice(
    type %||% if (is.null(fit$spec$family)) "response" else "deviance",
    c("deviance", "pearson", "response"),
    "type"
  )
  mean <- family$linkinv(linear_predictor(fit, training_rows(fit)))
  y <- fit$design$response
  weights <- fit$design$weights %||% 1
  by_row(
    fit$spec,
    switch(
      type,
      deviance = sign(y - mean) * sqrt(pmax(family$dev.resids(y, mean, weights), 0)),
      pearson = (y - mean) * sqrt(weights / family$variance(mean)),
      response = y - mean
    )
  )
}

#' @rdname vs_terms
#' @export
deviance.vs_selection <- function(object, ...) {
  linear_fit(object, ...)$deviance %||% sum(residuals(object, "deviance", ...)^2, na.rm = TRUE)
}

#' @rdname vs_terms
#' @export
nobs.vs_selection <- function(object, ...) row_count(details(object)$spec)

#' @rdname vs_terms
#' @export
predict.vs_selection <- function(object, newdata = NULL, ...) {
  if (is_summarised(details(object)$spec)) {
    return(predict.vs_compressed(object, newdata, ...))
  }
  arguments <- list(...)
  picks <- rlang::names2(arguments) %in% c("n_terms", "criterion")
  newdata <- as_source(newdata)
  is_plain <- all(picks | rlang::names2(arguments) == "type") &&
    isTRUE(c(arguments[["type"]], "link")[[1]] %in% c("link", "response")) &&
    (is.null(newdata) || is.data.frame(newdata))
  fit <- if (is_plain) do.call(quick_fit, c(list(object), arguments[picks]))
  if (!is.null(fit) && !anyNA(fit$coefficients)) {
    return(predict_linear(fit, newdata, arguments[["type"]] %||% "link"))
  }
  predict_refit(
    do.call(vs_model, c(list(object), arguments[picks])),
    newdata,
    arguments[!picks],
    details(object)$spec
  )
}

predict_refit <- function(fit, newdata, arguments, spec) {
  known <- names(formals(if (inherits(fit, "glm")) stats::predict.glm else stats::predict.lm))
  unknown <- setdiff(rlang::names2(arguments), c(known, ""))
  if (length(unknown) > 0) {
    refuse_argument(unknown[[1]], known)
  }
  if (!is.null(newdata)) {
    predictors <- stats::delete.response(fit$terms)
    check_new_rows(newdata, all.vars(predictors), spec)
    # Refuses a term that has no value for new rows.
    lapply(Filter(is.call, as.list(attr(predictors, "variables"))[-1]), new_values, newdata, spec)
    used <- intersect(all.vars(predictors), names(spec$data))
    newdata[used] <- Map(conform, as.list(newdata)[used], spec$data[used], used, "newdata")
  }
  call <- as.call(c(quote(predict), quote(fit), if (!is.null(newdata)) quote(newdata), arguments))
  with_context(eval(call), "data", "The model cannot predict these rows.")
}

#' @rdname vs_terms
#' @export
summary.vs_selection <- function(object, ...) {
  summary <- if (is_summarised(details(object)$spec)) {
    summarise_fit(linear_fit.vs_selection(object, ...))
  } else {
    summary(vs_model(object, ...))
  }
  class(summary) <- c("vs_summary", class(summary))
  summary
}

#' @export
print.vs_summary <- function(x, ...) {
  NextMethod()
  say("These standard errors and p-values ignore the selection, so they overstate the evidence.")
  invisible(x)
}

#' @rdname vs_terms
#' @export
tidy.vs_selection <- function(x, ..., conf.int = FALSE, conf.level = 0.95) {
  check_flag(conf.int)
  check_number(conf.level, min = 0, max = 1)
  fit <- if (!is_summarised(details(x)$spec)) vs_model(x, ...)
  summary <- if (is.null(fit)) summary(x, ...) else summary(fit)
  table <- coef(summary)
  names <- names(summary$aliased) %||% character()
  column <- function(j) unname(table[match(names, rownames(table)), j])
  tidied <- new_table(list(
    term = names,
    estimate = column(1),
    std.error = column(2),
    statistic = column(3),
    p.value = column(4)
  ))
  if (conf.int) {
    limits <- if (is.null(fit)) {
      column(1) + outer(column(2), stats::qt((1 + c(-1, 1) * conf.level) / 2, summary$df[[2]]))
    } else {
      matrix(suppressMessages(stats::confint(fit, level = conf.level)), ncol = 2)
    }
    tidied[c("conf.low", "conf.high")] <- list(limits[, 1], limits[, 2])
  }
  tidied
}

#' @rdname vs_terms
#' @export
glance.vs_selection <- function(x, ...) {
  terms <- vs_terms(x, ...)
  table <- criteria_table(list(stage_spec(x, terms)), full = details(x)$spec)
  plain_table(table)
}
