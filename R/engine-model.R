# A *model* is its `terms`; the engine's `coefficients`, with their `coding`; and, unless it is
# penalised, its `rank`, `deviance`, `pearson` statistic and `health`. It names its coefficients and
# predicts through a blueprint, so it needs no model matrix and no training rows.
new_model <- function(terms, estimates, labels = term_labels(terms)) {
  list(
    terms = terms,
    coefficients = estimates$coefficients,
    coding = estimates$coding,
    rank = estimates$rank,
    deviance = estimates$deviance,
    pearson = estimates$pearson,
    health = if (!is.null(estimates$health)) name_health(estimates$health, labels)
  )
}

estimate <- function(problem) new_model(problem$terms, run_job("estimate", problem$design)$model)

# The model of some `labels`. A search's own `estimates` serve if they are in the order of `lm()`,
# which decides which columns are aliased.
model_of <- function(problem, labels, estimates = NULL) {
  terms <- model_terms(problem$terms, labels)
  crossings <- function(terms) {
    lapply(terms$members[labels[lengths(terms$members[labels]) > 1]], function(own) {
      names(terms$variables)[own]
    })
  }
  is_in_order <- !is.null(estimates) &&
    identical(problem$design$labels[estimates$terms], labels) &&
    !anyNA(estimates$coefficients) &&
    (all(lengths(terms$members) == 1) || identical(crossings(terms), crossings(problem$terms)))
  if (is_in_order) {
    new_model(terms, estimates, problem$design$labels)
  } else {
    estimate(with_terms(problem, terms))
  }
}

# A screen or a forest may have a response that no regression suits, or none.
has_model <- function(problem) {
  length(problem$design$response) == length(used_rows(problem$rows)) &&
    is.null(problem$design$classes)
}

fitted_model <- function(problem, labels, estimates = NULL) {
  if (has_model(problem)) attempt(model_of(problem, labels, estimates))
}

# The term of each coefficient; 0 for the intercept.
coefficient_terms <- function(model) {
  c(if (model$terms$intercept) 0L, rep(seq_along(model$coding$widths), model$coding$widths))
}

# For each term, `"+"` or `"-"` if it has one coefficient, which is not 0.
coefficient_signs <- function(model) {
  first <- model$coefficients[match(seq_along(model$coding$widths), coefficient_terms(model))]
  c("-", NA, "+")[replace(sign(first) + 2, model$coding$widths > 1, NA)]
}

# The terms with a coefficient that is not 0.
active_terms <- function(model) {
  setdiff(coefficient_terms(model)[which(model$coefficients != 0)], 0L)
}

# `values`, which has one for each coefficient, in R's order and with R's names.
name_coefficients <- function(model, blueprint, values = model$coefficients) {
  members <- model$terms$members
  labels <- names(model$terms$variables)
  owners <- coefficient_terms(model)
  names <- c("(Intercept)", names(members))[owners + 1]
  firsts <- cumsum(lengths(members)) - lengths(members)
  is_coded <- lengths(members) > 1 | names(members) %in% names(blueprint$columns)
  for (term in which(is_coded)) {
    variables <- labels[members[[term]]]
    entries <- blueprint$columns[variables]
    parts <- Map(
      column_names_of,
      variables,
      entries,
      model$coding$dummies[firsts[[term]] + seq_along(variables)]
    )
    own <- which(owners == term)
    names[own] <- Reduce(function(a, b) outer(a, b, paste, sep = ":"), parts)
    # The engine runs through the factors before the columns of any matrix.
    engine_order <- order(!vapply(entries, function(entry) is.factor(entry$prototype), NA))
    values[own] <- aperm(array(values[own], lengths(parts)[engine_order]), order(engine_order))
  }
  `names<-`(values, names)
}

column_names_of <- function(label, entry, has_dummies) {
  column <- entry$prototype
  matrix <- if (is.factor(column)) entry$matrix else column
  suffixes <- if (is.factor(column) && (has_dummies || is.null(matrix))) {
    if (has_dummies) levels(column) else levels(column)[-1]
  } else if (is.factor(column) || NCOL(matrix) > 1) {
    colnames(matrix) %||% seq_len(ncol(matrix))
  }
  paste0(label, suffixes)
}

# The linear predictor on a design's rows, from the coefficients of those of its terms in `model`.
predict_link <- function(design, coefficients, model = seq_along(design$orders)) {
  if (design$size == 0) {
    return(numeric())
  }
  eta <- run_engine(engine_predict, design, model, coefficients)$eta
  if (any(design$is_missing)) replace(eta, design$is_missing, NA) else eta
}

# Predictions for new `data`, or with `NULL` for the training rows.
predict_model <- function(model, problem, data, type = "link", arg = "newdata") {
  needed <- unique(unlist(model$terms$members[active_terms(model)], use.names = FALSE))
  design <- apply_blueprint(problem$blueprint, model$terms, problem$rows, data, needed, arg)
  eta <- predict_link(design, model$coefficients)
  if (type == "link" || problem$family$is_linear || length(eta) == 0) {
    eta
  } else {
    problem$family$stats()$linkinv(eta)
  }
}

residuals_of <- function(model, problem, type) {
  family <- problem$family$stats()
  mean <- family$linkinv(predict_link(problem$design, model$coefficients))
  y <- problem$design$response
  weights <- problem$design$weights %||% 1
  switch(
    type,
    deviance = sign(y - mean) * sqrt(pmax(family$dev.resids(y, mean, weights), 0)),
    pearson = (y - mean) * sqrt(weights / family$variance(mean)),
    response = y - mean
  )
}

# The `measures` of linear predictors, for the `response` and `weights` of a design or the like.
score <- function(design, eta, measures, threshold = 0.5) {
  weights <- design$weights %||% rep(1, length(eta))
  values <- engine_score(
    design$response,
    eta,
    weights,
    design$likelihood,
    measures,
    as.double(threshold)
  )
  `names<-`(values, names(measures))
}
