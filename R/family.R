# A family as plain data: its `name` as R has it, the engine's `distribution` and `link`, and the
# parameters that they need. `NULL` is least squares as `lm()` does it.

power_links <- c(identity = 1, inverse = -1, sqrt = 0.5, `1/mu^2` = -2)
tweedie_cases <- c(gaussian = 0, poisson = 1, Gamma = 2, inverse.gaussian = 3)

read_family <- function(family, env) {
  if (is.null(family)) {
    return(NULL)
  }
  if (rlang::is_string(family)) {
    family <- get0(family, env, mode = "function") %||%
      get0(family, asNamespace("stats"), mode = "function")
  }
  if (is.function(family)) {
    family <- with_context(family(), "argument", "{.arg family} cannot be built without arguments.")
  }
  if (!inherits(family, "family")) {
    fail("argument", "{.arg family} must be a family, such as {.code binomial()}, or its name.")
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
  described <- c(describe_distribution(family), describe_link(family))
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
  described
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

family_object <- function(family) {
  if (is.null(family)) stats::gaussian() else eval(family_call(family), asNamespace("stats"))
}

family_of_fit <- function(fit) {
  if (!inherits(fit, "glm")) {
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
  family <- read_family(fit$family)
  family$estimates_theta <- inherits(fit, "negbin")
  family$control <- fit$control[c("epsilon", "maxit")]
  family
}

is_least_squares <- function(family) {
  is.null(family) || (family$name == "gaussian" && family$link == "identity")
}

# The response, weights and starting point, as the family's own code gives them to `glm()`.
encode_glm <- function(family, response, name, weights) {
  object <- family_object(family)
  count <- NROW(response)
  state <- list2env(
    parent = asNamespace("stats"),
    list(
      y = if (is.factor(response)) {
        droplevels(response)
      } else if (NCOL(response) == 1) {
        as.double(response)
      } else {
        response
      },
      weights = weights %||% rep(1, count),
      nobs = count,
      family = object,
      etastart = 0,
      start = NULL,
      mustart = NULL
    )
  )
  if (nlevels(state$y) > 2) {
    tell(
      "binary_response",
      "{quoted(name)} has {nlevels(state$y)} levels. As in {.fn glm}, the first is failure and
       the others are success."
    )
  }
  with_context(
    suppressWarnings(eval(object$initialize, state)),
    "data",
    "The response {quoted(name)} does not suit the {family$name} family."
  )
  y <- as.double(state$y)
  check_support(y, name, family)
  trials <- if (any(state$n > 1)) as.double(state$n)
  list(
    response = y,
    weights = as.double(state$weights),
    glm = c(
      family[c("distribution", "link", "link_power")],
      list(
        theta = family$theta,
        power = family$power,
        trials = trials,
        initial = suppressWarnings(as.double(object$linkfun(as.double(state$mustart)))),
        null_intercept = suppressWarnings(object$linkfun(
          sum(y * state$weights) / sum(state$weights)
        )),
        epsilon = family$control$epsilon %||% 1e-8,
        maxit = family$control$maxit %||% 25,
        estimates_theta = isTRUE(family$estimates_theta),
        has_dispersion = !family$name %in% c("binomial", "poisson") &&
          !isTRUE(family$estimates_theta),
        has_likelihood = has_likelihood(family$name, y, trials %||% state$weights),
        mirrors_glm = FALSE
      )
    )
  )
}

check_support <- function(y, name, family) {
  is_outside <- switch(
    family$distribution,
    gaussian = FALSE,
    binomial = y < 0 | y > 1,
    y < 0 | (y == 0 & isTRUE(family$power >= 2))
  )
  if (any(is_outside)) {
    fail(
      "data",
      "The response {quoted(name)} has values outside the range of the {family$name} family.",
      variable = name
    )
  }
}

has_likelihood <- function(name, y, trials) {
  switch(
    name,
    poisson = is_whole(y),
    # Weights on rows of one trial each are powers of their likelihoods, whole or not.
    binomial = all(y * y == y) || all(abs(y * trials - round(y * trials)) < 1e-3),
    !name %in% c("quasibinomial", "quasipoisson", "tweedie")
  )
}

family_title <- function(family) {
  if (is.null(family)) "least squares" else paste0(family$name, ", ", family$link, " link")
}
