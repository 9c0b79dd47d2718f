# The importance of the variables of a model that was fitted elsewhere.

# `asked` has the arguments of `vs_importance()`.
importance_of_model <- function(asked, arguments) {
  object <- asked$object
  if (!is.null(asked$predict_with) && !is.function(asked$predict_with)) {
    fail("argument", "{.arg predict_with} must be a function of the model and a data frame.")
  }
  source <- if (is_linear_model(object)) {
    linear_source(object, as_source(asked[["data"]]))
  } else {
    model_source(object, as_source(asked[["data"]]), asked$caller)
  }
  kind <- (if (is.null(asked$predict_with)) source$kind) %||% "other"
  arguments$method <- choose_method(arguments$method, kind, asked)
  source <- add_regression(choose_response(source, asked), asked)
  if (kind == "network" && !is.null(source$find_inputs)) {
    others <- variables_in(c(source$responses, source$given_offset))
    source$variables <- source$find_inputs(source$data[!names(source$data) %in% others])
  }
  scores <- if (kind == "forest") {
    forest_importance(source, arguments)
  } else if (arguments$method != "permutation") {
    network_importance(source$network(model_inputs(source, source$data)), arguments$method)
  } else {
    permute_model(object, source, asked$predict_with, arguments$times)
  }
  new_importance(
    scores,
    arguments,
    list(
      problem = store_problem(source_problem(source, scores)),
      include = integer(),
      linear = source$linear
    )
  )
}

# A *source* is a model's adapter with its gaps filled, and the `data` to score, which `is_found`
# if the user did not give them. A `linear` model has its own `problem`, and any `earlier`
# selection.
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

linear_source <- function(object, data) {
  problem <- if (is_selection(object)) chosen_problem(object) else problem_of_fit(object)
  terms <- problem$terms
  rows <- problem$rows
  if (is.null(data)) {
    need_raw_variables(rows)
  }
  y <- take_rows(raw_response(terms, rows), rows$used)
  used <- intersect(variables_in(all_expressions(terms)), names(rows$data))
  model <- if (is_selection(object)) picked_model(object)
  list(
    data = as.data.frame(
      data %||% new_table(lapply(dense_data(rows, terms)[used], take_rows, rows$used)),
      optional = TRUE
    ),
    response = terms$response,
    variables = variables_in(terms$variables),
    env = scope_environment(terms),
    weights = if (is.null(data)) {
      take_rows(rows$weights, rows$used)
    } else if (length(used) > 0 && identical(as.list(data)[used], rows$data[used])) {
      rows$weights
    } else {
      data[[rows$origin$weights_name %||% ""]]
    },
    family = if (problem$family$needs_response) problem$family$stats(),
    classes = if (is.factor(y)) levels(droplevels(y)),
    predict = function(data) {
      if (is.null(model)) {
        predict(object, data, type = "response")
      } else {
        predict_model(model, problem, data, "response")
      }
    },
    is_found = FALSE,
    linear = list(
      problem = store_problem(problem),
      earlier = if (is_selection(object)) details(object)
    )
  )
}

# Adds the `responses` that the model may have had, and whether the first `is_certain`.
choose_response <- function(source, asked) {
  given <- asked$response
  is_formula <- rlang::is_formula(given, lhs = FALSE)
  if (!is.null(given) && !is_formula && !rlang::is_string(given)) {
    fail(
      "argument",
      "{.arg response} must be a column's name, or a formula such as {.code ~ log(y)}."
    )
  }
  recorded <- source[["response"]]
  is_users_scale <- !is.null(asked$predict_with)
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
add_regression <- function(source, asked) {
  given <- given_arguments(asked, c("family", "offset"))
  source$regression <- if (!is.null(source$family)) ask(read_family(source$family))
  if (length(given) == 0) {
    return(source)
  }
  has_own <- c(!is.null(source$regression), length(source$offsets) > 0) | !is.null(source$linear)
  refuse_arguments(asked, c("family", "offset")[has_own], "a model that records its own")
  if (is.null(source$data) || is.null(source$responses[[1]])) {
    fail("argument", "{.arg {given}} need{?s/} {.arg data} and a {.arg response}.")
  }
  source$regression <- source$regression %||%
    if ("family" %in% given) read_family(asked$family, asked$caller)
  if ("offset" %in% given) {
    offset <- rlang::quo_get_expr(asked$offset)
    if (!is.language(offset) || !all(all.vars(offset) %in% names(source$data))) {
      value <- evaluate(offset, source$data, rlang::quo_get_env(asked$offset))
      source$env <- list2env(list(prior_offset = value), parent = source$env)
      offset <- quote(prior_offset)
    }
    source$given_offset <- call("offset", offset)
  }
  source
}

# A regression on the scored terms. It has no rows if the data are not at hand.
source_problem <- function(source, scores) {
  terms <- revise(
    parse_terms(stats::terms(stats::reformulate(c("1", scores$term)))),
    response = scores$response %||% source$responses[[1]],
    offsets = c(list(), source$offsets, source$given_offset)
  )
  needed <- variables_in(c(terms$variables, terms$response))
  if (is.null(source$data) || length(needed) == 0 || !all(needed %in% names(source$data))) {
    return(new_problem(terms, new_rows(NULL, NULL)))
  }
  found <- capture_variables(terms, source$data, source$env)
  rows <- revise(
    found$rows,
    used = if (!identical(scores$rows, seq_len(found$rows$count))) scores$rows,
    weights = check_weights(source$weights, found$rows$count)
  )
  is_binary <- !is.null(terms$response) && nlevels(raw_response(found$terms, rows)) == 2
  new_problem(
    found$terms,
    rows,
    source$regression %||% read_family(if (is_binary) stats::binomial())
  )
}
