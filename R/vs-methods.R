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
#' * `coef()`, `predict()`, `fitted()`, `residuals()`, `deviance()` and `glance()` describe that
#'   fit, as do [summary()][summary.vs_selection] and its kin. None of them builds a model matrix.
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
#' @param newdata A data frame of rows to predict. By default, the rows that were used.
#' @returns `vs_terms()` returns a character vector, `vs_model()` an `lm` or `glm`, and `glance()` a
#'   data frame with one row.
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
#' @param type For `residuals()`: `"deviance"`, `"pearson"` or `"response"`. By default, as in
#'   [lm()] and [glm()].
#' @export
residuals.vs_selection <- function(object, type = NULL, ...) {
  model <- picked_model(object, ...)
  problem <- prepare(with_terms(stage_problem(object), model$terms), as_given = TRUE)
  need_cases(problem$rows)
  type <- check_choice(
    type %||% problem$family$residuals,
    c("deviance", "pearson", "response"),
    "type"
  )
  by_row(problem$rows, residuals_of(model, problem, type))
}

#' @rdname vs_terms
#' @export
deviance.vs_selection <- function(object, ...) {
  picked_model(object, ...)$deviance %||% sum(residuals(object, "deviance", ...)^2, na.rm = TRUE)
}

#' @rdname vs_terms
#' @export
glance.vs_selection <- function(x, ...) {
  plain_table(criteria_table(
    list(stage_problem(x, vs_terms(x, ...))),
    full = open_problem(details(x)$problem)
  ))
}
