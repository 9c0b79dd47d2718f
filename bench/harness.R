options(cli.progress_show_after = Inf)
pattern <- c(commandArgs(trailingOnly = TRUE), "")[[1]]

# The value of `run()` and its median time in seconds. Quick calls are repeated for `seconds`.
timed <- function(run, seconds = 1, pause = 0.3) {
  # BLAS threads spin for a moment after a peer's call, and would slow the next one.
  Sys.sleep(pause)
  times <- numeric()
  while (sum(times) < seconds || (length(times) < 3 && sum(times) < 5 * seconds)) {
    start <- Sys.time()
    value <- suppressMessages(run())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(value = value, time = median(times))
}

# `run` is the peer's call, and `agrees(ours, theirs)` compares answers. `target` is the speed-up
# to reach. `share` is the part of the job that `run` does, if it is timed on a sample. `less`
# is the seconds that it spends on something else.
peer <- function(name, target, run, agrees, package = "stats", share = 1, less = 0) {
  list(
    name = name,
    target = target,
    run = run,
    agrees = agrees,
    package = package,
    share = share,
    less = less
  )
}

# `setup(seed)` returns `ours` and a list of `peers`. Ratios are geometric means over the seeds
# that take the peer at least `slowest` seconds.
job <- function(name, setup, seeds = 1, slowest = 0) {
  if (!grepl(pattern, name)) {
    return(invisible())
  }
  rows <- do.call(rbind, lapply(seeds, function(seed) time_seed(setup(seed), name)))
  if (is.null(rows)) {
    return(invisible())
  }
  for (own in split(rows, seq_len(NROW(rows)) %% max(1, length(unique(rows$peer))))) {
    counted <- own[own$theirs >= min(slowest, max(own$theirs)), ]
    typical <- function(times) exp(mean(log(times)))
    ratio <- typical(counted$theirs / counted$ours)
    verdict <- if (is.na(own$target[[1]])) {
      ""
    } else {
      sprintf("target %.4gx %s", own$target[[1]], if (ratio >= own$target[[1]]) "met" else "MISSED")
    }
    cat(sprintf(
      "%-42s %9.2f ms | %-14s %9.1f ms %8.1fx  %s\n",
      name,
      1000 * typical(counted$ours),
      own$peer[[1]],
      1000 * typical(counted$theirs),
      ratio,
      verdict
    ))
  }
}

time_seed <- function(case, name) {
  force(case)
  ours <- timed(case$ours)
  rows <- lapply(case$peers, function(peer) {
    if (!requireNamespace(peer$package, quietly = TRUE)) {
      cat(sprintf("%-42s skipped %s, which is not installed\n", name, peer$package))
      return(NULL)
    }
    theirs <- timed(peer$run)
    if (!isTRUE(peer$agrees(ours$value, theirs$value))) {
      stop(name, ": the answer differs from that of ", peer$name)
    }
    data.frame(
      peer = peer$name,
      target = peer$target,
      ours = ours$time,
      theirs = theirs$time / peer$share - peer$less
    )
  })
  do.call(rbind, rows)
}

close_to <- function(ours, theirs, tolerance = 1e-7) {
  isTRUE(all.equal(ours, theirs, tolerance = tolerance, check.attributes = FALSE))
}

# Peak memory that `run()` adds, as a share of `bytes`. It reads Linux's /proc.
report_memory <- function(name, run, bytes) {
  kilobytes <- function(field) {
    as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
  }
  gc()
  writeLines("5", "/proc/self/clear_refs")
  before <- kilobytes("VmRSS")
  run()
  cat(sprintf(
    "%-42s adds %.1f%% of the data's size\n",
    name,
    100 * 1024 * (kilobytes("VmHWM") - before) / bytes
  ))
}
