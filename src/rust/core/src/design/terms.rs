//! Terms as sets of variables, and the hierarchy among them.

/// One term entering or leaving a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Add(usize),
    Drop(usize),
}

impl Move {
    pub fn term(self) -> usize {
        match self {
            Self::Add(term) | Self::Drop(term) => term,
        }
    }

    pub fn is_drop(self) -> bool {
        matches!(self, Self::Drop(_))
    }
}

/// The candidate terms. A *model* is a list of their indices, sorted by interaction order and
/// then by order of entry, as in a formula.
#[derive(Debug, Clone)]
pub struct Terms {
    variables: Vec<Vec<usize>>,
    margins: Vec<Vec<usize>>,
    containers: Vec<Vec<usize>>,
}

impl Terms {
    /// Each term is given as its variables.
    pub fn new(variables: Vec<Vec<usize>>) -> Self {
        let count = variables.iter().flatten().max().map_or(0, |last| last + 1);
        let mut interactions_of = vec![Vec::new(); count];
        for (term, members) in variables.iter().enumerate().filter(|(_, v)| v.len() > 1) {
            members.iter().for_each(|&variable| interactions_of[variable].push(term));
        }
        let mut margins = vec![Vec::new(); variables.len()];
        let mut containers = margins.clone();
        for (term, members) in variables.iter().enumerate() {
            for &other in &interactions_of[members[0]] {
                if variables[other].len() > members.len() && is_subset(members, &variables[other]) {
                    margins[other].push(term);
                    containers[term].push(other);
                }
            }
        }
        Self { variables, margins, containers }
    }

    pub fn count(&self) -> usize {
        self.variables.len()
    }

    pub fn variables(&self, term: usize) -> &[usize] {
        &self.variables[term]
    }

    /// The candidates that `term` contains.
    pub fn margins(&self, term: usize) -> &[usize] {
        &self.margins[term]
    }

    /// The candidates that contain `term`.
    pub fn containers(&self, term: usize) -> &[usize] {
        &self.containers[term]
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.count()).collect()
    }

    pub fn mask(&self, model: &[usize]) -> Vec<bool> {
        let mut mask = vec![false; self.count()];
        model.iter().for_each(|&term| mask[term] = true);
        mask
    }

    /// The drops that respect the hierarchy, in model order.
    pub fn drops(&self, model: &[usize], fixed: &[usize]) -> Vec<Move> {
        let (present, fixed) = (self.mask(model), self.mask(fixed));
        let is_free =
            |term: usize| !fixed[term] && !self.containers[term].iter().any(|&t| present[t]);
        model.iter().copied().filter(|&term| is_free(term)).map(Move::Drop).collect()
    }

    /// The additions that respect the hierarchy, in candidate order.
    pub fn additions(&self, model: &[usize]) -> Vec<Move> {
        let present = self.mask(model);
        let is_ready =
            |term: usize| !present[term] && self.margins[term].iter().all(|&t| present[t]);
        (0..self.count()).filter(|&term| is_ready(term)).map(Move::Add).collect()
    }

    pub fn after(&self, model: &[usize], step: Move) -> Vec<usize> {
        let mut next = model.to_vec();
        match step {
            Move::Drop(term) => next.retain(|&other| other != term),
            Move::Add(term) => {
                let order = self.variables[term].len();
                next.insert(model.partition_point(|&t| self.variables[t].len() <= order), term);
            }
        }
        next
    }
}

pub(super) fn is_subset(part: &[usize], whole: &[usize]) -> bool {
    part.iter().all(|variable| whole.contains(variable))
}
