# From a user's call to a problem.

# The arguments of the calling function, evaluated once. Those that are looked up in the data stay
# quosures. `given` names some that differ from being left out, even at their defaults.
read_arguments <- function(frame = parent.frame()) {
  arguments <- names(frame)
  is_lazy <- arguments %in% c("weights", "offset", "subset")
  data_name <- eval(quote(substitute(data)), frame)
  quosure <- function(name) {
    if (!is.null(eval(call("substitute", as.name(name)), frame))) {
      own <- eval(as.call(list(rlang::enquo0, as.name(name))), frame)
      if (!rlang::quo_is_null(own)) own
    }
  }
  watched <- arguments[arguments %in% c("criterion", "folds", "validation", "threshold")]
  values <- mget(arguments[!is_lazy & arguments != "..."], frame)
  values[arguments[is_lazy]] <- lapply(arguments[is_lazy], quosure)
  c(
    values,
    list(
      given = watched[
        !vapply(watched, function(name) eval(call("missing", as.name(name)), frame), NA)
      ],
      data_name = if (is.name(data_name)) as.character(data_name),
      caller = parent.frame(2)
    )
  )
}

# `arguments` are those of `?varselr-models`.
read_problem <- function(arguments, source = arguments$formula) {
  if (identical(source, quote(expr = ))) {
    fail("argument", "{.arg formula} is missing. Give a formula, a fitted model or a selection.")
  }
  check_number(arguments$tol, min = 0, max = 0.1, null = TRUE, arg = "tol")
  of_rows <- c("weights", "offset", "subset", "na.action")
  problem <- if (is_selection(source)) {
    refuse_arguments(
      arguments,
      c("data", "family", "ties", of_rows, "contrasts"),
      "an earlier selection, which has its own"
    )
    chosen_problem(source)
  } else if (inherits(source, "vs_compressed")) {
    summary <- details(source)$problem
    own <- open_family(summary$family)
    family <- if (is.null(arguments$family)) own else read_family(arguments$family)
    if (!(family$is_linear && own$is_linear) && !identical(family$saved, own$saved)) {
      fail(
        "needs_rows",
        c(
          "This summary is for another family: {own$title}.",
          i = "Give {.arg family} to {.fn vs_compress}, with the rows."
        )
      )
    }
    refuse_arguments(arguments, c("data", "ties", "group", of_rows), "a summary, which has its own")
    new_problem(
      summary$terms,
      summary$rows,
      family,
      asked_blueprint(arguments$contrasts, summary$terms)
    )
  } else if (inherits(source, "lm") || is_fit(source)) {
    read_fit(source, arguments, c("family", "ties", of_rows, "contrasts"))
  } else {
    return(check_hosted(
      problem_of_formula(as_formula(source, arguments$caller), arguments),
      arguments
    ))
  }
  problem <- with_groups(
    check_hosted(problem, arguments),
    arguments[["group"]],
    arguments$data,
    arguments$caller
  )
  revise(
    problem,
    terms = exclude_terms(problem$terms, arguments[["exclude"]]),
    tol = arguments$tol %||% problem$tol
  )
}

read_fit <- function(fit, arguments, own) {
  refuse_arguments(arguments, own, "a fitted model, which has its own")
  if (is.null(family_of_fit(fit)) && isTRUE(arguments$takes_hosted)) {
    refuse_arguments(arguments, c("tol", "group"), "a model that R refits")
    return(problem_of_refit(fit, arguments$data, arguments$caller))
  }
  if (!is.null(arguments$data) && is_fit(arguments$formula) && !is.null(family_of_fit(fit))) {
    check_fit_data(fit, arguments$data)
  }
  problem_of_fit(fit, arguments$data, if (!is.null(family_of_fit(fit))) parse_terms(fit$terms))
}

# R scores the models of a *hosted* problem, which only the stepwise searches allow.
is_hosted <- function(problem) problem$family$is_refitted || length(problem$rows$imputations) > 0

hosted_words <- function(problem) {
  if (problem$family$is_refitted) paste("a", problem$family$name, "model") else "imputed data"
}

check_hosted <- function(problem, arguments) {
  if (is_hosted(problem) && !isTRUE(arguments$takes_hosted)) {
    fail(
      "unsupported",
      "Only {.fn vs_forward}, {.fn vs_backward} and {.fn vs_stepwise} take {hosted_words(problem)}."
    )
  }
  problem
}

# A wrapper may pass on its own default of `NULL`. An expression may need the data to have a value.
given_arguments <- function(arguments, names) {
  is_given <- function(value) {
    length(if (rlang::is_quosure(value)) attempt(rlang::eval_tidy(value), identity) else value) > 0
  }
  names[vapply(arguments[names], is_given, NA)]
}

refuse_arguments <- function(arguments, names, source) {
  given <- given_arguments(arguments, names)
  if (length(given) > 0) {
    fail("argument", "{.arg {given}} cannot be used with {source}.")
  }
}

as_formula <- function(formula, caller) {
  if (rlang::is_string(formula)) {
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
      c("{.arg formula} must be a formula, a fitted model or a selection.", hint)
    )
  }
  formula
}

problem_of_formula <- function(formula, arguments) {
  force(formula)
  imputations <- read_imputations(arguments$data)
  data <- as_source(imputations[[1]] %||% arguments$data)
  env <- environment(formula) %||% globalenv()
  group <- arguments[["group"]]
  columns <- if (is.list(data)) {
    names(data)[!names(data) %in% if (rlang::is_string(group)) setdiff(group, all.vars(formula))]
  }
  terms <- parse_formula(resolve_lookups(formula, env), columns)
  terms <- exclude_terms(
    revise(terms, aliases = lookup_aliases(formula, env)),
    arguments[["exclude"]]
  )
  if (is.null(terms$response) && length(terms$members) == 0) {
    fail("formula", "The formula has no variables.")
  }
  offset <- look_up(arguments$offset, "offset", data, env)
  if (!is.null(offset$value)) {
    if (!is.language(offset$expr) || !identical(offset$home, env)) {
      env <- list2env(list(prior_offset = offset$value), parent = env)
      offset$expr <- quote(prior_offset)
    }
    terms <- revise(terms, offsets = c(terms$offsets, call("offset", offset$expr)))
  }
  found <- capture_variables(terms, data, env)
  weights <- look_up(arguments$weights, "weights", data, env)
  if (!is.null(weights)) {
    tell_weights_candidate(terms, formula, weights$expr)
  }
  origin <- list(
    row_names = found$rows$origin$row_names,
    data_name = arguments$data_name,
    weights_name = if (is.name(weights$expr)) as.character(weights$expr),
    na_action = na_policy(arguments$na.action %||% getOption("na.action", "na.omit"))
  )
  rows <- revise(
    found$rows,
    weights = check_weights(weights$value, found$rows$count),
    used = subset_rows(look_up(arguments$subset, "subset", data, env)$value, found$rows),
    origin = origin
  )
  family <- read_family(arguments$family, env, arguments$ties, found$response)
  problem <- new_problem(
    family$adopt(found$terms),
    with_imputations(rows, imputations),
    family,
    asked_blueprint(arguments$contrasts, terms),
    arguments$tol
  )
  with_groups(problem, group, data, arguments$caller)
}

# As in `lm()`, an argument is looked up in the data and then where the formula was made.
look_up <- function(quosure, name, data, env) {
  if (is.null(quosure)) {
    return(NULL)
  }
  expr <- resolve_lookups(rlang::quo_get_expr(quosure), rlang::quo_get_env(quosure))
  is_known <- function(name) {
    name %in% names(data) || (exists(name, env) && !is.function(get(name, env)))
  }
  home <- if (all(vapply(free_variables(expr), is_known, NA))) env else rlang::quo_get_env(quosure)
  columns <- if (is.list(data)) {
    find_values(intersect(all.vars(expr), names(data)), data, home)
  } else {
    data
  }
  value <- with_context(eval(expr, columns, home), "argument", "{.arg {name}} cannot be evaluated.")
  list(expr = expr, home = home, value = own_column(value))
}

tell_weights_candidate <- function(terms, formula, weights) {
  names <- if ("." %in% all.vars(formula)) setdiff(all.vars(weights), all.vars(formula))
  names <- names[as_labels(as.character(names)) %in% term_labels(terms)]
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

na_policy <- function(action) {
  for (name in c("na.omit", "na.exclude", "na.fail", "na.pass")) {
    if (identical(action, name) || identical(action, getExportedValue("stats", name))) {
      return(name)
    }
  }
  fail("argument", "{.arg na.action} must be `na.omit`, `na.exclude` or `na.fail`.")
}

asked_blueprint <- function(contrasts, terms) {
  if (is.null(contrasts)) {
    return(new_blueprint())
  }
  if (!is.list(contrasts) || !rlang::is_named(contrasts)) {
    fail("argument", "{.arg contrasts} must be a list that is named by factors.")
  }
  unknown <- setdiff(names(contrasts), c(frame_names(terms$variables), terms$removed))
  if (length(unknown) > 0) {
    fail("argument", "{.arg contrasts} names {quoted(unknown)}, which the formula does not use.")
  }
  new_blueprint(contrasts)
}

# What every selecting function starts with: the prepared `problem`, the places of the terms to
# `include`, and the details of an `earlier` selection.
selection_input <- function(arguments, needs_response = TRUE, problem = read_problem(arguments)) {
  earlier <- if (is_selection(arguments$formula)) details(arguments$formula)
  include <- included_labels(
    problem$terms,
    arguments$include,
    earlier$include,
    earlier$problem$terms
  )
  problem <- if (problem$family$is_refitted) {
    prepare_refits(problem)
  } else {
    prepare(problem, needs_response = needs_response)
  }
  if (is.null(earlier)) {
    tell_lone_matrix(problem$design)
  } else {
    earlier$problem$rows["groups"] <- list(problem$rows$groups)
  }
  list(
    problem = problem,
    include = as_model(problem$terms, which(problem$design$labels %in% include)),
    earlier = earlier
  )
}

tell_lone_matrix <- function(design) {
  if (length(design$labels) == 1 && length(design$columns) == 1 && NCOL(design$columns[[1]]) > 1) {
    tell(
      "whole_term",
      c(
        "The only candidate, {quoted(design$labels)}, has {NCOL(design$columns[[1]])} columns,
         and moves whole.",
        i = "To choose among them, make them columns of the data, as in
             {.code data.frame(y, poly(x, 10))}, and use {.code y ~ .}."
      )
    )
  }
}

# The labels that must stay: those `inherited`, and those that `include` names. `first` has the
# candidates of any earlier stage.
included_labels <- function(terms, include, inherited, first = NULL) {
  if (is.null(include) && length(terms$removed) == 0) {
    return(inherited)
  }
  named <- wanted_labels(terms, include)
  gone <- setdiff(intersect(named, term_labels(first)), c(term_labels(terms), terms$removed))
  if (length(gone) > 0) {
    fail(
      "argument",
      c("An earlier stage removed {quoted(gone)}.", i = "Give {.arg include} to the first stage.")
    )
  }
  labels <- term_labels(terms)[match_terms(terms, include, "include")]
  is_excluded <- function(label) {
    any(c(label, as_labels(label), label_key(label)) %in% terms$removed)
  }
  clash <- if (length(terms$removed) > 0) Filter(is_excluded, c(inherited, named))
  if (length(clash) > 0) {
    fail("argument", "{quoted(clash)} cannot be both included and excluded.")
  }
  c(inherited, labels)
}

# The `signs` of a search, each for a term of one coefficient that is free to leave.
read_signs <- function(signs, input) {
  signs <- match_signs(signs, input$problem$terms)
  design <- input$problem$design
  if (length(signs) == 0) {
    return(NULL)
  }
  coding <- if (!is_hosted(input$problem)) run_job("coding", design)
  if (!identical(coding$each, 1L)) {
    fail(
      "argument",
      "{.arg signs} is for models that varselr fits, with one coefficient to a column."
    )
  }
  wide <- intersect(names(signs), design$labels[coding$widths > 1])
  if (length(wide) > 0) {
    fail(
      "argument",
      c(
        "{quoted(wide)} {?has/have} several coefficients, and so no one sign.",
        i = "{.fn vs_shape} can make an effect monotone."
      )
    )
  }
  clash <- intersect(names(signs), design$labels[input$include])
  if (length(clash) > 0) {
    fail("argument", "{quoted(clash)} cannot be both included and held to a sign.")
  }
  signs
}
