# How often the defaults admit noise or miss a real term, and how often vs_infer() rejects a true
# null. Usage: Rscript bench/rates.R [data sets]
library(varselr)
options(cli.progress_show_after = Inf)
sets <- as.integer(c(commandArgs(trailingOnly = TRUE), 200)[[1]])
rows <- 1000

scenario <- function(name, family, respond) list(name = name, family = family, respond = respond)
counts <- function(signal) rnbinom(rows, size = 0.5, mu = exp(1.5 + signal))
scenarios <- list(
  scenario("Least squares, normal", NULL, function(signal) signal + rnorm(rows)),
  scenario("Least squares, t on 3 df", NULL, function(signal) signal + rt(rows, 3)),
  scenario("Binomial", binomial(), function(signal) rbinom(rows, 1, plogis(signal))),
  scenario("Binomial, 5% events", binomial(), function(signal) rbinom(rows, 1, plogis(signal - 3))),
  scenario("Poisson", poisson(), function(signal) rpois(rows, exp(signal - 1))),
  scenario("Poisson, overdispersed", poisson(), counts),
  scenario("Quasi-Poisson, overdispersed", quasipoisson(), counts),
  scenario("Negative binomial", MASS::negative.binomial(0.5), counts),
  scenario("Gamma", Gamma("log"), function(signal) rgamma(rows, 2, exp(-signal))),
  scenario("Gamma, lognormal", Gamma("log"), function(signal) rlnorm(rows, signal, 1.5)),
  scenario("Inverse Gaussian", inverse.gaussian("log"), function(signal) {
    statmod::rinvgauss(rows, exp(signal), 1)
  }),
  scenario("Cox, 40% censored", "cox", function(signal) {
    times <- rexp(rows, exp(signal))
    survival::Surv(pmin(times, 1), times < 1)
  }),
  scenario("Tweedie, 90% zeros", statmod::tweedie(1.5, 0), function(signal) {
    rgamma(rows, 2 * rpois(rows, exp(signal / 2 - 2.3)), exp(-signal / 2))
  })
)

one_set <- function(seed, scenario) {
  set.seed(seed)
  d <- data.frame(matrix(rnorm(rows * 9), rows))
  d$y <- scenario$respond(0.5 * d$X1)
  select <- function(search, ...) search(y ~ ., d, family = scenario$family, ...)
  chosen <- select(vs_stepwise)
  noise <- function(selection) sum(vs_terms(selection) != "X1") / 8
  lasso <- select(vs_lasso)
  tests <- vs_infer(chosen, 20)
  shaped <- select(vs_shape, form = c(X2 = "curves", X3 = "curves"))
  c(
    noise(chosen),
    !"X1" %in% vs_terms(chosen),
    noise(select(vs_stepwise, criterion = "p")),
    noise(lasso),
    !"X1" %in% vs_terms(lasso),
    any(tests$p_value[tests$term != "X1"] < 0.05),
    tests$p_value[tests$term == "X1"] >= 0.05,
    noise(shaped),
    !"X1" %in% vs_terms(shaped),
    any(vs_interactions(select(vs_backward, include = ~.))$kept)
  )
}

for (own in scenarios) {
  rates <- rowMeans(suppressMessages(vapply(seq_len(sets), one_set, numeric(10), own)))
  cat("|", own$name, "|", paste0(round(100 * rates), "% |"), "\n")
}
