# Several selections, validated on the same folds.

compare_validations <- function(found) {
  names <- unique(unlist(lapply(found, names)))
  if (length(unique(lapply(found, function(own) details(own)$scale))) > 1) {
    names <- setdiff(names, c("deviance", "null_deviance", "r2"))
  }
  rows_of <- function(name, own) {
    columns <- lapply(rlang::set_names(names), function(column) {
      own[[column]] %||% rep(NA, nrow(own))
    })
    new_table(c(list(selection = rep(name, nrow(own))), columns))
  }
  new_result(
    as.list(do.call(rbind, unname(Map(rows_of, names(found), found)))),
    "vs_comparison",
    list(parts = found)
  )
}

#' @export
summary.vs_comparison <- function(object, ...) {
  check_no_dots(...)
  parts <- details(object)$parts
  first <- parts[[1]]
  measures <- intersect(names(summary(first))[-1], names(object))
  is_bootstrap <- details(first)$kind == "bootstrap"
  # Repeats reuse the same rows, so they add no precision. Bootstrap models are all scored on one
  # set.
  count <- if (is_bootstrap) NA else nrow(first) / max(first[["repetition"]], 1)
  rows_of <- function(name, own) {
    value <- details(own)$overall[1, measures]
    spread <- vapply(
      measures,
      function(measure) stats::sd(own[[measure]] - first[[measure]], na.rm = TRUE),
      1
    )
    mask <- if (name == names(parts)[[1]]) NA else 1
    data.frame(
      selection = name,
      measure = measures,
      value = value,
      difference = mask * (value - details(first)$overall[1, measures]),
      std_error = mask * spread / sqrt(count),
      row.names = NULL
    )
  }
  table <- do.call(rbind, unname(Map(rows_of, names(parts), parts)))
  `row.names<-`(table[order(match(table$measure, measures)), ], NULL)
}

#' @export
predict.vs_comparison <- function(object, ...) {
  predictions <- lapply(details(object)$parts, predict, ...)
  `row.names<-`(
    new_table(lapply(predictions, function(own) if (is.matrix(own)) own else unname(own))),
    make.unique(rownames(as.matrix(predictions[[1]])))
  )
}

#' @export
print.vs_comparison <- function(x, digits = 4, ...) {
  parts <- details(x)$parts
  say(
    validation_heading(details(parts[[1]])$kind, nrow(parts[[1]])),
    " (",
    count_of(details(parts[[1]])$rows, "row"),
    ")"
  )
  for (name in names(parts)) {
    failed <- length(details(parts[[name]])$failures)
    say(
      name,
      ": ",
      details(parts[[name]])$procedure,
      if (failed > 0) paste0(" (failed on ", failed, ")")
    )
  }
  cat("\n")
  table <- summary(x)[c(2, 1, 3:5)]
  table$measure[duplicated(table$measure)] <- ""
  table[3:5] <- lapply(table[3:5], function(values) {
    ifelse(is.na(values), "", number_text(values, digits))
  })
  print_table(table)
  invisible(x)
}

#' @rdname plot.vs_cv
#' @export
plot.vs_comparison <- function(x, ...) {
  parts <- details(x)$parts
  loss <- loss_column(x)
  gaps <- do.call(cbind, lapply(parts, function(own) own[[loss]] - parts[[1]][[loss]]))
  local_style()
  open_plot(
    list(
      x = c(0.8, length(parts) + 0.2),
      y = finite_range(gaps),
      xaxt = "n",
      xlab = "",
      ylab = paste(loss_title(loss), "less that of", shorten(names(parts)[[1]])),
      main = "Selections on the same folds"
    ),
    ...
  )
  graphics::axis(1, seq_along(parts), shorten(names(parts)))
  graphics::matlines(t(gaps), lty = 1, col = ink[["faint"]])
  graphics::lines(colMeans(gaps, na.rm = TRUE), type = "o", pch = 16, lwd = 2, col = ink[["main"]])
  add_key("grey: each fold; blue: their mean; lower is better")
  invisible(x)
}
