#' Plot importance
#'
#' Draws each term's share of the importance as a bar, and the cumulative share as a curve. For
#' [vs_top()], the terms that were not kept are grey, and the dashed line is the cut.
#'
#' @param x The result of [vs_importance()] or [vs_top()].
#' @param n A whole number: the most terms to show.
#' @param ... Passed to [plot.default()], such as `main`.
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_top(vs_importance(mpg ~ ., mtcars), share = 0.8))
#' @export
plot.vs_importance <- function(x, n = 30, ...) {
  arguments <- if (is_selection(x)) last_stage(x)$arguments else details(x)$arguments
  is_kept <- x[["kept"]] %||% rep(TRUE, nrow(x))
  title <- paste("Importance:", importance_title(arguments))
  places <- draw_bars(
    x$term,
    x$share,
    is_kept,
    n,
    list(xlab = "Share of the total", main = title),
    ...
  )
  graphics::lines(x$cumulative[seq_along(places)], places, type = "o", pch = 16, cex = 0.7)
  add_key("curve: cumulative share")
  if (is_selection(x)) {
    cut <- length(places) + 0.5 - sum(cumprod(is_kept))
    graphics::abline(h = cut, lty = 2, col = ink[["accent"]])
  }
  invisible(x)
}

#' @rdname plot.vs_importance
#' @export
plot.vs_top <- plot.vs_importance
