# A variable cut into fine bins, among which the engine chooses its shape.
#
# A *candidate* has each row's bin in `codes`, the number of `bins`, whether the last `has_missing`
# values, and its `form`. `write(shape)` gives the `call` for the engine's choice, its `form` in
# words, its `price`, and any constants for the `scope`.

# What the exact fit must still gain for each band, and for the search among cuts.
band_price <- 6

# `own_gaps(is_gap)` says whether the missing values are enough to stand alone.
new_candidate <- function(column, expr, form, sign, exposures, own_gaps) {
  is_gap <- if (anyNA(levels(column))) is.na(as.character(column)) else is.na(column)
  has_missing <- any(is_gap) && own_gaps(is_gap)
  if (all(is_gap)) {
    return(NULL)
  }
  candidate <- if (is.factor(column)) {
    level_bins(column, is_gap, has_missing, expr, is.ordered(column) || sign != 0, exposures)
  } else if (form == "bands") {
    band_bins(column, is_gap, has_missing, expr)
  } else {
    curve_bins(as.double(column), is_gap, has_missing, expr, form == "filled")
  }
  candidate$bins <- candidate$bins + has_missing
  candidate$codes[is_gap & has_missing] <- candidate$bins
  if (candidate$bins > 1) c(candidate, list(has_missing = has_missing, sign = sign))
}

heaviest <- function(groups, exposures) {
  totals <- rowsum(exposures, groups)
  as.integer(rownames(totals)[[which.max(totals)]])
}

# A few missing values are one more level or, if the levels have an order, join the heaviest.
level_bins <- function(column, is_gap, has_missing, expr, is_ordered, exposures) {
  used <- which(tabulate(unclass(column)[!is_gap], nlevels(column)) > 0)
  levels <- levels(column)[used]
  codes <- match(seq_len(nlevels(column)), used)[unclass(column)]
  is_level <- any(is_gap) && !has_missing && !is_ordered
  if (any(is_gap)) {
    codes[is_gap] <- if (is_level) {
      length(levels) + 1L
    } else {
      heaviest(codes[!is_gap], exposures[!is_gap])
    }
  }
  write <- function(shape) {
    groups <- unname(split(c(levels, if (is_level) NA), shape$groups))
    if (is_ordered) {
      names(groups) <- vapply(
        groups,
        function(own) paste(unique(own[c(1, length(own))]), collapse = " to "),
        ""
      )
    } else if (length(levels) <= 12) {
      groups <- groups[order(vapply(groups, function(own) match(own[[1]], levels), 1L))]
    }
    owner <- rep(seq_along(groups), lengths(groups))[match(c(levels, NA), unlist(groups))]
    other <- heaviest(owner[seq_along(levels)], shape$shares[seq_along(levels)])
    # A lone `NA_character_` would be written in two ways by R's own fitters.
    groups <- lapply(c(groups, if (has_missing) list(NA)), function(own) {
      if (all(is.na(own))) NA else own
    })
    # A long list has a name, so that the formula stays readable.
    name <- if (length(levels) > 12) make.names(paste0(deparse1(expr), "_groups"))
    list(
      call = call(
        "vs_groups",
        expr,
        if (is.null(name)) groups else as.name(name),
        other = as.double(other)
      ),
      scope = if (!is.null(name)) `names<-`(list(groups), name),
      form = if (is_ordered) "bands" else "groups",
      price = (if (is_ordered) band_price else band_price / 2) * (length(groups) - 1)
    )
  }
  list(
    codes = codes,
    bins = length(levels) + is_level,
    form = if (is_ordered) "bands" else "groups",
    write = write
  )
}

band_bins <- function(column, is_gap, has_missing, expr) {
  x <- as.double(column)
  # Most rating factors have few values, which are quicker to count than to sort.
  values <- sort.int(unique(x), method = "radix")
  places <- match(x, values)
  counts <- tabulate(places, length(values))
  known <- rep.int(values, counts)
  is_date <- inherits(column, c("Date", "POSIXct"))
  cuts <- if (is_date && known[[1]] < known[[length(known)]]) {
    as.double(pretty(range(column, na.rm = TRUE), 50))
  } else {
    round_cuts(known, 64, list(values = values, lengths = counts))
  }
  cuts <- occupied_cuts(cuts, values)
  codes <- (findInterval(values, cuts) + 1L)[places]
  codes[is_gap] <- findInterval(known[[ceiling(length(known) / 2)]], cuts) + 1L
  gap_bin <- codes[is_gap][1]

  write <- function(shape) {
    breaks <- cuts[diff(shape$groups) > 0]
    missing <- if (has_missing) {
      "own"
    } else {
      as.double(
        if (is.na(gap_bin)) {
          heaviest(shape$groups, shape$shares[seq_along(shape$groups)])
        } else {
          shape$groups[[gap_bin]]
        }
      )
    }
    list(
      call = call("vs_bands", expr, written_breaks(breaks, column), missing = missing),
      form = "bands",
      price = band_price * (length(breaks) + has_missing + (length(breaks) > 0 && length(cuts) > 1))
    )
  }
  list(codes = codes, bins = length(cuts) + 1L, form = "bands", write = write)
}

written_breaks <- function(breaks, column) {
  if (length(breaks) == 0) {
    NULL
  } else if (inherits(column, "Date")) {
    call("as.Date", format(.Date(breaks)))
  } else if (inherits(column, "POSIXct")) {
    zone <- c(setdiff(attr(column, "tzone"), ""), "UTC")[[1]]
    call("as.POSIXct", format(.POSIXct(breaks, zone)), tz = zone)
  } else {
    breaks
  }
}

# About `count` round numbers that part `sorted` values evenly, and set any common value apart.
round_cuts <- function(sorted, count, runs = rle(sorted)) {
  values <- runs$values
  edges <- unique(sorted[round(seq(1, length(sorted), length.out = count + 1))])
  common <- which(
    runs$lengths >= length(sorted) / count &
      (runs$lengths > 1 | length(values) <= count) |
      length(values) <= count
  )
  gaps <- setdiff(c(common - 1, common), c(0, length(values)))
  sort(unique(roundest(c(utils::head(edges, -1), values[gaps]), c(edges[-1], values[gaps + 1]))))
}

# The number with the fewest digits that is over each `lower` and at most its `upper`.
roundest <- function(lower, upper) {
  top <- 10^(ceiling(log10(pmax(abs(lower), abs(upper)))) + 1)
  left <- seq_along(upper)
  for (fraction in outer(c(1, 0.5), 10^-(0:14))) {
    unit <- top[left] * fraction
    own <- signif(floor(signif(upper[left] / unit, 15)) * unit, 15)
    fits <- own > lower[left] & own <= upper[left] & !is.na(own)
    upper[left[fits]] <- own[fits]
    left <- left[!fits]
    if (length(left) == 0) {
      break
    }
  }
  upper
}

# Of the cuts that part the same values, the last.
occupied_cuts <- function(cuts, sorted) {
  below <- findInterval(cuts, sorted, left.open = TRUE)
  cuts[below > 0 & below < length(sorted) & !duplicated(below, fromLast = TRUE)]
}

polynomial_powers <- c(-2, -1, -0.5, 0, 0.5, 1, 2, 3)

curve_bins <- function(x, is_gap, has_missing, expr, is_filled) {
  known <- sort.int(x[!is_gap], method = "radix")
  fill <- known[[ceiling(length(known) / 2)]]
  values <- unique(known)
  starts <- if (length(values) > 400) {
    unique(c(
      known[round(seq(1, length(known), length.out = 380))],
      utils::head(values, 10),
      utils::tail(values, 10)
    ))
  } else {
    values
  }
  x[is_gap] <- fill
  codes <- findInterval(x, sort(starts))
  centres <- c(rowsum(x, codes)) / tabulate(codes)
  curves <- if (length(values) > 1) curve_choices(known, values) else list()
  # The engine's cross-products need centred columns.
  basis <- function(curve) {
    own <- curve$arguments
    columns <- if (is.null(own$knots)) {
      power_columns((centres + (own$shift %||% 0)) / (own$scale %||% 1), own$powers %||% 1)
    } else {
      spline_columns(centres, own$knots)
    }
    columns <- columns - rep(colMeans(columns), each = nrow(columns))
    cbind(1, columns / max(abs(columns)))
  }
  write <- function(shape) {
    if (length(shape$groups) > 0) {
      return(list(
        call = call("vs_bands", expr, NULL, missing = "own"),
        form = "bands",
        price = band_price
      ))
    }
    curve <- curves[[shape$curve]]
    gaps <- if (any(is_gap) || is_filled || curve$form != "line") {
      c(list(fill = fill), if (has_missing) list(missing = TRUE))
    }
    arguments <- c(curve$arguments, gaps)
    list(
      call = if (length(arguments) > 0) as.call(c(quote(vs_curve), expr, arguments)) else expr,
      form = curve$form,
      price = curve$price
    )
  }
  list(
    codes = codes,
    bins = length(centres),
    form = "curves",
    bases = lapply(curves, basis),
    prices = vapply(curves, `[[`, 1, "price"),
    write = write
  )
}

# A line must pass at about 0.5%, and each richer curve must beat it as it would by chance at about
# 2%.
curve_choices <- function(known, values) {
  choice <- function(form, price, ...) list(form = form, price = 7.9 + price, arguments = list(...))
  ends <- range(values)
  shift <- if (ends[[1]] > 0) 0 else signif(max(min(diff(values)), diff(ends) / 50), 1) - ends[[1]]
  scale <- 10^floor(log10(ends[[2]] + shift))
  polynomial <- function(powers) {
    own <- choice(
      "polynomial",
      c(5, 10)[[length(powers)]],
      powers = powers,
      shift = shift,
      scale = scale,
      range = ends
    )
    revise(own, arguments = own$arguments[c(TRUE, shift != 0, scale != 1, TRUE)])
  }
  spline <- function(df) {
    knots <- unique(signif(
      known[ceiling(length(known) * seq(0.05, 0.95, length.out = df + 1))],
      3 + ceiling(log10(max(abs(ends)) / diff(ends)))
    ))
    if (length(knots) == df + 1 && length(values) > 2 * df) {
      choice("spline", 4 + 3 * df, knots = knots)
    }
  }
  pairs <- which(upper.tri(diag(8), diag = TRUE), arr.ind = TRUE)
  c(
    list(choice("line", 0)),
    if (length(values) > 2) lapply(setdiff(polynomial_powers, 1), polynomial),
    if (length(values) > 4) {
      apply(pairs, 1, function(pair) polynomial(polynomial_powers[pair]), simplify = FALSE)
    },
    Filter(length, lapply(c(3, 4, 6, 9), spline))
  )
}
