#' Choose each term's bands, groups or curve
#'
#' A selection that also chooses the form of each term, given the others, and drops those that earn
#' nothing. It serves least squares, GLMs and Cox models.
#'
#' * `"bands"` cuts numbers and dates at round values, and ordered factors between their levels.
#' * `"curves"` gives a number a straight line, a fractional polynomial of one or two powers, or a
#'   natural spline.
#' * Both merge a factor's levels into groups. `"given"` leaves a term as it is, as they do a
#'   matrix or an interaction.
#'
#' [vs_terms()] keeps the candidates' own labels. [formula()] and [vs_model()] hold the shaped
#' terms, as [vs_bands()] and its kin, and predict from raw columns. [vs_effects()] tabulates them.
#'
#' @section Method:
#' With the other terms held, the best partition of a term's fine bins is found exactly, by dynamic
#' programming on a quadratic approximation of the deviance. The terms take turns until they settle,
#' and are then fitted exactly. Each band costs 6 units of deviance over the dispersion, the search
#' among a number's cuts 6 more, and a group 3. A line costs 7.9, and richer curves from 13 to 39.
#'
#' A factor's levels are ordered and merged by their effects as credibility shrinks them, and only if
#' they vary more than chance allows. No band or group is left with no events.
#'
#' Standard errors and criteria of the shaped model ignore this search. [vs_cv()] and [vs_infer()]
#' repeat it.
#'
#' @section Missing and new values:
#' No row is lost to a gap in a shaped term. Missing values are a band or group of their own if they
#' hold `min_share` of the weight and have events. Fewer count as the median, or as one more level.
#' New values beyond the ends fall in the end bands. A new level joins the largest group.
#'
#' @inheritParams vs_forward
#' @inheritParams varselr-models
#' @param form `"bands"`, `"curves"` or `"given"`. Elements named by terms are for those, and one
#'   with no name is for the rest.
#' @param signs `"+"` or `"-"`, named by terms whose effects must rise or fall.
#' @param min_share A number up to 0.5: the least share of the weight, or exposure, in a band or
#'   group. On few rows it is at least that of five rows.
#' @returns A [selection][vs_terms] with a row for each candidate: `term`, its `form` and `df`, the
#'   `gain` in deviance or RSS over the model without it, and whether it is `kept`.
#' @seealso [vs_interactions()], and `vignette("rating")`.
#' @examples
#' shaped <- vs_shape(Ozone ~ ., airquality, signs = c(Wind = "-"))
#' shaped
#' formula(shaped)
#' vs_effects(shaped)
#' vs_shape(Ozone ~ ., airquality, form = "curves")
#' @export
vs_shape <- function(
  formula,
  data = NULL,
  ...,
  form = c("bands", "curves"),
  signs = NULL,
  min_share = 0.01,
  include = NULL,
  exclude = NULL,
  family = NULL,
  ties = NULL,
  group = NULL,
  weights = NULL,
  offset = NULL,
  subset = NULL,
  na.action = NULL,
  contrasts = NULL,
  tol = NULL
) {
  check_no_dots(...)
  check_number(min_share, min = 0, max = 0.5)
  arguments <- read_arguments()
  problem <- read_problem(arguments)
  need_raw_variables(problem$rows)
  forms <- read_forms(form, problem)
  problem$rows$gapped <- names(forms)
  problem$blueprint$contrasts[frame_names(problem$terms$variables[names(
    forms
  )])] <- "contr.treatment"
  input <- selection_input(arguments, problem = problem)
  problem <- input$problem
  if (!problem$terms$intercept || !(problem$family$is_regression || problem$family$is_relative)) {
    fail(
      "unsupported",
      "{.fn vs_shape} is for least squares and GLMs with an intercept, and Cox models."
    )
  }
  settings <- list(
    forms = forms,
    signs = read_shape_signs(signs, forms, problem),
    min_share = min_share,
    include = problem$design$labels[input$include]
  )
  stage <- new_stage("shape", list(arguments = settings))
  run <- run_once(stage, input)
  model <- model_of(run$problem, run$terms, run$estimates)
  labels <- c(problem$design$labels, unname(problem$terms$removed))
  place <- match(labels, run$terms)
  columns <- list(
    term = labels,
    form = replace(run$forms[place], is.na(place), "none"),
    df = replace(run$tests$df[place], is.na(place), 0L),
    gain = replace(run$tests$deviance[place], is.na(place), 0),
    kept = !is.na(place)
  )
  stage <- revise(
    stage,
    terms = run$terms,
    findings = columns,
    health = report_health(model$health),
    rewritten = ready_to_predict(run$problem)[c("terms", "blueprint")]
  )
  new_selection(columns, "vs_shape", input, stage, model)
}

# The form of each term that is to be shaped.
read_forms <- function(form, problem) {
  terms <- problem$terms
  form <- if (identical(form, c("bands", "curves"))) "bands" else form
  names <- rlang::names2(form)
  if (!is.character(form) || sum(!nzchar(names)) > 1) {
    fail("argument", "{.arg form} must be text, with all but one element named by terms.")
  }
  form <- vapply(form, check_choice, "", c("bands", "curves", "given"), "form", USE.NAMES = FALSE)
  forms <- `names<-`(
    rep(c(form[!nzchar(names)], "bands")[[1]], length(terms$members)),
    term_labels(terms)
  )
  for (i in which(nzchar(names))) {
    forms[match_terms(terms, names[[i]], "form")] <- form[[i]]
  }
  forms <- forms[lengths(terms$members) == 1 & forms != "given"]
  forms[vapply(evaluate_all(terms, problem$rows, terms$variables[names(forms)]), NCOL, 1L) == 1]
}

read_shape_signs <- function(signs, forms, problem) {
  signs <- match_signs(signs, problem$terms)
  has_order <- function(label) {
    column <- problem$design$columns[[label]]
    label %in% names(forms) && (nlevels(column) <= 2 || is.ordered(column))
  }
  for (label in Filter(Negate(has_order), names(signs))) {
    fail(
      "argument",
      c(
        "{quoted(label)} cannot be made monotone.",
        i = "{.arg signs} is for shaped numbers, ordered factors and factors of two levels."
      )
    )
  }
  signs
}

#' @export
run_stage.vs_shape_stage <- function(stage, runs) {
  for_each_run(runs, function(run) {
    found <- shape_terms(
      run$problem,
      run$problem$design$labels[run$include],
      stage$arguments,
      !is.null(run$sample)
    )
    revise(
      replace(run, names(found), found),
      whole = found$problem,
      terms = found$problem$design$labels,
      estimates = found$tests$model
    )
  })
}

# In a repeat, the held-out rows may have gaps that the sample lacks.
shape_terms <- function(problem, included, arguments, is_repeat) {
  design <- problem$design
  family <- problem$family
  exposures <- (design$weights %||% rep(1, design$size)) *
    if (family$has_exposure) exp(design$offset %||% 0) else 1
  is_tallied <- identical(
    ncol(sampling_units(revise(problem, rows = revise(problem$rows, groups = NULL)))$counts),
    1L
  )
  rules <- list(
    exposures = exposures,
    least = max(
      arguments$min_share,
      min(5 / max(design$size, if (is_tallied) sum(design$weights)), 0.25)
    ),
    range = family$range,
    least_dispersion = as.double(!has_dispersion_of(design)),
    dispersion_share = as.double(!is_tallied)
  )
  own_gaps <- function(is_gap) {
    share <- sum(exposures[is_gap]) / sum(exposures)
    has_events <- function(y) any(y > family$range[[1]]) && any(y < family$range[[2]])
    min(share, 1 - share) >= rules$least &&
      has_events(design$response[is_gap]) &&
      has_events(design$response[!is_gap])
  }
  forms <- arguments$forms[names(arguments$forms) %in% design$labels]
  candidate <- function(label, form) {
    column <- take_rows(dense(design$columns[[label]]), design$rows)
    form <- if (is_repeat && form == "curves") "filled" else form
    own <- new_candidate(
      column,
      problem$terms$variables[[label]],
      form,
      signs_of(arguments$signs, label),
      exposures,
      own_gaps
    )
    if (!is.null(own)) c(own, is_fixed = label %in% included)
  }
  candidates <- Filter(length, Map(candidate, names(forms), forms))
  given <- setdiff(design$labels[design$orders == 1], names(forms))
  held <- with_estimates(narrow(problem, given))
  # The terms that are not shaped are held at their last fit.
  for (pass in seq_len(1 + (length(given) > 0))) {
    shapes <- choose_shapes(held, given, candidates, rules)
    found <- settle_shapes(
      problem,
      candidates,
      shapes,
      setdiff(names(forms), names(candidates)),
      included,
      rules
    )
    held <- if (length(given) > 0) with_estimates(found$problem)
  }
  found
}

choose_shapes <- function(held, given, candidates, rules) {
  design <- held$design
  is_given <- c(TRUE, design$labels %in% given)[coefficient_terms(held) + 1]
  plain <- bare_design(as_likelihood(design), predict_link(design, held$coefficients * is_given))
  if (!all(is_given)) {
    plain$offset <- plain$offset + run_job("estimate", plain)$model$coefficients
  }
  `names<-`(
    run_job("shape", plain, c(rules, list(candidates = candidates)))$shapes,
    names(candidates)
  )
}

# Fits the shapes exactly, and simplifies them until each keeps its sign and earns its price.
settle_shapes <- function(problem, candidates, shapes, idle, included, rules) {
  repeat {
    kept <- names(Filter(function(shape) shape$kept, shapes))
    written <- Map(
      function(candidate, shape) candidate$write(shape),
      candidates[kept],
      shapes[kept]
    )
    shaped <- write_shapes(problem, written, c(idle, setdiff(names(shapes), kept)))
    signed <- Filter(function(label) candidates[[label]]$sign != 0, kept)
    fit <- if (length(signed) > 0) with_estimates(shaped)
    simpler <- Filter(
      length,
      Map(monotone_shape, signed, candidates[signed], shapes[signed], list(fit))
    )
    if (length(simpler) > 0) {
      shapes[names(simpler)] <- simpler
      next
    }
    labels <- shaped$design$labels
    tests <- run_job("test_terms", shaped$design, list(estimates = TRUE))
    dispersion <- max(
      rules$dispersion_share * tests$pearson / max(shaped$design$size - tests$rank, 1),
      rules$least_dispersion,
      1e-300
    )
    prices <- vapply(labels, function(label) written[[label]]$price %||% 0, 1)
    surplus <- tests$deviance /
      dispersion -
      pmax(0.9 * prices, stats::qchisq(0.995, pmax(tests$df, 1)))
    surplus[labels %in% included] <- Inf
    if (all(surplus > 0)) {
      forms <- vapply(
        labels,
        function(label) written[[label]]$form %||% "given",
        "",
        USE.NAMES = FALSE
      )
      return(list(problem = shaped, tests = tests, forms = forms))
    }
    idle <- c(idle, labels[[which.min(surplus)]])
    shapes <- shapes[!names(shapes) %in% idle]
  }
}

write_shapes <- function(problem, written, idle) {
  terms <- problem$terms
  terms$variables[names(written)] <- lapply(written, `[[`, "call")
  own <- c(
    list(vs_bands = vs_bands, vs_groups = vs_groups, vs_curve = vs_curve),
    do.call(c, unname(lapply(written, `[[`, "scope")))
  )
  own <- own[names(own) %in% all.names(as.expression(terms$variables))]
  terms$scope <- c(own, terms$scope[!names(terms$scope) %in% names(own)])
  rewrite_variables(
    problem,
    revise(remove_terms(terms, which(term_labels(terms) %in% idle), "idle"), removed = NULL)
  )
}

# A simpler shape, if the exact fit has taken this one against its sign.
monotone_shape <- function(label, candidate, shape, fit) {
  known <- seq_len(candidate$bins - candidate$has_missing)
  effects <- term_part(match(label, fit$design$labels), fit)[match(known, candidate$codes)]
  turn <- which(diff(effects) * candidate$sign < -1e-9 * max(abs(effects)))[1]
  if (is.na(turn)) {
    return(NULL)
  }
  if (length(shape$groups) == 0 && shape$curve > 1) {
    return(revise(shape, curve = 1L))
  }
  groups <- if (length(shape$groups) == 0) rep(1L, length(known)) else shape$groups - (known > turn)
  revise(shape, groups = groups, kept = max(groups) > 1 || candidate$has_missing)
}

#' @export
stage_rewrites.vs_shape_stage <- function(stage) TRUE

#' @export
stage_room.vs_shape_stage <- function(stage) Inf

#' @export
stage_name.vs_shape_stage <- function(stage) "shaping"

#' @export
stage_reasons.vs_shape_stage <- function(stage, is_kept) {
  found <- lapply(stage$findings, `[`, seq_along(is_kept))
  forms <- ifelse(
    found$form %in% c("bands", "groups"),
    paste(found$df + 1, found$form),
    ifelse(found$form == "given", "as given", paste("a", found$form))
  )
  ifelse(is_kept, paste0(forms, ", gaining ", signif(found$gain, 4)), "no shape earned its price")
}

#' @export
stage_values.vs_shape_stage <- function(stage) {
  list(value = stage$findings$gain[seq_along(stage$candidates)], measure = "gain")
}

#' @export
print.vs_shape <- function(x, digits = 5, ...) {
  print_heading(x, "Shapes")
  say("gain = the rise in ", sub("rss", "RSS", family_of(x)$loss), " without the term")
  cat("\n")
  print_table(x, digits)
  cat("\n")
  print_health(last_stage(x)$health)
  say("Kept: ", short_formula(x, picked_terms(x), most = Inf))
  invisible(x)
}
