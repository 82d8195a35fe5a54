//! Exact evaluation of a given policy.

use qsd_core::Wide;
use qsd_exact::Options;

use crate::error::Error;
use crate::objective::Objective;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::policy_values::PolicyValues;
use crate::process::DecisionProcess;
use crate::tracked_value::TrackedValue;

/// Returns `policy` with its exact values under `objective`.
///
/// # Errors
/// [`Error::UnboundedTotal`] if a total cost decreases without bound from some state, or increases
/// without bound from every state that has a choice; [`Error::InvalidDiscount`]; or
/// [`Error::Exact`] if a linear solve fails within the limits of `options`.
pub fn evaluate_policy(
    process: &DecisionProcess,
    policy: Policy,
    objective: Objective,
    options: &Options,
) -> Result<Plan, Error> {
    let values = PolicyValues::from_policy(process, &policy, objective, options)?;
    build_plan(process, policy, &values, objective)
}

/// Converts the terms of `policy_values` to the values and bias of `objective`.
pub(crate) fn build_plan(
    process: &DecisionProcess,
    policy: Policy,
    policy_values: &PolicyValues,
    objective: Objective,
) -> Result<Plan, Error> {
    let terms = &policy_values.terms;
    let totals;
    let values = if objective == Objective::Total {
        check_total_is_bounded(process, &terms[0].values)?;
        totals = compute_totals(&terms[0].values, &terms[1].values);
        &totals
    } else {
        &terms[0].values
    };
    let bias = (objective == Objective::Average)
        .then(|| terms[1].values.iter().map(|bias| bias.value.to_f64()).collect());
    let relative_error = policy_values.relative_error * compute_max_cancellation(values);
    let plan = Plan::from_wide_values(
        process,
        policy,
        values.iter().map(|tracked| tracked.value).collect(),
    );
    Ok(Plan { bias, relative_error: Some(relative_error), evaluation_count: 1, ..plan })
}

/// Returns the total cost of each state: its bias if its gain is zero, and otherwise infinity.
fn compute_totals(gains: &[TrackedValue], biases: &[TrackedValue]) -> Vec<TrackedValue> {
    let select_total = |(gain, &bias): (&TrackedValue, &TrackedValue)| {
        if gain.value.is_zero() { bias } else { Wide::INFINITY.into() }
    };
    gains.iter().zip(biases).map(select_total).collect()
}

/// Returns the largest factor by which cancellation amplifies the error of a nonzero, finite value.
fn compute_max_cancellation(values: &[TrackedValue]) -> f64 {
    values
        .iter()
        .filter(|tracked| !tracked.value.is_zero() && tracked.value != Wide::INFINITY)
        .map(|tracked| (tracked.magnitude / tracked.value.abs()).to_f64())
        .fold(1.0, f64::max)
}

fn check_total_is_bounded(process: &DecisionProcess, gains: &[TrackedValue]) -> Result<(), Error> {
    let get_gain = |state: usize| gains[state].value;
    let min_gain_state = process
        .iter_decision_states()
        .reduce(|best, state| if get_gain(state) < get_gain(best) { state } else { best });
    // The minimum gain is nonzero exactly if one gain is negative or all are positive.
    match min_gain_state {
        Some(state) if !get_gain(state).is_zero() => {
            Err(Error::UnboundedTotal { state, gain: get_gain(state).to_f64() })
        }
        _ => Ok(()),
    }
}
