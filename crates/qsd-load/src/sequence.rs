//! Long vectors in a few lines of TOML.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use toml::{Spanned, Table, Value};

use crate::document::Document;
use crate::error::LoadError;
use crate::options::ParameterValue;

/// Values for `i = 1, 2, …`: one number for all, a list of numbers, an expression in `i` and the
/// number of states `N`, or a list of segments such as `{ to = 250, value = "8 + i / 7" }`, each
/// starting where the previous one ended. The last segment may omit `to`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sequence(Spanned<Value>);

impl Sequence {
    /// Returns the sequence that an override gives. It has no span.
    pub(crate) fn from_override(value: &ParameterValue) -> Sequence {
        let value = match value {
            ParameterValue::Number(number) => Value::Float(*number),
            ParameterValue::Text(text) => Value::String(text.trim().to_owned()),
        };
        Sequence(Spanned::new(0..0, value))
    }

    /// Returns the sequence's span in its document.
    pub fn get_span(&self) -> Range<usize> {
        self.0.span()
    }

    /// Returns the `state_count - 1` values for a chain of `state_count` states.
    ///
    /// # Errors
    /// [`LoadError::Document`] if their number differs, or one is malformed or not finite.
    pub fn evaluate_values(
        &self,
        state_count: usize,
        document: &Document,
    ) -> Result<Vec<f64>, LoadError> {
        evaluate_sequence(self.0.get_ref(), state_count)
            .map_err(|message| document.create_span_error(self.get_span(), message))
    }
}

fn evaluate_sequence(sequence: &Value, state_count: usize) -> Result<Vec<f64>, String> {
    let length = state_count - 1;
    let values = match sequence {
        Value::Array(items) => evaluate_items(items, state_count)?,
        value => evaluate_range(value, 1..=length, state_count)?,
    };
    if values.len() != length {
        return Err(format_length_error(values.len(), state_count));
    }
    // Callers add two values, so twice each must be finite too.
    if let Some(index) = values.iter().position(|value| !(2.0 * value).is_finite()) {
        return Err(format!(
            "the value at i = {} is {}, which is not finite",
            index + 1,
            values[index]
        ));
    }
    Ok(values)
}

fn evaluate_items(items: &[Value], state_count: usize) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for item in items {
        let first = values.len() + 1;
        values.extend(match item {
            Value::Table(segment) => evaluate_segment(segment, first, state_count)?,
            value => evaluate_range(value, first..=first, state_count)?,
        });
    }
    Ok(values)
}

fn evaluate_segment(segment: &Table, first: usize, state_count: usize) -> Result<Vec<f64>, String> {
    let length = state_count - 1;
    let last = match segment.get("to") {
        None => length.max(first - 1),
        Some(value) => match value.as_integer().and_then(|last| usize::try_from(last).ok()) {
            Some(last) if last > length => return Err(format_length_error(last, state_count)),
            Some(last) if last >= first => last,
            _ => return Err(format!("`to` must be an integer of at least {first}, got {value}")),
        },
    };
    if let Some(key) = segment.keys().find(|key| !["to", "value"].contains(&key.as_str())) {
        return Err(format!("unknown field `{key}`, expected `to` or `value`"));
    }
    let value = segment.get("value").ok_or("a segment is missing its `value`")?;
    evaluate_range(value, first..=last, state_count)
}

fn evaluate_range(
    value: &Value,
    indices: RangeInclusive<usize>,
    state_count: usize,
) -> Result<Vec<f64>, String> {
    match value {
        Value::Integer(number) => Ok(vec![*number as f64; indices.count()]),
        Value::Float(number) => Ok(vec![*number; indices.count()]),
        Value::String(text) => qsd_models::evaluate_over_range(text, indices, state_count)
            .map_err(|error| format!("in `{text}`: {error}")),
        other => {
            Err(format!("expected a number or an expression, but found a {}", other.type_str()))
        }
    }
}

fn format_length_error(value_count: usize, state_count: usize) -> String {
    let length = state_count - 1;
    format!("this gives {value_count} values, but a chain of {state_count} states needs {length}")
}
