skip_if_not_installed("survival")
withr::local_package("survival")

cox_problem <- function(seed) {
  problem <- random_problem(seed, aliased = FALSE, n = 250)
  d <- problem$data
  d$stop <- signif(rexp(250, exp(0.6 * d$y)), pick(c(1, 8)))
  d$start <- d$stop * runif(250, 0, 0.8) * rbinom(250, 1, 0.5)
  d$event <- rbinom(250, 1, 0.7)
  d$clinic <- sample(3, 250, TRUE)
  d$w <- pick(list(1, d$w, d$w / 1.7))[[1]]
  terms <- c(problem$terms, if (coin()) "strata(clinic)", if (coin()) "offset(o)")
  formula <- reformulate(
    terms,
    pick(list(quote(Surv(stop, event)), quote(Surv(start, stop, event))))[[1]]
  )
  ties <- pick(c("efron", "breslow"))
  list(data = d, formula = formula, terms = problem$terms, ties = ties, fit = function(formula) {
    do.call("coxph", list(formula, data = d, weights = quote(w), ties = ties))
  })
}

test_that("Cox searches, estimates and predictions equal those of coxph() and step()", {
  for (seed in seeds(25)) {
    problem <- cox_problem(seed)
    full <- problem$fit(problem$formula)
    is_bic <- coin()
    lower <- if ("strata" %in% all.names(problem$formula)) ~ strata(clinic) else ~1
    theirs <- step(
      full,
      list(lower = lower),
      direction = "backward",
      trace = 0,
      k = if (is_bic) log(full$nevent) else 2
    )
    ours <- vs_backward(
      problem$formula,
      problem$data,
      weights = w,
      ties = problem$ties,
      criterion = if (is_bic) "BIC" else "AIC"
    )
    expect_equal(moves_of(ours), moves_of(theirs), info = paste(seed))
    expect_equal(ours$value, theirs$anova$AIC, info = paste(seed))
    expect_equal(
      vs_step(full, trace = 0)$anova,
      step(full, list(lower = lower), direction = "backward", trace = 0)$anova,
      ignore_attr = TRUE,
      info = paste(seed)
    )
    expect_equal(vs_criteria(full)$bic, BIC(full), info = paste(seed))
    whole <- vs_backward(full, include = ~.)
    expect_equal(coef(whole), coef(full), tolerance = 1e-5, info = paste(seed))
    expect_equal(vcov(whole), vcov(full), tolerance = 1e-5, info = paste(seed))
    expect_equal(confint(whole), confint(full), tolerance = 1e-5, info = paste(seed))
    expect_equal(residuals(whole), residuals(full), tolerance = 1e-5, info = paste(seed))
    expect_equal(
      predict(whole, problem$data[1:20, ], type = "risk"),
      predict(full, problem$data[1:20, ], type = "risk"),
      tolerance = 1e-5,
      info = paste(seed)
    )
    expect_equal(extractAIC(vs_model(ours)), extractAIC(theirs), info = paste(seed))
  }
})

test_that("real data give the moves of step()", {
  cases <- list(
    list(Surv(time, status) ~ ., na.omit(lung)),
    list(Surv(time, status == 2) ~ . - id, na.omit(pbc)),
    list(Surv(start, stop, event) ~ (age + year + surgery) * transplant, heart)
  )
  for (case in cases) {
    full <- do.call(
      "coxph",
      list(formula(terms(case[[1]], data = case[[2]], simplify = TRUE)), data = case[[2]])
    )
    theirs <- step(full, trace = 0)
    ours <- vs_backward(case[[1]], case[[2]])
    expect_equal(moves_of(ours), moves_of(theirs))
    expect_equal(tidy(ours)$std.error, unname(sqrt(diag(vcov(theirs)))), tolerance = 1e-6)
    expect_equal(c(AIC(ours), BIC(ours)), c(AIC(theirs), BIC(theirs)))
  }
})

test_that("exact Cox subsets equal brute force", {
  for (seed in seeds(5)) {
    problem <- cox_problem(seed)
    labels <- head(grep(":", problem$terms, invert = TRUE, value = TRUE), 5)
    formula_for <- function(terms) reformulate(c("1", terms), problem$formula[[2]])
    table <- vs_subsets(
      formula_for(labels),
      problem$data,
      weights = w,
      ties = problem$ties,
      nbest = 2
    )
    models <- all_models(labels)
    expect_best(
      table,
      models,
      vapply(models, function(own) extractAIC(problem$fit(formula_for(own)))[[2]], 1),
      2,
      "size"
    )
  }
})

test_that("a Cox lasso meets its optimality conditions", {
  d <- na.omit(lung)
  x <- as.matrix(d[-(2:3)])
  spread <- apply(x, 2, sd) * sqrt(1 - 1 / nrow(x))
  for (lambda in c(0.1, 0.02)) {
    b <- coef(vs_lasso(Surv(time, status) ~ ., d, lambda = lambda))
    slopes <- drop(residuals(coxph(Surv(time, status) ~ offset(x %*% b), d)) %*% x) /
      nrow(x) /
      spread
    expect_equal(slopes[b != 0], lambda * sign(b[b != 0]), tolerance = 1e-4)
    expect_true(all(abs(slopes[b == 0]) <= lambda))
  }
})

test_that("a Cox model works in every function", {
  d <- na.omit(lung)
  formula <- Surv(time, status) ~ age + sex + factor(pmin(ph.ecog, 2)) + ph.karno + wt.loss
  fit <- coxph(formula, d)
  expect_equal(vs_vif(formula, d)$vif, unname(quietly(car::vif(fit))[, 1]), tolerance = 1e-6)
  expect_equal(
    sort(vs_importance(fit, method = "drop")$importance),
    sort(drop1(fit, test = "Chisq")$LRT),
    tolerance = 1e-6
  )
  expect_equal(
    vs_candidates(vs_backward(fit, criterion = "p"))$value[1:5],
    drop1(fit, test = "Chisq")[-1, 4],
    tolerance = 1e-6
  )
  set.seed(1)
  chain <- vs_screen(formula, d) |> vs_importance() |> vs_top(n = 4) |> vs_stepwise()
  expect_true("sex" %in% vs_terms(chain))
  expect_equal(sum(vs_audit(chain)$kept), length(vs_terms(chain)))
  expect_gt(vs_stability(chain, 20)$frequency[[1]], 0.5)
  expect_equal(nrow(vs_infer(chain, 5)), 5)
  expect_true("sex" %in% vs_terms(vs_forward(formula, d, criterion = "deviance", validation = d)))
  cv <- vs_cv(chain, rep_len(1:4, nrow(d)))
  expect_equal(
    summary(cv)$concordance[[1]],
    concordance(Surv(time, status) ~ predict(cv), d, reverse = TRUE)$concordance
  )
  held <- seq(1, nrow(d), 4)
  own <- coxph(Surv(time, status) ~ offset(predict(cv)[held]), d[held, ])
  expect_equal(cv$deviance[[1]], -2 * own$loglik / length(held))
  expect_equal(
    vs_effects(vs_backward(fit, include = ~.))$effect[
      vs_effects(vs_backward(fit, include = ~.))$term == "sex"
    ],
    c(1, exp(coef(fit)[["sex"]])),
    tolerance = 1e-6
  )
})

test_that("a level with no events gets the limit of the criterion, and one warning", {
  d <- transform(na.omit(lung), rare = status == 1 & seq_along(time) %% 3 == 0)
  warnings <- capture_warnings(path <- vs_backward(Surv(time, status) ~ age + sex + rare, d))
  expect_length(warnings, 1)
  expect_match(warnings, "rare")
  expect_equal(
    path$value[[1]],
    extractAIC(coxph(Surv(time, status) ~ age + sex, d[!d$rare, ]))[[2]] + 2,
    tolerance = 1e-7
  )
  expect_s3_class(vs_model(path), "coxph")
})

test_that("bad survival input names its cause", {
  d <- na.omit(lung)
  expect_error(vs_forward(Surv(time, 0 * status) ~ age, d), "no events")
  expect_error(quietly(vs_forward(Surv(age, time, status) ~ sex, d)), "stop is not after the start")
  expect_error(vs_forward(Surv(time, status, type = "left") ~ age, d), "left censoring")
  expect_error(vs_forward(Surv(time, factor(ph.ecog)) ~ age, d), "several kinds of event")
  expect_error(vs_forward(Surv(time, status) ~ age + cluster(inst), d), "cluster")
  expect_error(vs_forward(Surv(time, status) ~ age, d, family = poisson()), "survival times")
  expect_error(vs_forward(time ~ age, d, family = "cox"), "Surv")
  expect_error(vs_forward(time ~ age, d, ties = "breslow"), "no effect")
  for (criterion in c("Cp", "QAIC", "MSE", "AUC")) {
    expect_error(vs_forward(Surv(time, status) ~ age, d, criterion = criterion), criterion)
  }
})
