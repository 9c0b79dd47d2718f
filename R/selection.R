# A selection is a result whose details are:
# * `problem`: the first stage's, which resampling starts from;
# * `stages`: each one's `arguments`, `candidates`, chosen `terms` and own findings;
# * `include`: the labels that every later stage must keep;
# * `model`: that of the chosen terms, if they have one and it is not among the stage's findings.

# `input` has the stage's `problem`, the places of the terms to `include`, and the details of any
# `earlier` selection.
new_selection <- function(columns, class, input, stage, model) {
  problem <- input$problem
  labels <- term_labels(problem$terms)
  stage[c("candidates", "removed", "tol")] <- list(labels, problem$terms$removed, problem$tol)
  details <- list(
    problem = input$earlier$problem %||% store_problem(ready_to_predict(problem)),
    stages = c(input$earlier$stages, list(stage)),
    include = labels[input$include],
    model = model
  )
  new_result(columns, c(class, "vs_selection"), details)
}

is_selection <- function(x) inherits(x, "vs_selection")

check_selection <- function(x) {
  if (!is_selection(x)) {
    hint <- if (is.data.frame(x)) c(i = "A subset of a selection's rows is a plain data frame.")
    fail(
      "argument",
      c("This must be a selection, such as the result of {.fn vs_forward}.", hint)
    )
  }
}

last_stage <- function(x) {
  stages <- details(x)$stages
  if (length(stages) > 0) stages[[length(stages)]]
}

# The problem with its terms as any stages have rewritten them.
final_problem <- function(x) {
  info <- details(x)
  saved <- info$problem
  for (stage in info$stages) {
    saved[names(stage[["rewritten"]])] <- stage[["rewritten"]]
  }
  open_problem(saved)
}

# A selection's problem as its last stage saw it, with just the terms of any `labels`.
stage_problem <- function(x, labels = NULL) {
  problem <- revise(final_problem(x), tol = last_stage(x)[["tol"]])
  if (is.null(labels)) problem else narrow(problem, labels)
}

chosen_problem <- function(x) stage_problem(x, picked_terms(x))

# The labels of the model that a method should answer for.
picked_terms <- function(x, ...) UseMethod("picked_terms")

#' @export
picked_terms.vs_result <- function(x, ...) {
  check_no_dots(...)
  last_stage(x)$terms %||% term_labels(details(x)$model$terms)
}

# That model. It is the penalised one, where there is one.
picked_model <- function(x, ...) UseMethod("picked_model")

#' @export
picked_model.vs_result <- function(x, ...) unpenalized_model(x, picked_terms(x, ...))

unpenalized_model <- function(x, labels) {
  model <- details(x)$model
  if (!is.null(model) && setequal(term_labels(model$terms), labels)) {
    return(model)
  }
  model_of(prepare(stage_problem(x, labels), as_given = TRUE), labels)
}

short_formula <- function(x, labels, most = 40) {
  terms <- details(x)$problem$terms
  shown <- c(
    utils::head(labels, most),
    if (length(labels) > most) paste0("... (", length(labels) - most, " more)")
  )
  response <- if (!is.null(terms$response)) deparse1(terms$response, backtick = TRUE)
  paste0(
    response,
    " ~ ",
    model_label(c(shown, frame_names(c(terms$strata, terms$offsets)))),
    if (!terms$intercept) " - 1",
    paste0(" | ", frame_names(terms$absorbed), collapse = "", recycle0 = TRUE)
  )
}

family_of <- function(x) open_family(details(x)$problem$family)

print_heading <- function(x, title, model = family_of(x)$title) {
  rows <- if (!is.na(nobs(x))) paste0(count_of(nobs(x), "row"), ", ")
  say(title, " (", model, "; ", rows, count_of(length(last_stage(x)$candidates), "candidate"), ")")
}
