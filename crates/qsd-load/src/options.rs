//! The options that say how a file becomes a model.

use std::fmt;

use qsd_io::ReadOptions;
use serde::{Deserialize, Serialize};

use crate::error::LoadError;

/// How to turn a file into a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Model"))]
pub struct LoadOptions {
    /// The start state; by default the model's own, or uniform over the surviving states.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LABEL", allow_negative_numbers = true))]
    pub start: Option<String>,
    /// Treat this state as absorbing too; repeatable.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LABEL", allow_negative_numbers = true))]
    pub absorbing: Vec<String>,
    /// Override a model's parameter; repeatable.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME=VALUE", value_parser = qsd_io::argument_parsers::parse_assignment::<ParameterValue>))]
    pub set: Vec<(String, ParameterValue)>,
    /// How to read a matrix file.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub read: ReadOptions,
}

impl LoadOptions {
    /// Returns the last value that is set for `parameter`, as a number.
    ///
    /// # Errors
    /// If none is set, or it is not a number.
    pub fn get_number(&self, parameter: &str) -> Result<f64, LoadError> {
        match self.set.iter().rfind(|(name, _)| name == parameter) {
            Some((_, value)) => value.to_number(parameter),
            None => Err(LoadError::MissingParameter(parameter.to_owned())),
        }
    }
}

/// The value that overrides a model's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ParameterValue {
    /// A number.
    Number(f64),
    /// A number or an expression, as the user wrote it.
    Text(String),
}

impl ParameterValue {
    /// Returns the number, or the text parsed as one.
    ///
    /// # Errors
    /// [`LoadError::InvalidOverride`] for `parameter`, if the text is not a number.
    pub fn to_number(&self, parameter: &str) -> Result<f64, LoadError> {
        match self {
            ParameterValue::Number(number) => Ok(*number),
            ParameterValue::Text(text) => {
                text.trim().parse().map_err(|_| LoadError::InvalidOverride {
                    parameter: parameter.to_owned(),
                    reason: format!("expected a number, got `{text}`"),
                })
            }
        }
    }
}

impl From<f64> for ParameterValue {
    fn from(number: f64) -> ParameterValue {
        ParameterValue::Number(number)
    }
}

impl From<&str> for ParameterValue {
    fn from(text: &str) -> ParameterValue {
        ParameterValue::Text(text.to_owned())
    }
}

impl From<String> for ParameterValue {
    fn from(text: String) -> ParameterValue {
        ParameterValue::Text(text)
    }
}

impl fmt::Display for ParameterValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ParameterValue::Number(number) => number.fmt(formatter),
            ParameterValue::Text(text) => text.fmt(formatter),
        }
    }
}
