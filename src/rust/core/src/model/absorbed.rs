//! Least squares with one factor of very many levels, in time that is linear in their number.
//!
//! A factor's columns are orthogonal, so a model that has it is a regression of deviations from its
//! levels' means. The other columns are fitted both ways, and the factor only switches between them.

use super::{AnyModel, Coefficients, Estimate, Factored, Fit, Health, LeastSquares, Model, Need};
use crate::Result;
use crate::collinearity::{Inflation, dependencies, inflation};
use crate::design::{Layout, LevelMeans, Move};
use crate::linalg::Basis;
use crate::linalg::vector::axpy;
use crate::regression::Regression;

/// The other columns' regression within levels, and what leads back to the whole model.
pub struct Absorption<'a> {
    /// It has every column.
    pub layout: &'a Layout<'a>,
    pub term: usize,
    pub(super) means: &'a LevelMeans,
    /// Those of the scaled response.
    response_means: Vec<f64>,
    pub(super) within: Factored<'a>,
}

impl Absorption<'_> {
    /// The factor of at least `fewest` levels that is worth absorbing, if there is one. The other
    /// columns are then read in full.
    pub fn choose(layout: &Layout, rows: usize, fewest: f64) -> Option<usize> {
        let term =
            layout.terms.all().into_iter().max_by_key(|&term| layout.all_columns(term).len())?;
        let levels = layout.all_columns(term).len() as f64;
        let others = layout.width() as f64 - levels;
        let pays = levels >= fewest && levels.powi(3) > rows as f64 * others * others;
        (pays && layout.intercept && layout.is_settled() && layout.plain_factor(term).is_some())
            .then_some(term)
    }

    /// `without` is the regression on all the columns of `layout` but those of `term`.
    pub fn with<T>(
        layout: &Layout,
        term: usize,
        without: &Factored,
        job: impl FnOnce(&Absorption) -> Result<T>,
    ) -> Result<T> {
        let Regression { design, weights, .. } = *without.problem;
        let (all_codes, levels) = layout.plain_factor(term).expect("the term is a factor");
        let mut codes = vec![0; design.count()];
        design.rows.gather(all_codes, 0..design.count(), &mut codes, |level, code| {
            *level = code as u32 - 1
        });
        let means = &LevelMeans::new(design, (codes, levels), weights, without.monitor)?;
        without.within(means, |within, response_means| {
            job(&Absorption { layout, term, means, response_means, within })
        })
    }

    /// The rank that the factor adds to an intercept.
    pub(super) fn gain(&self) -> usize {
        self.means.weights.iter().filter(|&&weight| weight > 0.0).count() - 1
    }

    /// That of a model which has the factor.
    pub fn rank(&self, terms: &[usize]) -> Result<usize> {
        Ok(self.within.model(terms)?.basis.rank() + self.gain())
    }

    /// The variance inflation of every term. `without` has all but the factor.
    pub fn inflations(&self, without: &LeastSquares) -> Result<(Vec<Inflation>, Vec<Vec<usize>>)> {
        let (others, terms) = (without.problem.design.layout, without.terms());
        let (plain, within) = (&without.basis, &self.within.model(terms)?.basis);
        let mut found = inflation(others, [plain, within], terms, self.within.monitor)?;
        let log_size = |basis: &Basis| -> f64 {
            basis
                .independent()
                .iter()
                .enumerate()
                .map(|(i, &j)| basis.column(j)[i].powi(2).ln())
                .sum()
        };
        let is_entangled = within.rank() < plain.rank();
        let log_vif = if is_entangled {
            f64::INFINITY
        } else {
            (log_size(plain) - log_size(within)).max(0.0)
        };
        found[self.term] = Inflation { df: self.gain(), log_vif };
        let term_of = |column| others.term_of(column);
        let (mut sets, own) = (dependencies(within, term_of), dependencies(plain, term_of));
        sets.iter_mut().filter(|set| !own.contains(set)).for_each(|set| set.push(self.term));
        Ok((found, sets))
    }

    /// The number that one of the other columns has among them all.
    fn whole_column(&self, column: usize) -> usize {
        let own = self.layout.all_columns(self.term);
        if column < own.start { column } else { column + own.len() }
    }

    /// Coefficients on every column: `values` on the others, and those that give each level the mean
    /// in `effects`.
    fn spread(&self, columns: &[usize], values: &[f64], mut effects: Vec<f64>) -> Vec<f64> {
        let mut all = vec![0.0; self.layout.width()];
        for (&column, &value) in columns.iter().zip(values).filter(|pair| *pair.0 != 0) {
            all[self.whole_column(column)] = value;
            axpy(-value, &self.means.columns[column], &mut effects);
        }
        all[0] = effects[0];
        self.layout
            .all_columns(self.term)
            .zip(&effects[1..])
            .for_each(|(j, effect)| all[j] = effect - effects[0]);
        all
    }
}

#[derive(Clone)]
pub struct Absorbed<'a> {
    absorption: &'a Absorption<'a>,
    within: LeastSquares<'a>,
    without: LeastSquares<'a>,
    gain: usize,
}

/// Combinations of columns that are zero, each with the one column that it makes aliased.
type Relations = Vec<(usize, Vec<f64>)>;

fn eliminate(relations: &Relations, vector: &mut [f64]) {
    for (pivot, relation) in relations {
        axpy(-vector[*pivot] / relation[*pivot], relation, vector);
    }
}

impl<'a> Absorbed<'a> {
    pub fn new(absorption: &'a Absorption<'a>, without: LeastSquares<'a>) -> Result<Self> {
        let within = absorption.within.model(without.terms())?.reporting_as(&without);
        Ok(Self { absorption, within, without, gain: absorption.gain() })
    }

    fn has_factor(&self) -> bool {
        self.terms().contains(&self.absorption.term)
    }

    fn with_levels(&self, within: Fit) -> Fit {
        let fit = self.within.suppose(within.rank + self.gain, within.deviance);
        let measure = if within.measure.is_nan() { fit.measure } else { within.measure };
        Fit { measure, unscored: within.unscored, ..fit }
    }

    /// The independent columns as `lm()` takes them, left to right, and the relations that move
    /// coefficients onto them.
    fn independent(&self) -> (Vec<usize>, Relations) {
        let (absorption, basis) = (self.absorption, &self.within.basis);
        let (layout, weights) = (absorption.layout, &absorption.means.weights);
        let mut sizes = vec![0.0; layout.width()];
        (0..basis.response())
            .for_each(|j| sizes[absorption.whole_column(j)] = basis.norm(j).max(1e-300));
        layout
            .all_columns(absorption.term)
            .zip(&weights[1..])
            .for_each(|(j, weight)| sizes[j] = weight.sqrt());
        let mut columns = layout.model_columns(self.terms());
        columns.retain(|&j| sizes[j] > 0.0);

        let of_aliased = |&column: &usize| {
            let values = [basis.solve(basis.column(column)), vec![-1.0]].concat();
            absorption.spread(
                &[basis.independent(), &[column]].concat(),
                &values,
                vec![0.0; weights.len()],
            )
        };
        let of_empty_reference = (weights[0] == 0.0).then(|| {
            absorption.spread(
                &[],
                &[],
                (0..weights.len()).map(|level| f64::from(level == 0)).collect(),
            )
        });
        let mut relations = Relations::new();
        for mut relation in basis.aliased().iter().map(of_aliased).chain(of_empty_reference) {
            let size = |relation: &[f64], j: usize| relation[j].abs() * sizes[j];
            let least = 1e-7 * columns.iter().map(|&j| size(&relation, j)).fold(0.0, f64::max);
            eliminate(&relations, &mut relation);
            if let Some(place) = columns.iter().rposition(|&j| size(&relation, j) > least) {
                relations.push((columns.remove(place), relation));
            }
        }
        (columns, relations)
    }
}

impl Model for Absorbed<'_> {
    fn duplicate<'s>(&self) -> AnyModel<'s>
    where
        Self: 's,
    {
        Box::new(self.clone())
    }

    fn terms(&self) -> &[usize] {
        self.without.terms()
    }

    fn fit(&self) -> Fit {
        if self.has_factor() { self.with_levels(self.within.fit()) } else { self.without.fit() }
    }

    fn suppose(&self, rank: usize, deviance: f64) -> Fit {
        self.without.suppose(rank, deviance)
    }

    fn noise(&self) -> f64 {
        self.without.noise()
    }

    fn survey(&mut self, moves: &[Move]) -> Result<Vec<Estimate>> {
        moves.iter().map(|&step| Ok(Estimate { fit: self.settle(step)?, exact: true })).collect()
    }

    fn settle(&self, step: Move) -> Result<Fit> {
        Ok(match (step.term() == self.absorption.term, self.has_factor()) {
            (true, true) => self.without.fit(),
            (true, false) => self.with_levels(self.within.fit()),
            (false, true) => self.with_levels(self.within.settle(step)?),
            (false, false) => self.without.settle(step)?,
        })
    }

    fn make(&mut self, step: Move) -> Result<()> {
        self.within.make(step)?;
        self.without.make(step)
    }

    fn health(&self) -> Result<Health> {
        if self.has_factor() { self.within.health() } else { self.without.health() }
    }

    fn final_coefficients(&self) -> Result<Option<Coefficients>> {
        let (absorption, scaling) = (self.absorption, self.without.problem.scaling);
        if !self.has_factor() {
            let basis = &self.without.basis;
            let columns = basis.independent().iter().map(|&j| absorption.whole_column(j)).collect();
            return Ok(Some(Coefficients::single(columns, basis.coefficients(), scaling)));
        }
        let (basis, (columns, relations)) = (&self.within.basis, self.independent());
        let mut all = absorption.spread(
            basis.independent(),
            &basis.coefficients(),
            absorption.response_means.clone(),
        );
        eliminate(&relations, &mut all);
        let values = columns.iter().map(|&j| all[j]).collect();
        Ok(Some(Coefficients::single(columns, values, scaling)))
    }

    fn covariance_root(&self, take: &mut dyn FnMut(&[usize], Vec<f64>)) -> Result<()> {
        let absorption = self.absorption;
        let roots =
            |basis: &'_ Basis| Vec::from_iter((0..basis.rank()).map(|j| basis.inverse_column(j)));
        if !self.has_factor() {
            let basis = &self.without.basis;
            let columns =
                Vec::from_iter(basis.independent().iter().map(|&j| absorption.whole_column(j)));
            roots(basis).into_iter().for_each(|root| take(&columns, root));
            return Ok(());
        }
        let (basis, (columns, relations)) = (&self.within.basis, self.independent());
        let weights = &absorption.means.weights;
        let none = || vec![0.0; weights.len()];
        let of_slopes = roots(basis)
            .into_iter()
            .map(|root| absorption.spread(basis.independent(), &root, none()));
        let of_means = (0..weights.len()).filter(|&level| weights[level] > 0.0).map(|level| {
            let mut effects = none();
            effects[level] = weights[level].sqrt().recip();
            absorption.spread(&[], &[], effects)
        });
        for mut all in of_slopes.chain(of_means) {
            self.absorption.within.monitor.check()?;
            eliminate(&relations, &mut all);
            take(&columns, columns.iter().map(|&j| all[j]).collect());
        }
        Ok(())
    }

    fn expect(&mut self, need: Need) -> Result<()> {
        self.within.expect(need)?;
        self.without.expect(need)
    }
}
