//! The errors from building an experiment.

use qsd_core::Work;

/// The maximum number of runs of each method.
pub(crate) const MAX_SEED_COUNT: u32 = 10_000;
/// The maximum number of measurements while the iteration count grows tenfold.
pub(crate) const MAX_POINTS_PER_DECADE: u32 = 100;

/// An invalid setting of an experiment, a case or a method.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ExperimentError {
    #[error(
        "name must be a directory name: not empty, with no leading dot, and with no slash, colon \
         or control character; got {name:?}"
    )]
    InvalidName { name: String },
    #[error("the number of seeds must be between 1 and {MAX_SEED_COUNT}, got {seed_count}")]
    InvalidSeedCount { seed_count: u32 },
    #[error(
        "points_per_decade must be between 1 and {MAX_POINTS_PER_DECADE}, got {points_per_decade}"
    )]
    InvalidPointsPerDecade { points_per_decade: u32 },
    #[error("each threshold must be a positive finite number, got {threshold}")]
    InvalidThreshold { threshold: f64 },
    #[error("two cases have the name `{name}`; each must have its own")]
    DuplicateCaseName { name: String },
    #[error("two methods have the label `{label}`; give each its own `label`")]
    DuplicateLabel { label: String },
    #[error("theta must have {expected} values, one fewer than the states, got {actual}")]
    ThetaLengthMismatch { actual: usize, expected: usize },
    #[error("theta[{index}] must be finite, got {value}")]
    InvalidTheta { index: usize, value: f64 },
    #[error("the method `{label}` needs a budget: `iterations`, `transitions` or both")]
    MissingBudget { label: String },
    #[error(
        "the budget of the method `{label}` must be positive, got {} iterations and {} transitions",
        budget.iterations,
        budget.transitions
    )]
    EmptyBudget { label: String, budget: Work },
    #[error("the method `{label}` is not a sampler, so it has no such setting as `iterations`")]
    UnsupportedIterationLimit { label: String },
}
