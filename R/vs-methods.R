#' Use a selection
#'
#' A *selection* is the result of a search, [vs_screen()], [vs_lasso()], [vs_shape()] and the
#' like. It is a data frame that also holds the chosen terms and the candidates' variables (no
#' other columns), so it works the same after [saveRDS()] and [readRDS()].
#' It can be the `formula` of another search, which then chooses among its terms.
#'
#' * `vs_terms()` gives the labels of the chosen terms, and `formula()` their formula, with any
#'   offsets.
#' * `vs_model()` fits that formula by [lm()], [glm()] or their kin, on the search's rows. The
#'   fit finds its variables through its formula, so [update()] works wherever you call it. Where
#'   `lm()` would drop a column that varselr kept, such as a timestamp, the call has a smaller
#'   `tol`.
#' * `coef()`, `predict()`, `fitted()`, `residuals()`, `deviance()`, `logLik()` and `glance()`
#'   describe that fit, as do [AIC()], [BIC()] and [summary()][summary.vs_selection]. None of them
#'   builds a model matrix. `anova()` is that of the fit, or of several selections' fits.
#' * `augment()` gives the model's variables with `.fitted` and `.resid`, or `newdata` with
#'   `.fitted`.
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
#' @param ... Picks another of the selection's models: `step` or `size` on a path; `size` (or
#'   `n_terms`) and `rank` from [vs_subsets()]; `criterion` from [vs_best()]; and for a penalised
#'   fit `lambda`, a number or the name of a rule. `predict()` passes other arguments on to that of
#'   the fit.
#' @param type A string, as for the fit's own method. `predict()` takes `"link"`, `"response"` or
#'   `"terms"`; for a Cox model `"lp"`, `"risk"`, `"expected"` or `"survival"`; and for classes
#'   `"class"` or `"probs"`. `residuals()` takes `"deviance"`, `"pearson"` or `"response"`.
#' @param unseen `"error"` refuses a level that the model's rows lack, and `"base"` scores it as
#'   their most frequent one. It does not bear on a shaped factor, whose new levels join its largest
#'   group.
#' @param newdata A data frame of rows to predict. By default, the rows that were used.
#' @returns `vs_terms()` returns a character vector, `vs_model()` a fitted model, and `glance()` a
#'   data frame with one row.
#' @examples
#' path <- vs_backward(mpg ~ ., mtcars)
#' vs_terms(path)
#' vs_model(path)
#' predict(path, mtcars[1:3, ], interval = "prediction")
#' tidy(path)
#' coef(path, size = 5)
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
  if (problem$family$is_refitted) {
    return(refit_by_call(problem, labels))
  }
  if (is_hosted(problem)) {
    fit <- function(own) ordinary_fit(ready_to_predict(own), labels, model_of(own, labels))
    return(mice::as.mira(lapply(
      imputed_problems(revise(
        problem,
        rows = revise(problem$rows, origin = revise(problem$rows$origin, data_name = NULL))
      )),
      fit
    )))
  }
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
  problem <- final_problem(x)
  # A summary's few sample rows must not pass for its data.
  model_formula(
    problem$terms,
    labels,
    scope_environment(
      problem$terms,
      if (has_cases(problem$rows)) dense_data(problem$rows, narrow_terms(problem$terms, labels))
    )
  )
}

#' @rdname vs_terms
#' @export
coef.vs_selection <- function(object, ...) {
  problem <- final_problem(object)
  problem$family$arrange(name_coefficients(picked_model(object, ...), problem), classes_of(problem))
}

#' @rdname vs_terms
#' @export
nobs.vs_selection <- function(object, ...) row_count(details(object)$problem$rows)

#' @rdname vs_terms
#' @export
predict.vs_selection <- function(
  object,
  newdata = NULL,
  ...,
  type = NULL,
  unseen = c("error", "base")
) {
  unseen <- check_choice(unseen, c("error", "base"))
  newdata <- as_source(newdata)
  problem <- final_problem(object)
  types <- problem$family$types
  needs_fit <- rlang::is_string(
    type,
    c("terms", if (problem$family$is_relative) c("expected", "survival"))
  )
  if (!all(...names() %in% picking_arguments) || length(...names()) < ...length() || needs_fit) {
    if (unseen != "error") {
      fail(
        "argument",
        "{.arg unseen} is for plain predictions. For these, recode the new levels first."
      )
    }
    return(predict_refit(object, newdata, list(...), if (!identical(type, "link")) type))
  }
  type <- check_choice(type %||% types[[1]], types, "type")
  name_rows(
    predict_model(
      picked_model(object, ...),
      problem,
      newdata,
      type,
      if (unseen == "error") "newdata"
    ),
    problem$rows,
    newdata
  )
}

name_rows <- function(predicted, rows, newdata) {
  names <- if (is.null(newdata)) {
    row_ids(rows)
  } else if (length(predicted) > 0) {
    attr(newdata, "row.names")
  }
  if (is.matrix(predicted)) {
    rownames(predicted) <- names
  } else if (!is.factor(predicted)) {
    names(predicted) <- names
  }
  if (is.null(newdata)) stats::napredict(padding(rows), predicted) else predicted
}

picking_arguments <- c("n_terms", "size", "rank", "step", "criterion", "lambda")

# Intervals and the like come from R's own fit.
predict_refit <- function(object, newdata, arguments, type) {
  picks <- rlang::names2(arguments) %in% picking_arguments
  known <- c(names(formals(stats::predict.lm)), "dispersion", "reference")
  for (name in setdiff(rlang::names2(arguments)[!picks], c(known, ""))) {
    refuse_argument(name, known)
  }
  problem <- final_problem(object)
  need_cases(problem$rows, "An interval")
  check_hosted(problem, NULL)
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
    newdata[used] <- lapply(values[seq_along(used)], dense)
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
fitted.vs_selection <- function(object, ...) {
  predict(object, type = family_of(object)$fitted_type, ...)
}

#' @rdname vs_terms

#' @export
residuals.vs_selection <- function(object, type = NULL, ...) {
  model <- picked_model(object, ...)
  problem <- prepare(with_terms(stage_problem(object), model$terms), as_given = TRUE)
  need_cases(problem$rows)
  if (!problem$family$is_regression) {
    return(other_residuals(object, model, problem, type, ...))
  }
  type <- check_choice(
    type %||% problem$family$residuals,
    c("deviance", "pearson", "response"),
    "type"
  )
  by_row(problem$rows, residuals_of(model, problem, type))
}

#' @rdname vs_terms
#' @export
glance.vs_selection <- function(x, ...) {
  plain_table(criteria_table(
    list(stage_problem(x, vs_terms(x, ...))),
    full = if (family_of(x)$is_regression) final_problem(x)
  ))
}

# Martingale residuals, or each class's indicator less its probability. A fit has the others.
other_residuals <- function(object, model, problem, type, ...) {
  if (!is.null(type) && !identical(type, problem$family$residuals)) {
    return(residuals(vs_model(object, ...), type = type))
  }
  design <- problem$design
  predictors <- predictors_of(design, model, problem$family)
  values <- if (problem$family$is_relative) {
    design$response - problem$family$observe(design, predictors)$fitted / design$weights
  } else {
    shares <- problem$family$respond(predictors, "probs", classes_of(problem))
    (col(shares) == design$response + 1) - shares
  }
  name_rows(values, problem$rows, NULL)
}

#' @export
update.vs_selection <- function(object, ...) {
  fail(
    "unsupported",
    "A selection has no call to update. Update the fit from {.fn vs_model}, or select again."
  )
}

#' @rdname vs_terms
#' @export
augment.vs_selection <- function(x, newdata = NULL, ..., type = NULL, unseen = "error") {
  newdata <- as_source(newdata)
  problem <- stage_problem(x, vs_terms(x, ...))
  rows <- problem$rows
  unpadded <- function(values) {
    unname(
      if (is.null(newdata) && !is.null(padding(rows))) take_rows(values, -padding(rows)) else values
    )
  }
  fitted <- unpadded(
    if (identical(unseen, "error")) {
      predict(x, newdata, type = type, ...)
    } else {
      predict(x, newdata, type = type, unseen = unseen, ...)
    }
  )
  if (!is.null(newdata)) {
    # Of a sparse matrix, only the model's columns.
    table <- dense_data(list(data = as.list(newdata)), problem$terms)
    return(`attr<-`(
      new_table(revise(Filter(Negate(is_sparse), table), .fitted = fitted)),
      "row.names",
      attr(newdata, "row.names") %||% seq_len(NROW(fitted))
    ))
  }
  used <- intersect(
    variables_in(c(problem$terms$response, all_expressions(problem$terms))),
    names(rows$data)
  )
  table <- lapply(dense_data(rows, problem$terms)[used], take_rows, rows$used)
  residuals <- unpadded(residuals(x, ...))
  new_table(c(table, list(.fitted = fitted), if (!is.matrix(residuals)) list(.resid = residuals)))
}
