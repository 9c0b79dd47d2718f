# The rows of each sample that `vs_stability()` or `vs_infer()` draws after `set.seed(1)`.
drawn_rows <- function(selection, times, draw = draw_half, strata = NULL) {
  units <- list(rows = nobs(selection), strata = strata)
  lapply(withr::with_seed(1, draw_seeds(times)), draw, units)
}

test_that("cross-validation equals a loop that repeats the chain on each training set", {
  chains <- list(
    function(d, ...) vs_backward(y ~ splines::ns(a, 3) + scale(b) * g + e + f + offset(o), d, ...),
    function(d, ...) {
      vs_screen(y ~ a + e + b + poly(c, 2) + h, d, cor = 0.8, ...) |>
        vs_stepwise(criterion = "BIC", include = "b")
    },
    function(d, ...) vs_subsets(y ~ a * f + b + i, d, include = "i", ...),
    function(d, ...) {
      vs_forward(y ~ a + b + e + f, d, criterion = "MAE", validation = inner_of(d), ...)
    },
    function(d, ...) {
      vs_lasso(y ~ a * f + b + poly(c, 2), d, folds = inner_of(d), rule = "min", ...)
    },
    function(d, ...) {
      vs_ridge(y ~ a + b + e + f + l, d, folds = inner_of(d), ...) |>
        vs_importance() |>
        vs_top(0.7, exclude = "e") |>
        vs_backward()
    }
  )
  inner_of <- function(d) d$inner
  for (seed in 1:18) {
    family <- list(gaussian(), binomial(), poisson())[[(seed - 1) %/% 6 + 1]]
    d <- transform(random_problem(seed, family, n = 160)$data, inner = rep_len(1:3, 160))
    folds <- sample(rep_len(c("p", "q", "r", "s"), 160))
    chain <- function(d) chains[[seed %% 6 + 1]](d, family = family, weights = d$w)
    cv <- vs_cv(chain(d), folds)
    expect_equal(cv$fold, c("p", "q", "r", "s"))
    for (i in 1:4) {
      test <- d[folds == cv$fold[[i]], ]
      train <- d[folds != cv$fold[[i]], ]
      chosen <- chain(train)
      predicted <- predict(chosen, test, type = "response")
      null <- glm(formula_of(character(), offset = seed %% 6 == 0), family, train, w)
      loss <- function(mean) sum(family$dev.resids(test$y, mean, test$w))
      info <- paste("seed", seed)
      expect_equal(cv$model[[i]], model_label(vs_terms(chosen)), info = info)
      expect_equal(
        cv$mae[[i]],
        weighted.mean(abs(test$y - predicted), test$w),
        tolerance = 1e-6,
        info = info
      )
      expect_equal(
        1 - cv$r2[[i]],
        loss(predicted) / loss(predict(null, test, type = "response")),
        tolerance = 1e-6,
        info = info
      )
    }
  }
})

test_that("the summary pools the folds, beside the apparent error", {
  chosen <- vs_backward(mpg ~ ., mtcars)
  cv <- vs_cv(chosen, 5, repeats = 2)
  expect_equal(cv$repetition, rep(1:2, each = 5))
  expected <- c(
    weighted.mean(cv$mse, cv$n),
    weighted.mean(cv$null_mse, cv$n),
    mean(resid(vs_model(chosen))^2)
  )
  expect_equal(summary(cv)$mse, expected)
  expect_equal(summary(cv)$r2[[3]], summary(chosen)$r.squared)

  d <- transform(small_data(n = 100), y = seq_len(100) <= 20)
  cv <- vs_cv(vs_forward(y ~ a, d, family = binomial(), max_terms = 0))
  expect_equal(cv$accuracy, rep(0.8, 10))
})

test_that("an unseen level is scored as the most frequent one, and counted", {
  d <- transform(small_data(), k = c("rare", rep(c("u", "v", "v"), 13)))
  folds <- rep_len(1:4, 40)
  cv <- vs_cv(vs_backward(y ~ a + k, d, include = "k", contrasts = list(k = contr.sum(3))), folds)
  test <- transform(d[folds == 1, ], k = replace(k, 1, "v"))
  expect_equal(cv$mse[[1]], mean((test$y - predict(lm(y ~ a + k, d[folds != 1, ]), test))^2))
  expect_equal(cv$unseen, c(1, 0, 0, 0))
  expect_output(print(cv), "1 row with the most frequent")
})

test_that("stability equals a loop of step() on the same samples", {
  d <- small_data(n = 61)
  chosen <- vs_backward(y ~ ., d)
  for (method in c("half", "bootstrap")) {
    found <- withr::with_seed(1, vs_stability(chosen, 20, method = method))
    samples <- drawn_rows(chosen, 20, if (method == "half") draw_half else draw_bootstrap)
    expect_equal(lengths(samples), rep(if (method == "half") 30 else 61, 20))
    models <- lapply(samples, function(rows) {
      labels(terms(step(portable_fit(y ~ ., d[rows, ]), trace = 0)))
    })
    expect_equal(
      found$frequency,
      c(table(factor(unlist(models), found$term))) / 20,
      ignore_attr = TRUE
    )
    counts <- table(vapply(models, model_label, ""))
    expect_equal(summary(found)$frequency, c(counts[summary(found)$model]) / 20, ignore_attr = TRUE)
    expect_setequal(found$term[found$selected], vs_terms(chosen))
  }
})

test_that("inference equals a loop of step() and drop1() on the same splits", {
  for (family in list(gaussian(), binomial(), Gamma("log"))) {
    d <- small_data(n = 300)
    d$y <- draw_response(family, d$a + d$b / 2 + (d$f == 2))
    chosen <- vs_backward(y ~ ., d, family = family)
    found <- withr::with_seed(1, vs_infer(chosen, 25))
    is_binary <- family$family == "binomial"
    split_p <- function(rows) {
      terms <- labels(terms(step(portable_fit(y ~ ., d[rows, ], family), trace = 0)))
      fit <- glm(formula_of(terms), family, d[-rows, ])
      tests <- pearson_tests(drop1(fit), fit, is_binary)
      p <- length(terms) * tests[found$term]
      pmin(p, 1, na.rm = TRUE)
    }
    p <- sapply(drawn_rows(chosen, 25, strata = if (is_binary) d$y), split_p)
    levels <- (2:25) / 25
    combine <- function(p) min(1, (1 - log(0.05)) * quantile(p, levels - 1e-9, type = 1) / levels)
    expect_equal(log(found$p_value), log(apply(unname(p), 1, combine)), tolerance = 1e-5)
    expect_equal(found$df[found$term == "f"], 3)
  }
})

test_that("noise shows no skill and no discoveries, and true terms are found", {
  noise <- function() data.frame(y = rnorm(100), matrix(rnorm(5000), 100))
  set.seed(1)
  skill <- replicate(5, summary(vs_cv(vs_stepwise(y ~ ., noise())))$r2)
  expect_true(all(skill[1, ] < 0.05 & skill[3, ] > 0.1))
  errors <- replicate(60, any(vs_infer(quietly(vs_forward(y ~ ., noise())), 20)$p_value < 0.05))
  expect_lte(mean(errors), 0.05)

  outcomes <- replicate(20, {
    chosen <- vs_forward(y ~ ., transform(noise(), y = y + X1 - X2 + X3), criterion = "BIC")
    tests <- vs_infer(chosen, 20)
    is_true <- tests$term %in% c("X1", "X2", "X3")
    is_stable <- setequal(vs_stability(chosen, 20)$term[1:3], c("X1", "X2", "X3"))
    c(mean(tests$p_value[is_true] < 0.05), any(tests$p_value[!is_true] < 0.05), is_stable)
  })
  expect_gt(mean(outcomes[1, ]), 0.9)
  expect_lte(mean(outcomes[2, ]), 0.05)
  expect_gt(mean(outcomes[3, ]), 0.9)
})

test_that("failures are counted, and what cannot be repeated is refused at once", {
  d <- transform(small_data(), k = c(1, 2, rep(0, 38)))
  chosen <- vs_backward(y ~ a + poly(k, 2), d)
  expect_warning(
    cv <- vs_cv(chosen, rep_len(1:4, 40)),
    "2 of 4",
    class = "varselr_warning_resampling"
  )
  expect_equal(is.na(cv$mse), !is.na(cv$error))
  expect_output(print(cv), "Failed on 2 of 4")

  fit <- local({
    gone <- d
    fit <- lm(y ~ poly(a, 2) + b, gone)
    rm(gone)
    fit
  })
  expect_error(vs_cv(vs_backward(fit)), "raw variables", class = "varselr_error_stale_data")
  foreign <- vs_top(vs_importance(loess(y ~ a + b, d), times = 1))
  expect_error(vs_stability(foreign), "already fitted", class = "varselr_error_unsupported")
})

test_that("real workers give the sequential result, on one thread each", {
  skip_if_not_installed("future")
  skip_if_not_installed("ranger")
  d <- small_data(n = 80)
  chosen <- vs_importance(y ~ ., d, model = "forest", model_args = list(num.trees = 10)) |>
    vs_top(n = 4) |>
    vs_lasso()
  run <- function() {
    withr::with_seed(
      1,
      list(vs_cv(chosen, 4), vs_stability(chosen, 9), vs_infer(chosen, 9), runif(1))
    )
  }
  expected <- run()
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  expect_identical(run(), expected)
  seen <- NULL
  report <- `environment<-`(function(...) c(Sys.getpid(), thread_count()), asNamespace("varselr"))
  run_tasks(list(1), report, list(), function(result) seen <<- result, "Test")
  expect_equal(seen != c(Sys.getpid(), 1), c(TRUE, FALSE))

  withr::local_pdf(NULL)
  for (result in expected[1:3]) {
    expect_identical(plot(result), result)
    expect_output(print(result), "permutation importance, then lasso")
  }
})
