# Users' columns, as values that mean the same in any session, whichever packages it has loaded.

as_source <- function(data) {
  if (inherits(data, "vs_compressed")) {
    fail(
      "argument",
      "A summary takes the place of {.arg formula}. Leave terms out with {.arg exclude}."
    )
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    return(as.data.frame(data))
  }
  if (isS4(data) && inherits(data, "Matrix")) {
    return(sparse_table(data))
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    fail("argument", "{.arg data} must be a data frame, or a matrix with column names.")
  }
  data
}

column_names <- function(data) {
  if (is.list(data)) names(data)[!is.na(names(data)) & nzchar(names(data))]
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

bare <- function(x) {
  x <- dense(x)
  if (NCOL(x) > 1) matrix(as.double(x), nrow(x), ncol(x)) else as.double(unname(unclass(x)))
}

is_category <- function(x) is.factor(x) || is.character(x)

is_logical_factor <- function(x) identical(levels(x), c("FALSE", "TRUE"))

is_whole <- function(x) all(abs(x - round(x)) < 1e-7 * pmax(1, x))

is_same <- function(now, stored, tolerance = 1e-12) {
  plain <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  isTRUE(all.equal(plain(now), plain(stored), tolerance = tolerance))
}

own_column <- function(x) {
  if (!is.object(x) || is.factor(x) || !is.atomic(x)) {
    return(x)
  }
  if (is_sparse(x)) {
    return(as.double(x))
  }
  if (inherits(x, "integer64") && rlang::is_installed("bit64")) {
    # Longer numbers are identifiers, whose last digits a double would lose.
    numbers <- suppressWarnings(as.double(x))
    return(if (all(abs(numbers) < 1e15, na.rm = TRUE)) numbers else x)
  }
  if (isS4(x) && is.null(dim(x)) && is.double(x)) {
    return(as.double(x))
  }
  values <- unclass(x)
  range <- attr(x, "na_range", exact = TRUE)
  is_coded <- values %in% attr(x, "na_values", exact = TRUE) | (is.na(x) & !is.na(values))
  if (length(range) == 2) {
    is_coded <- is_coded | (values >= range[[1]] & values <= range[[2]])
  }
  if (any(is_coded, na.rm = TRUE)) {
    `oldClass<-`(replace(values, which(is_coded), NA), oldClass(x))
  } else {
    x
  }
}

# Those that are named as `candidates` may stay sparse.
own_columns <- function(values, candidates = NULL) {
  objects <- which(vapply(values, is.object, NA))
  if (length(objects) > 0 && length(candidates) > 0) {
    objects <- objects[
      !(vapply(values[objects], is_sparse, NA) & names(values)[objects] %in% candidates)
    ]
  }
  for (i in objects) {
    values[[i]] <- own_column(values[[i]])
  }
  values
}

# data.table changes columns in place, in any data frame. Small ones are cheap to copy regardless.
unshared <- function(values, source) {
  is_shared <- inherits(source, "data.table") ||
    (isNamespaceLoaded("data.table") && sum(lengths(values)) < 2e5)
  if (is_shared) rlang::duplicate(values) else values
}

# Bytes that are invalid in this session's encoding are nearly always Latin-1.
readable <- function(text) {
  is_invalid <- !validEnc(text)
  replace(text, is_invalid, iconv(text[is_invalid], "latin1", "UTF-8"))
}

# Whether each is a vector of `count` numbers that the engine can read as it is.
are_plain <- function(columns, count, has_type = is.numeric) {
  is_plain <- !vapply(columns, is.object, NA)
  if (!all(is_plain)) {
    is_plain[!is_plain] <- vapply(columns[!is_plain], is_sparse, NA)
  }
  is_plain & vapply(columns, has_type, NA) & lengths(columns) == count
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

as_columns <- function(columns, count) {
  for (i in seq_along(columns)) {
    columns[[i]] <- as_column(columns[[i]], names(columns)[[i]], count)
  }
  columns
}

level_counts <- function(column, rows) tabulate(take_rows(unclass(column), rows), nlevels(column))

# Like `lm()`, this loses a factor's own contrasts along with its unused levels.
drop_unused_levels <- function(column, counts) {
  is_used <- counts > 0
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

# A new variable in the units and time zone of the `old` one.
conform <- function(new, old, name, arg) {
  new <- own_column(new)
  if (is.logical(new) && all(is.na(new)) && is.object(old) && is.atomic(old)) {
    return(take_rows(old, rep(NA_integer_, NROW(new))))
  }
  if (inherits(old, "difftime") && inherits(new, "difftime")) {
    units(new) <- units(old)
  } else if (inherits(old, "POSIXct") && inherits(new, "POSIXct")) {
    attr(new, "tzone") <- attr(old, "tzone")
  }
  if (!is_category(old) && is.object(old) && is.atomic(old)) {
    check_same_type(old, new, name, arg)
  }
  new
}

check_same_type <- function(old, new, name, arg) {
  kind <- function(x) {
    list(
      is_category(x),
      is.logical(x),
      NCOL(x),
      inherits(x, c("Date", "POSIXct"), which = TRUE) > 0,
      attr(x, "units")
    )
  }
  if (!identical(kind(old), kind(new))) {
    fail("data", "{quoted(name)} has another type in {.arg {arg}} than in the earlier data.")
  }
}

refuse_levels <- function(unseen, name, arg) {
  fail(
    "data",
    "{quoted(name)} has {cli::qty(unseen)}level{?s} {.val {unseen}} in {.arg {arg}}, but not in
     the model's data."
  )
}
