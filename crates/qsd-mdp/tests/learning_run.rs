//! Complete learning runs and forbidden choices, on a process with a closed-form solution.

use std::sync::atomic::{AtomicBool, Ordering};

use qsd_core::{RunCallbacks, Stop};
use qsd_mdp::{
    Choice, ChoiceTransition, DecisionProcess, Error, LearningMethod, LearningOptions,
    LearningResult, Objective, policy_iteration, run_learner, run_value_iteration,
};

const OBJECTIVE: Objective = Objective::Discounted(0.5);
/// The optimal value of state 0, whose only allowed action is a self-loop with cost 3.
const OPTIMAL_VALUE: f64 = 6.0;
const BUDGET: u64 = 10_000;

/// Returns a process in which the cheaper action of state 0 leads through state 1 to state 2, where
/// the cost is infinite. The self-loop of state 0 has the given cost and probability.
fn build_process(loop_cost: f64, loop_probability: f64) -> Result<DecisionProcess, Error> {
    let choices = [
        Choice { state: 0, action: 0, cost: 1.0 },
        Choice { state: 1, action: 0, cost: 1.0 },
        Choice { state: 2, action: 0, cost: f64::INFINITY },
        Choice { state: 0, action: 1, cost: loop_cost },
    ];
    let transitions = [
        ChoiceTransition { choice: 0, next_state: 1, probability: 1.0 },
        ChoiceTransition { choice: 1, next_state: 2, probability: 1.0 },
        ChoiceTransition { choice: 2, next_state: 0, probability: 1.0 },
        ChoiceTransition { choice: 3, next_state: 0, probability: loop_probability },
        ChoiceTransition { choice: 3, next_state: 2, probability: 0.0 },
    ];
    DecisionProcess::with_forbidden_choices(3, &choices, &transitions)
}

fn run_method(
    method: LearningMethod,
    objective: Objective,
    callbacks: RunCallbacks,
) -> Result<LearningResult, Error> {
    let process = build_process(3.0, 1.0)?;
    let reference = policy_iteration(&process, objective, &Default::default())?;
    let options = LearningOptions { max_transitions: Some(BUDGET), ..Default::default() };
    run_learner(&process, objective, method, &reference, &options, callbacks)
}

#[track_caller]
fn assert_optimal_values(values: &[f64]) {
    assert!((values[0] / OPTIMAL_VALUE - 1.0).abs() < 1e-5, "got {values:?}");
    assert_eq!(values[1..], [f64::INFINITY; 2]);
}

#[test]
fn planners_avoid_forbidden_states() {
    let process = build_process(3.0, 1.0).unwrap();
    assert_eq!(process.get_actions(0), [1]);
    assert!(process.is_forbidden(1));
    assert!(!process.is_terminal(1));
    for run_planner in [policy_iteration, run_value_iteration] {
        let plan = run_planner(&process, OBJECTIVE, &Default::default()).unwrap();
        assert_optimal_values(&plan.values);
    }
}

#[test]
fn constructor_rejects_process_without_allowed_choices() {
    assert_eq!(build_process(f64::INFINITY, 1.0), Err(Error::AllChoicesForbidden));
}

#[test]
fn constructor_errors_count_forbidden_choices_in_indices() {
    assert_eq!(build_process(3.0, 0.5), Err(Error::InvalidProbabilitySum { choice: 3, sum: 0.5 }));
}

#[test]
fn learners_match_exact_values_and_keep_forbidden_states_infinite() {
    for method in [LearningMethod::Td0, LearningMethod::Sarsa, LearningMethod::QLearning] {
        let result = run_method(method, OBJECTIVE, RunCallbacks::default()).unwrap();
        assert_eq!(result.plan.stop, Stop::BudgetExhausted);
        assert_eq!(result.metrics.get_final_point().transition_count, BUDGET);
        assert!(result.metrics.is_policy_optimal());
        assert_optimal_values(&result.plan.values);
        assert_optimal_values(&result.metrics.exact_values);
        assert_optimal_values(&result.metrics.policy_values.unwrap());
    }
}

#[test]
fn cancellation_interrupts_learner() {
    let is_cancelled = AtomicBool::new(false);
    let callbacks = RunCallbacks {
        report_progress: &|fraction| is_cancelled.store(fraction >= 0.1, Ordering::Relaxed),
        is_cancelled: &|| is_cancelled.load(Ordering::Relaxed),
    };
    let result = run_method(LearningMethod::QLearning, OBJECTIVE, callbacks).unwrap();
    assert_eq!(result.plan.stop, Stop::Interrupted);
    assert_eq!(result.metrics.get_final_point().transition_count, BUDGET / 10);
}

#[test]
fn run_learner_rejects_inapplicable_objectives() {
    let get_error =
        |method, objective| run_method(method, objective, Default::default()).unwrap_err();
    assert_eq!(
        get_error(LearningMethod::Sarsa, Objective::Average),
        Error::AverageObjectiveUnsupported
    );
    assert_eq!(get_error(LearningMethod::RLearning, OBJECTIVE), Error::AverageObjectiveRequired);
    assert_eq!(
        get_error(LearningMethod::RLearning, Objective::Average),
        Error::StateDependentAverage
    );
}
