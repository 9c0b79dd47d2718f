# A GLM's summary has *cells*: the rows that share their terms' values, as one.
#
# A piece's `sample` has the first row of each. Its `cells` have their `fold`, total prior
# `weights`, and the `mass`, `mean`, sum of `squares` and `deviance` of what the family pools.
# `pooled` has what a fit to the cells lacks of the rows' `misfit`, and facts about the rows.

most_cells <- 1e6

compress_cells <- function(problem, values, recipe, task) {
  family <- open_family(recipe$family)
  terms <- problem$terms
  rows <- problem$rows
  # A chunk may lack one outcome, so a factor keeps all its levels.
  response <- values$response[[1]]
  outcome <- list(blueprint = new_blueprint(), columns = list(), response = response)
  bare_problem <- new_problem(revise(narrow_terms(terms, NULL), intercept = TRUE), rows, family)
  design <- new_design(bare_problem, outcome, values, NULL, TRUE)
  folds <- chunk_folds(terms, rows, recipe)
  ids <- folds$ids %||% with_seed(task$seed, sample.int(length(folds$names), design$size, TRUE))
  cells <- c(family$cells$of_rows(design), list(fold = folds$names[ids]))
  within <- lapply(task$tally$within, take_rows, rows$used)
  piece <- list(
    sample = list(terms = terms, rows = revise(rows, weights = NULL)),
    cells = replace(cells, names(within), within),
    pooled = pooled_facts(design),
    settings = list(outcomes = levels(response), folds = folds$setting)
  )
  sum_cells(piece, values, family)
}


# Joins the cells whose rows have the same `values`.
sum_cells <- function(piece, values, family) {
  rows <- piece$sample$rows
  old <- piece$cells
  columns <- lapply(
    c(values$columns, if (!family$cells$sums_offsets) values$offsets),
    take_rows,
    rows$used
  )
  first <- first_alike(c(columns, list(old$fold)), length(old$mean))
  is_first <- first == seq_along(first)
  check_cell_count(sum(is_first), columns)
  piece$cells <- c(join_cells(old, first, family), list(fold = old$fold[is_first]))
  piece$sample$rows <- copy_rows(rows, which(is_first))
  piece
}


check_cell_count <- function(count, columns) {
  if (count > most_cells) {
    name <- names(which.max(vapply(columns, function(column) NROW(unique(column)), 1)))
    fail(
      "too_many_cells",
      c(
        "The rows fall into over {count_of(most_cells, 'cell')}. {quoted(name)} has the
         most values.",
        i = "Band it with {.fn cut} or {.fn round}, or leave some terms out."
      ),
      variable = name
    )
  }
}

# `old`, with the cells of `new` too. `rows` has the sample rows of both.
merge_cells <- function(old, new, rows) {
  old$pooled <- Map(function(a, b) if (is.logical(a)) a && b else a + b, old$pooled, new$pooled)
  old$cells <- Map(c, old$cells, new$cells)
  check_fold_ids(unique(old$cells$fold))
  old$sample$rows <- rows
  sum_cells(old, read_values(old$sample$terms, rows), open_family(old$settings$family))
}
