# Copies out of the user's data and environment just what some terms need. Returns the `terms`, with
# their scope, and the `rows`.
capture_variables <- function(terms, data, env) {
  expressions <- all_expressions(terms)
  is_symbol <- vapply(expressions, is.name, NA)
  calls <- as.call(c(quote(list), expressions[!is_symbol]))
  symbols <- symbol_names(expressions[is_symbol])
  in_calls <- if (length(calls) > 1) free_variables(calls)
  values <- find_values(
    unique(c(symbols, in_calls)),
    data,
    env,
    setdiff(symbols, c(in_calls, all.vars(terms$response)))
  )
  for (name in symbols[lengths(values[symbols]) == 0]) {
    if (is.null(values[[name]])) {
      hint <- suggestion(name, column_names(data))
      fail(
        "unknown_variable",
        c("The variable {quoted(name)} is not in {.arg data} or the formula's environment.", hint),
        variable = name
      )
    }
  }
  frozen <- NULL
  if (!all(is_symbol)) {
    values <- prune_extracted(values[!vapply(values, is.null, NA)], calls)
  }
  response <- suppressWarnings(evaluate(terms$response %||% expressions[[1]], values, env))
  count <- NROW(response)
  if (!all(is_symbol)) {
    # A term such as `d[, 1]` would keep all of `d`, so it keeps its own values instead.
    whole <- attr(values, "whole")
    uses_whole <- Filter(
      function(expr) any(free_variables(expr) %in% whole),
      expressions[!is_symbol]
    )
    frozen <- lapply(uses_whole, function(expr) list(value = evaluate(expr, values, env)))
    names(frozen) <- frame_names(uses_whole)
    values <- values[!names(values) %in% setdiff(whole, symbols)]
  }
  is_row <- lengths(values) == count | names(values) %in% symbols
  is_row[!is_row] <- vapply(values[!is_row], NROW, 1) == count
  if (!all(is_symbol)) {
    functions <- find_functions(setdiff(free_variables(calls, TRUE), names(values)), env)
    terms <- revise(terms, scope = lapply(c(values[!is_row], functions), detach_function))
  }
  has_names <- is.data.frame(data) && nrow(data) == count && .row_names_info(data) > 0
  origin <- list(row_names = if (has_names) attr(data, "row.names"), na_action = "na.omit")
  list(
    terms = terms,
    response = if (!is.null(terms$response)) response,
    rows = new_rows(unshared(values[is_row], data), count, frozen, origin = origin)
  )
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

subset_rows <- function(subset, all) {
  if (is.null(subset)) {
    return(NULL)
  }
  rows <- seq_len(all$count)
  if (is.character(subset)) {
    subset <- match(subset, all$origin$row_names %||% rows)
  }
  if (is.logical(subset) && all$count %% max(1, length(subset)) == 0) {
    return(rows[subset & !is.na(subset)])
  }
  if (!is.numeric(subset) || anyNA(subset) || any(subset > all$count)) {
    fail(
      "argument",
      "{.arg subset} must be a logical value for each of the {all$count} rows, or rows' numbers
       or names."
    )
  }
  with_context(rows[subset], "argument", "{.arg subset} cannot be used.")
}
