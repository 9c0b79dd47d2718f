# What varselr knows of ranger.

adapt_ranger <- function(object, env) {
  call <- object$call[as.character(object$call) != "..."]
  call <- ask(match.call(function(formula, data, ...) NULL, call))
  # A formula that the call only names may have changed since, and ranger keeps its first variable.
  formula <- ask(stats::as.formula(eval(call$formula, env), env))
  is_written <- rlang::is_call(call$formula, "~") || is.character(call$formula)
  name <- object[["dependent.variable.name"]]
  is_own <- length(formula) == 3 && identical(all.vars(formula)[1], name)
  list(
    kind = "forest",
    forest = function() read_ranger(object),
    call = call,
    formula = FALSE,
    response = if (is_written) ask(stats::as.formula(call$formula)[[2]]),
    guesses = unique(c(if (is_own) formula[[2]], lapply(name, as.name))),
    spread = if (isTRUE(object$r.squared < 1)) {
      sqrt(object$prediction.error / (1 - object$r.squared))
    },
    memorises = TRUE,
    has_seen = function(y) length(y) == object$num.samples && is_ranger_response(object, y)
  )
}

read_ranger <- function(object) {
  check_forest(object$forest, object$treetype == "Survival", "write.forest")
  forest <- object$forest
  values <- forest$class.values
  # A numeric response can be classified too, and then its classes are its values.
  classes <- if (!is.null(values)) forest$levels %||% as.character(sort(values))
  codes <- if (is.null(forest$levels)) rank(values) else values
  is_votes <- object$treetype == "Classification"
  predicted <- if (NROW(object$predictions) == object$num.samples) object$predictions
  # With `holdout`, ranger scores only some of the rows that a tree did not see.
  unscored <- which(is.na(if (is.matrix(predicted)) predicted[, 1] else predicted))
  tree <- function(i) {
    children <- forest$child.nodeIDs[[i]]
    value <- forest$split.values[[i]]
    is_leaf <- if (!is.null(values)) children[[1]] == 0
    if (is_votes) {
      value[is_leaf] <- codes[match(value[is_leaf], values)]
    }
    in_bag <- object$inbag.counts[[i]]
    list(
      left = children[[1]],
      right = children[[2]],
      missing = if (length(children) > 2) children[[3]],
      variable = forest$split.varIDs[[i]],
      value = value,
      probabilities = if (!is.null(values) && !is_votes) {
        leaves <- matrix(unlist(forest$terminal.class.counts[[i]][is_leaf]), length(values))
        `[<-`(matrix(0, length(classes), ncol(leaves)), codes, , leaves)
      },
      in_bag = if (length(in_bag) > 0 && length(unscored) > 0) {
        replace(in_bag, unscored, 1)
      } else {
        in_bag
      }
    )
  }
  variables <- forest$independent.variable.names
  list(
    trees = lapply(seq_len(forest$num.trees), tree),
    variables = variables,
    # From a formula, ranger makes a column of each interaction.
    derived = if (!is.null(object$dependent.variable.name)) {
      products <- rlang::set_names(grep(":", variables, fixed = TRUE, value = TRUE))
      lapply(strsplit(products, ":"), function(parts) join_calls("*", lapply(parts, as.name)))
    },
    levels = forest$covariate.levels,
    is_categorical = !forest$is.ordered,
    classes = classes,
    takes_missing = TRUE,
    impurity = if (startsWith(object$importance.mode, "impurity")) object$variable.importance,
    count = object$num.samples,
    predictions = if (is.matrix(predicted)) {
      ranger_columns(object)[max.col(predicted, "first")]
    } else {
      predicted
    },
    is_altered = is_shrunken(forest),
    error = object$prediction.error,
    is_response = function(y) is_ranger_response(object, y),
    predict = function(values) predict_ranger(object, values, classes, codes)
  )
}

# `hshrink()` changes the leaves in place, and leaves the recorded predictions as they were.
is_shrunken <- function(forest) {
  is_leaf <- forest$child.nodeIDs[[1]][[1]] == 0
  recorded <- forest$node.predictions[[1]]
  length(recorded) > 0 && !is_same(recorded[is_leaf], forest$split.values[[1]][is_leaf])
}

# The class of each column of the recorded probabilities. A logical response is coded 0 and 1.
ranger_columns <- function(object) {
  if (is.null(object$forest$levels)) object$forest$class.values else colnames(object$predictions)
}

predict_ranger <- function(object, values, classes, codes) {
  need_package("ranger")
  is_votes <- object$treetype == "Classification"
  own <- with_ranger_errors(
    predict(object, values, predict.all = is_votes, num.threads = 1, seed = 1, verbose = FALSE)
  )$predictions
  if (is_votes) {
    return(vote_shares(codes[match(own, object$forest$class.values)], nrow(values), classes))
  }
  if (is.null(classes)) {
    return(own)
  }
  shares <- matrix(0, length(classes), nrow(values))
  `[<-`(
    shares,
    if (is.null(object$forest$levels)) codes else match(colnames(own), classes),
    ,
    t(own)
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
    (1 - predicted[cbind(seq_along(y), match(as.character(y), ranger_columns(object)))])^2
  } else if (object$treetype == "Classification") {
    ifelse(is.na(predicted), NA, as.character(predicted) != as.character(y))
  } else if (!is_category(y)) {
    (predicted - y)^2
  }
  !is.null(errors) && is_same(mean(errors, na.rm = TRUE), object$prediction.error, 1e-9)
}

# ranger raises one error for an interrupt and for a fault, and prints the cause only of a fault.
with_ranger_errors <- function(expr) {
  earlier <- getConnection(sink.number(type = "message"))
  printed <- textConnection(NULL, "w")
  sink(printed, type = "message")
  on.exit({
    sink(earlier, type = "message")
    close(printed)
  })
  result <- tryCatch(expr, error = identity)
  if (!inherits(result, "error")) {
    return(result)
  }
  if (startsWith(conditionMessage(result), "User interrupt")) {
    cause <- paste(textConnectionValue(printed), collapse = " ")
    if (!nzchar(trimws(cause))) {
      rlang::interrupt()
    }
    result <- simpleError(gsub("^Error: | Ranger will EXIT now.", "", cause))
  }
  stop(result)
}
