# The importance of the variables of a model that was fitted elsewhere.

# `frame` is that of `vs_importance()`, and `env` its caller's.
importance_of_model <- function(frame, arguments, env) {
  object <- frame$object
  if (!is.null(frame$predict_with) && !is.function(frame$predict_with)) {
    fail("argument", "{.arg predict_with} must be a function of the model and a data frame.")
  }
  source <- if (is_linear_model(object)) {
    linear_source(object, as_source(frame$data))
  } else {
    model_source(object, as_source(frame$data), env)
  }
  kind <- (if (is.null(frame$predict_with)) source$kind) %||% "other"
  arguments$method <- choose_method(arguments$method, kind, frame)
  source <- add_regression(choose_response(source, frame), frame, env)
  if (kind == "network" && !is.null(source$find_inputs)) {
    others <- variables_in(c(source$responses, source$given_offset))
    source$variables <- source$find_inputs(source$data[!names(source$data) %in% others])
  }
  scores <- if (kind == "forest") {
    forest_importance(source, arguments)
  } else if (arguments$method != "permutation") {
    network_importance(source$network(model_inputs(source, source$data)), arguments$method)
  } else {
    permute_model(object, source, frame$predict_with, arguments$times)
  }
  new_importance(
    scores,
    arguments,
    list(spec = source_spec(source, scores), include = integer(), linear = source$linear)
  )
}

# A *source* is a model's adapter with its gaps filled, and the `data` to score, which `is_found`
# if the user did not give them. A `linear` model has its own `spec`, and any `earlier` selection.
model_source <- function(object, data, caller) {
  source <- adapt_model(object, caller)
  call <- source$call %||% ask(stats::getCall(object))
  formula <- source$formula %||% recorded_formula(object)
  formula <- if (length(formula) == 3) formula
  env <- source$home %||% attr(formula, ".Environment") %||% caller
  stored <- source$data
  find_data <- function() {
    # Some packages reset their formula's environment.
    for (place in list(env, caller)) {
      found <- stored %||% ask(as_source(eval(call$data, place)))
      if (is.data.frame(found)) {
        return(as.data.frame(found, optional = TRUE))
      }
    }
  }
  is_found <- is.null(data)
  data <- if (is_found) find_data() else as.data.frame(data, optional = TRUE)
  is_stored <- identical(data, stored)
  # fixest takes these as one-sided formulas.
  from_call <- function(expr) {
    value <- ask(eval(expr, data, env))
    if (inherits(value, "formula")) ask(eval(value[[2]], data, env)) else value
  }
  if (is_found && is.null(stored) && !identical(source$kind, "forest") && !is.null(data)) {
    data <- take_rows(data, from_call(call$subset))
  }
  weights <- if (any(all.vars(call$weights) %in% names(data))) from_call(call$weights)
  weights <- (if (is_stored) source$weights) %||% weights
  terms <- ask(parse_formula(stats::formula(formula), names(data)))
  used <- if (is.null(terms)) all.vars(formula[[3]]) else variables_in(terms$variables)
  source[c("data", "weights", "response", "variables", "family")] <- list(
    data,
    if (is.numeric(weights) && length(weights) == NROW(data)) as.vector(weights),
    source$response %||% formula[[2]],
    source$variables %||% if (!is.null(formula)) used,
    source$family %||% if (is.null(source$kind)) model_family(object)
  )
  offsets <- c(
    terms$offsets,
    if (is.language(call$offset)) {
      call("offset", if (rlang::is_call(call$offset, "~")) call$offset[[2]] else call$offset)
    }
  )
  c(source, list(offsets = offsets, env = env, is_found = is_found, find_data = find_data))
}

model_inputs <- function(source, data) {
  if (is.null(source$find_inputs)) data else data[source$variables]
}

# The terms come first, as insight may read a formula through a name whose value has changed.
recorded_formula <- function(object) {
  terms <- ask(stats::terms(object))
  parts <- ask(insight::find_formula(object, verbose = FALSE))
  formula <- if (inherits(terms, "formula")) terms else parts$conditional
  if (inherits(formula, "formula") && !is.null(parts$zero_inflated)) {
    formula <- stats::formula(formula)
    formula[[3]] <- call("+", formula[[3]], parts$zero_inflated[[2]])
  }
  if (inherits(formula, "formula")) formula
}

# insight also calls a model of several classes binomial, and one of least squares Gaussian.
model_family <- function(object) {
  ask(stats::family(object)) %||%
    ask({
      info <- insight::model_info(object, verbose = FALSE)
      if (!any(info$is_linear, info$is_ordinal, info$is_multinomial, info$is_categorical)) {
        insight::get_family(object)
      }
    })
}

linear_source <- function(object, data) {
  spec <- if (is_selection(object)) chosen_spec(object) else spec_from_fit(object)
  if (is.null(data)) {
    check_raw_variables(spec)
  }
  y <- take_rows(evaluate_all(spec, list(spec$response))[[1]], spec$rows)
  used <- intersect(variables_in(spec_expressions(spec)), names(spec$data))
  family <- family_object(spec$family)
  fit <- if (is_selection(object)) linear_fit(object)
  list(
    data = as.data.frame(
      data %||% new_table(lapply(spec$data, take_rows, spec$rows)),
      optional = TRUE
    ),
    response = spec$response,
    variables = variables_in(spec$variables),
    env = spec_environment(spec, list()),
    weights = if (is.null(data)) {
      take_rows(spec$weights, spec$rows)
    } else if (length(used) > 0 && identical(as.list(data)[used], spec$data[used])) {
      spec$weights
    } else {
      data[[spec$name_of_weights %||% ""]]
    },
    family = if (!is.null(spec$family)) family,
    classes = if (is.factor(y)) levels(droplevels(y)),
    predict = function(data) {
      if (is.null(fit)) {
        predict(object, data, type = "response")
      } else {
        family$linkinv(linear_predictor(fit, new_rows(fit, data)))
      }
    },
    is_found = FALSE,
    linear = list(spec = spec, earlier = if (is_selection(object)) details(object))
  )
}

# Adds the `responses` that the model may have had, and whether the first `is_certain`.
choose_response <- function(source, frame) {
  given <- frame$response
  is_formula <- rlang::is_formula(given, lhs = FALSE)
  if (!is.null(given) && !is_formula && !rlang::is_string(given)) {
    fail(
      "argument",
      "{.arg response} must be a column's name, or a formula such as {.code ~ log(y)}."
    )
  }
  recorded <- source[["response"]]
  is_users_scale <- !is.null(frame$predict_with)
  certain <- if (is_formula) {
    given[[2]]
  } else if (!is.null(given) && is_users_scale) {
    as.name(given)
  } else if (all(given %in% all.vars(recorded))) {
    recorded
  }
  guesses <- if (is.null(certain)) {
    named <- Filter(function(guess) all(given %in% all.vars(guess)), source$guesses)
    if (length(named) > 0) named else lapply(given, as.name)
  }
  source$responses <- if (length(guesses) > 0) guesses else list(certain)
  source$is_certain <- !is.null(certain) || is_users_scale
  source
}

# The `family` and `offset` that the user gives for the regression of `vs_top()`.
add_regression <- function(source, frame, env) {
  given <- given_arguments(frame, c("family", "offset"))
  source$regression <- ask(read_family(source$family))
  if (length(given) == 0) {
    return(source)
  }
  has_own <- c(!is.null(source$regression), length(source$offsets) > 0) | !is.null(source$linear)
  refuse_unused(frame, c("family", "offset")[has_own], "a model that records its own")
  if (is.null(source$data) || is.null(source$responses[[1]])) {
    fail("argument", "{.arg {given}} need{?s/} {.arg data} and a {.arg response}.")
  }
  source$regression <- source$regression %||% read_family(frame$family, env)
  if ("offset" %in% given) {
    offset <- rlang::quo_get_expr(quosure <- eval(quote(rlang::enquo0(offset)), frame))
    if (!is.language(offset) || !all(all.vars(offset) %in% names(source$data))) {
      value <- evaluate(offset, source$data, rlang::quo_get_env(quosure))
      source$env <- list2env(list(prior_offset = value), parent = source$env)
      offset <- quote(prior_offset)
    }
    source$given_offset <- call("offset", offset)
  }
  source
}

# The values of a `response`. `columns` must be in the source's data too.
source_response <- function(source, response, columns = NULL) {
  if (is.null(source$data)) {
    fail("argument", "This method needs {.arg data}: the training rows, or held-out ones.")
  }
  if (is.null(response)) {
    fail("argument", "The model does not record its response. Name it in {.arg response}.")
  }
  absent <- setdiff(c(if (is.name(response)) as.character(response), columns), names(source$data))
  if (length(absent) > 0) {
    fail("data", "{.arg data} lacks {quoted(absent)}.", variable = absent)
  }
  y <- evaluate(response, source$data, source$env)
  if (NROW(y) != nrow(source$data)) {
    fail("data", "The response {quoted(deparse1(response))} is not from the rows of {.arg data}.")
  }
  if (inherits(y, "Surv")) {
    fail("unsupported", "Permutation cannot score a censored response.")
  }
  y
}

# Whether `y` can be what was `predicted`, and not its log, say. `spread` is its training SD.
is_on_scale <- function(y, predicted, spread = NULL) {
  if (is_category(y)) {
    return(FALSE)
  }
  allowed <- (spread %||% stats::sd(y)) * max(1, 5 / sqrt(length(y)))
  is_narrow <- length(y) >= 10 && stats::sd(y) < stats::sd(predicted) / 3
  !isTRUE(abs(mean(y - predicted)) > allowed || is_narrow)
}

refuse_response <- function(responses) {
  fail(
    "argument",
    c(
      "The model's predictions do not show that its response was
       {.or {quoted(vapply(responses, deparse1, ''))}}.",
      i = "Give {.arg response} as it was modelled, in a formula such as {.code ~ log(y)}."
    )
  )
}

refuse_found_data <- function() {
  fail(
    "stale_data",
    "The data in the model's call are not those it was fitted to. Give {.arg data}."
  )
}

# The spec of a regression on the scored terms. It has no rows if the data are not at hand.
source_spec <- function(source, scores) {
  spec <- parse_terms(stats::terms(stats::reformulate(c("1", scores$term))))
  spec$response <- scores$response %||% source$responses[[1]]
  spec$offsets <- c(list(), source$offsets, source$given_offset)
  needed <- variables_in(c(spec$variables, spec$response))
  if (is.null(source$data) || length(needed) == 0 || !all(needed %in% names(source$data))) {
    return(spec)
  }
  spec <- capture_variables(spec, source$data, source$env)
  spec$rows <- if (!identical(scores$rows, seq_len(spec$count))) scores$rows
  spec$weights <- check_weights(source$weights, spec$count)
  spec$na_action <- "na.omit"
  is_binary <- !is.null(spec$response) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) == 2
  spec$family <- source$regression %||% if (is_binary) read_family(stats::binomial())
  spec
}

is_multiclass <- function(spec) {
  is.null(spec$family) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) > 2
}
