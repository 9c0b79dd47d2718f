//! Coefficients averaged over models, all from one compression of the rows.

use rayon::prelude::*;

use super::Data;
use super::estimate::variances;
use crate::{Monitor, Result};

/// Each coefficient's weighted mean over `models`, counting an absent one as zero, and its variance
/// within and between them. `None` if a term's columns depend on the model.
pub fn average(
    data: &Data,
    models: &[(Vec<usize>, f64)],
    has_dispersion: bool,
    monitor: &Monitor,
) -> Result<Option<Vec<(f64, f64)>>> {
    if !data.layout.is_settled() {
        return Ok(None);
    }
    data.prepare_fits(false, monitor, |workspace| {
        let (design, all) = (workspace.design, data.layout.model_columns(&data.layout.terms.all()));
        let count = data.arity().count(all.len());
        monitor.reserve(2.0 * (count * models.len()) as f64)?;
        let fit = |(terms, _): &(Vec<usize>, f64)| {
            let model = workspace.model(terms)?;
            let values = model
                .final_coefficients()?
                .expect("the model has coefficients")
                .reported(design, &all);
            let dispersion = if has_dispersion { workspace.dispersion(&*model)? } else { 1.0 };
            let known = |(b, variance): (f64, f64)| {
                if b.is_nan() { (0.0, 0.0) } else { (b, variance * dispersion) }
            };
            monitor.advance(1);
            Ok(Vec::from_iter(
                values.into_iter().zip(variances(&workspace, &*model, &all)?).map(known),
            ))
        };
        let fits: Vec<Vec<(f64, f64)>> = models.par_iter().map(fit).collect::<Result<_>>()?;
        let moments = |j: usize| {
            let weighted = || fits.iter().zip(models).map(|(fit, model)| (fit[j], model.1));
            let mean: f64 = weighted().map(|((b, _), weight)| weight * b).sum();
            (
                mean,
                weighted()
                    .map(|((b, variance), weight)| weight * (variance + (b - mean).powi(2)))
                    .sum(),
            )
        };
        Ok(Some((0..count).map(moments).collect()))
    })
}
