# Permutation importance for any model that can predict.

default_predictor <- function(object) {
  if (is_selection(object)) {
    fit <- linear_fit(object)
    inverse_link <- family_object(fit$spec$family)$linkinv
    function(object, data) inverse_link(linear_predictor(fit, new_rows(fit, data)))
  } else if (inherits(object, "glm")) {
    function(object, data) predict(object, data, type = "response")
  } else {
    predict
  }
}

permute_model <- function(object, source, predict_with, times) {
  y <- source_response(source)
  if (is_category(y) && !is.null(source$classes)) {
    # The model's own levels say which is the event, however `data` orders them.
    codes <- level_codes(y, source$classes, "the response")
    y <- if (is.null(source$family)) factor(source$classes[codes], source$classes) else +(codes > 1)
  }
  data <- source$data
  variables <- if (is.null(source$predictors)) {
    setdiff(column_names(data), all.vars(source$response))
  } else {
    intersect(variables_in(source$predictors), names(data))
  }
  predict_with <- predict_with %||% default_predictor(object)
  predict_rows <- function(data) {
    with_context(predict_with(object, data), "data", "The model cannot predict {.arg data}.")
  }
  weights <- source$weights %||% rep(1, nrow(data))
  if (NCOL(y) == 2 && !is.null(source$family)) {
    weights <- weights * rowSums(y)
    y <- y[, 1] / rowSums(y)
  }
  is_scored <- keep_complete(!is.na(row_errors(y, predict_rows(data)) + weights))
  y <- take_rows(y, is_scored)
  scores <- permute_columns(
    function(data) row_errors(y, predict_rows(data)),
    if (all(is_scored)) data else data[is_scored, , drop = FALSE],
    as.list(variables),
    weights[is_scored],
    times
  )
  c(list(term = as_labels(variables), note = paste("on", count_of(sum(is_scored), "row"))), scores)
}

keep_complete <- function(is_complete) {
  if (sum(is_complete) < 2) {
    fail("missing", "{.arg data} has fewer than two complete rows.")
  }
  tell_incomplete(is_complete, "rows")
  is_complete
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
  if (is.data.frame(predicted)) {
    predicted <- if (ncol(predicted) == 1) predicted[[1]] else as.matrix(predicted)
  }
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
