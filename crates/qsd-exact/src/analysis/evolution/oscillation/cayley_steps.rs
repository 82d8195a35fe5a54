//! The second phase of the oscillation scan: Cayley steps at one scale, and the test of that scale.

use qsd_core::Wide;

use super::filter::{COARSE_FILTER, FINE_FILTER, Filter, MAX_SLOW_DECAY};
use super::state::{ClearedScale, PendingScale, ScanState};
use crate::analysis::evolution::operators::ChainOperators;
use crate::analysis::time::get_time_resolution;
use crate::analysis::vectors::{compute_l1_norm, compute_l1_residual};
use crate::error::Error;

/// A vector that the resolvent changes by less than this, apart from its norm, is an eigenvector.
const EIGENVECTOR_TOLERANCE: f64 = 1e-12;
/// A vector whose sum is at most this fraction of its norm has too much cancellation to define a
/// lifetime.
const MIN_NET_MASS_FRACTION: f64 = 0.5;
/// Smoothing stops at a vector that the resolvent changes by more than this.
const MAX_SMOOTHED_RESIDUAL: f64 = 0.03;
/// A replacement scale is chosen to leave this fraction of the largest pending amplitude.
const RETRY_AMPLITUDE_FRACTION: f64 = 0.1;
/// The ratio of consecutive scales while the frequencies decrease only gradually.
const GRADUAL_SCALE_RATIO: f64 = 2.0;

/// The part of the scan's state that is restored if a scale proves far too large.
struct Checkpoint {
    vector: Vec<Wide>,
    elapsed_time: Wide,
}

/// Returns the time that one Cayley step at `scale` covers.
pub(super) fn compute_cayley_duration(operators: &ChainOperators, scale: Wide) -> Wide {
    scale * 2.0 + get_time_resolution(operators.chain.get_time())
}

/// Makes `step_count` Cayley steps at `scale`, tests the scale, and selects the next one. Reverts
/// the steps if the scale is far too large.
pub(super) fn attempt_scale(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    scale: Wide,
    step_count: usize,
) -> Result<(), Error> {
    let filter = state.get_filter();
    let step_duration = operators.get_stepper().get_step_duration();
    let min_scale = state.get_latest_scale().unwrap_or(step_duration) * GRADUAL_SCALE_RATIO;
    let is_first_test = state.pending_scale.is_none();
    let checkpoint = (is_first_test && scale > min_scale)
        .then(|| Checkpoint { vector: state.vector.clone(), elapsed_time: state.elapsed_time });
    apply_cayley_steps(operators, state, scale, step_count)?;
    test_scale(operators, state, scale, step_count)?;

    let Some(pending) = &state.pending_scale else {
        let scale_ratio = if is_first_test { filter.max_scale_ratio } else { GRADUAL_SCALE_RATIO };
        state.next_scale = scale * scale_ratio;
        return Ok(());
    };
    if let Some(checkpoint) = checkpoint
        && pending.amplitude > filter.max_pending_amplitude
    {
        let target_amplitude = RETRY_AMPLITUDE_FRACTION * filter.max_pending_amplitude;
        let reduction = (target_amplitude / pending.amplitude).powf(1.0 / filter.order as f64);
        state.next_scale = (scale * reduction).max(min_scale);
        state.vector = checkpoint.vector;
        state.elapsed_time = checkpoint.elapsed_time;
        state.pending_scale = None;
    }
    Ok(())
}

fn apply_cayley_steps(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    scale: Wide,
    step_count: usize,
) -> Result<(), Error> {
    let step_duration = compute_cayley_duration(operators, scale);
    // The step is `(1 + w) R − w I`, and in discrete time `w = 1 + 1/γ` preserves the unit circle.
    let identity_weight = step_duration / scale - Wide::ONE;
    let image_weight = (Wide::ONE + identity_weight) * 0.5;
    for _ in 0..step_count {
        let image = operators.apply_doubled_resolvent(&state.vector, scale)?;
        for (value, image_value) in state.vector.iter_mut().zip(image) {
            *value = image_value * image_weight - *value * identity_weight;
        }
        operators.clear_absorbing_states(&mut state.vector);
    }
    state.elapsed_time += step_duration * step_count as f64;
    Ok(())
}

/// Records `scale` as cleared or as pending, after `step_count` more Cayley steps.
fn test_scale(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    scale: Wide,
    step_count: usize,
) -> Result<(), Error> {
    let filter = state.get_filter();
    let norm = compute_l1_norm(&state.vector);
    let mut filtered = state.vector.clone();
    apply_high_pass(operators, &mut filtered, scale)?;
    if update_lifetime(state, &filtered, scale) == VectorKind::Eigenvector {
        state.record_cleared_scale(Wide::INFINITY);
        state.pending_scale = None;
        return Ok(());
    }
    for _ in 1..filter.order {
        apply_high_pass(operators, &mut filtered, scale)?;
    }
    let filtered_norm = if filter.is_integrating {
        let mut integrated = operators.apply_doubled_resolvent(&filtered, scale)?;
        operators.clear_absorbing_states(&mut integrated);
        compute_l1_norm(&integrated) * 0.5
    } else {
        compute_l1_norm(&filtered)
    };

    let previous = state.pending_scale.take();
    if filtered_norm <= norm * filter.tolerance {
        // Larger scales would not damp this residue, while the rest of the vector decays.
        for (value, residue) in state.vector.iter_mut().zip(filtered) {
            *value = *value - residue;
        }
        state.record_cleared_scale(scale);
        if state.uses_coarse_filter {
            record_implied_scales(operators, state, scale)?;
        }
        return Ok(());
    }
    let amplitude = (filtered_norm / norm).to_f64();
    state.pending_scale = Some(PendingScale {
        scale,
        amplitude,
        remaining_steps: predict_remaining_steps(filter, previous.as_ref(), amplitude, step_count),
        step_count: step_count + previous.map_or(0, |previous| previous.step_count),
        filtered,
    });
    Ok(())
}

/// Multiplies `vector` by `I − R` at `scale`.
fn apply_high_pass(
    operators: &mut ChainOperators,
    vector: &mut [Wide],
    scale: Wide,
) -> Result<(), Error> {
    let image = operators.apply_doubled_resolvent(vector, scale)?;
    for (value, image_value) in vector.iter_mut().zip(image) {
        *value = *value - image_value * 0.5;
    }
    operators.clear_absorbing_states(vector);
    Ok(())
}

/// Returns the number of Cayley steps that would reduce `amplitude` to the tolerance of `filter`,
/// at the rate of the `step_count` steps since the `previous` test.
fn predict_remaining_steps(
    filter: Filter,
    previous: Option<&PendingScale>,
    amplitude: f64,
    step_count: usize,
) -> f64 {
    let min_step_count = filter.order as f64 / 2.0;
    let Some(previous) = previous else {
        return min_step_count;
    };
    let decay_per_step = (previous.amplitude / amplitude).ln().max(0.0) / step_count as f64;
    ((amplitude / filter.tolerance).ln() / decay_per_step).max(min_step_count)
}

#[derive(PartialEq)]
enum VectorKind {
    /// The vector is zero or has a single mode, so every scale is cleared.
    Eigenvector,
    Mixture,
}

/// Estimates the lifetime of the vector of `state` from `difference`, its product with `I − R` at
/// `scale`, and classifies the vector.
fn update_lifetime(state: &mut ScanState, difference: &[Wide], scale: Wide) -> VectorKind {
    let norm = compute_l1_norm(&state.vector);
    let net_mass: Wide = state.vector.iter().copied().sum();
    if norm.is_zero() {
        return VectorKind::Eigenvector;
    }
    if net_mass.abs() <= norm * MIN_NET_MASS_FRACTION {
        return VectorKind::Mixture;
    }
    let absorbed_fraction = difference.iter().copied().sum::<Wide>() / net_mass;
    let is_resolved = (EIGENVECTOR_TOLERANCE..1.0).contains(&absorbed_fraction.to_f64());
    state.lifetime = is_resolved.then(|| scale * (absorbed_fraction.recip() - Wide::ONE));
    let residual = compute_l1_residual(difference, &state.vector, absorbed_fraction) / norm;
    if residual.to_f64() <= EIGENVECTOR_TOLERANCE {
        VectorKind::Eigenvector
    } else {
        VectorKind::Mixture
    }
}

/// Clears the scales above the cleared `scale` as far as the slow part of the vector is an
/// eigenvector, which saves their factorizations.
fn record_implied_scales(
    operators: &mut ChainOperators,
    state: &mut ScanState,
    scale: Wide,
) -> Result<(), Error> {
    let max_scale = state.lifetime.map_or(Wide::INFINITY, |lifetime| lifetime * MAX_SLOW_DECAY);
    let mut smoothed = state.vector.clone();
    for _ in 0..FINE_FILTER.order {
        let mut image = operators.apply_doubled_resolvent(&smoothed, scale)?;
        operators.clear_absorbing_states(&mut image);
        let growth = operators.sum_surviving_mass(&image) / operators.sum_surviving_mass(&smoothed);
        let residual = compute_l1_residual(&image, &smoothed, growth) / compute_l1_norm(&image);
        // A mode that changes within a larger scale adds its amplitude times the scales' ratio.
        let implied_scale = scale * COARSE_FILTER.tolerance / residual;
        if implied_scale > scale {
            let cleared =
                ClearedScale { scale: implied_scale.min(max_scale), time: state.elapsed_time };
            state.implied_scales.push(cleared);
        } else if residual.to_f64() > MAX_SMOOTHED_RESIDUAL {
            break;
        }
        smoothed = image;
    }
    Ok(())
}
