//! What the other terms say about each term, by forward selection on normal scores and on
//! indicators of levels. Scores, like trees, are unchanged by a monotone transformation.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rayon::prelude::*;

use super::Trial;
use super::shuffle::Condition;
use crate::linalg::vector::{axpy, dot, norm_squared};
use crate::tails::log_f;
use crate::{Monitor, Result};

/// A factor is described by its commonest levels.
const MOST_LEVELS: usize = 50;
/// A term's search is among the blocks that are most correlated with it.
const SHORTLIST: usize = 40;
/// The terms whose correlations are found in one product.
const PANEL: usize = 32;
/// The squared length under which nothing is left of a unit column.
const NEGLIGIBLE: f64 = 1e-10;

/// Columns that enter a regression together.
struct Block {
    term: usize,
    columns: Range<usize>,
}

/// Every variable as centred columns of unit length, which are 0 where it is missing.
struct Coded {
    matrix: Mat<f64>,
    /// A block for each term, and then the squares of those that are one number.
    blocks: Vec<Block>,
}

/// For each term, how to shuffle it given the others; `None` if it is related to none.
pub fn conditions(
    trial: &Trial,
    term_of: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Option<Condition>>> {
    let mut variables = vec![Vec::new(); term_of.iter().max().map_or(0, |last| last + 1)];
    term_of.iter().enumerate().for_each(|(variable, &term)| variables[term].push(variable));
    let coded = Coded::new(trial, &variables, monitor)?;
    // Šidák's correction, for the best of all the blocks.
    let level = -((-trial.level).ln_1p() / coded.blocks.len() as f64).exp_m1();
    let condition = |(block, shortlist): (&Block, Vec<&Block>)| {
        let values = trial.variable(variables[block.term][0]);
        let fitted = coded.fit(block, &shortlist, &values, level, monitor)?;
        let scores = (block.columns.len() == 1).then(|| {
            let scores = coded.matrix.col_as_slice(block.columns.start).iter().zip(&values);
            scores.map(|(&score, value)| if value.is_nan() { f64::NAN } else { score }).collect()
        });
        Ok(fitted.map(|fitted| Condition::new(fitted, scores)))
    };
    let panels = coded.blocks[..variables.len()].par_chunks(PANEL);
    panels.flat_map(|panel| panel.par_iter().zip(coded.shortlists(panel))).map(condition).collect()
}

impl Coded {
    fn new(trial: &Trial, variables: &[Vec<usize>], monitor: &Monitor) -> Result<Self> {
        let rows = trial.response.len();
        let (mut columns, mut blocks) = (Vec::new(), Vec::new());
        for (term, own) in variables.iter().enumerate() {
            monitor.check()?;
            // The columns, their squares, and each term's fitted values.
            monitor.reserve(4.0 * (rows * columns.len()) as f64)?;
            let start = columns.len();
            for &variable in own {
                let values = trial.variable(variable);
                match trial.is_factor[variable] {
                    true => columns.extend(indicators(&values)),
                    false => columns.push(unit(normal_scores(&values))),
                }
            }
            blocks.push(Block { term, columns: start..columns.len() });
        }
        for (term, own) in variables.iter().enumerate() {
            if blocks[term].columns.len() == 1 && !trial.is_factor[own[0]] {
                let square = columns[blocks[term].columns.start].iter().map(|x| x * x).collect();
                blocks.push(Block { term, columns: columns.len()..columns.len() + 1 });
                columns.push(unit(square));
            }
        }
        Ok(Self { matrix: Mat::from_fn(rows, columns.len(), |i, j| columns[j][i]), blocks })
    }

    fn shortlists(&self, panel: &[Block]) -> Vec<Vec<&Block>> {
        let (first, end) = (panel[0].columns.start, panel[panel.len() - 1].columns.end);
        let mut products = Mat::<f64>::zeros(self.matrix.ncols(), end - first);
        let targets = self.matrix.subcols(first, end - first);
        matmul(&mut products, Accum::Replace, self.matrix.transpose(), targets, 1.0, Par::Seq);
        let shortlist = |target: &Block| {
            let score = |block: &Block| {
                let own = |j| &products.col_as_slice(j - first)[block.columns.clone()];
                let squares: f64 = target.columns.clone().flat_map(own).map(|r| r * r).sum();
                excess(self.matrix.nrows() as f64 * squares, target, block)
            };
            let others = self.blocks.iter().filter(|block| block.term != target.term);
            let mut scored: Vec<_> = others.map(|block| (score(block), block)).collect();
            if scored.len() > SHORTLIST {
                scored.select_nth_unstable_by(SHORTLIST, |a, b| b.0.total_cmp(&a.0));
            }
            scored.iter().take(SHORTLIST).map(|own| own.1).collect()
        };
        panel.iter().map(shortlist).collect()
    }

    /// The fitted values of `target` on every row, from the rows where it has `values`. Blocks
    /// enter while the best one's p-value is under `level`.
    fn fit(
        &self,
        target: &Block,
        shortlist: &[&Block],
        values: &[f64],
        level: f64,
        monitor: &Monitor,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        // Those rows come first, so that products can stop at `seen`.
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by_key(|&row| values[row].is_nan());
        let seen = order.partition_point(|&row| !values[row].is_nan());
        let load = |block: &Block| -> Vec<Vec<f64>> {
            let column = |j| {
                let own = self.matrix.col_as_slice(j);
                let mean = order[..seen].iter().map(|&row| own[row]).sum::<f64>() / seen as f64;
                order.iter().map(|&row| own[row] - mean).collect()
            };
            block.columns.clone().map(column).collect()
        };
        let mut candidates: Vec<_> = shortlist.iter().map(|&block| (block, load(block))).collect();
        let mut residuals = load(target);
        let mut fitted = vec![vec![0.0; values.len()]; residuals.len()];
        let (outputs, mut used) = (residuals.len() as f64, 0);
        loop {
            monitor.check()?;
            let rss: f64 = residuals.iter().map(|own| norm_squared(&own[..seen])).sum();
            let gain = |columns: &[Vec<f64>]| -> f64 {
                let own = |column: &Vec<f64>| {
                    let (column, size) = (&column[..seen], norm_squared(&column[..seen]));
                    let squares: f64 = residuals.iter().map(|r| dot(column, r).powi(2)).sum();
                    if size > NEGLIGIBLE { squares / size } else { 0.0 }
                };
                columns.iter().map(own).sum()
            };
            candidates.retain(|own| 2 * (used + own.1.len()) <= seen);
            let scale = seen as f64 * outputs / rss;
            let scores = candidates.iter().map(|own| excess(scale * gain(&own.1), target, own.0));
            let best = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((best, _)) = best.filter(|_| rss > NEGLIGIBLE) else { break };
            let directions = orthonormal(candidates.swap_remove(best).1, seen);
            let (gain, width) = (gain(&directions), directions.len());
            let df = [width, seen.saturating_sub(used + width + 1)].map(|df| outputs * df as f64);
            if df.contains(&0.0) || log_f(gain, df[0], (rss - gain).max(1e-300), df[1]) > level.ln()
            {
                break;
            }
            for direction in &directions {
                for (residual, fitted) in residuals.iter_mut().zip(&mut fitted) {
                    let slope = project_out(direction, residual, seen);
                    order.iter().zip(direction).for_each(|(&row, x)| fitted[row] += slope * x);
                }
                for column in candidates.iter_mut().flat_map(|own| &mut own.1) {
                    project_out(direction, column, seen);
                }
            }
            used += width;
        }
        Ok((used > 0).then_some(fitted))
    }
}

/// How far a chi-squared statistic of two blocks is above its mean, on one scale for any widths.
fn excess(statistic: f64, first: &Block, second: &Block) -> f64 {
    statistic.sqrt() - ((first.columns.len() * second.columns.len()) as f64).sqrt()
}

fn project_out(direction: &[f64], column: &mut [f64], seen: usize) -> f64 {
    let slope = dot(&direction[..seen], column);
    axpy(-slope, direction, column);
    slope
}

fn orthonormal(columns: Vec<Vec<f64>>, seen: usize) -> Vec<Vec<f64>> {
    let mut directions: Vec<Vec<f64>> = Vec::new();
    for mut column in columns {
        for direction in &directions {
            project_out(direction, &mut column, seen);
        }
        let size = norm_squared(&column[..seen]);
        if size > NEGLIGIBLE {
            directions.push(column.iter().map(|x| x / size.sqrt()).collect());
        }
    }
    directions
}

/// Centred and of unit length, with 0 for a missing value, and all 0 for a constant.
fn unit(mut column: Vec<f64>) -> Vec<f64> {
    let known = || column.iter().filter(|x| !x.is_nan());
    let mean = known().sum::<f64>() / known().count() as f64;
    let size: f64 = known().map(|x| (x - mean).powi(2)).sum();
    let scale = if size > 1e-20 { size.sqrt().recip() } else { 0.0 };
    column.iter_mut().for_each(|x| *x = if x.is_nan() { 0.0 } else { (*x - mean) * scale });
    column
}

/// The rows of each distinct value, in increasing order.
fn ties(values: &[f64]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..values.len()).filter(|&row| !values[row].is_nan()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    order.chunk_by(|&a, &b| values[a] == values[b]).map(<[usize]>::to_vec).collect()
}

fn normal_scores(values: &[f64]) -> Vec<f64> {
    let (groups, mut scores, mut below) = (ties(values), values.to_vec(), 0);
    let count: usize = groups.iter().map(Vec::len).sum();
    for rows in groups {
        let share = (below as f64 + 0.5 * rows.len() as f64) / count as f64;
        // Tukey's lambda distribution, at the shape that is nearest to the normal.
        let score = share.powf(0.14) - (1.0 - share).powf(0.14);
        rows.iter().for_each(|&row| scores[row] = score);
        below += rows.len();
    }
    scores
}

fn indicators(values: &[f64]) -> Vec<Vec<f64>> {
    let mut levels = ties(values);
    levels.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    levels.truncate(if levels.len() == 2 { 1 } else { MOST_LEVELS });
    let indicator = |rows: &Vec<usize>| {
        let mut column: Vec<f64> = values.iter().map(|value| value * 0.0).collect();
        rows.iter().for_each(|&row| column[row] = 1.0);
        unit(column)
    };
    levels.iter().map(indicator).collect()
}
