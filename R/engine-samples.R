# *Units* are what resampling may part: rows, `groups` of rows, or the `counts` that rows hold.
# A *sample* is the places of some rows, with an attribute `counts` if it has only part of theirs.

sampling_units <- function(problem, groups = NULL) {
  if (!is.null(problem$rows$groups)) {
    groups <- number_folds(take_rows(problem$rows$groups, problem$rows$used))
  }
  list(
    rows = problem$design$size,
    groups = groups,
    counts = if (is.null(groups) && problem$family$is_counted) {
      divisible_counts(problem$design, problem$family$has_classes)
    },
    strata = if (is.null(groups)) problem$family$outcomes(problem$design)
  )
}

unit_count <- function(units) {
  if (is.null(units$counts)) max(units$groups %||% units$rows) else sum(units$counts)
}

# A matrix of each row's successes and failures, or of how often it occurs. `NULL` if the weights
# are not counts of independent cases.
divisible_counts <- function(design, has_classes) {
  y <- design$response
  weights <- design$weights
  if (max(weights) < 2 || !is_whole(weights)) {
    return(NULL)
  }
  if (is_whole(y)) {
    return(if (is_frequency_table(design)) cbind(round(weights)))
  }
  if (has_classes && is_whole(y * weights) && !has_related_trials(design)) {
    round(weights * cbind(y, 1 - y, deparse.level = 0))
  }
}

# A table lists a combination of values under each outcome. Weights that balance classes, or that
# a survey gave its members, do not: parting them would put one case on both sides.
is_frequency_table <- function(design) {
  cell <- 0
  for (column in design$columns) {
    cell <- cell +
      design$size * as.double(number_folds(take_rows(as.matrix(bare(column))[, 1], design$rows)))
    cell <- match(cell, cell)
  }
  y <- design$response
  weights <- design$weights
  is_rarer <- y != sort(unique(y))[[which.max(rowsum(weights, y))]]
  is_mixed <- rep_len(cell, length(y)) %in% cell[y != y[cell]]
  any(weights != weights[match(y, y)]) &&
    sum(weights[is_rarer & is_mixed]) > sum(weights[is_rarer]) / 2
}

# Whether many rows vary more than independent trials could. Each row is then one unit.
has_related_trials <- function(design) {
  if (design$size < sum(term_widths(design)) + 30) {
    return(FALSE)
  }
  # Columns with gaps are yet to be shaped, and cannot be fitted.
  if (anyNA(design$scan$sum)) {
    return(TRUE)
  }
  fit <- assess_model(design)
  df <- design$size - fit$rank
  stats::pchisq(fit$dispersion * df, df, lower.tail = FALSE) < 1e-3
}

number_folds <- function(ids) match(ids, sort(unique(ids), method = "radix"))

# Each case goes to one of `count` parts at random.
deal_counts <- function(counts, count) {
  parts <- vector("list", count)
  for (i in seq_len(count)) {
    parts[[i]] <- array(stats::rbinom(length(counts), counts, 1 / (count + 1 - i)), dim(counts))
    counts <- counts - parts[[i]]
  }
  Filter(function(part) sum(part) > 0, parts)
}

counted_sample <- function(counts) {
  places <- which(rowSums(counts) > 0)
  structure(places, counts = counts[places, , drop = FALSE])
}

# What a sample leaves out.
complement <- function(sample, units) {
  if (is.null(attr(sample, "counts"))) {
    return(seq_len(units$rows)[-sample])
  }
  units$counts[sample, ] <- units$counts[sample, ] - attr(sample, "counts")
  counted_sample(units$counts)
}

# Half of the units, with half of each outcome.
draw_half <- function(seed, units) {
  if (!is.null(units$counts)) {
    return(counted_sample(with_seed(seed, deal_counts(units$counts, 2))[[1]]))
  }
  size <- unit_count(units)
  drawn <- with_seed(seed, sample.int(size, if (is.null(units$strata)) size %/% 2 else size))
  if (!is.null(units$strata)) {
    drawn <- drawn[order(units$strata[drawn])][c(FALSE, TRUE)]
  }
  which(take_rows(tabulate(drawn, size), units$groups) > 0)
}

draw_bootstrap <- function(seed, units) {
  size <- unit_count(units)
  if (!is.null(units$counts)) {
    # Poisson counts are the bootstrap's, but for their total, which may pass the largest integer.
    drawn <- with_seed(seed, stats::rpois(length(units$counts), units$counts))
    return(counted_sample(array(drawn, dim(units$counts))))
  }
  times <- tabulate(with_seed(seed, sample.int(size, replace = TRUE)), size)
  rep(seq_len(units$rows), take_rows(times, units$groups))
}

# The design of a sample. With `by_outcome`, a row's successes and failures are rows of their own.
sample_design <- function(design, sample, by_outcome = FALSE) {
  counts <- attr(sample, "counts")
  if (is.null(counts)) {
    return(design_at(design, sample))
  }
  if (by_outcome && ncol(counts) == 2) {
    is_there <- counts > 0
    counts <- rbind(cbind(counts[, 1], 0), cbind(0, counts[, 2]))[is_there, , drop = FALSE]
    sample <- rep(sample, 2)[is_there]
  }
  design <- design_at(design, c(sample))
  weights <- rowSums(counts)
  # The trials are now the weights.
  revise(
    design,
    weights = weights,
    response = if (ncol(counts) == 2) counts[, 1] / weights else design$response,
    extras = utils::head(design$extras, 1)
  )
}

# The problem as if the data had only this sample. Terms that learn from their rows do so afresh.
sample_problem <- function(problem, sample, relearns) {
  if (relearns) {
    rows <- copy_rows(problem$rows, c(sample))
    problem <- prepare(
      revise(problem, rows = rows, blueprint = unlearn(problem$blueprint), design = NULL),
      TRUE,
      FALSE
    )
    sample <- `attributes<-`(seq_along(sample), attributes(sample))
  }
  problem$design <- sample_design(problem$design, sample)
  problem$rows$used <- problem$design$rows
  problem
}
