//! The questions of a [`ChainSummary`](crate::ChainSummary).

/// What [`summarize_chain`](crate::summarize_chain) computes, beyond the classes and the lifetime.
#[derive(Clone, Copy, Debug, Default)]
pub struct SummaryRequest<'a> {
    /// The probabilities at which to give the quantiles of the absorption time.
    pub quantile_probabilities: &'a [f64],
    /// A set of states to reach.
    pub targets: &'a [usize],
    /// The length of the first-passage distribution of the targets.
    pub step_count: usize,
    /// A time at which to give the distribution.
    pub time: Option<f64>,
    /// The cost of a step, or of a unit of time, in each state.
    pub state_costs: Option<&'a [f64]>,
    /// Whether to compute survival, and the distance to the QSD, over time.
    pub has_history: bool,
    /// Whether to omit the absorption times and probabilities from states other than the start.
    pub is_start_only: bool,
    /// The absolute uncertainty of each state's exit; empty if the exits are exact.
    pub exit_uncertainty: &'a [f64],
}
