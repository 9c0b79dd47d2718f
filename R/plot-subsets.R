#' Plot best subsets
#'
#' `type = "criterion"` draws the criterion against the size of the model, with runners-up faint.
#' Cp is drawn against the number of coefficients, with the line on which an unbiased model would
#' lie. `type = "terms"` draws which terms are in which model, best model on top.
#'
#' @param x The result of [vs_subsets()] or [vs_best()].
#' @param type `"criterion"` or `"terms"`.
#' @param n The most models in the grid of terms: a whole number up to 40.
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' subsets <- vs_subsets(mpg ~ ., mtcars, criterion = "Cp", nbest = 3)
#' plot(subsets)
#' plot(subsets, type = "terms")
#' @export
plot.vs_subsets <- function(x, type = c("criterion", "terms"), n = 25, ...) {
  type <- check_choice(type, c("criterion", "terms"))
  check_number(n, min = 1, max = 40, whole = TRUE)
  stage <- last_stage(x)
  name <- stage$requests[[1]]$name
  if (type == "terms") {
    models <- utils::head(stage$models, n)
    labels <- format(vapply(models, `[[`, 1, "value"), digits = 4)
    plot_term_grid(stage, models, labels, paste("Terms of the best models by", name), ...)
  } else {
    plot_by_size(x, stage, name, ...)
  }
  invisible(x)
}

#' @rdname plot.vs_subsets
#' @export
plot.vs_best <- function(x, ...) {
  stage <- last_stage(x)
  plot_term_grid(
    stage,
    stage$models,
    vapply(stage$requests, `[[`, "", "name"),
    "Terms of the best models",
    ...
  )
  invisible(x)
}

plot_by_size <- function(x, stage, name, ...) {
  is_cp <- name == "Cp"
  size_of <- function(model) if (is_cp) model$rank else length(model$terms)
  best <- stage$models[!duplicated(model_sizes(stage$models))]
  best <- best[order(model_sizes(best))]
  sizes <- vapply(best, size_of, 1)
  values <- vapply(best, `[[`, 1, "value")
  # The smallest models are often so poor that they would flatten the rest.
  limits <- finite_range(if (is_cp) c(sizes, pmin(values, 3 * max(sizes, min(values)))) else values)
  local_style()
  across <- if (is_cp) "Coefficients" else "Terms"
  open_plot(
    list(
      x = range(sizes),
      y = limits,
      xlab = across,
      ylab = name,
      xaxt = "n",
      main = paste("Best subsets by", name)
    ),
    ...
  )
  graphics::axis(1, at = unique(round(pretty(sizes, 10))))
  if (is_cp) {
    graphics::abline(0, 1, lty = 2, col = ink[["rule"]])
  }
  faint_points(if (is_cp) x$n_params else x$n_terms, x$value, 0.7)
  graphics::lines(sizes, values, type = "o", pch = 16, lwd = 2, col = ink[["main"]])
  chosen <- best[[match(length(stage$terms), model_sizes(best))]]
  ring_chosen(size_of(chosen), chosen$value, if (is_cp) "dashed: Cp = coefficients")
}

plot_term_grid <- function(stage, models, labels, title, ...) {
  used <- unique(unlist(lapply(models, `[[`, "terms")))
  terms <- if (length(stage$candidates) > 40) {
    intersect(stage$candidates, used)
  } else {
    stage$candidates
  }
  names <- shorten(terms)
  size <- if (max(length(terms), length(models)) > 20) 0.7 else 0.85
  local_style(bottom = label_room(names, size, axis = 2), left = label_room(labels, size, axis = 1))
  open_grid(length(terms), length(models), title, ...)
  heights <- rev(seq_along(models))
  for (i in seq_along(models)[length(terms) > 0]) {
    colour <- ink[[if (identical(models[[i]]$terms, stage$terms)) "accent" else "main"]]
    fill <- ifelse(terms %in% models[[i]]$terms, colour, "#EEEEEE")
    graphics::rect(
      seq_along(terms) - 0.45,
      heights[[i]] - 0.45,
      seq_along(terms) + 0.45,
      heights[[i]] + 0.45,
      col = fill,
      border = NA
    )
  }
  graphics::axis(1, at = seq_along(terms), labels = names, las = 2, cex.axis = size, tick = FALSE)
  graphics::axis(2, at = heights, labels = labels, cex.axis = size, tick = FALSE)
  add_key("orange: the chosen model")
}
