//! Measures of predictive accuracy, as weighted means over rows.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measure {
    SquaredError,
    AbsoluteError,
    Deviance,
    /// The share of cases put in the right class.
    Accuracy,
    Precision,
    Recall,
    F1,
    /// The squared error of each case's probability.
    Brier,
    /// The share of pairs of an event and another case that are in order. It is no sum over rows:
    /// see [`crate::ranking`].
    Auc,
}

/// Sums over some scored rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub weight: f64,
    /// The total error or, for a classification, the true positives.
    pub total: f64,
    pub events: f64,
    pub predicted_events: f64,
}

impl Tally {
    pub fn merge(self, other: Self) -> Self {
        Self {
            weight: self.weight + other.weight,
            total: self.total + other.total,
            events: self.events + other.events,
            predicted_events: self.predicted_events + other.predicted_events,
        }
    }
}

impl Measure {
    pub fn is_classification(self) -> bool {
        matches!(self, Self::Precision | Self::Recall | Self::F1)
    }

    /// Whether it runs from 0 to 1, and larger is better.
    pub fn is_score(self) -> bool {
        self.is_classification() || self == Self::Auc
    }

    /// Adds a row. An event is predicted when `mean` exceeds `threshold`.
    #[inline]
    pub fn add(
        self,
        tally: &mut Tally,
        weight: f64,
        y: f64,
        (mean, deviance): (f64, f64),
        threshold: f64,
    ) {
        tally.weight += weight;
        tally.total += weight
            * match self {
                Self::SquaredError => (y - mean).powi(2),
                Self::AbsoluteError => (y - mean).abs(),
                Self::Deviance => deviance,
                Self::Brier => (y - mean).powi(2) + y * (1.0 - y),
                Self::Auc => f64::NAN,
                Self::Accuracy if mean > threshold => y,
                Self::Accuracy => 1.0 - y,
                Self::Precision | Self::Recall | Self::F1 => {
                    let is_predicted = f64::from(mean > threshold);
                    tally.events += weight * y;
                    tally.predicted_events += weight * is_predicted;
                    y * is_predicted
                }
            };
    }

    /// A ratio with nothing to count is 0, and an error that cannot be computed is infinite.
    pub fn value(self, tally: Tally) -> f64 {
        let share = |count: f64| if count > 0.0 { tally.total / count } else { 0.0 };
        match self {
            Self::Precision => share(tally.predicted_events),
            Self::Recall => share(tally.events),
            Self::Auc => share(tally.weight),
            Self::F1 => share(0.5 * (tally.events + tally.predicted_events)),
            _ if tally.total.is_nan() => f64::INFINITY,
            _ => tally.total / tally.weight,
        }
    }

    /// The measure of rows, each a weight, a response, and its mean and deviance.
    pub fn of(self, rows: impl Iterator<Item = (f64, f64, (f64, f64))>, threshold: f64) -> f64 {
        let mut tally = Tally::default();
        rows.for_each(|(weight, y, predicted)| {
            self.add(&mut tally, weight, y, predicted, threshold)
        });
        self.value(tally)
    }

    /// Whether a classification puts every row in one class.
    pub fn is_one_sided(self, tally: Tally) -> bool {
        self.is_classification()
            && (tally.predicted_events == 0.0 || tally.predicted_events == tally.weight)
    }
}
