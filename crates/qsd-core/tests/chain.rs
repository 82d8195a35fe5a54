//! Tests of the construction, validation and transformation of chains.

use qsd_core::ndarray::{Array2, array};
use qsd_core::rand::RngExt;
use qsd_core::{Chain, ChainError, Time, stream};

#[test]
fn invalid_weight_errors_report_state() {
    let build_chain =
        |time, weight, exit| Chain::from_moves(time, [(1, 0, weight)], vec![0.5, exit]);
    assert_eq!(
        build_chain(Time::Continuous, -1.0, 0.0),
        Err(ChainError::InvalidWeight { state: 1, weight: -1.0 })
    );
    assert_eq!(
        build_chain(Time::Discrete, 0.75, 0.5),
        Err(ChainError::InvalidRowSum { state: 1, sum: 1.25 })
    );
    assert!(matches!(
        build_chain(Time::Continuous, 1.0, f64::NAN),
        Err(ChainError::InvalidWeight { state: 1, .. })
    ));
    assert!(matches!(
        build_chain(Time::Continuous, f64::MAX, f64::MAX),
        Err(ChainError::InvalidWeight { .. })
    ));
}

#[test]
fn remove_states_converts_transitions_to_exits() {
    let transitions = [(0, 1, 1e-50), (0, 2, 0.5), (2, 0, 0.25), (1, 2, 1.0)];
    let chain = Chain::from_moves(Time::Discrete, transitions, vec![0.0; 3]).unwrap();
    let chain = chain.remove_states(&[false, true, false]).unwrap();
    assert_eq!(chain.get_exits(), [1e-50, 0.0]);
    let entries: Vec<_> = chain.get_transitions().iter_entries().collect();
    assert_eq!(entries, [(0, 1, 0.5), (1, 0, 0.25)]);
    assert_eq!([chain.stay(0), chain.stay(1)], [0.5, 0.75]);
}

#[test]
fn matrix_constructors_match_explicit_exits() {
    let matrix = array![[0.5, 0.25, 0.0], [0.0, 0.0, 1.0], [0.125, 0.0, 0.0]];
    let expected = Chain::from_dense(Time::Discrete, matrix.view(), vec![0.25, 0.0, 0.875]);
    assert_eq!(Chain::from_substochastic(matrix.view()).unwrap(), expected.unwrap());

    // The transposed view checks that the memory layout is irrelevant.
    let transposed = array![[-2.5, 3.0, 0.0], [1.0, -7.0, 0.0], [0.0, 4.0, 0.0]];
    let transitions = [(0, 1, 1.0), (1, 0, 3.0), (1, 2, 4.0)];
    let expected = Chain::from_moves(Time::Continuous, transitions, vec![1.5, 0.0, 0.0]);
    assert_eq!(Chain::from_generator(transposed.t()).unwrap(), expected.unwrap());
}

#[test]
fn rounding_errors_do_not_create_exits() {
    let mut random = stream(6, 0);
    for state_count in [2, 3, 10, 200] {
        let weights = Array2::from_shape_simple_fn((state_count, state_count), || {
            10f64.powf(random.random_range(-8.0..8.0))
        });
        let mut stochastic = weights.clone();
        let mut generator = weights;
        for state in 0..state_count {
            let row_sum = stochastic.row(state).sum();
            stochastic.row_mut(state).mapv_inplace(|weight| weight / row_sum);
            generator[[state, state]] = 0.0;
            generator[[state, state]] = -generator.row(state).sum();
        }
        let expected = vec![0.0; state_count];
        assert_eq!(Chain::from_substochastic(stochastic.view()).unwrap().get_exits(), expected);
        assert_eq!(Chain::from_generator(generator.view()).unwrap().get_exits(), expected);
    }
}

#[test]
fn small_implied_exit_has_no_cancellation_error() {
    // Uncompensated summation from either end loses the two small entries.
    let small_entry = 2f64.powi(-60);
    let mut matrix = Array2::zeros((3, 3));
    matrix.row_mut(0).assign(&array![small_entry, 1.0 - 2f64.powi(-40), small_entry]);
    let chain = Chain::from_substochastic(matrix.view()).unwrap();
    assert_eq!(chain.get_exits()[0], 2f64.powi(-40) - 2.0 * small_entry);
}

#[test]
fn generator_exits_are_scale_invariant() {
    for scale in [2f64.powi(-900), 1.0, 2f64.powi(900)] {
        let chain = Chain::from_generator((array![[-3.0, 1.0], [2.0, -2.0]] * scale).view());
        assert_eq!(chain.unwrap().get_exits(), [2.0 * scale, 0.0]);
    }
}

#[test]
fn from_substochastic_rejects_invalid_matrices() {
    let cases = [
        (Array2::zeros((2, 3)), "the matrix must be square, got 2 rows and 3 columns"),
        (Array2::zeros((0, 0)), "the state count must be between 1 and 2147483647, got 0"),
        (array![[0.0, 0.5], [-0.1, 0.0]], "entry (1, 0) must be finite and non-negative, got -0.1"),
        (array![[f64::NAN]], "entry (0, 0) must be finite and non-negative, got NaN"),
        (array![[0.0, 0.5], [0.75, 0.5]], "row 1 must sum to at most 1, got 1.25"),
        (array![[1.000000001]], "row 0 must sum to at most 1, got 1.000000001"),
        (Array2::from_elem((2, 2), f64::MAX), "row 0 must sum to at most 1, got inf"),
    ];
    for (matrix, expected) in cases {
        let message = Chain::from_substochastic(matrix.view()).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn from_generator_rejects_invalid_matrices() {
    let cases = [
        (array![[0.5]], "entry (0, 0) must be finite and non-positive, got 0.5"),
        (array![[f64::NEG_INFINITY]], "entry (0, 0) must be finite and non-positive, got -inf"),
        (array![[-1.0, -2.0], [0.0, 0.0]], "entry (0, 1) must be finite and non-negative, got -2"),
        (array![[-1.0, 1.0], [2.0, 0.0]], "row 1 must sum to at most 0, got 2"),
    ];
    for (matrix, expected) in cases {
        let message = Chain::from_generator(matrix.view()).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
