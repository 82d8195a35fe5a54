//! Absorption times, hitting times and costs, against dense computations.

use ndarray::{Array1, Array2, Axis};
use qsd_core::{Chain, Time, Wide, stream};
use qsd_exact::{
    Analysis, Options, Solver, compute_first_passage, compute_first_passage_distribution,
};
use rand::RngExt;

use crate::chains::{build_logistic, build_point_mass, build_product, build_random};
use crate::comparison::{compute_max_relative_error, zip_exact};
use crate::oracle::invert_generator;

const SMALL_CHAIN_COUNT: u64 = 300;

/// Returns a small discrete-time chain and its transition matrix. It may have closed classes,
/// periodic classes and absorbing states.
fn build_small_chain(seed: u64) -> (Chain, Array2<f64>) {
    let mut random = stream(seed, 0);
    let state_count = random.random_range(1..8);
    let mut matrix = Array2::zeros((state_count, state_count));
    for mut row in matrix.rows_mut() {
        for _ in 0..random.random_range(1..4) {
            row[random.random_range(0..state_count)] += f64::from(random.random_range(1..5));
        }
        row /= row.sum();
    }
    (Chain::from_dense(Time::Discrete, matrix.view(), vec![0.0; state_count]).unwrap(), matrix)
}

/// The distribution of the first positive time at which a chain from state 0 is in a target set.
struct HittingTime {
    /// The probabilities of the times 1, 2, 3, …
    probabilities: Vec<f64>,
}

impl HittingTime {
    fn from_matrix(matrix: &Array2<f64>, is_target: impl Fn(usize) -> bool) -> HittingTime {
        const STEP_COUNT: usize = 6000;
        let targets: Vec<usize> = (0..matrix.nrows()).filter(|&state| is_target(state)).collect();
        let mut distribution = Array1::zeros(matrix.nrows());
        distribution[0] = 1.0;
        let mut probabilities = Vec::new();
        for _ in 0..STEP_COUNT {
            distribution = distribution.dot(matrix);
            let masses = targets.iter().map(|&target| std::mem::take(&mut distribution[target]));
            probabilities.push(masses.sum());
        }
        HittingTime { probabilities }
    }

    fn compute_expectation(&self, function: impl Fn(f64) -> f64) -> f64 {
        let terms = self.probabilities.iter().zip(1..);
        terms.map(|(probability, time)| probability * function(f64::from(time))).sum()
    }

    fn compute_total_probability(&self) -> f64 {
        self.probabilities.iter().sum()
    }

    fn compute_mean(&self) -> f64 {
        if self.compute_total_probability() > 1.0 - 1e-9 {
            self.compute_expectation(|time| time)
        } else {
            f64::INFINITY
        }
    }

    fn find_quantile(&self, level: f64) -> f64 {
        let mut cumulative_probability = 0.0;
        for (probability, time) in self.probabilities.iter().zip(1..) {
            cumulative_probability += probability;
            if cumulative_probability >= level {
                return f64::from(time);
            }
        }
        f64::INFINITY
    }
}

/// Returns the Cesàro limit of the powers of `matrix`, by squaring its aperiodic lazy version.
fn compute_limit_matrix(matrix: &Array2<f64>) -> Array2<f64> {
    let mut power = (matrix + Array2::<f64>::eye(matrix.nrows())) / 2.0;
    for _ in 0..30 {
        let square = power.dot(&power);
        power = &square / &square.sum_axis(Axis(1)).insert_axis(Axis(1));
    }
    power
}

#[track_caller]
fn assert_close(actual: Wide, expected: f64) {
    let actual = actual.to_f64();
    let is_close =
        expected.is_finite() && (actual - expected).abs() <= 1e-9 * expected.abs() + 1e-13;
    assert!(actual == expected || is_close, "got {actual}, expected {expected}");
}

#[test]
fn first_passage_matches_matrix_powers() {
    const STEP_COUNT: usize = 30;
    for seed in 0..SMALL_CHAIN_COUNT {
        let (chain, matrix) = build_small_chain(seed);
        let target = chain.states() - 1;
        let expected = HittingTime::from_matrix(&matrix, |state| state == target);

        let start = build_point_mass(&chain, 0);
        let distribution =
            compute_first_passage_distribution(&chain, &[target], &start, STEP_COUNT).unwrap();
        for (actual, &expected) in zip_exact(distribution, &expected.probabilities[..STEP_COUNT]) {
            assert_close(actual, expected);
        }
        let passage = compute_first_passage(&chain, &[target], &Options::default()).unwrap();
        if target == 0 {
            assert_close(passage.return_probability[0], expected.compute_total_probability());
            assert_close(passage.mean_recurrence_time[0], expected.compute_mean());
        } else {
            assert_close(passage.probability[0], expected.compute_total_probability());
            assert_close(passage.mean_time[0], expected.compute_mean());
        }
    }
}

#[test]
fn average_costs_and_absorption_probabilities_match_limit_matrix() {
    let mut absorbing_state_count = 0;
    for seed in 0..SMALL_CHAIN_COUNT {
        let (chain, matrix) = build_small_chain(seed);
        let limit_matrix = compute_limit_matrix(&matrix);
        let mut analysis = Analysis::new(&chain, &Options::default());

        let costs = Array1::from_iter((0..chain.states()).map(|state| 3.0 - state as f64));
        let average_costs = analysis.compute_average_costs(costs.as_slice().unwrap()).unwrap();
        for (actual, expected) in zip_exact(average_costs, limit_matrix.dot(&costs)) {
            assert_close(actual, expected);
        }
        for state in (0..chain.states()).filter(|&state| chain.is_absorbing(state)) {
            let probabilities = analysis.compute_absorption_probabilities(state).unwrap();
            assert_close(probabilities[0], limit_matrix[(0, state)]);
            absorbing_state_count += 1;
        }
    }
    assert!(absorbing_state_count >= 100, "only {absorbing_state_count} states were checked");
}

#[test]
fn lifetime_matches_matrix_powers() {
    const LEVELS: [f64; 3] = [0.051, 0.493, 0.949];
    let mut finite_mean_count = 0;
    for seed in 0..SMALL_CHAIN_COUNT {
        let (chain, matrix) = build_small_chain(seed);
        if chain.is_absorbing(0) {
            continue;
        }
        let expected = HittingTime::from_matrix(&matrix, |state| chain.is_absorbing(state));
        let expected_mean = expected.compute_mean();
        let mut analysis = Analysis::new(&chain, &Options::default());
        let lifetime = analysis.lifetime(&build_point_mass(&chain, 0), &LEVELS).unwrap();

        assert_close(analysis.compute_mean_absorption_times().unwrap()[0], expected_mean);
        assert_close(lifetime.mean, expected_mean);
        if expected_mean.is_finite() {
            let variance = lifetime.standard_deviation * lifetime.standard_deviation;
            let expected_variance =
                expected.compute_expectation(|time| (time - expected_mean).powi(2));
            assert_close(variance, expected_variance);
            finite_mean_count += 1;
        }
        for (quantile, level) in zip_exact(lifetime.quantiles, LEVELS) {
            assert_close(quantile.unwrap(), expected.find_quantile(level));
        }
    }
    assert!(finite_mean_count >= 30, "only {finite_mean_count} chains have a finite mean");
}

#[test]
fn mean_times_keep_relative_accuracy_with_extreme_weights() {
    for seed in 0..100 {
        let chain = build_random(seed, 2 + seed as usize % 70, 60.0, seed % 2 == 0);
        let inverse = invert_generator(&chain);
        let expected_times: Vec<Wide> =
            inverse.iter().map(|row| row.iter().copied().sum()).collect();
        let mut analysis = Analysis::new(&chain, &Options::default());

        let mean_times = analysis.compute_mean_absorption_times().unwrap();
        assert!(compute_max_relative_error(&mean_times, &expected_times) < 1e-12);
        let lifetime = analysis.lifetime(&build_point_mass(&chain, 0), &[]).unwrap();
        assert!(compute_max_relative_error(&lifetime.visits, &inverse[0]) < 1e-12);
    }
}

#[test]
fn iterative_absorption_times_match_elimination() {
    let contact_process = qsd_models::Contact::from_lattice(&[9], 4.0, 1.0).unwrap();
    let (contact_chain, _) = contact_process.enumerate_states().unwrap();
    let product_chain = build_product(&build_logistic(30, 6.0), &build_logistic(25, 8.0));
    for chain in [contact_chain, product_chain] {
        let compute_times = |solver: Solver| {
            let mut analysis = Analysis::new(&chain, &Options { solver, ..Options::default() });
            let lifetime = analysis.lifetime(&build_point_mass(&chain, 100), &[0.5]).unwrap();
            let statistics = vec![lifetime.standard_deviation, lifetime.quantiles[0].unwrap()];
            [analysis.compute_mean_absorption_times().unwrap(), lifetime.visits, statistics]
                .concat()
        };
        let direct_times = compute_times(Solver::Direct);
        let iterative_times = compute_times(Solver::Iterative);
        assert!(compute_max_relative_error(&iterative_times, &direct_times) < 1e-9);
    }
}
