//! Transient results on periodic and nearly periodic chains, against stepping and closed forms.

use qsd_core::{Chain, Time, Wide, stream};
use qsd_exact::{Analysis, Options, SETTLING_DISTANCE, TransientDistribution, solve};
use rand::RngExt;

use crate::chains::build_point_mass;
use crate::comparison::zip_exact;
use crate::oracle::{step_distribution, to_f64_vector};

/// Returns a cycle of `length` states that is absorbed with probability `exit` on leaving state 0.
/// Each state has a self-loop with probability `stay_probability`.
fn build_cycle(time: Time, length: usize, exit: f64, stay_probability: f64) -> Chain {
    let outflow = 1.0 - stay_probability;
    let get_exit = |state: usize| if state == 0 { exit } else { 0.0 };
    let transitions =
        (0..length).map(|state| (state, (state + 1) % length, outflow * (1.0 - get_exit(state))));
    let exits = (0..length).map(|state| outflow * get_exit(state)).collect();
    Chain::from_moves(time, transitions, exits).unwrap()
}

/// Returns a symmetric walk with steps of ±1, whose only self-loop is at its upper boundary.
fn build_walk(length: usize) -> Chain {
    let transitions =
        (1..length).flat_map(|state| [(state - 1, state, 0.5), (state, state - 1, 0.5)]);
    let exits = (0..length).map(|state| if state == 0 { 0.5 } else { 0.0 }).collect();
    Chain::from_moves(Time::Discrete, transitions, exits).unwrap()
}

/// Returns the median absorption time of `chain` from state 0.
fn compute_median(chain: &Chain) -> f64 {
    let mut analysis = Analysis::new(chain, &Options::default());
    analysis.lifetime(&build_point_mass(chain, 0), &[0.5]).unwrap().quantiles[0].unwrap().to_f64()
}

/// Returns the distribution at `time` of the continuous-time cycle that starts in state 0. Its
/// number of jumps is Poisson, and it survives each departure from state 0 independently.
fn compute_cycle_distribution(length: usize, exit: f64, time: f64) -> Vec<f64> {
    let mut distribution = vec![0.0; length];
    let mut jump_count_probability = Wide::from_ln(-time);
    for jump_count in 0..(time + 10.0 * time.sqrt()) as usize {
        let survival = (1.0 - exit).powi(jump_count.div_ceil(length) as i32);
        distribution[jump_count % length] += jump_count_probability.to_f64() * survival;
        jump_count_probability *= Wide::from(time / (jump_count + 1) as f64);
    }
    distribution
}

/// Asserts that `error` is at most the larger of `rounding_error` and the error that `actual`
/// reports, and that the reported error is small enough for that to be a meaningful check.
#[track_caller]
fn assert_within_reported_error(error: f64, actual: &TransientDistribution, rounding_error: f64) {
    const MAX_REPORTED_ERROR: f64 = 1e-8;
    let reported_error = actual.absolute_error.unwrap_or(0.0);
    assert!(reported_error <= MAX_REPORTED_ERROR, "the reported error is {reported_error}");
    assert!(error <= reported_error.max(rounding_error), "{error} exceeds {reported_error}");
}

#[test]
fn quantiles_of_nearly_periodic_cycles_match_stepping() {
    const LEVELS: [f64; 3] = [0.05, 0.5, 0.9];
    for (seed, stay_probability) in (0..).zip([0.0, 1e-6, 1e-4, 1e-3, 1e-2, 0.3]) {
        let length = stream(seed, 0).random_range(300..900);
        let chain = build_cycle(Time::Discrete, length, 0.02, stay_probability);
        let start = build_point_mass(&chain, 0);
        let lifetime =
            Analysis::new(&chain, &Options::default()).lifetime(&start, &LEVELS).unwrap();

        let mut distribution = to_f64_vector(&start);
        let mut step_count = 0.0;
        for (quantile, level) in zip_exact(lifetime.quantiles, LEVELS) {
            while distribution.iter().sum::<f64>() > 1.0 - level {
                distribution = step_distribution(&chain, &distribution);
                step_count += 1.0;
            }
            assert_eq!(quantile.unwrap().to_f64(), step_count, "seed {seed}, level {level}");
        }
    }
}

#[test]
fn median_of_long_cycle_matches_closed_form() {
    let chain = build_cycle(Time::Discrete, 3000, 1e-4, 0.0);
    let departure_count = (0.5f64.ln() / (-1e-4f64).ln_1p()).ceil();
    assert_eq!(compute_median(&chain), 3000.0 * (departure_count - 1.0) + 1.0);
}

#[test]
fn late_distribution_of_walk_keeps_its_parity() {
    const STEP_COUNT: usize = 400_001;
    const START_STATE: usize = 6000;
    let chain = build_walk(2 * START_STATE);
    let start = build_point_mass(&chain, START_STATE);
    let actual = Analysis::new(&chain, &Options::default())
        .compute_transient_distribution(&start, Wide::from(STEP_COUNT as f64))
        .unwrap();
    let probabilities = to_f64_vector(&actual.probabilities);

    // The boundaries are nine standard deviations away, so the distribution is binomial.
    let mut expected: f64 =
        (1..=STEP_COUNT / 2 + 1).map(|count| 1.0 - 0.5 / count as f64).product();
    let mut error = 0.0;
    for offset in (1..5000).step_by(2) {
        for state in [START_STATE - offset, START_STATE + offset] {
            error += (probabilities[state] - expected).abs() + probabilities[state + 1];
        }
        expected *= (STEP_COUNT - offset) as f64 / (STEP_COUNT + offset + 2) as f64;
    }
    assert_within_reported_error(error, &actual, 1e-10);
}

#[test]
fn settling_time_of_walk_matches_stepping() {
    let chain = build_walk(150);
    let solution = solve(&chain, &Options::default()).unwrap().solution;
    let qsd = solution.qsd.to_vec();
    let start = build_point_mass(&chain, 75);
    let history = Analysis::new(&chain, &Options::default())
        .compute_history(&start, Some((&qsd, solution.decay_rate)), 0.0)
        .unwrap();

    let compute_distance = |distribution: &[f64]| {
        let survival: f64 = distribution.iter().sum();
        let differences = distribution
            .iter()
            .zip(&qsd)
            .map(|(mass, limit)| (mass / survival - limit.to_f64()).abs());
        differences.sum::<f64>() / 2.0
    };
    let mut distribution = to_f64_vector(&start);
    let mut step_count = 0.0;
    while compute_distance(&distribution) > SETTLING_DISTANCE {
        distribution = step_distribution(&chain, &distribution);
        step_count += 1.0;
    }
    assert!(history.settling_point.unwrap().time.relative_error(step_count.into()) < 1e-3);
}

#[test]
fn continuous_cycles_match_poisson_jump_count() {
    for (length, exit) in [(2000, 0.01), (1000, 0.01), (400, 1e-3), (60, 1e-3)] {
        let chain = build_cycle(Time::Continuous, length, exit, 0.0);
        let start = build_point_mass(&chain, 0);
        let mut analysis = Analysis::new(&chain, &Options::default());
        let median = analysis.lifetime(&start, &[0.5]).unwrap().quantiles[0].unwrap();
        let expected = compute_cycle_distribution(length, exit, median.to_f64());
        assert!((expected.iter().sum::<f64>() - 0.5).abs() < 2e-9, "length {length}");

        let actual = analysis.compute_transient_distribution(&start, median).unwrap();
        let error: f64 = zip_exact(&actual.probabilities, expected)
            .into_iter()
            .map(|(actual, expected)| (actual.to_f64() - expected).abs())
            .sum();
        assert_within_reported_error(error, &actual, 1e-9);
    }
}

#[test]
fn median_resolves_cycle_among_slow_real_modes() {
    const LENGTH: usize = 500;
    const WIDTH: usize = 60;
    const EXIT: f64 = 0.02;
    // The second coordinate adds many slow real modes, and has no effect on absorption.
    let mut transitions = Vec::new();
    let mut exits = vec![0.0; LENGTH * WIDTH];
    exits[..WIDTH].fill(EXIT);
    for (state, exit) in exits.iter().enumerate() {
        transitions.push((state, (state + WIDTH) % (LENGTH * WIDTH), 1.0 - exit));
        if state % WIDTH > 0 {
            transitions.extend([(state, state - 1, 0.05), (state - 1, state, 0.05)]);
        }
    }
    let chain = Chain::from_moves(Time::Continuous, transitions, exits).unwrap();
    let survival: f64 =
        compute_cycle_distribution(LENGTH, EXIT, compute_median(&chain)).iter().sum();
    assert!((survival - 0.5).abs() < 2e-9, "survival {survival} at the median");
}
