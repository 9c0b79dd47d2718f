by_term <- function(x) setNames(x$importance, x$term)

test_that("coefficient importance is that of standardised variables, whatever the coding", {
  fit <- lm(mpg ~ wt + hp + qsec, data.frame(scale(mtcars)))
  found <- vs_importance(mpg ~ wt + hp + qsec, mtcars)
  expect_equal(by_term(found), sort(abs(coef(fit)[-1]), decreasing = TRUE))
  expect_equal(found$direction, c("-", "-", "+"))
  expect_equal(found$cumulative, cumsum(found$importance) / sum(found$importance))

  fit <- glm(carb ~ wt + factor(cyl), poisson, mtcars)
  parts <- apply(predict(fit, type = "terms"), 2, sd)
  expect_equal(
    by_term(vs_importance(fit, method = "spread"))[names(parts)],
    parts,
    tolerance = 1e-6
  )

  d <- small_data()
  recoded <- vs_importance(y ~ a * f, transform(d, a = a + 50), contrasts = list(f = "contr.sum"))
  expect_equal(by_term(recoded), by_term(vs_importance(y ~ a * f, d)))
  gain <- fitted(lm(y ~ a * f, d)) - fitted(lm(y ~ a + f, d))
  expect_equal(by_term(vs_importance(y ~ a * f, d, "spread"))[["a:f"]], sd(gain) / sd(d$y))

  ridge <- vs_ridge(mpg ~ wt + hp, mtcars, lambda = 5)
  expected <- abs(coef(ridge)[-1]) * sapply(mtcars[c("wt", "hp")], sd) / sd(mtcars$mpg)
  expect_equal(by_term(vs_importance(ridge)), expected)
})

test_that("a wide term keeps the share of its variance that is beyond chance", {
  set.seed(1)
  d <- data.frame(x = rnorm(600), town = gl(60, 10), county = gl(3, 200))
  d$y <- d$x / 2 + as.integer(d$county) / 2 + rnorm(600)
  expected <- function(fit, term) {
    test <- drop1(fit, test = "F")[term, ]
    share <- 1 - (test$Df - 1) / (test$Df * test$`F value`)
    sd(predict(fit, type = "terms")[, term]) * sqrt(share) / sd(d$y)
  }
  fit <- lm(y ~ x + town, d)
  found <- by_term(vs_importance(fit))
  expect_equal(found[["town"]], expected(fit, "town"))
  expect_equal(found[["x"]], coef(fit)[["x"]] * sd(d$x) / sd(d$y))
  expect_equal(by_term(vs_importance(y ~ 0 + town + x, d)), found)
  nested <- by_term(vs_importance(y ~ x + county + town, d))
  expect_equal(nested[["county"]], expected(lm(y ~ x + county, d), "county"), tolerance = 0.01)
  expect_lt(nested[["town"]], nested[["county"]] / 2)
})

test_that("levels with no events do not lift a factor, and a real one matches a number", {
  set.seed(2)
  d <- data.frame(x = rnorm(4000), real = gl(8, 500), idle = factor(sample(50, 4000, TRUE, 50:1)))
  signal <- 0.5 * d$x + 0.5 * c(scale(as.integer(d$real))) - 2.5
  outcomes <- list(poisson = rpois(4000, exp(signal)), binomial = rbinom(4000, 1, plogis(signal)))
  for (family in names(outcomes)) {
    d$y <- outcomes[[family]]
    ranked <- function(...) by_term(suppressWarnings(vs_importance(y ~ ., d, ..., family = family)))
    expect_named(ranked("spread")[1], "idle")
    expect_equal(unname(ranked()[c("x", "real")]), c(0.5, 0.5), tolerance = 0.2)
    expect_lt(ranked()[["idle"]], 0.25)
  }
})

test_that("an argument that would be ignored is an error", {
  fit <- loess(mpg ~ wt + hp, mtcars)
  calls <- alist(
    times = vs_importance(mpg ~ wt, mtcars, times = 2),
    threshold = vs_importance(fit, threshold = 0.5),
    na.action = vs_importance(lm(mpg ~ wt, mtcars), na.action = na.fail),
    contrasts = vs_importance(fit, contrasts = list(wt = "contr.sum")),
    tol = vs_importance(fit, tol = 1e-3),
    family = vs_importance(glm(am ~ wt, binomial, mtcars), NULL, "permutation", family = poisson)
  )
  for (name in names(calls)) {
    expect_error(eval(calls[[name]]), name, class = "varselr_error_argument")
  }
  wrapper <- function(weights = NULL, times = NULL) {
    vs_importance(fit, weights = weights, times = times)
  }
  expect_setequal(wrapper()$term, c("wt", "hp"))
})

test_that("drop importance takes a term out with its interactions", {
  d <- transform(small_data(), count = rpois(40, exp(a / 2)))
  fit <- glm(count ~ a * f + b, poisson, d)
  without <- list(a = . ~ f + b, f = . ~ a + b, b = . ~ a * f, `a:f` = . ~ a + f + b)
  expected <- sapply(without, function(formula) deviance(update(fit, formula)) - deviance(fit))
  expect_equal(
    by_term(vs_importance(fit, method = "drop"))[names(expected)],
    expected,
    tolerance = 1e-6
  )
})

test_that("a network of two hidden layers follows the formula", {
  set.seed(1)
  layers <- list(
    matrix(rnorm(12), 3, dimnames = list(c("a", "b c", "z"))),
    matrix(rnorm(8), 4),
    matrix(rnorm(2))
  )
  shares <- signed <- c(a = 0, `\`b c\`` = 0, z = 0)
  share <- function(layer, from, to) {
    abs(layers[[layer]][from, to]) / sum(abs(layers[[layer]][, to]))
  }
  for (route in asplit(expand.grid(1:3, 1:4, 1:2), 1)) {
    i <- route[[1]]
    j <- route[[2]]
    k <- route[[3]]
    shares[[i]] <- shares[[i]] + share(1, i, j) * share(2, j, k) * share(3, k, 1)
    signed[[i]] <- signed[[i]] + layers[[1]][i, j] * layers[[2]][j, k] * layers[[3]][k, 1]
  }
  expect_equal(by_term(vs_importance(layers))[names(shares)], shares)
  found <- vs_importance(layers, method = "signed")
  expect_equal(by_term(found) * ifelse(found$direction == "+", 1, -1), signed[found$term])
  top <- vs_top(found, n = 1)
  expect_equal(vs_terms(top), found$term[[1]])
  expect_output(print(top), "Kept")
  expect_error(vs_model(top), class = "varselr_error")
  expect_error(vs_importance(layers[c(1, 3)]), "biases", class = "varselr_error_argument")
})

test_that("nnet and neuralnet are read by whole terms, and unequal scales are reported", {
  skip_if_not_installed("nnet")
  skip_if_not_installed("neuralnet")
  d <- small_data()
  fit <- nnet::nnet(y ~ a + f, d, size = 2, skip = TRUE, linout = TRUE, trace = FALSE)
  w <- coef(fit)
  route <- function(i) {
    sum(w[paste0("i", i, "->h", 1:2)] * w[c("h1->o", "h2->o")]) + w[[paste0("i", i, "->o")]]
  }
  expected <- c(a = abs(route(1)), f = sum(abs(sapply(2:4, route))))
  expect_equal(by_term(vs_importance(fit, method = "signed"))[c("a", "f")], expected)
  fit$call$data <- NULL
  expect_equal(by_term(vs_importance(fit, method = "signed"))[c("a", "f")], expected)

  deep <- neuralnet::neuralnet(y ~ a + b, d, hidden = c(3, 2), threshold = 1)
  layers <- lapply(deep$weights[[1]], function(layer) layer[-1, , drop = FALSE])
  rownames(layers[[1]]) <- c("a", "b")
  expect_equal(by_term(vs_importance(deep)), by_term(vs_importance(layers)))
  expect_equal(vs_importance(deep, d, "permutation")$term[[1]], "a")

  raw <- nnet::nnet(am ~ disp + wt, mtcars, size = 1, trace = FALSE)
  expect_warning(vs_importance(raw), "`disp` and `wt`", class = "varselr_warning_scale")
})

test_that("any model is permuted by whole variables", {
  d <- small_data(n = 2000)
  fit <- lm(y ~ poly(a, 2) + b + f, d)
  found <- vs_importance(fit, method = "permutation")
  expect_equal(found$term, c("a", "b", "f"))
  expect_equal(found$importance[1:2], 2 * c(4, 1) * c(var(d$a), var(d$b)), tolerance = 0.05)
  expect_true(all(found$se > 0 & found$se < 0.3))
  expect_equal(vs_importance(loess(y ~ c + a, d), times = 1)$term, c("a", "c"))
  rule <- function(model, data) ifelse(data$Petal.Width > 1, "virginica", "setosa")
  found <- vs_importance(list(), iris, response = "Species", predict_with = rule)
  expect_equal(found$term[found$importance != 0], "Petal.Width")
  expect_error(
    vs_importance(list(), iris, predict_with = rule),
    "response",
    class = "varselr_error"
  )
})

test_that("vs_top() keeps the fewest terms that reach the share", {
  layers <- list(matrix(c(50, 30, 15, 5, 0), dimnames = list(letters[1:5])))
  top <- function(...) vs_terms(vs_top(vs_importance(layers), ...))
  expect_equal(top(), c("a", "b", "c"))
  expect_equal(top(0.8), c("a", "b"))
  expect_equal(top(1), c("a", "b", "c", "d"))
  expect_equal(top(0.55, include = "d"), c("a", "d"))
  expect_equal(top(0.6, exclude = "a"), "b")
  expect_equal(top(n = 2, include = "e"), c("a", "e"))
  expect_error(top(0.5, n = 2), class = "varselr_error_argument")

  d <- transform(small_data(n = 200), y = 3 * a * b + c / 10)
  chosen <- vs_top(vs_importance(vs_screen(y ~ a * b + c, d)), n = 1)
  expect_equal(vs_terms(chosen), c("a", "b", "a:b"))
  expect_equal(coef(chosen), coef(lm(y ~ a * b, d)))
  expect_equal(vs_audit(chosen)$stage[[3]], "2: coefficient importance")
})

test_that("forests and networks are fitted as stages", {
  skip_if_not_installed("ranger")
  skip_if_not_installed("nnet")
  skip_if_not_installed("neuralnet")
  d <- small_data(n = 300)
  screened <- vs_screen(y ~ poly(a, 2) + b + c + f, d)
  learners <- list(
    list(model = "forest", model_args = list(num.trees = 50, max.depth = 6)),
    list(model = "forest", method = "gini", model_args = list(num.trees = 50)),
    list(model = "network", method = "signed"),
    list(model = "network", method = "permutation", model_args = list(hidden = c(3, 2)))
  )
  for (learner in learners) {
    found <- do.call(vs_importance, c(list(screened), learner))
    expect_equal(vs_terms(vs_top(found, n = 2)), c("poly(a, 2)", "b"))
  }
  for (model in c("forest", "network")) {
    expect_match(vs_importance(Species ~ ., iris, model = model)$term[[1]], "Petal")
  }
  expect_error(
    vs_importance(screened, model = "forest", model_args = list(max_depth = 2)),
    "max.depth",
    class = "varselr_error_argument"
  )
})

test_that("the model's own levels decide the event", {
  d <- transform(mtcars, am = factor(am, 1:0, c("manual", "auto")))
  fit <- glm(am ~ wt + drat, binomial, d)
  permuted <- function(data) withr::with_seed(1, by_term(vs_importance(fit, data, "permutation")))
  expect_gt(permuted(d)[["wt"]], 0.1)
  expect_equal(permuted(transform(d, am = as.character(am))), permuted(d))
  expect_equal(permuted(transform(d, am = relevel(am, "auto"))), permuted(d))
})

test_that("the top variables of a linear model keep its terms, weights and includes", {
  d <- transform(small_data(n = 200), y = 3 * a^2 + 2 * b + c / 5, e = runif(200, 1, 3))
  fit <- lm(y ~ poly(a, 2) + b + z + b:z, d, weights = 1 / e^2)
  top <- vs_top(vs_importance(fit, d, "permutation"), n = 2)
  expect_equal(coef(top), coef(lm(y ~ poly(a, 2) + b, d, weights = 1 / e^2)))
  expect_match(vs_audit(top)$reason[[1]], "rank 1")
  top <- vs_top(vs_importance(lm(y ~ I(a^2) + I(b / e), d), d, "permutation"), n = 2)
  expect_equal(top$term[top$kept], "a")
  chosen <- vs_forward(y ~ poly(a, 2) + b + z, d, include = "z")
  top <- vs_top(vs_importance(chosen, method = "permutation"), n = 1)
  expect_equal(vs_terms(top), c("poly(a, 2)", "z"))
  expect_error(vs_cv(top), class = "varselr_error_unsupported")
})

test_that("another class of model keeps its family and offset", {
  skip_if_not_installed("MASS")
  fit <- glm(Claims ~ District + Age + offset(log(Holders)), poisson, MASS::Insurance)
  foreign <- structure(fit, class = c("foreign", class(fit)))
  expect_equal(coef(vs_top(vs_importance(foreign), n = 2)), coef(fit))
})

test_that("a network does not favour a factor for its many columns", {
  skip_if_not_installed("nnet")
  d <- transform(small_data(n = 500), region = factor(sample(10, 500, TRUE)))
  expect_equal(vs_importance(y ~ a + b + region, d, model = "network")$term, c("a", "b", "region"))
  fit <- nnet::nnet(d[c("a", "b", "z")], d$y, size = 2, linout = TRUE, trace = FALSE)
  expect_equal(vs_importance(fit, d[c("a", "b", "z")], "signed")$term[[1]], "a")
  expect_equal(by_term(vs_importance(fit, d[c("z", "b", "a")])), by_term(vs_importance(fit)))
  fit$call$x <- NULL
  expect_error(vs_importance(fit, d[c("z", "b", "a")]), class = "varselr_error_stale_data")
})
