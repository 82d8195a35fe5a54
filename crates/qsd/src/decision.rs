//! From a decision process and a method to a policy and its values.

mod options;
mod result;

use std::time::Instant;

pub use options::{AppliedMethod, DecisionMethod, DecisionOptions};
use qsd_core::{Stop, Wide};
use qsd_load::{DecisionModel, StateList, ValueKind};
use qsd_mdp::{LearningMetrics, LearningOptions, Objective, Plan, Policy};
pub use result::Decision;

use crate::accuracy::Accuracy;
use crate::context::Context;
use crate::diagnostic::{DecisionDiagnostic, Diagnostic};
use crate::error::Error;
use crate::outcome::Timings;
use crate::solvers::exact::get_memory_limit;

/// Evaluates a policy, finds an optimal one, or learns either.
///
/// # Errors
/// If an option is invalid or does not apply, if the total cost is unbounded, or if an exact
/// evaluation exceeds the available memory.
pub fn decide(model: DecisionModel, options: &DecisionOptions) -> Result<Decision, Error> {
    decide_with_context(model, options, &Context::default())
}

/// Runs [`decide`] within the limits of `context`.
///
/// # Errors
/// Those of [`decide`].
pub fn decide_with_context(
    model: DecisionModel,
    options: &DecisionOptions,
    context: &Context,
) -> Result<Decision, Error> {
    options.validate_values()?;
    let start_time = Instant::now();
    let mut diagnostics = diagnose_model(&model);
    let objective = match options.resolve_objective(&model)? {
        Some(objective) => objective,
        None => select_default_objective(&model, &mut diagnostics),
    };
    let policy = options.policy.as_ref().map(|policy| policy.resolve_policy(&model)).transpose()?;
    let method = options.to_applied_method();

    let memory_limit = get_memory_limit(model.process.get_state_count(), context);
    let exact_options =
        qsd_exact::Options { tolerance: options.tolerance, memory_limit, ..Default::default() };
    let mut plan = compute_exact_plan(&model, objective, policy, options.method, &exact_options)?;
    diagnose_exact_plan(&plan, &mut diagnostics);

    let mut learning = None;
    if let Some(method) = options.method.to_learning_method() {
        let learning_options = LearningOptions {
            max_transitions: options.transitions,
            seed: options.seed,
            evaluation: exact_options,
        };
        let result = context.run_with_callbacks(|callbacks| {
            let process = &model.process;
            qsd_mdp::run_learner(process, objective, method, &plan, &learning_options, callbacks)
        });
        let result = result.map_err(|error| convert_error(&model, error))?;
        diagnose_learning(&result.metrics, options, model.value_kind, &mut diagnostics);
        plan = result.plan;
        learning = Some(result.metrics);
    }
    if let Some(states) = list_states(&model, plan.iter_infinite_states()) {
        diagnostics
            .push(DecisionDiagnostic::InfiniteValues { value_kind: model.value_kind, states });
    }
    if model.value_kind == ValueKind::Reward {
        plan.negate_values();
        if let Some(metrics) = &mut learning {
            metrics.negate_values();
        }
    }

    let mut diagnostics: Vec<_> = diagnostics.into_iter().map(Diagnostic::Decision).collect();
    if plan.stop == Stop::Interrupted {
        diagnostics.push(Diagnostic::Interrupted);
    }
    let accuracy = classify_accuracy(&plan, learning.is_some());
    let solve_seconds = start_time.elapsed().as_secs_f64();
    let timings = Timings { read_seconds: model.read_seconds, solve_seconds };
    Ok(Decision { model, objective, method, plan, learning, accuracy, diagnostics, timings })
}

fn select_default_objective(
    model: &DecisionModel,
    diagnostics: &mut Vec<DecisionDiagnostic>,
) -> Objective {
    if (0..model.process.get_state_count()).any(|state| model.process.is_terminal(state)) {
        diagnostics.push(DecisionDiagnostic::TotalObjectiveAssumed);
        Objective::Total
    } else {
        Objective::Average
    }
}

/// Evaluates `policy` if there is one, and otherwise finds an optimal policy.
fn compute_exact_plan(
    model: &DecisionModel,
    objective: Objective,
    policy: Option<Policy>,
    method: DecisionMethod,
    options: &qsd_exact::Options,
) -> Result<Plan, Error> {
    let process = &model.process;
    let result = if let Some(policy) = policy {
        qsd_mdp::evaluate_policy(process, policy, objective, options)
    } else if method == DecisionMethod::ValueIteration {
        qsd_mdp::run_value_iteration(process, objective, options)
    } else {
        qsd_mdp::policy_iteration(process, objective, options)
    };
    result.map_err(|error| convert_error(model, error))
}

/// Restates `error` with the labels and the sign convention of `model`.
fn convert_error(model: &DecisionModel, error: qsd_mdp::Error) -> Error {
    match error {
        qsd_mdp::Error::UnboundedTotal { state, gain } => Error::UnboundedTotal {
            value_kind: model.value_kind,
            state: model.states.get(state).into_owned(),
            gain: model.value_kind.apply_sign(gain),
        },
        qsd_mdp::Error::Exact(error) => error.into(),
        other => Error::Decision(other),
    }
}

/// Returns the labels of `states`; `None` if there are none.
fn list_states(model: &DecisionModel, states: impl Iterator<Item = usize>) -> Option<StateList> {
    Some(StateList::new(states, |state| model.states.get(state)))
        .filter(|list| list.state_count > 0)
}

fn diagnose_model(model: &DecisionModel) -> Vec<DecisionDiagnostic> {
    let mut diagnostics = vec![DecisionDiagnostic::Process {
        state_count: model.process.get_state_count(),
        action_count: model.actions.len(),
    }];
    if let Some(states) = list_states(model, model.process.iter_absorbing_states()) {
        diagnostics.push(DecisionDiagnostic::StatesWithoutActions(states));
    }
    if !model.rescaled_choices.is_empty() {
        diagnostics.push(DecisionDiagnostic::RescaledChoices(model.rescaled_choices.clone()));
    }
    let misspelled_states = model.find_misspelled_states().into_iter();
    diagnostics.extend(misspelled_states.map(DecisionDiagnostic::MisspelledState));
    diagnostics
}

fn diagnose_exact_plan(plan: &Plan, diagnostics: &mut Vec<DecisionDiagnostic>) {
    if plan.iteration_count > 0 && plan.error_bound.is_none() {
        diagnostics.push(DecisionDiagnostic::PolicyIterationFallback);
    }
    if !plan.stop.is_success() {
        diagnostics.push(DecisionDiagnostic::OptimalityUnverified);
    }
}

fn diagnose_learning(
    metrics: &LearningMetrics,
    options: &DecisionOptions,
    value_kind: ValueKind,
    diagnostics: &mut Vec<DecisionDiagnostic>,
) {
    if options.method == DecisionMethod::Td0 && options.policy.is_none() {
        diagnostics.push(DecisionDiagnostic::OptimalPolicyAssumed);
    }
    if !metrics.is_policy_optimal() {
        diagnostics.push(match metrics.policy_loss {
            Some(relative_loss) => DecisionDiagnostic::SuboptimalPolicy { relative_loss },
            None => DecisionDiagnostic::UnboundedPolicy { value_kind },
        });
    }
    if !metrics.has_accurate_values() {
        diagnostics.push(match metrics.value_error {
            Some(relative_error) => DecisionDiagnostic::InaccurateValues { relative_error },
            None => DecisionDiagnostic::UnlearnableValues,
        });
    }
}

fn classify_accuracy(plan: &Plan, is_learned: bool) -> Accuracy {
    if is_learned {
        return Accuracy::Statistical { standard_error: None };
    }
    let Some(error_bound) = plan.error_bound else {
        return Accuracy::from_relative_error(
            plan.relative_error.filter(|_| plan.stop.is_success()),
        );
    };
    let finite_values = plan.values.iter().copied().filter(|value| value.is_finite());
    let min_value = finite_values.clone().fold(f64::MAX, f64::min);
    let max_value = finite_values.fold(f64::MIN, f64::max);
    Accuracy::Bounded {
        lower: Wide::from(min_value - error_bound),
        upper: Wide::from(max_value + error_bound),
    }
}
