//! Reducible, periodic and degenerate chains, against closed forms.

use qsd_core::{Chain, NoQsdError, Stop, Time, Wide};
use qsd_exact::{Error, ExactSolution, Gap, GapMode, Options, solve};

use crate::chains::build_birth_death;
use crate::comparison::compute_max_relative_error;

fn solve_transitions(
    time: Time,
    transitions: &[(usize, usize, f64)],
    exits: &[f64],
    start: Option<usize>,
) -> Result<ExactSolution, Error> {
    let chain = Chain::from_moves(time, transitions.iter().copied(), exits.to_vec()).unwrap();
    solve(&chain, &Options { start, gap_mode: GapMode::Always, ..Options::default() })
}

#[track_caller]
fn assert_solution(exact: &ExactSolution, expected_qsd: &[f64], expected_decay_rate: f64) {
    let expected_qsd: Vec<Wide> = expected_qsd.iter().map(|&mass| mass.into()).collect();
    let solution = &exact.solution;
    assert_eq!(solution.stop, Stop::Converged);
    assert!(compute_max_relative_error(&solution.qsd, &expected_qsd) < 1e-10, "{}", solution.qsd);
    assert!(solution.decay_rate.relative_error(expected_decay_rate.into()) < 1e-10);
}

#[track_caller]
fn assert_gap(exact: &ExactSolution, expected: f64) {
    let is_close =
        matches!(exact.gap, Gap::Estimate(gap) if gap.relative_error(expected.into()) < 1e-6);
    assert!(is_close, "got {:?}, expected {expected}", exact.gap);
}

#[test]
fn qsd_of_reducible_chain_depends_on_start() {
    let transitions = [(0, 1, 7.0 / 8.0), (0, 2, 1.0 / 16.0), (1, 2, 1.0 / 8.0)];
    let exits = [1.0 / 16.0, 1.0 / 8.0, 0.5];

    let from_first = solve_transitions(Time::Discrete, &transitions, &exits, Some(0)).unwrap();
    assert_solution(&from_first, &[0.0, 2.0 / 3.0, 1.0 / 3.0], 0.25);
    assert_eq!(from_first.structure.dominant_classes, [[1]]);
    assert!(from_first.structure.depends_on_start);
    assert_eq!(from_first.gap, Gap::Estimate(0.25.into()));

    let from_last = solve_transitions(Time::Discrete, &transitions, &exits, Some(2)).unwrap();
    assert_solution(&from_last, &[0.0, 0.0, 1.0], 0.5);
    assert_eq!(from_last.structure.unreachable_state_count, 2);
}

#[test]
fn parallel_classes_with_equal_decay_rates_share_the_qsd() {
    // State 0 passes 1/(4 − 1) and 3/(4 − 1) of its initial mass to states 1 and 2.
    let transitions = [(0, 1, 1.0), (0, 2, 3.0)];
    let exact = solve_transitions(Time::Continuous, &transitions, &[0.0, 1.0, 1.0], None).unwrap();
    assert_solution(&exact, &[0.0, 0.4, 0.6], 1.0);
}

#[test]
fn serial_classes_with_equal_decay_rates_concentrate_the_qsd_downstream() {
    let exact = solve_transitions(Time::Continuous, &[(0, 1, 0.1)], &[0.2, 0.3], None).unwrap();
    assert_solution(&exact, &[0.0, 1.0], 0.3);
    assert_eq!(exact.gap, Gap::Estimate(Wide::ZERO));
    assert!(!exact.structure.depends_on_start);
}

#[test]
fn periodic_chain_reports_its_period() {
    let transitions = [(0, 1, 0.25), (1, 0, 1.0)];
    let exact = solve_transitions(Time::Discrete, &transitions, &[0.75, 0.0], None).unwrap();
    assert_solution(&exact, &[2.0 / 3.0, 1.0 / 3.0], 0.5);
    assert_eq!(exact.structure.period, 2);
}

#[test]
fn equal_exits_give_the_stationary_distribution() {
    let transitions = [(0, 1, 1e-30), (1, 0, 3e-30)];
    let exact = solve_transitions(Time::Continuous, &transitions, &[2.0, 2.0], None).unwrap();
    assert_solution(&exact, &[0.75, 0.25], 2.0);
    assert_gap(&exact, 4e-30);
}

#[test]
fn survival_probabilities_below_machine_epsilon_determine_the_qsd() {
    let transitions = [(0, 1, 1e-20), (1, 0, 4e-20)];
    let exact = solve_transitions(Time::Discrete, &transitions, &[1.0, 1.0], None).unwrap();
    assert_solution(&exact, &[2.0 / 3.0, 1.0 / 3.0], 1.0);
}

#[test]
fn gap_is_accurate_when_decay_rate_underflows_f64() {
    // Each of 300 sites activates at rate 99 and deactivates at rate 1; the gap is their sum.
    let chain = build_birth_death(300, |size| 99.0 * (300.0 - size), |size| size);
    let options = Options { gap_mode: GapMode::Always, ..Options::default() };
    let exact = solve(&chain, &options).unwrap();
    assert!(exact.solution.decay_rate.log10() < -590.0);
    assert_gap(&exact, 100.0);
}

#[test]
fn metastable_sets_with_indistinguishable_decay_rates_do_not_converge() {
    let transitions =
        [(0, 1, 1.0), (1, 0, 1.0), (2, 3, 1.0), (3, 2, 1.0), (1, 2, 1e-40), (2, 1, 1e-40)];
    let exits = [0.1, 0.0, 0.0, 0.1];
    let exact = solve_transitions(Time::Continuous, &transitions, &exits, None).unwrap();
    assert_eq!(exact.solution.stop, Stop::NotConverged);
}

#[test]
fn solve_rejects_reachable_closed_class() {
    let transitions = [(0, 1, 1.0), (1, 2, 1.0), (2, 1, 1.0)];
    let result = solve_transitions(Time::Continuous, &transitions, &[1.0, 0.0, 0.0], None);
    assert_eq!(result.unwrap_err(), NoQsdError::ClosedClass { states: vec![1, 2] }.into());
}

#[test]
fn solve_rejects_bounded_absorption_time() {
    let result = solve_transitions(Time::Discrete, &[(0, 1, 0.5)], &[0.5, 1.0], None);
    assert_eq!(result.unwrap_err(), NoQsdError::BoundedAbsorptionTime { steps: 2 }.into());
}
