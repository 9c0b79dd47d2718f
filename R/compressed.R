# The result of `vs_compress()`. Its spec is a piece's, with the rest of the piece as `summary`.

new_compressed <- function(piece) {
  spec <- piece$spec
  piece[c("spec", "name")] <- NULL
  piece$folds <- Filter(nrow, piece$folds[order(names(piece$folds), method = "radix")])
  piece$whole <- merge_triangles(list(unname(piece$folds)))[[1]]
  piece$widths <- base_widths(base_dimensions(spec, piece$levels))
  piece$whole_spec <- spec[c("variables", "terms", "data")]
  spec$summary <- piece
  design <- silently(prepare(spec, as_given = TRUE))$design
  df <- column_counts(design)[match(term_labels(spec), design$labels)]
  new_result(
    list(term = term_labels(spec), df = replace(df, is.na(df), 0L)),
    "vs_compressed",
    list(spec = spec)
  )
}

is_compressed <- function(x) inherits(x, "vs_compressed")

is_summarised <- function(spec) !is.null(spec$summary)

refuse_summary <- function(what) {
  fail(
    "needs_rows",
    c(
      "{what} needs the rows, which a summary from {.fn vs_compress} does not keep.",
      i = "A summary serves least squares by AIC, BIC, Cp and the like, with {.fn coef},
       {.fn summary}, and {.fn predict} on new data."
    )
  )
}

# The spec, with those arguments of a call's `frame` that need no rows.
summary_spec <- function(x, frame) {
  spec <- details(x)$spec
  spec$contrasts <- check_contrasts(frame$contrasts, spec)
  spec$family <- read_family(frame$family, globalenv())
  spec
}

# What the engine needs of a summary, for the terms of this spec.
stored_terms <- function(spec) {
  summary <- spec$summary
  place <- match(term_labels(spec), names(summary$widths))
  firsts <- cumsum(c(2, summary$widths))[place]
  # The cells of an interaction run in the order of its variables, which a model may have changed.
  order <- seq_along(summary$shifts)
  for (term in which(lengths(spec$terms) > 1)) {
    now <- base_dimensions(spec, summary$levels, term)[[1]]
    before <- base_dimensions(summary$whole_spec, summary$levels, place[[term]])[[1]]
    own <- firsts[[term]] - 1 + seq_len(prod(lengths(now)))
    order[own] <- aperm(array(own, lengths(before)), match(names(now), names(before)))
  }
  arrange <- function(factor) if (is.unsorted(order)) factor[, order, drop = FALSE] else factor
  list(
    whole = arrange(summary$whole),
    folds = lapply(summary$folds, arrange),
    shifts = summary$shifts[order],
    rows = summary$rows,
    log_weights = summary$log_weights,
    firsts = as.integer(firsts),
    widths = as.integer(summary$widths[place])
  )
}

summary_folds <- function(frame, spec) {
  if (!eval(quote(missing(folds)), frame) || length(spec$summary$folds) < 2) {
    fail("argument", "A summary has its own {.arg folds}. Give two or more to {.fn vs_compress}.")
  }
  seq_along(spec$summary$folds)
}

#' @export
c.vs_compressed <- function(...) {
  as_piece <- function(x) {
    if (!is_compressed(x)) {
      fail("argument", "Only results of {.fn vs_compress} can be merged.")
    }
    spec <- details(x)$spec
    c(spec$summary, list(spec = spec[names(spec) != "summary"]))
  }
  new_compressed(Reduce(merge_pieces, lapply(list(...), as_piece)))
}

#' @export
print.vs_compressed <- function(x, ...) {
  say(
    "Summary of ",
    count_of(nobs(x), "row"),
    " in ",
    count_of(length(details(x)$spec$summary$folds), "fold"),
    ": ",
    short_formula(x, x$term)
  )
  invisible(x)
}

#' @export
nobs.vs_compressed <- function(object, ...) row_count(details(object)$spec)

#' @export
linear_fit.vs_compressed <- function(x, ...) {
  check_no_dots(...)
  input <- prepare(details(x)$spec, as_given = TRUE)
  c(input, run_job("estimate", input$design))
}

#' @export
coef.vs_compressed <- function(object, ...) name_coefficients(linear_fit(object, ...))

#' @export
predict.vs_compressed <- function(object, newdata = NULL, ..., type = "link") {
  if (any(c("interval", "se.fit") %in% ...names())) {
    refuse_summary("An interval")
  }
  predict_linear(linear_fit(object, ...), newdata, type)
}

#' @export
summary.vs_compressed <- function(object, ...) summarise_fit(linear_fit(object, ...))

#' @export
tidy.vs_compressed <- function(x, ...) tidy.vs_selection(x, ...)

# The parts of `summary.lm()` that need no residuals, under the same names.
summarise_fit <- function(fit) {
  estimates <- name_coefficients(fit)
  errors <- name_coefficients(fit, fit$standard_errors)
  rows <- row_count(fit$spec)
  df <- rows - fit$rank
  table <- cbind(
    Estimate = estimates,
    `Std. Error` = errors,
    `t value` = estimates / errors,
    `Pr(>|t|)` = 2 * stats::pt(-abs(estimates / errors), df)
  )
  unexplained <- fit$deviance / fit$null_deviance
  structure(
    list(
      coefficients = table[!is.na(estimates), , drop = FALSE],
      aliased = is.na(estimates),
      sigma = sqrt(fit$deviance / df),
      df = c(fit$rank, df, length(estimates)),
      r.squared = 1 - unexplained,
      adj.r.squared = 1 - unexplained * (rows - fit$spec$intercept) / df
    ),
    class = "vs_fit_summary"
  )
}

#' @export
print.vs_fit_summary <- function(x, digits = 4, ...) {
  stats::printCoefmat(x$coefficients, digits = digits)
  cat("\n")
  if (any(x$aliased)) {
    say("Aliased: ", toString(names(which(x$aliased))))
  }
  number <- function(value) format(value, digits = digits)
  say(
    "Residual standard error: ",
    number(x$sigma),
    " on ",
    count_of(x$df[[2]], "degree"),
    " of freedom"
  )
  say("R-squared: ", number(x$r.squared), ", adjusted: ", number(x$adj.r.squared))
  invisible(x)
}
