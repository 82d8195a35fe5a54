//! Construction of a decision process from arrays in memory.

use ndarray::{Array2, ArrayView2};
use qsd_io::{Labels, ReadError, ReadErrorKind};
use qsd_mdp::{Choice, DecisionProcess};

use super::builder::ProcessErrorKind;
use super::model::{ChoiceName, DecisionModel, ValueKind};

/// One entry of the transition matrix of one action. Indices start at 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActionTransition {
    /// The index of the matrix.
    pub action: usize,
    /// The row.
    pub state: usize,
    /// The column.
    pub next_state: usize,
    /// The value of the entry.
    pub probability: f64,
}

impl DecisionModel {
    /// Constructs a model whose states and actions are named by numbers from 1. `values` has a row
    /// for each state and a column for each action. An action whose value is not finite is
    /// unavailable in that state, and its `transitions` are ignored.
    ///
    /// # Errors
    /// If the available actions do not define a decision process.
    pub fn from_arrays(
        values: ArrayView2<f64>,
        transitions: impl Iterator<Item = ActionTransition> + Clone,
        value_kind: ValueKind,
    ) -> Result<DecisionModel, ReadError> {
        let mut choices = Vec::new();
        let mut choice_indices = Array2::from_elem(values.dim(), None);
        for ((state, action), &value) in values.indexed_iter() {
            if value.is_finite() {
                choice_indices[(state, action)] = Some(choices.len());
                choices.push(Choice { state, action, cost: value_kind.apply_sign(value) });
            }
        }
        let entries = transitions.filter_map(|transition| {
            let choice = choice_indices.get((transition.state, transition.action)).copied()??;
            Some((choice, transition.next_state, transition.probability))
        });
        let process = DecisionProcess::new(values.nrows(), &choices, entries).map_err(|error| {
            ReadErrorKind::Invalid(convert_error(error, &choices, value_kind).to_string())
        })?;
        let actions = (1..=values.ncols()).map(|action| action.to_string()).collect();
        Ok(DecisionModel::new(process, Labels::Numbered(1), actions, value_kind))
    }
}

/// Replaces the index of a choice in `error` by the names of its state and action.
fn convert_error(
    error: qsd_mdp::Error,
    choices: &[Choice],
    value_kind: ValueKind,
) -> ProcessErrorKind {
    let build_name = |choice: usize| ChoiceName {
        state: (choices[choice].state + 1).to_string(),
        action: (choices[choice].action + 1).to_string(),
    };
    match error {
        qsd_mdp::Error::InvalidProbabilitySum { choice, sum } => {
            ProcessErrorKind::InvalidProbabilitySum { choice: build_name(choice), sum }
        }
        qsd_mdp::Error::InvalidProbability { choice, probability } => {
            ProcessErrorKind::InvalidProbability { choice: build_name(choice), probability }
        }
        qsd_mdp::Error::InvalidCost { choice, cost } => {
            let value = value_kind.apply_sign(cost);
            ProcessErrorKind::ValueOutOfRange { choice: build_name(choice), value_kind, value }
        }
        other => other.into(),
    }
}
