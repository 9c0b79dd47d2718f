test_that("forward selection matches the course notes", {
  local_course(1)
  path <- vs_forward(y ~ x1 + x2 + x3 + x4)
  expect_named(path, c("step", "action", "term", "df", "n_params", "rss", "value"))
  expect_equal(path$term, c(NA, "x2", "x4", "x1"))
  expect_equal(round(path$value, 2), c(35.49, 29.30, 13.85, -9.30))
  last <- tail(vs_candidates(path), 1)
  expect_equal(list(last$term, round(last$value, 3), last$chosen), list("x3", -8.566, FALSE))
})

test_that("backward selection matches the course notes", {
  local_course(2)
  path <- vs_backward(y ~ x1 + x2 + x3 + x4)
  expect_equal(path$term, c(NA, "x1"))
  expect_equal(round(path$value, 2), c(-4.48, -6.46))
  rejected <- subset(vs_candidates(path), step == 2)
  expect_equal(rejected$term[which.min(rejected$value)], "x3")
  expect_equal(round(min(rejected$value), 2), 16.10)
})

test_that("VIFs match the course notes", {
  local_course(1)
  vif <- vs_vif(y ~ x1 + x2 + x3 + x4)
  expect_equal(
    vif$vif / c(2860.8727, 48234.0750, 59797.0812, 1.139177),
    rep(1, 4),
    tolerance = 1e-6
  )
  expect_equal(vif$level, c("high", "high", "high", "low"))
})

test_that("printed output explains itself", {
  local_course(1)
  expect_snapshot({
    vs_forward(y ~ x1 + x2 + x3 + x4)
    path <- vs_backward(y ~ x1 + x2 + x3 + x4, criterion = "cp", trace = TRUE)
    vs_vif(y ~ x1 + x2 + x4 + I(x1 + x2))
    vs_criteria(y ~ x1 + x2)
  })
})
