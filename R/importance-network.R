# A *network* is its `layers` of weights, with inputs in rows and no biases; the label of each
# input's `term`; and the `inputs` themselves, where they are known.

read_network <- function(object, data) {
  network <- if (inherits(object, "nnet")) {
    read_nnet(object, data)
  } else if (inherits(object, "nn")) {
    read_neuralnet(object)
  } else {
    read_matrices(object, data)
  }
  if (!all(is.finite(unlist(network$layers)))) {
    fail("argument", "The network's weights must be finite numbers.")
  }
  network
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
  if (is.null(object$terms)) {
    is_matched <- identical(ncol(data), as.integer(object$n[[1]]))
    if (
      is_matched &&
        nrow(data) == nrow(object$fitted.values) &&
        !is_same(predict(object, data.matrix(data)), object$fitted.values, 1e-8)
    ) {
      fail(
        "stale_data",
        "{.arg data} must hold the network's inputs, in the order that it took them."
      )
    }
    names <- if (is_matched) names(data) else paste0("x", seq_len(object$n[[1]]))
    return(c(network, list(term = as_labels(names), inputs = if (is_matched) data.matrix(data))))
  }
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

read_neuralnet <- function(object) {
  if (is.null(object$weights)) {
    fail(
      "refit",
      "The network did not converge, so it has no weights. Raise its {.arg stepmax} or
       {.arg threshold}."
    )
  }
  best <- object$weights[[which.min(object$result.matrix["error", ])]]
  list(
    layers = lapply(best, function(layer) layer[-1, , drop = FALSE]),
    term = as_labels(gsub("^`|`$", "", object$model.list$variables)),
    inputs = object$covariate
  )
}

read_matrices <- function(layers, data) {
  names <- if (length(layers) > 0) rownames(layers[[1]])
  if (is.null(names) || anyNA(names) || !all(nzchar(names))) {
    fail("argument", "The first matrix of weights needs row names: one for each input.")
  }
  for (i in seq_along(layers)[-1]) {
    if (nrow(layers[[i]]) != ncol(layers[[i - 1]])) {
      fail(
        "argument",
        c(
          "Matrix {i} has {nrow(layers[[i]])} row{?s}, but the layer before it has
           {ncol(layers[[i - 1]])} unit{?s}.",
          i = "Put each layer's inputs in rows, and leave out the biases."
        )
      )
    }
  }
  inputs <- if (all(names %in% names(data))) data.matrix(data[names])
  list(layers = layers, term = as_labels(names), inputs = inputs)
}

network_importance <- function(network, method) {
  check_input_scales(network)
  if (anyDuplicated(network$term)) {
    tell(
      "wide_terms",
      c(
        "Weights favour terms with several columns:
         {quoted(unique(network$term[duplicated(network$term)]))}.",
        i = "{.code method = \"permutation\"} does not."
      )
    )
  }
  shares <- function(layer) {
    sweep(abs(layer), 2, pmax(colSums(abs(layer)), .Machine$double.xmin), `/`)
  }
  product <- Reduce(
    `%*%`,
    if (method == "weights") lapply(network$layers, shares) else network$layers
  )
  terms <- unique(network$term)
  importance <- c(rowsum(rowSums(abs(product)), match(network$term, terms)))
  if (method == "weights") {
    return(list(term = terms, importance = importance / max(sum(importance), .Machine$double.xmin)))
  }
  has_sign <- ncol(product) == 1 & !terms %in% network$term[duplicated(network$term)]
  signs <- c("-", NA, "+")[sign(product[match(terms, network$term), 1]) + 2]
  list(term = terms, importance = importance, direction = replace(signs, !has_sign, NA))
}

check_input_scales <- function(network) {
  if (NROW(network$inputs) < 2) {
    return(invisible())
  }
  # A rare dummy has a small standard deviation, but is on the scale of any other.
  spread <- function(x) if (all(x %in% c(0, 1, NA))) 0.5 else stats::sd(x, na.rm = TRUE)
  spreads <- apply(network$inputs, 2, spread)
  spreads[spreads == 0] <- NA
  ends <- c(which.max(spreads), which.min(spreads))
  if (isTRUE(spreads[ends[1]] > 10 * spreads[ends[2]])) {
    warn(
      "scale",
      c(
        "The inputs are on very different scales, so their weights cannot be compared:
         {quoted(network$term[ends])} have standard deviations of {signif(spreads[ends], 2)}.",
        i = "Refit on {.fn vs_normalize} data, or use {.code method = \"permutation\"}."
      )
    )
  }
}
