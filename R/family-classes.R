# What the models of several classes share. The design's response is each row's class, from 0.

# `probabilities(predictors)` has a column for each class.
classes_family <- function(saved, title, fewest, probabilities, ...) {
  likelihood_family(
    saved,
    name = saved$kind,
    title = title,
    is_counted = TRUE,
    measures = c(deviance = "deviance", accuracy = "accuracy", brier = "Brier"),

    check_rows = function(terms, rows, response) {
      check_classes(saved$kind, fewest, deparse1(terms$response), rows, response)
    },
    encode = function(response, name, weights, checks, strata) {
      list(
        response = if (is.factor(response)) as.double(response) - 1 else as.double(response),
        weights = weights %||% rep(1, length(response)),
        likelihood = list(
          kind = saved$kind,
          classes = max(nlevels(response), 2),
          has_dispersion = FALSE
        )
      )
    },
    cases = function(design) sum(design$weights),
    outcomes = function(design) design$response,
    types = c("class", "probs"),
    fitted_type = "probs",
    respond = function(predictors, type, classes) {
      if (type == "link") {
        return(predictors)
      }
      shares <- `colnames<-`(probabilities(as.matrix(predictors)), classes)
      if (type == "probs") shares else factor(classes[max.col(shares, "first")], classes)
    },
    observe = function(design, predictors) {
      shares <- probabilities(as.matrix(predictors))
      observe_means(
        revise(design, response = design$response + 1),
        drop(shares %*% seq_len(ncol(shares))),
        FALSE
      )
    },
    score = function(outcome, predictors) {
      score_classes(outcome, probabilities(as.matrix(predictors)))
    },
    ...
  )
}

check_classes <- function(kind, fewest, name, rows, response) {
  if (!is.factor(response)) {
    fail(
      "data",
      "The {kind} family needs a factor as its response. Convert {quoted(name)} with {.fn factor}.",
      variable = name
    )
  }
  empty <- levels(response)[level_counts(response, rows$used) == 0]
  if (length(empty) > 0) {
    fail(
      "data",
      c(
        "{quoted(name)} has no rows of the {cli::qty(empty)}class{?es} {.val {empty}}.",
        i = "Merge classes, or use {.fn droplevels}."
      ),
      variable = name
    )
  }
  if (nlevels(response) < fewest) {
    fail(
      "data",
      c(
        "The {kind} family needs {fewest} classes or more, and {quoted(name)} has
         {nlevels(response)}.",
        i = "For two, use {.code family = binomial()}."
      ),
      variable = name
    )
  }
}

score_classes <- function(outcome, shares) {
  own <- shares[cbind(seq_along(outcome$response), outcome$response + 1)]
  mean_of <- function(values) stats::weighted.mean(values, outcome$weights)
  c(
    deviance = mean_of(-2 * log(own)),
    accuracy = mean_of(max.col(shares, "first") == outcome$response + 1),
    brier = mean_of(rowSums(shares^2) - 2 * own + 1)
  )
}
