//! Tests of the regenerated kernel and the power method, on chains with closed-form QSDs.

use std::f64::consts::PI;

use qsd_core::ndarray::{Array1, array};
use qsd_core::{Chain, Kernel, PowerOptions, Stop, Time, power_method};

/// Returns a random walk that is absorbed at both boundaries, and its QSD, which is proportional
/// to `(up_weight / down_weight)^(n / 2) · sin(nπ / (state_count + 1))` for `n` from 1.
fn build_random_walk(
    time: Time,
    state_count: usize,
    up_weight: f64,
    down_weight: f64,
) -> (Chain, Array1<f64>) {
    let mut exits = vec![0.0; state_count];
    exits[0] = down_weight;
    exits[state_count - 1] = up_weight;
    let transitions = (1..state_count)
        .flat_map(|state| [(state - 1, state, up_weight), (state, state - 1, down_weight)]);
    let weights = Array1::from_shape_fn(state_count, |state| {
        let position = (state + 1) as f64;
        (up_weight / down_weight).powf(position / 2.0)
            * (position * PI / (state_count + 1) as f64).sin()
    });
    (Chain::from_moves(time, transitions, exits).unwrap(), &weights / weights.sum())
}

#[test]
fn regenerated_kernel_is_stochastic_and_preserves_qsd() {
    let cases = [
        build_random_walk(Time::Discrete, 4, 0.2, 0.5),
        build_random_walk(Time::Continuous, 4, 70.0, 3.0),
    ];
    for (chain, qsd) in cases {
        let kernel = Kernel::new(&chain);
        let alpha = array![0.1, 0.2, 0.3, 0.4];
        let regenerated = kernel.with_regeneration(alpha.as_slice().unwrap());
        let matrix = regenerated.to_matrix();
        let beta = regenerated.compute_beta();
        let expected_beta = alpha.dot(&matrix);
        let qsd_beta = kernel.with_regeneration(qsd.as_slice().unwrap()).compute_beta();
        for state in 0..4 {
            assert!((matrix.row(state).sum() - 1.0).abs() < 1e-15);
            assert!((beta[state] / expected_beta[state] - 1.0).abs() < 1e-14);
            assert!((qsd_beta[state] / qsd[state] - 1.0).abs() < 1e-14);
        }
    }
}

#[test]
fn power_method_converges_on_periodic_chain() {
    let (chain, qsd) = build_random_walk(Time::Discrete, 40, 0.1, 0.9);
    let solution = power_method(&chain, Some(39), &PowerOptions::default()).unwrap();
    assert_eq!(solution.stop, Stop::Converged);
    for (actual, &expected) in solution.qsd.iter().zip(&qsd) {
        assert!(actual.relative_error(expected.into()) < 1e-10);
    }
    let [lower_bound, upper_bound] = solution.decay_rate_bounds;
    let expected_decay_rate = qsd[0] * 0.9 + qsd[39] * 0.1;
    assert!((lower_bound.to_f64()..=upper_bound.to_f64()).contains(&expected_decay_rate));
    assert!(lower_bound.relative_error(upper_bound) < 1e-9);
}

#[test]
fn power_method_reports_non_convergence_on_metastable_chain() {
    let transitions =
        [(0, 1, 1.0), (1, 0, 1.0), (2, 3, 1.0), (3, 2, 1.0), (1, 2, 1e-20), (2, 1, 1e-25)];
    let exits = vec![1e-30, 0.0, 0.0, 0.0];
    let chain = Chain::from_moves(Time::Continuous, transitions, exits).unwrap();
    let options = PowerOptions { max_transitions: 1_000_000, ..PowerOptions::default() };
    assert_eq!(power_method(&chain, None, &options).unwrap().stop, Stop::NotConverged);
}
