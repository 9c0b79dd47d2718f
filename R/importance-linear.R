# Standardised coefficients, and what stands for them in a term of several columns.

# A *fit* is a prepared problem with the estimates of all its terms.
with_estimates <- function(problem, estimates = run_job("estimate", problem$design)$model) {
  revise(
    problem,
    coefficients = estimates$coefficients,
    coding = estimates$coding,
    rank = estimates$rank,
    deviance = estimates$deviance
  )
}

# A term's part of the linear predictor.
term_part <- function(term, fit) {
  design <- fit$design
  is_own <- coefficient_terms(fit) == term
  members <- fit$terms$members[[term]]
  if (sum(is_own) == 1 && length(members) == 1 && design$levels[[members]] == 0) {
    return(
      sum(fit$coefficients[is_own], na.rm = TRUE) *
        c(take_rows(bare(design$columns[[members]]), design$rows))
    )
  }
  predict_link(revise(design, offset = NULL), fit$coefficients * is_own)
}

least_squares_design <- function(design, response, weights) {
  revise(
    design,
    response = response,
    weights = weights,
    offset = NULL,
    likelihood = NULL,
    extras = NULL
  )
}

coefficient_importance <- function(fit, removes_chance = FALSE) {
  if (!fit$family$is_regression && !isTRUE(fit$is_one_predictor)) {
    return(likelihood_importance(fit, removes_chance))
  }
  design <- fit$design
  need_cases(fit$rows)
  active <- active_terms(fit)
  importance <- numeric(length(design$labels))
  direction <- coefficient_signs(fit)
  inherited <- vector("list", length(importance))
  spread <- weighted_sd(design$weights, fit$design$size)
  # Interactions come last, and pass down what their margins can express.
  for (term in rev(as_model(fit$terms, active))) {
    part <- term_part(term, fit) + (inherited[[term]] %||% 0)
    margins <- if (design$orders[[term]] > 1) setdiff(which(is_margin_of(fit$terms, term)), term)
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
  unit <- if (fit$family$is_linear) spread(design$response - (design$offset %||% 0)) else 1
  list(
    term = design$labels,
    importance = importance / if (unit > 0) unit else 1,
    direction = direction
  )
}

# With a predictor for each class, a term has the root mean square of its spreads about their mean.
# Beyond chance, a term of several columns has the spread that its likelihood ratio implies.
likelihood_importance <- function(fit, removes_chance) {
  blocks <- coefficient_blocks(fit)
  if (ncol(blocks) > 1) {
    blocks <- cbind(0, blocks) - rowSums(blocks) / (ncol(blocks) + 1)
  }
  single <- revise(fit, coding = revise(fit$coding, each = 1L, own = 0L), is_one_predictor = TRUE)
  parts <- apply(
    blocks,
    2,
    function(own) coefficient_importance(revise(single, coefficients = own)),
    simplify = FALSE
  )
  importance <- sqrt(Reduce(`+`, lapply(parts, function(own) own$importance^2)) / length(parts))
  wide <- which(removes_chance & fit$coding$widths > 1)
  if (length(wide) > 0) {
    tests <- run_job("test_terms", fit$design)
    excess <- pmax(tests$deviance - tests$df + predictor_count(fit), 0)
    importance[wide] <- sqrt(excess[wide] / fit$family$information(fit$design))
  }
  list(
    term = fit$design$labels,
    importance = importance,
    direction = if (length(parts) == 1) {
      parts[[1]]$direction
    } else {
      rep(NA_character_, length(importance))
    }
  )
}

# Each margin's part of the least-squares fit of `values` on them all.
margin_shares <- function(fit, values, margins) {
  own <- with_terms(fit, revise(keep_terms(fit$terms, margins), intercept = TRUE))
  own$design <- least_squares_design(own$design, values, own$design$weights)
  lapply(seq_along(margins), term_part, with_estimates(own))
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
    !fit$terms$intercept &&
      any(fit$design$levels[unlist(fit$terms$members[fit$design$orders == 1])] > 0)
  ) {
    fit$terms$intercept <- TRUE
    fit <- fit_without(fit, integer())
  }
  count <- fit$design$size
  tests <- run_job("test_terms", fit$design)
  working <- working_problem(fit)
  dispersion <- dispersion %||% dispersion_of(fit, working)
  labels <- fit$design$labels
  aliased <- coefficient_terms(fit)[is.na(fit$coefficients)]
  spread <- function(term) {
    # A term is judged without those that contain it: its interactions, or a finer factor.
    is_cover <- vapply(
      fit$terms$members,
      function(other) all(fit$terms$members[[term]] %in% other),
      NA
    )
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
    evidence <- if (fit$family$is_linear || df < 10) {
      rise
    } else {
      min(rise, score_statistic(fit, term))
    }
    # A level with no events has a huge coefficient and no working weight, so the deviance speaks
    # for it. The coefficients add what the term shares with correlated ones.
    part <- if (fit$design$orders[[term]] == 1 && !term %in% aliased) term_part(term, fit)
    variance <- max(
      rise / sum(working$weights) * count / (count - 1),
      weighted_sd(working$weights, count)(part %||% 0)^2
    )
    if (evidence > 0) sqrt(variance * max(0, 1 - (df - 1) * dispersion / evidence)) else 0
  }
  vapply(terms, spread, 1)
}

fit_without <- function(fit, terms) {
  with_estimates(with_terms(
    fit,
    keep_terms(fit$terms, setdiff(seq_along(fit$terms$members), terms))
  ))
}

# The `residuals` and `weights` of the least-squares problem that a fit solves last.
working_problem <- function(fit) {
  family <- fit$family$stats()
  linear <- predict_link(fit$design, fit$coefficients)
  mean <- family$linkinv(linear)
  slope <- family$mu.eta(linear)
  list(
    residuals = (fit$design$response - mean) / slope,
    weights = (fit$design$weights %||% 1) * slope^2 / family$variance(mean)
  )
}

# Counts can be overdispersed whatever their family says, but only if the deviance shows it too.
dispersion_of <- function(fit, working) {
  df <- max(fit$design$size - fit$rank, 1)
  pearson <- sum(working$weights * working$residuals^2) / df
  is_binary <- fit$family$has_classes && all(fit$design$response %in% 0:1)
  if (fit$design$likelihood$has_dispersion %||% TRUE) {
    pearson
  } else if (is_binary) {
    1
  } else {
    max(1, min(pearson, fit$deviance / df))
  }
}

score_statistic <- function(fit, term) {
  working <- working_problem(fit_without(fit, term))
  design <- least_squares_design(fit$design, working$residuals, working$weights)
  sum(working$weights * working$residuals^2) - run_job("estimate", design)$model$deviance
}
