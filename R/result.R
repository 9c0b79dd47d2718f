# Results are data frames with a class for printing and plotting, and an attribute `vs` that holds
# the rest, as `docs/saved-format.md` describes. Anything that can change their rows gives a plain
# data frame.

result_format <- 2L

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
  if (details$format == result_format) details else migrate(details)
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

# R Markdown would print a bare table, without what the result says of it.
#' @exportS3Method knitr::knit_print
knit_print.vs_result <- function(x, ...) knitr::normal_print(x) # nolint
