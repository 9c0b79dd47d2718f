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
  if (problem$family$is_refitted) {
    fail(
      "unsupported",
      "This needs a model that varselr fits itself, and not a {.cls {problem$family$name}}."
    )
  }
  if (is.null(problem$rows$count)) {
    fail("no_data", "This needs data. Give {.fn vs_importance} the model's {.arg data}.")
  }
  values <- read_values(problem$terms, problem$rows)
  response <- if (length(values$response) > 0) values$response[[1]]
  problem$family$check(problem$terms, problem$rows, response)
  fixed <- fix_rows(problem$rows, values)
  problem$family$check_rows(problem$terms, fixed$rows, response)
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
    # The engine may absorb the largest term, and refuses it if it cannot.
    widths <- term_widths(problem$design)
    widths[which.max(widths * (problem$design$orders == 1))] <- 0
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
      needs_response,
      lapply(values$strata, take_rows, rows$used)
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

encode_response <- function(family, response, name, weights, checks = TRUE, strata = NULL) {
  family$encode(
    if (is_logical_factor(response)) unclass(response) - 1 else response,
    name,
    weights,
    checks,
    strata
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
  strata <- new_values(
    problem$blueprint,
    terms,
    problem$rows,
    as.list(terms$strata),
    data,
    arg %||% "newdata"
  )
  c(design, list(raw_response = response, name = name, strata = strata))
}

is_quasi <- function(design) isFALSE(design$likelihood$has_likelihood)


classes_of <- function(problem) levels(problem$blueprint$columns[[response_key]]$prototype)

# The design with a likelihood, for the jobs that have no closed form.
as_likelihood <- function(design) {
  if (!is.null(design$likelihood)) {
    return(design)
  }
  outcome <- encode_glm(
    describe_glm(stats::gaussian()),
    design$response,
    "the response",
    design$weights
  )
  replace(design, names(outcome), outcome)
}

# A design with no terms, for the `response` and so on of `outcome`.
bare_design <- function(outcome, offset, intercept = TRUE) {
  count <- length(outcome$response)
  list(
    columns = list(),
    levels = integer(),
    contrasts = list(),
    members = integer(),
    orders = integer(),
    intercept = intercept,
    count = count,
    size = count,
    tol = 1e-11,
    response = outcome$response,
    weights = outcome$weights,
    extras = outcome$extras,
    likelihood = outcome$likelihood,
    full_likelihood = outcome$full_likelihood,
    offset = offset
  )
}

# The problem with other expressions for its variables, on the same rows and outcome.
rewrite_variables <- function(problem, terms) {
  rows <- problem$rows
  learnt <- learn_columns(
    new_blueprint(problem$blueprint$contrasts),
    terms,
    rows,
    read_values(terms, rows)
  )
  layout <- column_layout(learnt$blueprint, terms, learnt$columns, rows$count)
  layout <- revise(
    layout,
    size = problem$design$size,
    labels = term_labels(terms),
    scan = scan_columns(learnt$columns, rows),
    scanned = row_count(rows)
  )
  revise(
    problem,
    terms = terms,
    blueprint = learnt$blueprint,
    design = replace(problem$design, names(layout), layout)
  )
}
