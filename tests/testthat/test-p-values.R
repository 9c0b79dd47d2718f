# Stepwise selection by `anova()` of each pair of models, as a table of moves and their p-values.
p_value_loop <- function(fit, upper, direction, test, enter = 0.05, remove = 0.1) {
  moves <- character()
  values <- numeric()
  best <- function(terms, sign, choose) {
    p_value <- function(term) {
      other <- update(fit, paste("~ .", sign, term))
      table <- if (sign == "+") anova(fit, other, test = test) else anova(other, fit, test = test)
      table[2, ncol(table)]
    }
    p <- vapply(terms, p_value, 1, USE.NAMES = FALSE)
    list(term = terms[choose(p)], p = p[choose(p)], sign = sign)
  }
  repeat {
    move <- best(if (direction != "forward") drop.scope(fit), "-", which.max)
    if (!isTRUE(move$p > remove)) {
      move <- best(if (direction != "backward") add.scope(fit, upper), "+", which.min)
      if (!isTRUE(move$p < enter)) {
        return(list(anova = list(Step = c("", moves)), values = values))
      }
    }
    moves <- c(moves, paste(move$sign, move$term))
    values <- c(values, move$p)
    fit <- update(fit, paste("~ .", move$sign, move$term))
  }
}

test_that("p-value moves equal those of anova()", {
  families <- list(NULL, NULL, binomial(), poisson(), Gamma("log"), quasipoisson())
  for (seed in seeds(120)) {
    family <- families[[seed %% 6 + 1]]
    problem <- random_problem(seed, family %||% gaussian(), aliased = FALSE, n = 150)
    direction <- pick(c("forward", "backward", "both"))
    full <- formula_of(problem$terms)
    fit <- portable_fit(
      if (direction == "backward") full else y ~ 1,
      problem$data,
      family,
      weighted = TRUE
    )
    if (!is.null(family)) {
      fit <- update(fit, epsilon = 1e-13, maxit = 100)
    }
    test <- if (isTRUE(family$family %in% c("binomial", "poisson"))) "LRT" else "F"
    expected <- quietly(p_value_loop(fit, full, direction, test))
    search <- list(forward = vs_forward, backward = vs_backward, both = vs_stepwise)[[direction]]
    path <- quietly(search(full, problem$data, family = family, weights = w, criterion = "p"))
    expect_equal(moves_of(path), moves_of(expected), info = paste("seed", seed))
    expect_equal(
      log(path$value[-1]),
      log(expected$values),
      tolerance = 1e-5,
      info = paste("seed", seed)
    )
  }
})

test_that("p-values too small to hold are still ranked", {
  d <- small_data(n = 5000)
  d$y <- 10 * d$a + 11 * d$b + d$z
  expect_equal(vs_terms(vs_forward(y ~ a + b, d, criterion = "p")), c("b", "a"))
})

test_that("a p-value search cannot cycle or saturate", {
  expect_error(
    vs_stepwise(mpg ~ ., mtcars, criterion = "p", p_enter = 0.2),
    "p_remove",
    class = "varselr_error_argument"
  )
  path <- quietly(vs_stepwise(
    mpg ~ .,
    mtcars[1:8, ],
    criterion = "p",
    p_enter = 1,
    p_remove = 1,
    max_terms = Inf
  ))
  expect_equal(max(path$n_params), 7)
  expect_error(vs_subsets(mpg ~ ., mtcars, criterion = "p"), class = "varselr_error_argument")
})
