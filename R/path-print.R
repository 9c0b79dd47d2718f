direction_titles <- c(
  forward = "Forward",
  backward = "Backward",
  both = "Stepwise",
  alternate = "Alternating stepwise"
)

path_title <- function(stage) {
  paste(direction_titles[[stage$arguments$direction]], "selection by", stage$request$name)
}

print_heading <- function(x, title, model = family_title(details(x)$spec$family)) {
  stage <- last_stage(x)
  say(
    title,
    " (",
    model,
    "; ",
    if (!is.na(nobs(x))) paste0(count_of(nobs(x), "row"), ", "),
    count_of(length(stage$candidates), "candidate"),
    ")"
  )
}

print_path_heading <- function(x) {
  stage <- last_stage(x)
  print_heading(x, path_title(stage))
  say(criterion_title(
    stage$request,
    details(x)$spec$family,
    stage$scale,
    stage$arguments$validation
  ))
  say("Start: ", short_formula(x, stage$arguments$start))
}

short_formula <- function(x, labels, most = 40) {
  spec <- details(x)$spec
  shown <- c(
    utils::head(labels, most),
    if (length(labels) > most) paste0("... (", length(labels) - most, " more)")
  )
  paste0(
    if (!is.null(spec$response)) deparse1(spec$response, backtick = TRUE),
    " ~ ",
    model_label(c(shown, frame_names(spec$offsets))),
    if (!spec$intercept) " - 1"
  )
}

#' @export
print.vs_path <- function(x, digits = 5, ...) {
  print_path_heading(x)
  cat("\n")
  print_table(x, digits)
  cat("\n")
  print_conclusion(x)
  invisible(x)
}

print_conclusion <- function(x) {
  say(stop_reason(x))
  if (any(last_stage(x)$visits$unscored > 0)) {
    say(unit_leverage_note)
  }
  print_health(details(x)$fit$health)
  say("Chosen: ", short_formula(x, vs_terms(x), most = Inf))
}

unit_leverage_note <- paste(
  "PRESS is Inf where a row has leverage 1:",
  "without that row, the model cannot predict it."
)

print_health <- function(health) {
  if (isTRUE(health$perfect)) {
    say("The fit is perfect.")
  }
  if (length(health$separating) > 0) {
    say("Separation by: ", toString(health$separating))
  }
  if (!is.null(health$unconverged)) {
    say("Did not converge: ", health$unconverged)
  }
}

stop_reason <- function(x) {
  stage <- last_stage(x)
  arguments <- stage$arguments
  name <- stage$request$name
  gain <- if (name == "p") {
    "passes its p-value limit"
  } else if (arguments$min_improvement > 0) {
    paste("passes min_improvement =", arguments$min_improvement)
  } else {
    paste("improves", name)
  }
  switch(
    stage$stop,
    no_moves = paste0(
      "Stopped: no term is left to ",
      switch(arguments$direction, forward = "add", backward = "drop", "move"),
      "."
    ),
    no_improvement = paste0("Stopped: no move ", gain, ".", nearest_miss(stage)),
    target = paste0("Stopped: ", name, " meets the target of ", arguments$target, "."),
    max_terms = paste0("Stopped at max_terms = ", arguments$max_terms, "."),
    max_rank = paste0(
      "Stopped at ",
      count_of(stage$max_rank, "coefficient"),
      " or fewer, as ",
      count_of(nobs(x), "row"),
      " cannot support many more.",
      if (is.null(arguments$max_terms)) " Set max_terms to change this default."
    )
  )
}

# Best first.
by_merit <- function(table, stage) {
  name <- stage$request$name
  is_reversed <- if (name == "p") table$action == "drop" else is_larger_better(name)
  table[order(table$value * ifelse(is_reversed, -1, 1)), , drop = FALSE]
}

nearest_miss <- function(stage) {
  is_last <- stage$considered$step == length(stage$visits$term) & stage$considered$df > 0
  if (stage$request$name == "p" && !all(stage$considered$is_drop[is_last])) {
    # The p-values of drops and of additions run in opposite directions.
    is_last <- is_last & !stage$considered$is_drop
  }
  stage$considered <- lapply(stage$considered, `[`, is_last)
  best <- utils::head(by_merit(candidates_table(stage, NULL), stage), 1)
  if (nrow(best) > 0) {
    paste0(
      " The best, to ",
      best$action,
      " ",
      best$term,
      ", would give ",
      format(best$value, digits = telling_digits(c(best$value, stage$visits$value))),
      "."
    )
  }
}

print_trace <- function(path) {
  stage <- last_stage(path)
  candidates <- vs_candidates(path)
  print_path_heading(path)
  for (round in split(candidates, candidates$step)) {
    step <- round$step[[1]]
    current <- list(
      step,
      "(stay)",
      NA,
      NA,
      stage$visits$deviance[[step]],
      stage$visits$value[[step]],
      FALSE
    )
    table <- by_merit(rbind(current, round), stage)[2:6]
    names(table)[[5]] <- stage$request$name
    if (stage$request$name == "p") {
      table <- table[table$action != "(stay)", ]
    }
    cat("\nStep ", step, "\n", sep = "")
    print_table(table)
    if (any(round$chosen)) {
      chosen <- round[round$chosen, ]
      say(
        "=> ",
        chosen$action,
        " ",
        chosen$term,
        if (chosen$df == 0) ", which adds nothing to the other terms"
      )
    }
  }
  cat("\n")
  print_conclusion(path)
}
