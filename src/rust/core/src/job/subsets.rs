use rayon::prelude::*;

use super::folds::{Folds, with_folds};
use super::{CriterionName, Data, Estimates, Request, Validation, Workspace};
use crate::criterion::{Criterion, Kind};
use crate::model::{AnyModel, Fit, Health, Model, Need};
use crate::search::round::Round;
use crate::search::stepwise::{Direction, Rules, search};
use crate::search::subsets::listing::{Listing, combinations, count};
use crate::search::subsets::tree::Tree;
use crate::search::subsets::{Board, Entry, Goal, Orthogonal};
use crate::{Error, Monitor, Result};

/// About what a listed model takes, here and in the host, in doubles.
const ROOM_PER_MODEL: f64 = 50.0;
/// The most operations that are worth spending on a listing when a tree could do the job.
const CHEAP_LISTING: f64 = 3e7;

const MOST_WITH_RIVALS: f64 = 1024.0;

/// Nothing bounds a measure of accuracy, so every model is fitted in every fold.
const MOST_VALIDATED: f64 = 65_536.0;

pub struct Ranking {
    /// List by list, best first.
    pub entries: Vec<Entry>,
    pub criterion: Criterion,
    /// See [`Board::finish`].
    pub gap: Option<f64>,
    /// Those of the best model.
    pub health: Health,
    pub estimates: Option<Estimates>,
}

impl Ranking {
    /// The places of the best model of each size and of a few runners-up, best first. A host keeps
    /// the terms of these alone, as a full listing has millions.
    pub fn featured(&self) -> Vec<usize> {
        const RUNNERS_UP: usize = 40;
        let mut seen = std::collections::HashMap::new();
        let is_early = |&place: &usize| {
            let count = seen.entry(self.entries[place].terms.len()).or_insert(0);
            *count += 1;
            *count <= RUNNERS_UP
        };
        let mut featured: Vec<(usize, &Entry)> = (0..self.entries.len())
            .filter(is_early)
            .map(|place| (place, &self.entries[place]))
            .collect();
        sort_best_first(&mut featured, |item| item.1, &self.criterion);
        featured.into_iter().map(|item| item.0).collect()
    }
}

/// Models that differ only by rounding are in order of precedence.
fn sort_best_first<T>(items: &mut [T], entry: impl Fn(&T) -> &Entry, criterion: &Criterion) {
    items.sort_unstable_by(|a, b| entry(a).loss.total_cmp(&entry(b).loss));
    let ties =
        |a: &Entry, b: &Entry| b.loss <= a.loss + criterion.slack(&a.fit, a.terms.len(), 1e-11);
    for tied in items.chunk_by_mut(|a, b| ties(entry(a), entry(b))) {
        tied.sort_unstable_by(|a, b| entry(a).precedence().cmp(&entry(b).precedence()));
    }
}

pub struct Subsets {
    /// One for each criterion searched.
    pub rankings: Vec<Ranking>,
    /// The criteria that are only to be reported; `None` where the data cannot give one.
    pub reported: Vec<Option<Criterion>>,
    pub null_deviance: f64,
}

pub fn subsets(
    data: &Data,
    searched: &[Request],
    reported: &[Request],
    mut goal: Goal,
    validation: Option<&Validation>,
    monitor: &Monitor,
) -> Result<Subsets> {
    let (terms, rows) = (&data.layout.terms, data.cases());
    goal.max_terms = goal.max_terms.min(terms.count());
    goal.fixed.sort_unstable();
    let most = monitor.capacity() / ROOM_PER_MODEL;
    let wanted = goal.nbest as f64 * if goal.by_size { goal.max_terms as f64 + 1.0 } else { 1.0 };
    if wanted > most {
        let models = count(terms, &goal.fixed, 0, goal.max_terms, most).min(wanted);
        monitor
            .reserve(models * ROOM_PER_MODEL)
            .map_err(|_| Error::TooManyModels { models, most })?;
    }
    if validation.is_some() {
        let models = count(terms, &goal.fixed, 0, goal.max_terms, MOST_VALIDATED);
        if models > MOST_VALIDATED {
            return Err(Error::TooManyToValidate { models, most: MOST_VALIDATED });
        }
    }
    with_folds(validation, monitor, |folds| {
        let job = |workspace: Workspace| {
            let rank = |&request: &Request| {
                let criterion = workspace.criterion(request)?;
                let max_rank = data
                    .arity()
                    .count(data.layout.width())
                    .min(rows - usize::from(data.needs_residuals(&criterion)));
                let search = Search {
                    workspace: &workspace,
                    folds: folds.filter(|_| matches!(request.name, CriterionName::Accuracy(_))),
                    criterion,
                    goal: &Goal { max_rank, ..goal.clone() },
                    monitor,
                };
                search.run(request.name == CriterionName::Press)
            };
            Ok(Subsets {
                rankings: searched.iter().map(rank).collect::<Result<_>>()?,
                reported: reported
                    .iter()
                    .map(|&request| workspace.criterion(request).ok())
                    .collect(),
                null_deviance: workspace.null_deviance(&*workspace.model(&goal.fixed)?),
            })
        };
        if folds.is_some() || searched.iter().any(|request| request.name == CriterionName::Press) {
            data.prepare(goal.max_terms < 10, monitor, job)
        } else {
            data.prepare_fits(goal.max_terms < 10, monitor, job)
        }
    })
}

fn with_press_if(mut model: AnyModel, is_wanted: bool) -> Result<AnyModel> {
    if is_wanted {
        model.expect(Need::Press)?;
    }
    Ok(model)
}

struct Search<'s> {
    workspace: &'s Workspace<'s>,
    folds: Option<&'s Folds<'s>>,
    criterion: Criterion,
    goal: &'s Goal,
    monitor: &'s Monitor,
}

impl<'s> Search<'s> {
    fn model(&self, terms: &[usize]) -> Result<AnyModel<'s>> {
        let model = self.workspace.model(terms)?;
        match self.folds {
            Some(folds) => folds.validate(model),
            None => Ok(model),
        }
    }

    fn run(&self, by_press: bool) -> Result<Ranking> {
        let (goal, data) = (self.goal, self.workspace.data);
        let smallest = self.model(&goal.fixed)?;
        let rank = smallest.fit().rank;
        if rank > goal.max_rank {
            return Err(Error::Saturated { rank, rows: data.cases() });
        }
        let board = Board::new(goal, &self.criterion, &*smallest);
        let keeps_all = goal.nbest == usize::MAX;
        let mut unconverged = None;
        if keeps_all || self.folds.is_some() || self.prefers_listing(by_press)? {
            self.list(&smallest, &board, by_press || (keeps_all && data.stored.is_none()))?;
        } else {
            unconverged = self.branch(&smallest, &board, by_press)?;
        }

        if !keeps_all && board.is_out_of_time() {
            self.offer_stepwise_choices(&board, by_press)?;
        }

        let (mut lists, gap) = board.finish();
        lists.par_iter_mut().try_for_each(|entries| {
            if !keeps_all {
                entries.par_iter_mut().try_for_each(|entry| {
                    entry.fit = self.fresh_fit(&entry.terms, by_press)?;
                    entry.loss = self.criterion.loss(&entry.fit, entry.terms.len());
                    Ok(())
                })?;
            }
            sort_best_first(entries, |entry| entry, &self.criterion);
            entries.truncate(goal.nbest);
            Ok(())
        })?;
        let best = lists
            .iter()
            .filter_map(|entries| entries.first())
            .min_by(|a, b| a.loss.total_cmp(&b.loss));
        let best = self.workspace.model(best.map_or(&goal.fixed, |entry| &entry.terms))?;
        let estimates = Estimates::new(self.workspace.design, &*best)?;
        let mut health = estimates.as_ref().map(|own| own.health.clone()).unwrap_or_default();
        health.unconverged = health.unconverged.or(unconverged).or(smallest.health()?.unconverged);
        Ok(Ranking {
            entries: lists.into_iter().flatten().collect(),
            criterion: self.criterion,
            gap,
            health,
            estimates,
        })
    }

    /// A search that has run out of time must still do as well as the stepwise ones.
    fn offer_stepwise_choices(&self, board: &Board, by_press: bool) -> Result<()> {
        let (goal, terms) = (self.goal, &self.workspace.data.layout.terms);
        let mut searches =
            vec![(Direction::Forward, goal.fixed.clone()), (Direction::Both, goal.fixed.clone())];
        if self.workspace.full_rank()? <= goal.max_rank.min(self.workspace.data.cases() - 1) {
            searches.push((Direction::Backward, terms.all()));
        }
        searches.into_par_iter().try_for_each(|(direction, start)| {
            let rules = Rules {
                signs: Vec::new(),
                fixed: goal.fixed.clone(),
                max_terms: goal.max_terms,
                max_rank: goal.max_rank,
                direction,
                max_steps: usize::MAX,
                min_improvement: 0.0,
                target: None,
                exhaustive: false,
            };
            let mut model = with_press_if(self.model(&start)?, by_press)?;
            let mut chosen =
                search(model.as_mut(), terms, &self.criterion, &rules, self.monitor)?.terms;
            chosen.sort_unstable();
            let fit = self.fresh_fit(&chosen, by_press)?;
            board.offer(chosen, fit);
            Ok(())
        })
    }

    /// A fit that does not depend on how a search reached the model.
    fn fresh_fit(&self, terms: &[usize], with_press: bool) -> Result<Fit> {
        Ok(with_press_if(self.model(terms)?, with_press)?.fit())
    }

    /// A tree gains little where only small models are wanted, or where RSS must bound PRESS, and
    /// nothing where the full model is saturated.
    fn prefers_listing(&self, by_press: bool) -> Result<bool> {
        let (goal, data) = (self.goal, self.workspace.data);
        let (rows, width) = (data.rows.count(), data.layout.width());
        let (free, most) =
            (data.layout.terms.count() - goal.fixed.len(), goal.max_terms - goal.fixed.len());
        let each = if data.is_iterative() {
            100 * rows
        } else if by_press {
            rows
        } else {
            width.min(rows)
        };
        let is_cheap = combinations(free, most) * (each + 200) as f64 <= CHEAP_LISTING;
        // A fit that may be only a local minimum bounds nothing.
        let design = self.workspace.design;
        let has_rivals =
            data.bind(design, self.monitor).is_some_and(|glm| glm.may_have_rival_minima());
        Ok((has_rivals && combinations(free, most) <= MOST_WITH_RIVALS)
            || (is_cheap && (by_press || 4 * most < free))
            || (width >= rows && self.workspace.full_rank()? >= rows))
    }

    fn list(&self, smallest: &AnyModel, board: &Board, with_press: bool) -> Result<()> {
        let (layout, fixed) = (self.workspace.data.layout, self.goal.fixed.clone());
        let listing = Listing {
            terms: &layout.terms,
            max_terms: self.goal.max_terms,
            board,
            monitor: self.monitor,
        };
        match smallest.closed_form() {
            Some(base) if layout.is_settled() => {
                let factor = if with_press {
                    self.monitor.reserve(
                        (base.problem.design.count() * layout.width() * self.goal.max_terms) as f64,
                    )?;
                    base.problem.uncompressed((0..layout.width()).collect(), self.monitor)?
                } else {
                    self.workspace.factored.factor.clone()
                };
                listing.list(Orthogonal::new(base, factor, with_press), fixed, &layout.terms.all())
            }
            _ => listing.list(
                with_press_if(smallest.clone(), with_press)?,
                fixed,
                &layout.terms.all(),
            ),
        }
    }

    /// Returns a model whose fit did not converge, if any did not.
    fn branch(
        &self,
        smallest: &AnyModel,
        board: &Board,
        by_press: bool,
    ) -> Result<Option<Vec<usize>>> {
        let layout = self.workspace.data.layout;
        let complete = |terms: &[usize], rank: usize, deviance: f64| match by_press {
            true => self.fresh_fit(terms, true),
            false => Ok(smallest.suppose(rank, deviance)),
        };
        let tree = Tree {
            predictors: self.workspace.data.arity().each,
            layout,
            board,
            monitor: self.monitor,
            complete: &complete,
            press: by_press.then_some(&self.workspace.factored),
        };
        let full = self.workspace.model(&layout.terms.all())?;
        let (backward, forward) = rayon::join(
            || self.follow_greedy_path(full.clone().as_mut(), true, &tree),
            || self.follow_greedy_path(smallest.clone().as_mut(), false, &tree),
        );
        backward.and(forward)?;
        tree.search(full.clone())?;
        Ok(full.health()?.unconverged)
    }

    /// The models of the backward and forward paths give the tree something to beat.
    fn follow_greedy_path(&self, model: &mut dyn Model, drops: bool, tree: &Tree) -> Result<()> {
        let (terms, mut guide) = (&tree.layout.terms, self.criterion);
        if matches!(guide.kind, Kind::Measure { .. }) {
            guide.kind = Kind::Penalised { penalty: 2.0 };
        }
        loop {
            let (mut sorted, fit) = (model.terms().to_vec(), model.fit());
            sorted.sort_unstable();
            // Coding can depend on the order of entry, and subsets keep the candidates' order.
            let fit = if tree.layout.is_settled() { fit } else { self.fresh_fit(&sorted, false)? };
            let fit = (tree.complete)(&sorted, fit.rank, fit.deviance)?;
            tree.board.offer(sorted, fit);
            let moves = if drops {
                terms.drops(model.terms(), &self.goal.fixed)
            } else {
                terms.additions(model.terms())
            };
            let is_done = !drops && model.terms().len() >= self.goal.max_terms;
            if moves.is_empty()
                || is_done
                || (model.terms().len() > 1
                    && tree.board.is_out_of_time()
                    && self.workspace.data.is_iterative())
            {
                return Ok(());
            }
            let best = Round::new(model, &guide, &moves)?.best(model, |_, _| true)?;
            model.make(moves[best.expect("there are moves")])?;
        }
    }
}
