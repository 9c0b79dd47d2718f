#' Plot the results of resampling
#'
#' * For [vs_cv()]: each fold's error beside the null model's, with lines for the overall
#'   cross-validated error and the apparent one.
#' * For [vs_stability()]: each term's frequency. Blue terms are in the selection itself.
#' * For [vs_infer()]: each term's p-value on a log scale. Blue terms are under 0.05.
#'
#' @param x The result of one of these functions.
#' @param n A whole number: the most terms to show.
#' @param ... Passed to [plot.default()], such as `main`.
#' @returns `x`, invisibly.
#' @examples
#' set.seed(1)
#' chosen <- vs_backward(Fertility ~ ., swiss)
#' plot(vs_cv(chosen))
#' plot(vs_stability(chosen))
#' plot(vs_infer(chosen))
#' @export
plot.vs_cv <- function(x, ...) {
  loss <- if ("deviance" %in% names(x)) "deviance" else "mse"
  errors <- x[[loss]]
  null <- x[[paste0("null_", loss)]]
  overall <- details(x)$overall[c("cross-validated", "apparent"), loss]
  folds <- seq_along(errors)
  local_style(right = 1.2)
  open_plot(
    list(
      x = c(0.5, length(folds) + 0.5),
      y = finite_range(c(0, errors, null, overall)),
      xlab = "Fold",
      ylab = if (loss == "mse") "Mean squared error" else "Mean deviance",
      main = "Cross-validation of the whole selection"
    ),
    ...
  )
  graphics::segments(folds, errors, y1 = null, col = ink[["faint"]])
  graphics::points(folds, null, col = ink[["rule"]])
  graphics::points(folds, errors, pch = 16, col = ink[["main"]])
  colours <- ink[c("main", "accent")]
  graphics::abline(h = overall, lty = 1:2, col = colours)
  sides <- as.double(rank(-overall, ties.method = "first") == 2)
  size <- 0.75 * graphics::par("cex")
  graphics::mtext(names(overall), 4, 0.3, at = overall, padj = sides, cex = size, col = colours)
  add_key("filled: the fold's chosen model; open: the null model")
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_stability <- function(x, n = 30, ...) {
  frame <- list(xlab = "Share of samples that chose the term", main = stability_title(details(x)))
  draw_bars(x$term, x$frequency, x$selected, n, frame, ...)
  add_key("blue: chosen on all the rows")
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_infer <- function(x, n = 30, ...) {
  strength <- pmin(-log10(x$p_value), 16)
  frame <- list(
    x = c(0, max(2, strength)),
    xlab = "-log10(p), up to 16",
    main = "P-values after selection"
  )
  draw_bars(x$term, strength, x$p_value < 0.05, n, frame, ...)
  graphics::abline(v = -log10(0.05), lty = 2, col = ink[["accent"]])
  add_key("0.05", at = -log10(0.05))
  invisible(x)
}
