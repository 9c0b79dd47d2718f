# Any one of the best subsets.

#' @export
picked_terms.vs_subsets <- function(x, ..., size = NULL, rank = NULL, n_terms = NULL) {
  check_no_dots(...)
  if (!is.null(size) && !is.null(n_terms)) {
    fail("argument", "{.arg size} and {.arg n_terms} are the same. Give one.")
  }
  size <- size %||% n_terms
  check_number(size, min = 0, whole = TRUE, null = TRUE)
  check_number(rank, min = 1, whole = TRUE, null = TRUE)
  stage <- last_stage(x)
  sizes <- model_sizes(stage$models)
  if (!all(size %in% sizes)) {
    fail("argument", "{.arg size} must be one that the table has: {.or {sort(unique(sizes))}}.")
  }
  if (is.null(rank) || rank == 1) {
    return(
      if (is.null(size) && is.null(rank)) {
        stage$terms
      } else {
        stage$models[[if (is.null(size)) 1 else match(size, sizes)]]$terms
      }
    )
  }
  rows <- order(x$value * if (is_larger_better(stage$requests[[1]]$name)) -1 else 1)
  rows <- rows[is.null(size) | x$n_terms[rows] %in% size]
  # The best of one size may beat the second of another, or may not.
  known <- if (is.null(size) && stage$arguments$by == "size") {
    min(stage$arguments$nbest, length(rows))
  } else {
    length(rows)
  }
  if (rank > known) {
    fail(
      "argument",
      c(
        "The search ranked only the best {count_of(known, 'model')}.",
        i = "Search with {.code nbest = {rank}}."
      )
    )
  }
  stage$candidates[listed_models(x, rows[[rank]])]
}

# For some rows of the table, whether the model (across) has each candidate (down).
listed_models <- function(x, rows) {
  labels <- last_stage(x)$candidates
  rest <- paste0(x$model[rows], " + ")
  has <- matrix(FALSE, length(labels), length(rows))
  for (i in seq_along(labels)) {
    has[i, ] <- startsWith(rest, paste0(labels[[i]], " + "))
    rest[has[i, ]] <- substring(rest[has[i, ]], nchar(labels[[i]]) + 4)
  }
  stopifnot(colSums(has) == x$n_terms[rows])
  has
}

#' @export
picked_terms.vs_best <- function(x, ..., criterion = NULL) {
  check_no_dots(...)
  stage <- last_stage(x)
  names <- vapply(stage$requests, `[[`, "", "name")
  stage$models[[match(check_choice(criterion %||% names[[1]], names, "criterion"), names)]]$terms
}
