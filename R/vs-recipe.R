#' Select columns in a recipe
#'
#' A step for the recipes package, which keeps the columns that a selecting function chooses and
#' removes the other candidates. It keeps their names, and no training rows.
#'
#' @param recipe A recipe.
#' @param ... Selectors for the candidate columns.
#' @param outcome The response's column: a name or a selector. By default, the recipe's outcome.
#' @param select A selecting function, or one of a formula and data that chains several. It is given
#'   `family` for a factor outcome, and any case weights as `weights`, if it has such arguments.
#' @param penalty A number, or `tune()`: passed to `select` as `lambda`.
#' @param max_terms A whole number, or `tune()`: passed to `select`.
#' @param options A named list of other arguments for `select`.
#' @param role,trained,skip,id As in other steps.
#' @returns The recipe, with the step. `tidy()` of the step gives each candidate in `terms`, and
#'   whether it is `kept`.
#' @examplesIf requireNamespace("recipes", quietly = TRUE)
#' recipe <- recipes::recipe(mpg ~ ., mtcars) |>
#'   step_varselr(recipes::all_predictors(), max_terms = 2) |>
#'   recipes::prep()
#' tidy(recipe, 1)
#' @export
step_varselr <- function(
  recipe,
  ...,
  outcome = NULL,
  select = vs_stepwise,
  penalty = NULL,
  max_terms = NULL,
  options = list(),
  role = NA,
  trained = FALSE,
  skip = FALSE,
  id = recipes::rand_id("varselr")
) {
  need_package("recipes")
  if (!is.function(select) || !is.list(options) || !all(nzchar(rlang::names2(options)))) {
    fail("argument", "{.arg select} must be a function, and {.arg options} a named list.")
  }
  given <- c(lambda = !is.null(penalty), max_terms = !is.null(max_terms))
  arguments <- names(formals(select))
  lacking <- setdiff(names(which(given)), arguments)
  if (length(lacking) > 0 && (!"..." %in% arguments || isNamespace(environment(select)))) {
    fail(
      "argument",
      c(
        "{.arg select} has no argument {.arg {lacking}}.",
        i = "{.arg penalty} is for {.fn vs_lasso}, and {.arg max_terms} for the searches."
      )
    )
  }
  step <- recipes::step(
    "varselr",
    terms = rlang::enquos(...),
    outcome = rlang::enquos(outcome),
    select = detach_function(select),
    penalty = penalty,
    max_terms = max_terms,
    options = options,
    role = role,
    trained = trained,
    candidates = NULL,
    removals = NULL,
    skip = skip,
    id = id
  )
  recipes::add_step(recipe, step)
}

#' @exportS3Method recipes::prep
prep.step_varselr <- function(x, training, info = NULL, ...) {
  outcome <- if (rlang::quo_is_null(x$outcome[[1]])) {
    info$variable[info$role %in% "outcome"]
  } else {
    recipes::recipes_eval_select(x$outcome, training, info)
  }
  if (length(outcome) != 1) {
    fail("argument", "{.arg outcome} must be one column.")
  }
  candidates <- setdiff(recipes::recipes_eval_select(x$terms, training, info), outcome)
  kept <- if (length(candidates) > 0) {
    select_columns(
      x,
      training,
      unname(outcome),
      candidates,
      recipes::get_case_weights(info, training)
    )
  }
  revise(x, trained = TRUE, candidates = candidates, removals = setdiff(candidates, kept))
}

select_columns <- function(step, training, outcome, candidates, weights) {
  y <- training[[outcome]]
  formula <- structure(
    call("~", as.name(outcome), quote(.)),
    class = "formula",
    .Environment = globalenv()
  )
  implied <- list(
    family = if (nlevels(y) == 2) {
      "binomial"
    } else if (is.factor(y)) {
      c("multinomial", "ordinal")[[1 + is.ordered(y)]]
    },
    weights = if (!is.null(weights)) as.double(weights)
  )
  implied <- implied[
    names(implied) %in% names(formals(step$select)) | "..." %in% names(formals(step$select))
  ]
  arguments <- utils::modifyList(
    Filter(length, c(implied, list(lambda = step$penalty, max_terms = step$max_terms))),
    step$options
  )
  data <- as.data.frame(training)[c(outcome, candidates)]
  selection <- eval(
    as.call(c(quote(select), formula, quote(data), arguments)),
    list(select = step$select, data = data)
  )
  check_selection(selection)
  variables_in(narrow_terms(final_problem(selection)$terms, vs_terms(selection))$variables)
}

#' @exportS3Method recipes::bake
bake.step_varselr <- function(object, new_data, ...) {
  new_data[!names(new_data) %in% object$removals]
}

#' @export
print.step_varselr <- function(x, width = max(20, getOption("width") - 30), ...) {
  recipes::print_step(
    setdiff(x$candidates, x$removals),
    x$terms,
    x$trained,
    "Variable selection keeps ",
    width
  )
  invisible(x)
}

#' @export
tidy.step_varselr <- function(x, ...) {
  terms <- if (x$trained) x$candidates else recipes::sel2char(x$terms)
  tibble::tibble(terms = terms, kept = if (x$trained) !terms %in% x$removals else NA, id = x$id)
}

#' @exportS3Method generics::tunable
tunable.step_varselr <- function(x, ...) {
  tibble::tibble(
    name = c("penalty", "max_terms"),
    call_info = list(
      list(pkg = "dials", fun = "penalty"),
      list(pkg = "dials", fun = "num_terms", range = c(1L, 10L))
    ),
    source = "recipe",
    component = "step_varselr",
    component_id = x$id
  )
}

#' @exportS3Method generics::required_pkgs
required_pkgs.step_varselr <- function(x, ...) "varselr"
