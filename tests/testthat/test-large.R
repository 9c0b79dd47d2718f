# A factor of over 200 levels, with one nested in it, thin and empty levels, and aliased numbers.
shop_problem <- function(seed) {
  set.seed(seed)
  n <- 900
  shop <- sample(230, n, TRUE)
  d <- data.frame(
    shop = factor(shop),
    region = factor(shop %% 4),
    size = rnorm(230)[shop],
    a = rnorm(n),
    b = rnorm(n),
    f = gl(3, 1, n),
    w = runif(n, 0.5, 2)
  )
  d$sum <- d$a + d$size
  d$y <- pick(c(0, 2)) * rnorm(230)[shop] + d$a + 0.5 * d$size + rnorm(n)
  terms <- c("shop", "a", pick(c("region", "size", "sum", "b", "f", "b * f"), pick(0:4)))
  list(data = d, formula = reformulate(sample(terms), "y"))
}

test_that("a factor of many levels gives the fits, errors and moves of lm()", {
  for (seed in seeds(15)) {
    problem <- shop_problem(seed)
    fit <- do.call(lm, list(problem$formula, problem$data, weights = quote(w)))
    whole <- quietly(vs_backward(fit, include = ~.))
    expect_equal(coef(whole), coef(fit))
    expect_equal(vcov(whole), vcov(fit))
    expect_equal(coef(summary(whole)), coef(summary(fit)))
    path <- quietly(vs_backward(fit))
    expected <- step(fit, trace = 0)
    expect_equal(tail(path$value, 1), extractAIC(expected)[[2]])
    expect_equal(fitted(path), fitted(expected))
  }
})

test_that("folds that lack some of many levels are fitted as lm() does", {
  d <- shop_problem(1)$data
  folds <- replace(rep_len(1:3, nrow(d)), d$shop == levels(d$shop)[[1]], 1)
  found <- quietly(vs_cv(vs_backward(y ~ a + shop, d, include = ~.), folds))
  error <- function(fold) {
    training <- droplevels(d[folds != fold, ])
    new <- d[folds == fold, ]
    new$shop[!new$shop %in% training$shop] <- names(which.max(table(training$shop)))
    mean((new$y - predict(lm(y ~ a + shop, training), new))^2)
  }
  expect_equal(found$mse, vapply(1:3, error, 1))
})

test_that("searches of many rows move as if they fitted every candidate", {
  families <- list(
    poisson(),
    binomial(),
    Gamma("log"),
    binomial("cloglog"),
    statmod::tweedie(1.5, 0)
  )
  for (seed in seeds(20)) {
    family <- families[[1 + seed %% 5]]
    problem <- random_problem(seed, family, n = 4500)
    d <- problem$data
    d$thin <- factor(sample(12, 4500, TRUE, 2^-(1:12)))
    d$tails <- rt(4500, 1.5)
    if (family$family != "Gamma") {
      d$y[d$thin %in% 7:8] <- 0
    }
    search <- pick(list(vs_forward, vs_backward, vs_stepwise))[[1]]
    formula <- reformulate(c(problem$terms, "thin", "tails", "offset(o)"), "y")
    run <- function(trace) quietly(search(formula, d, family = family, weights = w, trace = trace))
    capture.output(plain <- run(TRUE))
    expect_equal(run(FALSE)[c("term", "value")], plain[c("term", "value")])
  }
})

test_that("a large GLM is summarised as glm() would, within little memory", {
  set.seed(1)
  d <- data.frame(x = rnorm(3e4), area = factor(sample(90, 3e4, TRUE)), years = runif(3e4, 10, 900))
  d$y <- rpois(3e4, d$years * exp(0.3 * d$x + rnorm(90, -6, 0.3)[d$area]))
  formula <- y ~ x + area + offset(log(years))
  expected <- summary(glm(formula, poisson(), d, control = list(epsilon = 1e-14)))
  withr::local_options(varselr.max_memory = 5e6)
  chosen <- vs_backward(formula, d, family = poisson())
  expect_error(vs_model(chosen), class = "varselr_error_too_large")
  parts <- c("coefficients", "deviance", "null.deviance", "aic", "df", "cov.scaled")
  expect_equal(summary(chosen)[parts], expected[parts], tolerance = 1e-5)
})

test_that("summing many rows of factors changes no result", {
  families <- list(
    poisson(),
    binomial(),
    quasipoisson(),
    statmod::tweedie(1.5, 0),
    binomial("cloglog")
  )
  for (seed in seeds(5)) {
    set.seed(seed)
    family <- families[[seed]]
    d <- data.frame(
      a = gl(4, 1, 21000),
      b = sample(letters[1:3], 21000, TRUE),
      thin = factor(sample(9, 21000, TRUE, 3^-(1:9))),
      w = sample(0:2, 21000, TRUE, c(0.01, 1, 1))
    )
    d$o <- if (family$link == "log") runif(21000, -1, 0) else 0
    d$y <- draw_response(family, 0.1 * (d$a == 1) - 3) * (d$thin != 7)
    formula <- reformulate(c("a * b", "thin", if (family$link == "log") "offset(o)"), "y")
    problem <- prepare(read_problem(list(formula = formula, data = d, family = family)))
    expect_lt(length(summed_design(problem$design, problem$family)$response), 200)
    for (search in list(vs_backward, vs_subsets, function(...) vs_forward(..., criterion = "p"))) {
      summed <- quietly(search(formula, d, family = family, weights = w))
      plain <- with_mocked_bindings(
        quietly(search(formula, d, family = family, weights = w)),
        summed_design = function(design, family) design
      )
      expect_equal(
        as.data.frame(summed),
        as.data.frame(plain),
        tolerance = 1e-6,
        info = paste(seed)
      )
      expect_equal(fitted(summed), fitted(plain), tolerance = 1e-5, info = paste(seed))
    }
  }
})
