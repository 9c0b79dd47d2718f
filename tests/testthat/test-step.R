# Runs both functions, and compares all that they print and return.
expect_same_step <- function(fit, ..., info = NULL, tolerance = 1e-6) {
  theirs <- capture.output(expected <- quietly(step(fit, ...)))
  ours <- capture.output(actual <- quietly(vs_step(fit, ...)))
  # A departure: step() can print and return a model that it has just rejected.
  headings <- grep("^(Start|Step): ", theirs)
  if (length(headings) > nrow(expected$anova)) {
    theirs <- head(theirs, max(headings) - 2)
    anova <- expected$anova
    expected <- quietly(do.call(
      step,
      modifyList(list(fit, ...), list(steps = nrow(anova) - 1, trace = 0))
    ))
  }
  expect_same_text(ours, theirs, info)
  # A change in deviance is only as precise as the deviances are.
  on_own_scale <- function(anova) replace(anova, "Deviance", anova$Deviance + anova$`Resid. Dev`)
  expect_equal(
    on_own_scale(actual$anova),
    on_own_scale(expected$anova),
    tolerance = tolerance,
    info = info
  )
  expect_equal(actual$keep, expected$keep, tolerance = tolerance, info = info)
  expect_equal(formula(actual), formula(expected), info = info)
  expect_equal(coef(actual), coef(expected), tolerance = tolerance, info = info)
  expect_identical(class(actual), class(expected))
  expect_equal(
    quietly(vs_step(fit, ..., trace = 0))$anova,
    actual$anova,
    tolerance = 1e-9,
    info = info
  )
}

# The text must be the same, but `glm()` stops short of the optimum, which shows in last digits.
expect_same_text <- function(actual, expected, info) {
  pattern <- "-?[0-9]+\\.[0-9]+"
  if (identical(actual, expected)) {
    return(succeed())
  }
  expect_equal(gsub(pattern, "#", actual), gsub(pattern, "#", expected), info = info)
  numbers <- function(text) unlist(regmatches(text, gregexpr(pattern, text)))
  last_digit <- 10^-nchar(sub(".*\\.", "", numbers(expected)))
  is_off <- abs(as.numeric(numbers(actual)) - as.numeric(numbers(expected))) >
    pmax(1.001 * last_digit, 1e-6)
  expect_equal(numbers(actual)[is_off], numbers(expected)[is_off], info = info)
}

random_step_arguments <- function(terms, offset, family) {
  mains <- grep(":", terms, invert = TRUE, value = TRUE)
  start <- pick(list(terms, NULL, pick(mains, 2)))[[1]]
  upper <- reformulate(terms)
  lower <- reformulate(c("1", head(intersect(start, mains), pick(0:1))))
  scope <- pick(list(
    upper,
    list(lower = lower, upper = upper),
    paste("~ . +", paste(terms, collapse = " + ")),
    if (length(start) > 0) list(lower = lower)
  ))[[1]]
  arguments <- list(
    scope = scope,
    direction = if (coin()) pick(c("both", "backward", "forward")),
    k = if (coin(0.4)) pick(c(1, 3, 4.5)),
    scale = if (coin(0.2)) pick(c(0.8, 1.5)),
    steps = if (coin(0.2)) pick(0:3),
    test = if (coin(0.15)) pick(c("F", "Chisq"))
  )
  list(
    start = formula_of(start, offset, env = globalenv()),
    arguments = Filter(Negate(is.null), arguments)
  )
}

test_that("vs_step() equals step() on random linear models", {
  for (seed in seeds(150)) {
    problem <- random_problem(seed, aliased = FALSE)
    call <- random_step_arguments(problem$terms, coin(0.3))
    fit <- portable_fit(call$start, problem$data, weighted = coin())
    do.call(
      expect_same_step,
      c(list(fit, info = paste("seed", seed), tolerance = 1e-9), call$arguments)
    )
  }
})

test_that("vs_step() equals step() on random GLMs", {
  families <- glm_families()
  for (seed in seeds(165)) {
    family <- families[[seed %% length(families) + 1]]
    problem <- random_problem(seed, family, aliased = FALSE, n = 200)
    call <- random_step_arguments(problem$terms, coin(0.3) && family$link != "inverse")
    fit <- portable_fit(call$start, problem$data, family, weighted = coin())
    do.call(
      expect_same_step,
      c(list(fit, info = paste(seed, family$family, family$link)), call$arguments)
    )
  }
})

test_that("vs_step() equals step() on the data sets that R's help uses for it", {
  expect_same_step(lm(Fertility ~ ., swiss))
  quine <- aov(log(Days + 2.5) ~ .^4, MASS::quine)
  smaller <- update(quine, . ~ . - Eth:Sex:Age:Lrn)
  expect_same_step(smaller, scope = list(upper = ~ Eth * Sex * Age * Lrn, lower = ~1))
  cpus <- MASS::cpus
  cpus[2:7] <- lapply(cpus[2:7], function(x) cut(x, unique(quantile(x)), include.lowest = TRUE))
  expect_same_step(portable_fit(log10(perf) ~ ., cpus[2:8]))
  births <- transform(MASS::birthwt, race = factor(race), ptd = ptl > 0, ftv = factor(pmin(ftv, 2)))
  logistic <- portable_fit(low ~ age + lwt + race + smoke + ptd + ht + ui + ftv, births, binomial())
  expect_same_step(logistic)
  expect_same_step(logistic, scope = ~ .^2 + I(scale(age)^2) + I(scale(lwt)^2), tolerance = 1e-5)
  expect_same_step(MASS::glm.nb(Days ~ .^2, MASS::quine), tolerance = 1e-5)
})

test_that("keep, aliased terms, an offset argument and missing margins behave as in step()", {
  d <- transform(small_data(), s = a + b)
  expect_same_step(portable_fit(y ~ a + b + c + z, d), keep = function(fit, aic) {
    list(aic = aic, coef = coef(fit))
  })
  expect_same_step(portable_fit(y ~ a + b + s + z, d), direction = "backward")
  expect_same_step(
    portable_fit(y ~ a + b + c + f, d, offset = quote(z), subset = quote(c > -1)),
    scope = ~ . + I(a^2)
  )
  expect_same_step(portable_fit(y ~ b + a:c, d), scope = ~ a * c + b)
  expect_same_step(portable_fit(
    cbind(ncases, ncontrols) ~ agegp + tobgp * alcgp,
    esoph,
    binomial()
  ))
  expect_same_step(
    portable_fit(Freq ~ Hair * Eye * Sex, as.data.frame(HairEyeColor), poisson()),
    k = 3,
    steps = 0
  )
})

test_that("the returned model has the call that step() gives it", {
  fit <- lm(mpg ~ wt + drat + qsec, data = mtcars, weights = cyl)
  expect_equal(vs_step(fit, trace = 0), step(fit, trace = 0))
  fit <- glm(carb ~ hp + drat + wt, poisson, mtcars)
  expect_equal(vs_step(fit, trace = 0), step(fit, trace = 0))
})

test_that("a constant logical stands in for a missing intercept, as in step()", {
  d <- transform(small_data(), flag = FALSE)
  fit <- do.call(lm, list(y ~ 0 + flag + a + z, d))
  expect_equal(coef(vs_step(fit, trace = 0)), coef(step(fit, trace = 0)))
})
