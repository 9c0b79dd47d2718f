# What a result saves of a problem and of a stage.

store_problem <- function(problem) {
  list(
    terms = problem$terms,
    rows = problem$rows,
    family = problem$family$saved,
    blueprint = problem$blueprint,
    tol = problem$tol
  )
}

open_problem <- function(saved) {
  new_problem(saved$terms, saved$rows, open_family(saved$family), saved$blueprint, saved$tol)
}

# `fields` has its `arguments` and, once it has run, its findings.
new_stage <- function(kind, fields) {
  structure(fields, class = c(paste0("vs_", kind, "_stage"), "vs_stage"))
}
