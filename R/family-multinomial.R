# The multinomial logit, with a linear predictor for each class but the first.

describe_multinomial <- function(family = NULL, fit = NULL, env = NULL) {
  is_plain <- !is.null(fit$lev) &&
    fit$decay == 0 &&
    is.null(attr(fit$terms, "offset")) &&
    is.null(fit$call$summ)
  if (identical(family, "multinomial") || is_plain) list(kind = "multinomial")
}

multinomial_family <- function(saved) {
  classes_family(
    saved,
    "multinomial logit",
    fewest = 2,
    probabilities = softmax,
    adopt = function(terms) {
      if (length(terms$offsets) > 0) {
        fail("unsupported", "A multinomial model cannot have an offset.")
      }
      terms
    },
    present = function(values, order, classes) {
      places <- outer(order, length(order) * (seq_along(classes[-1]) - 1), `+`)
      names <- if (length(classes) > 2) {
        outer(names(order), classes[-1], function(name, class) paste0(class, ":", name))
      } else {
        names(order)
      }
      `rownames<-`(values[c(places), , drop = FALSE], c(names))
    },
    arrange = function(values, classes) {
      if (length(classes) == 2) {
        return(values)
      }
      columns <- substring(
        names(values)[seq_len(length(values) / (length(classes) - 1))],
        nchar(classes[[2]]) + 2
      )
      matrix(values, length(classes) - 1, byrow = TRUE, dimnames = list(classes[-1], columns))
    },
    information = function(design) sum(design$weights),
    fitter = function(health) {
      list(
        quote(nnet::multinom),
        model = TRUE,
        trace = FALSE,
        maxit = 2000,
        reltol = 1e-13,
        MaxNWts = 1e6
      )
    },
    remedies = function(tol, find_model) {
      # A network's weights: a bias and then the coefficients, for each class.
      start <- function() {
        found <- find_model()
        columns <- matrix(
          replace(found$coefficients, is.na(found$coefficients), 0),
          ncol = found$each
        )
        list(Wts = c(rbind(0, if (found$each > 1) cbind(0, columns) else columns)))
      }
      list(NULL, start)
    },
    owns_frame = function(fit, frame) {
      columns <- stats::model.matrix(fit$terms, frame, fit$contrasts)
      observed <- fit$fitted.values + fit$residuals
      observed <- if (ncol(observed) == 1) cbind(1 - observed, observed) else observed
      identical(colnames(columns), fit$vcoefnames) &&
        is_same(
          softmax(columns %*% t(rbind(stats::coef(fit))))[, length(fit$lev)],
          fit$fitted.values[, ncol(fit$fitted.values)],
          1e-6
        ) &&
        is_same(stats::model.response(frame), fit$lev[max.col(observed)])
    }
  )
}

softmax <- function(logits) {
  logits <- cbind(0, logits)
  odds <- exp(logits - logits[cbind(seq_len(nrow(logits)), max.col(logits, "first"))])
  odds / rowSums(odds)
}
