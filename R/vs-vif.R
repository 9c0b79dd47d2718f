vif_thresholds <- c(moderate = 1 / (1 - 0.7), high = 10)

#' Variance inflation factors
#'
#' A term's VIF is `1/(1 - R^2)`, where `R^2` is from regressing it on the other terms and an
#' intercept, whether or not the formula has one. A term with several columns gets the generalised
#' VIF of Fox and Monette. For a GLM, rows are weighted by the fit's working weights. For least
#' squares the formula needs no response.
#'
#' @inheritParams varselr-models
#' @returns A data frame with a row for each term.
#'   * `term`, `df` (the rank of its columns) and `vif`.
#'   * `se_factor`: `vif^(1/(2 df))`, the factor by which collinearity widens a standard error. Its
#'     square is comparable between terms of any size.
#'   * `r2`: `1 - 1/se_factor^2`, which is the `R^2` above for a single column.
#'   * `level`: `"low"`, `"moderate"` (`r2` over 0.7, a VIF over 3.33), `"high"` (a VIF over 10), or
#'     `"aliased"` for a term in an exact dependency. It is judged on `se_factor^2`.
#' @seealso [plot.vs_vif()]
#' @examples
#' vs_vif(mpg ~ wt + disp + hp + factor(gear), mtcars)
#' @export
vs_vif <- function(
  formula,
  data = NULL,
  ...,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  arguments <- read_arguments()
  if (inherits(arguments$formula, "svyglm")) {
    # A survey's design changes standard errors, but not how its weighted columns overlap.
    class(arguments$formula) <- c("glm", "lm")
  }
  problem <- read_problem(arguments)
  problem$terms <- revise(problem$terms, intercept = TRUE)
  working <- if (inherits(formula, "glm") && formula$converged) formula$weights
  if (length(working) > 0 && min(working) > 1e-6 * max(working)) {
    # A sound fit has the working weights already.
    rows <- revise(
      problem$rows,
      weights = replace(numeric(problem$rows$count), used_rows(problem$rows), working)
    )
    problem <- new_problem(
      revise(problem$terms, response = NULL),
      rows,
      blueprint = problem$blueprint,
      tol = problem$tol
    )
  }
  design <- prepare(problem, needs_response = FALSE)$design
  result <- run_job("vif", design)
  per_column <- exp(result$log_vif / pmax(result$df, 1))
  level <- 1 + findInterval(per_column, vif_thresholds, left.open = TRUE) + is.infinite(per_column)
  columns <- list(
    term = design$labels,
    df = result$df,
    r2 = 1 - 1 / per_column,
    vif = exp(result$log_vif),
    se_factor = sqrt(per_column),
    level = c("low", "moderate", "high", "aliased")[level]
  )
  dependencies <- Filter(function(terms) all(is.infinite(per_column[terms])), result$dependencies)
  dependencies <- lapply(dependencies, function(terms) design$labels[terms])
  new_result(
    columns,
    "vs_vif",
    list(
      n = design$size,
      dependencies = dependencies,
      health = report_health(name_health(result$health, design$labels))
    )
  )
}

#' @export
print.vs_vif <- function(x, digits = 5, ...) {
  info <- details(x)
  say("Variance inflation (", count_of(info$n, "row"), ", ", count_of(nrow(x), "term"), ")")
  cat("\n")
  print_table(x, digits)
  if (nrow(x) > 0) {
    cat("\n")
    say(
      "Mean VIF: ",
      format(mean(x$se_factor^2), digits = digits),
      if (any(x$df > 1)) " (per column: the mean of se_factor^2)"
    )
  }
  for (terms in info$dependencies) {
    say("Exact dependency: ", toString(terms))
  }
  print_health(info$health)
  invisible(x)
}

#' Plot variance inflation
#'
#' Draws each term's VIF on a log scale, largest first, against the thresholds for moderate and
#' high inflation. A term with several columns is drawn at `se_factor^2`.
#'
#' @param x The result of [vs_vif()].
#' @param n The most terms to draw: a whole number.
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_vif(mpg ~ ., mtcars))
#' @export
plot.vs_vif <- function(x, n = 30, ...) {
  check_number(n, min = 1, whole = TRUE, infinite = TRUE)
  shown <- plain_table(x)[rev(utils::head(order(x$se_factor, decreasing = TRUE), n)), ]
  values <- shown$se_factor^2
  edge <- 1.5 * max(values[is.finite(values)], vif_thresholds)
  labels <- shorten(shown$term)
  size <- if (nrow(shown) > 20) 0.7 else 0.85
  local_style(left = label_room(labels, size, axis = 1))

  title <- paste0(
    "Variance inflation",
    if (nrow(shown) < nrow(x)) paste(": the largest", nrow(shown), "of", nrow(x))
  )
  scale <- if (any(x$df > 1)) "VIF per column (log scale)" else "VIF (log scale)"
  open_plot(
    list(
      x = c(1, edge),
      y = c(0.5, nrow(shown) + 0.5),
      log = "x",
      yaxt = "n",
      xlab = scale,
      ylab = "",
      main = title
    ),
    ...
  )
  places <- seq_along(values)
  graphics::axis(2, at = places, labels = labels, cex.axis = size, tick = FALSE, gap.axis = -0.5)
  colours <- c(
    low = ink[["main"]],
    moderate = ink[["warning"]],
    high = ink[["accent"]],
    aliased = ink[["strong"]]
  )
  graphics::abline(v = vif_thresholds, lty = 2, col = colours[names(vif_thresholds)])
  add_key(names(vif_thresholds), at = vif_thresholds)
  is_aliased <- is.infinite(values)
  graphics::segments(
    rep(1, nrow(shown)),
    places,
    pmin(values, edge),
    places,
    col = colours[shown$level],
    lwd = 2
  )
  graphics::points(
    pmin(values, edge),
    places,
    pch = ifelse(is_aliased, 4, 16),
    col = colours[shown$level]
  )
  if (any(is_aliased)) {
    add_key("aliased", at = edge)
  }
  invisible(x)
}
