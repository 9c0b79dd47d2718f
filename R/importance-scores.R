# The methods of importance, and what they have in common.

importance_methods <- list(
  linear = c("coefficient", "spread", "drop"),
  forest = c("permutation", "conditional", "gini"),
  network = c("weights", "signed", "permutation"),
  other = "permutation"
)

choose_method <- function(method, model, asked) {
  choices <- importance_methods[[model]]
  method <- check_choice(method %||% choices, choices, arg = "method")
  used <- switch(method, permutation = "times", conditional = c("times", "threshold"))
  unused <- setdiff(c("times", intersect("threshold", asked$given)), used)
  refuse_arguments(asked, unused, paste0('the method "', method, '"'))
  method
}

# A list of columns, of which `term` and `importance` are always there. `penalized` is the fit whose
# coefficients to use, if it is not the ordinary one.
score_terms <- function(problem, arguments, penalized = NULL) {
  if (arguments$model != "linear") {
    return(score_by_learner(problem, arguments))
  }
  labels <- problem$design$labels
  if (!is.null(penalized)) {
    return(lapply(coefficient_importance(penalized), `[`, match(labels, penalized$design$labels)))
  }
  result <- if (arguments$method == "drop") {
    run_job("test_terms", problem$design)
  } else {
    run_job("estimate", problem$design)$model
  }
  report_health(name_health(result$health, labels))
  if (result$rank >= problem$design$size && length(labels) > 1) {
    fail(
      "saturated",
      c(
        "The model has as many coefficients as rows, so it fits any response exactly.",
        i = "Rank the terms of {.fn vs_ridge} or {.fn vs_lasso} instead."
      )
    )
  }
  if (arguments$method == "drop") {
    list(term = labels, importance = result$deviance)
  } else {
    coefficient_importance(
      with_estimates(problem, result),
      removes_chance = arguments$method == "coefficient"
    )
  }
}

# `input` is what `vs_top()` needs to make a selection.
new_importance <- function(scores, arguments, input) {
  columns <- rank_terms(scores)
  new_result(
    columns,
    "vs_importance",
    list(arguments = arguments, input = input, note = scores$note)
  )
}

rank_terms <- function(scores) {
  order <- order(scores$importance, decreasing = TRUE)
  counted <- pmax(scores$importance[order], 0)
  share <- if (any(counted > 0)) counted / sum(counted) else counted
  c(
    lapply(scores[c("term", "importance")], function(column) unname(column[order])),
    list(share = share, cumulative = cumsum(share)),
    lapply(scores[intersect(c("se", "direction"), names(scores))], `[`, order)
  )
}

importance_title <- function(arguments) {
  switch(
    arguments$method,
    coefficient = "standardised coefficient",
    spread = "spread of the term's effect",
    drop = "rise in RSS or deviance when dropped",
    weights = "share of absolute weights",
    signed = "product of weights",
    gini = "mean decrease in impurity",
    permutation = "rise in error when permuted",
    conditional = "rise in error when permuted conditionally"
  )
}
