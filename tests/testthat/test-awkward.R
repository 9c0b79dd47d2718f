awkward_column <- function(n) {
  column <- switch(
    pick(1:10),
    rnorm(n),
    rnorm(n) * 10^pick(c(-120, -8, 8, 120)),
    1e9 + seq_len(n),
    rep(3, n),
    sample(0:2, n, TRUE),
    sample(c(TRUE, FALSE), n, TRUE),
    sample(c("u", "v", ""), n, TRUE),
    factor(sample(1:3, n, TRUE), levels = 0:4, ordered = coin()),
    as.Date("2020-01-01") + sample(99, n, TRUE),
    as.numeric(seq_len(n) == 1)
  )
  if (coin(0.15)) replace(column, pick(seq_len(n)), NA) else column
}

test_that("awkward input gives a model that R agrees with, or a classed error", {
  formulas <- list(y ~ ., y ~ .^2, y ~ 0 + ., y ~ a * `b c` + e, y ~ a / e, y ~ 1)
  calls <- list(
    vs_forward,
    vs_backward,
    vs_stepwise,
    vs_subsets,
    vs_best,
    vs_screen,
    vs_vif,
    vs_criteria,
    vs_condition,
    vs_lasso,
    vs_ridge,
    function(...) vs_top(vs_importance(..., method = pick(c("coefficient", "drop")))),
    function(...) vs_stepwise(..., criterion = pick(c("p", "MSE", "AICc", "EBIC", "PRESS")))
  )
  withr::local_pdf(NULL)
  answered <- 0
  for (seed in 1:600) {
    set.seed(seed)
    n <- pick(c(1, 2, 3, 6, 30, 30, 30))
    family <- pick(list(NULL, NULL, binomial(), poisson(), Gamma("log")))[[1]]
    d <- data.frame(
      a = awkward_column(n),
      `b c` = awkward_column(n),
      e = awkward_column(n),
      check.names = FALSE
    )
    d$y <- draw_response(family %||% gaussian(), rnorm(n))
    use <- function(result) {
      capture.output(print(result))
      if (is_selection(result)) {
        plot(result)
        vs_audit(result)
        vs_model(result)
      }
      TRUE
    }
    # `vs_model()` refits the model, and a refit that disagrees with the search is an error.
    outcome <- tryCatch(
      quietly(use(pick(calls)[[1]](pick(formulas)[[1]], d, family = family))),
      error = identity
    )
    is_refusal <- inherits(outcome, "varselr_error") && !inherits(outcome, "varselr_error_internal")
    expect_true(isTRUE(outcome) || is_refusal, info = paste(seed, outcome))
    answered <- answered + isTRUE(outcome)
  }
  expect_gt(answered, 400)
})
