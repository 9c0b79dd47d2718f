# Finding terms by the names that users give them.

# In a formula, `.` stands for every candidate.
wanted_labels <- function(terms, wanted) {
  if (!inherits(wanted, "formula")) {
    return(
      if (is.character(wanted)) {
        replace(wanted, wanted %in% names(terms$aliases), stats::na.omit(terms$aliases[wanted]))
      } else {
        wanted
      }
    )
  }
  right <- resolve_lookups(wanted[[length(wanted)]], environment(wanted))
  if (identical(right, quote(.))) {
    return(term_labels(terms))
  }
  if ("." %in% all.vars(right)) {
    all <- call("(", join_calls("+", term_expressions(terms, seq_along(terms$members))) %||% 1)
    right <- do.call(substitute, list(right, list(. = all)))
  }
  term_labels(parse_formula(structure(call("~", right), class = "formula")))
}

# The indices of the terms that an argument names, by labels or a one-sided formula. Those in
# `ignored` were candidates once, and are passed over.
match_terms <- function(terms, wanted, arg, ignored = terms$removed) {
  if (is.null(wanted)) {
    return(integer())
  }
  keys <- term_keys(terms)
  wanted <- wanted_labels(terms, wanted)
  if (!is.character(wanted) || anyNA(wanted)) {
    fail("argument", "{.arg {arg}} must be term labels or a one-sided formula.")
  }
  wanted <- wanted[nzchar(wanted)]
  known <- c(keys, ignored)
  found <- match(wanted, known)
  found[is.na(found)] <- match(as_labels(wanted[is.na(found)]), known)
  found[is.na(found)] <- match(vapply(wanted[is.na(found)], label_key, ""), known)
  if (anyNA(found)) {
    unknown <- wanted[is.na(found)][[1]]
    hint <- suggestion(unknown, term_labels(terms))
    fail(
      "unknown_term",
      c("{.arg {arg}} names {quoted(unknown)}, which is not a candidate.", hint),
      term = unknown
    )
  }
  unique(found[found <= length(keys)])
}

# The key of a label that is written another way. The label is parsed but never evaluated.
label_key <- function(label) {
  keys <- attempt(term_keys(parse_terms(stats::terms(stats::reformulate(label)))))
  if (length(keys) == 1) keys else NA_character_
}

exclude_terms <- function(terms, exclude) {
  remove_terms(terms, match_terms(terms, exclude, "exclude"), "excluded")
}

# `signs` as 1 or -1, named by the terms' own labels.
match_signs <- function(signs, terms) {
  if (
    !is.null(signs) &&
      !(is.character(signs) && rlang::is_named(signs) && all(signs %in% c("+", "-")))
  ) {
    fail(
      "argument",
      "{.arg signs} must be {.val +} or {.val -}, named by terms, as in {.code c(age = \"+\")}."
    )
  }
  found <- numeric()
  for (name in names(signs)) {
    found[term_labels(terms)[match_terms(terms, name, "signs")]] <- if (signs[[name]] == "+") {
      1
    } else {
      -1
    }
  }
  found
}

# The sign of each of `labels`; 0 where it has none.
signs_of <- function(signs, labels) {
  unname(c(signs, 0)[match(labels, names(signs), length(signs) + 1)])
}
