# Cox, ordinal, multinomial and refitted models.

lifetimes <- function(n, p, seed) {
  d <- synthetic(n, p, seed, respond = function(signal) rexp(n, exp(signal)))
  transform(d, y = survival::Surv(pmin(y, 2), y < 2))
}

same_path <- function(path, fit) close_to(path$value, fit$anova$AIC, 1e-6)

# `step()` evaluates the call again, so it holds the data.
step_of <- function(fitter, d, search = step, ...) {
  function() {
    utils::capture.output(
      fit <- search(
        eval(as.call(list(fitter, reformulate(names(d)[-1], "y"), data = d, ...))),
        trace = 0
      )
    )
    fit
  }
}

job("cox backward 5,000 x 30", seeds = 1:2, function(seed) {
  d <- lifetimes(5000, 30, seed)
  fastbw <- function() rms::fastbw(rms::cph(reformulate(names(d)[-1], "y"), d), type = "individual")
  list(
    ours = function() vs_backward(y ~ ., d),
    peers = list(
      peer("step()", 300, step_of(quote(survival::coxph), d), same_path, "survival"),
      peer(
        "fastbw()",
        12,
        fastbw,
        function(path, found) length(setdiff(vs_terms(path), found$names.kept)) <= 1,
        "rms"
      )
    )
  )
})

job("cox lasso 5,000 x 30", seeds = 1:2, function(seed) {
  d <- lifetimes(5000, 30, seed)
  folds <- rep_len(1:10, 5000)
  theirs <- function() {
    glmnet::cv.glmnet(as.matrix(d[-1]), d$y, family = "cox", foldid = folds, cox.ties = "efron")
  }
  agrees <- function(ours, fit) {
    close_to(coef(ours, lambda = fit$lambda.min), drop(as.matrix(coef(fit, "lambda.min"))), 0.01)
  }
  list(
    ours = function() vs_lasso(y ~ ., d, folds = folds),
    peers = list(peer("cv.glmnet()", 5, theirs, agrees, "glmnet"))
  )
})

for (family in c("ordinal", "multinomial")) {
  job(paste(family, "backward 2,000 x 20"), function(seed) {
    d <- synthetic(2000, 20, seed, respond = function(signal) {
      cut(1.5 * signal + rlogis(2000), c(-Inf, -1, 0, 1, Inf))
    })
    is_ordinal <- family == "ordinal"
    list(
      ours = function() vs_backward(y ~ ., d, family = family),
      peers = list(peer(
        "step()",
        if (is_ordinal) 500 else 200,
        step_of(if (is_ordinal) quote(MASS::polr) else quote(nnet::multinom), d),
        same_path
      ))
    )
  })
}

for (workers in 1:2) {
  job(paste("survreg backward 2,000 x 15,", workers, "process"), function(seed) {
    d <- lifetimes(2000, 15, seed)
    if (workers > 1) {
      future::plan("multisession", workers = 2)
    }
    ours <- step_of(quote(survival::survreg), d, vs_step)
    ours()
    list(
      ours = ours,
      peers = list(peer(
        "step()",
        c(1, 1.6)[[workers]],
        step_of(quote(survival::survreg), d),
        function(a, b) close_to(a$anova$AIC, b$anova$AIC)
      ))
    )
  })
}
future::plan("sequential")
