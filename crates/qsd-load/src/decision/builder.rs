//! Assembly of a decision process from named transitions, in any order and from any format.

use hashbrown::DefaultHashBuilder;
use indexmap::{IndexMap, IndexSet};
use qsd_core::bound_sum_rounding_error;
use qsd_io::{
    Labels, MAX_RELATIVE_ROUNDING, canonicalize_label, check_target_labels, compute_state_order,
    format_inexact_sum,
};
use qsd_mdp::{Choice, ChoiceTransition, DecisionProcess, MAX_COST};

use super::model::{ChoiceName, DecisionModel, ValueKind};

/// The label of the absorbing state that is added for terminating transitions.
const TERMINAL_LABEL: &str = "terminated";
/// The allowance for floating-point error when a sum is compared with its rounding bound.
const SUM_ROUNDING_MARGIN: f64 = 1e-14;

/// Distinct canonical names, indexed in order of first occurrence.
type NameSet = IndexSet<String, DefaultHashBuilder>;

/// One transition of one action, as the input gives it.
#[derive(Clone, Copy, Debug)]
pub(super) struct TransitionRow<'a> {
    pub(super) state: &'a str,
    pub(super) action: &'a str,
    pub(super) next_state: &'a str,
    pub(super) probability: f64,
    /// The cost or reward of this transition; `None` if the cell is blank.
    pub(super) value: Option<f64>,
    /// Whether this transition terminates the process.
    pub(super) is_terminating: bool,
    /// The reader's own position of this row, which is returned with an error.
    pub(super) position: usize,
}

/// Why the input does not define a decision process.
#[derive(Debug, thiserror::Error)]
pub(super) enum ProcessErrorKind {
    #[error("a decision process must have either a `cost` or a `reward`, and not both")]
    AmbiguousValueKind,
    #[error("a probability of {choice} must be finite and non-negative, got {probability}")]
    InvalidProbability { choice: ChoiceName, probability: f64 },
    #[error("the probabilities of {choice} sum to {}, not 1", format_inexact_sum(1.0, 1.0 - sum))]
    InvalidProbabilitySum { choice: ChoiceName, sum: f64 },
    #[error(
        "{choice} has a {value_kind} in only some of its rows; repeat it in each, or write 0 where \
         a transition has none"
    )]
    PartialValue { choice: ChoiceName, value_kind: ValueKind },
    #[error(
        "the {value_kind} of {choice} must be between -{MAX_COST:e} and {MAX_COST:e}, got {value:e}"
    )]
    ValueOutOfRange { choice: ChoiceName, value_kind: ValueKind, value: f64 },
    #[error(
        "every policy incurs a {value_kind} of {} from every state",
        value_kind.apply_sign(f64::INFINITY)
    )]
    AllChoicesForbidden { value_kind: ValueKind },
    #[error(transparent)]
    Label(#[from] qsd_io::ReadErrorKind),
    #[error(transparent)]
    Process(#[from] qsd_mdp::Error),
}

/// An error, with the position of the first row of the choice that caused it.
#[derive(Debug)]
pub(super) struct ProcessError {
    pub(super) position: Option<usize>,
    pub(super) kind: ProcessErrorKind,
}

impl<E: Into<ProcessErrorKind>> From<E> for ProcessError {
    fn from(kind: E) -> ProcessError {
        ProcessError { position: None, kind: kind.into() }
    }
}

/// The indices of the names of a state-action pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ChoiceKey {
    state: usize,
    action: usize,
}

/// The costs or rewards in the rows of one choice.
#[derive(Debug, Default)]
struct ValueAccumulator {
    first_position: usize,
    /// The sum of each row's probability times its value.
    weighted_sum: f64,
    last_value: Option<f64>,
    has_distinct_values: bool,
    has_blank: bool,
}

impl ValueAccumulator {
    fn add_row(&mut self, row: &TransitionRow) {
        // A transition with zero probability contributes nothing, even if its value is infinite.
        if row.probability != 0.0 {
            self.weighted_sum += row.probability * row.value.unwrap_or(0.0);
        }
        match row.value {
            Some(value) => {
                self.has_distinct_values |= self.last_value.is_some_and(|last| last != value);
                self.last_value = Some(value);
            }
            None => self.has_blank = true,
        }
    }

    /// Returns whether a blank could mean either zero or a repetition of another row's value.
    fn has_ambiguous_blank(&self) -> bool {
        self.has_blank && self.last_value.is_some_and(|value| value != 0.0)
    }

    /// Returns the expected value, which is exact if all rows agree.
    fn compute_mean(&self, probability_sum: f64) -> f64 {
        if self.has_distinct_values {
            self.weighted_sum / probability_sum
        } else {
            self.last_value.unwrap_or(0.0)
        }
    }
}

/// The choices of a process, after their rows have been validated.
struct ValidatedChoices {
    choices: Vec<Choice>,
    rescaled_choices: Vec<ChoiceName>,
}

/// Accumulates the rows of a decision process.
#[derive(Debug, Default)]
pub(super) struct ModelBuilder {
    states: NameSet,
    actions: NameSet,
    choices: IndexMap<ChoiceKey, ValueAccumulator, DefaultHashBuilder>,
    transitions: Vec<ChoiceTransition>,
    /// The indices in `transitions` of the terminating ones.
    terminating_indices: Vec<usize>,
}

impl ModelBuilder {
    pub(super) fn add_row(&mut self, row: TransitionRow) {
        let choice = self.find_or_insert_choice(&row);
        self.choices[choice].add_row(&row);
        if row.is_terminating {
            self.terminating_indices.push(self.transitions.len());
        }
        let next_state = intern_name(&mut self.states, row.next_state);
        self.transitions.push(ChoiceTransition {
            choice,
            next_state,
            probability: row.probability,
        });
    }

    /// Validates the rows and returns their model. `bound_rounding_error` returns how much the
    /// rounding of the input's digits can have changed the sum of the given probabilities.
    pub(super) fn build_model(
        mut self,
        value_kind: ValueKind,
        bound_rounding_error: impl Fn(&[f64]) -> f64,
    ) -> Result<DecisionModel, ProcessError> {
        let input_state_count = self.states.len();
        let mut is_source = vec![false; input_state_count];
        for key in self.choices.keys() {
            is_source[key.state] = true;
        }
        let has_actions = |state: usize| is_source[state];
        let labels: Vec<String> = self.states.iter().cloned().collect();
        check_target_labels(&labels, has_actions)?;
        self.redirect_terminating_transitions(has_actions);
        let ValidatedChoices { mut choices, rescaled_choices } =
            self.validate_choices(value_kind, bound_rounding_error)?;

        // A state that was added for terminating transitions comes last.
        let sources = self.choices.keys().map(|key| key.state);
        let mut state_order = compute_state_order(labels.iter().map(String::as_str), sources);
        state_order.extend(input_state_count..self.states.len());
        let mut state_indices = vec![0; state_order.len()];
        for (index, &state) in state_order.iter().enumerate() {
            state_indices[state] = index;
        }
        for choice in &mut choices {
            choice.state = state_indices[choice.state];
        }
        for transition in &mut self.transitions {
            transition.next_state = state_indices[transition.next_state];
        }

        let process =
            DecisionProcess::with_forbidden_choices(state_order.len(), &choices, &self.transitions)
                .map_err(|error| match error {
                    qsd_mdp::Error::AllChoicesForbidden => {
                        ProcessErrorKind::AllChoicesForbidden { value_kind }
                    }
                    other => other.into(),
                })?;
        let labels = state_order.iter().map(|&state| self.states[state].clone()).collect();
        let actions = self.actions.into_iter().collect();
        let model = DecisionModel::new(process, Labels::Named(labels), actions, value_kind);
        Ok(DecisionModel { rescaled_choices, ..model })
    }

    fn find_or_insert_choice(&mut self, row: &TransitionRow) -> usize {
        // The rows of a choice are usually consecutive, and a comparison is cheaper than hashing.
        if let Some(previous) = self.transitions.last()
            && let Some((key, _)) = self.choices.get_index(previous.choice)
            && self.states[key.state] == row.state
            && self.actions[key.action] == row.action
        {
            return previous.choice;
        }
        let state = intern_name(&mut self.states, row.state);
        let action = intern_name(&mut self.actions, row.action);
        let entry = self.choices.entry(ChoiceKey { state, action });
        let choice = entry.index();
        entry.or_insert(ValueAccumulator { first_position: row.position, ..Default::default() });
        choice
    }

    /// Redirects each terminating transition whose next state has actions to a new absorbing state.
    fn redirect_terminating_transitions(&mut self, has_actions: impl Fn(usize) -> bool) {
        let mut label = TERMINAL_LABEL.to_owned();
        while self.states.contains(&label) {
            label.push('_');
        }
        for &index in &self.terminating_indices {
            let transition = &mut self.transitions[index];
            if has_actions(transition.next_state) {
                transition.next_state = intern_name(&mut self.states, &label);
            }
        }
    }

    /// Checks each choice's probabilities and value, and rescales probabilities that were rounded.
    fn validate_choices(
        &mut self,
        value_kind: ValueKind,
        bound_rounding_error: impl Fn(&[f64]) -> f64,
    ) -> Result<ValidatedChoices, ProcessError> {
        let mut choices = Vec::with_capacity(self.choices.len());
        let mut rescaled_choices = Vec::new();
        self.transitions.sort_by_key(|transition| transition.choice);
        let groups = self.transitions.chunk_by_mut(|left, right| left.choice == right.choice);
        for (transitions, (&ChoiceKey { state, action }, values)) in groups.zip(&self.choices) {
            let build_name = || ChoiceName {
                state: self.states[state].clone(),
                action: self.actions[action].clone(),
            };
            let locate_error = |kind| ProcessError { position: Some(values.first_position), kind };
            let sum = normalize_probabilities(transitions, &bound_rounding_error, build_name)
                .map_err(locate_error)?;
            if sum.is_rescaled {
                rescaled_choices.push(build_name());
            }
            let cost =
                compute_cost(values, sum.value, value_kind, build_name).map_err(locate_error)?;
            choices.push(Choice { state, action, cost });
        }
        Ok(ValidatedChoices { choices, rescaled_choices })
    }
}

/// Returns the index of `name` in `names`, and inserts it if it is new.
fn intern_name(names: &mut NameSet, name: &str) -> usize {
    let name = canonicalize_label(name);
    names.get_index_of(&*name).unwrap_or_else(|| names.insert_full(name.into_owned()).0)
}

/// The sum of one choice's probabilities in the input.
struct ProbabilitySum {
    value: f64,
    /// Whether the probabilities were divided by it.
    is_rescaled: bool,
}

/// Checks the probabilities of one choice, and rescales them if rounding explains their sum.
fn normalize_probabilities(
    transitions: &mut [ChoiceTransition],
    bound_rounding_error: impl Fn(&[f64]) -> f64,
    build_name: impl Fn() -> ChoiceName,
) -> Result<ProbabilitySum, ProcessErrorKind> {
    let probabilities = transitions.iter().map(|transition| transition.probability);
    let is_invalid = |probability: &f64| !(0.0..f64::INFINITY).contains(probability);
    if let Some(probability) = probabilities.clone().find(is_invalid) {
        return Err(ProcessErrorKind::InvalidProbability { choice: build_name(), probability });
    }
    let sum: f64 = probabilities.clone().sum();
    let deviation = (sum - 1.0).abs();
    // This is half of the tolerance of `DecisionProcess::new`, which sums in another order.
    if deviation <= bound_sum_rounding_error(transitions.len(), 1.0) / 2.0 {
        return Ok(ProbabilitySum { value: sum, is_rescaled: false });
    }
    let rounding_error =
        bound_rounding_error(&probabilities.collect::<Vec<_>>()).min(MAX_RELATIVE_ROUNDING);
    if deviation > rounding_error + SUM_ROUNDING_MARGIN {
        return Err(ProcessErrorKind::InvalidProbabilitySum { choice: build_name(), sum });
    }
    for transition in transitions {
        transition.probability /= sum;
    }
    Ok(ProbabilitySum { value: sum, is_rescaled: true })
}

/// Returns the expected cost of one choice, which is infinite if the choice is forbidden.
fn compute_cost(
    values: &ValueAccumulator,
    probability_sum: f64,
    value_kind: ValueKind,
    build_name: impl Fn() -> ChoiceName,
) -> Result<f64, ProcessErrorKind> {
    if values.has_ambiguous_blank() {
        return Err(ProcessErrorKind::PartialValue { choice: build_name(), value_kind });
    }
    let value = values.compute_mean(probability_sum);
    let cost = value_kind.apply_sign(value);
    if cost.abs() <= MAX_COST || cost == f64::INFINITY {
        Ok(cost)
    } else {
        Err(ProcessErrorKind::ValueOutOfRange { choice: build_name(), value_kind, value })
    }
}
