# Which rows a validation trains on and tests.

# A *plan* has its `kind`, its `splits`, and their `labels` and `repetitions`.
fold_plan <- function(folds, is_default, repeats, info) {
  problem <- info$problem
  if (repeats > 1 && length(folds) > 1) {
    fail("argument", "{.arg repeats} needs a number of {.arg folds}: fold ids would not change.")
  }
  check_memory(
    120 * repeats * problem$design$size,
    "Keeping every prediction",
    "Use fewer {.arg repeats}"
  )
  drawn <- lapply(seq_len(repeats), function(i) {
    fold_splits(plan_folds(folds, problem, is_default, units = info$units))
  })
  splits <- do.call(c, drawn)
  ids <- if (length(folds) == problem$rows$count) take_rows(folds, problem$rows$used) else folds
  list(
    kind = "folds",
    splits = splits,
    repetitions = rep(seq_len(repeats), lengths(drawn)),
    labels = if (length(folds) > 1) {
      ids[vapply(splits, function(split) split$test[[1]], 1L)]
    } else {
      sequence(lengths(drawn))
    }
  )
}

time_plan <- function(values, folds, info) {
  check_number(folds, min = 1, whole = TRUE)
  values <- take_rows(values, info$problem$rows$used)
  if (
    is.character(values) &&
      !all(grepl("^[0-9]{4}([^0-9]|$)", values) & nchar(values) == nchar(values[[1]]))
  ) {
    fail(
      "argument",
      "{.arg time} is text whose order is unclear. Make it a date, a number or a factor."
    )
  }
  periods <- number_folds(values)
  if (max(periods) < 2) {
    fail("argument", "{.arg time} has only one period, so there is no past to train on.")
  }
  if (max(periods) > folds + 1) {
    periods <- number_folds(floor(
      (rank(periods, ties.method = "min") - 1) * (folds + 1) / length(periods)
    ))
    periods <- if (max(periods) > 1) {
      periods
    } else {
      1L + (values == values[[which.max(xtfrm(values))]])
    }
  }
  groups <- info$units$groups %||% seq_along(periods)
  split <- function(period) {
    test <- which(periods == period)
    train <- which(periods < period & !groups %in% groups[test])
    if (length(train) == 0) {
      fail(
        "argument",
        "Every {.arg group} of the past is in the next period too, which leaves no rows to
         train on."
      )
    }
    list(test = test, train = train)
  }
  splits <- lapply(seq_len(max(periods))[-1], split)
  list(
    kind = "time",
    splits = splits,
    repetitions = rep(1L, length(splits)),
    labels = values[vapply(
      splits,
      function(own) own$test[[which.min(xtfrm(values[own$test]))]],
      1L
    )]
  )
}
