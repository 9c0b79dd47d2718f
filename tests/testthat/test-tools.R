test_that("condition indices equal those from an SVD of the model matrix", {
  formula <- mpg ~ wt + hp * factor(am)
  x <- model.matrix(formula, mtcars) * sqrt(mtcars$gear)
  parts <- svd(sweep(x, 2, sqrt(colSums(x^2)), "/"))
  table <- vs_condition(formula, mtcars, weights = gear)
  expect_named(table, c("eigenvalue", "condition_index", colnames(x)))
  expect_equal(table$eigenvalue, parts$d^2)
  expect_equal(table$condition_index, parts$d[1] / parts$d)
  expect_equal(unname(as.matrix(table[-(1:2)])), prop.table(t(parts$v^2) / parts$d^2, 2))
  expect_output(
    print(vs_condition(~ wt + hp + I(wt + hp), mtcars)),
    "Inf involves: wt, hp, I(wt + hp)",
    fixed = TRUE
  )
})

test_that("normalising scales numbers and passes the rest through", {
  d <- data.frame(
    x = c(1, NA, 3, 8),
    i = 1:4,
    same = 5,
    f = gl(2, 2),
    day = as.Date("2020-01-01") + 1:4,
    row.names = letters[1:4]
  )
  scaled <- vs_normalize(d)
  expect_equal(as.data.frame(scaled), transform(d, x = c(scale(x)), i = c(scale(i)), same = 0))
  expect_equal(vs_normalize(d, "minmax")$x, c(0, NA, 2, 7) / 7)
  expect_equal(predict(scaled, data.frame(x = 4, same = 6)), data.frame(x = 0, same = 1))
  expect_equal(vs_normalize(d["i"] * 1e200)$i, scaled$i)
  expect_error(vs_normalize(data.frame(x = c(1, Inf))), "`x`", class = "varselr_error_data")
  expect_error(predict(scaled, data.frame(x = "4")), "`x`", class = "varselr_error_data")
})

test_that("metrics follow their definitions", {
  fit <- lm(mpg ~ wt, mtcars)
  errors <- residuals(fit)
  expected <- data.frame(
    n = 32,
    mse = mean(errors^2),
    rmse = sqrt(mean(errors^2)),
    mae = mean(abs(errors)),
    r2 = summary(fit)$r.squared
  )
  expect_equal(vs_metrics(mtcars$mpg, fitted(fit)), expected)
  y <- c(1, 1, 1, 0, 0)
  p <- c(0.9, 0.4, 0.2, 0.6, 0.1)
  expected <- data.frame(n = 5, accuracy = 0.4, precision = 0.5, recall = 1 / 3, f1 = 0.4)
  expect_equal(vs_metrics(y, p)[1:5], expected)
  expect_equal(
    vs_metrics(factor(y, labels = c("no", "yes")), ifelse(p > 0.5, "yes", "no"))[1:5],
    expected
  )
  expect_equal(
    unlist(vs_metrics(y == 1, p, threshold = 1)[3:5]),
    c(precision = 0, recall = 0, f1 = 0)
  )
  expect_message(vs_metrics(c(y, NA), c(p, 1)), class = "varselr_message_missing")
  expect_error(vs_metrics(y == 1, qlogis(p)), "response", class = "varselr_error_argument")
})
