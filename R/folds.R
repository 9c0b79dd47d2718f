# Folds are a whole number from 1 for each row in use.

# The folds that the argument `arg` of a `frame` asks for: their number, or an id for each row.
plan_folds <- function(frame, input, arg = "folds") {
  if (is_summarised(input$spec)) {
    return(summary_folds(frame, input$spec))
  }
  folds <- frame[[arg]]
  if (is.numeric(folds) && length(folds) == 1) {
    draw_folds(frame, arg, input$design)
  } else {
    read_folds(folds, input$spec, arg)
  }
}

draw_folds <- function(frame, arg, design) {
  rows <- length(design$response)
  if (rows < 2) {
    fail("data", "Cross-validation needs at least two rows.")
  }
  is_default <- eval(call("missing", as.name(arg)), frame)
  count <- if (is_default) min(frame[[arg]], rows) else frame[[arg]]
  check_number(count, min = 2, max = rows, whole = TRUE, arg = arg)
  deal_folds(count, design)
}

# Dealing the folds out in order of a binary outcome gives each its share of both.
deal_folds <- function(count, design) {
  rows <- length(design$response)
  shuffled <- sample.int(rows)
  if (is_binomial(design)) {
    shuffled <- shuffled[order(design$response[shuffled])]
  }
  replace(integer(rows), shuffled, rep_len(seq_len(count), rows))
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
  number_folds(ids)
}

number_folds <- function(ids) match(ids, sort(unique(ids), method = "radix"))
