# *Rows* are a problem's data:
# * `data`: the raw variables, each with `count` values, and `frozen`: the values of terms whose raw
#   variables are gone;
# * `used`: the numbers of the rows in use, if not all, and `weights`;
# * `groups`: a number for each row, if some must stay together in resampling;
# * `gapped`: the labels of variables whose missing values cost no rows;
# * `imputations`: for each, the variables of `data` that it fills in;
# * `origin`: the `row_names`, `data_name`, `weights_name`, `na_action` and rows `omitted` by a fit;
# * `lost`: the `incomplete` rows, and their `culprits`;
# * `summary`: what `vs_compress()` kept in place of the cases. `data` is then a few sample rows.
new_rows <- function(
  data,
  count,
  frozen = NULL,
  used = NULL,
  weights = NULL,
  origin = list(),
  lost = list(),
  summary = NULL,
  groups = NULL,
  gapped = NULL,
  imputations = NULL
) {
  list(
    data = data,
    count = count,
    frozen = frozen,
    used = used,
    weights = weights,
    origin = origin,
    lost = lost,
    summary = summary,
    groups = groups,
    gapped = gapped,
    imputations = imputations
  )
}

used_rows <- function(rows) rows$used %||% seq_len(rows$count)

row_count <- function(rows) {
  rows$summary$rows %||% if (is.null(rows$used)) rows$count %||% NA_integer_ else length(rows$used)
}

row_ids <- function(rows) take_rows(rows$origin$row_names %||% seq_len(rows$count), rows$used)

# A copy of those at some `places` among the rows used.
copy_rows <- function(rows, places) {
  used <- if (is.null(rows$used)) places else rows$used[places]
  new_rows(
    lapply(rows$data, take_rows, used),
    length(used),
    weights = take_rows(rows$weights, used),
    origin = list(weights_name = rows$origin$weights_name, na_action = "na.fail"),
    groups = rows$groups[used],
    gapped = rows$gapped,
    imputations = lapply(rows$imputations, lapply, take_rows, used)
  )
}

# A table has its cases, and can do anything. A summary has triangles for least squares, or `cells`
# for a GLM.
has_cases <- function(rows) is.null(rows$summary)

has_cells <- function(rows) !is.null(rows$summary[["cells"]])

need_cases <- function(rows, what = "This") {
  if (!has_cases(rows)) {
    refuse_summary(what)
  }
}

refuse_summary <- function(what) {
  fail(
    "needs_rows",
    c(
      "{what} needs the rows, which a summary from {.fn vs_compress} does not keep.",
      i = "A summary serves searches by AIC, BIC, Cp and the like, with {.fn coef},
       {.fn summary}, and {.fn predict} on new data."
    )
  )
}

need_raw_variables <- function(rows) {
  need_cases(rows)
  if (length(rows$frozen) > 0) {
    fail(
      "stale_data",
      c(
        "This needs the raw variables of {quoted(names(rows$frozen))}, which are not available.",
        i = "Start again from a formula that names the columns of a data frame."
      )
    )
  }
}

# The fit's `na.action`: the rows that an input fit had lost, and those lost since.
omitted_rows <- function(rows) {
  omitted <- rows$origin$omitted
  incomplete <- rows$lost$incomplete
  if (length(incomplete) == 0) {
    return(omitted)
  }
  all <- sort(c(rows$used, incomplete))
  places <- setdiff(seq_len(length(all) + length(omitted)), omitted)[match(incomplete, all)]
  names(places) <- row_ids(revise(rows, used = incomplete))
  structure(
    sort(c(unclass(omitted), places)),
    class = sub("na.", "", rows$origin$na_action, fixed = TRUE)
  )
}

padding <- function(rows) if (identical(rows$origin$na_action, "na.exclude")) omitted_rows(rows)

# Values of the rows used, with their names and any gaps that `na.exclude` asks for.
by_row <- function(rows, values) stats::napredict(padding(rows), `names<-`(values, row_ids(rows)))

# Each expression's value on every row.
evaluate_all <- function(terms, rows, expressions) {
  is_symbol <- vapply(expressions, is.name, NA, USE.NAMES = FALSE)
  values <- vector("list", length(expressions))
  values[is_symbol] <- rows$data[symbol_names(expressions[is_symbol])]
  if (!all(is_symbol)) {
    env <- scope_environment(terms, rows$data)
    value <- function(expr) rows$frozen[[deparse1(expr)]]$value %||% evaluate(expr, NULL, env)
    values[!is_symbol] <- lapply(expressions[!is_symbol], value)
  }
  values
}

raw_response <- function(terms, rows) evaluate_all(terms, rows, list(terms$response))[[1]]

# Forgets the variables of terms that are no longer candidates.
prune_rows <- function(rows, terms) {
  if (length(terms$removed) > 0 && has_cases(rows)) {
    expressions <- all_expressions(terms)
    rows$data <- rows$data[names(rows$data) %in% all.names(as.expression(expressions))]
    rows["frozen"] <- list(rows$frozen[
      names(rows$frozen) %in% frame_names(Filter(is.call, expressions))
    ])
  }
  rows
}

# The raw variables, with those that R's own functions need for some terms made dense.
dense_data <- function(rows, terms) {
  used <- names(rows$data) %in% all.names(as.expression(terms$variables))
  replace(rows$data, used, lapply(rows$data[used], dense))
}
