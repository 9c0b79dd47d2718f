#' Write a selection as a web page
#'
#' One HTML file for a reviewer who has no R: the data and any lost rows, each stage, the audit, the
#' effects, and any validation. It needs no network, and runs no script. It shows names, levels and
#' totals, so a thin level can reveal its few rows.
#'
#' @inheritParams vs_cv
#' @param selection A [selection][vs_terms].
#' @param file A string: the path to write. An HTML file that is there is replaced.
#' @param validation The result of [vs_cv()], [vs_calibration()], [vs_stability()] or [vs_infer()],
#'   or a list of them.
#' @param title A string.
#' @returns `file`, invisibly.
#' @examplesIf capabilities("png")
#' chosen <- vs_backward(Fertility ~ ., swiss)
#' vs_report(chosen, tempfile(fileext = ".html"), validation = vs_cv(chosen))
#' @export
vs_report <- function(selection, file, ..., validation = NULL, title = "Variable selection") {
  check_no_dots(...)
  check_selection(selection)
  if (missing(file) || !rlang::is_string(file) || !rlang::is_string(title)) {
    fail("argument", "{.arg file} and {.arg title} must each be a string.")
  }
  if (
    !dir.exists(dirname(file)) ||
      dir.exists(file) ||
      (isTRUE(file.size(file) > 0) && !grepl("[.]html?$", file, ignore.case = TRUE))
  ) {
    fail(
      "argument",
      "{.arg file} must be in a folder that exists, and replace nothing but an HTML file."
    )
  }
  validation <- if (is.data.frame(validation)) list(validation) else validation
  if (!all(vapply(validation, inherits, NA, names(validation_titles)))) {
    fail(
      "argument",
      "{.arg validation} must hold results of {.fn vs_cv}, {.fn vs_calibration},
       {.fn vs_stability} or {.fn vs_infer}."
    )
  }
  tags <- htmltools::tags
  page <- htmltools::tagList(
    tags$head(
      tags$title(title),
      tags$meta(name = "viewport", content = "width=device-width, initial-scale=1"),
      htmltools::includeCSS(system.file("report.css", package = "varselr"))
    ),
    tags$h1(title),
    tags$p(class = "model", short_formula(selection, vs_terms(selection), most = Inf)),
    report_data(selection),
    report_stages(selection),
    report_audit(selection),
    report_model(selection),
    report_validation(validation),
    tags$footer(paste0(
      "Written by varselr ",
      utils::packageVersion("varselr"),
      " on ",
      Sys.Date(),
      "."
    ))
  )
  with_context(htmltools::save_html(page, file), "argument", "{.file {file}} cannot be written.")
  invisible(file)
}

validation_titles <- c(
  vs_cv = "Accuracy on other rows",
  vs_comparison = "Comparison",
  vs_calibration = "Calibration",
  vs_stability = "Stability",
  vs_infer = "P-values that allow for the selection"
)

report_section <- function(title, ...) htmltools::tags$section(htmltools::h2(title), ...)

report_table <- function(table, most = 1000) {
  tags <- htmltools::tags
  shown <- Filter(function(column) !all(is.na(column)), utils::head(plain_table(table), most))
  cells <- function(column) {
    text <- if (is.logical(column)) {
      c("no", "yes")[column + 1]
    } else if (is.numeric(column)) {
      vapply(column, format, "", digits = telling_digits(column, 4), big.mark = ",", scientific = 3)
    } else {
      as.character(column)
    }
    lapply(replace(text, is.na(column), ""), tags$td, class = if (is.numeric(column)) "number")
  }
  heading <- function(name, column) {
    tags$th(gsub("_", " ", name), class = if (is.numeric(column)) "number")
  }
  htmltools::div(
    class = "table",
    if (length(shown) > 0) {
      tags$table(
        tags$thead(tags$tr(unname(Map(heading, names(shown), shown)))),
        tags$tbody(do.call(Map, c(list(tags$tr), unname(lapply(shown, cells)))))
      )
    },
    if (nrow(table) > most) {
      tags$p(paste0("The first ", most, " of ", count_of(nrow(table), "row"), "."))
    }
  )
}

report_plot <- function(x, description, height = 440, ...) {
  htmltools::plotTag(
    plot(x, ...),
    description,
    device = grDevices::png,
    width = 760,
    height = height,
    pixelratio = 1.5,
    suppressSize = "xy"
  )
}

report_data <- function(selection) {
  problem <- open_problem(details(selection)$problem)
  rows <- problem$rows
  lost <- length(rows$lost$incomplete) + length(rows$origin$omitted) + sum(rows$summary$incomplete)
  culprits <- c(rows$lost$culprits, rows$summary$culprits)
  others <- if (has_cases(rows)) rows$count - row_count(rows) - length(rows$lost$incomplete) else 0
  facts <- c(
    Data = rows$origin$data_name,
    Model = problem$family$title,
    `Rows used` = count_of(row_count(rows), "row"),
    `Lost to missing values` = paste0(
      count_of(lost, "row"),
      if (length(culprits) > 0) paste0(", in ", toString(culprits))
    ),
    `Left out otherwise` = if (isTRUE(others > 0)) count_of(others, "row"),
    Weights = weights_column(rows),
    Groups = if (!is.null(rows$groups)) count_of(max(rows$groups), "group"),
    Imputations = if (length(rows$imputations) > 0) length(rows$imputations),
    Candidates = count_of(length(problem$terms$members), "term")
  )
  report_section(
    "Data",
    htmltools::tags$dl(unname(Map(
      function(name, fact) list(htmltools::tags$dt(name), htmltools::tags$dd(fact)),
      names(facts),
      facts
    )))
  )
}

report_stages <- function(selection) {
  stages <- details(selection)$stages
  one <- function(stage, number) {
    is_kept <- stage$candidates %in% stage$terms
    reasons <- stage_reasons(stage, is_kept)
    is_last <- number == length(stages)
    list(
      htmltools::h3(paste0(number, ". ", stage_name(stage))),
      htmltools::p(paste0("Kept ", sum(is_kept), " of ", count_of(length(is_kept), "term"), ".")),
      lapply(
        utils::capture.output(print_health(stage[["health"]])),
        htmltools::p,
        class = "warning"
      ),
      if (is_last) {
        list(report_plot(selection, "The last stage"), report_table(selection, 40))
      } else {
        report_table(data.frame(term = stage$candidates, kept = is_kept, reason = reasons)[
          !is.na(reasons),
        ])
      }
    )
  }
  report_section("Stages", unname(Map(one, stages, seq_along(stages))))
}

report_audit <- function(selection) {
  audit <- silently(vs_audit(selection))
  report_section(
    "Audit",
    report_table(audit[
      order(!audit$kept),
      c("term", "kept", "sign", "expected_sign", "stage", "reason")
    ])
  )
}

# A model that has no table of effects may still have coefficients.
report_model <- function(selection) {
  effects <- attempt(silently(vs_effects(selection)))
  caution <- htmltools::p(
    "Intervals and p-values here ignore the selection, so they overstate the evidence."
  )
  if (is.null(effects)) {
    return(attempt(
      report_section("Coefficients", caution, report_table(silently(tidy(selection)))),
      function(error) {
        report_section("Effects", htmltools::p(cli::ansi_strip(conditionMessage(error))))
      }
    ))
  }
  table <- effects[names(effects) != "base"]
  table$members <- if (!is.null(table$members)) {
    replace(table$members, table$members == table$level, NA)
  }
  terms <- utils::head(unique(effects$term), 24)
  across <- if (is.null(effects[["class"]])) 4 else 1
  plot_of <- function(own) {
    report_plot(
      effects,
      paste("Effects of", toString(own)),
      if (length(own) == 2) 340 else 560,
      terms = own
    )
  }
  report_section(
    "Effects",
    htmltools::p(paste0(
      "Each is the ",
      if (details(effects)$has_ratios) "ratio to" else "difference from",
      " the term's level with the most weight, with 95% limits.",
      if (length(effects[["base"]]) > 0) {
        paste0(
          " The base, with every term at that level, is ",
          format(effects$base[[1]], digits = 5),
          "."
        )
      }
    )),
    caution,
    unname(lapply(split(terms, (seq_along(terms) - 1) %/% across), plot_of)),
    report_table(table)
  )
}

report_validation <- function(validation) {
  one <- function(x) {
    info <- details(x)
    title <- validation_titles[[class(x)[[1]]]]
    table <- switch(class(x)[[1]], vs_cv = measures_table(x), vs_comparison = summary(x), x)
    list(
      htmltools::h3(title),
      if (!is.null(info$procedure)) {
        htmltools::p(paste0(
          "Repeated on each of ",
          count_of(info$times, "sample"),
          ": ",
          info$procedure,
          ". It failed on ",
          length(info$failures),
          "."
        ))
      },
      report_table(table),
      report_plot(x, title)
    )
  }
  report_section(
    "Validation",
    if (length(validation) == 0) {
      htmltools::p("None was given.")
    } else {
      unname(lapply(validation, one))
    }
  )
}
