#' Forward, backward and stepwise selection
#'
#' Each search changes one term at a time, taking the move that most improves the criterion, until
#' none does. `vs_forward()` only adds terms, `vs_backward()` only drops them, and `vs_stepwise()`
#' does both.
#'
#' A term that adds nothing to the rank is dropped at once and never added. Ties go to the current
#' model, then to drops, then to the earlier term. No search returns to a model that it has left.
#'
#' In a GLM, Cox, ordinal or multinomial model, most candidates are ruled out by a proven bound. The
#' moves are those that fitting them all would give. `trace = TRUE` and [vs_candidates()] fit them
#' all, and so take longer.
#'
#' @section P-values:
#' `criterion = "p"` tests each move: by the likelihood ratio for
#' a model with no dispersion to estimate, and otherwise by an F test on the larger model's
#' Pearson dispersion, as [anova.glm()] does. Moves are
#' ranked by log p, so tiny p-values stay distinct. A stepwise search makes every drop that is due
#' before it adds a term. A path's `value` is the p-value of its move.
#'
#' @section Accuracy:
#' `"MSE"`, `"MAE"`, `"Brier"` and `"deviance"` are weighted means over the predicted rows. `"AUC"`
#' pools the pairs within each fold. `"precision"`,
#' `"recall"` and `"F1"` pool those rows' counts, are 0 where undefined (see [vs_metrics()]), and
#' are better when larger. Folds are drawn once from R's generator, stratified by event or
#' class. Spline knots come from all the rows. A level that a fold's training rows lack
#' is scored as their most frequent one. The search itself tunes the
#' measure, so the chosen model's value is optimistic.
#'
#' While a model puts every row in one class, a term that leaves the score unchanged is added if
#' it lowers AIC. A message says so if the search ends that way.
#'
#' @inheritParams varselr-models
#' @inheritSection vs_criteria Criteria
#' @param criterion A string, in any letter case: `"AIC"`, `"BIC"`, `"Cp"`, `"PRESS"`, `"AICc"`,
#'   `"EBIC"`, `"adjR2"`, `"QAIC"`, `"QBIC"`, `"p"`, `"MSE"`, `"MAE"`, `"deviance"`, `"precision"`,
#'   `"recall"`, `"F1"`, `"AUC"` or `"Brier"`. The default is `"AIC"`, or for a Gamma or inverse
#'   Gaussian model `"QAIC"`. See [varselr-models] for overdispersed counts.
#' @param p_enter,p_remove Numbers: a term enters if its p-value is under the first, and leaves if
#'   it is over the second.
#' @param validation Where accuracy is measured: a number of folds, a fold id for each row, a data
#'   frame of held-out rows, or `"training"`.
#' @param threshold A number: an event is predicted when its probability exceeds this.
#' @param include Terms that are always in the model, with their margins: labels or a one-sided
#'   formula.
#' @param exclude Terms that are never considered, nor are their interactions.
#' @param from The terms to start from. By default, `vs_backward()` starts from all the candidates
#'   and `vs_forward()` from `include`. `vs_stepwise()` starts from a fitted model's terms if given
#'   one, and otherwise from `include`.
#' @param signs `"+"` or `"-"`, named by terms of one coefficient, which may not have the other
#'   sign. A search drops such a term at once, and makes no move that would turn it.
#' @param max_terms The most terms in the model: a whole number. A larger start is cut down to it.
#'   By default there is no limit, unless the full model would leave fewer than 3, or a tenth, of
#'   the `n` rows as residual degrees of freedom. Additions then stop at `n / log(n)` coefficients.
#' @param target A number. Adding stops once the criterion is this good, and dropping goes on while
#'   it stays this good.
#' @param min_improvement A number. A term is added only if it gains more than this, and is
#'   dropped if losing it costs less.
#' @param k A number: the penalty for each coefficient in AIC, QAIC or Cp, in place of 2.
#' @param gamma A number: the weight of EBIC's extra penalty.
#' @param sigma2 A number: the variance that scales Cp, or the dispersion that scales QAIC. By
#'   default, that of the model with all the candidates.
#' @param trace `TRUE` prints each round's candidates, the move, and why the search stopped.
#' @param rule `"best"` takes the best of all additions and drops, as `step(direction = "both")`
#'   does. `"alternate"` adds one term, and then drops all that no longer earn their place.
#' @returns A [selection][vs_terms]: a data frame with a row for each step, from step 0.
#'   * `step`, `action` (`"start"`, `"add"` or `"drop"`) and `term`.
#'   * `df`: the coefficients gained or lost. `n_params`: those in the model.
#'   * `rss`, or `deviance` for a GLM, and `value`, the criterion.
#' @seealso [vs_candidates()], [plot.vs_path()], and [vs_step()] for a drop-in for [stats::step()].
#' @examples
#' vs_forward(mpg ~ ., mtcars)
#' vs_backward(mpg ~ wt + hp + qsec + drat, mtcars, criterion = "BIC", trace = TRUE)
#' vs_stepwise(breaks ~ wool * tension, warpbreaks, family = poisson())
#' @export
vs_forward <- function(
  formula,
  data = NULL,
  ...,
  criterion = NULL,
  include = NULL,
  exclude = NULL,
  from = NULL,
  signs = NULL,
  max_terms = NULL,
  target = NULL,
  min_improvement = 0,
  k = NULL,
  gamma = 1,
  sigma2 = NULL,
  p_enter = 0.05,
  p_remove = 0.1,
  validation = 10,
  threshold = 0.5,
  trace = FALSE,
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
  select_by_steps(read_arguments(), "forward")
}

#' @rdname vs_forward
#' @export
vs_backward <- function(
  formula,
  data = NULL,
  ...,
  criterion = NULL,
  include = NULL,
  exclude = NULL,
  from = NULL,
  signs = NULL,
  max_terms = NULL,
  target = NULL,
  min_improvement = 0,
  k = NULL,
  gamma = 1,
  sigma2 = NULL,
  p_enter = 0.05,
  p_remove = 0.1,
  validation = 10,
  threshold = 0.5,
  trace = FALSE,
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
  select_by_steps(read_arguments(), "backward")
}

#' @rdname vs_forward
#' @export
vs_stepwise <- function(
  formula,
  data = NULL,
  ...,
  rule = c("best", "alternate"),
  criterion = NULL,
  include = NULL,
  exclude = NULL,
  from = NULL,
  signs = NULL,
  max_terms = NULL,
  target = NULL,
  min_improvement = 0,
  k = NULL,
  gamma = 1,
  sigma2 = NULL,
  p_enter = 0.05,
  p_remove = 0.1,
  validation = 10,
  threshold = 0.5,
  trace = FALSE,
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
  select_by_steps(
    arguments,
    if (check_choice(rule, c("best", "alternate")) == "best") "both" else "alternate"
  )
}

select_by_steps <- function(arguments, direction) {
  check_number(arguments$target, null = TRUE, arg = "target")
  check_number(arguments$min_improvement, min = 0, arg = "min_improvement")
  check_flag(arguments$trace, arg = "trace")
  input <- selection_input(revise(arguments, takes_hosted = TRUE))
  problem <- input$problem
  labels <- problem$design$labels
  criterion <- read_criterion(
    path_criterion(arguments$criterion, problem),
    arguments$k,
    arguments$gamma,
    arguments$sigma2
  )
  refuse_unused_settings(arguments, criterion$name, direction)
  if (criterion$name == "p") {
    criterion <- c(criterion, read_p_rule(arguments, direction))
    # As in SAS and SPSS, terms that no longer earn their place go before another enters.
    direction <- if (direction == "both") "alternate" else direction
  }
  from <- if (!is.null(arguments$from)) {
    match_terms(problem$terms, arguments$from, "from")
  } else if (direction == "backward" || (direction != "forward" && is_fit(arguments$formula))) {
    seq_along(labels)
  }
  starts_full <- !is.null(from) && length(from) == length(labels)
  start <- if (starts_full) {
    seq_along(labels)
  } else {
    as_model(problem$terms, union(input$include, from))
  }
  check_max_terms(arguments$max_terms, if (direction == "forward") start else input$include)
  settings <- c(
    list(
      direction = direction,
      start = labels[start],
      starts_full = starts_full,
      include = labels[input$include]
    ),
    arguments[c("max_terms", "target", "min_improvement")],
    list(
      validation = plan_validation(arguments, list(criterion), problem),
      signs = read_signs(arguments$signs, input)
    )
  )
  stage_for <- function(criteria) {
    new_stage(
      c(if (is_hosted(problem)) "hosted", "path"),
      list(arguments = c(settings, list(criterion = criteria[[1]])))
    )
  }
  is_flexible <- is.null(arguments$criterion) || criterion$name == "p"
  done <- run_by_criteria(
    stage_for,
    list(criterion),
    input,
    is_flexible,
    exhaustive = arguments$trace
  )
  path <- new_path(done$stage, done$run, input)
  if (arguments$trace) {
    print_trace(path)
  }
  if (done$run$result$stop == "max_rank") {
    tell("max_terms", "{stop_reason(path)}")
  }
  if (done$run$result$visits$one_sided[[nrow(path)]]) {
    tell_one_class()
  }
  path
}

path_criterion <- function(name, problem) {
  if (!is_hosted(problem)) {
    return(name %||% default_criterion(problem))
  }
  choices <- if (problem$family$is_refitted) c("AIC", "BIC", "p") else "p"
  name <- check_choice(name %||% choices[[1]], criterion_names, "criterion")
  if (!name %in% choices) {
    fail(
      "argument",
      "A search of {hosted_words(problem)} has no criterion {name}. Use {.or {.val {choices}}}."
    )
  }
  name
}

read_p_rule <- function(arguments, direction) {
  check_number(arguments$p_enter, min = 0, max = 1, arg = "p_enter")
  check_number(arguments$p_remove, min = 0, max = 1, arg = "p_remove")
  if (!is.null(arguments$target) || arguments$min_improvement > 0) {
    fail(
      "argument",
      "With {.code criterion = \"p\"}, use {.arg p_enter} and {.arg p_remove}, not {.arg target}
       or {.arg min_improvement}."
    )
  }
  if (arguments$p_enter > arguments$p_remove && direction %in% c("both", "alternate")) {
    fail(
      "argument",
      "{.arg p_enter} must not exceed {.arg p_remove}, or a term could leave as soon as it entered."
    )
  }
  list(p_enter = arguments$p_enter, p_remove = arguments$p_remove)
}

#' @export
run_stage.vs_path_stage <- function(stage, runs) {
  call_for <- function(run) {
    design <- searched_design(run$problem, stage$arguments$validation)
    if (isTRUE(stage$arguments$criterion$is_dispersed)) {
      design$likelihood$has_dispersion <- TRUE
    }
    list(design = design, request = path_request(stage$arguments, run))
  }
  run_in_engine(runs, "path", call_for, function(run, result) {
    revise(run, terms = run$problem$design$labels[result$terms], estimates = result$model)
  })
}

path_request <- function(arguments, run) {
  labels <- run$problem$design$labels
  criterion <- criterion_request(arguments$criterion, run$problem)
  from <- match(arguments$start, labels, nomatch = 0)
  list(
    direction = arguments$direction,
    criterion = criterion,
    start = if (arguments$starts_full) {
      seq_along(labels)
    } else {
      as_model(run$problem$terms, unique(c(run$include, from[from > 0])))
    },
    fixed = run$include,
    signs = if (length(arguments[["signs"]]) > 0) signs_of(arguments$signs, labels),
    max_terms = arguments$max_terms %||% Inf,
    max_steps = Inf,
    caps_rank = is.null(arguments$max_terms),
    target = arguments$target,
    validation = validation_of_run(arguments$validation, criterion$name, run),
    min_improvement = arguments$min_improvement,
    exhaustive = isTRUE(run$exhaustive),
    estimates = run$wants_model
  )
}

# The terms that a forward search by AIC chooses.
forward_shortlist <- function(problem, include) {
  design <- problem$design
  sigma2 <- if (is_quasi(design)) {
    assess_model(narrow(problem, design$labels[include])$design)$dispersion
  }
  arguments <- list(
    direction = "forward",
    criterion = read_criterion("AIC", sigma2 = sigma2),
    starts_full = FALSE,
    min_improvement = 0
  )
  run_once(
    new_stage("path", list(arguments = arguments)),
    list(problem = problem, include = include)
  )$terms
}

new_path <- function(stage, run, input) {
  result <- run$result
  visits <- result$visits
  labels <- input$problem$design$labels
  last <- length(visits$term)
  columns <- list(
    step = seq_len(last) - 1L,
    action = c("start", c("add", "drop")[visits$is_drop[-1] + 1]),
    term = labels[visits$term],
    df = c(NA, abs(visits$rank[-1] - visits$rank[-last])),
    n_params = visits$rank,
    loss = visits$deviance,
    value = visits$value
  )
  names(columns)[[6]] <- input$problem$family$loss
  stage <- revise(
    stage,
    terms = run$terms,
    request = run$call$request$criterion,
    scale = result$scale,
    stop = result$stop,
    max_rank = result$max_rank,
    visits = visits,
    considered = result$considered,
    contrary = result$contrary,
    health = report_health(name_health(result$health, labels))
  )
  problem <- input$problem
  if (problem$family$is_refitted) {
    # Such rows have no terms to learn from.
    input$earlier <- input$earlier %||% list(problem = store_problem(problem))
    return(new_selection(columns, c("vs_refitted", "vs_path"), input, stage, NULL))
  }
  if (is_hosted(problem)) {
    model <- pool_fits(imputed_problems(problem), run$terms)$model
    return(new_selection(
      columns,
      c("vs_pooled", "vs_path"),
      input,
      revise(stage, health = report_health(model$health)),
      model
    ))
  }
  new_selection(columns, "vs_path", input, stage, model_of(problem, run$terms, run$estimates))
}

#' @export
stage_room.vs_path_stage <- function(stage) {
  needs_scale <- !is.null(stage[["scale"]]) && is.null(stage$arguments$criterion$sigma2)
  if (needs_scale || stage$arguments$starts_full) 1 else Inf
}
