#' @section Options:
#' * `varselr.threads`: the number of threads. The default is the available cores, up to 8, and
#'   at most 2 where `_R_CHECK_LIMIT_CORES_` is set. `OMP_THREAD_LIMIT` also caps it. Results do
#'   not depend on it.
#' * `varselr.max_memory`: the most bytes that one working matrix or table may take, 4e9 by
#'   default. A larger job is refused before it allocates.
#'
#' @section Conditions:
#' Errors have the class `varselr_error` and one for their kind, such as
#' `varselr_error_argument` or `varselr_error_data`. Warnings (`varselr_warning`) and messages
#' (`varselr_message`) follow the same pattern.
#'
#' @useDynLib varselr, .registration = TRUE
#' @importFrom stats AIC BIC df.residual update
#' @importFrom stats anova logLik confint vcov coef deviance fitted formula nobs predict residuals
#' @importFrom rlang %||%
#' @keywords internal
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment
