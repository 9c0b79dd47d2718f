# A GLM's rows that share their values, as one *cell*. A deviance is that about the cells' means,
# plus that of the means, so nothing is lost.

# For each of `count` rows, the first with the same values.
first_alike <- function(columns, count) {
  key <- numeric(count)
  for (column in columns) {
    for (j in seq_len(NCOL(column))) {
      values <- if (is.matrix(column)) column[, j] else as.vector(unclass(column))
      codes <- if (is.factor(column)) values else match(values, values)
      # Doubles hold whole numbers exactly up to 2^53.
      key <- (if (max(key) * max(codes) > 2^52) match(key, key) else key) * max(codes) + codes
    }
  }
  match(key, key)
}

# One cell for those of `old` that have the same `first`.
join_cells <- function(old, first, family) {
  cell <- cumsum(first == seq_along(first))[first]
  total <- function(...) unname(rowsum(cbind(...), cell, reorder = FALSE))
  sums <- total(old$weights, old$mass, old$mass * old$mean)
  mean <- sums[, 3] / sums[, 2]
  new <- mean[cell]
  between <- replace(family$cells$deviances(old$mean, new, old$mass), old$mean == new, 0)
  within <- total(old$squares + old$mass * (old$mean - new)^2, old$deviance + between)
  list(
    weights = sums[, 1],
    mass = sums[, 2],
    mean = mean,
    squares = within[, 1],
    deviance = within[, 2]
  )
}

# What a fit to cells cannot know of the rows, such as their `misfit` beyond the deviance.
pooled_facts <- function(design) {
  fit <- if (!is_quasi(design)) {
    assess_model(
      bare_design(design, design$extras[[1]], intercept = FALSE),
      list(list(name = "AIC", penalty = 0, gamma = 0))
    )
  }
  list(
    misfit = if (is.null(fit)) 0 else fit$values - fit$deviance,
    has_likelihood = !is_quasi(design),
    is_whole = is_whole(design$response)
  )
}

# The design with its rows summed, if they are many and only factors tell them apart. It serves the
# jobs that score whole models.
summed_design <- function(design, family) {
  cells <- family$cells
  can_sum <- !is.null(cells) &&
    !family$estimates_shape &&
    is.null(design$likelihood$pooled) &&
    (is.null(design$offset) || cells$sums_offsets)
  if (
    !can_sum ||
      design$size < 2e4 ||
      length(design$levels) == 0 ||
      any(design$levels == 0) ||
      prod(design$levels) > 20 * design$size
  ) {
    return(design)
  }
  first <- first_alike(lapply(design$columns, take_rows, design$rows), design$size)
  kept <- which(first == seq_along(first))
  if (length(kept) > design$size / 10) {
    return(design)
  }
  outcome <- cells$encode(list(
    cells = join_cells(cells$of_rows(design), first, family),
    pooled = pooled_facts(design),
    rows = design$size
  ))
  outcome$likelihood$has_dispersion <- design$likelihood$has_dispersion
  revise(
    replace(design, names(outcome), outcome),
    rows = (design$rows %||% seq_len(design$size))[kept]
  )
}

# A search may sum its rows, unless a `validation` needs them for its folds.
searched_design <- function(problem, validation) {
  if (is.null(validation)) summed_design(problem$design, problem$family) else problem$design
}
