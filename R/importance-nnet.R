# What varselr knows of nnet.

adapt_nnet <- function(object, env) {
  need_package("nnet")
  shared <- list(kind = "network", classes = object$lev)
  if (!is.null(object$terms)) {
    network <- function(data) read_nnet(object, data)
    own <- list(formula = object$terms, predict = function(data) predict(object, data))
    return(c(shared, own, network = network))
  }
  # It keeps no names, but the `x` of its call has them, if that still gives its fitted values.
  x <- ask(as.matrix(eval(object$call$x, env)))
  names <- if (gives_fitted(object, x)) colnames(x)
  y <- object$fitted.values + object$residuals
  network <- function(data) {
    inputs <- nnet_inputs(object, data, names)
    labels <- colnames(inputs) %||% names %||% paste0("x", seq_len(object$n[[1]]))
    list(layers = nnet_layers(object), term = as_labels(labels), inputs = inputs)
  }
  predict_rows <- function(data) {
    inputs <- nnet_inputs(object, data, names)
    if (is.null(inputs)) {
      fail(
        "data",
        "{.arg data} must hold the network's {object$n[[1]]} input{?s} and its response."
      )
    }
    predict(object, inputs)
  }
  # Without names the columns go in by position, which only the training rows can confirm.
  find_inputs <- function(data) {
    inputs <- nnet_inputs(object, data, names)
    is_doubtful <- !identical(colnames(inputs), names) && NROW(inputs) == nrow(y)
    if (is_doubtful && !gives_fitted(object, inputs)) {
      fail(
        "stale_data",
        "{.arg data} must hold the network's inputs, in the order that it took them."
      )
    }
    colnames(inputs)
  }
  own <- list(formula = FALSE, find_inputs = find_inputs, spread = if (ncol(y) == 1) stats::sd(y))
  c(shared, own, network = network, predict = predict_rows)
}

gives_fitted <- function(object, x) {
  identical(dim(x), as.integer(c(nrow(object$fitted.values), object$n[[1]]))) &&
    is_same(ask(predict(object, x)), object$fitted.values, 1e-8)
}

# The inputs by their `names`, or else all of `data` in order; `NULL` if they are not there.
nnet_inputs <- function(object, data, names) {
  if (length(names) > 0 && all(names %in% names(data))) {
    data.matrix(data[names])
  } else if (identical(ncol(data), as.integer(object$n[[1]]))) {
    data.matrix(data)
  }
}

# nnet numbers its units from 0: the bias, the inputs, the hidden units and the outputs.
nnet_layers <- function(object) {
  weights <- matrix(0, object$nunits, object$nunits)
  weights[cbind(object$conn + 1, rep(seq_len(object$nunits), diff(object$nconn)))] <- object$wts
  units <- split(seq_len(sum(object$n)) + 1, factor(rep(1:3, object$n), 1:3))
  # A connection that skips the hidden layer passes through a unit of its own.
  list(
    cbind(weights[units[[1]], units[[2]], drop = FALSE], diag(object$n[[1]])),
    weights[c(units[[2]], units[[1]]), units[[3]], drop = FALSE]
  )
}

read_nnet <- function(object, data) {
  network <- list(layers = nnet_layers(object))
  terms <- stats::delete.response(object$terms)
  has_data <- all(all.vars(terms) %in% names(data))
  frame <- if (has_data) {
    stats::model.frame(terms, data, xlev = object$xlevels)
  } else {
    empty_frame(object, terms)
  }
  columns <- stats::model.matrix(terms, frame, object$contrasts)
  is_input <- attr(columns, "assign") > 0
  network$term <- attr(terms, "term.labels")[attr(columns, "assign")]
  c(network, list(inputs = if (has_data) columns[, is_input, drop = FALSE]))
}

# A model frame with no rows, which still tells which columns belong to which term.
empty_frame <- function(object, terms) {
  classes <- attr(object$terms, "dataClasses")[frame_names(as.list(attr(terms, "variables"))[-1])]
  column <- function(class, name) {
    if (name %in% names(object$xlevels)) {
      factor(character(), object$xlevels[[name]])
    } else if (startsWith(class, "nmatrix.")) {
      matrix(0, 0, as.integer(sub("nmatrix.", "", class, fixed = TRUE)))
    } else {
      vector(if (class == "logical") "logical" else "double")
    }
  }
  structure(new_table(Map(column, classes, names(classes))), terms = terms)
}
