skip_if_not_installed("nnet")

class_fit <- function(family, formula, d) {
  if (family == "ordinal") {
    do.call(
      MASS::polr,
      list(
        formula,
        data = d,
        weights = quote(w),
        Hess = TRUE,
        control = list(reltol = 1e-14, maxit = 1000)
      )
    )
  } else {
    do.call(
      nnet::multinom,
      list(formula, data = d, weights = quote(w), trace = FALSE, reltol = 1e-14, maxit = 2000)
    )
  }
}

class_problem <- function(seed) {
  problem <- random_problem(seed, aliased = FALSE, n = 400)
  # nnet stops short of the minimum where columns are as alike as these two.
  terms <- setdiff(problem$terms, if ("poly(c, 2)" %in% problem$terms) "log(c)")
  problem$terms <- terms[order(grepl(":", terms))]
  problem$data$y <- cut(problem$data$y + rlogis(400), c(-Inf, -1, if (coin()) 0, 1, Inf))
  problem
}

# Backward elimination by R's own fits.
eliminate <- function(fit_of, terms) {
  values <- extractAIC(fit_of(terms))[[2]]
  while (length(terms) > 0) {
    free <- Filter(
      function(term) {
        !any(vapply(strsplit(setdiff(terms, term), ":"), function(other) term %in% other, NA))
      },
      terms
    )
    own <- vapply(free, function(term) extractAIC(fit_of(setdiff(terms, term)))[[2]], 1)
    if (min(own) >= tail(values, 1)) {
      break
    }
    values <- c(values, min(own))
    terms <- setdiff(terms, names(which.min(own)))
  }
  values
}

test_that("ordinal and multinomial searches and estimates equal those of polr() and multinom()", {
  for (seed in seeds(10)) {
    family <- c("ordinal", "multinomial")[[1 + seed %% 2]]
    problem <- class_problem(seed)
    d <- problem$data
    has_offset <- family == "ordinal" && coin()
    fit_of <- function(terms) class_fit(family, formula_of(terms, has_offset), d)
    ours <- vs_backward(formula_of(problem$terms, has_offset), d, weights = w, family = family)
    expect_equal(ours$value, eliminate(fit_of, problem$terms), tolerance = 1e-7, info = paste(seed))
    full <- fit_of(problem$terms)
    whole <- vs_backward(full, include = ~.)
    expect_equal(coef(whole), coef(full), tolerance = 1e-4, info = paste(seed))
    expect_equal(vcov(whole), vcov(full), tolerance = 1e-3, info = paste(seed))
    expect_equal(BIC(whole), BIC(full), info = paste(seed))
    expect_equal(fitted(whole), fitted(full), tolerance = 1e-5, info = paste(seed))
    if (!has_offset) {
      expect_equal(predict(whole, d[1:30, ]), predict(full, d[1:30, ]), info = paste(seed))
    }
    expect_equal(
      extractAIC(vs_model(ours))[[2]],
      tail(ours$value, 1),
      tolerance = 1e-7,
      info = paste(seed)
    )
  }
})

test_that("the housing table gives the moves of step(), and works in every function", {
  d <- transform(MASS::housing, w = Freq)
  for (family in c("ordinal", "multinomial")) {
    full <- class_fit(family, Sat ~ (Infl + Type + Cont)^2, d)
    full$call[[1]] <- if (family == "ordinal") quote(MASS::polr) else quote(nnet::multinom)
    capture.output(theirs <- step(full, trace = 0))
    ours <- vs_step(full, trace = 0)
    expect_s3_class(ours, class(full)[[1]])
    expect_equal(ours$anova, theirs$anova, tolerance = 1e-5, ignore_attr = TRUE)
    labels <- c("Infl", "Type", "Cont", "Infl:Type")
    models <- all_models(labels)
    values <- vapply(
      models,
      function(own) extractAIC(class_fit(family, reformulate(c("1", own), "Sat"), d))[[2]],
      1
    )
    subsets <- vs_subsets(Sat ~ Infl * Type + Cont, d, weights = w, family = family, nbest = 2)

    expect_best(subsets, models, values, 2, "size")
    set.seed(1)
    chosen <- vs_screen(Sat ~ Infl + Type + Cont, d, weights = w, family = family) |> vs_forward()
    expect_equal(vs_importance(chosen)$term[[1]], "Infl")
    expect_equal(anova(chosen)$LRT[-1], -diff(chosen$deviance))
    expect_equal(
      summary(vs_cv(chosen))$deviance[c(3, 1)],
      rep(deviance(chosen) / sum(d$w), 2),
      tolerance = 0.02
    )
    expect_lt(vs_infer(chosen, 10)$p_value[[1]], 1e-4)
    expect_equal(vs_stability(chosen, 10)$frequency[[1]], 1)
    expect_equal(nrow(vs_effects(chosen)), if (family == "ordinal") 9 else 18)
    expect_equal(vs_interactions(chosen)$df, c(6, 3, 2) * if (family == "ordinal") 1 else 2)
    expect_equal(max(vs_vif(chosen)$se_factor), 1, tolerance = 0.5)
    expect_equal(dim(predict(vs_average(subsets), d, type = "probs")), c(72, 3))
  }
})

test_that("their lassos meet the optimality conditions", {
  d <- class_problem(1)$data
  x <- as.matrix(d[c("a", "b", "e", "i", "o")])
  spread <- apply(x, 2, sd) * sqrt(1 - 1 / 400)
  lambda <- 0.02
  lasso <- vs_lasso(y ~ a + b + e + i + o, d, family = "multinomial", lambda = lambda)
  slopes <- crossprod(x, residuals(lasso)) / 400 / spread
  # The penalty is on each class's effect about their mean.
  b <- cbind(0, t(coef(lasso))[-1, ] * spread)
  b <- `dimnames<-`(b - rowMeans(b), dimnames(slopes))
  sizes <- sqrt(rowSums(b^2))
  expect_true(any(sizes == 0) && any(sizes > 0))
  expect_equal(
    slopes[sizes > 0, ],
    lambda * sqrt(ncol(b) - 1) * b[sizes > 0, ] / sizes[sizes > 0],
    tolerance = 1e-4
  )
  expect_true(all(sqrt(rowSums(slopes^2))[sizes == 0] <= lambda * sqrt(ncol(b) - 1)))

  lasso <- vs_lasso(y ~ a + b + e + i + o, d, family = "ordinal", lambda = lambda)
  below <- cbind(0, t(apply(fitted(lasso), 1, cumsum)))
  slopes <- drop((below[cbind(1:400, d$y)] + below[cbind(1:400, as.integer(d$y) + 1)] - 1) %*% x) /
    400 /
    spread
  b <- coef(lasso)
  expect_equal(slopes[b != 0], lambda * sign(b[b != 0]), tolerance = 1e-4)
  expect_true(all(abs(slopes[b == 0]) <= lambda))
})

test_that("an empty cell warns once, and bad classes are errors", {
  d <- class_problem(2)$data
  d$rare <- d$y == levels(d$y)[[1]] & d$a > 1
  for (family in c("ordinal", "multinomial")) {
    warnings <- capture_warnings(path <- vs_backward(y ~ b + rare, d, family = family))
    expect_length(warnings, 1)
    expect_match(warnings, "rare")
    expect_equal(
      path$deviance[[1]],
      deviance(class_fit(family, y ~ b, transform(d[!d$rare, ], w = 1))),
      tolerance = 1e-7
    )
    expect_equal(deviance(vs_model(path)), deviance(path), tolerance = 1e-3)
    expect_error(vs_forward(Species ~ ., iris[1:100, ], family = family), "virginica")
    expect_error(vs_forward(Sepal.Length ~ ., iris, family = family), "needs a factor")
  }
  expect_error(vs_forward(Species ~ ., iris), "ordinal.*multinomial")
  expect_error(vs_forward(y ~ a + offset(o), d, family = "multinomial"), "offset")
})

test_that("exact subsets of many terms equal the best of all the models", {
  for (seed in seeds(10)) {
    d <- class_problem(seed)$data
    search <- function(...) {
      vs_subsets(
        y ~ a + b + c + e + i + f + g + h + l + o,
        d,
        family = c("ordinal", "multinomial")[[1 + seed %% 2]],
        by = "overall",
        ...
      )
    }
    expect_equal(search(nbest = 3)$value, search(nbest = Inf)$value[1:3], info = paste(seed))
  }
})
