//! The reader of a decision process and its named policies from TOML.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use qsd_io::canonicalize_label;
use qsd_mdp::Policy;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::builder::{ModelBuilder, ProcessErrorKind, TransitionRow};
use super::given_policy::PolicyBuilder;
use super::model::{DecisionModel, NamedPolicy, ObjectiveName, ValueKind};
use crate::document::{Document, format_value};
use crate::error::{LoadError, UnknownName};

/// The largest difference from 1 of a sum of probabilities that is attributed to rounding.
const MAX_ROUNDING_ERROR: f64 = 1e-9;

/// A table whose keys are the labels of states.
type StateTable = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProcessTable {
    objective: Option<ObjectiveName>,
    discount: Option<Spanned<f64>>,
    absorbing: Option<Vec<Value>>,
    choices: Vec<Spanned<ChoiceTable>>,
    #[serde(default)]
    policies: BTreeMap<String, Spanned<StateTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChoiceTable {
    state: Value,
    action: Value,
    cost: Option<f64>,
    reward: Option<f64>,
    next: StateTable,
}

impl DecisionModel {
    /// Parses `document` as a decision process.
    ///
    /// # Errors
    /// [`LoadError::Document`] if it does not define one, or if one of its policies is invalid.
    pub fn from_document(document: &Document) -> Result<DecisionModel, LoadError> {
        let table: ProcessTable = document.parse_toml()?;
        if let Some(discount) = &table.discount
            && !(0.0..=1.0).contains(discount.get_ref())
        {
            let message = format!("`discount` must be between 0 and 1, got {}", discount.get_ref());
            return Err(document.create_span_error(discount.span(), message));
        }
        let mut model = parse_choices(document, &table)?;
        model.objective = table.objective;
        model.discount = table.discount.map(Spanned::into_inner);
        for (name, policy_table) in table.policies {
            let policy = parse_policy(document, &model, &policy_table)?;
            model.policies.push(NamedPolicy { name, policy });
        }
        Ok(model)
    }
}

fn parse_choices(document: &Document, table: &ProcessTable) -> Result<DecisionModel, LoadError> {
    let has_reward = table.choices.iter().any(|choice| choice.get_ref().reward.is_some());
    let declared_labels = collect_declared_labels(table);
    let mut builder = ModelBuilder::default();
    for (position, choice) in table.choices.iter().enumerate() {
        let ChoiceTable { state, action, cost, reward, next } = choice.get_ref();
        if has_reward && cost.is_some() {
            return Err(
                document.create_span_error(choice.span(), ProcessErrorKind::AmbiguousValueKind)
            );
        }
        if next.is_empty() {
            let message = "`next` must have at least one state, got none";
            return Err(document.create_span_error(choice.span(), message));
        }
        for (key, probability) in next {
            let next_state = key.get_ref();
            if let Some(labels) = &declared_labels
                && !labels.contains(&*canonicalize_label(next_state))
            {
                let error =
                    UnknownName::new("state", next_state, labels.iter().map(String::as_str));
                return Err(document.create_span_error(key.span(), error));
            }
            builder.add_row(TransitionRow {
                state: &format_value(state),
                action: &format_value(action),
                next_state,
                probability: parse_probability(document, key, probability)?,
                value: Some(cost.or(*reward).unwrap_or(0.0)),
                is_terminating: false,
                position,
            });
        }
    }
    let value_kind = if has_reward { ValueKind::Reward } else { ValueKind::Cost };
    builder.build_model(value_kind, |_| MAX_ROUNDING_ERROR).map_err(|error| {
        let span = error.position.map(|position| table.choices[position].span());
        document.create_span_error(span, error.kind)
    })
}

/// Returns the labels of all states if `table` declares its absorbing ones. Otherwise any label is
/// a valid next state.
fn collect_declared_labels(table: &ProcessTable) -> Option<HashSet<String>> {
    let absorbing_states = table.absorbing.as_ref()?;
    let decision_states = table.choices.iter().map(|choice| &choice.get_ref().state);
    let labels = decision_states
        .chain(absorbing_states)
        .map(|state| canonicalize_label(&format_value(state)).into_owned());
    Some(labels.collect())
}

/// Parses a `table` that maps each state to an action, or to a table of action probabilities.
fn parse_policy(
    document: &Document,
    model: &DecisionModel,
    table: &Spanned<StateTable>,
) -> Result<Policy, LoadError> {
    let mut builder = PolicyBuilder::new(model);
    for (state, value) in table.get_ref() {
        let mut add_action = |action: &str, probability: f64| {
            let result = builder.add_entry(state.get_ref(), action, probability);
            result.map_err(|error| document.create_span_error(state.span(), error))
        };
        if let Some(distribution) = value.as_table() {
            for (action, probability) in distribution {
                add_action(action, parse_probability(document, state, probability)?)?;
            }
        } else {
            add_action(&format_value(value), 1.0)?;
        }
    }
    builder.build_policy().map_err(|error| document.create_span_error(table.span(), error))
}

/// Parses `value` as a decimal, a fraction or a percentage. An error underlines `key`.
fn parse_probability(
    document: &Document,
    key: &Spanned<String>,
    value: &Value,
) -> Result<f64, LoadError> {
    qsd_io::parse_number(&format_value(value)).map_err(|_| {
        document
            .create_span_error(key.span(), format!("a probability must be a number, got {value}"))
    })
}
