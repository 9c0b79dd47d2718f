//! Whole jobs, from data to results, as a host asks for them.

mod assess;
mod path;
mod vif;
mod workspace;

pub use assess::{assess, Assessment};
pub use path::{path, PathResult};
pub use vif::{vif, Inflations};
pub use workspace::{CriterionName, Data, Fitted, GlmData, Health, Request, Workspace};
