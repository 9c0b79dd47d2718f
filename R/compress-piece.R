# A *piece* summarises some rows. It has:
# * a `sample`: `terms`, and `rows` with one for each level of each factor, so that types and levels
#   come from the same code as for data in memory;
# * the `levels` of each variable, or its number of columns, which fix the base columns;
# * for each fold a triangular factor of those columns less their `shifts`;
# * the count of `rows`, each variable's `scan`, the `log_weights`, and the `settings` that two
#   pieces must share;
# * for a GLM, `cells` in place of the levels and factors;
# * the count of `incomplete` rows, and their `culprits`. A piece with no rows has only these.

compress_chunk <- function(chunk, recipe, task) {
  if (!is.data.frame(chunk)) {
    fail("data", "It is not a data frame.")
  }
  if (nrow(chunk) == 0) {
    return(list(incomplete = 0))
  }
  problem <- chunk_problem(chunk, recipe)
  problem$rows["weights"] <- list(task$tally$weights %||% problem$rows$weights)
  terms <- problem$terms
  values <- read_values(terms, problem$rows)
  fixed <- tryCatch(silently(fix_rows(problem$rows, values)), varselr_error_no_rows = identity)
  if (inherits(fixed, "error")) {
    return(list(incomplete = fixed$incomplete, culprits = fixed$variable))
  }
  rows <- fixed$rows
  # A small chunk may well have a level for each row. A large one would need a huge summary.
  if (row_count(rows) >= 1000 && is.null(task$tally)) {
    silently(check_factors(terms, rows, values))
  }
  fixed_problem <- revise(problem, rows = rows)
  piece <- if (!recipe$sums_cells) {
    compress_columns(fixed_problem, values, fixed$scan, recipe, task$seed)
  } else {
    compress_cells(fixed_problem, values, recipe, task)
  }
  settings <- list(
    terms = sort(term_labels(terms), method = "radix"),
    response = terms$response,
    offsets = terms$offsets,
    intercept = terms$intercept,
    columns = sort(names(rows$data), method = "radix"),
    constants = Filter(is.atomic, terms$scope[names(terms$scope) %in% all.vars(recipe$formula)]),
    weights = recipe$weights
  )
  settings$family <- recipe$family
  count <- function(own) if (is.null(task$tally)) length(own) else sum(task$tally$rows[own])
  revise(
    piece,
    name = task$name,
    rows = as.double(count(used_rows(rows))),
    settings = c(settings, piece$settings),
    incomplete = count(rows$lost$incomplete),
    culprits = rows$lost$culprits
  )
}

compress_columns <- function(problem, values, scan, recipe, seed) {
  terms <- problem$terms
  rows <- problem$rows
  # Every level gets a column, whatever the contrasts are to be.
  factors <- frame_names(terms$variables[values$is_factor])
  learnt <- learn_columns(
    new_blueprint(lapply(rlang::set_names(factors), function(name) "contr.treatment")),
    revise(terms, intercept = TRUE),
    rows,
    values
  )
  columns <- learnt$columns
  design <- new_design(problem, learnt, values, scan, TRUE)
  widths <- term_widths(design)
  check_columns(widths, 48 * sum(widths) * min(sum(widths), design$size), design$labels)
  design <- revise(
    design,
    intercept = TRUE,
    contrasts = lapply(design$levels, function(count) if (count > 0) diag(count))
  )
  folds <- chunk_folds(terms, rows, recipe)
  found <- run_job(
    "chunk",
    design,
    list(count = length(folds$names), ids = folds$ids, seed = seed)
  )
  firsts <- lapply(columns[values$is_factor], function(x) {
    match(seq_len(nlevels(x)), take_rows(unclass(x), rows$used))
  })
  list(
    sample = list(
      terms = terms,
      rows = copy_rows(revise(rows, weights = NULL), unique(c(1, unlist(firsts))))
    ),
    levels = lapply(columns, function(x) levels(x) %||% NCOL(x)),
    folds = `names<-`(found$folds, folds$names),
    shifts = found$shifts,
    scan = lapply(scan, function(x) `names<-`(x[seq_along(columns)], names(columns))),
    log_weights = sum(log(design$weights %||% 1)),
    settings = list(folds = folds$setting)
  )
}

chunk_problem <- function(chunk, recipe) {
  terms <- parse_formula(recipe$formula, names(chunk))
  expressions <- c(all_expressions(terms), recipe$weights)
  used <- variables_in(c(expressions, recipe$folds))
  symbols <- symbol_names(Filter(is.name, expressions))
  absent <- union(
    setdiff(symbols, names(chunk)),
    setdiff(used, c(names(chunk), names(recipe$scope)))
  )
  if (length(absent) > 0) {
    fail("unknown_variable", "It has no column {quoted(absent)}.", variable = absent)
  }
  data <- find_values(intersect(used, names(chunk)), chunk, emptyenv())
  terms <- revise(terms, scope = recipe$scope[!names(recipe$scope) %in% names(data)])
  env <- scope_environment(terms)
  check_rowwise(c(Filter(is.call, expressions), recipe$folds), data, env)
  weights <- check_weights(own_column(evaluate(recipe$weights, data, env)), nrow(chunk))
  new_problem(terms, new_rows(data, nrow(chunk), weights = weights))
}

check_rowwise <- function(expressions, data, env) {
  for (expr in expressions) {
    if (!is_rowwise(expr, data, env)) {
      fail(
        "term",
        c(
          "{quoted(deparse1(expr))} may depend on other rows than its own, so it cannot be computed
           chunk by chunk.",
          i = "Fix its knots, breaks, centre or units in the formula, or compute it in the source.
           {.help vs_compress} lists the functions that are allowed."
        ),
        term = deparse1(expr)
      )
    }
  }
}

most_folds <- 100

# The `names` of the folds, their `setting` and, unless they are to be dealt, each row's place.
chunk_folds <- function(terms, rows, recipe) {
  folds <- evaluate(recipe$folds, rows$data, scope_environment(terms))
  if (!any(all.vars(recipe$folds) %in% names(rows$data))) {
    check_number(folds, min = 1, max = most_folds, whole = TRUE)
    return(list(names = as.character(seq_len(folds)), setting = as.integer(folds)))
  }
  folds <- take_rows(folds, rows$used)
  ids <- unique(folds)
  check_fold_ids(ids)
  list(names = as.character(ids), ids = match(folds, ids), setting = recipe$folds)
}

check_fold_ids <- function(ids) {
  if (anyNA(ids) || length(ids) > most_folds) {
    fail("argument", "{.arg folds} must give at most {most_folds} fold ids, and none missing.")
  }
}

merge_triangles <- function(stacks) run_engine(engine_triangles, stacks)

merge_pieces <- function(old, new) {
  lost <- list(
    incomplete = old$incomplete + new$incomplete,
    culprits = union(old$culprits, new$culprits)
  )
  if (is.null(old$sample) || is.null(new$sample)) {
    return(replace(if (is.null(new$sample)) old else new, names(lost), lost))
  }
  merge <- function() {
    check_mergeable(old, new)
    if (!is.null(old[["cells"]])) {
      return(revise(merge_cells(old, new, stack_samples(old, new)), rows = old$rows + new$rows))
    }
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

check_mergeable <- function(old, new) {
  names <- rlang::set_names(union(names(old$settings), names(new$settings)))
  differs <- !vapply(
    names,
    function(name) identical(old$settings[[name]], new$settings[[name]]),
    NA
  )
  if (any(differs)) {
    fail(
      "design",
      "The summaries differ in their {names(which(differs))}, so they cannot be merged."
    )
  }
  before <- old$sample$rows$data
  after <- new$sample$rows$data
  coding <- function(x) if (!is.null(attr(x, "contrasts"))) attributes(x)[c("levels", "contrasts")]
  for (name in names(before)) {
    check_same_type(before[[name]], after[[name]], name, "source")
    if (!identical(coding(before[[name]]), coding(after[[name]]))) {
      fail("design", "{quoted(name)} has other contrasts or levels than in the earlier data.")
    }
  }
}

stack_samples <- function(old, new) {
  before <- old$sample$rows$data
  data <- as.list(rbind(new_table(before), new_table(new$sample$rows$data)))
  for (name in names(Filter(is.factor, data))) {
    attr(data[[name]], "contrasts") <- attr(before[[name]], "contrasts")
  }
  new_rows(data, old$sample$rows$count + new$sample$rows$count)
}

# `old`, with the sample rows and levels of both.
merge_samples <- function(old, new) {
  if (identical(old$levels, new$levels)) {
    return(old)
  }
  rows <- stack_samples(old, new)
  factors <- Filter(is.factor, read_values(old$sample$terms, rows)$columns)
  old$levels[names(factors)] <- lapply(factors, function(x) levels(droplevels(x)))
  is_first <- Reduce(`|`, lapply(factors, Negate(duplicated)), seq_len(rows$count) == 1)
  old$sample$rows <- copy_rows(rows, which(is_first))
  old
}

# Where the base columns of a `piece` are among those of `merged`.
base_places <- function(piece, merged) {
  if (identical(piece$levels, merged$levels)) {
    return(seq_along(piece$shifts))
  }
  all <- base_dimensions(merged$sample$terms, merged$levels)
  ends <- 1 + cumsum(base_widths(all))
  place <- function(own, label) {
    cells <- array(
      ends[[label]] - rev(seq_len(prod(lengths(all[[label]])))) + 1,
      lengths(all[[label]])
    )
    do.call(`[`, c(list(cells), unname(Map(match, own, all[[label]]))))
  }
  own <- base_dimensions(piece$sample$terms, piece$levels)
  c(1, unlist(Map(place, own, names(own)), use.names = FALSE), max(ends, 1) + 1)
}

merge_factors <- function(merged, old, new) {
  names <- union(names(old$folds), names(new$folds))
  check_fold_ids(names)
  widths <- base_widths(base_dimensions(merged$sample$terms, merged$levels))
  size <- sum(widths) + 2
  check_columns(widths, 32 * length(names) * size^2, term_labels(merged$sample$terms))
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
