//! The range of a vector, and the shift and scale that bring it near 1.

/// What one pass tells of a vector. If a value is missing, `sum` is NaN and the rest mean nothing.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
}

impl Summary {
    pub const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0 };

    pub fn merge(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
        }
    }
}

/// Arithmetic is done on `(value - shift) * scale`, which is at most about 1 in size. The shift
/// keeps the digits of columns such as timestamps. The scale is a power of two, so it is exact.
#[derive(Debug, Clone, Copy)]
pub struct Scaling {
    pub shift: f64,
    pub scale: f64,
}

impl Scaling {
    pub const NONE: Self = Self { shift: 0.0, scale: 1.0 };

    /// `None` if the values are not all finite.
    pub fn of(summary: Summary, count: usize, centre: bool) -> Option<Self> {
        // The sum of finite values may overflow, and then any value in their range will do.
        let mean = if summary.sum.is_finite() { summary.sum / count as f64 } else { summary.min };
        let shift = if centre { mean.max(summary.min).min(summary.max) } else { 0.0 };
        let spread = (summary.max - shift).max(shift - summary.min);
        spread.is_finite().then(|| Self::around(shift, spread))
    }

    pub fn around(shift: f64, spread: f64) -> Self {
        Self { shift, scale: inverse_power_of_two(if spread > 0.0 { spread } else { shift.abs() }) }
    }

    /// What the shift took out of the scaled column, as a multiple of the constant.
    pub fn offset(&self) -> f64 {
        self.shift * self.scale
    }
}

fn inverse_power_of_two(size: f64) -> f64 {
    if size > 0.0 { (-size.log2().ceil().clamp(-1000.0, 1000.0)).exp2() } else { 1.0 }
}
