# The loop of `step()` is timed on the first few of the same half-samples.
stability_job <- function(name, target, times, sample, make, select, loop) {
  job(name, function(seed) {
    d <- make(seed)
    chosen <- select(d)
    ours <- function(times) withr::with_seed(1, vs_stability(chosen, times))
    seeds <- withr::with_seed(1, varselr:::draw_seeds(sample))
    samples <- lapply(seeds, varselr:::draw_half, list(rows = nrow(d)))
    theirs <- function() lapply(samples, function(rows) labels(terms(loop(d[rows, ]))))
    agrees <- function(all, theirs) {
      few <- ours(sample)
      close_to(few$frequency, c(table(factor(unlist(theirs), few$term))) / sample)
    }
    list(
      ours = function() ours(times),
      peers = list(peer("step() loop", target, theirs, agrees, share = sample / times))
    )
  })
}

stability_job(
  "stability x 1,000, backward 1,000 x 30",
  300,
  times = 1000,
  sample = 5,
  function(seed) synthetic(1000, 30, seed),
  function(d) vs_backward(y ~ ., d),
  function(d) step(do.call("lm", list(y ~ ., d)), trace = 0)
)

stability_job(
  "stability x 200, Poisson chain 5,000 x 30",
  NA,
  times = 200,
  sample = 1,
  function(seed) synthetic(5000, 30, seed, respond = function(signal) rpois(5000, exp(signal / 2))),
  function(d) vs_backward(vs_screen(y ~ ., d, family = poisson())),
  function(d) step(do.call("glm", list(y ~ ., poisson, d)), trace = 0)
)

job("cross-validation, backward BIC ames", function(seed) {
  chosen <- vs_backward(log(Sale_Price) ~ ., modeldata::ames, criterion = "BIC")
  fit <- function() lm(log(Sale_Price) ~ ., modeldata::ames)
  list(
    ours = function() vs_cv(chosen),
    peers = list(peer("one lm()", NA, fit, function(ours, theirs) sum(ours$n) == nobs(theirs)))
  )
})
