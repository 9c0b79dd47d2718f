# Reads and compresses chunks, here or on workers.

# How to compress a chunk, as plain data. The `scope` has the constants and functions that the
# expressions might mean. Which names are columns is known only once a chunk is read.
new_recipe <- function(formula, weights, folds) {
  scope_of <- function(expr, env) {
    names <- rlang::set_names(setdiff(as.character(free_variables(expr)), "."))
    is_small <- function(value) is.atomic(value) && length(value) %in% 1:10000
    c(
      Filter(is_small, lapply(names, get0, envir = env)),
      find_functions(setdiff(all.names(expr), names), env)
    )
  }
  extras <- list(weights = weights, folds = folds)
  scopes <- lapply(extras, function(quo) {
    scope_of(rlang::quo_get_expr(quo), rlang::quo_get_env(quo))
  })
  scope <- c(scope_of(formula, environment(formula) %||% globalenv()), scopes$weights, scopes$folds)
  c(
    lapply(extras, rlang::quo_get_expr),
    list(
      formula = `environment<-`(formula, globalenv()),
      scope = lapply(scope[!duplicated(names(scope))], detach_function)
    )
  )
}

chunk_tasks <- function(source, read) {
  is_usable <- if (is.null(read)) {
    is.list(source) && !is.object(source) && all(vapply(source, is.data.frame, NA))
  } else {
    is.function(read) && (is.atomic(source) || is.list(source))
  }
  if (!is_usable) {
    fail(
      "argument",
      "{.arg source} must be an Arrow dataset, a dbplyr table, a DBI result, a list of data frames,
       or the names of chunks with a function {.arg read}."
    )
  }
  task <- function(i, seed) {
    item <- source[[i]]
    is_name <- is.atomic(item) && length(item) == 1
    name <- if (is_name) as.character(item) else rlang::names2(source)[[i]]
    list(item = item, name = if (nzchar(name)) name else as.character(i), seed = seed)
  }
  Map(task, seq_along(source), draw_seeds(length(source)))
}

read_and_compress <- function(task, recipe) {
  piece <- in_chunk(
    task$name,
    compress_chunk((recipe[["read"]] %||% identity)(task$item), recipe, task)
  )
  if (!is.null(recipe[["read"]])) {
    free_chunk(piece)
  }
  piece
}

# R cannot see memory that Arrow or a database holds, so it would let large chunks pile up.
free_chunk <- function(piece) {
  cells <- sum(piece$rows, piece$incomplete) * max(10, length(piece$sample$terms$variables))
  if (cells > 1e5) gc(full = FALSE)
}

in_chunk <- function(name, expr) {
  withCallingHandlers(expr, error = function(error) {
    kind <- if (inherits(error, "varselr_error")) sub("varselr_error_", "", class(error)[[1]])
    fail(c("chunk", kind), "Chunk {.val {name}} failed.", parent = error, chunk = name)
  })
}

compress_stream <- function(stream, recipe, collect) {
  force(stream)
  on.exit(if (!is.null(stream$close)) stream$close())
  cli::cli_progress_bar(
    format = "{cli::pb_spin} Compressing | {count_of(rows, 'row')} | {cli::pb_elapsed}"
  )
  rows <- 0
  number <- 1
  name <- function() stream$name() %||% as.character(number)
  while (!is.null(chunk <- in_chunk(name(), stream$read()))) {
    piece <- in_chunk(
      name(),
      compress_chunk(chunk, recipe, list(name = name(), seed = draw_seeds(1)))
    )
    collect(piece)
    rows <- rows + nrow(chunk)
    number <- number + 1
    chunk <- NULL
    free_chunk(piece)
    cli::cli_progress_update()
  }
}
