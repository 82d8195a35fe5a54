//! Independent runs of an [`Estimator`] in parallel, with their mean and standard errors.
//!
//! Replicate `i` uses `stream(seed, i)` and an equal part of the budget, so the result does not
//! depend on the thread count. Standard errors measure the variation between replicates, and
//! exclude any bias that the replicates share.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::Array1;
use rayon::prelude::*;

use crate::callbacks::RunCallbacks;
use crate::chain::Chain;
use crate::estimator::{DivergenceError, Estimator, Work};
use crate::random::{DEFAULT_SEED, Random, stream};
use crate::reachable_chain::ReachableChain;
use crate::solution::{Solution, Stop};
use crate::wide::Wide;

/// The number of transitions that a replicate simulates between calls of the callbacks.
const TRANSITIONS_PER_CALLBACK: u64 = 200_000;

/// The options of [`run_replicates`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplicateOptions {
    /// The number of independent runs.
    pub replicate_count: NonZeroU64,
    /// The number of transitions to simulate, summed over the replicates.
    pub max_transitions: u64,
    /// The seed of the replicates' random streams.
    pub seed: u64,
}

impl Default for ReplicateOptions {
    fn default() -> ReplicateOptions {
        ReplicateOptions {
            replicate_count: const { NonZeroU64::new(8).unwrap() },
            max_transitions: 40_000_000,
            seed: DEFAULT_SEED,
        }
    }
}

impl ReplicateOptions {
    /// Returns the part of `max_transitions` that is assigned to replicate `index`.
    fn compute_transition_limit(&self, index: u64) -> u64 {
        let remainder = self.max_transitions % self.replicate_count;
        self.max_transitions / self.replicate_count + u64::from(index < remainder)
    }
}

/// The result of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replicate {
    /// The estimated QSD, on the states of the original chain.
    pub distribution: Array1<f64>,
    /// The work done.
    pub work: Work,
    /// The simulated time, in the chain's time unit.
    pub simulated_time: f64,
    /// The number of tours truncated before absorption; 0 for methods without tours.
    pub truncated_tour_count: u64,
    /// The divergence that ended the run, if any.
    pub divergence: Option<DivergenceError>,
}

impl Replicate {
    /// Returns whether the estimator updated its initial estimate at least once.
    pub fn has_updated(&self) -> bool {
        self.work.iterations > 0
    }
}

/// The result of [`run_replicates`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplicatedEstimate {
    /// The mean of the replicates, on the states of the original chain.
    ///
    /// `stop` is the first of these that applies: `Diverged` if a replicate diverged, `Interrupted`
    /// after cancellation, `NotConverged` if a replicate made no update, and `BudgetExhausted`.
    pub solution: Solution,
    /// The standard error of the decay rate. It is `None` if there is one replicate, or if the
    /// estimate has no mass on any state with an exit, in which case the decay rate is unknown.
    pub decay_rate_standard_error: Option<f64>,
    /// The replicates in the mean. After cancellation those without an update are omitted, unless
    /// no replicate has one.
    pub replicates: Vec<Replicate>,
}

impl ReplicatedEstimate {
    /// Returns the standard error of the mean of `get_value(state)` under the estimated QSD, or
    /// `None` if there is one replicate. `state` indexes the original chain.
    pub fn compute_standard_error(&self, get_value: impl Fn(usize) -> f64) -> Option<f64> {
        if self.replicates.len() < 2 {
            return None;
        }
        let compute_mean = |replicate: &Replicate| {
            let probabilities = replicate.distribution.iter().enumerate();
            probabilities.map(|(state, probability)| probability * get_value(state)).sum()
        };
        let means: Array1<f64> = self.replicates.iter().map(compute_mean).collect();
        Some(means.std(1.0) / (self.replicates.len() as f64).sqrt())
    }

    /// Returns the work summed over the replicates.
    pub fn sum_work(&self) -> Work {
        Work {
            iterations: self.replicates.iter().map(|replicate| replicate.work.iterations).sum(),
            transitions: self.replicates.iter().map(|replicate| replicate.work.transitions).sum(),
        }
    }

    /// Returns the simulated time summed over the replicates.
    pub fn sum_simulated_time(&self) -> f64 {
        self.replicates.iter().map(|replicate| replicate.simulated_time).sum()
    }

    /// Returns the number of truncated tours summed over the replicates.
    pub fn count_truncated_tours(&self) -> u64 {
        self.replicates.iter().map(|replicate| replicate.truncated_tour_count).sum()
    }

    /// Returns the divergence with the smallest iteration number, if any replicate diverged.
    pub fn find_earliest_divergence(&self) -> Option<DivergenceError> {
        let divergences = self.replicates.iter().filter_map(|replicate| replicate.divergence);
        divergences.min_by_key(|divergence| divergence.iteration)
    }

    /// Returns whether the budget allowed every replicate at least one update.
    pub fn has_updated_all_replicates(&self) -> bool {
        self.replicates.iter().all(Replicate::has_updated)
    }
}

/// Runs independent estimators on the sub-chain of `reachable`, and averages their estimates.
///
/// `create_estimator` is called once for each replicate, with the sub-chain and the replicate's
/// random stream.
///
/// # Errors
/// Returns the error of `create_estimator`. Divergence is reported in the result.
pub fn run_replicates<'a, E: Estimator, Error: Send>(
    reachable: &'a ReachableChain<'_>,
    create_estimator: impl Fn(&'a Chain, Random) -> Result<E, Error> + Sync,
    options: &ReplicateOptions,
    callbacks: RunCallbacks<'_>,
) -> Result<ReplicatedEstimate, Error> {
    let progress = SharedProgress {
        transition_count: AtomicU64::new(0),
        max_transitions: options.max_transitions,
        callbacks,
    };
    let run_replicate = |index: u64| {
        let mut estimator = create_estimator(reachable.get_chain(), stream(options.seed, index))?;
        let limit = options.compute_transition_limit(index);
        let divergence = advance_with_progress(&mut estimator, limit, &progress).err();
        Ok(Replicate {
            distribution: reachable.expand_to_all_states(estimator.estimate()),
            work: estimator.get_work(),
            simulated_time: estimator.get_simulated_time(),
            truncated_tour_count: estimator.get_truncated_tour_count().unwrap_or(0),
            divergence,
        })
    };
    let indices = (0..options.replicate_count.get()).into_par_iter();
    let replicates = indices.map(run_replicate).collect::<Result<Vec<_>, Error>>()?;
    Ok(average_replicates(reachable.get_original_chain(), replicates, (callbacks.is_cancelled)()))
}

/// The transition count of all replicates together, and the callbacks that receive it.
struct SharedProgress<'a> {
    transition_count: AtomicU64,
    max_transitions: u64,
    callbacks: RunCallbacks<'a>,
}

impl SharedProgress<'_> {
    /// Adds `count` transitions and reports the new fraction of the budget.
    fn record_transitions(&self, count: u64) {
        let total = self.transition_count.fetch_add(count, Ordering::Relaxed) + count;
        (self.callbacks.report_progress)(total as f64 / self.max_transitions as f64);
    }
}

/// Advances `estimator` to `transition_limit` transitions, or until cancellation or divergence.
fn advance_with_progress(
    estimator: &mut impl Estimator,
    transition_limit: u64,
    progress: &SharedProgress<'_>,
) -> Result<(), DivergenceError> {
    loop {
        let previous_count = estimator.get_work().transitions;
        if previous_count >= transition_limit || (progress.callbacks.is_cancelled)() {
            return Ok(());
        }
        let next_limit = transition_limit.min(previous_count + TRANSITIONS_PER_CALLBACK);
        let result = estimator.advance(Work::transitions(next_limit));
        progress.record_transitions(estimator.get_work().transitions - previous_count);
        result?;
    }
}

/// Combines `replicates`, whose distributions are on the states of `chain`.
fn average_replicates(
    chain: &Chain,
    mut replicates: Vec<Replicate>,
    is_cancelled: bool,
) -> ReplicatedEstimate {
    if is_cancelled && replicates.iter().any(Replicate::has_updated) {
        replicates.retain(Replicate::has_updated);
    }
    let mut mean = Array1::<f64>::zeros(chain.states());
    for replicate in &replicates {
        mean += &replicate.distribution;
    }
    mean /= replicates.len() as f64;

    let stop = if replicates.iter().any(|replicate| replicate.divergence.is_some()) {
        Stop::Diverged
    } else if is_cancelled {
        Stop::Interrupted
    } else if replicates.iter().all(Replicate::has_updated) {
        Stop::BudgetExhausted
    } else {
        Stop::NotConverged
    };
    let solution = Solution::from_distribution(chain, mean.mapv(Wide::from), None, stop);
    let mut estimate = ReplicatedEstimate { solution, decay_rate_standard_error: None, replicates };
    if !estimate.solution.decay_rate.is_zero() {
        estimate.decay_rate_standard_error =
            estimate.compute_standard_error(|state| chain.get_exits()[state]);
    }
    estimate
}
