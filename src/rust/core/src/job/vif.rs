use super::Data;
use crate::collinearity::{dependencies, inflation, Inflation};
use crate::linalg::Regression;
use crate::model::{Compressed, Health};
use crate::{Monitor, Result};

pub struct Inflations {
    pub terms: Vec<Inflation>,
    pub dependencies: Vec<Vec<usize>>,
    pub health: Health,
}

/// Variance inflation in the model with all the terms. A GLM's is under its working weights.
pub fn vif(data: &Data, monitor: &Monitor) -> Result<Inflations> {
    let (layout, terms) = (data.layout, data.layout.terms.all());
    let filler = Regression::filler(data.rows.count());
    let columns_only =
        Data { rows: data.rows.clone(), response: &filler, offset: None, glm: None, ..*data };
    columns_only.prepare(false, monitor, |workspace| {
        let design = workspace.compressed.problem.design;
        let mut basis = workspace.compressed.into_model(&terms)?.basis;
        let mut health = Health::default();
        if let Some(problem) = data.glm_problem(design, monitor) {
            let fit = problem.irls(basis.independent(), &terms)?;
            health.separating = problem.separating_terms(&fit.solution)?;
            health.unconverged = (!fit.solution.converged).then(|| terms.clone());
            let weighted = Regression::new(design, &filler, Some(&fit.weights))?;
            basis = Compressed::new(&weighted, data.tolerance, false, monitor)?
                .into_model(&terms)?
                .basis;
        }
        let dependencies = dependencies(&basis, |column| layout.term_of(column));
        Ok(Inflations { terms: inflation(layout, &basis, &terms, monitor)?, dependencies, health })
    })
}
