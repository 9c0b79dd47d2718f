# What a term takes from other rows, such as knots or a mean, must come from the training rows.
# Each of a blueprint's `calls` has a `kind`:
# * "fixed" depends on its own row alone, and "learnt" does so once its statistics are frozen;
# * "opaque" seemed to, and keeps a `sample` of training rows beside which to check new ones;
# * "refused" does not, and "frozen" has no training rows left to tell.

learn_calls <- function(blueprint, terms, rows) {
  if (is.null(blueprint$calls)) {
    calls <- Filter(is.call, all_expressions(terms))
    blueprint$calls <- `names<-`(lapply(calls, learn_call, terms, rows), frame_names(calls))
    classed <- rows$data[vapply(rows$data, is.object, NA)]
    blueprint$raw <- lapply(classed[!vapply(classed, is_sparse, NA)], take_rows, 0)
  }
  blueprint
}

call_kinds <- function(blueprint) vapply(blueprint$calls, `[[`, "", "kind")

learn_call <- function(expr, terms, rows) {
  frozen <- rows$frozen[[deparse1(expr)]]
  if (!is.null(frozen)) {
    return(list(kind = "frozen", call = frozen$predvar %||% expr))
  }
  data <- rows$data[intersect(free_variables(expr), names(rows$data))]
  learn_from(expr, data, scope_environment(terms))
}

learn_from <- function(expr, data, env) {
  if (is_rowwise(expr, data, env)) {
    return(list(kind = "fixed", call = expr))
  }
  count <- if (length(data) > 0) NROW(data[[1]]) else 0
  call <- freeze_statistics(expr, data, count, env)
  if (is_rowwise(call, data, env)) {
    return(list(kind = "learnt", call = call))
  }
  known <- suppressWarnings(evaluate(expr, data, env))
  # Some functions, such as `relevel()`, need certain rows. That they fail here proves nothing.
  is_reproduced <- function(rows) {
    again <- attempt(suppressWarnings(eval(call, lapply(data, take_rows, rows), env)))
    is.null(again) || is_same(again, take_rows(known, rows), 1e-8)
  }
  rows <- seq_len(count)
  ranks <- if (is.character(known)) known == known[[1]] else unclass(known)[rows]
  probes <- list(
    rep(which.min(ranks), 2),
    rep(which.max(ranks), 2),
    rows[rows <= count / 2],
    rows[(rows * sqrt(2)) %% 1 < 0.5]
  )
  if (count == 0 || !all(vapply(probes, is_reproduced, NA))) {
    return(list(kind = "refused", call = call))
  }
  list(
    kind = "opaque",
    call = call,
    sample = lapply(data, take_rows, unique(round(seq(1, count, length.out = 50))))
  )
}

# Replaces each statistic of the data, such as `mean(x)`, by its value, and fixes each basis.
freeze_statistics <- function(expr, data, count, env) {
  if (!is.call(expr) || !any(free_variables(expr) %in% names(data))) {
    return(expr)
  }
  value <- attempt(suppressWarnings(eval(expr, data, env)))
  if (is.null(value) || !is.atomic(value)) {
    return(expr)
  }
  if (NROW(value) != count) {
    return(value)
  }
  if (identical(expr[[1]], quote(base::scale))) {
    expr[[1]] <- quote(scale)
  }
  for (i in which(vapply(as.list(expr), is.call, NA))) {
    expr[i] <- list(freeze_statistics(expr[[i]], data, count, env))
  }
  call <- stats::makepredictcall(value, expr)
  is_difference <- inherits(value, "difftime") && rlang::is_call(expr, c("-", "difftime"))
  if (is_difference) call("units<-", call, units(value)) else call
}

# The values of `expressions` on new `data`.
new_values <- function(blueprint, terms, rows, expressions, data, arg = "newdata") {
  is_symbol <- vapply(expressions, is.name, NA)
  symbols <- symbol_names(expressions[is_symbol])
  in_calls <- if (!all(is_symbol)) variables_in(expressions[!is_symbol])
  used <- c(symbols, in_calls)
  absent <- used[used %in% names(rows$data) & !used %in% names(data)]
  if (length(absent) > 0) {
    fail("data", "{.arg {arg}} lacks {quoted(unique(absent))}.", variable = unique(absent))
  }
  data <- own_columns(
    .subset(
      data,
      unique(used[used %in% names(data) & !used %in% names(terms$scope)])
    ),
    setdiff(symbols, c(in_calls, all.vars(terms$response)))
  )
  for (name in intersect(names(blueprint$raw), names(data))) {
    data[[name]] <- conform(data[[name]], blueprint$raw[[name]], name, arg)
  }
  values <- vector("list", length(expressions))
  values[is_symbol] <- data[symbols]
  if (!all(is_symbol)) {
    values[!is_symbol] <- lapply(
      expressions[!is_symbol],
      call_values,
      blueprint,
      rows,
      data,
      scope_environment(terms)
    )
  }
  values
}

call_values <- function(expr, blueprint, rows, data, env) {
  learnt <- blueprint$calls[[deparse1(expr)]]
  data <- data[intersect(free_variables(expr), names(data))]
  if (learnt$kind == "frozen") {
    check_frozen_call(expr, learnt$call, data, env)
  } else if (learnt$kind %in% c("opaque", "refused") && identical(data, rows$data[names(data)])) {
    return(evaluate(expr, data, env))
  } else if (learnt$kind == "refused") {
    refuse_term(expr)
  }
  # A term such as `as.numeric(f)` needs the codes that the levels had.
  for (name in names(Filter(is.factor, blueprint$raw[names(Filter(is_category, data))]))) {
    old <- blueprint$raw[[name]]
    unseen <- setdiff(as.character(data[[name]]), c(levels(old), NA))
    if (length(unseen) == 0) {
      data[[name]] <- `attributes<-`(match(data[[name]], levels(old)), attributes(unname(old)))
    } else if (learnt$kind == "opaque") {
      refuse_levels(unseen, name, "newdata")
    }
  }
  values <- evaluate(learnt$call, data, env)
  # The training rows may never have shown what a function takes from other rows, such as a fill
  # for a gap. So the new rows must have the same values beside some of those.
  beside <- function() eval(learnt$call, rbind(new_table(data), new_table(learnt$sample)), env)
  again <- if (learnt$kind == "opaque") attempt(suppressWarnings(beside()))
  if (!is.null(again) && !is_same(take_rows(again, seq_len(NROW(values))), values, 1e-8)) {
    refuse_term(expr)
  }
  values
}

# The training rows are gone, so the new ones must show that the call takes nothing from others.
check_frozen_call <- function(expr, call, data, env) {
  if (length(data) == 0) {
    return(invisible())
  }
  again <- learn_from(call, lapply(data, take_rows, rep(seq_len(NROW(data[[1]])), 2)), env)
  if (again$kind == "refused") {
    refuse_term(expr)
  }
  if (again$kind != "fixed" && !identical(again$call, call)) {
    fail(
      "stale_data",
      "{quoted(deparse1(call))} needs the model's own data, which cannot be found. Refit the model."
    )
  }
}

refuse_term <- function(expr) {
  fail(
    "term",
    c(
      "{quoted(deparse1(expr))} depends on other rows than its own, so it has no value
       for new rows.",
      i = "Fix its breaks or levels in the formula, or make it a column of the data."
    ),
    term = deparse1(expr)
  )
}
