use super::Data;
use crate::design::Design;
use crate::shape::{Shape, Shaping};
use crate::{Monitor, Result};

/// Shapes the candidates of `request`. `data` has no terms of its own.
pub fn shape(data: &Data, request: &Shaping, monitor: &Monitor) -> Result<Vec<(Shape, Vec<f64>)>> {
    let design = Design::new(data.layout, data.rows.clone())?;
    let likelihood = data.bind(&design, monitor).expect("shapes are of a likelihood");
    request.backfit(&*likelihood, data.response, monitor)
}
