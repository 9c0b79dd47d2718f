#' Cross-validate a whole selection
#'
#' Repeats every stage of a selection without each fold, fits the chosen terms, and predicts the
#' fold. Unlike the selected model's own fit, or a cross-validation of its formula, this estimates
#' how well the *procedure* predicts new rows. A last stage that is a lasso or ridge predicts with
#' its penalised coefficients, and any other with the ordinary fit of its terms.
#'
#' @section How a selection is repeated:
#' Each sample starts from the raw variables, so spline knots, scalings and factor levels are its
#' own. It is an error if those variables are gone. Stages keep their arguments, and their own
#' folds on the rows at hand. A term in a stage's `include` is always in that stage.
#'
#' Rows that a stage's own fold ids kept together stay together, in at most as many folds as there
#' are ids. Binomial counts, and the frequencies of a table of counts, are split case by case. Whole
#' rows are kept where weights are not such counts (they balance classes, or no combination of
#' values has two outcomes), and where many rows are clearly overdispersed.
#'
#' A sample may have too few rows for a stage that works on all its candidates at once, as a
#' backward search does. A forward search by AIC then cuts them down first. A screen, which does not
#' see the response, keeps the VIF findings from all the rows.
#'
#' A sample on which the selection fails is counted, with a warning that gives the cause.
#'
#' Samples run on threads. If you have set a [future::plan()], they run on its workers, each with
#' only its own cores. [set.seed()] gives the same result either way.
#'
#' @section Held-out rows:
#' A term such as `I(x - mean(x))` takes its statistics from the training rows. One that cannot,
#' such as `rank(x)` or `cut(x, 3)`, is refused.
#'
#' A held-out row with a level that the training rows lack is predicted as if it had their most
#' frequent level. The column `unseen` counts such rows.
#'
#' @section Measures:
#' These are the measures of [vs_metrics()] for the family, with the prior weights. Gini's index
#' orders rows by their rate and weighs them by the exposure in their offset. A Cox model has the
#' mean `deviance` of its partial likelihood, and `concordance`. An ordinal or multinomial one has
#' `deviance`, `accuracy` and `brier`. Overall values pool the held-out predictions of each
#' repetition, so a Cox model's deviance is larger there than in a fold, whose risk sets are small.
#'
#' @section Other kinds of validation:
#' `method = "bootstrap"` repeats the selection on bootstrap samples, and takes from each apparent
#' measure the mean of how much better a sample's model does on that sample than on all the rows. It
#' varies less than folds do, but stays optimistic where a model can nearly memorise its rows.
#'
#' With `time`, each period is predicted from those before it. More than `folds + 1` periods are
#' joined into that many, of about equal size. A `group` that is in a period is left out of its
#' past.
#'
#' @param selection A [selection][vs_terms]. For `vs_cv()` also a fitted model, or a named list of
#'   either, on the same rows, to compare on the same folds.
#' @param folds A number of folds, or a fold id for each row. Folds are stratified by event or
#'   class.
#' @param ... Must be empty.
#' @param method `"folds"` or `"bootstrap"`.
#' @param repeats A whole number, up to 1,000: how many times to draw the folds.
#' @param times A whole number of bootstrap samples.
#' @param group A column's name as a string, or a value for each row. The rows of a group, such as a
#'   customer or patient, stay together. By default, any that the selection was given.
#' @param time The same, for each row's period or date.
#' @param threshold A number: an event is predicted when its probability exceeds this.
#' @returns A data frame with a row for each fold, period or bootstrap sample.
#'   * `fold`, its `n` rows, and the `n_terms` and `model` chosen without it.
#'   * The measures. One that a fold cannot have is `NA`, and `note` says why.
#'   * `null_mse`, or `null_deviance`: that of the model with no terms, fitted without the fold.
#'     `r2` is the share of it that the chosen model removes, and can be negative.
#'   * `unseen`; `repetition` if there are several; and `error`, if any fold failed.
#'
#'   `summary()` gives the measures over all the held-out rows, or as corrected, beside those of the
#'   null model and the `apparent` ones of the selected model on its own rows. `predict()` gives
#'   each row's held-out prediction, as [fitted()] would.
#'
#'   For a list, the table begins with `selection`, and `predict()` has a column for each.
#'   `summary()` has each `selection` and `measure`, its `value`, its `difference` from the first
#'   selection's, and the `std_error` of that from the paired folds. Folds share training rows, so
#'   that is a rough guide. Deviances of different distributions are left out.
#' @seealso [vs_calibration()], [vs_stability()], [vs_infer()] and [plot.vs_cv()].
#' @examples
#' set.seed(1)
#' noise <- data.frame(y = rnorm(100), matrix(rnorm(100 * 30), 100))
#' vs_cv(vs_stepwise(y ~ ., noise))
#'
#' births <- vs_backward(low ~ . - bwt, MASS::birthwt, family = binomial())
#' vs_cv(births, method = "bootstrap")
#' vs_cv(list(backward = births, smoking = glm(low ~ smoke, binomial, MASS::birthwt)))
#' @export
vs_cv <- function(
  selection,
  folds = 10,
  ...,
  method = c("folds", "bootstrap"),
  repeats = 1,
  times = 200,
  group = NULL,
  time = NULL,
  threshold = 0.5
) {
  check_no_dots(...)
  method <- check_choice(method, c("folds", "bootstrap"))
  check_number(repeats, min = 1, max = 1000, whole = TRUE)
  check_number(times, min = 1, max = 1e5, whole = TRUE)
  check_number(threshold, min = 0, max = 1)
  selections <- read_selections(selection)
  infos <- lapply(selections, validation_input, group, parent.frame())
  info <- shared_input(infos)
  is_folds <- method == "folds"
  refuse_ignored(
    list(threshold = threshold),
    list(threshold = 0.5),
    c(threshold = info$problem$family$has_classes),
    "without a binomial response"
  )
  refuse_ignored(
    list(folds = folds, repeats = repeats, times = times, time = time),
    list(folds = 10, repeats = 1, times = 200),
    c(folds = is_folds, repeats = is_folds && is.null(time), times = !is_folds, time = is_folds),
    "with this kind of validation"
  )
  plan <- if (!is_folds) {
    list(
      splits = lapply(draw_seeds(times), function(seed) list(seed = seed)),
      labels = seq_len(times),
      kind = "bootstrap"
    )
  } else if (is.null(time)) {
    fold_plan(folds, missing(folds), repeats, info)
  } else {
    time_plan(row_values(time, info$problem$rows, NULL, parent.frame(), "time"), folds, info)
  }
  validate <- if (is_folds) cross_validate else correct_optimism
  found <- Map(
    function(selection, own) {
      validate(selection, revise(own, units = info$units, threshold = threshold), plan)
    },
    selections,
    infos
  )
  if (is.null(names(found))) found[[1]] else compare_validations(found)
}

# A list of selections, with names if they are to be compared. A fit is a selection of all its
# terms.
read_selections <- function(selection) {
  as_selection <- function(x) if (is_fit(x)) vs_backward(x, include = ~.) else x
  if (!is.list(selection) || is.object(selection)) {
    return(list(as_selection(selection)))
  }
  if (length(selection) < 2 || !rlang::is_named(selection) || anyDuplicated(names(selection))) {
    fail("argument", "A list of selections needs two or more, each with a name of its own.")
  }
  lapply(selection, as_selection)
}

validation_input <- function(selection, group, caller) {
  info <- resampling_input(selection, group, caller)
  if (!has_model(info$problem)) {
    prepare(info$problem, as_given = TRUE)
  }
  # No fold could predict from such a term, even if few would choose it.
  for (label in names(which(call_kinds(info$problem$blueprint) == "refused"))) {
    refuse_term(str2lang(label))
  }
  info
}

# The input whose units suit all of `infos`.
shared_input <- function(infos) {
  aspects <- function(info) {
    design <- info$problem$design
    weights <- design$weights
    list(
      rows = as.character(row_ids(info$problem$rows)),
      response = design$response,
      weights = if (any(weights != 1)) weights,
      measures = info$problem$family$measures,
      strata = if (info$problem$family$is_relative) design$extras[[3]]
    )
  }
  for (info in infos[-1]) {
    differs <- !mapply(identical, aspects(info), aspects(infos[[1]]))
    if (any(differs)) {
      fail(
        "argument",
        c(
          "The selections differ in their {names(which(differs))[[1]]}, so they cannot be
           compared.",
          i = if (differs[["rows"]]) "Make each on the same complete rows."
        )
      )
    }
  }
  grouped <- Filter(function(info) !is.null(info$units$groups), infos)
  if (length(unique(lapply(grouped, function(info) info$units$groups))) > 1) {
    fail("argument", "The selections keep different rows together. Give {.arg group} here.")
  }
  c(grouped, Filter(function(info) is.null(info$units$counts), infos), infos)[[1]]
}

#' @rdname vs_cv
#' @param object The result of `vs_cv()`.
#' @export
predict.vs_cv <- function(object, ...) {
  check_no_dots(...)
  details(object)$predictions %||% refuse_predictions()
}

refuse_predictions <- function() {
  fail("unsupported", "This validation has no held-out predictions. Run {.fn vs_cv} with folds.")
}

#' @rdname vs_cv
#' @export
summary.vs_cv <- function(object, ...) {
  check_no_dots(...)
  overall <- details(object)$overall
  data.frame(
    estimate = rownames(overall),
    overall[, !startsWith(colnames(overall), "null_")],
    row.names = NULL
  )
}
