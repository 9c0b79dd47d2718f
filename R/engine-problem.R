# A *problem* is terms, rows, a family, a blueprint and a rank tolerance. `prepare()` adds the
# `design` that the engine reads, in which numeric columns are passed as they are.
new_problem <- function(
  terms,
  rows,
  family = read_family(),
  blueprint = new_blueprint(),
  tol = NULL
) {
  list(terms = terms, rows = rows, family = family, blueprint = blueprint, tol = tol, design = NULL)
}

# Settles the rows and the candidates. `as_given` keeps every term that `lm()` could fit, for
# callers that score a model and do not choose one.
prepare <- function(problem, as_given = FALSE, needs_response = TRUE) {
  needs_response <- needs_response || problem$family$needs_response
  if (is.null(problem$terms$response) && needs_response) {
    fail("formula", "The formula needs a response, as in {.code y ~ x}.")
  }
  if (is.null(problem$rows$count)) {
    fail("no_data", "This needs data. Give {.fn vs_importance} the model's {.arg data}.")
  }
  values <- read_values(problem$terms, problem$rows)
  fixed <- fix_rows(problem$rows, values)
  is_constant <- (fixed$scan$min == fixed$scan$max)[seq_along(values$columns)]
  keeps_logicals <- as_given && !problem$terms$intercept && has_cases(problem$rows)
  terms <- set_aside_constants(problem$terms, values, is_constant, as_given, keeps_logicals)
  if (!as_given) {
    check_factors(terms, fixed$rows, values)
  }
  learnt <- learn_columns(problem$blueprint, terms, fixed$rows, values)
  problem <- revise(
    problem,
    terms = terms,
    rows = prune_rows(fixed$rows, terms),
    blueprint = learnt$blueprint
  )
  scan <- lapply(fixed$scan, `[`, match(names(terms$variables), names(values$columns)))
  problem$design <- new_design(problem, learnt, values, scan, needs_response)
  if (any(problem$design$levels > 0)) {
    widths <- term_widths(problem$design)
    check_columns(
      widths,
      48 * sum(widths) * min(sum(widths), problem$design$size),
      problem$design$labels
    )
  }
  problem
}

new_design <- function(problem, learnt, values, scan, needs_response) {
  rows <- problem$rows
  weights <- take_rows(rows$weights, rows$used)
  outcome <- if (is.null(learnt$response)) {
    list(weights = weights)
  } else if (has_cells(rows)) {
    problem$family$cells$encode(rows$summary)
  } else {
    encode_response(
      problem$family,
      take_rows(learnt$response, rows$used),
      names(values$response),
      weights,
      needs_response
    )
  }
  offsets <- lapply(values$offsets, function(x) as.double(take_rows(unclass(x), rows$used)))
  outcome["offset"] <- list(outcome[["offset"]] %||% Reduce(`+`, offsets))
  c(
    revise(
      column_layout(learnt$blueprint, problem$terms, learnt$columns, rows$count),
      size = row_count(rows)
    ),
    outcome,
    list(
      labels = term_labels(problem$terms),
      rows = rows$used,
      scan = scan,
      scanned = row_count(rows),
      stored = stored_terms(problem$terms, rows$summary),
      tol = problem$tol %||% problem$family$tol
    )
  )
}

encode_response <- function(family, response, name, weights, checks = TRUE) {
  family$encode(
    if (is_logical_factor(response)) unclass(response) - 1 else response,
    name,
    weights,
    checks
  )
}

# The problem with some of its own terms, and without reading its rows again.
with_terms <- function(problem, terms) {
  design <- problem$design
  if (!is.null(design)) {
    kept <- match(names(terms$variables), names(problem$terms$variables))
    problem$design <- revise(
      design,
      columns = design$columns[kept],
      levels = design$levels[kept],
      contrasts = design$contrasts[kept],
      scan = lapply(design$scan, `[`, kept),
      members = as.integer(unlist(terms$members, use.names = FALSE)),
      orders = lengths(terms$members, use.names = FALSE),
      intercept = terms$intercept,
      labels = term_labels(terms),
      stored = stored_terms(terms, problem$rows$summary)
    )
  }
  problem$terms <- terms
  problem
}

narrow <- function(problem, labels) with_terms(problem, narrow_terms(problem$terms, labels))

with_tol <- function(problem, tol) {
  if (identical(tol, problem$tol)) {
    return(problem)
  }
  if (!is.null(problem$design)) {
    problem$design$tol <- tol %||% problem$family$tol
  }
  revise(problem, tol = tol)
}

# The problem, able to make columns for new rows.
ready_to_predict <- function(problem) {
  revise(problem, blueprint = learn_calls(problem$blueprint, problem$terms, problem$rows))
}

# The design on the rows at some of its `places`.
design_at <- function(design, places) {
  revise(
    design,
    rows = if (is.null(design$rows)) places else design$rows[places],
    size = length(places),
    response = design$response[places],
    weights = design$weights[places],
    offset = design$offset[places],
    extras = lapply(design$extras, `[`, places)
  )
}

# The columns and outcome of new `data`.
design_of <- function(problem, data, arg = NULL) {
  terms <- problem$terms
  design <- apply_blueprint(problem$blueprint, terms, problem$rows, data, arg = arg)
  name <- deparse1(terms$response)
  response <- new_values(
    problem$blueprint,
    terms,
    problem$rows,
    list(terms$response),
    data,
    arg %||% "newdata"
  )[[1]]
  response <- like_training(
    response,
    problem$blueprint$columns[[response_key]],
    name,
    design$count,
    arg
  )
  c(design, list(raw_response = response, name = name))
}

is_quasi <- function(design) isFALSE(design$likelihood$has_likelihood)

# About how many columns each term has.
term_widths <- function(design) {
  if (length(design$orders) == 0) {
    return(numeric())
  }
  own <- pmax(design$levels - 1, lengths(design$columns) / design$count)
  round(exp(rowsum(log(own)[design$members], rep(seq_along(design$orders), design$orders))))
}

# The engine would refuse a huge design too, but cannot say which term is to blame.
check_columns <- function(widths, bytes, labels) {
  if (max(widths, 0) > 100) {
    check_memory(
      bytes,
      "A design of {count_of(sum(widths), 'column')}, {max(widths)} of them from
       {quoted(labels[which.max(widths)])},",
      "Merge rare levels or exclude the term"
    )
  }
}

column_count <- function(design) sum(term_widths(design)) + design$intercept
