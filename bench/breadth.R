# Times every export and method on inputs of several shapes, at one size and at ten times its rows,
# beside the quickest way that we know to do the same job without varselr.
# Usage: Rscript bench/breadth.R [pattern], where the pattern picks among "shape call".

library(varselr)
source("bench/harness.R")
source("bench/data.R")
source("bench/breadth-calls.R")

with_factors <- function(d, count) {
  for (j in seq_len(count)) {
    codes <- sample(3 + j %% 9, nrow(d), TRUE)
    d[[paste0("f", j)]] <- factor(codes)
    d$y <- d$y + (j %% 3 == 0) * rnorm(12, 0, 0.3)[codes]
  }
  d
}

shapes <- list(
  small = function(times) list(data = synthetic(60 * times, 8, 11)),
  tall = function(times) list(data = synthetic(2e4 * times, 36, 12)),
  factors = function(times) list(data = with_factors(synthetic(5000 * times, 4, 13), 20)),
  weighted = function(times) {
    list(data = synthetic(1e4 * times, 24, 14), weights = rexp(1e4 * times))
  },
  aliased = function(times) {
    list(data = transform(synthetic(1e4 * times, 24, 15), s = X1 + X2, t = X3 - X9))
  },
  missing = function(times) {
    d <- synthetic(1e4 * times, 24, 16)
    list(data = replace(d, cbind(sample(nrow(d), nrow(d) / 10), 2:6), NA))
  },
  poisson = function(times) {
    d <- with_factors(synthetic(5000 * times, 6, 17, respond = function(signal) signal / 3), 8)
    list(data = transform(d, y = rpois(nrow(d), exp(y - 1))), family = poisson())
  },
  survival = function(times) {
    d <- with_factors(synthetic(2000 * times, 8, 19), 4)
    ends <- rexp(nrow(d), exp(d$y / 2))
    list(data = transform(d, y = survival::Surv(pmin(ends, 2), ends < 2)), family = "cox")
  },
  million = function(times) {
    list(data = transform(portfolio(1e5 * times, 20), f1 = NULL, years = NULL), family = poisson())
  },
  wide = function(times) list(data = synthetic(40 * times, 2000, 18))
)

# The first run loads packages and makes inputs, so it is not timed.
quick_time <- function(expr, env) {
  run <- function() suppressWarnings(eval(expr, env))
  time <- function() {
    suppressMessages(run())
    1000 * timed(run, 0.1, pause = 0.12)$time
  }
  tryCatch(time(), varselr_error = function(error) NA)
}

grDevices::pdf(NULL)
for (shape in names(shapes)) {
  names <- grep(pattern, paste(shape, names(calls)))
  if (shape == "million") {
    names <- intersect(names, match(large_calls, names(calls)))
  }
  if (length(names) == 0) {
    next
  }
  inputs <- lapply(c(1, 10), function(times) breadth_inputs(shapes[[shape]](times)))
  for (name in names(calls)[names]) {
    ours <- vapply(inputs, quick_time, 1, expr = calls[[name]][[1]])
    # A peer that fails, on aliased or wide data, has no time.
    theirs <- if (!is.na(ours[[1]]) && length(calls[[name]]) > 1 && shape != "million") {
      tryCatch(quick_time(calls[[name]][[2]], inputs[[1]]), error = function(error) NA)
    }
    cat(sprintf(
      "%-9s %-22s %8.2f ms | 10x the rows: %5.1fx | peer %9.2f ms %7.1fx\n",
      shape,
      name,
      ours[[1]],
      ours[[2]] / ours[[1]],
      c(theirs, NA)[[1]],
      c(theirs, NA)[[1]] / ours[[1]]
    ))
  }
}
