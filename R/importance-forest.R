# A *forest* is either package's, in one form: `trees` as the engine reads them; the `variables`
# with their `levels` and whether each `is_categorical`; any `classes`; and what it remembers of
# its training rows.

read_forest <- function(object) {
  if (is.null(object$forest)) {
    argument <- if (inherits(object, "ranger")) "write.forest" else "keep.forest"
    fail("refit", "The forest has no trees. Refit it with {.code {argument} = TRUE}.")
  }
  type <- object[["treetype"]] %||% object[["type"]]
  if (type %in% c("Survival", "unsupervised")) {
    fail("unsupported", "varselr reads forests for regression and classification only.")
  }
  if (inherits(object, "ranger")) read_ranger(object) else read_random_forest(object)
}

read_ranger <- function(object) {
  forest <- object$forest
  values <- forest$class.values
  # A numeric response can be classified too, and then its classes are its values.
  classes <- if (!is.null(values)) forest$levels %||% as.character(sort(values))
  codes <- if (is.null(forest$levels)) rank(values) else values
  is_votes <- object$treetype == "Classification"
  tree <- function(i) {
    children <- forest$child.nodeIDs[[i]]
    value <- forest$split.values[[i]]
    if (is_votes) {
      is_leaf <- children[[1]] == 0
      value[is_leaf] <- codes[match(value[is_leaf], values)]
    }
    list(
      left = children[[1]],
      right = children[[2]],
      missing = if (length(children) > 2) children[[3]],
      variable = forest$split.varIDs[[i]],
      value = value,
      probabilities = if (!is.null(values) && !is_votes) {
        leaves <- matrix(unlist(forest$terminal.class.counts[[i]]), length(values))
        `[<-`(matrix(0, length(classes), ncol(leaves)), codes, , leaves)
      },
      in_bag = object$inbag.counts[[i]]
    )
  }
  list(
    trees = lapply(seq_len(forest$num.trees), tree),
    variables = forest$independent.variable.names,
    levels = forest$covariate.levels,
    is_categorical = !forest$is.ordered,
    classes = classes,
    takes_missing = TRUE,
    impurity = if (startsWith(object$importance.mode, "impurity")) object$variable.importance,
    count = object$num.samples,
    predictions = if (length(object$predictions) == object$num.samples) object$predictions,
    is_response = function(y) is_ranger_response(object, y)
  )
}

# ranger does not keep its response, but the right one gives the error that it reports.
is_ranger_response <- function(object, y) {
  predicted <- object$predictions
  if (length(predicted) == 0 || !is.finite(object$prediction.error)) {
    fail(
      "refit",
      "The forest's own rows cannot be recognised. Refit it with {.code oob.error = TRUE}."
    )
  }
  errors <- if (is.matrix(predicted)) {
    classes <- colnames(predicted) %||% object$forest$class.values
    (1 - predicted[cbind(seq_along(y), match(as.character(y), classes))])^2
  } else if (object$treetype == "Classification") {
    ifelse(is.na(predicted), NA, as.character(predicted) != as.character(y))
  } else {
    (predicted - y)^2
  }
  is_same(mean(errors, na.rm = TRUE), object$prediction.error, 1e-9)
}

read_random_forest <- function(object) {
  forest <- object$forest
  is_categorical <- unname(forest$ncat > 1)
  tree <- function(i) {
    nodes <- seq_len(forest$ndbigtree[[i]])
    children <- if (is.null(forest$treemap)) {
      cbind(forest$leftDaughter[nodes, i], forest$rightDaughter[nodes, i])
    } else {
      matrix(forest$treemap[nodes, , i], ncol = 2)
    }
    is_leaf <- forest$nodestatus[nodes, i] == -1
    variable <- pmax(forest$bestvar[nodes, i], 1)
    # Here a set bit sends its category left.
    is_swapped <- is_categorical[variable]
    children[is_swapped, ] <- children[is_swapped, 2:1]
    children <- (children - 1) * !is_leaf
    list(
      left = children[, 1],
      right = children[, 2],
      variable = variable - 1,
      value = replace(forest$xbestsplit[nodes, i], is_leaf, forest$nodepred[nodes, i][is_leaf]),
      in_bag = if (!is.null(object$inbag)) as.double(object$inbag[, i])
    )
  }
  list(
    trees = lapply(seq_len(forest$ntree), tree),
    variables = rownames(object$importance) %||% names(object$importance),
    levels = lapply(forest$xlevels, function(levels) if (is.character(levels)) levels),
    is_categorical = is_categorical,
    classes = object$classes,
    takes_missing = FALSE,
    impurity = object$importance[, ncol(object$importance)],
    count = length(object$y),
    predictions = if (is.null(object$coefs)) object$predicted,
    is_response = function(y) is_same(y, object$y, 1e-9)
  )
}

forest_importance <- function(forest, source, arguments) {
  labels <- as_labels(forest$variables)
  if (arguments$method == "gini") {
    return(list(term = labels, importance = impurity_importance(forest)))
  }
  y <- source_response(source, forest$variables)
  x <- source$data[forest$variables]
  is_complete <- !is.na(y) & (forest$takes_missing | stats::complete.cases(x))
  if (
    sum(is_complete) != forest$count && sum(is_complete & stats::complete.cases(x)) == forest$count
  ) {
    is_complete <- is_complete & stats::complete.cases(x)
  }
  is_training <- sum(is_complete) == forest$count && forest$is_response(y[is_complete])
  check_forest_rows(forest, is_training, source$is_found)
  if (!is_training) {
    keep_complete(is_complete)
    forest$trees <- lapply(forest$trees, replace, "in_bag", list(NULL))
  }
  found <- permute_forest(forest, x[is_complete, , drop = FALSE], y[is_complete], arguments)
  is_checked <- is_training && is.null(forest$classes) && !is.null(forest$predictions)
  is_scored <- !is.na(found$predictions)
  if (is_checked && !is_same(found$predictions[is_scored], forest$predictions[is_scored], 1e-8)) {
    fail("stale_data", "{.arg data} has the forest's response, but its variables have changed.")
  }
  note <- paste(
    "on",
    count_of(sum(is_complete), if (is_training) "out-of-bag row" else "held-out row")
  )
  c(list(term = labels, note = note), found[c("importance", "se")])
}

check_forest_rows <- function(forest, is_training, is_found) {
  if (is_found && !is_training) {
    fail(
      "stale_data",
      "The data in the forest's call are not the rows that it was grown on. Give {.arg data}."
    )
  }
  if (is_training && is.null(forest$trees[[1]]$in_bag)) {
    fail(
      "refit",
      c(
        "The forest does not record which rows each tree saw.",
        i = "Refit it with {.code keep.inbag = TRUE}, or give held-out rows as {.arg data}."
      )
    )
  }
}

impurity_importance <- function(forest) {
  if (is.null(forest$impurity)) {
    fail("refit", "The forest has no impurities. Refit it with {.code importance = \"impurity\"}.")
  }
  unname(forest$impurity)
}

# `term_of` groups the columns of `x`.
permute_forest <- function(forest, x, y, arguments, term_of = seq_along(x), weights = NULL) {
  levels <- forest$levels %||% vector("list", length(x))
  values <- Map(forest_values, x, levels, forest$variables)
  response <- forest_values(
    if (is.null(forest$classes)) y else as.character(y),
    forest$classes,
    "the response"
  )
  if (
    all(vapply(forest$trees, function(tree) length(tree$in_bag) > 0 && min(tree$in_bag) > 0, NA))
  ) {
    fail("refit", "Every tree saw every row. Refit on samples, or give held-out {.arg data}.")
  }
  permute_in_forest(
    list(
      trees = forest$trees,
      is_categorical = as.integer(forest$is_categorical),
      term_of = term_of,
      classes = length(forest$classes)
    ),
    list(
      values = do.call(rbind, unname(values)),
      response = response,
      weights = weights,
      level = if (arguments$method == "conditional") 1 - arguments$threshold else 0,
      times = arguments$times %||% 1,
      seed = sample.int(.Machine$integer.max, 1)
    )
  )
}

# Numbers as the trees know them. Where no levels were recorded, both packages use the codes.
forest_values <- function(x, levels, name) {
  if (is.null(levels)) {
    return(as.double(unclass(if (is.character(x)) factor(x) else x)))
  }
  codes <- match(as.character(x), levels)
  if (anyNA(codes[!is.na(x)])) {
    refuse_levels(setdiff(as.character(x), c(levels, NA)), name, "data")
  }
  as.double(codes)
}
