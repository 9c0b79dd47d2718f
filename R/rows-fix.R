# Checks the variables, and fixes the rows and the candidates once for all that follows.

# The values on every row: `columns` (numbers, or factors), `response` and `offsets`.
read_values <- function(terms, rows) {
  if (rows$count == 0) {
    fail("data", "{.arg data} has no rows.")
  }
  columns <- `names<-`(evaluate_all(terms, rows, terms$variables), names(terms$variables))
  is_plain <- are_plain(columns, rows$count)
  is_text <- !is_plain
  is_text[!is_plain] <- vapply(columns[!is_plain], is.character, NA)
  columns[!is_plain] <- as_columns(columns[!is_plain], rows$count)
  is_factor <- !is_plain
  is_factor[!is_plain] <- vapply(columns[!is_plain], is.factor, NA)

  others <- c(terms$response, terms$offsets)
  labels <- frame_names(others)
  others <- `names<-`(evaluate_all(terms, rows, others), labels)
  has_response <- !is.null(terms$response)
  if (has_response && is.character(others[[1]])) {
    fail(
      "data",
      c(
        "The response {quoted(labels[[1]])} is text.",
        i = "Convert it with {.fn as.numeric}, or with {.fn factor} for a model of classes."
      )
    )
  }
  others <- as_columns(others, rows$count)
  offsets <- others[seq_along(terms$offsets) + has_response]
  for (name in names(offsets)) {
    if (is.factor(offsets[[name]]) || NCOL(offsets[[name]]) > 1) {
      fail("data", "The offset {quoted(name)} must be a numeric vector.")
    }
  }
  list(
    columns = columns,
    is_plain = is_plain,
    is_factor = is_factor,
    is_text = is_text,
    response = others[seq_len(has_response)],
    offsets = offsets,
    strata = read_strata(terms, rows)
  )
}

read_strata <- function(terms, rows) {
  if (length(terms$strata) > 0) {
    as_columns(
      `names<-`(evaluate_all(terms, rows, terms$strata), frame_names(terms$strata)),
      rows$count
    )
  }
}

scan_columns <- function(columns, rows) run_engine(engine_scan, columns, rows$used, rows$count)

# Drops incomplete and weightless rows, refuses infinite values, and notes each column's range.
fix_rows <- function(rows, values) {
  if (!is.null(rows$summary$scan)) {
    return(list(rows = rows, scan = lapply(rows$summary$scan, `[`, names(values$columns))))
  }
  all <- c(
    values$columns,
    values$response,
    values$offsets,
    values$strata,
    if (!is.null(rows$weights)) list(weights = rows$weights)
  )
  scan <- scan_columns(all, rows)
  before <- rows$used
  is_gapped <- names(all) %in% rows$gapped
  if (anyNA(scan$sum[!is_gapped])) {
    rows <- drop_incomplete(rows, all[is.na(scan$sum) & !is_gapped], names(values$columns))
  }
  if (any(take_rows(rows$weights, rows$used) < 0)) {
    fail("argument", "{.arg weights} must not be negative.")
  }
  is_weightless <- take_rows(case_weights(rows$weights, values$response), rows$used) == 0
  if (any(is_weightless)) {
    rows$used <- used_rows(rows)[!is_weightless]
  }
  if (row_count(rows) == 0) {
    fail(
      c("data", "no_rows"),
      "No rows are left after {.arg subset} and zero {.arg weights}.",
      incomplete = length(rows$lost$incomplete),
      variable = rows$lost$culprits
    )
  }
  if (!identical(before, rows$used)) {
    scan <- scan_columns(all, rows)
  }
  # A gap is a value of its own, so that only a column of nothing else is constant.
  for (i in which(is_gapped & is.na(scan$sum))) {
    known <- stats::na.omit(c(take_rows(bare(all[[i]]), rows$used)))
    scan$min[[i]] <- min(known, 0)
    scan$max[[i]] <- if (length(known) > 0) max(known, 1) else 0
  }
  infinite <- names(all)[!is.finite(scan$min) | !is.finite(scan$max)]
  if (length(infinite) > 0) {
    fail("data", "{quoted(infinite)} {?has/have} infinite values.", variable = infinite)
  }
  list(rows = rows, scan = scan)
}

# A row with no successes and no failures has no weight either.
case_weights <- function(weights, response) {
  has_counts <- length(response) == 1 &&
    NCOL(response[[1]]) == 2 &&
    !inherits(response[[1]], "Surv")
  if (has_counts) rowSums(abs(response[[1]])) * (weights %||% 1) else weights
}

drop_incomplete <- function(rows, suspects, candidates = NULL) {
  used <- used_rows(rows)
  gaps <- lapply(suspects, function(x) {
    which(!stats::complete.cases(unclass(take_rows(dense(x), rows$used))))
  })
  lost <- sort(unique(unlist(gaps, use.names = FALSE)))
  if (length(lost) == 0) {
    return(rows)
  }
  culprits <- names(sort(lengths(gaps)[lengths(gaps) > 0], decreasing = TRUE))
  if (isTRUE(rows$origin$na_action %in% c("na.fail", "na.pass"))) {
    fail(
      "missing",
      "{quoted(culprits)} {?has/have} missing values, and {.arg na.action} does not drop them."
    )
  }
  if (length(lost) == length(used)) {
    fail(
      c("missing", "no_rows"),
      "No rows are left: each has a missing value in {.or {quoted(culprits)}}.",
      incomplete = length(lost),
      variable = culprits
    )
  }
  tell_text(
    "missing",
    sprintf(
      "Dropped %d of %d rows from every model, for missing values in %s.%s",
      length(lost),
      length(used),
      listed(culprits),
      if (length(lost) > length(used) / 20 && culprits[[1]] %in% candidates) {
        " To keep them, see \"Missing values\" in ?\"varselr-models\", on mice and vs_shape()."
      } else {
        ""
      }
    )
  )
  revise(
    rows,
    used = used[-lost],
    lost = list(incomplete = c(rows$lost$incomplete, used[lost]), culprits = culprits)
  )
}

# A factor with one level cannot be coded. A constant number or logical can, but adds nothing
# to an intercept.
set_aside_constants <- function(terms, values, is_constant, keeps_numbers, keeps_logicals) {
  if (!any(is_constant)) {
    return(terms)
  }
  is_codable <- !values$is_factor | (keeps_logicals & vapply(values$columns, is_logical_factor, NA))
  is_idle <- is_constant & (!is_codable | (terms$intercept && !keeps_numbers))
  is_out <- function(term) any(is_idle[term] & (values$is_factor[term] | length(term) == 1))
  idle <- which(vapply(terms$members, is_out, NA))
  for (term in idle) {
    # Without its margin, an interaction still says something when one of its factors is constant.
    rest <- setdiff(terms$members[[term]], which(is_idle & values$is_factor))
    is_covered <- length(rest) == 0 ||
      lengths(terms$members)[[term]] == 1 ||
      any(vapply(terms$members, setequal, NA, rest))
    if (!is_covered) {
      fail(
        "data",
        "{quoted(term_labels(terms)[[term]])} has a factor with one value in the rows used. Write it
         as {quoted(paste(names(terms$variables)[rest], collapse = ':'))}."
      )
    }
  }
  if (length(idle) > 0) {
    tell_text(
      "set_aside",
      paste0("Set aside ", listed(term_labels(terms)[idle]), ": only one value in the rows used.")
    )
  }
  remove_terms(terms, idle, "constant")
}

# An identifier, or numbers read as text, would become a huge and meaningless factor.
check_factors <- function(terms, rows, values) {
  factors <- names(values$columns)[values$is_factor]
  for (name in factors[factors %in% names(terms$variables)]) {
    column <- values$columns[[name]]
    is_text <- values$is_text[[match(name, names(values$columns))]]
    levels <- levels(column)[level_counts(column, rows$used) > 0]
    is_numbers <- is_text &&
      mean(!is.na(suppressWarnings(as.numeric(gsub(",", "", levels, useBytes = TRUE))))) > 0.5
    if (length(levels) >= 10 && length(levels) > 0.9 * row_count(rows)) {
      hint <- if (is_numbers) {
        "It holds numbers as text: convert it with {.fn as.numeric}."
      } else {
        "If it is an identifier, leave it out or name it in {.arg exclude}."
      }
      fail(
        "data",
        c(
          "{quoted(name)} has {length(levels)} levels in {row_count(rows)} rows, so it would fit
           any response.",
          i = hint
        ),
        variable = name
      )
    }
    if (length(levels) >= 20 && length(levels) > row_count(rows) / 3) {
      tell(
        "many_levels",
        c(
          "{quoted(name)} has {length(levels)} levels in {row_count(rows)} rows, so it can pass
           for a good predictor by chance.",
          i = "If it is an identifier, name it in {.arg exclude}."
        )
      )
    }
    if (is_numbers) {
      tell(
        "text_numbers",
        c(
          "{quoted(name)} holds numbers as text, and is used as a factor with {length(levels)}
           levels.",
          i = "Convert it with {.fn as.numeric} or {.fn factor} to say which you mean."
        )
      )
    }
  }
}
