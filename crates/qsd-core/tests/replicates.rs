//! Tests of replicated runs, with an estimator whose results are known in closed form.

use std::convert::Infallible;
use std::num::NonZeroU64;
use std::sync::Mutex;

use qsd_core::ndarray::{Array1, array};
use qsd_core::rand::RngExt;
use qsd_core::{
    Chain, DivergenceError, Estimator, Random, ReachableChain, ReplicateOptions,
    ReplicatedEstimate, RunCallbacks, Stop, Time, Work, run_replicates, stream,
};

/// Estimates `(p, 1 − p)`, where `p` is the first sample of its random stream.
struct ConstantEstimator {
    probability: f64,
    transition_count: u64,
    divergence_limit: u64,
}

impl Estimator for ConstantEstimator {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        self.transition_count = limit.transitions.min(self.divergence_limit);
        if self.transition_count == self.divergence_limit {
            return Err(DivergenceError { iteration: self.transition_count });
        }
        Ok(())
    }

    fn get_work(&self) -> Work {
        Work { iterations: self.transition_count, transitions: self.transition_count }
    }

    fn get_simulated_time(&self) -> f64 {
        0.5 * self.transition_count as f64
    }

    fn estimate(&self) -> Array1<f64> {
        array![self.probability, 1.0 - self.probability]
    }
}

/// State 0 is unreachable from state 1, and state 1 has an exit rate of 3.
fn build_chain() -> Chain {
    let transitions = [(0, 1, 1.0), (1, 2, 1.0), (2, 1, 1.0)];
    Chain::from_moves(Time::Continuous, transitions, vec![0.0, 3.0, 0.0]).unwrap()
}

fn run_constant_estimators(
    options: ReplicateOptions,
    divergence_limit: u64,
    callbacks: RunCallbacks<'_>,
) -> ReplicatedEstimate {
    let chain = build_chain();
    let reachable = ReachableChain::new(&chain, Some(1)).unwrap();
    let create_estimator = |sub_chain: &Chain, mut random: Random| {
        assert_eq!(sub_chain.states(), 2);
        let probability = random.random();
        let estimator = ConstantEstimator { probability, transition_count: 0, divergence_limit };
        Ok::<Box<dyn Estimator>, Infallible>(Box::new(estimator))
    };
    let Ok(estimate) = run_replicates(&reachable, create_estimator, &options, callbacks);
    estimate
}

fn build_options(max_transitions: u64) -> ReplicateOptions {
    ReplicateOptions { max_transitions, seed: 7, ..ReplicateOptions::default() }
}

#[test]
fn mean_and_standard_errors_match_sample_formulas() {
    let estimate = run_constant_estimators(build_options(1003), u64::MAX, RunCallbacks::default());
    let samples: Vec<f64> = (0..8).map(|index| stream(7, index).random()).collect();
    let mean = samples.iter().sum::<f64>() / 8.0;
    let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / 7.0;
    let standard_error = (variance / 8.0).sqrt();

    assert_eq!(estimate.solution.stop, Stop::BudgetExhausted);
    assert!(estimate.solution.qsd[0].is_zero());
    assert!(estimate.solution.qsd[1].relative_error(mean.into()) < 1e-14);
    assert!(estimate.solution.decay_rate.relative_error((3.0 * mean).into()) < 1e-14);
    let decay_rate_error = estimate.decay_rate_standard_error.unwrap();
    assert!((decay_rate_error / (3.0 * standard_error) - 1.0).abs() < 1e-13);
    let index_error = estimate.compute_standard_error(|state| state as f64).unwrap();
    assert!((index_error / standard_error - 1.0).abs() < 1e-13);
    assert_eq!(estimate.sum_work().transitions, 1003);
    assert_eq!(estimate.sum_simulated_time(), 501.5);
    assert_eq!(estimate.count_truncated_tours(), 0);
}

#[test]
fn single_replicate_has_no_standard_error() {
    let options = ReplicateOptions { replicate_count: NonZeroU64::MIN, ..build_options(10) };
    let estimate = run_constant_estimators(options, u64::MAX, RunCallbacks::default());
    assert_eq!(estimate.decay_rate_standard_error, None);
}

#[test]
fn progress_reaches_one() {
    let fractions = Mutex::new(Vec::new());
    let report_progress = |fraction| fractions.lock().unwrap().push(fraction);
    let callbacks = RunCallbacks { report_progress: &report_progress, ..RunCallbacks::default() };
    run_constant_estimators(build_options(3_200_000), u64::MAX, callbacks);
    let fractions = fractions.into_inner().unwrap();
    assert_eq!(fractions.len(), 16);
    assert_eq!(fractions.into_iter().fold(0.0, f64::max), 1.0);
}

#[test]
fn budget_below_replicate_count_is_not_converged() {
    let estimate = run_constant_estimators(build_options(7), u64::MAX, RunCallbacks::default());
    assert_eq!(estimate.solution.stop, Stop::NotConverged);
    assert!(!estimate.has_updated_all_replicates());
}

#[test]
fn divergence_is_reported_with_its_iteration() {
    let estimate = run_constant_estimators(build_options(1000), 50, RunCallbacks::default());
    assert_eq!(estimate.solution.stop, Stop::Diverged);
    assert_eq!(estimate.find_earliest_divergence(), Some(DivergenceError { iteration: 50 }));
}

#[test]
fn cancellation_omits_replicates_without_updates() {
    // Only the first query is answered with `false`, so exactly one replicate advances.
    let is_cancelled = Mutex::new(false);
    let query_cancellation = || std::mem::replace(&mut *is_cancelled.lock().unwrap(), true);
    let callbacks = RunCallbacks { is_cancelled: &query_cancellation, ..RunCallbacks::default() };
    let estimate = run_constant_estimators(build_options(8_000_000), u64::MAX, callbacks);
    assert_eq!(estimate.solution.stop, Stop::Interrupted);
    assert_eq!(estimate.replicates.len(), 1);
}

#[test]
fn factory_error_is_returned() {
    let chain = build_chain();
    let reachable = ReachableChain::new(&chain, None).unwrap();
    let create_estimator = |_, _| Err::<ConstantEstimator, _>("invalid step size");
    let result =
        run_replicates(&reachable, create_estimator, &build_options(8), RunCallbacks::default());
    assert_eq!(result.unwrap_err(), "invalid step size");
}
