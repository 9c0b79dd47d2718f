# Any other model, which R fits by its own `call`. What is saved has the fit's `class`, the names of
# the call's `formula` and `data` arguments, the `ml` arguments under which fits can be compared,
# and a survey's `design`.

refitted_family <- function(saved) {
  new_family(saved, saved$class, saved$class, is_refitted = TRUE, is_regression = FALSE)
}

describe_refitted <- function(fit, call) {
  is_reml <- function() identical(fit$method, "REML") || identical(fit$method, "fREML")
  ml <- if (inherits(fit, "lmerMod")) {
    list(REML = FALSE)
  } else if (inherits(fit, c("lme", "gls", "gam")) && is_reml()) {
    c(list(method = "ML"), if (isTRUE(call$discrete)) list(discrete = FALSE))
  } else if (inherits(fit, "glmmTMB")) {
    list(REML = FALSE)
  }
  is_survey <- inherits(fit, "svyglm")
  list(
    kind = "refitted",
    class = class(fit)[[1]],
    call = call,
    formula = c(intersect(c("formula", "fixed", "fml", "model"), names(call)), names(call)[2])[[1]],
    data = if (is_survey) "design" else "data",
    ml = ml,
    design = if (is_survey) fit$survey.design
  )
}

# A fit's coefficients, without those of random effects.
fixed_coefficients <- function(fit) {
  if (inherits(fit, c("merMod", "lme"))) nlme::fixef(fit) else stats::coef(fit)
}

# The degrees of freedom of the t tests in a fit's own summary.
wald_df <- function(fit) {
  if (inherits(fit, "fixest")) {
    return(if (fit$method == "feols") fixest::degrees_freedom(fit, "t") else Inf)
  }
  if (inherits(fit, "lme")) {
    return(fit$fixDF$X)
  }
  table <- attempt(stats::coef(summary(fit)))
  has_t <- any(c("Pr(>|t|)", "p-value") %in% colnames(table)) ||
    (inherits(fit, "gam") && fit$scale.estimated)
  if (has_t) stats::df.residual(fit) %||% (fit$dims$N - fit$dims$p) else Inf
}

# A fit's degrees of freedom and AIC, as `step()` has them wherever it can.
information_of <- function(fit, k) {
  has_method <- any(vapply(
    .class2(fit),
    function(class) !is.null(utils::getS3method("extractAIC", class, TRUE)),
    NA
  ))
  if (has_method) {
    return(unname(stats::extractAIC(fit, k = k)[1:2]))
  }
  c(round(stats::AIC(fit, k = 1) - stats::AIC(fit, k = 0), 6), stats::AIC(fit, k = k))
}
