# Standard errors, from the engine.

# The engine's `variances` and `covariance`, over the dispersion. With a group for each row, they
# are the sandwich's.
infer <- function(problem, covariance = FALSE, groups = NULL) {
  design <- problem$design
  groups <- groups %||% if (problem$family$is_robust(design)) seq_len(design$size)
  run_job(
    "infer",
    if (is.null(groups)) design else as_likelihood(design),
    list(covariance = covariance, groups = groups)
  )
}

# The engine's covariance, as R's own fit would have it.
name_covariance <- function(model, problem, covariance) {
  name_coefficients(model, problem, t(name_coefficients(model, problem, covariance)))
}

has_dispersion_of <- function(design) design$likelihood$has_dispersion %||% TRUE

# The Wald statistic of some `estimates`, and its degrees of freedom.
wald_statistic <- function(estimates, covariance) {
  is_known <- !is.na(estimates) & diag(covariance) > 0
  errors <- sqrt(diag(covariance)[is_known])
  parts <- qr(covariance[is_known, is_known, drop = FALSE] / outer(errors, errors), tol = 1e-10)
  scaled <- estimates[is_known] / errors
  list(
    statistic = if (any(is_known)) sum(scaled * qr.coef(parts, scaled), na.rm = TRUE) else 0,
    df = parts$rank
  )
}

with_shape_of <- function(problem, model) {
  if (problem$family$estimates_shape) {
    problem$design$likelihood$theta <- model$health$theta
  }
  problem
}

# Wald tests on the sandwich, of each term with the interactions that contain it. With few groups
# the sandwich is too small, as the fit has used some of them up, and it varies as Hotelling's T
# allows for.
clustered_p_values <- function(problem, groups, labels = problem$design$labels) {
  model <- estimate(problem)
  left <- max(groups) - min(model$rank, max(groups) / 2)
  covariance <- infer(problem, covariance = TRUE, groups = groups)$covariance *
    (max(groups) / left)^2
  test <- function(term) {
    own <- which(coefficient_terms(model) %in% which(contains_any(problem$terms, term)))
    wald <- wald_statistic(model$coefficients[own], covariance[own, own, drop = FALSE])
    df <- sum(!is.na(model$coefficients[own]))
    spare <- left - df + 1
    if (df == 0 || spare < 1) {
      1
    } else {
      stats::pf(wald$statistic * spare / (df * left), df, spare, lower.tail = FALSE)
    }
  }
  vapply(match(labels, problem$design$labels), test, 1)
}
