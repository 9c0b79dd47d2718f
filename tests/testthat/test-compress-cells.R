cell_problem <- function(seed, family) {
  set.seed(seed)
  n <- 1500
  d <- data.frame(
    f = sample(letters[1:4], n, TRUE),
    thin = factor(sample(6, n, TRUE, 3^-(1:6))),
    age = runif(n, 18, 80),
    l = runif(n) < 0.3,
    k = sample(3, n, TRUE),
    w = sample(0:3, n, TRUE)
  )
  d$years <- if (family$link == "log" && !grepl("Negative", family$family)) {
    runif(n, 0.2, 1)
  } else {
    sample(c(0.5, 1), n, TRUE)
  }
  d$y <- draw_response(family, 0.4 * (d$f == "b") + 0.1 * d$k + log(d$years))
  d$f[1:5] <- NA
  terms <- c(
    "f",
    "thin",
    "l",
    pick(c("k", "f:l", "cut(age, c(0, 30, 50, 99))", "round(age / 20)"), 2),
    if (coin(0.7)) "offset(log(years))"
  )
  list(data = d, formula = reformulate(terms, "y"), chunks = split(d, sample(4, n, TRUE)))
}

test_that("a GLM's cells give the results of its rows", {
  families <- list(
    poisson(),
    quasipoisson(),
    binomial(),
    binomial("cloglog"),
    MASS::negative.binomial(2),
    statmod::tweedie(1.5, 0),
    statmod::tweedie(2, 0)
  )
  for (seed in seeds(35)) {
    family <- families[[1 + seed %% 7]]
    problem <- cell_problem(seed, if (seed %% 7 == 6) Gamma("log") else family)
    cells <- quietly(vs_compress(problem$formula, problem$chunks, family = family, weights = w))
    both <- function(call, ...) {
      quietly(list(
        call(cells, ...),
        call(problem$formula, problem$data, family = family, weights = w, ...)
      ))
    }
    expect_same <- function(pair, part = as.data.frame, tolerance = 1e-6) {
      expect_equal(
        quietly(part(pair[[1]])),
        quietly(part(pair[[2]])),
        tolerance = tolerance,
        info = toString(seed)
      )
    }
    paths <- both(
      pick(list(vs_backward, vs_stepwise))[[1]],
      criterion = pick(c("AIC", "BIC", "AICc", "QAIC", "p"))
    )
    expect_same(paths, tolerance = 1e-4)
    expect_same(paths, nobs)
    expect_same(paths, function(x) predict(x, problem$data[6:20, ], type = "response"), 1e-4)
    expect_same(both(vs_subsets), tolerance = 1e-4)
    expect_same(both(vs_criteria), tolerance = 1e-4)
    expect_same(both(vs_screen, cor = 0.02))
    plain <- both(vs_backward, include = c("f", "l"), exclude = "thin")
    expect_same(plain, function(x) tidy(x, conf.int = TRUE), 1e-3)
    expect_same(plain, function(x) summary(x)[c("deviance", "null.deviance", "aic", "df")])
  }
})

test_that("cells merge, are saved, and keep an outcome that a chunk lacks", {
  d <- transform(mtcars, am = factor(am, labels = c("no", "yes")))
  compress <- function(part) quietly(vs_compress(am ~ factor(cyl) + vs, part, family = binomial()))
  parts <- lapply(split(d, d$am), compress)
  path <- withr::local_tempfile()
  expect_warning(saveRDS(c(parts[[2]], parts[[1]]), path), class = "varselr_warning_separation")
  merged <- readRDS(path)
  expect_output(print(merged), "32 rows in 5 cells")
  expect_equal(
    quietly(vs_criteria(merged))$aic,
    AIC(quietly(glm(am ~ factor(cyl) + vs, binomial, d))),
    tolerance = 1e-6
  )
  dropped <- lapply(split(d, d$am), droplevels)
  expect_error(
    vs_compress(am ~ vs, dropped, family = binomial()),
    "outcomes",
    class = "varselr_error_design"
  )
  expect_error(c(merged, vs_compress(mpg ~ vs, d)), "family", class = "varselr_error_design")
})

test_that("what cells cannot do is refused", {
  cells <- vs_compress(carb ~ cyl + vs, mtcars, family = poisson())
  expect_error(vs_lasso(cells), "two or more", class = "varselr_error_argument")
  expect_error(vs_cv(vs_backward(cells)), class = "varselr_error_needs_rows")
  expect_error(
    vs_forward(cells, family = quasipoisson()),
    "poisson",
    class = "varselr_error_needs_rows"
  )
  expect_error(
    vs_compress(mpg ~ cyl, mtcars, family = Gamma()),
    "tweedie",
    class = "varselr_error_unsupported"
  )
  d <- data.frame(y = 0:1, f = gl(2, 1), x = seq_len(1000002))
  expect_error(
    vs_compress(y ~ f + x, d, family = binomial()),
    "`x`.*cut",
    class = "varselr_error_too_many_cells"
  )
})

test_that("a Gaussian summary keeps the scale of glm()'s AIC", {
  summary <- vs_compress(mpg ~ wt + hp, split(mtcars, 1:2), family = gaussian())
  expect_equal(vs_backward(summary)$value, AIC(glm(mpg ~ wt + hp, gaussian, mtcars)))
})

test_that("cells with folds give the lasso of their rows", {
  for (family in list(poisson(), binomial(), statmod::tweedie(1.5, 0))) {
    problem <- cell_problem(3, family)
    cells <- quietly(vs_compress(
      problem$formula,
      problem$chunks,
      family = family,
      folds = round(age) %% 5
    ))
    rows <- quietly(vs_lasso(
      problem$formula,
      problem$data,
      family = family,
      folds = round(problem$data$age) %% 5,
      lambda = c(0.05, 0.01, 0.001)
    ))
    found <- quietly(vs_lasso(cells, lambda = rows$lambda))
    # A fold is solved to 3e-4.
    expect_equal(as.data.frame(found), as.data.frame(rows), tolerance = 3e-4)
    expect_equal(coef(found, lambda = 0.004), coef(rows, lambda = 0.004), tolerance = 1e-4)
    expect_equal(vs_terms(found, lambda = "BIC"), vs_terms(rows, lambda = "BIC"))
  }
})

test_that("Arrow and a database group the rows as R would", {
  for (package in c("arrow", "dbplyr", "duckdb")) {
    skip_if_not_installed(package)
  }
  connection <- DBI::dbConnect(duckdb::duckdb())
  withr::defer(DBI::dbDisconnect(connection))
  for (seed in seeds(10)) {
    family <- list(poisson(), binomial(), quasipoisson(), statmod::tweedie(1.5, 0), poisson())[[
      1 + seed %% 5
    ]]
    problem <- cell_problem(seed, family)
    d <- transform(problem$data, w = w + (seed != 5), years = replace(years, 9, NA))
    d$`a "b"; --` <- d$k %% 2
    formula <- update(problem$formula, ~ . + `a "b"; --`)
    DBI::dbWriteTable(connection, "rows", d, overwrite = TRUE)
    search <- function(source) {
      quietly(vs_backward(
        if (seed %% 2 == 0) {
          vs_compress(formula, source, family = family)
        } else {
          vs_compress(formula, source, family = family, weights = w)
        }
      ))
    }
    expected <- search(list(d))
    for (source in list(arrow::arrow_table(d), dplyr::tbl(connection, "rows"))) {
      if (seed %in% c(2, 4, 9)) {
        recipe <- c(
          new_recipe(formula, rlang::quo(NULL), rlang::quo(1)),
          list(family = read_family(family)$saved, sums_cells = TRUE)
        )
        expect_false(is.null(compress_query(source, recipe)))
      }
      found <- search(source)
      expect_equal(nobs(found), nobs(expected))
      expect_equal(
        as.data.frame(found),
        as.data.frame(expected),
        tolerance = 1e-7,
        info = paste(seed)
      )
      expect_equal(
        quietly(tidy(found)),
        quietly(tidy(expected)),
        tolerance = 1e-5,
        info = paste(seed)
      )
    }
  }
  streamed <- quietly(vs_compress(age ~ k + f + years, dplyr::tbl(connection, "rows")))
  expect_equal(coef(streamed), coef(lm(age ~ k + f + years, d)))
})
