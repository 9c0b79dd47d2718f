#' Exact best subsets
#'
#' `vs_subsets()` finds the best models of each size, or overall, among all those that respect the
#' hierarchy. `vs_best()` finds the one best model under each of several criteria.
#'
#' Both are exact for the criterion given. Branch and bound proves that most models cannot win,
#' without fitting them. Ties go to the smaller model, and then to the one with earlier terms. A
#' finished search gives the same result on any number of threads.
#'
#' @section How many terms are practical:
#' With 1,000 rows and two cores, a minute is usually enough for the best model by BIC among about
#' 100 uncorrelated terms, or 75 that are strongly correlated (0.9 between neighbours). For the best
#' of every size, it is about 85 and 65. PRESS, GLMs and data with many factors reach about 40. The
#' time varies a hundredfold between data sets, so set `time_limit` near these sizes.
#'
#' Nothing bounds a measure of accuracy, such as `"MSE"` or `"F1"`. Every model is then fitted in
#' every fold, up to a limit of 65,536 models, or 16 free terms.
#'
#' With more columns than rows nothing bounds the search, so set `max_terms`: every model up to
#' that size is then scored.
#'
#' @inheritParams vs_forward
#' @inheritParams varselr-models
#' @inheritSection vs_criteria Criteria
#' @param criterion For `vs_subsets()`, any string that [vs_forward()] takes but `"p"`. For
#'   `vs_best()`, one or more. For a GLM its default is `c("AIC", "BIC")`, or for Gamma and
#'   inverse Gaussian models `c("QAIC", "QBIC")`.
#' @param nbest A whole number: the models to keep of each size, or overall. `Inf` lists every
#'   model, with its PRESS. A table too large for `options(varselr.max_memory)` is refused at once.
#' @param by `"size"` or `"overall"`, which is faster.
#' @param max_terms A whole number: the most terms in a model.
#' @param target A number. The chosen model is then the smallest whose criterion is this good.
#' @param time_limit A number of seconds. On reaching it, the search warns and returns the best
#'   models so far, with a column `proven` of `FALSE`. They are no worse than the stepwise searches' choices. The warning says by how much an unexplored
#'   model could be better.
#' @returns A [selection][vs_terms]. Its methods answer for the chosen model, or take `n_terms =`
#'   (`vs_subsets()`) or `criterion =` (`vs_best()`) for another.
#'
#'   `vs_subsets()` has a row for each model: `n_terms`, `n_params`, `model`, `rss` (`deviance` for
#'   a GLM), `r2`, `adj_r2`, `aic`, `bic`, `cp`, `press` (where it was computed) and `value`, the
#'   criterion. The chosen model has the best `value`.
#'
#'   `vs_best()` has a row for each criterion: `criterion`, `value`, `n_terms` and `model`. The
#'   chosen model is the first.
#' @seealso [plot.vs_subsets()]
#' @examples
#' subsets <- vs_subsets(mpg ~ ., mtcars, criterion = "BIC")
#' subsets
#' vs_model(subsets, n_terms = 2)
#' vs_best(mpg ~ ., mtcars)
#' @export
vs_subsets <- function(
  formula,
  data = NULL,
  ...,
  criterion = NULL,
  nbest = 1,
  by = c("size", "overall"),
  include = NULL,
  exclude = NULL,
  max_terms = NULL,
  target = NULL,
  time_limit = Inf,
  k = NULL,
  gamma = 1,
  sigma2 = NULL,
  validation = 10,
  threshold = 0.5,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  check_number(nbest, min = 1, whole = TRUE, infinite = TRUE)
  check_number(target, null = TRUE)
  by <- check_choice(by, c("size", "overall"))
  if (!is.null(target) && by == "overall") {
    fail("argument", "{.arg target} chooses among sizes, so it needs {.code by = \"size\"}.")
  }
  input <- subsets_input(environment())
  criterion <- read_criterion(criterion %||% default_criterion(input), k, gamma, sigma2)
  refuse_unused_settings(environment(), criterion$name)
  is_linear <- is.null(input$design$glm)
  reported <- c(aic = "AIC", bic = "BIC", if (is_linear) c(adj_r2 = "adjR2", cp = "Cp"))
  arguments <- list(
    criteria = list(criterion),
    include = input$design$labels[input$include],
    nbest = nbest,
    by = by,
    max_terms = max_terms,
    target = target,
    time_limit = time_limit,
    validation = plan_validation(environment(), list(criterion), input)
  )
  found <- run_subsets(input, arguments, reported)
  ranking <- found$rankings[[1]]

  other <- function(name) {
    if (name %in% names(reported)) {
      ranking$reported[[match(name, names(reported))]]
    } else {
      rep(NA_real_, length(ranking$value))
    }
  }
  columns <- list(
    n_terms = ranking$n_terms,
    n_params = ranking$rank,
    model = ranking$model,
    rss = ranking$deviance,
    r2 = 1 - ranking$deviance / found$null_deviance,
    adj_r2 = other("adj_r2"),
    aic = other("aic"),
    bic = other("bic"),
    cp = other("cp"),
    press = if (
      is_linear &&
        !is_summarised(input$spec) &&
        (criterion$name == "PRESS" || nbest == Inf && is.null(arguments$validation))
    ) {
      ranking$press
    },
    value = ranking$value
  )
  names(columns)[[4]] <- deviance_name(input$spec$family)
  models <- featured_models(ranking, input$design$labels)
  new_subsets(
    columns,
    "vs_subsets",
    input,
    arguments,
    found,
    models,
    choose_subset(models, target, criterion$name)
  )
}

#' @rdname vs_subsets
#' @export
vs_best <- function(
  formula,
  data = NULL,
  ...,
  criterion = c("AIC", "BIC", "Cp", "PRESS"),
  include = NULL,
  exclude = NULL,
  max_terms = NULL,
  time_limit = Inf,
  gamma = 1,
  sigma2 = NULL,
  validation = 10,
  threshold = 0.5,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  if (!is.character(criterion) || length(criterion) == 0) {
    fail("argument", "{.arg criterion} must name one or more criteria.")
  }
  criteria <- lapply(unname(criterion), read_criterion, gamma = gamma, sigma2 = sigma2)
  input <- subsets_input(environment())
  if (missing(criterion) && !is.null(input$design$glm)) {
    names <- if (default_criterion(input) == "QAIC") c("QAIC", "QBIC") else c("AIC", "BIC")
    criteria <- lapply(names, read_criterion, gamma = gamma, sigma2 = sigma2)
  } else if (missing(criterion) && is_summarised(input$spec)) {
    criteria <- criteria[1:3]
  }
  names <- vapply(criteria, `[[`, "", "name")
  refuse_unused_settings(environment(), names)
  if (!any(vapply(names, uses_scale, NA, input$design))) {
    criterion_request(criteria[[1]], input$design)
  }
  criteria <- lapply(criteria, function(own) {
    replace(own, "sigma2", list(if (uses_scale(own$name, input$design)) sigma2))
  })
  arguments <- list(
    criteria = criteria,
    include = input$design$labels[input$include],
    nbest = 1,
    by = "overall",
    max_terms = max_terms,
    time_limit = time_limit,
    validation = plan_validation(environment(), criteria, input)
  )
  found <- run_subsets(input, arguments, character())
  models <- lapply(found$rankings, function(ranking) {
    featured_models(ranking, input$design$labels)[[1]]
  })
  columns <- list(
    criterion = vapply(found$requests, `[[`, "", "name"),
    value = vapply(models, `[[`, 1, "value"),
    n_terms = model_sizes(models),
    model = vapply(models, function(model) model_label(model$terms), "")
  )
  new_subsets(columns, "vs_best", input, arguments, found, models, models[[1]])
}

subsets_input <- function(frame) {
  check_number(
    frame$max_terms,
    min = 0,
    whole = TRUE,
    null = TRUE,
    infinite = TRUE,
    arg = "max_terms"
  )
  check_number(frame$time_limit, min = 0, infinite = TRUE, arg = "time_limit")
  input <- selection_input(frame)
  check_size(input$include, frame$max_terms)
  if (isTRUE(input$spec$family$estimates_theta)) {
    fail(
      "unsupported",
      c(
        "An exact search needs one theta for all models.",
        i = "Give a formula and {.code family = MASS::negative.binomial(theta)}."
      )
    )
  }
  terms <- length(input$design$labels)
  if (
    is.null(frame$max_terms) &&
      frame$time_limit == Inf &&
      terms > 25 &&
      terms >= row_count(input$spec)
  ) {
    fail(
      "argument",
      c(
        "With {terms} candidates and {row_count(input$spec)} rows, nothing bounds the search, and
         it would not end.",
        i = "Set a small {.arg max_terms}, or use {.fn vs_forward}."
      )
    )
  }
  input
}

run_subsets <- function(input, arguments, reported) {
  design <- input$design
  requests <- lapply(arguments$criteria, criterion_request, design)
  names <- vapply(requests, `[[`, "", "name")
  if ("p" %in% names) {
    fail("argument", "P-values judge moves, not models. Use them in {.fn vs_stepwise}.")
  }
  deadline <- proc.time()[["elapsed"]] + arguments$time_limit
  search <- function(which) {
    request <- subsets_request(input, arguments, which)
    request$reported <- lapply(
      unname(reported),
      plain_request,
      design,
      arguments$criteria[[1]]$sigma2
    )
    request$time_limit <- max(0, deadline - proc.time()[["elapsed"]])
    run_job("subsets", design, request)
  }
  # Each measure of accuracy needs a call of its own. The other criteria share one.
  groups <- c(list(which(!names %in% accuracy_names)), which(names %in% accuracy_names))
  groups <- groups[lengths(groups) > 0]
  found <- lapply(groups, search)
  rankings <- do.call(c, lapply(found, `[[`, "rankings"))[match(seq_along(names), unlist(groups))]
  list(rankings = rankings, null_deviance = found[[1]]$null_deviance, requests = requests)
}

# `which` are the criteria to search by. By default it is the one that chooses.
subsets_request <- function(input, arguments, which = 1) {
  searched <- lapply(arguments$criteria[which], criterion_request, input$design)
  list(
    searched = searched,
    reported = list(),
    labels = enc2utf8(input$design$labels),
    nbest = arguments$nbest,
    by_size = arguments$by == "size",
    fixed = input$include,
    max_terms = arguments$max_terms %||% Inf,
    time_limit = arguments$time_limit,
    validation = validation_request(arguments$validation, searched[[1]]$name, input)
  )
}
