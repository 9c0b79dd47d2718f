# A problem from a fit that only its own function can repeat.

staying_functions <- c(
  "strata",
  "cluster",
  "frailty",
  "frailty.gamma",
  "frailty.gaussian",
  "frailty.t"
)

# The terms of a formula that may have random effects, strata or absorbed effects.
parse_any_formula <- function(formula, columns = NULL) {
  right <- formula[[3]]
  absorbed <- NULL
  while (rlang::is_call(right, "|")) {
    absorbed <- c(list(right[[3]]), absorbed)
    right <- right[[2]]
  }
  strata <- NULL
  strip <- function(expr) {
    is_random <- rlang::is_call(expr, "(") && rlang::is_call(expr[[2]], c("|", "||"))
    if (is_random || rlang::is_call(expr, staying_functions)) {
      strata <<- c(strata, list(expr))
      return(NULL)
    }
    if (rlang::is_call(expr, "+", n = 2)) {
      return(join_calls("+", c(list(), strip(expr[[2]]), strip(expr[[3]]))))
    }
    if (rlang::is_call(expr, "-", n = 2)) call("-", strip(expr[[2]]) %||% 1, expr[[3]]) else expr
  }
  formula[[3]] <- strip(right) %||% 1
  columns <- setdiff(columns, variables_in(c(strata, absorbed)))
  revise(parse_formula(formula, columns), strata = strata, absorbed = absorbed)
}

# `terms` may go beyond the fit's.
problem_of_refit <- function(fit, data, caller, terms = NULL) {
  if (inherits(fit, "mlm")) {
    fail("unsupported", "The model has several responses. Model one at a time.")
  }
  call <- stats::getCall(fit)
  formula <- attempt(stats::formula(fit))
  if (length(formula) != 3 || length(call) < 2) {
    fail(
      "unsupported",
      "A {.cls {class(fit)[[1]]}} has no formula with a response, so it cannot be refitted."
    )
  }
  if (rlang::is_call(formula[[2]], "~")) {
    fail("unsupported", "A model with instruments has no likelihood by which to choose its terms.")
  }
  # Some packages reset their formula's environment, and some keep the variables in a frame.
  homes <- unique(c(environment(formula), if (is.list(fit)) fit[["call_env"]], caller))
  frame <- if (is.null(data) && inherits(fit, "gam")) fit$model
  for (source in c(list(data), if (!is.null(frame)) list(frame))) {
    for (env in homes) {
      problem <- attempt(read_refit(fit, call, formula, source, env, terms), identity)
      if (!inherits(problem, "error")) {
        return(problem)
      }
      if (
        inherits(problem, "varselr_error_unknown_variable") &&
          !any(problem$variable %in% all.vars(formula))
      ) {
        stop(problem)
      }
    }
  }
  fail(
    "stale_data",
    c(
      "The {.cls {class(fit)[[1]]}} model cannot be fitted again from its call.",
      i = "Its data are gone or have changed. Refit it here."
    ),
    parent = problem
  )
}

read_refit <- function(fit, call, formula, data, env, terms) {
  fitter <- attempt(eval(call[[1]], env)) %||% utils::getAnywhere(deparse1(call[[1]]))$objs[[1]]
  call <- match.call(fitter, call)
  saved <- describe_refitted(fit, call)
  data <- saved$design$variables %||% as_source(data %||% eval(call$data, env))
  own <- parse_any_formula(formula, names(data))
  terms <- terms %||% own
  settings <- as.list(call)[-1][!names(call)[-1] %in% c(saved$formula, saved$data, "subset")]
  expressions <- as.call(c(quote(list), all_expressions(terms), settings))
  values <- Filter(Negate(is.null), find_values(free_variables(expressions), data, env))
  absent <- setdiff(symbol_names(Filter(is.name, terms$variables)), names(values))
  if (length(absent) > 0) {
    fail(
      "unknown_variable",
      "The variable {quoted(absent)} is not in the model's data.",
      variable = absent
    )
  }
  count <- NROW(evaluate(terms$response, values, env))
  is_row <- vapply(values, function(x) is.atomic(x) && NROW(x) == count, NA)
  scope <- c(
    values[!is_row],
    find_functions(setdiff(free_variables(expressions, TRUE), names(values)), env)
  )
  if (is.name(call[[1]])) {
    scope[[as.character(call[[1]])]] <- fitter
  }
  subset <- if (is.null(saved$design)) eval(call$subset, data, env)
  has_names <- is.data.frame(data) && .row_names_info(data) > 0
  rows <- new_rows(
    unshared(values[is_row], data),
    count,
    origin = list(row_names = if (has_names) attr(data, "row.names"), na_action = "na.omit")
  )
  rows["used"] <- list(subset_rows(
    if (inherits(subset, "formula")) eval(subset[[2]], data, env) else subset,
    rows
  ))
  saved$call[c("subset", saved$formula)] <- list(NULL, NULL)
  saved$call$subset <- NULL
  # A call may hold the data themselves.
  if (!is.name(saved$call[[saved$data]])) {
    saved$call[[saved$data]] <- quote(model_data)
  }
  if (!is.null(saved$design)) {
    saved$design <- bare_survey(saved$design, names(rows$data))
  }
  scope <- lapply(scope, detach_function)
  problem <- new_problem(revise(terms, scope = scope), rows, open_family(saved))
  again <- silently(suppressMessages(refit_by_call(
    revise(problem, terms = revise(own, scope = scope)),
    term_labels(own)
  )))
  if (!is_same(unlist(fixed_coefficients(again)), unlist(fixed_coefficients(fit)), 1e-3)) {
    fail("stale_data", "The model's data no longer match the fit. Refit it.")
  }
  problem
}

# A survey's design with only these of its variables, and none of the environments that made it.
bare_survey <- function(x, variables) {
  if (is.language(x)) {
    return(
      if (inherits(x, "formula")) {
        `environment<-`(x, globalenv())
      } else if (is.call(x)) {
        call("svydesign")
      } else {
        x
      }
    )
  }
  if (!is.list(x)) {
    return(x)
  }
  parts <- lapply(unclass(x), bare_survey, variables)
  if (is.data.frame(parts[["variables"]]) && !is.data.frame(x)) {
    parts$variables <- parts$variables[names(parts$variables) %in% variables]
  }
  `attributes<-`(parts, attributes(x)[names(attributes(x)) != "terms"])
}

# Fixes the rows. The design has only what a search reads.
prepare_refits <- function(problem) {
  terms <- problem$terms
  rows <- prune_refit_rows(problem)
  is_column <- function(x) is.atomic(x) && NROW(x) == rows$count
  env <- scope_environment(terms, rows$data)
  calls <- Filter(is.call, c(terms$variables, terms$response, terms$offsets))
  values <- lapply(calls, function(expr) attempt(suppressWarnings(eval(expr, env))))
  # A term such as `is.na(x)` has a value where its variable has none.
  computed <- Filter(is_column, `names<-`(values, frame_names(calls)))
  settled <- setdiff(
    variables_in(calls[vapply(values, is_column, NA)]),
    symbol_names(Filter(is.name, all_expressions(terms)))
  )
  rows <- drop_incomplete(rows, c(rows$data[!names(rows$data) %in% settled], computed))
  revise(problem, rows = rows, design = list(labels = term_labels(terms), size = row_count(rows)))
}

prune_refit_rows <- function(problem) {
  used <- all.names(as.expression(c(all_expressions(problem$terms), problem$family$saved$call)))
  revise(problem$rows, data = problem$rows$data[names(problem$rows$data) %in% used])
}
