//! The first phase of the oscillation scan, which uses kernel steps and no solves.

use qsd_core::Wide;

use super::filter::{COARSE_FILTER, MAX_SLOW_DECAY};
use super::state::ScanState;
use crate::analysis::evolution::operators::ChainOperators;
use crate::analysis::evolution::stepping::estimate_step_seconds;
use crate::analysis::vectors::{compute_l1_norm, compute_l1_residual};
use crate::cost_model::F64_STEP_SPEEDUP;
use crate::error::Error;

/// The smallest number of kernel steps that are made at a time.
pub(super) const MIN_KERNEL_STEPS: f64 = 64.0;
/// Between two tests, the number of steps grows by the current number divided by this.
const STEP_GROWTH_DIVISOR: f64 = 4.0;
/// The vector is normalized after this many steps, so that fast absorption cannot underflow it.
const NORMALIZATION_INTERVAL: usize = 64;
/// The highest power of `M` in the difference filter. Higher powers are dominated by rounding.
const MAX_DIFFERENCE_ORDER: usize = 4;
/// The relative change of an eigenvector in one kernel step, apart from its norm, is below this.
const STEP_ROUNDING_ERROR: f64 = 16.0 * f64::EPSILON;

/// Tries to clear `requested_scale` by kernel steps alone, before `time` and within `max_seconds`.
/// Returns whether it succeeded.
pub(super) fn clear_scale_by_kernel_steps(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    time: Wide,
    requested_scale: Wide,
    max_seconds: f64,
) -> Result<bool, Error> {
    let deadline = operators.budget.get_used_seconds() + max_seconds;
    let scale_in_steps = requested_scale * operators.get_stepper().get_step_rate();
    let max_step_count = operators.compute_mean_step_count(time).to_f64();
    while bound_amplitude(operators, &state.vector, scale_in_steps) > COARSE_FILTER.tolerance {
        let completed_count = operators.compute_mean_step_count(state.elapsed_time).to_f64();
        let step_count = (completed_count / STEP_GROWTH_DIVISOR).max(MIN_KERNEL_STEPS);
        if completed_count + step_count > max_step_count
            || operators.budget.get_used_seconds() > deadline
        {
            return Ok(false);
        }
        apply_kernel_steps(operators, state, step_count as usize)?;
    }
    state.record_cleared_scale(requested_scale);
    Ok(true)
}

/// Advances the vector of `state` by `step_count` kernel steps in `f64`.
pub(super) fn apply_kernel_steps(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    step_count: usize,
) -> Result<(), Error> {
    let seconds = step_count as f64 * estimate_step_seconds(operators.chain) / F64_STEP_SPEEDUP;
    operators.budget.consume_seconds(seconds)?;
    let stepper = operators.get_stepper();
    let mut masses: Vec<f64> = state.vector.iter().map(|mass| mass.to_f64()).collect();
    operators.clear_absorbing_states(&mut masses);
    let mut scratch_buffer = Vec::new();
    for step in 0..step_count {
        if step % NORMALIZATION_INTERVAL == 0 {
            let survival = operators.sum_surviving_mass(&masses).max(f64::MIN_POSITIVE);
            for mass in &mut masses {
                *mass /= survival;
            }
        }
        stepper.apply_step(&mut masses, &mut scratch_buffer);
        operators.clear_absorbing_states(&mut masses);
    }
    state.vector = masses.into_iter().map(Wide::from).collect();
    state.elapsed_time += Wide::from(step_count as f64) / stepper.get_step_rate().into();
    Ok(())
}

/// Returns a bound on the relative amplitude of the modes of `vector` that change within
/// `scale_in_steps` steps. It is the smallest of the bounds from its finite differences in time.
fn bound_amplitude(operators: &ChainOperators, vector: &[Wide], scale_in_steps: Wide) -> f64 {
    let norm = compute_l1_norm(vector);
    let mut difference = vector.to_vec();
    let mut scratch_buffer = Vec::new();
    let mut amplitude = f64::INFINITY;
    for order in 0..MAX_DIFFERENCE_ORDER {
        let mut image = difference.clone();
        operators.get_stepper().apply_step(&mut image, &mut scratch_buffer);
        operators.clear_absorbing_states(&mut image);
        let mut weight = Wide::ONE;
        if order == 0 {
            let survival =
                operators.sum_surviving_mass(&image) / operators.sum_surviving_mass(vector);
            if compute_l1_residual(&image, vector, survival) <= norm * STEP_ROUNDING_ERROR {
                return 0.0;
            }
            // The first difference also removes the vector's own decay, if that is slow.
            if ((Wide::ONE - survival) * scale_in_steps).to_f64() < MAX_SLOW_DECAY {
                weight = survival;
            }
        }
        for (value, image_value) in difference.iter_mut().zip(image) {
            *value = (*value * weight - image_value) * scale_in_steps;
        }
        amplitude = amplitude.min((compute_l1_norm(&difference) / norm).to_f64());
    }
    amplitude
}
