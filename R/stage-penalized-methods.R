# What the methods of a selection give for a penalised fit.

#' @export
picked_model.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  stage <- last_stage(x)
  problem <- stage_problem(x, stage$candidates)
  include <- match(stage$arguments$include, stage$candidates)
  path <- stage$path
  if (is.numeric(lambda)) {
    check_number(lambda, min = 0)
    place <- match(lambda, path$lambda)
  } else {
    place <- choose_lambda(
      path,
      read_rule(lambda %||% stage$arguments$rule, stage$arguments$alpha, "lambda")
    )
  }
  if (is.na(place)) {
    folds <- rep(
      1L,
      if (has_cases(problem$rows)) {
        row_count(problem$rows)
      } else {
        length(problem$rows$summary$cells$fold %||% 1)
      }
    )
    stage$arguments <- revise(
      stage$arguments,
      lambda = as.double(lambda),
      folds = folds,
      rule = "min"
    )
    path <- check_convergence(
      run_once(stage, list(problem = prepare(problem, as_given = TRUE), include = include))$result
    )
    place <- 1
  }
  model <- new_model(problem$terms, penalized_estimates(place, path, problem$terms))
  c(model, list(chosen = stage$candidates[penalized_terms(place, path, problem$terms, include)]))
}

#' @export
picked_terms.vs_penalized <- function(x, ..., lambda = NULL) {
  check_no_dots(...)
  if (is.null(lambda)) last_stage(x)$terms else picked_model(x, lambda = lambda)$chosen
}

#' @export
summary.vs_penalized <- function(object, ...) {
  model <- picked_model(object, ...)
  problem <- final_problem(object)
  is_chosen <- presented_terms(model, problem) %in%
    c(0, match(model$chosen, term_labels(model$terms)))
  estimates <- name_coefficients(model, problem)[is_chosen]
  structure(list(coefficients = cbind(Estimate = estimates)), class = "vs_penalized_summary")
}

#' @export
vcov.vs_penalized <- function(object, ...) {
  fail(
    "argument",
    "Penalised estimates have no standard errors or intervals. {.fn vs_model} refits with no
    penalty."
  )
}

#' @export
confint.vs_penalized <- function(object, ...) vcov.vs_penalized(object)

#' @export
print.vs_penalized_summary <- function(x, digits = 4, ...) {
  print(x$coefficients, digits = digits)
  cat("\n")
  say("These are penalised, and have no standard errors. vs_model() refits with no penalty.")
  invisible(x)
}

#' @export
tidy.vs_penalized <- function(x, ..., conf.int = FALSE) {
  if (!isFALSE(conf.int)) {
    vcov.vs_penalized(x)
  }
  table <- summary(x, ...)$coefficients
  none <- rep(NA_real_, nrow(table))
  new_table(list(
    term = rownames(table) %||% character(),
    estimate = unname(table[, 1]),
    std.error = none,
    statistic = none,
    p.value = none
  ))
}
