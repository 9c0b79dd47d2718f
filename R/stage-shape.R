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
#' and are then fitted exactly. In units of deviance over the dispersion, a number's first cut costs
#' 12 and each other 7.5, a group 3, a line 7.9, and richer curves from 13 to 39. A bin with
#' outliers is trusted less.
#'
#' A factor's levels are ordered and merged by their effects as credibility shrinks them, towards
#' their mean or a few shared values, and only if they vary more than chance allows. No band or
#' group is left with no events, unless many were expected there.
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
