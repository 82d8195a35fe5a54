//! Reachable states far from the start state, from which a simulation can be validated.

use super::evaluator::{TransitionEvaluator, TransitionOutcome};
use super::model::Population;
use crate::error::ModelError;

/// The largest number of variables that are each maximised, which bounds the number of simulations.
const MAX_MAXIMIZED_VARIABLES: usize = 4;
/// The largest number of transitions on the path to one distant state.
const MAX_PATH_LENGTH: usize = 10_000_000;

impl Population {
    /// Returns copies of the model with distant reachable start states: one that minimises the sum
    /// of the variables, and one that maximises each of the first four variables with a `max`.
    ///
    /// # Errors
    /// Returns an error if a weight or the absorbing condition is invalid on the path to a state.
    pub fn build_distant_starts(&self) -> Result<Vec<Population>, ModelError> {
        let variable_count = self.variable_names.len();
        let bounded_variables =
            (0..variable_count).filter(|&variable| self.max_values[variable].is_some());
        let mut directions = vec![vec![-1; variable_count]];
        for variable in bounded_variables.take(MAX_MAXIMIZED_VARIABLES) {
            let mut direction = vec![0; variable_count];
            direction[variable] = 1;
            directions.push(direction);
        }
        let mut models: Vec<Population> = Vec::new();
        for direction in directions {
            let start_state = self.find_extreme_state(&direction)?;
            let is_duplicate = start_state == self.start_state
                || models.iter().any(|model| model.start_state == start_state);
            if !is_duplicate {
                models.push(Population { start_state, ..self.clone() });
            }
        }
        Ok(models)
    }

    /// Returns the last surviving state on the greedy path from the start state, whose transitions
    /// each maximise the dot product of their change with `direction`.
    fn find_extreme_state(&self, direction: &[i64]) -> Result<Vec<i32>, ModelError> {
        let compute_gain = |transition: usize| -> i64 {
            let changes = self.transitions[transition].change.iter().zip(direction);
            changes.map(|(&change, coefficient)| i64::from(change) * coefficient).sum()
        };
        let mut evaluator = TransitionEvaluator::new(self, self.build_widest_caps());
        let mut state = self.start_state.clone();
        let mut last_surviving_state = state.clone();
        for _ in 0..MAX_PATH_LENGTH {
            let mut best_transition = None;
            let mut has_transition = false;
            let compare_transition = |transition: usize, outcome: TransitionOutcome| {
                let is_internal = matches!(outcome, TransitionOutcome::Internal { .. });
                has_transition |= outcome.get_weight().is_some()
                    && !self.transitions[transition].is_self_transition();
                if is_internal && compute_gain(transition) > best_transition.map_or(0, compute_gain)
                {
                    best_transition = Some(transition);
                }
            };
            evaluator.visit_transitions(self, &state, |_| false, compare_transition)?;
            if has_transition {
                last_surviving_state.copy_from_slice(&state);
            }
            let Some(transition) = best_transition else {
                break;
            };
            self.transitions[transition].apply_change(&mut state);
        }
        Ok(last_surviving_state)
    }
}
