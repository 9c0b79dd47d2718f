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
#' time varies a hundredfold between data sets, so set `time_limit` near these sizes. On
#' `modeldata::ames`, the first 50 terms take 3 seconds, and a minute does not prove all 73.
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
#'   models so far, with a column `proven` of `FALSE`. They are no worse than the stepwise searches'
#'   choices. The warning says by how much an unexplored model could be better.
#' @returns A [selection][vs_terms]. Its methods answer for the chosen model, or for another take
#'   `size =` and `rank =` (`vs_subsets()`) or `criterion =` (`vs_best()`).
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
#' vs_model(subsets, size = 2)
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
  ties = NULL,
  group = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  arguments <- read_arguments()
  check_number(nbest, min = 1, whole = TRUE, infinite = TRUE)
  check_number(target, null = TRUE)
  arguments$by <- check_choice(by, c("size", "overall"))
  if (!is.null(target) && arguments$by == "overall") {
    fail("argument", "{.arg target} chooses among sizes, so it needs {.code by = \"size\"}.")
  }
  input <- subsets_input(arguments)
  problem <- input$problem
  criterion <- read_criterion(criterion %||% default_criterion(problem), k, gamma, sigma2)
  is_linear <- problem$family$is_linear
  reported <- c(aic = "AIC", bic = "BIC", if (is_linear) c(adj_r2 = "adjR2", cp = "Cp"))
  done <- search_subsets(arguments, list(criterion), input, is.null(arguments$criterion), reported)
  ranking <- done$run$rankings[[1]]
  other <- function(name) {
    ranking$reported[match(name, names(reported))][[1]] %||% rep(NA_real_, length(ranking$value))
  }
  has_press <- criterion$name == "PRESS" || nbest == Inf && is.null(done$stage$arguments$validation)
  columns <- list(
    n_terms = ranking$n_terms,
    n_params = ranking$rank,
    model = ranking$model,
    loss = ranking$deviance,
    r2 = 1 - ranking$deviance / done$run$result$null_deviance,
    adj_r2 = other("adj_r2"),
    aic = other("aic"),
    bic = other("bic"),
    cp = other("cp"),
    press = if (is_linear && has_cases(problem$rows) && has_press) ranking$press,
    value = ranking$value
  )
  names(columns)[[4]] <- problem$family$loss
  new_subsets(columns, "vs_subsets", input, done, done$run$models)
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
  ties = NULL,
  group = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  arguments <- revise(read_arguments(), nbest = 1, by = "overall")
  if (!is.character(criterion) || length(criterion) == 0) {
    fail("argument", "{.arg criterion} must name one or more criteria.")
  }
  input <- subsets_input(arguments)
  problem <- input$problem
  is_default <- missing(criterion)
  if (is_default && !problem$family$is_linear) {
    criterion <- if (default_criterion(problem) == "QAIC") c("QAIC", "QBIC") else c("AIC", "BIC")
  } else if (is_default && !has_cases(problem$rows)) {
    criterion <- setdiff(criterion, "PRESS")
  }
  criteria <- lapply(unname(criterion), read_criterion, gamma = gamma, sigma2 = sigma2)
  is_scaled <- vapply(criteria, function(own) uses_scale(own$name, problem$design), NA)
  if (any(is_scaled)) {
    criteria[!is_scaled] <- lapply(criteria[!is_scaled], revise, sigma2 = NULL)
  }
  done <- search_subsets(arguments, criteria, input, is_default)
  models <- lapply(done$run$rankings, function(own) {
    featured_models(own, problem$design$labels)[[1]]
  })
  columns <- list(
    criterion = vapply(done$run$requests, `[[`, "", "name"),
    value = vapply(models, `[[`, 1, "value"),
    n_terms = model_sizes(models),
    model = vapply(models, function(model) model_label(model$terms), "")
  )
  new_subsets(columns, "vs_best", input, done, models)
}

subsets_input <- function(arguments) {
  check_number(arguments$time_limit, min = 0, infinite = TRUE, arg = "time_limit")
  input <- selection_input(arguments)
  check_max_terms(arguments$max_terms, input$include)
  if (input$problem$family$estimates_shape) {
    fail(
      "unsupported",
      c(
        "An exact search needs one theta for all models.",
        i = "Give a formula and {.code family = MASS::negative.binomial(theta)}."
      )
    )
  }
  terms <- length(input$problem$design$labels)
  rows <- input$problem$design$size
  if (is.null(arguments$max_terms) && arguments$time_limit == Inf && terms > 25 && terms >= rows) {
    fail(
      "argument",
      c(
        "With {terms} candidates and {rows} rows, nothing bounds the search, and it would not end.",
        i = "Set a small {.arg max_terms}, or use {.fn vs_forward}."
      )
    )
  }
  input
}

search_subsets <- function(arguments, criteria, input, is_flexible, reported = character()) {
  names <- vapply(criteria, `[[`, "", "name")
  if ("p" %in% names) {
    fail("argument", "P-values judge moves, not models. Use them in {.fn vs_stepwise}.")
  }
  refuse_unused_settings(arguments, names)
  settings <- c(
    arguments[c("nbest", "by", "max_terms", "time_limit")],
    list(
      target = arguments[["target"]],
      include = input$problem$design$labels[input$include],
      validation = plan_validation(arguments, criteria, input$problem)
    )
  )
  stage_for <- function(criteria) {
    new_stage("subsets", list(arguments = c(settings, list(criteria = criteria))))
  }
  run_by_criteria(stage_for, criteria, input, is_flexible, reported = unname(reported))
}

#' @export
run_stage.vs_subsets_stage <- function(stage, runs) {
  arguments <- stage$arguments
  # A repeat needs only the choice.
  is_repeat <- any(vapply(runs, function(run) !is.null(run$sample), NA))
  criteria <- if (is_repeat) arguments$criteria[1] else arguments$criteria
  # Each measure of accuracy needs a call of its own. The other criteria share one.
  is_measure <- vapply(criteria, `[[`, "", "name") %in% accuracy_names
  deadline <- proc.time()[["elapsed"]] + arguments$time_limit
  for (group in Filter(length, c(list(which(!is_measure)), which(is_measure)))) {
    call_for <- function(run) {
      searched <- lapply(criteria[group], criterion_request, run$problem)
      request <- list(
        searched = searched,
        reported = lapply(run[["reported"]], plain_request, run$problem, criteria[[1]]$sigma2),
        labels = enc2utf8(run$problem$design$labels),
        nbest = if (is_repeat) 1 else arguments$nbest,
        by_size = arguments$by == "size",
        fixed = run$include,
        max_terms = arguments$max_terms %||% Inf,
        time_limit = max(0, deadline - proc.time()[["elapsed"]]),
        validation = validation_of_run(arguments$validation, searched[[1]]$name, run)
      )
      list(design = searched_design(run$problem, arguments$validation), request = request)
    }
    runs <- run_in_engine(runs, "subsets", call_for, function(run, result) {
      run$rankings[group] <- result$rankings
      run$requests[group] <- run$call$request$searched
      run
    })
  }
  for_each_run(runs, function(run) {
    ranking <- run$rankings[[1]]
    labels <- run$problem$design$labels
    models <- featured_models(ranking, labels)
    terms <- choose_subset(models, arguments$target, criteria[[1]]$name)$terms
    estimates <- if (identical(labels[ranking$best$terms], terms)) ranking$best
    revise(
      run,
      models = models,
      terms = terms,
      estimates = estimates,
      is_doubtful = run$is_doubtful || !is.null(ranking$gap)
    )
  })
}

# The models that methods and plots can ask for, best first.
featured_models <- function(ranking, labels) {
  model <- function(row, terms) {
    list(terms = labels[terms], rank = ranking$rank[[row]], value = ranking$value[[row]])
  }
  Map(model, ranking$featured, ranking$terms)
}

model_sizes <- function(models) vapply(models, function(model) length(model$terms), 1L)

choose_subset <- function(models, target, name) {
  if (is.null(target)) {
    return(models[[1]])
  }
  meets <- Filter(
    function(model) if (is_larger_better(name)) model$value >= target else model$value <= target,
    models
  )
  if (length(meets) == 0) {
    warn("target", "No model meets the {.arg target} of {target}, so the best is chosen.")
    return(models[[1]])
  }
  meets[[which.min(model_sizes(meets))]]
}

new_subsets <- function(columns, class, input, done, models) {
  run <- done$run
  gaps <- lapply(run$rankings, `[[`, "gap")
  healths <- lapply(run$rankings, `[[`, "health")
  stage <- revise(
    done$stage,
    terms = run$terms,
    requests = run$requests,
    scales = lapply(run$rankings, `[[`, "scale"),
    models = models,
    gap = unlist(gaps)[1],
    unproven = run$requests[[which.max(lengths(gaps))]]$name
  )
  if (!is.null(stage$gap)) {
    columns$proven <- rep_len(lengths(gaps) == 0, length(columns$value))
    warn("time_limit", "{gap_note(stage)}")
  }
  worst <- healths[[which.max(vapply(healths, has_trouble, NA))]]
  stage$health <- report_health(name_health(worst, input$problem$design$labels))
  if (any(vapply(run$rankings, `[[`, NA, "one_sided"))) {
    tell_one_class()
  }
  new_selection(
    columns[lengths(columns) > 0],
    class,
    input,
    stage,
    model_of(input$problem, run$terms, run$estimates)
  )
}

#' @export
stage_room.vs_subsets_stage <- function(stage) {
  needs_scale <- !is.null(stage$scales[[1]]) && is.null(stage$arguments$criteria[[1]]$sigma2)
  if (needs_scale || is.null(stage$arguments$max_terms)) 1 else Inf
}

#' @export
stage_name.vs_subsets_stage <- function(stage) paste("subsets", stage$requests[[1]]$name)

#' @export
stage_reasons.vs_subsets_stage <- function(stage, is_kept) {
  ifelse(is_kept, "in the chosen subset", "not in the chosen subset")
}

gap_note <- function(stage) {
  paste0(
    "The search reached time_limit, so these models are not proven best",
    if (is.finite(stage$gap)) {
      paste(
        ": another could be better by up to",
        format(stage$gap, digits = 3),
        "in",
        stage$unproven
      )
    },
    "."
  )
}
