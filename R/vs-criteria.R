#' Selection criteria for given models
#'
#' Scores one model, or several on the rows that they have in common.
#'
#' @section Criteria:
#' `n` is the number of rows with positive weight, and `k` the number of estimated coefficients,
#' the intercept included. Smaller is better, except for `"adjR2"`.
#'
#' | Name | Least squares | GLM |
#' |---|---|---|
#' | `"AIC"` | `n log(RSS/n) + 2k`, as in [stats::step()] | the fit's [AIC()] |
#' | `"BIC"` | `n log(RSS/n) + k log n` | `extractAIC(fit, k = log(n))` |
#' | `"AICc"` | `AIC + 2K(K + 1)/(n - K - 1)` | the same |
#' | `"EBIC"` | `BIC + 2 gamma log C(candidates, terms)` | the same |
#' | `"Cp"` | `RSS/s2 + 2k - n` | an error: use `"QAIC"` |
#' | `"QAIC"` | `RSS/s2 + 2k` | `deviance/s2 + 2k` |
#' | `"QBIC"` | `RSS/s2 + k log n` | `deviance/s2 + k log n` |
#' | `"PRESS"` | `sum(w (e/(1 - h))^2)`; `Inf` if a leverage is 1 | an error |
#' | `"adjR2"` | as in [summary.lm()] | an error |
#'
#' `K` is `k` plus one for an estimated dispersion. `s2` is the residual mean square, or Pearson's
#' dispersion, of the model with all the candidates. For a grouped binomial response `n` counts
#' rows, not trials.
#'
#' Quasi and Tweedie families have no likelihood, and neither do Poisson rates or binomial
#' proportions that are not whole counts. For them `"AIC"` means `"QAIC"`, and the other criteria
#' use `deviance/s2` in place of `-2 log L`.
#'
#' On claim sizes and other skewed responses the deviance understates the dispersion, and AIC admits
#' up to half of the noise terms. So Gamma and inverse Gaussian searches default to QAIC, unless the
#' candidates leave too few rows to estimate `s2`.
#'
#' Where a likelihood has a dispersion, each model estimates its own as deviance over `n`. Weights
#' are precisions, so rescaling them changes no choice. R's `AIC()` instead reads the weights of a
#' Gamma or inverse Gaussian fit as repeated rows, which lets noise terms in when they are large.
#' It also rounds fractional weights on a 0/1 response, which varselr does not.
#'
#' @inheritParams varselr-models
#' @param formula A formula, a fitted model or a selection, or a list of them. They must share
#'   their response, weights and family.
#' @param full The model whose residual mean square or dispersion is `s2`: a formula or a fit. By
#'   default, the model with all the listed terms. A lone model has no default, so its Cp is `NA`.
#' @param sigma2 A number: `s2` itself, in place of `full`.
#' @returns A data frame with a row for each model: `model`, `n`, `n_params`, `rss` (`deviance` for
#'   a GLM), `r2`, `adj_r2`, `aic`, `aicc`, `bic`, `cp`, `press`, `loglik`, and `aic_full` and
#'   `bic_full`, which equal [AIC()] and [BIC()]. For a GLM, `r2` is the share of the null
#'   deviance explained, and what is undefined is `NA`.
#' @examples
#' vs_criteria(mpg ~ wt + hp, mtcars, full = mpg ~ .)
#' vs_criteria(list(mpg ~ wt, mpg ~ wt + hp, mpg ~ wt * hp), mtcars)
#' @export
vs_criteria <- function(
  formula,
  data = NULL,
  ...,
  full = NULL,
  sigma2 = NULL,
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
  check_number(sigma2, min = .Machine$double.xmin, null = TRUE)
  if (!is.null(full) && !is.null(sigma2)) {
    fail("argument", "Give {.arg full} or {.arg sigma2}, not both.")
  }
  is_list <- !missing(formula) && is.list(formula) && !is.object(formula) && length(formula) > 0
  problems <- if (is_list) {
    lapply(unname(formula), read_problem, arguments = arguments)
  } else {
    list(read_problem(arguments))
  }
  if (inherits(full, "formula")) {
    full <- read_full_formula(
      full,
      if (is_list) formula[[1]] else formula,
      problems[[1]]$terms,
      arguments
    )
  } else if (inherits(full, "vs_result")) {
    full <- chosen_problem(full)
  } else if (!is.null(full)) {
    full <- problem_of_fit(full, data)
  }
  criteria_table(problems, full, sigma2)
}

# A formula for the full model takes its response, data and settings from the first model.
read_full_formula <- function(full, model, terms, arguments) {
  if (length(full) == 2 || identical(full[[2]], quote(.))) {
    full <- structure(
      call("~", terms$response, full[[length(full)]]),
      class = "formula",
      .Environment = environment(full)
    )
  }
  if (inherits(model, "vs_result")) {
    stored <- final_problem(model)
    return(narrow(stored, term_labels(stored$terms)[match_terms(stored$terms, full, "full")]))
  }
  if (is_fit(model)) {
    data <- arguments$data %||% fit_data(model)
    return(problem_of_fit(
      model,
      data,
      revise(parse_formula(full, names(data)), offsets = parse_terms(model$terms)$offsets)
    ))
  }
  read_problem(arguments, full)
}

criteria_table <- function(problems, full = NULL, sigma2 = NULL) {
  all <- on_common_rows(c(problems, if (!is.null(full)) list(full)))
  problems <- lapply(all[seq_along(problems)], prepare, as_given = TRUE)
  full <- if (!is.null(full)) suppressMessages(prepare(all[[length(all)]], as_given = TRUE))
  check_comparable(c(problems, if (!is.null(full)) list(full)))
  first <- problems[[1]]
  if (is.null(sigma2) && length(all) > 1 && (first$family$is_linear || is_quasi(first$design))) {
    # A full model that names no offset takes that of the models.
    lacks_offset <- length(full$terms$offsets) < min(1, length(first$terms$offsets))
    if (is.null(full) || lacks_offset) {
      full <- suppressMessages(prepare(
        unite_problems(if (is.null(full)) all else list(full), all[[1]]),
        as_given = TRUE
      ))
    }
    dispersion <- assess_model(full$design)$dispersion
    sigma2 <- if (is.finite(dispersion)) dispersion
  }
  rows <- lapply(problems, criteria_row, sigma2)
  columns <- lapply(rlang::set_names(names(rows[[1]])), function(name) {
    unlist(lapply(rows, `[[`, name))
  })
  new_result(
    columns,
    "vs_criteria",
    list(
      family = first$family$saved,
      is_quasi = is_quasi(first$design),
      sigma2 = sigma2,
      has_cases = has_cases(first$rows)
    )
  )
}

criteria_row <- function(problem, sigma2) {
  design <- problem$design
  linear <- c("adjR2", if (has_cases(problem$rows)) "PRESS", if (!is.null(sigma2)) "Cp")
  names <- c("AIC", "AICc", "BIC", if (problem$family$is_linear) linear)
  result <- assess_model(design, lapply(names, plain_request, problem, sigma2))
  report_health(name_health(result$health, design$labels))
  value <- function(name) result$values[match(name, names)]
  nuisance <- problem$family$nuisance
  loglik <- if (is_quasi(design)) NA_real_ else nuisance - result$full_misfit / 2
  row <- list(
    model = model_label(design$labels),
    n = design$size,
    n_params = result$rank,
    loss = result$deviance,
    r2 = 1 - result$deviance / result$null_deviance,
    adj_r2 = value("adjR2"),
    aic = value("AIC"),
    aicc = value("AICc"),
    bic = value("BIC"),
    cp = value("Cp"),
    press = value("PRESS"),
    loglik = loglik,
    aic_full = -2 * loglik + 2 * (result$rank + nuisance),
    bic_full = -2 * loglik + log(problem$family$cases(design)) * (result$rank + nuisance)
  )
  `names<-`(row, replace(names(row), 4, problem$family$loss))
}

#' @export
print.vs_criteria <- function(x, digits = 5, ...) {
  info <- details(x)
  family <- open_family(info$family)
  title <- function(name) {
    criterion_title(
      list(name = name, penalty = 2),
      family,
      if (info$is_quasi) info$sigma2 %||% "dispersion"
    )
  }
  say("Criteria (", family$title, ")")
  say(
    title(if (info$is_quasi) "QAIC" else "AIC"),
    if (!info$is_quasi) "; aic_full and bic_full are on the scale of AIC() and BIC()."
  )
  cat("\n")
  print_table(
    x[
      !vapply(x, function(column) all(is.na(column)), NA) | names(x) == "cp" & family$is_linear
    ],
    digits
  )
  if (family$is_linear && is.null(info$sigma2)) {
    say("Cp needs a full model with residual degrees of freedom: pass `full =` or `sigma2 =`.")
  }
  if (!info$has_cases) {
    say("PRESS needs the rows, which a summary does not keep.")
  }
  if (any(is.infinite(x$press))) {
    say(unit_leverage_note)
  }
  invisible(x)
}

#' Plot the criteria of several models
#'
#' Each model's AIC and BIC, less those of the best.
#'
#' @param x The result of [vs_criteria()].
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_criteria(list(mpg ~ wt, mpg ~ wt + hp, mpg ~ wt + hp + qsec), mtcars))
#' @export
plot.vs_criteria <- function(x, ...) {
  gaps <- cbind(x$aic - min(x$aic), x$bic - min(x$bic))
  labels <- shorten(x$model, 36)
  places <- rev(seq_along(labels))
  local_style(left = label_room(labels, 0.85, axis = 1))
  open_plot(
    list(
      x = finite_range(c(gaps, 0, 2)),
      y = c(0.5, length(places) + 0.5),
      yaxt = "n",
      xlab = "Difference from the best",
      ylab = "",
      main = "Criteria"
    ),
    ...
  )
  graphics::axis(2, places, labels, cex.axis = 0.85, tick = FALSE, gap.axis = -0.5)
  graphics::abline(h = places, lty = 3, col = ink[["faint"]])
  graphics::points(gaps[, 1], places, pch = 16, col = ink[["main"]])
  graphics::points(gaps[, 2], places, pch = 2, cex = 1.4, col = ink[["accent"]])
  add_key("dot: AIC; triangle: BIC")
  invisible(x)
}
