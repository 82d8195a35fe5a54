//! Construction of a process in which an infinite cost forbids a choice.

use crate::error::Error;
use crate::process::{Choice, ChoiceTransition, DecisionProcess, validate_entries};

impl DecisionProcess {
    /// Constructs a process as [`DecisionProcess::new`] does, except that a cost may be infinite.
    ///
    /// A choice is removed if its cost is infinite, or if it may lead to a *forbidden* state: one
    /// whose choices have all been removed. Every [`Plan`](crate::Plan) has an infinite value
    /// there.
    ///
    /// # Errors
    /// [`Error::AllChoicesForbidden`] if no choice remains, and those of [`DecisionProcess::new`].
    pub fn with_forbidden_choices(
        state_count: usize,
        choices: &[Choice],
        transitions: &[ChoiceTransition],
    ) -> Result<DecisionProcess, Error> {
        let entries = (transitions.iter())
            .map(|transition| (transition.choice, transition.next_state, transition.probability));
        if !choices.iter().any(|choice| choice.cost == f64::INFINITY) {
            return DecisionProcess::new(state_count, choices, entries);
        }
        validate_entries(state_count, choices, entries.clone())?;
        let forbidden = find_forbidden_set(state_count, choices, transitions);
        let original_indices: Vec<usize> =
            (0..choices.len()).filter(|&choice| !forbidden.choice_mask[choice]).collect();
        if original_indices.is_empty() {
            return Err(Error::AllChoicesForbidden);
        }

        let mut new_indices = vec![None; choices.len()];
        for (new_index, &choice) in original_indices.iter().enumerate() {
            new_indices[choice] = Some(new_index);
        }
        let allowed_choices: Vec<Choice> =
            original_indices.iter().map(|&choice| choices[choice]).collect();
        let allowed_entries = entries.filter_map(|(choice, next_state, probability)| {
            Some((new_indices[choice]?, next_state, probability))
        });
        let mut process = DecisionProcess::new(state_count, &allowed_choices, allowed_entries)
            .map_err(|error| restore_choice_index(error, &original_indices))?;
        process.forbidden_states = forbidden.states;
        Ok(process)
    }
}

/// The choices and states from which an infinite cost cannot be avoided.
struct ForbiddenSet {
    /// Whether each choice is forbidden.
    choice_mask: Vec<bool>,
    /// The forbidden states in increasing order.
    states: Vec<usize>,
}

/// Propagates the infinite costs backwards along the transitions with positive probability.
fn find_forbidden_set(
    state_count: usize,
    choices: &[Choice],
    transitions: &[ChoiceTransition],
) -> ForbiddenSet {
    let mut allowed_counts = vec![0usize; state_count];
    for choice in choices {
        allowed_counts[choice.state] += 1;
    }
    let mut incoming_choices = vec![Vec::new(); state_count];
    for transition in transitions.iter().filter(|transition| transition.probability > 0.0) {
        incoming_choices[transition.next_state].push(transition.choice);
    }

    let mut pending_choices: Vec<usize> =
        (0..choices.len()).filter(|&choice| choices[choice].cost == f64::INFINITY).collect();
    let mut choice_mask = vec![false; choices.len()];
    let mut states = Vec::new();
    while let Some(choice) = pending_choices.pop() {
        if choice_mask[choice] {
            continue;
        }
        choice_mask[choice] = true;
        let state = choices[choice].state;
        allowed_counts[state] -= 1;
        if allowed_counts[state] == 0 {
            states.push(state);
            pending_choices.append(&mut incoming_choices[state]);
        }
    }
    states.sort_unstable();
    ForbiddenSet { choice_mask, states }
}

/// Converts the index of an allowed choice in `error` to its index among all choices.
fn restore_choice_index(mut error: Error, original_indices: &[usize]) -> Error {
    if let Error::InvalidCost { choice, .. } | Error::InvalidProbabilitySum { choice, .. } =
        &mut error
    {
        *choice = original_indices[*choice];
    }
    error
}
