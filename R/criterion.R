# Criteria as users name them, and as the engine is asked for them.

score_names <- c("precision", "recall", "F1")
accuracy_names <- c("MSE", "MAE", "deviance", score_names)
criterion_names <- c(
  "AIC",
  "BIC",
  "Cp",
  "PRESS",
  "AICc",
  "EBIC",
  "adjR2",
  "QAIC",
  "QBIC",
  "p",
  accuracy_names
)

is_larger_better <- function(name) name %in% c("adjR2", score_names)

# A skewed response's deviance understates its dispersion, so that AIC would let noise in.
default_criterion <- function(input) {
  is_skewed <- isTRUE(input$spec$family$name %in% c("Gamma", "inverse.gaussian"))
  has_room <- sum(term_widths(input$design)) + 4 < 0.9 * input$design$size
  if (is_skewed && has_room) "QAIC" else "AIC"
}

# Refuses the settings of criteria other than those `names`.
refuse_unused_settings <- function(frame, names, direction = "both") {
  uses <- c(
    gamma = "EBIC" %in% names,
    threshold = any(score_names %in% names),
    p_enter = "p" %in% names && direction != "backward",
    p_remove = "p" %in% names && direction != "forward"
  )
  uses <- uses[names(uses) %in% names(frame)]
  defaults <- list(gamma = 1, threshold = 0.5, p_enter = 0.05, p_remove = 0.1)
  refuse_ignored(
    mget(names(uses), frame),
    defaults,
    uses,
    paste("in this search by", toString(names))
  )
}

# Checks the arguments that shape a criterion.
read_criterion <- function(criterion, k = NULL, gamma = 1, sigma2 = NULL) {
  check_number(k, min = 0, null = TRUE)
  check_number(gamma, min = 0)
  check_number(sigma2, min = .Machine$double.xmin, null = TRUE)
  name <- check_choice(criterion, criterion_names)
  if (!is.null(k) && !name %in% c("AIC", "QAIC", "Cp")) {
    fail("argument", "{.arg k} sets the penalty of AIC, QAIC or Cp. {name} has its own.")
  }
  list(name = name, k = k, gamma = gamma, sigma2 = sigma2)
}

# What the engine needs to compute a criterion on this design.
criterion_request <- function(criterion, design) {
  name <- criterion$name
  is_quasi <- isFALSE(design$glm$has_likelihood)
  if (name == "PRESS" && !is.null(design$stored)) {
    refuse_summary("PRESS")
  }
  if (!is.null(design$glm) && name %in% c("Cp", "PRESS", "adjR2")) {
    fail(
      "argument",
      c(
        "{name} is defined for least squares only.",
        i = "For a GLM, use {.val AIC} or {.val BIC}. {.val QAIC} is the counterpart of Cp."
      )
    )
  }
  if (!is.null(criterion$sigma2) && !uses_scale(name, design)) {
    fail("argument", "{.arg sigma2} scales Cp, QAIC and QBIC. {name} does not use it.")
  }
  list(
    name = if (is_quasi && name == "AIC") "QAIC" else name,
    penalty = if (name %in% c("BIC", "QBIC")) log(design$size) else criterion$k %||% 2,
    gamma = criterion$gamma,
    scale = criterion$sigma2,
    p_enter = criterion$p_enter,
    p_remove = criterion$p_remove
  )
}

uses_scale <- function(name, design) {
  name %in%
    c("Cp", "QAIC", "QBIC") ||
    (isFALSE(design$glm$has_likelihood) && !name %in% c("p", accuracy_names))
}

# The request for a criterion that is only reported, with its usual penalty.
plain_request <- function(name, design, sigma2) {
  criterion_request(
    list(name = name, gamma = 1, sigma2 = if (uses_scale(name, design)) sigma2),
    design
  )
}

# The criterion's name and formula, so that no reader has to guess its scale.
criterion_title <- function(request, family, scale, validation = NULL) {
  misfit <- if (!is.null(scale)) {
    paste0(if (is.null(family)) "RSS/" else "deviance/", format(scale, digits = 4))
  } else if (is.null(family)) {
    "n log(RSS/n)"
  } else {
    "-2 log L"
  }
  penalty <- paste0(format(request$penalty, digits = 4), "k")
  formula <- switch(
    request$name,
    BIC = ,
    QBIC = paste(misfit, "+ k log n"),
    AICc = paste(misfit, "+ 2k + 2K(K + 1)/(n - K - 1)"),
    EBIC = paste(misfit, "+ k log n +", 2 * request$gamma, "log C(candidates, terms)"),
    Cp = paste(misfit, "+", penalty, "- n"),
    PRESS = "sum of squared leave-one-out errors",
    p = paste0(
      "each move's p-value; terms enter under ",
      request$p_enter,
      " and leave over ",
      request$p_remove
    ),
    MSE = paste("mean squared error", validation_title(validation)),
    MAE = paste("mean absolute error", validation_title(validation)),
    deviance = paste("mean deviance", validation_title(validation)),
    precision = ,
    recall = ,
    F1 = paste(
      "that of predicting an event above",
      validation$threshold,
      validation_title(validation)
    ),
    adjR2 = "1 - (RSS/(n - k))/(TSS/(n - 1))",
    paste(misfit, "+", penalty)
  )
  paste(request$name, "=", formula)
}

# The name of the column that holds RSS or deviance.
deviance_name <- function(family) if (is.null(family)) "rss" else "deviance"
