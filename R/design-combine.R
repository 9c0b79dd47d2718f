# Several models on the same rows.

# Rows are matched by name, as fits made on different subsets no longer share row numbers.
on_common_rows <- function(specs) {
  if (length(specs) == 1) {
    return(specs)
  }
  summaries <- unique(lapply(specs, `[[`, "summary"))
  if (length(summaries) > 1) {
    fail("data", "The models must all come from one summary, or all from data in memory.")
  }
  if (is_summarised(specs[[1]])) {
    return(specs)
  }
  ids <- function(spec) (spec$row_names %||% seq_len(spec$count))[used_rows(spec)]
  before <- unique(unlist(lapply(specs, ids)))
  culprits <- character()
  specs <- lapply(specs, function(spec) {
    values <- read_values(spec)
    all <- c(values$columns, values$response, values$offsets)
    culprits <<- union(culprits, names(all)[is.na(scan_columns(all, spec$rows, spec$count)$sum)])
    suppressMessages(fix_rows(spec, values))$spec
  })
  common <- Reduce(intersect, lapply(specs, ids))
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
  lapply(specs, function(spec) {
    rows <- if (identical(ids(spec), common)) {
      used_rows(spec)
    } else {
      used_rows(spec)[match(common, ids(spec))]
    }
    spec$rows <- if (!identical(rows, seq_len(spec$count))) rows
    spec
  })
}

check_comparable <- function(inputs) {
  aspects <- function(input) {
    list(
      response = input$design$response,
      weights = input$design$weights,
      family = input$spec$family[c("name", "power")]
    )
  }
  for (input in inputs[-1]) {
    differs <- !mapply(identical, aspects(input), aspects(inputs[[1]]))
    if (any(differs)) {
      fail(
        "argument",
        "The models, and {.arg full}, differ in their {names(which(differs))}, so their criteria
         cannot be compared."
      )
    }
  }
}

# The model with the terms of all of `specs`, and the response, offsets and weights of `outcome`.
# Variables are matched by their values, as one name may mean different data in two fits.
unite_specs <- function(specs, outcome) {
  if (is_summarised(outcome)) {
    outcome[names(outcome$summary$whole_spec)] <- outcome$summary$whole_spec
    return(narrow_spec(outcome, unlist(lapply(specs, term_labels))))
  }
  values_of <- function(spec, expressions) {
    lapply(evaluate_all(spec, expressions), take_rows, spec$rows)
  }
  pool <- values_of(outcome, c(outcome$response, outcome$offsets))
  others <- seq_along(pool)
  terms <- list()
  for (spec in specs) {
    places <- integer()
    for (value in values_of(spec, spec$variables)) {
      place <- Position(function(known) identical(known, value), pool, nomatch = length(pool) + 1L)
      pool[[place]] <- value
      places <- c(places, place)
    }
    terms <- c(terms, lapply(spec$terms, function(term) sort(places[term])))
  }
  names(pool) <- paste0("v", seq_along(pool))
  symbols <- lapply(rlang::set_names(names(pool)), as.name)
  terms <- terms[!duplicated(unname(terms))]
  united <- list(
    response = symbols[[1]],
    offsets = unname(symbols[others[-1]]),
    variables = symbols,
    terms = terms[order(lengths(terms))],
    intercept = any(vapply(specs, `[[`, NA, "intercept")),
    data = pool,
    count = row_count(outcome),
    weights = take_rows(outcome$weights, outcome$rows),
    family = outcome$family,
    tol = outcome$tol
  )
  keep_terms(united, seq_along(terms))
}
