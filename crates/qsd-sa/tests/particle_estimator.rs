//! Tests of `FlemingViotEstimator` against exact distributions.

use ndarray::{Array1, array};
use qsd_core::{Chain, Estimator, NoQsdError, SetupError, Time, Work, stream};
use qsd_sa::{FlemingViotEstimator, ParticleOptions, ParticleSetupError};

/// Returns an estimator whose particles all start in the last state.
fn create_estimator(chain: &Chain, particle_count: usize) -> FlemingViotEstimator {
    let mut start = Array1::zeros(chain.states());
    start[chain.states() - 1] = 1.0;
    let options = ParticleOptions { particle_count };
    FlemingViotEstimator::new(chain, start.view(), options, stream(3, 0)).unwrap()
}

/// Returns three states whose total rates differ by a factor of 20, all times `rate_scale`.
fn build_continuous_chain(rate_scale: f64) -> Chain {
    let transitions = [(0, 1, 9.0), (1, 0, 1.0), (1, 2, 0.5), (2, 1, 0.5)]
        .map(|(source, target, rate)| (source, target, rate * rate_scale));
    Chain::from_moves(Time::Continuous, transitions, vec![2.0 * rate_scale, 0.0, 0.0]).unwrap()
}

fn assert_matches_exact_qsd(chain: &Chain) {
    let expected = qsd_exact::solve(chain, &Default::default()).unwrap().solution;
    let mut estimator = create_estimator(chain, 500);
    estimator.advance(Work::transitions(2_000_000)).unwrap();
    let ratios = estimator.estimate() / expected.to_probabilities();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.02), "{ratios}");
}

#[test]
fn estimate_matches_exact_qsd_of_periodic_chain() {
    assert_matches_exact_qsd(&qsd_models::queue(&[0.8; 4]).unwrap());
}

#[test]
fn estimate_matches_exact_qsd_with_self_transitions() {
    let transitions = [(0, 1, 0.1), (1, 0, 0.6), (1, 2, 0.3), (2, 0, 0.2)];
    let chain = Chain::from_moves(Time::Discrete, transitions, vec![0.05, 0.0, 0.1]).unwrap();
    assert_matches_exact_qsd(&chain);
}

#[test]
fn estimate_matches_exact_qsd_in_continuous_time_at_any_rate_scale() {
    for rate_scale in [1e-9, 1e9] {
        assert_matches_exact_qsd(&build_continuous_chain(rate_scale));
    }
}

#[test]
fn two_particles_match_their_stationary_distribution() {
    // With 2, 1 or 0 particles in state 0, the system is a birth–death chain with the rates
    // 2 → 1: 2, 1 → 2: 1, 1 → 0: 2.5 and 0 → 1: 2. So its stationary weights are 1, 2 and 2.5, and
    // the mean fraction in state 0 is 4/11, where the QSD has 1/3.
    let transitions = [(0, 1, 1.0), (1, 0, 1.0)];
    let chain = Chain::from_moves(Time::Continuous, transitions, vec![1.5, 0.0]).unwrap();
    let mut estimator = create_estimator(&chain, 2);
    estimator.advance(Work::transitions(1_000_000)).unwrap();
    assert!((estimator.estimate()[0] / (4.0 / 11.0) - 1.0).abs() < 0.005);

    let mean_rate = 1.0 + 1.5 * 4.0 / 11.0;
    assert!((estimator.get_simulated_time() * mean_rate / 1e6 - 1.0).abs() < 0.005);
}

#[test]
fn estimate_is_independent_of_work_splitting() {
    for chain in [qsd_models::queue(&[1.25; 20]).unwrap(), build_continuous_chain(1.0)] {
        let mut single_call = create_estimator(&chain, 100);
        single_call.advance(Work::iterations(370)).unwrap();
        let mut many_calls = create_estimator(&chain, 100);
        for call_count in 0..=1000 {
            many_calls.advance(Work::transitions(37 * call_count)).unwrap();
            assert!((many_calls.estimate().sum() - 1.0).abs() < 1e-14);
        }
        assert_eq!(single_call.get_work(), Work { iterations: 370, transitions: 37_000 });
        assert_eq!(single_call.get_work(), many_calls.get_work());
        assert_eq!(single_call.estimate(), many_calls.estimate());
    }
}

#[test]
fn advance_reports_overflow_and_keeps_estimate() {
    for rate_scale in [1e-306, 1e307] {
        let mut estimator = create_estimator(&build_continuous_chain(rate_scale), 100);
        assert!(estimator.advance(Work::transitions(100_000)).is_err());
        assert!((estimator.estimate().sum() - 1.0).abs() < 1e-14);
    }
}

#[test]
fn new_rejects_invalid_arguments() {
    let get_error = |chain: &Chain, particle_count: usize| {
        let options = ParticleOptions { particle_count };
        FlemingViotEstimator::new(chain, array![1.0, 1.0, 1.0].view(), options, stream(0, 0))
            .unwrap_err()
    };
    assert_eq!(
        get_error(&qsd_models::loopy(0.5).unwrap(), 1),
        ParticleSetupError::TooFewParticles { particle_count: 1 }
    );
    assert_eq!(
        get_error(&qsd_models::loopy(0.0).unwrap(), 2),
        ParticleSetupError::Setup(SetupError::NoQsd(NoQsdError::NoExit))
    );
}
