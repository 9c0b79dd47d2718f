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
  input <- info$input
  ranked <- term_labels(input$spec)
  inherited <- ranked[input$include]
  # A repeat must rank the excluded terms too.
  if (!is.null(info$arguments$model)) {
    input$earlier <- input$earlier %||% list(spec = input$spec)
  }
  input$spec <- exclude_terms(input$spec, exclude)
  included <- included_labels(input$spec, include, NULL, inherited)
  if (is.null(info$arguments$model) && !is.null(input$spec$count)) {
    input$spec <- fix_rows(input$spec, read_values(input$spec))$spec
  }
  labels <- term_labels(input$spec)
  input$include <- as_model(input$spec, which(labels %in% included))
  if (length(input$include) > (n %||% Inf)) {
    fail("argument", "{.arg n} is {n}, but {length(input$include)} term{?s} must be included.")
  }
  arguments <- c(
    info$arguments,
    list(
      share = share,
      n = n,
      include = labels[input$include],
      ranked_only = setdiff(ranked, labels)
    )
  )
  scores <- plain_table(importance)[!importance$term %in% arguments$ranked_only, ]
  columns <- rank_terms(scores)
  terms <- top_terms(columns, input$spec, arguments)
  stage <- list(
    kind = "top",
    arguments = arguments,
    terms = terms,
    shares = columns[c("term", "share")]
  )
  if (!is.null(input$linear)) {
    input <- linear_top_input(input$linear, labels, arguments$include)
    stage <- linear_top_stage(stage, input)
    terms <- unlist(term_variables(input$spec)[stage$terms])
  }
  new_selection(c(columns, list(kept = columns$term %in% terms)), "vs_top", input, stage, list())
}

# Permutation ranks a linear model's raw variables, but the selection is of its own terms.
term_variables <- function(spec) {
  lapply(spec$terms, function(term) {
    as_labels(setdiff(variables_in(spec$variables[term]), names(spec$scope)))
  })
}

linear_top_input <- function(input, candidates, included) {
  uses_only <- function(allowed) {
    vapply(term_variables(input$spec), function(own) all(own %in% allowed), NA)
  }
  input$spec <- remove_terms(input$spec, which(!uses_only(candidates)), "excluded")
  is_inherited <- term_labels(input$spec) %in% input$earlier$include
  input$include <- as_model(input$spec, which(is_inherited | uses_only(included)))
  input
}

# A term has the rank of its least important variable.
linear_top_stage <- function(stage, input) {
  ranked <- stage$shares$term
  least <- function(own) ranked[max(match(own, ranked))]
  stage$ranked_as <- vapply(term_variables(input$spec), least, "", USE.NAMES = FALSE)
  is_kept <- vapply(term_variables(input$spec), function(own) all(own %in% stage$terms), NA)
  stage$terms <- term_labels(input$spec)[sort(union(input$include, which(is_kept)))]
  stage
}

top_terms <- function(ranking, spec, arguments) {
  is_free <- !ranking$term %in% arguments$include
  count <- if (is.null(arguments[["n"]])) {
    reached <- cumsum(c(sum(ranking$share[!is_free]), ranking$share[is_free]))
    min(sum(reached < arguments$share - 1e-12), sum(ranking$share[is_free] > 0))
  } else {
    max(0, arguments$n - length(arguments$include))
  }
  labels <- term_labels(spec)
  kept <- c(arguments$include, utils::head(ranking$term[is_free], count))
  labels[sort(as_model(spec, which(labels %in% kept)))]
}

top_reasons <- function(stage, is_kept) {
  rank <- match(stage$ranked_as %||% stage$candidates, stage$shares$term)
  share <- round(100 * stage$shares$share[rank], 1)
  ifelse(is.na(rank), "not ranked", paste0("rank ", rank, ", with ", share, "% of the importance"))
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
    short_formula(x, vs_terms(x), most = Inf)
  )
  invisible(x)
}
