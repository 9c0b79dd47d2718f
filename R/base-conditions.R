# Messages are cli templates. Users' text must enter them as values, never pasted in.

fail <- function(kind, message, ..., env = parent.frame()) {
  class <- c(paste0("varselr_error_", kind), "varselr_error")
  cli::cli_abort(message, ..., class = class, call = entry_call(), .envir = env)
}

warn <- function(kind, message, env = parent.frame()) {
  cli::cli_warn(
    message,
    class = c(paste0("varselr_warning_", kind), "varselr_warning"),
    .envir = env
  )
}

tell <- function(kind, message, env = parent.frame()) {
  tell_text(kind, cli::format_message(message, .envir = env))
}

# For the commonest messages, as cli takes longer to fill a template than many searches do.
tell_text <- function(kind, text) {
  if (!isTRUE(getOption("varselr.quiet"))) {
    rlang::inform(text, class = c(paste0("varselr_message_", kind), "varselr_message"))
  }
}

tell_incomplete <- function(is_complete, units) {
  if (!all(is_complete)) {
    counts <- paste(sum(!is_complete), "of", length(is_complete), units)
    tell_text("missing", paste0("Left out ", counts, ", for missing values."))
  }
}

# For work on parts of the data, whose messages would be noise, and slow to format.
silently <- function(expr) {
  old <- options(varselr.quiet = TRUE)
  on.exit(options(old))
  suppressWarnings(expr)
}

# The innermost call of an exported function.
entry_call <- function() {
  is_entry <- function(call) grepl("^(varselr::)?vs_", deparse(call[[1]], nlines = 1))
  Find(is_entry, sys.calls(), right = TRUE)
}

# Gives an error from users' code or from base R a class, and says what was being done.
with_context <- function(expr, kind, message, env = parent.frame()) {
  withCallingHandlers(expr, error = function(error) {
    if (!inherits(error, "varselr_error") && !is_fatal(error)) {
      fail(kind, message, parent = error, env = env)
    }
  })
}

fatal_messages <- c(
  "cannot allocate",
  "memory exhausted",
  "memory limit",
  "reached elapsed time limit",
  "reached CPU time limit",
  "reached session"
)

# Whether an error says nothing about the data, and so must stop the whole call.
is_fatal <- function(error) {
  if (inherits(error, "varselr_error")) {
    return(inherits(error, c("varselr_error_internal", "varselr_error_too_large")))
  }
  templates <- c(fatal_messages, "cannot allocate vector of size %0.1f Gb")
  starts <- c(fatal_messages, sub(" *%.*", "", gettext(templates, domain = "R")))
  any(vapply(starts, grepl, NA, conditionMessage(error), fixed = TRUE, useBytes = TRUE))
}

# The value of `expr` or, if it fails, of `otherwise(error)`.
attempt <- function(expr, otherwise = function(error) NULL) {
  tryCatch(expr, error = function(error) if (is_fatal(error)) stop(error) else otherwise(error))
}

# Names as a message shows them. A label that is already in backticks keeps its own.
quoted <- function(names) {
  cli::cli_vec(
    ifelse(grepl("^`[^`]*`$", names), names, paste0("`", names, "`")),
    list("vec-trunc" = 10)
  )
}

listed <- function(names) cli::ansi_collapse(quoted(names), trunc = 10)

# A line for a message, if one of `choices` is a likely slip for `name`.
suggestion <- function(name, choices) {
  choices <- readable(as.character(choices))
  distances <- utils::adist(name, choices, ignore.case = TRUE)
  distances[nchar(name) > 2 & startsWith(tolower(choices), tolower(name))] <- 0
  if (min(distances, Inf) <= min((nchar(name) + 2) %/% 3, nchar(name) - 1)) {
    text <- paste0("Did you mean ", quoted(choices[which.min(distances)]), "?")
    c(i = gsub("([{}])", "\\1\\1", text))
  }
}
