same_path <- function(path, fit) close_to(path$value, fit$anova$AIC)

# leaps gives the model of each size on the path.
same_rss <- function(path, subsets) close_to(path$rss, c(subsets$rss)[path$n_params])

step_peer <- function(target, formula, data, agrees = same_path, ...) {
  peer(
    "step()",
    target,
    function() step(do.call("lm", list(formula, data)), trace = 0, ...),
    agrees
  )
}

leaps_peer <- function(target, d, method) {
  run <- function() leaps::regsubsets(y ~ ., d, method = method, nvmax = ncol(d))
  peer("leaps", target, run, same_rss, "leaps")
}

job("backward mtcars", function(seed) {
  list(
    ours = function() vs_backward(mpg ~ ., mtcars),
    peers = list(peer("step()", 20, function() step(lm(mpg ~ ., mtcars), trace = 0), same_path))
  )
})

job("vs_step mtcars", function(seed) {
  run <- function(search) function() search(lm(mpg ~ ., mtcars), trace = 0)
  list(ours = run(vs_step), peers = list(peer("step()", 8, run(step), close_to)))
})

job("backward 10,000 x 60", seeds = 1:2, function(seed) {
  d <- synthetic(1e4, 60, seed)
  list(
    ours = function() vs_backward(y ~ ., d),
    peers = list(step_peer(2500, y ~ ., d), leaps_peer(5, d, "backward"))
  )
})

for (method in c("backward", "forward", "stepwise")) {
  job(paste(method, "100,000 x 200"), function(seed) {
    d <- synthetic(1e5, 200, seed)
    x <- as.matrix(d)
    refits <- function(path, gram) close_to(tail(path$rss, 1), deviance(vs_model(path)))
    peers <- list(
      peer("crossprod()", 1 / 1.5, function() crossprod(x), refits),
      if (method != "stepwise") leaps_peer(20, d, method)
    )
    list(ours = function() get(paste0("vs_", method))(y ~ ., d), peers = Filter(length, peers))
  })
}

job("backward BIC ames", function(seed) {
  d <- modeldata::ames
  formula <- log(Sale_Price) ~ .
  list(
    ours = function() vs_backward(formula, d, criterion = "BIC"),
    peers = list(step_peer(500, formula, d, k = log(nrow(d))))
  )
})

forward_loop <- function(x, y, steps) {
  x <- x - rep(colMeans(x), each = nrow(x))
  residual <- y - mean(y)
  for (step in seq_len(steps)) {
    best <- which.max(abs(crossprod(x, residual)))
    residual <- residual - x[, best] * sum(x[, best] * residual) / sum(x[, best]^2)
  }
}

job("forward 50 steps 500 x 20,000", function(seed) {
  d <- synthetic(500, 20000, seed)
  x <- as.matrix(d[-1])
  # The loop is a yardstick, not an exact search, so the path is checked against lm().
  refits <- function(path, loop) {
    nrow(path) == 51 && close_to(path$rss[51], deviance(vs_model(path)))
  }
  list(
    ours = function() vs_forward(y ~ ., d, max_terms = 50),
    peers = list(peer("R loop", 1, function() forward_loop(x, d$y, 50), refits))
  )
})

job("vif 100,000 x 200", function(seed) {
  d <- synthetic(1e5, 200, seed)
  same_vif <- function(ours, theirs) close_to(ours$vif, theirs)
  list(
    ours = function() vs_vif(y ~ ., d),
    peers = list(peer("car::vif()", 12, function() car::vif(lm(y ~ ., d)), same_vif, "car"))
  )
})

if (grepl(pattern, "memory")) {
  for (rows in c(1e5, 1e6)) {
    d <- synthetic(rows, 100, 1)
    name <- paste("memory: backward", format(rows, big.mark = ",", scientific = FALSE), "x 100")
    report_memory(name, function() vs_backward(y ~ ., d), 8 * rows * 101)
    cat(sprintf("%-42s %9.2f ms\n", name, 1000 * timed(function() vs_backward(y ~ ., d))$time))
  }
  rm(d)
}

job("backward 100,000 x 20 and 5,000 levels", function(seed) {
  d <- synthetic(1e5, 20, seed)
  d$shop <- factor(sample(5000, 1e5, TRUE))
  d$y <- d$y + 2 * rnorm(5000)[d$shop]
  formula <- as.formula(paste("y ~", paste0("X", 1:20, collapse = " + "), "| shop"))
  same_start <- function(path, fit) close_to(path$rss[[1]], deviance(fit))
  list(
    ours = function() vs_backward(y ~ ., d),
    peers = list(peer(
      "one feols()",
      1,
      function() fixest::feols(formula, d, nthreads = 2),
      same_start,
      "fixest"
    ))
  )
})
