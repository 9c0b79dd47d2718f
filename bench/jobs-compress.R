# Each run is a fresh process, whose peak memory is read from Linux's /proc.
in_process <- function(run, folder) {
  timed_run <- function(run, folder) {
    loadNamespace("arrow")
    seconds <- system.time(value <- run(folder))[["elapsed"]]
    peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
    list(
      value = value,
      seconds = seconds,
      gigabytes = as.numeric(gsub("\\D", "", peak)) * 1024 / 1e9
    )
  }
  callr::r(timed_run, list(run, folder))
}

compress_job <- function(name, folder, compress, read) {
  runs <- replicate(3, list(in_process(compress, folder), in_process(read, folder)))
  middle <- function(runs) runs[[order(vapply(runs, `[[`, 1, "seconds"))[[2]]]]
  ours <- middle(runs[1, ])
  theirs <- middle(runs[2, ])
  stopifnot(nobs(ours$value) == theirs$value)
  cat(sprintf(
    "%-42s %.1f s, %.2f GB | reading %.1f s, %.2f GB | %.2f times as long\n",
    name,
    ours$seconds,
    ours$gigabytes,
    theirs$seconds,
    theirs$gigabytes,
    ours$seconds / theirs$seconds
  ))
}

if (grepl(pattern, "compress 20 million x 30")) {
  folder <- Sys.getenv("BENCH_PARQUET", tempfile())
  if (dir.create(folder, showWarnings = FALSE)) {
    for (i in 1:80) {
      arrow::write_parquet(synthetic(2.5e5, 30, i), file.path(folder, paste0(i, ".parquet")))
    }
  }
  compress_job(
    "compress 20 million x 30, files",
    folder,
    function(folder) {
      varselr::vs_compress(y ~ ., dir(folder, full.names = TRUE), arrow::read_parquet)
    },
    function(folder) {
      sum(vapply(dir(folder, full.names = TRUE), function(file) nrow(arrow::read_parquet(file)), 1))
    }
  )
  compress_job(
    "compress 20 million x 30, dataset",
    folder,
    function(folder) varselr::vs_compress(y ~ ., arrow::open_dataset(folder)),
    function(folder) {
      reader <- arrow::as_record_batch_reader(arrow::open_dataset(folder))
      rows <- 0
      while (!is.null(batch <- reader$read_next_batch())) {
        rows <- rows + nrow(as.data.frame(batch))
      }
      rows
    }
  )
}

if (grepl(pattern, "compress poisson 20 million")) {
  folder <- tempfile()
  dir.create(folder)
  for (i in 1:80) {
    d <- as.data.frame(lapply(c(a = 4, b = 5, c = 6, d = 4, e = 6, f = 8), function(levels) {
      factor(sample(levels, 2.5e5, TRUE))
    }))
    d$years <- runif(2.5e5, 0.2, 1)
    d$y <- rpois(2.5e5, d$years * exp(0.1 * as.integer(d$a) - 2))
    arrow::write_parquet(d, file.path(folder, paste0(i, ".parquet")))
  }
  compress_job(
    "compress poisson 20 million, and search",
    folder,
    function(folder) {
      varselr::vs_backward(varselr::vs_compress(
        y ~ . - years + offset(log(years)),
        arrow::open_dataset(folder),
        family = stats::poisson()
      ))
    },
    function(folder) nrow(as.data.frame(dplyr::collect(arrow::open_dataset(folder))))
  )
}
