# Gaussian columns with correlation rho^|i - j|. A quarter are active, with coefficients of size
# 0.3 to 1. `y` is `respond()` of their standardised sum: by default, that plus noise as large.
synthetic <- function(n, p, seed, rho = 0.5, respond = function(signal) signal + rnorm(n)) {
  set.seed(seed)
  x <- matrix(rnorm(n * p), n)
  for (j in seq_len(p)[-1]) {
    x[, j] <- rho * x[, j - 1] + sqrt(1 - rho^2) * x[, j]
  }
  active <- sample(p, p %/% 4)
  sizes <- runif(length(active), 0.3, 1) * sample(c(-1, 1), length(active), TRUE)
  signal <- drop(x[, active, drop = FALSE] %*% sizes)
  data.frame(y = respond(signal / sd(signal)), x)
}

binary <- function(signal) rbinom(length(signal), 1, plogis(1.8 * signal))

# Claim counts with exposure, 50 numeric rating factors, and 50 of 3 to 12 levels.
policies <- function(n, seed) {
  d <- synthetic(n, 50, seed, respond = function(signal) 0.4 * signal - 1.5)
  for (j in 1:50) {
    levels <- 3 + j %% 10
    codes <- sample(levels, n, TRUE, prob = runif(levels, 0.3, 1))
    d[[paste0("f", j)]] <- factor(codes)
    d$y <- d$y + (j %% 4 == 0) * rnorm(levels, 0, 0.12)[codes]
  }
  d$years <- runif(n, 0.2, 1)
  d$y <- rpois(n, d$years * exp(d$y))
  d
}

# Claim counts with 5 numbers and 22 factors, two of which have 500 and 100 levels.
portfolio <- function(n, seed) {
  d <- synthetic(n, 5, seed, respond = function(signal) 0.2 * signal - 1.8)
  for (j in 1:22) {
    levels <- c(500, 100, 3 + 1:20 %% 10)[[j]]
    codes <- sample(levels, n, TRUE, prob = runif(levels, 0.1, 1))
    d[[paste0("f", j)]] <- factor(codes)
    d$y <- d$y + (j <= 2 || j %% 2 == 0) * rnorm(levels, 0, 0.12)[codes]
  }
  d$years <- runif(n, 0.2, 1)
  d$y <- rpois(n, d$years * exp(d$y))
  d
}
