# A summary holds triangular factors of its *base columns*: the constant, each term's numbers in
# each cell of its factors, and the response. `levels` has each variable's, or its number of
# columns.

# For each term, the levels or number of columns of its variables, the fastest to vary first.
base_dimensions <- function(terms, levels, chosen = seq_along(terms$members)) {
  lapply(terms$members[chosen], function(term) {
    own <- levels[names(terms$variables)[term]]
    is_factor <- vapply(own, is.character, NA)
    c(rev(own[is_factor]), lapply(own[!is_factor], seq_len))
  })
}

base_widths <- function(dimensions) vapply(dimensions, function(own) prod(lengths(own)), 1)

# What the engine needs of a `summary`, if there is one, for these terms.
stored_terms <- function(terms, summary) {
  if (is.null(summary$whole)) {
    return(NULL)
  }
  widths <- summary$widths
  place <- match(term_labels(terms), names(widths))
  firsts <- cumsum(c(2, widths))[place]
  # The cells of an interaction run in the order of its variables, which a model may have changed.
  order <- seq_along(summary$shifts)
  for (term in which(lengths(terms$members) > 1)) {
    now <- base_dimensions(terms, summary$levels, term)[[1]]
    before <- base_dimensions(summary$terms, summary$levels, place[[term]])[[1]]
    own <- firsts[[term]] - 1 + seq_len(prod(lengths(now)))
    order[own] <- aperm(array(own, lengths(before)), match(names(now), names(before)))
  }
  arrange <- function(factor) if (is.unsorted(order)) factor[, order, drop = FALSE] else factor
  list(
    whole = arrange(summary$whole),
    folds = lapply(summary$folds, arrange),
    shifts = summary$shifts[order],
    rows = summary$rows,
    log_weights = summary$log_weights,
    firsts = as.integer(firsts),
    widths = as.integer(widths[place])
  )
}

# The fold of each of a summary's cells, or of its triangles.
summary_folds <- function(summary) {
  if (is.null(summary[["cells"]])) seq_along(summary$folds) else number_folds(summary$cells$fold)
}
