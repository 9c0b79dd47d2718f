test_that("a forked child can search after its parent has", {
  skip_on_os("windows")
  expected <- vs_backward(mpg ~ ., mtcars)$value
  job <- parallel::mcparallel(vs_backward(mpg ~ ., mtcars)$value)
  expect_equal(parallel::mccollect(job, wait = FALSE, timeout = 60)[[1]], expected)
})

# R checks its time limit where it checks for Ctrl-C. A real signal would do nothing in a
# background job, which ignores it.
test_that("an interrupt stops a long search, and R carries on", {
  skip_if_not_installed("callr")
  outcome <- callr::r(timeout = 120, function() {
    d <- data.frame(y = rnorm(1000), matrix(rnorm(1000 * 300), 1000))
    varselr::vs_subsets(y ~ X1, d)
    stopped <- tryCatch(
      {
        setTimeLimit(elapsed = 2)
        varselr::vs_subsets(y ~ ., d)
      },
      interrupt = function(condition) "interrupted"
    )
    setTimeLimit()
    list(stopped, varselr::vs_terms(varselr::vs_backward(mpg ~ ., mtcars)))
  })
  expect_equal(outcome, list("interrupted", c("wt", "qsec", "am")))
})
