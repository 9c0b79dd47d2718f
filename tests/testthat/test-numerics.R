test_that("a timestamp keeps its slope, in the search and in the refit", {
  d <- transform(small_data(), y = 0.5 * (0:39) + c)
  for (t in list(1.7e9 + 0:39, as.POSIXct(1.7e9 + 0:39, origin = "1970-01-01"))) {
    d$t <- t
    expect_equal(round(coef(vs_backward(y ~ t, d))[["t"]], 5), 0.49698)
    expect_equal(round(coef(vs_step(lm(y ~ t + z, d), trace = 0, k = 10))[["t"]], 5), 0.49698)
    expect_true("t" %in% vs_terms(vs_backward(y ~ 0 + g + t, d)))
  }
})

test_that("shifts and extreme scales do not change the fit", {
  d <- small_data()
  variants <- list(
    transform(d, a = a + 1e9),
    transform(d, y = y + 1e9),
    transform(d, a = a * 1e160),
    transform(d, a = a * 1e-170)
  )
  for (variant in variants) {
    path <- vs_backward(y ~ a + b, variant)
    expect_equal(round(path$rss, 4), 28.9148)
    expect_equal(round(deviance(vs_model(path)), 3), 28.915)
  }
  expect_error(vs_backward(I(y * 1e170) ~ a, d), class = "varselr_error_response_range")
})

test_that("near collinearity is resolved", {
  d <- transform(small_data(), e = a + 1e-6 * c, y = c + 0.01 * z)
  expect_equal(vs_criteria(y ~ a + e, d)$rss, 0.00346665, tolerance = 1e-6)
  expect_equal(vs_backward(y ~ a + e, d)$rss, 0.00346665, tolerance = 1e-6)
})

test_that("raw powers give the fit of orthogonal ones", {
  x <- seq(-9, -3, length.out = 82)
  y <- sin(x) + cos(40 * x) / 100
  expected <- deviance(lm(y ~ poly(x, 10)))
  expect_equal(
    vs_criteria(y ~ poly(x, 10, raw = TRUE), tol = 1e-12)$rss,
    expected,
    tolerance = 1e-6
  )
})

test_that("a column that only the tolerance calls aliased is named", {
  d <- transform(small_data(), e = a + 1e-9 * c)
  expect_message(vs_criteria(y ~ a + e, d), "`e`", class = "varselr_message_nearly_aliased")
  expect_message(vs_backward(y ~ a + e, d), "`e`", class = "varselr_message_nearly_aliased")
  expect_no_message(vs_backward(y ~ a + b + I(a + b), d))
})

test_that("a perfect fit is not refined on rounding noise", {
  d <- transform(small_data(), y = a + b)
  for (seed in 1:10) {
    set.seed(seed)
    for (search in list(vs_forward, vs_backward, vs_stepwise)) {
      for (criterion in c("AIC", "PRESS", "adjR2", "Cp")) {
        expect_message(
          path <- search(y ~ ., d[sample(40), ], criterion = criterion),
          class = "varselr_message_perfect_fit"
        )
        expect_setequal(vs_terms(path), c("a", "b"))
      }
    }
  }
})

test_that("of two terms that differ only in units, the earlier is chosen", {
  for (seed in 1:20) {
    d <- transform(small_data(seed), cm = 2.54 * a)
    for (search in list(vs_forward, vs_backward)) {
      expect_equal(vs_terms(search(y ~ a + cm, d)), "a")
      expect_equal(vs_terms(search(y ~ cm + a, d)), "cm")
    }
  }
})

test_that("large designs with factors and dependencies equal lm(), on any number of threads", {
  problem <- random_problem(1, n = 6000)
  formula <- y ~ a * f + b + i + s + m + h * f + e:h
  results <- lapply(1:3, function(threads) {
    withr::local_options(varselr.threads = threads)
    path <- vs_backward(formula, problem$data, weights = w)
    list(
      as.data.frame(path),
      as.data.frame(vs_backward(I(y > 0) ~ a * f + b + h, problem$data, family = binomial()))
    )
  })
  expect_identical(results[[2]], results[[1]])
  expect_identical(results[[3]], results[[1]])
  fit <- lm(formula, problem$data, weights = w)
  expect_equal(
    unlist(results[[1]][[1]][1, c("n_params", "rss")]),
    c(n_params = fit$rank, rss = deviance(fit)),
    tolerance = 1e-11
  )
})

test_that("a later stage's tolerance reaches its refit", {
  d <- transform(small_data(), e = a + 1e-4 * c)
  first <- vs_backward(y ~ a + e, d, include = ~ a + e)
  expect_equal(vs_model(quietly(vs_backward(first, tol = 0.01)))$rank, 2)
})
