//! The interface of parametric distributions.

use qsd_core::Random;

/// A distribution `α` with parameters `θ`, a log-probability, a sampler and a score `∇ln α`.
///
/// The three share most of their computation, which is cached for the *current* state: the one
/// most recently sampled or evaluated with that cache.
pub trait Family: Sync {
    /// An element of the sample space.
    type State;
    /// The intermediate results for the current state.
    type Cache: Send;

    /// Returns the length of `θ`.
    fn get_parameter_count(&self) -> usize;

    /// Adds `update` to `θ`. Returns `false` if the parameters have left their valid range.
    fn apply_update(&mut self, update: &[f32]) -> bool;

    /// Creates a cache with no current state.
    fn create_cache(&self) -> Self::Cache;

    /// Samples a state, and makes it current in `cache`.
    fn sample_state(&self, cache: &mut Self::Cache, random: &mut Random) -> Self::State;

    /// Returns `ln α(state)`, and makes `state` current in `cache`.
    fn evaluate_log_probability(&self, cache: &mut Self::Cache, state: &Self::State) -> f64;

    /// Returns `α(other) / α(current)`. The current state is unchanged.
    fn compute_probability_ratio(&self, cache: &mut Self::Cache, other: &Self::State) -> f64;

    /// Adds `weight · ∇ln α(current)` to `gradient`.
    fn add_score(&self, cache: &Self::Cache, weight: f32, gradient: &mut [f32]);

    /// Applies to a sum of scores any linear step that [`add_score`](Self::add_score) defers.
    /// It must be called once, after the last score has been added.
    fn finalize_gradient(&self, _gradient: &mut [f32]) {}
}
