# glmnet's default tolerance is loose, so the curves are compared to three digits.
lasso_job <- function(name, target, n, p, family = "gaussian", alpha = 1, ...) {
  job(name, seeds = if (n * p < 1e7) 1:3 else 1, function(seed) {
    d <- synthetic(n, p, seed, ...)
    folds <- rep_len(1:10, n)
    theirs <- function() {
      glmnet::cv.glmnet(as.matrix(d[-1]), d$y, family = family, alpha = alpha, foldid = folds)
    }
    agrees <- function(ours, theirs) {
      shared <- which.min(abs(log(ours$lambda / theirs$lambda.min)))
      close_to(ours$cv_error[[shared]], min(theirs$cvm), if (n > p) 1e-3 else 2e-2)
    }
    list(
      ours = function() vs_lasso(y ~ ., d, family = family, alpha = alpha, folds = folds),
      peers = list(peer("cv.glmnet()", target, theirs, agrees, "glmnet"))
    )
  })
}

lasso_job("lasso 100,000 x 200", 50, 1e5, 200)
lasso_job("lasso logistic 10,000 x 100", 2, 1e4, 100, "binomial", respond = binary)
lasso_job("lasso 200 x 10,000", 2, 200, 1e4)
lasso_job("lasso logistic 200 x 5,000", 3, 200, 5000, "binomial", respond = binary)
lasso_job("lasso alpha 0.3, 200 x 5,000", 3, 200, 5000, alpha = 0.3)
lasso_job("lasso alpha 0 (ridge), 200 x 5,000", 1, 200, 5000, alpha = 0)
lasso_job("lasso 2,000 x 1,000", 3, 2000, 1000)

job("importance, conditional 1,000 x 20", function(seed) {
  d <- synthetic(1000, 20, seed, rho = 0.7)
  forest <- do.call(
    randomForest::randomForest,
    list(y ~ ., d, ntree = 200, keep.forest = TRUE, keep.inbag = TRUE)
  )
  theirs <- function() {
    permimp::permimp(forest, conditional = TRUE, progressBar = FALSE, do_check = FALSE)$values
  }
  # The two condition in different ways, so the leaders are checked against a linear model.
  p_values <- coef(summary(lm(y ~ ., d)))[, 4]
  agrees <- function(ours, theirs) all(p_values[ours$term[1:3]] < 1e-6)
  list(
    ours = function() vs_importance(forest, d, "conditional"),
    peers = list(peer("permimp()", 100, theirs, agrees, "permimp"))
  )
})

# The peer's time is what ranger's own permutation importance adds to growing the forest.
job("importance, permutation 10,000 x 20", function(seed) {
  d <- synthetic(1e4, 20, seed, rho = 0.7)
  grow <- function(...) ranger::ranger(y ~ ., d, num.trees = 200, keep.inbag = TRUE, seed = 1, ...)
  plain <- timed(grow)
  agrees <- function(ours, theirs) {
    max(abs(ours$importance - theirs$variable.importance[ours$term]) / ours$se) < 6
  }
  run <- function() grow(importance = "permutation")
  list(
    ours = function() vs_importance(plain$value, d),
    peers = list(peer("ranger", 2, run, agrees, "ranger", less = plain$time))
  )
})
