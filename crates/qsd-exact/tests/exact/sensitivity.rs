//! Derivatives of the decay rate, against finite differences.

use qsd_core::{Chain, NoQsdError, Time, Wide};
use qsd_exact::{Error, Options, compute_sensitivities, solve};

use crate::chains::{build_bistable, build_logistic, build_random};
use crate::comparison::zip_exact;

/// The relative change of a weight in a central difference.
const RELATIVE_STEP: f64 = 1e-5;

/// Returns the decay rate of `chain` with the weight of entry `entry_index` multiplied by `factor`.
fn compute_perturbed_decay_rate(chain: &Chain, entry_index: usize, factor: f64) -> Wide {
    let mut transitions: Vec<_> = chain.get_transitions().iter_entries().collect();
    let (_, _, weight) = &mut transitions[entry_index];
    *weight *= factor;
    let perturbed_chain =
        Chain::from_moves(chain.get_time(), transitions, chain.get_exits().to_vec()).unwrap();
    let options = Options { tolerance: 1e-14, ..Options::default() };
    solve(&perturbed_chain, &options).unwrap().solution.decay_rate
}

#[test]
fn elasticities_match_finite_differences_on_random_and_metastable_chains() {
    let random_chains = (0..20).map(|seed| build_random(seed, 6, 1.5, seed % 2 == 0));
    let metastable_chains = [
        build_logistic(150, 8.0),
        build_bistable(120, 80.0, 0.08),
        build_bistable(120, 80.0, -0.05),
    ];
    for chain in random_chains.chain(metastable_chains) {
        let sensitivities = compute_sensitivities(&chain, &Options::default()).unwrap();
        let decay_rate = sensitivities.decay_rate;
        let mut weighted_sum: Wide = zip_exact(sensitivities.exit_derivatives, chain.get_exits())
            .into_iter()
            .map(|(derivative, &exit)| derivative * exit)
            .sum();
        for (entry_index, (from, to, weight)) in chain.get_transitions().iter_entries().enumerate()
        {
            let difference = compute_perturbed_decay_rate(&chain, entry_index, 1.0 + RELATIVE_STEP)
                - compute_perturbed_decay_rate(&chain, entry_index, 1.0 - RELATIVE_STEP);
            let expected = (difference / decay_rate).to_f64() / (2.0 * RELATIVE_STEP);
            let weighted_derivative = sensitivities.transition_derivatives[entry_index] * weight;
            let elasticity = (weighted_derivative / decay_rate).to_f64();
            assert!(
                (elasticity - expected).abs() < 1e-6 * expected.abs() + 1e-8,
                "transition {from} → {to}: got {elasticity}, expected {expected}"
            );
            weighted_sum += weighted_derivative;
        }
        // The decay rate is homogeneous of degree 1 in the weights, so Euler's identity holds.
        assert!(weighted_sum.relative_error(decay_rate) < 1e-9);
        assert!(sensitivities.elasticity_error < 1e-9);
    }
}

#[test]
fn start_must_be_a_surviving_state() {
    // States 1 and 2 do not communicate, and each leads to the absorbing state 0.
    let transitions = [(1, 0, 2.0), (2, 0, 3.0)];
    let chain = Chain::from_moves(Time::Continuous, transitions, vec![0.0; 3]).unwrap();
    let compute_decay_rate = |start| {
        let options = Options { start: Some(start), ..Options::default() };
        compute_sensitivities(&chain, &options).map(|result| result.decay_rate.to_f64())
    };
    assert_eq!(compute_decay_rate(0), Err(Error::AbsorbingStart { start: 0 }));
    assert_eq!(compute_decay_rate(1), Ok(2.0));
    assert_eq!(compute_decay_rate(2), Ok(3.0));
    let expected_error = NoQsdError::StartOutOfRange { start: 7, states: 3 };
    assert_eq!(compute_decay_rate(7), Err(expected_error.into()));
}
