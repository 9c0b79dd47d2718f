# Results are data frames with a class for printing and plotting, and an attribute `vs` that holds
# the rest. Anything that can change their rows gives a plain data frame.

# The version of what `vs` holds. Raise it, and migrate in `details()`, when that changes.
result_format <- 1L

new_table <- function(columns) {
  rows <- if (length(columns) > 0) NROW(columns[[1]]) else 0L
  `class<-`(`attr<-`(columns, "row.names", .set_row_names(rows)), "data.frame")
}

new_result <- function(columns, class, details) {
  table <- new_table(columns)
  attr(table, "vs") <- c(list(format = result_format), details)
  class(table) <- c(class, "vs_result", "data.frame")
  table
}

details <- function(x) {
  details <- attr(x, "vs", exact = TRUE)
  if (!isTRUE(details$format <= result_format)) {
    fail(
      "format",
      "This result was saved by a newer varselr, or has lost its attributes. Update varselr, or
       compute it again."
    )
  }
  details
}

plain_table <- function(x) {
  if (inherits(x, "vs_result")) {
    attr(x, "vs") <- NULL
    class(x) <- "data.frame"
  }
  x
}

#' @export
`[.vs_result` <- function(x, ...) plain_table(NextMethod())

#' @export
as.data.frame.vs_result <- function(x, ...) as.data.frame(plain_table(x), ...)

#' @export
rbind.vs_result <- function(...) do.call(rbind, lapply(list(...), plain_table))

#' @exportS3Method dplyr::dplyr_reconstruct
dplyr_reconstruct.vs_result <- function(data, template) plain_table(data) # nolint

#' @exportS3Method vctrs::vec_restore
vec_restore.vs_result <- function(x, to, ...) vctrs::vec_restore(x, plain_table(to)) # nolint

# Prints lines of prose. They hold users' text, so they are not cli templates.
say <- function(...) {
  writeLines(strwrap(paste0(...), width = getOption("width"), exdent = 2))
}

print_table <- function(x, digits = 5) {
  table <- plain_table(x)
  for (j in seq_along(table)) {
    name <- names(table)[[j]]
    column <- table[[j]]
    text <- if (is.character(column)) {
      format(c(name, ifelse(is.na(column), "", column)))
    } else {
      format(
        c(
          name,
          replace(format(column, digits = telling_digits(column, digits)), is.na(column), "")
        ),
        justify = "right"
      )
    }
    table[[j]] <- text[-1]
    names(table)[[j]] <- text[[1]]
  }
  if (nrow(table) > 0) {
    print(table, row.names = FALSE)
  }
}

# Large criteria differ in their last digits, so they get as many as tell them apart.
telling_digits <- function(values, digits = 5) {
  values <- if (is.double(values) && !is.object(values)) unique(values[is.finite(values)])
  size <- ceiling(log10(max(abs(c(values, 1)))))
  while (size > 3 && digits < min(size + 4, 12) && anyDuplicated(signif(values, digits))) {
    digits <- digits + 1
  }
  digits
}

count_of <- function(count, noun) {
  paste0(format(count, big.mark = ",", scientific = FALSE), " ", noun, if (count != 1) "s")
}
