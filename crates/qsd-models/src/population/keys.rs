//! Integer keys of states: a state's key is its row-major index in the grid of all values.
//!
//! Keys are ordered as the states are lexicographically, and a transition adds a constant to a key.

use super::model::{MAX_VARIABLE_VALUE, Population};
use crate::error::{ModelError, ModelErrorKind};

/// The grid between a model's least values and its caps.
pub(super) struct KeySpace {
    /// The greatest value of each variable, which is at most its `max`.
    pub(super) caps: Vec<i32>,
    strides: Vec<i128>,
    /// The number of keys.
    pub(super) key_count: i128,
    /// The change of the key in each transition.
    pub(super) key_changes: Vec<i128>,
}

impl KeySpace {
    /// Creates the grid up to `caps`, or up to a variable's `max` where that is less.
    pub(super) fn new(model: &Population, caps: &[i32]) -> Result<KeySpace, ModelError> {
        let caps = limit_caps(model, caps)?;
        let mut strides = vec![0; caps.len()];
        let mut key_count: i128 = 1;
        for variable in (0..caps.len()).rev() {
            let value_count = i128::from(caps[variable] - model.min_values[variable]) + 1;
            strides[variable] = key_count;
            key_count = key_count.checked_mul(value_count).ok_or(ModelErrorKind::RangesTooWide)?;
        }
        let key_changes = model
            .transitions
            .iter()
            .map(|transition| combine_offsets(transition.change.iter().copied(), &strides))
            .collect();
        Ok(KeySpace { caps, strides, key_count, key_changes })
    }

    #[inline]
    pub(super) fn compute_key(&self, model: &Population, state: &[i32]) -> i128 {
        let offsets = state.iter().zip(&model.min_values).map(|(value, min)| value - min);
        combine_offsets(offsets, &self.strides)
    }
}

/// Validates `caps`, and returns the lesser of each cap and its variable's `max`.
fn limit_caps(model: &Population, caps: &[i32]) -> Result<Vec<i32>, ModelError> {
    if caps.len() != model.variable_names.len() {
        return Err(ModelError::from(ModelErrorKind::InvalidValue {
            name: "the length of `caps`".to_owned(),
            allowed: "the number of variables",
            value: caps.len() as f64,
        }));
    }
    let mut limited_caps = model.build_widest_caps();
    for (variable, &cap) in caps.iter().enumerate() {
        if !(model.start_state[variable]..=MAX_VARIABLE_VALUE).contains(&cap) {
            return Err(ModelError::from(ModelErrorKind::InvalidValue {
                name: format!("the cap of `{}`", model.variable_names[variable]),
                allowed: "between the variable's start and 1e9",
                value: cap.into(),
            }));
        }
        limited_caps[variable] = limited_caps[variable].min(cap);
    }
    Ok(limited_caps)
}

/// Returns the dot product of `offsets` and `strides`. It overflows only for a change that leaves
/// the grid from every state, whose key is never used.
#[inline]
fn combine_offsets(offsets: impl Iterator<Item = i32>, strides: &[i128]) -> i128 {
    offsets
        .zip(strides)
        .fold(0, |key: i128, (offset, stride)| key.wrapping_add(stride.wrapping_mul(offset.into())))
}
