# Proportional odds. The engine holds the first threshold at 0 and has an intercept in its place.

describe_ordinal <- function(family = NULL, fit = NULL, env = NULL) {
  if (identical(family, "ordinal") || identical(fit$method, "logistic")) list(kind = "ordinal")
}

ordinal_family <- function(saved) {
  classes_family(
    saved,
    "proportional odds",
    fewest = 3,
    probabilities = function(logits) {
      below <- stats::plogis(logits)
      cbind(below, 1) - cbind(0, below)
    },
    adopt = function(terms) revise(terms, intercept = TRUE),
    present = function(values, order, classes) {
      thresholds <- sweep(rbind(0, values[-seq_along(order), , drop = FALSE]), 2, values[1, ])
      names <- c(names(order)[-1], paste(utils::head(classes, -1), classes[-1], sep = "|"))
      `rownames<-`(rbind(values[order[-1], , drop = FALSE], thresholds), names)
    },
    arrange = function(values, classes) utils::head(values, 1 - length(classes)),
    predictors = function(eta, own) outer(-c(eta), c(0, own), `+`),
    information = function(design) {
      totals <- rowsum(design$weights, design$response)
      sum(totals) * (1 - sum(proportions(totals)^3)) / 3
    },
    fitter = function(health) {
      list(quote(MASS::polr), Hess = TRUE, control = quote(list(reltol = 1e-13, maxit = 1000)))
    },
    remedies = function(tol, find_model) {
      list(NULL, function() list(start = unname(find_model()$coefficients)))
    },
    owns_frame = function(fit, frame) {
      columns <- stats::model.matrix(fit$terms, frame, fit$contrasts)
      all(names(fit$coefficients) %in% colnames(columns)) &&
        is_same(
          columns[, names(fit$coefficients), drop = FALSE] %*%
            fit$coefficients +
            (stats::model.offset(frame) %||% 0),
          fit$lp,
          1e-6
        )
    }
  )
}
