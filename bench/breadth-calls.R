# The calls that breadth.R times. Each is ours and then, if there is one, its peer.

# What the calls refer to. Each is made when it is first used.
breadth_inputs <- function(shape) {
  d <- shape$data
  w <- shape$weights
  family <- shape$family
  is_wide <- ncol(d) > nrow(d)
  from_formula <- function(call, ...) call(y ~ ., d, family = family, weights = w, ...)
  refit <- function(formula = y ~ ., rows = d) {
    stopifnot(!is_wide || !"." %in% all.vars(formula))
    environment(formula) <- environment()
    if (identical(family, "cox")) {
      return(survival::coxph(formula, rows, model = TRUE))
    }
    if (is.null(family)) lm(formula, rows, weights = w) else glm(formula, family, rows, weights = w)
  }
  columns <- function() model.matrix(y ~ ., d)[, -1]
  by_leaps <- function(method) {
    stopifnot(is.null(family), !is_wide)
    utils::capture.output(
      found <- leaps::regsubsets(y ~ ., d, weights = w, nvmax = 200, method = method)
    )
    found
  }
  by_glmnet <- function(alpha) {
    name <- if (is.character(family)) family else c(family$family, "gaussian")[[1]]
    glmnet::cv.glmnet(columns(), na.omit(d)$y, w, family = name, alpha = alpha)
  }
  by_lmsubsets <- function(search) {
    stopifnot(is.null(family), ncol(columns()) < 50)
    eval(bquote(.(search)(y ~ ., data = d, weights = .(w))))
  }
  frame <- environment()
  later <- function(name, expr) delayedAssign(name, quietly(expr), assign.env = frame)
  quietly <- function(expr) suppressWarnings(suppressMessages(expr))
  later("fit", if (is_wide) refit(formula(chosen)) else refit())
  later("screened", from_formula(vs_screen, vif = if (is_wide) Inf else 10))
  later("chosen", from_formula(vs_forward, criterion = "BIC"))
  later("chosen_fit", refit(formula(chosen)))
  later("lasso", from_formula(vs_lasso))
  later("ranked", vs_importance(chosen))
  later("shaped", from_formula(vs_shape))
  later("validated", vs_cv(chosen))
  later("stable", vs_stability(chosen, 10, method = "bootstrap"))
  later("ranking", vs_subsets(chosen, nbest = 50, by = "overall"))
  later("scaled", vs_normalize(d))
  later("chunks", split(cbind(d, w = if (is.null(w)) 1 else w), seq_len(nrow(d)) > nrow(d) / 2))
  later("compressed", vs_compress(y ~ . - w, chunks, weights = w, folds = 1))
  frame
}

calls <- list(
  criteria = alist(from_formula(vs_criteria), c(AIC(own <- refit()), sum(hatvalues(own)))),
  `criteria, fit` = alist(vs_criteria(fit), c(AIC(fit), sum(hatvalues(fit)))),
  vif = alist(from_formula(vs_vif), car::vif(refit())),
  `vif, fit` = alist(vs_vif(fit), car::vif(fit)),
  condition = alist(from_formula(vs_condition), svd(cbind(1, columns()), nu = 0)),
  screen = alist(
    from_formula(vs_screen, vif = if (is_wide) Inf else 10),
    caret::findCorrelation(cor(columns()), 0.95)
  ),
  forward = alist(from_formula(vs_forward), by_leaps("forward")),
  backward = alist(from_formula(vs_backward), by_leaps("backward")),
  stepwise = alist(from_formula(vs_stepwise), by_leaps("forward")),
  `stepwise, fit` = alist(vs_stepwise(fit), drop1(fit)),
  `stepwise, chain` = alist(vs_stepwise(screened), by_leaps("forward")),
  `forward, PRESS` = alist(from_formula(vs_forward, criterion = "PRESS")),
  `forward, p` = alist(from_formula(vs_forward, criterion = "p"), by_leaps("forward")),
  `forward, MSE` = alist(from_formula(vs_forward, criterion = "MSE")),
  candidates = alist(vs_candidates(chosen)),
  step = alist(vs_step(fit, trace = 0), list(drop1(fit), refit())),
  subsets = alist(from_formula(vs_subsets), by_lmsubsets(lmSubsets::lmSubsets)),
  best = alist(from_formula(vs_best, criterion = "BIC"), by_lmsubsets(lmSubsets::lmSelect)),
  lasso = alist(from_formula(vs_lasso), by_glmnet(1)),
  ridge = alist(from_formula(vs_ridge), by_glmnet(0)),
  `lasso, coef` = alist(coef(lasso)),
  `lasso, predict` = alist(predict(lasso, d), columns() %*% numeric(length(coef(fit)) - 1)),
  importance = alist(from_formula(vs_importance), refit()),
  `importance, drop` = alist(vs_importance(fit, method = "drop"), drop1(fit)),
  `importance, permute` = alist(
    vs_importance(chosen, d, "permutation"),
    for (term in rep(vs_terms(chosen), 10)) {
      mean((d$y - predict(chosen_fit, replace(d, term, sample(d[[term]]))))^2)
    }
  ),
  top = alist(vs_top(ranked)),
  model = alist(vs_model(chosen), refit(formula(chosen))),
  coef = alist(coef(chosen), coef(refit(formula(chosen)))),
  predict = alist(predict(chosen, d), predict(chosen_fit, d)),
  summary = alist(summary(chosen), summary(refit(formula(chosen)))),
  tidy = alist(tidy(chosen), broom::tidy(refit(formula(chosen)))),
  glance = alist(glance(chosen), broom::glance(refit(formula(chosen)))),
  audit = alist(vs_audit(chosen)),
  print = alist(utils::capture.output(print(chosen))),
  plot = alist(plot(chosen)),
  cv = alist(
    vs_cv(chosen),
    for (i in 1:10) {
      by_leaps("forward")
    }
  ),
  stability = alist(
    vs_stability(chosen, 10),
    for (i in 1:5) {
      by_leaps("forward")
    }
  ),
  infer = alist(
    vs_infer(chosen, 10),
    for (i in 1:5) {
      by_leaps("forward")
    }
  ),
  shape = alist(from_formula(vs_shape), refit()),
  `shape, curves` = alist(from_formula(vs_shape, form = "curves"), refit()),
  `shape, predict` = alist(predict(shaped, d), predict(chosen_fit, d)),
  bands = alist(vs_bands(d$X1, -2:2), cut(d$X1, c(-Inf, -2:2, Inf))),
  groups = alist(vs_groups(d$X1 > 0, list("TRUE", "FALSE"))),
  curve = alist(vs_curve(d$X1, knots = -2:2), splines::ns(d$X1, knots = -1:1)),
  interactions = alist(vs_interactions(chosen), refit(update(formula(chosen), ~ .^2))),
  effects = alist(vs_effects(chosen)),
  `cv, bootstrap` = alist(
    vs_cv(chosen, method = "bootstrap", times = 10),
    for (i in 1:10) {
      by_leaps("forward")
    }
  ),
  `cv, group` = alist(vs_cv(chosen, group = seq_len(nrow(d)) %/% 3)),
  `cv, time` = alist(vs_cv(chosen, time = seq_len(nrow(d)) %% 4)),
  `cv, list` = alist(vs_cv(list(a = chosen, b = chosen))),
  calibration = alist(vs_calibration(validated)),
  size = alist(
    vs_size(chosen),
    for (i in 1:10) {
      by_leaps("forward")
    }
  ),
  `stability, coef` = alist(
    coef(stable),
    for (i in 1:10) {
      by_leaps("forward")
    }
  ),
  average = alist(
    vs_average(ranking),
    for (i in seq_len(nrow(ranking))) {
      refit(formula(chosen))
    }
  ),
  logLik = alist(logLik(chosen), logLik(refit(formula(chosen)))),
  augment = alist(augment(chosen), broom::augment(chosen_fit)),
  recipe = alist(recipes::prep(step_varselr(recipes::recipe(d[2:1]), "X1", outcome = "y"))),
  report = alist(vs_report(chosen, tempfile(fileext = ".html"))),
  normalize = alist(vs_normalize(d), scale(as.matrix(Filter(is.numeric, d)))),
  `normalize, predict` = alist(predict(scaled, d), scale(as.matrix(Filter(is.numeric, d)))),
  metrics = alist(vs_metrics(d$y, d$X2), caret::postResample(d$X2, d$y)),
  compress = alist(vs_compress(y ~ . - w, chunks, weights = w, folds = 1), qr(columns())),
  `forward, summary` = alist(vs_forward(compressed))
)

# Those that are timed on a million rows, where the peers would take minutes.
large_calls <- c(
  "criteria",
  "vif",
  "screen",
  "forward",
  "backward",
  "coef",
  "predict",
  "summary",
  "glance",
  "audit",
  "shape",
  "effects"
)
