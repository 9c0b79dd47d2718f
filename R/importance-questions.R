# What a foreign model is asked, and the checks on what it answers.

# The value of a question that a model may not answer, or `NULL`.
ask <- function(expr) attempt(suppressWarnings(suppressMessages(expr)))


# The terms come first, as insight may read a formula through a name whose value has changed.
recorded_formula <- function(object) {
  terms <- ask(stats::terms(object))
  parts <- ask(insight::find_formula(object, verbose = FALSE))
  formula <- if (inherits(terms, "formula")) terms else parts$conditional
  if (inherits(formula, "formula") && !is.null(parts$zero_inflated)) {
    formula <- stats::formula(formula)
    formula[[3]] <- call("+", formula[[3]], parts$zero_inflated[[2]])
  }
  if (inherits(formula, "formula")) formula
}

# insight also calls a model of several classes binomial, and one of least squares Gaussian.
model_family <- function(object) {
  as_family <- function(found) if (inherits(found, "family")) found
  as_family(ask(stats::family(object))) %||%
    ask({
      info <- insight::model_info(object, verbose = FALSE)
      if (!any(info$is_linear, info$is_ordinal, info$is_multinomial, info$is_categorical)) {
        as_family(insight::get_family(object))
      }
    })
}

model_inputs <- function(source, data) {
  if (is.null(source$find_inputs)) data else data[source$variables]
}

# The values of a `response`. `columns` must be in the source's data too.
source_response <- function(source, response, columns = NULL) {
  if (is.null(source$data)) {
    fail("argument", "This method needs {.arg data}: the training rows, or held-out ones.")
  }
  if (is.null(response)) {
    fail("argument", "The model does not record its response. Name it in {.arg response}.")
  }
  absent <- setdiff(c(if (is.name(response)) as.character(response), columns), names(source$data))
  if (length(absent) > 0) {
    fail("data", "{.arg data} lacks {quoted(absent)}.", variable = absent)
  }
  y <- evaluate(response, source$data, source$env)
  if (NROW(y) != nrow(source$data)) {
    fail("data", "The response {quoted(deparse1(response))} is not from the rows of {.arg data}.")
  }
  if (inherits(y, "Surv")) {
    fail("unsupported", "Permutation cannot score a censored response.")
  }
  y
}

# Whether `y` can be what was `predicted`, and not its log, say. `spread` is its training SD.
is_on_scale <- function(y, predicted, spread = NULL) {
  if (is_category(y)) {
    return(FALSE)
  }
  allowed <- (spread %||% stats::sd(y)) * max(1, 5 / sqrt(length(y)))
  is_narrow <- length(y) >= 10 && stats::sd(y) < stats::sd(predicted) / 3
  !isTRUE(abs(mean(y - predicted)) > allowed || is_narrow)
}

refuse_response <- function(responses) {
  fail(
    "argument",
    c(
      "The model's predictions do not show that its response was
       {.or {quoted(vapply(responses, deparse1, ''))}}.",
      i = "Give {.arg response} as it was modelled, in a formula such as {.code ~ log(y)}."
    )
  )
}

refuse_found_data <- function() {
  fail(
    "stale_data",
    "The data in the model's call are not those it was fitted to. Give {.arg data}."
  )
}
