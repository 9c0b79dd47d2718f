for (package in c("survival", "lme4", "nlme", "mgcv", "fixest", "survey")) {
  skip_if_not_installed(package)
}

refit_data <- function() {
  d <- small_data(3, 160)
  transform(
    d,
    id = gl(16, 10),
    y = y + rep(rnorm(16), each = 10),
    time = rexp(160, exp(a)),
    event = rbinom(160, 1, 0.8),
    w = runif(160, 1, 3)
  )
}

test_that("survreg() gives the path of step()", {
  d <- refit_data()
  full <- do.call(survival::survreg, list(survival::Surv(time, event) ~ a * b + c + f, data = d))
  theirs <- step(full, trace = 0)
  expect_equal(vs_step(full, trace = 0)$anova, theirs$anova, ignore_attr = TRUE)
  expect_equal(
    capture.output(own <- vs_step(full, test = "Chisq")),
    capture.output(own <- step(full, test = "Chisq"))
  )
  path <- vs_backward(full)
  expect_equal(moves_of(path), moves_of(theirs))
  expect_equal(coef(path), coef(theirs))
  expect_equal(predict(path, d[1:3, ]), predict(theirs, d[1:3, ]))
  expect_equal(vs_audit(path)$kept, c("a", "b", "c", "f", "a:b") %in% labels(terms(theirs)))
  expect_setequal(vs_terms(vs_forward(path)), vs_terms(path))
  expect_error(vs_backward(full, criterion = "Cp"), "no criterion Cp")
  expect_error(vs_lasso(full), class = "varselr_error_unsupported")
  expect_error(vs_cv(path), class = "varselr_error_unsupported")
  expect_equal(vs_vif(full)$vif, vs_vif(full)$se_factor^(2 * c(1, 1, 1, 3, 1)))
})

test_that("each class is scored by its own maximum likelihood, and keeps its structure", {
  d <- refit_data()
  design <- survey::svydesign(~id, weights = ~w, data = d)
  cases <- list(
    list(lme4::lmer(y ~ a + b + c + z + (1 | id), d), function(fit) AIC(lme4::refitML(fit))),
    list(nlme::lme(y ~ a + b + c + z, d, ~ 1 | id), function(fit) {
      AIC(nlme::lme(formula(fit), d, ~ 1 | id, method = "ML"))
    }),
    list(lme4::glmer(y > 1 ~ a + b + c + z + (1 | id), d, binomial), AIC),
    list(mgcv::gam(y ~ s(a) + b + s(c) + z, data = d), function(fit) extractAIC(fit)[[2]]),
    list(fixest::feols(y ~ a + b + c + z | id, d), AIC),
    list(survey::svyglm(y ~ a + b + c + z, design), function(fit) extractAIC(fit)[[2]])
  )
  for (case in cases) {
    name <- class(case[[1]])[[1]]
    path <- quietly(vs_backward(case[[1]]))
    fit <- vs_model(unserialize(serialize(path, NULL)))
    expect_equal(class(fit), class(case[[1]]), ignore_attr = TRUE)
    expect_equal(
      path$value[c(1, nrow(path))],
      c(case[[2]](case[[1]]), case[[2]](fit)),
      tolerance = 1e-6,
      info = name
    )
    expect_true("b" %in% vs_terms(path), info = name)
    expect_equal(
      fixed_coefficients(quietly(vs_step(case[[1]], trace = 0))),
      coef(path),
      info = name
    )
    expect_equal(nrow(vs_vif(case[[1]])), 4)
  }
  expect_equal(vs_vif(cases[[1]][[1]])$vif, unname(car::vif(cases[[1]][[1]])))
  grown <- vs_step(lme4::lmer(y ~ 1 + (1 | id), d), ~ . + a + b + z, trace = 0)
  expect_equal(names(lme4::fixef(grown)), c("(Intercept)", "a", "b"))
})

test_that("rows are fixed once, and a failed candidate is shown", {
  d <- refit_data()
  d$z[1:30] <- NA
  full <- lme4::lmer(y ~ a + b + z + (1 | id), d)
  expect_message(path <- vs_backward(full, criterion = "BIC"), "30 of 160")
  expect_equal(nobs(vs_model(path)), 130)
  picky <- function(formula, data) {
    stopifnot("It needs c." = "c" %in% all.vars(formula))
    structure(replace(lm(formula, data), "call", list(match.call())), class = c("picky", "lm"))
  }
  expect_warning(
    path <- vs_backward(picky(y ~ a + c + g, d)),
    "It needs c",
    class = "varselr_warning_candidate"
  )
  expect_match(na.omit(vs_candidates(path)$error), "It needs c")
  expect_match(vs_audit(path)$reason[[2]], "It needs c")
  expect_output(print(path), "Could not score")
  d$y <- rev(d$y)
  expect_error(quietly(vs_backward(full)), class = "varselr_error_stale_data")
})

test_that("workers give the same path", {
  skip_on_cran()
  d <- refit_data()
  full <- lme4::lmer(y ~ a + b + c + z + (1 | id), d)
  expected <- vs_backward(full)
  old <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(old))
  expect_equal(as.data.frame(vs_backward(full)), as.data.frame(expected))
})

test_that("vs_step() prints Rao's test as step() does", {
  full <- glm(carb ~ wt + hp + factor(gear), poisson, mtcars, control = list(epsilon = 1e-14))
  expect_equal(
    capture.output(own <- vs_step(full, test = "Rao")),
    capture.output(own <- step(full, test = "Rao"))
  )
  expect_error(vs_step(lm(mpg ~ wt, mtcars), test = "Rao"), "no Rao test")
})

test_that("a saved selection holds no other column or variable", {
  select <- function(fit) {
    secret <- "in the frame"
    d <- transform(refit_data(), name = "in the data")
    vs_backward(eval(fit))
  }
  fits <- alist(
    survey::svyglm(y ~ a + z, survey::svydesign(~id, weights = ~w, data = d)),
    do.call(lme4::lmer, list(y ~ a + z + (1 | id), data = d))
  )
  for (fit in fits) {
    expect_length(grepRaw("in the (frame|data)", serialize(quietly(select(fit)), NULL)), 0)
  }
})

test_that("a fit made in a function is searched, and keeps its own tests", {
  fitters <- list(
    function(rows) fixest::feols(y ~ a + b | f, rows, cluster = ~id),
    function(rows) nlme::lme(y ~ a + b, rows, ~ 1 | id),
    function(rows) nlme::gls(y ~ a + b, rows),
    function(rows) mgcv::gam(y ~ a + b, data = rows),
    function(rows) survey::svyglm(y ~ a + b, survey::svydesign(~id, weights = ~w, data = rows)),
    function(rows) survival::survreg(survival::Surv(time, event) ~ a + b, rows)
  )
  for (fitter in fitters) {
    fit <- fitter(refit_data())
    chosen <- vs_backward(fit, include = ~.)
    own <- summary(fit)
    table <- own$coeftable %||% own$tTable %||% own$p.table %||% own[["table"]] %||% coef(own)
    found <- tidy(chosen)
    expect_equal(
      log(found$p.value),
      unname(log(table[found$term, ncol(table)])),
      tolerance = 1e-6,
      info = class(fit)[[1]]
    )
    expect_equal(glance(chosen)$aic, chosen$value)
    expect_no_error(anova(chosen))
  }
  expect_error(vs_backward(fixest::feols(mpg ~ hp | cyl | wt ~ disp, mtcars)), "instruments")
  expect_equal(vs_vif(fixest::feols(mpg ~ hp + i(gear) | cyl, mtcars))$df, 1:2)
})
