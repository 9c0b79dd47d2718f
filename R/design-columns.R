# Users' columns as values that mean the same in any session, whichever packages it has loaded.

own_column <- function(x) {
  if (!is.object(x) || is.factor(x) || !is.atomic(x)) {
    return(x)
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

own_columns <- function(values) {
  is_classed <- vapply(values, is.object, NA)
  replace(values, is_classed, lapply(values[is_classed], own_column))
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

# The names that `.` stands for.
dot_names <- function(names) {
  is_blank <- is.na(names) | !nzchar(names)
  if (!all(validEnc(names))) {
    fail(
      "data",
      c(
        "The column name {quoted(readable(names[!validEnc(names)]))} is not in this session's encoding.",
        i = "Read the file with its own encoding, or convert the names with {.fn iconv}."
      )
    )
  }
  if (any(is_blank)) {
    places <- as.character(which(is_blank))
    tell("set_aside", "Set aside column{?s} {places} of {.arg data}, for want of a name.")
  }
  names[!is_blank]
}

# A new variable in the units and time zone of the `old` one.
conform <- function(new, old, name, arg) {
  new <- own_column(new)
  if (is.logical(new) && all(is.na(new)) && is.atomic(old)) {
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
