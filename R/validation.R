# The rows on which a criterion of predictive accuracy is measured.

# The plan as plain data, fixed for the search: `folds` (an id for each row used), `held_out` (a
# data frame) or neither, which scores the training rows. `NULL` if the criterion needs no plan.
plan_validation <- function(frame, criteria, input) {
  names <- intersect(vapply(criteria, `[[`, "", "name"), accuracy_names)
  if (length(names) == 0) {
    if (!eval(quote(missing(validation)), frame)) {
      fail("argument", "{.arg validation} is for the criteria {.val {accuracy_names}}.")
    }
    return(NULL)
  }
  check_number(frame$threshold, min = 0, max = 1, arg = "threshold")
  is_binomial <- identical(input$design$glm$distribution, "binomial")
  if (any(names %in% score_names) && !is_binomial) {
    fail(
      "argument",
      "{intersect(names, score_names)} {?is/are} for two outcomes. Use {.code family = binomial()}."
    )
  }
  validation <- frame$validation
  plan <- list(threshold = frame$threshold)
  if (is.data.frame(validation)) {
    plan$held_out <- held_out_columns(validation, input$spec)
  } else if (is.numeric(validation) && length(validation) == 1) {
    plan$folds <- draw_folds(
      validation,
      input$design$response,
      is_binomial,
      is_default = eval(quote(missing(validation)), frame)
    )
  } else if (!identical(validation, "training")) {
    plan$folds <- read_folds(validation, input$spec)
  }
  plan
}

# Dealing the folds out in order of the outcome gives each its share of both outcomes.
draw_folds <- function(count, response, is_stratified, is_default) {
  rows <- length(response)
  count <- if (is_default) min(count, rows) else count
  check_number(count, min = 2, max = rows, whole = TRUE, arg = "validation")
  shuffled <- sample.int(rows)
  if (is_stratified) {
    shuffled <- shuffled[order(response[shuffled])]
  }
  replace(integer(rows), shuffled, rep_len(seq_len(count), rows))
}

read_folds <- function(ids, spec) {
  if (is.atomic(ids) && length(ids) == spec$count) {
    ids <- take_rows(ids, spec$rows)
  }
  if (!is.atomic(ids) || length(ids) != row_count(spec) || anyNA(ids) || length(unique(ids)) < 2) {
    fail(
      "argument",
      c(
        "{.arg validation} must be a number of folds, a data frame of held-out rows,
       {.val training}, or a fold id for each of the {spec$count} rows.",
        i = "Fold ids need at least two values, and none missing."
      )
    )
  }
  match(ids, unique(ids))
}

held_out_columns <- function(data, spec) {
  if (length(spec$frozen) > 0) {
    fail(
      "stale_data",
      "Held-out rows need the raw variables of {quoted(names(spec$frozen))}, which are not
       available."
    )
  }
  needed <- union(names(spec$data), if (!is.null(spec$weights)) spec$name_of_weights %||% "weights")
  if (!all(needed %in% names(data))) {
    fail("data", "{.arg validation} lacks {quoted(setdiff(needed, names(data)))}.")
  }
  new_table(.subset(data, needed))
}

# What the engine needs to follow a plan for the criterion `name`.
validation_request <- function(plan, name, input) {
  if (!name %in% accuracy_names) {
    return(NULL)
  }
  request <- list(name = name, threshold = plan$threshold, pool = input$design, folds = plan$folds)
  if (!is.null(plan$held_out)) {
    pool <- prepare(append_rows(input$spec, plan$held_out), as_given = TRUE)
    request$pool <- pool$design
    request$folds <- as.integer(used_rows(pool$spec) > row_count(input$spec))
    if (!any(request$folds == 1)) {
      fail("data", "{.arg validation} has no complete rows.")
    }
  }
  request
}

# The spec's rows followed by new ones. Bases such as splines are those of the training rows.
append_rows <- function(spec, data) {
  expressions <- c(spec$variables, spec$response, spec$offsets, use.names = FALSE)
  names <- frame_names(expressions)
  env <- spec_environment(spec)
  append <- function(old, expr, name) {
    new <- evaluate(if (is.call(expr)) stats::makepredictcall(old, expr) else expr, data, env)
    append_values(old, spec$rows, new, name)
  }
  values <- `names<-`(Map(append, evaluate_all(spec, expressions), expressions, names), names)
  is_symbol <- vapply(expressions, is.name, NA)
  if (!is.null(spec$weights)) {
    spec$weights <- c(
      take_rows(spec$weights, spec$rows),
      check_weights(data[[spec$name_of_weights %||% "weights"]], nrow(data))
    )
  }
  spec$count <- row_count(spec) + nrow(data)
  spec$rows <- NULL
  spec$data <- values[is_symbol]
  spec$frozen <- lapply(values[!is_symbol], function(value) list(value = value))
  spec
}

append_values <- function(old, rows, new, name) {
  is_category <- function(x) is.factor(x) || is.character(x)
  if (
    is_category(old) != is_category(new) ||
      is.logical(old) != is.logical(new) ||
      NCOL(old) != NCOL(new)
  ) {
    fail("data", "{quoted(name)} has another type in {.arg validation} than in the data.")
  }
  old <- take_rows(old, rows)
  if (!is_category(old)) {
    return(if (is.matrix(old)) rbind(unclass(old), unclass(new)) else c(unclass(old), unclass(new)))
  }
  old <- drop_unused_levels(as.factor(old), NULL)
  unseen <- setdiff(as.character(new), c(levels(old), NA))
  if (length(unseen) > 0) {
    fail(
      "data",
      "{quoted(name)} has {cli::qty(unseen)}level{?s} {.val {unseen}} in {.arg validation}, but
       not in the data."
    )
  }
  codes <- c(as.integer(old), match(as.character(new), levels(old)))
  `attributes<-`(codes, attributes(unname(old)))
}

validation_title <- function(plan) {
  if (!is.null(plan$held_out)) {
    paste("on", count_of(nrow(plan$held_out), "held-out row"))
  } else if (!is.null(plan$folds)) {
    paste0("by ", max(plan$folds), "-fold cross-validation")
  } else {
    "on the training rows"
  }
}
