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

pub use assess::{Assessment, assess};
pub use chunk::{Chunk, Split, compress_chunk};
pub use diagnose::{Conditioning, Inflations, condition, screen, vif};
pub use estimate::{Estimates, TermTests, estimate, test_terms};
pub use folds::Validation;
pub use path::{PathResult, path};
pub use penalized::{PenalizedPath, Shrinkage, penalized};
pub use stored::Stored;
pub use subsets::{Ranking, Subsets, subsets};
pub use workspace::{CriterionName, Data, GlmData, Request, Workspace};
