//! Seeded property tests on random chains with log-uniform weights.

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qsd_core::{Chain, Stop, Time, Wide};
use qsd_exact::{ExactSolution, GapMode, Options, Solver, solve};

use crate::chains::{build_random, scale_weights, shuffle_states};
use crate::comparison::compute_max_relative_error;
use crate::oracle::{ORACLE_ERROR, solve_dense};

/// The allowed difference between two solutions, each of which meets the default tolerance.
const PAIR_TOLERANCE: f64 = 2e-10;

fn create_chain_strategy(state_counts: Range<usize>) -> impl Strategy<Value = Chain> {
    let decades = prop_oneof![Just(0.5), Just(4.0), Just(15.0), Just(120.0)];
    (any::<u64>(), state_counts, decades, any::<bool>()).prop_map(
        |(seed, state_count, decades, is_irreducible)| {
            build_random(seed, state_count, decades, is_irreducible)
        },
    )
}

fn create_config(case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Solves `chain` with its right eigenvector and its gap, and asserts convergence.
fn solve_with_all_outputs(chain: &Chain) -> ExactSolution {
    let options =
        Options { compute_right_vector: true, gap_mode: GapMode::Always, ..Options::default() };
    let exact = solve(chain, &options).unwrap();
    assert_eq!(exact.solution.stop, Stop::Converged);
    exact
}

fn check_against_oracle(chain: &Chain) -> Result<(), TestCaseError> {
    let ExactSolution { solution, right_vector, .. } = solve_with_all_outputs(chain);
    let expected = solve_dense(chain);
    let error = compute_max_relative_error(&solution.qsd, &expected.qsd)
        .max(solution.decay_rate.relative_error(expected.decay_rate))
        .max(compute_max_relative_error(&right_vector.unwrap(), &expected.right_vector));
    let error_estimate = solution.error.unwrap();
    prop_assert!(
        error <= error_estimate + ORACLE_ERROR,
        "error {error} exceeds the estimate {error_estimate}"
    );
    let [lower_bound, upper_bound] = solution.decay_rate_bounds;
    let decay_rate = expected.decay_rate;
    prop_assert!(
        lower_bound <= decay_rate * (1.0 + 1e-14) && decay_rate * (1.0 - 1e-14) <= upper_bound,
        "decay rate {decay_rate} is outside [{lower_bound}, {upper_bound}]"
    );
    Ok(())
}

proptest! {
    #![proptest_config(create_config(600))]

    #[test]
    fn small_chains_match_oracle(chain in create_chain_strategy(1..14)) {
        check_against_oracle(&chain)?;
    }
}

proptest! {
    #![proptest_config(create_config(40))]

    #[test]
    fn sparse_elimination_matches_oracle(chain in create_chain_strategy(50..70)) {
        check_against_oracle(&chain)?;
    }

    #[test]
    fn solution_is_invariant_under_state_permutation(
        chain in create_chain_strategy(2..400),
        seed in any::<u64>(),
    ) {
        let (shuffled_chain, new_indices) = shuffle_states(&chain, seed);
        let original = solve_with_all_outputs(&chain).solution;
        let shuffled = solve_with_all_outputs(&shuffled_chain).solution;
        let restored_qsd = new_indices.iter().map(|&index| &shuffled.qsd[index]);
        prop_assert!(compute_max_relative_error(restored_qsd, &original.qsd) < PAIR_TOLERANCE);
        prop_assert!(shuffled.decay_rate.relative_error(original.decay_rate) < PAIR_TOLERANCE);
    }

    #[test]
    fn uniformization_and_time_rescaling_change_only_the_decay_rate(
        chain in create_chain_strategy(2..200),
        log10_factor in -20.0..20.0f64,
    ) {
        let original = solve_with_all_outputs(&chain).solution;
        let outflows = (0..chain.states()).map(|state| chain.get_outflow(state));
        let max_outflow = outflows.fold(0.0, f64::max);
        let scalings =
            [(Time::Discrete, 0.5 / max_outflow), (Time::Continuous, 10f64.powf(log10_factor))];
        for (time, factor) in scalings {
            let scaled = solve_with_all_outputs(&scale_weights(&chain, time, factor)).solution;
            let expected_decay_rate = original.decay_rate * Wide::from(factor);
            prop_assert!(compute_max_relative_error(&scaled.qsd, &original.qsd) < PAIR_TOLERANCE);
            prop_assert!(scaled.decay_rate.relative_error(expected_decay_rate) < PAIR_TOLERANCE);
        }
    }
}

#[test]
fn solver_errors_stay_within_estimates() {
    const ITERATIVE_SEED_COUNT: u64 = 20;
    let mut converged_count = 0;
    for seed in 0..120 {
        for decades in [3.0, 15.0, 60.0] {
            let chain = build_random(seed, 5 + seed as usize * 7 % 300, decades, true);
            let solve_by = |solver: Solver| {
                solve(&chain, &Options { solver, ..Options::default() }).unwrap().solution
            };
            let context = format!("seed {seed}, {decades} decades");
            let direct = solve_by(Solver::Direct);
            assert_eq!(direct.stop, Stop::Converged, "{context}");
            if seed >= ITERATIVE_SEED_COUNT {
                continue;
            }
            let iterative = solve_by(Solver::Iterative);
            if let Some(error_estimate) = iterative.error {
                let error = compute_max_relative_error(&iterative.qsd, &direct.qsd);
                assert!(error <= error_estimate + direct.error.unwrap(), "{context}");
                converged_count += 1;
            } else {
                assert_eq!(iterative.stop, Stop::NotConverged, "{context}");
            }
        }
    }
    assert!(converged_count >= 40, "only {converged_count} of 60 iterative solves converged");
}
