# Saves one result of each kind, which every later release must open. Run it once for each new
# `result_format`, and never change a file that has been released.
library(varselr)
set.seed(1)
cars <- transform(mtcars, cyl = factor(cyl))
chain <- vs_screen(mpg ~ wt + disp + cyl + qsec + splines::ns(hp, 2), cars) |> vs_backward()
compressed <- vs_compress(
  mpg ~ wt + cyl + qsec + drat,
  list(cars[1:12, ], cars[13:32, ]),
  folds = 3
)
importance <- vs_importance(mpg ~ wt + cyl + qsec, cars)
shaped <- vs_shape(mpg ~ wt + hp + cyl, cars)
results <- list(
  chain = chain,
  glm = vs_backward(carb ~ wt + hp + qsec + drat, cars, family = poisson()),
  validated = vs_forward(mpg ~ wt + hp + qsec, cars, criterion = "MSE", validation = 4),
  subsets = vs_subsets(mpg ~ wt + cyl + qsec + am, cars),
  best = vs_best(mpg ~ wt + cyl + qsec + am, cars),
  screen = vs_screen(mpg ~ wt + disp + cyl, cars, cor = 0.85),
  lasso = vs_lasso(mpg ~ wt + cyl + qsec, cars, lambda = c(2, 1, 0.5, 0.1)),
  top = vs_top(importance),
  importance = importance,
  compressed = compressed,
  cells = vs_compress(carb ~ cyl + am + offset(log(wt)), cars, family = poisson()),
  from_compressed = vs_backward(compressed),
  criteria = vs_criteria(list(mpg ~ wt, mpg ~ wt + hp), cars),
  vif = vs_vif(mpg ~ wt + cyl + disp, cars),
  condition = vs_condition(mpg ~ wt + disp, cars),
  audit = vs_audit(chain),
  cv = vs_cv(chain, 4),
  stability = vs_stability(chain, 10),
  infer = vs_infer(chain, 5),
  normalized = vs_normalize(cars),
  shaped = shaped,
  interactions = vs_interactions(shaped),
  effects = vs_effects(shaped),
  size = vs_size(chain, 4),
  average = vs_average(vs_subsets(mpg ~ wt + cyl + qsec, cars, nbest = Inf)),
  comparison = vs_cv(list(chain = chain, shaped = shaped), 4),
  calibration = vs_calibration(vs_cv(chain, 4), 3),
  cox = vs_backward(survival::Surv(mpg, am) ~ wt + qsec, cars),
  ordinal = vs_backward(cyl ~ drat + qsec, cars, family = "ordinal"),
  refitted = vs_backward(survival::survreg(survival::Surv(mpg, am) ~ wt + drat, cars))
)
saveRDS(results, paste0("tests/testthat/fixtures/format-", attr(chain, "vs")$format, ".rds"))
