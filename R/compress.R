#' Summarise data that are too large for memory
#'
#' Reads the data once, a chunk at a time, into a small summary from which least squares gives
#' exactly the answer that it would in memory. The summary takes the place of `formula` in
#' [vs_criteria()], [vs_vif()], [vs_screen()], the searches, [vs_subsets()], [vs_lasso()] and
#' [vs_ridge()].
#'
#' `coef()`, `predict()` and `summary()` work on the summary itself, for the model with every term,
#' and on selections made from it. PRESS, criteria of accuracy, GLMs, [vs_model()],
#' [vs_importance()] and resampling need the rows, and say so. `c()` merges summaries of different
#' rows that have the same formula, weights and kind of folds.
#'
#' A chunk that cannot be read or used stops the job, and the error names it.
#'
#' @section Terms:
#' Factor levels may first appear in any chunk. A term must depend on its own row alone, so it may
#' use only:
#'
#' * arithmetic, comparisons, logic, `%in%`, and R's mathematical functions such as `log()`;
#' * `I()`, `offset()`, `ifelse()`, `is.na()`, `pmin()`, `pmax()`, `cbind()`, `as.numeric()`,
#'   `as.integer()`, `as.character()`, `factor()`, `as.factor()` and `ordered()`;
#' * `difftime()` with its `units`. A plain difference of date-times would choose its own in each chunk;
#' * `poly()` with `raw = TRUE` or `coefs`, `splines::ns()` and `splines::bs()` with `knots` and
#'   `Boundary.knots`, `cut()` with its `breaks`, and `scale()` with numbers for `center` and
#'   `scale`.
#'
#' Any other term is refused. Compute it in the query, or in `read`.
#'
#' @section Size:
#' For `p` columns, counting every level of a factor, the summary has `(folds + 1) * p^2` numbers.
#' Arrow may read up to 1 GB ahead of a query, a partitioned dataset or a very large file.
#' The summary also keeps a row of the data for each level, and at least one, for their types.
#'
#' @section Workers:
#' With a [future::plan()], each worker reads and compresses its own chunks, and sends back only
#' their summaries. `read` should then name its packages, as in `arrow::read_parquet`. An Arrow or
#' DBI source belongs to this process, and is read here.
#'
#' @inheritParams varselr-models
#' @param formula A formula. Its variables must be columns of the data.
#' @param source An Arrow dataset, table or query; a DBI result that has not been fetched; a vector
#'   or list of chunk names for `read`; or a list of data frames.
#' @param read A function that takes one element of `source` and returns a data frame.
#' @param weights An expression for the weights, in the columns of the data.
#' @param folds The folds for [vs_lasso()] and [vs_ridge()]: their number, or an expression in the
#'   columns that gives each row's fold id. At most 100. In a chunk of 10,000 rows or more, random
#'   folds are dealt in short runs of rows. With 1 the summary is smallest, and cannot
#'   be cross-validated.
#' @returns A data frame with a row for each `term` and its number of columns, `df`, which holds the
#'   summary. It can be saved by [saveRDS()].
#' @examples
#' files <- c(tempfile(), tempfile())
#' write.csv(iris[1:90, ], files[[1]], row.names = FALSE)
#' write.csv(iris[91:150, ], files[[2]], row.names = FALSE)
#' summary <- vs_compress(Sepal.Length ~ ., files, read = read.csv)
#' chosen <- vs_backward(summary, criterion = "BIC")
#' coef(chosen)
#' @export
vs_compress <- function(formula, source, read = NULL, ..., weights = NULL, folds = 10) {
  if ("family" %in% ...names()) {
    refuse_summary("A GLM")
  }
  check_no_dots(...)
  if (missing(source)) {
    fail("argument", "{.arg source} is missing. Give a dataset, a query or the names of chunks.")
  }
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 3) {
    fail("argument", "{.arg formula} must be a formula with a response.")
  }
  recipe <- new_recipe(
    resolve_lookups(formula, environment(formula)),
    rlang::enquo(weights),
    rlang::enquo(folds)
  )
  total <- list(incomplete = 0)
  collect <- function(piece) total <<- merge_pieces(total, piece)
  if (is.null(read) && (is_arrow(source) || inherits(source, "DBIResult"))) {
    compress_stream(
      if (is_arrow(source)) arrow_chunks(source, recipe) else dbi_chunks(source),
      recipe,
      collect
    )
  } else {
    tasks <- chunk_tasks(if (is.data.frame(source)) list(source) else source, read)
    recipe$read <- detach_function(read)
    run_tasks(tasks, read_and_compress, recipe, collect, "Compressing")
  }
  if (is.null(total$spec)) {
    fail("data", "{.arg source} has no complete rows.")
  }
  if (total$incomplete > 0) {
    lost <- count_of(total$incomplete, "row")
    tell_text(
      "missing",
      paste0("Dropped ", lost, ", for missing values in ", listed(total$culprits), ".")
    )
  }
  tell_weights_candidate(total$spec, formula, recipe$weights)
  compressed <- new_compressed(total)
  check_factors(details(compressed)$spec, read_values(total$spec))
  compressed
}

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
      "{.arg source} must be an Arrow dataset, a DBI result, a list of data frames, or the names of
       chunks with a function {.arg read}."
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
  cells <- sum(piece$rows, piece$incomplete) * max(10, length(piece$levels))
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
