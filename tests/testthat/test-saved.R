cars <- transform(mtcars, cyl = factor(cyl))

for (file in paste0("format-", 1:2, ".rds")) {
  saved <- readRDS(test_path("fixtures", file))

  test_that(paste("results print and plot from", file), {
    withr::local_pdf(NULL)
    for (result in saved) {
      expect_output(print(result))
    }
    unplotted <- c("compressed", "cells", "criteria", "condition", "audit", "normalized")
    for (result in saved[!names(saved) %in% unplotted]) {
      expect_identical(plot(result), result)
    }
    expect_equal(summary(saved$cv)$mse[[1]], weighted.mean(saved$cv$mse, saved$cv$n))
    expect_equal(sum(summary(saved$stability)$frequency), 1)
    expect_equal(predict(saved$normalized, cars)$wt, c(scale(cars$wt)))
    expect_equal(vs_terms(vs_top(saved$importance)), vs_terms(saved$top))
  })

  test_that(paste("selections answer every method from", file), {
    for (selection in saved[c("chain", "glm", "validated", "subsets", "best", "screen", "top")]) {
      fit <- glm(formula(selection), family(vs_model(selection)), cars)
      expect_equal(coef(selection), coef(fit))
      expect_equal(predict(selection, cars), predict(fit))
      expect_equal(tidy(selection)$std.error, unname(sqrt(diag(vcov(fit)))))
      expect_equal(glance(selection)$aic_full, AIC(fit))
      expect_setequal(with(vs_audit(selection), term[kept]), vs_terms(selection))
      expect_equal(sum(vs_cv(selection, rep(1:4, 8))$n), 32)
    }
    expect_equal(
      vs_candidates(saved$glm),
      vs_candidates(vs_backward(carb ~ wt + hp + qsec + drat, cars, family = poisson()))
    )
    for (lambda in c(0.5, 0.3)) {
      lasso <- vs_lasso(mpg ~ wt + cyl + qsec, cars, lambda = lambda)
      expect_equal(coef(saved$lasso, lambda = lambda), coef(lasso), tolerance = 1e-6)
    }
  })

  test_that(paste("summaries can be searched and merged from", file), {
    fit <- lm(mpg ~ wt + cyl + qsec + drat, cars)
    expect_equal(coef(saved$compressed), coef(fit))
    expect_equal(coef(saved$from_compressed), coef(step(fit, trace = 0)))
    expect_equal(vs_backward(saved$compressed)$value, saved$from_compressed$value)
    expect_s3_class(vs_lasso(saved$compressed), "vs_penalized")
    more <- vs_compress(formula(fit), cars[1:9, ], folds = 3)
    expect_equal(coef(c(saved$compressed, more)), coef(lm(formula(fit), cars[c(1:32, 1:9), ])))
  })
}

test_that("a GLM's cells saved in format 2 can be searched and merged", {
  cells <- readRDS(test_path("fixtures", "format-2.rds"))$cells
  formula <- carb ~ cyl + am + offset(log(wt))
  expect_equal(vs_backward(cells)$value[[1]], AIC(glm(formula, poisson, cars)))
  more <- c(cells, vs_compress(formula, cars[1:9, ], family = poisson()))
  expect_equal(coef(more), coef(glm(formula, poisson, cars[c(1:32, 1:9), ])), tolerance = 1e-6)
})

test_that("shapes and other models saved in format 2 predict as new ones do", {
  saved <- readRDS(test_path("fixtures", "format-2.rds"))
  expect_equal(predict(saved$shaped, cars), fitted(lm(formula(saved$shaped), cars)))
  for (selection in saved[c("cox", "refitted")]) {
    expect_equal(
      unname(predict(selection, cars)),
      unname(predict(vs_model(selection), cars)),
      tolerance = 1e-6
    )
  }
  expect_equal(coef(saved$ordinal), coef(vs_model(saved$ordinal)), tolerance = 1e-4)
  expect_equal(nrow(coef(saved$stability)), 8)
})

test_that("a new result has the layout of the latest fixture", {
  layout <- function(x) {
    info <- attr(x, "vs")
    lapply(c(list(info, info$model), info$problem, info$stages), names)
  }
  saved <- readRDS(test_path("fixtures", paste0("format-", result_format, ".rds")))
  fresh <- vs_backward(carb ~ wt + hp + qsec + drat, cars, family = poisson())
  expect_equal(layout(fresh), layout(saved$glm))
  expect_equal(layout(vs_best(mpg ~ wt + cyl + qsec + am, cars)), layout(saved$best))
})
