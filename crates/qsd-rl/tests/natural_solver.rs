//! Tests of the natural actor's stop reasons and results, against the exact solver.

use qsd_core::{Chain, ReachableChain, RunCallbacks, Stop, Time};
use qsd_models::queue;
use qsd_rl::{
    NaturalActorOptions, NaturalActorResult, NonConvergenceCause, solve_by_natural_actor,
};

fn solve_chain(
    chain: &Chain,
    start: Option<usize>,
    max_updates: Option<u64>,
) -> NaturalActorResult {
    let reachable = ReachableChain::new(chain, start).unwrap();
    let options = NaturalActorOptions { max_updates, ..NaturalActorOptions::default() };
    solve_by_natural_actor(&reachable, &options, RunCallbacks::default()).unwrap()
}

#[test]
fn converged_solution_matches_exact_solver() {
    let chain = queue(&[1.5; 39]).unwrap();
    let expected = qsd_exact::solve(&chain, &Default::default()).unwrap().solution;
    let result = solve_chain(&chain, None, None);
    assert_eq!(result.solution.stop, Stop::Converged);
    assert_eq!(result.non_convergence_cause, None);
    for (actual, &expected) in result.solution.qsd.iter().zip(&expected.qsd) {
        assert!(actual.relative_error(expected) < 1e-10);
    }
    let [lower_bound, upper_bound] = result.solution.decay_rate_bounds;
    assert!(lower_bound <= expected.decay_rate && expected.decay_rate <= upper_bound);
    assert!(lower_bound.relative_error(upper_bound) < 3e-10);
}

#[test]
fn small_budget_reports_slow_mixing() {
    let result = solve_chain(&queue(&[1.5; 39]).unwrap(), None, Some(1001));
    assert_eq!(result.solution.stop, Stop::NotConverged);
    assert_eq!(result.solution.error, None);
    assert_eq!(result.non_convergence_cause, Some(NonConvergenceCause::SlowMixing));
    assert_eq!(result.update_count, 1000);
}

#[test]
fn weak_coupling_reports_metastable_sets() {
    let transitions =
        [(0, 1, 1.0), (1, 0, 1.0), (2, 3, 1.0), (3, 2, 1.0), (1, 2, 1e-20), (2, 1, 1e-25)];
    let exits = vec![1e-30, 0.0, 0.0, 0.0];
    let chain = Chain::from_moves(Time::Continuous, transitions, exits).unwrap();
    let result = solve_chain(&chain, None, None);
    assert_eq!(result.non_convergence_cause, Some(NonConvergenceCause::MetastableSets));
}

#[test]
fn reducibility_depends_on_initial_state() {
    // State 0 decays faster than the class {1, 2}, so its QSD probability is exactly zero.
    let transitions = [(0, 1, 5.0), (1, 2, 1.0), (2, 1, 1.0)];
    let chain = Chain::from_moves(Time::Continuous, transitions, vec![0.0, 1.5, 0.0]).unwrap();
    let from_upstream = solve_chain(&chain, Some(0), Some(10_000));
    assert_eq!(from_upstream.non_convergence_cause, Some(NonConvergenceCause::ReducibleChain));

    let solution = solve_chain(&chain, Some(1), Some(10_000)).solution;
    assert_eq!(solution.stop, Stop::Converged);
    assert!(solution.qsd[0].is_zero());
    assert!(solution.qsd[1].relative_error((1.0 / 3.0).into()) < 1e-10);
}

#[test]
fn cancellation_reports_interrupted() {
    let chain = queue(&[1.5; 39]).unwrap();
    let reachable = ReachableChain::new(&chain, None).unwrap();
    let callbacks = RunCallbacks { is_cancelled: &|| true, ..RunCallbacks::default() };
    let result = solve_by_natural_actor(&reachable, &Default::default(), callbacks).unwrap();
    assert_eq!(result.solution.stop, Stop::Interrupted);
    assert_eq!(result.non_convergence_cause, None);
}
