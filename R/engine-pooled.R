# Tests and estimates pooled over imputed data sets, by Rubin's rules.

imputed_problems <- function(problem) {
  own <- function(filled) {
    rows <- revise(
      problem$rows,
      data = replace(problem$rows$data, names(filled), filled),
      imputations = NULL
    )
    silently(prepare(revise(problem, rows = rows, design = NULL), as_given = TRUE))
  }
  problems <- lapply(problem$rows$imputations, own)
  shapes <- lapply(problems, function(own) list(own$design[c("labels", "levels")], own$rows$used))
  if (length(unique(shapes)) > 1) {
    fail(
      "data",
      c(
        "The imputations differ in their complete rows, or in a factor's levels.",
        i = "Merge the levels that no observed row has."
      )
    )
  }
  problems
}

# The mean `model` of some terms, with the covariances `within` and `between` the imputations.
pool_fits <- function(problems, labels) {
  problems <- lapply(problems, function(own) with_terms(own, model_terms(own$terms, labels)))
  models <- lapply(problems, estimate)
  covariance <- function(own) {
    found <- infer(own, covariance = TRUE)
    found$covariance * if (has_dispersion_of(own$design)) found$dispersion else 1
  }
  estimates <- do.call(rbind, lapply(models, `[[`, "coefficients"))
  model <- revise(
    models[[which.max(vapply(models, function(own) has_trouble(own$health), NA))]],
    coefficients = colMeans(estimates),
    deviance = mean(vapply(models, `[[`, 1, "deviance"))
  )
  list(
    model = model,
    within = Reduce(`+`, lapply(problems, covariance)) / length(problems),
    between = stats::cov(estimates),
    df = problems[[1]]$family$cases(problems[[1]]$design) - model$rank,
    count = length(problems)
  )
}

# The log p-value of the D1 test that a term's coefficients are zero, from Li, Raghunathan and Rubin
# (1991), with the degrees of freedom of Reiter (2007) where those exist.
pooled_test <- function(fit, label) {
  own <- which(
    coefficient_terms(fit$model) == match(label, term_labels(fit$model$terms)) &
      !is.na(fit$model$coefficients)
  )
  within <- fit$within[own, own, drop = FALSE]
  wald <- wald_statistic(fit$model$coefficients[own], within)
  k <- wald$df
  errors <- sqrt(diag(within))
  ratio <- qr.coef(
    qr(stats::cov2cor(within), tol = 1e-10),
    fit$between[own, own] / outer(errors, errors)
  )
  r <- (1 + 1 / fit$count) * sum(diag(ratio), na.rm = TRUE) / k
  t <- k * (fit$count - 1)
  a <- r * t / (t - 2)
  complete <- fit$df * (fit$df + 1) / (fit$df + 3)
  c1 <- complete - 2 * (1 + a)
  c2 <- complete - 4 * (1 + a)
  df <- if (t > 4 && c2 > 0) {
    rest <- c1 /
      ((1 + a)^2 * c2) +
      8 * c1 / ((1 + a) * c2^2) +
      4 / ((1 + a) * c2) +
      4 / (c2 * c1) +
      16 * c1 / c2^3 +
      8 / c2^2
    4 + 1 / (1 / c2 + a^2 * rest / (t - 4))
  } else {
    min(t * (1 + 1 / k) * (1 + 1 / r)^2 / 2, max(complete, 1))
  }
  stats::pf(wald$statistic / k / (1 + r), k, df, lower.tail = FALSE, log.p = TRUE)
}
