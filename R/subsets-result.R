# The models that methods and plots can ask for, best first.
featured_models <- function(ranking, labels) {
  model <- function(row, terms) {
    list(
      terms = labels[terms],
      rank = ranking$rank[[row]],
      deviance = ranking$deviance[[row]],
      value = ranking$value[[row]]
    )
  }
  Map(model, ranking$featured, ranking$terms)
}

model_sizes <- function(models) vapply(models, function(model) length(model$terms), 1L)

choose_subset <- function(models, target, name) {
  if (is.null(target)) {
    return(models[[1]])
  }
  meets <- Filter(
    function(model) if (is_larger_better(name)) model$value >= target else model$value <= target,
    models
  )
  if (length(meets) == 0) {
    warn("target", "No model meets the {.arg target} of {target}, so the best is chosen.")
    return(models[[1]])
  }
  meets[[which.min(model_sizes(meets))]]
}

new_subsets <- function(columns, class, input, arguments, found, models, chosen) {
  gaps <- lapply(found$rankings, `[[`, "gap")
  stage <- list(
    kind = "subsets",
    arguments = arguments,
    terms = chosen$terms,
    requests = found$requests,
    scales = lapply(found$rankings, `[[`, "scale"),
    models = models,
    gap = unlist(gaps)[1],
    unproven = found$requests[[which.max(lengths(gaps))]]$name
  )
  if (!is.null(stage[["gap"]])) {
    columns$proven <- rep_len(lengths(gaps) == 0, length(columns$value))
    warn("time_limit", "{gap_note(stage)}")
  }
  healths <- lapply(found$rankings, `[[`, "health")
  worst <- healths[[which.max(vapply(healths, has_trouble, NA))]]
  health <- report_health(worst, input$design$labels)
  if (any(vapply(found$rankings, `[[`, NA, "one_sided"))) {
    tell_one_class()
  }
  new_selection(
    columns[lengths(columns) > 0],
    class,
    input,
    stage,
    list(rank = chosen$rank, deviance = chosen$deviance, health = health)
  )
}

gap_note <- function(stage) {
  paste0(
    "The search reached time_limit, so these models are not proven best",
    if (is.finite(stage$gap)) {
      paste(
        ": another could be better by up to",
        format(stage$gap, digits = 3),
        "in",
        stage$unproven
      )
    },
    "."
  )
}

#' @export
pick_model.vs_subsets <- function(x, ..., n_terms = NULL) {
  check_number(n_terms, min = 0, whole = TRUE, null = TRUE)
  models <- last_stage(x)$models
  place <- match(n_terms, model_sizes(models))
  if (anyNA(place)) {
    fail(
      "argument",
      "{.arg n_terms} must be a size in the table: {.or {sort(unique(model_sizes(models)))}}."
    )
  }
  utils::modifyList(
    pick_model.vs_selection(x, ...),
    if (length(place) > 0) models[[place]] else list()
  )
}

#' @export
pick_model.vs_best <- function(x, ..., criterion = NULL) {
  stage <- last_stage(x)
  names <- vapply(stage$requests, `[[`, "", "name")
  place <- match(check_choice(criterion %||% names[[1]], names, "criterion"), names)
  utils::modifyList(pick_model.vs_selection(x, ...), stage$models[[place]])
}
