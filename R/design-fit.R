# A spec from a fitted model. The model frame is the truth. Raw variables, which later terms and
# resampling need, are looked for where the fit found them, and used only if they still match it.

fit_classes <- c("lm", "aov", "glm", "negbin")

is_linear_model <- function(object) is_selection(object) || class(object)[[1]] %in% fit_classes

check_fit_class <- function(fit) {
  if (!class(fit)[[1]] %in% fit_classes || inherits(fit, "mlm")) {
    fail(
      "unsupported",
      c(
        "varselr cannot fit a model of class {.cls {class(fit)[[1]]}}.",
        i = "It fits {.cls lm}, {.cls aov} and {.cls glm} models with one response. Give
         a formula with its {.arg data}, {.arg weights} and {.arg family}, or search by
         {.fn stats::step}."
      )
    )
  }
}

# `parsed` may have terms beyond the fit's.
spec_from_fit <- function(fit, data = NULL, parsed = parse_terms(fit$terms)) {
  check_fit_class(fit)
  frame <- fit_frame(fit)
  spec <- parsed
  spec$offsets <- c(spec$offsets, offset_argument(fit, frame))
  expressions <- spec_expressions(spec)
  is_symbol <- vapply(expressions, is.name, NA)
  names <- frame_names(expressions)
  stored <- unclass(frame)
  if (!is.null(stored[["(offset)"]])) {
    stored[[names[[length(names)]]]] <- stored[["(offset)"]]
  }
  is_stored <- names %in% names(stored)

  raw <- if (!all(is_symbol & is_stored)) {
    recover_raw(spec, fit, data, expressions[is_stored], stored[names[is_stored]])
  }
  if (is.null(raw) && !all(is_stored)) {
    fail(
      "stale_data",
      c(
        "{quoted(names[!is_stored])} cannot be added: the model's data cannot be found, or no
         longer match the fit.",
        i = "Refit the model on the data as they are now."
      )
    )
  }
  spec <- raw %||% freeze_frame(spec, fit, stored[names], is_symbol)
  if (is.null(raw) && .row_names_info(frame) > 0) {
    spec$row_names <- attr(frame, "row.names")
  }
  if (!is.null(stored[["(weights)"]])) {
    spec$weights <- replace(numeric(spec$count), used_rows(spec), stored[["(weights)"]])
  }
  spec$name_of_weights <- if (is.name(fit$call$weights)) as.character(fit$call$weights)
  spec$name_of_data <- if (is.name(fit$call$data)) as.character(fit$call$data)
  spec$na_action <- if (inherits(fit$na.action, "exclude")) "na.exclude" else "na.omit"
  spec$omitted <- fit$na.action
  spec$has_offset_argument <- !is.null(stored[["(offset)"]])
  spec$contrasts <- fit$contrasts
  spec$family <- family_of_fit(fit)
  spec$tol <- if (is.null(spec$family)) fit$qr$tol
  spec
}

# `data` beside a fit can only say where its own variables are.
check_fit_data <- function(fit, data) {
  spec <- parse_terms(fit$terms)
  expressions <- spec_expressions(spec)
  stored <- unclass(fit_frame(fit))[frame_names(expressions)]
  if (is.null(recover_raw(spec, fit, data, expressions, stored))) {
    fail(
      "stale_data",
      c(
        "{.arg data} is not what the model was fitted to.",
        i = "Leave it out to use the model's own rows, or give a formula in place of the model."
      )
    )
  }
}

fit_frame <- function(fit) {
  if (!is.null(fit$model)) {
    return(fit$model)
  }
  frame <- with_context(
    stats::model.frame(fit),
    "stale_data",
    "The model's data cannot be found. Refit it with {.code model = TRUE}."
  )
  if (nrow(frame) != length(fit$residuals) || !frame_matches(fit, frame)) {
    fail("stale_data", "The model's data no longer match the fit. Refit it.")
  }
  frame
}

frame_matches <- function(fit, frame) {
  columns <- stats::model.matrix(fit$terms, frame, fit$contrasts)
  if (ncol(columns) != length(fit$coefficients)) {
    return(FALSE)
  }
  linear <- columns %*% replace(fit$coefficients, is.na(fit$coefficients), 0) + (fit$offset %||% 0)
  response <- stats::model.response(frame)
  is_same(linear, fit$linear.predictors %||% fit$fitted.values, 1e-6) &&
    (inherits(fit, "glm") || is_same(response, fit$fitted.values + fit$residuals, 1e-6))
}

offset_argument <- function(fit, frame) {
  if ("(offset)" %in% names(frame)) {
    call("offset", if (is.language(fit$call$offset)) fit$call$offset else quote(prior_offset))
  }
}

# The spec with raw variables, or `NULL` if they do not give the `stored` values of `expressions`.
recover_raw <- function(spec, fit, data, expressions, stored) {
  env <- environment(fit$terms)
  recover <- function(data) {
    data <- as_source(data)
    spec <- capture_variables(spec, data, env)
    rows <- subset_rows(eval(fit$call$subset, data, env), spec)
    spec$rows <- if (is.null(fit$na.action)) {
      rows
    } else {
      (rows %||% seq_len(spec$count))[-fit$na.action]
    }
    now <- lapply(evaluate_all(spec, expressions), take_rows, spec$rows)
    if (all(mapply(is_same, now, stored))) spec
  }
  data <- data %||% fit_data(fit)
  attempt(suppressWarnings(recover(data)), function(error) {
    is_typo <- inherits(error, "varselr_error_unknown_variable") &&
      is.data.frame(data) &&
      !error$variable %in% all.vars(fit$terms)
    if (is_typo) stop(error)
  })
}

# What the fit's `data` argument means now; `NULL` if nothing.
fit_data <- function(fit) {
  fit[["data"]] %||%
    attempt(eval(fit$call$data, environment(fit$terms)))
}

is_same <- function(now, stored, tolerance = 1e-12) {
  plain <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  isTRUE(all.equal(plain(now), plain(stored), tolerance = tolerance))
}

# Without raw variables, a term such as `log(p)` keeps its values, and how to predict from new rows.
freeze_frame <- function(spec, fit, stored, is_symbol) {
  spec$count <- length(fit$residuals)
  spec$data <- stored[is_symbol]
  if (!all(is_symbol)) {
    predvars <- as.list(attr(fit$terms, "predvars"))[-1]
    names(predvars) <- frame_names(as.list(attr(fit$terms, "variables"))[-1])
    freeze <- function(value, name) list(value = value, predvar = predvars[[name]])
    spec$frozen <- Map(freeze, stored[!is_symbol], names(stored)[!is_symbol])
    used <- all.names(attr(fit$terms, "predvars"))
    spec$scope <- lapply(
      find_functions(setdiff(used, all.vars(fit$terms)), environment(fit$terms)),
      detach_function
    )
  }
  spec
}
