# A *piece* summarises some rows. It has:
# * a `spec` whose data are a few sample rows, one for each level of each factor, so that types and
#   levels come from the same code as for data in memory;
# * the `levels` of each variable, or its number of columns, which fix the *base columns*: the
#   constant, each term's numbers in each cell of its factors, and the response;
# * for each fold a triangular factor of those columns less their `shifts`;
# * the count of `rows`, each variable's `scan`, the `log_weights`, and the `settings` that two
#   pieces must share;
# * the count of `incomplete` rows, and their `culprits`. A piece with no rows has only these.

compress_chunk <- function(chunk, recipe, task) {
  if (!is.data.frame(chunk)) {
    fail("data", "It is not a data frame.")
  }
  if (nrow(chunk) == 0) {
    return(list(incomplete = 0))
  }
  spec <- chunk_spec(chunk, recipe)
  values <- read_values(spec)
  fixed <- tryCatch(silently(fix_rows(spec, values)), varselr_error_no_rows = identity)
  if (inherits(fixed, "error")) {
    return(list(incomplete = fixed$incomplete, culprits = fixed$variable))
  }
  spec <- fixed$spec
  # A small chunk may well have a level for each row. A large one would need a huge summary.
  if (row_count(spec) >= 1000) {
    silently(check_factors(spec, values))
  }
  columns <- values$columns
  columns[values$is_factor] <- lapply(columns[values$is_factor], drop_unused_levels, spec$rows)
  design <- assemble_design(
    spec,
    list(columns = columns, levels = vapply(columns, nlevels, 1L)),
    values,
    fixed$scan
  )
  design$intercept <- TRUE
  design$contrasts <- lapply(design$levels, function(count) if (count > 0) diag(count))
  folds <- chunk_folds(spec, recipe)
  found <- run_job(
    "chunk",
    design,
    list(count = length(folds$names), ids = folds$ids, seed = task$seed)
  )
  firsts <- lapply(columns[values$is_factor], function(x) {
    match(seq_len(nlevels(x)), take_rows(unclass(x), spec$rows))
  })
  list(
    name = task$name,
    spec = replace(resample_spec(spec, unique(c(1, unlist(firsts)))), "weights", list(NULL)),
    levels = lapply(columns, function(x) levels(x) %||% NCOL(x)),
    folds = `names<-`(found$folds, folds$names),
    shifts = found$shifts,
    rows = as.double(row_count(spec)),
    scan = lapply(fixed$scan, function(x) `names<-`(x[seq_along(columns)], names(columns))),
    log_weights = sum(log(design$weights %||% 1)),
    settings = list(
      terms = sort(term_labels(spec), method = "radix"),
      response = spec$response,
      offsets = spec$offsets,
      intercept = spec$intercept,
      columns = sort(names(spec$data), method = "radix"),
      constants = Filter(is.atomic, spec$scope[names(spec$scope) %in% all.vars(recipe$formula)]),
      weights = recipe$weights,
      folds = if (is.null(folds$ids)) length(folds$names) else recipe$folds
    ),
    incomplete = length(spec$incomplete),
    culprits = spec$culprits
  )
}

chunk_spec <- function(chunk, recipe) {
  spec <- parse_formula(recipe$formula, names(chunk))
  expressions <- c(spec_expressions(spec), recipe$weights)
  used <- variables_in(c(expressions, recipe$folds))
  symbols <- symbol_names(Filter(is.name, expressions))
  absent <- union(
    setdiff(symbols, names(chunk)),
    setdiff(used, c(names(chunk), names(recipe$scope)))
  )
  if (length(absent) > 0) {
    fail("unknown_variable", "It has no column {quoted(absent)}.", variable = absent)
  }
  spec$data <- find_values(intersect(used, names(chunk)), chunk, emptyenv())
  spec$scope <- recipe$scope[!names(recipe$scope) %in% names(spec$data)]
  spec$count <- nrow(chunk)
  spec$na_action <- "na.omit"
  env <- spec_environment(spec, list())
  check_rowwise(c(Filter(is.call, expressions), recipe$folds), spec$data, env)
  spec$weights <- check_weights(own_column(evaluate(recipe$weights, spec$data, env)), spec$count)
  spec
}

most_folds <- 100

# The `names` of the folds and, unless they are to be dealt, each row's place among them.
chunk_folds <- function(spec, recipe) {
  folds <- evaluate(recipe$folds, spec$data, spec_environment(spec, list()))
  if (!any(all.vars(recipe$folds) %in% names(spec$data))) {
    check_number(folds, min = 1, max = most_folds, whole = TRUE)
    return(list(names = as.character(seq_len(folds))))
  }
  folds <- take_rows(folds, spec$rows)
  ids <- unique(folds)
  check_fold_ids(ids)
  list(names = as.character(ids), ids = match(folds, ids))
}

check_fold_ids <- function(ids) {
  if (anyNA(ids) || length(ids) > most_folds) {
    fail("argument", "{.arg folds} must give at most {most_folds} fold ids, and none missing.")
  }
}

merge_pieces <- function(old, new) {
  lost <- list(
    incomplete = old$incomplete + new$incomplete,
    culprits = union(old$culprits, new$culprits)
  )
  if (is.null(old$spec) || is.null(new$spec)) {
    return(replace(if (is.null(new$spec)) old else new, names(lost), lost))
  }
  merge <- function() {
    merged <- merge_samples(old, new)
    merged$rows <- old$rows + new$rows
    merged$log_weights <- old$log_weights + new$log_weights
    own <- lapply(new$scan, `[`, names(old$levels))
    merged$scan <- list(
      min = pmin(old$scan$min, own$min),
      max = pmax(old$scan$max, own$max),
      sum = old$scan$sum + own$sum
    )
    # A chunk numbers its levels in its own way.
    is_factor <- vapply(merged$levels, is.character, NA)
    merged$scan$min[is_factor] <- 1
    merged$scan$max[is_factor] <- lengths(merged$levels[is_factor])
    merge_factors(merged, old, new)
  }
  replace(if (is.null(new$name)) merge() else in_chunk(new$name, merge()), names(lost), lost)
}

# `old`, with the sample rows and levels of both.
merge_samples <- function(old, new) {
  differs <- !mapply(identical, old$settings, new$settings)
  if (any(differs)) {
    fail(
      "design",
      "The summaries differ in their {names(which(differs))}, so they cannot be merged."
    )
  }
  for (name in names(old$spec$data)) {
    check_same_type(old$spec$data[[name]], new$spec$data[[name]], name, "source")
    coding <- function(x) {
      if (!is.null(attr(x, "contrasts"))) attributes(x)[c("levels", "contrasts")]
    }
    if (!identical(coding(old$spec$data[[name]]), coding(new$spec$data[[name]]))) {
      fail("design", "{quoted(name)} has other contrasts or levels than in the earlier data.")
    }
  }
  if (identical(old$levels, new$levels)) {
    return(old)
  }
  spec <- old$spec
  spec$data <- as.list(rbind(new_table(spec$data), new_table(new$spec$data)))
  for (name in names(Filter(is.factor, spec$data))) {
    attr(spec$data[[name]], "contrasts") <- attr(old$spec$data[[name]], "contrasts")
  }
  spec$count <- spec$count + new$spec$count
  factors <- Filter(is.factor, read_values(spec)$columns)
  old$levels[names(factors)] <- lapply(factors, function(x) levels(droplevels(x)))
  is_first <- Reduce(`|`, lapply(factors, Negate(duplicated)), seq_len(spec$count) == 1)
  old$spec <- resample_spec(spec, which(is_first))
  old
}

# For each term, the levels or number of columns of its variables, the fastest to vary first.
base_dimensions <- function(spec, levels, terms = seq_along(spec$terms)) {
  lapply(spec$terms[terms], function(term) {
    own <- levels[names(spec$variables)[term]]
    is_factor <- vapply(own, is.character, NA)
    c(rev(own[is_factor]), lapply(own[!is_factor], seq_len))
  })
}

base_widths <- function(dimensions) vapply(dimensions, function(own) prod(lengths(own)), 1)

# Where the base columns of a `piece` are among those of `merged`.
base_places <- function(piece, merged) {
  if (identical(piece$levels, merged$levels)) {
    return(seq_along(piece$shifts))
  }
  all <- base_dimensions(merged$spec, merged$levels)
  ends <- 1 + cumsum(base_widths(all))
  place <- function(own, label) {
    cells <- array(
      ends[[label]] - rev(seq_len(prod(lengths(all[[label]])))) + 1,
      lengths(all[[label]])
    )
    do.call(`[`, c(list(cells), unname(Map(match, own, all[[label]]))))
  }
  own <- base_dimensions(piece$spec, piece$levels)
  c(1, unlist(Map(place, own, names(own)), use.names = FALSE), max(ends, 1) + 1)
}

merge_factors <- function(merged, old, new) {
  names <- union(names(old$folds), names(new$folds))
  check_fold_ids(names)
  widths <- base_widths(base_dimensions(merged$spec, merged$levels))
  size <- sum(widths) + 2
  check_columns(widths, 32 * length(names) * size^2, term_labels(merged$spec))
  pieces <- list(old, new)
  places <- lapply(pieces, base_places, merged)
  if (anyNA(unlist(places))) {
    fail("design", "The levels of a factor are written differently from one chunk to another.")
  }
  shifts <- Map(function(piece, own) replace(numeric(size), own, piece$shifts), pieces, places)
  merged$shifts <- shifts[[1]] + (shifts[[2]] - shifts[[1]]) * (new$rows / merged$rows)
  widen <- function(piece, own, shifts, fold) {
    factor <- piece$folds[[match(fold, names(piece$folds))]] %||% matrix(0, 0, length(own))
    wide <- outer(factor[, 1], shifts - merged$shifts)
    wide[, own] <- wide[, own] + factor
    wide
  }
  stacks <- lapply(names, function(fold) Map(widen, pieces, places, shifts, fold))
  merged$folds <- `names<-`(merge_triangles(stacks), names)
  merged
}
