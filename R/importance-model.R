# The importance of the variables of a model that was fitted elsewhere.

importance_of_model <- function(object, data, arguments, response, predict_with, env) {
  if (!is.null(response) && !rlang::is_string(response)) {
    fail("argument", "{.arg response} must be the name of a column of {.arg data}.")
  }
  if (!is.null(predict_with) && !is.function(predict_with)) {
    fail("argument", "{.arg predict_with} must be a function of the model and a data frame.")
  }
  kind <- model_kind(object, predict_with)
  arguments$method <- choose_method(arguments$method, kind)
  source <- model_source(object, data, response, env)
  scores <- if (kind == "forest") {
    forest_importance(read_forest(object), source, arguments)
  } else if (arguments$method != "permutation") {
    network_importance(read_network(object, source$data), arguments$method)
  } else {
    permute_model(object, source, predict_with %||% predict_response, arguments$times)
  }
  new_importance(
    scores,
    arguments,
    list(spec = source_spec(source, scores$term), include = integer())
  )
}

model_kind <- function(object, predict_with) {
  is_matrices <- is.list(object) && !is.object(object) && all(vapply(object, is.matrix, NA))
  if (!is.null(predict_with)) {
    "other"
  } else if (inherits(object, c("ranger", "randomForest"))) {
    "forest"
  } else if (is_matrices || (inherits(object, c("nnet", "nn")) && !inherits(object, "multinom"))) {
    "network"
  } else {
    "other"
  }
}

# What is known of a model's rows: the `data`, whether they were `found` through its call, the
# `response` and `predictors` as expressions, their environment, and any `weights` and `family`.
model_source <- function(object, data, response, env) {
  if (is_selection(object) || class(object)[[1]] %in% c("lm", "aov", "glm", "negbin")) {
    return(linear_source(object, as_source(data)))
  }
  attempt <- function(expr) tryCatch(expr, error = function(error) NULL)
  call <- attempt(stats::getCall(object))
  if (inherits(object, "ranger")) {
    call <- attempt(match.call(
      function(formula, data, ...) NULL,
      call[as.character(call) != "..."]
    ))
  }
  formula <- attempt(stats::terms(object)) %||% attempt(stats::as.formula(eval(call$formula, env)))
  formula <- if (inherits(formula, "formula") && length(formula) == 3) formula
  env <- environment(formula) %||% env
  found <- if (is.null(data)) attempt(as_source(eval(call$data, env)))
  data <- as_source(data) %||% if (is.data.frame(found)) found
  response <- response %||% if (is.null(formula)) attempt(object[["dependent.variable.name"]])
  list(
    data = if (!is.null(data)) as.data.frame(data, optional = TRUE),
    is_found = !is.null(found),
    response = if (is.null(response)) formula[[2]] else as.name(response),
    predictors = if (!is.null(formula) && !is.null(data)) {
      parse_formula(stats::formula(formula), column_names(data))$variables
    },
    env = env
  )
}

linear_source <- function(object, data) {
  spec <- if (is_selection(object)) chosen_spec(object) else spec_from_fit(object)
  if (is.null(data)) {
    check_raw_variables(spec)
  }
  list(
    data = as.data.frame(
      data %||% new_table(lapply(spec$data, take_rows, spec$rows)),
      optional = TRUE
    ),
    response = spec$response,
    predictors = spec$variables,
    offsets = spec$offsets,
    env = spec_environment(spec, list()),
    weights = if (is.null(data)) {
      take_rows(spec$weights, spec$rows)
    } else {
      data[[spec$name_of_weights %||% ""]]
    },
    family = spec$family
  )
}

# The source's response. `columns` must be in its data too.
source_response <- function(source, columns = NULL) {
  if (is.null(source$data)) {
    fail("argument", "This method needs {.arg data}: the training rows, or held-out ones.")
  }
  if (is.null(source$response)) {
    fail("argument", "The model does not record its response. Name it in {.arg response}.")
  }
  needed <- c(if (is.name(source$response)) as.character(source$response), columns)
  absent <- setdiff(needed, names(source$data))
  if (length(absent) > 0) {
    fail("data", "{.arg data} lacks {quoted(absent)}.", variable = absent)
  }
  evaluate(source$response, source$data, source$env)
}

# The spec of a regression on these terms. It has no rows if the data are not at hand.
source_spec <- function(source, labels) {
  spec <- parse_terms(stats::terms(stats::reformulate(c("1", labels))))
  spec$response <- source$response
  spec$offsets <- source$offsets %||% list()
  needed <- all.vars(as.call(c(quote(list), spec$variables, spec$response)))
  if (is.null(source$data) || length(needed) == 0 || !all(needed %in% names(source$data))) {
    return(spec)
  }
  spec <- capture_variables(spec, source$data, source$env)
  spec$weights <- check_weights(source$weights, spec$count)
  spec$na_action <- "na.omit"
  is_binary <- !is.null(spec$response) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) == 2
  spec$family <- source$family %||% if (is_binary) read_family(stats::binomial())
  spec
}

is_multiclass <- function(spec) {
  is.null(spec$family) && nlevels(evaluate_all(spec, list(spec$response))[[1]]) > 2
}

predict_response <- function(object, data) {
  if (is_selection(object) || inherits(object, "glm")) {
    predict(object, data, type = "response")
  } else {
    predict(object, data)
  }
}

permute_model <- function(object, source, predict_with, times) {
  y <- source_response(source)
  data <- source$data
  variables <- if (is.null(source$predictors)) {
    setdiff(column_names(data), all.vars(source$response))
  } else {
    intersect(free_variables(as.call(c(quote(list), source$predictors))), names(data))
  }
  if (
    is_selection(object) &&
      !inherits(object, "vs_penalized") &&
      !is_summarised(details(object)$spec)
  ) {
    object <- vs_model(object)
  }
  predict_rows <- function(data) {
    with_context(predict_with(object, data), "data", "The model cannot predict {.arg data}.")
  }
  weights <- source$weights %||% rep(1, nrow(data))
  if (NCOL(y) == 2 && !is.null(source$family)) {
    weights <- weights * rowSums(y)
    y <- y[, 1] / rowSums(y)
  }
  is_scored <- keep_complete(!is.na(row_errors(y, predict_rows(data)) + weights))
  scores <- permute_columns(
    function(data) row_errors(take_rows(y, is_scored), predict_rows(data)),
    data[is_scored, , drop = FALSE],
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
  if (!all(is_complete)) {
    tell(
      "missing",
      "Left out {sum(!is_complete)} of {length(is_complete)} rows, for missing values."
    )
  }
  is_complete
}

# The rise in the weighted mean of `errors_of(data)` when each group of columns is shuffled.
permute_columns <- function(errors_of, data, groups, weights, times) {
  before <- errors_of(data)
  weights <- weights / sum(weights)
  rise <- function(columns) {
    shuffled <- function(i) {
      data[columns] <- data[sample.int(nrow(data)), columns, drop = FALSE]
      errors_of(data) - before
    }
    rises <- rowMeans(vapply(seq_len(times %||% 10), shuffled, before), na.rm = TRUE)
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
      return(unname(rowSums(as.matrix((bare(target) - bare(predicted))^2))))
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
