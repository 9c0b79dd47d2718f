test_that("rows are fixed once, with one message", {
  d <- small_data()
  d$z[1:4] <- NA
  d$z[5] <- NaN
  expect_message(
    path <- vs_backward(y ~ a + b + z, d),
    "5 of 40 rows.*`z`",
    class = "varselr_message_missing"
  )
  expect_equal(coef(path), coef(lm(y ~ a + b, d[-(1:5), ])))
  expect_equal(nobs(update(vs_model(path), . ~ . - b)), 35)
  expect_equal(nobs(vs_backward(y ~ a + b + z, d, exclude = "z")), 40)
  expect_length(
    residuals(vs_model(quietly(vs_backward(y ~ a + b + z, d, na.action = na.exclude)))),
    40
  )
  expect_error(
    vs_backward(y ~ a + z, d, na.action = na.fail),
    "`z`",
    class = "varselr_error_missing"
  )
})

test_that("subset, zero weights and offset are read as lm() reads them", {
  d <- transform(small_data(), w = rep(c(0, 1, 2, 3), 10))
  expected <- lm(y ~ a + b, d[d$w > 0 & d$c > -1, ], weights = w, offset = z)
  path <- vs_backward(y ~ a + b, d, weights = w, subset = c > -1, offset = z)
  expect_equal(path$value, extractAIC(expected)[[2]])
  expect_equal(predict(path, d), predict(expected, d))
  wrapper <- function(formula, precision) vs_backward(formula, d, weights = precision)
  expect_equal(wrapper(y ~ a + b, d$w)$rss, deviance(lm(y ~ a + b, d, weights = w)))
})

test_that("a model fitted inside a function needs nothing from outside", {
  fitted_inside <- function(formula) {
    hidden <- transform(small_data(), p = exp(b))
    lm(formula, hidden)
  }
  expect_equal(
    unname(round(coef(vs_backward(fitted_inside(y ~ a + b + z))), 3)),
    c(1.182, 2.361, 0.530)
  )
  path <- vs_backward(fitted_inside(y ~ poly(a, 2) + log(p) + z))
  new <- data.frame(a = 1:2, p = 2:3)
  expect_equal(predict(path, new), predict(fitted_inside(y ~ poly(a, 2) + log(p)), new))
})

test_that("transformed terms move whole and predict new rows", {
  d <- transform(small_data(), p = exp(b))
  degree <- 2
  for (term in c("poly(a, degree)", "splines::ns(a, 3)")) {
    path <- vs_backward(formula_of(c(term, "log(p)", "z")), d, criterion = "BIC")
    expect_equal(vs_terms(path), c(term, "log(p)"))
    expect_equal(predict(path, d[1:3, ]), predict(lm(formula_of(c(term, "log(p)")), d), d[1:3, ]))
  }
})

test_that("awkward names stay text", {
  skip_if_not(l10n_info()[["UTF-8"]])
  d <- small_data()[c(1:4, 7)]
  names(d) <- c("body mass", "5%", "{x}", "gr\u00f6\u00dfe", "the y")
  path <- vs_backward(`the y` ~ ., d, include = c("{x}", names(d)[4]))
  expect_equal(vs_terms(path), attr(terms(`the y` ~ ., data = d), "term.labels"))
  expect_equal(predict(path, d), predict(lm(`the y` ~ ., d), d))
  expect_output(print(path), "`body mass` + `5%` + `{x}`", fixed = TRUE)
  expect_error(vs_forward(`the y` ~ ., d, include = "{stop()} %s"), "{stop()} %s", fixed = TRUE)
  d$`{x}`[1] <- NA
  expect_message(vs_vif(`the y` ~ ., d), "`{x}`", fixed = TRUE)
})

test_that("a dot expands as terms() expands it", {
  d <- small_data()
  for (formula in list(
    y ~ .,
    y ~ . - b,
    y ~ z + . + a:c,
    log(y + 9) ~ . + I(b^2) - f,
    y ~ (. - f - g)^2,
    y ~ . + offset(c) - 1
  )) {
    expect_equal(
      vs_criteria(formula, d)$model,
      paste(attr(terms(formula, data = d), "term.labels"), collapse = " + ")
    )
    expect_equal(vs_criteria(formula, d)$rss, deviance(lm(formula, d)))
  }
})

test_that("column types are treated as lm() treats them", {
  d <- transform(
    small_data(),
    text = as.character(f),
    flag = c > 0,
    day = as.Date("2020-01-01") + 1:40,
    rank = ordered(g)
  )
  d$unused <- factor(rep_len(1:3, 40), levels = 0:5)
  d$pair <- cbind(d$b, d$z)
  formula <- y ~ a + text + flag + day + rank + unused + pair
  table <- vs_criteria(formula, d)
  expect_equal(c(table$n_params, table$rss), c(lm(formula, d)$rank, deviance(lm(formula, d))))
  linear <- list(f = contr.poly(4)[, 1, drop = FALSE])
  expect_equal(vs_criteria(y ~ C(f, poly, 1), d)$rss, deviance(lm(y ~ C(f, poly, 1), d)))
  expect_equal(
    vs_criteria(y ~ f, d, contrasts = linear)$rss,
    deviance(lm(y ~ f, d, contrasts = linear))
  )
  expect_equal(vs_criteria(mpg ~ ., as.matrix(mtcars))$rss, deviance(lm(mpg ~ ., mtcars)))
})

test_that("tibbles and data.tables work, and an integer64 identifier is refused by name", {
  for (package in c("tibble", "data.table", "bit64")) {
    skip_if_not_installed(package)
  }
  d <- small_data()
  for (data in list(tibble::as_tibble(d), data.table::as.data.table(d))) {
    expect_equal(coef(vs_backward(y ~ ., data)), coef(vs_backward(y ~ ., d)))
  }
  d$big <- bit64::as.integer64(2^60) + 1:40
  expect_error(vs_backward(y ~ ., d), "`big`", class = "varselr_error_data")
})

test_that("constants are set aside", {
  d <- transform(small_data(), same = 3, level = "only")
  expect_message(
    path <- vs_backward(y ~ a + b + same + level * a, d),
    "`same`.*`level`",
    class = "varselr_message_set_aside"
  )
  expect_equal(coef(path), coef(lm(y ~ a + b, d)))
})

test_that("bad input gets a classed error that names the cause", {
  d <- small_data()
  refused <- function(expr, pattern) expect_error(expr, pattern, class = "varselr_error")
  refused(vs_forward(y ~ ., transform(d, c = c / (1:40 != 3))), "`c` has infinite")
  refused(vs_forward(y ~ a, d, weights = a), "`weights`")
  refused(vs_forward(y ~ a, d, weights = 1:3), "`weights`")
  refused(vs_forward(y ~ a, d, subset = a > 100), "No rows")
  refused(vs_forward(y ~ a + z, transform(d, z = NA)), "`z`")
  refused(vs_forward(y ~ a, d[0, ]), "no rows")
  refused(vs_forward(y ~ ., transform(d, id = paste0("p", 1:40))), "`id` has 40 levels")
  refused(vs_forward(y ~ ., transform(d, c = as.character(c))), "as.numeric")
  refused(vs_forward(y ~ aa, d), "`aa`")
  refused(vs_forward(y ~ log(f), d), "log\\(f\\)")
  refused(vs_forward(f ~ a, d), "binomial")
  refused(vs_forward(cbind(y, z) ~ a, d), "one response")
  refused(vs_forward(~a, d), "response")
  refused(vs_forward(y ~ .), "`data`")
  refused(vs_forward(d, y ~ a), "formula comes first")
  refused(vs_forward(y ~ a, d, criteria = "BIC"), "Did you mean `criterion`")
  refused(vs_forward(y ~ a, d, "BIC"), "named")
  refused(vs_forward(y ~ a, d, criterion = "best"), "`criterion`")
  refused(vs_forward(y ~ a, d, max_terms = -1), "`max_terms`")
  refused(vs_forward(y ~ a, cbind(d, a = 1)), "more than one column")
  expect_message(
    vs_forward(y ~ ., transform(d, c = as.character(round(c)))),
    "`c`",
    class = "varselr_message_text_numbers"
  )
})

test_that("a design that is too large is refused before it is built", {
  n <- 1e5
  d <- data.frame(y = seq_len(n), zip = gl(30000, 1, n), x = sqrt(seq_len(n)))
  expect_error(vs_lasso(y ~ ., d), "`zip`", class = "varselr_error_too_large")
  expect_error(vs_forward(y ~ zip * x, d), "`zip", class = "varselr_error_too_large")
  expect_equal(vs_criteria(y ~ zip, d)$rss, sum((d$y - ave(d$y, d$zip))^2))
})

test_that("a slope nested in a constant factor is not lost", {
  d <- transform(small_data(), flag = TRUE)
  expect_error(vs_criteria(y ~ flag / a, d), "as `a`", class = "varselr_error_data")
  expect_equal(vs_terms(quietly(vs_backward(y ~ flag * a, d))), "a")
})
