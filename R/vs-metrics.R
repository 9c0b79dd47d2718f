#' Accuracy of predictions
#'
#' Scores predictions of a number, of one of two outcomes, of a count or amount, or of survival.
#' Pairs with a missing value are left out, with a message.
#'
#' With no `family`, the outcome is binary if `observed` is logical or a factor, or if it is all 0
#' and 1 and `predicted` lies between them. As in [glm()], the event is `TRUE`, 1, or a factor's
#' second level.
#'
#' @section Measures:
#' Each takes the weights, and a tie in the predictions counts half. One that the rows cannot have,
#' such as `auc` with one class, is `NA`, and a column `note` says why.
#'
#' * **Numbers:** `mse`, `rmse`, `mae`, and `r2`, which is 1 less the MSE over that of the observed
#'   mean.
#' * **Two outcomes:** `accuracy`, `precision`, `recall` and `f1`, which are 0 where undefined;
#'   `auc`; `brier`; `calibration_intercept`, from a model with the linear predictor as its offset;
#'   and `calibration_slope`, from one with it as the only term. A `family` adds the mean
#'   `deviance`.
#' * **Counts and amounts,** with a `family`: those of numbers, the mean `deviance`,
#'   `actual_expected`, which is the ratio of the totals, and `gini`. With the rows in order of
#'   predicted rate, that is twice the area between the diagonal and the curve of cumulative outcome
#'   against cumulative exposure.
#' * **Survival:** Harrell's `concordance`, where a higher prediction is a higher risk.
#'
#' @param observed A numeric or logical vector, a factor with two levels, or a [survival::Surv()].
#' @param predicted A vector as long, on the scale of the response: numbers, or for a binary outcome
#'   probabilities or classes.
#' @param ... Must be empty.
#' @param weights Numbers: each row's weight.
#' @param family A family, as in [glm()].
#' @param exposure Numbers: each row's exposure, if `observed` and `predicted` are totals over it.
#'   For rates, give it as `weights` instead.
#' @param threshold A number: an event is predicted when its probability exceeds this.
#' @returns A data frame with one row: `n` and the measures.
#' @examples
#' vs_metrics(mtcars$mpg, fitted(lm(mpg ~ wt, mtcars)))
#' vs_metrics(mtcars$am, fitted(glm(am ~ wt, binomial, mtcars)))
#'
#' fit <- glm(Claims ~ Age + offset(log(Holders)), poisson, MASS::Insurance)
#' with(MASS::Insurance, vs_metrics(Claims, fitted(fit), family = poisson(), exposure = Holders))
#' @export
vs_metrics <- function(
  observed,
  predicted,
  ...,
  weights = NULL,
  family = NULL,
  exposure = NULL,
  threshold = 0.5
) {
  check_no_dots(...)
  check_number(threshold, min = 0, max = 1)
  is_survival <- inherits(observed, "Surv")
  count <- if (is_survival) nrow(observed) else length(observed)
  if (identical(family, "ordinal") || identical(family, "multinomial")) {
    fail(
      "unsupported",
      "{.fn vs_metrics} takes two classes at most. {.fn vs_cv} scores models of more."
    )
  }
  if (count != length(predicted)) {
    fail(
      "argument",
      "{.arg observed} has {count} value{?s}, but {.arg predicted} has {length(predicted)}."
    )
  }
  given <- if (!is.null(family) || is_survival) {
    read_family(family, parent.frame(), response = observed)
  }
  rows <- list(
    y = if (is_survival) observed else as_outcome(observed, levels(observed), "observed"),
    p = as_outcome(predicted, levels(observed), "predicted"),
    weights = as_amounts(weights, count, "weights"),
    exposure = as_amounts(exposure, count, "exposure")
  )
  rows <- scored_rows(Filter(Negate(is.null), rows))
  is_binary <- given$has_classes %||%
    (all(rows$y == 0 | rows$y == 1) && all(rows$p >= 0 & rows$p <= 1))
  if (!is_binary && !is.numeric(observed) || is_binary && any(rows$p < 0 | rows$p > 1)) {
    fail(
      "argument",
      c(
        "{.arg predicted} must be probabilities or classes.",
        i = "Predict with {.code type = \"response\"}."
      )
    )
  }
  refuse_ignored(
    list(threshold = threshold, exposure = exposure),
    list(threshold = 0.5),
    c(threshold = is_binary, exposure = "gini" %in% given$measures),
    "on this outcome and family"
  )
  values <- if (is_survival) {
    survival_metrics(rows, given)
  } else if (is_binary) {
    binary_metrics(rows, given, threshold)
  } else {
    number_metrics(rows, given)
  }
  outcome <- list(
    response = if (is_survival) unclass(rows$y)[, ncol(rows$y)] else rows$y,
    predicted = rows$p,
    is_certain = is_binary && any(rows$p %in% 0:1)
  )
  note <- if (anyNA(values)) missing_measures(outcome, values[names(values) != "r2"]) else NA
  new_table(c(list(n = length(rows$p)), as.list(values), if (!is.na(note)) list(note = note)))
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

as_amounts <- function(x, count, arg) {
  if (
    !is.null(x) &&
      (!is_number_column(x) || length(x) != count || any(x < 0 | x == Inf, na.rm = TRUE))
  ) {
    fail("argument", "{.arg {arg}} must be {count} finite numbers, none negative.")
  }
  if (!is.null(x)) as.double(x)
}

scored_rows <- function(rows) {
  is_complete <- !Reduce(`|`, lapply(rows, is.na))
  is_used <- is_complete & (rows$weights %||% 1) * (rows$exposure %||% 1) > 0
  if (!any(is_used)) {
    fail("missing", "No pair of {.arg observed} and {.arg predicted} is complete and has weight.")
  }
  tell_incomplete(is_complete, "pairs")
  if (all(is_used)) rows else lapply(rows, take_rows, which(is_used))
}

# The `measures` of predictions that are taken as they are.
plain_metrics <- function(rows, measures, threshold = 0.5) {
  outcome <- list(response = rows$y, weights = rows$weights, predicted = rows$p)
  values <- measure_outcomes(list(outcome), NULL, measures, threshold)
  `names<-`(c(values), colnames(values))
}

# Those that need a family's link or deviance.
family_metrics <- function(rows, family, measures) {
  outcome <- encode_response(family, rows$y, "observed", rows$weights)
  predicted <- suppressWarnings(
    if (family$is_regression) family$stats()$linkfun(rows$p) else rows$p
  )
  if (anyNA(predicted) || any(rows$p < family$range[[1]]) && family$is_regression) {
    fail(
      "argument",
      c(
        "{.arg predicted} has values outside the range of the {family$name} family.",
        i = "Predict with {.code type = \"response\"}."
      )
    )
  }
  `names<-`(
    c(measure_outcomes(
      list(c(outcome, list(exposure = rows$exposure, predicted = predicted))),
      family,
      measures
    )),
    names(measures)
  )
}

survival_metrics <- function(rows, family) {
  family_metrics(rows, family, c(concordance = "concordance"))
}

binary_metrics <- function(rows, family, threshold) {
  is_linked <- startsWith(binary_measures, "calibration")
  linked <- c(binary_measures[is_linked], if (!is.null(family)) c(deviance = "deviance"))
  c(
    plain_metrics(rows, binary_measures[!is_linked], threshold),
    family_metrics(rows, family %||% read_family(stats::binomial()), linked)
  )
}

number_metrics <- function(rows, family) {
  if (!is.null(family) && !family$is_regression) {
    fail(
      "argument",
      "The {family$name} family does not suit {.arg observed}. {.fn vs_cv} scores such models."
    )
  }
  errors <- plain_metrics(rows, c(mse = "MSE", mae = "MAE"))
  weights <- rows$weights %||% rep(1, length(rows$y))
  spread <- sum(weights * (rows$y - sum(weights * rows$y) / sum(weights))^2) / sum(weights)
  others <- family$measures[!family$measures %in% c("MSE", "MAE")]
  c(
    errors,
    r2 = if (any(rows$y != rows$y[[1]])) 1 - errors[["mse"]] / spread else NA,
    if (length(others) > 0) family_metrics(rows, family, others)
  )
}
