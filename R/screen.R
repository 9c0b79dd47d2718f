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
  input <- selection_input(environment(), needs_response = FALSE)
  spec <- input$spec
  labels <- input$design$labels
  check_complete_rows(input, vif)
  preferred <- unique(unlist(lapply(match_terms(spec, prefer, "prefer"), as_model, spec = spec)))
  arguments <- list(
    cor = cor,
    vif = vif,
    prefer = labels[preferred],
    include = labels[input$include]
  )
  call <- screening_call(input, arguments)
  found <- run_job("screen", call$design, call$request)

  named <- function(findings) {
    list(
      term = labels[findings$term],
      reason = findings$reason,
      partner = labels[findings$partner],
      value = findings$value
    )
  }
  removals <- named(found$removals)
  place <- match(labels, removals$term)
  aside <- rep(NA, length(spec$removed))
  columns <- list(
    term = c(labels, unname(spec$removed)),
    kept = c(is.na(place), !is.na(aside)),
    step = c(cumsum(removals$reason != "hierarchy")[place], integer(length(aside))),
    reason = c(removals$reason[place], names(spec$removed)),
    partner = c(removals$partner[place], aside),
    value = c(removals$value[place], aside)
  )
  stage <- list(
    kind = "screen",
    arguments = arguments,
    terms = labels[is.na(place)],
    removals = removals,
    tolerated = named(found$tolerated),
    correlations = map_correlations(found, labels)
  )
  new_selection(columns, "vs_screen", input, stage, list())
}

# Among a few rows, unrelated terms look redundant.
check_complete_rows <- function(input, vif) {
  rows <- row_count(input$spec)
  lost <- length(input$spec$incomplete) + length(input$spec$omitted)
  if (
    lost > rows / 3 && rows < if (is.finite(vif)) 3 * sum(term_widths(input$design)) + 10 else 20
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

screening_call <- function(input, arguments) {
  design <- replace(input$design, "intercept", TRUE)
  is_wide <- sum(term_widths(design)) >= row_count(input$spec)
  if (is_wide && is.finite(arguments$vif)) {
    fail(
      "argument",
      c(
        "The candidates have at least as many columns as there are rows, so every VIF is infinite.",
        i = "Set {.code vif = Inf} to screen by correlation alone."
      )
    )
  }
  priorities <- match(design$labels, arguments$prefer, nomatch = length(arguments$prefer) + 1L) + 1L
  request <- list(
    cor = arguments$cor,
    vif = arguments$vif,
    priorities = replace(priorities, input$include, 1L),
    sources = term_sources(input$spec),
    checks_rank = !is_wide
  )
  list(design = design, request = request)
}

# For each term, numbers that stand for the raw variables that it is built from.
term_sources <- function(spec) {
  # `d$x` and `d[, 1]` are columns of their own, not functions of `d`.
  sources <- function(expr) {
    if (is.name(expr) || rlang::is_call(expr, c("$", "[[", "["))) {
      name <- frame_names(list(expr))
      return(name[!sub("[[$].*", "", name) %in% c("", names(spec$scope))])
    }
    if (is.call(expr)) unlist(lapply(as.list(expr)[-1], sources))
  }
  raw <- lapply(spec$variables, sources)
  known <- unique(unlist(raw, use.names = FALSE))
  ids <- unname(split(
    match(unlist(raw, use.names = FALSE), known),
    factor(rep(seq_along(raw), lengths(raw)), seq_along(raw))
  ))
  lapply(unname(spec$terms), function(term) unlist(ids[term]))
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
  say("Kept: ", short_formula(x, vs_terms(x), most = Inf))
  invisible(x)
}
