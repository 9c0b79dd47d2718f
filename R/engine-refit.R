# R's own fits of chosen models.

# Fits `formula` with R's own function, of which `start` begins the call.
refit <- function(problem, formula, start, arguments) {
  rows <- problem$rows
  rows$data <- dense_data(rows, problem$terms)
  env <- environment(formula) <- scope_environment(problem$terms, rows$data)
  call <- as.call(c(start, list(formula = formula)))
  if (!is.null(rows$weights)) {
    name <- rows$origin$weights_name %||% "prior_weights"
    if (!identical(env[[name]], rows$weights) && !isTRUE(all.equal(env[[name]], rows$weights))) {
      name <- make.unique(c(names(env), name))[[length(env) + 1]]
      env[[name]] <- rows$weights
    }
    call$weights <- as.name(name)
  }
  if (!is.null(rows$used)) {
    env$used_rows <- row_guard(rows$used, raw_response(problem$terms, rows))
    call$subset <- call("used_rows", problem$terms$response)
  }
  call$contrasts <- unusual_contrasts(problem$blueprint, problem$terms)
  if (!problem$family$takes_contrasts) {
    for (name in intersect(names(call$contrasts), names(rows$data))) {
      column <- as_column(rows$data[[name]], name, rows$count)
      env[[name]] <- rows$data[[name]] <- stats::`contrasts<-`(
        column,
        value = call$contrasts[[name]]
      )
    }
    call$contrasts <- NULL
  }
  call[names(arguments)] <- arguments

  working <- call
  working$data <- structure(
    rows$data,
    class = "data.frame",
    row.names = rows$origin$row_names %||% .set_row_names(rows$count)
  )
  working$subset <- rows$used
  if (length(rows$frozen) > 0) {
    # `model.frame()` reads stored values in place of expressions whose raw variables are gone.
    working$formula <- with_frozen(stats::terms(formula), rows, "value")
  }
  # The rows are known to be complete, and `na.omit()` would copy them to find that out.
  working$na.action <- quote(na.pass)
  fit <- eval(working, asNamespace("stats"))
  if (is.function(call$method)) {
    call$method <- NULL
    fit$method <- "glm.fit"
  }
  # A start suits no other model.
  fit$call <- call[!names(call) %in% c("start", "Wts")]
  if (length(rows$frozen) > 0) {
    fit$terms <- attr(fit$model, "terms") <- with_frozen(fit$terms, rows, "predvar")
  }
  fit
}

# Row numbers mean nothing in other data, which `update()` could otherwise apply them to.
row_guard <- function(rows, known) {
  force(rows)
  force(known)
  function(response) {
    if (!is_same(response, known)) {
      fail(
        "stale_data",
        c(
          "These are not the data whose rows the search used.",
          i = "To fit all of their rows, pass {.code subset = NULL} to {.fn update}."
        )
      )
    }
    rows
  }
}

with_frozen <- function(terms, rows, field) {
  variables <- as.list(attr(terms, "variables"))[-1]
  frozen <- lapply(variables, function(expr) rows$frozen[[deparse1(expr)]][[field]] %||% expr)
  `attr<-`(terms, "predvars", as.call(c(quote(list), frozen)))
}

# A fit with the rank and deviance of `model`, for which R may need help.
refit_as_scored <- function(
  problem,
  formula,
  model,
  arguments = list(),
  start = problem$family$fitter(model$health)
) {
  check_matrix(row_count(problem$rows), model$rank)
  find_model <- function() {
    own <- silently(prepare(revise(problem, design = NULL), as_given = TRUE))
    model <- estimate(own)
    eta <- predict_link(own$design, model$coefficients)
    list(
      eta = eta[match(used_rows(problem$rows), used_rows(own$rows))],
      deviance = model$deviance,
      coefficients = name_coefficients(model, own),
      each = predictor_count(model)
    )
  }
  for (remedy in problem$family$remedies(problem$tol, find_model)) {
    remedy <- if (is.function(remedy)) remedy() else remedy
    fit <- attempt(
      suppressWarnings(refit(problem, formula, start, replace(arguments, names(remedy), remedy))),
      identity
    )
    is_fitted <- !inherits(fit, "error") && problem$family$rank_of(fit) == model$rank
    if (
      is_fitted && (isTRUE(model$health$perfect) || isTRUE(problem$family$is_close(fit, model)))
    ) {
      return(fit)
    }
  }
  refuse_refit(fit, problem$rows)
}

refuse_refit <- function(fit, rows) {
  numbers <- Filter(function(x) is.numeric(unclass(x)) && !is.factor(x), rows$data)
  spread <- vapply(
    numbers,
    function(x) stats::sd(unclass(x), na.rm = TRUE) / abs(mean(unclass(x), na.rm = TRUE)),
    1
  )
  hint <- if (isTRUE(min(spread, Inf, na.rm = TRUE) < 1e-4)) {
    c(i = "Centre {quoted(names(which.min(spread)))}, whose spread is tiny beside its mean.")
  }
  fail(
    "refit",
    c("R's own fit of the chosen model does not match the search's.", hint),
    parent = if (inherits(fit, "error")) fit
  )
}

# The fit that `vs_model()` gives. `problem` has just the terms of `labels`.
ordinary_fit <- function(problem, labels, model) {
  rows <- problem$rows
  fit <- refit_as_scored(problem, model_formula(problem$terms, labels, NULL), model)
  predvars <- as.list(attr(fit$terms, "predvars"))
  variables <- as.list(attr(fit$terms, "variables"))
  predvars[-(1:2)] <- Map(guarded_predvar, variables[-(1:2)], predvars[-(1:2)], list(problem))
  attr(fit$terms, "predvars") <- as.call(predvars)
  if (has_global_data(rows)) {
    fit$call$data <- as.name(rows$origin$data_name)
  }
  fit$call <- fit$call[order(match(names(fit$call), c("", "formula", "family", "data")))]
  fit$na.action <- padding(rows)
  fit
}

# `lm()` fixes knots for `predict()`, but would take `mean(x)` or a factor's codes from the new
# rows.
guarded_predvar <- function(expr, predvar, problem) {
  learnt <- if (is.call(expr)) problem$blueprint$calls[[deparse1(expr)]]
  if (is.null(learnt) || learnt$kind %in% c("fixed", "frozen")) {
    return(predvar)
  }
  used <- intersect(free_variables(expr), names(problem$rows$data))
  if (learnt$kind == "learnt" || length(used) == 0) {
    return(learnt$call)
  }
  guard <- values_of(
    expr,
    problem$blueprint,
    problem$terms,
    new_rows(problem$rows$data[used], problem$rows$count)
  )
  as.call(c(guard, lapply(rlang::set_names(used), as.name)))
}

values_of <- function(expr, blueprint, terms, rows) {
  list(expr, blueprint, terms, rows)
  function(...) new_values(blueprint, terms, rows, list(expr), list(...))[[1]]
}

# The call names the user's data only if that name still means the same data.
has_global_data <- function(rows) {
  data <- if (!is.null(rows$origin$data_name)) get0(rows$origin$data_name, globalenv())
  shared <- intersect(names(rows$data), names(data))
  is.data.frame(data) &&
    nrow(data) == rows$count &&
    length(shared) > 0 &&
    identical(.subset(data, shared), rows$data[shared]) &&
    (!isTRUE(rows$origin$weights_name %in% names(data)) ||
      is_same(data[[rows$origin$weights_name]], rows$weights))
}

# The fit of some terms by a refitted family's own call, with any further `arguments`.
refit_by_call <- function(problem, labels, arguments = NULL) {
  saved <- problem$family$saved
  rows <- problem$rows
  env <- scope_environment(problem$terms)
  call <- saved$call
  if (as.character(call[[saved$data]]) %in% names(env)) {
    call[[saved$data]] <- quote(model_data)
  }
  env[[as.character(call[[saved$data]])]] <- if (is.null(saved$design)) {
    `row.names<-`(
      new_table(lapply(rows$data, take_rows, rows$used)),
      make.unique(as.character(row_ids(rows)))
    )
  } else {
    loadNamespace("survey")
    if (is.null(rows$used)) saved$design else saved$design[rows$used, ]
  }
  call[[saved$formula]] <- model_formula(problem$terms, labels, env)
  call[names(arguments)] <- arguments
  eval(call, env)
}
