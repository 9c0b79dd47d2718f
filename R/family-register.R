# Each kind of family: how to `open` what a result saved, and how to `describe` a user's `family`
# argument or a fit of some `classes`. One that it cannot describe is refitted by R.
family_kinds <- function() {
  kind <- function(open, describe, classes) {
    list(open = open, describe = describe, classes = classes)
  }
  list(
    least_squares = kind(least_squares_family, describe_least_squares, c("lm", "aov")),
    cox = kind(cox_family, describe_cox, c("coxph", "coxph.null")),
    ordinal = kind(ordinal_family, describe_ordinal, "polr"),
    multinomial = kind(multinomial_family, describe_multinomial, "multinom"),
    glm = kind(glm_family, describe_glm, c("glm", "negbin")),
    refitted = kind(refitted_family, function(...) NULL, NULL)
  )
}

# A method opens its result's family several times.
last_family <- new.env()

open_family <- function(saved) {
  if (!identical(saved, last_family$family$saved)) {
    last_family$family <- family_kinds()[[saved$kind]]$open(saved)
  }
  last_family$family
}

# A `response` of survival times needs no family.
read_family <- function(family = NULL, env = globalenv(), ties = NULL, response = NULL) {
  family <- family %||% if (inherits(response, "Surv")) "cox"
  for (kind in family_kinds()) {
    saved <- kind$describe(family, env = env)
    if (!is.null(saved)) {
      refuse_ignored(
        list(ties = ties),
        NULL,
        c(ties = !is.null(saved[["ties"]])),
        "outside a Cox model"
      )
      saved$ties <- if (!is.null(saved[["ties"]])) check_choice(ties %||% "efron", cox_ties, "ties")
      return(open_family(saved))
    }
  }
  fail(
    "argument",
    "{.arg family} must be a family such as {.code binomial()}, its name, or
     {.or {.val {c('cox', 'ordinal', 'multinomial')}}}."
  )
}

# `NULL` unless the engine can fit this model.
family_of_fit <- function(fit) {
  kind <- Find(function(kind) class(fit)[[1]] %in% kind$classes, family_kinds())
  saved <- if (!is.null(kind)) kind$describe(fit = fit)
  if (!is.null(saved)) open_family(saved)
}

is_fit <- function(x) {
  !is.language(x) && is.object(x) && !is.data.frame(x) && is.call(attempt(stats::getCall(x)))
}
