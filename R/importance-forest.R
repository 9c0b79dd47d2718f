# The importance of a forest's variables, by the engine's traversal of its trees.

forest_importance <- function(forest, source, arguments) {
  labels <- as_labels(forest$variables)
  if (arguments$method == "gini") {
    return(list(term = labels, importance = impurity_importance(forest)))
  }
  y <- source_response(source, forest$variables)
  # ranger turns a logical response into numbers.
  y <- if (is.logical(y) && !"TRUE" %in% forest$classes) +y else y
  x <- source$data[forest$variables]
  is_complete <- !is.na(y) & (forest$takes_missing | stats::complete.cases(x))
  if (
    sum(is_complete) != forest$count && sum(is_complete & stats::complete.cases(x)) == forest$count
  ) {
    is_complete <- is_complete & stats::complete.cases(x)
  }
  is_training <- sum(is_complete) == forest$count && forest$is_response(y[is_complete])
  check_forest_rows(forest, is_training, source$is_found)
  if (!is_training) {
    keep_complete(is_complete)
    forest$trees <- lapply(forest$trees, replace, "in_bag", list(NULL))
  }
  found <- permute_forest(forest, x[is_complete, , drop = FALSE], y[is_complete], arguments)
  kind <- if (is_training) {
    check_predictions(forest, found$predictions)
    "out-of-bag row"
  } else if (seems_seen(forest, found$predictions, y[is_complete])) {
    warn(
      "training_rows",
      c(
        "The forest predicts {.arg data} far better than its out-of-bag rows. If it was grown on
         these rows, noise will look important.",
        i = "Give held-out rows, or all the training rows in their original order."
      )
    )
    "row"
  } else {
    "held-out row"
  }
  note <- paste("on", count_of(sum(is_complete), kind))
  c(list(term = labels, note = note), found[c("importance", "se")])
}

# For each row, the share that the trees' `predictions` give to its one of `classes`.
class_shares <- function(forest, predictions, classes) {
  shares <- matrix(predictions, length(forest$classes))
  shares[cbind(match(as.character(classes), forest$classes), seq_along(classes))]
}

check_predictions <- function(forest, predictions) {
  is_scored <- !is.na(predictions)
  is_changed <- if (is.null(forest$predictions)) {
    FALSE
  } else if (is.null(forest$classes)) {
    !is_same(predictions[is_scored], forest$predictions[is_scored], 1e-8)
  } else {
    any(class_shares(forest, predictions, forest$predictions) == 0, na.rm = TRUE)
  }
  if (is_changed) {
    fail("stale_data", "{.arg data} has the forest's response, but its variables have changed.")
  }
}

# Whether the error on these rows is far under the out-of-bag one, by more than chance allows.
seems_seen <- function(forest, predictions, y) {
  if (is.null(forest$classes)) {
    error <- mean((predictions - y)^2)
    variance <- 2 * forest$error^2
  } else {
    shares <- class_shares(forest, predictions, y)
    error <- mean(if (is.null(forest$trees[[1]]$probabilities)) shares < 0.5 else (1 - shares)^2)
    variance <- forest$error
  }
  isTRUE(error < 0.6 * forest$error & error < forest$error - 3 * sqrt(variance / length(y)))
}

check_forest_rows <- function(forest, is_training, is_found) {
  if (is_found && !is_training) {
    fail(
      "stale_data",
      "The data in the forest's call are not the rows that it was grown on. Give {.arg data}."
    )
  }
  if (is_training && is.null(forest$trees[[1]]$in_bag)) {
    fail(
      "refit",
      c(
        "The forest does not record which rows each tree saw.",
        i = "Refit it with {.code keep.inbag = TRUE}, or give held-out rows as {.arg data}."
      )
    )
  }
}

impurity_importance <- function(forest) {
  if (is.null(forest$impurity)) {
    fail("refit", "The forest has no impurities. Refit it with {.code importance = \"impurity\"}.")
  }
  unname(forest$impurity)
}

# `term_of` groups the columns of `x`.
permute_forest <- function(forest, x, y, arguments, term_of = seq_along(x), weights = NULL) {
  levels <- forest$levels %||% vector("list", length(x))
  values <- Map(forest_values, x, levels, forest$variables)
  response <- forest_values(
    if (is.null(forest$classes)) y else as.character(y),
    forest$classes,
    "the response"
  )
  if (
    all(vapply(forest$trees, function(tree) length(tree$in_bag) > 0 && min(tree$in_bag) > 0, NA))
  ) {
    fail("refit", "Every tree saw every row. Refit on samples, or give held-out {.arg data}.")
  }
  permute_in_forest(
    list(
      trees = forest$trees,
      is_categorical = as.integer(forest$is_categorical),
      term_of = term_of,
      classes = length(forest$classes)
    ),
    list(
      values = do.call(rbind, unname(values)),
      response = response,
      weights = weights,
      level = if (arguments$method == "conditional") 1 - arguments$threshold else 0,
      times = arguments$times %||% 1,
      seed = sample.int(.Machine$integer.max, 1)
    )
  )
}

# Numbers as the trees know them. Where no levels were recorded, both packages use the codes.
forest_values <- function(x, levels, name) {
  if (is.null(levels)) {
    return(as.double(unclass(if (is.character(x)) factor(x) else x)))
  }
  level_codes(x, levels, name)
}

level_codes <- function(x, levels, name) {
  codes <- match(as.character(x), levels)
  if (anyNA(codes[!is.na(x)])) {
    refuse_levels(setdiff(as.character(x), c(levels, NA)), name, "data")
  }
  as.double(codes)
}
