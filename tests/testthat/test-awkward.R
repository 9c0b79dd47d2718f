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

awkward_problem <- function(seed) {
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
  formulas <- list(y ~ ., y ~ .^2, y ~ 0 + ., y ~ a * `b c` + e, y ~ a / e, y ~ 1)
  list(formula = pick(formulas)[[1]], data = d, family = family)
}

# Each of `calls` takes a problem. It must return `TRUE`, or refuse with an error of ours.
expect_answers <- function(calls, seeds, at_least) {
  withr::local_pdf(NULL)
  answered <- 0
  for (seed in seeds) {
    problem <- awkward_problem(seed)
    outcome <- tryCatch(quietly(pick(calls)[[1]](problem)), error = identity)
    faults <- c("varselr_error_internal", "varselr_error_refit")
    is_refusal <- inherits(outcome, "varselr_error") && !inherits(outcome, faults)
    expect_true(isTRUE(outcome) || is_refusal, info = paste(seed, toString(outcome)))
    answered <- answered + isTRUE(outcome)
  }
  expect_gt(answered / length(seeds), at_least)
}

apply_to <- function(problem, call, ...) {
  call(problem$formula, problem$data, family = problem$family, ...)
}

shown <- function(result) {
  capture.output(print(result))
  if (!inherits(result, c("vs_criteria", "vs_condition"))) {
    plot(result)
  }
  result
}

test_that("awkward input gives a model that R agrees with, or a classed error", {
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
  use <- function(problem) {
    result <- shown(apply_to(problem, pick(calls)[[1]]))
    if (!is_selection(result)) {
      return(TRUE)
    }
    vs_audit(result)
    tidy(result)
    glance(result)
    if (inherits(result, "vs_path")) {
      vs_candidates(result)
    }
    fit <- vs_model(result)
    predicted <- predict(result, type = "response")
    inherits(result, "vs_penalized") ||
      all.equal(predicted, predict(fit, type = "response"), tolerance = 1e-5)
  }
  expect_answers(list(use), 1:600, 0.66)
})

test_that("awkward selections are resampled, or refused with a classed error", {
  select <- function(problem) {
    apply_to(problem, pick(list(vs_forward, vs_backward, vs_best, vs_screen, vs_lasso))[[1]])
  }
  is_share <- function(x) all(x >= 0 & x <= 1)
  calls <- list(
    function(problem) sum(shown(vs_cv(chosen <- select(problem), 3))$n) == nobs(chosen),
    function(problem) is_share(shown(vs_stability(select(problem), 4))$frequency),
    function(problem) is_share(shown(vs_infer(select(problem), 3))$p_value),
    function(problem) {
      ranked <- shown(vs_importance(select(problem), method = "permutation", times = 2))
      is_share(ranked$share) && is.character(vs_terms(vs_top(ranked)))
    }
  )
  expect_answers(calls, 1001:1300, 0.35)
})

test_that("awkward input to the other exports gives R's answer, or a classed error", {
  step_fit <- function(problem) {
    fit <- try(portable_fit(problem$formula, problem$data, problem$family), silent = TRUE)
    stepped <- vs_step(fit, trace = 0)
    all.equal(deviance(stepped), utils::tail(stepped$anova$`Resid. Dev`, 1), tolerance = 1e-4)
  }
  compress <- function(problem) {
    d <- problem$data
    compressed <- vs_compress(problem$formula, split(d, sample(3, nrow(d), TRUE)))
    columns <- c("n", "n_params", "rss")
    all.equal(vs_criteria(compressed)[columns], vs_criteria(problem$formula, d)[columns], 1e-6)
  }
  normalize <- function(problem) {
    y <- problem$data$y
    scaled <- vs_normalize(problem$data)
    expected <- if (length(unique(y)) > 1) c(scale(y)) else 0 * y
    all.equal(scaled$y, expected) && all.equal(predict(scaled, problem$data), scaled[])
  }
  metrics <- function(problem) {
    d <- problem$data
    vs_metrics(d$y, d$a)$n == sum(!is.na(d$a))
  }
  expect_answers(list(step_fit, compress, normalize, metrics), 2001:2400, 0.6)
})
