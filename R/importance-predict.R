# A fitted model's predictions, on the scale of its response.

# Returns a function of a data frame, which gives a vector or a matrix.
model_predictor <- function(object, source, predict_with, variables) {
  rows <- take_rows(
    source$data,
    utils::head(which(stats::complete.cases(source$data[variables])), 50)
  )
  own <- if (is.null(predict_with)) {
    predict_own <- source$predict %||% response_predictor(object, source$family, rows)
    function(data) predict_own(model_inputs(source, data))
  } else {
    function(data) predict_with(object, data)
  }
  predict_rows <- function(data) {
    predicted <- with_context(own(data), "data", "The model cannot predict {.arg data}.")
    if (!is.data.frame(predicted)) {
      predicted
    } else if (ncol(predicted) == 1) {
      predicted[[1]]
    } else {
      as.matrix(predicted)
    }
  }
  if (is.null(predict_with)) with_offsets(predict_rows, source, rows, variables) else predict_rows
}

# Where `predict()` has a choice of scales, R's convention names the response's "response".
response_predictor <- function(object, family, rows) {
  on_response <- function(data) predict(object, data, type = "response")
  plain <- function(data) predict(object, data)
  if (!is.null(ask(on_response(rows)))) {
    return(on_response)
  }
  if (!identical(family$link %||% "identity", "identity") && is_numbers(ask(plain(rows)))) {
    fail(
      "unsupported",
      c(
        "The model has a {family$link} link, but no {.code predict(type = \"response\")}.",
        i = "Give {.arg predict_with} a function that predicts on the response's scale."
      )
    )
  }
  plain
}

is_numbers <- function(x) is.numeric(x) && NCOL(x) == 1

# Several packages leave an offset out of `predict()`. That shows when only the offset changes.
with_offsets <- function(predict_rows, source, rows, variables) {
  offset_of <- function(offset, data) evaluate(offset[[2]], data, source$env)
  is_left_out <- function(offset) {
    own <- intersect(setdiff(all.vars(offset), variables), names(rows))
    moved <- replace(rows, own, lapply(rows[own], rev))
    !is_same(offset_of(offset, rows), offset_of(offset, moved)) &&
      is_same(predict_rows(rows), predict_rows(moved))
  }
  left_out <- Filter(is_left_out, source$offsets)
  if (length(left_out) == 0) {
    return(predict_rows)
  }
  family <- source$family %||% stats::gaussian()
  function(data) {
    offset <- Reduce(`+`, lapply(left_out, offset_of, data))
    family$linkinv(family$linkfun(as.vector(predict_rows(data))) + offset)
  }
}

recorded_classes <- function(object) {
  ask(object[["lev"]]) %||%
    ask(levels(insight::get_response(object, source = "mf", verbose = FALSE)))
}

# A response that was guessed, and data that were found by name, must suit the predictions.
check_predicted <- function(object, source, y, predicted) {
  if (!is_numbers(predicted) || !is_numbers(y)) {
    return(invisible())
  }
  if (!source$is_certain && !is_on_scale(y, predicted, source$spread)) {
    refuse_response(source$responses)
  }
  if (!source$is_found) {
    return(invisible())
  }
  fitted <- ask(stats::na.omit(stats::fitted(object)))
  # Fitted values may be on the link's scale, and may be of fewer rows.
  is_stale <- is_numbers(fitted) &&
    if (length(fitted) == length(predicted)) {
      isTRUE(ask(stats::cor(c(fitted), c(predicted), method = "spearman")) < 0.99)
    } else {
      mean(signif(fitted, 5) %in% signif(predicted, 5)) < 0.9
    }
  if (is_stale || !is_on_scale(y, predicted)) {
    refuse_found_data()
  }
}
