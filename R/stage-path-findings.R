# What a finished path says: its models, the moves that it considered, and its reasons.

# The terms of the model after each number of `steps`, from the `start` and the `visits`.
terms_along <- function(start, visits, labels) {
  move <- function(terms, i) {
    if (visits$is_drop[[i]]) {
      setdiff(terms, labels[visits$term[[i]]])
    } else {
      c(terms, labels[visits$term[[i]]])
    }
  }
  models <- list(start)
  for (i in seq_along(visits$term)[-1]) {
    models[[i]] <- move(models[[i - 1]], i)
  }
  models
}

#' @export
picked_terms.vs_path <- function(x, ..., step = NULL, size = NULL) {
  check_no_dots(...)
  stage <- last_stage(x)
  if (is.null(step) && is.null(size)) {
    return(stage$terms)
  }
  if (!is.null(step) && !is.null(size)) {
    fail("argument", "Give {.arg step} or {.arg size}, not both.")
  }
  models <- terms_along(stage$arguments$start, stage$visits, stage$candidates)
  check_number(step, min = 0, max = length(models) - 1, whole = TRUE, null = TRUE)
  check_number(size, min = 0, whole = TRUE, null = TRUE)
  if (!all(size %in% lengths(models))) {
    fail(
      "argument",
      c(
        "The path has models of {min(lengths(models))} to {max(lengths(models))} terms, and
         none of {size}.",
        i = "Search with {.code max_terms = {size}}. A forward search goes that far with
         {.code k = 0}."
      )
    )
  }
  labels <- models[[if (is.null(size)) step + 1 else max(which(lengths(models) == size))]]
  terms <- final_problem(x)$terms
  labels[order(lengths(terms$members[labels]))]
}

#' The moves that a search considered
#'
#' @param path The result of [vs_forward()], [vs_backward()] or [vs_stepwise()].
#' @returns A data frame with a row for each move considered, including those of the last round,
#'   in which none was chosen. `step` is the step that the move would have been, and `chosen` says
#'   whether it was. The other columns are as in the path, with `error` if R could not fit a move.
#' @examples
#' vs_candidates(vs_forward(mpg ~ wt + hp + qsec, mtcars))
#' @export
vs_candidates <- function(path) {
  if (!inherits(path, "vs_path")) {
    fail(
      "argument",
      "{.arg path} must be the result of {.fn vs_forward}, {.fn vs_backward} or {.fn vs_stepwise}."
    )
  }
  stage <- last_stage(path)
  if (anyNA(stage$considered$deviance) && !inherits(stage, "vs_hosted_stage")) {
    problem <- prepare(stage_problem(path, stage$candidates), as_given = TRUE)
    input <- list(problem = problem, include = match(stage$arguments$include, stage$candidates))
    stage$considered <- run_once(stage, input, exhaustive = TRUE)$result$considered
  }
  candidates_table(stage, family_of(path)$loss)
}

candidates_table <- function(stage, loss = "loss") {
  considered <- stage$considered
  taken <- stage$visits$term[considered$step + 1]
  columns <- list(
    step = considered$step,
    action = c("add", "drop")[considered$is_drop + 1],
    term = stage$candidates[considered$term],
    df = considered$df,
    rss = considered$deviance,
    value = considered$value,
    chosen = !is.na(taken) & considered$term == taken
  )
  names(columns)[[5]] <- loss
  columns$error <- if (!all(is.na(considered[["error"]]))) considered$error
  new_table(columns)
}

direction_titles <- c(
  forward = "Forward",
  backward = "Backward",
  both = "Stepwise",
  alternate = "Alternating stepwise"
)

#' @export
stage_name.vs_path_stage <- function(stage) {
  if (length(stage$candidates) > 0 && all(stage$candidates %in% stage$arguments$include)) {
    return("the given model")
  }
  paste(tolower(direction_titles[[stage$arguments$direction]]), stage$request$name)
}

# A term's last move or, if it never moved, what its move would have given when last considered.
#' @export
stage_reasons.vs_path_stage <- function(stage, is_kept) {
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
  errors <- stage$considered[["error"]][considered]
  unmoved[which(!is.na(errors))] <- paste(
    "could not be moved:",
    gsub("\\s+", " ", errors[!is.na(errors)])
  )
  reasons <- ifelse(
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
  contrary <- stage[["contrary"]]
  for (i in seq_along(contrary$term)) {
    term <- contrary$term[[i]]
    if (contrary$culprit[[i]] == term && !is_kept[[term]]) {
      reasons[[term]] <- "ruled out, as its coefficient had the wrong sign"
    } else if (is_kept[[term]] == contrary$is_drop[[i]] && is.na(moved[[term]])) {
      reasons[[term]] <- paste(
        if (is_kept[[term]]) "dropping" else "adding",
        "it would give",
        stage$candidates[[contrary$culprit[[i]]]],
        "the wrong sign"
      )
    }
  }
  reasons
}

#' @export
stage_values.vs_path_stage <- function(stage) {
  last_of <- function(terms) length(terms) + 1L - match(seq_along(stage$candidates), rev(terms))
  moved <- last_of(stage$visits$term)
  list(
    step = moved - 1L,
    measure = stage$request$name,
    value = ifelse(
      is.na(moved),
      stage$considered$value[last_of(stage$considered$term)],
      stage$visits$value[moved]
    )
  )
}
