//! The errors of a sweep as a whole. The failure of one point is a status, not an error.

use std::io;
use std::path::{Path, PathBuf};

/// Why a sweep cannot start or continue.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum SweepError {
    #[error(transparent)]
    Grid(#[from] GridError),
    #[error("a shard must be I/N with I from 0 to N − 1, got `{text}`")]
    InvalidShard { text: String },
    #[error("{} {cause}", path.display())]
    Checkpoint { path: PathBuf, cause: CheckpointError },
    #[error("cannot {operation} {}: {source}", path.display())]
    Io { operation: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot start the threads: {0}")]
    ThreadPool(#[from] rayon::ThreadPoolBuildError),
}

impl SweepError {
    /// Returns the name of the request's option that is invalid: `vary`, `shard` or `out`.
    pub fn get_option(&self) -> Option<&'static str> {
        match self {
            SweepError::Grid(_) => Some("vary"),
            SweepError::InvalidShard { .. } => Some("shard"),
            SweepError::Checkpoint { .. } => Some("out"),
            SweepError::Io { .. } | SweepError::ThreadPool(_) => None,
        }
    }

    pub(crate) fn from_read_error(path: &Path, source: io::Error) -> SweepError {
        SweepError::Io { operation: "read", path: path.to_owned(), source }
    }

    pub(crate) fn from_write_error(path: &Path, source: io::Error) -> SweepError {
        SweepError::Io { operation: "write", path: path.to_owned(), source }
    }
}

/// Why the varied parameters do not form a grid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum GridError {
    #[error("a varied parameter must have the form R0=1:3:0.1 or N=100,1000, got `{text}`")]
    InvalidSyntax { text: String },
    #[error("a value must be a finite number, got `{text}`")]
    InvalidNumber { text: String },
    #[error("a range's step must lead from {first} to {last}, got `{step}`")]
    InvalidStep { first: f64, last: f64, step: String },
    #[error(
        "a range must be FIRST:LAST:STEP, but a step of {step} does not divide the range from \
         {first} to {last}; write {first}:{step}:{last} for steps of {last}, or list the values"
    )]
    AmbiguousRange { first: f64, last: f64, step: f64 },
    #[error("the number of points must be at most {limit}, got {point_count:.0}")]
    TooManyPoints { point_count: f64, limit: usize },
    #[error("at least one parameter must be varied, got none")]
    NoParameters,
    #[error("`{name}` must have at least one value, got none")]
    NoValues { name: String },
    #[error("the values of `{name}` must be finite, got {value}")]
    NonFiniteValue { name: String, value: f64 },
    #[error("`{name}` is given twice")]
    DuplicateParameter { name: String },
}

/// Why a directory cannot store this sweep. Each message continues the directory's path.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum CheckpointError {
    #[error("has a `{name}` but no sweep manifest")]
    UnrelatedEntry { name: &'static str },
    #[error("has a `sweep.json` that is not a sweep manifest")]
    InvalidManifest,
    #[error("has format version {version}, and only version {supported_version} is supported")]
    UnsupportedVersion { version: String, supported_version: u64 },
    /// `keys` are those of the manifest whose values differ.
    #[error("holds a sweep with another `{}`", keys.join("` and `"))]
    SettingsMismatch { keys: Vec<String> },
}
