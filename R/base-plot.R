# One style for every plot, in the colour-blind-safe palette of Okabe and Ito.
ink <- c(
  main = "#0072B2",
  accent = "#D55E00",
  warning = "#E69F00",
  strong = "#000000",
  faint = "#99999980",
  rule = "#666666"
)

# Sets margins, in inches, until the calling function returns.
local_style <- function(bottom = 0.8, left = 1, right = 0.3, top = 0.6, frame = parent.frame()) {
  old <- graphics::par(
    mai = c(bottom, left, top, right),
    las = 1,
    bty = "n",
    mgp = c(2.6, 0.6, 0),
    tcl = -0.3,
    font.main = 1,
    cex.main = 1
  )
  do.call(on.exit, list(bquote(graphics::par(.(old))), add = TRUE), envir = frame)
}


# The margin that labels need, up to two fifths of the figure along `axis`.
label_room <- function(labels, size, axis) {
  min(
    max(graphics::strwidth(labels, "inches", cex = size), 0) + 0.3,
    0.4 * graphics::par("fin")[[axis]]
  )
}

# Opens an empty plot. The user's `...` overrides `defaults`.
open_plot <- function(defaults, ...) {
  arguments <- utils::modifyList(c(defaults, type = "n"), list(...))
  do.call(graphics::plot.default, replace(arguments, "ylab", ""))
  # Clear of wide tick labels.
  graphics::title(ylab = arguments$ylab, line = graphics::par("mar")[[2]] - 1.2)
}

finite_range <- function(values) {
  if (any(is.finite(values))) range(values, finite = TRUE) else c(0, 1)
}

# Millions of points would fall on the same few thousand spots, so each spot is drawn once.
faint_points <- function(x, y, size) {
  limits <- graphics::par("usr")[3:4]
  shown <- which(y >= limits[[1]] & y <= limits[[2]])
  shown <- shown[!duplicated(x[shown] + round((y[shown] - limits[[1]]) / diff(limits), 3) / 2)]
  graphics::points(x[shown], y[shown], pch = 16, cex = size, col = ink[["faint"]])
}

ring_chosen <- function(x, y, key) {
  graphics::points(x, y, cex = 2.4, lwd = 2, col = ink[["accent"]])
  add_key(paste(c(key, "ring: the chosen model"), collapse = "; "))
}

add_key <- function(text, line = 0.1, ...) {
  graphics::mtext(text, line = line, cex = 0.75 * graphics::par("cex"), col = ink[["rule"]], ...)
}

# Opens a plot of unit cells, centred on whole numbers.
open_grid <- function(across, down, title, ...) {
  edges <- function(count) c(0.5, max(count, 1) + 0.5)
  open_plot(
    list(
      x = edges(across),
      y = edges(down),
      axes = FALSE,
      xaxs = "i",
      yaxs = "i",
      xlab = "",
      ylab = "",
      main = title
    ),
    ...
  )
}

# Draws the first `n` values, from the top down, as labelled bars. Returns their heights. The
# style lasts until the calling function returns.
draw_bars <- function(labels, values, is_marked, n, defaults, ...) {
  check_number(n, min = 1, whole = TRUE, infinite = TRUE)
  shown <- seq_len(min(n, length(values)))
  places <- rev(shown)
  size <- if (length(shown) > 20) 0.7 else 0.85
  labels <- shorten(labels[shown])
  local_style(left = label_room(labels, size, axis = 1), frame = parent.frame())
  if (length(shown) < length(values)) {
    defaults$xlab <- paste0(
      defaults$xlab,
      " (first ",
      length(shown),
      " of ",
      length(values),
      " terms)"
    )
  }
  frame <- list(x = c(0, 1), y = c(0.5, length(shown) + 0.5), yaxt = "n", ylab = "")
  open_plot(utils::modifyList(frame, defaults), ...)
  graphics::axis(2, at = places, labels = labels, cex.axis = size, tick = FALSE, gap.axis = -0.5)
  colours <- ifelse(is_marked[shown], ink[["main"]], ink[["faint"]])
  graphics::rect(
    0 * places,
    places - 0.35,
    values[shown],
    places + 0.35,
    col = colours,
    border = NA
  )
  places
}

shades <- function(shares) {
  grDevices::colorRampPalette(c("white", ink[["main"]]))(101)[1 + round(100 * shares)]
}

# A key to `shades()`, in the right margin of a grid.
add_shade_key <- function(title) {
  edges <- graphics::par("usr")
  across <- edges[[2]] + graphics::xinch(c(0.15, 0.3))
  steps <- seq(edges[[3]], edges[[4]], length.out = 51)
  graphics::rect(
    across[[1]],
    steps[-51],
    across[[2]],
    steps[-1],
    col = shades(seq(0, 1, length.out = 50)),
    border = NA,
    xpd = NA
  )
  graphics::rect(
    across[[1]],
    edges[[3]],
    across[[2]],
    edges[[4]],
    border = ink[["faint"]],
    xpd = NA
  )
  graphics::text(
    across[[2]],
    steps[c(1, 26, 51)],
    c(0, 0.5, 1),
    pos = 4,
    offset = 0.2,
    cex = 0.7,
    xpd = NA
  )
  graphics::text(
    across[[2]] + graphics::xinch(0.4),
    steps[[26]],
    title,
    srt = 90,
    cex = 0.75,
    xpd = NA
  )
}
