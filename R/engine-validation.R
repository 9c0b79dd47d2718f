# The rows on which a criterion of predictive accuracy is measured.

# The plan as plain data, fixed for the search: `folds`, `held_out` (a data frame) or neither,
# which scores the training rows. `NULL` if the criteria need no plan.
plan_validation <- function(arguments, criteria, problem) {
  names <- accuracy_names[accuracy_names %in% vapply(criteria, `[[`, "", "name")]
  is_given <- "validation" %in% arguments$given
  if (length(names) == 0) {
    return(
      if (is_given) {
        fail("argument", "{.arg validation} is for the criteria {.val {accuracy_names}}.")
      }
    )
  }
  need_cases(problem$rows, "A criterion of accuracy")
  check_number(arguments$threshold, min = 0, max = 1, arg = "threshold")
  if (any(names %in% binary_names) && !problem$family$has_classes) {
    fail(
      "argument",
      "{intersect(names, binary_names)} {?is/are} for two outcomes. Use
       {.code family = binomial()}."
    )
  }
  lacking <- setdiff(names, if (problem$family$is_regression) names else "deviance")
  if (length(lacking) > 0) {
    fail(
      "argument",
      "The {problem$family$name} family has no criterion {lacking}. Use {.val deviance}."
    )
  }
  validation <- arguments$validation
  if (isS4(validation)) {
    validation <- as_source(validation)
  }
  plan <- list(threshold = arguments$threshold)
  if (is.data.frame(validation)) {
    plan$held_out <- held_out_columns(validation, problem)
  } else if (!identical(validation, "training")) {
    plan$folds <- plan_folds(validation, problem, !is_given, "validation")
    plan$unseen <- count_unseen(fold_pool(problem$design, plan$folds))
  }
  plan
}

weights_column <- function(rows) if (!is.null(rows$weights)) rows$origin$weights_name %||% "weights"

held_out_columns <- function(data, problem) {
  need_raw_variables(problem$rows)
  weights <- weights_column(problem$rows)
  needed <- union(
    intersect(names(problem$rows$data), variables_in(all_expressions(problem$terms))),
    weights
  )
  if (!all(needed %in% names(data))) {
    hint <- if (!all(weights %in% names(data))) c(i = "It needs a column of weights too.")
    fail("data", c("{.arg validation} lacks {quoted(setdiff(needed, names(data)))}.", hint))
  }
  data <- new_table(unshared(own_columns(.subset(data, needed)), data))
  new <- design_of(ready_to_predict(problem), data, "validation")
  weights <- if (!is.null(weights)) check_weights(data[[weights]], nrow(data))
  columns <- c(
    replace(new$columns, TRUE, lapply(new$columns, bare)),
    list(ifelse(new$is_missing, NA, 0))
  )
  values <- list(
    columns = `names<-`(columns, c(names(problem$terms$variables), "a factor")),
    response = list(response = new$raw_response),
    offsets = list(offset = new$offset)[!is.null(new$offset)],
    strata = `names<-`(new$strata, frame_names(problem$terms$strata))
  )
  rows <- tryCatch(
    suppressMessages(fix_rows(new_rows(NULL, nrow(data), weights = weights), values))$rows,
    varselr_error_no_rows = function(error) fail("data", "{.arg validation} has no complete rows.")
  )
  if (length(rows$lost$incomplete) > 0) {
    tell(
      "missing",
      "Dropped {length(rows$lost$incomplete)} of the {nrow(data)} rows of
       {.arg validation}, for missing values."
    )
  }
  data[used_rows(rows), , drop = FALSE]
}

# What the engine needs to follow a plan for the criterion `name`.
validation_request <- function(plan, name, problem) {
  if (!name %in% accuracy_names) {
    return(NULL)
  }
  pool <- if (is.null(plan$held_out)) {
    fold_pool(problem$design, plan$folds)
  } else {
    append_rows(problem, plan$held_out)
  }
  list(name = name, threshold = plan$threshold, pool = pool$design, folds = pool$folds)
}

# The problem's rows, in fold 0, followed by new ones in fold 1.
append_rows <- function(problem, data) {
  old <- problem$design
  new <- design_of(ready_to_predict(problem), data, "validation")
  weights <- data[[weights_column(problem$rows) %||% ""]]
  outcome <- encode_response(
    problem$family,
    new$raw_response,
    new$name,
    if (!is.null(weights)) as.double(weights),
    strata = new$strata
  )
  shared <- seq_len(min(length(old$extras), length(outcome$extras)))
  stack <- function(top, bottom) {
    top <- take_rows(dense(top), old$rows)
    if (NCOL(top) > 1) rbind(bare(top), bare(bottom)) else c(unclass(top), unclass(bottom))
  }
  count <- old$size + new$count
  design <- revise(
    old,
    columns = Map(stack, old$columns, new$columns),
    response = c(old$response, outcome$response),
    weights = c(old$weights, outcome$weights),
    offset = c(old$offset, new$offset),
    extras = Map(c, old$extras[shared], outcome$extras[shared]),
    count = count,
    size = count,
    rows = NULL,
    scan = NULL
  )
  list(design = design, folds = rep(0:1, c(old$size, new$count)))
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
