//! Stationary policies, and the Markov chains that they induce.

use qsd_core::{Chain, SparseMatrixBuilder, Time};

use crate::error::Error;
use crate::process::DecisionProcess;

/// The largest difference between 1 and the sum of a policy's probabilities in one state.
const SUM_TOLERANCE: f64 = 1e-9;

/// The probability that a policy takes one action in one state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PolicyEntry {
    /// The index of the state.
    pub state: usize,
    /// The identifier of the action, as in [`Choice`](crate::Choice).
    pub action: usize,
    /// The probability of the action, given the state.
    pub probability: f64,
}

/// A stationary, possibly randomised, policy of one process.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// The probability of each choice, given its state.
    probabilities: Vec<f64>,
}

impl Policy {
    /// Constructs a policy from `entries`. A state with only one action may be omitted.
    ///
    /// # Errors
    /// If an entry's action is not available in its state, a state with several actions is
    /// omitted, or the probabilities of a state are not a distribution.
    pub fn new(
        process: &DecisionProcess,
        entries: impl IntoIterator<Item = PolicyEntry>,
    ) -> Result<Policy, Error> {
        let mut probabilities = vec![0.0; process.get_choice_count()];
        let mut has_entry = vec![false; process.get_state_count()];
        for PolicyEntry { state, action, probability } in entries {
            let choice = find_choice(process, state, action)
                .ok_or(Error::UnknownAction { state, action })?;
            probabilities[choice] += probability;
            has_entry[state] = true;
        }
        for (state, has_entry) in has_entry.into_iter().enumerate() {
            let distribution = &mut probabilities[process.get_choice_range(state)];
            if has_entry {
                normalize_distribution(state, distribution)?;
            } else if distribution.len() <= 1 {
                distribution.fill(1.0);
            } else {
                return Err(Error::MissingAction { state });
            }
        }
        Ok(Policy { probabilities })
    }

    /// Constructs the deterministic policy that selects `choices`.
    pub(crate) fn from_choices(
        process: &DecisionProcess,
        choices: impl Iterator<Item = usize>,
    ) -> Policy {
        let mut probabilities = vec![0.0; process.get_choice_count()];
        for choice in choices {
            probabilities[choice] = 1.0;
        }
        Policy { probabilities }
    }

    /// Iterates over the `(action, probability)` pairs of `state` with positive probability.
    pub fn actions<'a>(
        &'a self,
        process: &'a DecisionProcess,
        state: usize,
    ) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let choices = self.iter_choices(process, state);
        choices.map(|(choice, probability)| (process.actions[choice], probability))
    }

    /// Iterates over the `(choice, probability)` pairs of `state` with positive probability.
    pub(crate) fn iter_choices(
        &self,
        process: &DecisionProcess,
        state: usize,
    ) -> impl Iterator<Item = (usize, f64)> + Clone + use<'_> {
        process
            .get_choice_range(state)
            .map(|choice| (choice, self.probabilities[choice]))
            .filter(|&(_, probability)| probability > 0.0)
    }

    /// Returns the Markov chain of `process` under this policy.
    pub fn build_chain(&self, process: &DecisionProcess) -> Chain {
        self.build_discounted_chain(process, 1.0)
    }

    /// Returns the expected immediate cost in each state.
    pub fn compute_expected_costs(&self, process: &DecisionProcess) -> Vec<f64> {
        let compute_cost = |state| {
            self.iter_choices(process, state)
                .fold(0.0, |sum, (choice, probability)| sum + probability * process.costs[choice])
        };
        (0..process.get_state_count()).map(compute_cost).collect()
    }

    /// Returns the chain under this policy, with an exit of `1 − discount` in every state.
    pub(crate) fn build_discounted_chain(&self, process: &DecisionProcess, discount: f64) -> Chain {
        let state_count = process.get_state_count();
        let choices_per_state = process.get_choice_count().div_ceil(state_count);
        let capacity = process.get_transition_count() / choices_per_state + state_count;
        let mut builder = SparseMatrixBuilder::with_capacity(state_count, capacity);
        for state in 0..state_count {
            for (choice, choice_probability) in self.iter_choices(process, state) {
                for (next_state, probability) in process.transitions.iter_row(choice) {
                    if next_state != state {
                        builder.push_entry(next_state, discount * choice_probability * probability);
                    }
                }
            }
            builder.finish_row();
        }
        Chain::new(Time::Discrete, builder.into_matrix(), vec![1.0 - discount; state_count])
            .expect("the process and the policy have valid probabilities")
    }
}

fn find_choice(process: &DecisionProcess, state: usize, action: usize) -> Option<usize> {
    if state >= process.get_state_count() {
        return None;
    }
    process.get_choice_range(state).find(|&choice| process.actions[choice] == action)
}

/// Divides the `probabilities` of `state` by their sum, which must be close to 1.
fn normalize_distribution(state: usize, probabilities: &mut [f64]) -> Result<(), Error> {
    let sum: f64 = probabilities.iter().sum();
    let is_distribution = (sum - 1.0).abs() <= SUM_TOLERANCE
        && probabilities.iter().all(|&probability| probability >= 0.0);
    if !is_distribution {
        return Err(Error::InvalidPolicyProbabilities { state, sum });
    }
    for probability in probabilities {
        *probability /= sum;
    }
    Ok(())
}
