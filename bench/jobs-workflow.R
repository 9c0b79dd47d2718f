job("screen by VIF 10,000 x 500", function(seed) {
  d <- synthetic(1e4, 500, seed, rho = 0.9)
  removals <- function(ours) ours$term[order(ours$step, na.last = NA)]
  ours <- function() vs_screen(y ~ ., d, cor = 1)
  # The loop is timed on its first three rounds.
  loop <- function() {
    dropped <- character()
    for (round in 1:3) {
      dropped <- c(dropped, names(which.max(car::vif(lm(y ~ ., d[setdiff(names(d), dropped)])))))
    }
    dropped
  }
  agrees <- function(ours, theirs) identical(removals(ours)[1:3], theirs)
  list(
    ours = ours,
    peers = list(peer(
      "car::vif() loop",
      100,
      loop,
      agrees,
      "car",
      share = 3 / (length(removals(ours())) + 1)
    ))
  )
})

job("screen by correlation 10,000 x 500", function(seed) {
  d <- synthetic(1e4, 500, seed, rho = 0.9)
  x <- as.matrix(d[-1])
  # caret visits pairs in another order, so both are checked against the limit.
  is_within <- function(kept) max(abs(cor(x[, kept])) - diag(length(kept))) <= 0.85
  agrees <- function(ours, theirs) is_within(vs_terms(ours)) && is_within(colnames(x)[-theirs])
  list(
    ours = function() vs_screen(y ~ ., d, cor = 0.85, vif = Inf),
    peers = list(peer("caret", 1, function() caret::findCorrelation(cor(x), 0.85), agrees, "caret"))
  )
})

# The loop is timed on the candidates of the path's middle round.
validation_job <- function(name, target, criterion, family, respond, measure) {
  job(name, function(seed) {
    d <- synthetic(5000, 50, seed, respond = respond)
    folds <- rep_len(1:10, 5000)
    ours <- function() {
      vs_forward(y ~ ., d, family = family, criterion = criterion, validation = folds)
    }
    path <- ours()
    candidates <- vs_candidates(path)
    sample <- head(candidates[candidates$step == nrow(path) %/% 2 + 1, ], 10)
    score <- function(term) {
      formula <- reformulate(c(path$term[seq_len(sample$step[[1]])][-1], term), "y")
      predicted <- numeric(5000)
      for (fold in 1:10) {
        fit <- if (is.null(family)) {
          lm(formula, d[folds != fold, ])
        } else {
          glm(formula, family, d[folds != fold, ])
        }
        predicted[folds == fold] <- predict(fit, d[folds == fold, ], type = "response")
      }
      measure(d$y, predicted)
    }
    agrees <- function(ours, theirs) close_to(sample$value, theirs)
    list(
      ours = ours,
      peers = list(peer(
        "refit loop",
        target,
        function() vapply(sample$term, score, 1),
        agrees,
        share = nrow(sample) / nrow(candidates)
      ))
    )
  })
}

validation_job(
  "forward by 10-fold MSE 5,000 x 50",
  200,
  "MSE",
  NULL,
  function(signal) signal + rnorm(5000),
  function(y, p) mean((y - p)^2)
)
validation_job("forward by 10-fold F1 5,000 x 50", NA, "F1", binomial(), binary, function(y, p) {
  2 * sum(y * (p > 0.5)) / sum(y + (p > 0.5))
})

job("forward by p-value 5,000 x 50", function(seed) {
  d <- synthetic(5000, 50, seed)
  run <- function() olsrr::ols_step_forward_p(do.call("lm", list(y ~ ., d)), p_val = 0.05)
  agrees <- function(ours, theirs) identical(vs_terms(ours), theirs$metrics$variable)
  list(
    ours = function() vs_forward(y ~ ., d, criterion = "p"),
    peers = list(peer("olsrr", 200, run, agrees, "olsrr"))
  )
})
