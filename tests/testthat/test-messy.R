visits <- function() {
  set.seed(1)
  hours <- c(runif(30, 1, 20), runif(30, 30, 99))
  d <- data.frame(y = hours + rnorm(60), hours, came = as.POSIXct("2024-03-01", "UTC") + 1:60 * 500)
  transform(d, left = came + 3600 * hours, stay = as.difftime(hours, units = "hours"))
}

test_that("durations keep their training units", {
  d <- visits()
  expected <- fitted(lm(y ~ hours, d))[51:60]
  in_days <- d[51:60, ]
  units(in_days$stay) <- "days"
  formulas <- c(
    y ~ I(left - came),
    y ~ as.numeric(difftime(left, came)),
    y ~ stay,
    y ~ as.numeric(stay)
  )
  for (formula in formulas) {
    chosen <- vs_forward(formula, d)
    expect_equal(predict(chosen, in_days), expected)
    expect_equal(predict(chosen, in_days, se.fit = TRUE)$fit, expected)
    expect_equal(predict(vs_model(chosen), d[51:60, ]), expected)
    expect_equal(vs_cv(chosen, gl(2, 30))$mse, vs_cv(vs_forward(y ~ hours, d), gl(2, 30))$mse)
  }
  halves <- split(d, gl(2, 30))
  expect_error(vs_compress(y ~ I(left - came), halves), "units", class = "varselr_error_term")
  summary <- vs_compress(y ~ difftime(left, came, units = "hours"), halves)
  expect_equal(unname(coef(summary)), unname(coef(lm(y ~ hours, d))))
})

test_that("a summary keeps interactions, knots and contrasts right", {
  d <- transform(small_data(n = 120), h = gl(3, 40))
  d$y <- 9 * as.integer(d$h) + as.integer(d$f) * (1 + d$a * (d$h == 2)) + 3 * d$a + d$z / 5
  chosen <- vs_forward(vs_compress(y ~ a * f * h, split(d, d$g)))
  expect_equal(coef(chosen), coef(lm(formula(chosen), d)))
  expect_equal(predict(chosen, d), fitted(lm(formula(chosen), d)))
  expect_equal(vs_compress(y ~ f + f:a, d)$df, c(3, 4))
  expect_error(
    vs_compress(y ~ splines::bs(a, df = 5, knots = NULL, Boundary.knots = c(-4, 4)), d),
    class = "varselr_error_term"
  )
  contrasts(d$h, 1) <- cbind(trend = -1:1)
  expect_equal(coef(vs_compress(y ~ h, split(d, d$h))), coef(lm(y ~ h, d)))
})

test_that("a data.table that changes in place leaves results as they were", {
  skip_if_not_installed("data.table")
  d <- data.table::as.data.table(mtcars)
  results <- list(
    vs_forward(mpg ~ wt, d, weights = carb),
    vs_forward(d$mpg ~ d$wt, weights = d$carb)
  )
  scaled <- vs_normalize(d)
  for (name in c("wt", "carb")) {
    data.table::set(d, 1:9, name, 1)
  }
  for (result in results) {
    expect_equal(unname(coef(vs_model(result))), unname(coef(lm(mpg ~ wt, mtcars, weights = carb))))
  }
  expect_equal(scaled$wt, c(scale(mtcars$wt)))
})

test_that("missing-value codes and 64-bit integers mean what their classes say", {
  skip_if_not_installed("haven")
  skip_if_not_installed("bit64")
  clean <- transform(mtcars, wt = replace(wt, 1:3, NA))
  d <- transform(mtcars, hp = bit64::as.integer64(hp), carb = bit64::as.integer64(carb))
  d$wt <- haven::labelled_spss(
    replace(d$wt, 1:3, c(99, -1, -2)),
    na_values = 99,
    na_range = c(-9, -1)
  )
  for (formula in c(mpg ~ wt + hp, mpg ~ log(wt) + I(hp / 7))) {
    fit <- lm(formula, clean, weights = carb)
    chosen <- quietly(vs_forward(formula, d, weights = carb, include = ~.))
    expect_equal(coef(chosen), coef(fit))
    expect_equal(predict(chosen, d), predict(fit, clean))
    expect_equal(
      coef(quietly(vs_compress(formula, split(d, mtcars$am), weights = carb))),
      coef(fit)
    )
  }
  expect_equal(vs_normalize(d)[c("wt", "hp")], vs_normalize(clean)[c("wt", "hp")])
  expect_equal(vs_metrics(d$hp, mtcars$disp), vs_metrics(mtcars$hp, mtcars$disp))
})

test_that("a saved selection holds only what its helpers use", {
  secret <- "kept out of the file"
  tools <- list(square = function(x) x^2, other = secret)
  box <- list2env(tools)
  power <- function(x, k) if (k == 0) 1 else x * power(x, k - 1)
  for (formula in c(mpg ~ tools$square(wt), mpg ~ box$square(wt), mpg ~ power(wt, 2))) {
    bytes <- serialize(vs_forward(formula, mtcars), NULL)
    expect_length(grepRaw(secret, bytes, fixed = TRUE), 0)
    expect_equal(predict(unserialize(bytes), mtcars[1:4, ]), fitted(lm(mpg ~ I(wt^2), mtcars))[1:4])
  }
})

test_that("get() and eval() find the data's columns first", {
  wt <- rev(mtcars$wt)
  x <- "wt"
  y <- "mpg"
  expected <- coef(lm(mpg ~ wt, mtcars))
  expect_equal(coef(vs_forward(get(y) ~ get(x), mtcars, include = "get(x)")), expected)
  expect_equal(coef(vs_forward(mpg ~ eval(as.name(x)), mtcars)), expected)
  expect_equal(coef(vs_compress(mpg ~ get(x), mtcars)), expected)
  expect_false("mpg" %in% vs_audit(vs_forward(get(y) ~ ., mtcars))$term)
  expect_error(vs_forward(mpg ~ mget(x)[[1]], mtcars), "mget", class = "varselr_error_formula")
})

test_that("a function that looks at other rows is refused wherever it would mislead", {
  centre <- function(x) x - mean(x)
  fit <- vs_model(vs_forward(mpg ~ centre(wt), mtcars))
  expect_error(predict(fit, mtcars[1:3, ]), "centre", class = "varselr_error_term")
  fill <- function(x) replace(x, is.na(x), median(x, na.rm = TRUE))
  chosen <- vs_forward(mpg ~ fill(wt), mtcars)
  expect_error(predict(chosen, data.frame(wt = c(NA, 5))), "fill", class = "varselr_error_term")
  expect_equal(predict(chosen, mtcars[1:2, ]), fitted(lm(mpg ~ wt, mtcars))[1:2])
})

test_that("odd names, bytes and formulas are fitted or named", {
  d <- transform(small_data(), town = c("Orl\xe9ans", "Paris"))
  chosen <- vs_forward(y ~ town, d, include = "town")
  expect_equal(predict(chosen, d), fitted(lm(y ~ town, d)))
  skip_if_not(l10n_info()$`UTF-8`)
  expect_error(
    vs_forward(y ~ ., setNames(d[6:8], c("g", "y", "\xe9"))),
    class = "varselr_error_data"
  )
  expect_message(vs_forward(y ~ ., setNames(d[c(1, 2, 7)], c("", "b", "y"))), "column 1")
  expect_error(vs_forward(y ~ a + (1 | f), d), "random", class = "varselr_error_unsupported")
  expect_message(vs_forward(y ~ a + id, transform(d, id = gl(25, 1, 40))), "`id` has 25 levels")
  expect_message(vs_forward(mpg ~ ., mtcars, weights = carb), class = "varselr_message_weights")
  wide <- data.frame(y = 1:9, matrix(0, 9, 60))
  expect_error(vs_forward(y ~ .^4, wide), "100,000", class = "varselr_error_too_large")
})

test_that("coefficients have lm()'s names", {
  d <- transform(small_data(n = 99), y = a + 5 * b + 2 * a * b + (f == 1) + z / 5)
  chosen <- vs_forward(y ~ a * b + f, d, contrasts = list(f = "contr.SAS"))
  expect_equal(coef(chosen), coef(lm(y ~ b + a + f + b:a, d, contrasts = list(f = "contr.SAS"))))
  expect_equal(tidy(chosen)$term, names(coef(chosen)))
})

test_that("a selection has its model's fitted values, residuals and deviance", {
  chosen <- vs_backward(carb ~ wt + hp, mtcars, family = poisson(), weights = gear)
  fit <- glm(formula(chosen), poisson, mtcars, weights = gear)
  expect_equal(fitted(chosen), fitted(fit))
  expect_equal(deviance(chosen), deviance(fit))
  for (type in c("deviance", "pearson", "response")) {
    expect_equal(residuals(chosen, type), residuals(fit, type))
  }
  expect_equal(residuals(vs_forward(mpg ~ wt, mtcars)), residuals(lm(mpg ~ wt, mtcars)))
})

test_that("an argument that would be ignored is refused", {
  f <- mpg ~ wt + hp
  ignored <- alist(
    p_enter = vs_forward(f, mtcars, p_enter = 0.01),
    p_remove = vs_forward(f, mtcars, criterion = "p", p_remove = 0.2),
    gamma = vs_subsets(f, mtcars, gamma = 0.5),
    threshold = vs_backward(f, mtcars, criterion = "MSE", threshold = 0.3),
    threshold = vs_cv(vs_forward(f, mtcars), threshold = 0.3),
    sigma2 = vs_best(f, mtcars, criterion = "BIC", sigma2 = 1),
    na.action = vs_backward(lm(f, mtcars), na.action = na.fail)
  )
  for (i in seq_along(ignored)) {
    expect_error(eval(ignored[[i]]), names(ignored)[[i]], class = "varselr_error_argument")
  }
  expect_equal(
    vs_terms(vs_forward(mpg ~ wt + gear + drat, mtcars, include = ~ . - drat)),
    c("wt", "gear")
  )
})

test_that("a name is suggested only for a slip", {
  expect_error(vs_forward(mpg ~ dsip, mtcars), "Did you mean `disp`")
  said <- tryCatch(vs_forward(mpg ~ region, mtcars), error = conditionMessage)
  expect_no_match(said, "Did you mean")
})
