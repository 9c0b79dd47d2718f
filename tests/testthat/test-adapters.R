for (package in c("ranger", "randomForest", "nnet", "neuralnet", "lme4", "mgcv")) {
  skip_if_not_installed(package)
}

adapter_data <- function(seed, n = 250) {
  set.seed(seed)
  d <- data.frame(u = rnorm(n), v = rnorm(n), ward = gl(10, n / 10), years = runif(n, 1, 4))
  d$y <- 1.5 * d$u - d$v + rnorm(n, 0, 0.7)
  d$cost <- exp(d$y + 2)
  d$visits <- rpois(n, d$years * exp(d$y / 3))
  transform(d, ill = factor(y > 0, labels = c("well", "ill")))
}

of_both <- function(found) found$importance[match(c("u", "v"), found$term)]

# The mean rise in `error(data)` when each of the two variables is shuffled.
shuffled_rise <- function(error, d) {
  rise <- function(name) mean(replicate(25, error(replace(d, name, sample(d[[name]]))))) - error(d)
  c(rise("u"), rise("v"))
}

# As a ratio, because `all.equal()` compares small numbers absolutely.
expect_close <- function(found, expected) {
  expect_equal(of_both(found) / unname(expected), c(1, 1), tolerance = 0.12)
}

test_that("ranger's variants have its own importances", {
  d <- transform(adapter_data(1), sick = y > 0, gappy = replace(ward, 1:40 * 6, NA))
  variants <- list(
    list(ill ~ u + v, probability = TRUE, node.stats = TRUE),
    list(sick ~ u + v, probability = TRUE),
    list(y ~ u + v, holdout = TRUE, case.weights = rep_len(0:1, 250)),
    list(y ~ u * v),
    list(y ~ u + v + gappy, respect.unordered.factors = "partition")
  )
  shared <- list(data = d, importance = "permutation", keep.inbag = TRUE, num.threads = 1)
  for (variant in variants) {
    fit <- do.call(ranger::ranger, c(variant, shared, num.trees = 300))
    found <- vs_importance(fit, d)
    expect_output(print(found), "out-of-bag")
    expect_setequal(found$term, names(fit$variable.importance))
    expect_close(found, fit$variable.importance[c("u", "v")])
  }
})

test_that("a response that ranger does not keep is recognised or refused", {
  d <- adapter_data(2)
  new <- adapter_data(3)
  grow <- function(...) ranger::ranger(..., num.trees = 30, keep.inbag = TRUE, seed = 1)
  seeded <- function(...) withr::with_seed(1, of_both(vs_importance(...)))
  written <- ranger::ranger(log(cost) ~ u + v, d, 30, keep.inbag = TRUE, seed = 1)
  shape <- log(cost) ~ u + v
  named <- ranger::ranger(shape, d, 30, keep.inbag = TRUE, seed = 1)
  hidden <- grow(x = d[c("u", "v")], y = log(d$cost))
  for (rows in list(d, new)) {
    expect_equal(seeded(named, rows), seeded(written, rows))
    expect_equal(seeded(hidden, rows, response = ~ log(cost)), seeded(written, rows))
    expect_error(seeded(hidden, rows, response = "cost"), "response", class = "varselr_error")
  }
  shape <- visits ~ u + v
  expect_error(vs_importance(named, new), "`cost`", class = "varselr_error_argument")
})

test_that("forests that changed after growing are scored as they now predict", {
  d <- adapter_data(4)
  shrunk <- ranger::ranger(y ~ u + v, d, 40, node.stats = TRUE, keep.inbag = TRUE)
  ranger::hshrink(shrunk, 30)
  is_out <- do.call(cbind, shrunk$inbag.counts) == 0
  error <- function(e) mean((predict(shrunk, e, predict.all = TRUE)$predictions - d$y)[is_out]^2)
  expect_close(vs_importance(shrunk, times = 5), shuffled_rise(error, d))

  grow <- function() randomForest::randomForest(y ~ u + v, d, ntree = 20, keep.inbag = TRUE)
  both <- randomForest::combine(grow(), grow())
  is_out <- both$inbag == 0
  error <- function(e) mean((predict(both, e, predict.all = TRUE)$individual - d$y)[is_out]^2)
  expect_close(vs_importance(both, times = 5), shuffled_rise(error, d))
  expect_error(vs_importance(both, transform(d, u = -u)), class = "varselr_error_stale_data")
})

test_that("trees that differ from the package's predictions are refused", {
  d <- adapter_data(5)
  forest <- read_ranger(ranger::ranger(y ~ u + v, d, 5))
  expect_no_error(check_traversal(forest, d[c("u", "v")]))
  forest$trees[[1]]$value <- forest$trees[[1]]$value + 1
  expect_error(check_traversal(forest, d[c("u", "v")]), class = "varselr_error_unsupported")
})

test_that("randomForest's rows are found after subset and na.action", {
  d <- adapter_data(6)
  gappy <- transform(d, v = replace(v, 1:40, NA))
  chosen <- sample(250, 180)
  calls <- alist(
    grow(y ~ u + v, d, subset = chosen),
    grow(y ~ u + v, gappy, na.action = randomForest::na.roughfix),
    grow(y ~ u + v, gappy, na.action = na.omit)
  )
  grow <- randomForest::randomForest
  for (call in calls) {
    fit <- eval(rlang::call_modify(call, ntree = 200, importance = TRUE, keep.inbag = TRUE))
    found <- vs_importance(fit)
    expect_output(print(found), paste(length(fit$y), "out-of-bag"))
    expect_close(found, fit$importance[, "%IncMSE"])
  }
  found <- vs_importance(grow(y ~ u + v, d, subset = chosen, ntree = 20, keep.inbag = TRUE))
  expect_equal(coef(vs_top(found, n = 1)), coef(lm(y ~ u, d[chosen, ])))
})

test_that("text keeps its training codes", {
  d <- transform(adapter_data(7), v = letters[cut(v, 4)])
  fit <- randomForest::randomForest(y ~ u + v, d, ntree = 20)
  new <- transform(d, u = u + rnorm(250))[d$v != "a", ]
  coded <- transform(new, v = match(v, letters))
  seeded <- function(rows) withr::with_seed(1, of_both(vs_importance(fit, rows)))
  expect_equal(seeded(new), seeded(coded))
  fit$call$data <- NULL
  expect_error(vs_importance(fit, new), "codes of `v`", class = "varselr_error_data")
})

test_that("other regressions are scored on the response's scale, with their offsets", {
  d <- adapter_data(8)
  mixed <- suppressMessages(lme4::glmer(ill ~ u + v + (1 | ward), d, binomial, nAGQ = 0))
  error <- function(e) mean((predict(mixed, e, type = "response") - (d$ill == "ill"))^2)
  reordered <- transform(d, ill = relevel(ill, "ill"))
  expect_close(vs_importance(mixed, reordered, times = 25), shuffled_rise(error, d))

  # mgcv leaves this kind of offset out of its predictions.
  smooth <- mgcv::gam(visits ~ s(u) + v, poisson, d, offset = log(years))
  error <- function(e) mean((d$years * exp(predict(smooth, e)) - d$visits)^2)
  found <- vs_importance(smooth, times = 25)
  expect_close(found, shuffled_rise(error, d))
  expect_equal(
    coef(vs_top(found, n = 2)),
    coef(glm(visits ~ v + u, poisson, d, offset = log(years))),
    tolerance = 1e-6
  )
})

test_that("data that are found by name must be the model's", {
  d <- adapter_data(9)
  fit <- loess(y ~ u + v, d, subset = years > 2)
  expect_output(print(vs_importance(fit, times = 1)), paste(fit$n, "training rows"))
  d <- adapter_data(10)
  expect_error(vs_importance(fit), class = "varselr_error_stale_data")
})

test_that("a flexible model points out its training rows", {
  d <- adapter_data(11)
  fit <- ranger::ranger(y ~ u + v, d, 10)
  own <- function(fit, rows) predict(fit, rows)$predictions
  permute <- function(rows) vs_importance(fit, rows, predict_with = own, times = 1)
  expect_warning(permute(d), class = "varselr_warning_training_rows")
  expect_no_warning(permute(adapter_data(12)))
})

test_that("a model that records no family or offset takes them for vs_top()", {
  d <- adapter_data(13)[c("u", "v", "years", "visits")]
  rule <- function(model, rows) rows$years * exp(rows$u / 2)
  found <- vs_importance(
    list(),
    d,
    response = "visits",
    predict_with = rule,
    family = poisson,
    offset = log(years)
  )
  expect_equal(found$term, c("u", "v"))
  expected <- glm(visits ~ u, poisson, d, offset = log(years))
  expect_equal(coef(vs_top(found, n = 1)), coef(expected), tolerance = 1e-6)
})

test_that("networks are permuted with their own inputs, classes and best repetition", {
  d <- adapter_data(14)
  fit <- neuralnet::neuralnet(ill ~ u + v, d, rep = 3, threshold = 3, linear.output = FALSE)
  best <- which.min(fit$result.matrix["error", ])
  error <- function(e) mean(rowSums((predict(fit, e, rep = best) - fit$response)^2))
  expect_close(vs_importance(fit, d, "permutation", times = 25), shuffled_rise(error, d))

  fit <- neuralnet::neuralnet(y ~ u + v, d, exclude = 3, threshold = 1)
  expect_equal(of_both(vs_importance(fit)), c(1, 0))

  fit <- nnet::nnet(d[c("u", "v")], d$y, size = 2, linout = TRUE, decay = 0.1, trace = FALSE)
  error <- function(e) mean((predict(fit, e[c("u", "v")]) - d$y)^2)
  found <- vs_importance(fit, rev(d), "permutation", response = "y", times = 25)
  expect_close(found, shuffled_rise(error, d))
})

test_that("a question to a model does not swallow a lack of memory", {
  expect_null(attempt(stop("no such method")))
  expect_error(attempt(numeric(2^50)))
})
