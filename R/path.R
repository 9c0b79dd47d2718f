#' Forward, backward and stepwise selection
#'
#' Each search changes one term at a time, taking the move that most improves the criterion, until
#' none does. `vs_forward()` only adds terms, `vs_backward()` only drops them, and `vs_stepwise()`
#' does both.
#'
#' A term that adds nothing to the rank is dropped at once and never added. Ties go to the current
#' model, then to drops, then to the earlier term. No search returns to a model that it has left.
#'
#' In a GLM most candidates are ruled out by a proven bound on their deviance, without a fit. The
#' moves are those that fitting them all would give. `trace = TRUE` and [vs_candidates()] fit them
#' all, and so take longer.
#'
#' @section P-values:
#' `criterion = "p"` tests each move: by the likelihood ratio for
#' binomial, Poisson and negative binomial models, and otherwise by an F test on the larger model's
#' Pearson dispersion, as [anova.glm()] does. Moves are
#' ranked by log p, so tiny p-values stay distinct. A stepwise search makes every drop that is due
#' before it adds a term. A path's `value` is the p-value of its move.
#'
#' @section Accuracy:
#' `"MSE"`, `"MAE"` and `"deviance"` are weighted means over the predicted rows. `"precision"`,
#' `"recall"` and `"F1"` pool those rows' counts, are 0 where undefined (see [vs_metrics()]), and
#' are better when larger. Folds are drawn once from R's generator, stratified for a binomial
#' response. Spline knots come from all the rows. A level that a fold's training rows lack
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
#'   `"recall"` or `"F1"`. The default is `"AIC"`, or for a Gamma or inverse Gaussian model `"QAIC"`.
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
#' @seealso [vs_candidates()], [plot.vs_path()], and [vs_step()] for a drop-in for [step()].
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
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  select_by_steps(environment(), "forward")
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
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  select_by_steps(environment(), "backward")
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
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  rule <- check_choice(rule, c("best", "alternate"))
  select_by_steps(environment(), if (rule == "best") "both" else "alternate")
}

select_by_steps <- function(frame, direction) {
  check_number(
    frame$max_terms,
    min = 0,
    whole = TRUE,
    null = TRUE,
    infinite = TRUE,
    arg = "max_terms"
  )
  check_number(frame$target, null = TRUE, arg = "target")
  check_number(frame$min_improvement, min = 0, arg = "min_improvement")
  check_flag(frame$trace, arg = "trace")
  input <- selection_input(frame)
  criterion <- read_criterion(
    frame$criterion %||% default_criterion(input),
    frame$k,
    frame$gamma,
    frame$sigma2
  )
  refuse_unused_settings(frame, criterion$name, direction)
  if (criterion$name == "p") {
    criterion <- c(criterion, read_p_rule(frame, direction))
    # As in SAS and SPSS, terms that no longer earn their place go before another enters.
    direction <- if (direction == "both") "alternate" else direction
  }
  labels <- input$design$labels
  from <- if (!is.null(frame$from)) {
    match_terms(input$spec, frame$from, "from")
  } else if (direction == "backward" || (direction != "forward" && inherits(frame$formula, "lm"))) {
    seq_along(labels)
  }
  start <- if (length(from) == length(labels)) {
    sort(from)
  } else {
    as_model(input$spec, union(input$include, from))
  }
  check_size(if (direction == "forward") start else input$include, frame$max_terms)
  arguments <- list(
    direction = direction,
    criterion = criterion,
    start = labels[start],
    starts_full = !is.null(from) && length(from) == length(labels),
    include = labels[input$include],
    max_terms = frame$max_terms,
    target = frame$target,
    min_improvement = frame$min_improvement,
    validation = plan_validation(frame, list(criterion), input)
  )
  result <- run_path(input, arguments, exhaustive = frame$trace)
  path <- new_path(result, input, arguments)
  if (frame$trace) {
    print_trace(path)
  }
  tell_overdispersion(input, result)
  if (result$stop == "max_rank") {
    tell("max_terms", "{stop_reason(path)}")
  }
  if (result$visits$one_sided[[nrow(path)]]) {
    tell_one_class()
  }
  path
}

tell_overdispersion <- function(input, result) {
  name <- input$spec$family$name
  design <- input$design
  is_binary <- is_binomial(design) && is_whole(design$response)
  trusts_variance <- is.null(result$scale) && !result$request$name %in% accuracy_names
  if (!isTRUE(name %in% c("poisson", "binomial")) || is_binary || !trusts_variance) {
    return(invisible())
  }
  cases <- if (is_whole(design$response)) max(sum(design$weights), design$size) else design$size
  df <- cases - utils::tail(result$visits$rank, 1)
  if (df > 0 && result$pearson > 1.5 * df && stats::pchisq(result$pearson, df) > 0.9999) {
    tell(
      "overdispersion",
      c(
        "The counts vary {signif(result$pearson / df, 2)} times as much as the {name} family
         allows, so {result$request$name} lets noise in.",
        i = "{.code family = quasi{name}()} allows for that."
      )
    )
  }
}

read_p_rule <- function(frame, direction) {
  check_number(frame$p_enter, min = 0, max = 1, arg = "p_enter")
  check_number(frame$p_remove, min = 0, max = 1, arg = "p_remove")
  if (!is.null(frame$target) || frame$min_improvement > 0) {
    fail(
      "argument",
      "With {.code criterion = \"p\"}, use {.arg p_enter} and {.arg p_remove}, not {.arg target}
       or {.arg min_improvement}."
    )
  }
  if (frame$p_enter > frame$p_remove && direction %in% c("both", "alternate")) {
    fail(
      "argument",
      "{.arg p_enter} must not exceed {.arg p_remove}, or a term could leave as soon as it entered."
    )
  }
  list(p_enter = frame$p_enter, p_remove = frame$p_remove)
}

check_size <- function(required, max_terms) {
  if (length(required) > (max_terms %||% Inf)) {
    fail(
      "argument",
      "{.arg max_terms} is {max_terms}, but the model must have {length(required)} term{?s}."
    )
  }
}

run_path <- function(input, arguments, exhaustive) {
  request <- path_request(input, arguments, exhaustive)
  c(run_job("path", input$design, request), list(request = request$criterion))
}

path_request <- function(input, arguments, exhaustive = FALSE) {
  design <- input$design
  criterion <- criterion_request(arguments$criterion, design)
  list(
    direction = arguments$direction,
    criterion = criterion,
    start = match(arguments$start, design$labels),
    fixed = match(arguments$include, design$labels),
    max_terms = arguments$max_terms %||% Inf,
    max_steps = Inf,
    caps_rank = is.null(arguments$max_terms),
    target = arguments$target,
    validation = validation_request(arguments$validation, criterion$name, input),
    min_improvement = arguments$min_improvement,
    exhaustive = exhaustive
  )
}

new_path <- function(result, input, arguments) {
  visits <- result$visits
  labels <- input$design$labels
  last <- length(visits$term)
  columns <- list(
    step = seq_len(last) - 1L,
    action = c("start", c("add", "drop")[visits$is_drop[-1] + 1]),
    term = labels[visits$term],
    df = c(NA, abs(visits$rank[-1] - visits$rank[-last])),
    n_params = visits$rank,
    rss = visits$deviance,
    value = visits$value
  )
  names(columns)[[6]] <- deviance_name(input$spec$family)
  stage <- list(
    kind = "path",
    arguments = arguments,
    terms = labels[result$terms],
    request = result$request,
    scale = result$scale,
    stop = result$stop,
    max_rank = result$max_rank,
    visits = visits,
    considered = result$considered
  )
  health <- c(report_health(result$health, labels), list(theta = result$health$theta))
  new_selection(
    columns,
    "vs_path",
    input,
    stage,
    list(rank = visits$rank[[last]], deviance = visits$deviance[[last]], health = health)
  )
}
