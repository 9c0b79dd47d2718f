# Finding terms by name, and the hierarchy among them.

# The same key for `a:b` and `b:a`.
term_keys <- function(spec) {
  keys <- term_labels(spec)
  is_interaction <- lengths(spec$terms) > 1
  if (!any(is_interaction)) {
    return(keys)
  }
  key <- function(term) paste(sort(names(spec$variables)[term], method = "radix"), collapse = ":")
  keys[is_interaction] <- vapply(spec$terms[is_interaction], key, "")
  keys
}

# In a formula, `.` stands for every candidate.
wanted_labels <- function(spec, wanted) {
  if (!inherits(wanted, "formula")) {
    return(
      if (is.character(wanted)) {
        replace(wanted, wanted %in% names(spec$aliases), stats::na.omit(spec$aliases[wanted]))
      } else {
        wanted
      }
    )
  }
  right <- resolve_lookups(wanted[[length(wanted)]], environment(wanted))
  if (identical(right, quote(.))) {
    return(term_labels(spec))
  }
  if ("." %in% all.vars(right)) {
    all <- call("(", join_calls("+", term_expressions(spec, seq_along(spec$terms))) %||% 1)
    right <- do.call(substitute, list(right, list(. = all)))
  }
  term_labels(parse_formula(structure(call("~", right), class = "formula")))
}

# The indices of the terms that an argument names, by labels or a one-sided formula. Those in
# `ignored` were candidates once, and are passed over.
match_terms <- function(spec, wanted, arg, ignored = spec$removed) {
  if (is.null(wanted)) {
    return(integer())
  }
  keys <- term_keys(spec)
  wanted <- wanted_labels(spec, wanted)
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
    hint <- suggestion(unknown, term_labels(spec))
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

# For each term, whether it contains one of `terms`, or is contained in one.
contains_any <- function(spec, terms) related(spec, terms, function(own, other) all(other %in% own))

is_margin_of <- function(spec, terms) related(spec, terms, function(own, other) all(own %in% other))

related <- function(spec, terms, test) {
  result <- seq_along(spec$terms) %in% terms
  if (all(lengths(spec$terms) == 1)) {
    return(result)
  }
  for (other in spec$terms[terms]) {
    result <- result | vapply(spec$terms, test, NA, other, USE.NAMES = FALSE)
  }
  result
}

# A model as the engine wants it: with its margins, by order and then as given.
as_model <- function(spec, terms) {
  if (length(terms) == 0) {
    return(integer())
  }
  terms <- union(terms, which(is_margin_of(spec, terms)))
  terms[order(lengths(spec$terms)[terms], method = "radix")]
}

# Takes terms out of the candidates, with their interactions.
remove_terms <- function(spec, terms, reason) {
  if (length(terms) == 0) {
    return(spec)
  }
  is_removed <- contains_any(spec, terms)
  spec$removed <- c(
    spec$removed,
    `names<-`(term_keys(spec)[is_removed], rep(reason, sum(is_removed)))
  )
  keep_terms(spec, !is_removed)
}
