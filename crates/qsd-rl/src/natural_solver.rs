//! Runs the tabular natural actor until it converges, stalls or exhausts its budget.

use qsd_core::{DEFAULT_TOLERANCE, ReachableChain, RunCallbacks, SetupError, Solution, Stop, Work};

use crate::twins::Twins;

/// The default budget has this many updates per squared state count, because a diffusive chain
/// needs a number of passes proportional to its state count.
const DEFAULT_UPDATES_PER_SQUARED_STATE: f64 = 1e4;
/// The lower limit of the quadratic term of the default budget.
const MIN_QUADRATIC_UPDATES: f64 = 1e7;
/// The upper limit of the quadratic term of the default budget.
const MAX_QUADRATIC_UPDATES: f64 = 4e8;
/// The linear term of the default budget: 2000 passes for each of the two runs.
const DEFAULT_UPDATES_PER_STATE: f64 = 4000.0;

/// The options of [`solve_by_natural_actor`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NaturalActorOptions {
    /// The target relative error of every probability.
    pub tolerance: f64,
    /// The maximum number of updates of both runs together. `None` selects a budget from the
    /// state count.
    pub max_updates: Option<u64>,
    /// The seed of the random streams.
    pub seed: u64,
}

impl Default for NaturalActorOptions {
    fn default() -> NaturalActorOptions {
        NaturalActorOptions {
            tolerance: DEFAULT_TOLERANCE,
            max_updates: None,
            seed: qsd_core::DEFAULT_SEED,
        }
    }
}

/// The reason why the natural actor stopped with [`Stop::NotConverged`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NonConvergenceCause {
    /// The chain is reducible. The method cannot reach a probability of exactly zero, and ignores
    /// the initial state.
    ReducibleChain,
    /// The two runs stalled at different distributions, because the probability flux between
    /// metastable sets is too small to resolve. A larger budget does not help.
    MetastableSets,
    /// The two runs still differed at the end of the budget. A larger budget may help.
    SlowMixing,
}

/// The result of [`solve_by_natural_actor`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NaturalActorResult {
    /// The estimate, on the states of the original chain. `stop` is `Converged`, `Interrupted` or
    /// `NotConverged`, and `error` is present only after convergence.
    pub solution: Solution,
    /// The number of updates of both runs together.
    pub update_count: u64,
    /// Present exactly when `solution.stop` is `NotConverged`.
    pub non_convergence_cause: Option<NonConvergenceCause>,
}

/// Computes the QSD of `reachable` by two runs of the natural actor, as in [`Twins`].
///
/// # Errors
/// Returns the [`SetupError`] of [`Twins::new`]. Non-convergence is reported in the result.
pub fn solve_by_natural_actor(
    reachable: &ReachableChain<'_>,
    options: &NaturalActorOptions,
    callbacks: RunCallbacks<'_>,
) -> Result<NaturalActorResult, SetupError> {
    let chain = reachable.get_chain();
    let max_updates = options.max_updates.unwrap_or_else(|| compute_default_budget(chain.states()));
    let mut twins = Twins::new(chain, options.seed)?;
    let (stop, last_check) = loop {
        let check = twins.advance(Work::iterations(max_updates));
        (callbacks.report_progress)(twins.get_update_count() as f64 / max_updates as f64);
        // The runs advance in pairs, so the last update of an odd budget is never made.
        let is_budget_exhausted = twins.get_update_count() + 1 >= max_updates;
        if check.error <= options.tolerance {
            break (Stop::Converged, check);
        } else if (callbacks.is_cancelled)() {
            break (Stop::Interrupted, check);
        } else if check.is_stalled || is_budget_exhausted {
            break (Stop::NotConverged, check);
        }
    };
    let non_convergence_cause = match stop {
        Stop::NotConverged if reachable.is_reducible() => Some(NonConvergenceCause::ReducibleChain),
        Stop::NotConverged if last_check.is_stalled => Some(NonConvergenceCause::MetastableSets),
        Stop::NotConverged => Some(NonConvergenceCause::SlowMixing),
        _ => None,
    };
    let error = (stop == Stop::Converged).then_some(last_check.error);
    let qsd = reachable.expand_to_all_states(twins.law().iter().copied());
    let mut solution =
        Solution::from_distribution(reachable.get_original_chain(), qsd, error, stop);
    tighten_decay_rate_bounds(&mut solution);
    Ok(NaturalActorResult {
        solution,
        update_count: twins.get_update_count(),
        non_convergence_cause,
    })
}

/// Returns the default maximum number of updates for a chain of `state_count` states.
fn compute_default_budget(state_count: usize) -> u64 {
    let state_count = state_count as f64;
    let quadratic_term = (DEFAULT_UPDATES_PER_SQUARED_STATE * state_count * state_count)
        .clamp(MIN_QUADRATIC_UPDATES, MAX_QUADRATIC_UPDATES);
    (quadratic_term + DEFAULT_UPDATES_PER_STATE * state_count) as u64
}

/// Intersects the decay rate bounds with the interval that `solution.error` implies. The decay
/// rate is a non-negative combination of the probabilities, so it shares their relative error.
fn tighten_decay_rate_bounds(solution: &mut Solution) {
    if let Some(error) = solution.error {
        let [lower_bound, upper_bound] = solution.decay_rate_bounds;
        solution.decay_rate_bounds = [
            lower_bound.max(solution.decay_rate * (1.0 - error)),
            upper_bound.min(solution.decay_rate * (1.0 + error)),
        ];
    }
}
