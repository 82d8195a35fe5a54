//! Why a command has no result, in terms of the user's own files and labels.

use std::path::{Path, PathBuf};

use qsd_core::{NoQsdError, SetupError};
use qsd_io::ReadError;
use qsd_load::{LoadError, StateList, StateNames, UnknownName, ValueKind};
use qsd_models::{EncodingError, ModelError, ParameterError};
use qsd_sweep::{GridError, SweepError};

/// The decimal places in the mantissa of a gain; further ones may be rounding error.
const GAIN_DECIMALS: usize = 6;

/// Invalid input, a quantity that does not exist, or a job that exceeds a limit.
///
/// A message states the cause. An `option` is the name of a field of the options;
/// `qsd_report::format_error` spells it for a front end, and adds the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("`{option}` must be {requirement}")]
    InvalidOption { option: &'static str, requirement: String },
    #[error("`{option}` does not apply to {target}")]
    InapplicableOption { option: &'static str, target: &'static str },
    #[error("`{option}` cannot be used with `{other_option}`")]
    ConflictingOptions { option: &'static str, other_option: &'static str },
    #[error("`save` has nothing to write, since this method trains no network")]
    NoTrainedDistribution,
    #[error("`family` is {family}, which the {method} method cannot train")]
    InapplicableFamily { method: &'static str, family: &'static str },
    #[error("a cost must be finite, but in `{state}` it is {cost}")]
    NonFiniteCost { state: String, cost: f64 },

    #[error("no state is absorbing and none has an exit, so the chain is never absorbed")]
    NoExit,
    #[error("the states {0} form a closed class, from which the chain is never absorbed")]
    ClosedClass(StateList),
    #[error(
        "absorption is certain within {0} step(s), so there is no long survival to condition on"
    )]
    BoundedAbsorptionTime(usize),
    #[error("`{variable}` {cause}; give it a `max`")]
    UnboundedVariable { variable: String, cause: &'static str },

    #[error(
        "{task} would need about {:.2} GB of memory, and {:.2} GB is available",
        required_bytes / 1e9,
        *available_bytes as f64 / 1e9
    )]
    MemoryLimitExceeded { task: String, required_bytes: f64, available_bytes: u64 },
    #[error("{cause}")]
    TooManyStates { cause: String },
    #[error("this kind of model does not support {0}")]
    Unsupported(Capability),
    #[error("{NETWORK_MISMATCH}: {0}")]
    NetworkEncoding(#[from] EncodingError),
    #[error("{NETWORK_MISMATCH}: it has {site_count} sites, and the limit is {limit}")]
    TooManySites { site_count: usize, limit: usize },
    #[error(
        "the graph has {0} connected components, and the QSD is supported on the longest-lived one"
    )]
    DisconnectedGraph(usize),
    #[error("the rates grow so fast after the start that the budget covers no interval of time")]
    TooStiff,
    #[error("the command was interrupted before it had a result")]
    Interrupted,
    #[error("cannot start the threads: {0}")]
    ThreadPool(#[from] rayon::ThreadPoolBuildError),

    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
    #[error("`{option}` must end in .{}, got {}", extensions.join(" or ."), path.display())]
    UnsupportedExtension {
        path: PathBuf,
        option: &'static str,
        extensions: &'static [&'static str],
    },
    #[error("`{option}` would overwrite {}, which is an input of this command", path.display())]
    WouldOverwrite { path: PathBuf, option: &'static str },
    #[error("`{other_option}` and `{option}` would both write {}", path.display())]
    DuplicateOutput { path: PathBuf, option: &'static str, other_option: &'static str },

    #[error(transparent)]
    Sweep(#[from] SweepError),
    #[error(
        "the total {value_kind} from `{state}` is unbounded: it changes by {} a step for ever",
        qsd_io::format_rounded(*gain, GAIN_DECIMALS)
    )]
    UnboundedTotal { value_kind: ValueKind, state: String, gain: f64 },
    #[error(transparent)]
    Decision(qsd_mdp::Error),

    /// An error of the caller's own [`Process`](qsd_core::Process).
    #[error(transparent)]
    Process(Box<dyn std::error::Error + Send + Sync>),
    /// An error of a population model that has no document.
    #[error(transparent)]
    Population(#[from] ModelError),
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    #[error(transparent)]
    Exact(qsd_exact::Error),
    #[error(transparent)]
    Setup(#[from] SetupError),
}

const NETWORK_MISMATCH: &str = "the autoregressive family does not fit this model";

/// An optional capability of a [`ModelKind`](crate::ModelKind).
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "see the methods of `ModelKind`")]
pub enum Capability {
    #[strum(to_string = "the enumeration of its states")]
    Enumeration,
    #[strum(to_string = "overriding a parameter")]
    ParameterOverride,
    #[strum(
        to_string = "the autoregressive family, which needs a contact process or a population model"
    )]
    NetworkTraining,
}

impl Error {
    /// Returns the error `source` in the file at `path`.
    pub fn from_read_error(path: &Path, source: impl Into<ReadError>) -> Error {
        LoadError::from_read_error(path, source).into()
    }

    /// Returns `error` with the labels in `names` in place of the indices of states.
    pub fn from_no_qsd(error: NoQsdError, names: &StateNames) -> Error {
        match error {
            NoQsdError::NoExit => Error::NoExit,
            NoQsdError::ClosedClass { states } => Error::ClosedClass(names.list_states(states)),
            NoQsdError::BoundedAbsorptionTime { steps } => Error::BoundedAbsorptionTime(steps),
            other => Error::Exact(other.into()),
        }
    }

    /// Returns whether the model is valid, and only too large to enumerate or to solve exactly.
    pub fn is_size_limit(&self) -> bool {
        use qsd_exact::Error::{MemoryLimitExceeded, TooManyTransitions};
        matches!(
            self,
            Error::TooManyStates { .. }
                | Error::MemoryLimitExceeded { .. }
                | Error::Exact(MemoryLimitExceeded { .. } | TooManyTransitions { .. })
        )
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Error {
        Error::Load(error.into())
    }
}

impl From<UnknownName> for Error {
    fn from(error: UnknownName) -> Error {
        Error::Load(error.into())
    }
}

impl From<GridError> for Error {
    fn from(error: GridError) -> Error {
        Error::Sweep(error.into())
    }
}

impl From<qsd_exact::Error> for Error {
    fn from(error: qsd_exact::Error) -> Error {
        match error {
            qsd_exact::Error::Cancelled => Error::Interrupted,
            other => Error::Exact(other),
        }
    }
}
