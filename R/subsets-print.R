#' @export
print.vs_subsets <- function(x, digits = 5, n = 40, ...) {
  stage <- last_stage(x)
  request <- stage$requests[[1]]
  print_heading(x, paste("Best subsets by", request$name))
  say(criterion_title(
    request,
    details(x)$spec$family,
    stage$scales[[1]],
    stage$arguments$validation
  ))
  cat("\n")
  table <- utils::head(plain_table(x), n)
  # `value` repeats another column unless the criterion has none.
  is_repeat <- vapply(table, identical, NA, table$value) & names(table) != "value"
  is_shown <- !vapply(table, function(column) all(is.na(column)), NA) &
    !(names(table) == "value" & any(is_repeat))
  print_models(table[is_shown], digits)
  if (nrow(x) > n) {
    say("... and ", count_of(nrow(x) - n, "more model"))
  }
  print_subsets_conclusion(x)
}

#' @export
print.vs_best <- function(x, digits = 5, ...) {
  stage <- last_stage(x)
  print_heading(x, "Best models")
  for (i in seq_along(stage$requests)) {
    say(criterion_title(
      stage$requests[[i]],
      details(x)$spec$family,
      stage$scales[[i]],
      stage$arguments$validation
    ))
  }
  cat("\n")
  print_models(plain_table(x), digits)
  print_subsets_conclusion(x)
}

# Puts the models beside their numbers if there is room, and otherwise below them.
print_models <- function(table, digits) {
  numbers <- table[names(table) != "model"]
  width <- function(name) max(nchar(c(name, format(table[[name]], digits = digits)), "width")) + 1
  if (sum(vapply(names(table), width, 1)) < getOption("width")) {
    return(print_table(cbind(numbers, table["model"]), digits))
  }
  print_table(numbers, digits)
  cat("\n")
  keys <- paste0(" ", format(c(names(table)[[1]], table[[1]]), justify = "right"), " ")
  wrap <- function(key, model) {
    strwrap(model, getOption("width"), initial = key, prefix = strrep(" ", nchar(key)))
  }
  writeLines(unlist(Map(wrap, keys, c("model", table$model))))
}

print_subsets_conclusion <- function(x) {
  stage <- last_stage(x)
  cat("\n")
  if (!is.null(stage$gap)) {
    say(gap_note(stage))
  }
  if (any(is.infinite(x[["press"]]))) {
    say(unit_leverage_note)
  }
  print_health(details(x)$fit$health)
  say("Chosen: ", short_formula(x, vs_terms(x), most = Inf))
  invisible(x)
}
