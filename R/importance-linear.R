# Standardised coefficients, and what stands for them in a term of several columns.

coefficient_importance <- function(fit, removes_chance = FALSE) {
  design <- fit$design
  columns <- training_rows(fit)$columns
  evaluate_term <- term_evaluator(fit)
  active <- active_terms(fit)
  importance <- numeric(length(design$labels))
  direction <- coefficient_signs(fit)
  inherited <- vector("list", length(importance))
  spread <- weighted_sd(design$weights, row_count(fit$spec))
  # Interactions come last, and pass down what their margins can express.
  for (term in rev(as_model(fit$spec, active))) {
    part <- evaluate_term(term, columns) + (inherited[[term]] %||% 0)
    margins <- if (design$orders[[term]] > 1) setdiff(which(is_margin_of(fit$spec, term)), term)
    shares <- if (length(margins) > 0) margin_shares(fit, part, margins)
    for (i in seq_along(shares)) {
      inherited[[margins[[i]]]] <- (inherited[[margins[[i]]]] %||% 0) + shares[[i]]
      part <- part - shares[[i]]
    }
    importance[[term]] <- spread(part)
    direction[margins] <- NA
  }
  if (removes_chance && any(fit$coding$widths > 1)) {
    wide <- which(fit$coding$widths > 1)
    importance[wide] <- spreads_beyond_chance(fit, wide)
  }
  unit <- if (is.null(design$glm)) spread(design$response - (design$offset %||% 0)) else 1
  list(
    term = design$labels,
    importance = importance / if (unit > 0) unit else 1,
    direction = direction
  )
}

# Each margin's part of the least-squares fit of `values` on them all.
margin_shares <- function(fit, values, margins) {
  input <- model_input(replace(fit$spec, "intercept", TRUE), fit$design$labels[margins])
  input$design[c("glm", "offset")] <- NULL
  input$design$response <- values
  own <- c(input, run_job("estimate", input$design))
  lapply(seq_along(margins), term_evaluator(own), training_rows(own)$columns)
}

# Returns a function for the standard deviation, which is `sd()` where the weights are equal.
weighted_sd <- function(weights, count) {
  weights <- if (is.null(weights)) 1 / count else weights / sum(weights)
  roots <- sqrt(weights * count / max(count - 1, 1))
  function(x) norm(as.matrix(roots * (x - sum(weights * x))), "F")
}

# The standard deviation of each term's part of the linear predictor, less the share of its variance
# that chance explains. One degree of freedom is free, as it is for a single column.
spreads_beyond_chance <- function(fit, terms, dispersion = NULL) {
  # A factor that stands in for the intercept must not be credited with the mean.
  if (
    !fit$spec$intercept &&
      any(fit$design$levels[unlist(fit$spec$terms[fit$design$orders == 1])] > 0)
  ) {
    fit$spec$intercept <- TRUE
    fit <- fit_without(fit, integer())
  }
  count <- row_count(fit$spec)
  tests <- run_job("test_terms", fit$design)
  working <- working_problem(fit)
  dispersion <- dispersion %||% dispersion_of(fit, working)
  columns <- training_rows(fit)$columns
  evaluate_term <- term_evaluator(fit)
  labels <- fit$design$labels
  aliased <- coefficient_terms(fit)[is.na(fit$coefficients)]
  spread <- function(term) {
    # A term is judged without those that contain it: its interactions, or a finer factor.
    is_cover <- vapply(fit$spec$terms, function(other) all(fit$spec$terms[[term]] %in% other), NA)
    if (tests$df[[term]] < fit$coding$widths[[term]] - sum(aliased == term)) {
      is_cover[aliased[aliased > term]] <- TRUE
    }
    is_cover[[term]] <- FALSE
    if (any(is_cover)) {
      own <- fit_without(fit, which(is_cover))
      return(spreads_beyond_chance(own, match(labels[[term]], own$design$labels), dispersion))
    }
    df <- tests$df[[term]]
    rise <- tests$deviance[[term]]
    # Thin levels inflate the deviance of a GLM. The score statistic keeps its mean.
    evidence <- if (is.null(fit$design$glm) || df < 10) {
      rise
    } else {
      min(rise, score_statistic(fit, term))
    }
    # A level with no events has a huge coefficient and no working weight, so the deviance speaks
    # for it. The coefficients add what the term shares with correlated ones.
    part <- if (fit$design$orders[[term]] == 1 && !term %in% aliased) evaluate_term(term, columns)
    variance <- max(
      rise / sum(working$weights) * count / (count - 1),
      weighted_sd(working$weights, count)(part %||% 0)^2
    )
    if (evidence > 0) sqrt(variance * max(0, 1 - (df - 1) * dispersion / evidence)) else 0
  }
  vapply(terms, spread, 1)
}

fit_without <- function(fit, terms) {
  spec <- keep_terms(fit$spec, setdiff(seq_along(fit$spec$terms), terms))
  input <- prepare(spec, as_given = TRUE)
  c(input, run_job("estimate", input$design))
}

# The `residuals` and `weights` of the least-squares problem that a fit solves last.
working_problem <- function(fit) {
  family <- family_object(fit$spec$family)
  linear <- linear_predictor(fit, training_rows(fit))
  mean <- family$linkinv(linear)
  slope <- family$mu.eta(linear)
  list(
    residuals = (fit$design$response - mean) / slope,
    weights = (fit$design$weights %||% 1) * slope^2 / family$variance(mean)
  )
}

# Counts can be overdispersed whatever their family says, but only if the deviance shows it too.
dispersion_of <- function(fit, working) {
  df <- max(row_count(fit$spec) - fit$rank, 1)
  pearson <- sum(working$weights * working$residuals^2) / df
  is_binary <- is_binomial(fit$design) && all(fit$design$response %in% 0:1)
  if (fit$design$glm$has_dispersion %||% TRUE) {
    pearson
  } else if (is_binary) {
    1
  } else {
    max(1, min(pearson, fit$deviance / df))
  }
}

score_statistic <- function(fit, term) {
  working <- working_problem(fit_without(fit, term))
  design <- fit$design
  design[c("glm", "offset")] <- NULL
  design[c("response", "weights")] <- working
  sum(working$weights * working$residuals^2) - run_job("estimate", design)$deviance
}
