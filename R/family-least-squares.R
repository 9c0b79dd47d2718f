# Least squares, as `lm()` does it.

describe_least_squares <- function(family = NULL, fit = NULL, env = NULL) {
  if (is.null(family)) list(kind = "least_squares")
}

least_squares_family <- function(saved) {
  new_family(
    saved,
    name = "least squares",
    title = "least squares",
    encode = encode_numbers,
    stats = stats::gaussian,
    rates = function(design) list(y = design$response - design$offset, weights = design$weights),
    fitter = function(health) list(quote(lm)),
    # R tests rank on uncentred columns, so it may need a smaller tolerance.
    respond = function(predictors, type, classes) predictors,
    remedies = function(tol, find_model) {
      lapply(c(tol %||% 1e-7, 1e-10, 1e-13, 1e-15), function(own) if (own != 1e-7) list(tol = own))
    },
    is_close = function(fit, model) {
      abs(stats::deviance(fit) - model$deviance) <=
        1e-4 * model$deviance + 1e-20 * sum(fit$fitted.values^2)
    },
    summary_class = "summary.lm",
    critical = stats::qt,
    residuals = "response",
    loss = "rss",
    misfit = "n log(RSS/n)",
    needs_response = FALSE,
    is_linear = TRUE,
    nuisance = 1,
    tol = 1e-7,
    measures = c(mse = "MSE", mae = "MAE")
  )
}

# A stage that does not fit the response, such as a screen, needs no `checks`.
encode_numbers <- function(response, name, weights, checks, ...) {
  if (checks) {
    check_response(response, name, takes_classes = FALSE)
  }
  list(response = as.double(unclass(response)), weights = weights, classes = levels(response))
}
