#' Why each term is in or out
#'
#' Lists every original candidate of a selection, with the stage of the chain that decided it.
#'
#' @param selection A [selection][vs_terms].
#' @param ... Must be empty.
#' @param signs A character vector of `"+"` and `"-"`, named by terms: the signs that you expect.
#'   Only a term with one coefficient has a sign. It is that of the coefficient, so with a
#'   decreasing link, such as Gamma's inverse, it is opposite to the effect on the mean.
#' @returns A data frame with a row for each candidate: `term`, `kept`, `stage` (its number and
#'   name), `reason`, `sign` (in the chosen model), `expected_sign`, and `flag`, which is `TRUE`
#'   where the two signs differ. The numbers in the reason are columns too: the `step` or rank, and
#'   the `value` of a `measure`.
#' @examples
#' chosen <- vs_screen(mpg ~ ., mtcars, exclude = "carb") |> vs_backward(include = "hp")
#' vs_audit(chosen, signs = c(wt = "-", hp = "+"))
#' @export
vs_audit <- function(selection, ..., signs = NULL) {
  check_no_dots(...)
  check_selection(selection)
  info <- details(selection)
  # A stage may have added terms, or lost some from those that it rewrote.
  candidates <- info$problem$terms
  final <- final_problem(selection)$terms
  added <- !term_labels(final) %in% term_labels(candidates)
  terms <- c(term_labels(candidates), unname(candidates$removed), term_labels(final)[added])
  keys <- c(term_keys(candidates), unname(candidates$removed), term_keys(final)[added])
  stages <- reasons <- character(length(terms))
  steps <- rep(NA_integer_, length(terms))
  measures <- rep(NA_character_, length(terms))
  values <- rep(NA_real_, length(terms))
  for (i in seq_along(info$stages)) {
    stage <- info$stages[[i]]
    place <- c(match(stage$candidates, terms), match(stage$removed, keys))
    own <- c(stage_reasons(stage, stage$candidates %in% stage$terms), names(stage$removed))
    is_judged <- !is.na(own) & !is.na(place)
    numbers <- stage_values(stage)
    judged <- function(x) {
      c(rep_len(x %||% NA, length(stage$candidates)), rep(NA, length(stage$removed)))[is_judged]
    }
    place <- place[is_judged]
    stages[place] <- paste0(i, ": ", stage_name(stage))
    reasons[place] <- own[is_judged]
    steps[place] <- judged(numbers[["step"]])
    values[place] <- judged(numbers$value)
    measures[place] <- replace(judged(numbers$measure), is.na(values[place]), NA)
  }
  reasons[terms %in% info$include] <- "included"

  fitted <- fitted_signs(selection, terms)
  held <- unlist(lapply(info$stages, function(stage) {
    if (!stage_rewrites(stage)) stage$arguments[["signs"]]
  }))
  known <- if (any(added)) {
    revise(final, removed = c(candidates$removed, setdiff(keys, term_keys(final))))
  } else {
    candidates
  }
  expected <- c("-", NA, "+")[signs_of(c(match_signs(signs, known), held), terms) + 2]
  columns <- list(
    term = terms,
    kept = terms %in% vs_terms(selection),
    stage = stages,
    reason = reasons,
    sign = fitted,
    expected_sign = expected,
    flag = !is.na(fitted) & !is.na(expected) & fitted != expected,
    step = steps,
    measure = measures,
    value = values
  )
  unsigned <- terms[columns$kept & is.na(fitted) & !is.na(expected)]
  if (length(unsigned) > 0) {
    warn(
      "sign",
      "The sign of {quoted(unsigned)} cannot be checked, as {?it has/they have} no single
       coefficient."
    )
  }
  new_result(columns, "vs_audit", list())
}

fitted_signs <- function(selection, labels) {
  model <- attempt(silently(picked_model(selection)))
  if (is.null(model)) {
    rep(NA_character_, length(labels))
  } else {
    coefficient_signs(model)[match(labels, term_labels(model$terms))]
  }
}


#' @export
print.vs_audit <- function(x, ...) {
  say("Audit: ", sum(x$kept), " of ", count_of(nrow(x), "candidate"), " kept")
  cat("\n")
  table <- plain_table(x)[order(!x$kept), ]
  table$sign[table$flag] <- paste(table$sign[table$flag], "(!)")
  # A reason must stay on its term's line, however long that is.
  shown <- table[c("term", "kept", "sign", "stage", "reason")]
  lines <- rlang::with_options(utils::capture.output(print_table(shown)), width = 1000)
  writeLines(trimws(lines, "right"))
  if (any(x$flag)) {
    cat("\n")
    say("(!) Sign contrary to expectation: ", toString(x$term[x$flag]))
  }
  invisible(x)
}
