# Criteria as users name them, and as the engine is asked for them.

score_names <- c("precision", "recall", "F1")

binary_names <- c(score_names, "AUC", "Brier")
accuracy_names <- c("MSE", "MAE", "deviance", binary_names)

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

is_larger_better <- function(name) name %in% c("adjR2", "AUC", score_names)

# A skewed response's deviance understates its dispersion, so that AIC would let noise in.
default_criterion <- function(problem) {
  design <- problem$design
  if (problem$family$is_skewed && column_count(design) + 3 < 0.9 * design$size) "QAIC" else "AIC"
}

# Refuses the settings of criteria other than those `names`.
refuse_unused_settings <- function(arguments, names, direction = "both") {
  uses <- c(
    gamma = "EBIC" %in% names,
    threshold = any(score_names %in% names),
    p_enter = "p" %in% names && direction != "backward",
    p_remove = "p" %in% names && direction != "forward"
  )
  defaults <- list(gamma = 1, threshold = 0.5, p_enter = 0.05, p_remove = 0.1)
  refuse_ignored(arguments, defaults, uses, paste("in this search by", toString(names)))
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
criterion_request <- function(criterion, problem) {
  name <- criterion$name
  design <- problem$design
  if (name == "PRESS") {
    need_cases(problem$rows, "PRESS")
  }
  if (!problem$family$is_linear && name %in% c("Cp", "PRESS", "adjR2")) {
    fail(
      "argument",
      c(
        "{name} is defined for least squares only.",
        i = "Use {.val AIC} or {.val BIC}. For a GLM, {.val QAIC} is the counterpart of Cp."
      )
    )
  }
  if (!problem$family$is_regression && name %in% c("QAIC", "QBIC")) {
    fail("argument", "The {problem$family$name} family has no dispersion, and so no {name}.")
  }
  if (!is.null(criterion$sigma2) && !uses_scale(name, design)) {
    fail("argument", "{.arg sigma2} scales Cp, QAIC and QBIC. {name} does not use it.")
  }
  list(
    name = if (is_quasi(design) && name == "AIC") "QAIC" else name,
    penalty = if (name %in% c("BIC", "QBIC")) {
      log(problem$family$cases(design))
    } else {
      criterion$k %||% 2
    },
    gamma = criterion$gamma,
    scale = criterion$sigma2,
    p_enter = criterion$p_enter,
    p_remove = criterion$p_remove
  )
}

uses_scale <- function(name, design) {
  name %in% c("Cp", "QAIC", "QBIC") || (is_quasi(design) && !name %in% c("p", accuracy_names))
}

# The request for a criterion that is only reported, with its usual penalty.
plain_request <- function(name, problem, sigma2) {
  criterion_request(
    list(name = name, gamma = 1, sigma2 = if (uses_scale(name, problem$design)) sigma2),
    problem
  )
}

# A model's Pearson dispersion, if its family takes that to be 1 and it is clearly more.
excess_dispersion <- function(problem, estimates) {
  design <- problem$design
  family <- problem$family
  if (
    !family$has_known_dispersion || family$estimates_shape || is_quasi(design) || is.null(estimates)
  ) {
    return(NULL)
  }
  is_whole <- design$likelihood$pooled$is_whole %||% is_whole(design$response)
  df <- max(design$size, if (is_whole) sum(design$weights)) - estimates$rank
  is_clear <- df > 0 && estimates$pearson > max(1.5 * df, stats::qchisq(0.9999, df))
  if (is_clear && !(family$has_classes && is_whole)) estimates$pearson / df
}

# The counterpart of a criterion that allows for overdispersion.
allowing_dispersion <- function(criterion) {
  name <- c(AIC = "QAIC", BIC = "QBIC", p = "p")[[criterion$name]]
  revise(criterion, name = name, is_dispersed = TRUE)
}

# The criterion's name and formula, so that no reader has to guess its scale.
criterion_title <- function(request, family, scale, validation = NULL) {
  misfit <- if (!is.null(scale)) {
    paste0(sub("rss", "RSS", family$loss), "/", format(scale, digits = 4))
  } else {
    family$misfit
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
    AUC = paste("area under the ROC curve", validation_title(validation)),
    Brier = paste("mean squared error of the probabilities", validation_title(validation)),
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

unit_leverage_note <- paste(
  "PRESS is Inf where a row has leverage 1:",
  "without that row, the model cannot predict it."
)
