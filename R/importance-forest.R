# The importance of a fitted forest's variables, on its out-of-bag rows or on new ones.

forest_importance <- function(source, arguments) {
  forest <- source$forest()
  is_derived <- forest$variables %in% setdiff(names(forest$derived), names(source$data))
  labels <- ifelse(is_derived, forest$variables, as_labels(forest$variables))
  if (arguments$method == "gini") {
    if (is.null(forest$impurity)) {
      fail(
        "refit",
        "The forest has no impurities. Refit it with {.code importance = \"impurity\"}."
      )
    }
    return(list(term = labels, importance = unname(forest$impurity)))
  }
  forest$derived <- forest$derived[forest$variables[is_derived]]
  options <- lapply(source$responses, forest_rows, forest = forest, source = source)
  used <- Find(function(rows) rows$is_training, options) %||% options[[1]]
  forest$levels <- training_levels(forest, source, used)
  # Where the forest recorded numbers for these rows, they are check enough.
  if (!used$is_training || !is.null(forest$classes) || forest$is_altered) {
    check_traversal(forest, used$x)
  }
  if (!used$is_training) {
    used <- new_forest_rows(forest, source, options)
    forest <- without_bags(forest)
  } else if (is.null(forest$trees[[1]]$in_bag)) {
    fail(
      "refit",
      c(
        "The forest does not record which rows each tree saw.",
        i = "Refit it with {.code keep.inbag = TRUE}, or give held-out rows as {.arg data}."
      )
    )
  }
  found <- permute_forest(forest, used$x, used$y, arguments)
  count <- sum(!is.na(found$predictions)) / max(length(forest$classes), 1)
  kind <- if (used$is_training) {
    if (isFALSE(matches_record(forest, found$predictions))) {
      check_traversal(forest, used$x)
      fail("stale_data", "{.arg data} has the forest's response, but its variables have changed.")
    }
    "out-of-bag row"
  } else if (seems_seen(forest, found$predictions, used$y)) {
    warn(
      "training_rows",
      c(
        "The forest predicts {.arg data} far better than its out-of-bag rows. If it was grown on
         these rows, noise will look important.",
        i = "Give held-out rows, or all the training rows in their original order."
      )
    )
    "row"
  } else {
    "held-out row"
  }
  c(
    list(term = labels, note = paste("on", count_of(count, kind)), response = used$response),
    if (used$is_training) used["rows"],
    found[c("importance", "se")]
  )
}

# The `rows` of the source's data to score, with their `x` and `y`: the training rows, if some
# have the forest's response, and otherwise all that it can predict.
forest_rows <- function(response, forest, source) {
  plain <- setdiff(forest$variables, names(forest$derived))
  y <- source_response(source, response, c(plain, variables_in(forest$derived)))
  if (is.logical(y) && !"TRUE" %in% forest$classes) {
    y <- +y
  }
  derived <- lapply(forest$derived, evaluate, source$data, source$env)
  x <- new_table(c(source$data[plain], derived)[forest$variables])
  is_complete <- !is.na(y) & stats::complete.cases(x)
  is_usable <- if (forest$takes_missing) !is.na(y) else is_complete
  take <- function(rows, is_training) {
    own <- new_table(c(list(y = y[rows]), lapply(x, `[`, rows)))
    if (is_training && !is.null(forest$fill) && anyNA(own)) {
      own <- ask(forest$fill(own)) %||% own
    }
    list(response = response, rows = rows, y = own[[1]], x = own[-1], is_training = is_training)
  }
  named <- match(forest$row_names, row.names(source$data))
  every <- if (!is.null(forest$fill)) seq_along(y)
  for (rows in list(named, every, which(is_usable), which(is_complete))) {
    used <- if (length(rows) == forest$count && !anyNA(rows)) take(rows, TRUE)
    if (!is.null(used) && (forest$takes_missing || !anyNA(used$x)) && forest$is_response(used$y)) {
      return(used)
    }
  }
  take(which(check_complete(is_usable)), FALSE)
}

# Of the `options` for rows that are not the training rows, the one with the forest's response.
new_forest_rows <- function(forest, source, options) {
  x <- options[[1]]$x
  is_regression <- is.null(forest$classes)
  if (is_regression && nrow(x) == length(forest$trees[[1]]$in_bag) && !forest$is_altered) {
    if (isTRUE(matches_record(forest, forest_predictions(forest, x)))) {
      refuse_response(source$responses)
    }
  }
  if (source$is_found) {
    refuse_found_data()
  }
  if (!source$is_certain) {
    is_own <- function(used) {
      if (is_regression) {
        is_on_scale(used$y, forest_predictions(without_bags(forest), used$x), source$spread)
      } else {
        length(options) == 1 || all(used$y %in% forest$classes)
      }
    }
    options <- Filter(is_own, options)
    if (length(unique(lapply(options, function(used) as.character(used$y)))) != 1) {
      refuse_response(source$responses)
    }
  }
  tell_incomplete(seq_len(nrow(source$data)) %in% options[[1]]$rows, "rows")
  options[[1]]
}

# Where a forest keeps only the codes of text or of a factor, they come from its training data.
training_levels <- function(forest, source, used) {
  known <- forest$levels %||% vector("list", length(used$x))
  uncoded <- which(vapply(used$x, is_category, NA) & lengths(known) == 0)
  training <- if (used$is_training || length(uncoded) == 0) {
    used
  } else {
    ask(forest_rows(used$response, forest, replace(source, "data", list(source$find_data()))))
  }
  is_found <- isTRUE(training$is_training)
  for (i in uncoded) {
    known[[i]] <- levels(as.factor((if (is_found) training else used)$x[[i]]))
    cuts <- function(tree) tree$value[tree$left > 0 & tree$variable == i - 1]
    highest <- if (!is_found) floor(max(unlist(lapply(forest$trees, cuts)), 0)) + 1
    if (isTRUE(length(known[[i]]) < highest)) {
      fail(
        "data",
        c(
          "The forest keeps only the codes of {quoted(forest$variables[[i]])}, and {.arg data}
           lacks some of its values.",
          i = "Make it a factor with all the training levels."
        )
      )
    }
  }
  known
}

# For each row, the share that the trees' `predictions` give to its one of `classes`.
class_shares <- function(forest, predictions, classes) {
  shares <- matrix(predictions, length(forest$classes))
  shares[cbind(match(as.character(classes), forest$classes), seq_along(classes))]
}

# Whether out-of-bag `predictions` agree with those that the forest recorded; `NA` if unknown.
matches_record <- function(forest, predictions) {
  recorded <- forest$predictions
  if (is.null(recorded)) {
    NA
  } else if (!is.null(forest$classes)) {
    !any(class_shares(forest, predictions, recorded) == 0, na.rm = TRUE)
  } else if (forest$is_altered) {
    (ask(stats::cor(predictions, recorded, use = "complete.obs")) %||% NA) > 0.2
  } else {
    is_same(predictions[!is.na(predictions)], recorded[!is.na(predictions)], 1e-8)
  }
}

# Whether the error on these rows is far under the out-of-bag one, by more than chance allows.
seems_seen <- function(forest, predictions, y) {
  if (is.null(forest$classes)) {
    error <- mean((predictions - y)^2)
    variance <- 2 * forest$error^2
  } else {
    shares <- class_shares(forest, predictions, y)
    error <- mean(if (is.null(forest$trees[[1]]$probabilities)) shares < 0.5 else (1 - shares)^2)
    variance <- forest$error
  }
  isTRUE(error < 0.6 * forest$error & error < forest$error - 3 * sqrt(variance / length(y)))
}
