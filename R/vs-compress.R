#' Summarise data that are too large for memory
#'
#' Reads the data once, a chunk at a time, into a small summary from which least squares or a GLM
#' gives exactly the answer that it would in memory. The summary takes the place of `formula` in
#' [vs_criteria()], [vs_vif()], [vs_screen()], the searches, [vs_subsets()], [vs_lasso()] and
#' [vs_ridge()].
#'
#' `coef()`, `predict()` and `summary()` work on the summary itself, for the model with every term,
#' and on selections made from it. PRESS, criteria of accuracy, [vs_model()],
#' [vs_importance()] and resampling need the rows, and say so. `c()` merges summaries of different
#' rows that have the same formula, weights and kind of folds.
#'
#' A chunk that cannot be read or used stops the job, and the error names it.
#'
#' @section GLMs:
#' With a `family`, the rows that share their terms' values are summed into one cell. Deviances,
#' criteria, dispersions and standard errors are still those of the rows. The family may be Poisson,
#' binomial, their quasi forms, negative binomial or Tweedie. For a Gamma model, use
#' `statmod::tweedie(2, 0)`. The lasso and ridge need `folds`.
#'
#' Arrow, or the database behind a dbplyr table, does the grouping, which is far quicker. The rows
#' are read instead if folds are dealt at random, if the weights are an expression or a binomial's
#' trials, or if few rows share their values.
#'
#' With a log link, Poisson and Tweedie offsets are summed too. In other models each value of the
#' offset makes cells of its own. The limit is a million cells, so band numbers with `cut()` or
#' `round()`. The summary keeps the first row of each cell.
#'
#' @section Terms:
#' Factor levels may first appear in any chunk. A term must depend on its own row alone, so it may
#' use only:
#'
#' * arithmetic, comparisons, logic, `%in%`, and R's mathematical functions such as `log()`;
#' * `I()`, `offset()`, `ifelse()`, `is.na()`, `pmin()`, `pmax()`, `cbind()`, `as.numeric()`,
#'   `as.integer()`, `as.character()`, `factor()`, `as.factor()` and `ordered()`;
#' * `difftime()` with its `units`. A plain difference of date-times would choose its own in each
#'   chunk;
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
#' @param source An Arrow dataset, table or query; a dbplyr table; a DBI result that has not been
#'   fetched; a vector or list of chunk names for `read`; or a list of data frames. Give DuckDB's
#'   data as a dbplyr table, as it holds a whole DBI result in memory. For least squares, that
#'   table goes through a Parquet file in [tempdir()].
#' @param read A function that takes one element of `source` and returns a data frame.
#' @param family A family, as in [glm()]. `NULL` is least squares.
#' @param weights An expression for the weights, in the columns of the data.
#' @param folds The folds for [vs_lasso()] and [vs_ridge()]: their number, or an expression in the
#'   columns that gives each row's fold id. At most 100. In a chunk of 10,000 rows or more, random
#'   folds are dealt in short runs of rows. With 1 the summary is smallest, and cannot
#'   be cross-validated. That is the default for a GLM, whose cells each fold multiplies.
#' @returns A data frame with a row for each `term` and its number of columns, `df`, which holds the
#'   summary. It can be saved by [saveRDS()].
#' @examples
#' files <- c(tempfile(), tempfile())
#' write.csv(iris[1:90, ], files[[1]], row.names = FALSE)
#' write.csv(iris[91:150, ], files[[2]], row.names = FALSE)
#' summary <- vs_compress(Sepal.Length ~ ., files, read = read.csv)
#' chosen <- vs_backward(summary, criterion = "BIC")
#' coef(chosen)
#'
#' claims <- Claims ~ District + Group + Age + offset(log(Holders))
#' chunks <- split(MASS::Insurance, 1:4)
#' vs_backward(vs_compress(claims, chunks, family = poisson()))
#' @export
vs_compress <- function(
  formula,
  source,
  read = NULL,
  ...,
  family = NULL,
  weights = NULL,
  folds = 10
) {
  check_no_dots(...)
  family <- read_family(family, parent.frame())
  if (!family$is_linear && is.null(family[["cells"]])) {
    fail(
      "unsupported",
      c(
        "The likelihood of the {family$name} family needs each row.",
        i = if (family$is_regression) {
          "{.code statmod::tweedie()} with the same variance and link has the same fits, and
           selects by QAIC."
        }
      )
    )
  }
  # Each fold multiplies a GLM's cells.
  folds <- if (!family$is_linear && missing(folds)) rlang::quo(1) else rlang::enquo(folds)
  if (missing(source)) {
    fail("argument", "{.arg source} is missing. Give a dataset, a query or the names of chunks.")
  }
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 3) {
    fail("argument", "{.arg formula} must be a formula with a response.")
  }
  recipe <- new_recipe(
    resolve_lookups(formula, environment(formula)),
    rlang::enquo(weights),
    folds
  )
  recipe$family <- if (!identical(family$saved, read_family()$saved)) family$saved
  recipe$sums_cells <- !family$is_linear
  total <- list(incomplete = 0)
  collect <- function(piece) total <<- merge_pieces(total, piece)
  grouped <- if (is.null(read) && recipe$sums_cells && is_query(source)) {
    compress_query(source, recipe)
  }
  if (!is.null(grouped)) {
    collect(grouped)
  } else if (is.null(read) && is_stream(source)) {
    compress_stream(open_stream(source, recipe), recipe, collect)
  } else {
    tasks <- chunk_tasks(if (is.data.frame(source)) list(source) else source, read)
    recipe$read <- detach_function(read)
    run_tasks(tasks, read_and_compress, recipe, collect, "Compressing")
  }
  if (is.null(total$sample)) {
    fail("data", "{.arg source} has no complete rows.")
  }
  if (total$incomplete > 0) {
    lost <- count_of(total$incomplete, "row")
    tell_text(
      "missing",
      paste0("Dropped ", lost, ", for missing values in ", listed(total$culprits), ".")
    )
  }
  tell_weights_candidate(total$sample$terms, formula, recipe$weights)
  compressed <- new_compressed(total)
  check_factors(
    total$sample$terms,
    details(compressed)$problem$rows,
    read_values(total$sample$terms, total$sample$rows)
  )
  compressed
}

new_compressed <- function(piece) {
  terms <- piece$sample$terms
  rows <- piece$sample$rows
  summary <- piece[setdiff(names(piece), c("sample", "name"))]
  summary$terms <- terms
  if (is.null(piece[["cells"]])) {
    summary$folds <- Filter(nrow, piece$folds[order(names(piece$folds), method = "radix")])
    summary$whole <- merge_triangles(list(unname(summary$folds)))[[1]]
    summary$widths <- base_widths(base_dimensions(terms, piece$levels))
  }
  family <- open_family(piece$settings[["family"]] %||% read_family()$saved)
  problem <- ready_to_predict(silently(prepare(
    new_problem(terms, revise(rows, summary = summary), family),
    as_given = TRUE
  )))
  model <- estimate(problem)
  if (has_trouble(model$health)) {
    report_health(model$health)
  }
  df <- model$coding$widths[match(term_labels(terms), problem$design$labels)]
  details <- list(problem = store_problem(revise(problem, terms = terms)), model = model)
  new_result(
    list(term = term_labels(terms), df = replace(df, is.na(df), 0L)),
    "vs_compressed",
    details
  )
}

#' @export
c.vs_compressed <- function(...) {
  as_piece <- function(x) {
    if (!inherits(x, "vs_compressed")) {
      fail("argument", "Only results of {.fn vs_compress} can be merged.")
    }
    problem <- details(x)$problem
    c(
      problem$rows$summary,
      list(sample = list(terms = problem$terms, rows = revise(problem$rows, summary = NULL)))
    )
  }
  new_compressed(Reduce(merge_pieces, lapply(list(...), as_piece)))
}

#' @export
print.vs_compressed <- function(x, ...) {
  rows <- details(x)$problem$rows
  say(
    "Summary of ",
    count_of(nobs(x), "row"),
    " in ",
    if (has_cells(rows)) {
      count_of(rows$count, "cell")
    } else {
      count_of(length(rows$summary$folds), "fold")
    },
    ": ",
    short_formula(x, x$term)
  )
  invisible(x)
}

#' @export
nobs.vs_compressed <- function(object, ...) nobs.vs_selection(object)

#' @export
coef.vs_compressed <- function(object, ...) coef.vs_selection(object, ...)

#' @export
predict.vs_compressed <- function(object, ...) predict.vs_selection(object, ...)

#' @export
summary.vs_compressed <- function(object, ...) summarise_model(object, ...)

#' @export
tidy.vs_compressed <- function(x, ...) tidy.vs_selection(x, ...)

#' @export
vcov.vs_compressed <- function(object, ...) vcov.vs_selection(object, ...)

#' @export
confint.vs_compressed <- function(object, ...) confint.vs_selection(object, ...)
