//! Tests of the statistics of a family, on softmax tables with known probabilities.

use ndarray::array;
use qsd_core::{Chain, ChainProcess, Time};
use qsd_rl::{
    Moments, ReferenceMoments, SampleStatistics, Softmax, compute_normalized_probabilities,
};

/// Returns the table with probabilities `(0.1, 0.2, 0.3, 0.4)`.
fn build_table() -> Softmax {
    Softmax::new(array![0.25, 0.5, 0.75].mapv(f64::ln).view()).unwrap()
}

/// Samples `table` on a cycle with one state for each of `exits`.
fn sample_on_cycle(table: &Softmax, exits: Vec<f64>) -> SampleStatistics {
    let state_count = exits.len();
    let transitions = (0..state_count).map(|state| (state, (state + 1) % state_count, 1.0));
    let chain = Chain::from_moves(Time::Continuous, transitions, exits).unwrap();
    SampleStatistics::from_family(table, &ChainProcess::new(&chain, None).unwrap(), 1)
}

#[test]
fn statistics_are_conditioned_on_surviving_states() {
    // Code 3 is not a state, so the conditional distribution is (1, 2, 3) / 6.
    let statistics = sample_on_cycle(&build_table(), vec![3.0, 0.0, 0.0]);
    let sample_count = statistics.get_sample_count() as f64;
    assert!((sample_count / (0.6 * 128_000.0) - 1.0).abs() < 0.01);

    let decay_rate = statistics.estimate_decay_rate().unwrap();
    assert!((decay_rate.value - 0.5).abs() < 4.0 * decay_rate.standard_error);
    assert!((decay_rate.standard_error / (1.25 / sample_count).sqrt() - 1.0).abs() < 0.02);

    let mean = statistics.estimate_mean(0);
    assert!((mean.value - 4.0 / 3.0).abs() < 4.0 * mean.standard_error);
    assert!((statistics.compute_moments(0).variance / (5.0 / 9.0) - 1.0).abs() < 0.02);
    let values: Vec<i32> = statistics.iter_marginal(0).map(|(value, _)| value).collect();
    assert_eq!(values, [0, 1, 2]);
}

#[test]
fn decay_rate_is_unknown_when_exit_states_are_rare() {
    let table = Softmax::new(array![-9.0].view()).unwrap();
    assert_eq!(sample_on_cycle(&table, vec![1.0, 0.0]).estimate_decay_rate(), None);
}

#[test]
fn decay_rate_is_unknown_without_surviving_samples() {
    let table = Softmax::new(array![-50.0, -50.0].view()).unwrap();
    let statistics = sample_on_cycle(&table, vec![1.0, 0.0]);
    assert_eq!(statistics.get_sample_count(), 0);
    assert_eq!(statistics.estimate_decay_rate(), None);
}

#[test]
fn equal_exits_have_negligible_standard_error() {
    for exit in [0.1, 0.3, 0.7, 1.1] {
        let decay_rate = sample_on_cycle(&build_table(), vec![exit; 4]).estimate_decay_rate();
        assert!(decay_rate.unwrap().standard_error < 1e-7 * exit, "exit {exit}");
    }
}

#[test]
fn probabilities_are_normalized_over_given_states() {
    let probabilities = compute_normalized_probabilities(&build_table(), &[3, 0]);
    assert!(probabilities[0].relative_error(0.8.into()) < 1e-14);
    assert!(probabilities[1].relative_error(0.2.into()) < 1e-14);
}

#[test]
fn consistency_check_applies_both_tolerances() {
    // The limits are 0.2 · 2 + 4 · 0.1 + 0.001 (mean) and 1 + 4 · 0.2 + 0.001 (variance).
    let reference = ReferenceMoments {
        mean: 10.0,
        mean_standard_error: 0.1,
        variance: 4.0,
        variance_standard_error: 0.2,
    };
    assert!(Moments { mean: 10.8, variance: 2.2 }.is_consistent_with(&reference));
    assert!(!Moments { mean: 10.81, variance: 4.0 }.is_consistent_with(&reference));
    assert!(!Moments { mean: 10.0, variance: 2.19 }.is_consistent_with(&reference));
    assert!(!Moments { mean: f64::NAN, variance: 4.0 }.is_consistent_with(&reference));
}
