//! Decision processes as tables of actions.

use qsd_mdp::{Choice, DecisionProcess};

/// An action whose self-loop has the probability that is missing from `transitions`.
pub struct Action {
    pub cost: f64,
    /// The `(next state, probability)` pairs.
    pub transitions: Vec<(usize, f64)>,
}

/// Returns the process whose state `i` has the actions `table[i]`.
pub fn build_process(table: &[Vec<Action>]) -> DecisionProcess {
    let mut choices = Vec::new();
    let mut entries = Vec::new();
    for (state, actions) in table.iter().enumerate() {
        for (index, action) in actions.iter().enumerate() {
            let outflow: f64 = action.transitions.iter().map(|&(_, probability)| probability).sum();
            let row = action.transitions.iter().copied().chain([(state, 1.0 - outflow)]);
            entries.extend(
                row.map(|(next_state, probability)| (choices.len(), next_state, probability)),
            );
            choices.push(Choice { state, action: index, cost: action.cost });
        }
    }
    DecisionProcess::new(table.len(), &choices, entries.into_iter()).unwrap()
}
