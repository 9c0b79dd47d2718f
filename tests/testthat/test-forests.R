skip_if_not_installed("ranger")
skip_if_not_installed("randomForest")

forest_data <- function(seed, n = 150) {
  d <- small_data(seed, n)
  d$f <- factor(sample(letters[1:7], n, TRUE))
  d$h <- ordered(sample(3, n, TRUE))
  d$y <- d$y + 2 * (d$f %in% c("b", "e")) + as.integer(d$h)
  d
}

# The mean over trees of their predictions, or each class's share, by the engine's traversal.
traversed <- function(object, d) {
  forest <- without_bags(adapt_model(object, emptyenv())$forest())
  drop(matrix(forest_predictions(forest, d[forest$variables]), nrow(d), byrow = TRUE))
}

test_that("traversal gives each package's own predictions", {
  classify <- function(d) transform(d, y = factor(cut(y, c(-Inf, 2, 5, Inf), labels = FALSE), 3:1))
  train <- forest_data(1)
  test <- forest_data(2)
  test$f <- factor(test$f, rev(levels(test$f)))
  for (factors in c("ignore", "order", "partition")) {
    grow <- function(d, ...) {
      ranger::ranger(
        y ~ .,
        d,
        num.trees = 15,
        respect.unordered.factors = factors,
        num.threads = 1,
        ...
      )
    }
    fit <- grow(train)
    expect_equal(traversed(fit, test), predict(fit, test)$predictions)
    fit <- grow(classify(train), probability = TRUE)
    expect_equal(
      traversed(fit, classify(test)),
      unname(predict(fit, test)$predictions[, c("3", "2", "1")])
    )
    fit <- grow(classify(train))
    votes <- predict(fit, test, predict.all = TRUE)$predictions
    expect_equal(traversed(fit, classify(test)), t(apply(votes, 1, tabulate, 3)) / 15)
  }
  gappy <- function(d) transform(d, a = replace(a, a > 1, NA), b = replace(b, 1:20, NA))
  fit <- ranger::ranger(y ~ ., gappy(train), num.trees = 15, num.threads = 1)
  expect_equal(traversed(fit, gappy(test)), predict(fit, gappy(test))$predictions)

  fit <- randomForest::randomForest(y ~ ., train, ntree = 15)
  expect_equal(traversed(fit, test), unname(predict(fit, forest_data(2))))
  fit <- randomForest::randomForest(y ~ ., classify(train), ntree = 15)
  expect_equal(
    traversed(fit, classify(test)),
    matrix(predict(fit, forest_data(2), type = "prob"), 150)
  )
})

test_that("permutation importance agrees with the packages' own, and gini is theirs", {
  d <- forest_data(1, 300)
  for (y in list(d$y, factor(d$y > 4))) {
    d$y <- y
    for (probability in c(FALSE, if (is.factor(y)) TRUE)) {
      fit <- ranger::ranger(
        y ~ .,
        d,
        importance = "permutation",
        keep.inbag = TRUE,
        probability = probability,
        num.threads = 1
      )
      found <- vs_importance(fit)
      expect_lt(max(abs(found$importance - fit$variable.importance[found$term]) / found$se), 5)
    }
    fit <- randomForest::randomForest(y ~ ., d, importance = TRUE, keep.inbag = TRUE)
    found <- vs_importance(fit, d)
    expect_output(print(found), "out-of-bag")
    expect_lt(
      max(
        abs(found$importance - randomForest::importance(fit, 1, scale = FALSE)[found$term, ]) /
          found$se
      ),
      5
    )
    found <- vs_importance(fit, method = "gini")
    expect_equal(found$importance, unname(randomForest::importance(fit, 2)[found$term, ]))
  }
})

test_that("conditioning demotes a proxy, and one seed gives one result on any threads", {
  set.seed(1)
  d <- data.frame(cause = rnorm(600), weak = rnorm(600), noise = rnorm(600))
  d <- transform(d, proxy = cause + rnorm(600, 0, 0.3), y = 3 * cause + weak + rnorm(600))
  fit <- ranger::ranger(y ~ ., d, num.trees = 200, keep.inbag = TRUE, num.threads = 1)
  expect_equal(vs_importance(fit, d)$term, c("cause", "proxy", "weak", "noise"))
  run <- function(threads) {
    withr::local_options(varselr.threads = threads)
    withr::with_seed(1, vs_importance(fit, d, "conditional"))
  }
  expect_setequal(run(2)$term[1:2], c("cause", "weak"))
  expect_identical(run(1)$importance, run(2)$importance)
  expect_equal(coef(vs_top(run(2), n = 2)), coef(lm(y ~ cause + weak, d)))
})

test_that("a forest that lacks something names the argument to refit with", {
  d <- forest_data(1)
  fit <- ranger::ranger(y ~ ., d, num.trees = 20, num.threads = 1)
  expect_error(vs_importance(fit, d), "keep.inbag", class = "varselr_error_refit")
  expect_error(vs_importance(fit, method = "gini"), "impurity", class = "varselr_error_refit")
  expect_output(print(vs_importance(fit, forest_data(2))), "150 held-out rows")
  expect_error(vs_importance(fit, d[-1]), "lacks `a`", class = "varselr_error_data")
  fit <- randomForest::randomForest(y ~ ., d, ntree = 20, keep.inbag = TRUE)
  expect_error(vs_importance(fit, transform(d, a = -a)), class = "varselr_error_stale_data")
})

test_that("training rows in another order are not called held out", {
  d <- forest_data(1, 300)
  for (y in list(d$y, factor(d$y > 4))) {
    d$y <- y
    fits <- list(
      ranger::ranger(y ~ ., d, num.trees = 100, keep.inbag = TRUE, num.threads = 1),
      randomForest::randomForest(y ~ ., d, ntree = 100, keep.inbag = TRUE)
    )
    for (fit in fits) {
      expect_warning(vs_importance(fit, d[order(d$a), ]), class = "varselr_warning_training_rows")
      expect_error(vs_importance(fit, transform(d, a = -a)), class = "varselr_error_stale_data")
    }
  }
})

test_that("ranger's logical response is read", {
  d <- transform(forest_data(1), y = y > 4)
  for (probability in c(FALSE, TRUE)) {
    fit <- ranger::ranger(y ~ ., d, keep.inbag = TRUE, probability = probability, num.threads = 1)
    expect_equal(vs_importance(fit, d)$term[[1]], "a")
  }
})

test_that("conditional importance is that of shuffling a regression's residuals", {
  set.seed(3)
  shared <- rnorm(900)
  d <- data.frame(u = shared + rnorm(900, 0, 0.6), v = shared + rnorm(900, 0, 0.6), w = rnorm(900))
  d$y <- 2 * d$u + d$w + rnorm(900)
  fit <- ranger::ranger(y ~ ., d[1:400, ], num.trees = 20, num.threads = 1)
  new <- d[-(1:400), ]
  error <- function(e) mean((predict(fit, e, predict.all = TRUE)$predictions - e$y)^2)
  given <- lm(u ~ v, new)
  shuffled <- replicate(20, error(transform(new, u = fitted(given) + sample(resid(given)))))
  found <- vs_importance(fit, new, "conditional", times = 3)
  expect_equal(found$importance[found$term == "u"], mean(shuffled) - error(new), tolerance = 0.1)
  seeded <- function(...) withr::with_seed(1, vs_importance(fit, new, ...)$importance)
  expect_equal(seeded("conditional", threshold = 1), seeded("permutation"))
})

test_that("proxies are demoted among factors, gaps and more columns than rows", {
  set.seed(4)
  d <- data.frame(cause = rnorm(200), matrix(rnorm(200 * 220), 200))
  near <- function() d$cause + rnorm(200, 0, 0.5)
  d <- transform(d, band = cut(near(), 4), skewed = replace(exp(near()), 1:30, NA))
  d$y <- 3 * d$cause + rnorm(200)
  fit <- ranger::ranger(y ~ ., d, 200, mtry = 30, keep.inbag = TRUE, num.threads = 1)
  of <- function(method) with(vs_importance(fit, d, method), setNames(importance, term))
  proxies <- c("band", "skewed")
  expect_gt(min(of("permutation")[proxies]), 0.5)
  conditional <- of("conditional")
  expect_gt(conditional[["cause"]], 3 * max(conditional[proxies]))
})

test_that("two classes stay binomial after a screen", {
  d <- transform(forest_data(1), y = factor(y > 4, labels = c("low", "high")))
  ranked <- vs_importance(vs_screen(y ~ a + z, d), model = "forest")
  expect_equal(coef(vs_top(ranked, n = 1)), coef(glm(y ~ a, binomial, d)), tolerance = 1e-6)
})

test_that("ranger's interrupt is an interrupt, and its faults are errors with their cause", {
  stopped <- tryCatch(
    with_ranger_errors(stop("User interrupt or internal error.")),
    interrupt = function(condition) "interrupt"
  )
  expect_equal(stopped, "interrupt")
  expect_error(
    vs_importance(mpg ~ wt + hp, mtcars, model = "forest", model_args = list(mtry = 9)),
    "mtry",
    class = "varselr_error_model"
  )
})
