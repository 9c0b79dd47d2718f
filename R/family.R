# A *family* is all that differs between kinds of model. A result keeps only what is `saved`, from
# which `open_family()` builds the rest. The defaults here are those of a GLM.

new_family <- function(saved, name, title, ...) {
  family <- list(
    saved = saved,
    name = name,
    title = title,

    # Words
    summary_class = "summary.glm",
    residuals = "deviance",
    loss = "deviance",
    misfit = "-2 log L",

    # Facts
    needs_response = TRUE,
    # The engine has a closed form, and with it Cp and PRESS.
    is_linear = FALSE,
    # It has a `stats()`, and so working weights, residuals and profile limits.
    is_regression = TRUE,
    # R fits each model, and the engine only searches.
    is_refitted = FALSE,
    # The response is one of two outcomes.
    has_classes = FALSE,
    # Whole weights can be counts of cases.
    is_counted = FALSE,
    has_known_dispersion = FALSE,
    # The deviance understates the dispersion.
    is_skewed = FALSE,
    # The linear predictor has no level of its own.
    is_relative = FALSE,
    # Differences in the linear predictor are the logs of ratios.
    has_ratios = FALSE,
    # An offset is the log of an exposure.
    has_exposure = FALSE,
    estimates_shape = FALSE,
    # Parameters beside the coefficients.
    nuisance = 0,
    tol = 1e-11,
    # That of the response.
    range = c(-Inf, Inf),
    # Of accuracy, named by their columns.
    measures = c(deviance = "deviance", mse = "MSE", mae = "MAE"),

    # From data to a design
    adopt = identity,
    # Before and after the rows are fixed.
    check = function(terms, rows, response) NULL,
    check_rows = function(terms, rows, response) NULL,
    # Gives the design its `response` and `weights`, and any `likelihood` with its per-row `extras`.
    encode = NULL,
    # If rows can be summed: `of_rows(design)` and `encode(summary)`.
    cells = NULL,
    # The `n` of BIC.
    cases = function(design) design$size,
    # The outcomes that every fold needs its share of.
    outcomes = function(design) NULL,
    is_robust = function(design) FALSE,
    # Where there are no working weights, about what they would sum to.
    information = NULL,
    stats = function() {
      fail("unsupported", "This is for least squares and GLMs, and not for the {name} family.")
    },
    # A response and weights with no offset, for a forest or network.
    rates = function(design) NULL,

    # From the engine's coefficients, which are the rows of `values`, to R's. It must be linear.
    present = function(values, order, classes) {
      `rownames<-`(values[order, , drop = FALSE], names(order))
    },
    # What `coef()` gives of those.
    arrange = function(values, classes) values,
    critical = function(share, df) stats::qnorm(share),

    # Predictions. `predictors` are a vector or a matrix, and need no coefficients beside them.
    types = c("link", "response"),
    fitted_type = "response",
    predictors = function(eta, own) eta,
    respond = function(predictors, type, classes) {
      if (type == "link") predictors else family$stats()$linkinv(predictors)
    },
    # Each row's `exposure`, and the `observed` and `fitted` amounts that it had.
    observe = function(design, predictors) {
      observe_means(design, family$stats()$linkinv(predictors), FALSE)
    },
    # Measures that R computes, if the engine has none.
    score = NULL,

    # R's own fit: `fitter(health)` begins the call, `is_close(fit, model)` says whether its result
    # agrees, and each of `remedies(tol, find_model)` has arguments that may make it.
    fitter = NULL,
    is_close = NULL,
    remedies = function(tol, find_model) list(NULL),
    rank_of = function(fit) fit$rank,
    takes_contrasts = TRUE,
    # Whether a model frame that was built again is the fit's own.
    owns_frame = regression_owns_frame
  )
  family <- revise(family, ...)
  family
}

observe_means <- function(design, means, has_exposure) {
  weights <- design$weights %||% rep(1, length(means))
  list(
    exposure = weights * if (has_exposure) exp(design$offset %||% 0) else 1,
    observed = weights * design$response,
    fitted = weights * means
  )
}

regression_owns_frame <- function(fit, frame) {
  columns <- stats::model.matrix(fit$terms, frame, fit$contrasts)
  if (nrow(frame) != length(fit$residuals) || ncol(columns) != length(fit$coefficients)) {
    return(FALSE)
  }
  linear <- columns %*% replace(fit$coefficients, is.na(fit$coefficients), 0) + (fit$offset %||% 0)
  response <- stats::model.response(frame)
  is_same(linear, fit$linear.predictors %||% fit$fitted.values, 1e-6) &&
    (inherits(fit, "glm") || is_same(response, fit$fitted.values + fit$residuals, 1e-6))
}

# A family whose likelihood has nothing but coefficients, and is no GLM.
likelihood_family <- function(saved, name, title, ...) {
  new_family(
    saved,
    name,
    title,
    summary_class = "vs_likelihood_summary",
    is_regression = FALSE,
    has_known_dispersion = TRUE,
    has_ratios = TRUE,
    rank_of = function(fit) stats::extractAIC(fit)[[1]],
    is_close = function(fit, model) {
      abs(stats::extractAIC(fit, k = 0)[[2]] - model$deviance) <=
        1e-6 * model$deviance + if (length(model$health$separating) > 0) 0.1 else 1e-4
    },
    ...
  )
}

check_response <- function(response, name, takes_classes) {
  if (inherits(response, "Surv")) {
    fail(
      "data",
      c("The response {quoted(name)} holds survival times.", i = "Use {.code family = \"cox\"}."),
      variable = name
    )
  }
  if (is.factor(response) && !takes_classes) {
    hint <- if (nlevels(response) > 2) {
      "For its {nlevels(response)} classes, use {.code family = \"ordinal\"} if they are in order,
       and otherwise {.code family = \"multinomial\"}. {.code binomial()} sets the first against
       the rest."
    } else {
      "For two outcomes, use {.code family = binomial()}."
    }
    fail("data", c("The response {quoted(name)} is not numeric.", i = hint), variable = name)
  }
  if (NCOL(response) > 1 + takes_classes) {
    fail(
      "unsupported",
      "The response {quoted(name)} has {NCOL(response)} columns. Model one response at a time.",
      variable = name
    )
  }
}
