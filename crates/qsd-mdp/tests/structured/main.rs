//! Planning on metastable, multistable and badly scaled processes, against a high-precision oracle.

mod oracle;
mod table;

use qsd_core::{Random, Stop, Wide, stream};
use qsd_mdp::{Objective, Plan, policy_iteration, run_value_iteration};
use rand::RngExt;

use crate::table::{Action, build_process};

/// The largest relative error of a value.
const TOLERANCE: f64 = 1e-9;
/// The oracle's discount gives an average below this where the exact one is zero.
const ORACLE_ZERO: f64 = 1e-200;

/// Asserts that the plan's values, and the true values of its policy, are both optimal.
#[track_caller]
fn assert_optimal(table: &[Vec<Action>], plan: &Plan, objective: Objective, context: &str) {
    let process = build_process(table);
    assert_eq!(plan.stop, Stop::Converged, "{context}");
    let get_action =
        |state| plan.policy.actions(&process, state).next().map_or(0, |(action, _)| action);
    let policy = (0..table.len()).map(get_action).collect();
    let solution = oracle::solve_process(table, policy, objective);
    for (state, &expected) in solution.optimal_values.iter().enumerate() {
        for actual in [plan.wide_values[state], solution.policy_values[state]] {
            let tolerance = expected.abs() * TOLERANCE + Wide::from(ORACLE_ZERO);
            assert!(
                (actual - expected).abs() <= tolerance,
                "{context}, state {state}: {actual}, expected {expected}"
            );
        }
    }
}

#[track_caller]
fn check_policy_iteration(table: &[Vec<Action>], objective: Objective, context: &str) -> Plan {
    let plan = policy_iteration(&build_process(table), objective, &Default::default()).unwrap();
    assert_optimal(table, &plan, objective, &format!("{context}, {objective:?}"));
    plan
}

/// Returns a birth–death process in a potential with `set_count` metastable sets. The second
/// action adds a drift towards state 0 at an extra cost.
fn build_multistable_table(
    random: &mut Random,
    set_count: usize,
    is_absorbing: bool,
) -> Vec<Vec<Action>> {
    const SET_WIDTH: usize = 24;
    let state_count = set_count * SET_WIDTH;
    let control_strength = random.random_range(0.05..0.6);
    let control_cost = 10f64.powf(random.random_range(-1.0..3.0));
    let slopes: Vec<f64> = (0..2 * set_count).map(|_| random.random_range(1.0..6.0)).collect();
    let build_actions = |state: usize| {
        let segment = 2 * state / SET_WIDTH;
        let drift = if segment.is_multiple_of(2) { slopes[segment] } else { -slopes[segment] };
        let build_action = |control: f64, extra_cost: f64| {
            let upward = 0.5 / (1.0 + (control - drift).exp());
            let downward = 0.5 / (1.0 + (drift - control).exp());
            let mut transitions = Vec::new();
            if state > 0 {
                transitions.push((state - 1, downward));
            }
            if state + 1 < state_count {
                transitions.push((state + 1, upward));
            }
            Action { cost: 1.0 + state as f64 + extra_cost, transitions }
        };
        if state == 0 && is_absorbing {
            return Vec::new();
        }
        vec![build_action(0.0, 0.0), build_action(control_strength, control_cost)]
    };
    (0..state_count).map(build_actions).collect()
}

#[test]
fn multistable_values_match_the_oracle() {
    for seed in 0..48 {
        let set_count = 1 + seed as usize % 4;
        let context = format!("seed {seed}");
        let recurrent = build_multistable_table(&mut stream(seed, 0), set_count, false);
        check_policy_iteration(&recurrent, Objective::Average, &context);
        check_policy_iteration(&recurrent, Objective::Discounted(1.0 - 1e-13), &context);
        let absorbing = build_multistable_table(&mut stream(seed, 1), set_count, true);
        check_policy_iteration(&absorbing, Objective::Total, &context);
    }
}

#[test]
fn values_beyond_the_range_of_f64_are_compared_and_reported() {
    const STATE_COUNT: usize = 130;
    for treated_probability in [1e-4, 0.25] {
        let build_actions = |state: usize| {
            let build_action = |cost: f64, upward: f64| {
                let mut transitions = vec![(state - 1, 5e-4)];
                if state + 1 < STATE_COUNT {
                    transitions.push((state + 1, upward));
                }
                Action { cost, transitions }
            };
            if state == 0 {
                return Vec::new();
            }
            vec![build_action(1.0, 0.5), build_action(100.0, treated_probability)]
        };
        let table: Vec<_> = (0..STATE_COUNT).map(build_actions).collect();
        let plan = check_policy_iteration(&table, Objective::Total, "epidemic");
        assert_eq!(plan.wide_values[1].log10() > 308.0, treated_probability > 5e-4);
    }
}

/// Returns a sparse process whose probabilities span 20 orders of magnitude and whose costs span
/// 30.
fn build_badly_scaled_table(random: &mut Random) -> Vec<Vec<Action>> {
    let state_count = random.random_range(4..16);
    let mut build_action = |state: usize| {
        let is_penalty = random.random_bool(0.2);
        let cost = 10f64.powf(random.random_range(if is_penalty { 5.0..28.0 } else { -2.0..2.0 }));
        // The last states are closed, so that the process is multichain.
        let successor_count = if state + 2 >= state_count { 0 } else { random.random_range(1..4) };
        let mut build_transition = |_| {
            let is_rare = random.random_bool(0.3);
            let exponent = random.random_range(if is_rare { -20.0..-1.0 } else { -1.0..-0.5 });
            (random.random_range(0..state_count), 10f64.powf(exponent))
        };
        Action { cost, transitions: (0..successor_count).map(&mut build_transition).collect() }
    };
    (0..state_count).map(|state| (0..3).map(|_| build_action(state)).collect()).collect()
}

#[test]
fn badly_scaled_values_match_the_oracle() {
    for seed in 0..500 {
        let mut table = build_badly_scaled_table(&mut stream(seed, 2));
        let context = format!("seed {seed}");
        check_policy_iteration(&table, Objective::Average, &context);
        let objective = Objective::Discounted(0.99);
        check_policy_iteration(&table, objective, &context);
        let plan =
            run_value_iteration(&build_process(&table), objective, &Default::default()).unwrap();
        assert_optimal(&table, &plan, objective, &context);
        // An exit from every action keeps each total finite.
        let absorbing_state = table.len();
        for action in table.iter_mut().flatten() {
            action.transitions.push((absorbing_state, 1e-25));
        }
        table.push(Vec::new());
        check_policy_iteration(&table, Objective::Total, &context);
    }
}

#[test]
fn tiny_probability_of_a_worse_class_is_avoided() {
    for probability in [1e-14, 1e-30, 1e-100] {
        // The risky action passes through state 1, so no self-loop cancels.
        let table = [
            vec![
                Action { cost: 2.0, transitions: Vec::new() },
                Action { cost: 1.0, transitions: vec![(1, 0.5)] },
            ],
            vec![Action { cost: 1.0, transitions: vec![(0, 0.5), (2, probability)] }],
            vec![Action { cost: 3.0, transitions: Vec::new() }],
        ];
        let plan = check_policy_iteration(&table, Objective::Average, "risk");
        assert_eq!(plan.values[0], 2.0);
    }
}
