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
  c(rep(column_terms(model), predictor_count(model)), integer(model$coding[["own"]] %||% 0))
}

column_terms <- function(model) {
  c(if (model$terms$intercept) 0L, rep(seq_along(model$coding$widths), model$coding$widths))
}

predictor_count <- function(model) model$coding[["each"]] %||% 1L

# The engine's coefficients, with a column for each linear predictor.
coefficient_blocks <- function(model) {
  count <- length(model$coefficients) - (model$coding[["own"]] %||% 0)
  matrix(model$coefficients[seq_len(count)], ncol = predictor_count(model))
}

# For each term, `"+"` or `"-"` if it has one coefficient, which is not 0.
coefficient_signs <- function(model) {
  first <- model$coefficients[match(seq_along(model$coding$widths), coefficient_terms(model))]
  c("-", NA, "+")[replace(sign(first) + 2, model$coding$widths * predictor_count(model) > 1, NA)]
}

# The terms with a coefficient that is not 0.
active_terms <- function(model) {
  setdiff(coefficient_terms(model)[which(model$coefficients != 0)], 0L)
}

# `values`, which has one or a row for each coefficient, as R's own fit would have them.
name_coefficients <- function(model, problem, values = model$coefficients) {
  shown <- problem$family$present(
    as.matrix(values),
    column_order(model, problem$blueprint),
    classes_of(problem)
  )
  if (is.matrix(values)) shown else `names<-`(c(shown), rownames(shown))
}

# The term of each of those; 0 for one that belongs to none.
presented_terms <- function(model, problem) {
  owners <- name_coefficients(
    model,
    problem,
    replace(coefficient_terms(model), coefficient_terms(model) == 0, NA)
  )
  replace(owners, is.na(owners), 0)
}

# The places of the columns in R's order, with R's names.
column_order <- function(model, blueprint) {
  members <- model$terms$members
  labels <- names(model$terms$variables)
  owners <- column_terms(model)
  values <- seq_along(owners)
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

# The family's predictors, from `estimates` for the terms of a design that are in `model`.
predictors_of <- function(design, estimates, family, model = seq_along(design$orders)) {
  own <- estimates$coding[["own"]] %||% 0
  if (own == 0 && predictor_count(estimates) == 1) {
    return(predict_link(design, estimates$coefficients, model))
  }
  eta <- apply(
    coefficient_blocks(estimates),
    2,
    predict_link,
    design = design,
    model = model,
    simplify = FALSE
  )
  family$predictors(do.call(cbind, eta), utils::tail(estimates$coefficients, own))
}

# Predictions for new `data`, or with `NULL` for the training rows. See `apply_blueprint()` for
# `arg`.
predict_model <- function(model, problem, data, type = "link", arg = "newdata") {
  needed <- unique(unlist(model$terms$members[active_terms(model)], use.names = FALSE))
  design <- apply_blueprint(problem$blueprint, model$terms, problem$rows, data, needed, arg)
  predictors <- predictors_of(design, model, problem$family)
  if (problem$family$is_relative) {
    predictors <- predictors - reference_level(model, problem, data)
  }
  if (length(predictors) == 0) {
    predictors
  } else {
    problem$family$respond(predictors, type, classes_of(problem))
  }
}

# As for `predict.coxph()`: the mean training row of the same stratum or, with no strata, that with
# every indicator at 0.
reference_level <- function(model, problem, data) {
  problem <- silently(prepare(with_terms(problem, model$terms), as_given = TRUE))
  design <- problem$design
  strata <- problem$terms$strata
  shift <- mean(design$offset %||% 0)
  design$offset <- NULL
  if (length(strata) == 0) {
    is_indicator <- function(i) {
      values <- if (design$levels[[i]] > 0) {
        design$contrasts[[i]]
      } else {
        take_rows(bare(design$columns[[i]]), design$rows)
      }
      all(values %in% -1:1)
    }
    is_plain <- vapply(seq_along(design$columns), is_indicator, NA)
    is_centred <- c(TRUE, !vapply(model$terms$members, function(term) all(is_plain[term]), NA))
    eta <- predict_link(design, model$coefficients * is_centred[column_terms(model) + 1])
    # survival weighs this mean only where there are no start times.
    return(
      if (is.finite(design$extras[[1]][[1]])) {
        mean(eta)
      } else {
        stats::weighted.mean(eta, design$weights)
      }
    )
  }
  keys <- function(values) {
    do.call(paste, c(lapply(values, function(x) gsub(" +(,|$)", "\\1", x)), sep = "\r"))
  }
  own <- keys(lapply(evaluate_all(problem$terms, problem$rows, strata), take_rows, design$rows))
  sums <- rowsum(design$weights * cbind(predict_link(design, model$coefficients), 1), own)
  new <- if (is.null(data)) {
    own
  } else {
    keys(new_values(problem$blueprint, problem$terms, problem$rows, strata, data))
  }
  shift + unname(sums[, 1] / sums[, 2])[match(new, rownames(sums))]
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
