test_that("statistics inside a term come from the training rows", {
  folds <- rep(1:8, 4)
  errors <- function(formula) vs_cv(vs_forward(formula, mtcars), folds)$mse
  relative <- list(
    mpg ~ I(wt - mean(wt)),
    mpg ~ as.numeric(scale(wt)),
    mpg ~ base::scale(wt),
    mpg ~ I(wt / max(wt))
  )
  expected <- predict(lm(mpg ~ wt, mtcars), mtcars[1:3, ])
  on_held_out <- function(formula) {
    vs_forward(formula, mtcars[-(1:8), ], criterion = "MSE", validation = mtcars[1:8, ])$value
  }
  for (formula in relative) {
    expect_equal(errors(formula), errors(mpg ~ wt))
    expect_equal(predict(vs_forward(formula, mtcars), mtcars[1:3, ]), expected)
    expect_equal(predict(vs_model(vs_forward(formula, mtcars)), mtcars[1:3, ]), expected)
    expect_equal(predict(vs_ridge(formula, mtcars, lambda = 0), mtcars[1:3, ]), expected)
    expect_equal(on_held_out(formula), on_held_out(mpg ~ wt))
  }
})

test_that("a term that has no value for new rows is refused by name", {
  stretch <- function(x) x / max(x)
  formulas <- list(
    mpg ~ rank(wt),
    mpg ~ cut(wt, 3),
    mpg ~ ave(mpg, cyl),
    mpg ~ as.numeric(factor(cyl)),
    mpg ~ ecdf(wt)(wt),
    mpg ~ stretch(wt)
  )
  for (formula in formulas) {
    chosen <- vs_forward(formula, mtcars)
    expect_error(vs_cv(chosen), vs_terms(chosen), fixed = TRUE, class = "varselr_error_term")
    expect_error(predict(chosen, mtcars[1:5, ]), class = "varselr_error_term")
    expect_error(predict(chosen, mtcars[1:5, ], se.fit = TRUE), class = "varselr_error_term")
    expect_equal(predict(chosen, mtcars), fitted(lm(formula, mtcars)))
  }
  chosen <- vs_forward(mpg ~ relevel(factor(cyl), "6") + poly(wt, hp, degree = 2), mtcars)
  expect_equal(predict(chosen, mtcars[1:5, ]), fitted(vs_model(chosen))[1:5])
})

test_that("coefficients and predictions are those of R's own fit", {
  families <- c(list(NULL, NULL, NULL), glm_families())
  for (seed in seeds(140)) {
    family <- families[[1 + seed %% length(families)]]
    problem <- random_problem(seed, family %||% gaussian())
    formula <- formula_of(problem$terms, offset = coin(), intercept = is.list(family) || coin(0.7))
    search <- pick(list(vs_forward, vs_backward, vs_screen))[[1]]
    chosen <- quietly(search(formula, problem$data, family = family, weights = w))
    fit <- quietly(vs_model(chosen))
    expect_equal(quietly(coef(chosen)), coef(fit), info = paste(seed))
    rows <- problem$data[9:3, ]
    expect_equal(
      quietly(predict(chosen, rows, type = "response")),
      quietly(predict(fit, rows, type = "response")),
      info = paste(seed)
    )
  }
})

test_that("a formula may use an S4 generic", {
  skip_if_not_installed("Matrix")
  mean <- Matrix::mean
  chosen <- vs_forward(mpg ~ I(wt - mean(wt)), mtcars)
  expect_equal(coef(chosen)[[1]], base::mean(mtcars$mpg))
})

test_that("a factor's codes are those of the training rows", {
  chosen <- vs_forward(Sepal.Length ~ as.numeric(Species), iris)
  expected <- fitted(lm(Sepal.Length ~ as.numeric(Species), iris))[101]
  expect_equal(predict(chosen, droplevels(iris[101, ])), expected)
  expect_equal(predict(chosen, data.frame(Species = "virginica", row.names = "101")), expected)
  expect_error(predict(chosen, data.frame(Species = "other")), class = "varselr_error_data")
})

test_that("a term over a few small groups is refused", {
  d <- transform(small_data(n = 120), id = c(1:100, 1:20))
  expect_error(predict(vs_forward(y ~ ave(a, id), d), d[1:3, ]), class = "varselr_error_term")
})

test_that("without the model's data, a term is predicted only if it needs none", {
  cars <- mtcars
  cube <- function(x) x^3
  centred <- lm(mpg ~ I(wt - mean(wt)), cars)
  ranked <- lm(mpg ~ rank(wt), cars)
  plain <- lm(mpg ~ poly(wt, 2) + cube(qsec), cars, offset = drat)
  rm(cars)
  expect_error(predict(vs_screen(centred), mtcars[1, ]), class = "varselr_error_stale_data")
  expect_error(predict(vs_screen(ranked), mtcars[1:3, ]), class = "varselr_error_term")
  expect_equal(predict(vs_screen(plain), mtcars[1:3, ]), fitted(plain)[1:3])
})

test_that("no rows give no predictions", {
  expect_equal(predict(vs_forward(mpg ~ poly(wt, 2) + hp, mtcars), mtcars[0, ]), numeric())
})
