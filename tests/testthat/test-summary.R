test_that("summaries and covariances are those of R's own fit", {
  families <- list(
    NULL,
    gaussian(),
    binomial(),
    poisson(),
    quasipoisson(),
    Gamma("log"),
    MASS::negative.binomial(2)
  )
  for (seed in seeds(70)) {
    family <- families[[1 + seed %% 7]]
    problem <- random_problem(seed, family %||% gaussian(), n = 300)
    formula <- reformulate(c(problem$terms, if (coin()) "offset(o)"), "y", intercept = coin(0.8))
    chosen <- quietly(vs_backward(
      formula,
      problem$data,
      family = family,
      weights = w,
      include = if (coin()) ~. else problem$terms[[1]]
    ))
    fit <- vs_model(chosen)
    expected <- summary(fit)
    parts <- setdiff(names(expected), c("call", "terms", "iter", "weights", "contrasts", "family"))
    expect_equal(
      unclass(summary(chosen))[parts],
      unclass(expected)[parts],
      tolerance = 1e-6,
      info = toString(seed)
    )
    expect_equal(vcov(chosen), vcov(fit), tolerance = 1e-6)
    expect_output(print(summary(chosen)), "degrees of freedom")
  }
})

test_that("a GLM's confidence limits raise its deviance by the critical amount", {
  families <- list(binomial(), poisson(), Gamma("log"), binomial("probit"))
  for (seed in seeds(12)) {
    family <- families[[1 + seed %% 4]]
    d <- random_problem(seed, family)$data
    chosen <- quietly(vs_backward(y ~ c + f + a, d, family = family, include = ~.))
    fit <- vs_model(chosen)
    limits <- confint(chosen, level = 0.9)
    expect_equal(limits, quietly(confint(fit, level = 0.9)), tolerance = 2e-3)
    x <- model.matrix(fit)
    rise <- function(j, limit) {
      held <- glm.fit(
        x[, -j],
        d$y,
        offset = limit * x[, j],
        family = family,
        control = list(epsilon = 1e-13)
      )
      (held$deviance - deviance(fit)) / summary(fit)$dispersion
    }
    expect_equal(mapply(rise, row(limits), limits), rep(qchisq(0.9, 1), 12), tolerance = 1e-5)
  }
})

test_that("limits are named as in confint(), and are NA where there is none", {
  chosen <- vs_backward(mpg ~ ., mtcars)
  expect_equal(confint(chosen, c("am", "wt"), 0.8), confint(vs_model(chosen), c("am", "wt"), 0.8))
  expect_error(confint(chosen, "hp"), "parm", class = "varselr_error_argument")
  expect_error(vcov(vs_lasso(mpg ~ ., mtcars)), "Penalised", class = "varselr_error_argument")
  d <- data.frame(f = gl(2, 10), y = c(rep(1:2, 5), rep(0, 10)))
  limits <- confint(quietly(vs_backward(y ~ f, d, family = poisson())), "f2")
  # With no events in the level, its profile deviance is 30 log(1 + ratio).
  expect_equal(c(limits), c(NA, log(expm1(qchisq(0.95, 1) / 30))), tolerance = 1e-5)
})

test_that("a negative binomial's summary has its chosen model's theta", {
  chosen <- vs_backward(MASS::glm.nb(Days ~ ., MASS::quine))
  expected <- summary(MASS::glm.nb(formula(chosen), MASS::quine))
  parts <- c("coefficients", "theta", "deviance", "null.deviance", "aic")
  expect_equal(unclass(summary(chosen))[parts], unclass(expected)[parts], tolerance = 1e-4)
})
