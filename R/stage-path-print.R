# A search path in words and as a plot.

path_title <- function(stage) {
  paste(direction_titles[[stage$arguments$direction]], "selection by", stage$request$name)
}

print_path_heading <- function(x) {
  stage <- last_stage(x)
  print_heading(x, path_title(stage))
  say(criterion_title(stage$request, family_of(x), stage$scale, stage$arguments$validation))
  say("Start: ", short_formula(x, stage$arguments$start))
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
  stage <- last_stage(x)
  if (length(stage[["contrary"]]$term) > 0) {
    say("Held to their signs: ", toString(stage$candidates[unique(stage$contrary$culprit)]))
  }
  failed <- which(!is.na(stage$considered[["error"]]))
  if (length(failed) > 0) {
    say(
      "Could not score moves of ",
      toString(stage$candidates[unique(stage$considered$term[failed])]),
      ": ",
      stage$considered$error[[failed[[1]]]]
    )
  }
  print_health(last_stage(x)$health)
  say("Chosen: ", short_formula(x, picked_terms(x), most = Inf))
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
  is_last <- stage$considered$step == length(stage$visits$term) &
    stage$considered$df > 0 &
    !stage$considered$term %in% stage[["contrary"]]$term
  if (stage$request$name == "p" && !all(stage$considered$is_drop[is_last])) {
    # The p-values of drops and of additions run in opposite directions.
    is_last <- is_last & !stage$considered$is_drop
  }
  stage$considered <- lapply(stage$considered, `[`, is_last)
  best <- utils::head(by_merit(candidates_table(stage), stage), 1)
  if (nrow(best) > 0 && !is.na(best$value)) {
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
    table <- by_merit(rbind(current, round[1:7]), stage)[2:6]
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

#' Plot a search path
#'
#' Draws the criterion at each step, with each move on the axis. Faint points are the moves that
#' were rejected: on large data, those that were fitted. A long path labels as many moves as fit.
#'
#' @param x The result of [vs_forward()], [vs_backward()] or [vs_stepwise()].
#' @param ... Passed to [plot.default()], such as `main` or `ylim`.
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_backward(mpg ~ ., mtcars))
#' @export
plot.vs_path <- function(x, ...) {
  stage <- last_stage(x)
  values <- stage$visits$value
  steps <- seq_along(values) - 1
  moves <- paste(
    c("+", "-")[stage$visits$is_drop + 1],
    shorten(stage$candidates[stage$visits$term])
  )
  labels <- c("start", moves[-1], "(stop)")
  size <- if (length(steps) > 25) 0.7 else 0.85
  local_style(bottom = label_room(labels, size, axis = 2))

  # A bound ruled most of a GLM's moves out. They are fitted now, unless that would take long.
  is_quick <- !anyNA(stage$considered$deviance) ||
    as.double(nobs(x)) * length(stage$considered$term) * max(stage$visits$rank) < 1e9
  rejected <- if (is_quick) vs_candidates(x) else stage$considered
  limits <- path_limits(values, rejected$value[rejected$step == length(steps)])
  open_plot(
    list(
      x = c(0, length(steps)),
      y = limits,
      xaxt = "n",
      xlab = "",
      ylab = stage$request$name,
      main = path_title(stage)
    ),
    ...
  )
  graphics::axis(
    1,
    at = c(steps, length(steps)),
    labels = labels,
    las = 2,
    cex.axis = size,
    tick = length(steps) <= 60
  )
  faint_points(rejected$step, rejected$value, size^3)
  graphics::lines(steps, values, col = ink[["main"]], lwd = 2)
  graphics::points(
    steps,
    values,
    pch = ifelse(stage$visits$is_drop, 25, 21),
    cex = size^2 * 1.4,
    col = ink[["main"]],
    bg = ink[["main"]]
  )
  ring_chosen(
    max(steps),
    values[[length(values)]],
    if (is_quick) "grey: rejected moves" else "grey: the nearest rejected moves"
  )
  invisible(x)
}

# The path and the nearest misses of the last round set the scale. Far worse moves would flatten it.
path_limits <- function(values, last_round) {
  misses <- last_round[order(abs(last_round - values[[length(values)]]))]
  limits <- finite_range(values)
  is_near <- abs(misses - mean(limits)) <= 2 * diff(limits) | diff(limits) == 0
  limits <- finite_range(c(values, utils::head(misses[is_near], 3)))
  if (diff(limits) == 0) limits + c(-1, 1) else limits
}
