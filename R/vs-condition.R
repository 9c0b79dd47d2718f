#' Condition indices and variance proportions
#'
#' Belsley's diagnostics for collinearity. The model matrix, with its intercept, is weighted by the
#' prior `weights` and its columns are scaled to unit length, but not centred. A condition index
#' over about 30 marks a near dependency. It involves the columns that have more than about half of
#' their variance in that row.
#'
#' @inheritParams varselr-models
#' @returns A data frame with a row for each dimension: `eigenvalue`, `condition_index`, and each
#'   column's share of the variance of its coefficient. An exact dependency has an infinite index.
#' @examples
#' vs_condition(mpg ~ wt + disp + hp, mtcars)
#' @export
vs_condition <- function(
  formula,
  data = NULL,
  ...,
  family = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  problem <- prepare(read_problem(read_arguments()), as_given = TRUE, needs_response = FALSE)
  need_cases(problem$rows, "vs_condition()")
  width <- sum(term_widths(problem$design))
  check_matrix(problem$design$size, width)
  check_memory(32 * width^2, "A table of {count_of(width, 'dimension')}", "Use fewer columns")
  columns <- model_matrix(problem)
  if (ncol(columns) == 0) {
    fail("formula", "The model has no columns.")
  }
  plain <- new_problem(
    new_terms(NULL, list(x = quote(x)), list(x = 1L), intercept = FALSE),
    new_rows(
      list(x = columns),
      nrow(columns),
      weights = take_rows(problem$rows$weights, problem$rows$used)
    )
  )
  found <- run_job("condition", prepare(plain, as_given = TRUE, needs_response = FALSE)$design)
  values <- found$singular_values
  values[values < 1e-13 * values[[1]]] <- 0
  table <- c(
    list(eigenvalue = values^2, condition_index = values[[1]] / values),
    `names<-`(found$proportions, colnames(columns))
  )
  new_result(table, "vs_condition", list(n = nrow(columns)))
}

# R's own model matrix, for its column names.
model_matrix <- function(problem) {
  own <- revise(problem$terms, response = NULL, offsets = NULL)
  terms <- stats::terms(model_formula(own, seq_along(own$members), NULL))
  values <- `names<-`(
    lapply(problem$design$columns, take_rows, problem$rows$used),
    frame_names(own$variables)
  )
  frame <- structure(
    values,
    class = "data.frame",
    row.names = .set_row_names(problem$design$size),
    terms = terms
  )
  stats::model.matrix(terms, frame, unusual_contrasts(problem$blueprint, own))
}

#' @export
print.vs_condition <- function(x, digits = 4, ...) {
  say("Condition indices and variance proportions (", count_of(details(x)$n, "row"), ")")
  cat("\n")
  table <- plain_table(x)
  shares <- table[-(1:2)]
  table[-(1:2)] <- lapply(shares, round, 3)
  print_table(table, digits)
  for (row in which(x[[2]] > 30)) {
    involved <- names(shares)[unlist(shares[row, ]) > 0.5]
    if (length(involved) > 1) {
      say("Index ", format(x[[2]][[row]], digits = 3), " involves: ", toString(involved))
    }
  }
  invisible(x)
}
