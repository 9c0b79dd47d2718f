test_that("least-squares subsets equal brute force", {
  for (seed in seeds(160)) {
    problem <- random_problem(seed)
    d <- transform(problem$data, near = a + 1e-4 * rnorm(length(a)), twin = 2.54 * b)
    terms <- c(head(setdiff(problem$terms, "g:e"), 6), pick(list(NULL, NULL, "near", "twin"))[[1]])
    terms <- unique(c(terms, unlist(strsplit(terms, ":"))))
    intercept <- coin(0.85)
    full <- lm(formula_of(terms, intercept = intercept), d, weights = w)
    labels <- attr(full$terms, "term.labels")
    criterion <- c("AIC", "BIC", "Cp", "PRESS", "AICc", "EBIC", "adjR2", "QAIC")[seed %% 8 + 1]
    include <- if (coin(0.2)) labels[[1]]
    max_terms <- if (coin(0.2)) pick(1:3)
    models <- all_models(labels, include, max_terms %||% Inf)
    oracle <- function(model) {
      lm_criterion(
        lm(formula_of(model, intercept = intercept), d, weights = w),
        criterion,
        sigma(full)^2,
        length(labels)
      )
    }
    nbest <- pick(c(1, 1, 3, Inf))
    by <- pick(c("size", "overall"))
    table <- vs_subsets(
      full,
      criterion = criterion,
      nbest = nbest,
      by = by,
      include = include,
      max_terms = max_terms
    )
    expect_best(
      table,
      models,
      vapply(models, oracle, 1),
      nbest,
      by,
      criterion == "adjR2",
      info = paste("seed", seed)
    )
  }
})

test_that("GLM subsets equal brute force", {
  families <- c(glm_families(), list(quasipoisson()))
  for (seed in seeds(72)) {
    family <- families[[seed %% length(families) + 1]]
    problem <- random_problem(seed, family, n = 200)
    d <- problem$data
    terms <- head(problem$terms, 5)
    full <- glm(formula_of(c(terms, unlist(strsplit(terms, ":"))), family$link == "log"), family, d)
    k <- pick(c(2, log(200)))
    oracle <- function(model) {
      fit <- glm(formula_of(model, family$link == "log"), family, d)
      if (is.na(fit$aic)) {
        deviance(fit) / summary(full)$dispersion + k * fit$rank
      } else {
        extractAIC(fit, k = k)[[2]]
      }
    }
    models <- all_models(attr(full$terms, "term.labels"))
    nbest <- pick(c(1, 2, Inf))
    by <- pick(c("size", "overall"))
    table <- quietly(vs_subsets(
      full,
      criterion = if (k == 2) "AIC" else "BIC",
      nbest = nbest,
      by = by
    ))
    expect_best(
      table,
      models,
      quietly(vapply(models, oracle, 1)),
      nbest,
      by,
      info = paste("seed", seed)
    )
  }
})

correlated_data <- function(seed, n, p, rho) {
  set.seed(seed)
  x <- matrix(rnorm(n * p), n) %*% chol(toeplitz(rho^(seq_len(p) - 1)))
  data.frame(y = drop(x %*% (rnorm(p, 0, 0.3) * rbinom(p, 1, 0.3))) + rnorm(n), x)
}

test_that("the tree finds what a full listing finds, on problems large enough to prune", {
  for (seed in 1:24) {
    d <- correlated_data(seed, 150, 11, pick(c(0, 0.6, 0.95)))
    d <- transform(d, f = gl(5, 1, 150), g = cut(X1 + rnorm(150), 3), sum = X2 + X3)
    family <- list(NULL, NULL, binomial(), poisson())[[seed %% 4 + 1]]
    formula <- y ~ . + X4:X5 + X1:f
    if (!is.null(family)) {
      d$y <- quietly(draw_response(family, 2 * d$y / sd(d$y)))
      formula <- y ~ . - X9 - X10 - X11 - X8
    }
    listed <- quietly(vs_subsets(formula, d, family = family, criterion = "BIC", nbest = Inf))
    by_size <- quietly(vs_subsets(formula, d, family = family, criterion = "BIC", nbest = 2))
    expect_equal(
      by_size$value,
      unname(unlist(tapply(listed$value, listed$n_terms, head, 2))),
      info = paste("seed", seed)
    )
    overall <- quietly(vs_subsets(
      formula,
      d,
      family = family,
      criterion = "BIC",
      nbest = 5,
      by = "overall"
    ))
    expect_equal(overall$value, head(sort(listed$value), 5), info = paste("seed", seed))
  }
})

test_that("PRESS is exact where the tree searches for it", {
  d <- correlated_data(1, 3000, 17, 0.7)
  listed <- vs_subsets(y ~ ., d, criterion = "PRESS", nbest = Inf, by = "overall")
  expect_equal(
    vs_subsets(y ~ ., d, criterion = "PRESS", nbest = 3, by = "overall")$model,
    listed$model[1:3]
  )
})

test_that("RSS equals leaps' up to 30 columns", {
  skip_if_not_installed("leaps")
  for (p in c(12, 20, 30)) {
    for (rho in c(0, 0.9)) {
      d <- correlated_data(p, 200, p, rho)
      table <- vs_subsets(y ~ ., d, nbest = 2)
      expect_equal(unique(table$n_terms), 0:p)
      expect_equal(table$rss[-1], summary(leaps::regsubsets(y ~ ., d, nvmax = p, nbest = 2))$rss)
    }
  }
})

test_that("the course example's best model is one that forward selection misses", {
  local_course(1)
  best <- vs_best(y ~ x1 + x2 + x3 + x4)
  expect_equal(best$criterion, c("AIC", "BIC", "Cp", "PRESS"))
  expect_equal(best$model, rep("x1 + x3 + x4", 4))
  expect_equal(round(best$value[1], 6), -9.682582)
  expect_snapshot({
    best
    vs_subsets(y ~ x1 + x2 + x3 + x4)
  })
})

test_that("models whose coding changes are scored by their own formulas", {
  d <- small_data(n = 80)
  full <- lm(y ~ c + a:b + a:f + a:g, d)
  models <- all_models(attr(full$terms, "term.labels"))
  values <- vapply(models, function(model) extractAIC(lm(formula_of(model), d))[[2]], 1)
  expect_best(vs_subsets(full, nbest = 2), models, values, 2, "size")
})

test_that("more candidates than rows work with a small max_terms", {
  d <- correlated_data(1, 15, 30, 0.3)
  models <- c(list(character()), as.list(names(d)[-1]), combn(names(d)[-1], 2, simplify = FALSE))
  values <- vapply(models, function(model) extractAIC(lm(formula_of(model), d))[[2]], 1)
  expect_best(vs_subsets(y ~ ., d, max_terms = 2, nbest = 3), models, values, 3, "size")
  expect_error(vs_subsets(y ~ ., d), "max_terms", class = "varselr_error_argument")
})

test_that("ties go to the smaller model and the earlier term, on any number of threads", {
  d <- transform(correlated_data(2, 200, 22, 0.5), twin = 2.54 * X1, sum = X2 + X3)
  d$y <- d$y + d$X1
  tables <- lapply(1:3, function(threads) {
    withr::with_options(list(varselr.threads = threads), vs_subsets(y ~ ., d, nbest = 3))
  })
  expect_identical(as.data.frame(tables[[2]]), as.data.frame(tables[[1]]))
  expect_identical(as.data.frame(tables[[3]]), as.data.frame(tables[[1]]))
  expect_false("twin" %in% vs_terms(tables[[1]]))
  expect_equal(quietly(vs_best(I(a + b) ~ a + b + c + z + f, small_data()))$model, rep("a + b", 4))
})

test_that("methods answer for any size or criterion, and target picks the smallest model", {
  table <- vs_subsets(mpg ~ ., mtcars, criterion = "adjR2", target = 0.81)
  expect_equal(vs_terms(table), c("cyl", "wt"))
  expect_equal(deviance(vs_model(table, n_terms = 5)), table$rss[6])
  expect_equal(vs_terms(table, n_terms = 0), character())
  expect_equal(predict(table, mtcars, n_terms = 1), fitted(lm(mpg ~ wt, mtcars)))
  expect_error(vs_model(table, n_terms = 11), class = "varselr_error_argument")
  expect_warning(vs_subsets(mpg ~ ., mtcars, target = 0), class = "varselr_warning_target")
  best <- vs_best(mpg ~ ., mtcars, criterion = c("AIC", "adjR2"))
  expect_equal(summary(best, criterion = "adjr2")$adj.r.squared, max(table$value))
  withr::local_pdf(NULL)
  expect_identical(plot(best), best)
  expect_identical(plot(table), table)
  expect_identical(plot(table, type = "terms"), table)
})

test_that("a table too large for memory is refused with its size", {
  d <- correlated_data(1, 100, 40, 0)
  expect_error(
    vs_subsets(y ~ ., d, nbest = Inf),
    "1.09\\d*e\\+12|1,099,511,627,776",
    class = "varselr_error_too_many_models"
  )
  expect_equal(nrow(vs_subsets(y ~ X1 * X2 * X3 * X4 * X5, d, nbest = Inf)), 7580)
})

test_that("a time limit gives unproven models and a gap that covers the true best", {
  d <- correlated_data(1, 200, 30, 0.9)
  expect_warning(
    early <- vs_subsets(y ~ ., d, time_limit = 0),
    "not\\s+proven",
    class = "varselr_warning_time_limit"
  )
  expect_false(any(early$proven))
  shortfall <- early$value - vs_subsets(y ~ ., d)$value
  expect_true(all(shortfall > -1e-8 & shortfall <= last_stage(early)$gap))
})

test_that("a term that is aliased with a kept one costs nothing to drop", {
  withr::local_options(varselr.threads = 1)
  for (seed in 21:30) {
    set.seed(seed)
    d <- data.frame(matrix(rnorm(60 * 5), 60))
    d <- transform(d, twin = 2.54 * X1, other = X2 - 1, y = X1 + X2 + X3 / 2 + rnorm(60))
    labels <- setdiff(names(d), "y")
    models <- all_models(labels, include = "X1")
    values <- vapply(models, function(model) extractAIC(lm(formula_of(model), d))[[2]], 1)
    table <- vs_subsets(y ~ ., d, nbest = 3, include = "X1")
    expect_best(table, models, values, 3, "size", info = paste("seed", seed))
  }
})
