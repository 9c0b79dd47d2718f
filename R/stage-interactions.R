#' Find interactions
#'
#' Tests each pair of a selection's terms against its model, and adds the best. Shaped terms
#' interact as they were shaped.
#'
#' All pairs get a score test from the one fit, allowing for any dispersion. Those that pass Holm's
#' correction at 5% are then fitted, best first, and kept if their likelihood ratio passes too, as a
#' score test is too eager where cells have few events. Uneven variance also passes for an
#' interaction. So where a dispersion is estimated, and there are 20 rows for each coefficient, a
#' pair must pass on robust standard errors as well. A pair of over 1,000 columns is not tested.
#'
#' @inheritParams vs_cv
#' @param n A whole number: the most pairs to add.
#' @param include,exclude Terms or pairs that must, or must not, be in the model: labels or a
#'   one-sided formula.
#' @returns A [selection][vs_terms] of the earlier terms and the pairs that are kept. It has a row
#'   for each pair, best first: `term`, `df`, the score `statistic` over the dispersion, its
#'   `p_value`, that as Holm's `p_adjusted`, and `kept`.
#' @examples
#' found <- vs_interactions(vs_forward(mpg ~ wt + hp + drat, mtcars))
#' found
#' coef(found)
#' plot(found)
#' @export
vs_interactions <- function(selection, n = 10, ..., include = NULL, exclude = NULL) {
  check_no_dots(...)
  check_selection(selection)
  check_number(n, min = 0, whole = TRUE, infinite = TRUE)
  problem <- read_problem(list(formula = selection))
  need_cases(problem$rows)
  wide <- exclude_terms(add_pairs(problem$terms), exclude)
  forced <- term_labels(wide)[as_model(wide, match_terms(wide, include, "include"))]
  own <- term_labels(problem$terms)
  input <- selection_input(list(
    formula = selection,
    include = intersect(forced, own),
    exclude = setdiff(own, term_labels(wide))
  ))
  stage <- new_stage(
    "interactions",
    list(
      arguments = list(
        n = n,
        include = input$problem$design$labels[input$include],
        forced = term_keys(wide)[term_labels(wide) %in% forced],
        barred = unname(wide$removed)
      )
    )
  )
  run <- run_once(stage, input)
  model <- model_of(run$problem, run$terms)
  stage <- revise(
    stage,
    terms = run$terms,
    findings = run$tests,
    health = report_health(model$health),
    rewritten = run$problem["terms"]
  )
  input <- revise(
    input,
    problem = run$problem,
    include = which(run$terms %in% c(stage$arguments$include, forced))
  )
  new_selection(run$tests, "vs_interactions", input, stage, model)
}

# The terms, and each pair of their main effects that they lack.
add_pairs <- function(terms) {
  mains <- sort(unlist(terms$members[lengths(terms$members) == 1], use.names = FALSE))
  if (choose(length(mains), 2) > 1e5) {
    fail("too_large", "{length(mains)} terms have over 100,000 pairs. Select fewer first.")
  }
  pairs <- if (length(mains) > 1) utils::combn(mains, 2, simplify = FALSE) else list()
  names(pairs) <- vapply(
    pairs,
    function(pair) paste(names(terms$variables)[pair], collapse = ":"),
    ""
  )
  terms$members <- c(terms$members, pairs)
  is_new <- !duplicated(term_keys(terms))
  keep_terms(terms, which(is_new)[order(lengths(terms$members)[is_new])])
}

#' @export
run_stage.vs_interactions_stage <- function(stage, runs) {
  for_each_run(runs, function(run) {
    problem <- run$problem
    terms <- add_pairs(problem$terms)
    wide <- with_terms(problem, keep_terms(terms, !term_keys(terms) %in% stage$arguments$barred))
    tests <- test_pairs(wide, problem$design$labels, stage$arguments)
    labels <- c(problem$design$labels, tests$term[tests$kept])
    found <- with_terms(wide, keep_terms(wide$terms, wide$design$labels %in% labels))
    revise(
      run,
      problem = found,
      whole = found,
      terms = found$design$labels,
      tests = tests,
      estimates = NULL
    )
  })
}

test_pairs <- function(wide, labels, arguments) {
  design <- wide$design
  start <- which(design$labels %in% labels)
  model <- estimate(narrow(wide, labels))
  df <- design$size - model$rank
  dispersion <- if (has_dispersion_of(design)) {
    model$pearson / df
  } else {
    excess_dispersion(wide, model)
  }
  log_p <- function(statistic, own) {
    p <- if (is.null(dispersion)) {
      stats::pchisq(statistic, own, lower.tail = FALSE, log.p = TRUE)
    } else {
      suppressWarnings(stats::pf(
        statistic / dispersion / own,
        own,
        df,
        lower.tail = FALSE,
        log.p = TRUE
      ))
    }
    replace(p, own == 0 | isTRUE(model$health$perfect), 0)
  }
  found <- run_job(
    "pairs",
    as_likelihood(design),
    list(start = start, coefficients = model$coefficients)
  )
  order <- order(log_p(found$statistic, found$df))
  others <- setdiff(seq_along(design$labels), start)[order]
  p_value <- exp(log_p(found$statistic, found$df))[order]
  tests <- list(
    term = design$labels[others],
    df = found$df[order],
    statistic = found$statistic[order] / (dispersion %||% 1),
    p_value = p_value,
    p_adjusted = stats::p.adjust(p_value, "holm"),
    kept = term_keys(wide$terms)[others] %in% arguments$forced
  )
  # Where weights count cases, a row's residual is not that of one case.
  is_tallied <- !has_dispersion_of(design) && any(design$weights > 1) && is_whole(design$response)
  is_checkable <- !is.null(dispersion) && !is_tallied
  is_confirmed <- function(i) {
    level <- 0.05 / (sum(!is.na(p_value)) + 1 - i)
    larger <- narrow(wide, c(labels, tests$term[[i]]))
    passes_ratio <- function() {
      fit <- assess_model(larger$design)
      fit$rank < design$size &&
        log_p(model$deviance - fit$deviance, fit$rank - model$rank) < log(level)
    }
    passes_sandwich <- function() {
      design$size < 20 * (model$rank + tests$df[[i]]) ||
        clustered_p_values(larger, seq_len(design$size), tests$term[[i]]) < level
    }
    # With a constant weight for each row, the ratio is the score test.
    (wide$family$is_linear || passes_ratio()) && (!is_checkable || passes_sandwich())
  }
  for (i in which(tests$p_adjusted < 0.05 & !tests$kept)) {
    tests$kept[[i]] <- sum(tests$kept) < arguments$n && is_confirmed(i)
  }
  tests
}

#' @export
stage_rewrites.vs_interactions_stage <- function(stage) TRUE

#' @export
stage_room.vs_interactions_stage <- function(stage) Inf

#' @export
stage_name.vs_interactions_stage <- function(stage) "interactions"

#' @export
stage_reasons.vs_interactions_stage <- function(stage, is_kept) {
  p <- stage_values(stage)$value
  ifelse(is.na(p), NA, paste("score test, adjusted p", signif(p, 2)))
}

#' @export
stage_values.vs_interactions_stage <- function(stage) {
  list(
    value = stage$findings$p_adjusted[match(stage$candidates, stage$findings$term)],
    measure = "p"
  )
}

#' @export
print.vs_interactions <- function(x, digits = 4, n = 15, ...) {
  print_heading(x, "Interactions")
  cat("\n")
  print_table(utils::head(plain_table(x), n), digits)
  if (nrow(x) > n) {
    say("... and ", count_of(nrow(x) - n, "more pair"))
  }
  cat("\n")
  print_health(last_stage(x)$health)
  say("Kept: ", short_formula(x, picked_terms(x), most = Inf))
  invisible(x)
}

#' Plot shapes and interactions
#'
#' For [vs_shape()], each term's gain: `plot(vs_effects(x))` shows the shapes themselves. For
#' [vs_interactions()], each pair's p-value on a log scale. Blue bars are kept.
#'
#' @inheritParams plot.vs_cv
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_shape(Ozone ~ ., airquality))
#' @export
plot.vs_shape <- function(x, n = 30, ...) {
  order <- order(-x$gain)
  draw_bars(
    x$term[order],
    x$gain[order],
    x$kept[order],
    n,
    list(x = c(0, max(x$gain, 1e-9)), xlab = "Gain", main = "What each shaped term gains"),
    ...
  )
  invisible(x)
}

#' @rdname plot.vs_shape
#' @export
plot.vs_interactions <- function(x, n = 20, ...) {
  strength <- pmin(-log10(x$p_value), 16)
  draw_bars(
    x$term,
    strength,
    x$kept,
    n,
    list(
      x = c(0, max(2, strength, na.rm = TRUE)),
      xlab = "-log10(p), up to 16",
      main = "Score tests of pairs"
    ),
    ...
  )
  add_key("blue: kept")
  invisible(x)
}
