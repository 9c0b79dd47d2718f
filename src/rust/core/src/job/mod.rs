//! Whole jobs, from data to results, as a host asks for them.

mod assess;
mod chunk;
mod diagnose;
mod estimate;
mod folds;
mod path;
mod penalized;
mod stored;
mod subsets;
mod workspace;

pub use assess::{assess, Assessment};
pub use chunk::{compress_chunk, Chunk, Split};
pub use diagnose::{condition, screen, vif, Conditioning, Inflations};
pub use estimate::{estimate, test_terms, Estimates, TermTests};
pub use folds::Validation;
pub use path::{path, PathResult};
pub use penalized::{penalized, PenalizedPath, Shrinkage};
pub use stored::Stored;
pub use subsets::{subsets, Ranking, Subsets};
pub use workspace::{CriterionName, Data, GlmData, Request, Workspace};
