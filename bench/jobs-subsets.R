for (case in list(c(50, 0.9), c(60, 0.5))) {
  job(
    sprintf("subsets by size 1,000 x %d, rho %.1f", case[[1]], case[[2]]),
    seeds = 2:4,
    slowest = 0.3,
    function(seed) {
      d <- synthetic(1000, case[[1]], seed, rho = case[[2]])
      agrees <- function(ours, theirs) close_to(ours$rss[-1], c(na.omit(theirs$submodel$RSS)))
      list(
        ours = function() vs_subsets(y ~ ., d),
        peers = list(peer(
          "lmSubsets()",
          10,
          function() lmSubsets::lmSubsets(y ~ ., d),
          agrees,
          "lmSubsets"
        ))
      )
    }
  )
}

for (case in list(c(60, 0.9), c(100, 0))) {
  job(
    sprintf("subsets best BIC 1,000 x %d, rho %.1f", case[[1]], case[[2]]),
    seeds = 2:4,
    slowest = 0.3,
    function(seed) {
      d <- synthetic(1000, case[[1]], seed, rho = case[[2]])
      agrees <- function(ours, theirs) close_to(deviance(vs_model(ours)), deviance(theirs))
      list(
        ours = function() vs_best(y ~ ., d, criterion = "BIC"),
        peers = list(peer(
          "lmSelect()",
          20,
          function() lmSubsets::lmSelect(y ~ ., d, penalty = "BIC"),
          agrees,
          "lmSubsets"
        ))
      )
    }
  )
}

job("subsets easy 200 x 15", function(seed) {
  d <- synthetic(200, 15, seed)
  agrees <- function(ours, theirs) close_to(ours$rss[-1], c(na.omit(theirs$submodel$RSS)))
  list(
    ours = function() vs_subsets(y ~ ., d),
    peers = list(peer(
      "lmSubsets()",
      1,
      function() lmSubsets::lmSubsets(y ~ ., d),
      agrees,
      "lmSubsets"
    ))
  )
})

job("subsets logistic 1,000 x 25", seeds = 2:4, slowest = 0.3, function(seed) {
  d <- synthetic(1000, 25, seed, respond = binary)
  list(
    ours = function() vs_best(y ~ ., d, family = binomial(), criterion = "AIC"),
    peers = list(branch_peer(10, d, "switch branch and bound"))
  )
})

job("subsets all 2^20 models 100 x 20", function(seed) {
  d <- synthetic(100, 20, seed)
  models <- replicate(
    500,
    paste(names(d)[-1][sample(20) <= rbinom(1, 18, 0.5) + 1], collapse = " + ")
  )
  score <- function(model) {
    fit <- lm(paste("y ~", model), d)
    c(extractAIC(fit)[[2]], sum((residuals(fit) / (1 - hatvalues(fit)))^2))
  }
  agrees <- function(ours, theirs) {
    close_to(t(as.matrix(ours[match(models, ours$model), c("aic", "press")])), theirs)
  }
  list(
    ours = function() vs_subsets(y ~ ., d, nbest = Inf),
    peers = list(peer(
      "loop of lm()",
      500,
      function() vapply(models, score, c(1, 1)),
      agrees,
      share = 500 / 2^20
    ))
  )
})

# No peer keeps factors whole, so the yardstick is the greedy search that people use instead.
job("subsets best BIC ames, first 50 terms", function(seed) {
  d <- modeldata::ames[c(1:50, 72)]
  formula <- log(Sale_Price) ~ .
  no_worse <- function(ours, fit) ours$value <= tail(fit$anova$AIC, 1) + 1e-6
  list(
    ours = function() vs_best(formula, d, criterion = "BIC"),
    peers = list(step_peer(NA, formula, d, no_worse, k = log(nrow(d))))
  )
})
