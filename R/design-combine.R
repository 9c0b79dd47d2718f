# Several models on the same rows.

# Rows are matched by name, as fits made on different subsets no longer share row numbers.
on_common_rows <- function(specs) {
  if (length(specs) == 1) {
    return(specs)
  }
  ids <- function(spec) (spec$row_names %||% seq_len(spec$count))[used_rows(spec)]
  before <- unique(unlist(lapply(specs, ids)))
  culprits <- character()
  specs <- lapply(specs, function(spec) {
    values <- read_values(spec)
    all <- c(values$columns, values$response, values$offsets)
    culprits <<- union(culprits, names(all)[scan_columns(all, spec$rows, spec$count)$missing])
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
    rows <- used_rows(spec)[ids(spec) %in% common]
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
        "The models differ in their {names(which(differs))}, so their criteria cannot be compared."
      )
    }
  }
}

# The model with the terms of both. Only its span matters, so a term may be repeated.
unite_specs <- function(spec, other) {
  is_new <- !term_keys(other) %in% term_keys(spec)
  variables <- c(
    spec$variables,
    other$variables[!names(other$variables) %in% names(spec$variables)]
  )
  added <- lapply(other$terms[is_new], function(term) {
    match(names(other$variables)[term], names(variables))
  })
  spec$variables <- variables
  spec$terms <- c(spec$terms, added)[order(lengths(c(spec$terms, added)))]
  spec$intercept <- spec$intercept || other$intercept
  borrow_variables(spec, other)
}

borrow_variables <- function(spec, other) {
  place <- if (
    spec$count != other$count || !identical(spec$rows, other$rows) && !is.null(other$rows)
  ) {
    replace(rep(NA, spec$count), used_rows(spec), used_rows(other))
  }
  add <- function(own, more) c(own, more[!names(more) %in% names(own)])
  spec$data <- add(spec$data, lapply(other$data, take_rows, place))
  spec$frozen <- add(
    spec$frozen,
    lapply(other$frozen, function(frozen) list(value = take_rows(frozen$value, place)))
  )
  spec$scope <- add(spec$scope, other$scope)
  spec
}
