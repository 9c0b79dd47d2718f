# The points at which a term is shown, and the columns that they give the model.

# A variable's points: each row's in `codes`, their `labels` and `members`, the `rows` that stand
# for them, and the heaviest as the `base`.
variable_axis <- function(i, problem, exposure) {
  rows <- problem$design$rows %||% seq_along(exposure)
  column <- problem$design$columns[[i]]
  expr <- problem$terms$variables[[i]]
  if (is.factor(column)) {
    used <- sort(unique(unclass(column)[rows]))
    codes <- match(unclass(column)[rows], used)
    labels <- levels(column)[used]
    places <- match(seq_along(used), codes)
    groups <- if (rlang::is_call(expr, "vs_groups")) {
      eval(match.call(vs_groups, expr)$groups, scope_environment(problem$terms))
    }
    members <- if (!is.null(groups)) {
      vapply(groups, function(own) toString(replace(own, is.na(own), "missing")), "")[match(
        labels,
        group_labels(groups)
      )]
    }
  } else {
    raw <- problem$rows$data[intersect(free_variables(expr), names(problem$rows$data))]
    x <- if (length(raw) == 1 && !is_category(raw[[1]]) && NCOL(raw[[1]]) == 1) {
      dense(raw[[1]])
    } else {
      as.matrix(bare(column))[, 1]
    }
    x <- take_rows(x, rows)
    known <- sort(as.double(x))
    codes <- findInterval(as.double(x), occupied_cuts(round_cuts(known, 20), known)) + 1L
    codes <- if (max(codes, na.rm = TRUE) > 21) (codes + 1L) %/% 2L else codes
    codes[is.na(codes)] <- max(codes, na.rm = TRUE) + 1L
    sizes <- tabulate(codes)
    places <- order(codes, x)[cumsum(sizes) - sizes %/% 2]
    labels <- ifelse(
      is.na(x[places]),
      "missing",
      if (is.object(x)) format(x[places]) else number_text(x[places], 6)
    )
    members <- NULL
  }
  list(
    codes = codes,
    labels = labels,
    members = unname(members) %||% labels,
    rows = rows[places],
    base = which.max(rowsum(exposure, codes))
  )
}

# The combinations of some axes' points that the rows have.
term_cells <- function(axes) {
  key <- Reduce(function(key, axis) key * length(axis$labels) + axis$codes - 1, axes, 0)
  codes <- number_folds(key)
  places <- lapply(axes, function(axis) axis$codes[match(seq_len(max(codes)), codes)])
  text <- function(field) {
    do.call(paste, c(Map(function(axis, own) axis[[field]][own], axes, places), sep = " : "))
  }
  list(
    codes = codes,
    places = places,
    labels = text("labels"),
    members = if (length(axes) == 1) text("members") else text("labels")
  )
}

# What each cell adds to the model's columns, beyond what fewer of its variables do.
term_contrast <- function(problem, axes, members, places) {
  count <- length(places[[1]])
  contrast <- 0
  for (subset in seq_len(2^length(members)) - 1) {
    is_moved <- as.logical(intToBits(subset))[seq_along(members)]
    rows <- lapply(axes, function(axis) rep(axis$rows[[axis$base]], count))
    rows[members[is_moved]] <- Map(
      function(axis, own) axis$rows[own],
      axes[members[is_moved]],
      places[is_moved]
    )
    contrast <- contrast + (-1)^sum(!is_moved) * columns_at(problem, rows, count)
  }
  unname(contrast)
}

# R's model matrix for `count` made-up rows, in which each variable has the values of its own
# `rows`.
columns_at <- function(problem, rows, count) {
  design <- problem$design
  check_matrix(3 * count, column_count(design))
  names <- paste0("v", seq_along(rows), recycle0 = TRUE)
  column <- function(x, own, contrasts) {
    if (!is.factor(x)) {
      return(bare(take_rows(dense(x), own)))
    }
    `attr<-`(x[own], "contrasts", contrasts %||% "contr.treatment")
  }
  terms <- new_terms(
    NULL,
    lapply(names, as.name),
    problem$terms$members,
    intercept = problem$terms$intercept
  )
  terms <- stats::terms(model_formula(terms, seq_along(terms$members), baseenv()))
  frame <- structure(
    `names<-`(Map(column, design$columns, rows, design$contrasts), names),
    class = "data.frame",
    row.names = .set_row_names(count),
    terms = terms
  )
  stats::model.matrix(terms, frame)
}
