factor_data <- function(seed, n = 120, p = 14) {
  set.seed(seed)
  x <- matrix(rnorm(n * 4), n) %*%
    matrix(rnorm(4 * p), 4) +
    matrix(rnorm(n * p), n) %*% diag(runif(p, 0.05, 1))
  data.frame(y = rnorm(n), x)
}

# The screening rules for single columns, in plain R.
screen_loop <- function(x, limit_cor, limit_vif) {
  removed <- character()
  repeat {
    r <- abs(cor(x[setdiff(names(x), removed)])) - diag(ncol(x) - length(removed))
    if (max(r) <= limit_cor) {
      break
    }
    pair <- sort(which(r == max(r), arr.ind = TRUE)[1, ])
    removed <- c(removed, names(which.max(rev(round(rowMeans(r), 10)[pair]))))
  }
  repeat {
    if (limit_vif == Inf) {
      break
    }
    vif <- diag(solve(cor(x[setdiff(names(x), removed)])))
    if (max(vif) <= limit_vif) {
      break
    }
    removed <- c(removed, names(which.max(rev(round(vif, 8)))))
  }
  removed
}

test_that("screening equals a plain loop", {
  for (seed in seeds(60)) {
    d <- factor_data(seed)
    limits <- c(pick(c(0.7, 0.9, 1)), pick(c(3, 10, Inf)))
    table <- vs_screen(y ~ ., d, cor = limits[1], vif = limits[2])
    expect_equal(
      table$term[order(table$step, na.last = NA)],
      screen_loop(d[-1], limits[1], limits[2]),
      info = paste("seed", seed)
    )
  }
})

test_that("no limit is exceeded afterwards, with factors, include and prefer", {
  skip_if_not_installed("car")
  for (seed in seeds(60)) {
    d <- transform(
      factor_data(seed),
      f = cut(X1, 4),
      g = cut(X2 + rnorm(120, 0, 0.3), 3),
      sum = X3 + X4
    )
    include <- pick(paste0("X", 1:14))
    table <- vs_screen(
      y ~ .,
      d,
      cor = 0.85,
      vif = 4,
      include = include,
      prefer = pick(names(d)[-1], 3)
    )
    expect_true(include %in% vs_terms(table))
    vif <- as.matrix(car::vif(lm(formula(table), d)))
    expect_lte(max(if (ncol(vif) > 1) vif[, 3]^2 else vif), 4)
    r <- abs(cor(Filter(is.numeric, d[vs_terms(table)])))
    expect_lte(max(r[upper.tri(r)]), 0.85)
  }
})

test_that("each removal has its reason, partner and value", {
  d <- transform(small_data(), twin = 2 * a, close = b + 0.1 * z, same = 1)
  table <- quietly(vs_screen(
    y ~ a + b + twin * c + close + same + z,
    d,
    exclude = "z",
    prefer = "close"
  ))
  removed <- as.data.frame(table)[!table$kept, ]
  expect_equal(removed$term, c("b", "twin", "twin:c", "z", "same"))
  expect_equal(removed$reason, c("correlation", "aliased", "hierarchy", "excluded", "constant"))
  expect_equal(removed$partner, c("close", "a", "twin", NA, NA))
  expect_equal(removed$value[1], cor(d$b, d$close))
  expect_equal(vs_terms(vs_screen(y ~ a + twin, d, prefer = "twin")), "twin")
  expect_equal(coef(table), coef(lm(y ~ a + c + close, d)))
})

test_that("what is not redundant stays", {
  d <- transform(small_data(), age = 40 + a, finish = factor(ifelse(f == 1, "none", g)))
  for (formula in list(
    y ~ a + b + c,
    y ~ f + finish,
    y ~ age + I(age^2) + age:b + b,
    ~ d$a + d$b
  )) {
    expect_true(all(vs_screen(formula, d)$kept))
  }
  expect_output(print(vs_screen(y ~ age + I(age^2), d)), "same variable")
  expect_output(print(vs_screen(y ~ a + age, d, include = c("a", "age"))), "included")
  expect_equal(vs_terms(vs_screen(~ d$a + d$age)), "d$a")
  expect_equal(vs_terms(vs_screen(y ~ I(f == 1) + f, d)), c("I(f == 1)", "f"))
})

test_that("wide data can be screened by correlation alone", {
  d <- factor_data(1, n = 20, p = 40)
  expect_error(vs_screen(y ~ ., d), "vif = Inf", class = "varselr_error_argument")
  table <- vs_screen(y ~ ., d, vif = Inf, cor = 0.8)
  expect_equal(table$term[order(table$step, na.last = NA)], screen_loop(d[-1], 0.8, Inf))
})

test_that("ames goes through screen, search and audit as it is", {
  skip_if_not_installed("modeldata")
  screened <- vs_screen(log(Sale_Price) ~ ., modeldata::ames)
  chosen <- vs_stepwise(screened, criterion = "BIC")
  audit <- vs_audit(chosen, signs = c(First_Flr_SF = "+", Year_Remod_Add = "-"))
  expect_setequal(audit$term, setdiff(names(modeldata::ames), "Sale_Price"))
  expect_setequal(audit$term[audit$stage == "1: screening"], screened$term[!screened$kept])
  expect_setequal(audit$term[audit$kept], vs_terms(chosen))
  expect_equal(audit$term[audit$flag], "Year_Remod_Add")
  expect_false(anyNA(audit$reason) || any(audit$reason == ""))
  withr::local_pdf(NULL)
  expect_identical(plot(screened), screened)
})

test_that("an audit gives the stage and reason for every candidate", {
  chosen <- vs_screen(mpg ~ ., mtcars, exclude = "carb", include = "hp") |>
    vs_backward(criterion = "BIC")
  expect_snapshot(vs_audit(chosen, signs = c(wt = "-", hp = "+")))
  expect_error(vs_audit(chosen, signs = c(wtt = "-")), class = "varselr_error_unknown_term")
})

test_that("prefer holds within a dependent set, and for an interaction's margins", {
  d <- transform(small_data(), mix = a + 0.6 * b + 0.05 * c, near = a + 0.05 * z)
  expect_equal(
    vs_terms(vs_screen(y ~ a + b + mix, d, include = "a", prefer = "mix")),
    c("a", "mix")
  )
  for (kept in c("a", "near")) {
    interaction <- paste0(kept, ":c")
    expect_equal(
      vs_terms(vs_screen(formula_of(c("a", "near", "c", interaction)), d, prefer = interaction)),
      c(kept, "c", interaction)
    )
  }
  e <- list(`body mass` = d$a, `body fat` = d$near)
  expect_length(vs_terms(vs_screen(~ e$`body mass` + e$`body fat`)), 1)
  expect_error(
    vs_forward(vs_screen(y ~ a + near, d), include = "near"),
    "earlier stage",
    class = "varselr_error_argument"
  )
  expect_match(vs_audit(vs_forward(y ~ a + b, d, max_terms = 1))$reason[2], "max_terms")
})
