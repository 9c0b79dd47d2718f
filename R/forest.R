# A *forest* is either package's, in one form: `trees` as the engine reads them; the `variables`
# with their `levels` and whether each `is_categorical`; any `classes`; and what it remembers of
# its training rows.

read_forest <- function(object) {
  if (is.null(object$forest)) {
    argument <- if (inherits(object, "ranger")) "write.forest" else "keep.forest"
    fail(
      "refit",
      "The forest has no trees. Refit it with {.code {argument} = TRUE}.",
      argument = argument
    )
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
    predictions = if (is.matrix(object$predictions)) {
      (colnames(object$predictions) %||% values)[max.col(object$predictions, "first")]
    } else if (length(object$predictions) == object$num.samples) {
      object$predictions
    },
    error = object$prediction.error,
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
    error = utils::tail(object[["mse"]] %||% object$err.rate[, 1], 1),
    is_response = function(y) is_same(y, object$y, 1e-9)
  )
}
