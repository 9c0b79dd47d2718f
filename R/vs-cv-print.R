# A validation as tables and as a plot.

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
  loss <- loss_column(x)
  errors <- x[[loss]]
  null <- x[[paste0("null_", loss)]]
  overall <- details(x)$overall[-2, loss]
  folds <- seq_along(errors)
  local_style(right = 1.2)
  is_bootstrap <- identical(details(x)$kind, "bootstrap")
  open_plot(
    list(
      x = c(0.5, length(folds) + 0.5),
      y = finite_range(c(errors, null, overall)),
      xlab = if (is_bootstrap) "Sample" else "Fold",
      ylab = loss_title(loss),
      main = "Validation of the whole selection"
    ),
    ...
  )
  size <- if (length(folds) > 50) 0.5 else 1
  graphics::segments(folds, errors, y1 = null, col = if (is_bootstrap) NA else ink[["faint"]])
  graphics::points(folds, null, cex = size, col = ink[["rule"]])
  graphics::points(folds, errors, pch = 16, cex = size, col = ink[["main"]])
  colours <- ink[c("main", "accent")]
  graphics::abline(h = overall, lty = 1:2, col = colours)
  sides <- as.double(rank(-overall, ties.method = "first") == 2)
  graphics::mtext(
    names(overall),
    4,
    0.3,
    at = overall,
    padj = sides,
    cex = 0.75 * graphics::par("cex"),
    col = colours
  )
  add_key("filled: the chosen model; open: the null model")
  invisible(x)
}

loss_column <- function(x) if ("deviance" %in% names(x)) "deviance" else "mse"

loss_title <- function(loss) if (loss == "mse") "Mean squared error" else "Mean deviance"

validation_heading <- function(kind, count) {
  switch(
    kind %||% "folds",
    folds = paste("Cross-validation on", count_of(count, "fold")),
    time = paste("Validation on", count_of(count, "later period")),
    bootstrap = paste("Correction for optimism by", count_of(count, "bootstrap sample"))
  )
}

# With a row for each measure, as there may be more than fit across.
measures_table <- function(x) {
  table <- summary(x)
  new_table(c(
    list(measure = names(table)[-1]),
    lapply(`names<-`(1:3, table$estimate), function(row) unlist(table[row, -1], use.names = FALSE))
  ))
}

#' @export
print.vs_cv <- function(x, digits = 4, ...) {
  info <- details(x)
  print_resampling(info, validation_heading(info$kind, nrow(x)), "which are not scored")
  table <- measures_table(x)
  table[-1] <- lapply(table[-1], function(values) {
    ifelse(
      is.na(values),
      "",
      number_text(
        replace(
          values,
          abs(values) <
            1e-7 *
              startsWith(table$measure, "calibration") +
              1e-14 * (table$measure %in% c("r2", "gini")),
          0
        ),
        digits
      )
    )
  })
  print_table(table)
  if (!identical(info$kind, "bootstrap")) {
    cat("\n")
    table <- plain_table(x)[seq_len(min(nrow(x), 20)), ]
    table$model <- shorten(table$model, 36)
    print_table(table[c("fold", "n", "n_terms", "model", loss_column(x), "r2")], digits)
    if (nrow(table) < nrow(x)) {
      say("(", nrow(table), " of ", nrow(x), " rows)")
    }
  }
  if ("concordance" %in% names(x)) {
    say("The deviance of a fold has only its own rows at risk, so it is smaller than that of all.")
  }
  notes <- table(x[["note"]])
  for (note in names(notes)) {
    say(note, " (in ", notes[[note]], " of ", nrow(x), ").")
  }
  unseen <- sum(x$unseen, na.rm = TRUE)
  if (unseen > 0) {
    say(
      "Scored ",
      count_of(unseen, "row"),
      " with the most frequent level in place of an unseen one."
    )
  }
  invisible(x)
}
