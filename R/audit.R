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
  spec <- info$spec
  terms <- c(term_labels(spec), unname(spec$removed))
  keys <- c(term_keys(spec), unname(spec$removed))
  stages <- reasons <- character(length(terms))
  for (i in seq_along(info$stages)) {
    stage <- info$stages[[i]]
    place <- c(match(stage$candidates, terms), match(stage$removed, keys))
    stages[place] <- paste0(i, ": ", stage_name(stage))
    reasons[place] <- c(stage_reasons(stage), names(stage$removed))
  }
  reasons[terms %in% info$include] <- "included"

  fitted <- fitted_signs(selection, terms)
  expected <- expected_signs(signs, spec, keys)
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

stage_name <- function(stage) {
  switch(
    stage$kind,
    screen = "screening",
    path = paste(tolower(direction_titles[[stage$arguments$direction]]), stage$request$name),
    subsets = paste("subsets", stage$requests[[1]]$name),
    penalized = tolower(penalty_name(stage$arguments$alpha)),
    top = paste(stage$arguments$method, "importance")
  )
}

# A reason for each of a stage's candidates.
stage_reasons <- function(stage) {
  is_kept <- stage$candidates %in% stage$terms
  switch(
    stage$kind,
    screen = ifelse(
      is_kept,
      "within the limits",
      describe_findings(stage$removals)[match(stage$candidates, stage$removals$term)]
    ),
    subsets = ifelse(is_kept, "in the chosen subset", "not in the chosen subset"),
    path = path_reasons(stage, is_kept),
    penalized = penalty_reasons(stage, is_kept),
    top = top_reasons(stage, is_kept)
  )
}

# A term's last move or, if it never moved, what its move would have given when last considered.
path_reasons <- function(stage, is_kept) {
  last_of <- function(terms) length(terms) + 1L - match(seq_along(is_kept), rev(terms))
  outcome <- function(value) {
    ifelse(is.na(value), paste("not improve", name), paste("give", name, signif(value, digits)))
  }
  moved <- last_of(stage$visits$term)
  considered <- last_of(stage$considered$term)
  name <- stage$request$name
  digits <- telling_digits(c(stage$visits$value, stage$considered$value[considered[is.na(moved)]]))
  unmoved <- ifelse(
    is.na(considered),
    ifelse(is_kept, "in the model from the start", "never eligible, for want of its margins"),
    paste(
      ifelse(is_kept, "dropping", "adding"),
      "it would",
      outcome(stage$considered$value[considered])
    )
  )
  if (stage$stop %in% c("max_terms", "max_rank", "target")) {
    limit <- if (stage$stop == "target") "target" else "max_terms"
    unmoved[!is_kept] <- paste("not added before the search reached", limit)
  }
  ifelse(
    is.na(moved),
    unmoved,
    paste0(
      ifelse(is_kept, "added", "dropped"),
      " at step ",
      moved - 1,
      " (",
      name,
      " ",
      signif(stage$visits$value[moved], digits),
      ")"
    )
  )
}

fitted_signs <- function(selection, terms) {
  spec <- details(selection)$spec
  if (is.null(spec$response) || is.null(spec$count) || is_multiclass(spec)) {
    return(rep(NA_character_, length(terms)))
  }
  fit <- linear_fit(selection)
  coefficient_signs(fit)[match(terms, fit$design$labels)]
}

expected_signs <- function(signs, spec, keys) {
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
    expected[match_terms(spec, name, "signs")] <- signs[[name]]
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
