# What `vs_step()` prints and returns, laid out as `step()` does.

# A term is dropped under the name that it has in the model, and added under its name in the scope.
move_labels <- function(chosen, is_drop, formula, terms) {
  labels <- term_labels(terms)[chosen]
  is_renamed <- is_drop & lengths(terms$members)[chosen] > 1
  if (any(is_renamed)) {
    model <- parse_any_formula(formula)
    labels[is_renamed] <- term_labels(model)[match(
      term_keys(terms)[chosen[is_renamed]],
      term_keys(model)
    )]
  }
  paste(c("+", "-")[is_drop + 1], labels, recycle0 = TRUE)
}

step_changes <- function(run, formulas, terms) {
  visits <- run$visits
  if (all(lengths(terms$members) == 1)) {
    return(c("", move_labels(visits$term[-1], visits$is_drop[-1], NULL, terms)))
  }
  c(
    "",
    vapply(
      seq_along(formulas)[-1],
      function(i) move_labels(visits$term[[i]], visits$is_drop[[i]], formulas[[i - 1]], terms),
      ""
    )
  )
}

# The model at the `i`th visit. It is fitted on the object's own data, and keeps the object's call.
step_fit <- function(object, given, formula, run, i) {
  problem <- run$problem
  incomplete <- problem$rows$lost$incomplete
  model <- list(
    rank = run$visits$rank[[i]],
    deviance = run$visits$deviance[[i]],
    health = run$health
  )
  is_sound <- !inherits(object, "glm") ||
    isTRUE(stats::deviance(object) < 1.001 * model$deviance + 1e-3)
  if (i == 1 && length(incomplete) == 0 && is_sound) {
    object$call$formula <- object$formula <- object$terms
    return(object)
  }
  # Rows of zero weight did not count in the search, but R's fit keeps them.
  used <- if (length(incomplete) == 0) {
    given$used
  } else {
    used_rows(given)[!used_rows(given) %in% incomplete]
  }
  terms <- problem$terms
  is_in <- seq_along(terms$members) %in% visited_terms(run, i)
  problem <- revise(
    problem,
    terms = keep_terms(terms, is_in),
    rows = revise(given, used = used, lost = problem$rows$lost)
  )
  arguments <- list(
    x = !is.null(object[["x"]]),
    y = !is.null(object[["y"]]),
    model = !is.null(object$model)
  )
  arguments$control <- object[["control"]]
  if (!inherits(object, "lm")) {
    arguments <- list()
  }
  if (length(terms$offsets) > length(attr(object$terms, "offset"))) {
    arguments$offset <- evaluate_all(terms, problem$rows, terms$offsets[length(terms$offsets)])[[1]]
  }
  start <- if (inherits(object, "aov")) list(quote(aov)) else problem$family$fitter(NULL)
  fit <- refit_as_scored(problem, formula, model, arguments, start)

  call <- object$call
  call$formula <- formula
  for (name in names(fit$call)[names(fit$call) %in% c("tol", "init.theta")]) {
    call[[name]] <- fit$call[[name]]
  }
  fit$call <- call
  environment(fit$terms) <- environment(object$terms)
  if (inherits(fit[["formula"]], "formula")) {
    environment(fit$formula) <- environment(object$terms)
  }
  if (!is.null(fit[["model"]])) {
    attr(fit$model, "terms") <- fit$terms
  }
  if (!is.null(object[["data"]])) {
    fit[c("formula", "data")] <- list(formula, object[["data"]])
  }
  fit$na.action <- omitted_rows(problem$rows)
  fit
}

# The terms of the `i`th model: the last one's, with each later move undone.
visited_terms <- function(run, i) {
  toggle <- function(terms, term) if (term %in% terms) terms[terms != term] else c(terms, term)
  Reduce(toggle, run$visits$term[-seq_len(i)], run$terms)
}

# A variable outside the final model may have cost it rows. The call must then say so, or `update()`
# and `add1()` would use other rows than the fit has.
keep_lost_rows <- function(fit, object, problem) {
  data <- fit_data(object)
  value <- function(expr) {
    attempt(eval(expr, data, environment(object$terms)))
  }
  outside <- problem$terms$variables[
    !names(problem$terms$variables) %in% rownames(attr(fit$terms, "factors"))
  ]
  culprits <- Filter(function(expr) anyNA(value(expr)), outside)
  if (length(culprits) == 0) {
    return(fit)
  }
  if (length(problem$rows$lost$incomplete) == 0) {
    tell(
      "missing",
      "Every model was fitted on the same {nobs(fit)} rows, as values are missing in
       {quoted(names(culprits))}."
    )
  }
  complete <- as.call(c(quote(complete.cases), unname(culprits)))
  given <- object$call$subset
  fit$call$subset <- if (is.null(given)) {
    complete
  } else if (is.logical(value(given))) {
    call("&", given, complete)
  } else {
    bquote(intersect(seq_along(.(complete))[.(given)], which(.(complete))))
  }
  fit
}

step_anova <- function(run, formulas, rows) {
  visits <- run$visits
  residual_df <- as.double(rows - visits$rank)
  table <- new_table(list(
    Step = I(run$changes),
    Df = c(NA, diff(residual_df)),
    Deviance = c(NA, abs(diff(visits$deviance))),
    `Resid. Df` = residual_df,
    `Resid. Dev` = visits$deviance,
    AIC = visits$value
  ))
  if (run$name == "Cp" && any(diff(residual_df) != 0)) {
    names(table)[[6]] <- "Cp"
  }
  attr(table, "heading") <- c(
    "Stepwise Model Path \nAnalysis of Deviance Table",
    "\nInitial Model:",
    deparse(formulas[[1]]),
    "\nFinal Model:",
    deparse(formulas[[length(formulas)]]),
    "\n"
  )
  table
}

print_step_trace <- function(run, formulas, test) {
  considered <- new_table(run$considered)
  for (i in seq_along(formulas)) {
    cat(
      if (i == 1) "Start:  AIC=" else "\nStep:  AIC=",
      format(round(run$visits$value[[i]], 2)),
      "\n",
      sep = ""
    )
    cat(paste(deparse(formulas[[i]]), collapse = "\n"), "\n\n", sep = "")
    round <- considered[considered$step == i, ]
    if (nrow(round) > 0 && !any(round$is_drop & round$df == 0)) {
      table <- step_table(round, run, i, run$problem$design$size, test)
      rownames(table) <- c(
        "<none>",
        move_labels(round$term, round$is_drop, formulas[[i]], run$problem$terms)
      )
      is_shown <- c(TRUE, round$df != 0)
      # Values that differ only by rounding keep their order, as they do in the search.
      print(table[is_shown, , drop = FALSE][
        order(signif(c(run$visits$value[[i]], round$value)[is_shown], 12)),
      ])
    }
  }
}

step_table <- function(round, run, i, rows, test) {
  current <- lapply(run$visits, `[[`, i)
  larger <- ifelse(round$is_drop, current$deviance, round$deviance)
  smaller <- ifelse(round$is_drop, round$deviance, current$deviance)
  family <- run$problem$family
  is_lm <- family$is_regression && is.null(family$as_step)
  columns <- list(Df = c(NA, as.double(round$df)))
  if (is_lm) {
    columns$`Sum of Sq` <- c(NA, smaller - larger)
  }
  if (family$is_regression) {
    columns[[if (is_lm) "RSS" else "Deviance"]] <- c(current$deviance, round$deviance)
  }
  columns[[if (run$name == "Cp") "Cp" else "AIC"]] <- c(current$value, round$value)

  gain <- pmax(smaller - larger, 0)
  if (test == "F") {
    residual_df <- rows - current$rank - ifelse(round$is_drop, 0, round$df)
    statistic <- gain / round$df / (larger / residual_df)
    columns$`F value` <- c(NA, statistic)
    columns$`Pr(>F)` <- c(
      NA,
      suppressWarnings(stats::pf(statistic, round$df, residual_df, lower.tail = FALSE))
    )
  } else if (test == "Rao") {
    dispersion <- run$scale %||% current$dispersion
    statistic <- vapply(
      seq_len(nrow(round)),
      function(j) rao_statistic(run, i, round$term[[j]]),
      1
    ) /
      dispersion
    columns[[if (dispersion == 1) "Rao score" else "scaled Rao sc."]] <- c(NA, statistic)
    columns$`Pr(>Chi)` <- c(NA, stats::pchisq(statistic, round$df, lower.tail = FALSE))
  } else if (test != "none") {
    dispersion <- run$scale %||% current$dispersion
    is_gaussian <- is_lm || isTRUE(family$as_step$is_gaussian)
    statistic <- if (is_gaussian && is.null(run$scale)) {
      rows * log1p(gain / larger)
    } else {
      gain / dispersion
    }
    if (!is_lm) {
      columns[[if (dispersion == 1) "LRT" else "scaled dev."]] <- c(NA, statistic)
    }
    columns$`Pr(>Chi)` <- c(NA, stats::pchisq(statistic, round$df, lower.tail = FALSE))
  }
  `class<-`(new_table(columns), c("anova", "data.frame"))
}

# The score statistic of a term, at the smaller of the `i`th model and its neighbour.
rao_statistic <- function(run, i, term) {
  labels <- run$problem$design$labels
  larger <- narrow(run$problem, labels[union(visited_terms(run, i), term)])
  max(score_statistic(larger, match(labels[[term]], larger$design$labels)), 0)
}
