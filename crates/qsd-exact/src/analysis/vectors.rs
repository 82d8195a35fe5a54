//! Elementary operations on vectors of [`Wide`] numbers.

use qsd_core::Wide;

/// Returns 1 if `condition` holds, and otherwise 0.
pub(super) fn to_indicator(condition: bool) -> Wide {
    if condition { Wide::ONE } else { Wide::ZERO }
}

pub(super) fn compute_dot_product(first: &[Wide], second: &[Wide]) -> Wide {
    first.iter().zip(second).map(|(&first, &second)| first * second).sum()
}

pub(super) fn compute_l1_norm(vector: &[Wide]) -> Wide {
    vector.iter().map(|value| value.abs()).sum()
}

/// Returns the L1 norm of `vector − factor · reference`.
pub(super) fn compute_l1_residual(vector: &[Wide], reference: &[Wide], factor: Wide) -> Wide {
    vector.iter().zip(reference).map(|(&value, &other)| (value - other * factor).abs()).sum()
}

/// Returns `times` with the entries for which `is_infinite` holds set to infinity.
pub(super) fn mark_infinite_times(mut times: Vec<Wide>, is_infinite: &[bool]) -> Vec<Wide> {
    for (time, &is_infinite) in times.iter_mut().zip(is_infinite) {
        if is_infinite {
            *time = Wide::INFINITY;
        }
    }
    times
}
