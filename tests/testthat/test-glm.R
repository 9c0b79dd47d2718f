all_families <- function() {
  tweedie <- if (requireNamespace("statmod", quietly = TRUE)) {
    list(statmod::tweedie(1.5, 0), statmod::tweedie(1.3, 0.5))
  }
  c(
    glm_families(),
    tweedie,
    list(
      binomial("cauchit"),
      poisson("identity"),
      Gamma("identity"),
      inverse.gaussian(),
      quasipoisson(),
      quasibinomial()
    )
  )
}

test_that("fits equal glm()'s in every family", {
  for (family in all_families()) {
    for (seed in 1:4) {
      problem <- random_problem(seed, family, n = 300)
      formula <- formula_of(problem$terms, offset = family$link %in% c("log", "logit"))
      # glm() cannot always find a valid start with these links.
      start <- if (family$link %in% c("1/mu^2", "identity", "mu^0.5")) {
        c(family$linkfun(4), numeric(ncol(model.matrix(formula, problem$data)) - 1))
      }
      fit <- quietly(portable_fit(formula, problem$data, family, weighted = TRUE, start = start))
      table <- vs_criteria(formula, problem$data, family = family, weights = w)
      info <- paste(family$family, family$link, seed)
      expect_equal(
        c(table$n_params, table$deviance),
        c(fit$rank, deviance(fit)),
        tolerance = 1e-7,
        info = info
      )
      expect_equal(
        c(table$aic_full, table$bic_full),
        c(AIC(fit), BIC(fit)),
        tolerance = 1e-7,
        info = info
      )
    }
  }
})

test_that("a pruned search makes the moves of one that fits everything", {
  ruled_out <- 0
  families <- all_families()
  for (seed in 1:230) {
    family <- families[[seed %% length(families) + 1]]
    problem <- random_problem(seed, family, n = if (seed %% 3 == 0) 70 else 400)
    search <- pick(list(vs_forward, vs_backward, vs_stepwise))[[1]]
    criterion <- pick(c("AIC", "BIC", "AICc"))
    run <- function(trace) {
      quietly(search(
        formula_of(problem$terms),
        problem$data,
        family = family,
        weights = w,
        criterion = criterion,
        trace = trace
      ))
    }
    pruned <- run(FALSE)
    capture.output(exhaustive <- run(TRUE))
    expect_equal(
      as.data.frame(pruned),
      as.data.frame(exhaustive),
      tolerance = 1e-10,
      info = paste("seed", seed)
    )
    ruled_out <- ruled_out + sum(is.na(last_stage(pruned)$considered$value))
  }
  expect_gt(ruled_out, 1000)
})

test_that("every candidate has the AIC of its own glm() fit", {
  for (family in glm_families()) {
    d <- random_problem(2, family, n = 150)$data
    first <- subset(
      vs_candidates(vs_stepwise(
        y ~ a + b + f + h + m,
        d,
        family = family,
        from = ~ a + f + m,
        criterion = "AIC"
      )),
      step == 1
    )
    oracle <- function(action, term) {
      terms <- if (action == "add") c("a", "f", "m", term) else setdiff(c("a", "f", "m"), term)
      AIC(glm(formula_of(terms), family, d))
    }
    expect_equal(first$value, unname(mapply(oracle, first$action, first$term)), tolerance = 1e-7)
  }
})

test_that("offsets are honoured", {
  formula <- Claims ~ District + Group + Age + offset(log(Holders))
  path <- vs_backward(formula, MASS::Insurance, family = poisson)
  expect_equal(round(path$deviance, 2), 51.42)
  expect_equal(
    predict(path, MASS::Insurance, type = "response"),
    fitted(glm(formula, poisson, MASS::Insurance))
  )
})

test_that("every form of binomial response is read as glm() reads it", {
  d <- transform(random_problem(1, binomial())$data, k = rbinom(length(a), 5, plogis(a)), five = 5)
  for (response in c("y", "y == 1", "factor(y)", "cbind(k, 5 - k)", "cbind(k, w - 1)")) {
    formula <- as.formula(paste(response, "~ a + f"))
    expect_equal(
      vs_criteria(formula, d, family = "binomial")$aic,
      AIC(glm(formula, binomial, d)),
      info = response
    )
  }
  expect_equal(
    vs_criteria(k / 5 ~ a, d, family = binomial, weights = five)$aic,
    AIC(glm(k / 5 ~ a, binomial, d, weights = five))
  )
  expect_error(vs_forward(k ~ a, d, family = binomial), "`k`", class = "varselr_error_data")
})

test_that("Gamma and inverse Gaussian weights are precisions", {
  problem <- random_problem(5, Gamma())
  for (family in list(Gamma("log"), inverse.gaussian("log"))) {
    path <- function(times) {
      vs_backward(
        formula_of(problem$terms),
        problem$data,
        family = family,
        weights = times * w,
        criterion = "AIC"
      )
    }
    expect_equal(path(10)[c("term", "value")], path(1)[c("term", "value")])
  }
  fit <- glm(y ~ a + f, Gamma("log"), problem$data, weights = w)
  shape <- problem$data$w * nobs(fit) / deviance(fit)
  expect_equal(
    vs_criteria(fit)$aic,
    -2 * sum(dgamma(fit$y, shape, shape / fitted(fit), log = TRUE)) + 2 * (fit$rank + 1)
  )
})

test_that("glm.nb's theta is re-estimated after each move", {
  path <- vs_backward(MASS::glm.nb(Days ~ (Eth + Sex + Lrn)^2 + Age, MASS::quine))
  expected <- MASS::glm.nb(formula(path), MASS::quine)
  expect_gt(nrow(path), 1)
  expect_equal(tail(path$value, 1), AIC(expected), tolerance = 1e-8)
  expect_equal(vs_model(path)$theta, expected$theta, tolerance = 1e-5)
})

test_that("QAIC and its BIC are scaled by the full model's dispersion", {
  fit <- glm(breaks ~ wool * tension, quasipoisson, warpbreaks)
  scaled <- deviance(fit) / summary(fit)$dispersion
  expect_equal(vs_backward(fit)$value[1], scaled + 2 * 6)
  expect_equal(vs_backward(fit, criterion = "BIC")$value[1], scaled + log(54) * 6)
  expect_output(print(vs_backward(fit)), "QAIC")
})

test_that("separation gives one warning that names the term, and the right choice", {
  d <- random_problem(3, poisson(), n = 200)$data
  d$y[d$f == "a"] <- 0
  warnings <- capture_warnings(path <- vs_backward(y ~ a + b + f + h + g, d, family = poisson()))
  expect_length(warnings, 1)
  expect_match(warnings, "by\\s+`f`\\.")
  expect_output(print(path), "Separation by: f")
  expect_equal(
    path$value,
    quietly(step(portable_fit(y ~ a + b + f + h + g, d, poisson()), trace = 0))$anova$AIC,
    tolerance = 1e-6
  )
  expect_warning(
    complete <- vs_forward(I(a > 0) ~ b + a + f, d, family = binomial()),
    "`a`",
    class = "varselr_warning_separation"
  )
  expect_equal(vs_terms(complete), "a")
  expect_no_warning(vs_backward(am ~ wt + hp, mtcars, family = binomial()))
})

test_that("a fit that ends on a boundary is reported", {
  d <- data.frame(x = 1:20, z = sin(1:20), y = c(rep(0, 6), 1, 0, 0, 1, 0, 1, 0, rep(1, 7)))
  expect_warning(
    path <- vs_backward(y ~ x + z, d, family = binomial("log")),
    class = "varselr_warning"
  )
  expect_true("x" %in% vs_terms(path))
  expect_error(
    vs_backward(y ~ 0 + z, d, family = binomial("log")),
    class = "varselr_error_invalid_start"
  )
})

test_that("what the engine lacks is an error, never another model", {
  refused <- function(family) {
    expect_error(
      vs_forward(carb ~ wt, mtcars, family = family),
      class = "varselr_error_unsupported"
    )
  }
  refused(quasi(variance = "mu^2"))
  refused(replace(poisson(), "linkfun", list(log2)))
  expect_error(
    vs_forward(carb ~ wt, mtcars, family = poisson, criterion = "Cp"),
    "QAIC",
    class = "varselr_error_argument"
  )
})

test_that("fractional weights on a 0/1 response are not rounded away", {
  fit <- quietly(glm(am ~ wt, binomial, mtcars, weights = rep(0.4, 32)))
  table <- vs_criteria(fit)
  expect_equal(c(table$aic, table$aic_full), c(deviance(fit) + 4, AIC(fit)))
})
