for (package in c("pROC", "survival", "MuMIn", "mice", "sandwich")) {
  skip_if_not_installed(package)
}

births <- function() {
  vs_backward(low ~ age + lwt + smoke + ptl + ht + ui, MASS::birthwt, family = binomial())
}

test_that("measures equal independent oracles, with weights and ties", {
  for (seed in seeds(10)) {
    set.seed(seed)
    p <- round(runif(200, 0.1, 0.9), 1)
    y <- rbinom(200, 1, p)
    w <- sample(3, 200, TRUE)
    found <- vs_metrics(y, p, weights = w)
    expect_equal(found$auc, c(quietly(pROC::auc(rep(y, w), rep(p, w), direction = "<"))))
    expect_equal(found$brier, weighted.mean((y - p)^2, w))
    expect_equal(
      found$calibration_slope,
      coef(glm(y ~ qlogis(p), binomial, weights = w))[[2]],
      tolerance = 1e-6
    )
    expect_equal(
      found$calibration_intercept,
      coef(glm(y ~ offset(qlogis(p)), binomial, weights = w))[[1]],
      tolerance = 1e-6
    )

    years <- runif(200)
    counts <- rpois(200, 3 * p * years)
    found <- vs_metrics(counts, 3 * p * years, family = poisson(), exposure = years)
    curve <- rbind(
      0,
      apply(rowsum(cbind(years, counts), p), 2, function(own) cumsum(own) / sum(own))
    )
    expect_equal(found$gini, 1 - sum(diff(curve[, 1]) * (curve[-1, 2] + head(curve[, 2], -1))))
    expect_equal(found$actual_expected, sum(counts) / sum(3 * p * years))
    expect_equal(found$deviance, mean(poisson()$dev.resids(counts, 3 * p * years, 1)))
    expect_equal(
      vs_metrics(counts / years, 3 * p, family = quasipoisson(), weights = years)$gini,
      found$gini
    )

    times <- survival::Surv(round(rexp(200, p), 1), y)
    expect_equal(
      vs_metrics(times, p, weights = w)$concordance,
      survival::concordance(times ~ p, weights = w, reverse = TRUE)$concordance
    )
  }
  lone <- vs_metrics(c(1, 1), c(0.2, 0.7))
  expect_true(is.na(lone$auc))
  expect_match(lone$note, "same outcome")
})

test_that("AUC and Brier are criteria", {
  d <- MASS::birthwt
  for (name in c("AUC", "Brier")) {
    path <- vs_forward(
      low ~ lwt + smoke + ht,
      d,
      family = binomial(),
      criterion = name,
      validation = "training"
    )
    expect_equal(
      tail(path$value, 1),
      vs_metrics(d$low, fitted(path))[[tolower(name)]],
      tolerance = 1e-6
    )
  }
})

test_that("held-out predictions, calibration and comparisons equal plain loops", {
  d <- MASS::birthwt
  folds <- rep_len(1:5, 189)
  loop <- numeric(189)
  for (fold in 1:5) {
    fit <- step(
      portable_fit(low ~ age + lwt + smoke + ptl + ht + ui, d[folds != fold, ], binomial()),
      trace = 0
    )
    loop[folds == fold] <- predict(fit, d[folds == fold, ], type = "response")
  }
  cv <- vs_cv(births(), folds)
  expect_equal(predict(cv), setNames(loop, rownames(d)), tolerance = 1e-6)
  expect_equal(summary(cv)$auc[[1]], c(quietly(pROC::auc(d$low, loop))))
  table <- vs_calibration(cv, 1)
  expect_equal(
    c(table$predicted, table$lower, table$upper),
    c(mean(loop), prop.test(59, 189, correct = FALSE)$conf.int),
    tolerance = 1e-6
  )
  expect_false(is.unsorted(vs_calibration(cv)$predicted))

  current <- glm(low ~ smoke, binomial, d)
  both <- vs_cv(list(current = current, new = births()), folds)
  gaps <- cv$brier - vs_cv(current, folds)$brier
  row <- subset(summary(both), measure == "brier" & selection == "new")
  expect_equal(c(row$difference, row$std_error), c(weighted.mean(gaps, cv$n), sd(gaps) / sqrt(5)))
  expect_equal(predict(both)$new, unname(predict(cv)))
  expect_error(vs_cv(list(a = current, b = update(current, subset = -1))), "differ in their rows")
  expect_match(vs_cv(births(), d$low + 2 * (folds > 2))$note, "same outcome")
})

test_that("optimism agrees with rms, and noise corrects to about a half", {
  skip_if_not_installed("rms")
  set.seed(1)
  ours <- summary(vs_cv(births(), method = "bootstrap", times = 400))
  fit <- rms::lrm(low ~ age + lwt + smoke + ptl + ht + ui, MASS::birthwt, x = TRUE, y = TRUE)
  capture.output(
    theirs <- rms::validate(fit, B = 400, bw = TRUE, rule = "aic", type = "individual")
  )
  expect_equal(
    ours$auc[c(3, 1)],
    unname(0.5 + theirs["Dxy", c("index.orig", "index.corrected")] / 2),
    tolerance = 0.015
  )
  expect_equal(ours$calibration_slope[[1]], theirs["Slope", "index.corrected"], tolerance = 0.06)

  aucs <- replicate(8, {
    d <- data.frame(y = rbinom(200, 1, 0.5), matrix(rnorm(200 * 8), 200), id = 1:200)[
      rep(1:200, 4),
    ]
    chosen <- vs_backward(y ~ ., d, family = binomial(), group = "id")
    c(
      summary(vs_cv(chosen))$auc[[1]],
      summary(vs_cv(chosen, method = "bootstrap", times = 40))$auc[c(1, 3)]
    )
  })
  expect_lt(max(abs(rowMeans(aucs)[1:2] - 0.5)), 0.05)
  expect_gt(mean(aucs[3, ]), 0.58)
})

test_that("a group never falls on both sides, and the future never trains", {
  d <- transform(small_data(1, 120), id = rep(1:30, 4), year = rep(2020:2023, each = 30))
  chosen <- vs_forward(y ~ a + b + c, d)
  for (info in list(
    resampling_input(chosen, "id", environment()),
    resampling_input(vs_lasso(chosen, group = d$id))
  )) {
    expect_true(all(table(d$id[draw_half(1, info$units)]) == 4))
    expect_true(all(table(d$id[draw_bootstrap(1, info$units)]) %% 4 == 0))
    expect_true(all(table(d$id, deal_folds(5, info$units)) %in% c(0, 4)))
  }
  expect_false("id" %in% vs_audit(vs_forward(y ~ ., d, group = "id"))$term)
  cv <- vs_cv(chosen, time = "year")
  expect_equal(cv$fold, 2021:2023)
  expect_equal(predict(cv)[61:90], predict(vs_forward(y ~ a + b + c, d[1:60, ]), d[61:90, ]))
  expect_true(all(is.na(predict(cv)[1:30])))
  expect_equal(nrow(vs_cv(chosen, 3, time = as.Date("2020-01-01") + 1:120)), 3)
  expect_error(vs_cv(chosen, time = rep(1, 120)), "one period")
  expect_error(vs_cv(chosen, group = rep(1, 120)), "one group")
  expect_error(vs_cv(chosen, group = "id", time = "year"), "no rows to train")
  expect_error(vs_cv(chosen, d$year, group = "id"), "several folds")
  expect_error(vs_cv(chosen, method = "bootstrap", repeats = 2), "no effect")
})

test_that("inference by groups uses the sandwich, and keeps its level", {
  d <- transform(small_data(1, 120), id = rep(1:30, 4))
  for (fit in list(
    lm(y ~ a + f, d),
    glm(y > 1 ~ a + f, binomial, d, control = list(epsilon = 1e-14))
  )) {
    found <- infer(prepare(problem_of_fit(fit)), TRUE, d$id)$covariance
    expect_equal(
      found,
      unname(sandwich::vcovCL(fit, d$id, type = "HC0", cadjust = FALSE)),
      tolerance = 1e-4
    )
  }
  set.seed(1)
  least <- replicate(10, {
    d <- data.frame(y = rnorm(40), matrix(rnorm(200), 40), id = 1:40)[rep(1:40, 20), ]
    min(vs_infer(vs_forward(y ~ ., d, group = "id"), 10)$p_value)
  })
  expect_lte(sum(least < 0.05), 1)
})

test_that("the size is that of a loop over folds", {
  folds <- rep_len(1:4, 32)
  for (search in list(vs_subsets, function(...) vs_forward(..., k = 0), function(...) {
    vs_backward(..., max_terms = 0)
  })) {
    formula <- mpg ~ wt + hp + qsec + drat + am
    errors <- sapply(1:4, function(fold) {
      own <- search(formula, mtcars[folds != fold, ])
      sapply(0:5, function(size) {
        mean((mtcars$mpg - predict(own, mtcars, size = size))[folds == fold]^2)
      })
    })
    size <- vs_size(search(formula, mtcars), folds, rule = "min")
    expect_equal(size$cv_error, rowMeans(errors))
    expect_equal(size$cv_se, apply(errors, 1, sd) / 2)
    expect_setequal(
      vs_terms(size),
      vs_terms(search(formula, mtcars), size = which.min(rowMeans(errors)) - 1)
    )
  }
  inner <- vs_size(search(formula, mtcars[folds != 1, ]), folds[folds != 1], rule = "min")
  expect_equal(predict(vs_cv(size, folds))[folds == 1], predict(inner, mtcars[folds == 1, ]))
  expect_equal(
    vs_size(vs_forward(formula, mtcars), folds)$cv_error[1:2],
    vs_size(vs_forward(formula, mtcars, k = 0), folds)$cv_error[1:2]
  )
})

test_that("the bootstrap table equals a loop, and finds stand-ins", {
  d <- transform(small_data(1, 80), twin = a + rnorm(80, 0, 0.05))
  chosen <- vs_backward(y ~ a + twin + b + g, d)
  stability <- vs_stability(chosen, 60, method = "bootstrap")
  full <- lm(y ~ a + twin + b + g, d)
  draws <- sapply(details(stability)$seeds$samples, function(seed) {
    own <- coef(step(
      portable_fit(formula(full), d[draw_bootstrap(seed, list(rows = 80)), ]),
      trace = 0
    ))
    replace(0 * coef(full), names(own), own)
  })
  table <- coef(stability)
  expect_equal(table$median, unname(apply(draws, 1, median)))
  expect_equal(table$rmsd_ratio, unname(sqrt(rowMeans((draws - coef(full))^2) / diag(vcov(full)))))
  expect_equal(
    table$conditional_bias,
    unname(100 * (rowSums(draws) / rowSums(draws != 0) / coef(full) - 1))
  )
  expect_setequal(unlist(summary(stability, pairs = TRUE)[1, 1:2]), c("a", "twin"))
})

test_that("averages equal MuMIn's", {
  d <- small_data(2, 60)
  withr::local_options(na.action = "na.fail")
  withr::local_package("MuMIn")
  for (family in list(NULL, binomial())) {
    full <- portable_fit(
      if (is.null(family)) y ~ a * c + z + f else I(y > 1) ~ a * c + z + f,
      d,
      family
    )
    theirs <- MuMIn::model.avg(quietly(MuMIn::dredge(full, rank = "AIC")), fit = TRUE)
    ours <- quietly(vs_average(vs_subsets(full, nbest = Inf)))
    table <- MuMIn::coefTable(theirs, full = TRUE, adjust.se = FALSE)[ours$coefficient, ]
    expect_equal(cbind(ours$estimate, ours$std_error), unname(table[, 1:2]), tolerance = 1e-4)
    expect_equal(ours$weight[-1], unname(c(MuMIn::sw(theirs))[ours$term[-1]]), tolerance = 1e-6)
    expect_equal(predict(ours, d), predict(theirs, d), tolerance = 1e-5, ignore_attr = TRUE)
  }
  expect_message(vs_average(vs_subsets(mpg ~ ., mtcars)), "nbest")
  expect_error(vs_average(vs_subsets(mpg ~ ., mtcars, criterion = "Cp")), "no weights")
})

test_that("imputed data are searched by mice's D1, and pooled as it does", {
  d <- small_data(4, 90)
  d[cbind(sample(90, 45), sample(c(1, 3, 5), 45, TRUE))] <- NA
  imputed <- mice::mice(d, m = 8, printFlag = FALSE, seed = 1)
  path <- vs_backward(y ~ a + b + c + f, imputed)
  full <- with(imputed, lm(y ~ a + b + c + f))
  expected <- c(
    mice::D1(full, with(imputed, lm(y ~ a + b + f)))$result[[4]],
    mice::D1(full, with(imputed, lm(y ~ a + b + c)))$result[[4]]
  )
  expect_equal(vs_candidates(path)$value[3:4], expected, tolerance = 1e-6)
  expect_equal(nobs(path), 90)
  pooled <- summary(mice::pool(vs_model(path)))
  expect_equal(
    tidy(path)[-1],
    pooled[c("estimate", "std.error", "statistic", "p.value")],
    ignore_attr = TRUE
  )
  expect_equal(unname(coef(path)), pooled$estimate)
  expect_true(all(c("a", "b") %in% vs_terms(vs_stepwise(y > 1 ~ ., imputed, family = binomial()))))
  expect_equal(vs_stability(path, 3)$frequency[[1]], 1)
  expect_error(vs_lasso(y ~ ., imputed), "imputed data")
  expect_error(vs_backward(y ~ ., imputed, criterion = "AIC"), "no criterion")
  expect_error(vs_cv(path), "Imputed")
  expect_message(vs_forward(y ~ ., d), "mice")
})

test_that("deviances on different scales are not compared", {
  both <- vs_cv(
    list(a = glm(breaks ~ wool, poisson, warpbreaks), b = MASS::glm.nb(breaks ~ 1, warpbreaks)),
    3
  )
  expect_setequal(summary(both)$measure, c("mse", "rmse", "mae", "gini", "actual_expected"))
  withr::local_package("survival")
  fits <- list(
    a = coxph(Surv(time, status) ~ age, lung),
    b = coxph(Surv(time, status) ~ age + strata(sex), lung)
  )
  expect_error(vs_cv(fits), "strata")
})
