#' Bands, groups and curves in a formula
#'
#' These are the terms that [vs_shape()] writes. They work in any model's formula, and give a row
#' the same value among any other rows.
#'
#' @param x A vector: numbers or dates, or for `vs_groups()` a factor or text.
#' @param breaks Increasing values of the same kind as `x`. Each is the start of a band.
#' @param missing For `vs_bands()`, `"own"` gives missing values a band, and a band's number puts
#'   them there. For `vs_curve()`, `TRUE` adds a column that marks them.
#' @param groups A list with each group's levels, as text. `NA` stands for missing values. Any names
#'   are the groups' labels.
#' @param other The number of the group for the levels that none lists. By default they are missing.
#' @param powers One or two numbers: the powers of `(x + shift) / scale`. Zero is the logarithm, and
#'   a repeated power is multiplied by it.
#' @param knots Numbers: the knots of a natural spline, in place of `powers`. The first and last are
#'   its boundaries.
#' @param shift,scale Numbers.
#' @param range Two numbers. A value beyond them counts as the nearer.
#' @param fill A number to stand for missing values.
#' @returns `vs_bands()` and `vs_groups()` return a factor, and `vs_curve()` a matrix.
#' @examples
#' vs_bands(c(18, 25, 70, NA), c(25, 65), missing = "own")
#' vs_groups(c("a", "b", "c", "new"), list(c("a", "c"), "b"), other = 1)
#' lm(mpg ~ vs_curve(hp, powers = -1, scale = 100), mtcars)
#' @export
vs_bands <- function(x, breaks, missing = NULL) {
  x <- as_numbers(x)
  cuts <- as.double(breaks)
  if (anyNA(cuts) || is.unsorted(cuts, strictly = TRUE)) {
    fail("argument", "{.arg breaks} must increase.")
  }
  ends <- if (is.object(breaks)) format(breaks) else number_text(cuts)
  labels <- if (length(cuts) == 0) {
    "known"
  } else {
    c(
      paste0("<", ends[[1]]),
      paste0("[", utils::head(ends, -1), ",", ends[-1], ")", recycle0 = TRUE),
      paste0(">=", ends[[length(ends)]])
    )
  }
  codes <- findInterval(x, cuts) + 1L
  if (identical(missing, "own")) {
    labels <- c(labels, "missing")
    missing <- length(labels)
  }
  check_number(missing, min = 1, max = length(labels), whole = TRUE, null = TRUE)
  structure(
    replace(codes, is.na(codes), as.integer(missing %||% NA)),
    levels = make.unique(labels),
    class = "factor"
  )
}


as_numbers <- function(x) {
  if (is_category(x) && !all(is.na(x))) {
    fail("data", "Bands and curves need numbers or dates, and not text or a factor.")
  }
  as.double(own_column(x))
}

#' @rdname vs_bands
#' @export
vs_groups <- function(x, groups, other = NULL) {
  if (!is.list(groups) || anyDuplicated(unlist(groups))) {
    fail("argument", "{.arg groups} must be a list of levels, with none twice.")
  }
  check_number(other, min = 1, max = length(groups), whole = TRUE, null = TRUE)
  x <- if (is.factor(x)) x else factor(as.character(x))
  owners <- c(rep(seq_along(groups), lengths(groups)), as.integer(other %||% NA))
  levels <- readable(c(levels(x), NA))
  places <- match(levels, unlist(groups))
  # R writes one code as 100000 or as 1e+05, by how it is stored.
  as_code <- function(text) {
    suppressWarnings(ifelse(grepl("^-?[0-9.]+(e[+-][0-9]+)?$", text), as.double(text), NA))
  }
  is_new <- is.na(places)
  if (any(grepl("e[+-][0-9]", c(levels[is_new], unlist(groups))))) {
    places[is_new] <- match(as_code(levels[is_new]), as_code(unlist(groups)), incomparables = NA)
  }
  of_level <- owners[replace(places, is.na(places), length(owners))]
  codes <- of_level[replace(as.integer(x), is.na(as.integer(x)), length(of_level))]
  structure(codes, levels = group_labels(groups), class = "factor")
}

group_labels <- function(groups) {
  label <- function(levels) {
    levels <- replace(levels, is.na(levels), "missing")
    if (length(levels) <= 4) {
      toString(levels)
    } else {
      paste(toString(levels[1:2]), "and", length(levels) - 2, "more")
    }
  }
  make.unique(ifelse(nzchar(rlang::names2(groups)), names(groups), vapply(groups, label, "")))
}

#' @rdname vs_bands
#' @export
vs_curve <- function(
  x,
  powers = 1,
  knots = NULL,
  shift = 0,
  scale = 1,
  range = c(-Inf, Inf),
  fill = NULL,
  missing = FALSE
) {
  check_number(shift)
  check_number(scale, min = .Machine$double.xmin)
  check_number(fill, null = TRUE)
  check_flag(missing)
  if (
    !is.numeric(powers) ||
      !length(powers) %in% 1:2 ||
      !is.numeric(range) ||
      length(range) != 2 ||
      length(knots) %in% 1:2
  ) {
    fail(
      "argument",
      "A curve needs one or two {.arg powers} or at least three {.arg knots}, and a
       {.arg range} of two numbers."
    )
  }
  x <- as_numbers(x)
  is_gap <- is.na(x)
  x <- pmin(pmax(replace(x, is_gap, fill %||% NA), range[[1]]), range[[2]])
  columns <- if (is.null(knots)) {
    power_columns((x + shift) / scale, powers)
  } else {
    spline_columns(x, knots)
  }
  if (missing) cbind(columns, .missing = as.double(is_gap)) else columns
}

power_columns <- function(x, powers) {
  columns <- vapply(powers, function(power) if (power == 0) log(x) else x^power, x)
  columns <- matrix(
    columns,
    length(x),
    length(powers),
    dimnames = list(NULL, ifelse(powers == 0, ".log", paste0("^", powers)))
  )
  if (anyDuplicated(powers)) {
    columns[, 2] <- columns[, 2] * log(x)
    colnames(columns)[[2]] <- paste0(colnames(columns)[[2]], ".log")
  }
  columns
}

spline_columns <- function(x, knots) {
  ends <- c(1, length(knots))
  columns <- matrix(
    NA_real_,
    length(x),
    length(knots) - 1,
    dimnames = list(NULL, paste0(".", seq_along(knots[-1])))
  )
  if (!all(is.na(x))) {
    columns[] <- splines::ns(x, knots = knots[-ends], Boundary.knots = knots[ends])
  }
  columns
}
