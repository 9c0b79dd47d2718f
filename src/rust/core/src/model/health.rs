/// What a user should be told about a fit.
#[derive(Debug, Clone, Default)]
pub struct Health {
    pub is_perfect: bool,
    pub nearly_aliased: Vec<usize>,
    pub separating: Vec<usize>,
    pub unconverged: Option<Vec<usize>>,
    /// Some means are at the edge of their range.
    pub is_at_edge: bool,
    pub theta: Option<f64>,
}

impl Health {
    /// Adds what was wrong with the model that a search started from. Complete separation
    /// implicates every term of a model, so the later one names the cause better.
    pub fn with_earlier(mut self, earlier: Self) -> Self {
        if self.separating.is_empty() {
            self.separating = earlier.separating;
        }
        self.is_at_edge |= earlier.is_at_edge;
        self.nearly_aliased.extend(earlier.nearly_aliased);
        self
    }
}
