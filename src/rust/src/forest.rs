//! Reads a forest and the rows to score it on, and writes its importances.

use extendr_api::prelude::{List, Robj, list};
use varselr_core::importance::{Forest, Importance, TreeTable, Trial};

use crate::fields::Fields;
use crate::output::doubles;

fn flags(fields: &Fields, name: &str) -> Vec<bool> {
    fields.integers(name).iter().map(|&flag| flag == 1).collect()
}

pub fn forest<'a>(forest: &Fields) -> Forest<'a> {
    let table = |tree: Robj| {
        let tree = Fields::from(tree);
        let [left, right, missing, variable, value, probabilities, in_bag] =
            ["left", "right", "missing", "variable", "value", "probabilities", "in_bag"]
                .map(|name| tree.optional_reals(name).unwrap_or_default());
        TreeTable { left, right, missing, variable, value, probabilities, in_bag }
    };
    Forest {
        trees: forest.list("trees").values().map(table).collect(),
        is_categorical: flags(forest, "is_categorical"),
        term_of: forest.indices("term_of"),
        classes: forest.count("classes"),
    }
}

pub fn trial<'a>(trial: &Fields) -> Trial<'a> {
    Trial {
        values: trial.reals("values"),
        response: trial.reals("response"),
        weights: trial.optional_reals("weights"),
        is_factor: flags(trial, "is_factor"),
        level: trial.number("level"),
        times: trial.count("times"),
        seed: trial.count("seed") as u64,
    }
}

pub fn importance(result: &Importance) -> List {
    list!(
        importance = doubles(&result.terms, |term| term.0),
        se = doubles(&result.terms, |term| term.1),
        predictions = doubles(&result.predictions, |&value| value)
    )
}
