results <- testthat::test_local(
  load_package = "installed",
  reporter = "check",
  stop_on_failure = FALSE
)
results <- as.data.frame(results)
failed <- results$failed > 0 | results$error
cat(
  sum(!failed & !results$skipped),
  "passed,",
  sum(failed),
  "failed,",
  sum(results$skipped),
  "skipped\n"
)
quit(status = any(failed))
