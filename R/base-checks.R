check_number <- function(
  x,
  min = -Inf,
  max = Inf,
  whole = FALSE,
  null = FALSE,
  infinite = FALSE,
  arg = deparse(substitute(x))
) {
  if ((null && is.null(x)) || is_number(x, min, max, whole, infinite)) {
    return(invisible())
  }
  range <- c(if (min > -Inf) paste("at least", min), if (max < Inf) paste("at most", max))
  wanted <- paste(c(if (whole) "one whole number" else "one number", range), collapse = ", ")
  fail("argument", paste0("{.arg {arg}} must be ", wanted, "."))
}

is_number <- function(x, min, max, whole, infinite) {
  is.numeric(x) &&
    length(x) == 1 &&
    isTRUE(x >= min & x <= max & (infinite | is.finite(x)) & (!whole | x == round(x)))
}

check_flag <- function(x, arg = deparse(substitute(x))) {
  if (!rlang::is_bool(x)) {
    fail("argument", "{.arg {arg}} must be `TRUE` or `FALSE`.")
  }
}

# The choice that `x` names, in any letter case. The whole of `choices` means the first.
check_choice <- function(x, choices, arg = deparse(substitute(x))) {
  if (identical(x, choices)) {
    return(choices[[1]])
  }
  found <- if (rlang::is_string(x)) match(tolower(x), tolower(choices)) else NA
  if (is.na(found)) {
    fail("argument", "{.arg {arg}} must be one of {.or {.val {choices}}}.")
  }
  choices[[found]]
}

check_no_dots <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  name <- (...names() %||% "")[[1]]
  if (is.na(name) || !nzchar(name)) {
    fail("argument", "Every argument after the data must be named.")
  }
  known <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  refuse_argument(name, known)
}

refuse_argument <- function(name, known) {
  fail("argument", c("There is no argument {.arg {name}}.", suggestion(name, known)))
}

# `uses` says, by name, whether the call uses each of some `values`. The others must be `defaults`.
refuse_ignored <- function(values, defaults, uses, context) {
  for (name in names(uses)[!uses]) {
    if (!is.null(values[[name]]) && !identical(values[[name]], defaults[[name]])) {
      fail("argument", "{.arg {name}} has no effect {context}.")
    }
  }
}

memory_limit <- function() {
  limit <- getOption("varselr.max_memory", 4e9)
  check_number(limit, min = 0, infinite = TRUE, arg = "options(varselr.max_memory)")
  limit
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

# `what` and `remedy` are cli templates that each begin a sentence.
check_memory <- function(bytes, what, remedy, env = parent.frame()) {
  if (bytes > memory_limit()) {
    fail(
      "too_large",
      c(
        paste0(
          what,
          " needs ",
          format_bytes(bytes),
          " of memory, over the limit of ",
          format_bytes(memory_limit()),
          "."
        ),
        i = paste0(remedy, ", or raise {.code options(varselr.max_memory =)}.")
      ),
      env = env
    )
  }
}

# For the model matrices that R and other packages need. The engine never builds one.
check_matrix <- function(rows, columns) {
  check_memory(
    8 * rows * columns,
    "A model matrix of {count_of(rows, 'row')} and {count_of(columns, 'column')}",
    "Use fewer rows or columns"
  )
}

# A saved model's methods are not registered until its package is loaded.
need_package <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    fail("package", "This needs the package {.pkg {package}}. Install it first.")
  }
}
