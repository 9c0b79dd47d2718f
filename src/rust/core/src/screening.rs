//! Screens out redundant terms: those that add no rank, then correlated pairs, then high VIFs.

use faer::Mat;
use rayon::prelude::*;

use crate::collinearity::{own_span, parts_of};
use crate::design::Layout;
use crate::linalg::{Basis, Factor};
use crate::{Monitor, Result};

pub struct Rules {
    pub max_correlation: f64,
    pub max_vif: f64,
    /// Of two terms, the one with the smaller number stays. Zero is never dropped.
    pub priorities: Vec<usize>,
    /// The raw variables of each term. Terms that share one do not count against each other.
    pub sources: Vec<Vec<usize>>,
    /// Drop terms that add no rank.
    pub checks_rank: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Aliased,
    Correlation,
    Vif,
    /// Its margin was removed.
    Hierarchy,
}

#[derive(Debug, Clone, Copy)]
pub struct Finding {
    pub term: usize,
    pub reason: Reason,
    pub partner: Option<usize>,
    pub value: f64,
}

pub struct Screening {
    pub removals: Vec<Finding>,
    /// Limits that are exceeded, but only among terms that must stay or that share a variable.
    pub tolerated: Vec<Finding>,
    /// The root of the share of the row's term that the column's term explains.
    pub correlations: Mat<f64>,
}

struct Screen<'s> {
    layout: &'s Layout<'s>,
    rules: &'s Rules,
    columns: Vec<&'s [usize]>,
    kept: Vec<bool>,
    result: Screening,
    monitor: &'s Monitor,
}

/// The layout must have an intercept.
pub fn screen(
    layout: &Layout,
    factor: Factor,
    tolerance: f64,
    rules: &Rules,
    monitor: &Monitor,
) -> Result<Screening> {
    let columns = layout.term_columns(&layout.terms.all());
    let mut basis = Basis::new(factor, tolerance, &[0], monitor)?;
    let result = Screening {
        removals: Vec::new(),
        tolerated: Vec::new(),
        correlations: correlations(&basis, &columns, monitor)?,
    };
    let mut screen =
        Screen { layout, rules, kept: vec![true; columns.len()], columns, result, monitor };
    if rules.checks_rank {
        screen.remove_aliased(basis.clone())?;
    }
    screen.remove_correlated()?;
    if rules.max_vif.is_finite() {
        let entering: Vec<usize> = screen
            .by_priority()
            .into_iter()
            .flat_map(|term| screen.columns[term])
            .copied()
            .collect();
        basis.update(&[], &entering, monitor)?;
        basis.forget_outside();
        screen.remove_inflated(basis)?;
    }
    let Screen { mut result, kept, .. } = screen;
    result.tolerated.retain(|finding| {
        kept[finding.term] && finding.partner.is_none_or(|partner| kept[partner])
    });
    Ok(result)
}

fn correlations(basis: &Basis, columns: &[&[usize]], monitor: &Monitor) -> Result<Mat<f64>> {
    monitor.reserve(2.0 * (basis.response() as f64).powi(2))?;
    let spans: Vec<_> =
        columns.par_iter().map(|columns| own_span(basis, columns).vectors).collect();
    let units: Vec<(usize, &Vec<f64>)> = spans
        .iter()
        .enumerate()
        .flat_map(|(term, span)| span.iter().map(move |unit| (term, unit)))
        .collect();
    let stacked = Mat::from_fn(basis.height() - 1, units.len(), |i, j| units[j].1[i]);
    let mut shares = Mat::<f64>::zeros(spans.len(), spans.len());
    for first in (0..units.len()).step_by(256) {
        monitor.check()?;
        let products = stacked.transpose() * stacked.subcols(first, 256.min(units.len() - first));
        for (j, products) in (first..).zip(products.col_iter()) {
            for (&(term, _), product) in units.iter().zip(products.iter()) {
                shares[(term, units[j].0)] += product * product / spans[term].len() as f64;
            }
        }
    }
    Ok(Mat::from_fn(spans.len(), spans.len(), |i, j| shares[(i, j)].sqrt().min(1.0)))
}

impl Screen<'_> {
    fn remaining(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.kept.len()).filter(|&term| self.kept[term])
    }

    /// Margins come before their interactions, whatever their priority.
    fn by_priority(&self) -> Vec<usize> {
        let mut terms: Vec<usize> = self.remaining().collect();
        terms.sort_by_key(|&term| {
            (
                !self.is_protected(term),
                self.layout.terms.variables(term).len(),
                self.rules.priorities[term],
            )
        });
        terms
    }

    fn is_protected(&self, term: usize) -> bool {
        self.rules.priorities[term] == 0
    }

    fn are_related(&self, a: usize, b: usize) -> bool {
        a == b || self.rules.sources[a].iter().any(|source| self.rules.sources[b].contains(source))
    }

    fn strength(&self, a: usize, b: usize) -> f64 {
        self.result.correlations[(a, b)].max(self.result.correlations[(b, a)])
    }

    /// Removes a term and its interactions, and returns their columns.
    fn remove(&mut self, finding: Finding) -> Vec<usize> {
        let containers =
            self.layout.terms.containers(finding.term).iter().filter(|&&term| self.kept[term]);
        let dependants = containers.map(|&term| Finding {
            term,
            reason: Reason::Hierarchy,
            partner: Some(finding.term),
            value: f64::NAN,
        });
        let findings: Vec<Finding> = std::iter::once(finding).chain(dependants).collect();
        findings.iter().for_each(|finding| self.kept[finding.term] = false);
        self.result.removals.extend(&findings);
        findings.iter().flat_map(|finding| self.columns[finding.term]).copied().collect()
    }

    fn remove_aliased(&mut self, mut basis: Basis) -> Result<()> {
        for term in self.by_priority() {
            if !self.kept[term] {
                continue;
            }
            let (rank, columns) = (basis.rank(), self.columns[term]);
            basis.update(&[], columns, self.monitor)?;
            if basis.rank() > rank {
                continue;
            }
            let parts = columns
                .iter()
                .flat_map(|&column| parts_of(&basis, column))
                .filter(|part| part.0 != 0);
            let partner =
                parts.max_by(|a, b| a.1.total_cmp(&b.1)).map(|part| self.layout.term_of(part.0));
            let finding = Finding { term, reason: Reason::Aliased, partner, value: f64::INFINITY };
            if self.is_protected(term) {
                self.result.tolerated.push(finding);
            } else {
                self.remove(finding);
            }
        }
        Ok(())
    }

    fn remove_correlated(&mut self) -> Result<()> {
        let limit = self.rules.max_correlation;
        let all_pairs = self
            .remaining()
            .flat_map(|b| self.remaining().take_while(move |&a| a < b).map(move |a| (a, b)));
        let mut pairs: Vec<(usize, usize)> =
            all_pairs.filter(|&(a, b)| self.strength(a, b) > limit).collect();
        pairs.sort_by(|x, y| self.strength(y.0, y.1).total_cmp(&self.strength(x.0, x.1)));
        for (a, b) in pairs {
            self.monitor.check()?;
            if !self.kept[a] || !self.kept[b] {
                continue;
            }
            let finding = |term, partner| Finding {
                term,
                reason: Reason::Correlation,
                partner: Some(partner),
                value: self.result.correlations[(term, partner)],
            };
            let redundant: Vec<Finding> = [finding(a, b), finding(b, a)]
                .into_iter()
                .filter(|finding| finding.value > limit)
                .collect();
            let mean = |term: usize| {
                let others: Vec<usize> =
                    self.remaining().filter(|&other| !self.are_related(term, other)).collect();
                others.iter().map(|&other| self.strength(term, other)).sum::<f64>()
                    / others.len() as f64
            };
            // Rounding must not decide between two terms that are equally correlated with the rest.
            let key = |finding: &&Finding| {
                (self.rules.priorities[finding.term], (mean(finding.term) * 1e10).round() as u64)
            };
            let droppable = redundant
                .iter()
                .filter(|finding| !self.is_protected(finding.term) && !self.are_related(a, b));
            match droppable.max_by_key(key) {
                Some(&finding) => drop(self.remove(finding)),
                None => self.result.tolerated.push(redundant[redundant.len() - 1]),
            }
        }
        Ok(())
    }

    /// A term's VIF per independent column, against the terms that are not `ignored`.
    fn vif(&self, basis: &Basis, term: usize, ignored: &[usize]) -> f64 {
        let independent = |term: usize| {
            self.columns[term].iter().copied().filter(|&column| basis.place(column).is_some())
        };
        let own: Vec<usize> = independent(term).collect();
        let others: Vec<usize> = ignored
            .iter()
            .filter(|&&other| other != term)
            .flat_map(|&other| independent(other))
            .collect();
        let duals = basis.dual_span(&[&others[..], &own].concat());
        let log_vif =
            own_span(basis, &own).log_determinant(0) + duals.log_determinant(others.len());
        (log_vif / own.len().max(1) as f64).exp()
    }

    fn relatives(&self, term: usize) -> Vec<usize> {
        self.remaining().filter(|&other| self.are_related(term, other)).collect()
    }

    /// Of the terms that `admits`, the one whose removal would lower `term`'s VIF most, and
    /// that lower VIF.
    fn main_cause(
        &self,
        basis: &Basis,
        term: usize,
        admits: impl Fn(usize) -> bool,
    ) -> Option<(usize, f64)> {
        let relatives = self.relatives(term);
        let others: Vec<usize> = self
            .remaining()
            .filter(|&other| !relatives.contains(&other) && admits(other))
            .collect();
        let without =
            |other: usize| (other, self.vif(basis, term, &[&relatives[..], &[other]].concat()));
        others.into_par_iter().map(without).min_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)))
    }

    fn remove_inflated(&mut self, mut basis: Basis) -> Result<()> {
        let (limit, priorities) = (self.rules.max_vif, &self.rules.priorities);
        let relatives: Vec<Vec<usize>> =
            (0..self.kept.len()).map(|term| self.relatives(term)).collect();
        let mut is_excused = vec![false; self.kept.len()];
        loop {
            self.monitor.check()?;
            let vif = |term: usize| {
                if self.kept[term] && !is_excused[term] {
                    self.vif(&basis, term, &relatives[term])
                } else {
                    0.0
                }
            };
            let vifs: Vec<f64> = (0..self.kept.len()).into_par_iter().map(vif).collect();
            let largest = vifs.iter().copied().fold(0.0, f64::max);
            let Some(worst) =
                vifs.iter().rposition(|&vif| vif > limit && vif >= largest * (1.0 - 1e-9))
            else {
                return Ok(());
            };
            let is_protected = self.is_protected(worst);
            let mut finding =
                Finding { term: worst, reason: Reason::Vif, partner: None, value: vifs[worst] };
            if is_protected {
                let ignored: Vec<usize> = self
                    .remaining()
                    .filter(|&other| !self.is_protected(other) || self.are_related(worst, other))
                    .collect();
                if self.vif(&basis, worst, &ignored) > limit {
                    is_excused[worst] = true;
                    self.result.tolerated.push(finding);
                    continue;
                }
            }
            // A term that must or should stay sends a less favoured cause out in its place.
            let may_stand_in = |other: usize| {
                priorities[other] > priorities[worst] && (is_protected || vifs[other] > limit)
            };
            let helps =
                |&(_, vif): &(usize, f64)| is_protected || vif <= limit.max(0.5 * vifs[worst]);
            match self.main_cause(&basis, worst, may_stand_in).filter(helps) {
                Some((term, _)) => {
                    let value = if vifs[term] > limit { vifs[term] } else { vifs[worst] };
                    finding = Finding { term, partner: Some(worst), value, ..finding };
                }
                None => {
                    finding.partner = self.main_cause(&basis, worst, |_| true).map(|cause| cause.0)
                }
            }
            let leaving = self.remove(finding);
            basis.update(&leaving, &[], self.monitor)?;
        }
    }
}
