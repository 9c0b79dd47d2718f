# What varselr knows of randomForest.

adapt_random_forest <- function(object, env) {
  list(
    kind = "forest",
    forest = function() read_random_forest(object, attr(object$terms, ".Environment") %||% env),
    formula = object$terms %||% FALSE,
    spread = if (is.numeric(object$y)) stats::sd(object$y),
    memorises = TRUE,
    has_seen = function(y) is_same(y, object$y, 1e-9)
  )
}

read_random_forest <- function(object, env) {
  check_forest(object$forest, object$type == "unsupervised", "keep.forest")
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
      in_bag = if (identical(ncol(object$inbag), length(forest$ndbigtree))) {
        as.double(object$inbag[, i])
      }
    )
  }
  variables <- rownames(object$importance) %||% names(object$importance)
  calls <- Filter(is.call, as.list(attr(object$terms, "variables"))[-1])
  predicted <- object$predicted
  list(
    trees = lapply(seq_len(forest$ntree), tree),
    variables = variables,
    derived = `names<-`(calls, vapply(calls, deparse1, "")),
    levels = lapply(forest$xlevels, function(levels) if (is.character(levels)) levels),
    is_categorical = is_categorical,
    classes = object$classes,
    takes_missing = FALSE,
    impurity = object$importance[, ncol(object$importance)],
    count = length(object$y),
    row_names = if (!is.null(object$call$subset) || !is.null(object$na.action)) names(predicted),
    fill = if (is.null(object$na.action)) ask(match.fun(eval(object$call$na.action, env))),
    predictions = predicted,
    # `grow()` and `combine()` average the recorded predictions, and `corr.bias` rescales them.
    is_altered = is.null(object[["mse"]] %||% object$err.rate) || !is.null(object$coefs),
    error = mean(
      if (is.factor(predicted)) predicted != object$y else (predicted - object$y)^2,
      na.rm = TRUE
    ),
    is_response = function(y) is_same(y, object$y, 1e-9),
    predict = function(values) predict_random_forest(object, values)
  )
}

predict_random_forest <- function(object, values) {
  need_package("randomForest")
  # Without its formula, it takes a matrix of codes.
  own <- predict(`class<-`(object, "randomForest"), values, predict.all = TRUE)$individual
  if (is.null(object$classes)) {
    rowMeans(own)
  } else {
    vote_shares(match(own, object$classes), nrow(values), object$classes)
  }
}
