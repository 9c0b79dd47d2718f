# Checks that calls in R/ go down the layers only, and that no cycle joins more than three files.
# A file's layer is the first pattern that its name matches.
layers <- c(
  "^(base|extendr|varselr)",
  "^terms",
  "^rows",
  "^blueprint",
  "^family",
  "^engine",
  "^(result|selection)",
  "^input",
  "^(importance|compress)",
  "^stage",
  "^resample",
  "^vs"
)

files <- dir("R")
layer <- vapply(files, function(file) Position(function(own) grepl(own, file), layers), 1L)
code <- lapply(file.path("R", files), parse)
defined <- lapply(code, function(own) {
  vapply(Filter(is.call, own), function(expr) deparse1(expr[[2]]), "")
})
used <- lapply(code, function(own) {
  values <- lapply(Filter(is.call, own), function(expr) as.function(list(expr[[3]])))
  unlist(lapply(values, codetools::findGlobals))
})
calls <- outer(used, defined, Vectorize(function(used, defined) any(used %in% defined)))

upward <- which(calls & outer(layer, layer, `<`), arr.ind = TRUE)
reaches <- calls
for (via in seq_along(files)) {
  reaches <- reaches | outer(reaches[, via], reaches[via, ])
}
cycles <- unique(lapply(seq_along(files), function(i) files[reaches[i, ] & reaches[, i]]))

faults <- c(
  sprintf("%s is in no layer", files[is.na(layer)]),
  sprintf("%s calls up to %s", files[upward[, 1]], files[upward[, 2]]),
  sprintf("A cycle joins %s", vapply(cycles[lengths(cycles) > 3], toString, ""))
)
writeLines(faults)
quit(status = length(faults) > 0)
