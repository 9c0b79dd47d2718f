# A stepwise search whose models R scores: by refitting them, or by tests pooled over imputations.
#
# The engine searches until it needs fits that it lacks, and starts again once it has those too. A
# *judge* gives them. Its `fits(models, current, deviance)` has each one's `rank`, `misfit` and
# `deviance` for the search, the `df` and `loss` to show, and any `error`.

#' @export
run_stage.vs_hosted_stage <- function(stage, runs) {
  for_each_run(runs, function(run) {
    problem <- run$problem
    request <- path_request(stage$arguments, run)
    judge <- if (problem$family$is_refitted) {
      refit_judge(problem, request$criterion)
    } else {
      pooled_judge(problem)
    }
    result <- search_hosted(request, problem, judge)
    revise(
      run,
      call = list(request = request),
      result = result,
      terms = problem$design$labels[result$terms]
    )
  })
}

search_hosted <- function(request, problem, judge) {
  surveys <- list(judge(list(request$start), NULL, 0))
  if (!is.na(surveys[[1]]$error)) {
    fail("model", c("The starting model cannot be scored.", x = "{surveys[[1]]$error}"))
  }
  request$members <- unname(problem$terms$members)
  repeat {
    result <- run_engine(engine_listed, c(request, list(surveys = surveys)))
    if (is.null(result$models)) {
      break
    }
    surveys <- c(surveys, list(judge(result$models, result$terms, result$deviance)))
  }
  shown <- function(field) unlist(lapply(surveys, `[[`, field))
  considered <- result$considered
  taken <- c(
    0,
    match(
      paste(seq_along(result$visits$term)[-1] - 1, result$visits$term[-1]),
      paste(considered$step, considered$term)
    )
  ) +
    1
  errors <- shown("error")[-1]
  result$visits <- revise(result$visits, rank = shown("df")[taken], deviance = shown("loss")[taken])
  result$considered <- revise(
    considered,
    deviance = shown("loss")[-1],
    value = replace(considered$value, !is.na(errors), NA),
    error = errors
  )
  report_refits(errors, problem$design$labels[considered$term], shown("warning"))
  result
}

report_refits <- function(errors, labels, warnings) {
  if (!all(is.na(errors))) {
    warn(
      "candidate",
      c(
        "{sum(!is.na(errors))} move{?s}, of {quoted(unique(labels[!is.na(errors)]))}, could not
         be scored and so {?was/were} not made.",
        x = "{stats::na.omit(errors)[[1]]}"
      )
    )
  } else if (length(warnings) > 0) {
    warn("candidate", c("{length(warnings)} of the fits gave a warning.", "!" = "{warnings[[1]]}"))
  }
}

model_keys <- function(models) {
  vapply(models, function(terms) paste(c(0, sort(terms)), collapse = " "), "")
}

# A model is fitted once, however often the search meets it.
refit_judge <- function(problem, criterion) {
  known <- list()
  shared <- list(problem = store_problem(problem), penalty = criterion$penalty)
  function(models, current, deviance) {
    keys <- model_keys(models)
    new <- which(!keys %in% names(known))
    tasks <- lapply(`names<-`(models, keys)[new], function(terms) problem$design$labels[terms])
    parts <- if (is.null(current) || worker_count() == 0) {
      length(tasks)
    } else {
      min(worker_count(), length(tasks))
    }
    if (is.null(current)) {
      known <<- score_refits(tasks, shared)
    } else if (length(tasks) > 0) {
      run_tasks(
        unname(split(tasks, seq_along(tasks) %% parts)),
        score_refits,
        shared,
        function(part) known <<- c(known, part),
        "Refitting"
      )
    }
    field <- function(name) unname(unlist(lapply(known[keys], `[[`, name)))
    errors <- replace(
      field("error"),
      which(field("rows") != known[[1]]$rows),
      "It was fitted to other rows."
    )
    is_failed <- !is.na(errors)
    rank <- field("rank")
    if (criterion$name == "p" && any(rank != field("df"), na.rm = TRUE)) {
      fail(
        "argument",
        "A {.cls {problem$family$name}} has no likelihood-ratio test, so use {.val AIC} or
         {.val BIC}."
      )
    }
    rank[is_failed] <- known[[model_keys(list(current %||% models[[1]]))]]$rank +
      lengths(models)[is_failed] -
      length(current)
    # An effective number of parameters need not be whole.
    misfit <- replace(field("value") - criterion$penalty * rank, is_failed, 1e300)
    list(
      rank = pmax(rank, 0),
      misfit = misfit,
      deviance = misfit,
      df = field("df"),
      loss = replace(field("loss"), is_failed, NA),
      error = errors,
      warning = unlist(lapply(known[keys[new]], `[[`, "warning"))
    )
  }
}

score_refits <- function(models, shared) {
  problem <- open_problem(shared$problem)
  score <- function(labels) {
    warned <- NULL
    fit <- withCallingHandlers(
      suppressMessages(refit_by_call(problem, labels, problem$family$saved$ml)),
      warning = function(condition) {
        warned <<- conditionMessage(condition)
        tryInvokeRestart("muffleWarning")
      }
    )
    found <- suppressWarnings(information_of(fit, shared$penalty))
    if (!all(is.finite(found))) {
      stop("Its AIC is not finite.", call. = FALSE)
    }
    has_effective_df <- inherits(fit, c("gam", "svyglm", "coxph.penal", "survreg.penal")) ||
      found[[1]] != round(found[[1]])
    deviance <- if (inherits(fit, "glm")) stats::deviance(fit)
    list(
      rank = as.double(if (has_effective_df) sum(!is.na(fixed_coefficients(fit))) else found[[1]]),
      df = found[[1]],
      value = found[[2]],
      loss = deviance %||% (found[[2]] - shared$penalty * found[[1]]),
      rows = attempt(stats::nobs(fit)) %||% NA,
      error = NA_character_,
      warning = warned
    )
  }
  failure <- function(error) {
    list(
      rank = NA_real_,
      df = NA,
      value = NA,
      loss = NA,
      rows = NA,
      error = cli::ansi_strip(conditionMessage(error))
    )
  }
  lapply(models, function(labels) attempt(score(labels), failure))
}

# Each move's p-value reaches the engine as the change in deviance that would give it.
pooled_judge <- function(problem) {
  problems <- imputed_problems(problem)
  labels <- problem$design$labels
  known <- list()
  fit_of <- function(terms) {
    key <- model_keys(list(terms))
    known[[key]] <<- known[[key]] %||% pool_fits(problems, labels[terms])
    known[[key]]
  }
  function(models, current, deviance) {
    fits <- lapply(models, fit_of)
    rank <- vapply(fits, function(fit) as.double(fit$model$rank), 1)
    change <- function(i) {
      df <- if (is.null(current)) 0 else rank[[i]] - fit_of(current)$model$rank
      if (df == 0) {
        return(0)
      }
      moved <- c(setdiff(models[[i]], current), setdiff(current, models[[i]]))
      log_p <- pooled_test(if (df > 0) fits[[i]] else fit_of(current), labels[[moved]])
      -sign(df) * stats::qchisq(max(log_p, -1e6), abs(df), lower.tail = FALSE, log.p = TRUE)
    }
    deviances <- deviance + vapply(seq_along(models), change, 1)
    list(
      rank = rank,
      misfit = deviances,
      deviance = deviances,
      df = as.integer(rank),
      loss = vapply(fits, function(fit) fit$model$deviance, 1),
      error = rep(NA_character_, length(models))
    )
  }
}
