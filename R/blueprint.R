# A *blueprint* is what terms have learnt from their training rows. It makes columns for any rows.
# * `contrasts`: each factor's coding, unless that is its own attribute;
# * `columns`: for each variable that is not a plain number, an empty `prototype` and, for a factor,
#   its contrast `matrix` and `commonest` level;
# * `calls`: how to compute each expression, and `raw`: an empty copy of each classed raw variable.
new_blueprint <- function(contrasts = NULL, columns = NULL, calls = NULL, raw = NULL) {
  list(contrasts = contrasts, columns = columns, calls = calls, raw = raw)
}

response_key <- "(response)"

# Returns the `blueprint`, and the training `columns` and `response` without their unused levels.
learn_columns <- function(blueprint, terms, rows, values) {
  columns <- values$columns[names(terms$variables)]
  asked <- blueprint$contrasts
  blueprint[c("contrasts", "columns")] <- list(list(), list())
  for (i in which(!values$is_plain[names(columns)])) {
    column <- columns[[i]]
    entry <- list()
    if (is.factor(column)) {
      counts <- level_counts(column, rows$used) + (!terms$intercept && is_logical_factor(column))
      columns[[i]] <- column <- drop_unused_levels(column, counts)
      name <- frame_names(terms$variables[i])
      chosen <- asked[[name]] %||%
        attr(column, "contrasts") %||%
        default_contrasts(is.ordered(column))
      entry <- list(
        matrix = contrast_matrix(column, name, chosen),
        commonest = which.max(counts[counts > 0])
      )
      # A refit must use the same coding, whatever the option is by then.
      if (!identical(chosen, attr(column, "contrasts"))) {
        blueprint$contrasts[[name]] <- if (is.function(chosen)) entry$matrix else chosen
      }
    }
    blueprint$columns[[names(columns)[[i]]]] <- c(list(prototype = take_rows(column, 0)), entry)
  }
  response <- if (length(values$response) > 0) values$response[[1]]
  if (is.factor(response) && !is_logical_factor(response)) {
    response <- drop_unused_levels(response, level_counts(response, rows$used))
  }
  if (is.object(response) || is.matrix(response)) {
    blueprint$columns[[response_key]] <- list(prototype = take_rows(response, 0))
  }
  list(blueprint = blueprint, columns = columns, response = response)
}

default_contrasts <- function(is_ordered) getOption("contrasts")[[1 + is_ordered]]

# `NULL` for treatment contrasts, which the engine builds without a square matrix.
contrast_matrix <- function(column, name, chosen) {
  if (identical(chosen, "contr.treatment")) {
    return(NULL)
  }
  build <- function() {
    if (is.character(chosen)) {
      chosen <- get(chosen, asNamespace("stats"), mode = "function")(levels(column))
    }
    matrix <- as.matrix(if (is.function(chosen)) chosen(nlevels(column)) else chosen)
    stopifnot(nrow(matrix) == nlevels(column), ncol(matrix) > 0, is.finite(matrix))
    `storage.mode<-`(matrix, "double")
  }
  with_context(build(), "data", "The contrasts of {quoted(name)} cannot be built.")
}

# The codings of some terms' factors that R would not choose by itself; `NULL` if there are none.
unusual_contrasts <- function(blueprint, terms) {
  if (length(blueprint$contrasts) == 0) {
    return(NULL)
  }
  entries <- `names<-`(blueprint$columns[names(terms$variables)], frame_names(terms$variables))
  is_unusual <- function(name) {
    !identical(
      blueprint$contrasts[[name]],
      default_contrasts(is.ordered(entries[[name]]$prototype))
    )
  }
  names <- Filter(is_unusual, intersect(names(blueprint$contrasts), names(entries)))
  if (length(names) > 0) blueprint$contrasts[names]
}

# What a sample starts from. Complete contrasts do not change a fit, and a matrix of them would not
# suit a sample that lacks a level.
unlearn <- function(blueprint) {
  new_blueprint(Filter(function(own) !is.matrix(own) || diff(dim(own)) != -1, blueprint$contrasts))
}

# How the engine is to combine `columns`, which has one for each variable.
column_layout <- function(blueprint, terms, columns, count) {
  levels <- integer(length(columns))
  contrasts <- vector("list", length(columns))
  places <- match(names(blueprint$columns), names(terms$variables), 0L)
  for (i in which(places > 0)) {
    levels[[places[[i]]]] <- nlevels(blueprint$columns[[i]]$prototype)
    contrasts[places[[i]]] <- list(blueprint$columns[[i]]$matrix)
  }
  list(
    columns = columns,
    levels = levels,
    contrasts = contrasts,
    members = as.integer(unlist(terms$members, use.names = FALSE)),
    orders = lengths(terms$members, use.names = FALSE),
    intercept = terms$intercept,
    count = count,
    size = count
  )
}

# The layout and `offset` of new `data`, or with `NULL` of the training `rows`. Only the variables
# that are `needed` are read. A row that `is_missing` a level gets the first. An unseen level is an
# error that names `arg` or, without one, becomes the commonest and marks the row as `is_unseen`.
apply_blueprint <- function(
  blueprint,
  terms,
  rows,
  data,
  needed = seq_along(terms$variables),
  arg = NULL
) {
  expressions <- c(terms$variables[needed], terms$offsets)
  count <- if (is.null(data)) {
    row_count(rows)
  } else if (is.data.frame(data)) {
    nrow(data)
  } else {
    NROW(data[[1]])
  }
  values <- if (is.null(data)) {
    need_cases(rows)
    lapply(evaluate_all(terms, rows, expressions), take_rows, rows$used)
  } else {
    new_values(blueprint, terms, rows, expressions, data, arg %||% "newdata")
  }
  columns <- rep(list(numeric(count)), length(terms$variables))
  columns[needed] <- values[seq_along(needed)]
  labels <- names(terms$variables)
  is_plain <- are_plain(columns, count, is.double)
  is_missing <- is_unseen <- logical(count)
  for (i in which(!is_plain | labels %in% names(blueprint$columns))) {
    entry <- blueprint$columns[[labels[[i]]]]
    column <- like_training(
      if (i %in% needed) columns[[i]] else rep(NA, count),
      entry,
      labels[[i]],
      count,
      arg
    )
    is_unseen <- is_unseen | attr(column, "is_unseen") %||% FALSE
    if (is.factor(column) && anyNA(column)) {
      is_missing <- is_missing | (is.na(column) & i %in% needed)
      column <- replace(unclass(column), is.na(column), 1L)
    }
    columns[[i]] <- column
  }
  offset <- Reduce(
    `+`,
    lapply(values[length(needed) + seq_along(terms$offsets)], function(x) rep_len(bare(x), count))
  )
  c(
    column_layout(blueprint, terms, columns, count),
    list(offset = offset, is_missing = is_missing, is_unseen = is_unseen)
  )
}

# New values with the type and levels of the blueprint's `entry`.
like_training <- function(new, entry, name, count, arg) {
  old <- entry$prototype %||% numeric()
  new <- as_column(new, name, count)
  if (anyNA(new) && all(is.na(new))) {
    return(take_rows(old, rep(NA_integer_, count)))
  }
  check_same_type(old, new, name, arg %||% "newdata")
  if (!is.factor(old) || identical(levels(old), levels(new))) {
    return(new)
  }
  codes <- match(levels(new), levels(old))[as.integer(new)]
  is_unseen <- is.na(codes) & !is.na(new)
  if (any(is_unseen) && !is.null(arg)) {
    refuse_levels(unique(as.character(new[is_unseen])), name, arg)
  }
  structure(
    replace(codes, is_unseen, entry$commonest %||% NA),
    levels = levels(old),
    class = "factor",
    is_unseen = is_unseen
  )
}
