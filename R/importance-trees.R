# A *forest* is either package's, in one form:
# * `trees` as the engine reads them, any `classes`, and any `impurity` of each variable;
# * the `variables` with their `levels`, whether each `is_categorical`, and the expressions of those
#   that are `derived` from the data;
# * of its training rows, their `count`, any `row_names`, how to `fill` their gaps, their
#   out-of-bag `predictions` and `error`, whether it `is_altered` since, and `is_response(y)`;
# * `predict(values)`: its package's own predictions from codes, laid out as the engine's are.

check_forest <- function(trees, is_unsupported, argument) {
  if (is_unsupported) {
    fail("unsupported", "varselr reads forests for regression and classification only.")
  }
  if (is.null(trees)) {
    fail(
      "refit",
      "The forest has no trees. Refit it with {.code {argument} = TRUE}.",
      argument = argument
    )
  }
}

# Each class's share of the `votes`, which are codes, tree after tree. It has a column for each row.
vote_shares <- function(votes, rows, classes) {
  cells <- votes + length(classes) * (seq_len(rows) - 1)
  matrix(tabulate(cells, length(classes) * rows), ncol = rows) / (length(votes) / rows)
}

without_bags <- function(forest) {
  replace(forest, "trees", list(lapply(forest$trees, replace, "in_bag", list(NULL))))
}

# `term_of` groups the columns of `x`.
permute_forest <- function(forest, x, y, arguments, term_of = seq_along(x), weights = NULL) {
  saw_all <- function(tree) length(tree$in_bag) > 0 && min(tree$in_bag) > 0
  if (all(vapply(forest$trees, saw_all, NA))) {
    fail("refit", "Every tree saw every row. Refit on samples, or give held-out {.arg data}.")
  }
  trial <- list(
    response = if (is.null(forest$classes)) {
      as.double(y)
    } else {
      level_codes(y, forest$classes, "the response")
    },
    weights = weights,
    level = if (arguments$method == "conditional") 1 - arguments$threshold else 0,
    times = arguments$times %||% 1,
    seed = sample.int(.Machine$integer.max, 1)
  )
  traverse_forest(forest, x, trial, term_of)
}

# Row after row, the mean prediction of the trees that did not see it, or each class's share.
forest_predictions <- function(forest, x) {
  trial <- list(response = rep(1, nrow(x)), level = 0, times = 0, seed = 0)
  traverse_forest(forest, x, trial, seq_along(x))$predictions
}

traverse_forest <- function(forest, x, trial, term_of) {
  trial$values <- forest_values(forest, x)
  trial$is_factor <- as.integer(vapply(x, function(own) is_category(own) && !is.ordered(own), NA))
  run_engine(
    engine_forest,
    list(
      trees = forest$trees,
      is_categorical = as.integer(forest$is_categorical),
      term_of = term_of,
      classes = length(forest$classes)
    ),
    trial,
    unit = "tree"
  )
}

# Numbers as the trees know them, with a column for each row of `x`.
forest_values <- function(forest, x) {
  codes <- function(x, levels, name) {
    if (is.null(levels)) as.double(unclass(x)) else level_codes(x, levels, name)
  }
  levels <- forest$levels %||% vector("list", length(x))
  do.call(rbind, unname(Map(codes, x, levels, forest$variables)))
}

level_codes <- function(x, levels, name) {
  codes <- match(as.character(x), levels)
  if (anyNA(codes[!is.na(x)])) {
    refuse_levels(setdiff(as.character(x), c(levels, NA)), name, "data")
  }
  as.double(codes)
}

# The engine must predict as the forest's own package does, on some rows with and without gaps.
check_traversal <- function(forest, x) {
  gaps <- which(!stats::complete.cases(x))
  x <- x[union(utils::head(gaps, 10), round(seq(1, nrow(x), length.out = 20))), , drop = FALSE]
  values <- t(`rownames<-`(forest_values(forest, x), forest$variables))
  own <- with_context(forest$predict(values), "data", "The forest cannot predict {.arg data}.")
  gap <- abs(forest_predictions(without_bags(forest), x) - as.vector(own))
  is_wrong <- colSums(matrix(gap > 1e-8 * max(abs(own)), ncol = nrow(x))) > 0
  if (any(is_wrong)) {
    fail(
      "unsupported",
      c(
        "varselr's reading of the trees differs from the forest's own {.fn predict}.",
        x = if (!any(stats::complete.cases(x)[is_wrong])) "It does so where values are missing.",
        i = "Give {.arg predict_with} and held-out rows, to permute through {.fn predict}."
      )
    )
  }
}
