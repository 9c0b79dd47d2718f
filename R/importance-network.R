# A *network* is its `layers` of weights, with inputs in rows and no biases; the label of each
# input's `term`; and the `inputs` themselves, where they are known.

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
  if (!all(is.finite(unlist(network$layers)))) {
    fail("argument", "The network's weights must be finite numbers.")
  }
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
