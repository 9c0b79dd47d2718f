# The importance of the variables of a model that was fitted elsewhere.

importance_of_model <- function(object, data, arguments, response, predict_with, env) {
  if (!is.null(response) && !rlang::is_string(response)) {
    fail("argument", "{.arg response} must be the name of a column of {.arg data}.")
  }
  if (!is.null(predict_with) && !is.function(predict_with)) {
    fail("argument", "{.arg predict_with} must be a function of the model and a data frame.")
  }
  kind <- model_kind(object, predict_with)
  arguments$method <- choose_method(arguments$method, kind)
  source <- model_source(object, data, response, env)
  scores <- if (kind == "forest") {
    forest_importance(read_forest(object), source, arguments)
  } else if (arguments$method != "permutation") {
    network_importance(read_network(object, source$data), arguments$method)
  } else {
    permute_model(object, source, predict_with, arguments$times)
  }
  new_importance(
    scores,
    arguments,
    list(spec = source_spec(source, scores$term), include = integer(), linear = source$linear)
  )
}

model_kind <- function(object, predict_with) {
  is_matrices <- is.list(object) && !is.object(object) && all(vapply(object, is.matrix, NA))
  if (!is.null(predict_with)) {
    "other"
  } else if (inherits(object, c("ranger", "randomForest"))) {
    "forest"
  } else if (is_matrices || (inherits(object, c("nnet", "nn")) && !inherits(object, "multinom"))) {
    "network"
  } else {
    "other"
  }
}

# What is known of a model's rows: the `data`, whether they were `found` through its call, the
# `response` and `predictors` as expressions, their environment, and any `offsets`, `weights`,
# `family` and `classes`. A `linear` model has its own `spec`, and any `earlier` selection.
model_source <- function(object, data, response, env) {
  if (is_linear_model(object)) {
    return(linear_source(object, as_source(data)))
  }
  attempt <- function(expr) tryCatch(expr, error = function(error) NULL)
  call <- attempt(stats::getCall(object))
  if (inherits(object, "ranger")) {
    call <- attempt(match.call(
      function(formula, data, ...) NULL,
      call[as.character(call) != "..."]
    ))
  }
  formula <- attempt(stats::terms(object)) %||% attempt(stats::as.formula(eval(call$formula, env)))
  formula <- if (inherits(formula, "formula") && length(formula) == 3) formula
  env <- environment(formula) %||% env
  found <- if (is.null(data)) attempt(as_source(eval(call$data, env)))
  data <- as_source(data) %||% if (is.data.frame(found)) found
  response <- response %||% if (is.null(formula)) attempt(object[["dependent.variable.name"]])
  parsed <- if (!is.null(formula) && !is.null(data)) {
    parse_formula(stats::formula(formula), column_names(data))
  }
  weights <- if (any(all.vars(call$weights) %in% names(data))) {
    attempt(eval(call$weights, data, env))
  }
  list(
    data = if (!is.null(data)) as.data.frame(data, optional = TRUE),
    is_found = !is.null(found),
    response = if (is.null(response)) formula[[2]] else as.name(response),
    predictors = parsed$variables,
    offsets = parsed$offsets,
    env = env,
    weights = weights,
    family = attempt(read_family(stats::family(object))),
    classes = attempt(object[["lev"]] %||% levels(object[["model"]][[deparse1(formula[[2]])]]))
  )
}

linear_source <- function(object, data) {
  spec <- if (is_selection(object)) chosen_spec(object) else spec_from_fit(object)
  if (is.null(data)) {
    check_raw_variables(spec)
  }
  y <- take_rows(evaluate_all(spec, list(spec$response))[[1]], spec$rows)
  used <- intersect(variables_in(spec_expressions(spec)), names(spec$data))
  list(
    data = as.data.frame(
      data %||% new_table(lapply(spec$data, take_rows, spec$rows)),
      optional = TRUE
    ),
    response = spec$response,
    predictors = spec$variables,
    offsets = spec$offsets,
    env = spec_environment(spec, list()),
    weights = if (is.null(data)) {
      take_rows(spec$weights, spec$rows)
    } else if (length(used) > 0 && identical(as.list(data)[used], spec$data[used])) {
      spec$weights
    } else {
      data[[spec$name_of_weights %||% ""]]
    },
    family = spec$family,
    classes = if (is.factor(y)) levels(droplevels(y)),
    linear = list(spec = spec, earlier = if (is_selection(object)) details(object))
  )
}

# The source's response. `columns` must be in its data too.
source_response <- function(source, columns = NULL) {
  if (is.null(source$data)) {
    fail("argument", "This method needs {.arg data}: the training rows, or held-out ones.")
  }
  if (is.null(source$response)) {
    fail("argument", "The model does not record its response. Name it in {.arg response}.")
  }
  needed <- c(if (is.name(source$response)) as.character(source$response), columns)
  absent <- setdiff(needed, names(source$data))
  if (length(absent) > 0) {
    fail("data", "{.arg data} lacks {quoted(absent)}.", variable = absent)
  }
  evaluate(source$response, source$data, source$env)
}

# The spec of a regression on these terms. It has no rows if the data are not at hand.
source_spec <- function(source, labels) {
  spec <- parse_terms(stats::terms(stats::reformulate(c("1", labels))))
  spec$response <- source$response
  spec$offsets <- source$offsets %||% list()
  needed <- variables_in(c(spec$variables, spec$response))
  if (is.null(source$data) || length(needed) == 0 || !all(needed %in% names(source$data))) {
    return(spec)
  }
  spec <- capture_variables(spec, source$data, source$env)
  spec$weights <- check_weights(source$weights, spec$count)
  spec$na_action <- "na.omit"
  is_binary <- !is.null(spec$response) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) == 2
  spec$family <- source$family %||% if (is_binary) read_family(stats::binomial())
  spec
}

is_multiclass <- function(spec) {
  is.null(spec$family) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) > 2
}
