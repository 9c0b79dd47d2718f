#' The moves that a search considered
#'
#' @param path The result of [vs_forward()], [vs_backward()] or [vs_stepwise()].
#' @returns A data frame with a row for each move considered, including those of the last round,
#'   in which none was chosen. `step` is the step that the move would have been, and `chosen` says
#'   whether it was. The other columns are as in the path.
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

  if (anyNA(stage$considered$deviance)) {
    input <- prepare(stage_spec(path, stage$candidates), as_given = TRUE)
    stage$considered <- run_path(input, stage$arguments, exhaustive = TRUE)$considered
  }
  candidates_table(stage, details(path)$spec$family)
}

candidates_table <- function(stage, family) {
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
  names(columns)[[5]] <- deviance_name(family)
  new_table(columns)
}
