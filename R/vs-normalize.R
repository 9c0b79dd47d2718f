#' Put numeric columns on a common scale
#'
#' Numeric vectors are rescaled. Other columns and missing values pass through, and a constant
#' column becomes zero.
#'
#' @param data,newdata A data frame, or a matrix with column names.
#' @param method `"zscore"` subtracts the mean and divides by the standard deviation. `"minmax"`
#'   maps the range to 0 to 1.
#' @param object The result of `vs_normalize()`.
#' @param ... Must be empty.
#' @returns A data frame with the rows and columns of the data. `predict()` scales new rows by the
#'   values found in the original ones. It scales whichever of those columns `newdata` has.
#' @examples
#' scaled <- vs_normalize(iris[1:100, ])
#' head(scaled)
#' predict(scaled, iris[101:103, ])
#' @export
vs_normalize <- function(data, method = c("zscore", "minmax"), ...) {
  check_no_dots(...)
  method <- check_choice(method, c("zscore", "minmax"))
  data <- as_plain_data(data, "data")
  for (name in names(Filter(function(x) inherits(x, "integer64"), data))) {
    tell("set_aside", "Left {quoted(name)} as it is: its integer64 values have too many digits.")
  }
  numbers <- Filter(is_number_column, as.list(data))
  scales <- Map(find_scale, numbers, names(numbers), method)
  result <- new_result(
    apply_scales(data, scales),
    "vs_normalized",
    list(method = method, scales = scales)
  )
  `attr<-`(result, "row.names", .row_names_info(data, type = 0L))
}

#' @rdname vs_normalize
#' @export
predict.vs_normalized <- function(object, newdata, ...) {
  check_no_dots(...)
  if (missing(newdata)) {
    plain_table(object)
  } else {
    apply_scales(as_plain_data(newdata, "newdata"), details(object)$scales)
  }
}

as_plain_data <- function(data, arg) {
  data <- if (is.matrix(data)) as_source(data) else data
  if (!is.data.frame(data)) {
    fail("argument", "{.arg {arg}} must be a data frame, or a matrix with column names.")
  }
  if (length(column_names(data)) < length(data)) {
    fail("data", "{.arg {arg}} has a column with no name.")
  }
  if (anyDuplicated(names(data))) {
    fail(
      "data",
      "{.arg {arg}} has more than one column named
       {quoted(names(data)[anyDuplicated(names(data))])}."
    )
  }
  plain <- as.data.frame(data)
  `attributes<-`(unshared(own_columns(as.list(plain)), data), attributes(plain))
}

is_number_column <- function(x) is.numeric(x) && NCOL(x) == 1 && !inherits(x, "integer64")

find_scale <- function(x, name, method) {
  x <- as.double(if (anyNA(x)) x[!is.na(x)] else x)
  ends <- if (length(x) > 0) c(min(x), max(x)) else c(0, 0)
  if (any(is.infinite(ends))) {
    fail("data", "{quoted(name)} has infinite values.", variable = name)
  }
  range <- ends[[2]] - ends[[1]]
  if (range == 0 || method == "minmax") {
    return(c(centre = ends[[1]], spread = if (range > 0) range else 1))
  }
  centre <- mean.default(x)
  # Dividing by the range first keeps the squares from overflowing.
  c(centre = centre, spread = range * sqrt(sum(((x - centre) / range)^2) / (length(x) - 1)))
}

apply_scales <- function(data, scales) {
  rescale <- function(x, scale, name) {
    if (!is_number_column(x) && !all(is.na(x))) {
      fail(
        "data",
        "{quoted(name)} was numeric in the original data, but is not in {.arg newdata}.",
        variable = name
      )
    }
    (as.double(x) - scale[["centre"]]) / scale[["spread"]]
  }
  names <- intersect(names(scales), names(data))
  columns <- unclass(data)
  columns[names] <- Map(rescale, columns[names], scales[names], names)
  `class<-`(columns, "data.frame")
}
