# Format 1 as format 2. No other file knows the old layout.

# A method reads a result many times, and migrating it takes a fit.
last_migration <- new.env()

migrate <- function(old) {
  if (!identical(old, last_migration$old)) {
    last_migration$new <- silently(migrate_details(old))
    last_migration$old <- old
  }
  last_migration$new
}

migrate_details <- function(old) {
  if ("is_quasi" %in% names(old)) {
    return(revise(
      old,
      family = migrate_family(old[["family"]]),
      has_cases = !isTRUE(old$is_summarised)
    ))
  }
  if (!is.null(old$input)) {
    return(revise(old, input = migrate_input(old$input)))
  }
  if (is.null(old$spec)) {
    return(old)
  }
  problem <- migrate_spec(old$spec)
  stages <- lapply(old$stages, function(stage) new_stage(stage$kind, stage[names(stage) != "kind"]))
  last <- if (length(stages) > 0) old$stages[[length(stages)]]
  if (!is.null(old$fit$health)) {
    stages[[length(stages)]]$health <- old$fit$health
  }
  # Format 1 kept no coefficients. If they cannot be found now, the method that needs them says why.
  fitted <- attempt(migrate_model(problem, last))
  list(
    problem = store_problem(revise(problem, blueprint = fitted$blueprint %||% problem$blueprint)),
    stages = stages,
    include = old$include,
    model = fitted$model
  )
}

migrate_input <- function(input) {
  if (is.null(input)) {
    return(NULL)
  }
  list(
    problem = store_problem(migrate_spec(input$spec)),
    include = input$include,
    earlier = if (!is.null(input$earlier)) migrate_details(input$earlier),
    linear = migrate_input(input$linear)
  )
}

migrate_family <- function(family) {
  c(list(kind = if (is.null(family)) "least_squares" else "glm"), family)
}

migrate_spec <- function(spec) {
  field <- function(name) spec[[name]]
  terms <- function(old) {
    new_terms(
      field("response"),
      old$variables,
      old$terms,
      field("offsets"),
      spec$intercept,
      field("scope"),
      field("removed")
    )
  }
  summary <- field("summary")
  if (!is.null(summary)) {
    spec$data <- summary$whole_spec$data
    summary$terms <- terms(summary$whole_spec)
    summary$whole_spec <- NULL
  }
  origin <- list(
    row_names = field("row_names"),
    data_name = field("name_of_data"),
    weights_name = field("name_of_weights"),
    na_action = field("na_action"),
    omitted = field("omitted")
  )
  lost <- list(incomplete = field("incomplete"), culprits = field("culprits"))
  new_problem(
    terms(spec),
    new_rows(
      field("data"),
      field("count"),
      field("frozen"),
      field("rows"),
      field("weights"),
      origin,
      lost,
      summary
    ),
    open_family(migrate_family(field("family"))),
    new_blueprint(c(field("contrasts"), lapply(field("codings"), `[[`, "contrasts"))),
    field("tol")
  )
}

migrate_model <- function(problem, last) {
  problem <- ready_to_predict(prepare(with_tol(problem, last[["tol"]]), TRUE, FALSE))
  path <- last[["path"]]
  model <- if (is.null(path)) {
    attempt(fitted_model(problem, last$terms %||% problem$design$labels))
  }
  list(blueprint = problem$blueprint, model = model)
}
