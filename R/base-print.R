new_table <- function(columns) {
  rows <- if (length(columns) > 0) NROW(columns[[1]]) else 0L
  `class<-`(`attr<-`(columns, "row.names", .set_row_names(rows)), "data.frame")
}

# Some fields of a value, replaced. Unlike assignment, this keeps a field that becomes `NULL`.
revise <- function(.value, ...) {
  fields <- list(...)
  .value[names(fields)] <- fields
  .value
}

plain_table <- function(x) {
  if (inherits(x, "vs_result")) {
    attr(x, "vs") <- NULL
    class(x) <- "data.frame"
  }
  x
}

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
  # A notebook would catch a data frame, and page it apart from the lines around it.
  if (nrow(table) > 0) {
    print(`rownames<-`(as.matrix(table), rep("", nrow(table))), quote = FALSE, right = TRUE)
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

model_label <- function(labels) if (length(labels) == 0) "1" else paste(labels, collapse = " + ")

# Cuts the middle out of long labels, as names often differ only at their ends.
shorten <- function(labels, most = 26) {
  long <- which(nchar(labels) > most)
  half <- (most - 2) %/% 2
  labels[long] <- paste0(
    substr(labels[long], 1, half),
    "..",
    substring(labels[long], nchar(labels[long]) - half + 1)
  )
  labels
}

# Never in scientific notation.
number_text <- function(x, digits = 15) trimws(formatC(x, digits, format = "fg"))
