#' Keep the most important terms
#'
#' Keeps the fewest terms that make up `share` of the total importance, or the `n` most important.
#' A negative importance counts as zero. The margins of a kept interaction are added afterwards.
#'
#' @param importance The result of [vs_importance()].
#' @param share A number from 0 to 1.
#' @param ... Must be empty.
#' @param n A whole number of terms, in place of `share`.
#' @param include Terms that are always kept: labels or a one-sided formula. They count towards
#'   `share` or `n`.
#' @param exclude Terms that are never kept. They and their interactions leave the total.
#' @returns A [selection][vs_terms] with the columns of `importance`, and `kept`. Its
#'   [vs_model()] is the linear model or GLM of the kept terms, whatever model ranked them.
#' @seealso [plot.vs_importance()]
#' @examples
#' top <- vs_importance(mpg ~ ., mtcars) |> vs_top(share = 0.7)
#' top
#' vs_model(top)
#' @export
vs_top <- function(importance, share = 0.9, ..., n = NULL, include = NULL, exclude = NULL) {
  check_no_dots(...)
  if (!inherits(importance, "vs_importance")) {
    fail("argument", "{.arg importance} must be the whole result of {.fn vs_importance}.")
  }
  check_number(share, min = 0, max = 1)
  check_number(n, min = 0, whole = TRUE, null = TRUE)
  if (!is.null(n) && !missing(share)) {
    fail("argument", "Give {.arg share} or {.arg n}, not both.")
  }
  info <- details(importance)
  input <- top_input(
    info$input,
    include,
    exclude,
    is_repeatable = !is.null(info$arguments[["model"]])
  )
  labels <- term_labels(input$problem$terms)
  if (length(input$include) > (n %||% Inf)) {
    fail("argument", "{.arg n} is {n}, but {length(input$include)} term{?s} must be included.")
  }
  ranked_only <- setdiff(term_labels(info$input$problem$terms), labels)
  arguments <- c(
    info$arguments,
    list(share = share, n = n, include = labels[input$include], ranked_only = ranked_only)
  )
  columns <- rank_terms(plain_table(importance)[!importance$term %in% ranked_only, ])
  kept <- top_terms(columns, input$problem$terms, arguments)
  stage <- new_stage(
    "top",
    list(arguments = arguments, terms = kept, shares = columns[c("term", "share")])
  )
  if (!is.null(info$input$linear)) {
    input <- linear_top_input(info$input$linear, labels, arguments$include)
    stage <- linear_top_stage(stage, input)
    kept <- unlist(term_variables(input$problem$terms)[stage$terms])
  }
  problem <- attempt(silently(prepare(input$problem, as_given = TRUE, needs_response = FALSE)))
  input$problem$blueprint <- problem$blueprint %||% input$problem$blueprint
  model <- if (!is.null(problem)) fitted_model(problem, stage$terms)
  new_selection(c(columns, list(kept = columns$term %in% kept)), "vs_top", input, stage, model)
}

top_input <- function(saved, include, exclude, is_repeatable) {
  problem <- open_problem(saved$problem)
  inherited <- term_labels(problem$terms)[saved$include]
  # A repeat must rank the excluded terms too.
  earlier <- saved$earlier %||%
    if (is_repeatable) {
      list(problem = store_problem(ready_to_predict(silently(prepare(problem, TRUE, FALSE)))))
    }
  terms <- exclude_terms(problem$terms, exclude)
  included <- included_labels(terms, include, inherited)
  has_rows <- !is_repeatable && !is.null(problem$rows$count)
  rows <- if (has_rows) {
    fix_rows(problem$rows, read_values(terms, problem$rows))$rows
  } else {
    problem$rows
  }
  list(
    problem = revise(problem, terms = terms, rows = rows),
    include = as_model(terms, which(term_labels(terms) %in% included)),
    earlier = earlier
  )
}

#' @export
run_stage.vs_top_stage <- function(stage, runs) {
  arguments <- stage$arguments
  for_each_run(runs, function(run) {
    problem <- run$problem
    scores <- with_seed(
      run$seed,
      score_terms(problem, arguments, if (arguments$is_penalized) run$earlier)
    )
    terms <- remove_terms(
      problem$terms,
      which(problem$design$labels %in% arguments$ranked_only),
      "excluded"
    )
    ranking <- rank_terms(lapply(
      scores[c("term", "importance")],
      `[`,
      scores$term %in% term_labels(terms)
    ))
    revise(
      run,
      terms = top_terms(
        ranking,
        terms,
        revise(arguments, include = problem$design$labels[run$include])
      ),
      estimates = NULL
    )
  })
}

top_terms <- function(ranking, terms, arguments) {
  is_free <- !ranking$term %in% arguments$include
  count <- if (is.null(arguments[["n"]])) {
    reached <- cumsum(c(sum(ranking$share[!is_free]), ranking$share[is_free]))
    min(sum(reached < arguments$share - 1e-12), sum(ranking$share[is_free] > 0))
  } else {
    max(0, arguments$n - length(arguments$include))
  }
  labels <- term_labels(terms)
  kept <- c(arguments$include, utils::head(ranking$term[is_free], count))
  labels[sort(as_model(terms, which(labels %in% kept)))]
}

# Permutation ranks a linear model's raw variables, but the selection is of its own terms.
term_variables <- function(terms) {
  lapply(terms$members, function(term) {
    as_labels(setdiff(variables_in(terms$variables[term]), names(terms$scope)))
  })
}

linear_top_input <- function(saved, candidates, included) {
  problem <- open_problem(saved$problem)
  uses_only <- function(terms, allowed) {
    vapply(term_variables(terms), function(own) all(own %in% allowed), NA)
  }
  terms <- remove_terms(problem$terms, which(!uses_only(problem$terms, candidates)), "excluded")
  is_included <- term_labels(terms) %in% saved$earlier$include | uses_only(terms, included)
  list(
    problem = revise(problem, terms = terms),
    include = as_model(terms, which(is_included)),
    earlier = saved$earlier
  )
}

# A term has the rank of its least important variable.
linear_top_stage <- function(stage, input) {
  ranked <- stage$shares$term
  least <- function(own) ranked[max(match(own, ranked))]
  stage$ranked_as <- vapply(term_variables(input$problem$terms), least, "", USE.NAMES = FALSE)
  is_kept <- vapply(
    term_variables(input$problem$terms),
    function(own) all(own %in% stage$terms),
    NA
  )
  stage$terms <- term_labels(input$problem$terms)[sort(union(input$include, which(is_kept)))]
  stage
}

#' @export
stage_room.vs_top_stage <- function(stage) {
  model <- stage$arguments[["model"]]
  if (is.null(model)) {
    fail(
      "unsupported",
      c(
        "This selection ranks a model that was already fitted, which varselr cannot repeat.",
        i = "Use {.code vs_importance(formula, data, model =)}."
      )
    )
  }
  if (model == "linear" && !stage$arguments$is_penalized) 1 else Inf
}

#' @export
stage_name.vs_top_stage <- function(stage) paste(stage$arguments$method, "importance")

#' @export
stage_reasons.vs_top_stage <- function(stage, is_kept) {
  rank <- match(stage$ranked_as %||% stage$candidates, stage$shares$term)
  share <- round(100 * stage$shares$share[rank], 1)
  ifelse(is.na(rank), "not ranked", paste0("rank ", rank, ", with ", share, "% of the importance"))
}

#' @export
stage_values.vs_top_stage <- function(stage) {
  rank <- match(stage$ranked_as %||% stage$candidates, stage$shares$term)
  list(step = rank, measure = "share", value = stage$shares$share[rank])
}

#' @export
print.vs_top <- function(x, digits = 4, ...) {
  arguments <- last_stage(x)$arguments
  print_heading(x, "Most important terms", importance_title(arguments))
  cat("\n")
  print_table(x, digits)
  cat("\n")
  say(
    "Kept, with ",
    round(100 * sum(x$share[x$kept]), 1),
    "% of the importance: ",
    short_formula(x, picked_terms(x), most = Inf)
  )
  invisible(x)
}

#' Plot importance
#'
#' Draws each term's share of the importance as a bar, and the cumulative share as a curve. For
#' [vs_top()], the terms that were not kept are grey, and the dashed line is the cut.
#'
#' @param x The result of [vs_importance()] or [vs_top()].
#' @param n A whole number: the most terms to show.
#' @param ... Passed to [plot.default()], such as `main`.
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_top(vs_importance(mpg ~ ., mtcars), share = 0.8))
#' @export
plot.vs_importance <- function(x, n = 30, ...) {
  arguments <- if (is_selection(x)) last_stage(x)$arguments else details(x)$arguments
  is_kept <- x[["kept"]] %||% rep(TRUE, nrow(x))
  title <- paste("Importance:", importance_title(arguments))
  places <- draw_bars(
    x$term,
    x$share,
    is_kept,
    n,
    list(xlab = "Share of the total", main = title),
    ...
  )
  graphics::lines(x$cumulative[seq_along(places)], places, type = "o", pch = 16, cex = 0.7)
  add_key("curve: cumulative share")
  if (is_selection(x)) {
    cut <- length(places) + 0.5 - sum(cumprod(is_kept))
    graphics::abline(h = cut, lty = 2, col = ink[["accent"]])
  }
  invisible(x)
}

#' @rdname plot.vs_importance
#' @export
plot.vs_top <- plot.vs_importance
