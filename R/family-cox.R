# Cox's proportional hazards. The design's response is whether a row ends in an event, and its
# extras are the start, the stop and the stratum. Its intercept is idle.

cox_ties <- c("efron", "breslow")
cox_specials <- c(
  "cluster",
  "tt",
  "ridge",
  "pspline",
  paste0("frailty", c("", ".gamma", ".gaussian", ".t"))
)

describe_cox <- function(family = NULL, fit = NULL, env = NULL) {
  is_plain <- !is.null(fit) &&
    fit$method %in% cox_ties &&
    !any(cox_specials %in% all.names(fit$terms)) &&
    !any(c("cluster", "id", "robust") %in% names(fit$call))
  if (identical(family, "cox") || is_plain) list(kind = "cox", ties = fit$method %||% "efron")
}

cox_family <- function(saved) {
  need_package("survival")
  likelihood_family(
    saved,
    name = "Cox",
    title = paste0("Cox, ", c(efron = "Efron", breslow = "Breslow")[[saved$ties]], "'s ties"),
    misfit = "-2 log partial L",
    residuals = "martingale",
    is_relative = TRUE,
    range = c(0, Inf),
    measures = c(deviance = "deviance", concordance = "concordance"),
    adopt = adopt_strata,
    check = check_intervals,
    encode = function(response, name, weights, checks, strata) {
      encode_cox(saved, response, name, weights, strata)
    },
    cases = function(design) sum(design$response),
    outcomes = function(design) design$response,
    # As in `coxph()`, such weights are a sample's, and not counts.
    is_robust = function(design) !is_whole(design$weights),
    present = function(values, order, classes) {
      `rownames<-`(values[order[-1], , drop = FALSE], names(order)[-1])
    },
    types = c("lp", "risk"),
    fitted_type = "lp",
    respond = function(predictors, type, classes) {
      if (type == "risk") exp(predictors) else predictors
    },
    observe = function(design, predictors) observe_cox(saved, design, predictors),
    information = function(design) sum(design$weights * design$response),
    fitter = function(health) list(quote(survival::coxph), ties = saved$ties, model = TRUE),
    remedies = function(tol, find_model) {
      list(NULL, list(iter.max = 200), list(iter.max = 200, toler.chol = 1e-15))
    },
    takes_contrasts = FALSE,
    owns_frame = cox_owns_frame
  )
}

adopt_strata <- function(terms) {
  for (expr in Filter(function(expr) rlang::is_call(expr, cox_specials), terms$variables)) {
    fail(
      "unsupported",
      c(
        "varselr's own Cox models cannot have {quoted(deparse1(expr))}.",
        i = "Fit the model with {.fn survival::coxph}, and give that fit to {.fn vs_backward}."
      )
    )
  }
  is_stratum <- vapply(
    terms$members,
    function(term) all(vapply(terms$variables[term], rlang::is_call, NA, "strata")),
    NA
  )
  strata <- unname(terms$variables[unique(unlist(terms$members[is_stratum]))])
  keep_terms(revise(terms, strata = c(terms$strata, strata), intercept = TRUE), !is_stratum)
}

# `Surv()` turns such rows into missing values, which would be dropped as if they were gaps.
check_intervals <- function(terms, rows, response) {
  if (
    identical(attr(response, "type"), "counting") &&
      rlang::is_call(terms$response, "Surv") &&
      length(rows$frozen) == 0
  ) {
    times <- evaluate_all(
      terms,
      rows,
      as.list(match.call(survival::Surv, terms$response))[c("time", "time2")]
    )
    wrong <- row_ids(rows)[which(take_rows(times[[2]] <= times[[1]], rows$used))]
    if (length(wrong) > 0) {
      fail(
        "data",
        "The stop is not after the start in {count_of(length(wrong), 'row')}, such as row
         {wrong[[1]]}."
      )
    }
  }
}

encode_cox <- function(saved, response, name, weights, strata) {
  type <- if (inherits(response, "Surv")) attr(response, "type")
  if (is.null(type)) {
    fail(
      "data",
      "A Cox model needs a response such as {.code Surv(time, status)}, and not {quoted(name)}.",
      variable = name
    )
  }
  if (!type %in% c("right", "counting")) {
    fail(
      "unsupported",
      c(
        "{quoted(name)} has {censoring_words(type)}, which a Cox model here cannot take.",
        i = "Model one kind of event, or give a {.fn survival::survreg} fit to {.fn vs_backward}."
      )
    )
  }
  times <- unname(unclass(with_context(
    survival::aeqSurv(response),
    "data",
    "{quoted(name)} has an interval of no length."
  )))
  count <- nrow(times)
  events <- as.double(times[, ncol(times)])
  if (!any(events > 0)) {
    fail("data", "{quoted(name)} has no events in the rows used.", variable = name)
  }
  list(
    response = events,
    weights = weights %||% rep(1, count),
    extras = list(
      if (type == "counting") as.double(times[, 1]) else rep(-Inf, count),
      as.double(times[, ncol(times) - 1]),
      if (length(strata) > 0) as.double(interaction(strata, drop = TRUE)) else rep(1, count)
    ),
    likelihood = c(saved, has_dispersion = FALSE)
  )
}

censoring_words <- function(type) {
  if (startsWith(type, "m")) "several kinds of event" else paste(type, "censoring")
}

# Events, and those expected, over the time at risk.
observe_cox <- function(saved, design, predictors) {
  start <- design$extras[[1]]
  stop <- design$extras[[2]]
  y <- if (is.finite(start[[1]])) {
    survival::Surv(start, stop, design$response)
  } else {
    survival::Surv(stop, design$response)
  }
  fitter <- if (ncol(y) == 3) survival::agreg.fit else survival::coxph.fit
  residuals <- fitter(
    matrix(0, nrow(y), 0),
    y,
    design$extras[[3]],
    predictors - mean(predictors),
    NULL,
    survival::coxph.control(),
    design$weights,
    saved$ties,
    NULL
  )$residuals
  list(
    exposure = design$weights * (stop - if (ncol(y) == 3) start else 0),
    observed = design$weights * design$response,
    fitted = design$weights * (design$response - unname(residuals))
  )
}

cox_owns_frame <- function(fit, frame) {
  if (nrow(frame) != fit$n) {
    return(FALSE)
  }
  estimates <- fit$coefficients
  linear <- if (length(estimates) > 0) {
    stats::model.matrix(fit, frame) %*% replace(estimates, is.na(estimates), 0)
  } else {
    0
  }
  gaps <- linear + (stats::model.offset(frame) %||% 0) - fit$linear.predictors
  diff(range(gaps)) < 1e-6 && (is.null(fit$y) || is_same(stats::model.response(frame), fit$y, 1e-6))
}
