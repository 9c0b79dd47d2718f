#' Formulas, data and families
#'
#' Every varselr function takes a model as [lm()] and [glm()] do. The formula lists the candidates.
#'
#' @section Terms:
#' Terms move whole: a factor, `poly()`, a spline or a matrix is one term. An interaction needs
#' those of its margins that are candidates. Terms are named by their labels, and `a:b` is the same
#' term as `b:a`. Each model is scored with the factor coding that its own formula gives.
#'
#' `get(name)` is the variable that it names. `a | b` is refused as a random effect. Durations and
#' date-times keep their units and time zone on new rows, `integer64` columns are numbers, and
#' SPSS's codes for missing values are missing.
#'
#' A constant, or a factor with one level, is set aside with a message. A factor with a level for
#' nearly every row is an error.
#'
#' @section Rows:
#' Rows are fixed once, over all the candidates that are not excluded, so that every model is
#' scored on the same data. One message counts the rows lost to missing values. A row with zero
#' weight is a deleted row. Infinite values are an error.
#'
#' @section Missing values:
#' To keep the rows with gaps, use [vs_shape()], or give a stepwise search the `mids` object of
#' [mice::mice()] as `data`. It then chooses one model for all the imputations, with
#' `criterion = "p"` on the pooled Wald test that [mice::D1()] makes. Estimates are pooled by
#' Rubin's rules, and [vs_model()] gives what [mice::pool()] takes. Imputed values have seen every
#' row, so [vs_cv()] and [vs_infer()] refuse such a selection.
#'
#' @section Rank:
#' Going left to right, a column is aliased when what remains of it is under `tol` times its
#' *centred* norm, or is within the rounding of the stored values. So a timestamp keeps its slope.
#' A term's degrees of freedom are the change in rank that it makes.
#'
#' @section Families:
#' `gaussian`, `binomial`, `poisson`, `Gamma`, `inverse.gaussian`, `quasibinomial`,
#' `quasipoisson`, `MASS::negative.binomial()` and `statmod::tweedie()`, with the logit, probit,
#' cauchit, cloglog, log and power links (identity, inverse, square root and so on). Any other is
#' an error. A binomial response may be 0/1, logical, a factor, a proportion with the trials as
#' `weights`, or `cbind(successes, failures)`.
#'
#' For a `MASS::glm.nb()` fit, theta is held while a round's candidates are scored, and
#' re-estimated after each move.
#'
#' Every fit descends to its least deviance, or to the limit of that under separation. Separation,
#' means at the edge of the family's range, or a fit that does not converge gives one warning. A
#' few links can have several minima (cauchit; identity for Gamma; log for Gaussian or inverse
#' Gaussian). Up to 500 rows, scattered starts look for the lowest, with no guarantee.
#'
#' @section Cox, ordinal and multinomial models:
#' | `family` | Response | R's own fit | `n` in BIC |
#' |---|---|---|---|
#' | `"cox"` | `Surv(time, event)` or `Surv(start, stop, event)` | [survival::coxph()] | Events |
#' | `"ordinal"` | A factor of three or more classes, in order | [MASS::polr()] | Total weight |
#' | `"multinomial"` | A factor | [nnet::multinom()] | Total weight |
#'
#' A `Surv()` response needs no `family`. Criteria equal [extractAIC()], and the `deviance` is -2
#' times the log likelihood. `strata()` stays in every model. As in `coxph()`, weights that are not
#' whole give robust standard errors. A multinomial term moves whole across all classes, and that
#' model takes no offset. Of the criteria of accuracy, these models have `"deviance"`.
#'
#' @section Any other fit:
#' [vs_step()] and the stepwise searches take any fit that has a call, a formula and an AIC, such as
#' those of `lmer()`, `lme()`, `survreg()`, `gam()`, `feols()` and `svyglm()`. R refits each
#' candidate, on the workers of any [future::plan()], and the criterion is `"AIC"`, `"BIC"` or
#' `"p"`.
#'
#' Random effects, absorbed effects and strata stay in. REML fits are compared by maximum
#' likelihood, and [vs_model()] refits as you did. A candidate that fails is never moved: a warning,
#' the printed path and [vs_candidates()] say why. The selection's methods answer from its fit.
#'
#' @section Overdispersed counts:
#' A Poisson or binomial search looks at its chosen model's Pearson dispersion. If that is over 1.5
#' with p under 0.0001, AIC would let noise in. With at least 200 residual rows, the default
#' criteria and `"p"` then allow for the dispersion, as a quasi family does, and say so. A criterion
#' that you name is kept, with a message.
#'
#' @param formula A formula; a fitted model, which supplies its terms, rows,
#'   weights, offset and family; a selection, which supplies its chosen terms; or the result
#'   of [vs_compress()].
#' @param data A data frame, or a matrix with column names, which may be a sparse one from the
#'   Matrix package. Variables that it lacks come from the formula's environment.
#' @param ... Must be empty. Every later argument is named in full.
#' @param family A family, a family function or its name, as in [glm()]; or `"cox"`, `"ordinal"` or
#'   `"multinomial"`. `NULL` is least squares.
#' @param ties For a Cox model, `"efron"`, which is the default, or `"breslow"`.
#' @param group A column's name as a string, or a value for each row. The rows of a group, such as a
#'   customer or patient, stay together in all folds and later resampling. `.` leaves the column
#'   out.
#' @param weights,offset Numeric vectors, looked up in `data` as in [lm()].
#' @param subset The rows to use, as in [lm()].
#' @param na.action `na.omit`, `na.exclude` or `na.fail`. By default, the option `na.action`.
#' @param contrasts A named list, as in [lm()].
#' @param tol The rank tolerance: a number, by default 1e-7 for least squares and 1e-11 for a GLM.
#' @name varselr-models
NULL
