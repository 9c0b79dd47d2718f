# Streams of chunks. `read()` returns the next data frame, or `NULL` at the end, and `name()` the
# file that it came from, if that is known. One that varselr opened has `close()`.

# Enough values that the fixed cost of a chunk is small beside reading them.
chunk_cells <- 3e6

is_arrow <- function(source) {
  inherits(source, c("Dataset", "arrow_dplyr_query", "ArrowTabular", "RecordBatchReader"))
}

is_stream <- function(source) is_arrow(source) || inherits(source, c("DBIResult", "tbl_sql"))

open_stream <- function(source, recipe) {
  if (is_arrow(source)) {
    arrow_chunks(source, used_columns(recipe, names(source)))
  } else if (inherits(source, "DBIResult")) {
    dbi_chunks(source)
  } else {
    table_chunks(source, used_columns(recipe, colnames(source)))
  }
}

used_columns <- function(recipe, columns) {
  used <- unlist(lapply(recipe[c("formula", "weights", "folds")], all.vars))
  # A query needs a column, or no chunk would come to name those that are missing.
  if ("." %in% used) columns else columns[columns %in% used | !any(columns %in% used)]
}

table_chunks <- function(table, columns) {
  table <- dplyr::select(dplyr::ungroup(table), dplyr::all_of(columns))
  connection <- dbplyr::remote_con(table)
  if (inherits(connection, "duckdb_connection")) {
    return(duckdb_chunks(table, connection))
  }
  result <- DBI::dbSendQuery(connection, dbplyr::sql_render(table))
  c(dbi_chunks(result), close = function() DBI::dbClearResult(result))
}

# duckdb holds the whole result of any query in memory, Arrow's kind too, but it streams to a file.
duckdb_chunks <- function(table, connection) {
  rlang::check_installed("arrow", "to stream from DuckDB.")
  # Parquet does not keep the levels of an ENUM.
  levels <- Filter(length, lapply(dplyr::collect(utils::head(table, 0)), levels))
  path <- tempfile(fileext = ".parquet")
  DBI::dbExecute(
    connection,
    sprintf(
      "COPY (%s) TO %s (FORMAT parquet)",
      dbplyr::sql_render(table),
      DBI::dbQuoteString(connection, path)
    )
  )
  file <- arrow::ReadableFile$create(path)
  reader <- arrow::ParquetFileReader$create(file)
  place <- 0L
  read <- function() {
    if (place < reader$num_row_groups) {
      chunk <- as.data.frame(reader$ReadRowGroup(place))
      place <<- place + 1L
      chunk[names(levels)] <- Map(factor, chunk[names(levels)], levels)
      chunk
    }
  }
  close <- function() {
    file$close()
    unlink(path)
  }
  list(read = read, name = function() NULL, close = close)
}

arrow_chunks <- function(source, columns) {
  parts <- dataset_parts(source, columns)
  reader <- NULL
  place <- 0
  read <- function() {
    while (is.null(chunk <- if (!is.null(reader)) read_batches(reader)) && place < length(parts)) {
      place <<- place + 1
      reader <<- open_reader(parts[[place]], columns)
    }
    chunk
  }
  list(read = read, name = function() names(parts)[place])
}

read_batches <- function(reader) {
  batches <- list()
  cells <- 0
  while (cells < chunk_cells && !is.null(batch <- reader$read_next_batch())) {
    batches <- c(batches, batch)
    cells <- cells + as.double(batch$num_rows) * batch$num_columns
  }
  if (length(batches) > 0) {
    as.data.frame(if (length(batches) == 1) batches[[1]] else do.call(arrow::Table$create, batches))
  }
}

# Arrow reads up to a gigabyte ahead, so a dataset goes a file at a time, unless it needs columns
# that only its folders' names hold.
dataset_parts <- function(source, columns) {
  if (!inherits(source, "FileSystemDataset") || length(source$files) < 2) {
    return(list(source))
  }
  open <- function(file, ...) {
    factory <- arrow::FileSystemDatasetFactory$create(
      source$filesystem,
      paths = file,
      format = source$format
    )
    factory$Finish(...)
  }
  is_whole <- !any(grepl("=", dirname(source$files), fixed = TRUE)) &&
    all(columns %in% names(open(source$files[[1]])))
  if (is_whole) lapply(rlang::set_names(source$files), open, source$schema) else list(source)
}

open_reader <- function(source, columns) {
  if (inherits(source, "Dataset")) {
    arrow::Scanner$create(source, projection = columns, batch_size = 2^18)$ToRecordBatchReader()
  } else {
    arrow::as_record_batch_reader(source)
  }
}

dbi_chunks <- function(result) {
  if (!DBI::dbIsValid(result) || DBI::dbGetRowCount(result) > 0) {
    fail(
      "argument",
      "{.arg source} is closed, or some of its rows have been fetched. Send the query again."
    )
  }
  size <- ceiling(chunk_cells / nrow(DBI::dbColumnInfo(result)))
  read <- function() if (!DBI::dbHasCompleted(result)) DBI::dbFetch(result, n = size)
  list(read = read, name = function() NULL)
}
