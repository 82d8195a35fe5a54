//! The decision process: the choices of each state, with their costs and transitions.

use std::ops::Range;

use qsd_core::{MAX_STATES, SparseMatrix, bound_sum_rounding_error};
use rayon::prelude::*;

use crate::error::{Error, MAX_COST};

/// Processes with fewer transitions than this are iterated over on the calling thread.
const MIN_PARALLEL_TRANSITIONS: usize = 50_000;
/// The fewest states in one parallel task.
const MIN_STATES_PER_TASK: usize = 64;

/// A state-action pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// The state in which the action is available.
    pub state: usize,
    /// The identifier of the action. The process does not interpret it.
    pub action: usize,
    /// The expected immediate cost.
    pub cost: f64,
}

/// One transition of a choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChoiceTransition {
    /// The index of the choice.
    pub choice: usize,
    /// The state that the transition leads to.
    pub next_state: usize,
    /// The probability of the transition, given the choice.
    pub probability: f64,
}

/// A choice with its immediate cost plus the discounted expected value of the next state.
#[derive(Clone, Copy)]
pub(crate) struct ChoiceValue {
    pub(crate) choice: usize,
    pub(crate) value: f64,
}

/// A finite Markov decision process.
#[derive(Clone, Debug, PartialEq)]
pub struct DecisionProcess {
    /// The index of each state's first choice, followed by the number of choices.
    choice_offsets: Vec<usize>,
    /// The action of each choice.
    pub(crate) actions: Vec<usize>,
    /// The cost of each choice.
    pub(crate) costs: Vec<f64>,
    /// The transition probabilities, with a row for each choice.
    pub(crate) transitions: SparseMatrix,
    /// The states from which every policy incurs an infinite cost, in increasing order.
    pub(crate) forbidden_states: Vec<usize>,
}

impl DecisionProcess {
    /// Constructs a process from `choices`, in any order, and their `transitions`, each of which is
    /// `(index into choices, next state, probability)`.
    ///
    /// # Errors
    /// If `choices` is empty, an index is out of range, a cost exceeds [`MAX_COST`] in magnitude,
    /// or the probabilities of a choice are not a distribution.
    pub fn new(
        state_count: usize,
        choices: &[Choice],
        transitions: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<DecisionProcess, Error> {
        let choice_count = choices.len();
        validate_entries(state_count, choices, transitions.clone())?;
        let is_out_of_range = |choice: &Choice| !(-MAX_COST..=MAX_COST).contains(&choice.cost);
        if let Some(choice) = choices.iter().position(is_out_of_range) {
            return Err(Error::InvalidCost { choice, cost: choices[choice].cost });
        }

        let mut sorted_choices: Vec<usize> = (0..choice_count).collect();
        sorted_choices.sort_by_key(|&choice| choices[choice].state);
        let mut row_indices = vec![0; choice_count];
        for (row, &choice) in sorted_choices.iter().enumerate() {
            row_indices[choice] = row as u32;
        }
        let entries = transitions.map(|(choice, next_state, probability)| {
            (row_indices[choice], next_state as u32, probability)
        });
        let mut transitions = SparseMatrix::from_entries(choice_count, entries);

        let row_sums: Vec<f64> = (0..choice_count).map(|row| transitions.sum_row(row)).collect();
        for (row, &sum) in row_sums.iter().enumerate() {
            let tolerance = bound_sum_rounding_error(transitions.get_row_range(row).len(), 1.0);
            if (sum - 1.0).abs() > tolerance {
                return Err(Error::InvalidProbabilitySum { choice: sorted_choices[row], sum });
            }
        }
        transitions.update_values(|row, _, probability| probability / row_sums[row]);

        Ok(DecisionProcess {
            choice_offsets: compute_choice_offsets(state_count, choices),
            actions: sorted_choices.iter().map(|&choice| choices[choice].action).collect(),
            costs: sorted_choices.iter().map(|&choice| choices[choice].cost).collect(),
            transitions,
            forbidden_states: Vec::new(),
        })
    }

    /// Returns the number of states.
    pub fn get_state_count(&self) -> usize {
        self.choice_offsets.len() - 1
    }

    /// Returns the number of state-action pairs.
    pub fn get_choice_count(&self) -> usize {
        self.costs.len()
    }

    /// Returns the actions that are available in `state`.
    pub fn get_actions(&self, state: usize) -> &[usize] {
        &self.actions[self.get_choice_range(state)]
    }

    /// Returns whether any action is available in `state`.
    #[inline]
    pub fn has_actions(&self, state: usize) -> bool {
        !self.get_choice_range(state).is_empty()
    }

    /// Iterates over the states in which an action is available.
    pub fn iter_decision_states(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.get_state_count()).filter(|&state| self.has_actions(state))
    }

    /// Returns whether every policy incurs an infinite cost from `state`. Such a state has no
    /// actions.
    pub fn is_forbidden(&self, state: usize) -> bool {
        self.forbidden_states.binary_search(&state).is_ok()
    }

    /// Iterates over the states that have no actions and are not forbidden.
    pub fn iter_absorbing_states(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.get_state_count())
            .filter(|&state| !self.has_actions(state) && !self.is_forbidden(state))
    }

    /// Returns whether `state` is absorbing, or has only self-loops with zero cost.
    pub fn is_terminal(&self, state: usize) -> bool {
        let is_zero_cost_loop = |choice: usize| {
            self.costs[choice] == 0.0
                && self.transitions.iter_row(choice).all(|(next_state, _)| next_state == state)
        };
        self.get_choice_range(state).all(is_zero_cost_loop) && !self.is_forbidden(state)
    }

    pub(crate) fn get_transition_count(&self) -> usize {
        self.transitions.get_values().len()
    }

    #[inline]
    pub(crate) fn get_choice_range(&self, state: usize) -> Range<usize> {
        self.choice_offsets[state]..self.choice_offsets[state + 1]
    }

    /// Returns the expectation of `values` at the state that follows `choice`.
    #[inline(always)]
    fn compute_expectation(&self, choice: usize, values: &[f64]) -> f64 {
        let transitions = self.transitions.iter_row(choice);
        transitions.map(|(next_state, probability)| probability * values[next_state]).sum()
    }

    /// Returns the first choice of `state` that minimises the Bellman backup of `values`.
    #[inline(always)]
    pub(crate) fn find_greedy_choice(
        &self,
        state: usize,
        discount: f64,
        values: &[f64],
    ) -> Option<ChoiceValue> {
        let candidates = self.get_choice_range(state).map(|choice| ChoiceValue {
            choice,
            value: self.costs[choice] + discount * self.compute_expectation(choice, values),
        });
        candidates.reduce(|best, other| if other.value < best.value { other } else { best })
    }

    /// Returns the greedy choice of each state with respect to `values`.
    pub(crate) fn select_greedy_choices(
        &self,
        discount: f64,
        values: &[f64],
    ) -> Vec<Option<usize>> {
        let mut choices = Vec::new();
        self.map_states(&mut choices, |state| {
            self.find_greedy_choice(state, discount, values).map(|greedy| greedy.choice)
        });
        choices
    }

    /// Replaces `results` by `compute_result` of each state, in parallel if the process is large.
    pub(crate) fn map_states<T: Send>(
        &self,
        results: &mut Vec<T>,
        compute_result: impl Fn(usize) -> T + Sync + Send,
    ) {
        let states = 0..self.get_state_count();
        if self.get_transition_count() < MIN_PARALLEL_TRANSITIONS {
            results.clear();
            results.extend(states.map(compute_result));
        } else {
            let parallel_states = states.into_par_iter().with_min_len(MIN_STATES_PER_TASK);
            parallel_states.map(compute_result).collect_into_vec(results);
        }
    }
}

/// Checks the sizes, the indices in `choices` and `transitions`, and each single probability.
pub(crate) fn validate_entries(
    state_count: usize,
    choices: &[Choice],
    transitions: impl Iterator<Item = (usize, usize, f64)>,
) -> Result<(), Error> {
    let choice_count = choices.len();
    let count = state_count.max(choice_count);
    if choice_count == 0 {
        return Err(Error::NoChoices);
    }
    if count > MAX_STATES {
        return Err(Error::TooLarge { count, limit: MAX_STATES });
    }
    if let Some(choice) = choices.iter().find(|choice| choice.state >= state_count) {
        return Err(Error::StateOutOfRange { state: choice.state, state_count });
    }
    for (choice, next_state, probability) in transitions {
        if choice >= choice_count {
            return Err(Error::ChoiceOutOfRange { choice, choice_count });
        }
        if next_state >= state_count {
            return Err(Error::StateOutOfRange { state: next_state, state_count });
        }
        if !(0.0..f64::INFINITY).contains(&probability) {
            return Err(Error::InvalidProbability { choice, probability });
        }
    }
    Ok(())
}

fn compute_choice_offsets(state_count: usize, choices: &[Choice]) -> Vec<usize> {
    let mut offsets = vec![0; state_count + 1];
    for choice in choices {
        offsets[choice.state + 1] += 1;
    }
    for state in 0..state_count {
        offsets[state + 1] += offsets[state];
    }
    offsets
}
