//! Cross-products of which some columns are sparse, in time that depends on their nonzeros.

use faer::Mat;
use rayon::prelude::*;

use super::Regression;
use crate::design::ColumnSet;
use crate::linalg::vector::standardise;
use crate::{Monitor, Result};

/// As [`gram`](super::gram::gram).
pub fn gram(problem: &Regression, set: &ColumnSet, monitor: &Monitor) -> Result<Mat<f64>> {
    let (design, size) = (problem.design, set.columns.len() + 1);
    let (rows, sparse) = (design.count(), |place: usize| design.sparse(*set.columns.get(place)?));
    let others = Vec::from_iter((0..size).filter(|&place| sparse(place).is_none()));
    let columns = others.iter().filter_map(|&place| set.columns.get(place).copied()).collect();
    let among_others = super::gram::gram(problem, &design.select(columns), monitor)?;
    let mut by_row = vec![Vec::new(); rows];
    for (place, own) in (0..size).filter_map(|place| Some((place, sparse(place)?))) {
        own.iter().for_each(|(row, x)| by_row[row].push((place, x)));
    }
    let column = |place: usize| {
        monitor.check()?;
        let mut out = vec![0.0; size];
        if let Some(own) = sparse(place) {
            for (row, x) in own.iter() {
                let x = x * problem.weights.map_or(1.0, |weights| weights[row]);
                by_row[row].iter().for_each(|&(other, y)| out[other] += x * y);
            }
            return Ok(out);
        }
        let mut weighted = vec![0.0; rows];
        match set.columns.get(place) {
            Some(&column) => design.fill(column, 0..rows, problem.weights, &mut weighted),
            None => standardise(problem.response, problem.scaling, problem.weights, &mut weighted),
        }
        (0..size)
            .for_each(|other| out[other] = sparse(other).map_or(0.0, |own| own.dot(&weighted)));
        let j = others.partition_point(|&other| other < place);
        others.iter().enumerate().for_each(|(i, &other)| out[other] = among_others[(i, j)]);
        Ok(out)
    };
    let mut all: Vec<Vec<f64>> = (0..size).into_par_iter().map(column).collect::<Result<_>>()?;
    for &other in &others {
        (0..size).for_each(|place| all[place][other] = all[other][place]);
    }
    Ok(Mat::from_fn(size, size, |i, j| all[j][i]))
}
