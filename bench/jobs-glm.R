# step() ranks a Gamma model's moves by an approximation, so only the fit itself is compared there.
refits_glm <- function(path, theirs) close_to(tail(path$deviance, 1), deviance(vs_model(path)))

glm_step <- function(d, family, direction, search = step) {
  start <- do.call("glm", list(if (direction == "backward") y ~ . else y ~ 1, family, d))
  search(start, formula(terms(y ~ ., data = d)), direction = direction, trace = 0)
}

branch_peer <- function(target, d, type) {
  run <- function() {
    # It looks for its own fitting function on the search path.
    withr::local_package("BranchGLM")
    BranchGLM::VariableSelection(
      y ~ .,
      data = d,
      family = "binomial",
      link = "logit",
      type = type,
      parallel = TRUE,
      nthreads = 2,
      showprogress = FALSE
    )
  }
  same_aic <- function(ours, found) close_to(tail(ours$value, 1), min(found$bestmetrics), 1e-6)
  peer("BranchGLM", target, run, same_aic, "BranchGLM")
}

job("logistic backward 5,000 x 30", seeds = 1:2, function(seed) {
  d <- synthetic(5000, 30, seed, respond = binary)
  list(
    ours = function() vs_backward(y ~ ., d, family = binomial()),
    peers = list(
      peer("step()", 100, function() glm_step(d, binomial(), "backward"), function(path, fit) {
        close_to(path$value, fit$anova$AIC)
      }),
      branch_peer(25, d, "backward")
    )
  )
})

job("vs_step logistic 5,000 x 30", function(seed) {
  d <- synthetic(5000, 30, seed, respond = binary)
  run <- function(search) function() glm_step(d, binomial(), "backward", search)
  list(
    ours = run(vs_step),
    peers = list(peer("step()", NA, run(step), function(a, b) close_to(a$anova, b$anova)))
  )
})

claims <- y ~ . - years + offset(log(years))

for (direction in c("backward", "forward")) {
  job(paste("poisson", direction, "100,000 policies"), function(seed) {
    d <- policies(1e5, seed)
    search <- match.fun(paste0("vs_", direction))
    same_full <- function(path, fit) {
      close_to(vs_criteria(claims, d, family = poisson())$aic_full, AIC(fit)) &&
        tail(path$value, 1) < AIC(fit)
    }
    list(
      ours = function() search(claims, d, family = poisson()),
      peers = list(peer("one glm()", 15, function() glm(claims, poisson(), d), same_full))
    )
  })
}

job("poisson backward and summary, 1,000,000 rows", function(seed) {
  d <- portfolio(1e6, seed)
  ours <- function() {
    path <- vs_backward(claims, d, family = poisson())
    list(path = path, summary = summary(path))
  }
  report_memory("poisson backward and summary", ours, as.numeric(object.size(d)))
  formula <- paste(
    "y ~",
    paste0("X", 1:5, collapse = " + "),
    "|",
    paste0("f", 1:22, collapse = " + ")
  )
  theirs <- function() {
    fixest::feglm(
      as.formula(formula),
      d,
      poisson(),
      offset = ~ log(years),
      nthreads = 2,
      notes = FALSE
    )
  }
  same_start <- function(ours, fit) close_to(ours$path$deviance[[1]], deviance(fit), 1e-6)
  list(ours = ours, peers = list(peer("one feglm()", 10, theirs, same_start, "fixest")))
})

others <- list(
  logistic = list(family = binomial(), respond = binary),
  probit = list(family = binomial("probit"), respond = binary),
  gamma = list(family = Gamma("log"), respond = function(signal) {
    rgamma(length(signal), 2, exp(-0.5 * signal))
  }),
  tweedie = list(family = statmod::tweedie(1.5, 0), respond = function(signal) {
    rgamma(length(signal), rpois(length(signal), exp(0.5 * signal)))
  })
)
for (name in names(others)) {
  for (direction in setdiff(c("backward", "forward"), if (name == "logistic") "backward")) {
    job(paste(name, direction, "5,000 x 30"), function(seed) {
      family <- others[[name]]$family
      d <- synthetic(5000, 30, seed, respond = others[[name]]$respond)
      # step() refuses the Tweedie family.
      yardstick <- if (name == "tweedie") {
        peer("one glm()", NA, function() glm(y ~ ., family, d), refits_glm)
      } else {
        peer("step()", NA, function() glm_step(d, family, direction), refits_glm)
      }
      list(
        ours = function() get(paste0("vs_", direction))(y ~ ., d, family = family),
        peers = list(yardstick)
      )
    })
  }
}

job("poisson lasso 100,000 policies", function(seed) {
  d <- policies(1e5, seed)
  agrees <- function(ours, fit) {
    close_to(deviance(ours, lambda = min(ours$lambda)), deviance(fit), 1e-3)
  }
  list(
    ours = function() vs_lasso(claims, d, family = poisson()),
    peers = list(peer("one glm()", 8, function() glm(claims, poisson(), d), agrees))
  )
})

job("lasso sparse 50,000 x 5,000", function(seed) {
  set.seed(seed)
  x <- Matrix::rsparsematrix(5e4, 5000, 0.005, dimnames = list(NULL, paste0("x", 1:5000)))
  y <- as.vector(x[, 1:250] %*% runif(250, 0.3, 1)) + rnorm(5e4)
  d <- cbind(y, x)
  folds <- rep_len(1:10, 5e4)
  ours <- function() vs_lasso(y ~ ., d, folds = folds)
  report_memory("lasso sparse, beside a dense copy", ours, 8 * prod(dim(x)))
  agrees <- function(ours, fit) close_to(min(ours$cv_error), min(fit$cvm), 1e-3)
  list(
    ours = ours,
    peers = list(peer(
      "cv.glmnet()",
      2,
      function() glmnet::cv.glmnet(x, y, foldid = folds),
      agrees,
      "glmnet"
    ))
  )
})
