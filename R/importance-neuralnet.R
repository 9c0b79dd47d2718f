# What varselr knows of neuralnet.

adapt_neuralnet <- function(object, env) {
  need_package("neuralnet")
  if (is.null(object$weights)) {
    fail(
      "refit",
      "The network did not converge, so it has no weights. Raise its {.arg stepmax} or
       {.arg threshold}."
    )
  }
  best <- which.min(object$result.matrix["error", ])
  # An excluded weight is stored as missing.
  layers <- lapply(object$weights[[best]], function(layer) replace(layer, is.na(layer), 0))
  object$weights <- list(layers)
  if (!is_same(predict(object, object$covariate), object$net.result[[best]], 1e-8)) {
    fail(
      "unsupported",
      "The network's weights do not give its fitted values. Refit it without {.arg exclude}."
    )
  }
  variables <- gsub("^`|`$", "", object$model.list$variables)
  outputs <- object$model.list$response
  # For classes it keeps their names in order of appearance, but its outputs are in sorted order.
  has_classes <- function(x) is_category(x) && identical(unique(as.character(x)), outputs)
  name <- names(Filter(has_classes, as.data.frame(object$data)))[1]
  classes <- if (!is.na(name)) {
    as.character(object$data[[name]])[apply(object$response, 2, which.max)]
  }
  list(
    kind = "network",
    formula = FALSE,
    response = if (!is.na(name)) {
      as.name(name)
    } else if (length(outputs) == 1) {
      str2lang(outputs)
    } else {
      ask(as.call(c(quote(cbind), lapply(outputs, str2lang))))
    },
    variables = variables,
    classes = classes,
    data = as_source(object$data),
    predict = function(data) `colnames<-`(predict(object, data[variables]), classes),
    network = function(data) {
      list(
        layers = lapply(layers, function(layer) layer[-1, , drop = FALSE]),
        term = as_labels(variables),
        inputs = object$covariate
      )
    }
  )
}
