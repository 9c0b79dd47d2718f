# What expressions look up, and copies of just that, so that a result stands alone.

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

symbol_names <- function(symbols) all.names(as.vector(symbols, "expression"))

evaluate <- function(expr, data, env) {
  with_context(eval(expr, data, env), "formula", "{quoted(deparse1(expr))} cannot be evaluated.")
}

# The environment of a result's formulas.
scope_environment <- function(terms, data = NULL) {
  list2env(c(list(), data, terms$scope), parent = globalenv())
}

find_values <- function(names, data, env, candidates = NULL) {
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
  own_columns(`names<-`(values, names), candidates)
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
