test_that("vs_model() is an ordinary lm with a readable call", {
  fit <- vs_model(vs_backward(mpg ~ ., mtcars))
  expected <- lm(mpg ~ wt + qsec + am, mtcars)
  expect_equal(deparse(fit$call), "lm(formula = mpg ~ wt + qsec + am, data = mtcars)")
  expect_equal(anova(fit), anova(expected))
  expect_equal(residuals(fit), residuals(expected))
  expect_equal(coef(update(fit, . ~ . + hp)), coef(update(expected, . ~ . + hp)))
  skip_if_not_installed("car")
  skip_if_not_installed("broom")
  expect_equal(car::Anova(fit), car::Anova(expected))
  expect_equal(broom::augment(fit), broom::augment(expected), ignore_attr = TRUE)
})

test_that("every method works when every term is dropped", {
  d <- small_data()
  path <- vs_backward(y ~ c + z, d, criterion = "BIC")
  expect_equal(vs_terms(path), character())
  expect_equal(deparse(formula(path)), "y ~ 1")
  expect_equal(unname(predict(path, d[1:2, ])), rep(mean(d$y), 2))
  expect_equal(tidy(path)$estimate, mean(d$y))
  expect_equal(glance(path)$model, "1")
  expect_output(print(summary(path)), "ignore the selection")
})

test_that("anything that changes the rows gives a plain data frame", {
  path <- vs_backward(mpg ~ ., mtcars)
  for (table in list(
    path[1:2, ],
    head(path, 2),
    subset(path, step > 1),
    rbind(path, path),
    as.data.frame(path)
  )) {
    expect_identical(class(table), "data.frame")
    expect_null(attr(table, "vs"))
  }
  expect_error(vs_model(path[1:2, ]), class = "varselr_error_argument")
  file <- withr::local_tempfile()
  write.csv(path, file, row.names = FALSE)
  expect_equal(read.csv(file), as.data.frame(path))
  skip_if_not_installed("dplyr")
  verbs <- list(
    dplyr::filter(path, step > 1),
    dplyr::arrange(path, value),
    dplyr::slice(path, 1),
    dplyr::bind_rows(path, path),
    vctrs::vec_slice(path, 1)
  )
  for (table in verbs) {
    expect_identical(class(table), "data.frame")
  }
})

test_that("a saved selection holds only its own variables, and works in a new process", {
  skip_if_not_installed("callr")
  file <- withr::local_tempfile()
  d <- transform(small_data(), secret = "do not store this")
  power <- 3
  cube <- function(x) x^power
  path <- vs_backward(y ~ a + cube(a) + d$b + f, d, include = "cube(a)")
  saveRDS(path, file, compress = FALSE)
  expect_length(grepRaw("do not store this", readBin(file, "raw", file.size(file))), 0)
  answers <- function(file) {
    path <- readRDS(file)
    list(
      varselr::vs_candidates(path),
      coef(path),
      predict(path),
      varselr::glance(path),
      coef(update(varselr::vs_model(path), . ~ . - a))
    )
  }
  expect_equal(callr::r(answers, list(file)), answers(file))
})

test_that("predict() never falls back on the training rows", {
  path <- vs_backward(mpg ~ ., mtcars)
  expect_error(predict(path, mtcars[c("wt", "am")]), "`qsec`", class = "varselr_error_data")
})

test_that("plots draw, whatever the size of the result", {
  withr::local_pdf(NULL)
  d <- transform(small_data(), s = a + b)
  before <- par("mai")
  results <- list(
    vs_backward(y ~ ., d),
    vs_forward(y ~ 1, d),
    vs_forward(y ~ z, d, criterion = "adjR2"),
    vs_vif(y ~ ., d),
    vs_vif(y ~ 1, d)
  )
  for (result in results) {
    expect_identical(plot(result, main = "Title"), result)
  }
  expect_equal(par("mai"), before)
})
