use super::Data;
use crate::design::{Design, Predictor};
use crate::linalg::Scaling;
use crate::linalg::parallel::Strips;
use crate::{Monitor, Result};

/// The linear predictor of `model`, from coefficients on the data's scale. A column whose
/// coefficient is zero or NaN is not read.
pub fn predict(
    data: &Data,
    model: &[usize],
    coefficients: &[f64],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let layout = data.layout;
    let design = Design::without_rows(layout, 0, vec![Scaling::NONE; layout.width()])
        .on_rows(data.rows.clone());
    let pairs = layout.model_columns(model).into_iter().zip(coefficients);
    let (columns, values): (Vec<usize>, Vec<f64>) = pairs.filter(|pair| pair.1.abs() > 0.0).unzip();
    let set = design.select(columns);
    let predictor = Predictor::single(&design, &set, &values);
    let parts =
        Strips::new(design.count(), 20_000, 2048).fold(monitor, Vec::new, |eta, range| {
            let first = eta.len();
            eta.extend(range.clone().map(|row| data.offset.map_or(0.0, |offset| offset[row])));
            predictor.add_to(range, &mut eta[first..]);
        })?;
    Ok(parts.concat())
}
