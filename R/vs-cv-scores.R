# The scores of a selection on held-out rows, or corrected for optimism.

# A row for each outcome: its measures, the null model's loss, and the share of that which is
# removed.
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
  apparent <- apparent_outcome(selection, info)
  scores <- score_outcomes(c(found, pooled, nulls, list(apparent)), info)
  mean_of <- function(first) colMeans(scores[first + seq_along(pooled), , drop = FALSE])
  overall <- rbind(
    `cross-validated` = mean_of(length(found)),
    `null model` = mean_of(length(found) + length(pooled)),
    apparent = scores[nrow(scores), ]
  )
  # The folds' null models differ only by chance, which must not rank their rows.
  ranked <- intersect(c("auc", "gini", "calibration_slope"), colnames(overall))
  if (length(ranked) > 0) {
    overall[2, ranked] <- score_outcomes(list(revise(apparent, predicted = apparent$null)), info)[,
      ranked
    ]
  }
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

# Each bootstrap sample's model does better on that sample than on the original rows, by about as
# much as the selection's own model flatters itself.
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
