#' Plot a screening
#'
#' Draws the absolute correlations among the terms, ordered by clustering. Removed terms are
#' labelled in orange, and a cross marks each one's partner. Of more than 80 terms, the removed
#' ones and their partners are drawn first.
#'
#' @param x The result of [vs_screen()].
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_screen(mpg ~ ., mtcars, cor = 0.85))
#' @export
plot.vs_screen <- function(x, ...) {
  stage <- last_stage(x)
  map <- stage$correlations
  count <- nrow(map)
  order <- if (count > 2) {
    stats::hclust(stats::as.dist(1 - map), "average")$order
  } else {
    seq_len(count)
  }
  terms <- rownames(map)[order] %||% character()
  labels <- shorten(terms)
  size <- min(0.85, max(0.4, 22 / count))
  local_style(
    bottom = label_room(labels, size, axis = 2),
    left = label_room(labels, size, axis = 1)
  )
  title <- paste0(
    "Correlations",
    if (count < length(stage$candidates)) {
      paste0(": ", count, " of ", length(stage$candidates), " terms")
    }
  )
  open_grid(count, count, title, ...)
  if (count == 0) {
    return(invisible(x))
  }
  heights <- rev(seq_len(count))
  shades <- grDevices::colorRampPalette(c("white", ink[["main"]]))(101)
  graphics::rect(
    col(map) - 0.5,
    heights - 0.5,
    col(map) + 0.5,
    heights + 0.5,
    col = shades[1 + round(100 * map[order, order])],
    border = NA
  )
  colours <- ifelse(terms %in% stage$terms, ink[["strong"]], ink[["accent"]])
  for (side in 1:2) {
    graphics::mtext(
      labels,
      side,
      line = 0.3,
      at = if (side == 1) seq_len(count) else heights,
      las = 2,
      col = colours,
      cex = size * graphics::par("cex")
    )
  }
  graphics::points(
    match(stage$removals$partner, terms),
    heights[match(stage$removals$term, terms)],
    pch = 4,
    lwd = 2,
    cex = 1.5 * size,
    col = ink[["accent"]]
  )
  add_key("darker: more correlated; orange: removed; cross: its partner")
  invisible(x)
}
