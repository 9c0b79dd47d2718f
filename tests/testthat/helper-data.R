# The course example. Its variables go in the caller's environment, as a student's would.
local_course <- function(seed, env = parent.frame()) {
  set.seed(seed)
  x1 <- c(1, 3, 2, 4, 5, 2, 3, 1, 0, 5)
  x2 <- c(8, 9, 7, 2, 5, 9, 6, 4, 4, 1)
  x3 <- 2 * x1 - 5 * x2 + rnorm(10, 0, 0.1)
  x4 <- c(3, 1, 4, 2, 7, 3, 4, 5, 6, 3)
  y <- 3 + x1 + 2 * x2 + 2 * x4 + rnorm(10, 0, 0.5)
  list2env(list(x1 = x1, x2 = x2, x3 = x3, x4 = x4, y = y), env)
}

small_data <- function(seed = 1, n = 40) {
  set.seed(seed)
  d <- data.frame(
    a = rnorm(n),
    b = rnorm(n),
    c = rnorm(n),
    z = rnorm(n),
    f = gl(4, 1, n),
    g = gl(2, 4, n)
  )
  d$y <- 1 + 2 * d$a + d$b + rnorm(n)
  d
}

# CRAN limits the time that tests may take.
seeds <- function(count) seq_len(if (Sys.getenv("NOT_CRAN") == "true") count else count %/% 5)

coin <- function(p = 0.5) runif(1) < p

pick <- function(x, size = 1) x[sample.int(length(x), size)]

# Candidate `terms` with factors, interactions and (if `aliased`) exact dependencies, and `data`
# with a response `y` for the family, weights `w` and an offset `o`.
random_problem <- function(seed, family = gaussian(), aliased = TRUE, n = NULL) {
  set.seed(seed)
  n <- n %||% pick(70:140)
  d <- data.frame(a = rnorm(n), b = rnorm(n), c = runif(n, 1, 3), i = sample(0:5, n, TRUE))
  d$e <- 0.7 * d$a + rnorm(n, 0, 0.5)
  d$f <- factor(sample(rep_len(letters[1:4], n)))
  d$g <- sample(rep_len(c("u", "v"), n))
  d$h <- ordered(sample(rep_len(1:5, n)))
  d$l <- sample(rep_len(c(TRUE, FALSE), n))
  d$s <- d$a + d$b + d$i
  d$m <- factor(d$f %in% c("a", "b"))
  d$w <- sample(1:3, n, TRUE)
  d$o <- runif(n, -0.2, 0.2)
  terms <- pick(c("a", "b", "e", "i", "f", "g", "h", "l", "log(c)", "poly(c, 2)"), pick(3:6))
  if (aliased && coin(0.3)) {
    terms <- union(terms, pick(list(c("s", "a", "b", "i"), c("f", "m")))[[1]])
  }
  pairs <- list(c("a", "b"), c("a", "f"), c("f", "g"), c("g", "e"), c("l", "b"))
  for (pair in pick(pairs, pick(0:2))) {
    terms <- union(terms, c(pair, paste(pair, collapse = ":")))
  }
  columns <- scale(model.matrix(~ a * b + e + f + h + c + g:e + a:f, d)[, -1])
  signal <- drop(columns %*% (rnorm(ncol(columns), 0, 0.25) * rbinom(ncol(columns), 1, 0.35)))
  d$y <- draw_response(family, signal)
  list(data = d, terms = sample(terms))
}

draw_response <- function(family, signal) {
  n <- length(signal)
  mean <- exp(1.5 + 0.3 * signal)
  switch(
    sub("^quasi|\\(.*", "", family$family),
    gaussian = if (family$link == "identity") signal + rnorm(n) else mean + rnorm(n, 0, 0.5),
    binomial = rbinom(n, 1, plogis(signal)),
    poisson = rpois(n, mean),
    `Negative Binomial` = rnbinom(n, size = 3, mu = mean),
    Tweedie = rgamma(n, rpois(n, mean / 2), 1),
    rgamma(n, 12, 12 / mean)
  )
}

formula_of <- function(terms, offset = FALSE, intercept = TRUE, env = parent.frame()) {
  reformulate(c(if (length(terms) == 0) "1", terms, if (offset) "offset(o)"), "y", intercept, env)
}

# A fit whose call holds its data, so that `step()` can refit it from anywhere.
portable_fit <- function(formula, data, family = NULL, weighted = FALSE, ...) {
  arguments <- c(list(formula, data = data), if (weighted) list(weights = quote(w)), list(...))
  if (is.null(family)) {
    do.call("lm", arguments)
  } else {
    do.call("glm", c(arguments, list(family = family)))
  }
}

quietly <- function(expr) suppressMessages(suppressWarnings(expr))

`%||%` <- function(x, y) if (is.null(x)) y else x

# The moves of a path or of a `step()` result, with interactions' variables sorted.
moves_of <- function(x) {
  moves <- if (is.data.frame(x)) {
    paste(ifelse(x$action == "add", "+", "-"), x$term)
  } else {
    x$anova$Step
  }
  moves <- as.character(moves)[-1]
  sorted <- vapply(
    strsplit(substring(moves, 3), ":"),
    function(v) paste(sort(v), collapse = ":"),
    ""
  )
  paste(substr(moves, 1, 1), sorted)
}

glm_families <- function() {
  list(
    binomial(),
    binomial("probit"),
    binomial("cloglog"),
    poisson(),
    poisson("sqrt"),
    Gamma(),
    Gamma("log"),
    gaussian(),
    gaussian("log"),
    inverse.gaussian("log"),
    MASS::negative.binomial(3)
  )
}
