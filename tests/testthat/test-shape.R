portfolio <- function(seed, n = 20000) {
  set.seed(seed)
  d <- data.frame(
    age = sample(18:90, n, TRUE),
    power = rlnorm(n, 4, 0.4),
    zone = factor(sample(40, n, TRUE)),
    fuel = sample(c("a", "b"), n, TRUE),
    noise = rnorm(n),
    years = runif(n, 0.2, 1)
  )
  d$truth <- 0.7 *
    (d$age < 30) +
    0.4 * (d$age >= 70) +
    0.5 * (d$power >= 80) +
    0.6 * (as.integer(d$zone) %% 2)
  transform(d, y = rpois(n, years * exp(truth - 1.5)))
}

claims <- y ~ age + power + zone + fuel + noise + offset(log(years))

breaks_of <- function(shaped, label) eval(final_problem(shaped)$terms$variables[[label]][[3]])

test_that("steps and groups are recovered, in every kind of model", {
  d <- portfolio(1)
  d$amount <- rgamma(nrow(d), 2, exp(-d$truth))
  d$time <- rexp(nrow(d), exp(d$truth))
  right <- ~ age + power + zone + fuel + noise
  found <- list(
    vs_shape(claims, d, family = poisson()),
    vs_shape(update(right, log(amount) ~ .), d, weights = years),
    vs_shape(update(right, amount ~ .), d, family = Gamma("log")),
    vs_shape(update(right, amount ~ .), d, family = Gamma()),
    vs_shape(update(right, time < 0.4 ~ .), d, family = binomial()),
    vs_shape(update(right, survival::Surv(time, time < 2) ~ .), d)
  )
  for (shaped in found) {
    expect_equal(vs_terms(shaped), c("age", "power", "zone"))
    ages <- breaks_of(shaped, "age")
    expect_true(30 %in% ages && any(abs(ages - 70) <= 1) && 80 %in% breaks_of(shaped, "power"))
    expect_equal(shaped$df[[3]], 1)
    expect_lt(sum(shaped$df), 10)
    groups <- final_problem(shaped)$terms$scope$zone_groups
    expect_true(all(vapply(groups, function(own) length(unique(as.integer(own) %% 2)), 1) == 1))
  }
  fit <- vs_model(found[[1]])
  expect_equal(predict(found[[1]], d[1:50, ]), predict(fit, d[1:50, ]))
  expect_equal(found[[1]]$gain[1:3], drop1(fit)$Deviance[-1] - deviance(fit), tolerance = 1e-6)
  expect_equal(deviance(glm(formula(found[[1]]), poisson, d)), deviance(fit))
})

test_that("noise earns almost nothing", {
  kept <- 0
  for (seed in seeds(20)) {
    set.seed(seed)
    d <- data.frame(
      matrix(rnorm(3000 * 6), 3000),
      f = factor(sample(500, 3000, TRUE)),
      g = gl(6, 500)
    )
    family <- list(gaussian(), poisson(), binomial(), Gamma("log"))[[1 + seed %% 4]]
    d$y <- draw_response(family, rep(-3, 3000))
    kept <- kept +
      sum(vs_shape(y ~ ., d, family = family, form = c(X1 = "curves", X2 = "curves"))$kept)
  }
  expect_lte(kept, 5)
})

test_that("curves are recovered", {
  set.seed(1)
  d <- data.frame(a = runif(2000, 1, 20), b = rnorm(2000), c = runif(2000, 0, 7), z = rnorm(2000))
  truth <- with(d, log(a) + b + sin(1.5 * c))
  d$y <- truth + rnorm(2000, 0, 0.5)
  shaped <- vs_shape(y ~ ., d, form = "curves")
  expect_equal(shaped$form, c("polynomial", "line", "spline", "none"))
  expect_lt(sd(fitted(shaped) - truth), 0.07)
  expect_true(all(is.finite(predict(shaped, data.frame(a = c(-5, NA), b = 9, c = 99)))))
  nodes <- vs_shape(
    survival::Surv(rfstime, status) ~ age + size + nodes + pgr + er + hormon,
    survival::gbsg,
    form = "curves"
  )
  expect_equal(nodes$form[[3]], "polynomial")
})

test_that("signs make effects monotone, and no band is too light", {
  for (seed in seeds(5)) {
    d <- portfolio(seed, 4000)
    d$grade <- cut(d$age, 6, ordered_result = TRUE)
    form <- c("bands", "curves")[[1 + seed %% 2]]
    shaped <- vs_shape(
      y ~ age + power + grade + offset(log(years)),
      d,
      family = poisson(),
      form = form,
      signs = c(age = "-", power = "+", grade = "+"),
      min_share = 0.1
    )
    effects <- split(vs_effects(shaped), vs_effects(shaped)$term)
    expect_false(
      is.unsorted(-effects$age$effect) ||
        is.unsorted(effects$power$effect) ||
        is.unsorted(effects$grade$effect)
    )
    if (form == "bands") expect_gte(min(vs_effects(shaped)$weight), 0.1 * sum(d$years))
  }
  expect_error(vs_shape(claims, d, family = poisson(), signs = c(zone = "+")), "monotone")
})

test_that("messy columns lose no rows, and predict in a new process", {
  set.seed(2)
  n <- 3000
  names <- c("it's", "say \"hi\"", "a\\b`", "stop('x')", "{n}", "")
  d <- data.frame(
    spike = rexp(n) * rbinom(n, 1, 0.3),
    day = as.Date("2020-01-01") + sample(1400, n, TRUE),
    same = 1,
    text = sample(names, n, TRUE),
    gappy = rnorm(n),
    few = rnorm(n),
    empty = NA,
    m = I(matrix(rnorm(2 * n), n))
  )
  d$y <- (d$spike > 0) +
    (d$day >= "2022-01-01") +
    d$text %in% names[1:3] +
    (d$few > 0) +
    d$m[, 1] +
    rnorm(n, 0, 0.5)
  d$gappy[d$y > 3 & runif(n) < 0.6] <- NA
  d$few[1:3] <- d$text[4:5] <- NA
  shaped <- quietly(vs_shape(y ~ ., d))
  expect_equal(nobs(shaped), n)
  expect_equal(shaped$form[match(c("m", "same", "empty"), shaped$term)], c("given", "none", "none"))
  expect_lte(breaks_of(shaped, "spike")[[1]], min(d$spike[d$spike > 0]))
  expect_true(as.Date("2022-01-01") %in% breaks_of(shaped, "day"))
  expect_true("missing" %in% vs_effects(shaped)$level)
  new <- transform(
    d[1:4, ],
    spike = c(-1, 1e9, 0, NA),
    text = c("new", NA, names[1:2]),
    day = day + 1e4
  )
  expected <- predict(shaped, new)
  expect_false(anyNA(expected))
  expect_equal(predict(lm(as.formula(deparse1(formula(shaped))), d), new), expected)
  expect_equal(nrow(quietly(vs_cv(shaped, 3))), 3)
  skip_on_cran()
  expect_equal(
    callr::r(
      function(shaped, new) {
        loadNamespace("varselr")
        predict(shaped, new)
      },
      list(shaped, new)
    ),
    expected
  )
})

test_that("a shaped chain is learnt again in each sample", {
  d <- portfolio(3, 6000)
  d$y <- rpois(6000, d$years * exp(d$truth - 1 + (d$age < 30) * (d$power >= 80)))
  select <- function(rows) {
    vs_shape(claims, rows, family = poisson()) |>
      vs_interactions() |>
      vs_stepwise(criterion = "BIC")
  }
  tariff <- select(d)
  expect_setequal(vs_terms(tariff), c("age", "power", "zone", "age:power"))
  expect_equal(vs_audit(tariff)$term[!vs_audit(tariff)$kept], c("fuel", "noise"))
  folds <- rep_len(1:3, 6000)
  expect_equal(
    predict(vs_cv(tariff, folds))[folds == 2],
    predict(select(d[folds != 2, ]), d[folds == 2, ], type = "response"),
    tolerance = 1e-6
  )
  stability <- vs_stability(tariff, 4)
  expect_setequal(head(stability$term, 4), vs_terms(tariff))
  expect_true(all(is.na(coef(stability)$median)))
  expect_setequal(with(vs_infer(tariff, 4), term[p_value < 0.01]), vs_terms(tariff))
  expect_equal(max(vs_size(tariff, 3, rule = "min")$n_terms), 4)
})

test_that("score tests of pairs equal Rao's and F tests", {
  for (seed in seeds(10)) {
    family <- list(poisson(), binomial())[[1 + seed %% 2]]
    d <- random_problem(seed, family, n = 400)$data
    fit <- glm(
      y ~ a + f + g + poly(c, 2) + offset(o),
      family,
      d,
      weights = w,
      control = list(epsilon = 1e-13)
    )
    found <- quietly(vs_interactions(vs_backward(fit, include = ~., criterion = "AIC")))
    rao <- function(term) anova(fit, update(fit, paste("~ . +", term)), test = "Rao")[2, ]
    theirs <- do.call(rbind, quietly(lapply(found$term, rao)))
    expect_equal(found$df, theirs$Df)
    ratios <- found$statistic / theirs$Rao
    expect_equal(
      ratios,
      rep(
        if (ratios[[1]] > 0.99) {
          1
        } else {
          1 / summary(update(fit, family = paste0("quasi", family$family)))$dispersion
        },
        6
      ),
      tolerance = 1e-5,
      info = paste(seed)
    )
  }
  chosen <- vs_forward(mpg ~ wt + hp + qsec, mtcars, k = 0)
  expect_equal(vs_interactions(chosen)$term[[1]], "wt:hp")
  expect_equal(sum(vs_interactions(chosen, n = 0)$kept), 0)
  expect_false("wt:hp" %in% vs_interactions(chosen, exclude = "hp:wt")$term)
  expect_true("hp:qsec" %in% vs_terms(vs_interactions(chosen, include = "qsec:hp")))
  expect_equal(nrow(vs_interactions(vs_forward(mpg ~ wt, mtcars))), 0)
})

test_that("effects multiply to the predictions, with the intervals of a releveled fit", {
  d <- MASS::Insurance
  chosen <- vs_backward(
    Claims ~ District + Group * Age + offset(log(Holders)),
    d,
    family = poisson(),
    include = ~.
  )
  effects <- quietly(vs_effects(chosen))
  of <- function(term, levels) with(effects[effects$term == term, ], effect[match(levels, level)])
  rates <- effects$base[[1]] *
    of("District", d$District) *
    of("Group", d$Group) *
    of("Age", d$Age) *
    of("Group:Age", paste(d$Group, ":", d$Age))
  expect_equal(rates * d$Holders, unname(fitted(chosen)))
  age <- vs_effects(vs_backward(Claims ~ Age + offset(log(Holders)), d, family = poisson()))
  fit <- glm(
    Claims ~ relevel(factor(Age, ordered = FALSE), ">35") + offset(log(Holders)),
    poisson,
    d
  )
  expect_equal(
    cbind(age$lower, age$upper)[1:3, ],
    unname(exp(confint.default(fit))[-1, ]),
    tolerance = 1e-6
  )
  expect_equal(age$weight, c(rowsum(d$Holders, d$Age)))
  expect_equal(age$observed, c(rowsum(d$Claims, d$Age)) / age$weight)
  curve <- vs_effects(vs_forward(mpg ~ log(cyl), mtcars))
  expect_equal(curve$effect, coef(lm(mpg ~ log(cyl), mtcars))[[2]] * log(c(4, 6, 8) / 8))
  expect_true(all(is.na(vs_effects(vs_ridge(mpg ~ wt + factor(am), mtcars))$lower)))
  expect_equal(nrow(vs_effects(vs_forward(mpg ~ wt, mtcars, max_terms = 0))), 0)
})

test_that("signs rule out coefficients in searches and the lasso", {
  for (seed in seeds(20)) {
    family <- list(gaussian(), binomial())[[1 + seed %% 2]]
    d <- random_problem(seed, family)$data
    signs <- setNames(sample(c("+", "-"), 3, TRUE), c("a", "b", "e"))
    for (search in list(vs_forward, vs_backward, vs_stepwise, function(...) {
      vs_lasso(..., lambda = 0.005)
    })) {
      found <- quietly(search(y ~ a + b + e + i + f, d, family = family, signs = signs))
      expect_true(
        all(coef(found)[names(signs)] * ifelse(signs == "+", 1, -1) >= 0, na.rm = TRUE),
        info = paste(seed)
      )
    }
  }
  for (search in list(vs_forward, vs_backward)) {
    audit <- vs_audit(search(mpg ~ wt + qsec, mtcars, signs = c(wt = "+")))
    expect_equal(audit$kept, c(FALSE, TRUE))
    expect_match(audit$reason[[1]], "wrong sign")
  }
  x <- as.matrix(mtcars[-1])
  theirs <- glmnet::glmnet(
    x,
    mtcars$mpg,
    lambda = 0.3,
    lower.limits = ifelse(colnames(x) == "wt", 0, -Inf),
    control = list(thresh = 1e-14)
  )
  expect_equal(
    coef(vs_lasso(mpg ~ ., mtcars, lambda = 0.3, signs = c(wt = "+"))),
    drop(as.matrix(coef(theirs))),
    tolerance = 1e-4
  )
  expect_error(
    vs_forward(mpg ~ factor(cyl), mtcars, signs = c(`factor(cyl)` = "+")),
    "several coefficients"
  )
})

test_that("an unseen level is an error, or the most frequent one", {
  chosen <- vs_forward(mpg ~ factor(cyl), mtcars)
  expect_error(predict(chosen, data.frame(cyl = 5)), "\"5\"")
  expect_equal(
    predict(chosen, data.frame(cyl = 5), unseen = "base"),
    predict(chosen, data.frame(cyl = 8))
  )
})

test_that("a code is one level however it is stored, and a group of gaps can be refitted", {
  d <- transform(small_data(1, 200), sum = c(100000L, 200000L)[1 + (a > 0)])
  shaped <- vs_shape(y ~ factor(sum), d)
  expect_equal(
    unname(predict(shaped, data.frame(sum = c(1e5, 2e5)))),
    c(tapply(d$y, d$sum, mean)),
    ignore_attr = TRUE
  )
  withr::local_package("survival")
  shaped <- vs_shape(Surv(time, status == 2) ~ age + factor(ascites) + strata(sex), pbc)
  expect_equal(AIC(vs_model(shaped)), AIC(shaped))
})

test_that("an outlier buys no band", {
  set.seed(1)
  d <- data.frame(matrix(rnorm(2000 * 8), 2000), y = c(300, rnorm(1999)))
  expect_length(vs_terms(vs_shape(y ~ ., d)), 0)
})

test_that("a band has no events only where many were expected", {
  set.seed(1)
  d <- data.frame(x = rnorm(2000), f = gl(4, 500))
  expect_warning(shaped <- vs_shape(x > 0 ~ I(x), d, family = binomial()), "Separation")
  expect_lt(abs(breaks_of(shaped, "I(x)")), 0.05)
  d$y <- rpois(2000, 0.3 * (d$f != 1))
  expect_equal(
    quietly(vs_effects(vs_shape(y ~ x + f, d, family = poisson())))$level,
    c("1", "2, 3, 4")
  )
  d$y <- rpois(2000, 0.02 * exp(d$x))
  expect_gt(min(vs_effects(vs_shape(y ~ x, d, family = poisson()))$observed), 0)
})

test_that("uneven variance does not pass for an interaction, nor hide one", {
  kept <- function(seed, effect) {
    set.seed(seed)
    d <- data.frame(
      a = factor(sample(5, 1000, TRUE, c(1, 4, 4, 4, 4))),
      b = factor(sample(4, 1000, TRUE))
    )
    d$y <- effect * (d$a == 2 & d$b == 2) + rnorm(1000, sd = ifelse(d$a == 1, 4, 1))
    found <- vs_interactions(vs_backward(y ~ ., d, include = ~.))
    c(found$p_adjusted < 0.05, found$kept)
  }
  noise <- rowMeans(vapply(1:40, kept, logical(2), 0))
  expect_gt(noise[[1]], 0.4)
  expect_lte(noise[[2]], 0.15)
  expect_true(all(vapply(1:10, kept, logical(2), 2)))
})

test_that("counts that vary more than in proportion to their mean gain few false pairs", {
  found <- vapply(
    1:40,
    function(seed) {
      set.seed(seed)
      d <- data.frame(matrix(rnorm(4000), 1000))
      d$y <- rnbinom(1000, size = 0.5, mu = exp(1.5 + d$X1))
      tests <- quietly(vs_interactions(vs_backward(y ~ ., d, family = poisson(), include = ~.)))
      c(any(tests$p_adjusted < 0.05), any(tests$kept))
    },
    logical(2)
  )
  expect_gt(mean(found[1, ]), 0.3)
  expect_lte(mean(found[2, ]), 0.2)
})
