# How a GLM's rows are summed into cells; `NULL` if its likelihood needs each row.
#
# With a log link and the variance `mu^power`, a row with an offset fits as its rate would with
# another weight, or `mass`. Otherwise the rows of a cell must share their offset.
glm_cells <- function(saved, encode) {
  if (saved$name %in% c("gaussian", "Gamma", "inverse.gaussian")) {
    return(NULL)
  }
  power <- if (saved$distribution == "poisson") 1 else saved[["power"]]
  sums_offsets <- saved$link == "log" && !is.null(power)
  list(
    sums_offsets = sums_offsets,
    # Rows with one count then differ from their cell only by sums over their exposures.
    sums_exposures = sums_offsets && power == 1,
    # MASS's own deviance is right only for whole counts, and not for their means.
    deviances = function(y, mean, mass) {
      theta <- saved[["theta"]]
      if (is.null(theta)) {
        return(family_object(saved)$dev.resids(y, mean, mass))
      }
      2 *
        mass *
        (y * log(ifelse(y > 0, y / mean, 1)) - (y + theta) * log((y + theta) / (mean + theta)))
    },
    of_rows = function(design) {
      exposure <- if (sums_offsets && !is.null(design$offset)) exp(design$offset) else 1
      mass <- design$weights * exposure^(2 - (power %||% 2))
      list(
        weights = design$weights,
        mass = mass,
        mean = design$response / exposure,
        squares = 0 * mass,
        deviance = 0 * mass
      )
    },
    # A cell keeps its rows' weight, on which correlations depend, and gets an offset to match.
    encode = function(summary) {
      cells <- summary$cells
      exposure <- if (sums_offsets && power != 2) {
        (cells$mass / cells$weights)^(1 / (2 - power))
      } else {
        1
      }
      outcome <- encode(cells$mean * exposure, "the response", cells$weights)
      outcome$extras[[2]] <- cells$squares * exposure^(power %||% 0)
      outcome$extras[[3]] <- cells$deviance
      outcome$likelihood <- revise(
        outcome$likelihood,
        pooled = c(summary$pooled, cases = summary$rows, deviance = sum(cells$deviance)),
        has_likelihood = summary$pooled$has_likelihood
      )
      c(outcome, if (sums_offsets) list(offset = rep_len(log(exposure), length(cells$mean))))
    }
  )
}
