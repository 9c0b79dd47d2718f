skip_if_not_installed("Matrix")

sparse_problem <- function(seed, family, n = 300, p = 40) {
  set.seed(seed)
  x <- Matrix::rsparsematrix(n, p, 0.1)
  x[, 1:3] <- abs(sign(x[, 1:3]))
  x[, 4] <- 0
  x[1, 4] <- 1
  signal <- as.vector(x[, c(1, 5, 6)] %*% c(1.5, 1, -1))
  x <- cbind(x, draw_response(family, signal))
  colnames(x) <- c(paste0("x", seq_len(p)), "y")
  if (coin()) {
    x[2, 7] <- NA
  }
  x
}

test_that("a sparse matrix gives the results of its dense copy", {
  for (seed in seeds(15)) {
    family <- list(gaussian(), binomial(), poisson())[[1 + seed %% 3]]
    x <- sparse_problem(seed, family, n = pick(c(60, 300)))
    w <- if (coin()) sample(0:3, nrow(x), TRUE)
    both <- function(call, ...) {
      lapply(list(x, as.matrix(x)), function(data) {
        quietly(call(y ~ ., data, family = family, weights = w, ...))
      })
    }
    folds <- rep_len(1:5, nrow(x))
    for (alpha in c(0, 0.5, 1)) {
      pair <- both(vs_lasso, alpha = alpha, folds = folds, lambda = c(0.3, 0.1, 0.05))
      # A fold is solved to 3e-4, which a log link magnifies on held-out rows.
      expect_equal(pair[[1]]$cv_error, pair[[2]]$cv_error, tolerance = 3e-3, info = paste(seed))
      expect_equal(
        coef(pair[[1]], lambda = 0.05),
        coef(pair[[2]], lambda = 0.05),
        tolerance = 1e-3,
        info = paste(seed)
      )
    }
    pair <- both(vs_forward, criterion = "BIC")
    expect_equal(
      as.data.frame(pair[[1]]),
      as.data.frame(pair[[2]]),
      tolerance = 1e-6,
      info = paste(seed)
    )
    expect_equal(
      predict(pair[[1]], x, type = "response"),
      predict(pair[[2]], as.matrix(x), type = "response"),
      tolerance = 1e-5
    )
    pair <- both(vs_screen, cor = 0.3, vif = Inf)
    expect_equal(as.data.frame(pair[[1]]), as.data.frame(pair[[2]]), info = paste(seed))
  }
})

test_that("a selection from a sparse matrix stays sparse, and answers every method", {
  x <- sparse_problem(1, gaussian(), n = 2000, p = 60)
  pair <- lapply(list(x, as.matrix(x)), function(data) {
    quietly(vs_forward(y ~ . + I(x5^2) + x1:x6, data, criterion = "BIC"))
  })
  expect_lt(object.size(pair[[1]]), object.size(pair[[2]]) / 2)
  methods <- list(
    tidy,
    residuals,
    function(own) coef(vs_model(own)),
    function(own) coef(lm(formula(own))),
    vs_vif,
    vs_condition,
    vs_effects,
    vs_importance,
    augment,
    function(own) withr::with_seed(1, summary(vs_cv(own))),
    function(own) predict(own, x[5:9, ], interval = "confidence")
  )
  for (method in methods) {
    expect_equal(
      quietly(method(pair[[1]])),
      quietly(method(pair[[2]])),
      ignore_attr = TRUE,
      tolerance = 1e-6
    )
  }
  expect_error(vs_lasso(y ~ ., unname(x)), "column names")
})

test_that("an absorbed factor gives a GLM the fit that its columns would", {
  for (seed in seeds(5)) {
    set.seed(seed)
    family <- list(poisson(), binomial(), Gamma("log"))[[1 + seed %% 3]]
    d <- data.frame(
      a = rnorm(6000),
      b = rnorm(6000),
      g = gl(3, 1, 6000),
      f = factor(sample(850, 6000, TRUE, runif(850, 0.2, 1)))
    )
    d$y <- draw_response(family, 0.5 * d$a + rnorm(850)[d$f] - 2)
    # Only treatment contrasts are absorbed.
    pair <- lapply(c("contr.treatment", "contr.SAS"), function(coding) {
      quietly(vs_backward(y ~ ., d, family = family, include = "f", contrasts = list(f = coding)))
    })
    expect_equal(
      as.data.frame(pair[[1]]),
      as.data.frame(pair[[2]]),
      tolerance = 1e-6,
      info = paste(seed)
    )
    expect_equal(
      quietly(tidy(pair[[1]]))[2, 1:3],
      quietly(tidy(pair[[2]]))[2, 1:3],
      tolerance = 1e-4,
      info = paste(seed)
    )
  }
})
