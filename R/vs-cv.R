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
#' joined into that many, of about equal size. A `group` that is in a period is left out of its past.
#'
#' @param selection A [selection][vs_terms]. For `vs_cv()` also a fitted model, or a named list of
#'   either, on the same rows, to compare on the same folds.
#' @param folds A number of folds, or a fold id for each row. Folds are stratified by event or class.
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
#'   null model and the `apparent` ones of the selected model on its own rows. `predict()` gives each
#'   row's held-out prediction, as [fitted()] would.
#'
#'   For a list, the table begins with `selection`, and `predict()` has a column for each. `summary()`
#'   has each `selection` and `measure`, its `value`, its `difference` from the first selection's, and
#'   the `std_error` of that from the paired folds. Folds share training rows, so that is a rough guide.
#'   Deviances of different distributions are left out.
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

# A list of selections, with names if they are to be compared. A fit is a selection of all its terms.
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
          "The selections differ in their {names(which(differs))[[1]]}, so they cannot be compared.",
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

# A *plan* has its `kind`, its `splits`, and their `labels` and `repetitions`.
fold_plan <- function(folds, is_default, repeats, info) {
  problem <- info$problem
  if (repeats > 1 && length(folds) > 1) {
    fail("argument", "{.arg repeats} needs a number of {.arg folds}: fold ids would not change.")
  }
  check_memory(
    120 * repeats * problem$design$size,
    "Keeping every prediction",
    "Use fewer {.arg repeats}"
  )
  drawn <- lapply(seq_len(repeats), function(i) {
    fold_splits(plan_folds(folds, problem, is_default, units = info$units))
  })
  splits <- do.call(c, drawn)
  ids <- if (length(folds) == problem$rows$count) take_rows(folds, problem$rows$used) else folds
  list(
    kind = "folds",
    splits = splits,
    repetitions = rep(seq_len(repeats), lengths(drawn)),
    labels = if (length(folds) > 1) {
      ids[vapply(splits, function(split) split$test[[1]], 1L)]
    } else {
      sequence(lengths(drawn))
    }
  )
}

time_plan <- function(values, folds, info) {
  check_number(folds, min = 1, whole = TRUE)
  values <- take_rows(values, info$problem$rows$used)
  if (
    is.character(values) &&
      !all(grepl("^[0-9]{4}([^0-9]|$)", values) & nchar(values) == nchar(values[[1]]))
  ) {
    fail(
      "argument",
      "{.arg time} is text whose order is unclear. Make it a date, a number or a factor."
    )
  }
  periods <- number_folds(values)
  if (max(periods) < 2) {
    fail("argument", "{.arg time} has only one period, so there is no past to train on.")
  }
  if (max(periods) > folds + 1) {
    periods <- number_folds(floor(
      (rank(periods, ties.method = "min") - 1) * (folds + 1) / length(periods)
    ))
    periods <- if (max(periods) > 1) {
      periods
    } else {
      1L + (values == values[[which.max(xtfrm(values))]])
    }
  }
  groups <- info$units$groups %||% seq_along(periods)
  split <- function(period) {
    test <- which(periods == period)
    train <- which(periods < period & !groups %in% groups[test])
    if (length(train) == 0) {
      fail(
        "argument",
        "Every {.arg group} of the past is in the next period too, which leaves no rows to train on."
      )
    }
    list(test = test, train = train)
  }
  splits <- lapply(seq_len(max(periods))[-1], split)
  list(
    kind = "time",
    splits = splits,
    repetitions = rep(1L, length(splits)),
    labels = values[vapply(
      splits,
      function(own) own$test[[which.min(xtfrm(values[own$test]))]],
      1L
    )]
  )
}

# A row for each outcome: its measures, the null model's loss, and the share of that which is removed.
score_outcomes <- function(outcomes, info) {
  family <- info$problem$family
  scores <- measure_outcomes(outcomes, family, threshold = info$threshold)
  null <- measure_outcomes(
    lapply(outcomes, function(own) revise(own, predicted = own$null)),
    family,
    family$measures[1]
  )[, 1]
  `colnames<-`(
    cbind(scores, null, ifelse(null > 0, 1 - scores[, 1] / null, NA)),
    c(colnames(scores), paste0("null_", colnames(scores)[[1]]), "r2")
  )
}

# The selection's own model on all its rows.
apparent_outcome <- function(selection, info) {
  model <- picked_model(selection)
  problem <- info$problem
  shaped <- if (info$rewrites) {
    rewrite_variables(problem, model$terms)
  } else {
    with_terms(problem, model$terms)
  }
  design <- shaped$design
  if (!is.null(info$units$counts)) {
    design <- sample_design(design, counted_sample(info$units$counts), by_outcome = TRUE)
  }
  null <- null_predictors(design, estimate(narrow(problem, NULL)), problem$family, design$size)
  c(
    new_outcome(design, predictors_of(design, model, problem$family), problem$family),
    list(null = null)
  )
}

cross_validate <- function(selection, info, plan) {
  results <- resample(info, plan$splits, training_rows, predict_held_out, wants_model = TRUE)
  found <- lapply(results, `[[`, "found")[!has_failed(results)]
  pool <- function(outcomes) {
    c(
      pool_outcomes(outcomes),
      lapply(c(null = "null", rows = "rows"), function(field) {
        stack_rows(lapply(outcomes, `[[`, field))
      })
    )
  }
  pooled <- lapply(unname(split(found, plan$repetitions[!has_failed(results)])), pool)
  nulls <- lapply(pooled, function(own) revise(own, predicted = own$null))
  scores <- score_outcomes(c(found, pooled, nulls, list(apparent_outcome(selection, info))), info)
  mean_of <- function(first) colMeans(scores[first + seq_along(pooled), , drop = FALSE])
  overall <- rbind(
    `cross-validated` = mean_of(length(found)),
    `null model` = mean_of(length(found) + length(pooled)),
    apparent = scores[nrow(scores), ]
  )
  results[!has_failed(results)] <- Map(
    function(result, i) {
      revise(
        result,
        found = list(
          unseen = found[[i]]$unseen,
          scores = scores[i, ],
          note = missing_measures(found[[i]], scores[i, ])
        )
      )
    },
    results[!has_failed(results)],
    seq_along(found)
  )
  new_validation(
    results,
    info,
    plan,
    overall,
    list(
      predictions = held_out_predictions(pool(found), info$problem),
      observations = observe_outcome(pooled[[1]], info$problem$family)
    )
  )
}

# Each row's mean prediction, on the scale of `fitted()`.
held_out_predictions <- function(pooled, problem) {
  family <- problem$family
  values <- family$respond(pooled$predicted, family$fitted_type, classes_of(problem))
  weights <- pooled$weights %||% 1
  sums <- rowsum(weights * cbind(1, values), pooled$rows)
  means <- (sums[, -1, drop = FALSE] / sums[, 1])[
    match(used_rows(problem$rows), sort(unique(pooled$rows))),
    ,
    drop = !is.matrix(values)
  ]
  name_rows(means, problem$rows, NULL)
}

# What `vs_calibration()` needs; `NULL` where a prediction is no one number.
observe_outcome <- function(outcome, family) {
  if (family$name == "multinomial") {
    return(NULL)
  }
  seen <- family$observe(
    revise(outcome, offset = if (!is.null(outcome$exposure)) log(outcome$exposure)),
    outcome$predicted
  )
  c(seen, list(order = if (family$is_relative) outcome$predicted, range = family$range))
}

# Each bootstrap sample's model does better on that sample than on the original rows, by about as much as
# the selection's own model flatters itself.
correct_optimism <- function(selection, info, plan) {
  apparent <- apparent_outcome(selection, info)
  info$null <- estimate(narrow(info$problem, NULL))
  results <- resample(info, plan$splits, draw_split, score_optimism, wants_model = TRUE)
  scores <- score_outcomes(list(revise(apparent, predicted = apparent$null), apparent), info)
  optimism <- colMeans(
    do.call(rbind, lapply(results, function(result) result$found$optimism)),
    na.rm = TRUE
  )
  overall <- rbind(
    corrected = scores[2, ] - optimism,
    `null model` = scores[1, ],
    apparent = scores[2, ]
  )
  new_validation(results, info, plan, replace(overall, is.nan(overall), NA), NULL)
}

draw_split <- function(split, units) draw_bootstrap(split$seed, units)

score_optimism <- function(runs, info) {
  counts <- info$units$counts
  all <- if (is.null(counts)) seq_len(info$units$rows) else counted_sample(counts)
  runs <- for_each_run(with_models(runs), function(run) {
    test <- predict_sample(run, all, info, info$null)
    own <- if (is.null(counts)) {
      revise(outcome_at(test, run$sample), null = take_rows(test$null, run$sample))
    } else {
      predict_sample(run, run$sample, info, info$null)
    }
    revise(run, found = list(test, own))
  })
  alive <- which(!has_failed(runs))
  scores <- if (length(alive) > 0) {
    score_outcomes(do.call(c, lapply(runs[alive], `[[`, "found")), info)
  }
  for (i in seq_along(alive)) {
    test <- runs[[alive[[i]]]]$found[[1]]
    own <- scores[2 * i - 1, ]
    runs[[alive[[i]]]]$found <- list(
      unseen = test$unseen,
      scores = own,
      optimism = scores[2 * i, ] - own,
      note = missing_measures(test, own)
    )
  }
  runs
}

new_validation <- function(results, info, plan, overall, kept) {
  is_failed <- has_failed(results)
  field <- function(name, absent) {
    vapply(results, function(own) own$found[[name]] %||% absent, absent)
  }
  scores <- field("scores", NA * overall[1, ])
  notes <- field("note", NA_character_)
  columns <- c(
    list(
      fold = plan$labels,
      repetition = if (max(plan$repetitions, 1) > 1) plan$repetitions,
      n = vapply(
        plan$splits,
        function(split) if (is.null(split$test)) info$units$rows else length(split$test),
        1L
      ),
      n_terms = replace(vapply(results, function(own) length(own$terms), 1L), is_failed, NA),
      model = replace(vapply(results, function(own) model_label(own$terms), ""), is_failed, NA)
    ),
    lapply(rlang::set_names(rownames(scores)), function(name) scores[name, ]),
    list(
      unseen = field("unseen", NA_integer_),
      note = if (!all(is.na(notes))) notes,
      error = if (any(is_failed)) {
        replace(rep(NA_character_, length(results)), is_failed, failures(results))
      }
    )
  )
  new_result(
    columns[lengths(columns) > 0],
    "vs_cv",
    c(
      describe_resampling(info, results),
      list(
        kind = plan$kind,
        overall = overall,
        scale = unlist(info$problem$design$likelihood[c("distribution", "theta", "power")])
      ),
      kept
    )
  )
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
