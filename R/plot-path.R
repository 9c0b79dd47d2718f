#' Plot a search path
#'
#' Draws the criterion at each step, with each move on the axis. Faint points are the moves that
#' were rejected: for a GLM, those that had to be fitted. A long path labels as many moves as fit.
#'
#' @param x The result of [vs_forward()], [vs_backward()] or [vs_stepwise()].
#' @param ... Passed to [plot.default()], such as `main` or `ylim`.
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_backward(mpg ~ ., mtcars))
#' @export
plot.vs_path <- function(x, ...) {
  stage <- last_stage(x)
  values <- stage$visits$value
  steps <- seq_along(values) - 1
  moves <- paste(
    c("+", "-")[stage$visits$is_drop + 1],
    shorten(stage$candidates[stage$visits$term])
  )
  labels <- c("start", moves[-1], "(stop)")
  size <- if (length(steps) > 25) 0.7 else 0.85
  local_style(bottom = label_room(labels, size, axis = 2))

  rejected <- stage$considered
  limits <- path_limits(values, rejected$value[rejected$step == length(steps)])
  open_plot(
    list(
      x = c(0, length(steps)),
      y = limits,
      xaxt = "n",
      xlab = "",
      ylab = stage$request$name,
      main = path_title(stage)
    ),
    ...
  )
  graphics::axis(
    1,
    at = c(steps, length(steps)),
    labels = labels,
    las = 2,
    cex.axis = size,
    tick = length(steps) <= 60
  )
  faint_points(rejected$step, rejected$value, size^3)
  graphics::lines(steps, values, col = ink[["main"]], lwd = 2)
  graphics::points(
    steps,
    values,
    pch = ifelse(stage$visits$is_drop, 25, 21),
    cex = size^2 * 1.4,
    col = ink[["main"]],
    bg = ink[["main"]]
  )
  ring_chosen(max(steps), values[[length(values)]], "grey: rejected moves")
  invisible(x)
}

# The path and the nearest misses of the last round set the scale. Far worse moves would flatten it.
path_limits <- function(values, last_round) {
  misses <- last_round[order(abs(last_round - values[[length(values)]]))]
  limits <- finite_range(values)
  is_near <- abs(misses - mean(limits)) <= 2 * diff(limits) | diff(limits) == 0
  limits <- finite_range(c(values, utils::head(misses[is_near], 3)))
  if (diff(limits) == 0) limits + c(-1, 1) else limits
}
