//! Forward, backward and stepwise searches.

use std::collections::HashSet;

pub use super::round::Candidate;
use super::round::Round;
use crate::criterion::{Criterion, Kind};
use crate::design::{Move, Terms};
use crate::model::{Fit, Model};
use crate::{Monitor, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
    /// The best of all drops and additions.
    Both,
    /// One addition, then every drop that pays.
    Alternate,
}

#[derive(Debug, Clone)]
pub struct Rules {
    pub direction: Direction,
    /// Terms that are never dropped.
    pub fixed: Vec<usize>,
    pub max_terms: usize,
    /// No addition may take the rank above this.
    pub max_rank: usize,
    pub max_steps: usize,
    pub min_improvement: f64,
    pub target: Option<f64>,
    /// Fit every candidate, even those that a bound rules out.
    pub exhaustive: bool,
    pub signs: Vec<Sign>,
}

/// A term of one column whose coefficient must not have the other sign.
#[derive(Debug, Clone, Copy)]
pub struct Sign {
    pub term: usize,
    pub column: usize,
    pub sign: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    NoImprovement,
    NoMoves,
    Target,
    MaxTerms,
    MaxRank,
    MaxSteps,
    /// The best move looked better than it proved to be when fitted.
    Refuted,
}

/// A model on the path, and the move that led to it.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub step: Option<Move>,
    pub fit: Fit,
    pub value: f64,
}

/// A compact record of a candidate, as a wide search considers millions.
#[derive(Debug, Clone, Copy)]
pub struct Considered {
    /// The number of the step that it would have been.
    pub round: u32,
    pub term: u32,
    pub is_drop: bool,
    /// The change in rank.
    pub df: i32,
    /// NaN, like `value`, if a bound ruled the move out.
    pub deviance: f64,
    pub value: f64,
}

#[derive(Debug, Clone)]
pub struct Path {
    pub visits: Vec<Visit>,
    pub considered: Vec<Considered>,
    pub terms: Vec<usize>,
    pub stop: Stop,
    /// Each move that a sign forced or barred, with the term whose sign it was.
    pub contrary: Vec<(Move, usize)>,
}

struct Search<'s> {
    model: &'s mut dyn Model,
    terms: &'s Terms,
    criterion: &'s Criterion,
    rules: &'s Rules,
    /// No move may return to one of these, so no search can cycle.
    visited: HashSet<Vec<usize>>,
    path: Path,
}

pub fn search(
    model: &mut dyn Model,
    terms: &Terms,
    criterion: &Criterion,
    rules: &Rules,
    monitor: &Monitor,
) -> Result<Path> {
    let path = Path {
        visits: Vec::new(),
        considered: Vec::new(),
        terms: Vec::new(),
        stop: Stop::MaxSteps,
        contrary: Vec::new(),
    };
    let mut search = Search { model, terms, criterion, rules, visited: HashSet::new(), path };
    search.arrive(None);
    while search.path.visits.len() <= rules.max_steps {
        monitor.check()?;

        let stop = match search.next_move()? {
            Ok(step) => {
                search.model.make(step)?;
                monitor.advance(1);
                search.arrive(Some(step))
            }
            Err(stop) => Some(stop),
        };
        if let Some(stop) = stop {
            search.path.stop = stop;
            break;
        }
    }
    Ok(search.path)
}

fn sorted(mut terms: Vec<usize>) -> Vec<usize> {
    terms.sort_unstable();
    terms
}

/// A move, or the reason why there is none.
type Choice = std::result::Result<Move, Stop>;

impl Search<'_> {
    fn arrive(&mut self, step: Option<Move>) -> Option<Stop> {
        let (fit, terms) = (self.model.fit(), self.model.terms());
        let value = self.criterion.flip(match (self.criterion.kind, self.path.visits.last()) {
            (Kind::PValue { .. }, Some(last)) => {
                self.criterion.loss_from(&last.fit, &fit, terms.len())
            }
            _ => self.criterion.loss(&fit, terms.len()),
        });
        let is_worse = |last: &Visit| fit.rank != last.fit.rank && value >= last.value + 1e-7;
        if self.model.is_approximate() && self.path.visits.last().is_some_and(is_worse) {
            return Some(Stop::Refuted);
        }
        self.visited.insert(sorted(terms.to_vec()));
        self.path.terms = terms.to_vec();
        self.path.visits.push(Visit { step, fit, value });
        None
    }

    fn next_move(&mut self) -> Result<Choice> {
        let model = self.model.terms();
        let drops = || self.terms.drops(model, &self.rules.fixed);
        let additions = || self.terms.additions(model);
        let groups = match self.rules.direction {
            Direction::Forward => vec![additions()],
            Direction::Backward => vec![drops()],
            Direction::Both => vec![[drops(), additions()].concat()],
            Direction::Alternate => vec![drops(), additions()],
        };
        let mut choice = Err(Stop::NoMoves);
        for moves in groups.iter().filter(|moves| !moves.is_empty()) {
            let mut round = Round::new(self.model, self.criterion, moves)?;
            if self.rules.exhaustive {
                round.settle_all(self.model)?;
            }
            choice = self.choose(&mut round)?;
            self.record(&round);
            if choice.is_ok() {
                break;
            }
        }
        Ok(choice)
    }

    fn is_new(&self, step: Move) -> bool {
        !self.visited.contains(&sorted(self.terms.after(self.model.terms(), step)))
    }

    fn record(&mut self, round: &Round) {
        let number = self.path.visits.len() as u32;
        self.path.considered.extend(round.candidates.iter().map(|candidate| Considered {
            round: number,
            term: candidate.step.term() as u32,
            is_drop: candidate.step.is_drop(),
            df: candidate.fit.rank as i32 - round.current.rank as i32,
            deviance: if candidate.exact { candidate.fit.deviance } else { f64::NAN },
            value: if candidate.exact { self.criterion.flip(candidate.loss) } else { f64::NAN },
        }));
    }

    /// The terms that have the wrong sign, now or after a surveyed move.
    fn contrary(&self, step: Option<Move>) -> Result<Vec<usize>> {
        if self.rules.signs.is_empty() {
            return Ok(Vec::new());
        }
        let mut model = self.model.duplicate();
        step.map_or(Ok(()), |step| model.make(step))?;
        let own = model.coefficients(None)?.expect("a model with signs has coefficients");
        let is_wrong = |rule: &&Sign| {
            let place = own.columns.iter().position(|&column| column == rule.column);
            place.is_some_and(|place| {
                own.arity.matrix(&own.values).row(place).iter().any(|b| b * rule.sign < 0.0)
            })
        };
        Ok(self.rules.signs.iter().filter(is_wrong).map(|rule| rule.term).collect())
    }

    fn choose(&mut self, round: &mut Round) -> Result<Choice> {
        let (model, rules, rank) = (&*self.model, self.rules, round.current.rank);
        let size = model.terms().len();
        // A term that adds nothing goes at once, the last such term first.
        if let Some(idle) =
            round.candidates.iter().rfind(|c| c.step.is_drop() && c.fit.rank == rank)
        {
            return Ok(Ok(idle.step));
        }

        // So does the least useful of those with the wrong sign, after its interactions.
        let wrong = self.contrary(None)?;
        let culprit = |step: Move| {
            let mends = |&term: &usize| {
                term == step.term() || self.terms.containers(term).contains(&step.term())
            };
            wrong.iter().copied().find(mends).filter(|_| step.is_drop())
        };
        if let Some(best) = round.best(model, |_, c| culprit(c.step).is_some())? {
            let step = round.candidates[best].step;
            self.path.contrary.extend(culprit(step).map(|term| (step, term)));
            return Ok(Ok(step));
        }
        let target = rules.target.map(|target| self.criterion.flip(target));
        let reached = target.filter(|&target| round.loss <= target);
        let pays = |round: &Round, candidate: &Candidate| {
            let (loss, is_drop) = (candidate.loss, candidate.step.is_drop());
            match (reached, self.criterion.kind) {
                _ if size > rules.max_terms => is_drop,
                (_, Kind::PValue { remove, .. }) if is_drop => -loss > ln(remove),
                (_, Kind::PValue { enter, .. }) => candidate.fit.rank != rank && loss < ln(enter),
                (Some(target), _) => is_drop && loss <= target,
                _ if is_drop => loss - round.loss < rules.min_improvement - round.slack,
                _ => {
                    candidate.fit.rank != rank
                        && round.loss - loss > rules.min_improvement + round.slack
                }
            }
        };
        let fits = |c: &Candidate| {
            c.step.is_drop() || (size < rules.max_terms && c.fit.rank <= rules.max_rank)
        };
        let mut barred = Vec::new();
        while let Some(best) =
            round.best(model, |r, c| pays(r, c) && fits(c) && !barred.contains(&c.step))?
        {
            let step = round.candidates[best].step;
            if self.is_new(step) {
                // A model that is too large must shrink, and is mended afterwards.
                match self.contrary(Some(step))?.into_iter().find(|term| !wrong.contains(term)) {
                    Some(term) if size <= rules.max_terms => self.path.contrary.push((step, term)),
                    _ => return Ok(Ok(step)),
                }
            }
            barred.push(step);
        }

        // Several terms may each make the criterion infinite, so that no one drop mends it.
        let excess = |candidate: &&Candidate| self.criterion.excess(&candidate.fit);
        let mending = round.candidates.iter().filter(|c| c.step.is_drop()).min_by_key(excess);
        let mends = |c: &&Candidate| {
            round.loss.is_infinite() && excess(c) < self.criterion.excess(&round.current)
        };
        if let Some(candidate) = mending.filter(mends) {
            return Ok(Ok(candidate.step));
        }

        // While every row is put in one class, one more term may change nothing. AIC leads the way.
        if round.current.is_one_sided && reached.is_none() {
            let aic = |fit: &Fit| fit.deviance + 2.0 * fit.rank as f64;
            let is_level =
                |c: &&Candidate| !c.step.is_drop() && fits(c) && c.loss <= round.loss + round.slack;
            let best = round
                .candidates
                .iter()
                .filter(is_level)
                .min_by(|a, b| aic(&a.fit).total_cmp(&aic(&b.fit)));
            if let Some(best) =
                best.filter(|best| aic(&best.fit) < aic(&round.current) && self.is_new(best.step))
            {
                return Ok(Ok(best.step));
            }
        }

        // Fit the nearest miss too, so that it can be reported.
        round.best(model, |_, candidate| candidate.fit.rank != rank)?;
        Ok(Err(match round.best(model, |round, c| pays(round, c) && !fits(c))? {
            Some(_) if size >= rules.max_terms => Stop::MaxTerms,
            Some(_) => Stop::MaxRank,
            None if reached.is_some() => Stop::Target,
            None => Stop::NoImprovement,
        }))
    }
}

/// Otherwise the compiler takes the log of another variant's unset bytes, which valgrind reports.
fn ln(level: f64) -> f64 {
    std::hint::black_box(level).ln()
}
