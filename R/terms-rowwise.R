# Which expressions give a row the same value among any other rows.

elementwise_functions <- c(
  c("(", "I", "offset", "+", "-", "*", "/", "^", "%%", "%/%"),
  c("<", ">", "<=", ">=", "==", "!=", "!", "&", "|", "ifelse", "is.na", "pmin", "pmax", "cbind"),
  c("abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "signif", "gamma", "lgamma"),
  c("exp", "expm1", "log", "log10", "log2", "log1p", "plogis", "qlogis", "pnorm", "qnorm"),
  c("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "atanh"),
  c("as.numeric", "as.double", "as.integer", "as.character", "as.factor")
)

# Functions of `x`, each with a test of its other arguments, which must be constants.
fixed_functions <- list(
  `%in%` = function(settings) TRUE,
  factor = function(settings) is.null(settings[["labels"]]) || !is.null(settings[["levels"]]),
  poly = function(settings) isTRUE(settings[["raw"]]) || !is.null(settings[["coefs"]]),
  ns = function(settings) {
    !is.null(settings[["Boundary.knots"]]) &&
      (!is.null(settings[["knots"]]) || is.null(settings[["df"]]))
  },
  cut = function(settings) length(settings[["breaks"]] %||% settings[[1]]) > 1,
  scale = function(settings) length(settings) == 2 && !any(vapply(settings, isTRUE, NA))
)
fixed_functions[c("ordered", "bs")] <- fixed_functions[c("factor", "ns")]
fixed_functions[c("vs_bands", "vs_groups", "vs_curve")] <- fixed_functions["%in%"]

is_rowwise <- function(expr, data, env) {
  uses_data <- function(part) any(free_variables(part) %in% names(data))
  if (!uses_data(expr)) {
    return(length(evaluate(expr, NULL, env)) == 1)
  }
  if (is.name(expr) || (is.call(expr[[1]]) && uses_data(expr[[1]]))) {
    return(is.name(expr))
  }
  name <- sub("^(base|stats|splines|survival|varselr)::", "", deparse1(expr[[1]]))
  fun <- if (is.name(expr[[1]])) {
    get0(name, env, mode = "function")
  } else {
    evaluate(expr[[1]], NULL, env)
  }
  # Their codes depend on the other rows, but not what a model makes of them.
  if (
    is.function(fun) &&
      name %in% c("Surv", "strata") &&
      environmentName(environment(fun)) == "survival"
  ) {
    return(all(vapply(as.list(expr)[-1], is_rowwise, NA, data, env)))
  }
  is_standard <- is.function(fun) &&
    environmentName(environment(fun) %||% baseenv()) %in% c("base", "stats", "splines", "varselr")
  if (is_standard && name %in% names(fixed_functions)) {
    arguments <- as.list(match.call(fun, expr))[-1]
    settings <- arguments[names(arguments) != "x"]
    return(
      is_rowwise(arguments[["x"]], data, env) &&
        !any(vapply(settings, uses_data, NA)) &&
        fixed_functions[[name]](lapply(settings, evaluate, NULL, env))
    )
  }
  if (is_standard && name %in% c("difftime", "units<-")) {
    return(has_fixed_units(name, fun, expr, data, env))
  }
  is_standard &&
    name %in% elementwise_functions &&
    all(vapply(as.list(expr)[-1], is_rowwise, NA, data, env)) &&
    !uses_codes(name, as.list(expr)[-1], data, env)
}

has_fixed_units <- function(name, fun, expr, data, env) {
  arguments <- as.list(match.call(fun, expr))[-1]
  if (name == "units<-") {
    arguments <- c(as.list(arguments$x)[-1], units = arguments$value)
  }
  all(vapply(arguments, is_rowwise, NA, data, env)) &&
    isTRUE(attempt(eval(arguments$units, env)) != "auto")
}

# A factor's codes and order depend on which levels the rows have, and the units of a difference of
# date-times on how short the shortest is.
uses_codes <- function(name, arguments, data, env) {
  if (name %in% c("(", "I", "==", "!=", "is.na", "as.character", "as.factor")) {
    return(FALSE)
  }
  first <- lapply(data[intersect(variables_in(arguments), names(data))], take_rows, 1)
  values <- lapply(arguments, function(part) suppressWarnings(evaluate(part, first, env)))
  any(vapply(values, is.factor, NA)) || (name == "-" && all(vapply(values, inherits, NA, "POSIXt")))
}
