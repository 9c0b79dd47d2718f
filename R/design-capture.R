# Copies out of the user's data and environment just what a formula needs, so that a result stands
# alone: `data` has the variables with a value for each row, and `scope` constants and functions.

as_source <- function(data) {
  if (is_compressed(data)) {
    fail(
      "argument",
      "A summary takes the place of {.arg formula}. Leave terms out with {.arg exclude}."
    )
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    return(as.data.frame(data))
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    fail("argument", "{.arg data} must be a data frame, or a matrix with column names.")
  }
  data
}

column_names <- function(data) {
  if (is.list(data)) names(data)[!is.na(names(data)) & nzchar(names(data))]
}

capture_variables <- function(spec, data, env) {
  expressions <- spec_expressions(spec)
  is_symbol <- vapply(expressions, is.name, NA)
  calls <- as.call(c(quote(list), expressions[!is_symbol]))
  symbols <- symbol_names(expressions[is_symbol])
  values <- find_values(unique(c(symbols, if (length(calls) > 1) free_variables(calls))), data, env)

  is_absent <- lengths(values[symbols]) == 0
  is_absent[is_absent] <- vapply(values[symbols[is_absent]], is.null, NA)
  if (any(is_absent)) {
    name <- symbols[is_absent][[1]]
    hint <- suggestion(name, column_names(data))
    fail(
      "unknown_variable",
      c("The variable {quoted(name)} is not in {.arg data} or the formula's environment.", hint),
      variable = name
    )
  }
  if (!all(is_symbol)) {
    values <- prune_extracted(values[!vapply(values, is.null, NA)], calls)
  }
  spec$count <- NROW(evaluate(spec$response %||% expressions[[1]], values, env))
  if (!all(is_symbol)) {
    # A term such as `d[, 1]` would keep all of `d`, so it keeps its own values instead.
    whole <- attr(values, "whole")
    is_frozen <- vapply(
      expressions,
      function(expr) is.call(expr) && any(free_variables(expr) %in% whole),
      NA
    )
    freeze <- function(expr) list(value = evaluate(expr, values, env))
    spec$frozen <- `names<-`(
      lapply(expressions[is_frozen], freeze),
      frame_names(expressions[is_frozen])
    )
    values <- values[!names(values) %in% setdiff(whole, symbols)]
  }
  is_row <- lengths(values) == spec$count | names(values) %in% symbols
  is_row[!is_row] <- vapply(values[!is_row], NROW, 1) == spec$count
  spec$data <- unshared(values[is_row], data)
  if (!all(is_symbol)) {
    scope <- c(
      values[!is_row],
      find_functions(setdiff(free_variables(calls, TRUE), names(values)), env)
    )
    spec$scope <- lapply(scope, detach_function)
  }
  if (is.data.frame(data) && nrow(data) == spec$count && .row_names_info(data) > 0) {
    spec$row_names <- attr(data, "row.names")
  }
  spec
}

find_values <- function(names, data, env) {
  if (is.environment(data)) {
    env <- data
    data <- NULL
  }
  repeated <- if (anyDuplicated(names(data))) intersect(names, names(data)[duplicated(names(data))])
  if (length(repeated) > 0) {
    fail("data", "{.arg data} has more than one column named {quoted(repeated)}.")
  }
  place <- match(names, names(data))
  values <- vector("list", length(names))
  values[!is.na(place)] <- .subset(data, place[!is.na(place)])
  values[is.na(place)] <- lapply(names[is.na(place)], get0, envir = env)
  `names<-`(own_columns(values), names)
}

# Base R's functions are the same in every session, so only the others are kept.
find_functions <- function(names, env) {
  found <- lapply(`names<-`(names, names), get0, envir = env, mode = "function")
  is_base <- function(name) identical(found[[name]], get0(name, baseenv()))
  found[!vapply(found, is.null, NA) & !vapply(names, is_base, NA)]
}

# A user's function would drag its whole environment into a saved result, or lose the globals that
# it uses. It gets an environment of its own that holds just those.
detach_function <- function(value, done = list()) {
  if (is.list(value) && !is.data.frame(value)) {
    return(`attributes<-`(lapply(unclass(value), detach_function, done), attributes(value)))
  }
  if (inherits(value, "formula")) {
    return(`environment<-`(value, globalenv()))
  }
  if (typeof(value) != "closure" || isS4(value) || isNamespace(environment(value))) {
    return(value)
  }
  # Functions may call one another in a circle.
  for (pair in done) {
    if (identical(pair$value, value)) {
      return(pair$detached)
    }
  }
  detached <- `environment<-`(utils::removeSource(value), new.env(parent = globalenv()))
  used <- free_variables(call("function", formals(value), body(value)), functions = TRUE)
  needed <- lapply(`names<-`(used, used), get0, envir = environment(value))
  is_own <- vapply(used, function(name) !identical(needed[[name]], get0(name, baseenv())), NA)
  done <- c(done, list(list(value = value, detached = detached)))
  own <- lapply(prune_extracted(needed[is_own], body(value)), detach_function, done)
  list2env(own, environment(detached))
  detached
}

# The names that an expression looks up, leaving out fields and its own functions' arguments.
free_variables <- function(expr, functions = FALSE) {
  if (!is.call(expr)) {
    return(if (is.name(expr) && nzchar(expr)) as.character(expr))
  }
  within <- function(parts) {
    unique(unlist(lapply(parts, free_variables, functions), use.names = FALSE))
  }
  switch(
    if (is.name(expr[[1]])) as.character(expr[[1]]) else "",
    `::` = ,
    `:::` = NULL,
    `$` = ,
    `@` = within(list(expr[[2]])),
    `function` = setdiff(within(c(as.list(expr[[2]]), expr[[3]])), names(expr[[2]])),
    within(if (functions || is.call(expr[[1]])) as.list(expr) else as.list(expr)[-1])
  )
}

variables_in <- function(expressions) {
  free_variables(as.call(c(quote(list), expressions))) %||% character()
}

# A formula such as `d$y ~ d$x` needs only those columns of `d`. The attribute `whole` names the
# data frames that are used in other ways.
prune_extracted <- function(values, calls) {
  uses <- function(expr, name) {
    if (rlang::is_call(expr, c("$", "[["), n = 2) && identical(expr[[2]], as.name(name))) {
      is_literal <- rlang::is_call(expr, "$") || is.character(expr[[3]])
      return(if (is_literal) as.character(expr[[3]]) else NA)
    }
    if (is.call(expr)) {
      unlist(lapply(as.list(expr), uses, name))
    } else if (identical(expr, as.name(name))) {
      NA
    }
  }
  for (name in names(values)[vapply(values, typeof, "") %in% c("list", "environment")]) {
    used <- unique(uses(calls, name))
    is_table <- is.data.frame(values[[name]])
    if (all(used %in% names(values[[name]]))) {
      fields <- own_columns(lapply(rlang::set_names(as.character(used)), function(field) {
        values[[name]][[field]]
      }))
      values[[name]] <- if (is_table) new_table(unshared(fields, values[[name]])) else fields
    } else if (is_table) {
      attr(values, "whole") <- c(attr(values, "whole"), name)
    }
  }
  values
}

symbol_names <- function(symbols) all.names(as.vector(symbols, "expression"))

evaluate <- function(expr, data, env) {
  with_context(eval(expr, data, env), "formula", "{quoted(deparse1(expr))} cannot be evaluated.")
}

# The environment of a result's formulas.
spec_environment <- function(spec, data = spec$data) {
  list2env(c(data, spec$scope), parent = globalenv())
}

# Each expression's value on every row. One whose raw variables are gone was stored under its label.
evaluate_all <- function(spec, expressions) {
  is_symbol <- vapply(expressions, is.name, NA, USE.NAMES = FALSE)
  values <- vector("list", length(expressions))
  values[is_symbol] <- spec$data[symbol_names(expressions[is_symbol])]
  if (!all(is_symbol)) {
    env <- spec_environment(spec)
    value <- function(expr) spec$frozen[[deparse1(expr)]]$value %||% evaluate(expr, NULL, env)
    values[!is_symbol] <- lapply(expressions[!is_symbol], value)
  }
  values
}
