# A *family* is all that differs between kinds of model. A result keeps only what is `saved`, from
# which `open_family()` builds the rest.
#
# Words: `name`, `title`, `summary_class`, the usual `residuals`, `loss` (the column for RSS or
# deviance) and `misfit` (as in AIC). Facts:
# * `is_linear`: the engine has a closed form, and with it Cp, PRESS and summaries;
# * `has_classes`: the response is one of two outcomes;
# * `is_counted`: whole weights can be counts of cases, and `has_known_dispersion`;
# * `is_skewed`: the deviance understates the dispersion;
# * `estimates_shape`, `nuisance` (parameters beside the coefficients), and the default `tol`;
# * `measures`: of accuracy, named by their columns.
# Functions:
# * `encode(response, name, weights, checks)` gives the design its `response` and `weights`, and any
#   `likelihood` with its per-row `extras`;
# * `stats()` is the `stats::family`, and `rates(design)` a response and weights with no offset;
# * `cells`, if rows can be summed, has `of_rows(design)` and `encode(summary)`;
# * `critical(share, df)` is the quantile of a confidence limit;
# * `fitter(health)` begins R's own call, `is_close(fit, model)` says whether its result agrees, and
#   each of `remedies(tol, model_eta)` has arguments that may make it.
new_family <- function(saved, name, title, encode, stats, rates, fitter, remedies, is_close, ...) {
  family <- list(
    saved = saved,
    name = name,
    title = title,
    encode = encode,
    stats = stats,
    rates = rates,
    fitter = fitter,
    remedies = remedies,
    is_close = is_close,
    summary_class = "summary.glm",
    critical = function(share, df) stats::qnorm(share),
    residuals = "deviance",
    loss = "deviance",
    misfit = "-2 log L",
    needs_response = TRUE,
    is_linear = FALSE,
    has_classes = FALSE,
    is_counted = FALSE,
    has_known_dispersion = FALSE,
    is_skewed = FALSE,
    estimates_shape = FALSE,
    nuisance = 0,
    tol = 1e-11,
    measures = c(deviance = "deviance", mse = "MSE", mae = "MAE")
  )
  revise(family, ...)
}

check_response <- function(response, name, takes_classes) {
  if (is.factor(response) && !takes_classes) {
    fail(
      "data",
      c(
        "The response {quoted(name)} is not numeric.",
        i = "For two outcomes, use {.code family = binomial()}."
      ),
      variable = name
    )
  }
  if (NCOL(response) > 1 + takes_classes) {
    fail(
      "unsupported",
      "The response {quoted(name)} has {NCOL(response)} columns. Model one response at a time.",
      variable = name
    )
  }
}
