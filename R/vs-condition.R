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
  ties = NULL,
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
    lapply(lapply(problem$design$columns, dense), take_rows, problem$rows$used),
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

#' Plot variance proportions
#'
#' A row for each dimension, labelled by its condition index, and a column for each of the model's.
#' A dependency shows as a large index with two or more dark cells.
#'
#' @param x The result of [vs_condition()].
#' @param n A whole number: the most dimensions and columns to show.
#' @param ... Passed to [plot.default()].
#' @returns `x`, invisibly.
#' @examples
#' plot(vs_condition(Employed ~ ., longley))
#' @export
plot.vs_condition <- function(x, n = 25, ...) {
  check_number(n, min = 1, whole = TRUE)
  rows <- utils::tail(seq_len(nrow(x)), n)
  shares <- as.matrix(plain_table(x)[rows, -(1:2), drop = FALSE])
  shares <- shares[, sort(utils::head(order(-colSums(shares)), n)), drop = FALSE]
  names <- shorten(colnames(shares))
  local_style(bottom = label_room(names, 0.8, axis = 2), right = 0.9)
  open_grid(ncol(shares), nrow(shares), "Variance proportions", ...)
  heights <- nrow(shares) + 1 - row(shares)
  graphics::rect(
    col(shares) - 0.5,
    heights - 0.5,
    col(shares) + 0.5,
    heights + 0.5,
    col = shades(shares),
    border = "#EEEEEE"
  )
  graphics::axis(1, seq_along(names), names, las = 2, cex.axis = 0.8, tick = FALSE, gap.axis = -0.5)
  indices <- x[[2]][rows]
  graphics::mtext(
    number_text(indices, 3),
    2,
    0.3,
    at = heights[, 1],
    cex = 0.8 * graphics::par("cex"),
    col = ifelse(indices > 30, ink[["accent"]], ink[["strong"]])
  )
  graphics::title(ylab = "Condition index", line = 3.5)
  add_shade_key("Share of the variance")
  add_key("orange: an index over 30")
  invisible(x)
}
