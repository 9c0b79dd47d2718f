test_that("paths equal step()'s on random problems", {
  for (seed in seeds(200)) {
    problem <- random_problem(seed)
    d <- problem$data
    weighted <- coin()
    offset <- coin(0.3)
    k <- pick(c(2, 2, 4))
    direction <- pick(c("forward", "backward", "both"))
    full <- formula_of(problem$terms, offset)
    start <- if (direction == "backward") full else formula_of(NULL, offset)
    expected <- step(
      portable_fit(start, d, weighted = weighted),
      full,
      direction = direction,
      k = k,
      trace = 0
    )
    search <- list(forward = vs_forward, backward = vs_backward, both = vs_stepwise)[[direction]]
    path <- search(full, d, k = k, weights = if (weighted) w)
    expect_equal(path$value, expected$anova$AIC, tolerance = 1e-9, info = paste("seed", seed))
    expect_equal(
      path$rss,
      expected$anova$`Resid. Dev`,
      tolerance = 1e-9,
      info = paste("seed", seed)
    )
    # Between aliased terms that tie, step() is decided by rounding.
    if (!any(c("s", "m") %in% problem$terms)) {
      expect_equal(moves_of(path), moves_of(expected), info = paste("seed", seed))
    }
  }
})

test_that("every candidate has the criterion of its own lm() fit", {
  for (seed in seeds(70)) {
    problem <- random_problem(seed)
    d <- problem$data
    intercept <- coin(0.7)
    criterion <- c("AIC", "BIC", "Cp", "PRESS", "AICc", "EBIC", "adjR2")[seed %% 7 + 1]
    full <- lm(formula_of(problem$terms, intercept = intercept), d, weights = w)
    labels <- attr(full$terms, "term.labels")
    path <- if (seed %% 2 == 0) {
      vs_stepwise(full, criterion = criterion)
    } else {
      vs_forward(full, criterion = criterion)
    }
    oracle <- function(terms) {
      fit <- lm(formula_of(terms, intercept = intercept), d, weights = w)
      lm_criterion(fit, criterion, sigma(full)^2, length(labels))
    }
    expected <- vapply(
      candidate_models(path, if (seed %% 2 == 0) labels else character()),
      oracle,
      1
    )
    expect_equal(vs_candidates(path)$value, expected, tolerance = 1e-8, info = paste("seed", seed))
  }
})

test_that("each model is scored with the factor coding of its own formula", {
  d <- small_data(n = 80)
  d$y <- d$y + 3
  formulas <- list(
    y ~ 0 + f + g + a,
    y ~ a:f + a:g,
    y ~ a:b + a:f + c,
    y ~ f / g + a,
    y ~ 0 + a + a:f + g,
    y ~ f:g + f:a + b
  )
  for (formula in formulas) {
    terms <- terms(formula)
    labels <- attr(terms, "term.labels")
    for (criterion in c("AIC", "PRESS")) {
      for (start in list(labels, character())) {
        path <- vs_stepwise(formula, d, from = start, criterion = criterion)
        fit <- function(model) lm(formula_of(model, intercept = attr(terms, "intercept") == 1), d)
        expected <- vapply(
          candidate_models(path, start),
          function(model) lm_criterion(fit(model), criterion),
          1
        )
        expect_equal(vs_candidates(path)$value, expected, info = deparse(formula))
        expect_equal(deviance(vs_model(path)), tail(path$rss, 1))
      }
    }
  }
})

test_that("include, exclude and from respect the hierarchy", {
  d <- small_data()
  expect_setequal(vs_terms(vs_backward(y ~ a + c * z, d, include = "z:c")), c("a", "c", "z", "c:z"))
  expect_equal(vs_terms(vs_forward(y ~ a * b + c, d, exclude = ~b, include = ~c)), c("c", "a"))
  expect_equal(vs_forward(y ~ a * b + c, d, from = ~ a:b)$n_params[1], 4)
  expect_error(
    vs_forward(y ~ a + b, d, include = "aa"),
    "Did you mean `a`",
    class = "varselr_error_unknown_term"
  )
  expect_error(
    vs_forward(y ~ a * b, d, include = "a:b", exclude = "a"),
    "both",
    class = "varselr_error_argument"
  )
})

test_that("max_terms, target and min_improvement stop a search where they should", {
  free <- vs_forward(mpg ~ ., mtcars)
  expect_equal(vs_terms(vs_forward(mpg ~ ., mtcars, max_terms = 2)), free$term[2:3])
  expect_length(vs_terms(vs_backward(mpg ~ ., mtcars, max_terms = 1)), 1)
  expect_equal(nrow(vs_forward(mpg ~ ., mtcars, target = free$value[2] + 1e-6)), 2)
  expect_equal(vs_forward(mpg ~ ., mtcars, min_improvement = 1)$term, free$term[1:3])
  lenient <- vs_backward(mpg ~ ., mtcars, criterion = "adjR2", target = 0.8)
  expect_gte(tail(lenient$value, 1), 0.8)
  expect_lt(max(subset(vs_candidates(lenient), step == nrow(lenient))$value), 0.8)
  costly <- vs_backward(mpg ~ ., mtcars, min_improvement = 3)
  expect_true(all(diff(costly$value) < 3))
  expect_gte(
    min(subset(vs_candidates(costly), step == nrow(costly))$value) - tail(costly$value, 1),
    3
  )
})

test_that("the alternating rule adds only when no drop pays", {
  set.seed(3)
  d <- data.frame(a = rnorm(60), b = rnorm(60), c = rnorm(60))
  d$proxy <- d$a + d$b + rnorm(60, 0, 0.5)
  d$y <- d$a + d$b + 0.3 * d$c + rnorm(60, 0, 0.3)
  path <- vs_stepwise(y ~ ., d, rule = "alternate", criterion = "BIC")
  expect_equal(path$term[path$action == "drop"], "proxy")
  drops <- subset(vs_candidates(path), action == "drop" & step %in% path$step[path$action == "add"])
  expect_true(all(drops$value > path$value[drops$step]))
})

test_that("a wide search stops by default, and what cannot run says why", {
  set.seed(1)
  d <- data.frame(y = rnorm(20), matrix(rnorm(800), 20))
  expect_message(path <- vs_forward(y ~ ., d), "max_terms", class = "varselr_message_max_terms")
  expect_equal(max(path$n_params), 7)
  expected <- step(
    portable_fit(y ~ 1, d),
    formula(terms(y ~ ., data = d)),
    direction = "forward",
    steps = 6,
    trace = 0
  )
  expect_equal(path$value, expected$anova$AIC)
  expect_error(vs_backward(y ~ ., d), class = "varselr_error_saturated")
  expect_error(
    vs_forward(y ~ ., d, criterion = "Cp"),
    "sigma2",
    class = "varselr_error_no_variance"
  )
  expect_gt(nrow(quietly(vs_forward(y ~ ., d, criterion = "Cp", sigma2 = 1))), 1)
})

test_that("a backward search gets past several terms that each make PRESS infinite", {
  d <- transform(small_data(), only7 = seq_len(40) == 7, only9 = seq_len(40) == 9)
  path <- vs_backward(y ~ a + b + only7 + only9, d, criterion = "PRESS")
  expect_equal(vs_terms(path), c("a", "b"))
  expect_output(print(path), "leverage 1")
})

test_that("a selection feeds the next search, and its include holds", {
  first <- vs_backward(mpg ~ ., mtcars, include = "drat")
  second <- vs_backward(first, criterion = "BIC")
  direct <- vs_backward(formula(first), mtcars, criterion = "BIC", include = "drat")
  expect_equal(as.data.frame(second), as.data.frame(direct))
  expect_error(vs_backward(first, mtcars), class = "varselr_error_argument")
})
