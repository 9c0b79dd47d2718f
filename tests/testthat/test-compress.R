# Chunks of any size, some of them empty, in an order that brings levels late.
random_chunks <- function(d) {
  ends <- sort(c(0, sample(0:nrow(d), pick(1:6), TRUE), pick(list(NULL, 1))[[1]], nrow(d)))
  Map(function(from, to) d[seq_len(to - from) + from, ], head(ends, -1), ends[-1])
}

test_that("any chunking gives the results of the data in memory", {
  for (seed in seeds(60)) {
    problem <- random_problem(seed)
    d <- transform(problem$data, t = 1.7e9 + seq_along(a), k = i * 5, fold = seq_along(a) %% 3)
    d <- d[order(d[[pick(c("f", "g", "h", "i"))]], decreasing = coin()), ]
    d$a[pick(1:20, 3)] <- NA
    d$w[pick(1:20, 2)] <- 0
    extra <- pick(
      list("t", "factor(k)", "poly(c, 2, raw = TRUE):g", "f:h", "cut(b, c(-9, 0, 1, 9))"),
      2
    )
    terms <- c(sub("poly(c, 2)", "sqrt(c)", problem$terms, fixed = TRUE), unlist(extra))
    formula <- formula_of(terms, offset = coin(), intercept = "t" %in% terms || coin(0.8))
    summary <- quietly(vs_compress(formula, random_chunks(d), weights = w, folds = fold))
    expect_same <- function(select, ..., tolerance = 1e-7, memory = list()) {
      ours <- quietly(select(summary, ...))
      theirs <- quietly(do.call(select, c(list(formula, d, weights = d$w, ...), memory)))
      shared <- setdiff(names(ours), "press")
      expect_equal(ours[shared], theirs[shared], tolerance = tolerance, info = paste("seed", seed))
      list(ours, theirs)
    }
    expect_same(vs_criteria)
    expect_same(vs_vif)
    expect_same(vs_screen, vif = 3)
    expect_same(vs_stepwise, criterion = "p")
    expect_same(vs_subsets, criterion = "Cp", max_terms = 3, nbest = pick(c(2, Inf)))
    complete <- d[!is.na(d$a) & d$w > 0, ]
    both <- expect_same(
      vs_lasso,
      alpha = pick(c(0, 1)),
      lambda = c(0.2, 0.02),
      tolerance = 1e-4,
      memory = list(folds = d$fold)
    )
    expect_equal(coef(both[[1]]), coef(both[[2]]), tolerance = 1e-6)
    both <- expect_same(vs_backward, criterion = "BIC")
    expect_equal(
      predict(both[[1]], complete),
      quietly(predict(both[[2]], complete)),
      tolerance = 1e-6
    )
  }
})

test_that("coefficients, summaries and criteria are those of lm()", {
  d <- transform(small_data(), s = a + b, w = rep(1:4, 10), huge = z * 1e160)
  formula <- y ~ a + b + s + f * splines::ns(c, knots = 0, Boundary.knots = c(-2, 2)) + huge
  fit <- lm(formula, d, weights = w)
  summary <- vs_compress(formula, split(d, d$f), weights = w)
  expect_equal(coef(summary), coef(fit))
  parts <- c("coefficients", "aliased", "sigma", "df", "r.squared", "adj.r.squared")
  expect_equal(summary(summary)[parts][-1], summary(fit)[parts][-1])
  expect_equal(head(coef(summary(summary)), 8), head(coef(summary(fit)), 8))
  expect_equal(vs_criteria(summary)$aic_full, AIC(fit))

  chosen <- vs_backward(summary, exclude = "huge")
  expected <- vs_backward(fit, exclude = "huge")
  expect_equal(tidy(chosen, conf.int = TRUE), tidy(expected, conf.int = TRUE))
  expect_equal(glance(chosen)$cp, glance(expected)$cp)
  expect_equal(vs_criteria(list(chosen, summary))$cp, vs_criteria(list(expected, fit))$cp)
  expect_equal(vs_audit(chosen)$sign, vs_audit(expected)$sign)
  expect_output(print(summary(chosen)), "R-squared.*ignore the selection")
  expect_length(ls(environment(formula(chosen))), 0)
})

test_that("summaries made apart merge, unless their designs differ", {
  part <- function(rows, formula = Sepal.Length ~ ., ...) {
    vs_compress(formula, droplevels(iris[rows, ]), ...)
  }
  reordered <- vs_compress(Sepal.Length ~ ., droplevels(iris[71:150, 5:1]))
  expect_equal(coef(c(part(1:20), part(21:70), reordered)), coef(lm(Sepal.Length ~ ., iris)))
  expect_error(
    c(part(1:9), part(10:20, Sepal.Length ~ Species)),
    "terms",
    class = "varselr_error_design"
  )
  expect_error(
    c(part(1:9), part(10:20, weights = Petal.Width)),
    "weights",
    class = "varselr_error_design"
  )
})

test_that("a term that depends on other rows is refused by name", {
  d <- small_data()
  log <- function(x) x - mean(x)
  pair <- c(1, 2)
  terms <- c(
    "poly(a, 2)",
    "scale(a)",
    "splines::ns(a, 3)",
    "I(a - mean(a))",
    "cut(a, 3)",
    "as.numeric(f)",
    "log(a)",
    "I(a * pair)",
    "factor(f, labels = 1:4)",
    "I(a %in% b)"
  )
  for (term in terms) {
    expect_error(
      vs_compress(reformulate(term, "y"), list(d)),
      term,
      fixed = TRUE,
      class = "varselr_error_term"
    )
  }
})

test_that("a bad chunk stops the job by name, and what needs rows says so", {
  d <- small_data()
  read <- function(name) {
    switch(
      name,
      good = d,
      text = transform(d, a = "?"),
      short = d[-1],
      infinite = transform(d, a = Inf),
      stop("unreadable")
    )
  }
  for (name in c("text", "short", "infinite", "{absent}")) {
    expect_error(
      vs_compress(y ~ a, c("good", name), read),
      name,
      fixed = TRUE,
      class = "varselr_error_chunk"
    )
  }
  expect_message(summary <- vs_compress(y ~ a + f, list(d, transform(d, a = NA))), "40 rows.*`a`")
  chosen <- vs_backward(summary)
  calls <- alist(
    vs_forward(summary, criterion = "PRESS"),
    vs_forward(summary, criterion = "MSE"),
    vs_forward(summary, family = poisson()),
    vs_model(chosen),
    predict(chosen),
    vs_cv(chosen),
    vs_infer(chosen),
    vs_condition(summary),
    vs_importance(chosen),
    vs_importance(summary, model = "forest")
  )
  for (call in calls) {
    expect_error(eval(call), class = "varselr_error_needs_rows")
  }
  expect_equal(vs_best(summary)$criterion, c("AIC", "BIC", "Cp"))
})

test_that("Arrow, DuckDB and real workers give the answer of lm()", {
  for (package in c("arrow", "duckdb", "dplyr", "future")) {
    skip_if_not_installed(package)
  }
  local_mocked_bindings(chunk_cells = 2000)
  d <- transform(small_data(n = 3000), f = as.character(sort(f)), g = NULL)
  expected <- coef(lm(y ~ a + b * f, d))
  folder <- withr::local_tempdir()
  arrow::write_dataset(d, folder, max_rows_per_file = 700)
  dataset <- arrow::open_dataset(folder)
  expect_equal(coef(vs_compress(y ~ a + b * f, dataset)), expected)
  expect_equal(coef(vs_compress(y ~ ., dplyr::filter(dataset, z > 0))), coef(lm(y ~ ., d, z > 0)))

  partitioned <- withr::local_tempdir()
  arrow::write_dataset(d, partitioned, partitioning = "f", hive_style = FALSE)
  by_folder <- arrow::open_dataset(partitioned, partitioning = arrow::schema(f = arrow::utf8()))
  expect_equal(coef(vs_compress(y ~ a + b * f, by_folder)), expected)

  connection <- DBI::dbConnect(duckdb::duckdb())
  withr::defer(DBI::dbDisconnect(connection))
  DBI::dbWriteTable(connection, "rows", d)
  result <- DBI::dbSendQuery(connection, "SELECT * FROM rows")
  expect_equal(coef(vs_compress(y ~ a + b * f, result)), expected)
  expect_error(vs_compress(y ~ a, result), "fetched", class = "varselr_error_argument")
  DBI::dbClearResult(result)

  files <- list.files(folder, full.names = TRUE)
  run <- function(files) {
    withr::with_seed(
      1,
      vs_compress(y ~ a + b * f, basename(files), function(name) {
        arrow::read_parquet(file.path(folder, name))
      })
    )
  }
  alone <- run(files)
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  folds <- details(alone)$problem$rows$summary$folds
  expect_length(folds, 10)
  expect_identical(details(run(files))$problem$rows$summary$folds, folds)
  expect_equal(coef(alone), expected)
  expect_error(run(c(files, "missing.parquet")), "missing.parquet", class = "varselr_error_chunk")
})

test_that("an identifier is refused, and a dataset's bad file is named", {
  for (n in c(40, 5000)) {
    d <- transform(small_data(n = n), id = paste0("p", seq_len(n)))
    expect_error(vs_compress(y ~ a + id, d), "identifier", class = "varselr_error_data")
  }
  skip_if_not_installed("arrow")
  folder <- withr::local_tempdir()
  arrow::write_parquet(small_data(), file.path(folder, "good.parquet"))
  arrow::write_parquet(transform(small_data(), a = Inf), file.path(folder, "spoilt.parquet"))
  expect_error(
    vs_compress(y ~ a, arrow::open_dataset(folder)),
    "spoilt",
    class = "varselr_error_chunk"
  )
})

test_that("a DuckDB table comes in chunks, with its levels, and leaves no file", {
  for (package in c("arrow", "dbplyr", "duckdb")) {
    skip_if_not_installed(package)
  }
  set.seed(1)
  d <- data.frame(
    f = factor(sample(c("it's", "b", "a"), 3e5, TRUE), c("it's", "b", "a")),
    day = as.Date("2020-01-01") + sample(900, 3e5, TRUE),
    x = replace(rnorm(3e5), 5, NA),
    y = rnorm(3e5)
  )
  connection <- DBI::dbConnect(duckdb::duckdb())
  withr::defer(DBI::dbDisconnect(connection))
  DBI::dbWriteTable(connection, "rows", d)
  table <- dplyr::tbl(connection, "rows")
  expect_equal(coef(vs_compress(y ~ ., table)), coef(lm(y ~ ., d)))
  expect_equal(coef(vs_compress(y ~ f, dplyr::filter(table, x > 0))), coef(lm(y ~ f, d, x > 0)))
  expect_error(vs_compress(y ~ f, dplyr::filter(table, x > 99)), class = "varselr_error")
  expect_error(vs_compress(cost ~ age, head(table)), "cost")
  stream <- table_chunks(table, names(d))
  expect_lt(nrow(stream$read()), nrow(d))
  stream$close()
  expect_length(list.files(tempdir(), "parquet$"), 0)
})
