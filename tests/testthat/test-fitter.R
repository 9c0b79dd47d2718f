# Small, sparse, separated and heavy-tailed problems, on which `glm()` itself often diverges.
hard_problem <- function(seed, family) {
  set.seed(seed)
  n <- pick(c(20, 30, 60))
  d <- data.frame(f = factor(sample(4, n, TRUE)), g = factor(sample(3, n, TRUE)), x = rnorm(n))
  d$z <- rt(n, pick(c(1, 30)))
  signal <- 2 * d$x + as.integer(d$f) - 2
  d$y <- switch(
    substr(family$family, 1, 3),
    bin = c(0, 1, rbinom(n, 1, plogis(signal))[-(1:2)]),
    poi = ,
    Neg = c(1, rnbinom(n, size = 1, mu = exp(signal / 1.5 - 1))[-1]),
    exp(signal / 2 + 2 * rnorm(n))
  )
  d
}

# The deviance of a linear predictor, with no cut in the link's tails.
exact_deviance <- function(family, y, eta) {
  side <- 2 * y - 1
  switch(
    if (family$family == "binomial") family$link else "other",
    logit = -2 * sum(plogis(side * eta, log.p = TRUE)),
    probit = -2 * sum(pnorm(side * eta, log.p = TRUE)),
    cloglog = -2 * sum(ifelse(y == 1, log(-expm1(-exp(eta))), -exp(eta))),
    log = if (all(eta < 0)) -2 * sum(ifelse(y == 1, eta, log(-expm1(eta)))) else NA,
    if (family$link == "log") {
      sum(family$dev.resids(y, exp(eta), 1))
    } else if (all(eta > 0)) {
      sum(family$dev.resids(y, family$linkinv(eta), 1))
    } else {
      NA
    }
  )
}

least_deviance <- function(model, d, family) {
  x <- model.matrix(reformulate(model), d)
  loss <- function(b) min(attempt(exact_deviance(family, d$y, x %*% b)), 1e300, na.rm = TRUE)
  start <- c(family$linkfun(mean(d$y)), numeric(ncol(x) - 1))
  quietly(nlminb(start, loss, control = list(iter.max = 500, eval.max = 1000)))$objective
}

convex_families <- list(
  binomial(),
  binomial("probit"),
  binomial("cloglog"),
  binomial("log"),
  poisson(),
  poisson("sqrt"),
  poisson("identity"),
  Gamma(),
  Gamma("log"),
  inverse.gaussian(),
  MASS::negative.binomial(1)
)

test_that("every fit reaches the minimum that direct minimisation finds", {
  for (seed in seeds(66)) {
    family <- convex_families[[seed %% 11 + 1]]
    d <- hard_problem(seed, family)
    all <- quietly(vs_subsets(y ~ ., d, family = family, nbest = Inf, criterion = "AIC"))
    for (i in c(pick(2:15), 16)) {
      least <- least_deviance(all$model[[i]], d, family)
      expect_lte(all$deviance[[i]], least * (1 + 1e-6) + 1e-5, label = paste("seed", seed))
    }
  }
})

test_that("pruning changes no result, and the chosen model is the one that was scored", {
  others <- list(binomial("cauchit"), Gamma("identity"), inverse.gaussian("log"), gaussian("log"))
  families <- c(convex_families, convex_families[1:3], others)
  for (seed in seeds(108)) {
    family <- families[[seed %% 18 + 1]]
    d <- hard_problem(seed, family)
    run <- function(search, ...) quietly(search(y ~ ., d, family = family, criterion = "AIC", ...))
    info <- paste("seed", seed)
    all <- run(vs_subsets, nbest = Inf)
    least <- c(tapply(all$deviance, all$n_terms, function(x) x[[1]]), use.names = FALSE)
    expect_equal(1 + run(vs_subsets)$deviance, 1 + least, tolerance = 1e-5, info = info)

    search <- pick(list(vs_backward, vs_stepwise))[[1]]
    pruned <- run(search)
    capture.output(exhaustive <- run(search, trace = TRUE))
    expect_equal(pruned$term, exhaustive$term, info = info)
    scored <- utils::tail(pruned$deviance, 1)
    expect_equal(1 + deviance(quietly(vs_model(pruned))), 1 + scored, tolerance = 1e-5, info = info)
    if (seed %% 18 < 14) {
      moves <- vs_candidates(exhaustive)
      rise <- (moves$deviance - exhaustive$deviance[moves$step]) *
        ifelse(moves$action == "add", 1, -1)
      expect_lt(max(rise), 1e-5, label = info)
    }
  }
})

test_that("a fit on which glm() diverges is found, and vs_model() and vs_step() give it", {
  set.seed(1)
  d <- data.frame(x = rnorm(100), z = rnorm(100))
  d$y <- exp(d$x + 2 * rnorm(100))
  least <- least_deviance("x + z", d, Gamma("log"))
  chosen <- vs_backward(y ~ x + z, d, family = Gamma("log"), include = ~.)
  expect_equal(c(chosen$deviance, deviance(vs_model(chosen))), c(least, least), tolerance = 1e-7)
  expect_equal(coef(chosen), coef(vs_model(chosen)), tolerance = 1e-5)
  lost <- quietly(glm(y ~ x + z, Gamma("log"), d, maxit = 3))
  expect_gt(deviance(lost), 1.01 * least)
  expect_equal(deviance(vs_step(lost, steps = 0, trace = 0)), least, tolerance = 1e-7)
})

test_that("a search that runs out of time is no worse than the stepwise ones", {
  set.seed(3)
  d <- data.frame(lapply(1:40, function(j) factor(sample(2 + j %% 7, 500, TRUE))))
  names(d) <- paste0("f", 1:40)
  d$y <- rnorm(500) + drop(data.matrix(d) %*% rnorm(40, 0, 0.1))
  best <- quietly(vs_best(y ~ ., d, criterion = "BIC", time_limit = 0))
  for (search in list(vs_backward, vs_forward, vs_stepwise)) {
    expect_lte(best$value, min(search(y ~ ., d, criterion = "BIC")$value) + 1e-8)
  }
})
