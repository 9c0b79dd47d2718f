# What users say of their rows beside the model: groups, periods and imputations.

# A value for each row, from those values or a column's name. A selection keeps no other columns, so
# the name is then looked up in the data that it was made from.
row_values <- function(given, rows, data, caller, arg) {
  values <- given
  if (rlang::is_string(given)) {
    values <- if (is.list(data)) data[[given]]
    values <- values %||% rows$data[[given]] %||% original_data(rows, caller)[[given]]
    if (is.null(values)) {
      fail(
        "unknown_variable",
        c(
          "{.arg {arg}} names {quoted(given)}, which cannot be found in the data.",
          i = "If they are gone or have changed since the selection, give a value for each row."
        ),
        variable = given
      )
    }
  }
  values <- own_column(values)
  if (
    is.atomic(values) &&
      is.null(dim(values)) &&
      length(values) != rows$count &&
      !is.null(rows$origin$omitted) &&
      length(values) == rows$count + length(rows$origin$omitted)
  ) {
    values <- values[-rows$origin$omitted]
  }
  if (!is.atomic(values) || !is.null(dim(values)) || length(values) != rows$count) {
    fail(
      "argument",
      "{.arg {arg}} must be a column's name as a string, or a value for each of the
       {rows$count} rows."
    )
  }
  if (anyNA(take_rows(values, rows$used))) {
    fail("missing", "{.arg {arg}} has missing values.")
  }
  values
}

# The data frame that the rows came from, if its name still means the same rows.
original_data <- function(rows, caller) {
  data <- if (!is.null(rows$origin$data_name)) get0(rows$origin$data_name, caller)
  data <- attempt(as_source(data))
  if (is.data.frame(data)) {
    data <- if (nrow(data) > rows$count && !is.null(rows$origin$omitted)) {
      data[-rows$origin$omitted, , drop = FALSE]
    } else {
      data
    }
    shared <- intersect(names(rows$data), names(data))
    if (
      length(shared) > 0 &&
        all(mapply(is_same, own_columns(.subset(data, shared)), rows$data[shared]))
    ) {
      data
    }
  }
}

with_groups <- function(problem, group, data, caller) {
  if (is.null(group)) {
    return(problem)
  }
  need_cases(problem$rows, "A group")
  values <- row_values(group, problem$rows, data, caller, "group")
  ids <- match(values, unique(values))
  if (length(unique(take_rows(ids, problem$rows$used))) < 2) {
    fail("argument", "{.arg group} has only one group, so no rows could be held out.")
  }
  revise(problem, rows = revise(problem$rows, groups = ids))
}

# The completed data sets of a `mids` object; `NULL` for other data.
read_imputations <- function(data) {
  if (inherits(data, "mids")) {
    need_package("mice")
    if (data$m < 2) {
      fail("data", "{.arg data} has one imputation, and pooling needs two or more.")
    }
    mice::complete(data, "all")
  }
}

with_imputations <- function(rows, imputations) {
  if (is.null(imputations)) {
    return(rows)
  }
  shared <- intersect(names(rows$data), names(imputations[[1]]))
  varies <- function(name) {
    !all(vapply(imputations, function(own) identical(own[[name]], imputations[[1]][[name]]), NA))
  }
  revise(rows, imputations = unname(lapply(imputations, .subset, Filter(varies, shared))))
}
