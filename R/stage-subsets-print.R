# Best subsets as a table and as a plot.

#' @export
print.vs_subsets <- function(x, digits = 5, n = 40, ...) {
  stage <- last_stage(x)
  request <- stage$requests[[1]]
  print_heading(x, paste("Best subsets by", request$name))
  say(criterion_title(
    request,
    family_of(x),
    stage$scales[[1]],
    stage$arguments$validation
  ))
  cat("\n")
  table <- utils::head(plain_table(x), n)
  # `value` repeats another column unless the criterion has none.
  is_repeat <- vapply(table, identical, NA, table$value) & names(table) != "value"
  is_shown <- !vapply(table, function(column) all(is.na(column)), NA) &
    !(names(table) == "value" & any(is_repeat))
  print_models(table[is_shown], digits)
  if (nrow(x) > n) {
    say("... and ", count_of(nrow(x) - n, "more model"))
  }
  print_subsets_conclusion(x)
}

#' @export
print.vs_best <- function(x, digits = 5, ...) {
  stage <- last_stage(x)
  print_heading(x, "Best models")
  for (i in seq_along(stage$requests)) {
    say(criterion_title(
      stage$requests[[i]],
      family_of(x),
      stage$scales[[i]],
      stage$arguments$validation
    ))
  }
  cat("\n")
  print_models(plain_table(x), digits)
  print_subsets_conclusion(x)
}

# Puts the models beside their numbers if there is room, and otherwise below them.
print_models <- function(table, digits) {
  numbers <- table[names(table) != "model"]
  width <- function(name) max(nchar(c(name, format(table[[name]], digits = digits)), "width")) + 1
  if (sum(vapply(names(table), width, 1)) < getOption("width")) {
    return(print_table(cbind(numbers, table["model"]), digits))
  }
  print_table(numbers, digits)
  cat("\n")
  keys <- paste0(" ", format(c(names(table)[[1]], table[[1]]), justify = "right"), " ")
  wrap <- function(key, model) {
    strwrap(model, getOption("width"), initial = key, prefix = strrep(" ", nchar(key)))
  }
  writeLines(unlist(Map(wrap, keys, c("model", table$model))))
}

print_subsets_conclusion <- function(x) {
  stage <- last_stage(x)
  cat("\n")
  if (!is.null(stage$gap)) {
    say(gap_note(stage))
  }
  if (any(is.infinite(x[["press"]]))) {
    say(unit_leverage_note)
  }
  print_health(stage$health)
  say("Chosen: ", short_formula(x, stage$terms, most = Inf))
  invisible(x)
}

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
#' @param criterion A string: what to plot in place of the search's own criterion, such as `"BIC"`,
#'   `"Cp"`, `"adjR2"`, `"R2"` or `"RSS"`. The models are still those of the table.
#' @returns `x`, invisibly.
#' @examples
#' subsets <- vs_subsets(mpg ~ ., mtcars, criterion = "Cp", nbest = 3)
#' plot(subsets)
#' plot(subsets, type = "terms")
#' @export
plot.vs_subsets <- function(x, type = c("criterion", "terms"), n = 25, ..., criterion = NULL) {
  type <- check_choice(type, c("criterion", "terms"))
  check_number(n, min = 1, max = 40, whole = TRUE)
  stage <- last_stage(x)
  columns <- c(
    AIC = "aic",
    BIC = "bic",
    Cp = "cp",
    adjR2 = "adj_r2",
    R2 = "r2",
    RSS = "rss",
    deviance = "deviance",
    PRESS = "press"
  )
  columns <- c(
    `names<-`("value", stage$requests[[1]]$name),
    Filter(function(column) any(is.finite(x[[column]])), columns)
  )
  name <- check_choice(criterion %||% names(columns)[[1]], unique(names(columns)), "criterion")
  values <- x[[columns[[name]]]]
  rows <- order(values * if (is_larger_better(name) || name == "R2") -1 else 1)
  if (type == "terms") {
    rows <- utils::head(rows, n)
    models <- apply(
      listed_models(x, rows),
      2,
      function(has) list(terms = stage$candidates[has]),
      simplify = FALSE
    )
    plot_term_grid(
      stage,
      models,
      format(values[rows], digits = telling_digits(values[rows], 4)),
      paste("Terms of the best models by", name),
      ...
    )
  } else {
    plot_by_size(x, values, rows, name, ...)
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

# `rows` are the table's, best first.
plot_by_size <- function(x, all, rows, name, ...) {
  is_cp <- name == "Cp"
  across_all <- if (is_cp) x$n_params else x$n_terms
  best <- rows[!duplicated(x$n_terms[rows])]
  best <- best[order(x$n_terms[best])]
  sizes <- across_all[best]
  values <- all[best]
  # The smallest models are often so poor that they would flatten the rest. Their line leaves the
  # plot.
  gaps <- abs(values - all[[rows[[1]]]])
  is_shown <- length(best) < 5 |
    gaps <= 3 * sort(gaps)[ceiling(0.8 * length(best))] |
    sizes >= across_all[[rows[[1]]]]
  limits <- finite_range(c(values[is_shown], if (is_cp) sizes))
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
  faint_points(across_all, all, 0.7)
  graphics::lines(sizes, values, type = "o", pch = 16, lwd = 2, col = ink[["main"]])
  chosen <- match(model_label(last_stage(x)$terms), x$model)
  graphics::abline(v = across_all[[rows[[1]]]], lty = 3, col = ink[["rule"]])
  ring_chosen(
    across_all[chosen],
    all[chosen],
    c(if (is_cp) "dashed: Cp = coefficients", "dotted: the best")
  )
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
