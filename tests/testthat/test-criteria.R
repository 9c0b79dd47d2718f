test_that("criteria equal those from lm()", {
  for (seed in 1:500) {
    problem <- random_problem(seed)
    d <- problem$data
    weighted <- coin()
    formula <- formula_of(problem$terms, intercept = coin(0.8))
    fit <- portable_fit(formula, d, weighted = weighted)
    table <- vs_criteria(formula, d, weights = if (weighted) w, sigma2 = 1.3)
    own <- vapply(
      c("adjR2", "AIC", "AICc", "BIC", "Cp", "PRESS"),
      lm_criterion,
      1,
      fit = fit,
      sigma2 = 1.3
    )
    expected <- c(
      nobs(fit),
      fit$rank,
      deviance(fit),
      summary(fit)$r.squared,
      own,
      logLik(fit),
      AIC(fit),
      BIC(fit)
    )
    expect_equal(
      unname(as.list(table[-1])),
      as.list(unname(expected)),
      tolerance = 1e-9,
      info = paste("seed", seed)
    )
  }
})

test_that("PRESS equals real leave-one-out refits", {
  for (seed in 1:500) {
    problem <- random_problem(seed, n = 64)
    d <- problem$data
    formula <- formula_of(problem$terms, offset = TRUE)
    x <- model.matrix(formula, d)
    rank <- qr(x)$rank
    error <- function(i) {
      fit <- lm.wfit(x[-i, ], (d$y - d$o)[-i], d$w[-i])
      if (fit$rank < rank) Inf else d$y[i] - d$o[i] - sum(x[i, ] * fit$coefficients, na.rm = TRUE)
    }
    expected <- sum(d$w * vapply(seq_len(64), error, 1)^2)
    expect_equal(
      vs_criteria(formula, d, weights = w)$press,
      expected,
      tolerance = 1e-7,
      info = paste("seed", seed)
    )
  }
})

test_that("AICc counts parameters as MuMIn does", {
  skip_if_not_installed("MuMIn")
  for (family in list(poisson(), Gamma("log"), gaussian())) {
    fit <- glm(breaks ~ wool + tension, family, warpbreaks)
    expect_equal(vs_criteria(fit)$aicc, MuMIn::AICc(fit))
  }
})

test_that("Cp's variance comes from `full`, or from the union of the listed terms", {
  cp <- function(formula, full) {
    extractAIC(lm(formula, mtcars), scale = sigma(lm(full, mtcars))^2)[[2]]
  }
  expect_equal(vs_criteria(mpg ~ wt, mtcars)$cp, NA_real_)
  expect_equal(vs_criteria(mpg ~ wt, mtcars, full = mpg ~ .)$cp, cp(mpg ~ wt, mpg ~ .))
  expect_equal(
    vs_criteria(lm(mpg ~ wt, mtcars), full = ~ wt + log(hp))$cp,
    cp(mpg ~ wt, mpg ~ wt + log(hp))
  )
  expect_equal(vs_criteria(mpg ~ wt, mtcars, full = lm(mpg ~ ., mtcars))$cp, cp(mpg ~ wt, mpg ~ .))
  both <- vs_criteria(list(mpg ~ wt, mpg ~ hp * am), mtcars)
  expect_equal(both$cp, c(cp(mpg ~ wt, mpg ~ wt + hp * am), cp(mpg ~ hp * am, mpg ~ wt + hp * am)))
})

test_that("listed models are scored on common rows", {
  d <- small_data()
  d$z[1:5] <- NA
  expected <- c(deviance(lm(y ~ a, d[-(1:5), ])), deviance(lm(y ~ z, d)))
  expect_message(table <- vs_criteria(list(y ~ a, y ~ z), d), "35 of 40")
  expect_equal(table$rss, expected)
  expect_message(fits <- vs_criteria(list(lm(y ~ a, d), lm(y ~ z, d))), "35 of 40")
  expect_equal(as.data.frame(fits), as.data.frame(table))
  expect_error(vs_criteria(list(y ~ a, b ~ a), d), "response", class = "varselr_error_argument")
})

test_that("a dummy for one row makes PRESS infinite", {
  table <- vs_criteria(y ~ a + b + I(seq_along(a) == 7), small_data())
  expect_equal(table$press, Inf)
  expect_output(print(table), "leverage 1")
})
