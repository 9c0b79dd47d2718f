# Folds are a whole number from 1 for each row in use or, where rows hold counts, a list with each
# fold's share of them. The attribute `is_given` marks ids that the user chose.

# The folds that an argument `arg` asks for: their number, or an id for each row.
plan_folds <- function(folds, problem, is_default, arg = "folds", units = sampling_units(problem)) {
  if (!has_cases(problem$rows)) {
    own <- summary_folds(problem$rows$summary)
    if (!is_default || max(own) < 2) {
      fail("argument", "A summary has its own {.arg folds}. Give two or more to {.fn vs_compress}.")
    }
    return(own)
  }
  if (!is.numeric(folds) || length(folds) != 1) {
    ids <- read_folds(folds, problem$rows, arg)
    if (!is.null(problem$rows$groups) && any(ids != ids[match(units$groups, units$groups)])) {
      fail("argument", "{.arg {arg}} puts the rows of one {.arg group} in several folds.")
    }
    return(structure(ids, is_given = TRUE))
  }
  most <- unit_count(units)
  if (most < 2) {
    fail("data", "Cross-validation needs at least two rows.")
  }
  count <- if (is_default || !is.null(units$groups)) min(folds, most) else folds
  check_number(count, min = 2, max = most, whole = TRUE, arg = arg)
  deal_folds(count, units)
}

read_folds <- function(ids, rows, arg) {
  if (is.atomic(ids) && length(ids) == rows$count) {
    ids <- take_rows(ids, rows$used)
  }
  if (!is.atomic(ids) || length(ids) != row_count(rows) || anyNA(ids) || length(unique(ids)) < 2) {
    fail(
      "argument",
      c(
        "{.arg {arg}} must be a number of folds, or a fold id for each of the {rows$count} rows.",
        i = "Fold ids need at least two values, and none missing.",
        i = if (arg == "validation") {
          "It may also be a data frame of held-out rows, or {.val training}."
        }
      )
    )
  }
  number_folds(own_column(ids))
}

# Dealing the folds out in order of a binary outcome gives each its share of both.
deal_folds <- function(count, units) {
  if (!is.null(units$counts)) {
    return(deal_counts(units$counts, count))
  }
  size <- unit_count(units)
  shuffled <- sample.int(size)
  if (!is.null(units$strata)) {
    shuffled <- shuffled[order(units$strata[shuffled])]
  }
  take_rows(replace(integer(size), shuffled, rep_len(seq_len(count), size)), units$groups)
}

fold_count <- function(folds) if (is.list(folds)) length(folds) else max(folds)

# Each fold as a sample.
fold_samples <- function(folds) {
  if (is.list(folds)) lapply(folds, counted_sample) else unname(split(seq_along(folds), folds))
}

# The `design` and the id of each of its rows' `folds`. A row of counts is there once for each
# fold and outcome.
fold_pool <- function(design, folds) {
  if (!is.list(folds)) {
    return(list(design = design, folds = folds))
  }
  samples <- fold_samples(folds)
  counts <- lapply(samples, attr, "counts")
  ids <- rep(seq_along(samples), lengths(samples))
  pooled <- structure(unlist(samples), counts = do.call(rbind, counts))
  list(
    design = sample_design(design, pooled, by_outcome = TRUE),
    folds = rep(ids, ncol(counts[[1]]))[attr(pooled, "counts") > 0]
  )
}
