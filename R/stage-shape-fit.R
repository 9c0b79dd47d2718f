# From the engine's shapes to terms that are fitted exactly.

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
    has_ratios = family$has_ratios,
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
  held <- narrow(problem, given)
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
    held <- found$problem
  }
  found
}

choose_shapes <- function(held, given, candidates, rules) {
  plain <- bare_design(
    as_likelihood(held$design),
    held$design$offset %||% numeric(held$design$size)
  )
  if (length(given) > 0) {
    held <- with_estimates(held)
    is_given <- c(FALSE, held$design$labels %in% given)[coefficient_terms(held) + 1]
    plain$offset <- predict_link(held$design, held$coefficients * is_given)
  }
  # The engine finds the intercept from here.
  plain$offset <- plain$offset - mean(plain$offset) + (plain$likelihood$null_intercept %||% 0)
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
    tests <- run_job(
      "test_terms",
      summed_design(shaped$design, shaped$family),
      list(estimates = TRUE)
    )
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
