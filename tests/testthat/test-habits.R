test_that("any model along the way can be picked", {
  path <- vs_backward(mpg ~ ., mtcars)
  third <- step(lm(mpg ~ ., mtcars), trace = 0, steps = 3)
  expect_equal(coef(path, step = 3), coef(third))
  expect_equal(predict(path, mtcars, size = 7), predict(third, mtcars))
  expect_equal(AIC(vs_model(path, step = 3)), AIC(third))
  expect_equal(
    c(AIC(path, step = 3), BIC(path, step = 3), df.residual(path, step = 3)),
    c(AIC(third), BIC(third), 24)
  )
  expect_error(coef(path, size = 1), "none of 1")

  subsets <- vs_subsets(mpg ~ wt + hp + I(qsec + am) + drat, mtcars, nbest = 2)
  models <- all_models(c("wt", "hp", "I(qsec + am)", "drat"))
  ranked <- models[order(vapply(
    models,
    function(own) AIC(lm(reformulate(c("1", own), "mpg"), mtcars)),
    1
  ))]
  expect_equal(vs_terms(subsets, rank = 2), ranked[[2]], ignore_attr = TRUE)
  expect_equal(
    vs_terms(subsets, size = 2, rank = 2),
    ranked[lengths(ranked) == 2][[2]],
    ignore_attr = TRUE
  )
  expect_error(vs_terms(subsets, rank = 3), "nbest = 3")
})

test_that("a selection answers the generics of its fit", {
  d <- replace(mtcars, cbind(3, 4), NA)
  for (family in list(NULL, poisson(), Gamma("log"))) {
    chosen <- quietly(vs_backward(
      carb ~ wt + hp + qsec,
      d,
      family = family,
      weights = gear,
      na.action = na.exclude
    ))
    fit <- vs_model(chosen)
    expect_equal(
      c(logLik(chosen), AIC(chosen), BIC(chosen)),
      c(logLik(fit), AIC(fit), BIC(fit)),
      tolerance = 1e-6
    )
    expect_equal(anova(chosen), anova(fit))
    expect_equal(augment(chosen)$.resid, unname(c(na.omit(residuals(fit)))), tolerance = 1e-6)
    expect_equal(augment(chosen, mtcars)$.fitted, unname(predict(fit, mtcars)))
  }
  lasso <- vs_lasso(mpg ~ ., mtcars, lambda = 1)
  expect_equal(
    c(logLik(lasso)),
    sum(dnorm(residuals(lasso), 0, sqrt(mean(residuals(lasso)^2)), log = TRUE))
  )
})

test_that("the audit has its numbers as columns", {
  path <- vs_forward(mpg ~ ., mtcars)
  audit <- vs_audit(path)
  expect_equal(
    audit[order(audit$step)[1:3], c("term", "value")],
    path[-1, c("term", "value")],
    ignore_attr = TRUE
  )
  expect_equal(
    min(audit$value[!audit$kept]),
    AIC(lm(mpg ~ wt + cyl + hp + am, mtcars)) - AIC(path) + tail(path$value, 1)
  )
})

test_that("a lone matrix says that it moves whole, and a paged document keeps the conclusion", {
  expect_message(vs_subsets(mpg ~ poly(hp, 4), mtcars), "moves whole")
  skip_if_not_installed("knitr")
  expect_output(knitr::knit_print(vs_forward(mpg ~ wt, mtcars)), "Chosen: mpg ~ wt")
})

test_that("a recipe keeps the chosen columns and no rows, and is tuned on workers", {
  for (package in c("recipes", "tune", "parsnip", "workflows", "rsample")) {
    skip_if_not_installed(package)
  }
  base <- recipes::recipe(mpg ~ ., mtcars)
  chain <- function(formula, data) vs_screen(formula, data) |> vs_backward()
  for (select in list(vs_stepwise, chain)) {
    prepared <- recipes::prep(step_varselr(
      base,
      recipes::all_predictors(),
      outcome = mpg,
      select = select
    ))
    expect_setequal(
      names(recipes::bake(prepared, mtcars)),
      c("mpg", vs_terms(select(mpg ~ ., mtcars)))
    )
  }
  expect_equal(sum(tidy(prepared, 1)$kept), length(vs_terms(chain(mpg ~ ., mtcars))))
  expect_false(any(
    rapply(unclass(prepared$steps[[1]])[c("candidates", "removals", "options")], length) >= 32
  ))
  classes <- quietly(recipes::prep(step_varselr(
    recipes::recipe(Species ~ ., iris),
    recipes::all_predictors(),
    max_terms = 1
  )))
  expect_named(recipes::bake(classes, iris), c("Petal.Width", "Species"))
  expect_error(step_varselr(base, wt, penalty = 1), "no argument")

  skip_on_cran()
  old <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(old))
  set.seed(1)
  folds <- rsample::vfold_cv(mtcars, 2)
  flow <- workflows::workflow(
    step_varselr(base, recipes::all_predictors(), select = vs_lasso, penalty = tune::tune()),
    parsnip::linear_reg()
  )
  found <- tune::collect_metrics(tune::tune_grid(
    flow,
    folds,
    grid = data.frame(penalty = c(0.5, 3))
  ))
  error <- function(split, lambda) {
    test <- rsample::assessment(split)
    vs_metrics(
      test$mpg,
      predict(vs_model(vs_lasso(mpg ~ ., rsample::analysis(split), lambda = lambda)), test)
    )$rmse
  }
  expect_equal(
    found$mean[found$.metric == "rmse"],
    sapply(c(0.5, 3), function(lambda) mean(sapply(folds$splits, error, lambda)))
  )
})

test_that("a report stands alone, and shows names and levels as text", {
  skip_if_not(capabilities("png"))
  d <- transform(small_data(), g = factor(g, labels = c("<script>alert(1)</script>", "a & b")))
  names(d)[[1]] <- "<b>a"
  d$z[1:2] <- NA
  chosen <- quietly(vs_screen(y ~ ., d) |> vs_forward(include = "g"))
  file <- withr::local_tempfile(fileext = ".html")
  vs_report(chosen, file, validation = list(vs_cv(chosen), vs_stability(chosen, 5)), title = "<i>")
  page <- paste(readLines(file), collapse = " ")
  expect_no_match(page, "<script|<b>|<i>|https?://")
  for (text in c(
    "&lt;script&gt;",
    "2 rows, in z",
    "1. screening",
    "cross-validated",
    "data:image/png"
  )) {
    expect_match(page, text, fixed = TRUE)
  }
  precious <- withr::local_tempfile(lines = "data")
  expect_error(vs_report(chosen, precious), "replace nothing")
})

test_that("every plot draws, and leaves the device as it was", {
  withr::local_pdf(NULL)
  before <- par("mai", "mfrow", "las")
  shaped <- quietly(vs_shape(Ozone ~ ., airquality))
  subsets <- vs_subsets(mpg ~ ., mtcars, nbest = 2)
  both <- vs_cv(list(a = subsets, b = lm(mpg ~ wt, mtcars)))
  results <- list(
    shaped,
    vs_effects(shaped),
    vs_interactions(shaped),
    vs_size(subsets),
    quietly(vs_average(subsets)),
    both,
    vs_calibration(both),
    vs_condition(mpg ~ ., mtcars),
    vs_criteria(mpg ~ wt, mtcars)
  )
  for (result in results) {
    expect_identical(plot(result), result)
    expect_output(print(result))
  }
  plot(subsets, criterion = "adjR2")
  plot(subsets, "terms", criterion = "BIC")
  expect_equal(par("mai", "mfrow", "las"), before)
})
