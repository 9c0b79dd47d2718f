test_that("results saved in format 1 answer every method", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))
  withr::local_pdf(NULL)
  for (result in saved) {
    expect_output(print(result))
  }
  for (selection in Filter(is_selection, saved)) {
    fit <- vs_model(selection)
    expect_equal(coef(selection), coef(glm(formula(selection), family(fit), mtcars)))
    expect_equal(predict(selection, mtcars), predict(fit))
    expect_setequal(with(vs_audit(selection), term[kept]), vs_terms(selection))
    expect_identical(plot(selection), selection)
  }
  expect_equal(
    vs_candidates(saved$glm),
    vs_candidates(vs_backward(carb ~ wt + hp + qsec + drat, mtcars, family = poisson()))
  )
  expect_equal(predict(saved$normalized, mtcars)$wt, c(scale(mtcars$wt)))
})
