# An *adapter* says what a package's model records of itself, as a list of any of:
# * `kind`: "forest", with `forest()` to read it, or "network", with `network(data)`;
# * `find_inputs(data)`, which names the columns of a model that takes them by position;
# * `formula`, or `FALSE` for none; the `response` as an expression, or `guesses` at it that must
#   be checked; the `variables`, the `classes`, the `family`, and the response's training `spread`;
# * its `call` and the `home` of that, and any training `data` and `weights` that it stores;
# * `predict(data)`, on the response's scale;
# * whether it `memorises` its rows, and `has_seen(y)`, which recognises them by their response.
# `model_source()` asks R's generics and insight for what an adapter leaves out.

adapt_model <- function(object, env) {
  adapters <- list(
    ranger = adapt_ranger,
    randomForest = adapt_random_forest,
    multinom = function(...) list(),
    nnet = adapt_nnet,
    nn = adapt_neuralnet,
    train = adapt_caret,
    model_fit = adapt_parsnip,
    workflow = adapt_workflow,
    xgb.Booster = adapt_xgboost,
    gbm = adapt_gbm,
    svm = adapt_svm,
    rpart = function(...) list(memorises = TRUE),
    lda = adapt_discriminant,
    qda = adapt_discriminant,
    naiveBayes = function(object, env) list(variables = names(object$tables)),
    fixest = function(object, env) list(home = object$call_env),
    gam = adapt_gam,
    # Its terms are of a working response.
    glmmPQL = function(object, env) list(formula = insight::find_formula(object)$conditional),
    svyglm = adapt_survey
  )
  known <- intersect(class(object), names(adapters))
  if (length(known) > 0) {
    adapters[[known[[1]]]](object, env)
  } else if (is.list(object) && !is.object(object) && all(vapply(object, is.matrix, NA))) {
    list(kind = "network", formula = FALSE, network = function(data) read_matrices(object, data))
  } else {
    list()
  }
}

adapt_caret <- function(object, env) {
  need_package("caret")
  stored <- object$trainingData
  is_xy <- is.null(object$terms) && ".outcome" %in% names(stored)
  variables <- if (is_xy) setdiff(names(stored), ".outcome")
  list(
    formula = object$terms %||% FALSE,
    variables = variables,
    classes = if (object$modelType == "Classification") as.vector(object$levels),
    spread = if (is_xy && is.numeric(stored$.outcome)) stats::sd(stored$.outcome),
    predict = function(data) predict(object, data[variables %||% names(data)]),
    memorises = !inherits(object$finalModel, "lm"),
    has_seen = function(y) is_same(y, stored$.outcome)
  )
}

# The formula is with the engine's fit if parsnip passed it on, and `..y` stands for no formula.
adapt_parsnip <- function(object, env) {
  need_package("parsnip")
  engine <- adapt_model(object$fit, emptyenv())
  formula <- object$preproc$terms %||% engine$formula %||% recorded_formula(object$fit)
  list(
    formula = if (is.language(formula) && !"..y" %in% all.vars(formula)) formula else FALSE,
    guesses = if (length(object$preproc$y_var) == 1) list(as.name(object$preproc$y_var)),
    variables = object$preproc$x_var,
    classes = object$lvl,
    family = ask(stats::family(object$fit)),
    spread = engine$spread,
    predict = function(data) predict(object, data),
    memorises = engine$memorises,
    has_seen = engine$has_seen
  )
}

# A recipe may transform the outcome under its own name, so that name is only a guess.
adapt_workflow <- function(object, env) {
  need_package("workflows")
  blueprint <- object$pre$mold$blueprint
  outcome <- object$pre$mold$outcomes[[1]]
  utils::modifyList(
    adapt_parsnip(object$fit$fit, env),
    list(
      formula = FALSE,
      response = blueprint[["formula"]][[2]],
      variables = names(blueprint$ptypes$predictors),
      spread = if (is.numeric(outcome)) stats::sd(outcome),
      predict = function(data) predict(object, data),
      has_seen = function(y) is_same(y, outcome)
    )
  ) |>
    replace("guesses", list(lapply(names(blueprint$ptypes$outcomes), as.name)))
}

adapt_xgboost <- function(object, env) {
  need_package("xgboost")
  variables <- stats::variable.names(object)
  as_input <- if (inherits(object, "xgboost")) identity else as.matrix
  list(
    formula = FALSE,
    variables = variables,
    classes = attr(object, "metadata")$y_levels,
    predict = function(data) predict(object, as_input(data[variables %||% names(data)])),
    memorises = TRUE,
    has_seen = function(y) is_same(y, eval(attr(object, "call")$y, env))
  )
}

adapt_gbm <- function(object, env) {
  need_package("gbm")
  list(
    formula = object$Terms %||% FALSE,
    variables = if (is.null(object$Terms)) object$var.names,
    # It announces its number of trees, and warns that it leaves out the offset, on every call.
    predict = function(data) {
      inputs <- if (is.null(object$Terms)) data[object$var.names] else data
      drop(suppressWarnings(suppressMessages(predict(object, inputs, type = "response"))))
    },
    memorises = TRUE
  )
}

# Its `predict()` drops a row for a missing value in any column, used or not.
adapt_svm <- function(object, env) {
  need_package("e1071")
  used <- if (is.null(object$terms)) colnames(object$SV) else all.vars(object$terms[[3]])
  list(
    formula = object$terms %||% FALSE,
    variables = if (is.null(object$terms)) used,
    predict = function(data) predict(object, data[intersect(used, names(data))]),
    memorises = TRUE
  )
}

adapt_discriminant <- function(object, env) {
  need_package("MASS")
  variables <- if (is.null(object$terms)) colnames(object$means)
  list(
    variables = variables,
    predict = function(data) predict(object, data[variables %||% names(data)])$class
  )
}

# mgcv's `nb()` and `tw()` hold the parameter that they estimated.
adapt_gam <- function(object, env) {
  own <- object$family
  family <- if (is.null(own$getTheta)) {
    own
  } else if (startsWith(own$family, "Negative Binomial")) {
    MASS::negative.binomial(own$getTheta(TRUE), own$link)
  } else if (startsWith(own$family, "Tweedie") && own$link == "log") {
    ask(statmod::tweedie(own$getTheta(TRUE), 0))
  }
  list(family = family)
}

adapt_survey <- function(object, env) {
  need_package("survey")
  list(data = object$survey.design$variables, weights = stats::weights(object$survey.design))
}
