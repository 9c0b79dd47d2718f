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
  if (!missing(formula) && inherits(formula, "svyglm")) {
    # A survey's design changes standard errors, but not how its weighted columns overlap.
    class(formula) <- c("glm", "lm")
  }
  spec <- read_input(environment())
  spec$intercept <- TRUE
  if (
    inherits(formula, "glm") &&
      formula$converged &&
      min(formula$weights) > 1e-6 * max(formula$weights)
  ) {
    # A sound fit has the working weights already.
    spec$weights <- replace(numeric(spec$count), used_rows(spec), formula$weights)
    spec[c("family", "response")] <- NULL
  }
  input <- prepare(spec, needs_response = FALSE)
  labels <- input$design$labels
  result <- run_job("vif", input$design)
  per_column <- exp(result$log_vif / pmax(result$df, 1))
  level <- 1 +
    (per_column > vif_thresholds[["moderate"]]) +
    (per_column > vif_thresholds[["high"]]) +
    is.infinite(per_column)
  columns <- list(
    term = labels,
    df = result$df,
    r2 = 1 - 1 / per_column,
    vif = exp(result$log_vif),
    se_factor = sqrt(per_column),
    level = c("low", "moderate", "high", "aliased")[level]
  )
  dependencies <- Filter(function(terms) all(is.infinite(per_column[terms])), result$dependencies)
  new_result(
    columns,
    "vs_vif",
    list(
      n = row_count(input$spec),
      dependencies = lapply(dependencies, function(terms) labels[terms]),
      health = report_health(result$health, labels)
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
