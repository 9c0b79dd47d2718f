# *Terms* are a formula as plain data:
# * `variables`: expressions, named by their labels;
# * `members`: each term's variables, named by its label;
# * `response`, `offsets` and `intercept`;
# * `strata`, such as random effects, which are in every model, as is what is `absorbed` after a
#   bar;
# * `scope`: the constants and functions that these use;
# * `removed`: the keys of former candidates, named by why they went;
# * `aliases`: labels, named by the other ways in which they were written.
new_terms <- function(
  response,
  variables,
  members,
  offsets = list(),
  intercept = TRUE,
  scope = NULL,
  removed = NULL,
  aliases = NULL,
  strata = NULL,
  absorbed = NULL
) {
  list(
    response = response,
    variables = variables,
    members = members,
    offsets = offsets,
    intercept = intercept,
    scope = scope,
    removed = removed,
    aliases = aliases,
    strata = strata,
    absorbed = absorbed
  )
}

all_expressions <- function(terms) {
  c(terms$variables, terms$strata, terms$absorbed, terms$response, terms$offsets, use.names = FALSE)
}

term_labels <- function(terms) names(terms$members) %||% character()

# The same key for `a:b` and `b:a`.
term_keys <- function(terms) {
  keys <- term_labels(terms)
  is_interaction <- lengths(terms$members) > 1
  if (!any(is_interaction)) {
    return(keys)
  }
  key <- function(term) paste(sort(names(terms$variables)[term], method = "radix"), collapse = ":")
  keys[is_interaction] <- vapply(terms$members[is_interaction], key, "")
  keys
}

# Variables as a model frame names them: plain names have no backticks.
frame_names <- function(expressions) {
  name <- function(expr) if (is.name(expr)) as.character(expr) else deparse1(expr)
  vapply(expressions, name, "", USE.NAMES = FALSE)
}

# Names as `terms()` writes them.
as_labels <- function(names) {
  for (i in which(make.names(names) != names)) {
    names[[i]] <- deparse(as.name(names[[i]]), backtick = TRUE)
  }
  names
}

# Keeps some terms, and the variables that they use.
keep_terms <- function(terms, keep) {
  terms$members <- terms$members[keep]
  used <- logical(length(terms$variables))
  used[unlist(terms$members, use.names = FALSE)] <- TRUE
  if (!all(used)) {
    place <- cumsum(used)
    terms$variables <- terms$variables[used]
    terms$members <- lapply(terms$members, function(term) place[term])
  }
  terms
}

# Just the terms with these labels, in their own order.
narrow_terms <- function(terms, labels) {
  keep_terms(revise(terms, removed = NULL), term_labels(terms) %in% labels)
}

# The same with terms and variables in the order that `lm()` would give a formula of `labels`.
model_terms <- function(terms, labels) {
  terms <- keep_terms(revise(terms, removed = NULL), match(labels, term_labels(terms)))
  if (any(lengths(terms$members) > 1)) {
    appearance <- unique(unlist(terms$members, use.names = FALSE))
    terms$variables <- terms$variables[appearance]
    terms$members <- lapply(terms$members, function(term) sort(match(term, appearance)))
    terms$members <- terms$members[order(lengths(terms$members))]
  }
  terms
}

# For each term, whether it contains one of those `chosen`, or is contained in one.
contains_any <- function(terms, chosen) {
  related(terms, chosen, function(own, other) all(other %in% own))
}

is_margin_of <- function(terms, chosen) {
  related(terms, chosen, function(own, other) all(own %in% other))
}

related <- function(terms, chosen, test) {
  result <- seq_along(terms$members) %in% chosen
  if (all(lengths(terms$members) == 1)) {
    return(result)
  }
  for (other in terms$members[chosen]) {
    result <- result | vapply(terms$members, test, NA, other, USE.NAMES = FALSE)
  }
  result
}

# A model as the engine wants it: with its margins, by order and then as given.
as_model <- function(terms, chosen) {
  if (length(chosen) == 0) {
    return(integer())
  }
  chosen <- union(chosen, which(is_margin_of(terms, chosen)))
  chosen[order(lengths(terms$members)[chosen], method = "radix")]
}

# Takes terms out of the candidates, with their interactions.
remove_terms <- function(terms, chosen, reason) {
  if (length(chosen) == 0) {
    return(terms)
  }
  is_removed <- contains_any(terms, chosen)
  terms$removed <- c(
    terms$removed,
    `names<-`(term_keys(terms)[is_removed], rep(reason, sum(is_removed)))
  )
  keep_terms(terms, !is_removed)
}

join_calls <- function(operator, parts) {
  if (length(parts) == 1) parts[[1]] else Reduce(function(a, b) call(operator, a, b), parts)
}

term_expressions <- function(terms, chosen) {
  lapply(terms$members[chosen], function(term) join_calls(":", terms$variables[term]))
}

# The formula of the model with these terms. It is built from expressions, never parsed from text.
model_formula <- function(terms, chosen, env) {
  parts <- c(term_expressions(terms, chosen), terms$strata, terms$offsets)
  right <- join_calls("+", parts) %||% 1
  if (!terms$intercept) {
    right <- call("-", right, 1)
  }
  right <- join_calls("|", c(list(right), terms$absorbed))
  structure(
    as.call(c(as.name("~"), terms[["response"]], right)),
    class = "formula",
    .Environment = env
  )
}
