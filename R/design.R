# From a spec to the *design* that the engine reads. Numeric columns are passed as they are.

# Returns the `design`, and the `spec` with its rows and candidates settled. `as_given` keeps
# every term that `lm()` could fit, for callers that score a model and do not choose one.
prepare <- function(spec, as_given = FALSE, needs_response = TRUE) {
  if (is.null(spec$response) && (needs_response || !is.null(spec$family))) {
    fail("formula", "The formula needs a response, as in {.code y ~ x}.")
  }
  if (is.null(spec$count)) {
    fail("no_data", "This needs data. Give {.fn vs_importance} the model's {.arg data}.")
  }
  values <- read_values(spec)
  fixed <- fix_rows(spec, values)
  spec <- set_aside_constants(
    fixed$spec,
    values,
    (fixed$scan$min == fixed$scan$max)[seq_along(values$columns)],
    keeps_numbers = as_given
  )
  if (!as_given) {
    check_factors(spec, values)
  }
  kept <- if (length(spec$variables) < length(values$columns)) {
    match(names(spec$variables), names(values$columns))
  } else {
    seq_along(values$columns)
  }
  columns <- encode_columns(spec, values$columns[kept], values$is_factor[kept])
  design <- assemble_design(spec, columns, values, lapply(fixed$scan, `[`, kept), needs_response)
  spec$contrasts <- NULL
  spec$codings <- design$codings
  list(spec = prune_data(spec), design = design)
}

assemble_design <- function(spec, columns, values, scan, needs_response = TRUE) {
  design <- c(
    columns,
    encode_response(spec, values, needs_response),
    list(
      labels = term_labels(spec),
      scan = scan,
      members = as.integer(unlist(spec$terms, use.names = FALSE)),
      orders = lengths(spec$terms, use.names = FALSE),
      intercept = spec$intercept,
      count = spec$count,
      rows = spec$rows,
      size = row_count(spec),
      stored = if (is_summarised(spec)) stored_terms(spec),
      tol = spec$tol %||% if (is.null(spec$family)) 1e-7 else 1e-11
    )
  )
  if (any(design$levels > 0)) {
    widths <- term_widths(design)
    check_columns(widths, 48 * sum(widths) * min(sum(widths), design$size), design$labels)
  }
  design
}

encode_columns <- function(spec, columns, is_factor) {
  levels <- integer(length(columns))
  contrasts <- vector("list", length(columns))
  codings <- list()
  for (i in which(is_factor)) {
    column <- drop_unused_levels(columns[[i]], spec$rows)
    name <- frame_names(spec$variables[i])
    chosen <- spec$contrasts[[name]] %||%
      spec$codings[[name]]$contrasts %||%
      attr(column, "contrasts") %||%
      default_contrasts(is.ordered(column))
    columns[[i]] <- column
    levels[[i]] <- nlevels(column)
    contrasts[i] <- list(contrast_matrix(column, name, chosen))
    # A refit must use the same coding, whatever the option is by then.
    if (!identical(chosen, attr(column, "contrasts"))) {
      codings[[name]] <- list(
        contrasts = if (is.function(chosen)) contrasts[[i]] else chosen,
        is_ordered = is.ordered(column)
      )
    }
  }
  list(columns = columns, levels = levels, contrasts = contrasts, codings = codings)
}

default_contrasts <- function(is_ordered) getOption("contrasts")[[1 + is_ordered]]

# Like `lm()`, this loses a factor's own contrasts along with its unused levels.
drop_unused_levels <- function(column, rows) {
  is_used <- tabulate(take_rows(unclass(column), rows), nlevels(column)) > 0
  if (all(is_used)) {
    return(column)
  }
  class <- c(if (is.ordered(column)) "ordered", "factor")
  structure(
    pmax(cumsum(is_used), 1L)[unclass(column)],
    levels = levels(column)[is_used],
    class = class
  )
}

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

encode_response <- function(spec, values, needs_response) {
  rows <- spec$rows
  offsets <- lapply(values$offsets, function(x) as.double(take_rows(unclass(x), rows)))
  encoded <- list(
    weights = take_rows(spec$weights, rows),
    offset = Reduce(`+`, offsets),
    full_likelihood = !is.null(spec$family)
  )
  if (is.null(spec$response)) {
    return(c(encoded, list(response = numeric())))
  }
  response <- take_rows(values$response[[1]], rows)
  if (!is.null(spec$counts)) {
    response <- spec$counts$response
    encoded$weights <- spec$counts$weights
  } else if (identical(levels(response), c("FALSE", "TRUE"))) {
    response <- unclass(response) - 1
  }
  if (needs_response || !is.null(spec$family)) {
    check_response(response, names(values$response), spec$family)
  }
  if (is_least_squares(spec$family)) {
    return(c(encoded, list(response = as.double(unclass(response)), classes = levels(response))))
  }
  utils::modifyList(
    encoded,
    encode_glm(spec$family, response, names(values$response), encoded$weights)
  )
}

check_response <- function(response, name, family) {
  is_binomial <- identical(family$distribution, "binomial")
  if (is.factor(response) && !is_binomial) {
    fail(
      "data",
      c(
        "The response {quoted(name)} is not numeric.",
        i = "For two outcomes, use {.code family = binomial()}."
      ),
      variable = name
    )
  }
  if (NCOL(response) > 1 + is_binomial) {
    fail(
      "unsupported",
      "The response {quoted(name)} has {NCOL(response)} columns. Model one response at a time.",
      variable = name
    )
  }
}

column_counts <- function(design) run_job("coding", design)$widths

# About how many columns each term has.
term_widths <- function(design) {
  if (length(design$orders) == 0) {
    return(numeric())
  }
  own <- pmax(design$levels - 1, lengths(design$columns) / design$count)
  round(exp(rowsum(log(own)[design$members], rep(seq_along(design$orders), design$orders))))
}

# The engine would refuse a huge design too, but cannot say which term is to blame.
check_columns <- function(widths, bytes, labels) {
  if (max(widths, 0) > 100) {
    check_memory(
      bytes,
      "A design of {count_of(sum(widths), 'column')}, {max(widths)} of them from
       {quoted(labels[which.max(widths)])},",
      "Merge rare levels or exclude the term"
    )
  }
}

# Forgets the variables of terms that are no longer candidates.
prune_data <- function(spec) {
  if (length(spec$removed) > 0) {
    expressions <- spec_expressions(spec)
    spec$data <- spec$data[names(spec$data) %in% all.names(as.expression(expressions))]
    spec$frozen <- spec$frozen[names(spec$frozen) %in% frame_names(Filter(is.call, expressions))]
  }
  spec
}
