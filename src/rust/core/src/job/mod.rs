//! Whole jobs, from data to results, as a host asks for them.

mod assess;
mod path;
mod subsets;
mod vif;
mod workspace;

pub use assess::{assess, Assessment};
pub use path::{path, PathResult};
pub use subsets::{subsets, Ranking, Subsets};
pub use vif::{vif, Inflations};
pub use workspace::{CriterionName, Data, GlmData, Request, Workspace};
