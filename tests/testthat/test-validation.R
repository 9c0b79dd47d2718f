# A measure by refitting without each fold and predicting it.
refit_measure <- function(formula, d, folds, criterion, family = NULL, threshold = 0.5) {
  mean <- numeric(nrow(d))
  for (fold in setdiff(folds, 0)) {
    training <- if (all(folds == fold)) d else d[folds != fold, ]
    fit <- quietly(portable_fit(formula, training, family, weighted = TRUE))
    mean[folds == fold] <- quietly(predict(fit, d[folds == fold, ], type = "response"))
  }
  w <- d$w * (folds != 0)
  mean[folds == 0] <- 0.5
  hits <- sum(w * d$y * (mean > threshold))
  ratio <- function(count) if (count > 0) hits / count else 0
  switch(
    criterion,
    MSE = weighted.mean((d$y - mean)^2, w),
    MAE = weighted.mean(abs(d$y - mean), w),
    deviance = sum((family %||% gaussian())$dev.resids(d$y, mean, w)) / sum(w),
    precision = ratio(sum(w * (mean > threshold))),
    recall = ratio(sum(w * d$y)),
    F1 = ratio(sum(w * (d$y + (mean > threshold))) / 2)
  )
}

test_that("measures equal refit-and-predict loops", {
  families <- list(NULL, NULL, binomial(), binomial(), poisson(), Gamma("log"))
  for (seed in 1:48) {
    family <- families[[seed %% 6 + 1]]
    problem <- random_problem(seed, family %||% gaussian(), n = 240)
    d <- problem$data
    criterion <- pick(c(
      "MSE",
      "MAE",
      "deviance",
      if (identical(family$family, "binomial")) c("precision", "recall", "F1", "F1")
    ))
    kind <- pick(c("folds", "folds", "held out", "training"))
    folds <- switch(
      kind,
      folds = sample(rep_len(1:3, 240)),
      `held out` = rep(0:1, c(180, 60)),
      rep(1, 240)
    )
    validation <- switch(kind, folds = letters[folds], `held out` = d[folds == 1, ], "training")
    full <- formula_of(problem$terms, offset = TRUE)
    labels <- attr(terms(full), "term.labels")
    start <- if (coin()) labels else character()
    data <- if (kind == "held out") d[folds == 0, ] else d
    path <- quietly(vs_stepwise(
      full,
      data,
      family = family,
      weights = w,
      from = start,
      criterion = criterion,
      validation = validation
    ))
    models <- head(candidate_models(path, start), 10)
    expected <- vapply(
      c(list(start), models),
      function(model) refit_measure(formula_of(model, TRUE), d, folds, criterion, family),
      1
    )
    expect_equal(
      c(path$value[1], head(vs_candidates(path)$value, 10)),
      unname(expected),
      tolerance = 1e-5,
      info = paste(seed, criterion, kind)
    )
  }
})

test_that("subsets by accuracy equal enumeration, within a limit", {
  for (criterion in c("MAE", "F1")) {
    family <- if (criterion == "F1") binomial()
    d <- random_problem(7, family %||% gaussian(), n = 150)$data
    folds <- rep_len(1:3, 150)
    table <- vs_subsets(
      y ~ a * b + f,
      d,
      family = family,
      weights = w,
      criterion = criterion,
      validation = folds,
      nbest = 2
    )
    models <- all_models(c("a", "b", "f", "a:b"))
    values <- vapply(
      models,
      function(model) refit_measure(formula_of(model), d, folds, criterion, family),
      1
    )
    expect_best(table, models, values, 2, "size", larger_is_better = criterion == "F1")
  }
  wide <- data.frame(y = rnorm(50), matrix(rnorm(850), 50))
  expect_error(
    vs_subsets(y ~ ., wide, criterion = "MSE"),
    "65,536",
    class = "varselr_error_too_many_to_validate"
  )
  expect_equal(
    vs_best(mpg ~ wt + hp, mtcars, criterion = c("MSE", "BIC", "MAE"))$criterion,
    c("MSE", "BIC", "MAE")
  )
})

test_that("folds are seeded, and stratified for a binary outcome", {
  d <- transform(small_data(n = 200), y = seq_len(200) <= 20)
  run <- function() {
    withr::with_seed(
      1,
      quietly(vs_forward(y ~ a + b, d, family = binomial(), criterion = "deviance"))
    )
  }
  expect_identical(run(), run())
  expect_equal(as.vector(table(last_stage(run())$arguments$validation$folds[d$y])), rep(2, 10))
})

test_that("leave-one-out MSE is PRESS over n", {
  expect_equal(
    vs_backward(mpg ~ ., mtcars, criterion = "MSE", validation = 32)$value,
    vs_backward(mpg ~ ., mtcars, criterion = "PRESS")$value / 32
  )
})

test_that("a flat F1 at the start does not end a search in silence", {
  set.seed(2)
  d <- data.frame(matrix(runif(4000), 1000))
  d$y <- rbinom(1000, 1, plogis(8 * (d$X1 + d$X2 + d$X3) - 19.5))
  path <- vs_forward(y ~ ., d, family = binomial(), criterion = "F1")
  expect_equal(path$value[1:2], c(0, 0))
  expect_true(all(c("X1", "X2", "X3") %in% vs_terms(path)))
  expect_message(
    vs_forward(y ~ X4, d, family = binomial(), criterion = "F1"),
    class = "varselr_message_one_class"
  )
})

test_that("a bad validation is refused by name", {
  d <- small_data()
  refused <- function(expr, pattern) expect_error(expr, pattern, class = "varselr_error")
  refused(vs_forward(y ~ a, d, criterion = "MSE", validation = 1), "`validation`")
  refused(vs_forward(y ~ a, d, criterion = "MSE", validation = 1:3), "`validation`")
  refused(vs_forward(y ~ a, d, criterion = "MSE", validation = d["y"]), "lacks `a`")
  refused(vs_forward(y ~ f, d[d$f != 4, ], criterion = "MSE", validation = d), "`f` has level")
  refused(vs_forward(y ~ a, d, criterion = "F1"), "binomial")
  refused(vs_forward(y ~ a, d, validation = 5), "`validation`")
})

test_that("rows with unseen levels are scored and counted", {
  d <- transform(small_data(), rare = factor(c("u", "x", "q", rep_len(c("u", "v"), 37))), w = 1)
  folds <- rep_len(1:5, 40)
  expect_message(
    path <- vs_backward(y ~ a + rare, d, criterion = "MSE", validation = folds, include = "rare"),
    "2 rows"
  )
  errors <- unlist(lapply(1:5, function(fold) {
    train <- droplevels(d[folds != fold, ])
    test <- d[folds == fold, ]
    test$rare[!test$rare %in% train$rare] <- names(which.max(table(train$rare)))
    test$y - predict(lm(y ~ a + rare, train), test)
  }))
  lasso <- vs_lasso(y ~ a + rare, d, lambda = 0, folds = folds)
  expect_equal(lasso$cv_error, mean(errors^2), tolerance = 1e-4)
  expect_equal(path$value[1], mean(errors^2))
})

test_that("held-out rows are checked, and a perfect fit stays small", {
  d <- transform(small_data(), day = as.Date("2020-01-01") + 1:40)
  gaps <- transform(d, b = replace(b, 1:15, NA))
  expect_message(
    path <- vs_forward(y ~ a + b, d, criterion = "MSE", validation = gaps),
    "15 of the 40 rows of `validation`"
  )
  expect_output(print(path), "25 held-out rows")
  expect_error(
    vs_forward(y ~ day, d, criterion = "MSE", validation = transform(d, day = as.POSIXct(day))),
    "`day`",
    class = "varselr_error_data"
  )
  for (search in list(vs_forward, vs_backward)) {
    for (criterion in c("MSE", "MAE")) {
      expect_setequal(
        vs_terms(quietly(search(I(a + b) ~ a + b + c + z, d, criterion = criterion))),
        c("a", "b")
      )
    }
  }
  expect_message(
    vs_subsets(I(1:40 %% 10 == 0) ~ b, d, family = binomial, criterion = "F1"),
    class = "varselr_message_one_class"
  )
})
