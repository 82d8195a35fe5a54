//! The reported error and bounds at loose tolerances, against the dense oracle.

use qsd_exact::{Options, Solver, solve};

use crate::chains::{build_bistable, build_random};
use crate::comparison::compute_max_relative_error;
use crate::oracle::{ORACLE_ERROR, solve_dense};

#[test]
fn reported_error_and_bounds_hold_at_any_tolerance() {
    let mut converged_count = 0;
    for seed in 0..80 {
        let chain = if seed % 4 == 0 {
            build_bistable(30, 5.0 * (seed % 41) as f64, 0.01)
        } else {
            build_random(seed, 30, (seed % 7) as f64 + 1.0, true)
        };
        let expected = solve_dense(&chain);
        for solver in [Solver::Direct, Solver::Iterative] {
            for tolerance in [0.1, 1e-2, 1e-4, 1e-7] {
                let options = Options { solver, tolerance, ..Options::default() };
                let solution = solve(&chain, &options).unwrap().solution;
                let context = format!("seed {seed}, {solver:?}, tolerance {tolerance}");
                let [lower_bound, upper_bound] = solution.decay_rate_bounds;
                assert!(lower_bound <= expected.decay_rate * (1.0 + ORACLE_ERROR), "{context}");
                assert!(expected.decay_rate <= upper_bound * (1.0 + ORACLE_ERROR), "{context}");
                if let Some(error_estimate) = solution.error {
                    let error = compute_max_relative_error(&solution.qsd, &expected.qsd);
                    assert!(
                        error <= error_estimate + ORACLE_ERROR,
                        "{context}: error {error} exceeds the estimate {error_estimate}"
                    );
                    converged_count += 1;
                }
            }
        }
    }
    assert!(converged_count > 560, "only {converged_count} of 640 solves converged");
}
