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
  forest <- read_forest(object)
  forest$trees <- lapply(forest$trees, replace, "in_bag", list(NULL))
  found <- permute_forest(forest, d[forest$variables], d$y, list(method = "permutation"))
  drop(matrix(found$predictions, nrow(d), byrow = TRUE))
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
