#' Choose a model's size by cross-validation
#'
#' Chooses how far to follow a path, or which best subset to take. Each fold repeats the search, and
#' every stage before it, and predicts from its own model of each size. A forward or backward search
#' goes on there to the sizes of the path. Otherwise a fold that lacks a size uses its nearest.
#'
#' A path stops where its criterion does. To compare every size, search forward with `k = 0`, or
#' backward with `max_terms = 0`.
#'
#' @inheritParams vs_cv
#' @param path The result of [vs_forward()], [vs_backward()], [vs_stepwise()] or [vs_subsets()].
#' @param rule `"paired"` takes the smallest model whose error is within one standard error of the
#'   least, for their difference fold by fold. `"1se"` uses that of the least error itself, which is
#'   larger. `"min"` takes the least.
#' @returns A [selection][vs_terms] with a row for each size: `n_terms`, the mean squared error or
#'   deviance as `cv_error`, its `cv_se`, whether it is `chosen`, and its `model` on all the rows.
#'   Its methods take `size =`.
#' @examples
#' set.seed(1)
#' size <- vs_size(vs_subsets(mpg ~ ., mtcars))
#' size
#' plot(size)
#' @export
vs_size <- function(path, folds = 10, ..., rule = c("paired", "1se", "min"), group = NULL) {
  check_no_dots(...)
  rule <- check_choice(rule, c("paired", "1se", "min"))
  if (
    !inherits(path, "vs_path") &&
      !(inherits(path, "vs_subsets") && last_stage(path)$arguments$by == "size")
  ) {
    fail(
      "argument",
      "{.arg path} must be the result of a stepwise search, or of {.fn vs_subsets} by size."
    )
  }
  info <- validation_input(path, group, parent.frame())
  search <- last_stage(path)
  models <- models_by_size(search, search, search$arguments$start, search$candidates)
  arguments <- list(
    chain = lapply(info$stages, function(stage) replace(stage, "considered", NULL)),
    sizes = lengths(models),
    rule = rule,
    folds = plan_folds(folds, info$problem, missing(folds), units = info$units),
    include = search$arguments$include
  )
  errors <- size_errors(info, arguments, arguments$folds)
  chosen <- choose_lambda(errors, rule)
  earlier <- details(path)
  earlier$problem$rows["groups"] <- list(info$problem$rows$groups)
  problem <- silently(prepare(stage_problem(path, search$candidates), as_given = TRUE))
  input <- list(
    problem = problem,
    include = match(arguments$include, search$candidates),
    earlier = earlier
  )
  columns <- list(
    n_terms = arguments$sizes,
    cv_error = errors$cv_error,
    cv_se = errors$cv_se,
    chosen = seq_along(models) == chosen,
    model = vapply(models, model_label, "")
  )
  stage <- new_stage("size", list(arguments = arguments, terms = models[[chosen]], models = models))
  new_selection(columns, "vs_size", input, stage, model_of(problem, stage$terms))
}

# The labels of a search's last model of each size, from its `findings`.
models_by_size <- function(search, findings, start, labels) {
  models <- if (inherits(search, "vs_path_stage")) {
    rev(terms_along(start, findings$visits, labels))
  } else {
    lapply(findings$models, `[[`, "terms")
  }
  models <- lapply(models[!duplicated(lengths(models))], function(own) labels[labels %in% own])
  models[order(lengths(models))]
}

# The chain, with a search that does not stop short of the sizes.
extended_chain <- function(info, sizes) {
  last <- length(info$stages)
  own <- info$stages[[last]]$arguments
  if (identical(own$direction, "backward")) {
    own$max_terms <- min(sizes)
  } else if (identical(own$direction, "forward")) {
    own <- revise(own, max_terms = max(sizes), min_improvement = -1e300, target = NULL)
    own$criterion$p_enter <- if (own$criterion$name == "p") 1
  }
  info$stages[[last]]$arguments <- own
  revise(info, sizes = sizes)
}

# A run's model of each size, or of the nearest that it has.
sized_terms <- function(run, info) {
  labels <- run$problem$design$labels
  models <- models_by_size(
    info$stages[[length(info$stages)]],
    list(visits = run$result$visits, models = run$models),
    labels[run$call$request$start],
    labels
  )
  lapply(info$sizes, function(size) models[[which.min(abs(lengths(models) - size))]])
}

score_sizes <- function(runs, info) {
  for_each_run(runs, function(run) {
    sized <- with_models(lapply(sized_terms(run, info), function(terms) {
      revise(run, terms = terms, estimates = NULL)
    }))
    outcomes <- lapply(sized, function(own) {
      if (is.null(own$error)) predict_sample(own, run$item$test, info) else stop(own$error)
    })
    family <- info$problem$family
    weight <- sum(outcomes[[1]]$weights %||% length(outcomes[[1]]$response))
    revise(run, found = c(weight, measure_outcomes(outcomes, family, family$measures[1])[, 1]))
  })
}

size_errors <- function(info, arguments, folds) {
  results <- resample(
    extended_chain(info, arguments$sizes),
    fold_splits(folds),
    training_rows,
    score_sizes
  )
  found <- do.call(rbind, lapply(results, `[[`, "found"))
  shares <- proportions(found[, 1])
  errors <- unname(found[, -1, drop = FALSE])
  error_of <- function(values) {
    sqrt(colSums(shares * sweep(values, 2, colSums(shares * values))^2) / (nrow(values) - 1))
  }
  means <- colSums(shares * errors)
  list(
    cv_error = means,
    cv_se = error_of(errors),
    paired_se = error_of(errors - errors[, which.min(means)])
  )
}

#' @export
run_stage.vs_size_stage <- function(stage, runs) {
  arguments <- stage$arguments
  for_each_run(runs, function(run) {
    # The stages' folds must be those of this sample's rows.
    own_folds <- function(own) {
      own$arguments$folds <- folds_of_run(own$arguments[["folds"]], run)
      if (!is.null(own$arguments$validation$folds)) {
        own$arguments$validation$folds <- folds_of_run(own$arguments$validation$folds, run)
      }
      own
    }
    info <- repeat_input(lapply(arguments$chain, own_folds), run$first)
    errors <- with_seed(run$seed, size_errors(info, arguments, folds_of_run(arguments$folds, run)))
    info <- extended_chain(revise(info, stages = arguments$chain), arguments$sizes)
    again <- run_chain(
      list(revise(run[c("first", "item", "sample", "seed", "is_doubtful")], whole = run$first)),
      info
    )[[1]]
    if (!is.null(again$error)) {
      stop(again$error)
    }
    revise(
      again,
      terms = sized_terms(again, info)[[choose_lambda(errors, arguments$rule)]],
      estimates = NULL
    )
  })
}

#' @export
stage_room.vs_size_stage <- function(stage) Inf

#' @export
stage_name.vs_size_stage <- function(stage) "size by cross-validation"

#' @export
stage_reasons.vs_size_stage <- function(stage, is_kept) {
  search <- stage$arguments$chain[[length(stage$arguments$chain)]]
  is_changed <- is_kept != stage$candidates %in% search$terms
  ifelse(
    is_changed,
    paste(ifelse(is_kept, "in", "not in"), "the model of", count_of(sum(is_kept), "term")),
    NA
  )
}

#' @export
picked_terms.vs_size <- function(x, ..., size = NULL) {
  check_no_dots(...)
  check_number(size, min = 0, whole = TRUE, null = TRUE)
  if (!all(size %in% x$n_terms)) {
    fail("argument", "{.arg size} must be one that the table has: {.or {x$n_terms}}.")
  }
  if (is.null(size)) last_stage(x)$terms else last_stage(x)$models[[match(size, x$n_terms)]]
}

#' @export
print.vs_size <- function(x, digits = 5, ...) {
  stage <- last_stage(x)
  print_heading(x, "Size by cross-validation")
  say(
    "cv_error = ",
    tolower(loss_title(names(family_of(x)$measures)[[1]])),
    " on ",
    fold_count(stage$arguments$folds),
    " folds, with the search repeated in each"
  )
  cat("\n")
  print_table(
    revise(plain_table(x), chosen = ifelse(x$chosen, "*", ""), model = shorten(x$model, 40)),
    digits
  )
  cat("\n")
  say("Chosen by the ", stage$arguments$rule, " rule: ", short_formula(x, stage$terms, most = Inf))
  invisible(x)
}

#' @rdname vs_size
#' @param x The result of `vs_size()`.
#' @export
plot.vs_size <- function(x, ...) {
  local_style()
  limits <- finite_range(c(x$cv_error - x$cv_se, x$cv_error + x$cv_se, x$cv_error))
  open_plot(
    list(
      x = range(x$n_terms),
      y = limits,
      xaxt = "n",
      xlab = "Terms",
      ylab = "Cross-validated error",
      main = "Size by cross-validation"
    ),
    ...
  )
  graphics::axis(1, at = unique(round(pretty(x$n_terms, 10))))
  graphics::segments(
    x$n_terms,
    x$cv_error - x$cv_se,
    y1 = x$cv_error + x$cv_se,
    col = ink[["faint"]]
  )
  graphics::lines(x$n_terms, x$cv_error, type = "o", pch = 16, lwd = 2, col = ink[["main"]])
  graphics::abline(v = x$n_terms[which.min(x$cv_error)], lty = 3, col = ink[["rule"]])
  ring_chosen(
    x$n_terms[x$chosen],
    x$cv_error[x$chosen],
    "bars: one standard error; dotted: the least"
  )
  invisible(x)
}
