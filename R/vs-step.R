#' A fast replacement for `step()`
#'
#' Takes the arguments of [stats::step()], prints the same trace, and returns the same model. Only
#' the final model is fitted by R. With `trace = 0`, most of a GLM's candidates are ruled out by a
#' proven bound and never fitted.
#'
#' `vignette("step")` lists the few cases in which `step()` is at fault and the results differ.
#'
#' @param object A fitted model to start from. See [varselr-models] for those that R must refit.
#' @param scope The largest model, as a formula or string, or a list with `lower` and `upper`. In
#'   a formula, `.` means the terms of `object`.
#' @param scale A number: the known variance, for Cp. Zero estimates it.
#' @param direction `"both"`, `"backward"` or `"forward"`. With no `scope`, the default is
#'   `"backward"`.
#' @param trace A number or flag. If positive, each round's table is printed.
#' @param keep A function of a fit and its AIC. It is called on each model on the path.
#' @param steps A number: the most moves to make.
#' @param k A number: the penalty for each coefficient. `log(n)` gives BIC.
#' @param ... Must be empty.
#' @param test `"F"`, `"Chisq"`, `"LRT"` or, for a `glm`, `"Rao"` adds that test to each table.
#' @returns The chosen model, with the path in `$anova` and any kept values in `$keep`. An S4
#'   fit has them as attributes.
#' @seealso [vs_stepwise()], which returns the path as a data frame and has more criteria.
#' @examples
#' fit <- vs_step(lm(mpg ~ wt + hp + qsec + drat, mtcars))
#' fit$anova
#' vs_step(glm(am ~ 1, binomial, mtcars), ~ mpg + drat + carb, trace = 0)
#' @export
vs_step <- function(
  object,
  scope,
  scale = 0,
  direction = c("both", "backward", "forward"),
  trace = 1,
  keep = NULL,
  steps = 1000,
  k = 2,
  ...,
  test = "none"
) {
  check_no_dots(...)
  if (!is_fit(object) && !inherits(object, "lm")) {
    fail("argument", "{.arg object} must be a fitted model.")
  }
  is_refitted <- is.null(family_of_fit(object))
  check_number(scale, min = 0)
  check_number(steps, infinite = TRUE)
  check_number(k, min = 0)
  check_number(if (is.logical(trace)) as.numeric(trace) else trace, arg = "trace")
  if (!is.null(keep) && !is.function(keep)) {
    fail("argument", "{.arg keep} must be a function.")
  }
  test <- check_abbreviation(test, c("none", "F", "Chisq", "LRT", "Rao"))
  if (!inherits(object, "lm") || is_refitted) {
    refuse_ignored(list(scale = scale), list(scale = 0), c(scale = FALSE), "on this model")
  }
  allowed <- c(
    "none",
    "Chisq",
    "LRT",
    if (!is_refitted && inherits(object, "lm")) c("F", if (inherits(object, "glm")) "Rao")
  )
  if (!test %in% allowed) {
    fail(
      "argument",
      "A {.cls {class(object)[[1]]}} has no {test} test. Use {.or {.val {allowed[-1]}}}."
    )
  }
  direction <- if (missing(direction) && missing(scope)) {
    "backward"
  } else {
    check_abbreviation(direction, c("both", "backward", "forward"))
  }

  bounds <- read_scope(object, if (!missing(scope)) scope, direction)
  given <- if (is_refitted) {
    problem_of_refit(object, NULL, parent.frame(), bounds$upper)
  } else {
    problem_of_fit(object, terms = bounds$upper)
  }
  problem <- if (is_refitted) prepare_refits(given) else prepare(given, as_given = TRUE)
  run <- run_step(problem, bounds, scale, k, steps, exhaustive = trace > 0)
  formulas <- if (is_refitted) {
    lapply(seq_along(run$visits$term), function(i) {
      model_formula(problem$terms, refit_terms(run, i), environment(formula(object)))
    })
  } else {
    step_formulas(formula(object), run, every = trace > 0 || !is.null(keep))
  }
  formulas[[1]] <- formula(object)
  run$changes <- step_changes(run, formulas, problem$terms)
  if (trace > 0) {
    print_step_trace(run, formulas, test)
  }

  visits <- run$visits
  fit_at <- function(i) {
    if (is_refitted) {
      refit_by_call(problem, refit_terms(run, i))
    } else {
      step_fit(object, given$rows, formulas[[i]], run, i)
    }
  }
  fit <- fit_at(length(formulas))
  if (!is.null(keep)) {
    kept <- lapply(seq_along(formulas), function(i) {
      keep(if (i < length(formulas)) fit_at(i) else fit, visits$value[[i]])
    })
    fit <- attach_field(
      fit,
      "keep",
      array(
        unlist(kept, recursive = FALSE),
        c(length(kept[[1]]), length(kept)),
        list(names(kept[[1]]), NULL)
      )
    )
  }
  fit <- attach_field(
    fit,
    "anova",
    step_anova(
      run,
      formulas,
      if (is_refitted || !inherits(fit, "lm")) {
        nobs(fit, use.fallback = TRUE)
      } else {
        problem$design$size
      }
    )
  )
  if (is_refitted || is.null(fit$na.action)) fit else keep_lost_rows(fit, object, problem)
}


attach_field <- function(fit, name, value) {
  if (isS4(fit)) `attr<-`(fit, name, value) else `[[<-`(fit, name, value = value)
}

refit_terms <- function(run, i) {
  labels <- run$problem$design$labels
  terms_along(labels[run$start], run$visits, labels)[[i]]
}

check_abbreviation <- function(x, choices, arg = deparse(substitute(x))) {
  found <- if (rlang::is_string(x)) pmatch(x, choices) else NA
  if (is.na(found)) check_choice(x, choices, arg) else choices[[found]]
}

# The parsed `upper` model, the keys of the `start` and `lower` terms, and the `direction` that
# these leave possible.
read_scope <- function(object, scope, direction) {
  family <- family_of_fit(object)
  own <- if (is.null(family)) {
    parse_any_formula(formula(object))
  } else {
    family$adopt(parse_terms(object$terms))
  }
  bound <- function(formula) {
    plain <- model_formula(
      revise(own, strata = NULL, absorbed = NULL),
      seq_along(own$members),
      globalenv()
    )
    given <- with_context(
      stats::as.formula(if (is.list(formula) || isS4(formula)) formula(formula) else formula),
      "argument",
      "{.arg scope} cannot be read."
    )
    while (rlang::is_call(given[[length(given)]], "|")) {
      given[[length(given)]] <- given[[length(given)]][[2]]
    }
    updated <- with_context(
      stats::update.formula(plain, given),
      "argument",
      "{.arg scope} cannot be read."
    )
    if (is.null(family)) {
      parse_any_formula(updated)
    } else {
      family$adopt(parse_terms(formula_terms(updated, NULL)))
    }
  }
  if (is.list(scope) && is.null(scope[["lower"]]) && is.null(scope[["upper"]])) {
    warn(
      "scope",
      c(
        "{.arg scope} names no bounds, so no term can be added.",
        i = "Write {.code scope = list(lower = ~ 1, upper = ~ a + b)}."
      )
    )
  }
  largest <- if (is.list(scope)) scope[["upper"]] else scope
  upper <- if (is.null(largest)) own else bound(largest)
  fixed <- c("response", "offsets", "intercept", "strata", "absorbed")
  upper[fixed] <- own[fixed]
  start <- term_keys(own)
  lower <- if (is.list(scope) && !is.null(scope[["lower"]])) term_keys(bound(scope[["lower"]]))
  if (!all(lower %in% start)) {
    fail(
      "argument",
      "The lower {.arg scope} has {quoted(setdiff(lower, start))}, which the model lacks."
    )
  }
  if (!is.null(largest) && !all(start %in% term_keys(upper))) {
    fail(
      "argument",
      "The upper {.arg scope} lacks {quoted(setdiff(start, term_keys(upper)))}, which the model
       has."
    )
  }
  if (
    length(upper$members) == length(start) &&
      direction != "backward" &&
      (direction == "forward" || length(start) == 0)
  ) {
    warn(
      "scope",
      c(
        "There are no terms to add, so the model is unchanged.",
        i = "List them in {.arg scope}, where `.` means the model's own terms. For every column,
         write {.code scope = formula(lm(y ~ ., data))}."
      )
    )
  }
  can_add <- !is.list(scope) || !is.null(largest)
  list(
    upper = upper,
    start = start,
    lower = lower,
    direction = if (!can_add && direction == "both") "backward" else direction
  )
}

run_step <- function(problem, bounds, scale, k, steps, exhaustive) {
  design <- problem$design
  family <- problem$family
  scale <- if (scale > 0) scale
  # `step()` ranks the candidates of an `lm` exactly, and guesses at those of a `glm`.
  as_step <- family$as_step
  if (is_quasi(design) && isTRUE(as_step$rounds_counts)) {
    design$likelihood$has_likelihood <- TRUE
  }
  if (is_quasi(design)) {
    tell(
      "qaic",
      "This model has no likelihood, so the search uses QAIC: deviance over the largest model's
       dispersion, plus the penalty."
    )
    as_step <- NULL
  }
  name <- if (is_quasi(design)) {
    "QAIC"
  } else if (is.null(as_step) && !is.null(scale)) {
    "Cp"
  } else {
    "AIC"
  }
  keys <- term_keys(problem$terms)
  start <- match(bounds$start, keys)
  request <- list(
    direction = bounds$direction,
    criterion = list(name = name, penalty = k, gamma = 0, scale = if (is.null(as_step)) scale),
    as_step = if (!is.null(as_step)) c(as_step, list(rows = design$size, scale = scale)),
    start = start[!is.na(start)],
    fixed = which(keys %in% bounds$lower),
    max_terms = Inf,
    max_steps = max(0, ceiling(steps)),
    caps_rank = FALSE,
    min_improvement = 0,
    exhaustive = exhaustive
  )
  run <- if (family$is_refitted) {
    search_hosted(request, problem, refit_judge(problem, request$criterion))
  } else {
    run_job("path", design, request)
  }
  # Unlike `AIC()`, `step()` does not count theta.
  run$visits$value <- run$visits$value - 2 * family$estimates_shape
  run$considered$value <- run$considered$value - 2 * family$estimates_shape
  revise(
    run,
    health = report_health(name_health(run$health, design$labels)),
    scale = run$scale %||% scale,
    name = name,
    start = request$start,
    problem = problem
  )
}

# The formula at each step. `update()` orders the variables of an interaction by the formula before
# it, so with interactions every step is taken. Otherwise only the ends are needed, unless `every`.
step_formulas <- function(first, run, every) {
  terms <- term_expressions(run$problem$terms, run$visits$term[-1])
  move <- function(right, i) call(if (run$visits$is_drop[[i]]) "-" else "+", right, terms[[i - 1]])
  apply_moves <- function(formula, moves) {
    change <- structure(call("~", Reduce(move, moves, quote(.))), class = "formula")
    stats::update.formula(formula, change)
  }
  moves <- seq_along(run$visits$term)[-1]
  if (length(moves) == 0) {
    return(list(first))
  }
  if (every || any(lengths(run$problem$terms$members) > 1)) {
    return(Reduce(apply_moves, moves, first, accumulate = TRUE))
  }
  c(list(first), vector("list", length(moves) - 1), list(apply_moves(first, moves)))
}
