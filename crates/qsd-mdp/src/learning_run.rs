//! Runs a learner to its budget, and measures it against an exact plan.

use qsd_core::{RunCallbacks, Stop, stream};

use crate::error::Error;
use crate::evaluation::evaluate_policy;
use crate::learner::{Learner, UpdateRule};
use crate::objective::Objective;
use crate::plan::{Plan, negate_slice};
use crate::process::DecisionProcess;

/// The default budget is this many transitions for each choice, clamped to the two limits below.
const DEFAULT_TRANSITIONS_PER_CHOICE: u64 = 20_000;
const MIN_DEFAULT_TRANSITIONS: u64 = 5_000_000;
const MAX_DEFAULT_TRANSITIONS: u64 = 100_000_000;
/// The learning curve has this many points for each factor of 10 in the transition count.
const POINTS_PER_DECADE: f64 = 8.0;
/// The most transitions between two calls of the callbacks.
const CALLBACK_INTERVAL: u64 = 500_000;
/// A learner has not converged if its values, or those of its policy, have a larger relative error.
const MAX_RELATIVE_ERROR: f64 = 0.1;
/// Exact values with a smaller relative difference are equal.
const EQUALITY_TOLERANCE: f64 = 1e-9;

/// The algorithm of [`run_learner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LearningMethod {
    /// Learns the values of the reference plan's policy, for any objective.
    Td0,
    /// Learns a policy on-policy, for the discounted or total cost.
    Sarsa,
    /// Learns a policy off-policy, for the discounted or total cost.
    QLearning,
    /// Learns a policy off-policy, for the average cost.
    RLearning,
}

/// The settings of [`run_learner`].
#[derive(Clone, Debug)]
pub struct LearningOptions {
    /// The number of transitions to simulate. The default is 2e4 for each choice, from 5e6 to 1e8.
    pub max_transitions: Option<u64>,
    /// The seed of the random stream.
    pub seed: u64,
    /// The settings for the exact evaluation of the learned policy.
    pub evaluation: qsd_exact::Options,
}

impl Default for LearningOptions {
    fn default() -> LearningOptions {
        LearningOptions {
            max_transitions: None,
            seed: qsd_core::DEFAULT_SEED,
            evaluation: Default::default(),
        }
    }
}

/// One point of a learning curve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The number of transitions simulated so far.
    pub transition_count: u64,
    /// The largest error of any state's value, relative to that value or, if larger, the median
    /// one.
    pub relative_error: f64,
    /// The fraction of the states in which the learned policy equals the reference policy.
    pub policy_agreement: f64,
}

/// The comparison of a learner with the reference plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LearningMetrics {
    /// The values of the reference plan.
    pub exact_values: Vec<f64>,
    /// The exact values of the learned policy; `None` if its total cost is unbounded.
    pub policy_values: Option<Vec<f64>>,
    /// The relative error of `policy_values`; `None` if that is infinite.
    pub policy_loss: Option<f64>,
    /// The relative error of the learned values; `None` if a learned or exact value is not finite
    /// in a state that has actions.
    pub value_error: Option<f64>,
    /// The learning curve, which has at least one point.
    pub curve: Vec<CurvePoint>,
}

impl LearningMetrics {
    /// Returns the point of the learning curve at the end of the run.
    pub fn get_final_point(&self) -> CurvePoint {
        *self.curve.last().expect("a learning curve has at least one point")
    }

    /// Returns whether the learned policy has the same values as the reference policy.
    pub fn is_policy_optimal(&self) -> bool {
        self.policy_loss.is_some_and(|loss| loss < EQUALITY_TOLERANCE)
    }

    /// Returns whether the learned values are finite, with a relative error of at most 10%.
    pub fn has_accurate_values(&self) -> bool {
        self.value_error.is_some_and(|error| error <= MAX_RELATIVE_ERROR)
    }

    /// Negates the exact values and the policy's values, which converts costs to rewards.
    pub fn negate_values(&mut self) {
        negate_slice(&mut self.exact_values);
        if let Some(values) = &mut self.policy_values {
            negate_slice(values);
        }
    }
}

/// The result of [`run_learner`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LearningResult {
    /// The learned policy and the learned values.
    pub plan: Plan,
    /// Their comparison with the reference plan.
    pub metrics: LearningMetrics,
}

/// Runs `method` on `process`, and compares the result with the exact plan `reference`.
///
/// The plan's stop reason is [`Stop::Interrupted`] after cancellation, [`Stop::BudgetExhausted`] if
/// both the learned values and the learned policy are within 10% of a converged `reference`, and
/// otherwise [`Stop::NotConverged`].
///
/// ```
/// use qsd_mdp::{Choice, DecisionProcess, LearningMethod, LearningOptions, Objective};
///
/// let choices = [Choice { state: 0, action: 0, cost: 1.0 }, Choice { state: 0, action: 1, cost: 3.0 }];
/// let process = DecisionProcess::new(2, &choices, [(0, 0, 0.75), (0, 1, 0.25), (1, 1, 1.0)].into_iter())?;
/// let reference = qsd_mdp::policy_iteration(&process, Objective::Total, &Default::default())?;
/// let options = LearningOptions { max_transitions: Some(100_000), ..Default::default() };
/// let method = LearningMethod::QLearning;
/// let result =
///     qsd_mdp::run_learner(&process, Objective::Total, method, &reference, &options, Default::default())?;
/// assert!(result.metrics.is_policy_optimal());
/// # Ok::<(), qsd_mdp::Error>(())
/// ```
///
/// # Errors
/// [`Error::AverageObjectiveUnsupported`], [`Error::AverageObjectiveRequired`] or
/// [`Error::StateDependentAverage`] if `method` does not apply; [`Error::InvalidDiscount`]; or
/// [`Error::Exact`] if the evaluation of the learned policy fails.
pub fn run_learner(
    process: &DecisionProcess,
    objective: Objective,
    method: LearningMethod,
    reference: &Plan,
    options: &LearningOptions,
    callbacks: RunCallbacks,
) -> Result<LearningResult, Error> {
    let rule = select_update_rule(process, objective, method, reference)?;
    let budget = options.max_transitions.unwrap_or_else(|| compute_default_budget(process));
    let mut learner = Learner::new(process, rule, objective, stream(options.seed, 0))?;
    let curve = record_learning_curve(&mut learner, process, reference, budget, callbacks);

    let policy = learner.build_policy();
    let values = learner.estimate_values();
    let policy_values =
        match evaluate_policy(process, policy.clone(), objective, &options.evaluation) {
            Err(Error::UnboundedTotal { .. }) => None,
            result => Some(result?.values),
        };
    let policy_loss = (policy_values.as_ref())
        .map(|policy_values| compute_relative_error(policy_values, &reference.values))
        .filter(|loss| loss.is_finite());
    let has_finite_values = process
        .iter_decision_states()
        .all(|state| values[state].is_finite() && reference.values[state].is_finite());
    let metrics = LearningMetrics {
        exact_values: reference.values.clone(),
        policy_values,
        policy_loss,
        value_error: has_finite_values.then(|| compute_relative_error(&values, &reference.values)),
        curve,
    };

    let is_accurate =
        metrics.has_accurate_values() && policy_loss.is_some_and(|loss| loss <= MAX_RELATIVE_ERROR);
    let stop = if learner.get_transition_count() < budget {
        Stop::Interrupted
    } else if is_accurate && reference.stop.is_success() {
        Stop::BudgetExhausted
    } else {
        Stop::NotConverged
    };
    let plan = Plan { stop, ..Plan::from_values(process, policy, &values) };
    Ok(LearningResult { plan, metrics })
}

fn compute_default_budget(process: &DecisionProcess) -> u64 {
    (DEFAULT_TRANSITIONS_PER_CHOICE * process.get_choice_count() as u64)
        .clamp(MIN_DEFAULT_TRANSITIONS, MAX_DEFAULT_TRANSITIONS)
}

fn select_update_rule(
    process: &DecisionProcess,
    objective: Objective,
    method: LearningMethod,
    reference: &Plan,
) -> Result<UpdateRule, Error> {
    let is_average = objective == Objective::Average;
    match method {
        LearningMethod::Sarsa | LearningMethod::QLearning if is_average => {
            Err(Error::AverageObjectiveUnsupported)
        }
        LearningMethod::RLearning if !is_average => Err(Error::AverageObjectiveRequired),
        _ if is_average && !has_constant_gain(process, &reference.values) => {
            Err(Error::StateDependentAverage)
        }
        LearningMethod::Td0 => Ok(UpdateRule::Td0(reference.policy.clone())),
        LearningMethod::Sarsa => Ok(UpdateRule::Sarsa),
        LearningMethod::QLearning | LearningMethod::RLearning => Ok(UpdateRule::QLearning),
    }
}

/// Returns whether every state has actions and the same entry of `gains`.
fn has_constant_gain(process: &DecisionProcess, gains: &[f64]) -> bool {
    (0..gains.len()).all(|state| process.has_actions(state))
        && compute_relative_error(&vec![gains[0]; gains.len()], gains) < EQUALITY_TOLERANCE
}

/// Advances `learner` until `budget` or cancellation, and returns log-spaced measurements.
fn record_learning_curve(
    learner: &mut Learner,
    process: &DecisionProcess,
    reference: &Plan,
    budget: u64,
    callbacks: RunCallbacks,
) -> Vec<CurvePoint> {
    let is_running = |learner: &Learner, transition_limit: u64| {
        learner.get_transition_count() < transition_limit && !(callbacks.is_cancelled)()
    };
    let mut curve = Vec::new();
    while curve.is_empty() || is_running(learner, budget) {
        let log10_transitions = 1.0 + curve.len() as f64 / POINTS_PER_DECADE;
        let transition_limit = (10f64.powf(log10_transitions).round() as u64).min(budget);
        while is_running(learner, transition_limit) {
            let next_callback = learner.get_transition_count() + CALLBACK_INTERVAL;
            learner.advance(transition_limit.min(next_callback));
            (callbacks.report_progress)(learner.get_transition_count() as f64 / budget as f64);
        }
        curve.push(measure_learner(learner, process, reference));
    }
    curve
}

fn measure_learner(learner: &Learner, process: &DecisionProcess, reference: &Plan) -> CurvePoint {
    let policy = learner.build_policy();
    let state_count = process.get_state_count();
    let has_same_actions = |&state: &usize| {
        policy.actions(process, state).eq(reference.policy.actions(process, state))
    };
    let agreement_count = (0..state_count).filter(has_same_actions).count();
    CurvePoint {
        transition_count: learner.get_transition_count(),
        relative_error: compute_relative_error(&learner.estimate_values(), &reference.values),
        policy_agreement: agreement_count as f64 / state_count as f64,
    }
}

/// Returns the largest error at a finite `expected` value, relative to that value or, if larger,
/// the median nonzero one. A single large penalty therefore masks no other state's error.
fn compute_relative_error(actual: &[f64], expected: &[f64]) -> f64 {
    let mut magnitudes: Vec<f64> =
        expected.iter().map(|value| value.abs()).filter(|value| value.is_normal()).collect();
    magnitudes.sort_unstable_by(f64::total_cmp);
    let median = magnitudes.get(magnitudes.len().saturating_sub(1) / 2).copied().unwrap_or(1.0);
    let pairs = actual.iter().zip(expected).filter(|(_, expected)| expected.is_finite());
    pairs
        .map(|(actual, expected)| (actual - expected).abs() / expected.abs().max(median))
        .fold(0.0, f64::max)
}
