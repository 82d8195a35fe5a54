//! Errors in a policy, in terms of the names of its states and actions.

use qsd_io::format_truncated_list;

/// A policy that is not a policy of its model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum PolicyError {
    #[error(
        "the policy takes `{action}` in `{state}`, which has {}",
        format_available_actions(available_actions)
    )]
    UnavailableAction { state: String, action: String, available_actions: Vec<String> },
    #[error("the policy names no action for `{state}`")]
    MissingAction { state: String },
    #[error(
        "the policy's probabilities in `{state}` must be non-negative and sum to 1, got a sum of \
         {sum}"
    )]
    InvalidProbabilities { state: String, sum: f64 },
    #[error("each item of the policy must have the form STATE=ACTION, got `{item}`")]
    InvalidItem { item: String },
    #[error("the policy lists {action_count} actions for {state_count} states")]
    LengthMismatch { action_count: usize, state_count: usize },
}

fn format_available_actions(actions: &[String]) -> String {
    if actions.is_empty() {
        return "no actions".to_owned();
    }
    format!("only {}", format_truncated_list(actions.iter().map(|action| format!("`{action}`"))))
}
