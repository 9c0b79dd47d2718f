//! Whole jobs, from data to results, as a host asks for them.

mod assess;
mod average;
mod chunk;
mod diagnose;
mod estimate;
mod folds;
mod listed;
mod pairs;
mod path;
mod penalized;
mod predict;
mod profile;
mod score;
mod shape;
mod subsets;
mod summary;
mod workspace;

pub use assess::{Assessment, assess};
pub use average::average;
pub use chunk::{Chunk, Split, compress_chunk};
pub use diagnose::{Conditioning, Inflations, condition, screen, vif};
pub use estimate::{Estimates, Inference, TermTests, estimate, infer, test_terms};
pub use folds::Validation;
pub use listed::listed;
pub use pairs::score_tests;
pub use path::{PathRequest, PathResult, path};
pub use penalized::{PenalizedPath, Shrinkage, penalized};
pub use predict::predict;
pub use profile::profile;
pub use score::{Score, score};
pub use shape::shape;
pub use subsets::{Ranking, Subsets, subsets};
pub use summary::RowSummary;
pub use workspace::{CriterionName, Data, Request, Workspace};
