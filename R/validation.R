# The rows on which a criterion of predictive accuracy is measured.

# The plan as plain data, fixed for the search: `folds` (an id for each row used), `held_out` (a
# data frame) or neither, which scores the training rows. `NULL` if the criterion needs no plan.
plan_validation <- function(frame, criteria, input) {
  names <- vapply(criteria, `[[`, "", "name")
  names <- names[names %in% accuracy_names]
  if (length(names) == 0) {
    if (!eval(quote(missing(validation)), frame)) {
      fail("argument", "{.arg validation} is for the criteria {.val {accuracy_names}}.")
    }
    return(NULL)
  }
  check_rows(input$spec, "A criterion of accuracy")
  check_number(frame$threshold, min = 0, max = 1, arg = "threshold")

  if (any(names %in% score_names) && !is_binomial(input$design)) {
    fail(
      "argument",
      "{intersect(names, score_names)} {?is/are} for two outcomes. Use {.code family = binomial()}."
    )
  }
  validation <- frame$validation
  plan <- list(threshold = frame$threshold)
  if (is.data.frame(validation)) {
    plan$held_out <- held_out_columns(validation, input$spec)
  } else if (!identical(validation, "training")) {
    plan$folds <- plan_folds(frame, input, "validation")
  }
  plan$unseen <- if (!is.null(plan$folds)) count_unseen(fold_pool(input, plan$folds))
  plan
}

held_out_columns <- function(data, spec) {
  check_raw_variables(spec)
  used <- variables_in(spec_expressions(spec))
  weights <- if (!is.null(spec$weights)) spec$name_of_weights %||% "weights"
  needed <- union(intersect(names(spec$data), used), weights)
  if (!all(needed %in% names(data))) {
    hint <- if (!all(weights %in% names(data))) c(i = "It needs a column of weights too.")
    fail("data", c("{.arg validation} lacks {quoted(setdiff(needed, names(data)))}.", hint))
  }
  data <- new_table(unshared(own_columns(.subset(data, needed)), data))
  pool <- suppressMessages(prepare(append_rows(spec, data), as_given = TRUE))$spec
  rows <- used_rows(pool)[used_rows(pool) > row_count(spec)] - row_count(spec)
  if (length(rows) == 0) {
    fail("data", "{.arg validation} has no complete rows.")
  }
  if (length(pool$incomplete) > 0) {
    tell(
      "missing",
      "Dropped {length(pool$incomplete)} of the {nrow(data)} rows of {.arg validation},
       for missing values."
    )
  }
  data[rows, , drop = FALSE]
}

# What the engine needs to follow a plan for the criterion `name`.
validation_request <- function(plan, name, input) {
  if (!name %in% accuracy_names) {
    return(NULL)
  }
  request <- list(name = name, threshold = plan$threshold, pool = input$design)
  if (!is.null(plan$folds)) {
    request[c("pool", "folds")] <- fold_pool(input, plan$folds)
  }
  if (!is.null(plan$held_out)) {
    pool <- prepare(append_rows(input$spec, plan$held_out), as_given = TRUE)
    request$pool <- pool$design
    request$folds <- as.integer(used_rows(pool$spec) > row_count(input$spec))
  }
  request
}

# The spec's rows followed by new ones. Bases such as splines are those of the training rows.
append_rows <- function(spec, data) {
  expressions <- spec_expressions(spec)
  names <- frame_names(expressions)
  append <- function(old, expr, name) {
    append_values(old, spec$rows, new_values(expr, data, spec), name)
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
  spec[c("rows", "incomplete")] <- NULL
  spec$data <- values[is_symbol]
  spec$frozen <- lapply(values[!is_symbol], function(value) list(value = value))
  spec
}

append_values <- function(old, rows, new, name) {
  check_same_type(old, new, name, "validation")
  old <- take_rows(old, rows)
  if (!is_category(old)) {
    return(if (is.matrix(old)) rbind(unclass(old), unclass(new)) else c(unclass(old), unclass(new)))
  }
  old <- drop_unused_levels(as.factor(old), NULL)
  unseen <- setdiff(as.character(new), c(levels(old), NA))
  if (length(unseen) > 0) {
    refuse_levels(unseen, name, "validation")
  }
  codes <- c(as.integer(old), match(as.character(new), levels(old)))
  `attributes<-`(codes, attributes(unname(old)))
}

tell_one_class <- function() {
  tell(
    "one_class",
    c(
      "The chosen model puts every row in one class, so the criterion could not guide the search.",
      i = "Move {.arg threshold} towards the rate of events, or use
       {.code criterion = \"deviance\"}."
    )
  )
}

# Counts the rows whose level of some factor is in no other fold, so that no fold's model knows it.
count_unseen <- function(pool) {
  design <- pool$design
  folds <- pool$folds
  is_unseen <- lapply(design$columns[design$levels > 0], function(column) {
    codes <- take_rows(as.integer(column), design$rows)
    homes <- codes[!duplicated(codes + nlevels(column) * as.double(folds))]
    tabulate(homes, nlevels(column))[codes] == 1
  })
  count <- sum(Reduce(`|`, is_unseen))
  if (count > 0) {
    tell(
      "unseen_levels",
      c(
        "{count} row{?s} {?has/have} a level of {.or {quoted(names(Filter(any, is_unseen)))}}
         that is in no other fold.",
        i = "Such rows are scored as if they had the most frequent level."
      )
    )
  }
  count
}

validation_title <- function(plan) {
  if (!is.null(plan$held_out)) {
    paste("on", count_of(nrow(plan$held_out), "held-out row"))
  } else if (!is.null(plan$folds)) {
    paste0(
      "by ",
      fold_count(plan$folds),
      "-fold cross-validation",
      if (plan$unseen > 0) paste0(" (unseen levels in ", count_of(plan$unseen, "row"), ")")
    )
  } else {
    "on the training rows"
  }
}
