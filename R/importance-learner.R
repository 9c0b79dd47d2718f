# Fits a forest or network to a design's terms, with a suggested package, and scores them.

score_by_learner <- function(problem, arguments) {
  if (is.null(problem$terms$response)) {
    fail("formula", "The formula needs a response, as in {.code y ~ x}.")
  }
  is_main <- problem$design$orders == 1
  labels <- problem$design$labels[is_main]
  if (!all(is_main)) {
    tell(
      "set_aside",
      "Set aside {quoted(problem$design$labels[!is_main])}: a {arguments$model} finds interactions
       itself."
    )
  }
  if (length(labels) == 0) {
    return(list(term = character(), importance = numeric()))
  }
  if (arguments$model == "network") {
    check_matrix(problem$design$size, sum(term_widths(problem$design)[is_main]))
  }
  need_cases(problem$rows)
  columns <- lapply(
    problem$design$columns[unlist(problem$terms$members[is_main])],
    take_rows,
    problem$design$rows
  )
  score <- if (arguments$model == "forest") score_by_forest else score_by_network
  c(list(term = labels), score(columns, learner_target(problem, arguments$model), arguments))
}

# The response `y`, which is a factor for classes, and any `weights`.
learner_target <- function(problem, model) {
  design <- problem$design
  if (problem$family$is_relative) {
    fail(
      "unsupported",
      "A {model} cannot take survival times here. Use {.code model = \"linear\"}."
    )
  }
  design$classes <- design$classes %||% if (!problem$family$is_regression) classes_of(problem)
  target <- if (is.null(design$offset)) {
    list(y = design$response, weights = design$weights)
  } else if (is.null(design$classes)) {
    problem$family$rates(design)
  }
  if (is.null(target)) {
    fail("unsupported", "A {model} can take an offset only with the identity or log link.")
  }
  y <- target$y
  is_classes <- !is.null(design$classes) || (problem$family$has_classes && all(y == 0 | y == 1))
  list(
    y = if (is_classes) factor(y) else y,
    weights = if (length(unique(target$weights)) > 1) target$weights
  )
}

# A data frame with a column for each of a matrix's, and the attribute `term_of`.
flatten_columns <- function(columns) {
  parts <- lapply(columns, function(x) {
    if (is.factor(x)) list(x) else lapply(seq_len(NCOL(x)), function(j) as.matrix(bare(x))[, j])
  })
  term_of <- rep(seq_along(parts), lengths(parts))
  names <- make.unique(gsub("`", "", names(columns))[term_of])
  structure(new_table(`names<-`(do.call(c, unname(parts)), names)), term_of = term_of)
}

fit_learner <- function(package, fixed, defaults, model_args) {
  need_package(package)
  fitter <- getExportedValue(package, package)
  known <- setdiff(
    names(formals(if (package == "nnet") nnet::nnet.default else fitter)),
    c("...", names(fixed))
  )
  unknown <- setdiff(names(model_args), known)
  if (length(unknown) > 0) {
    fail(
      "argument",
      c(
        "{.arg model_args} cannot set {.arg {unknown[[1]]}} of {.fn {package}}.",
        suggestion(unknown[[1]], known)
      )
    )
  }
  # Names in place of values keep the data out of the call, and so out of any message.
  arguments <- c(fixed, utils::modifyList(defaults, model_args))
  call <- as.call(c(as.name(package), lapply(rlang::set_names(names(arguments)), as.name)))
  scope <- c(arguments, `names<-`(list(fitter), package))
  guard <- if (package == "ranger") with_ranger_errors else identity
  with_context(guard(eval(call, scope)), "model", "{.fn {package}} could not fit the model.")
}

score_by_forest <- function(columns, target, arguments) {
  x <- flatten_columns(columns)
  term_of <- attr(x, "term_of")
  fit <- fit_learner(
    "ranger",
    list(
      x = x,
      y = target$y,
      case.weights = target$weights,
      keep.inbag = TRUE,
      write.forest = TRUE,
      importance = if (arguments$method == "gini") "impurity" else "none"
    ),
    list(num.threads = thread_count(), verbose = FALSE, oob.error = FALSE),
    arguments$model_args
  )
  if (arguments$method == "gini") {
    return(list(importance = c(rowsum(fit$variable.importance, term_of))))
  }
  found <- permute_forest(read_ranger(fit), x, target$y, arguments, term_of, target$weights)
  c(found[c("importance", "se")], note = "on out-of-bag rows")
}

score_by_network <- function(columns, target, arguments) {
  indicators <- function(x) outer(as.integer(x), seq_len(nlevels(x)), `==`) + 0
  scaled <- function(x) replace(x <- scale(x), is.nan(x), 0)
  parts <- lapply(columns, function(x) {
    scaled(if (is.factor(x)) indicators(x)[, -1] else bare(x))
  })
  x <- do.call(cbind, parts)
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  term_of <- rep(seq_along(parts), vapply(parts, ncol, 1L))
  is_classes <- is.factor(target$y)
  y <- if (!is_classes) {
    scaled(target$y)
  } else if (nlevels(target$y) == 2) {
    indicators(target$y)[, 2, drop = FALSE]
  } else {
    indicators(target$y)
  }
  fit_network <- if ("hidden" %in% names(arguments$model_args)) fit_neuralnet else fit_nnet
  fit <- fit_network(x, y, is_classes, target$weights, arguments$model_args)
  adapter <- adapt_model(fit, emptyenv())
  if (arguments$method != "permutation") {
    return(network_importance(
      list(layers = adapter$network(NULL)$layers, term = names(columns)[term_of]),
      arguments$method
    )[-1])
  }
  errors_of <- function(x) row_errors(y, adapter$predict(x))
  weights <- target$weights %||% rep(1, nrow(x))
  found <- permute_columns(
    errors_of,
    as.data.frame(x),
    split(colnames(x), term_of),
    weights,
    arguments$times
  )
  c(found, note = "on the training rows")
}

fit_nnet <- function(x, y, is_classes, weights, model_args) {
  fit_learner(
    "nnet",
    list(
      x = x,
      y = y,
      weights = if (is.null(weights)) rep(1, nrow(x)) else weights / mean(weights)
    ),
    list(
      size = 5,
      decay = 0.1,
      maxit = 500,
      MaxNWts = 10000,
      trace = FALSE,
      linout = !is_classes,
      entropy = is_classes && ncol(y) == 1,
      softmax = ncol(y) > 1
    ),
    model_args
  )
}

fit_neuralnet <- function(x, y, is_classes, weights, model_args) {
  if (!is.null(weights)) {
    fail("unsupported", "neuralnet takes no weights. Use {.arg size} in place of {.arg hidden}.")
  }
  colnames(y) <- paste0("y", seq_len(ncol(y)))
  formula <- stats::reformulate(colnames(x), join_calls("+", lapply(colnames(y), as.name)))
  fit_learner(
    "neuralnet",
    list(formula = formula, data = data.frame(x, y)),
    # Its threshold is on a sum over the rows.
    list(linear.output = !is_classes, threshold = max(0.01, nrow(x) / 2000)),
    model_args
  )
}
