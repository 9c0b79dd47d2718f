# The coefficients of a selection's samples.

#' @rdname vs_stability
#' @export
coef.vs_stability <- function(object, ...) {
  check_no_dots(...)
  need_samples(object)
  saved <- details(object)
  selection <- saved$selection
  if (inherits(selection, "vs_pooled")) {
    fail("unsupported", "A search of imputed data has frequencies, but no table of coefficients.")
  }
  info <- resampling_input(selection, saved$groups)
  results <- silently(resample(
    info,
    saved$seeds$samples,
    sampler(saved$method),
    find_coefficients,
    TRUE,
    saved$seeds$runs
  ))
  results <- results[!has_failed(results)]
  whole <- silently(prepare(stage_problem(selection), as_given = TRUE))
  full <- with_errors(silently(full_model(whole)))
  names <- names(full$estimates)
  terms <- c("(Intercept)", whole$design$labels)[presented_terms(full, whole) + 1]
  # A term that is left out is 0. A level that a sample lacks has no value there.
  spread <- function(found, chosen) {
    ifelse(terms %in% c("(Intercept)", chosen), found[match(names, names(found))], 0)
  }
  draws <- matrix(
    vapply(results, function(own) spread(own$found, own$terms), numeric(length(names))),
    length(names)
  )
  shaped <- unlist(lapply(info$stages, function(stage) names(stage$arguments[["forms"]])))
  if (length(shaped) > 0) {
    # Each sample has bands of its own.
    draws[
      terms %in%
        c(
          "(Intercept)",
          whole$design$labels[contains_any(whole$terms, which(whole$design$labels %in% shaped))]
        ),
    ] <- NA
  }
  model <- picked_model(selection)
  selected <- name_coefficients(
    if (is.null(model$rank)) model else estimate(narrow(whole, vs_terms(selection))),
    whole
  )
  frequency <- c(1, object$frequency)[match(terms, c("(Intercept)", object$term))]
  limits <- apply(draws, 1, stats::quantile, c(0.5, 0.025, 0.975), na.rm = TRUE, names = FALSE)
  columns <- list(
    term = terms,
    coefficient = names,
    full = full$estimates,
    selected = spread(selected, vs_terms(selection)),
    frequency = frequency,
    median = limits[1, ],
    lower = limits[2, ],
    upper = limits[3, ],
    rmsd_ratio = sqrt(rowMeans((draws - full$estimates)^2, na.rm = TRUE)) / full$errors,
    conditional_bias = 100 * (rowMeans(draws, na.rm = TRUE) / (full$estimates * frequency) - 1)
  )
  new_table(lapply(columns, function(column) unname(replace(column, is.na(column), NA))))
}

full_model <- function(problem) {
  model <- estimate(problem)
  revise(
    model,
    problem = problem,
    estimates = name_coefficients(model, problem),
    df = problem$design$size - model$rank
  )
}

find_coefficients <- function(runs, info) {
  for_each_run(with_models(runs), function(run) {
    revise(
      run,
      found = name_coefficients(
        new_model(
          keep_terms(run$problem$terms, run$estimates$terms),
          revise(run$estimates, health = NULL)
        ),
        run$problem
      )
    )
  })
}
