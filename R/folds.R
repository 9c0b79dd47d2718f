# Folds are a whole number from 1 for each row in use or, where rows hold counts, a list with each
# fold's share of them. The attribute `is_given` marks ids that the user chose.

# The folds that the argument `arg` of a `frame` asks for: their number, or an id for each row.
plan_folds <- function(frame, input, arg = "folds", units = sampling_units(input)) {
  if (is_summarised(input$spec)) {
    return(summary_folds(frame, input$spec))
  }
  folds <- frame[[arg]]
  if (!is.numeric(folds) || length(folds) != 1) {
    return(structure(read_folds(folds, input$spec, arg), is_given = TRUE))
  }
  most <- unit_count(units)
  if (most < 2) {
    fail("data", "Cross-validation needs at least two rows.")
  }
  is_flexible <- eval(call("missing", as.name(arg)), frame) || !is.null(units$groups)
  count <- if (is_flexible) min(folds, most) else folds
  check_number(count, min = 2, max = most, whole = TRUE, arg = arg)
  deal_folds(count, units)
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
fold_pool <- function(input, folds) {
  if (!is.list(folds)) {
    return(list(design = input$design, folds = folds))
  }
  samples <- lapply(lapply(folds, counted_sample), by_outcome, input$design$response)
  field <- function(name) unlist(lapply(samples, `[[`, name))
  spec <- input$spec
  spec$rows <- used_rows(spec)[field("places")]
  spec$counts <- list(response = field("response"), weights = field("weights"))
  sizes <- vapply(samples, function(sample) length(sample$places), 1L)
  list(design = prepare(spec, as_given = TRUE)$design, folds = rep(seq_along(samples), sizes))
}

is_binomial <- function(design) identical(design$glm$distribution, "binomial")

read_folds <- function(ids, spec, arg) {
  if (is.atomic(ids) && length(ids) == spec$count) {
    ids <- take_rows(ids, spec$rows)
  }
  if (!is.atomic(ids) || length(ids) != row_count(spec) || anyNA(ids) || length(unique(ids)) < 2) {
    fail(
      "argument",
      c(
        "{.arg {arg}} must be a number of folds, or a fold id for each of the {spec$count} rows.",
        i = "Fold ids need at least two values, and none missing.",
        i = if (arg == "validation") {
          "It may also be a data frame of held-out rows, or {.val training}."
        }
      )
    )
  }
  number_folds(own_column(ids))
}

number_folds <- function(ids) match(ids, sort(unique(ids), method = "radix"))
