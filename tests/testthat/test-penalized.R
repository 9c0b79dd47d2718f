numeric_problem <- function(seed, n, p, family) {
  set.seed(seed)
  x <- matrix(rnorm(n * p), n) + rnorm(n)
  signal <- drop(x[, 1:3] %*% c(0.8, -0.6, 0.3))
  x <- sweep(x, 2, 10^runif(p, -2, 2), `*`) + 3
  colnames(x) <- paste0("x", seq_len(p))
  list(x = x, y = draw_response(family, signal), w = runif(n, 0.5, 2), o = runif(n, -0.2, 0.2))
}

test_that("paths and cross-validation equal a tightly converged glmnet", {
  skip_if_not_installed("glmnet")
  glmnet::glmnet.control(thresh = 1e-16, maxit = 1e7, epsnr = 1e-15, mxitnr = 100)
  withr::defer(glmnet::glmnet.control(factory = TRUE))
  families <- list(gaussian(), binomial(), poisson(), Gamma("log"))
  cases <- expand.grid(family = 1:4, alpha = c(1, 0.4, 0), p = c(8, 90))
  for (i in seq_len(nrow(cases))) {
    family <- families[[cases$family[[i]]]]
    d <- numeric_problem(i, 60, cases$p[[i]], family)
    include <- if (i %% 3 == 0) "x2"
    folds <- rep_len(1:4, 60)
    fit <- function(...) {
      vs_lasso(
        y ~ .,
        data.frame(y = d$y, d$x),
        alpha = cases$alpha[[i]],
        family = family,
        weights = d$w,
        offset = d$o,
        include = include,
        folds = folds,
        rule = "1se",
        ...
      )
    }
    lambda <- fit()$lambda[c(2, 12, 25, 40)]
    ours <- fit(lambda = lambda)
    theirs <- glmnet::cv.glmnet(
      d$x,
      d$y,
      family = if (family$family == "Gamma") family else family$family,
      alpha = cases$alpha[[i]],
      lambda = lambda,
      weights = d$w,
      offset = d$o,
      penalty.factor = !colnames(d$x) %in% include,
      foldid = folds
    )
    info <- paste("case", i)
    for (value in lambda) {
      expected <- as.matrix(coef(theirs, s = value))[, 1]
      expect_equal(coef(ours, lambda = value), expected, tolerance = 1e-5, info = info)
    }
    expect_equal(ours$cv_error, unname(theirs$cvm), tolerance = 1e-4, info = info)
    expect_equal(ours$cv_se, unname(theirs$cvsd), tolerance = 1e-3, info = info)
    expect_equal(ours$lambda[ours$chosen], theirs$lambda.1se, info = info)
    expect_equal(coef(ours, lambda = "min"), coef(ours, lambda = theirs$lambda.min), info = info)
  }
})

test_that("the lasso starts where glmnet's does, with or without an intercept", {
  skip_if_not_installed("glmnet")
  x <- as.matrix(mtcars[-1])
  expect_equal(vs_lasso(mpg ~ ., mtcars)$lambda[1:50], glmnet::glmnet(x, mtcars$mpg)$lambda[1:50])
  expect_equal(
    vs_lasso(mpg ~ . - 1, mtcars)$lambda[1:5],
    glmnet::glmnet(x, mtcars$mpg, intercept = FALSE)$lambda[1:5]
  )
})

test_that("ridge equals the closed form, on tall and wide data and off the path", {
  for (p in c(5, 30, 150)) {
    d <- numeric_problem(p, 50, p, gaussian())
    spread <- function(x) sqrt(mean((x - mean(x))^2))
    z <- scale(d$x, scale = apply(d$x, 2, spread))
    ridge <- vs_ridge(y ~ ., data.frame(y = d$y, d$x))
    for (lambda in c(ridge$lambda[c(1, 50, nrow(ridge))], 0.123)) {
      penalty <- 50 * lambda / spread(d$y)
      slopes <- solve(crossprod(z) + diag(penalty, p), crossprod(z, d$y))[, 1] /
        attr(z, "scaled:scale")
      expected <- c(`(Intercept)` = mean(d$y) - sum(slopes * colMeans(d$x)), slopes)
      expect_equal(coef(ridge, lambda = lambda), expected, tolerance = 1e-7)
    }
  }
})

test_that("group fits meet their optimality conditions, and predict from their coefficients", {
  families <- list(gaussian(), binomial(), poisson(), Gamma("log"))
  for (seed in 1:40) {
    family <- families[[seed %% 4 + 1]]
    problem <- random_problem(seed, family, n = pick(c(40, 150)))
    d <- problem$data
    formula <- formula_of(c(problem$terms, if (coin(0.3)) "poly(a, 2):f"), offset = TRUE)
    alpha <- pick(c(1, 1, 0.5))
    lasso <- vs_lasso(formula, d, family = family, weights = w, alpha = alpha, folds = 3)
    lambda <- lasso$lambda[[min(20, nrow(lasso))]]
    x <- model.matrix(formula, d)
    beta <- coef(lasso, lambda = lambda)
    expect_named(beta, colnames(x))
    eta <- drop(x %*% beta) + d$o
    expect_equal(predict(lasso, lambda = lambda), eta)
    expect_equal(
      predict(lasso, d[5:3, ], lambda = lambda, type = "response"),
      family$linkinv(eta[5:3])
    )

    w <- d$w / sum(d$w)
    mean <- family$linkinv(eta)
    score <- (d$y - mean) * family$mu.eta(eta) / family$variance(mean)
    spread <- if (seed %% 4 == 0) sqrt(cov.wt(cbind(d$y - d$o), w, method = "ML")$cov[[1]]) else 1
    expect_equal(sum(w * score), 0, tolerance = 1e-6)
    for (own in split(seq_along(beta)[-1], attr(x, "assign")[-1])) {
      centred <- sqrt(w) * scale(x[, own], colSums(w * x[, own, drop = FALSE]), FALSE)
      qr <- qr(centred)
      axes <- qr.Q(qr)[, seq_len(qr$rank), drop = FALSE]
      b <- drop(crossprod(axes, centred %*% beta[own]))
      pull <- drop(crossprod(axes, sqrt(w) * score)) - lambda * (1 - alpha) / spread * b
      limit <- lambda * alpha * sqrt(qr$rank)
      if (all(b == 0)) {
        expect_lte(sqrt(sum(pull^2)), limit + 1e-6)
      } else {
        expect_lt(max(abs(pull - limit * b / sqrt(sum(b^2)))), 1e-6)
      }
    }
  }
})

test_that("contrasts, shifts and scales change nothing, and no penalty is least squares", {
  d <- small_data()
  folds <- rep_len(1:5, 40)
  plain <- vs_lasso(y ~ a + b + f, d, folds = folds)
  odd <- vs_lasso(
    y ~ a + b + f,
    transform(d, a = a + 1e6, b = b * 1e120),
    folds = folds,
    contrasts = list(f = "contr.sum")
  )
  expect_equal(odd$cv_error, plain$cv_error, tolerance = 1e-6)
  expect_equal(predict(odd), predict(plain), tolerance = 1e-7)
  for (formula in c(y ~ a * f, y ~ 0 + f + a, y ~ f:g + a - 1, y ~ f / poly(a, 2))) {
    expect_equal(coef(vs_lasso(formula, d, lambda = 0)), coef(lm(formula, d)), tolerance = 1e-6)
  }
})

test_that("a lasso is a selection with margins, and its include is never zero", {
  d <- transform(small_data(n = 200), y = 3 * a * b + c / 10)
  lasso <- vs_lasso(y ~ a * b + c + z, d, include = "z", lambda = 1)
  expect_equal(vs_terms(lasso), c("a", "b", "z", "a:b"))
  expect_equal(names(which(coef(lasso) != 0)), c("(Intercept)", "z", "a:b"))
  expect_equal(coef(vs_model(lasso)), coef(lm(y ~ a * b + z, d)))
  expect_equal(vs_terms(lasso, lambda = 100), "z")
  expect_match(vs_audit(lasso)$reason[[1]], "margin")
  expect_true("z" %in% vs_terms(vs_backward(lasso)))
  withr::local_pdf(NULL)
  expect_identical(plot(lasso, type = "path"), lasso)
})

test_that("one seed gives one lasso on any number of threads", {
  d <- numeric_problem(1, 80, 200, binomial())
  run <- function(threads) {
    withr::local_options(varselr.threads = threads)
    withr::with_seed(1, vs_lasso(y ~ ., data.frame(y = d$y, d$x), family = binomial()))$cv_error
  }
  expect_identical(run(1), run(2))
})

test_that("bad penalties and rows are refused", {
  lasso <- vs_lasso(y ~ a + f, small_data(), lambda = 0.001)
  expect_error(vs_lasso(mpg ~ ., mtcars, lambda = -1), "lambda", class = "varselr_error_argument")
  expect_error(vs_ridge(mpg ~ ., mtcars, folds = 1:3), "folds", class = "varselr_error_argument")
  expect_error(predict(lasso, data.frame(a = 1)), "lacks `f`", class = "varselr_error_data")
  expect_error(predict(lasso, data.frame(a = 1, f = "9")), "level", class = "varselr_error_data")
  expect_error(predict(lasso, data.frame(a = "1", f = "1")), "type", class = "varselr_error_data")
  expect_equal(predict(lasso, data.frame(a = NA, f = "1")), c(`1` = NA_real_))
})

test_that("separation by a term that has no penalty is reported", {
  d <- transform(small_data(n = 80), y = rpois(80, 3) * (f != 1))
  expect_warning(
    vs_lasso(y ~ f + a + b, d, family = poisson(), include = "f"),
    "`f`",
    class = "varselr_warning_separation"
  )
})

test_that("penalty factors are glmnet's", {
  skip_if_not_installed("glmnet")
  glmnet::glmnet.control(thresh = 1e-16, maxit = 1e7, epsnr = 1e-15, mxitnr = 100)
  withr::defer(glmnet::glmnet.control(factory = TRUE))
  cases <- expand.grid(family = 1:2, alpha = c(1, 0.4, 0), p = c(8, 90))
  for (i in seq_len(nrow(cases))) {
    family <- list(gaussian(), binomial())[[cases$family[[i]]]]
    d <- numeric_problem(i, 60, cases$p[[i]], family)
    factors <- c(x1 = 5, x3 = 0.2, x4 = 0.5)
    found <- vs_lasso(
      y ~ .,
      data.frame(y = d$y, d$x),
      alpha = cases$alpha[[i]],
      family = family,
      penalty_factor = factors,
      folds = 3
    )
    all <- replace(rep(1, cases$p[[i]]), c(1, 3, 4), factors)
    lambda <- found$lambda[1:25]
    expected <- glmnet::glmnet(
      d$x,
      d$y,
      family$family,
      alpha = cases$alpha[[i]],
      lambda = lambda,
      penalty.factor = all
    )
    expect_equal(
      predict(found, lambda = lambda[[25]]),
      predict(expected, d$x)[, 25],
      tolerance = 1e-5,
      ignore_attr = TRUE
    )
    if (cases$alpha[[i]] > 0) {
      expect_equal(found$n_terms[1:2] > 0, c(FALSE, TRUE))
    }
  }
  refused <- function(factors, pattern) {
    expect_error(
      vs_lasso(mpg ~ wt + hp, mtcars, penalty_factor = factors),
      pattern,
      class = "varselr_error"
    )
  }
  refused(c(1, 2), "named")
  refused(c(wt = 0), "include")
  refused(c(wtt = 2), "wt")
  refused(c(wt = 2, `(wt)` = 3), "twice")
})

test_that("the BIC rule takes the least BIC of the penalised fits", {
  for (p in c(8, 200)) {
    for (family in list(gaussian(), poisson())) {
      d <- numeric_problem(p, 60, p, family)
      found <- vs_lasso(
        y ~ .,
        data.frame(y = d$y, d$x),
        family = family,
        weights = d$w,
        rule = "BIC"
      )
      deviances <- vapply(found$lambda, function(lambda) deviance(found, lambda = lambda), 1)
      misfit <- if (family$family == "poisson") deviances else 60 * log(deviances)
      bic <- replace(misfit + log(60) * found$n_params, found$n_params > 15, Inf)
      expect_equal(which(found$chosen), which.min(bic))
    }
  }
  expect_output(print(found), "by the BIC rule")
  expect_error(vs_ridge(mpg ~ ., mtcars, rule = "BIC"), "rule", class = "varselr_error_argument")
})
