//! Upper tail probabilities on the log scale, where even the strongest effects stay distinct.

use libm::lgamma;

/// `1 / (b0 + a1 / (b1 + a2 / (b2 + ...)))`, by the modified Lentz method.
fn continued_fraction(b0: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x.abs() < 1e-300 { 1e-300 } else { x };
    let mut value = nonzero(b0);
    let (mut upper, mut lower) = (value, 0.0);
    for i in 1..100_000 {
        let (a, b) = term(f64::from(i));
        (upper, lower) = (nonzero(b + a / upper), nonzero(b + a * lower).recip());
        value *= upper * lower;
        if (upper * lower - 1.0).abs() < 1e-15 {
            break;
        }
    }
    value.recip()
}

/// `log P(X > x)` for a chi-squared variable.
pub fn log_chi_squared(x: f64, df: f64) -> f64 {
    let (a, x) = (0.5 * df, 0.5 * x);
    if x <= 0.0 {
        return 0.0;
    }
    let front = a * x.ln() - x - lgamma(a);
    if x > a + 1.0 {
        return front
            + continued_fraction(x + 1.0 - a, |i| (i * (a - i), x + 2.0 * i + 1.0 - a)).ln();
    }
    let terms = std::iter::successors(Some((a.recip(), a)), |&(term, n)| {
        Some((term * x / (n + 1.0), n + 1.0))
    });
    let series: f64 = terms.map(|term| term.0).take_while(|term| term * a > 1e-17).sum();
    (-front.exp() * series).ln_1p()
}

/// `log P(F > f)` for the F test in which `df` more coefficients cut a residual sum of squares by
/// `gain`, to `rss` on `residual_df`.
pub fn log_f(gain: f64, df: f64, rss: f64, residual_df: f64) -> f64 {
    if gain <= 0.0 || residual_df <= 0.0 {
        return 0.0;
    }
    let (a, b, x, y) = (0.5 * residual_df, 0.5 * df, rss / (rss + gain), gain / (rss + gain));
    let front = -a * (gain / rss).ln_1p() + b * y.ln() + lgamma(a + b) - lgamma(a) - lgamma(b);
    // The incomplete beta function, less the front that its two tails share.
    let beta = |a: f64, b: f64, x: f64| {
        let term = |i: f64| {
            let m = (0.5 * i).floor();
            let top = if i == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
            (top * x / ((a + i - 1.0) * (a + i)), 1.0)
        };
        continued_fraction(1.0, term) / a
    };
    if x < (a + 1.0) / (a + b + 2.0) {
        front + beta(a, b, x).ln()
    } else {
        (-front.exp() * beta(b, a, y)).ln_1p()
    }
}
