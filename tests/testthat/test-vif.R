car_vif <- function(fit) unname(as.matrix(quietly(car::vif(fit)))[, 1])

test_that("VIFs equal car's", {
  skip_if_not_installed("car")
  for (seed in 1:500) {
    problem <- random_problem(seed, aliased = FALSE)
    formula <- formula_of(problem$terms)
    weighted <- coin()
    fit <- portable_fit(formula, problem$data, weighted = weighted)
    expect_equal(
      vs_vif(formula, problem$data, weights = if (weighted) w)$vif,
      car_vif(fit),
      tolerance = 1e-7,
      info = paste("seed", seed)
    )
  }
})

test_that("a GLM's VIFs use its working weights", {
  skip_if_not_installed("car")
  for (family in glm_families()) {
    problem <- random_problem(4, family, aliased = FALSE)
    fit <- portable_fit(formula_of(problem$terms), problem$data, family, weighted = TRUE)
    expect_equal(vs_vif(fit)$vif, car_vif(fit), tolerance = 1e-7)
  }
})

test_that("terms in an exact dependency are named, and the others keep their VIF", {
  vif <- vs_vif(y ~ a + b + s + c, transform(small_data(), s = a + b))
  expect_equal(round(vif$vif, 4), c(Inf, Inf, Inf, 1.1525))
  expect_equal(vif$level, c("aliased", "aliased", "aliased", "low"))
  expect_output(print(vif), "Exact dependency: a, b, s")
})

test_that("VIFs need neither a second term, an intercept nor a response", {
  d <- transform(small_data(), a = a + 5, b = b + 5)
  expect_equal(vs_vif(y ~ a, d)$vif, 1)
  expected <- rep(1 / (1 - cor(d$a, d$b)^2), 2)
  expect_equal(vs_vif(y ~ 0 + a + b, d)$vif, expected)
  expect_equal(vs_vif(~ a + b, d)$vif, expected)
})
