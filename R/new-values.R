# The values of a term on new rows. What it takes from other rows, such as knots or a mean, must
# come from the training rows.

new_values <- function(expr, data, spec) {
  if (is.name(expr) && !is.null(data[[as.character(expr)]])) {
    name <- as.character(expr)
    return(conform(data[[name]], spec$data[[name]], name, "newdata"))
  }
  env <- spec_environment(spec, list())
  frozen <- spec$frozen[[deparse1(expr)]]
  if (!is.null(frozen)) {
    return(evaluate(check_frozen_call(frozen$predvar %||% expr, data, spec), data, env))
  }
  used <- intersect(free_variables(expr), names(spec$data))
  data <- as.list(data)
  data[used] <- Map(conform, data[used], spec$data[used], used, "newdata")
  if (length(used) > 0 && identical(data[used], spec$data[used])) {
    return(evaluate(expr, data, env))
  }
  call <- predicting_call(expr, spec)
  # A term such as `as.numeric(f)` needs the codes that the levels had.
  for (name in used[vapply(spec$data[used], is.factor, NA) & vapply(data[used], is_category, NA)]) {
    old <- spec$data[[name]]
    unseen <- setdiff(as.character(data[[name]]), c(levels(old), NA))
    if (length(unseen) == 0) {
      data[[name]] <- `attributes<-`(match(data[[name]], levels(old)), attributes(unname(old)))
    } else if (!is_rowwise(call, spec$data[used], env)) {
      refuse_levels(unseen, name, "newdata")
    }
  }
  values <- evaluate(call, data, env)
  if (length(used) > 0 && !is_rowwise(call, spec$data[used], env)) {
    check_among_others(expr, call, values, data[used], spec, env)
  }
  values
}

# The training rows may never have shown what a function takes from other rows, such as a fill
# for a gap. So the new rows must have the same values beside some of those.
check_among_others <- function(expr, call, values, data, spec, env) {
  some <- unique(round(seq(1, spec$count, length.out = 50)))
  joined <- attempt(rbind(
    new_table(data),
    new_table(lapply(spec$data[names(data)], take_rows, some))
  ))
  again <- if (!is.null(joined)) attempt(suppressWarnings(eval(call, joined, env)))
  if (!is.null(again) && !is_same(take_rows(again, seq_len(NROW(values))), values, 1e-8)) {
    refuse_term(expr)
  }
}

refuse_term <- function(expr) {
  fail(
    "term",
    c(
      "{quoted(deparse1(expr))} depends on other rows than its own, so it has no value for new rows.",
      i = "Fix its breaks or levels in the formula, or make it a column of the data."
    ),
    term = deparse1(expr)
  )
}

# The training rows are gone, so the new ones must show that the call takes nothing from others.
check_frozen_call <- function(call, data, spec) {
  used <- intersect(free_variables(call), names(data))
  spec$data <- as.list(data)[used]
  if (length(used) == 0 || is_rowwise(call, spec$data, spec_environment(spec, list()))) {
    return(call)
  }
  spec$count <- 2 * NROW(spec$data[[1]])
  spec$data <- lapply(spec$data, take_rows, rep(seq_len(spec$count / 2), 2))
  if (!identical(predicting_call(call, spec), call)) {
    fail(
      "stale_data",
      "{quoted(deparse1(call))} needs the model's own data, which cannot be found. Refit the model."
    )
  }
  call
}

# The expression in a form that gives a row the same value among any others, or else an error.
predicting_call <- function(expr, spec) {
  if (!is.call(expr)) {
    return(expr)
  }
  call <- freeze_statistics(expr, spec)
  data <- spec$data[intersect(free_variables(call), names(spec$data))]
  env <- spec_environment(spec, list())
  if (is_rowwise(call, data, env)) {
    return(call)
  }
  known <- suppressWarnings(evaluate(expr, spec$data, env))
  # Some functions, such as `relevel()`, need certain rows. That they fail here proves nothing.
  is_reproduced <- function(rows) {
    again <- attempt(suppressWarnings(eval(call, lapply(data, take_rows, rows), env)))
    is.null(again) || is_same(again, take_rows(known, rows), 1e-8)
  }
  ranks <- if (is.character(known)) known == known[[1]] else unclass(known)[seq_len(spec$count)]
  rows <- seq_len(spec$count)
  probes <- list(
    rep(which.min(ranks), 2),
    rep(which.max(ranks), 2),
    rows[rows <= spec$count / 2],
    rows[(rows * sqrt(2)) %% 1 < 0.5]
  )
  if (!all(vapply(probes, is_reproduced, NA))) {
    refuse_term(expr)
  }
  call
}

# Replaces each statistic of the data, such as `mean(x)`, by its value, and fixes each basis.
freeze_statistics <- function(expr, spec, env = spec_environment(spec)) {
  if (!is.call(expr) || !any(free_variables(expr) %in% names(spec$data))) {
    return(expr)
  }
  value <- attempt(suppressWarnings(eval(expr, env)))
  if (is.null(value) || !is.atomic(value)) {
    return(expr)
  }
  if (NROW(value) != spec$count) {
    return(value)
  }
  if (identical(expr[[1]], quote(base::scale))) {
    expr[[1]] <- quote(scale)
  }
  call <- stats::makepredictcall(value, freeze_arguments(expr, spec, env))
  is_difference <- inherits(value, "difftime") && rlang::is_call(expr, c("-", "difftime"))
  if (is_difference) call("units<-", call, units(value)) else call
}

freeze_arguments <- function(expr, spec, env = spec_environment(spec)) {
  for (i in which(vapply(as.list(expr), is.call, NA))) {
    expr[i] <- list(freeze_statistics(expr[[i]], spec, env))
  }
  expr
}
