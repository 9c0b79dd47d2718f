/// Why a job could not finish. The host words each of these for its users.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the job was cancelled")]
    Cancelled,
    #[error("the job needs {bytes} bytes, which is over the limit")]
    TooLarge { bytes: f64 },
    #[error("at least {models} models were asked for, and {most} fit in memory")]
    TooManyModels { models: f64, most: f64 },
    #[error("at least {models} models would have to be validated, and the limit is {most}")]
    TooManyToValidate { models: f64, most: f64 },
    #[error("term {term} overflows")]
    TermOverflow { term: usize },
    #[error("the squares of the weighted response overflow or underflow")]
    ResponseRange,
    #[error("a model of rank {rank} leaves no residual degrees of freedom in {rows} rows")]
    Saturated { rank: usize, rows: usize },
    #[error("the full model leaves no residual variance to estimate")]
    NoVariance,
    #[error("no valid coefficients were found for terms {terms:?}")]
    InvalidStart { terms: Vec<usize> },
    #[error("the host must fit the models {models:?}, which neighbour {current:?}")]
    Unfitted { current: Vec<usize>, deviance: f64, models: Vec<Vec<usize>> },
}

pub type Result<T> = std::result::Result<T, Error>;
