noise_frame <- function(seed, n, p) withr::with_seed(seed, data.frame(matrix(rnorm(n * p), n)))

test_that("a skewed response is searched by QAIC unless another criterion is named", {
  set.seed(1)
  d <- transform(noise_frame(2, 500, 4), y = rlnorm(500, X1, 1.5))
  fit <- glm(y ~ ., Gamma("log"), d)
  scaled <- deviance(fit) / summary(fit)$dispersion
  expect_equal(vs_backward(fit)$value[[1]], scaled + 2 * 5)
  expect_equal(vs_backward(fit, criterion = "QBIC")$value[[1]], scaled + log(500) * 5)
  expect_equal(vs_backward(fit, criterion = "AIC")$value[[1]], AIC(fit))
  expect_equal(vs_best(fit)$criterion, c("QAIC", "QBIC"))
})

test_that("overdispersed counts give no discoveries, and a search points them out", {
  set.seed(1)
  found <- vapply(
    1:8,
    function(seed) {
      d <- transform(noise_frame(seed, 300, 6), y = rnbinom(300, size = 0.4, mu = 10))
      search <- function(...) vs_stepwise(y ~ ., d, family = poisson(), ...)
      expect_message(scaled <- search(), "scaled by their dispersion")
      expect_equal(scaled$value, search(criterion = "QAIC")$value)
      expect_message(chosen <- search(criterion = "AIC"), "lets noise in")
      any(vs_infer(chosen, 20)$p_value < 0.05)
    },
    NA
  )
  expect_lte(sum(found), 1)
})

test_that("counts are resampled case by case, however they are written", {
  set.seed(1)
  cells <- expand.grid(a = gl(3, 1), b = gl(3, 1), c = gl(2, 1))
  cells$s <- rbinom(18, 300, plogis(-1 + (cells$a == 1)))
  long <- rbind(transform(cells, y = 1, n = s), transform(cells, y = 0, n = 300 - s))
  cases <- long[rep(1:36, long$n), ]
  forms <- function(search, ...) {
    list(
      search(y ~ a + b + c, cases, family = binomial(), ...),
      search(y ~ a + b + c, long, family = binomial(), weights = n, ...),
      search(cbind(s, 300 - s) ~ a + b + c, cells, family = binomial(), ...)
    )
  }
  errors <- NULL
  for (chosen in forms(vs_stepwise)) {
    tests <- vs_infer(chosen, 20)
    expect_equal(tests$term[tests$p_value < 0.05], "a")
    expect_equal(vs_stability(chosen, 20, method = "bootstrap")$frequency[[1]], 1)
    errors <- cbind(errors, summary(vs_cv(chosen))$deviance)
  }
  expect_equal(errors[, 2:3], errors[, c(1, 1)], tolerance = 0.005)
  for (chosen in c(forms(vs_lasso), forms(vs_forward, criterion = "deviance"))) {
    expect_true("a" %in% vs_terms(chosen))
    expect_equal(min(chosen[["cv_error"]], chosen[["value"]]), errors[[1, 1]], tolerance = 0.005)
  }
})

test_that("weights that balance the classes do not put a row on both sides", {
  d <- transform(noise_frame(1, 200, 30), y = rep(0:1, c(180, 20)))
  set.seed(1)
  chosen <- quietly(vs_forward(y ~ ., d, family = binomial(), weights = 1 + 8 * y))
  cv <- quietly(vs_cv(chosen))
  expect_equal(sum(cv$n), 200)
  expect_lt(summary(cv)$r2[[1]], 0)
})

test_that("groups that a search was validated on stay together", {
  group <- rep(1:12, each = 5)
  d <- transform(noise_frame(1, 60, 3), y = group)
  chosen <- vs_forward(y ~ ., d, criterion = "MSE", validation = group)
  expect_equal(vs_cv(chosen, 4)$n, rep(15, 4))
  units <- list(rows = 60, groups = group)
  expect_setequal(tabulate(group[draw_half(1, units)], 12), c(0, 5))
  expect_true(all(tabulate(group[draw_bootstrap(1, units)]) %% 5 == 0))
})

test_that("samples with fewer rows than columns are still searched", {
  set.seed(1)
  d <- transform(noise_frame(2, 60, 35), y = 2 * X3 + rnorm(60))
  selections <- list(
    vs_backward(y ~ ., d, criterion = "BIC"),
    vs_forward(y ~ ., d, criterion = "Cp"),
    vs_stepwise(vs_screen(y ~ ., d)),
    vs_top(vs_importance(y ~ ., d), n = 3)
  )
  for (chosen in selections) {
    stability <- quietly(vs_stability(chosen, 20))
    expect_gte(stability$frequency[stability$term == "X3"], 0.95)
  }
  expect_message(tests <- vs_infer(selections[[1]], 20), class = "varselr_message_narrow_samples")
  expect_equal(tests$term[tests$p_value < 0.05], "X3")
})

test_that("the paired rule equals its definition, and keeps weak real terms", {
  set.seed(1)
  d <- transform(noise_frame(2, 6000, 6), y = rpois(6000, exp(-1.5 + 0.2 * (X1 - X2))))
  folds <- rep_len(1:5, 6000)
  lambda <- 0.05 * 0.7^(0:11)
  lasso <- function(d, ...) vs_lasso(y ~ ., d, family = poisson(), lambda = lambda, ...)
  errors <- sapply(1:5, function(fold) {
    fit <- lasso(d[folds != fold, ], folds = 2)
    test <- d[folds == fold, ]
    loss <- function(at) predict(fit, test, lambda = at, type = "response")
    vapply(lambda, function(at) mean(poisson()$dev.resids(test$y, loss(at), 1)), 1)
  })
  extra <- sweep(errors, 2, errors[which.min(rowMeans(errors)), ])
  chosen <- lasso(d, folds = folds)
  expect_equal(which(chosen$chosen), which(rowMeans(extra) <= apply(extra, 1, sd) / sqrt(5))[[1]])
  expect_true(all(c("X1", "X2") %in% vs_terms(chosen)))
  expect_equal(tidy(chosen)$estimate, unname(coef(chosen)[tidy(chosen)$term]))
  expect_equal(coef(summary(chosen))[["X1", 1]], coef(chosen)[["X1"]])
})

test_that("ridge treats a factor's levels as a random effect, whatever its contrasts", {
  set.seed(1)
  sizes <- c(60, 30, 5, 2, 1)
  d <- data.frame(f = factor(rep(1:5, sizes)), y = rep(rnorm(5), sizes) + rnorm(98))
  shares <- sizes / 98
  penalty <- 98 * 0.4 / sqrt(mean((d$y - mean(d$y))^2)) * sum(shares * (1 - shares)) / 4
  x <- cbind(1, model.matrix(~ 0 + f, d))
  expected <- x %*% solve(crossprod(x) + diag(c(0, rep(penalty, 5))), crossprod(x, d$y))
  for (coding in c("contr.treatment", "contr.poly")) {
    ridge <- vs_ridge(y ~ f, d, lambda = 0.4, contrasts = list(f = coding))
    expect_equal(predict(ridge), drop(expected), tolerance = 1e-6)
  }
})

test_that("screening refuses a handful of complete rows", {
  d <- noise_frame(1, 200, 8)
  d[cbind(10:200, rep_len(1:8, 191))] <- NA
  expect_error(quietly(vs_screen(~., d)), "9 of 200", class = "varselr_error_missing")
})

test_that("a family whose power is unknown is refused", {
  skip_if_not_installed("mgcv")
  expect_error(vs_forward(carb ~ wt, mtcars, family = mgcv::tw()), "power", class = "varselr_error")
})

test_that("large criteria are shown with the digits that tell them apart", {
  set.seed(1)
  d <- transform(noise_frame(2, 30000, 4), y = 1e3 * (X1 + rnorm(30000)))
  audit <- vs_audit(vs_forward(y ~ ., d, criterion = "BIC"))
  expect_length(unique(audit$reason), 4)
})
