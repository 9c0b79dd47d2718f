# The values that a linear fit needs of the rows that it is to predict.

training_rows <- function(fit) {
  check_rows(fit$spec)
  list(
    columns = lapply(fit$design$columns, take_rows, fit$spec$rows),
    offset = fit$design$offset,
    count = row_count(fit$spec)
  )
}

# Bases such as splines are those of the training rows. A level that those lack is an error or,
# with `replaces_unseen`, becomes their most frequent one and is marked in `is_unseen`.
new_rows <- function(fit, data, replaces_unseen = FALSE) {
  spec <- fit$spec
  used <- unique(unlist(spec$terms[active_terms(fit)], use.names = FALSE))
  needed <- variables_in(c(spec$variables[used], spec$offsets))
  check_new_rows(data, needed, spec)
  count <- if (is.data.frame(data)) nrow(data) else NROW(data[[1]])
  columns <- vector("list", length(spec$variables))
  is_unseen <- logical(count)
  for (i in used) {
    old <- fit$design$columns[[i]]
    name <- names(spec$variables)[[i]]
    new <- as_column(new_values(spec$variables[[i]], data, spec), name, count)
    if (anyNA(new) && all(is.na(new))) {
      new <- take_rows(old, rep(NA_integer_, count))
    }
    check_same_type(old, new, name, "newdata")
    if (is.factor(old)) {
      codes <- match(levels(new), levels(old))[as.integer(new)]
      is_new <- is.na(codes) & !is.na(new)
      if (any(is_new) && !replaces_unseen) {
        refuse_levels(unique(as.character(new[is_new])), name, "newdata")
      }
      is_unseen <- is_unseen | is_new
      new <- replace(codes, is_new, which.max(tabulate(take_rows(unclass(old), spec$rows))))
    }
    columns[[i]] <- new
  }
  offsets <- lapply(spec$offsets, function(expr) as.double(new_values(expr, data, spec)))
  list(columns = columns, offset = Reduce(`+`, offsets), count = count, is_unseen = is_unseen)
}

check_new_rows <- function(data, needed, spec) {
  absent <- setdiff(intersect(needed, names(spec$data)), names(data))
  if (length(absent) > 0) {
    fail("data", "{.arg newdata} lacks {quoted(absent)}.", variable = absent)
  }
}

is_category <- function(x) is.factor(x) || is.character(x)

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
