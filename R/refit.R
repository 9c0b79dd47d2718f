# Ordinary `lm` and `glm` objects for chosen models.

# Fits the model with R's own function. `arguments` are added to the call.
refit <- function(spec, formula, arguments = list()) {
  env <- spec_environment(spec)
  bind <- function(name, value) {
    if (
      !is.null(value) && !identical(env[[name]], value) && !isTRUE(all.equal(env[[name]], value))
    ) {
      name <- make.unique(c(names(env), name))[[length(env) + 1]]
      env[[name]] <- value
    }
    if (!is.null(value)) as.name(name)
  }
  environment(formula) <- env
  call <- as.call(c(fitter_call(spec), list(formula = formula)))
  call$weights <- bind(spec$name_of_weights %||% "prior_weights", spec$weights)
  if (!is.null(spec$rows)) {
    env$used_rows <- row_guard(spec$rows, evaluate_all(spec, list(spec$response))[[1]])
    call$subset <- call("used_rows", spec$response)
  }
  contrasts <- unusual_contrasts(spec)
  call$contrasts <- if (length(contrasts) > 0) contrasts
  call[names(arguments)] <- arguments

  working <- call
  working$data <- structure(
    spec$data,
    class = "data.frame",
    row.names = spec$row_names %||% .set_row_names(spec$count)
  )
  working$subset <- spec$rows
  working$formula <- thaw(formula, spec)
  # The rows are known to be complete, and `na.omit()` would copy them to find that out.
  working$na.action <- quote(na.pass)
  fit <- eval(working, asNamespace("stats"))
  fit$call <- call
  if (is.function(call$method)) {
    fit$call$method <- NULL
    fit$method <- "glm.fit"
  }
  if (length(spec$frozen) > 0) {
    attr(fit$terms, "predvars") <- frozen_predvars(fit$terms, spec, "predvar")
    attr(fit$model, "terms") <- fit$terms
  }
  fit
}

# Row numbers mean nothing in other data, which `update()` could otherwise apply them to.
row_guard <- function(rows, known) {
  force(rows)
  force(known)
  function(response) {
    if (!is_same(response, known)) {
      fail(
        "stale_data",
        c(
          "These are not the data whose rows the search used.",
          i = "To fit all of their rows, pass {.code subset = NULL} to {.fn update}."
        )
      )
    }
    rows
  }
}

# The codings of a model's factors that R would not choose by itself.
unusual_contrasts <- function(spec) {
  codings <- if (length(spec$codings) > 0) {
    spec$codings[names(spec$codings) %in% frame_names(spec$variables)]
  }
  is_usual <- vapply(
    codings,
    function(coding) identical(coding$contrasts, default_contrasts(coding$is_ordered)),
    NA
  )
  lapply(codings[!is_usual], `[[`, "contrasts")
}

# The fit's `na.action`: the rows that an input fit had lost, and those lost since.
omitted_rows <- function(spec) {
  if (length(spec$incomplete) == 0) {
    return(spec$omitted)
  }
  rows <- sort(c(spec$rows, spec$incomplete))
  places <- setdiff(seq_len(length(rows) + length(spec$omitted)), spec$omitted)
  places <- places[match(spec$incomplete, rows)]
  names(places) <- (spec$row_names %||% seq_len(spec$count))[spec$incomplete]
  structure(
    sort(c(unclass(spec$omitted), places)),
    class = sub("na.", "", spec$na_action, fixed = TRUE)
  )
}

fitter_call <- function(spec) {
  family <- spec$family
  if (is.null(family)) {
    list(if (isTRUE(spec$is_aov)) quote(aov) else quote(lm))
  } else if (isTRUE(family$estimates_theta)) {
    list(quote(MASS::glm.nb), init.theta = family$theta, link = as.name(family$link))
  } else {
    list(quote(glm), family = family_call(family))
  }
}

# Lets `model.frame()` read stored values in place of expressions whose raw variables are gone.
thaw <- function(formula, spec) {
  if (length(spec$frozen) == 0) {
    return(formula)
  }
  terms <- stats::terms(formula)
  attr(terms, "predvars") <- frozen_predvars(terms, spec, "value")
  terms
}

frozen_predvars <- function(terms, spec, field) {
  variables <- as.list(attr(terms, "variables"))[-1]
  as.call(c(
    quote(list),
    lapply(variables, function(expr) spec$frozen[[deparse1(expr)]][[field]] %||% expr)
  ))
}

# The fit must have the rank and deviance that the search reported. R tests rank on uncentred
# columns, so it may need a smaller tolerance, and `glm()` may need help to start or to finish.
refit_reported <- function(spec, formula, reported, arguments = list()) {
  check_matrix(row_count(spec), reported$rank)
  refit_with <- function(extra) {
    fit <- attempt(
      suppressWarnings(refit(spec, formula, replace(arguments, names(extra), extra))),
      identity
    )
    agrees <- !inherits(fit, "error") && fit$rank == reported$rank && has_deviance(fit, reported)
    list(fit = fit, agrees = agrees)
  }
  is_lm <- is.null(spec$family)
  tried <- refit_with(if (is_lm && !is.null(spec$tol) && spec$tol != 1e-7) list(tol = spec$tol))
  for (remedy in if (is_lm) lm_remedies else glm_remedies) {
    if (!tried$agrees) {
      tried <- refit_with(if (is.function(remedy)) remedy(spec, formula) else remedy)
    }
  }
  if (!tried$agrees) {
    refuse_refit(tried$fit, spec)
  }
  tried$fit
}

has_deviance <- function(fit, reported) {
  floor <- if (inherits(fit, "glm")) 1e-6 else 1e-20 * sum(fit$fitted.values^2)
  share <- if (inherits(fit, "glm")) 1e-6 else 1e-4
  isTRUE(reported$health$perfect) ||
    abs(stats::deviance(fit) - reported$deviance) <= share * reported$deviance + floor
}

lm_remedies <- list(list(tol = 1e-10), list(tol = 1e-13), list(tol = 1e-15))

glm_remedies <- list(
  list(control = quote(list(epsilon = 1e-12, maxit = 200))),
  function(spec, formula) {
    used <- term_keys(spec) %in% term_keys(parse_terms(stats::terms(formula)))
    input <- silently(prepare(keep_terms(spec, used), as_given = TRUE))
    fit <- c(input, run_job("estimate", input$design))
    eta <- linear_predictor(fit, training_rows(fit))
    list(method = held_at(eta[match(used_rows(spec), used_rows(input$spec))], fit$deviance))
  }
)

# A `method` for `glm()` that takes the linear predictor `eta` as found, where its own iterations
# would run away.
held_at <- function(eta, deviance) {
  is_first <- TRUE
  function(x, y, weights, offset, family, intercept, mustart, ...) {
    # With an offset, `glm()` calls again for the null deviance.
    if (!is_first) {
      null <- attempt(stats::glm.fit(x, y, weights, NULL, NULL, mustart, offset, family))
      return(list(deviance = null$deviance %||% NA_real_, converged = TRUE))
    }
    is_first <<- FALSE
    is_known <- !is.na(eta)
    own <- stats::lm.fit(
      x[is_known, , drop = FALSE],
      (eta - (offset %||% 0))[is_known],
      tol = 1e-11
    )
    eta[!is_known] <- stats::median(eta[is_known])
    # With no columns, `glm.fit()` only describes its offset.
    fit <- stats::glm.fit(x[, 0], y, weights, offset = eta, family = family, intercept = intercept)
    fit$weights <- pmin(pmax(fit$weights, 1e-100, na.rm = TRUE), 1e100) * (fit$prior.weights > 0)
    x[, is.na(own$coefficients)] <- 0
    last <- stats::lm.wfit(x, eta, fit$weights, tol = 1e-300)
    fit[c("coefficients", "rank", "qr", "effects", "R")] <- list(
      own$coefficients,
      own$rank,
      last$qr,
      last$effects,
      qr.R(last$qr)
    )
    fit[c("deviance", "aic", "df.residual")] <- list(
      deviance,
      fit$aic + 2 * own$rank,
      fit$df.residual - own$rank
    )
    fit
  }
}

refuse_refit <- function(fit, spec) {
  numbers <- Filter(function(x) is.numeric(unclass(x)) && !is.factor(x), spec$data)
  spread <- vapply(
    numbers,
    function(x) stats::sd(unclass(x), na.rm = TRUE) / abs(mean(unclass(x), na.rm = TRUE)),
    1
  )
  hint <- if (isTRUE(min(spread, Inf, na.rm = TRUE) < 1e-4)) {
    c(i = "Centre {quoted(names(which.min(spread)))}, whose spread is tiny beside its mean.")
  }
  fail(
    "refit",
    c("R's own fit of the chosen model does not match the search's.", hint),
    parent = if (inherits(fit, "error")) fit
  )
}

refit_as_reported <- function(spec, picked) {
  fit <- refit_reported(spec, model_formula(spec, picked$terms, NULL), picked)
  predvars <- as.list(attr(fit$terms, "predvars"))
  variables <- as.list(attr(fit$terms, "variables"))
  predvars[-(1:2)] <- Map(guarded_predvar, variables[-(1:2)], predvars[-(1:2)], list(spec))
  attr(fit$terms, "predvars") <- as.call(predvars)
  if (has_global_data(spec)) {
    fit$call <- as.call(append(
      as.list(fit$call),
      list(data = as.name(spec$name_of_data)),
      after = 1
    ))
  }
  fit$call <- fit$call[order(match(names(fit$call), c("", "formula", "family", "data")))]
  if (spec$na_action == "na.exclude") {
    fit$na.action <- omitted_rows(spec)
  }
  fit
}

# `lm()` fixes knots for `predict()`, but would take `mean(x)` or a factor's codes from the new rows.
guarded_predvar <- function(expr, predvar, spec) {
  used <- intersect(free_variables(expr), names(spec$data))
  if (!is.call(expr) || length(used) == 0 || deparse1(expr) %in% names(spec$frozen)) {
    return(predvar)
  }
  call <- freeze_statistics(expr, spec)
  if (is_rowwise(call, spec$data[used], spec_environment(spec, list()))) {
    return(call)
  }
  spec <- c(spec[c("scope", "count")], list(data = spec$data[used]))
  as.call(c(new_values_of(expr, spec), lapply(rlang::set_names(used), as.name)))
}

new_values_of <- function(expr, spec) {
  force(expr)
  force(spec)
  function(...) new_values(expr, list(...), spec)
}

# The call names the user's data only if that name still means the same data.
has_global_data <- function(spec) {
  data <- if (!is.null(spec$name_of_data)) get0(spec$name_of_data, globalenv())
  shared <- intersect(names(spec$data), names(data))
  is.data.frame(data) &&
    nrow(data) == spec$count &&
    length(shared) > 0 &&
    identical(.subset(data, shared), spec$data[shared]) &&
    (!isTRUE(spec$name_of_weights %in% names(data)) ||
      is_same(data[[spec$name_of_weights]], spec$weights))
}
