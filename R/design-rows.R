# Checks the variables, and fixes the rows and the candidates once for all that follows.

used_rows <- function(spec) spec$rows %||% seq_len(spec$count)

row_count <- function(spec) {
  spec$summary$rows %||% if (is.null(spec$rows)) spec$count %||% NA_integer_ else length(spec$rows)
}

take_rows <- function(x, rows) {
  if (is.null(rows)) {
    x
  } else if (length(dim(x)) == 2) {
    x[rows, , drop = FALSE]
  } else {
    x[rows]
  }
}

# The spec's values on every row: `columns` (numbers, or factors), `response` and `offsets`.
read_values <- function(spec) {
  if (spec$count == 0) {
    fail("data", "{.arg data} has no rows.")
  }
  columns <- `names<-`(evaluate_all(spec, spec$variables), names(spec$variables))
  is_plain <- vapply(columns, is.numeric, NA) &
    !vapply(columns, is.object, NA) &
    lengths(columns) == spec$count
  is_text <- !is_plain
  is_text[!is_plain] <- vapply(columns[!is_plain], is.character, NA)
  columns[!is_plain] <- as_columns(columns[!is_plain], spec$count)
  is_factor <- !is_plain
  is_factor[!is_plain] <- vapply(columns[!is_plain], is.factor, NA)

  others <- c(spec$response, spec$offsets)
  labels <- frame_names(others)
  others <- `names<-`(evaluate_all(spec, others), labels)
  has_response <- !is.null(spec$response)
  if (has_response && is.character(others[[1]])) {
    fail(
      "data",
      c(
        "The response {quoted(labels[[1]])} is text.",
        i = "Convert it with {.fn as.numeric}, or with {.fn factor} for a binomial model."
      )
    )
  }
  others <- as_columns(others, spec$count)
  offsets <- others[seq_along(spec$offsets) + has_response]
  for (name in names(offsets)) {
    if (is.factor(offsets[[name]]) || NCOL(offsets[[name]]) > 1) {
      fail("data", "The offset {quoted(name)} must be a numeric vector.")
    }
  }
  list(
    columns = columns,
    is_factor = is_factor,
    is_text = is_text,
    response = others[seq_len(has_response)],
    offsets = offsets
  )
}

as_columns <- function(columns, count) {
  for (i in seq_along(columns)) {
    columns[[i]] <- as_column(columns[[i]], names(columns)[[i]], count)
  }
  columns
}

as_column <- function(x, name, count) {
  x <- own_column(x)
  is_usable <- typeof(x) %in%
    c("double", "integer") ||
    (typeof(x) %in% c("logical", "character") && NCOL(x) == 1)
  if (!is_usable || inherits(x, "integer64") || length(dim(x)) > 2) {
    fail(
      "data",
      c(
        "{quoted(name)} has the class {.cls {class(x)[[1]]}}, which cannot enter a model.",
        i = "Convert it with {.fn as.numeric} or {.fn factor}, or leave it out."
      ),
      variable = name
    )
  }
  if (NROW(x) != count) {
    fail(
      "data",
      "{quoted(name)} has {NROW(x)} value{?s}, but the model has {count} row{?s}.",
      variable = name
    )
  }
  if (is.logical(x)) {
    return(structure(as.integer(x) + 1L, levels = c("FALSE", "TRUE"), class = "factor"))
  }
  if (is.character(x)) {
    x <- factor(as.vector(unclass(x)))
  }
  if (is.factor(x) && !all(validEnc(levels(x)))) `levels<-`(x, readable(levels(x))) else x
}

# Drops incomplete and weightless rows, refuses infinite values, and notes each column's range.
fix_rows <- function(spec, values) {
  if (is_summarised(spec)) {
    return(list(spec = spec, scan = lapply(spec$summary$scan, `[`, names(values$columns))))
  }
  all <- c(
    values$columns,
    values$response,
    values$offsets,
    if (!is.null(spec$weights)) list(weights = spec$weights)
  )
  scan <- scan_columns(all, spec$rows, spec$count)
  rows <- spec$rows
  if (anyNA(scan$sum)) {
    spec <- drop_incomplete(spec, all[is.na(scan$sum)])
  }
  if (any(take_rows(spec$weights, spec$rows) < 0)) {
    fail("argument", "{.arg weights} must not be negative.")
  }
  is_weightless <- take_rows(case_weights(spec, values$response), spec$rows) == 0
  if (any(is_weightless)) {
    spec$rows <- used_rows(spec)[!is_weightless]
  }
  if (row_count(spec) == 0) {
    fail(
      c("data", "no_rows"),
      "No rows are left after {.arg subset} and zero {.arg weights}.",
      incomplete = length(spec$incomplete),
      variable = spec$culprits
    )
  }
  if (!identical(rows, spec$rows)) {
    scan <- scan_columns(all, spec$rows, spec$count)
  }
  is_infinite <- !is.finite(scan$min) | !is.finite(scan$max)
  if (any(is_infinite)) {
    fail(
      "data",
      "{quoted(names(all)[is_infinite])} {?has/have} infinite values.",
      variable = names(all)[is_infinite]
    )
  }
  list(spec = spec, scan = scan)
}

# A binomial row with no trials has no weight either.
case_weights <- function(spec, response) {
  has_counts <- length(response) == 1 && NCOL(response[[1]]) == 2 && !is.null(spec$family)
  if (has_counts) rowSums(abs(response[[1]])) * (spec$weights %||% 1) else spec$weights
}

drop_incomplete <- function(spec, suspects) {
  rows <- used_rows(spec)
  gaps <- lapply(suspects, function(x) {
    which(!stats::complete.cases(unclass(take_rows(x, spec$rows))))
  })
  lost <- sort(unique(unlist(gaps, use.names = FALSE)))
  if (length(lost) == 0) {
    return(spec)
  }
  culprits <- names(sort(lengths(gaps)[lengths(gaps) > 0], decreasing = TRUE))
  if (spec$na_action %in% c("na.fail", "na.pass")) {
    fail(
      "missing",
      "{quoted(culprits)} {?has/have} missing values, and {.arg na.action} does not drop them."
    )
  }
  if (length(lost) == length(rows)) {
    fail(
      c("missing", "no_rows"),
      "No rows are left: each has a missing value in {.or {quoted(culprits)}}.",
      incomplete = length(lost),
      variable = culprits
    )
  }
  tell_text(
    "missing",
    sprintf(
      "Dropped %d of %d rows from every model, for missing values in %s.",
      length(lost),
      length(rows),
      listed(culprits)
    )
  )
  spec$incomplete <- c(spec$incomplete, rows[lost])
  spec$culprits <- culprits
  spec$rows <- rows[-lost]
  spec
}

# A factor with one level cannot be coded. A constant number can, but adds nothing to an intercept.
set_aside_constants <- function(spec, values, is_constant, keeps_numbers) {
  is_idle <- is_constant & (values$is_factor | (spec$intercept && !keeps_numbers))
  if (!any(is_idle)) {
    return(spec)
  }
  is_out <- function(term) any(is_idle[term] & (values$is_factor[term] | length(term) == 1))
  idle <- which(vapply(spec$terms, is_out, NA))
  for (term in idle) {
    # Without its margin, an interaction still says something when one of its factors is constant.
    rest <- setdiff(spec$terms[[term]], which(is_idle & values$is_factor))
    is_covered <- length(rest) == 0 ||
      lengths(spec$terms)[[term]] == 1 ||
      any(vapply(spec$terms, setequal, NA, rest))
    if (!is_covered) {
      fail(
        "data",
        "{quoted(term_labels(spec)[[term]])} has a factor with one value in the rows used. Write it
         as {quoted(paste(names(spec$variables)[rest], collapse = ':'))}."
      )
    }
  }
  if (length(idle) > 0) {
    tell_text(
      "set_aside",
      paste0("Set aside ", listed(term_labels(spec)[idle]), ": only one value in the rows used.")
    )
  }
  remove_terms(spec, idle, "constant")
}

# An identifier, or numbers read as text, would become a huge and meaningless factor.
check_factors <- function(spec, values) {
  factors <- names(values$columns)[values$is_factor]
  for (name in factors[factors %in% names(spec$variables)]) {
    column <- values$columns[[name]]
    is_text <- values$is_text[[match(name, names(values$columns))]]
    levels <- levels(column)[tabulate(take_rows(unclass(column), spec$rows), nlevels(column)) > 0]
    is_numbers <- is_text &&
      mean(!is.na(suppressWarnings(as.numeric(gsub(",", "", levels, useBytes = TRUE))))) > 0.5
    if (length(levels) >= 10 && length(levels) > 0.9 * row_count(spec)) {
      hint <- if (is_numbers) {
        "It holds numbers as text: convert it with {.fn as.numeric}."
      } else {
        "If it is an identifier, leave it out or name it in {.arg exclude}."
      }
      fail(
        "data",
        c(
          "{quoted(name)} has {length(levels)} levels in {row_count(spec)} rows, so it would fit
           any response.",
          i = hint
        ),
        variable = name
      )
    }
    if (length(levels) >= 20 && length(levels) > row_count(spec) / 3) {
      tell(
        "many_levels",
        c(
          "{quoted(name)} has {length(levels)} levels in {row_count(spec)} rows, so it can pass
           for a good predictor by chance.",
          i = "If it is an identifier, name it in {.arg exclude}."
        )
      )
    }
    if (is_numbers) {
      tell(
        "text_numbers",
        c(
          "{quoted(name)} holds numbers as text, and is used as a factor with {length(levels)}
           levels.",
          i = "Convert it with {.fn as.numeric} or {.fn factor} to say which you mean."
        )
      )
    }
  }
}

check_rows <- function(spec, what = "This") {
  if (is_summarised(spec)) {
    refuse_summary(what)
  }
}

check_raw_variables <- function(spec) {
  check_rows(spec)
  if (length(spec$frozen) > 0) {
    fail(
      "stale_data",
      c(
        "This needs the raw variables of {quoted(names(spec$frozen))}, which are not available.",
        i = "Start again from a formula that names the columns of a data frame."
      )
    )
  }
}
