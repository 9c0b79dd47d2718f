# A penalised path as a table and as a plot.

#' @export
print.vs_penalized <- function(x, digits = 5, ...) {
  stage <- last_stage(x)
  alpha <- stage$arguments$alpha
  print_heading(x, paste0(penalty_name(alpha), if (!alpha %in% 0:1) paste(", alpha =", alpha)))
  say(
    "cv_error = mean ",
    if (family_of(x)$is_linear) "squared error" else "deviance",
    " by ",
    fold_count(stage$arguments$folds),
    "-fold cross-validation"
  )
  cat("\n")
  rules <- vapply(
    unique(c("min", stage$arguments$rule, "1se")),
    choose_lambda,
    1,
    path = stage$path
  )
  shown <- sort(unique(c(rules, round(seq(1, nrow(x), length.out = 12)))))
  table <- plain_table(x)[shown, names(x) != "chosen"]
  table$rule <- vapply(shown, function(row) toString(names(rules)[rules == row]), "")
  print_table(table, digits)
  if (length(shown) < nrow(x)) {
    say("(", length(shown), " of ", nrow(x), " rows)")
  }
  cat("\n")
  say(
    "Chosen by the ",
    stage$arguments$rule,
    " rule, at lambda = ",
    format(x$lambda[x$chosen], digits = digits),
    ": ",
    short_formula(x, stage$terms)
  )
  invisible(x)
}

#' Plot a lasso or ridge path
#'
#' The penalty weakens from left to right, and the top axis counts the terms. The dashed line is the
#' chosen `lambda`, and the dotted one has the least error.
#'
#' @param x The result of [vs_lasso()] or [vs_ridge()].
#' @param type `"cv"` draws the cross-validated error, with one standard error on each side.
#'   `"path"` draws each penalised term's standardised coefficient or, if it has several, their
#'   norm. The ten largest terms are labelled.
#' @param ... Passed to [plot.default()], such as `main` or `ylim`.
#' @returns `x`, invisibly.
#' @examples
#' lasso <- vs_lasso(mpg ~ ., mtcars)
#' plot(lasso)
#' plot(lasso, type = "path")
#' @export
plot.vs_penalized <- function(x, type = c("cv", "path"), ...) {
  type <- check_choice(type, c("cv", "path"))
  stage <- last_stage(x)
  # Zero has no place on a log scale, so it is drawn just past the others.
  lambda <- pmax(x$lambda, min(x$lambda[x$lambda > 0], 1) / 10)
  is_ridge <- stage$arguments$alpha == 0
  frame <- list(
    x = range(lambda),
    xlim = rev(range(lambda)),
    log = "x",
    xaxt = "n",
    xlab = "lambda (log scale)"
  )
  if (type == "cv") {
    local_style(top = 1)
    limits <- finite_range(c(x$cv_error - x$cv_se, x$cv_error + x$cv_se))
    open_plot(c(frame, list(y = limits, ylab = "Cross-validated error")), ...)
    graphics::segments(
      lambda,
      x$cv_error - x$cv_se,
      y1 = x$cv_error + x$cv_se,
      col = ink[["faint"]]
    )
    graphics::points(lambda, x$cv_error, pch = 16, cex = 0.7, col = ink[["main"]])
    graphics::points(
      lambda[x$chosen],
      x$cv_error[x$chosen],
      cex = 2.4,
      lwd = 2,
      col = ink[["accent"]]
    )
  } else {
    sizes <- stage$path$sizes
    first <- if (is_ridge) ncol(sizes) else which(x$chosen)
    named <- utils::head(order(-abs(sizes[, first]), -abs(sizes[, ncol(sizes)])), 10)
    labels <- shorten(stage$candidates[stage$path$terms[named]])
    local_style(top = 1, right = label_room(labels, 0.75, axis = 1))
    open_plot(c(frame, list(y = range(sizes, 0), ylab = "Standardised coefficient")), ...)
    # Ridge makes none zero, so its colour marks those that are named.
    draw_paths(
      lambda,
      sizes,
      named,
      labels,
      is_kept = if (is_ridge) seq_len(nrow(sizes)) %in% named else sizes[, which(x$chosen)] != 0
    )
  }
  ticks <- grDevices::axisTicks(sort(graphics::par("usr")[1:2]), log = TRUE)
  graphics::axis(1, ticks, number_text(ticks))
  if (!is_ridge) {
    graphics::axis(
      3,
      lambda,
      x$n_terms,
      tick = FALSE,
      line = -0.4,
      cex.axis = 0.75,
      gap.axis = 2,
      col.axis = ink[["rule"]]
    )
  }
  if (!"main" %in% ...names()) {
    graphics::title(penalty_name(stage$arguments$alpha), line = 3)
  }
  add_key(
    paste0(
      if (!is_ridge) "top: terms; ",
      "dashed: chosen; dotted: least error",
      if (type == "path" && !is_ridge) "; blue: not zero there"
    ),
    line = if (is_ridge) 0.1 else 1.3
  )
  graphics::abline(v = lambda[which.min(x$cv_error)], lty = 3, col = ink[["strong"]])
  graphics::abline(v = lambda[x$chosen], lty = 2, col = ink[["accent"]])
  invisible(x)
}

draw_paths <- function(lambda, sizes, named, labels, is_kept) {
  if (nrow(sizes) == 0) {
    return(invisible())
  }
  colours <- ifelse(is_kept, ink[["main"]], ink[["faint"]])
  graphics::matlines(
    lambda,
    t(sizes),
    lty = 1,
    col = colours,
    type = if (length(lambda) > 1) "l" else "p",
    pch = 16
  )
  # Labels are pushed apart until they clear one another.
  ends <- sizes[named, ncol(sizes)]
  gaps <- 1.3 * graphics::strheight("M", cex = 0.75) * seq_along(ends)
  sorted <- sort(ends) - gaps
  heights <- ((cummax(sorted) + rev(cummin(rev(sorted)))) / 2 + gaps)[rank(
    ends,
    ties.method = "first"
  )]
  graphics::text(
    min(lambda),
    heights,
    labels,
    pos = 4,
    cex = 0.75,
    xpd = NA,
    col = ifelse(is_kept[named], ink[["main"]], ink[["rule"]])
  )
}
