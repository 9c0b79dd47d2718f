# Generalised linear models. What is saved is R's `name`, the engine's `distribution` and `link`,
# and the parameters that they need.

glm_family <- function(saved) {
  is_gaussian <- saved$name == "gaussian" && saved$link == "identity"
  is_binomial <- saved$distribution == "binomial"
  estimates_theta <- isTRUE(saved$estimates_theta)
  errors <- c(mse = "MSE", mae = "MAE")
  has_exposure <- saved$link == "log" && !is_binomial
  new_family(
    saved,
    name = saved$name,
    title = paste0(saved$name, ", ", saved$link, " link"),
    encode = function(response, name, weights, checks, ...) {
      check_response(response, name, takes_classes = is_binomial)
      if (is_gaussian) {
        c(encode_numbers(response, name, weights, FALSE), full_likelihood = TRUE)
      } else {
        encode_glm(saved, response, name, weights)
      }
    },
    cells = glm_cells(saved, function(...) encode_glm(saved, ...)),
    stats = function() family_object(saved),
    rates = function(design) glm_rates(saved, design),
    fitter = function(health) glm_fitter(saved, health$theta %||% saved$theta),
    remedies = function(tol, find_model) {
      list(
        NULL,
        list(control = quote(list(epsilon = 1e-12, maxit = 200))),
        list(method = held_at(find_model))
      )
    },
    is_close = function(fit, model) {
      abs(stats::deviance(fit) - model$deviance) <= 1e-6 * (model$deviance + 1)
    },
    is_linear = is_gaussian,
    has_classes = is_binomial,
    is_counted = saved$distribution %in% count_families,
    has_known_dispersion = saved$name %in% count_families,
    is_skewed = saved$name %in% c("Gamma", "inverse.gaussian"),
    estimates_shape = estimates_theta,
    nuisance = estimates_theta + saved$distribution %in% c("Gamma", "inverse.gaussian", "gaussian"),
    has_ratios = saved$link %in% c("log", "logit"),
    range = c(if (saved$distribution == "gaussian") -Inf else 0, if (is_binomial) 1 else Inf),
    outcomes = function(design) if (is_binomial) design$response,
    observe = function(design, predictors) {
      observe_means(design, family_object(saved)$linkinv(predictors), has_exposure)
    },
    has_exposure = has_exposure,
    measures = c(
      if (!is_gaussian) c(deviance = "deviance"),
      errors,
      if (is_binomial) {
        binary_measures
      } else if (saved$distribution != "gaussian") {
        amount_measures
      }
    ),
    as_step = list(
      is_gaussian = saved$distribution == "gaussian",
      has_dispersion = has_dispersion(saved),
      rounds_counts = saved$name == "binomial"
    )
  )
}

binary_measures <- c(
  accuracy = "accuracy",
  precision = "precision",
  recall = "recall",
  f1 = "F1",
  auc = "AUC",
  brier = "Brier",
  calibration_intercept = "calibration_intercept",
  calibration_slope = "calibration_slope"
)
amount_measures <- c(gini = "gini", actual_expected = "actual_expected")
count_families <- c("binomial", "poisson", "negative.binomial")

has_dispersion <- function(saved) {
  !saved$name %in% c("binomial", "poisson") && !isTRUE(saved$estimates_theta)
}

glm_rates <- function(saved, design) {
  if (saved$link == "log") {
    exposure <- exp(design$offset)
    list(
      y = design$response / exposure,
      weights = design$weights * if (saved$distribution == "poisson") exposure else 1
    )
  } else if (saved$link == "identity") {
    list(y = design$response - design$offset, weights = design$weights)
  }
}

glm_fitter <- function(saved, theta) {
  if (isTRUE(saved$estimates_theta)) {
    list(quote(MASS::glm.nb), init.theta = theta, link = as.name(saved$link))
  } else {
    list(quote(glm), family = family_call(saved))
  }
}

# The response, weights and starting point, as the family's own code gives them to `glm()`.
encode_glm <- function(family, response, name, weights) {
  object <- family_object(family)
  count <- NROW(response)
  state <- list2env(
    parent = asNamespace("stats"),
    list(
      y = if (is.factor(response) || NCOL(response) > 1) response else as.double(response),
      weights = weights %||% rep(1, count),
      nobs = count,
      family = object,
      etastart = 0,
      start = NULL,
      mustart = NULL
    )
  )
  if (nlevels(state$y) > 2) {
    tell(
      "binary_response",
      "{quoted(name)} has {nlevels(state$y)} levels. As in {.fn glm}, the first is failure and
       the others are success."
    )
  }
  with_context(
    suppressWarnings(eval(object$initialize, state)),
    "data",
    "The response {quoted(name)} does not suit the {family$name} family."
  )
  y <- as.double(state$y)
  check_support(y, name, family)
  trials <- if (any(state$n > 1)) as.double(state$n)
  list(
    response = y,
    weights = as.double(state$weights),
    extras = c(
      list(suppressWarnings(as.double(object$linkfun(as.double(state$mustart))))),
      if (!is.null(trials)) list(trials)
    ),
    likelihood = c(
      family[c("kind", "distribution", "link", "link_power")],
      list(
        theta = family$theta,
        power = family$power,
        null_intercept = suppressWarnings(object$linkfun(
          sum(y * state$weights) / sum(state$weights)
        )),
        epsilon = family$control$epsilon %||% 1e-8,
        maxit = family$control$maxit %||% 25,
        estimates_theta = isTRUE(family$estimates_theta),
        has_dispersion = has_dispersion(family),
        has_likelihood = has_likelihood(family$name, y, trials %||% state$weights)
      )
    )
  )
}

check_support <- function(y, name, family) {
  is_outside <- switch(
    family$distribution,
    gaussian = FALSE,
    binomial = y < 0 | y > 1,
    y < 0 | (y == 0 & isTRUE(family$power >= 2))
  )
  if (any(is_outside)) {
    fail(
      "data",
      "The response {quoted(name)} has values outside the range of the {family$name} family.",
      variable = name
    )
  }
}

has_likelihood <- function(name, y, trials) {
  switch(
    name,
    poisson = is_whole(y),
    # Weights on rows of one trial each are powers of their likelihoods, whole or not.
    binomial = all(y * y == y) || all(abs(y * trials - round(y * trials)) < 1e-3),
    !name %in% c("quasibinomial", "quasipoisson", "tweedie")
  )
}

# A `method` for `glm()` that takes the fit as the engine found it, where its own iterations would
# run away. `find_model()` gives the `eta` of each row, or `NA` for one of no weight, and the
# `deviance`.
held_at <- function(find_model) {
  is_first <- TRUE
  function(x, y, weights, offset, family, intercept, mustart, ...) {
    # With an offset, `glm()` calls again for the null deviance.
    if (!is_first) {
      null <- attempt(stats::glm.fit(x, y, weights, NULL, NULL, mustart, offset, family))
      return(list(deviance = null$deviance %||% NA_real_, converged = TRUE))
    }
    is_first <<- FALSE
    found <- find_model()
    is_known <- !is.na(found$eta)
    own <- stats::lm.fit(
      x[is_known, , drop = FALSE],
      (found$eta - (offset %||% 0))[is_known],
      tol = 1e-11
    )
    eta <- replace(found$eta, !is_known, stats::median(found$eta[is_known]))
    # With no columns, `glm.fit()` only describes its offset.
    fit <- stats::glm.fit(x[, 0], y, weights, offset = eta, family = family, intercept = intercept)
    weights <- pmin(pmax(fit$weights, 1e-100, na.rm = TRUE), 1e100) * (fit$prior.weights > 0)
    x[, is.na(own$coefficients)] <- 0
    last <- stats::lm.wfit(x, eta, weights, tol = 1e-300)
    revise(
      fit,
      coefficients = own$coefficients,
      rank = own$rank,
      weights = weights,
      qr = last$qr,
      effects = last$effects,
      R = qr.R(last$qr),
      deviance = found$deviance,
      aic = fit$aic + 2 * own$rank,
      df.residual = fit$df.residual - own$rank,
      boundary = FALSE
    )
  }
}
