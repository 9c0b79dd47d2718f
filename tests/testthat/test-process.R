test_that("a forked child can search after its parent has", {
  skip_on_os("windows")
  expected <- vs_backward(mpg ~ ., mtcars)$value
  job <- parallel::mcparallel(vs_backward(mpg ~ ., mtcars)$value)
  expect_equal(parallel::mccollect(job, wait = FALSE, timeout = 60)[[1]], expected)
})

test_that("an interrupt stops a long search, and R carries on", {
  skip_on_os("windows")
  skip_if_not_installed("callr")
  child <- callr::r_bg(function() {
    d <- data.frame(y = rnorm(20000), matrix(rnorm(20000 * 500), 20000))
    outcome <- tryCatch(
      {
        cat("started\n")
        varselr::vs_backward(y ~ ., d, criterion = "PRESS")
      },
      interrupt = function(condition) "interrupted"
    )
    list(outcome, varselr::vs_terms(varselr::vs_backward(mpg ~ ., mtcars)))
  })
  withr::defer(child$kill())
  child$poll_io(60000)
  Sys.sleep(1)
  child$interrupt()
  child$wait(60000)
  expect_equal(child$get_result(), list("interrupted", c("wt", "qsec", "am")))
})
