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
    of_rows = function(design) {
      exposure <- if (sums_offsets && !is.null(design$offset)) exp(design$offset) else 1
      mass <- design$weights * exposure^(2 - (power %||% 2))
      list(
        weights = design$weights,
        mass = mass,
        mean = design$response / exposure,
        squares = 0 * mass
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
      outcome$likelihood <- revise(
        outcome$likelihood,
        pooled = c(summary$pooled, cases = summary$rows),
        has_likelihood = summary$pooled$has_likelihood
      )
      c(outcome, if (sums_offsets) list(offset = rep_len(log(exposure), length(cells$mean))))
    }
  )
}
