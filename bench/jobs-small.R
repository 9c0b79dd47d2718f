# Jobs that are small enough for every peer that can do them.
job("small, backward 1,000 x 30", function(seed) {
  d <- synthetic(1000, 30, seed)
  run <- function() olsrr::ols_step_backward_aic(do.call("lm", list(y ~ ., d)))
  agrees <- function(ours, theirs) setequal(vs_terms(ours), labels(terms(theirs$model)))
  list(
    ours = function() vs_backward(y ~ ., d),
    peers = list(
      step_peer(NA, y ~ ., d),
      leaps_peer(NA, d, "backward"),
      peer("olsrr", NA, run, agrees, "olsrr")
    )
  )
})

job("small, subsets by size 1,000 x 40", seeds = 1:3, function(seed) {
  d <- synthetic(1000, 40, seed, rho = 0.9)
  by_leaps <- function() summary(leaps::regsubsets(y ~ ., d, nvmax = 40))$rss
  by_lmsubsets <- function() c(na.omit(lmSubsets::lmSubsets(y ~ ., d)$submodel$RSS))
  agrees <- function(ours, theirs) close_to(ours$rss[-1], theirs)
  list(
    ours = function() vs_subsets(y ~ ., d),
    peers = list(
      peer("leaps", NA, by_leaps, agrees, "leaps"),
      peer("lmSubsets()", NA, by_lmsubsets, agrees, "lmSubsets")
    )
  )
})
