//! Planning and learning on small random processes, against the enumeration of all policies.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};
use qsd_core::{Stop, stream};
use qsd_mdp::{
    Choice, DecisionProcess, Error, Learner, Objective, Policy, PolicyEntry, UpdateRule,
    evaluate_policy, policy_iteration, run_value_iteration,
};
use rand::RngExt;

/// The most actions of one state.
const MAX_ACTIONS: usize = 3;
/// The oracle sums the costs over a horizon of `2^DOUBLING_COUNT` steps.
const DOUBLING_COUNT: i32 = 45;
/// A total above this is unbounded, and finite only because the oracle's horizon is.
const UNBOUNDED_THRESHOLD: f64 = 1e6;

struct DenseAction {
    cost: f64,
    probabilities: Array1<f64>,
}

/// A process, with the same actions in dense form for the oracle.
struct Fixture {
    process: DecisionProcess,
    actions: Vec<Vec<DenseAction>>,
}

impl Fixture {
    /// Returns a process with at most two successors for each action. Such processes are periodic,
    /// multichain or absorbing, and have zero-cost cycles.
    fn generate_sparse_process(seed: u64, min_cost: i32) -> Fixture {
        Fixture::generate_process(seed, min_cost..4, 1..3, true)
    }

    /// Returns a process with many successors for each action, and no absorbing state.
    fn generate_dense_process(seed: u64) -> Fixture {
        Fixture::generate_process(seed, 1..9, 12..20, false)
    }

    fn generate_process(
        seed: u64,
        costs: Range<i32>,
        successor_counts: Range<usize>,
        allows_absorption: bool,
    ) -> Fixture {
        let mut random = stream(seed, 0);
        let state_count = random.random_range(2..6);
        let mut actions = Vec::new();
        let mut choices = Vec::new();
        let mut transitions = Vec::new();
        for state in 0..state_count {
            let min_action_count = usize::from(state == 0 || !allows_absorption);
            let mut state_actions = Vec::new();
            for action in 0..random.random_range(min_action_count..MAX_ACTIONS + 1) {
                let cost = f64::from(random.random_range(costs.clone()));
                let mut probabilities = Array1::<f64>::zeros(state_count);
                for _ in 0..random.random_range(successor_counts.clone()) {
                    probabilities[random.random_range(0..state_count)] += 1.0;
                }
                probabilities /= probabilities.sum();
                for (next_state, &probability) in probabilities.iter().enumerate() {
                    transitions.push((choices.len(), next_state, probability));
                }
                choices.push(Choice { state, action, cost });
                state_actions.push(DenseAction { cost, probabilities });
            }
            actions.push(state_actions);
        }
        let process = DecisionProcess::new(state_count, &choices, transitions.into_iter()).unwrap();
        Fixture { process, actions }
    }

    /// Returns the values of the policy `get_probability(state, action)`, by doubling the horizon.
    fn compute_values(
        &self,
        get_probability: impl Fn(usize, usize) -> f64,
        objective: Objective,
    ) -> Array1<f64> {
        let state_count = self.actions.len();
        let mut matrix = Array2::<f64>::zeros((state_count, state_count));
        let mut costs = Array1::<f64>::zeros(state_count);
        for (state, state_actions) in self.actions.iter().enumerate() {
            matrix[(state, state)] = f64::from(state_actions.is_empty());
            for (index, action) in state_actions.iter().enumerate() {
                let probability = get_probability(state, index);
                costs[state] += probability * action.cost;
                matrix.row_mut(state).scaled_add(probability, &action.probabilities);
            }
        }
        let mut discount = objective.get_discount().unwrap();
        for _ in 0..DOUBLING_COUNT {
            costs = &costs + &(matrix.dot(&costs) * discount);
            discount *= discount;
            matrix = matrix.dot(&matrix);
            matrix = &matrix / &matrix.sum_axis(Axis(1)).insert_axis(Axis(1));
        }
        if objective == Objective::Average { costs / 2f64.powi(DOUBLING_COUNT) } else { costs }
    }

    /// Returns the minimum value of each state over all deterministic policies.
    fn compute_optimal_values(&self, objective: Objective) -> Array1<f64> {
        let state_count = self.actions.len();
        let mut optimal_values = Array1::from_elem(state_count, f64::INFINITY);
        for policy_index in 0..MAX_ACTIONS.pow(state_count as u32) {
            let get_probability = |state: usize, action: usize| {
                let digit = policy_index / MAX_ACTIONS.pow(state as u32) % MAX_ACTIONS;
                f64::from(digit % self.actions[state].len() == action)
            };
            let values = self.compute_values(get_probability, objective);
            optimal_values.zip_mut_with(&values, |optimal, &value| *optimal = optimal.min(value));
        }
        optimal_values
    }

    fn compute_policy_values(&self, policy: &Policy, objective: Objective) -> Array1<f64> {
        let get_probability = |state: usize, action: usize| {
            let entry = policy.actions(&self.process, state).find(|&(other, _)| other == action);
            entry.map_or(0.0, |(_, probability)| probability)
        };
        self.compute_values(get_probability, objective)
    }

    fn build_uniform_policy(&self) -> Policy {
        let mut entries = Vec::new();
        for (state, state_actions) in self.actions.iter().enumerate() {
            let probability = 1.0 / state_actions.len() as f64;
            for action in 0..state_actions.len() {
                entries.push(PolicyEntry { state, action, probability });
            }
        }
        Policy::new(&self.process, entries).unwrap()
    }
}

fn is_unbounded(value: f64) -> bool {
    value > UNBOUNDED_THRESHOLD
}

/// Asserts that each error is at most `tolerance` times the largest bounded value, or 1 if larger.
#[track_caller]
fn assert_values_close(actual: &[f64], expected: &Array1<f64>, tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let bounded_values = expected.iter().filter(|&&value| !is_unbounded(value));
    let scale = bounded_values.fold(1.0f64, |scale, value| scale.max(value.abs()));
    let is_close = |(&actual, &expected): (&f64, &f64)| {
        (is_unbounded(actual) && is_unbounded(expected))
            || (actual - expected).abs() <= tolerance * scale
    };
    assert!(actual.iter().zip(expected).all(is_close), "got {actual:?}, expected {expected}");
}

fn check_planners(fixture: &Fixture, objective: Objective, seed: u64) {
    let expected = fixture.compute_optimal_values(objective);
    let is_unbounded_everywhere = (0..expected.len())
        .all(|state| fixture.actions[state].is_empty() || is_unbounded(expected[state]));
    for run_planner in [policy_iteration, run_value_iteration] {
        let result = run_planner(&fixture.process, objective, &Default::default());
        if is_unbounded_everywhere {
            let Err(Error::UnboundedTotal { state, .. }) = result else {
                panic!("seed {seed}: expected an unbounded total, got {result:?}");
            };
            assert!(is_unbounded(expected[state]), "seed {seed}");
            continue;
        }
        let plan = result.unwrap();
        assert_eq!(plan.stop, Stop::Converged);
        assert_values_close(&plan.values, &expected, 1e-9);
        let policy_values = fixture.compute_policy_values(&plan.policy, objective);
        assert_values_close(&policy_values.to_vec(), &expected, 1e-9);
    }
}

#[test]
fn policy_iteration_and_value_iteration_find_optimal_policies() {
    for seed in 0..200 {
        let fixture = Fixture::generate_sparse_process(seed, -3);
        for objective in
            [Objective::Average, Objective::Discounted(0.9), Objective::Discounted(0.0)]
        {
            check_planners(&fixture, objective, seed);
        }
        check_planners(&Fixture::generate_sparse_process(seed, 0), Objective::Total, seed);
    }
}

#[test]
fn negative_cost_cycle_makes_total_unbounded() {
    let choices =
        [Choice { state: 0, action: 0, cost: 1.0 }, Choice { state: 0, action: 1, cost: -1e-3 }];
    let process =
        DecisionProcess::new(2, &choices, [(0, 1, 1.0), (1, 0, 1.0)].into_iter()).unwrap();
    assert_eq!(
        policy_iteration(&process, Objective::Total, &Default::default()).unwrap_err(),
        Error::UnboundedTotal { state: 0, gain: -1e-3 }
    );
}

#[test]
fn evaluation_and_td0_match_randomised_policy_values() {
    for seed in 0..10 {
        let fixture = Fixture::generate_dense_process(seed);
        let process = &fixture.process;
        let policy = fixture.build_uniform_policy();
        for objective in [Objective::Average, Objective::Discounted(0.9)] {
            let expected = fixture.compute_policy_values(&policy, objective);
            let plan =
                evaluate_policy(process, policy.clone(), objective, &Default::default()).unwrap();
            assert_values_close(&plan.values, &expected, 1e-9);

            let rule = UpdateRule::Td0(policy.clone());
            let mut learner = Learner::new(process, rule, objective, stream(seed, 1)).unwrap();
            learner.advance(300_000);
            assert_values_close(&learner.estimate_values(), &expected, 0.02);
        }
    }
}

fn check_control_rule(rule: &UpdateRule, objective: Objective, value_tolerance: f64) {
    for seed in 0..10 {
        let fixture = Fixture::generate_dense_process(seed);
        let expected = fixture.compute_optimal_values(objective);
        let mut learner =
            Learner::new(&fixture.process, rule.clone(), objective, stream(seed, 1)).unwrap();
        learner.advance(500_000);
        assert_values_close(&learner.estimate_values(), &expected, value_tolerance);
        let policy_values = fixture.compute_policy_values(&learner.build_policy(), objective);
        assert_values_close(&policy_values.to_vec(), &expected, 0.01);
    }
}

#[test]
fn sarsa_approaches_optimal_values() {
    check_control_rule(&UpdateRule::Sarsa, Objective::Discounted(0.9), 0.1);
}

#[test]
fn q_learning_approaches_optimal_values() {
    check_control_rule(&UpdateRule::QLearning, Objective::Discounted(0.9), 0.01);
}

#[test]
fn r_learning_approaches_optimal_gain() {
    check_control_rule(&UpdateRule::QLearning, Objective::Average, 0.02);
}
