# Lets Arrow or a database group a GLM's rows, so that only the groups reach R.
#
# A group shares every column but the weights and, where the family allows, the exposure. It stands
# as one row, with a *tally*: its number of `rows`, their `weights`, and what lies `within` it.

is_query <- function(source) {
  inherits(source, c("Dataset", "arrow_dplyr_query", "ArrowTabular", "tbl_sql")) &&
    rlang::is_installed("dplyr")
}

# The piece for all the rows; `NULL` if they must be read one by one.
compress_query <- function(source, recipe) {
  plan <- grouping_plan(recipe, if (is_arrow(source)) names(source) else colnames(source))
  if (is.null(plan)) {
    return(NULL)
  }
  # Arrow cannot group a factor whose files list different levels, for one.
  groups <- attempt(suppressWarnings(query_groups(dplyr::ungroup(source), plan)))
  if (is.null(groups) || nrow(groups) == 0 || !all(groups$.vs_sound, na.rm = TRUE)) {
    return(NULL)
  }
  gap <- if (is.null(groups$.vs_sound)) 1 else as.double(groups$.vs_sound)
  rows <- as.double(groups$.vs_rows)
  weights <- as.double(groups$.vs_weight %||% rows) * gap
  chunk <- groups[plan$keys]
  chunk[plan$weights] <- rep(list(weights), length(plan$weights))
  tally <- list(rows = rows, weights = weights)
  if (!is.null(plan$exposure)) {
    exposure <- groups$.vs_mass / weights
    chunk[[plan$exposure]] <- exposure
    y <- as.double(chunk[[as.character(recipe$formula[[2]])]])
    tally$within <- list(
      squares = pmax(y^2 * (groups$.vs_inverse - weights / exposure), 0),
      deviance = pmax(2 * y * (weights * log(exposure) - groups$.vs_log), 0)
    )
  }
  compress_chunk(chunk, recipe, list(name = "1", seed = 1L, tally = tally))
}

# The `keys` to group by, and any columns of `weights` and `exposure` to sum.
grouping_plan <- function(recipe, columns) {
  family <- open_family(recipe$family)
  terms <- silently(parse_formula(recipe$formula, columns))
  is_dealt <- !any(all.vars(recipe$folds) %in% columns) && !identical(recipe$folds, 1)
  # The weights of a proportion are its trials, which its likelihood needs row by row.
  has_own_weights <- !is.null(recipe$weights) && (!is.name(recipe$weights) || family$has_classes)
  if (is_dealt || has_own_weights) {
    return(NULL)
  }
  keys <- variables_in(c(terms$variables, terms$response, recipe$folds))
  exposure <- setdiff(variables_in(terms$offsets), c(keys, all.vars(recipe$weights)))
  is_summed <- family$cells$sums_exposures &&
    is.name(terms$response) &&
    length(exposure) == 1 &&
    identical(terms$offsets, list(bquote(offset(log(.(as.name(exposure)))))))
  keys <- intersect(c(keys, if (!is_summed) variables_in(terms$offsets)), columns)
  weights <- all.vars(recipe$weights)
  if (length(keys) > 0 && !any(weights %in% keys)) {
    list(keys = keys, weights = weights, exposure = if (is_summed) exposure)
  }
}

# Columns enter as symbols, which dplyr quotes. `NULL` if grouping would save little.
query_groups <- function(source, plan) {
  number <- function(name) call("as.numeric", as.name(name))
  weighted <- function(expr) {
    call(
      "sum",
      if (length(plan$weights) > 0) call("*", number(plan$weights), expr) else expr,
      na.rm = TRUE
    )
  }
  sums <- list(.vs_rows = quote(n()))
  if (length(plan$weights) > 0) {
    sums$.vs_weight <- call("sum", number(plan$weights), na.rm = TRUE)
  }
  if (!is.null(plan$exposure)) {
    own <- number(plan$exposure)
    sums[c(".vs_mass", ".vs_inverse", ".vs_log")] <- lapply(
      list(own, call("/", 1, own), call("log", own)),
      weighted
    )
  }
  keys <- rlang::syms(plan$keys)
  keys$.vs_sound <- join_calls(
    "&",
    lapply(c(plan$weights, plan$exposure), function(name) call(">", as.name(name), 0))
  )
  group <- function(rows) {
    dplyr::summarise(dplyr::group_by(rows, !!!keys), !!!sums, .groups = "drop")
  }
  first <- dplyr::collect(utils::head(dplyr::select(source, dplyr::all_of(plan$keys)), 1e5))
  if (nrow(first) == 1e5 && dplyr::n_distinct(first) > 9e4) {
    return(NULL)
  }
  groups <- as.data.frame(dplyr::collect(group(source)))
  # Groups come in no fixed order.
  take_rows(
    groups,
    do.call(order, c(unname(own_columns(as.list(groups[plan$keys]))), method = "radix"))
  )
}
