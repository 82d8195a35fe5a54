//! A varied parameter, and its text form `NAME=VALUES`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::GridError;
use crate::range::{check_point_count, check_range_order, expand_range, parse_value};

/// The step of a range that states none.
const DEFAULT_STEP: &str = "1";

/// A parameter and its values.
///
/// It deserializes from its fields, or from the text that [`from_str`](Self::from_str) parses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ParameterInput")]
pub struct VariedParameter {
    /// The parameter's name.
    pub name: String,
    /// Its values, in the order given.
    pub values: Vec<f64>,
}

impl FromStr for VariedParameter {
    type Err = GridError;

    /// Parses `NAME=` followed by comma-separated numbers and ranges. A range is `FIRST:LAST:STEP`
    /// and includes both ends. The step is 1 by default, and one such as `x2` is a factor.
    fn from_str(text: &str) -> Result<VariedParameter, GridError> {
        let create_syntax_error = || GridError::InvalidSyntax { text: text.to_owned() };
        let (name, list) = text.split_once('=').ok_or_else(create_syntax_error)?;
        let mut values = Vec::new();
        for item in list.split(',') {
            let parts: Vec<&str> = item.split(':').collect();
            match parts[..] {
                [value] => values.push(parse_value(value)?),
                [first, last] => {
                    values.extend(expand_range(
                        parse_value(first)?,
                        parse_value(last)?,
                        DEFAULT_STEP,
                    )?);
                }
                [first, last, step] => {
                    let first = parse_value(first)?;
                    let last = parse_value(last)?;
                    check_range_order(first, last, step)?;
                    values.extend(expand_range(first, last, step.trim())?);
                }
                _ => return Err(create_syntax_error()),
            }
            check_point_count(values.len() as f64)?;
        }
        Ok(VariedParameter { name: name.trim().to_owned(), values })
    }
}

/// The serialized forms of a [`VariedParameter`].
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "a varied parameter must be text such as R0=1:3:0.1, or a `name` and numeric `values`"
)]
enum ParameterInput {
    Text(String),
    Fields { name: String, values: Vec<f64> },
}

impl TryFrom<ParameterInput> for VariedParameter {
    type Error = GridError;

    fn try_from(input: ParameterInput) -> Result<VariedParameter, GridError> {
        match input {
            ParameterInput::Text(text) => text.parse(),
            ParameterInput::Fields { name, values } => Ok(VariedParameter { name, values }),
        }
    }
}
