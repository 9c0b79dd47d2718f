#' Variable importance
#'
#' Ranks the terms of one model. A factor is always one term, never a set of dummy columns.
#' [vs_top()] then keeps the terms that make up most of the total.
#'
#' @section Linear models, GLMs and selections:
#' * `"spread"` is the standard deviation of the term's part of the linear predictor, over that of
#'   the response for least squares. For one column it is the absolute standardised coefficient. An
#'   interaction counts only what its margins cannot express, and they get the rest.
#' * `"coefficient"` (the default) is the same for one column. A wider term, such as a factor, keeps
#'   only the share of its variance that is beyond chance: `1 - (df - 1) / statistic`, for its
#'   chi-squared test. In a GLM its rows have their working weights, so a thin level with no events
#'   counts for little. For a lasso or ridge, both methods use the penalised coefficients as they
#'   are.
#' * `"drop"` is the rise in RSS or deviance when the term is dropped, with any interactions that
#'   contain it.
#'
#' @section Networks:
#' From nnet, from neuralnet (its repetition with the least error), or a list of weight matrices
#' with no biases, each with its inputs in rows. The first needs row names.
#' * `"weights"` (the default) divides each unit's absolute incoming weights by their sum, and
#'   multiplies the layers through. The result sums to 1.
#' * `"signed"` multiplies the raw weights. Its size is the importance, and its sign the
#'   `direction`. Sizes are added over a term's columns and over the outputs.
#'
#' Both assume inputs on one scale, and warn if standard deviations differ more than tenfold. Both
#' favour a term with many columns, so with such a term `model = "network"` defaults to
#' `"permutation"`. An nnet fitted without a formula takes its inputs' names from the `x` in its
#' call, or failing that from `data`, in order.
#'
#' @section Forests:
#' From ranger or randomForest, for regression or classification.
#' * `"permutation"` (the default) is the mean rise in a tree's error when the variable is
#'   shuffled: squared error, the rate of misclassification, or for a probability forest the squared
#'   shortfall of the true class. Trees are scored on their out-of-bag rows, for which the forest
#'   needs `keep.inbag = TRUE`. If `data` is not the training data in its original order, every
#'   tree is scored on all of it, with a warning if the trees seem to have seen it.
#' * `"conditional"` shuffles only what the other variables do not predict, so a mere proxy loses
#'   its rank. Related variables are found by forward selection, on normal scores and their
#'   squares, and on a factor's 50 commonest levels. A number's residuals, or a factor's levels,
#'   are then shuffled among rows with similar fitted values.
#' * `"gini"` is the mean decrease in impurity. It favours variables with many values.
#'
#' @section Any other model:
#' `"permutation"` is the rise in the error of `predict()` on `data` when a variable is shuffled:
#' squared error, the Brier score of probabilities, or the rate of misclassification. Predictions
#' are on the response's scale, with any offset. It works for most models that have `predict()`,
#' including mixed models, GAMs and fits from caret, parsnip, workflows, gbm and xgboost, and for
#' linear models, selections and networks. Use held-out rows where you can: a flexible model warns
#' when it recognises its training rows.
#' For a linear model, [vs_top()] then keeps the terms whose variables are all kept.
#'
#' @section Checks on a fitted model:
#' A forest's trees, as varselr reads them, must give its own predictions. Data that are found
#' through a model's call must give its fitted values. A response that the model does not record
#' must be on the scale of its predictions. Each failure is an error that says what to give.
#'
#' A fitted model takes `family` and `offset` only if it records none, and only for the regression
#' that [vs_top()] leads to. An argument that the call would ignore is an error.
#'
#' @section Fitting the model here:
#' With `model`, the terms of a formula, `lm`, `glm` or selection are given to a new model. The
#' result of [vs_top()] is then a stage that [vs_cv()] can repeat. `"forest"` uses ranger.
#' `"network"` uses nnet, with 5 units and a decay of 0.1 on standardised data, or neuralnet if
#' `model_args` has `hidden`. These find interactions themselves, so interaction terms are set
#' aside. With a log link and an offset they model the rate, weighted by exposure.
#'
#' @inheritParams vs_forward
#' @inheritParams varselr-models
#' @param object A fitted model, a list of weight matrices, a formula or a selection.
#' @param data A data frame. For a fitted model, the rows to score; by default, those that its call
#'   names.
#' @param method A string: see the sections below.
#' @param model `"linear"`, `"forest"` or `"network"`: the model to fit.
#' @param model_args A named list of arguments for [ranger::ranger()], [nnet::nnet()] or
#'   [neuralnet::neuralnet()].
#' @param times A whole number, up to 10,000: the shuffles of each variable. By default, 1 for each
#'   tree of a forest, and 10 for other models.
#' @param threshold A number from 0 to 1, for `"conditional"`. A variable is related where `1 - p`
#'   is over it, after correction for the number tried. So a larger one conditions on fewer.
#' @param response For a model that does not record its response: its name in `data`, or a one-sided
#'   formula such as `~ log(y)`, which is taken on trust.
#' @param predict_with A function of the model and a data frame, in place of [predict()]. It returns
#'   numbers, classes or probabilities.
#' @returns A data frame with a row for each term, the most important first: `term`, `importance`,
#'   its `share` of the total (a negative importance counts as 0) and the `cumulative` share.
#'   Permutation adds a standard error `se`, over trees or rows. `"coefficient"`, `"spread"` and
#'   `"signed"` add `direction`.
#' @references Strobl, Boulesteix, Kneib, Augustin and Zeileis (2008). Conditional variable
#'   importance for random forests. *BMC Bioinformatics* 9, 307.
#' @seealso [plot.vs_importance()]
#' @examples
#' vs_importance(lm(mpg ~ wt + hp + factor(cyl), mtcars))
#' @examplesIf rlang::is_installed("ranger")
#' set.seed(1)
#' forest <- ranger::ranger(Species ~ ., iris, num.trees = 100, keep.inbag = TRUE, num.threads = 1)
#' vs_importance(forest, iris, "conditional")
#' @export
vs_importance <- function(
  object,
  data = NULL,
  method = NULL,
  ...,
  model = NULL,
  model_args = list(),
  times = NULL,
  threshold = 0.95,
  response = NULL,
  predict_with = NULL,
  include = NULL,
  exclude = NULL,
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
  if (missing(object)) {
    fail("argument", "{.arg object} is missing. Give a fitted model, a formula or a selection.")
  }
  check_number(times, min = 1, max = 10000, whole = TRUE, null = TRUE)
  check_number(threshold, min = 0, max = 1)
  is_permuted <- is.null(model) && rlang::is_string(method) && tolower(method) == "permutation"
  is_own <- inherits(object, "formula") || is.character(object) || is.data.frame(object)
  asked <- read_arguments()
  arguments <- list(method = method, times = times, threshold = threshold)
  if (!is_own) {
    refuse_arguments(asked, "na.action", "a model that is already fitted")
  }
  # A fit of classes is permuted unless a method for its coefficients is named.
  is_asked <- inherits(object, "coxph") || isTRUE(method %in% importance_methods$linear)
  is_own <- is_own || (is_asked && !is_permuted && !is.null(family_of_fit(object)))
  if (if (is_linear_model(object)) !is_permuted else is_own) {
    refuse_arguments(asked, c("response", "predict_with"), "a model that varselr fits")
    return(importance_of_terms(revise(asked, formula = object), arguments))
  }
  refuse_arguments(
    asked,
    c(
      "model",
      "model_args",
      "ties",
      "group",
      "include",
      "exclude",
      "weights",
      "subset",
      "contrasts",
      "tol"
    ),
    "a model that is already fitted"
  )
  importance_of_model(asked, arguments)
}

# The importance of a formula's, fit's or selection's terms, in a model that is fitted here.
importance_of_terms <- function(asked, arguments) {
  model <- check_choice(
    asked[["model"]] %||% "linear",
    c("linear", "forest", "network"),
    arg = "model"
  )
  if (model == "linear") {
    refuse_arguments(asked, "model_args", "a linear model")
  } else if (!is.list(asked$model_args) || !all(nzchar(rlang::names2(asked$model_args)))) {
    fail("argument", "{.arg model_args} must be a named list.")
  }
  arguments$model <- model
  arguments$model_args <- asked$model_args
  input <- selection_input(asked, needs_response = model == "linear")
  problem <- input$problem
  default <- if (model == "network" && any(term_widths(problem$design) > 1)) "permutation"
  arguments$method <- choose_method(arguments$method %||% default, model, asked)
  arguments$is_penalized <- is_selection(asked$formula) &&
    stage_shrinks(last_stage(asked$formula)) &&
    arguments$method %in% c("coefficient", "spread")
  if (length(problem$design$classes) == 2) {
    problem <- prepare(revise(problem, family = read_family(stats::binomial())))
    if (!is.null(input$earlier)) {
      input$earlier$problem$family <- problem$family$saved
    }
  }
  scores <- score_terms(
    problem,
    arguments,
    if (arguments$is_penalized) penalized_fit(asked$formula)
  )
  new_importance(scores, arguments, revise(input, problem = store_problem(problem)))
}

penalized_fit <- function(selection) {
  model <- picked_model(selection)
  with_estimates(prepare(with_terms(stage_problem(selection), model$terms), as_given = TRUE), model)
}

#' @export
print.vs_importance <- function(x, digits = 4, ...) {
  info <- details(x)
  say(
    "Importance: ",
    importance_title(info$arguments),
    if (!is.null(info$note)) paste0(" (", info$note, ")")
  )
  cat("\n")
  print_table(x, digits)
  invisible(x)
}
