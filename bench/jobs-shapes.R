# `BENCH_MOTOR` is the path of beMTPL97.rda, from the CASdatasets package of Dutang and Charpentier.
motor_file <- Sys.getenv("BENCH_MOTOR")

if (grepl(pattern, "shape beMTPL97") && !nzchar(motor_file)) {
  cat("shape beMTPL97 skipped, as BENCH_MOTOR is not set\n")
} else {
  job("shape beMTPL97", function(seed) {
    d <- transform(get(load(motor_file)), postcode = factor(postcode))
    shape <- function() {
      vs_shape(
        nclaims ~ coverage +
          ageph +
          sex +
          bm +
          power +
          agec +
          fuel +
          use +
          fleet +
          postcode +
          offset(log(expo)),
        d,
        family = poisson()
      )
    }
    smooth <- function(rows = d) {
      mgcv::bam(
        nclaims ~ coverage +
          s(ageph) +
          sex +
          s(bm) +
          s(power) +
          s(agec) +
          fuel +
          use +
          fleet +
          s(long, lat) +
          offset(log(expo)),
        poisson,
        rows,
        discrete = TRUE
      )
    }
    set.seed(seed)
    folds <- sample(rep_len(1:5, nrow(d)))
    means <- unsplit(
      lapply(1:5, function(k) {
        c(predict(smooth(d[folds != k, ]), d[folds == k, ], type = "response"))
      }),
      folds
    )
    theirs <- vs_metrics(d$nclaims, means, family = poisson())$deviance
    for (selection in list(shape(), vs_interactions(shape()))) {
      ours <- summary(vs_cv(selection, folds))$deviance
      cat(sprintf(
        "%-42s %d coefficients, %.1f%% of the GAM's gain\n",
        class(selection)[[1]],
        length(coef(selection)),
        100 * (ours[[2]] - ours[[1]]) / (ours[[2]] - theirs)
      ))
    }
    list(
      ours = shape,
      peers = list(peer(
        "bam()",
        5,
        smooth,
        function(ours, fit) close_to(deviance(ours), deviance(fit), 0.01),
        "mgcv"
      ))
    )
  })
}

for (kind in c("numbers", "mixed")) {
  job(paste("interactions 100,000 x 30", kind), function(seed) {
    d <- policies(1e5, seed)
    terms <- if (kind == "numbers") paste0("X", 1:30) else c(paste0("X", 1:15), paste0("f", 1:15))
    formula <- reformulate(c(terms, "offset(log(years))"), "y")
    chosen <- vs_backward(formula, d, family = poisson(), include = ~.)
    list(
      ours = function() vs_interactions(chosen),
      peers = list(peer("one glm()", 1, function() glm(formula, poisson, d), function(ours, fit) {
        nrow(ours) == 435 && close_to(deviance(chosen), deviance(fit))
      }))
    )
  })
}

job("optimism x 200, birthwt", function(seed) {
  d <- transform(MASS::birthwt, race = factor(race), bwt = NULL)
  formula <- reformulate(names(d)[-1], "low")
  ours <- function() vs_cv(vs_backward(formula, d, family = binomial()), method = "bootstrap")
  theirs <- function() {
    utils::capture.output(
      found <- rms::validate(
        rms::lrm(formula, d, x = TRUE, y = TRUE),
        B = 200,
        bw = TRUE,
        type = "individual"
      )
    )
    found
  }
  agrees <- function(ours, found) {
    abs(summary(ours)$auc[[1]] - 0.5 - found["Dxy", "index.corrected"] / 2) < 0.03
  }
  list(
    ours = function() suppressWarnings(ours()),
    peers = list(peer("validate()", 20, theirs, agrees, "rms"))
  )
})
