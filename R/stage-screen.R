#' Screen out redundant terms
#'
#' Removes terms that repeat what others say, without looking at the response. It works in three
#' passes, and a removed term takes its interactions with it.
#'
#' 1. Constants, and terms that add no rank to those before them, are set aside.
#' 2. While a pair's absolute correlation exceeds `cor`, the strongest pair loses the member with
#'    the larger mean absolute correlation with the terms that remain.
#' 3. While a VIF exceeds `vif`, the term with the largest is dropped and the rest are recomputed.
#'
#' A term with several columns is redundant only if its partner explains the whole of it: the mean
#' `R^2` over its orthonormalised columns must exceed `cor^2`. Its VIF is `se_factor^2` (see
#' [vs_vif()]), over those of its columns that are not aliased. So two factors that share one level
#' both stay. Terms built from the same variable, such as `age` and `I(age^2)`, do not count against
#' each other. Rows have their prior `weights`, in a GLM too.
#'
#' Where an `include` term's VIF is too high, the term that inflates it most is dropped instead.
#' Limits that are still exceeded, among `include` terms or terms of one variable, are printed.
#'
#' @inheritParams vs_forward
#' @inheritParams varselr-models
#' @param cor A number from 0 to 1: the largest absolute correlation to allow.
#' @param vif A number: the largest VIF to allow. With at least as many columns as rows it must be
#'   `Inf`, and then only constants and correlations are screened.
#' @param prefer Terms that should stay in place of their partners, most preferred first: labels or
#'   a one-sided formula.
#' @returns A [selection][vs_terms] with a row for each term.
#'   * `term` and `kept`. The other columns are `NA` for a kept term.
#'   * `step`: the order of removal, with 0 for terms that were never considered.
#'   * `reason`: `"excluded"`, `"constant"`, `"aliased"`, `"correlation"`, `"vif"` or `"hierarchy"`.
#'   * `partner`: the term that is most to blame. `value`: the correlation or VIF at fault.
#' @seealso [plot.vs_screen()], and [vs_audit()] for a whole chain.
#' @examples
#' screened <- vs_screen(mpg ~ ., mtcars, cor = 0.85, vif = 5, prefer = "wt")
#' screened
#' vs_backward(screened)
#' @export
vs_screen <- function(
  formula,
  data = NULL,
  ...,
  cor = 0.95,
  vif = 10,
  prefer = NULL,
  include = NULL,
  exclude = NULL,
  family = NULL,
  ties = NULL,
  group = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  check_number(cor, min = 0, max = 1)
  check_number(vif, min = 1, infinite = TRUE)
  input <- selection_input(read_arguments(), needs_response = FALSE)
  problem <- input$problem
  labels <- problem$design$labels
  check_complete_rows(problem, vif)
  preferred <- unique(unlist(lapply(
    match_terms(problem$terms, prefer, "prefer"),
    as_model,
    terms = problem$terms
  )))
  arguments <- list(
    cor = cor,
    vif = vif,
    prefer = labels[preferred],
    include = labels[input$include]
  )
  stage <- new_stage("screen", list(arguments = arguments))
  run <- run_once(stage, input)

  named <- function(findings) {
    revise(findings, term = labels[findings$term], partner = labels[findings$partner])
  }
  removals <- named(run$result$removals)
  place <- match(labels, removals$term)
  removed <- problem$terms$removed
  aside <- rep(NA, length(removed))
  columns <- list(
    term = c(labels, unname(removed)),
    kept = c(is.na(place), !is.na(aside)),
    step = c(cumsum(removals$reason != "hierarchy")[place], integer(length(aside))),
    reason = c(removals$reason[place], names(removed)),
    partner = c(removals$partner[place], aside),
    value = c(removals$value[place], aside)
  )
  stage <- revise(
    stage,
    terms = run$terms,
    removals = removals,
    tolerated = named(run$result$tolerated),
    correlations = map_correlations(run$result, labels)
  )
  new_selection(columns, "vs_screen", input, stage, fitted_model(problem, run$terms, run$estimates))
}

# Among a few rows, unrelated terms look redundant.
check_complete_rows <- function(problem, vif) {
  rows <- row_count(problem$rows)
  lost <- length(problem$rows$lost$incomplete) + length(problem$rows$origin$omitted)
  if (
    lost > rows / 3 && rows < if (is.finite(vif)) 3 * sum(term_widths(problem$design)) + 10 else 20
  ) {
    fail(
      "missing",
      c(
        "Only {rows} of {rows + lost} rows have no missing values, too few to tell which terms are
         redundant.",
        i = "Fill in the gaps first, or {.arg exclude} the terms that have the most."
      )
    )
  }
}

#' @export
run_stage.vs_screen_stage <- function(stage, runs) {
  arguments <- stage$arguments
  call_for <- function(run) {
    design <- run$problem$design
    vif <- if (isTRUE(run$is_shortlisted)) Inf else arguments$vif
    is_wide <- sum(term_widths(design)) >= design$size
    if (is_wide && is.finite(vif)) {
      fail(
        "argument",
        c(
          "The candidates have at least as many columns as there are rows, so every VIF
           is infinite.",
          i = "Set {.code vif = Inf} to screen by correlation alone."
        )
      )
    }
    priorities <- match(design$labels, arguments$prefer, nomatch = length(arguments$prefer) + 1L) +
      1L
    request <- list(
      cor = arguments$cor,
      vif = vif,
      priorities = replace(priorities, run$include, 1L),
      sources = term_sources(run$problem$terms),
      checks_rank = !is_wide,
      estimates = run$wants_model && design$intercept && has_model(run$problem)
    )
    list(design = revise(design, intercept = TRUE), request = request)
  }
  run_in_engine(runs, "screen", call_for, function(run, result) {
    labels <- run$problem$design$labels
    revise(
      run,
      terms = labels[!seq_along(labels) %in% result$removals$term],
      estimates = result$model
    )
  })
}

# With few rows to a column, chance alone inflates every VIF.
#' @export
stage_room.vs_screen_stage <- function(stage) if (is.finite(stage$arguments$vif)) 0.8 else Inf

# A screen does not see the response, so what it found on all the rows leaks nothing.
#' @export
stage_shortlist.vs_screen_stage <- function(stage) stage$terms

#' @export
stage_name.vs_screen_stage <- function(stage) "screening"

#' @export
stage_reasons.vs_screen_stage <- function(stage, is_kept) {
  reasons <- describe_findings(stage$removals)[match(stage$candidates, stage$removals$term)]
  ifelse(is_kept, "within the limits", reasons)
}

#' @export
stage_values.vs_screen_stage <- function(stage) {
  place <- match(stage$candidates, stage$removals$term)
  list(
    step = cumsum(stage$removals$reason != "hierarchy")[place],
    measure = stage$removals$reason[place],
    value = stage$removals$value[place]
  )
}

# For each term, numbers that stand for the raw variables that it is built from.
term_sources <- function(terms) {
  # `d$x` and `d[, 1]` are columns of their own, not functions of `d`.
  sources <- function(expr) {
    if (is.name(expr) || rlang::is_call(expr, c("$", "[[", "["))) {
      name <- frame_names(list(expr))
      return(name[!sub("[[$].*", "", name) %in% c("", names(terms$scope))])
    }
    if (is.call(expr)) unlist(lapply(as.list(expr)[-1], sources))
  }
  raw <- lapply(terms$variables, sources)
  known <- unique(unlist(raw, use.names = FALSE))
  ids <- unname(split(
    match(unlist(raw, use.names = FALSE), known),
    factor(rep(seq_along(raw), lengths(raw)), seq_along(raw))
  ))
  lapply(unname(terms$members), function(term) unlist(ids[term]))
}

# The symmetric correlations of as many terms as a plot can show, removals and partners first.
map_correlations <- function(found, labels, most = 80) {
  involved <- stats::na.omit(c(rbind(found$removals$term, found$removals$partner)))
  shown <- sort(utils::head(unique(c(involved, seq_along(labels))), most))
  map <- found$correlations[shown, shown, drop = FALSE]
  `dimnames<-`(pmax(map, t(map)), list(labels[shown], labels[shown]))
}

# Findings in words.
describe_findings <- function(findings) {
  value <- signif(findings$value, 3)
  with <- function(word) {
    ifelse(is.na(findings$partner), "", paste0(" ", word, " ", findings$partner))
  }
  phrases <- cbind(
    aliased = paste0("aliased", with("with"), recycle0 = TRUE),
    correlation = paste0("correlation ", value, with("with"), recycle0 = TRUE),
    vif = paste0("VIF ", value, with("mainly with"), recycle0 = TRUE),
    hierarchy = paste0("needs ", findings$partner, recycle0 = TRUE)
  )
  phrases[cbind(seq_along(value), match(findings$reason, colnames(phrases)))]
}

#' @export
print.vs_screen <- function(x, digits = 4, ...) {
  stage <- last_stage(x)
  print_heading(x, "Screening")
  say("Limits: correlation ", stage$arguments$cor, ", VIF ", stage$arguments$vif)
  cat("\n")
  removed <- plain_table(x)[!x$kept, names(x) != "kept"]
  if (nrow(removed) == 0) {
    say("Every term is kept.")
  } else {
    print_table(removed[order(removed$step), ], digits)
  }
  cat("\n")
  for (note in paste0(
    stage$tolerated$term,
    " (",
    describe_findings(stage$tolerated),
    ")",
    recycle0 = TRUE
  )) {
    say("Over a limit, but included or built from the same variable: ", note)
  }
  say("Kept: ", short_formula(x, picked_terms(x), most = Inf))
  invisible(x)
}

#' Plot a screening
#'
#' Draws the absolute correlations among the terms, ordered by clustering. Removed terms are
#' labelled in orange, and a cross marks each one's partner. Of more than 80 terms, the removed
#' ones and their partners are drawn first.
#'
#' @param x The result of [vs_screen()].
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_screen(mpg ~ ., mtcars, cor = 0.85))
#' @export
plot.vs_screen <- function(x, ...) {
  stage <- last_stage(x)
  map <- stage$correlations
  count <- nrow(map)
  order <- if (count > 2) {
    stats::hclust(stats::as.dist(1 - map), "average")$order
  } else {
    seq_len(count)
  }
  terms <- rownames(map)[order] %||% character()
  labels <- shorten(terms)
  size <- min(0.85, max(0.4, 22 / count))
  local_style(
    bottom = label_room(labels, size, axis = 2),
    left = label_room(labels, size, axis = 1),
    right = 0.9
  )
  title <- paste0(
    "Correlations",
    if (count < length(stage$candidates)) {
      paste0(": ", count, " of ", length(stage$candidates), " terms")
    }
  )
  open_grid(count, count, title, ...)
  if (count == 0) {
    return(invisible(x))
  }
  heights <- rev(seq_len(count))
  add_shade_key("Size of the correlation")
  graphics::rect(
    col(map) - 0.5,
    heights - 0.5,
    col(map) + 0.5,
    heights + 0.5,
    col = shades(map[order, order]),
    border = NA
  )
  colours <- ifelse(terms %in% stage$terms, ink[["strong"]], ink[["accent"]])
  for (side in 1:2) {
    graphics::mtext(
      labels,
      side,
      line = 0.3,
      at = if (side == 1) seq_len(count) else heights,
      las = 2,
      col = colours,
      cex = size * graphics::par("cex")
    )
  }
  graphics::points(
    match(stage$removals$partner, terms),
    heights[match(stage$removals$term, terms)],
    pch = 4,
    lwd = 2,
    cex = 1.5 * size,
    col = ink[["accent"]]
  )
  add_key("orange: removed; cross: its partner")
  invisible(x)
}
