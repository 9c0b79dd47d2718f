# A column of a sparse matrix: its nonzero values, the rows that they are `at`, and the `count` of
# rows. A candidate stays so on its way to the engine. Any other use makes that one column dense.

new_sparse <- function(values, at, count) {
  `attributes<-`(values, list(at = at, count = count, class = "vs_sparse"))
}

is_sparse <- function(x) inherits(x, "vs_sparse")

sparse_table <- function(matrix) {
  if (is.null(colnames(matrix))) {
    fail("argument", "A sparse matrix needs column names to serve as {.arg data}.")
  }
  matrix <- Reduce(methods::as, c("dMatrix", "generalMatrix", "CsparseMatrix"), matrix)
  column <- function(j) {
    own <- seq.int(matrix@p[[j]] + 1, length.out = matrix@p[[j + 1]] - matrix@p[[j]])
    x <- new_sparse(matrix@x[own], matrix@i[own] + 1L, nrow(matrix))
    if (length(own) > nrow(matrix) / 2) as.double(x) else x
  }
  new_table(`names<-`(lapply(seq_len(ncol(matrix)), column), colnames(matrix)))
}

dense <- function(x) if (is_sparse(x)) as.double(x) else x

#' @export
length.vs_sparse <- function(x) attr(x, "count")

#' @export
as.double.vs_sparse <- function(x, ...) replace(numeric(length(x)), attr(x, "at"), unclass(x))

#' @export
`[.vs_sparse` <- function(x, i) {
  values <- as.double(x)[i]
  at <- which(values != 0 | is.na(values))
  new_sparse(values[at], at, length(values))
}
