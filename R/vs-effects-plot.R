#' Plot effects
#'
#' A panel for each term. Bars are the weight, and blue points the effects with their intervals. The
#' observed and fitted means are on the same scale, relative to the fitted mean of the base level.
#' They include whatever else those rows have in common, and the effect does not.
#'
#' @param x The result of [vs_effects()].
#' @param terms The labels of the terms to show. By default, the first 12.
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_effects(vs_shape(Ozone ~ ., airquality)))
#' @export
plot.vs_effects <- function(x, terms = NULL, ...) {
  if (!all(terms %in% x$term)) {
    fail(
      "unknown_term",
      "{.arg terms} names {quoted(setdiff(terms, x$term))}, which the model lacks."
    )
  }
  table <- plain_table(x)[x$term %in% (terms %||% x$term), ]
  titles <- paste0(table$term, if (!is.null(table[["class"]])) paste0(": ", table$class))
  panels <- utils::head(
    split(table, factor(titles, unique(titles))),
    if (is.null(terms)) 12 else Inf
  )
  across <- ceiling(sqrt(length(panels)))
  if (length(panels) == 0) {
    open_grid(1, 1, "The model has no terms", ...)
    return(invisible(x))
  }
  old <- graphics::par(mfrow = c(ceiling(length(panels) / across), across), oma = c(1.2, 0, 0, 0))
  on.exit(graphics::par(old))
  for (title in names(panels)) {
    draw_effects(panels[[title]], title, details(x), ...)
  }
  graphics::mtext(
    "blue: effect; black: observed; orange: fitted; bars: weight",
    1,
    0.1,
    outer = TRUE,
    cex = 0.75,
    col = ink[["rule"]]
  )
  invisible(x)
}

draw_effects <- function(panel, title, info, ...) {
  neutral <- as.double(info$has_ratios)
  base <- order(abs(panel$effect - neutral), -panel$weight)[[1]]
  relative <- function(means) {
    link <- attempt(stats::make.link(info$link)$linkfun)
    if (is.null(link)) {
      return(NA * means)
    }
    change <- suppressWarnings(link(means) - link(panel$fitted[[base]]))
    if (info$has_ratios) exp(change) else change
  }
  means <- cbind(relative(panel$observed), relative(panel$fitted))
  shown <- if (info$has_ratios) log else identity
  # An effect that runs off to infinity must not set the scale.
  values <- suppressWarnings(shown(c(neutral, panel$effect, panel$lower, panel$upper, means)))
  limits <- finite_range(values[!info$has_ratios | abs(values) < 6])
  limits <- limits + c(-0.3, 0.03) * max(diff(limits), 1e-9)
  back <- if (info$has_ratios) exp else identity
  places <- seq_along(panel$effect)
  labels <- shorten(panel$level, 16)
  old <- graphics::par(
    mar = c(min(max(nchar(labels, "width")) * 0.36 + 1.2, 7), 3.8, 1.8, 0.6),
    las = 1,
    bty = "n",
    mgp = c(2.6, 0.6, 0),
    tcl = -0.3,
    font.main = 1,
    cex.main = 1
  )
  on.exit(graphics::par(old))
  open_plot(
    list(
      x = c(0.5, length(places) + 0.5),
      y = back(limits),
      log = if (info$has_ratios) "y" else "",
      yaxs = "i",
      xaxt = "n",
      xlab = "",
      ylab = if (info$has_ratios) "Ratio" else "Difference",
      main = shorten(title, 40)
    ),
    ...
  )
  graphics::axis(1, places, labels, las = 2, cex.axis = 0.8, tick = FALSE)
  graphics::rect(
    places - 0.4,
    back(limits[[1]]),
    places + 0.4,
    back(limits[[1]] + 0.2 * diff(limits) * panel$weight / max(panel$weight)),
    col = "#DDDDDD",
    border = NA
  )
  graphics::abline(h = neutral, lty = 3, col = ink[["rule"]])
  within <- function(y) pmin(pmax(y, back(limits[[1]])), back(limits[[2]]))
  graphics::points(places + 0.12, means[, 2], pch = 1, col = ink[["accent"]])
  graphics::points(
    places + 0.12,
    replace(means[, 1], !is.finite(shown(means[, 1])), NA),
    pch = 4,
    cex = 0.7
  )
  graphics::segments(
    places - 0.12,
    within(panel$lower),
    y1 = within(panel$upper),
    col = ink[["main"]]
  )
  graphics::points(places - 0.12, within(panel$effect), pch = 16, col = ink[["main"]])
}
