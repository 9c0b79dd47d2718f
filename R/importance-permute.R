# Permutation importance for any model that can predict.

permute_model <- function(object, source, predict_with, times) {
  response <- source$responses[[1]]
  y <- source_response(source, response)
  data <- source$data
  others <- c(all.vars(response), all.vars(source$given_offset))
  variables <- intersect(source$variables %||% setdiff(column_names(data), others), names(data))
  predict_rows <- model_predictor(object, source, predict_with, variables)
  rows <- seq_len(nrow(data))
  # Some models drop or refuse a row with a missing value.
  if (anyNA(data[variables]) && NROW(ask(predict_rows(data))) != nrow(data)) {
    rows <- which(check_complete(stats::complete.cases(data[variables])))
  }
  predicted <- predict_rows(take_rows(data, rows))
  weights <- (source$weights %||% rep(1, nrow(data)))[rows]
  y <- observed <- take_rows(y, rows)
  is_binomial <- grepl("binomial$", source$family$family %||% "") && is_numbers(predicted)
  if (is_category(y) && !is_category(predicted)) {
    # The model's own levels say which is the event, however `data` orders them.
    classes <- source$classes %||% recorded_classes(object) %||% levels(as.factor(y))
    codes <- level_codes(y, classes, "the response")
    y <- if (is_binomial) +(codes > 1) else factor(classes[codes], classes)
  } else if (NCOL(y) == 2 && is_binomial) {
    weights <- weights * rowSums(y)
    y <- y[, 1] / rowSums(y)
  }
  is_scored <- check_complete(!is.na(row_errors(y, predicted) + weights))
  tell_incomplete(seq_len(nrow(data)) %in% rows[is_scored], "rows")
  y <- take_rows(y, is_scored)
  if (is.null(predict_with)) {
    check_predicted(object, source, y, take_rows(predicted, is_scored))
  }
  is_training <- report_training_rows(source, variables, take_rows(observed, is_scored))
  scores <- permute_columns(
    function(data) row_errors(y, predict_rows(data)),
    take_rows(data, rows[is_scored]),
    as.list(variables),
    weights[is_scored],
    times
  )
  note <- paste("on", count_of(sum(is_scored), if (is_training) "training row" else "row"))
  c(list(term = as_labels(variables), note = note), scores)
}

check_complete <- function(is_complete) {
  if (sum(is_complete) < 2) {
    fail("missing", "{.arg data} has fewer than two complete rows.")
  }
  is_complete
}

report_training_rows <- function(source, variables, y) {
  if (!isTRUE(source$memorises)) {
    return(source$is_found)
  }
  is_training <- source$is_found ||
    isTRUE(ask(source$has_seen(y))) ||
    identical(as.list(source$data)[variables], as.list(source$find_data())[variables])
  if (is_training) {
    warn(
      "training_rows",
      c(
        "These are the model's training rows, so any noise that it has learnt will look important.",
        i = "Give held-out rows as {.arg data}."
      )
    )
  }
  is_training
}

# The rise in the weighted mean of `errors_of(data)` when each group of columns is shuffled.
permute_columns <- function(errors_of, data, groups, weights, times) {
  times <- times %||% 10
  check_memory(8 * times * nrow(data), "Keeping every error", "Use fewer {.arg times}")
  before <- errors_of(data)
  weights <- weights / sum(weights)
  rise <- function(columns) {
    shuffled <- function(i) {
      moved <- lapply(.subset(data, columns), take_rows, sample.int(nrow(data)))
      errors_of(`class<-`(replace(unclass(data), columns, moved), "data.frame")) - before
    }
    rises <- vapply(seq_len(times), shuffled, before)
    rises <- rowMeans(rises, na.rm = anyNA(rises))
    mean <- sum(weights * rises, na.rm = TRUE)
    c(mean, sqrt(sum((weights * (rises - mean))^2, na.rm = TRUE) * nrow(data) / (nrow(data) - 1)))
  }
  rises <- vapply(unname(groups), rise, numeric(2))
  list(importance = rises[1, ], se = rises[2, ])
}

# Each row's squared error, Brier score or misclassification.
row_errors <- function(y, predicted) {
  if (is.atomic(predicted) && NROW(predicted) == NROW(y)) {
    if (is_category(predicted) && NCOL(predicted) == 1) {
      return(as.double(as.character(predicted) != as.character(y)))
    }
    target <- if (is_category(y) || NCOL(y) < NCOL(predicted)) indicators(y, predicted) else y
    if (NCOL(target) == NCOL(predicted) && !is.null(target)) {
      squares <- (bare(target) - bare(predicted))^2
      return(if (is.matrix(squares)) rowSums(squares) else squares)
    }
  }
  fail(
    "argument",
    c(
      "The model's predictions do not suit its response.",
      i = "Give {.arg predict_with} a function that returns a number, a class or class
       probabilities for each row."
    )
  )
}

# What the `probabilities` of classes aim at; `NULL` if they are not such.
indicators <- function(y, probabilities) {
  classes <- if (NCOL(probabilities) == 1 && nlevels(as.factor(y)) == 2) {
    levels(as.factor(y))[[2]]
  } else if (all(y %in% c(colnames(probabilities), NA))) {
    colnames(probabilities)
  } else if (NCOL(probabilities) == nlevels(as.factor(y))) {
    levels(as.factor(y))
  }
  if (!is.null(classes) && all(probabilities >= 0 & probabilities <= 1, na.rm = TRUE)) {
    outer(as.character(y), classes, `==`)
  }
}
