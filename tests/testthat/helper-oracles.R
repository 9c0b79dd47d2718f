# Each criterion from an `lm`, by base R alone.
lm_criterion <- function(fit, criterion, sigma2 = NULL, candidates = NULL) {
  n <- nobs(fit)
  count <- fit$rank + 1
  leverage <- if (fit$rank > 0) hatvalues(fit) else 0
  switch(
    criterion,
    AIC = extractAIC(fit)[[2]],
    BIC = extractAIC(fit, k = log(n))[[2]],
    Cp = extractAIC(fit, scale = sigma2)[[2]],
    QAIC = deviance(fit) / sigma2 + 2 * fit$rank,
    PRESS = if (any(leverage > 1 - 1e-9)) {
      Inf
    } else {
      sum((weighted.residuals(fit) / (1 - leverage))^2)
    },
    AICc = extractAIC(fit)[[2]] + 2 * count * (count + 1) / (n - count - 1),
    EBIC = extractAIC(fit, k = log(n))[[2]] +
      2 * lchoose(candidates, length(attr(fit$terms, "term.labels"))),
    adjR2 = summary(fit)$adj.r.squared
  )
}

# The terms of the model that each candidate would have given.
candidate_models <- function(path, start) {
  candidates <- vs_candidates(path)
  move <- function(model, action, term) {
    if (action == "add") c(model, term) else setdiff(model, term)
  }
  models <- Reduce(
    function(model, i) move(model, path$action[i], path$term[i]),
    seq_len(nrow(path))[-1],
    start,
    accumulate = TRUE
  )
  if (nrow(path) == 1) {
    models <- list(start)
  }
  Map(
    function(step, action, term) move(unlist(models[step]), action, term),
    candidates$step,
    candidates$action,
    candidates$term
  )
}

# Every model that respects the hierarchy, as vectors of labels.
all_models <- function(labels, include = NULL, max_terms = Inf) {
  parts <- strsplit(labels, ":")
  needs <- outer(parts, parts, Vectorize(function(term, margin) all(margin %in% term)))
  grid <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(labels))))
  is_valid <- rowSums((grid %*% needs > 0) & !grid) == 0 & rowSums(grid) <= max_terms
  models <- lapply(which(is_valid), function(i) labels[grid[i, ]])
  Filter(function(model) all(include %in% model), models)
}

# The table must hold the smallest losses of the brute force, and each row its own model's value.
expect_best <- function(
  table,
  models,
  values,
  nbest,
  by,
  larger_is_better = FALSE,
  tolerance = 1e-7,
  info = NULL
) {
  best <- function(x) head(sort(x, decreasing = larger_is_better), nbest)
  expected <- if (by == "size") {
    unlist(tapply(values, lengths(models), best, simplify = FALSE))
  } else {
    best(values)
  }
  expect_equal(table$value, unname(expected), tolerance = tolerance, info = info)
  own <- values[match(table$model, vapply(models, model_label, ""))]
  expect_equal(table$value, unname(own), tolerance = tolerance, info = info)
  expect_false(anyDuplicated(table$model) > 0)
}

# The p-value of each term in the `drop1()` table of a `glm`.
pearson_tests <- function(table, fit, is_known = FALSE) {
  rise <- table$Deviance[-1] - deviance(fit)
  df <- table$Df[-1]
  dispersion <- summary(fit)$dispersion
  p <- if (is_known) {
    pchisq(rise, df, lower.tail = FALSE)
  } else {
    pf(rise / df / dispersion, df, df.residual(fit), lower.tail = FALSE)
  }
  setNames(p, rownames(table)[-1])
}
