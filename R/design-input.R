# From a user's call to a *spec*: a parsed formula, its variables, the rows in use, the weights and
# the family, all as plain data. A spec is what a selection stores, and what a design is built from.

# `frame` is the frame of an exported function that has the arguments of `?varselr-models`.
read_input <- function(frame, exclude = NULL, formula = frame$formula) {
  if (rlang::is_missing(argument_expression(frame, "formula"))) {
    fail("argument", "{.arg formula} is missing. Give a formula, a fitted model or a selection.")
  }
  check_number(frame$tol, min = 0, max = 0.1, null = TRUE, arg = "tol")
  spec <- if (is_selection(formula)) {
    refuse_arguments(
      frame,
      c("data", "family", "weights", "offset", "subset", "na.action", "contrasts"),
      "an earlier selection"
    )
    chosen_spec(formula)
  } else if (is_compressed(formula)) {
    if (!is_least_squares(read_family(frame$family, globalenv()))) {
      refuse_summary("A GLM")
    }
    refuse_arguments(frame, c("data", "weights", "offset", "subset", "na.action"), "a summary")
    summary_spec(formula, frame)
  } else if (inherits(formula, "lm")) {
    refuse_arguments(
      frame,
      c("family", "weights", "offset", "subset", "na.action", "contrasts"),
      "a fitted model"
    )
    if (!is.null(frame$data) && inherits(frame$formula, "lm")) {
      check_fit_data(formula, frame$data)
    }
    spec_from_fit(formula, frame$data)
  } else {
    return(spec_from_formula(formula, frame, exclude))
  }
  spec$tol <- frame$tol %||% spec$tol
  exclude_terms(spec, exclude)
}

refuse_arguments <- function(frame, names, source) {
  for (name in names) {
    # A wrapper may pass on its own default of `NULL`.
    if (!is.null(argument_expression(frame, name)) && !is.null(attempt(frame[[name]], identity))) {
      fail(
        "argument",
        "{.arg {name}} cannot be given with {source}, which has its own.",
        source = source
      )
    }
  }
}

argument_expression <- function(frame, name) eval(call("substitute", as.name(name)), frame)

argument_environment <- function(frame, name) {
  rlang::quo_get_env(eval(as.call(list(rlang::enquo0, as.name(name))), frame))
}

exclude_terms <- function(spec, exclude) {
  remove_terms(spec, match_terms(spec, exclude, "exclude"), "excluded")
}

as_formula <- function(formula, frame) {
  if (rlang::is_string(formula)) {
    caller <- sys.frame(sys.parents()[[Position(function(f) identical(f, frame), sys.frames())]])
    formula <- with_context(
      stats::as.formula(formula, caller),
      "formula",
      "The formula cannot be read."
    )
  }
  if (!inherits(formula, "formula")) {
    hint <- if (is.data.frame(formula)) {
      c(i = "The formula comes first. In a pipe, write {.code data = _}.")
    }
    fail(
      "argument",
      c("{.arg formula} must be a formula, a fitted {.cls lm} or {.cls glm}, or a selection.", hint)
    )
  }
  formula
}

# The labels that terms such as `get(name)` now have, named by those that they were written with.
lookup_aliases <- function(formula, env) {
  if (any(lookup_functions %in% all.names(formula))) {
    written <- parse_terms(stats::terms(formula, allowDotAsName = TRUE))$variables
    vapply(written, function(expr) deparse1(resolve_lookups(expr, env), backtick = TRUE), "")
  }
}

spec_from_formula <- function(formula, frame, exclude) {
  formula <- as_formula(formula, frame)
  data <- as_source(frame$data)
  env <- environment(formula) %||% globalenv()
  spec <- parse_formula(resolve_lookups(formula, env), if (is.list(data)) names(data))
  spec$aliases <- lookup_aliases(formula, env)
  spec <- exclude_terms(spec, exclude)
  if (is.null(spec$response) && length(spec$terms) == 0) {
    fail("formula", "The formula has no variables.")
  }
  # As in `lm()`, these are looked up in the data and then where the formula was made.
  extra <- function(name) {
    expr <- argument_expression(frame, name)
    if (is.null(expr)) {
      return(NULL)
    }
    expr <- resolve_lookups(expr, argument_environment(frame, name))
    is_known <- function(name) {
      name %in% names(data) || (exists(name, env) && !is.function(get(name, env)))
    }
    home <- if (all(vapply(free_variables(expr), is_known, NA))) {
      env
    } else {
      argument_environment(frame, name)
    }
    list(
      expr = expr,
      home = home,
      value = own_column(with_context(
        eval(
          expr,
          if (is.list(data)) {
            find_values(intersect(all.vars(expr), names(data)), data, home)
          } else {
            data
          },
          home
        ),
        "argument",
        "{.arg {name}} cannot be evaluated."
      ))
    )
  }
  offset <- extra("offset")
  if (!is.null(offset$value)) {
    if (!is.language(offset$expr) || !identical(offset$home, env)) {
      env <- list2env(list(prior_offset = offset$value), parent = env)
      offset$expr <- quote(prior_offset)
    }
    spec$offsets <- c(spec$offsets, call("offset", offset$expr))
  }
  spec <- capture_variables(spec, data, env)
  weights <- extra("weights")
  spec$weights <- check_weights(weights$value, spec$count)
  spec$name_of_weights <- if (is.name(weights$expr)) as.character(weights$expr)
  tell_weights_candidate(spec, formula, weights$expr)
  spec$rows <- subset_rows(extra("subset")$value, spec)
  spec$na_action <- na_policy(frame$na.action %||% getOption("na.action", "na.omit"))
  spec$contrasts <- check_contrasts(frame$contrasts, spec)
  spec$family <- read_family(frame$family, env)
  spec$tol <- frame$tol
  data_expr <- argument_expression(frame, "data")
  spec$name_of_data <- if (is.name(data_expr)) as.character(data_expr)
  spec
}

tell_weights_candidate <- function(spec, formula, weights) {
  names <- if ("." %in% all.vars(formula)) setdiff(all.vars(weights), all.vars(formula))
  names <- names[as_labels(as.character(names)) %in% term_labels(spec)]
  if (length(names) > 0) {
    tell(
      "weights",
      c(
        "`.` makes {quoted(names)}, from {.arg weights}, a candidate too.",
        i = "To leave it out, subtract it in the formula."
      )
    )
  }
}

check_weights <- function(weights, count) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.numeric(weights) || length(weights) != count || inherits(weights, "integer64")) {
    fail("argument", "{.arg weights} must be numeric, with a value for each of the {count} rows.")
  }
  rlang::duplicate(as.double(weights))
}

subset_rows <- function(subset, spec) {
  if (is.null(subset)) {
    return(NULL)
  }
  rows <- seq_len(spec$count)
  if (is.character(subset)) {
    subset <- match(subset, spec$row_names %||% rows)
  }
  if (is.logical(subset) && spec$count %% max(1, length(subset)) == 0) {
    return(rows[subset & !is.na(subset)])
  }
  if (!is.numeric(subset) || anyNA(subset) || any(subset > spec$count)) {
    fail(
      "argument",
      "{.arg subset} must be a logical value for each of the {spec$count} rows, or rows' numbers
       or names."
    )
  }
  with_context(rows[subset], "argument", "{.arg subset} cannot be used.")
}

na_policy <- function(action) {
  for (name in c("na.omit", "na.exclude", "na.fail", "na.pass")) {
    if (identical(action, name) || identical(action, getExportedValue("stats", name))) {
      return(name)
    }
  }
  fail("argument", "{.arg na.action} must be `na.omit`, `na.exclude` or `na.fail`.")
}

check_contrasts <- function(contrasts, spec) {
  if (is.null(contrasts)) {
    return(NULL)
  }
  if (!is.list(contrasts) || !rlang::is_named(contrasts)) {
    fail("argument", "{.arg contrasts} must be a list that is named by factors.")
  }
  unknown <- setdiff(names(contrasts), c(frame_names(spec$variables), spec$removed))
  if (length(unknown) > 0) {
    fail("argument", "{.arg contrasts} names {quoted(unknown)}, which the formula does not use.")
  }
  contrasts
}

# Variables as a model frame names them: plain names have no backticks.
frame_names <- function(expressions) {
  name <- function(expr) if (is.name(expr)) as.character(expr) else deparse1(expr)
  vapply(expressions, name, "", USE.NAMES = FALSE)
}
