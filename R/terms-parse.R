# From a formula to its terms.

parse_formula <- function(formula, columns = NULL) {
  mentioned <- all.vars(formula)
  if (!"." %in% mentioned) {
    return(parse_terms(formula_terms(formula, NULL)))
  }
  if (is.null(columns)) {
    fail("formula", "A formula with `.` needs a data frame as {.arg data}.")
  }
  columns <- dot_names(columns)
  if (length(formula) == 3 && identical(formula[[3]], quote(.))) {
    variables <- column_variables(columns[!columns %in% mentioned])
    members <- `names<-`(as.list(seq_along(variables)), names(variables))
    return(new_terms(formula[[2]], variables, members))
  }
  if (!adds_dot(formula[[length(formula)]])) {
    return(parse_terms(formula_terms(formula, columns)))
  }
  # `terms()` is slow on thousands of columns, so each run of columns that the formula does not
  # name is shown to it as one, and put back afterwards.
  is_named <- columns %in% mentioned
  run <- cumsum(is_named | c(TRUE, is_named[-length(columns)]))
  parsed <- parse_terms(formula_terms(formula, columns[!duplicated(run)]))
  stand_ins <- as_labels(columns[!duplicated(run)])
  place <- match(names(parsed$variables), stand_ins)
  place[place %in% run[is_named]] <- NA

  restore_runs(parsed, place, columns, run)
}

# The names that `.` stands for.
dot_names <- function(names) {
  is_blank <- is.na(names) | !nzchar(names)
  if (!all(validEnc(names))) {
    fail(
      "data",
      c(
        "The column name {quoted(readable(names[!validEnc(names)]))} is not in this
         session's encoding.",
        i = "Read the file with its own encoding, or convert the names with {.fn iconv}."
      )
    )
  }
  if (any(is_blank)) {
    tell(
      "set_aside",
      "Set aside column{?s} {as.character(which(is_blank))} of {.arg data}, for want
      of a name."
    )
  }
  names[!is_blank]
}

# Whether any `.` is only added or subtracted, so that it makes no interactions.
adds_dot <- function(expr) {
  if (rlang::is_call(expr, c("+", "-", "("))) {
    all(vapply(as.list(expr)[-1], adds_dot, NA))
  } else {
    is.name(expr) || !"." %in% all.vars(expr)
  }
}

column_variables <- function(columns) `names<-`(lapply(columns, as.name), as_labels(columns))

restore_runs <- function(parsed, place, columns, run) {
  variables <- lapply(seq_along(place), function(i) {
    if (is.na(place[[i]])) {
      return(parsed$variables[i])
    }
    column_variables(columns[run == place[[i]]])
  })
  first <- cumsum(lengths(variables)) - lengths(variables)
  terms <- lapply(seq_along(parsed$members), function(i) {
    term <- parsed$members[[i]]
    if (is.na(place[[term[[1]]]])) {
      return(`names<-`(list(first[term] + 1L), names(parsed$members)[[i]]))
    }
    `names<-`(as.list(first[[term]] + seq_along(variables[[term]])), names(variables[[term]]))
  })
  parsed$variables <- do.call(c, variables) %||% list()
  parsed$members <- do.call(c, terms) %||% list()
  parsed
}

formula_terms <- function(formula, columns) {
  if (any(c("^", "*", ":") %in% all.names(formula))) {
    count <- count_terms(formula[[length(formula)]], length(columns))
    check_memory(
      count * (500 + 12 * length(union(columns, all.vars(formula)))),
      "A formula of about {count_of(signif(count, 2), 'term')}",
      "List fewer interactions"
    )
    # The time that `terms()` takes grows with the square of their number.
    if (count > 1e5) {
      fail(
        "too_large",
        c(
          "The formula has about {count_of(signif(count, 2), 'term')}, and the limit is 100,000.",
          i = "List fewer interactions, or select the main effects first."
        )
      )
    }
  }
  frame <- if (!is.null(columns)) {
    new_table(`names<-`(rep(list(logical()), length(columns)), columns))
  }
  with_context(stats::terms(formula, data = frame), "formula", "The formula cannot be read.")
}

# At most how many terms an expression expands to, if `.` stands for `dot` of them.
count_terms <- function(expr, dot) {
  # A long sum nests too deeply for recursion.
  total <- 0
  while (rlang::is_call(expr, c("+", "-"), n = 2)) {
    total <- total + if (rlang::is_call(expr, "+")) count_terms(expr[[3]], dot) else 0
    expr <- expr[[2]]
  }
  if (!rlang::is_call(expr, c("(", "*", ":", "/", "^"))) {
    return(total + if (identical(expr, quote(.))) dot else 1)
  }
  left <- count_terms(expr[[2]], dot)
  right <- if (length(expr) > 2) count_terms(expr[[3]], dot)
  total +
    switch(
      as.character(expr[[1]]),
      `(` = left,
      `*` = left + right + left * right,
      `:` = left * right,
      `/` = left + right,
      `^` = if (is_number(expr[[3]], 1, Inf, TRUE, FALSE)) {
        sum(choose(left, seq_len(min(left, expr[[3]], 100))))
      } else {
        left
      }
    )
}

parse_terms <- function(terms) {
  expressions <- as.list(attr(terms, "variables"))[-1]
  refuse_bars(expressions)
  factors <- attr(terms, "factors")
  labels <- attr(terms, "term.labels")
  names(expressions) <- rownames(factors)
  cells <- which(factors > 0) - 1L
  members <- split(
    cells %% length(expressions) + 1L,
    structure(cells %/% length(expressions) + 1L, levels = labels, class = "factor")
  )
  has_response <- attr(terms, "response") == 1
  parsed <- new_terms(
    response = if (has_response) expressions[[1]],
    variables = expressions,
    members = members,
    offsets = unname(expressions[attr(terms, "offset")]),
    intercept = attr(terms, "intercept") == 1
  )
  is_response <- has_response & lengths(members) == 1 & labels == names(expressions)[1]
  if (any(is_response)) {
    tell("set_aside", "{quoted(labels[is_response])} is the response, so it is not a candidate.")
  }
  # The engine needs margins before their interactions, which `keep.order` may have undone.
  kept <- which(!is_response)
  keep_terms(
    parsed,
    if (is.unsorted(lengths(members))) kept[order(lengths(members)[kept])] else kept
  )
}

refuse_bars <- function(expressions) {
  for (expr in Filter(function(expr) rlang::is_call(expr, c("|", "||")), expressions)) {
    fail(
      "unsupported",
      c(
        "{quoted(deparse1(expr))} is a random or absorbed effect, which a formula here
         cannot have.",
        i = "Give the groups as a factor. For a logical 'or', write it inside {.fn I}."
      )
    )
  }
}

lookup_functions <- c("get", "get0", "mget", "dynGet", "eval", "evalq", "eval.parent")

# `get(name)` and `eval(code)` hide which variables a term uses, so they are replaced by what they
# stand for.
resolve_lookups <- function(expr, env) {
  if (!is.call(expr) || !any(lookup_functions %in% all.names(expr))) {
    return(expr)
  }
  if (!rlang::is_call(expr, lookup_functions, ns = c("", "base"))) {
    expr[] <- lapply(as.list(expr), resolve_lookups, env)
    return(expr)
  }
  target <- if (length(expr) == 2) attempt(eval(expr[[2]], env))
  if (rlang::is_call(expr, c("get", "get0"), ns = c("", "base")) && rlang::is_string(target)) {
    return(as.name(target))
  }
  if (rlang::is_call(expr, "eval", ns = c("", "base")) && is.language(target)) {
    return(if (is.expression(target)) target[[length(target)]] else target)
  }
  fail(
    "formula",
    c(
      "{quoted(deparse1(expr))} hides which variables it uses.",
      i = "Name them in the formula, which {.fn reformulate} can build from text."
    )
  )
}

# The labels that terms such as `get(name)` now have, named by those that they were written with.
lookup_aliases <- function(formula, env) {
  if (any(lookup_functions %in% all.names(formula))) {
    written <- parse_terms(stats::terms(formula, allowDotAsName = TRUE))$variables
    vapply(written, function(expr) deparse1(resolve_lookups(expr, env), backtick = TRUE), "")
  }
}
