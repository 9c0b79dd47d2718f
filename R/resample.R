# Repeats a whole selection on many samples of its rows.

# The details of a selection that can be repeated on samples of `size(rows)` rows, with the
# `design` of its first stage.
resampling_input <- function(selection, size) {
  check_selection(selection)
  info <- details(selection)
  is_foreign <- function(stage) stage$kind == "top" && is.null(stage$arguments[["model"]])
  if (any(vapply(info$stages, is_foreign, NA))) {
    fail(
      "unsupported",
      c(
        "This selection ranks a model that was already fitted, which varselr cannot repeat.",
        i = "Use {.code vs_importance(formula, data, model =)}."
      )
    )
  }
  check_raw_variables(info$spec)
  calls <- Filter(is.call, spec_expressions(info$spec))
  env <- spec_environment(info$spec, list())
  info$shares_data <- all(vapply(calls, is_rowwise, NA, info$spec$data, env))
  # Text becomes a factor once, and not in every sample.
  is_text <- vapply(info$spec$data, is.character, NA) &
    !names(info$spec$data) %in% variables_in(calls)
  info$spec$data[is_text] <- lapply(info$spec$data[is_text], factor)
  info$design <- silently(prepare(info$spec, as_given = TRUE, needs_response = FALSE))$design
  info$units <- sampling_units(info, validated_groups(info$stages))
  if (size(unit_count(info$units)) < if (is.null(info$units$groups)) 2 else 1) {
    fail("sample_size", "There are too few rows to resample.")
  }
  info
}

# Rows that the user kept in one fold may be related, so they stay together.
validated_groups <- function(stages) {
  folds <- lapply(stages, function(stage) {
    stage$arguments$validation$folds %||% stage$arguments$folds
  })
  groups <- Find(function(ids) isTRUE(attr(ids, "is_given")), folds)
  c(groups)
}

needs_full_model <- function(stage) {
  arguments <- stage$arguments
  criterion <- arguments$criteria[[1]] %||% arguments[["criterion"]]
  is_scaled <- !is.null(stage[["scale"]] %||% stage$scales[[1]]) && is.null(criterion$sigma2)
  is_scaled ||
    switch(
      stage$kind,
      path = arguments$starts_full,
      subsets = is.null(arguments$max_terms),
      screen = is.finite(arguments$vif),
      top = arguments$model == "linear" && !arguments$is_penalized,
      penalized = FALSE
    )
}

# One result for each of `samples`. `draw(sample, units)` gives the places of its rows, and
# `finish(runs, info)` turns runs into small results. A sample that fails has an `error`.
resample <- function(info, samples, draw, finish) {
  seeds <- draw_seeds(length(samples))
  cells <- row_count(info$spec) * (sum(term_widths(info$design)) + 5)
  info$batch <- min(max(thread_count(), 2e7 %/% cells), 100)
  info$design <- info$design[c("response", "weights")]
  # Each task for a worker carries the data, so they are few.
  size <- if (worker_count() > 0) ceiling(length(samples) / (4 * worker_count())) else info$batch
  tasks <- in_batches(
    Map(function(sample, seed) list(sample = sample, seed = seed), samples, seeds),
    size
  )
  results <- list()
  run_tasks(
    tasks,
    run_samples,
    c(info, list(draw = draw, finish = finish)),
    function(part) results <<- c(results, part),
    "Repeating the selection",
    lengths(tasks)
  )
  report_failures(results)
  results
}

in_batches <- function(items, size) unname(split(items, (seq_along(items) - 1) %/% size))

run_samples <- function(task, info) {
  start <- function(item) {
    places <- info$draw(item$sample, info$units)
    list(
      spec = resample_spec(info$spec, places, info$shares_data, info$design$response),
      places = places,
      seed = item$seed,
      is_doubtful = FALSE
    )
  }
  run_batch <- function(items) {
    runs <- info$finish(replay(lapply(items, start), info$stages), info)
    lapply(runs, function(run) {
      run[intersect(names(run), c("terms", "found", "error", "is_doubtful", "is_thinned"))]
    })
  }
  silently(do.call(c, lapply(in_batches(task, info$batch), run_batch)))
}

failures <- function(results) cli::ansi_strip(as.character(unlist(lapply(results, `[[`, "error"))))

report_failures <- function(results) {
  errors <- failures(results)
  if (length(errors) == length(results)) {
    fail("resampling", c("The selection failed on every sample.", x = "{errors[[1]]}"))
  }
  if (length(errors) > 0) {
    warn(
      "resampling",
      c(
        "The selection failed on {length(errors)} of {length(results)} samples.",
        x = "{errors[[1]]}"
      )
    )
  }
  thinned <- sum(unlist(lapply(results, `[[`, "is_thinned")))
  if (thinned > 0) {
    tell(
      "narrow_samples",
      "{thinned} of {length(results)} samples had too few rows for all the candidates at once, which
       were first cut down. See {.help vs_cv}."
    )
  }
  doubtful <- sum(unlist(lapply(results, `[[`, "is_doubtful")))
  if (doubtful > 0) {
    warn(
      "convergence",
      "On {doubtful} of {length(results)} samples, a fit did not converge or a search ran out of
       time."
    )
  }
}

# What a result remembers of the procedure that it describes.
describe_resampling <- function(info, results) {
  list(
    procedure = paste(vapply(info$stages, stage_name, ""), collapse = ", then "),
    rows = row_count(info$spec),
    times = length(results),
    failures = failures(results)
  )
}

print_resampling <- function(info, title, treatment) {
  say(title, " (", count_of(info$rows, "row"), ")")
  say("Repeated on each: ", info$procedure)
  if (length(info$failures) > 0) {
    say(
      "Failed on ",
      length(info$failures),
      " of ",
      info$times,
      ", ",
      treatment,
      ": ",
      info$failures[[1]]
    )
  }
  cat("\n")
}

# For each term, the share of these results that chose it.
term_frequencies <- function(results, labels) {
  tabulate(match(unlist(lapply(results, `[[`, "terms")), labels), length(labels)) / length(results)
}
