//! Large chains with known solutions: closed forms, and products of small chains.

use std::f64::consts::PI;

use qsd_core::{Chain, Stop, Time, Wide};
use qsd_exact::{Error, ExactSolution, Gap, GapMode, Options, Solver, solve};

use crate::chains::{
    build_birth_death, build_bistable, build_confined_walk, build_logistic, build_product,
    shuffle_states,
};
use crate::comparison::compute_max_relative_error;
use crate::oracle::solve_dense;

fn solve_by(chain: &Chain, solver: Solver) -> ExactSolution {
    solve(chain, &Options { solver, ..Options::default() }).unwrap()
}

fn build_product_of_all(factors: &[Chain]) -> Chain {
    factors.iter().cloned().reduce(|first, second| build_product(&first, &second)).unwrap()
}

fn compute_kronecker_product(first: &[Wide], second: &[Wide]) -> Vec<Wide> {
    first.iter().flat_map(|&factor| second.iter().map(move |&entry| factor * entry)).collect()
}

/// Solves the product of `factors` in the original and in a shuffled state order, and checks both
/// against the dense solutions of the factors. Returns the solution in the original order.
#[track_caller]
fn check_product_solution(factors: &[Chain], solver: Solver) -> ExactSolution {
    let mut expected_qsd = vec![Wide::ONE];
    let mut expected_decay_rate = Wide::ZERO;
    for factor_solution in factors.iter().map(solve_dense) {
        expected_qsd = compute_kronecker_product(&expected_qsd, &factor_solution.qsd);
        expected_decay_rate += factor_solution.decay_rate;
    }
    let chain = build_product_of_all(factors);
    let exact = solve_by(&chain, solver);
    let (shuffled_chain, new_indices) = shuffle_states(&chain, 3);
    let shuffled = solve_by(&shuffled_chain, solver).solution;

    assert_eq!(exact.solution.stop, Stop::Converged);
    assert_eq!(shuffled.stop, Stop::Converged);
    let restored_qsd = new_indices.iter().map(|&index| &shuffled.qsd[index]);
    let errors = [
        compute_max_relative_error(&exact.solution.qsd, &expected_qsd),
        compute_max_relative_error(restored_qsd, &expected_qsd),
        exact.solution.decay_rate.relative_error(expected_decay_rate),
    ];
    assert!(errors.iter().all(|&error| error < 1e-10), "{errors:?}");
    exact
}

#[test]
fn metastable_lattice_takes_one_factorization_and_three_solves() {
    let factors = [build_logistic(80, 40.0), build_logistic(70, 50.0)];
    let operation_counts = check_product_solution(&factors, Solver::Direct).operation_counts;
    assert_eq!(operation_counts.factorization_count, 1);
    assert_eq!(operation_counts.solve_count, 3);
}

#[test]
fn elimination_resolves_probabilities_below_f64_range() {
    for rate_ratio in [1e6, 1e14, 1e40] {
        let factors = [build_confined_walk(70, rate_ratio), build_confined_walk(64, rate_ratio)];
        let exact = check_product_solution(&factors, Solver::Direct);
        assert!(exact.solution.qsd.iter().any(|probability| probability.log10() < -400.0));
    }
}

#[test]
fn solvers_converge_on_lattices_with_small_gaps() {
    let build_biased_walk = |state_count| build_birth_death(state_count, |_| 0.5, |_| 1.0);
    let planar_factors = [build_biased_walk(60), build_biased_walk(50)];
    let cubic_factors = [build_logistic(20, 1.5), build_biased_walk(18), build_logistic(16, 3.0)];
    for solver in [Solver::Direct, Solver::Iterative] {
        check_product_solution(&planar_factors, solver);
        check_product_solution(&cubic_factors, solver);
    }
}

#[test]
fn iterative_solver_converges_on_metastable_lattices() {
    for (drift_scale, bias) in [(10.0, 0.01), (40.0, 0.01), (150.0, 0.003), (150.0, -0.02)] {
        let planar_factors = [build_bistable(60, drift_scale, bias), build_logistic(40, 8.0)];
        check_product_solution(&planar_factors, Solver::Iterative);
        let cubic_factors = [
            build_bistable(30, drift_scale, bias),
            build_bistable(28, drift_scale, 0.02),
            build_birth_death(10, |_| 30.0, |_| 1.0),
        ];
        check_product_solution(&cubic_factors, Solver::Iterative);
    }
}

/// The third factor dominates the decay rate of every metastable set, so tiny differences between
/// those rates determine the QSD.
#[test]
fn iterative_error_estimate_holds_when_decay_rates_nearly_coincide() {
    let mut converged_count = 0;
    for (drift_scale, bias) in [(20.0, 0.01), (80.0, 0.01), (300.0, 0.003), (300.0, -0.02)] {
        let chain = build_product_of_all(&[
            build_bistable(30, drift_scale, bias),
            build_bistable(28, drift_scale, 0.02),
            build_logistic(6, 30.0),
        ]);
        let iterative = solve_by(&chain, Solver::Iterative).solution;
        if let Some(error_estimate) = iterative.error {
            let direct = solve_by(&chain, Solver::Direct).solution;
            let error = compute_max_relative_error(&iterative.qsd, &direct.qsd);
            assert!(error <= error_estimate + direct.error.unwrap(), "scale {drift_scale}");
            converged_count += 1;
        } else {
            assert_eq!(iterative.stop, Stop::NotConverged);
        }
    }
    assert!(converged_count >= 2, "only {converged_count} of 4 iterative solves converged");
}

#[test]
fn iterative_eigenvectors_match_elimination_below_f64_range() {
    let chain = build_product(&build_confined_walk(70, 1e8), &build_confined_walk(64, 1e7));
    let [direct, iterative] = [Solver::Direct, Solver::Iterative].map(|solver| {
        let options = Options { solver, compute_right_vector: true, ..Options::default() };
        solve(&chain, &options).unwrap()
    });
    assert!(iterative.solution.stop.is_success());
    assert!(direct.solution.qsd[0].log10() < -400.0);
    assert!(compute_max_relative_error(&iterative.solution.qsd, &direct.solution.qsd) < 1e-10);
    let right_vector_error =
        compute_max_relative_error(&iterative.right_vector.unwrap(), &direct.right_vector.unwrap());
    assert!(right_vector_error < 1e-9);
}

#[test]
fn qsd_is_bitwise_independent_of_thread_count() {
    let planar_chain = build_product(&build_logistic(200, 3.0), &build_logistic(190, 2.0));
    let cubic_chain = build_product_of_all(&[
        build_logistic(42, 3.0),
        build_logistic(41, 2.0),
        build_logistic(40, 4.0),
    ]);
    for (chain, solver) in [(planar_chain, Solver::Direct), (cubic_chain, Solver::Iterative)] {
        let solve_on_threads = |thread_count: usize| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            let solution = pool.install(|| solve_by(&chain, solver).solution);
            assert_eq!(solution.stop, Stop::Converged);
            solution.qsd
        };
        assert_eq!(solve_on_threads(1), solve_on_threads(3));
    }
}

/// A walk with the rates `up_rate` and 1 that is absorbed at both boundaries. Its eigenvectors are
/// sine waves times a geometric sequence.
struct BiasedWalk {
    state_count: usize,
    up_rate: f64,
}

impl BiasedWalk {
    fn to_chain(&self) -> Chain {
        let transitions = (1..self.state_count)
            .flat_map(|state| [(state - 1, state, self.up_rate), (state, state - 1, 1.0)]);
        let mut exits = vec![0.0; self.state_count];
        exits[0] = 1.0;
        exits[self.state_count - 1] = self.up_rate;
        Chain::from_moves(Time::Continuous, transitions, exits).unwrap()
    }

    fn get_base_angle(&self) -> f64 {
        PI / (self.state_count + 1) as f64
    }

    /// Returns the eigenvalue of `M` with the one-based `rank`.
    fn compute_eigenvalue(&self, rank: u32) -> f64 {
        let ratio = self.up_rate.sqrt();
        let half_angle = f64::from(rank) * self.get_base_angle() / 2.0;
        (1.0 - ratio).powi(2) + 4.0 * ratio * half_angle.sin().powi(2)
    }

    fn compute_qsd(&self) -> Vec<Wide> {
        let mut scale = Wide::ONE;
        let mut masses = Vec::new();
        for position in 1..=self.state_count {
            scale *= Wide::from(self.up_rate.sqrt());
            let boundary_distance = position.min(self.state_count + 1 - position);
            masses.push(scale * (boundary_distance as f64 * self.get_base_angle()).sin());
        }
        let normalization = masses.iter().copied().sum::<Wide>().recip();
        masses.into_iter().map(|mass| mass * normalization).collect()
    }
}

#[test]
fn biased_walk_matches_closed_form_in_few_factorizations() {
    let walks = [
        BiasedWalk { state_count: 300, up_rate: 0.8 },
        BiasedWalk { state_count: 30_000, up_rate: 0.25 },
    ];
    for walk in walks {
        let expected_qsd = walk.compute_qsd();
        let expected_decay_rate = walk.compute_eigenvalue(1);
        let expected_gap = walk.compute_eigenvalue(2) - expected_decay_rate;
        // The shuffled chain uses the multifrontal factorization instead of the tridiagonal one.
        let orderings = [
            (walk.to_chain(), (0..walk.state_count).collect()),
            shuffle_states(&walk.to_chain(), 5),
        ];
        for (chain, new_indices) in orderings {
            let options = Options { gap_mode: GapMode::Always, ..Options::default() };
            let ExactSolution { solution, operation_counts, gap, .. } =
                solve(&chain, &options).unwrap();
            assert!(solution.stop.is_success());
            let restored_qsd = new_indices.iter().map(|&index| &solution.qsd[index]);
            let error = compute_max_relative_error(restored_qsd, &expected_qsd);
            assert!(error <= solution.error.unwrap(), "{error} exceeds {:?}", solution.error);
            assert!(solution.decay_rate.relative_error(expected_decay_rate.into()) < 1e-12);
            assert!(operation_counts.factorization_count < 50, "{operation_counts:?}");
            let Gap::Estimate(gap) = gap else {
                panic!("got {gap:?}, expected {expected_gap}");
            };
            assert!(gap.relative_error(expected_gap.into()) < 1e-3);
        }
    }
}

#[test]
fn memory_limit_error_reports_required_bytes() {
    let chain = build_product(&build_logistic(100, 3.0), &build_logistic(100, 2.0));
    let options = Options { memory_limit: 1 << 20, ..Options::default() };
    let error = solve(&chain, &options).unwrap_err();
    let Error::MemoryLimitExceeded { state_count, required_bytes, .. } = error else {
        panic!("got {error:?}, expected MemoryLimitExceeded");
    };
    assert_eq!(state_count, 10_000);
    assert!(required_bytes > 1e6);
}
