# Between R's family objects and what is saved of them.

power_links <- c(identity = 1, inverse = -1, sqrt = 0.5, `1/mu^2` = -2)

tweedie_cases <- c(gaussian = 0, poisson = 1, Gamma = 2, inverse.gaussian = 3)

describe_glm <- function(family = fit$family, fit = NULL, env = NULL) {
  if (rlang::is_string(family)) {
    family <- get0(family, env, mode = "function") %||%
      get0(family, asNamespace("stats"), mode = "function")
  }
  if (is.function(family)) {
    family <- with_context(family(), "argument", "{.arg family} cannot be built without arguments.")
  }
  if (!inherits(family, "family")) {
    return(NULL)
  }
  if (
    !is.null(fit$method) &&
      !identical(fit$method, "glm.fit") &&
      !identical(fit$method, stats::glm.fit)
  ) {
    fail(
      "unsupported",
      "varselr fits GLMs by maximum likelihood only. Use {.fn stats::step} for another
       {.arg method}."
    )
  }
  if (inherits(family, "extended.family")) {
    fail(
      "unsupported",
      c(
        "The family {.val {family$family}} has a power or shape that only mgcv can estimate.",
        i = "Fix it, as in {.code statmod::tweedie(1.5, 0)} or {.code MASS::negative.binomial(2)}."
      )
    )
  }
  described <- c(kind = "glm", describe_distribution(family), describe_link(family))
  if (
    is.null(described$distribution) || is.null(described$link) || !is_faithful(described, family)
  ) {
    fail(
      "unsupported",
      c(
        "varselr cannot fit the family {.val {family$family}} with the link {.val {family$link}}.",
        i = "See {.help [varselr-models](varselr::varselr-models)} for those that it can."
      )
    )
  }
  c(
    described,
    list(estimates_theta = inherits(fit, "negbin"), control = fit$control[c("epsilon", "maxit")])
  )
}

describe_distribution <- function(family) {
  name <- family$family
  if (name %in% c("binomial", names(tweedie_cases), "quasibinomial", "quasipoisson")) {
    return(list(name = name, distribution = sub("^quasi", "", name)))
  }
  if (startsWith(name, "Negative Binomial")) {
    theta <- get0(".Theta", environment(family$variance))
    return(
      if (is.numeric(theta)) {
        list(name = "negative.binomial", distribution = "negative.binomial", theta = theta)
      }
    )
  }
  if (name == "Tweedie") {
    power <- signif(log2(family$variance(2)), 13)
    case <- names(tweedie_cases)[tweedie_cases == power]
    if (power == 0 || power >= 1) {
      list(name = "tweedie", distribution = c(case, "tweedie")[[1]], power = power)
    }
  }
}

describe_link <- function(family) {
  link <- family$link
  if (link %in% c("logit", "probit", "cauchit", "cloglog", "log", names(power_links))) {
    return(list(link = link, link_power = unname(power_links[link])))
  }
  if (startsWith(link, "mu^")) {
    power <- if (link == "mu^0") 0 else signif(log2(family$linkfun(2)), 13)
    list(link = if (power == 0) "log" else "power", link_power = power)
  }
}

# A family object can carry any functions under a familiar name.
is_faithful <- function(described, family) {
  standard <- family_object(described)
  means <- c(0.2, 0.7)
  probe <- function(family) {
    c(family$linkfun(means), family$variance(means), family$dev.resids(rev(means), means, 1))
  }
  isTRUE(all(abs(probe(family) / probe(standard) - 1) < 1e-9))
}

family_call <- function(family) {
  link <- if (family$link == "power") call("power", family$link_power) else family$link
  link_power <- if (family$link == "log") 0 else family$link_power
  switch(
    family$name,
    tweedie = bquote(statmod::tweedie(var.power = .(family$power), link.power = .(link_power))),
    negative.binomial = bquote(MASS::negative.binomial(.(family$theta), link = .(link))),
    call(family$name, link = link)
  )
}

family_object <- function(family) eval(family_call(family), asNamespace("stats"))
