//! Which columns a model has.
//!
//! R codes a factor in a term by its contrasts when the rest of the term is contained in an
//! earlier term, and by one dummy per level otherwise. Most terms have the same coding in every
//! model that a search can reach. The others get one set of columns for each coding.

use std::borrow::Cow;
use std::ops::Range;

use super::terms::is_subset;
use super::{Move, Terms, Values};
use crate::linalg::ColumnChange;
use crate::linalg::Summary;
use crate::{Monitor, Result};

pub enum Variable<'a> {
    /// A vector or the columns of a matrix, and perhaps its summary on the rows in use.
    Numeric(Vec<Values<'a>>, Option<Summary>),
    /// Codes count from 1. `contrasts` is column-major; `None` means treatment contrasts.
    Factor { codes: &'a [i32], levels: usize, contrasts: Option<&'a [f64]> },
}

/// A column's nonzero values, by cell.
type Contrast = Vec<(usize, f64)>;

/// Columns that share a product of numeric vectors and a crossing of factors. Each column is the
/// product times a value that depends on the row's cell in the crossing.
#[derive(Debug, Clone)]
pub struct Block<'a> {
    pub term: usize,
    pub numeric: Vec<Values<'a>>,
    pub factors: Vec<(&'a [i32], usize)>,
    pub cells: usize,
    /// That of the numeric product on the rows in use, if the host has it already. On a subset of
    /// those rows it still gives a fair scale.
    pub summary: Option<Summary>,
    pub contrasts: Vec<Contrast>,
}

struct Codings {
    /// Factors that are coded by dummies in every model.
    dummies: Vec<usize>,
    /// Factors that are coded by dummies in some models and by contrasts in others.
    unsettled: Vec<usize>,
    /// Indexed by a bit mask of the unsettled factors that are coded by dummies.
    columns: Vec<Range<usize>>,
}

/// How a model's terms are coded, for a host that names its coefficients or predicts from them.
/// In a term, the earlier factors vary fastest, and then the columns of the earlier matrices.
pub struct Coding {
    /// The columns of each term.
    pub widths: Vec<usize>,
    /// For each variable of each term, whether it has one column for each level.
    pub dummies: Vec<bool>,
}

/// Every column of every reachable model. Column 0 is the constant, whether or not models use it.
pub struct Layout<'a> {
    pub terms: Terms,
    pub intercept: bool,
    blocks: Vec<Block<'a>>,
    /// Each column's block, and its place there.
    columns: Vec<(usize, usize)>,
    codings: Vec<Codings>,
    is_factor: Vec<bool>,
    settled: bool,
    nested: bool,
    /// Where each term's columns begin, and last, where they all end.
    firsts: Vec<usize>,
    /// The numbers of all columns, for lending out as slices.
    numbers: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// `start` is the one model that may lack margins which are candidates.
    pub fn new(
        variables: &[Variable<'a>],
        terms: Terms,
        intercept: bool,
        start: &[usize],
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut layout = Self {
            terms,
            intercept,
            blocks: vec![Block::constant(usize::MAX)],
            columns: vec![(0, 0)],
            codings: Vec::new(),
            is_factor: variables.iter().map(|v| matches!(v, Variable::Factor { .. })).collect(),
            settled: true,
            nested: true,
            firsts: vec![1],
            numbers: Vec::new(),
        };
        let in_start = layout.terms.mask(start);
        for term in 0..layout.terms.count() {
            monitor.check()?;
            let members = layout.terms.variables(term).to_vec();
            let (mut dummies, mut unsettled) = (Vec::new(), Vec::new());
            for &factor in members.iter().filter(|&&v| layout.is_factor[v]) {
                match layout.always_has_margin(term, factor, &in_start) {
                    Some(true) => {}
                    Some(false) => dummies.push(factor),
                    None => unsettled.push(factor),
                }
            }
            // Refuse a huge crossing before building it: even a few rows of it would not fit.
            let size: f64 = members.iter().map(|&v| variables[v].size() as f64).product();
            monitor.reserve(1024.0 * size * (unsettled.len() as f64).exp2())?;
            let columns: Vec<Range<usize>> = (0..1usize << unsettled.len())
                .map(|mask| {
                    let in_mask = |v| {
                        unsettled
                            .iter()
                            .position(|&u| u == v)
                            .is_some_and(|bit| mask >> bit & 1 == 1)
                    };
                    let blocks = members.iter().fold(vec![Block::constant(term)], |blocks, &v| {
                        variables[v].multiply(&blocks, dummies.contains(&v) || in_mask(v))
                    });
                    layout.push(blocks)
                })
                .collect();
            layout.settled &= unsettled.is_empty();
            layout.nested &= unsettled.is_empty()
                || (members.len() == 1 && columns[1].len() == columns[0].len() + 1);
            layout.codings.push(Codings { dummies, unsettled, columns });
            layout.firsts.push(layout.width());
        }
        layout.numbers = (0..layout.width()).collect();
        Ok(layout)
    }

    fn push(&mut self, blocks: Vec<Block<'a>>) -> Range<usize> {
        let first = self.columns.len();
        for block in blocks {
            let index = self.blocks.len();
            self.columns.extend((0..block.contrasts.len()).map(|place| (index, place)));
            self.blocks.push(block);
        }
        first..self.columns.len()
    }

    fn rest(&self, term: usize, factor: usize) -> Vec<usize> {
        self.terms.variables(term).iter().copied().filter(|&v| v != factor).collect()
    }

    /// Whether the rest of `term` precedes it in every model, in none, or (`None`) only in some.
    fn always_has_margin(&self, term: usize, factor: usize, in_start: &[bool]) -> Option<bool> {
        let rest = self.rest(term, factor);
        if rest.is_empty() {
            return self.intercept.then_some(true);
        }
        let covers = |other: usize| is_subset(&rest, self.terms.variables(other));
        let is_required = |margin: usize| in_start[margin] || !in_start[term];
        if self.terms.margins(term).iter().any(|&margin| covers(margin) && is_required(margin)) {
            return Some(true);
        }
        let may_precede =
            |other: usize| other != term && self.terms.variables(other).len() <= rest.len() + 1;
        (!(0..self.terms.count()).any(|other| may_precede(other) && covers(other))).then_some(false)
    }

    /// The columns of each term of `model`.
    pub fn term_columns(&self, model: &[usize]) -> Vec<&[usize]> {
        // With no intercept, the first factor that would get contrasts gets dummies instead.
        let mut has_constant = self.intercept;
        let columns = |(place, &term): (usize, &usize)| {
            let codings = &self.codings[term];
            let mut mask = 0;
            if !self.settled {
                for &factor in self.terms.variables(term).iter().filter(|&&v| self.is_factor[v]) {
                    let rest = self.rest(term, factor);
                    let has_margin = rest.is_empty()
                        || model[..place]
                            .iter()
                            .any(|&t| is_subset(&rest, self.terms.variables(t)));
                    if !has_margin || !has_constant {
                        let bit = codings.unsettled.iter().position(|&v| v == factor);
                        mask |= bit.map_or(0, |bit| 1 << bit);
                    }
                    has_constant |= has_margin;
                }
            }
            &self.numbers[codings.columns[mask].clone()]
        };
        model.iter().enumerate().map(columns).collect()
    }

    /// The columns of `model`, left to right, the intercept included.
    pub fn model_columns(&self, model: &[usize]) -> Vec<usize> {
        let constant = self.intercept.then_some(0);
        constant.into_iter().chain(self.term_columns(model).concat()).collect()
    }

    pub fn coding(&self, model: &[usize]) -> Coding {
        let (mut widths, mut dummies) = (Vec::new(), Vec::new());
        for (&term, columns) in model.iter().zip(self.term_columns(model)) {
            let codings = &self.codings[term];
            let mask = codings.columns.partition_point(|range| range.start < columns[0]);
            let has_dummies = |variable: &usize| {
                let bit = codings.unsettled.iter().position(|other| other == variable);
                codings.dummies.contains(variable) || bit.is_some_and(|bit| mask >> bit & 1 == 1)
            };
            widths.push(columns.len());
            dummies.extend(self.terms.variables(term).iter().map(has_dummies));
        }
        Coding { widths, dummies }
    }

    pub fn change(&self, model: &[usize], step: Move) -> ColumnChange<'_> {
        if self.settled {
            let own = &self.numbers[self.all_columns(step.term())];
            let (own, none) = (Cow::from(own), Cow::from(&[]));
            let (leaving, entering) = if step.is_drop() { (own, none) } else { (none, own) };
            return ColumnChange { leaving, entering };
        }
        self.difference(model, &self.terms.after(model, step))
    }

    fn difference(&self, from: &[usize], to: &[usize]) -> ColumnChange<'_> {
        let (before, after) = (self.model_columns(from), self.model_columns(to));
        let only_in = |these: &[usize], others: &[usize]| {
            let mut shared = vec![false; self.width()];
            others.iter().for_each(|&column| shared[column] = true);
            these.iter().copied().filter(|&column| !shared[column]).collect()
        };
        ColumnChange { leaving: only_in(&before, &after), entering: only_in(&after, &before) }
    }

    /// The codes and levels of a term that is a factor alone, in treatment contrasts, and no margin.
    pub fn plain_factor(&self, term: usize) -> Option<(&'a [i32], usize)> {
        let block = &self.blocks[self.columns[self.firsts[term]].0];
        let is_treatment = block.contrasts.len() + 1 == block.cells
            && block.contrasts.iter().zip(1..).all(|(own, level)| own[..] == [(level, 1.0)]);
        let is_alone =
            self.terms.variables(term).len() == 1 && self.terms.containers(term).is_empty();
        block.factors.first().copied().filter(|_| is_treatment && is_alone)
    }

    /// The same terms, of which `term` has no columns. They must be settled.
    pub fn without_columns(&self, term: usize) -> Self {
        let gone = self.all_columns(term);
        let moved = |column: usize| if column <= gone.start { column } else { column - gone.len() };
        let coding = |own: &Codings| Codings {
            dummies: own.dummies.clone(),
            unsettled: Vec::new(),
            columns: own.columns.iter().map(|range| moved(range.start)..moved(range.end)).collect(),
        };
        let emptied = |block: &Block<'a>| {
            if block.term == term { Block::constant(term) } else { block.clone() }
        };
        Self {
            terms: self.terms.clone(),
            blocks: self.blocks.iter().map(emptied).collect(),
            columns: [&self.columns[..gone.start], &self.columns[gone.end..]].concat(),
            codings: self.codings.iter().map(coding).collect(),
            is_factor: self.is_factor.clone(),
            firsts: self.firsts.iter().copied().map(moved).collect(),
            numbers: (0..self.width() - gone.len()).collect(),
            ..*self
        }
    }

    pub fn has_sparse(&self) -> bool {
        self.blocks.iter().any(Block::is_sparse)
    }

    /// Whether each term has the same columns in every model.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// Whether dropping a term always leaves a model within the span of the one before. Recoding
    /// a main effect keeps to that span, if its contrasts are complete.
    pub fn is_nested(&self) -> bool {
        self.nested
    }

    /// A term's columns under all its codings.
    pub fn all_columns(&self, term: usize) -> Range<usize> {
        self.firsts[term]..self.firsts[term + 1]
    }

    /// The number of columns, the constant included.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn blocks(&self) -> &[Block<'a>] {
        &self.blocks
    }

    /// A column's block, and its place there.
    pub fn locate(&self, column: usize) -> (usize, usize) {
        self.columns[column]
    }

    /// The term of a column other than the constant.
    pub fn term_of(&self, column: usize) -> usize {
        self.blocks[self.columns[column].0].term
    }
}

impl Block<'_> {
    fn constant(term: usize) -> Self {
        Self {
            term,
            numeric: Vec::new(),
            factors: Vec::new(),
            cells: 1,
            summary: None,
            contrasts: vec![vec![(0, 1.0)]],
        }
    }

    pub fn is_sparse(&self) -> bool {
        self.factors.is_empty() && matches!(self.numeric[..], [Values::Sparse(..)])
    }

    /// Whether to work from cell codes. A block of one or two columns is faster expanded.
    pub fn is_coded(&self) -> bool {
        self.contrasts.len() > 2
    }
}

impl<'a> Variable<'a> {
    fn size(&self) -> usize {
        match self {
            Self::Numeric(columns, _) => columns.len(),
            Self::Factor { levels, .. } => *levels,
        }
    }

    /// The interaction of `blocks` with this variable.
    fn multiply(&self, blocks: &[Block<'a>], as_dummies: bool) -> Vec<Block<'a>> {
        match *self {
            Self::Numeric(ref columns, summary) => columns
                .iter()
                .flat_map(|&values| {
                    blocks.iter().cloned().map(move |mut block| {
                        block.summary =
                            summary.filter(|_| columns.len() == 1 && block.numeric.is_empty());
                        block.numeric.push(values);
                        block
                    })
                })
                .collect(),
            Self::Factor { codes, levels, contrasts } => {
                let own: Vec<Contrast> = match contrasts {
                    Some(matrix) if !as_dummies => matrix
                        .chunks(levels)
                        .map(|column| {
                            column.iter().copied().enumerate().filter(|e| e.1 != 0.0).collect()
                        })
                        .collect(),
                    _ => {
                        (usize::from(!as_dummies)..levels).map(|level| vec![(level, 1.0)]).collect()
                    }
                };
                let cross = |old: &Contrast, new: &Contrast| -> Contrast {
                    let pairs = old.iter().flat_map(|a| new.iter().map(move |b| (a, b)));
                    pairs.map(|(a, b)| (a.0 * levels + b.0, a.1 * b.1)).collect()
                };
                let extend = |block: &Block<'a>| Block {
                    term: block.term,
                    numeric: block.numeric.clone(),
                    factors: [&block.factors[..], &[(codes, levels)]].concat(),
                    cells: block.cells * levels,
                    summary: block.summary,
                    contrasts: own
                        .iter()
                        .flat_map(|new| block.contrasts.iter().map(move |old| cross(old, new)))
                        .collect(),
                };
                blocks.iter().map(extend).collect()
            }
        }
    }
}
