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
