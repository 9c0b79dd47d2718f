#' The effect of each level, band or point of a curve
#'
#' The table of relativities for a tariff, or of odds or hazard ratios for a paper.
#'
#' Each effect is relative to the term's level with the most weight, with the other terms at theirs.
#' It is a ratio for log and logit links and for Cox, ordinal and multinomial models, and otherwise
#' a difference in the linear predictor. An interaction has what its margins leave, so `base` times
#' the effects, or plus them, is the model's prediction for a unit of exposure.
#'
#' A number that is not banded is shown at up to 20 of its values, each with the rows near it.
#' The intervals are Wald's and ignore the selection. A penalised fit has none.
#'
#' @inheritParams vs_cv
#' @param ... Picks a model, as for [vs_terms()].
#' @param level A number: the confidence of the intervals.
#' @returns A data frame with a row for each `level` of each `term`.
#'   * `weight`: the prior weight, times the exposure where a log link has an offset. For a Cox
#'     model it is the time at risk.
#'   * `observed` and `fitted`: the mean response of those rows for each unit of weight. An ordinal
#'     response counts as its class's number.
#'   * `effect`, `lower` and `upper`.
#'   * `base`, for least squares and GLMs; `class`, for a multinomial model; and `members`, the
#'     levels of each group, where some label cannot list them all.
#' @examples
#' claims <- Claims ~ District + Group + Age + offset(log(Holders))
#' effects <- vs_effects(vs_backward(claims, MASS::Insurance, family = poisson()))
#' effects
#' plot(effects)
#' @export
vs_effects <- function(selection, ..., level = 0.95) {
  check_selection(selection)
  check_number(level, min = 0, max = 1)
  model <- picked_model(selection, ...)
  problem <- silently(prepare(with_terms(stage_problem(selection), model$terms), as_given = TRUE))
  if (!has_cells(problem$rows)) {
    need_cases(problem$rows)
  }
  family <- problem$family
  design <- problem$design
  predictors <- predictors_of(design, model, family)
  classes <- if (predictor_count(model) > 1) classes_of(problem)
  seen <- if (is.null(classes)) {
    list(family$observe(design, predictors))
  } else {
    class_observations(problem, predictors)
  }
  axes <- lapply(seq_along(design$columns), variable_axis, problem, seen[[1]]$exposure)
  blocks <- coefficient_blocks(model)
  blocks[is.na(blocks)] <- 0
  covariance <- effect_covariance(model, problem)
  critical <- suppressWarnings(family$critical((1 + level) / 2, design$size - model$rank %||% 0))
  scale <- if (family$has_ratios) exp else identity
  order <- column_order(model, problem$blueprint)
  of_term <- function(term, k) {
    cells <- term_cells(axes[model$terms$members[[term]]])
    contrast <- term_contrast(problem, axes, model$terms$members[[term]], cells$places)
    used <- which(colSums(contrast != 0) > 0)
    contrast <- contrast[, used, drop = FALSE]
    own <- order[used] + (k - 1) * nrow(blocks)
    effect <- drop(contrast %*% blocks[own])
    margin <- if (is.null(covariance)) {
      NA
    } else {
      critical * sqrt(pmax(rowSums((contrast %*% covariance[own, own]) * contrast), 0))
    }
    sums <- unname(rowsum(do.call(cbind, seen[[k]]), cells$codes))
    new_table(Filter(
      length,
      list(
        term = rep(design$labels[[term]], length(effect)),
        class = rep(classes[k + 1], length(effect)),
        level = cells$labels,
        weight = sums[, 1],
        observed = sums[, 2] / sums[, 1],
        fitted = sums[, 3] / sums[, 1],
        effect = scale(effect),
        lower = scale(effect - margin),
        upper = scale(effect + margin),
        members = cells$members
      )
    ))
  }
  shown <- which(design$labels %in% (model$chosen %||% design$labels))
  table <- do.call(
    rbind,
    c(
      list(no_effects),
      Map(of_term, rep(shown, each = ncol(blocks)), rep(seq_len(ncol(blocks)), length(shown)))
    )
  )
  members <- table$members
  table$members <- NULL
  if (family$is_regression) {
    at_base <- columns_at(problem, lapply(axes, function(axis) axis$rows[[axis$base]]), 1)
    table$base <- rep(scale(sum(at_base * blocks[order])), nrow(table))
  }
  table$members <- if (any(members != table$level)) members
  link <- if (family$is_regression) {
    family$stats()$link
  } else if (family$is_relative) {
    "log"
  } else if (!is.null(classes)) {
    "logit"
  }
  new_result(
    as.list(table),
    "vs_effects",
    list(title = family$title, has_ratios = family$has_ratios, link = link, level = level)
  )
}

no_effects <- data.frame(
  term = character(),
  level = character(),
  weight = numeric(),
  observed = numeric(),
  fitted = numeric(),
  effect = numeric(),
  lower = numeric(),
  upper = numeric()
)

class_observations <- function(problem, predictors) {
  design <- problem$design
  shares <- problem$family$respond(predictors, "probs", NULL)
  lapply(seq_len(ncol(shares) - 1), function(k) {
    observe_means(revise(design, response = design$response == k), shares[, k + 1], FALSE)
  })
}

effect_covariance <- function(model, problem) {
  if (is.null(model$rank)) {
    return(NULL)
  }
  covariance <- if (is_hosted(problem)) {
    fit <- pool_fits(imputed_problems(problem), problem$design$labels)
    fit$within + (1 + 1 / fit$count) * fit$between
  } else {
    found <- infer(with_shape_of(problem, model), covariance = TRUE)
    found$covariance * if (has_dispersion_of(problem$design)) found$dispersion else 1
  }
  replace(covariance, outer(is.na(model$coefficients), is.na(model$coefficients), `|`), 0)
}

#' @export
print.vs_effects <- function(x, digits = 4, ...) {
  info <- details(x)
  say("Effects, as ", if (info$has_ratios) "ratios" else "differences", " (", info$title, ")")
  if (length(x[["base"]]) > 0) {
    say("Base, with every term at its heaviest level: ", format(x$base[[1]], digits = digits + 1))
  }
  cat("\n")
  table <- plain_table(x)[!names(x) %in% c("base", "members")]
  table$term[duplicated(table$term)] <- ""
  table$level <- shorten(table$level, 24)
  print_table(table, digits)
  invisible(x)
}
