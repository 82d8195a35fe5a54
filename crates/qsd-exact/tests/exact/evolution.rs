//! Transient distributions and survival histories, against closed forms. The sizes and times are
//! chosen so that stepping, squaring and the Laguerre series are each selected.

use qsd_core::{Chain, Time, Wide};
use qsd_exact::{Analysis, Options, TransientDistribution};

use crate::chains::{build_birth_death, build_point_mass, build_pure_death};
use crate::comparison::{compute_l1_distance, compute_max_relative_error};

/// Returns the binomial probabilities of the success counts `0..term_count`. `log_success` and
/// `log_failure` are the natural logarithms of the two outcomes' probabilities in one trial.
fn compute_binomial_probabilities(
    trial_count: f64,
    log_success: f64,
    log_failure: f64,
    term_count: usize,
) -> Vec<Wide> {
    let odds = Wide::from_ln(log_success - log_failure);
    let mut probability = Wide::from_ln(trial_count * log_failure);
    let mut probabilities = Vec::new();
    for count in (0..term_count).map(|count| count as f64) {
        probabilities.push(probability);
        probability = probability * odds * ((trial_count - count) / (count + 1.0));
    }
    probabilities
}

fn compute_distribution(chain: &Chain, start_state: usize, time: f64) -> TransientDistribution {
    Analysis::new(chain, &Options::default())
        .compute_transient_distribution(&build_point_mass(chain, start_state), time.into())
        .unwrap()
}

/// Returns the distribution of the size of a pure death process at `time`.
fn compute_survivor_probabilities(initial_size: usize, time: f64) -> Vec<Wide> {
    let log_death_probability = (-f64::exp(-time)).ln_1p();
    compute_binomial_probabilities(
        initial_size as f64,
        -time,
        log_death_probability,
        initial_size + 1,
    )
}

#[test]
fn small_pure_death_process_matches_binomial_entrywise() {
    for (initial_size, time) in [(12, 0.3), (12, 3e4), (400, 1e-3)] {
        let actual = compute_distribution(&build_pure_death(initial_size), initial_size, time);
        let expected = compute_survivor_probabilities(initial_size, time);
        assert_eq!(actual.absolute_error, None);
        let min_size = initial_size.saturating_sub(100);
        let error =
            compute_max_relative_error(&actual.probabilities[min_size..], &expected[min_size..]);
        assert!(error < 1e-9, "size {initial_size}, time {time}: {error}");
    }
}

#[test]
fn large_pure_death_process_matches_binomial_in_norm() {
    const INITIAL_SIZE: usize = 20_000;
    const TIME: f64 = 6.0;
    let actual = compute_distribution(&build_pure_death(INITIAL_SIZE), INITIAL_SIZE, TIME);
    let expected = compute_survivor_probabilities(INITIAL_SIZE, TIME);
    assert!(actual.absolute_error.is_some());
    assert!(compute_l1_distance(&actual.probabilities, &expected) < 1e-9);
}

#[test]
fn discrete_counting_process_matches_binomial() {
    for (max_count, probability, step_count) in [(5, 1e-30, 4e30), (3000, 1e-6, 2e7)] {
        let transitions = (0..max_count).map(|count| (count, count + 1, probability));
        let chain =
            Chain::from_moves(Time::Discrete, transitions, vec![0.0; max_count + 1]).unwrap();
        let actual = compute_distribution(&chain, 0, step_count).probabilities;
        let expected = compute_binomial_probabilities(
            step_count,
            probability.ln(),
            (-probability).ln_1p(),
            max_count,
        );
        assert!(compute_l1_distance(&actual[..max_count], &expected) < 1e-9);
    }
}

#[test]
fn subcritical_branching_process_matches_closed_form() {
    // Conditioned on survival the size is geometric, with a ratio that increases to 1/2.
    let compute_survival =
        |time: f64| Wide::from_ln(-time / 2.0) * (1.0 / (2.0 - (-time / 2.0).exp()));
    let compute_ratio = |time: f64| 1.0 - 1.0 / (2.0 - (-time / 2.0).exp());
    for max_size in [80, 4000] {
        let chain = build_birth_death(max_size, |size| size / 2.0, |size| size);
        let start = build_point_mass(&chain, 0);
        let mut analysis = Analysis::new(&chain, &Options::default());
        for time in [1.0, 5000.0] {
            let actual = analysis.compute_transient_distribution(&start, time.into()).unwrap();
            assert!(actual.survival.relative_error(compute_survival(time)) < 1e-7);
        }

        let qsd: Vec<Wide> =
            (1..=max_size).map(|size| Wide::from_parts(1.0, -(size as i64))).collect();
        let history = analysis.compute_history(&start, Some((&qsd, 0.5.into())), 0.0).unwrap();
        assert!(history.points.len() > 10, "the history has {} points", history.points.len());
        for point in &history.points {
            assert!(point.survival.relative_error(compute_survival(point.time.to_f64())) < 1e-3);
        }
        let ratio = compute_ratio(history.settling_point.unwrap().time.to_f64());
        let distance: f64 = (0..80)
            .map(|index| ((1.0 - ratio) * ratio.powi(index) - 0.5f64.powi(index + 1)).abs() / 2.0)
            .sum();
        assert!((distance / 0.01 - 1.0).abs() < 1e-3, "distance {distance} at the settling time");
    }
}

#[test]
fn periodic_chain_keeps_its_parity_at_late_times() {
    let chain = qsd_models::queue(&[2.0; 59]).unwrap();
    for (time, empty_parity) in [(1e15, 1), (1e15 + 1.0, 0)] {
        let probabilities = compute_distribution(&chain, 58, time).probabilities;
        assert_eq!(probabilities.len(), 60);
        for (state, probability) in probabilities.iter().enumerate() {
            assert_eq!(probability.is_zero(), state % 2 == empty_parity, "state {state}");
        }
    }
}
