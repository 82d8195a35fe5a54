//! A decision process with the names of its states and actions.

use std::fmt;
use std::sync::Arc;

use qsd_io::Labels;
use qsd_mdp::{DecisionProcess, Objective, Policy};
use qsd_models::find_nearest_name;
use serde::{Deserialize, Serialize};

use crate::error::MAX_SUGGESTION_CANDIDATES;

/// The most absorbing states whose labels are checked for misspellings.
const MAX_SPELLING_CHECKS: usize = 20;
/// Shorter labels are similar to too many others for a suggestion to be useful.
const MIN_CHECKED_LABEL_BYTES: usize = 4;

/// An [`Objective`] without its discount.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "see `qsd_mdp::Objective`")]
pub enum ObjectiveName {
    Average,
    Discounted,
    Total,
}

impl From<Objective> for ObjectiveName {
    fn from(objective: Objective) -> ObjectiveName {
        match objective {
            Objective::Average => ObjectiveName::Average,
            Objective::Discounted(_) => ObjectiveName::Discounted,
            Objective::Total => ObjectiveName::Total,
        }
    }
}

/// Whether the values of a model are costs or rewards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ValueKind {
    /// The objective is minimised.
    Cost,
    /// The objective is maximised.
    Reward,
}

impl ValueKind {
    /// Converts a `value` of this kind to a cost, or a cost to a value of this kind.
    pub fn apply_sign(self, value: f64) -> f64 {
        match self {
            ValueKind::Cost => value,
            // Subtraction from zero produces no negative zero.
            ValueKind::Reward => 0.0 - value,
        }
    }
}

/// The names of a state-action pair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChoiceName {
    /// The label of the state.
    pub state: String,
    /// The name of the action.
    pub action: String,
}

impl fmt::Display for ChoiceName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}` in `{}`", self.action, self.state)
    }
}

/// A policy that a model file defines.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedPolicy {
    /// Its key in the file.
    pub name: String,
    /// The policy.
    pub policy: Policy,
}

/// An absorbing state whose label is similar to that of a state with actions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MisspelledState {
    /// The label of the absorbing state.
    pub label: String,
    /// The similar label.
    pub nearest: String,
}

/// A decision process with the names of its states and actions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DecisionModel {
    /// The process, whose costs are the negatives of any rewards.
    pub process: Arc<DecisionProcess>,
    /// The labels of the states.
    pub states: Labels,
    /// The names of the actions.
    pub actions: Vec<String>,
    /// Whether the input has costs or rewards.
    pub value_kind: ValueKind,
    /// The policies that the file defines.
    pub policies: Vec<NamedPolicy>,
    /// The objective that the file specifies.
    pub objective: Option<ObjectiveName>,
    /// The discount that the file specifies.
    pub discount: Option<f64>,
    /// The choices whose probabilities were rescaled, because rounding kept their sum from 1.
    pub rescaled_choices: Vec<ChoiceName>,
    /// The time spent reading the file.
    pub read_seconds: f64,
}

impl DecisionModel {
    /// Names the states and actions of `process`, whose action identifiers index `actions`.
    pub fn new(
        process: DecisionProcess,
        states: Labels,
        actions: Vec<String>,
        value_kind: ValueKind,
    ) -> DecisionModel {
        DecisionModel {
            process: Arc::new(process),
            states,
            actions,
            value_kind,
            policies: Vec::new(),
            objective: None,
            discount: None,
            rescaled_choices: Vec::new(),
            read_seconds: 0.0,
        }
    }

    /// Returns the absorbing states whose labels may be misspellings of other states' labels.
    pub fn find_misspelled_states(&self) -> Vec<MisspelledState> {
        let candidate_states = self.process.iter_decision_states().take(MAX_SUGGESTION_CANDIDATES);
        let candidates: Vec<_> = candidate_states.map(|state| self.states.get(state)).collect();
        let find_misspelling = |state: usize| {
            let label = self.states.get(state);
            let has_digit = label.contains(|character: char| character.is_ascii_digit());
            if label.len() < MIN_CHECKED_LABEL_BYTES || has_digit {
                return None;
            }
            let nearest = find_nearest_name(&label, candidates.iter().map(AsRef::as_ref))?;
            Some(MisspelledState { label: label.to_string(), nearest: nearest.to_owned() })
        };
        let absorbing_states = self.process.iter_absorbing_states().take(MAX_SPELLING_CHECKS);
        absorbing_states.filter_map(find_misspelling).collect()
    }
}
