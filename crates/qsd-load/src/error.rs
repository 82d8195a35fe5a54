//! Errors in a user's files, and in the options that say how to load them.

use std::fmt;
use std::path::{Path, PathBuf};

use qsd_io::ReadError;

use crate::policy_error::PolicyError;

/// The most labels that are searched for the one nearest to an unknown label.
pub(crate) const MAX_SUGGESTION_CANDIDATES: usize = 10_000;

/// Why a model cannot be loaded. An `option` is the name of a field of the options.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum LoadError {
    #[error("{}: {source}", path.display())]
    Read { path: PathBuf, source: Box<ReadError> },
    /// An error in data that was not read from a file.
    #[error(transparent)]
    Input(Box<ReadError>),
    /// An error in a TOML document. `excerpt` underlines its span, with the file's name and line.
    #[error("{message}\n{excerpt}")]
    Document { message: String, excerpt: String },
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    #[error("`{label}` is not a state; write one as in `{example}`")]
    InvalidStateLabel { label: String, example: String },
    #[error("the start, `{0}`, is absorbing")]
    AbsorbingStart(String),
    #[error("every state is absorbing")]
    NoSurvivingState,
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error("`set` {parameter}: {reason}")]
    InvalidOverride { parameter: String, reason: String },
    #[error("the parameter `{0}` must be given a value")]
    MissingParameter(String),
    #[error("`{option}` does not apply to {target}")]
    InapplicableOption { option: &'static str, target: &'static str },
}

impl LoadError {
    /// Returns the error `source` in the file at `path`.
    pub fn from_read_error(path: &Path, source: impl Into<ReadError>) -> LoadError {
        LoadError::Read { path: path.to_owned(), source: Box::new(source.into()) }
    }
}

impl From<ReadError> for LoadError {
    fn from(error: ReadError) -> LoadError {
        LoadError::Input(Box::new(error))
    }
}

/// A name that matches none of the known ones.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    /// What the name should denote, such as `state` or `parameter`.
    pub kind: &'static str,
    /// The name as given.
    pub name: String,
    /// The known name with the most similar spelling, if any is similar.
    pub nearest: Option<String>,
}

impl UnknownName {
    /// Returns the error for `name`, with the nearest of `known_names`.
    pub fn new<'a>(
        kind: &'static str,
        name: &str,
        known_names: impl IntoIterator<Item = &'a str>,
    ) -> UnknownName {
        let nearest = qsd_models::find_nearest_name(name, known_names).map(str::to_owned);
        UnknownName { kind, name: name.to_owned(), nearest }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "there is no {} `{}`", self.kind, self.name)?;
        if let Some(nearest) = &self.nearest {
            write!(formatter, "; did you mean `{nearest}`?")?;
        }
        Ok(())
    }
}
