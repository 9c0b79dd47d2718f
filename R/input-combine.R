# Several models on the same rows.

# Rows are matched by name, as fits made on different subsets no longer share row numbers.
on_common_rows <- function(problems) {
  if (length(unique(lapply(problems, function(problem) problem$rows$summary))) > 1) {
    fail("data", "The models must all come from one summary, or all from data in memory.")
  }
  if (length(problems) == 1 || !has_cases(problems[[1]]$rows)) {
    return(problems)
  }
  before <- unique(unlist(lapply(problems, function(problem) row_ids(problem$rows))))
  fix <- function(problem) {
    suppressMessages(fix_rows(
      revise(problem$rows, lost = list()),
      read_values(problem$terms, problem$rows)
    ))$rows
  }
  all <- lapply(problems, fix)
  culprits <- unique(unlist(lapply(all, function(rows) rows$lost$culprits)))
  common <- Reduce(intersect, lapply(all, row_ids))
  if (length(common) == 0) {
    fail("data", "The models have no rows in common.")
  }
  if (length(common) < length(before)) {
    cause <- if (length(culprits) > 0) "Values are missing in {quoted(culprits)}."
    tell(
      "missing",
      c(
        "Scored every model on the {length(common)} of {length(before)} rows that they share.",
        i = cause
      )
    )
  }
  share <- function(problem, rows) {
    used <- if (identical(row_ids(rows), common)) {
      used_rows(rows)
    } else {
      used_rows(rows)[match(common, row_ids(rows))]
    }
    revise(problem, rows = revise(rows, used = if (!identical(used, seq_len(rows$count))) used))
  }
  Map(share, problems, all)
}

check_comparable <- function(problems) {
  aspects <- function(problem) {
    list(
      response = problem$design$response,
      weights = problem$design$weights,
      family = list(problem$family$name, problem$family$saved$power)
    )
  }
  for (problem in problems[-1]) {
    differs <- !mapply(identical, aspects(problem), aspects(problems[[1]]))
    if (any(differs)) {
      fail(
        "argument",
        "The models, and {.arg full}, differ in their {names(which(differs))}, so their criteria
         cannot be compared."
      )
    }
  }
}

# The model with the terms of all of `problems`, and the response, offsets and weights of `outcome`.
# Variables are matched by their values, as one name may mean different data in two fits.
unite_problems <- function(problems, outcome) {
  if (!has_cases(outcome$rows)) {
    labels <- unlist(lapply(problems, function(problem) term_labels(problem$terms)))
    return(revise(outcome, terms = narrow_terms(outcome$rows$summary$terms, labels)))
  }
  values_of <- function(problem, expressions) {
    lapply(evaluate_all(problem$terms, problem$rows, expressions), take_rows, problem$rows$used)
  }
  pool <- values_of(outcome, c(outcome$terms$response, outcome$terms$offsets))
  offsets <- seq_along(pool)[-1]
  members <- list()
  for (problem in problems) {
    places <- integer()
    for (value in values_of(problem, problem$terms$variables)) {
      place <- Position(function(known) identical(known, value), pool, nomatch = length(pool) + 1L)
      pool[[place]] <- value
      places <- c(places, place)
    }
    members <- c(members, lapply(problem$terms$members, function(term) sort(places[term])))
  }
  names(pool) <- paste0("v", seq_along(pool))
  symbols <- lapply(rlang::set_names(names(pool)), as.name)
  members <- members[!duplicated(unname(members))]
  intercept <- any(vapply(problems, function(problem) problem$terms$intercept, NA))
  terms <- new_terms(symbols[[1]], symbols, members, unname(symbols[offsets]), intercept)
  rows <- new_rows(
    pool,
    row_count(outcome$rows),
    weights = take_rows(outcome$rows$weights, outcome$rows$used)
  )
  new_problem(keep_terms(terms, order(lengths(members))), rows, outcome$family, tol = outcome$tol)
}
