#' Held-out predictions against what happened
#'
#' Sorts the rows by their held-out prediction, and cuts them into bins of about equal weight. For a
#' binary outcome its plot is a calibration curve. For counts and amounts, rows are sorted by rate
#' and weighed by exposure, and `plot(type = "lift")` is a lift chart. A Cox model has events over
#' time at risk, and an ordinal one the mean number of the class.
#'
#' Rows with the same prediction share a bin, so there may be fewer than `bins`. With `repeats`, the
#' first repetition is used.
#'
#' @param cv The result of [vs_cv()] on folds or periods.
#' @param bins A whole number.
#' @param ... Must be empty. For `plot()`, passed to [plot.default()].
#' @returns A data frame with a row for each `bin`: its `weight`, the mean `predicted` and
#'   `observed` values, and 95% limits for the latter, `lower` and `upper`. They are Wilson's for a
#'   proportion, and otherwise from the rows' own spread. A comparison has a column `selection` too.
#' @examples
#' set.seed(1)
#' births <- vs_backward(low ~ . - bwt, MASS::birthwt, family = binomial())
#' calibration <- vs_calibration(vs_cv(births), bins = 5)
#' calibration
#' plot(calibration)
#' @export
vs_calibration <- function(cv, bins = 10, ...) {
  check_no_dots(...)
  check_number(bins, min = 1, max = 1e4, whole = TRUE)
  if (inherits(cv, "vs_comparison")) {
    parts <- lapply(details(cv)$parts, vs_calibration, bins)
    table <- do.call(
      rbind,
      unname(Map(
        function(name, own) cbind(selection = name, plain_table(own)),
        names(parts),
        parts
      ))
    )
    return(new_result(as.list(table), "vs_calibration", details(parts[[1]])["is_share"]))
  }
  if (!inherits(cv, "vs_cv")) {
    fail("argument", "{.arg cv} must be the result of {.fn vs_cv}.")
  }
  predict(cv)
  seen <- details(cv)$observations %||%
    fail("unsupported", "A multinomial model predicts no one number to calibrate.")
  ranks <- number_folds(signif(seen[["order"]] %||% (seen$fitted / seen$exposure), 10))
  shares <- proportions(c(rowsum(seen$exposure, ranks)))
  bin <- number_folds(ceiling(bins * (cumsum(shares) - shares / 2)))[ranks]
  total <- function(values) c(rowsum(values, bin))
  weight <- total(seen$exposure)
  observed <- total(seen$observed) / weight
  is_share <- identical(seen$range, c(0, 1))
  z <- stats::qnorm(0.975)
  centre <- if (is_share) (observed + z^2 / (2 * weight)) / (1 + z^2 / weight) else observed
  margin <- z *
    if (is_share) {
      sqrt(observed * (1 - observed) / weight + z^2 / (4 * weight^2)) / (1 + z^2 / weight)
    } else {
      sqrt(total((seen$observed - observed[bin] * seen$exposure)^2)) / weight
    }
  columns <- list(
    bin = seq_along(weight),
    weight = weight,
    predicted = total(seen$fitted) / weight,
    observed = observed,
    lower = pmax(centre - margin, seen$range[[1]]),
    upper = centre + margin
  )
  new_result(columns, "vs_calibration", list(is_share = is_share))
}

#' @export
print.vs_calibration <- function(x, digits = 4, ...) {
  say("Held-out predictions against outcomes")
  cat("\n")
  print_table(x, digits)
  invisible(x)
}

#' @rdname vs_calibration
#' @param x The result of `vs_calibration()`.
#' @param type `"calibration"` plots the observed means against the predicted, and `"lift"` both
#'   against the bin.
#' @export
plot.vs_calibration <- function(x, type = c("calibration", "lift"), ...) {
  is_lift <- check_choice(type, c("calibration", "lift")) == "lift"
  limits <- finite_range(c(x$predicted, x$lower, x$upper))
  local_style()
  frame <- if (is_lift) {
    list(x = range(x$bin) + c(-0.4, 0.4), xlab = "Bin, by prediction", ylab = "Mean", main = "Lift")
  } else {
    list(x = limits, xlab = "Predicted", ylab = "Observed", main = "Calibration")
  }
  open_plot(c(frame, list(y = limits)), ...)
  if (!is_lift) {
    graphics::abline(0, 1, lty = 2, col = ink[["rule"]])
  }
  names <- x[["selection"]] %||% rep("", nrow(x))
  parts <- split(plain_table(x), factor(names, unique(names)))
  colours <- rep_len(ink[c("main", "accent", "strong", "warning")], length(parts))
  for (i in seq_along(parts)) {
    own <- parts[[i]]
    across <- if (is_lift) own$bin + 0.1 * (i - mean(seq_along(parts))) else own$predicted
    graphics::segments(across, own$lower, y1 = own$upper, col = colours[[i]])
    graphics::lines(
      across,
      own$observed,
      type = if (is_lift) "p" else "o",
      pch = 16,
      col = colours[[i]]
    )
    if (is_lift) {
      graphics::lines(across, own$predicted, lty = 2, col = colours[[i]])
    }
  }
  if (length(parts) > 1) {
    graphics::legend(
      "topleft",
      shorten(names(parts)),
      col = colours,
      pch = 16,
      bty = "n",
      cex = 0.8
    )
  }
  add_key("points: observed, with 95% limits; dashed: predicted")
  invisible(x)
}
