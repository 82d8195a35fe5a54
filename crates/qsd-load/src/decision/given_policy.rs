//! Policies by name, as a table, as a list or as entries, and their resolution against a model.

use std::path::Path;

use hashbrown::HashMap;
use qsd_io::{
    ColumnSpec, ReadError, ReadErrorKind, ReadOptions, Record, canonicalize_label, read_records,
};
use qsd_mdp::{Policy, PolicyEntry};
use serde::{Deserialize, Serialize};

use super::columns::{ACTION, PROBABILITY, STATE};
use super::model::DecisionModel;
use crate::error::{LoadError, MAX_SUGGESTION_CANDIDATES, UnknownName};
use crate::policy_error::PolicyError;

const COLUMNS: [ColumnSpec; 3] = [STATE, ACTION, ColumnSpec { is_required: false, ..PROBABILITY }];
const STATE_INDEX: usize = 0;
const ACTION_INDEX: usize = 1;
const PROBABILITY_INDEX: usize = 2;

/// A policy to evaluate. A state with only one action may be omitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a policy must be a string, or a list of (state, action, probability)"
)]
pub enum GivenPolicy {
    /// The name of one of the model's policies; or the path of a table with the columns `state`,
    /// `action` and optionally `probability`; or a list such as
    /// `new=wait,worn=wait:0.5,worn=fix:0.5`; or one action for each state that has any, separated
    /// by commas.
    Text(String),
    /// The probability of each action in each state.
    Entries(Vec<NamedPolicyEntry>),
}

/// The probability that a policy takes one action in one state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedPolicyEntry {
    /// The label of the state.
    pub state: String,
    /// The name of the action.
    pub action: String,
    /// The probability of the action, given the state.
    pub probability: f64,
}

impl From<String> for GivenPolicy {
    fn from(text: String) -> GivenPolicy {
        GivenPolicy::Text(text)
    }
}

impl GivenPolicy {
    /// Returns the file that [`resolve_policy`](Self::resolve_policy) may read.
    pub fn get_input_path(&self) -> Option<&Path> {
        match self {
            GivenPolicy::Text(text) => Some(Path::new(text)).filter(|path| path.is_file()),
            GivenPolicy::Entries(_) => None,
        }
    }

    /// Returns the policy of `model` that this denotes.
    ///
    /// # Errors
    /// If a state, action or policy name is unknown, the table is invalid, or the probabilities of
    /// a state are not a distribution.
    pub fn resolve_policy(&self, model: &DecisionModel) -> Result<Policy, LoadError> {
        let mut builder = PolicyBuilder::new(model);
        match self {
            GivenPolicy::Entries(entries) => {
                for entry in entries {
                    builder.add_entry(&entry.state, &entry.action, entry.probability)?;
                }
            }
            GivenPolicy::Text(text) => {
                if let Some(named) = model.policies.iter().find(|named| named.name == *text) {
                    return Ok(named.policy.clone());
                }
                match self.get_input_path() {
                    Some(path) => builder.read_table(path)?,
                    None if text.contains('=') => builder.parse_assignments(text)?,
                    None => builder.parse_action_list(text)?,
                }
            }
        }
        builder.build_policy()
    }
}

/// Accumulates the entries of a policy, and resolves their names.
pub(super) struct PolicyBuilder<'a> {
    model: &'a DecisionModel,
    /// The index of each canonical state label.
    state_indices: HashMap<String, usize>,
    entries: Vec<PolicyEntry>,
}

impl<'a> PolicyBuilder<'a> {
    pub(super) fn new(model: &'a DecisionModel) -> PolicyBuilder<'a> {
        let state_indices = (0..model.process.get_state_count())
            .map(|state| (canonicalize_label(&model.states.get(state)).into_owned(), state))
            .collect();
        PolicyBuilder { model, state_indices, entries: Vec::new() }
    }

    pub(super) fn add_entry(
        &mut self,
        state_label: &str,
        action_name: &str,
        probability: f64,
    ) -> Result<(), LoadError> {
        self.add_action(self.find_state(state_label)?, action_name, probability)
    }

    pub(super) fn build_policy(self) -> Result<Policy, LoadError> {
        let get_label = |state: usize| self.model.states.get(state).into_owned();
        Policy::new(&self.model.process, self.entries).map_err(|error| match error {
            qsd_mdp::Error::MissingAction { state } => {
                PolicyError::MissingAction { state: get_label(state) }.into()
            }
            qsd_mdp::Error::InvalidPolicyProbabilities { state, sum } => {
                PolicyError::InvalidProbabilities { state: get_label(state), sum }.into()
            }
            other => unreachable!("every entry has an available action: {other}"),
        })
    }

    fn find_state(&self, label: &str) -> Result<usize, UnknownName> {
        self.state_indices.get(&*canonicalize_label(label)).copied().ok_or_else(|| {
            let candidate_count = self.state_indices.len().min(MAX_SUGGESTION_CANDIDATES);
            let candidates: Vec<_> =
                (0..candidate_count).map(|state| self.model.states.get(state)).collect();
            UnknownName::new("state", label.trim(), candidates.iter().map(AsRef::as_ref))
        })
    }

    fn add_action(&mut self, state: usize, name: &str, probability: f64) -> Result<(), LoadError> {
        let model = self.model;
        let available_actions = model.process.get_actions(state);
        let canonical_name = canonicalize_label(name);
        let has_name =
            |&action: &usize| canonicalize_label(&model.actions[action]) == canonical_name;
        if let Some(action) = available_actions.iter().copied().find(has_name) {
            self.entries.push(PolicyEntry { state, action, probability });
            return Ok(());
        }
        let available_names =
            available_actions.iter().map(|&action| model.actions[action].as_str());
        let is_known_name = model.actions.iter().any(|known| known == name.trim());
        if !is_known_name && !available_actions.is_empty() {
            return Err(UnknownName::new("action", name.trim(), available_names).into());
        }
        let error = PolicyError::UnavailableAction {
            state: model.states.get(state).into_owned(),
            action: name.to_owned(),
            available_actions: available_names.map(str::to_owned).collect(),
        };
        Err(error.into())
    }

    fn read_table(&mut self, path: &Path) -> Result<(), LoadError> {
        read_records(path, &ReadOptions::default(), &COLUMNS, |record| self.add_record(record))
            .map_err(|error| LoadError::from_read_error(path, error))?;
        Ok(())
    }

    fn add_record(&mut self, record: &Record) -> Result<(), ReadError> {
        // The row of an absorbing state has no action.
        if record.is_blank(ACTION_INDEX) {
            return Ok(());
        }
        let locate_error = |column: usize, error: LoadError| {
            record.create_cell_error(column, ReadErrorKind::Invalid(error.to_string()))
        };
        let label = record.parse_name(STATE_INDEX)?;
        let action = record.parse_name(ACTION_INDEX)?;
        let probability = record.parse_number(PROBABILITY_INDEX)?.unwrap_or(1.0);
        let state =
            self.find_state(&label).map_err(|error| locate_error(STATE_INDEX, error.into()))?;
        self.add_action(state, &action, probability)
            .map_err(|error| locate_error(ACTION_INDEX, error))
    }

    /// Parses `text` as `STATE=ACTION[:PROBABILITY],…`.
    fn parse_assignments(&mut self, text: &str) -> Result<(), LoadError> {
        for item in text.split(',') {
            let Some((label, value)) = item.rsplit_once('=') else {
                return Err(PolicyError::InvalidItem { item: item.to_owned() }.into());
            };
            if let Some((action, suffix)) = value.rsplit_once(':')
                && let Ok(probability) = qsd_io::parse_number(suffix)
            {
                self.add_entry(label, action, probability)?;
            } else {
                self.add_entry(label, value, 1.0)?;
            }
        }
        Ok(())
    }

    /// Parses `text` as one action for each state that has any, separated by commas.
    fn parse_action_list(&mut self, text: &str) -> Result<(), LoadError> {
        let model = self.model;
        let action_count = text.split(',').count();
        let state_count = model.process.iter_decision_states().count();
        if action_count == 1 && state_count != 1 {
            let policy_names = model.policies.iter().map(|named| named.name.as_str());
            return Err(UnknownName::new("policy or file", text, policy_names).into());
        }
        if action_count != state_count {
            return Err(PolicyError::LengthMismatch { action_count, state_count }.into());
        }
        for (state, action) in model.process.iter_decision_states().zip(text.split(',')) {
            self.add_action(state, action, 1.0)?;
        }
        Ok(())
    }
}
