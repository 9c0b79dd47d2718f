test_that("a request that is too large is refused, with the limit", {
  set.seed(1)
  d <- data.frame(y = rnorm(5000), matrix(rnorm(5000 * 60), 5000))
  chosen <- vs_screen(y ~ ., d)
  coded <- data.frame(y = d$y, f = gl(500, 10))
  withr::local_options(varselr.max_memory = 2e6)
  requests <- alist(
    vs_forward(y ~ .^6, d),
    vs_forward(y ~ (X1 + X2 + X3):. * ., d),
    vs_backward(y ~ f, coded),
    vs_lasso(y ~ ., d, folds = 5000),
    vs_forward(y ~ ., d, criterion = "MSE", validation = 5000),
    vs_condition(y ~ ., d),
    vs_model(chosen),
    vs_cv(chosen, repeats = 100),
    vs_importance(lm(y ~ X1, d), method = "permutation", times = 1000),
    vs_importance(chosen, model = "network"),
    vs_compress(y ~ ., d, folds = 100)
  )
  for (request in requests) {
    expect_error(eval(request), "limit\\s+of\\s+2\\s+MB", class = "varselr_error_too_large")
  }
})

test_that("the count of a formula's terms is never too low", {
  d <- small_data()
  for (formula in c(y ~ .^3, y ~ a * b * f, y ~ (a + b):(f + g) + c / z, y ~ (a + b + c)^2 - a:b)) {
    expect_gte(count_terms(formula[[3]], 6), length(labels(terms(formula, data = d))))
  }
  expect_equal(count_terms(quote(.^2), 6), 21)
})
