# A selection is a result whose details are:
# * `spec`: the first stage's candidates and data, which resampling would start from;
# * `stages`: each one's `kind`, `arguments`, `candidates`, chosen `terms` and own findings;
# * `include`: the labels that every later stage must keep;
# * `fit`: the `rank` and `deviance` that the last stage reported for its model, and its `health`.

new_selection <- function(columns, class, input, stage, fit) {
  stage$candidates <- term_labels(input$spec)
  stage$removed <- input$spec$removed
  stage$tol <- input$spec$tol
  earlier <- input$earlier
  new_result(
    columns,
    c(class, "vs_selection"),
    list(
      spec = earlier$spec %||% input$spec,
      stages = c(earlier$stages, list(stage)),
      include = term_labels(input$spec)[input$include],
      fit = fit
    )
  )
}

is_selection <- function(x) inherits(x, "vs_selection")

last_stage <- function(x) {
  stages <- details(x)$stages
  stages[[length(stages)]]
}

# The spec with just these terms as its candidates, in its own order.
narrow_spec <- function(spec, labels) {
  spec$removed <- NULL
  keep_terms(spec, term_labels(spec) %in% labels)
}

# The spec as the last stage saw it, with just these terms.
stage_spec <- function(x, labels) {
  spec <- narrow_spec(details(x)$spec, labels)
  spec$tol <- last_stage(x)[["tol"]]
  spec
}

# The spec of the model that `pick_model()` gave.
picked_spec <- function(x, picked) {
  spec <- stage_spec(x, picked$terms)
  if (!is.null(picked$health$theta)) {
    spec$family$theta <- picked$health$theta
  }
  spec
}

chosen_spec <- function(x) stage_spec(x, vs_terms(x))

# What every selecting function starts with: the `spec` and `design`, the indices of the terms to
# `include`, and the details of an `earlier` selection.
selection_input <- function(frame, needs_response = TRUE) {
  spec <- read_input(frame, frame$exclude)
  earlier <- if (is_selection(frame$formula)) details(frame$formula)
  include <- included_labels(spec, frame$include, if (!is.null(earlier)) frame$formula)
  input <- prepare(spec, needs_response = needs_response)
  labels <- term_labels(input$spec)
  input$include <- as_model(input$spec, which(labels %in% include))
  input$earlier <- earlier
  input
}

# The labels that must stay: those that `include` names, and an `earlier` selection's.
included_labels <- function(spec, include, earlier, inherited = NULL) {
  named <- wanted_labels(spec, include)
  if (!is.null(earlier)) {
    gone <- intersect(named, setdiff(term_labels(details(earlier)$spec), vs_terms(earlier)))
    if (length(gone) > 0) {
      fail(
        "argument",
        c("An earlier stage removed {quoted(gone)}.", i = "Give {.arg include} to the first stage.")
      )
    }
  }
  inherited <- inherited %||% if (!is.null(earlier)) details(earlier)$include
  labels <- term_labels(spec)[match_terms(spec, include, "include")]
  is_excluded <- function(label) any(c(label, as_labels(label), label_key(label)) %in% spec$removed)
  clash <- if (length(spec$removed) > 0) Filter(is_excluded, c(inherited, named))
  if (length(clash) > 0) {
    fail("argument", "{quoted(clash)} cannot be both included and excluded.")
  }
  c(inherited, labels)
}

check_selection <- function(x) {
  if (!is_selection(x)) {
    hint <- if (is.data.frame(x)) c(i = "A subset of a selection's rows is a plain data frame.")
    fail(
      "argument",
      c("This must be a selection, such as the result of {.fn vs_forward}.", hint)
    )
  }
}
