# Repeats a whole selection on many samples of its rows.

# What a repeat needs: the `stages`, the `room` that each takes, the first one's prepared `problem`,
# whether its terms must be learnt again from each sample, and its `units`.
resampling_input <- function(selection, group = NULL, caller = NULL, takes_imputed = FALSE) {
  check_selection(selection)
  info <- details(selection)
  room <- vapply(info$stages, stage_room, 1)
  problem <- open_problem(info$problem)
  if (problem$family$is_refitted) {
    fail(
      "unsupported",
      "varselr cannot repeat the selection of a {.cls {problem$family$name}}, whose rows it
       cannot tell to be independent."
    )
  }
  if (is_hosted(problem) && !takes_imputed) {
    fail(
      "unsupported",
      c(
        "Imputed values have seen the rows that would be held out.",
        i = "Validate a selection from {.fn vs_shape}, which keeps the rows with gaps."
      )
    )
  }
  need_raw_variables(problem$rows)
  problem <- with_groups(problem, group, NULL, caller)
  repeat_input(
    info$stages,
    silently(prepare(problem, as_given = TRUE, needs_response = FALSE)),
    room
  )
}

repeat_input <- function(stages, problem, room = vapply(stages, stage_room, 1)) {
  problem <- ready_to_predict(problem)
  # Rows that the user kept in one fold may be related, so they stay together.
  folds <- lapply(stages, function(stage) {
    stage$arguments$validation$folds %||% stage$arguments$folds
  })
  units <- sampling_units(problem, c(Find(function(ids) isTRUE(attr(ids, "is_given")), folds)))
  if (unit_count(units) < if (is.null(units$groups)) 4 else 2) {
    fail("sample_size", "There are too few rows to resample.")
  }
  rewrites <- any(vapply(stages, stage_rewrites, NA))
  list(
    stages = stages,
    room = room,
    problem = problem,
    rewrites = rewrites,
    relearns = rewrites || any(call_kinds(problem$blueprint) != "fixed"),
    units = units
  )
}

# Each run, through every stage.
run_chain <- function(runs, info) {
  for (i in seq_along(info$stages)) {
    wants_model <- isTRUE(info$wants_model) && i == length(info$stages)
    runs <- run_stage(
      info$stages[[i]],
      for_each_run(runs, enter_stage, info$stages[[i]], info$room[[i]], wants_model)
    )
  }
  runs
}

# One result for each of `samples`. `draw(sample, units)` gives its rows, and `finish(runs, info)`
# gives each run what it has `found`. A sample that fails has an `error`.
resample <- function(
  info,
  samples,
  draw,
  finish,
  wants_model = FALSE,
  seeds = draw_seeds(length(samples))
) {
  design <- info$problem$design
  items <- Map(list, sample = samples, seed = seeds)
  batch <- min(max(thread_count(), 2e7 %/% (design$size * (column_count(design) + 4))), 100)
  info <- c(info, list(draw = draw, finish = finish, wants_model = wants_model, batch = batch))
  workers <- worker_count()
  if (workers > 0) {
    # Each task for a worker carries the data, so they are few, and carry it once.
    info$problem <- revise(info$problem, design = NULL)
    batch <- ceiling(length(samples) / (4 * workers))
  }
  tasks <- in_batches(items, batch)
  results <- list()
  run_tasks(
    tasks,
    run_samples,
    info,
    function(part) results <<- c(results, part),
    "Repeating the selection",
    lengths(tasks)
  )
  report_failures(results)
  results
}

in_batches <- function(items, size) {
  lapply(seq.int(1, length(items), size), function(first) {
    items[first:min(first + size - 1, length(items))]
  })
}

run_samples <- function(task, info) {
  if (is.null(info$problem$design)) {
    info$problem <- silently(prepare(info$problem, as_given = TRUE, needs_response = FALSE))
  }
  start <- function(item) {
    sample <- info$draw(item$sample, info$units)
    whole <- sample_problem(info$problem, sample, info$relearns)

    check_outcomes(whole, info$problem)
    list(
      whole = whole,
      first = whole,
      item = item$sample,
      sample = sample,
      seed = item$seed,
      wants_model = FALSE,
      is_doubtful = FALSE
    )
  }
  run_batch <- function(items) {
    runs <- run_chain(for_each_run(items, start), info)
    lapply(info$finish(runs, info), function(run) {
      error <- if (!is.null(run$error)) cli::ansi_strip(conditionMessage(run$error))
      list(
        terms = run[["terms"]],
        found = run$found,
        error = error,
        is_doubtful = run$is_doubtful,
        was_shortlisted = run$was_shortlisted
      )
    })
  }
  silently(do.call(c, lapply(in_batches(task, info$batch), run_batch)))
}

check_outcomes <- function(sample, problem) {
  outcomes <- problem$family$outcomes(sample$design)
  if (
    length(outcomes) > 0 &&
      all(outcomes == outcomes[[1]]) &&
      !(problem$family$is_relative && outcomes[[1]] == 1)
  ) {
    fail("data", "Every row of the sample has the same outcome.")
  }
  if (length(unique(outcomes)) < (problem$design$likelihood[["classes"]] %||% 0)) {
    fail("data", "The sample has no rows of some class.")
  }
}

# Gives a run the problem that a stage is to see. A term that the stage includes is there even if an
# earlier one has dropped it in this run.
enter_stage <- function(run, stage, room, wants_model) {
  arguments <- stage$arguments
  enter <- function(labels) {
    problem <- if (is.null(labels)) run$whole else narrow(run$whole, c(labels, arguments$include))
    excluded <- stage$removed[names(stage$removed) == "excluded"]
    if (length(excluded) > 0) {
      is_out <- term_keys(problem$terms) %in%
        excluded &
        !problem$design$labels %in% arguments$ranked_only
      problem <- with_terms(problem, remove_terms(problem$terms, which(is_out), "excluded"))
    }
    include <- as_model(problem$terms, which(problem$design$labels %in% arguments$include))
    list(problem = with_tol(problem, stage[["tol"]]), include = include)
  }
  input <- enter(run[["terms"]])
  design <- input$problem$design
  is_crowded <- room < Inf && column_count(design) >= room * design$size
  if (is_crowded) {
    input <- enter(intersect(
      design$labels,
      stage_shortlist(stage) %||% forward_shortlist(input$problem, input$include)
    ))
  }
  earlier <- if (!is.null(run$estimates)) with_estimates(run$problem, run$estimates)
  c(
    input,
    run[c("whole", "first", "item", "sample", "seed", "is_doubtful")],
    list(
      wants_model = wants_model,
      earlier = earlier,
      is_shortlisted = is_crowded,
      was_shortlisted = is_crowded || isTRUE(run$was_shortlisted)
    )
  )
}

failures <- function(results) as.character(unlist(lapply(results, `[[`, "error")))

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
  shortlisted <- sum(unlist(lapply(results, `[[`, "was_shortlisted")))
  if (shortlisted > 0) {
    tell(
      "narrow_samples",
      "{shortlisted} of {length(results)} samples had too few rows for all the candidates
       at once, which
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
    rows = row_count(info$problem$rows),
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

# The candidates, and the terms that stages added to them in the selection or its `results`.
resampled_terms <- function(info, selection, results) {
  unique(c(
    info$problem$design$labels,
    picked_terms(selection),
    unlist(lapply(results, `[[`, "terms"))
  ))
}
