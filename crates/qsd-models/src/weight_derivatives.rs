//! The derivatives of the built-in models' weights, and the steps of finite differences.
//!
//! Each function returns the derivative of every transition weight of a chain, and then of every
//! exit. The chain is the model's own, in which any states may have been made absorbing.

use qsd_core::Chain;

use crate::contact::ContactRates;
use crate::population::{Population, Singularity};
use crate::states::States;

/// The relative step of a finite difference for which the model suggests none.
const DEFAULT_RELATIVE_STEP: f64 = 0.01;
/// A parameter that is an integer of at least this size is taken to be a count, with steps of 1.
const MIN_COUNT: f64 = 2.0;
/// The step of a count is at most this fraction of it.
const MAX_RELATIVE_STEP: f64 = 0.25;

/// Applies `differentiate` to the source, the target (`None` for an exit) and the weight of each
/// nonzero entry of `chain`. Fails if `parameter` is 0, where `chain` lacks the entries that it
/// scales.
fn differentiate_entries(
    chain: &Chain,
    parameter: f64,
    differentiate: impl Fn(usize, Option<usize>, f64) -> f64,
) -> Result<Vec<f64>, Singularity> {
    if parameter == 0.0 {
        return Err(Singularity::DisabledTransition);
    }
    let transitions = chain
        .get_transitions()
        .iter_entries()
        .map(|(source, target, weight)| (source, Some(target), weight));
    let exits = chain.get_exits().iter().enumerate().map(|(source, &exit)| (source, None, exit));
    let differentiate_entry = |(source, target, weight)| {
        if weight == 0.0 { 0.0 } else { differentiate(source, target, weight) }
    };
    Ok(transitions.chain(exits).map(differentiate_entry).collect())
}

/// An arrival in the queue and an infection are the transitions to a higher index.
fn is_increase(source: usize, target: Option<usize>) -> bool {
    target.is_some_and(|target| target > source)
}

/// Differentiates the [`loopy`](crate::loopy) `chain` by `epsilon`.
///
/// # Errors
/// If `epsilon` is 0.
pub fn differentiate_loopy(chain: &Chain, epsilon: f64) -> Result<Vec<f64>, Singularity> {
    differentiate_entries(
        chain,
        epsilon,
        |_, target, _| if target.is_none() { 1.0 } else { -1.0 / 3.0 },
    )
}

/// Differentiates the [`queue`](crate::queue) `chain` by a `scale` to which its `loads` are
/// proportional.
///
/// # Errors
/// If `scale` is 0.
pub fn differentiate_queue(
    chain: &Chain,
    loads: &[f64],
    scale: f64,
) -> Result<Vec<f64>, Singularity> {
    differentiate_entries(chain, scale, |source, target, _| {
        let load = loads.get(source).copied().unwrap_or(0.0);
        let slope = load / scale / (1.0 + load).powi(2);
        if is_increase(source, target) { slope } else { -slope }
    })
}

/// Differentiates the `chain` of a contact process by its infection rate.
///
/// # Errors
/// If that rate is 0.
pub fn differentiate_by_infection(
    chain: &Chain,
    rates: ContactRates,
) -> Result<Vec<f64>, Singularity> {
    differentiate_entries(chain, rates.infection, |source, target, weight| {
        if is_increase(source, target) { weight / rates.infection } else { 0.0 }
    })
}

/// Differentiates the `chain` of a contact process by its recovery rate.
///
/// # Errors
/// If that rate is 0.
pub fn differentiate_by_recovery(
    chain: &Chain,
    rates: ContactRates,
) -> Result<Vec<f64>, Singularity> {
    differentiate_entries(chain, rates.recovery, |source, target, weight| {
        if is_increase(source, target) { 0.0 } else { weight / rates.recovery }
    })
}

/// Returns the step of a finite difference at `value`, given the model's `suggested_step` or 0.
pub fn select_difference_step(value: f64, suggested_step: f64) -> f64 {
    let is_count = value.fract() == 0.0 && value.abs() >= MIN_COUNT;
    if is_count && (suggested_step == 0.0 || suggested_step >= 1.0) {
        suggested_step.min(MAX_RELATIVE_STEP * value.abs()).round().max(1.0)
    } else if suggested_step > 0.0 {
        // A threshold changes only in whole units, so a smaller step would give zero or a jump.
        suggested_step
    } else {
        DEFAULT_RELATIVE_STEP * if value == 0.0 { 1.0 } else { value.abs() }
    }
}

impl Population {
    /// If the parameter at `index` changes a condition or the enumerated `states`, returns the step
    /// of the finite difference that must replace its derivative.
    ///
    /// # Panics
    /// Panics if `index` is not below the number of parameters.
    pub fn find_difference_step(&self, index: usize, states: &States) -> Option<f64> {
        let (_, value) = self.iter_parameters().nth(index).expect("`index` is that of a parameter");
        let steps = self.find_structural_steps(index);
        if let Some(step) = steps.structure {
            return Some(select_difference_step(value, step));
        }
        // A start that fixes a conserved total selects which states are reachable.
        let step = select_difference_step(value, steps.start?);
        let mut models = [value - step, value + step]
            .into_iter()
            .filter_map(|value| self.with_parameter(index, value).ok());
        models.any(|model| states.find_by_values(model.get_start_state()).is_none()).then_some(step)
    }
}
