//! The errors of the built-in models and of population models.

use std::ops::Range;

use qsd_core::ChainError;

use crate::spelling::find_nearest_name;

/// An invalid argument of a built-in model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
#[non_exhaustive]
pub enum ParameterError {
    #[error("`{name}` must be {allowed}, got {value}")]
    OutOfRange { name: &'static str, allowed: &'static str, value: f64 },
    #[error(transparent)]
    Chain(#[from] ChainError),
}

/// Returns [`ParameterError::OutOfRange`] with the other arguments unless `is_valid`.
pub(crate) fn validate_parameter(
    is_valid: bool,
    name: &'static str,
    allowed: &'static str,
    value: f64,
) -> Result<(), ParameterError> {
    if is_valid { Ok(()) } else { Err(ParameterError::OutOfRange { name, allowed, value }) }
}

/// An error in a population model, with its location.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{kind}")]
#[non_exhaustive]
pub struct ModelError {
    /// The byte range of the error, in the coordinates of
    /// [`SourceText::offset`](crate::SourceText).
    pub span: Option<Range<usize>>,
    /// The parameter whose value contains the error. If `span` is `None`, that value is not from
    /// the source text: see [`Definition::set_parameter`](crate::Definition::set_parameter).
    pub parameter: Option<String>,
    /// The cause.
    pub kind: ModelErrorKind,
}

impl ModelError {
    pub(crate) fn new(kind: ModelErrorKind, span: Option<Range<usize>>) -> ModelError {
        ModelError { span, parameter: None, kind }
    }
}

impl From<ModelErrorKind> for ModelError {
    fn from(kind: ModelErrorKind) -> ModelError {
        ModelError::new(kind, None)
    }
}

/// The cause of a [`ModelError`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
#[non_exhaustive]
pub enum ModelErrorKind {
    #[error("expected {expected}, but found {found}")]
    Syntax { expected: &'static str, found: String },
    #[error("unknown name `{name}`{}", format_suggestion(nearest.as_deref()))]
    UnknownName { name: String, nearest: Option<String> },
    #[error("`{function}` takes {expected}, got {count}")]
    ArgumentCount { function: String, expected: &'static str, count: usize },
    #[error("the expression is nested more than {limit} levels deep")]
    NestingTooDeep { limit: usize },
    #[error("`{0}` is defined twice")]
    DuplicateName(String),
    #[error(
        "`{0}` is not a valid name: a name consists of letters, digits and `_`, does not start \
         with a digit, and is not `and`, `or` or `not`"
    )]
    InvalidName(String),
    #[error("{name} must be {allowed}, got {value}")]
    InvalidValue { name: String, allowed: &'static str, value: f64 },
    #[error("{name} must be a number or an expression in the parameters, got a closure")]
    NonConstantValue { name: String },
    #[error("a model must have at least one variable and one transition")]
    EmptyModel,
    #[error("the start of `{variable}` must be in its range from {min} to {max}, got {start}")]
    StartOutOfRange { variable: String, start: i32, min: i32, max: i32 },
    #[error("the start state {0} is already absorbed")]
    StartAbsorbed(String),
    #[error("`{label}` is not a state; expected a label such as `{example}`")]
    InvalidStateLabel { label: String, example: String },
    #[error(
        "the {kind} of transition `{transition}` must be finite and not negative, got {value} in \
         state {state}"
    )]
    InvalidWeight { transition: String, kind: &'static str, value: f64, state: String },
    #[error("the transition {kind} sum to {sum} in state {state}; the sum must be {allowed}")]
    InvalidWeightSum { kind: &'static str, allowed: &'static str, sum: f64, state: String },
    #[error("the absorbing condition is NaN in state {0}")]
    InvalidCondition(String),
    #[error("the model has more than {limit} states, too many to enumerate")]
    TooManyStates { limit: usize },
    #[error("the variables' ranges allow more than 2^127 combinations; reduce their bounds")]
    RangesTooWide,
    #[error("`{0}` exceeded 1e9, so the model explodes or has no QSD; give the variable a `max`")]
    UnboundedGrowth(String),
}

impl ModelErrorKind {
    /// Returns [`UnknownName`](Self::UnknownName), with the nearest of `candidates`.
    pub(crate) fn from_unknown_name<'a>(
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> ModelErrorKind {
        let nearest = find_nearest_name(name, candidates).map(str::to_owned);
        ModelErrorKind::UnknownName { name: name.to_owned(), nearest }
    }
}

fn format_suggestion(nearest: Option<&str>) -> String {
    nearest.map_or(String::new(), |name| format!("; did you mean `{name}`?"))
}
