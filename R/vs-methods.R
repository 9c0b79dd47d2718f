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
#'   `glance()` describe that fit. Its standard errors and p-values take no account of the
#'   selection, and so are too small.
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
#'   its models, and for a penalised fit `lambda` does: a number, or the name of a rule.
#'   `predict()` passes other arguments on to [predict.lm()] or [predict.glm()].
#' @param type A string. For `predict()`, `"link"`, `"response"` or `"terms"`. For `residuals()`,
#'   `"deviance"`, `"pearson"` or `"response"`.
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
  picked_terms(x, ...)
}

#' @rdname vs_terms
#' @export
vs_model <- function(x, ...) {
  labels <- vs_terms(x, ...)
  problem <- stage_problem(x, labels)
  need_cases(problem$rows, "vs_model()")
  model <- unpenalized_model(x, labels)
  if (is.null(last_stage(x)[["health"]])) {
    report_health(model$health)
  }
  ordinary_fit(problem, labels, model)
}

#' @rdname vs_terms
#' @export
formula.vs_selection <- function(x, ...) {
  labels <- vs_terms(x, ...)
  problem <- details(x)$problem
  # A summary's few sample rows must not pass for its data.
  model_formula(
    problem$terms,
    labels,
    scope_environment(problem$terms, if (has_cases(problem$rows)) problem$rows$data)
  )
}

#' @rdname vs_terms
#' @export
coef.vs_selection <- function(object, ...) {
  name_coefficients(picked_model(object, ...), details(object)$problem$blueprint)
}

#' @rdname vs_terms
#' @export
nobs.vs_selection <- function(object, ...) row_count(details(object)$problem$rows)

#' @rdname vs_terms
#' @export
predict.vs_selection <- function(object, newdata = NULL, ..., type = "link") {
  newdata <- as_source(newdata)
  if (
    !all(...names() %in% picking_arguments) ||
      length(...names()) < ...length() ||
      identical(type, "terms")
  ) {
    return(predict_refit(object, newdata, list(...), if (!identical(type, "link")) type))
  }
  problem <- open_problem(details(object)$problem)
  predicted <- predict_model(
    picked_model(object, ...),
    problem,
    newdata,
    check_choice(type, c("link", "response"))
  )
  if (is.null(newdata)) {
    by_row(problem$rows, predicted)
  } else {
    `names<-`(predicted, if (length(predicted) > 0) attr(newdata, "row.names"))
  }
}

picking_arguments <- c("n_terms", "criterion", "lambda")

# Intervals and the like come from R's own fit.
predict_refit <- function(object, newdata, arguments, type) {
  picks <- rlang::names2(arguments) %in% picking_arguments
  known <- c(names(formals(stats::predict.lm)), "dispersion")
  for (name in setdiff(rlang::names2(arguments)[!picks], c(known, ""))) {
    refuse_argument(name, known)
  }
  problem <- details(object)$problem
  need_cases(problem$rows, "An interval")
  model <- do.call(picked_model, c(list(object), arguments[picks]))
  if (is.null(model$rank)) {
    fail(
      "argument",
      "A penalised fit has only plain predictions. {.fn vs_model} refits with no penalty."
    )
  }
  fit <- do.call(vs_model, c(list(object), arguments[picks]))
  if (!is.null(newdata)) {
    # This refuses a term that has no value for new rows, and gives variables their training units.
    used <- intersect(all.vars(stats::delete.response(fit$terms)), names(problem$rows$data))
    values <- new_values(
      problem$blueprint,
      problem$terms,
      problem$rows,
      c(lapply(used, as.name), model$terms$variables),
      newdata
    )
    newdata[used] <- values[seq_along(used)]
  }
  call <- as.call(c(
    quote(predict),
    quote(fit),
    if (!is.null(newdata)) quote(newdata),
    arguments[!picks],
    type = type
  ))
  with_context(eval(call), "data", "The model cannot predict these rows.")
}

#' @rdname vs_terms
#' @export
fitted.vs_selection <- function(object, ...) predict(object, type = "response", ...)

#' @rdname vs_terms
#' @param type For `residuals()`: `"deviance"`, `"pearson"` or `"response"`. By default, as in [lm()] and [glm()].
#' @export
residuals.vs_selection <- function(object, type = NULL, ...) {
  model <- picked_model(object, ...)
  problem <- prepare(with_terms(stage_problem(object), model$terms), as_given = TRUE)
  need_cases(problem$rows)
  family <- problem$family$stats()
  type <- check_choice(
    type %||% if (problem$family$loss == "rss") "response" else "deviance",
    c("deviance", "pearson", "response"),
    "type"
  )
  mean <- family$linkinv(predict_link(problem$design, model$coefficients))
  y <- problem$design$response
  weights <- problem$design$weights %||% 1
  values <- switch(
    type,
    deviance = sign(y - mean) * sqrt(pmax(family$dev.resids(y, mean, weights), 0)),
    pearson = (y - mean) * sqrt(weights / family$variance(mean)),
    response = y - mean
  )
  by_row(problem$rows, values)
}

#' @rdname vs_terms
#' @export
deviance.vs_selection <- function(object, ...) {
  picked_model(object, ...)$deviance %||% sum(residuals(object, "deviance", ...)^2, na.rm = TRUE)
}

#' @rdname vs_terms
#' @export
summary.vs_selection <- function(object, ...) {
  summary <- if (has_cases(details(object)$problem$rows)) {
    summary(vs_model(object, ...))
  } else {
    summarise_model(object, ...)
  }
  `class<-`(summary, c("vs_summary", class(summary)))
}

# The parts of `summary.lm()` that need no residuals, under the same names.
summarise_model <- function(x, ...) {
  model <- picked_model(x, ...)
  problem <- silently(prepare(with_terms(stage_problem(x), model$terms), as_given = TRUE))
  found <- run_job("infer", problem$design)
  estimates <- name_coefficients(model, problem$blueprint)
  errors <- replace(
    model$coefficients,
    !is.na(model$coefficients),
    sqrt(diag(found$covariance) * found$dispersion)
  )
  errors <- name_coefficients(model, problem$blueprint, errors)
  df <- problem$design$size - model$rank
  table <- cbind(
    Estimate = estimates,
    `Std. Error` = errors,
    `t value` = estimates / errors,
    `Pr(>|t|)` = 2 * stats::pt(-abs(estimates / errors), df)
  )
  unexplained <- model$deviance / found$null_deviance
  summary <- list(
    coefficients = table[!is.na(estimates), , drop = FALSE],
    aliased = is.na(estimates),
    sigma = sqrt(found$dispersion),
    df = c(model$rank, df, length(estimates)),
    r.squared = 1 - unexplained,
    adj.r.squared = 1 - unexplained * (problem$design$size - model$terms$intercept) / df
  )
  structure(summary, class = "vs_fit_summary")
}

#' @export
print.vs_fit_summary <- function(x, digits = 4, ...) {
  stats::printCoefmat(x$coefficients, digits = digits)
  cat("\n")
  if (any(x$aliased)) {
    say("Aliased: ", toString(names(which(x$aliased))))
  }
  number <- function(value) format(value, digits = digits)
  say(
    "Residual standard error: ",
    number(x$sigma),
    " on ",
    count_of(x$df[[2]], "degree"),
    " of freedom"
  )
  say("R-squared: ", number(x$r.squared), ", adjusted: ", number(x$adj.r.squared))
  invisible(x)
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
  fit <- if (has_cases(details(x)$problem$rows)) vs_model(x, ...)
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
  plain_table(criteria_table(
    list(stage_problem(x, vs_terms(x, ...))),
    full = open_problem(details(x)$problem)
  ))
}
