#' Accuracy of predictions
#'
#' Scores predictions of a number, or of one of two outcomes. Pairs with a missing value are left
#' out, with a message.
#'
#' The outcome is binary if `observed` is logical or a factor, or if it is all 0 and 1 and
#' `predicted` lies between them. As in [glm()], the event is `TRUE`, 1, or a factor's second level.
#' Precision is 0 when no event is predicted, recall is 0 when none occurs, and F1 is 0 when either
#' is.
#'
#' @param observed A numeric or logical vector, or a factor with two levels.
#' @param predicted A vector as long: numbers, or for a binary outcome probabilities or classes.
#' @param ... Must be empty.
#' @param threshold A number: an event is predicted when its probability exceeds this.
#' @returns A data frame with one row: `n`, `mse`, `rmse`, `mae` and `r2`, or `n`, `accuracy`,
#'   `precision`, `recall` and `f1`. `r2` is 1 less the MSE over that of the observed mean, and is
#'   `NA` if `observed` is constant.
#' @examples
#' vs_metrics(mtcars$mpg, fitted(lm(mpg ~ wt, mtcars)))
#' vs_metrics(mtcars$am, fitted(glm(am ~ wt, binomial, mtcars)))
#' @export
vs_metrics <- function(observed, predicted, ..., threshold = 0.5) {
  check_no_dots(...)
  check_number(threshold, min = 0, max = 1)
  if (length(observed) != length(predicted)) {
    fail(
      "argument",
      "{.arg observed} has {length(observed)} value{?s}, but {.arg predicted} has
       {length(predicted)}."
    )
  }
  y <- as_outcome(observed, levels(observed), "observed")
  p <- as_outcome(predicted, levels(observed), "predicted")
  is_complete <- !is.na(y) & !is.na(p)
  if (!any(is_complete)) {
    fail("missing", "No pair of {.arg observed} and {.arg predicted} is complete.")
  }
  tell_incomplete(is_complete, "pairs")
  y <- y[is_complete]
  p <- p[is_complete]
  is_binary <- all(y == 0 | y == 1) && all(p >= 0 & p <= 1)
  if (!is_binary && !is.numeric(observed)) {
    fail(
      "argument",
      c(
        "{.arg predicted} must be probabilities or classes.",
        i = "Predict with {.code type = \"response\"}."
      )
    )
  }
  refuse_ignored(
    list(threshold = threshold),
    list(threshold = 0.5),
    c(threshold = is_binary),
    "on numbers"
  )
  if (is_binary) {
    scores <- score(list(response = y), p, score_names, threshold)
    return(new_table(list(
      n = length(y),
      accuracy = mean((p > threshold) == y),
      precision = scores[[1]],
      recall = scores[[2]],
      f1 = scores[[3]]
    )))
  }
  errors <- score(list(response = y), p, c("MSE", "MAE"))
  spread <- mean((y - mean(y))^2)
  new_table(list(
    n = length(y),
    mse = errors[[1]],
    rmse = sqrt(errors[[1]]),
    mae = errors[[2]],
    r2 = if (spread > 0) 1 - errors[[1]] / spread else NA_real_
  ))
}

as_outcome <- function(x, levels, arg) {
  x <- own_column(x)
  if ((is.factor(x) || is.character(x)) && length(levels) == 2 && all(x %in% c(levels, NA))) {
    return(as.double(x == levels[[2]]))
  }
  if (!(is_number_column(x) || is.logical(x)) || any(is.infinite(x))) {
    fail(
      "argument",
      "{.arg {arg}} must be finite numbers, logical, or the two levels of a factor {.arg observed}."
    )
  }
  as.double(x)
}
