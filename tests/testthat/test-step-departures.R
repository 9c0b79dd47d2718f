test_that("the last accepted model is returned", {
  rejections <- 0
  for (seed in 1:60) {
    problem <- random_problem(seed, Gamma(), aliased = FALSE, n = 70)
    fit <- portable_fit(formula_of(problem$terms), problem$data, Gamma("log"))
    chosen <- vs_step(fit, trace = 0)
    expect_equal(AIC(chosen), tail(chosen$anova$AIC, 1), tolerance = 1e-7)
    rejections <- rejections + (AIC(step(fit, trace = 0)) > AIC(chosen) + 1e-6)
  }
  expect_gt(rejections, 0)
})

test_that("zero weights are deleted rows", {
  d <- transform(small_data(), w = rep(0:1, c(25, 15)))
  chosen <- vs_step(lm(y ~ a + b + c + z, d, weights = w), trace = 0)
  expected <- step(portable_fit(y ~ a + b + c + z, d[d$w > 0, ]), trace = 0)
  expect_equal(chosen$anova, expected$anova)
  expect_equal(coef(chosen), coef(expected))
})

test_that("missing values fix the rows once", {
  d <- small_data()
  d$z[1:5] <- NA
  expected <- coef(lm(y ~ a + b, d[-(1:5), ]))
  expect_message(
    dropped <- vs_step(lm(y ~ a + b + z, d), trace = 0),
    class = "varselr_message_missing"
  )
  expect_message(
    added <- vs_step(lm(y ~ 1, d), ~ a + b + z, trace = 0),
    class = "varselr_message_missing"
  )
  expect_equal(coef(dropped), expected)
  expect_equal(coef(added), expected)
  expect_equal(coef(update(dropped)), expected)
  expect_equal(coef(update(added)), expected)
})

test_that("the model's own data are used", {
  d <- small_data()
  fit <- lm(y ~ a + log(b + 9) + z, d)
  expected <- coef(lm(y ~ a + log(b + 9), d))
  d <- small_data(2)
  expect_equal(coef(vs_step(fit, trace = 0)), expected)
  expect_error(vs_step(fit, ~ . + c, trace = 0), "`c`", class = "varselr_error_stale_data")
})

test_that("moves are scored with fresh factor coding", {
  d <- transform(small_data(), y = y + 5)
  chosen <- vs_step(lm(y ~ 0 + f + g + a, d), trace = 0, steps = 1)
  expect_equal(chosen$anova$AIC[2], extractAIC(lm(y ~ 0 + g + a, d))[[2]])
})

test_that("an interaction in lower protects its margins", {
  chosen <- vs_step(lm(y ~ a + c * z, small_data()), list(lower = ~ c:z), trace = 0)
  expect_equal(attr(chosen$terms, "term.labels"), c("a", "c", "z", "c:z"))
})

test_that("rounding decides nothing", {
  d <- transform(small_data(), exact = a + b, cm = 2.54 * a)
  expect_named(
    coef(quietly(vs_step(lm(exact ~ a + b + c + z + f, d), trace = 0))),
    c("(Intercept)", "a", "b")
  )
  expect_named(coef(vs_step(lm(y ~ 1, d), ~ cm + a, trace = 0)), c("(Intercept)", "cm"))
})

test_that("a call that can do nothing says how to write it", {
  d <- small_data()
  expect_warning(
    same <- vs_step(lm(y ~ z, d), direction = "forward", trace = 0),
    class = "varselr_warning_scope"
  )
  expect_equal(coef(same), coef(lm(y ~ z, d)))
  expect_warning(vs_step(lm(y ~ 1, d), y ~ ., trace = 0), class = "varselr_warning_scope")
  expect_warning(
    vs_step(lm(y ~ a, d), list(~1, ~ a + b), trace = 0),
    class = "varselr_warning_scope"
  )
})

test_that("models with no likelihood use QAIC", {
  quasi <- glm(
    Claims ~ District + Group * Age + offset(log(Holders)),
    quasipoisson,
    MASS::Insurance
  )
  rates <- quietly(glm(
    Claims / Holders ~ District + Group * Age,
    poisson,
    MASS::Insurance,
    weights = Holders
  ))
  for (fit in list(quasi, rates)) {
    expect_message(chosen <- vs_step(fit, trace = 0), "QAIC")
    expect_equal(as.character(chosen$anova$Step), c("", "- Group:Age"))
    expect_equal(
      chosen$anova$AIC[2],
      deviance(chosen) / summary(quasi)$dispersion + 2 * chosen$rank,
      tolerance = 1e-4
    )
  }
})

test_that("steps may be infinite, and several responses are refused", {
  expect_equal(nrow(vs_step(lm(mpg ~ ., mtcars), steps = Inf, trace = 0)$anova), 8)
  expect_error(
    vs_step(lm(cbind(mpg, hp) ~ wt, mtcars)),
    "several responses",
    class = "varselr_error_unsupported"
  )
  expect_error(vs_step(loess(mpg ~ wt, mtcars)), "logLik", class = "varselr_error_model")
})
