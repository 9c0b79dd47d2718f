# A problem from a fitted model. The model frame is the truth. Raw variables, which later terms and
# resampling need, are looked for where the fit found them, and used only if they still match it.

is_linear_model <- function(object) {
  is_selection(object) || class(object)[[1]] %in% c("lm", "aov", "glm", "negbin")
}

# `terms` may go beyond the fit's.
problem_of_fit <- function(fit, data = NULL, terms = parse_terms(fit$terms)) {
  family <- family_of_fit(fit)
  if (is.null(family)) {
    refuse_fit(fit)
  }
  frame <- fit_frame(fit)
  terms <- revise(family$adopt(terms), offsets = c(terms$offsets, offset_argument(fit, frame)))
  expressions <- all_expressions(terms)
  is_symbol <- vapply(expressions, is.name, NA)
  names <- frame_names(expressions)
  stored <- unclass(frame)

  if (!is.null(stored[["(offset)"]])) {
    stored[[names[[length(names)]]]] <- stored[["(offset)"]]
  }
  is_stored <- names %in% names(stored)
  found <- if (!all(is_symbol & is_stored)) {
    recover_raw(terms, fit, data, expressions[is_stored], stored[names[is_stored]])
  }
  if (is.null(found) && !all(is_stored)) {
    fail(
      "stale_data",
      c(
        "{quoted(names[!is_stored])} cannot be added: the model's data cannot be found, or no
         longer match the fit.",
        i = "Refit the model on the data as they are now."
      )
    )
  }
  found <- found %||% freeze_frame(terms, fit, frame, stored[names], is_symbol)
  rows <- found$rows
  origin <- list(
    row_names = rows$origin$row_names,
    data_name = if (is.name(fit$call$data)) as.character(fit$call$data),
    weights_name = if (is.name(fit$call$weights)) as.character(fit$call$weights),
    na_action = if (inherits(fit$na.action, "exclude")) "na.exclude" else "na.omit",
    omitted = fit$na.action
  )
  weights <- if (!is.null(stored[["(weights)"]])) {
    replace(numeric(rows$count), used_rows(rows), stored[["(weights)"]])
  }
  tol <- if (!inherits(fit, "glm")) fit[["qr"]]$tol
  new_problem(
    found$terms,
    revise(rows, weights = weights, origin = origin),
    family,
    new_blueprint(fit$contrasts),
    tol
  )
}

# `data` beside a fit can only say where its own variables are.
check_fit_data <- function(fit, data) {
  terms <- parse_terms(fit$terms)
  expressions <- all_expressions(terms)
  stored <- unclass(fit_frame(fit))[frame_names(expressions)]
  if (is.null(recover_raw(terms, fit, data, expressions, stored))) {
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
  if (is.data.frame(fit[["model"]])) {
    return(fit$model)
  }
  frame <- with_context(
    stats::model.frame(fit),
    "stale_data",
    "The model's data cannot be found. Refit it with {.code model = TRUE}."
  )
  if (!isTRUE(attempt(family_of_fit(fit)$owns_frame(fit, frame)))) {
    fail("stale_data", "The model's data no longer match the fit. Refit it.")
  }
  # nnet builds its frame again without the weights.
  if (!is.null(fit$call$weights) && is.null(frame[["(weights)"]])) {
    frame[["(weights)"]] <- c(fit$weights)
  }
  frame
}

refuse_fit <- function(fit) {
  fail(
    "unsupported",
    c(
      "varselr cannot fit this {.cls {class(fit)[[1]]}} model itself.",
      i = "{.fn vs_step}, the stepwise searches and {.fn vs_vif} take any fit. Otherwise, give a
           formula with its {.arg data}, {.arg weights} and {.arg family}."
    )
  )
}

offset_argument <- function(fit, frame) {
  if ("(offset)" %in% names(frame)) {
    call("offset", if (is.language(fit$call$offset)) fit$call$offset else quote(prior_offset))
  }
}

# The `terms` and `rows` of the raw variables, or `NULL` if they do not give the `stored` values of
# `expressions`.
recover_raw <- function(terms, fit, data, expressions, stored) {
  env <- environment(fit$terms)
  recover <- function(data) {
    found <- capture_variables(terms, data, env)
    used <- subset_rows(eval(fit$call$subset, data, env), found$rows)
    if (!is.null(fit$na.action)) {
      used <- (used %||% seq_len(found$rows$count))[-fit$na.action]
    }
    now <- lapply(evaluate_all(found$terms, found$rows, expressions), take_rows, used)
    if (all(mapply(is_same, now, stored))) {
      list(terms = found$terms, rows = revise(found$rows, used = used))
    }
  }
  data <- data %||% fit_data(fit)
  attempt(suppressWarnings(recover(as_source(data))), function(error) {
    is_unknown <- inherits(error, "varselr_error_unknown_variable") && is.data.frame(data)
    if (is_unknown && !error$variable %in% all.vars(fit$terms)) stop(error)
  })
}

# What the fit's `data` argument means now; `NULL` if nothing.
fit_data <- function(fit) {
  fit[["data"]] %||%
    attempt(eval(fit$call$data, environment(fit$terms)))
}

# Without raw variables, a term such as `log(p)` keeps its values, and how to predict from new rows.
freeze_frame <- function(terms, fit, frame, stored, is_symbol) {
  frozen <- NULL
  if (!all(is_symbol)) {
    predvars <- as.list(attr(fit$terms, "predvars"))[-1]
    names(predvars) <- frame_names(as.list(attr(fit$terms, "variables"))[-1])
    freeze <- function(value, name) list(value = value, predvar = predvars[[name]])
    frozen <- Map(freeze, stored[!is_symbol], names(stored)[!is_symbol])
    functions <- setdiff(all.names(attr(fit$terms, "predvars")), all.vars(fit$terms))
    terms <- revise(
      terms,
      scope = lapply(find_functions(functions, environment(fit$terms)), detach_function)
    )
  }
  origin <- list(row_names = if (.row_names_info(frame) > 0) attr(frame, "row.names"))
  list(
    terms = terms,
    rows = new_rows(unshared(stored[is_symbol], NULL), nrow(frame), frozen, origin = origin)
  )
}
