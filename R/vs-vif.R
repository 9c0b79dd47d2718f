vif_thresholds <- c(moderate = 1 / (1 - 0.7), high = 10)

#' Variance inflation factors
#'
#' A term's VIF is `1/(1 - R^2)`, where `R^2` is from regressing it on the other terms and an
#' intercept, whether or not the formula has one. A term with several columns gets the generalised
#' VIF of Fox and Monette. For a GLM, rows are weighted by the fit's working weights. For least
#' squares the formula needs no response. For a Cox, ordinal or multinomial model, and any other fit
#' that has [vcov()], VIFs come from the covariance of the terms' coefficients.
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
  ties = NULL,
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
  if (!missing(formula) && is_fit(arguments$formula) && is.null(family_of_fit(arguments$formula))) {
    refuse_arguments(
      arguments,
      c("family", "ties", "weights", "offset", "subset", "na.action", "contrasts", "tol"),
      "a fitted model, which has its own"
    )
    return(vif_of_fit(formula))
  }
  problem <- read_problem(arguments)
  problem$terms <- revise(problem$terms, intercept = TRUE)
  if (!problem$family$is_regression) {
    return(vif_of_likelihood(prepare(problem)))
  }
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
  new_vif(run_job("vif", design), design$labels, design$size)
}

# Fox and Monette's (1992) generalised VIF, from the covariance of coefficients that have `owners`.
inflation_of <- function(covariance, owners, count) {
  is_known <- !is.na(diag(covariance)) & diag(covariance) > 0
  is_used <- is_known & owners > 0
  correlations <- if (any(is_used)) {
    stats::cov2cor(covariance[is_used, is_used, drop = FALSE])
  } else {
    diag(0)
  }
  size <- function(is_in) c(determinant(correlations[is_in, is_in, drop = FALSE])$modulus)
  whole <- size(rep(TRUE, sum(is_used)))
  log_vif <- vapply(
    seq_len(count),
    function(term) size(owners[is_used] == term) + size(owners[is_used] != term) - whole,
    1
  )
  list(
    df = tabulate(owners[is_used], count),
    log_vif = replace(pmax(log_vif, 0), owners[!is_known], Inf)
  )
}

vif_of_likelihood <- function(problem) {
  design <- problem$design
  model <- run_job("estimate", design)$model
  owners <- coefficient_terms(revise(model, terms = problem$terms))
  # Only the columns can say which terms are in a dependency.
  plain <- run_job("vif", least_squares_design(design, design$response, design$weights))
  found <- inflation_of(infer(problem, covariance = TRUE)$covariance, owners, length(design$labels))
  found$log_vif[is.infinite(plain$log_vif)] <- Inf
  new_vif(
    c(found, list(dependencies = plain$dependencies, health = model$health)),
    design$labels,
    design$size
  )
}

vif_of_fit <- function(fit) {
  covariance <- with_context(
    as.matrix(vcov(fit)),
    "unsupported",
    "A {.cls {class(fit)[[1]]}} has no covariance to give VIFs."
  )
  terms <- parse_any_formula(formula(fit))
  labels <- term_labels(terms)
  names <- colnames(covariance)
  # A coefficient's name is its term's variables in turn, each with a suffix.
  owner <- function(name) {
    name <- sub("\\.[0-9]+$", "", name)
    matches <- function(term) {
      variables <- names(terms$variables)[term]
      # mgcv names a smooth without its settings, and fixest writes `i(f)` as `f::level`.
      smooth <- sub("^i\\(([^,)]*).*", "\\1::", sub(",[^,]*=.*\\)$", ")", gsub(" ", "", variables)))
      parts <- if (length(term) == 1) name else strsplit(name, "(?<!:):(?!:)", perl = TRUE)[[1]]
      is_own <- length(parts) == length(term) &&
        all(startsWith(parts, variables) | startsWith(parts, smooth))
      if (is_own) sum(nchar(variables)) + 1000 * length(term) else 0
    }
    fits <- vapply(terms$members, matches, 1)
    if (any(fits > 0)) which.max(fits) else 0L
  }
  owners <- vapply(names, owner, 1L) * (names %in% names(fixed_coefficients(fit)))
  if (!all(seq_along(labels) %in% owners)) {
    fail(
      "unsupported",
      "The fit's covariance has no coefficient of
       {quoted(labels[!seq_along(labels) %in% owners])}, which may be aliased."
    )
  }
  new_vif(
    inflation_of(covariance, owners, length(labels)),
    labels,
    attempt(nobs(fit)) %||% insight::n_obs(fit)
  )
}

new_vif <- function(result, labels, size) {
  per_column <- exp(result$log_vif / pmax(result$df, 1))
  level <- 1 + findInterval(per_column, vif_thresholds, left.open = TRUE) + is.infinite(per_column)
  columns <- list(
    term = labels,
    df = result$df,
    r2 = 1 - 1 / per_column,
    vif = exp(result$log_vif),
    se_factor = sqrt(per_column),
    level = c("low", "moderate", "high", "aliased")[level]
  )
  dependencies <- Filter(function(terms) all(is.infinite(per_column[terms])), result$dependencies)
  dependencies <- lapply(dependencies, function(terms) labels[terms])
  new_result(
    columns,
    "vs_vif",
    list(
      n = size,
      dependencies = dependencies,
      health = if (!is.null(result$health)) report_health(name_health(result$health, labels))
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
