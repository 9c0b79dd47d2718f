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
#'   where the two signs differ.
#' @examples
#' chosen <- vs_screen(mpg ~ ., mtcars, exclude = "carb") |> vs_backward(include = "hp")
#' vs_audit(chosen, signs = c(wt = "-", hp = "+"))
#' @export
vs_audit <- function(selection, ..., signs = NULL) {
  check_no_dots(...)
  check_selection(selection)
  info <- details(selection)
  candidates <- info$problem$terms
  terms <- c(term_labels(candidates), unname(candidates$removed))
  keys <- c(term_keys(candidates), unname(candidates$removed))
  stages <- reasons <- character(length(terms))
  for (i in seq_along(info$stages)) {
    stage <- info$stages[[i]]
    place <- c(match(stage$candidates, terms), match(stage$removed, keys))
    stages[place] <- paste0(i, ": ", stage_name(stage))
    reasons[place] <- c(
      stage_reasons(stage, stage$candidates %in% stage$terms),
      names(stage$removed)
    )
  }
  reasons[terms %in% info$include] <- "included"

  fitted <- fitted_signs(selection, terms)
  expected <- expected_signs(signs, candidates, keys)
  columns <- list(
    term = terms,
    kept = terms %in% vs_terms(selection),
    stage = stages,
    reason = reasons,
    sign = fitted,
    expected_sign = expected,
    flag = !is.na(fitted) & !is.na(expected) & fitted != expected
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

expected_signs <- function(signs, terms, keys) {
  if (
    !is.null(signs) &&
      !(is.character(signs) && rlang::is_named(signs) && all(signs %in% c("+", "-")))
  ) {
    fail(
      "argument",
      "{.arg signs} must be {.val +} or {.val -}, named by terms, as in {.code c(age = \"+\")}."
    )
  }
  expected <- rep(NA_character_, length(keys))
  for (name in names(signs)) {
    expected[match_terms(terms, name, "signs")] <- signs[[name]]
  }
  expected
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
