# Each kind of family: how to `open` what a result saved, and how to `describe` a user's `family`
# argument or a fit of some `classes`.
family_kinds <- function() {
  list(
    least_squares = list(
      open = least_squares_family,
      describe = describe_least_squares,
      classes = c("lm", "aov")
    ),
    glm = list(open = glm_family, describe = describe_glm, classes = c("glm", "negbin"))
  )
}

open_family <- function(saved) family_kinds()[[saved$kind]]$open(saved)

read_family <- function(family = NULL, env = globalenv()) {
  for (kind in family_kinds()) {
    saved <- kind$describe(family, env = env)
    if (!is.null(saved)) {
      return(kind$open(saved))
    }
  }
  fail("argument", "{.arg family} must be a family, such as {.code binomial()}, or its name.")
}

# `NULL` unless varselr can fit a model of this class.
kind_of_fit <- function(fit) Find(function(kind) class(fit)[[1]] %in% kind$classes, family_kinds())

family_of_fit <- function(fit) {
  kind <- kind_of_fit(fit)
  if (is.null(kind)) {
    fail(
      "unsupported",
      c(
        "varselr cannot fit a model of class {.cls {class(fit)[[1]]}}.",
        i = "It fits {.cls lm}, {.cls aov} and {.cls glm} models with one response. Give a formula
         with its {.arg data}, {.arg weights} and {.arg family}, or search by {.fn stats::step}."
      )
    )
  }
  kind$open(kind$describe(fit = fit))
}
