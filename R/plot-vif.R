#' Plot variance inflation
#'
#' Draws each term's VIF on a log scale, largest first, against the thresholds for moderate and
#' high inflation. A term with several columns is drawn at `se_factor^2`.
#'
#' @param x The result of [vs_vif()].
#' @param n The most terms to draw: a whole number.
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_vif(mpg ~ ., mtcars))
#' @export
plot.vs_vif <- function(x, n = 30, ...) {
  check_number(n, min = 1, whole = TRUE, infinite = TRUE)
  shown <- plain_table(x)[rev(utils::head(order(x$se_factor, decreasing = TRUE), n)), ]
  values <- shown$se_factor^2
  edge <- 1.5 * max(values[is.finite(values)], vif_thresholds)
  labels <- shorten(shown$term)
  size <- if (nrow(shown) > 20) 0.7 else 0.85
  local_style(left = label_room(labels, size, axis = 1))

  title <- paste0(
    "Variance inflation",
    if (nrow(shown) < nrow(x)) paste(": the largest", nrow(shown), "of", nrow(x))
  )
  scale <- if (any(x$df > 1)) "VIF per column (log scale)" else "VIF (log scale)"
  open_plot(
    list(
      x = c(1, edge),
      y = c(0.5, nrow(shown) + 0.5),
      log = "x",
      yaxt = "n",
      xlab = scale,
      ylab = "",
      main = title
    ),
    ...
  )
  places <- seq_along(values)
  graphics::axis(2, at = places, labels = labels, cex.axis = size, tick = FALSE, gap.axis = -0.5)
  colours <- c(
    low = ink[["main"]],
    moderate = ink[["warning"]],
    high = ink[["accent"]],
    aliased = ink[["strong"]]
  )
  graphics::abline(v = vif_thresholds, lty = 2, col = colours[names(vif_thresholds)])
  add_key(names(vif_thresholds), at = vif_thresholds)
  is_aliased <- is.infinite(values)
  graphics::segments(
    rep(1, nrow(shown)),
    places,
    pmin(values, edge),
    places,
    col = colours[shown$level],
    lwd = 2
  )
  graphics::points(
    pmin(values, edge),
    places,
    pch = ifelse(is_aliased, 4, 16),
    col = colours[shown$level]
  )
  if (any(is_aliased)) {
    add_key("aliased", at = edge)
  }
  invisible(x)
}
