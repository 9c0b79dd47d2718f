# A *linear fit* is a `spec` and its `design`, with the engine's `coefficients` and their `coding`.
# It names and predicts term by term, so it needs neither a model matrix nor the training rows.

# That of a selection's chosen model. It is the penalised one, where there is one.
linear_fit <- function(x, ...) UseMethod("linear_fit")

#' @export
linear_fit.vs_selection <- function(x, ...) {
  picked <- pick_model(x, ...)
  input <- model_input(picked_spec(x, picked), picked$terms)
  c(input, run_job("estimate", input$design))
}

# The spec and design of one model, in the order that `lm()` would give a formula of `labels`.
model_input <- function(spec, labels) {
  spec <- narrow_spec(spec, labels)
  spec$terms <- spec$terms[intersect(labels, term_labels(spec))]
  if (any(lengths(spec$terms) > 1)) {
    appearance <- unique(unlist(spec$terms, use.names = FALSE))
    spec$variables <- spec$variables[appearance]
    spec$terms <- lapply(spec$terms, function(term) sort(match(term, appearance)))
    spec$terms <- spec$terms[order(lengths(spec$terms))]
  }
  prepare(spec, as_given = TRUE)
}

# The term of each coefficient; 0 for the intercept.
coefficient_terms <- function(fit) {
  c(if (fit$spec$intercept) 0L, rep(seq_along(fit$coding$widths), fit$coding$widths))
}

# For each term, `"+"` or `"-"` if it has one coefficient, which is not 0.
coefficient_signs <- function(fit) {
  first <- fit$coefficients[match(seq_along(fit$coding$widths), coefficient_terms(fit))]
  c("-", NA, "+")[replace(sign(first) + 2, fit$coding$widths > 1, NA)]
}

# For each term, whether each of its variables has a column for every level.
dummy_flags <- function(fit) {
  orders <- fit$design$orders
  split(fit$coding$dummies, rep(seq_along(orders), orders))
}

# `values`, which has one for each coefficient, in R's order and with R's names.
name_coefficients <- function(fit, values = fit$coefficients) {
  design <- fit$design
  owners <- coefficient_terms(fit)
  names <- c("(Intercept)", design$labels)[owners + 1]
  is_plain <- design$levels == 0 & vapply(design$columns, NCOL, 1) == 1
  flags <- dummy_flags(fit)
  for (term in unique(rep(seq_along(design$orders), design$orders)[
    !is_plain[design$members] | rep(design$orders > 1, design$orders)
  ])) {
    members <- fit$spec$terms[[term]]
    parts <- Map(column_names_of, members, flags[[term]], MoreArgs = list(design = design))
    own <- which(owners == term)
    names[own] <- Reduce(function(a, b) outer(a, b, paste, sep = ":"), parts)
    # The engine runs through the factors before the columns of any matrix.
    engine_order <- order(design$levels[members] == 0)
    values[own] <- aperm(array(values[own], lengths(parts)[engine_order]), order(engine_order))
  }
  `names<-`(values, names)
}

column_names_of <- function(variable, has_dummies, design) {
  column <- design$columns[[variable]]
  matrix <- if (is.factor(column)) design$contrasts[[variable]] else column
  suffixes <- if (has_dummies) {
    levels(column)
  } else if (is.null(matrix)) {
    levels(column)[-1]
  } else if (is.factor(column) || NCOL(matrix) > 1) {
    colnames(matrix) %||% seq_len(ncol(matrix))
  }
  paste0(names(design$columns)[[variable]], suffixes)
}

# The terms with a coefficient that is not 0.
active_terms <- function(fit) setdiff(coefficient_terms(fit)[which(fit$coefficients != 0)], 0L)

# Returns a function that gives a term's part of the linear predictor, from the variables' values.
term_evaluator <- function(fit) {
  by_term <- split(replace(fit$coefficients, is.na(fit$coefficients), 0), coefficient_terms(fit))
  flags <- dummy_flags(fit)
  function(term, columns) {
    members <- fit$spec$terms[[term]]
    table <- by_term[[term + fit$spec$intercept]]
    cell <- cells <- 1
    # Each factor in turn goes from its contrasts to its levels, and from first place to last.
    for (i in which(fit$design$levels[members] > 0)) {
      levels <- fit$design$levels[[members[[i]]]]
      table <- t(by_level(table, levels, fit$design$contrasts[[members[[i]]]], flags[[term]][[i]]))
      cell <- cell + cells * (as.integer(columns[[members[[i]]]]) - 1)
      cells <- cells * levels
    }
    numbers <- Reduce(row_products, lapply(columns[members[fit$design$levels[members] == 0]], bare))
    if (length(table) == cells) {
      return(as.vector(table)[cell] * (numbers %||% 1))
    }
    rowSums(numbers * t(matrix(table, ncol = cells))[rep_len(cell, nrow(numbers)), , drop = FALSE])
  }
}

by_level <- function(table, levels, contrasts, has_dummies) {
  if (has_dummies) {
    matrix(table, levels)
  } else if (is.null(contrasts)) {
    rbind(0, matrix(table, levels - 1))
  } else {
    contrasts %*% matrix(table, ncol(contrasts))
  }
}

bare <- function(x) {
  if (NCOL(x) > 1) matrix(as.double(x), nrow(x), ncol(x)) else as.double(unname(unclass(x)))
}

row_products <- function(a, b) {
  if (!is.matrix(a) || !is.matrix(b)) {
    return(a * b)
  }
  a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] *
    b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
}

# `rows` has the variables' `columns`, the `offset` and the `count` of rows.
linear_predictor <- function(fit, rows) {
  evaluate_term <- term_evaluator(fit)
  total <- rep_len(rows$offset %||% 0, rows$count) +
    if (fit$spec$intercept) fit$coefficients[[1]] else 0
  for (term in active_terms(fit)) {
    total <- total + evaluate_term(term, rows$columns)
  }
  total
}

predict_linear <- function(fit, newdata, type) {
  type <- check_choice(type, c("link", "response"))
  newdata <- as_source(newdata)
  rows <- if (is.null(newdata)) training_rows(fit) else new_rows(fit, newdata)
  predicted <- linear_predictor(fit, rows)
  if (type == "response") {
    predicted <- family_object(fit$spec$family)$linkinv(predicted)
  }
  if (is.null(newdata)) {
    return(by_row(fit$spec, predicted))
  }
  `names<-`(predicted, if (length(predicted) > 0) row.names(newdata))
}

# Values of the training rows, with their names and any gaps that `na.exclude` asks for.
by_row <- function(spec, values) {
  names(values) <- (spec$row_names %||% seq_len(spec$count))[used_rows(spec)]
  stats::napredict(if (spec$na_action == "na.exclude") omitted_rows(spec), values)
}
