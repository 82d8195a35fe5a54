//! The errors of constructing, solving and learning a decision process.

/// The largest magnitude of a finite cost. Its square is still within the range of `f64`.
pub const MAX_COST: f64 = 1e150;

/// An invalid process, policy or objective, or a value that does not exist. States and actions are
/// indexed from 0, and `choice` is an index into the slice that the process was constructed from.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("a decision process must have at least one choice, got 0")]
    NoChoices,
    #[error("the number of states and of choices must be at most {limit}, got {count}")]
    TooLarge { count: usize, limit: usize },
    #[error("a state index must be less than {state_count}, got {state}")]
    StateOutOfRange { state: usize, state_count: usize },
    #[error("a choice index must be less than {choice_count}, got {choice}")]
    ChoiceOutOfRange { choice: usize, choice_count: usize },
    #[error(
        "the cost of choice {choice} must be between -{MAX_COST:e} and {MAX_COST:e}, got {cost}"
    )]
    InvalidCost { choice: usize, cost: f64 },
    #[error("a probability of choice {choice} must be finite and non-negative, got {probability}")]
    InvalidProbability { choice: usize, probability: f64 },
    #[error("the probabilities of choice {choice} must sum to 1, got {sum}")]
    InvalidProbabilitySum { choice: usize, sum: f64 },
    #[error("every policy incurs an infinite cost from every state")]
    AllChoicesForbidden,
    #[error("state {state} has no action {action}")]
    UnknownAction { state: usize, action: usize },
    #[error("the policy has no action for state {state}")]
    MissingAction { state: usize },
    #[error(
        "the policy's probabilities in state {state} must be non-negative and sum to 1, got a sum \
         of {sum}"
    )]
    InvalidPolicyProbabilities { state: usize, sum: f64 },
    #[error("discount must be at least 0 and less than 1, got {0}")]
    InvalidDiscount(f64),
    #[error("the total cost from state {state} is unbounded: it changes by {gain} a step")]
    UnboundedTotal { state: usize, gain: f64 },
    #[error("SARSA and Q-learning do not apply to the average objective")]
    AverageObjectiveUnsupported,
    #[error("R-learning does not apply to any objective but the average")]
    AverageObjectiveRequired,
    #[error(
        "learning a single average does not apply to a process that has absorbing states, or whose \
         average differs between states"
    )]
    StateDependentAverage,
    #[error(transparent)]
    Exact(#[from] qsd_exact::Error),
}
