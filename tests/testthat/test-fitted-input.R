test_that("a fit's contrasts, and the option's, are kept", {
  d <- transform(small_data(), y = y + 2 * as.numeric(f), o = as.ordered(f))
  for (contrasts in list(
    list(o = "contr.treatment"),
    list(f = "contr.poly"),
    list(f = contr.sum)
  )) {
    fit <- portable_fit(formula_of(c("a", names(contrasts), "z")), d, contrasts = contrasts)
    expected <- coef(step(fit, trace = 0, k = 6))
    expect_equal(coef(vs_step(fit, trace = 0, k = 6)), expected)
    expect_equal(coef(vs_backward(fit, k = 6)), expected)
  }
  path <- withr::with_options(
    list(contrasts = c("contr.sum", "contr.poly")),
    vs_backward(y ~ a + f, d)
  )
  expect_equal(coef(path), coef(lm(y ~ a + f, d, contrasts = list(f = "contr.sum"))))
})

test_that("na.exclude pads results, whichever way the rows were lost", {
  d <- small_data()
  d$a[1:3] <- NA
  d$z[10:11] <- NA
  expect_equal(
    unname(which(is.na(predict(vs_backward(lm(y ~ a + b, d, na.action = na.exclude)))))),
    1:3
  )
  chosen <- quietly(vs_step(lm(y ~ a, d, na.action = na.exclude), ~ a + b + z, trace = 0))
  expect_equal(unname(which(is.na(residuals(chosen)))), c(1:3, 10:11))
})

test_that("update() cannot apply a search's rows to other data", {
  d <- small_data()
  d$z[1:5] <- NA
  fit <- vs_model(quietly(vs_backward(y ~ a + b + z, d)))
  expect_equal(nobs(update(fit, . ~ . + z)), 35)
  expect_error(update(fit, data = small_data(2, 100)), class = "varselr_error_stale_data")
  expect_equal(nobs(update(fit, data = small_data(2, 100), subset = NULL)), 100)
})

test_that("arguments that are passed on as NULL are absent", {
  d <- transform(small_data(), k = rpois(40, 3), w = runif(40))
  wrapper <- function(model, data = NULL, weights = NULL, family = NULL) {
    vs_backward(model, data, weights = weights, family = family)
  }
  expect_equal(coef(wrapper(y ~ a + b, d)), coef(lm(y ~ a + b, d)))
  expect_equal(coef(wrapper(lm(y ~ a + b, d))), coef(lm(y ~ a + b, d)))
  none <- NULL
  fit <- glm(k ~ a + z + offset(log(w)), poisson, d, offset = none)
  expect_equal(coef(vs_step(fit, trace = 0, k = 50)), coef(step(fit, trace = 0, k = 50)))
})

test_that("listed fits are matched by their rows and values, not by order or name", {
  d <- small_data()
  cp <- function(fit) extractAIC(fit, scale = sigma(lm(y ~ a + b, d))^2)[[2]]
  expected <- c(cp(lm(y ~ a, d)), cp(lm(y ~ b, d)))
  expect_equal(vs_criteria(list(lm(d$y ~ d$a), lm(d$y ~ d$b)))$cp, expected)
  expect_equal(
    vs_criteria(list(lm(y ~ a, d[order(d$a), ]), lm(y ~ a, transform(d, a = b))))$cp,
    expected
  )
  expect_error(
    vs_criteria(y ~ a, d, full = z ~ a + b),
    "response",
    class = "varselr_error_argument"
  )
  with_offset <- extractAIC(lm(y - z ~ a, d), scale = sigma(lm(y - z ~ a + b, d))^2)[[2]]
  expect_equal(vs_criteria(y ~ a + offset(z), d, full = ~ a + b)$cp, with_offset)
})

test_that("a negative binomial's r2 holds its theta", {
  fit <- MASS::glm.nb(Days ~ Eth + Age + Lrn, MASS::quine)
  expect_equal(vs_criteria(fit)$r2, 1 - deviance(fit) / fit$null.deviance, tolerance = 1e-6)
})

test_that("no way of writing a term stores other columns", {
  d <- transform(small_data(), secret = "do not store this")
  b <- d$secret
  squares <- function(x) sapply(x, function(d) d^2)
  centred <- function(x) x - mean(d$a)
  coding <- function(n, contrasts = TRUE) contr.sum(n)
  paths <- list(
    vs_backward(d[, "y"] ~ d[, 1] + d[, 4]),
    vs_backward(y ~ a + z, d, offset = d[, "c"]),
    vs_backward(y ~ I(a / nrow(d)) + b, d),
    vs_backward(d$y ~ d$a + d$b),
    vs_backward(y ~ squares(b) + centred(a), d),
    vs_backward(y ~ a + f, d, contrasts = list(f = coding), include = "f")
  )
  for (path in paths) {
    expect_length(grepRaw("do not store this", serialize(path, NULL)), 0)
    expect_equal(deviance(vs_model(path)), tail(path$rss, 1))
  }
})

test_that("mistakes are named for what they are", {
  d <- transform(small_data(), text = ifelse(c > 0, "yes", "no"))
  expect_error(
    vs_step(lm(y ~ a, d), ~ a + bb),
    "Did you mean `b`",
    class = "varselr_error_unknown_variable"
  )
  expect_error(
    vs_backward(text ~ a, d, family = binomial),
    "`text` is text",
    class = "varselr_error_data"
  )
  expect_error(
    predict(vs_backward(y ~ a, d), new_data = d),
    "`newdata`",
    class = "varselr_error_argument"
  )
  expect_warning(vs_backward(I(a > 0) ~ a + b + f, d, family = binomial), "by\\s+`a`\\.")
  expect_equal(
    tidy(vs_backward(y ~ a, d), conf.int = TRUE)$conf.low,
    unname(confint(lm(y ~ a, d))[, 1])
  )
})

test_that("terms that were kept in their written order still respect the hierarchy", {
  fit <- lm(terms(y ~ a:b + a + b, keep.order = TRUE), small_data())
  expect_setequal(vs_subsets(fit, nbest = Inf)$model, c("1", "a", "b", "a + b", "a + b + a:b"))
})

test_that("other data beside a fitted model are refused, not ignored", {
  fit <- lm(mpg ~ wt + log(hp), mtcars, subset = cyl > 4)
  expect_equal(vs_vif(fit, mtcars), vs_vif(fit))
  expect_error(vs_vif(fit, mtcars[1:20, ]), class = "varselr_error_stale_data")
  expect_error(vs_backward(fit, iris), class = "varselr_error_stale_data")
})
