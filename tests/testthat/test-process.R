test_that("a forked child can search after its parent has", {
  skip_on_os("windows")
  expected <- vs_backward(mpg ~ ., mtcars)$value
  job <- parallel::mcparallel(vs_backward(mpg ~ ., mtcars)$value)
  expect_equal(parallel::mccollect(job, wait = FALSE, timeout = 60)[[1]], expected)
})

test_that("a time limit stops a long search, and R carries on", {
  skip_if_not_installed("callr")
  outcome <- callr::r(timeout = 120, function() {
    d <- data.frame(y = rnorm(1000), matrix(rnorm(1000 * 300), 1000))
    varselr::vs_subsets(y ~ X1, d)
    stopped <- tryCatch(
      {
        setTimeLimit(elapsed = 2)
        varselr::vs_subsets(y ~ ., d)
      },
      error = conditionMessage
    )
    setTimeLimit()
    list(stopped, varselr::vs_terms(varselr::vs_backward(mpg ~ ., mtcars)))
  })
  expect_equal(outcome, list("reached elapsed time limit", c("wt", "qsec", "am")))
})

test_that("an interrupt stops a long search", {
  skip_if_not_installed("callr")
  skip_on_os("windows")
  job <- callr::r_bg(stderr = NULL, function() {
    d <- data.frame(y = rnorm(1000), matrix(rnorm(1000 * 300), 1000))
    varselr::vs_subsets(y ~ X1, d)
    tryCatch(c(cat("begun\n"), varselr::vs_subsets(y ~ ., d)), interrupt = function(stop) "stopped")
  })
  withr::defer(job$kill())
  job$poll_io(60000)
  Sys.sleep(0.5)
  job$interrupt()
  job$wait(60000)
  expect_equal(job$get_result(), "stopped")
})

test_that("running out of memory is not a failed sample", {
  hungry <- function(x) if (length(x) == 24) numeric(2^50) else x
  expect_error(vs_cv(vs_forward(mpg ~ hungry(wt), mtcars), rep(1:3, c(8, 12, 12))), "allocate")
})
