//! The detection of underflow in an elimination that runs in `f64`.

use qsd_core::SparseMatrix;

use super::front::Front;

/// Magnitudes above this are unaffected by the rounding of subnormal numbers.
pub(super) const MIN_SAFE_MAGNITUDE: f64 = 1e-270;
/// A larger weight could make a multiplier underflow without being detected.
const MAX_SAFE_MAGNITUDE: f64 = 1e19;
/// [`UnderflowPolicy::CheckSolution`] drops smaller weights, so no product of two weights
/// underflows.
pub(super) const DROP_THRESHOLD: f64 = 1e-150;
/// The smallest mean number of transitions per state at which weights may be dropped.
const MIN_DROPPING_DEGREE: usize = 32;

/// The stage at which underflow is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnderflowPolicy {
    /// Check every front, and repeat its block in `Wide` arithmetic if it may have underflowed.
    CheckFronts,
    /// Drop tiny weights, and check in each solution that they are negligible. This suits dense
    /// kernels with light tails, whose smallest weights would force every front into `Wide`
    /// arithmetic but seldom affect the result.
    CheckSolution,
}

impl UnderflowPolicy {
    /// Returns the policy that is expected to be faster for `transitions`.
    pub(crate) fn from_transitions(transitions: &SparseMatrix) -> UnderflowPolicy {
        let weights = transitions.get_values();
        let has_high_degree = weights.len() >= MIN_DROPPING_DEGREE * transitions.get_row_count();
        if has_high_degree && weights.iter().any(|&weight| weight < DROP_THRESHOLD) {
            UnderflowPolicy::CheckSolution
        } else {
            UnderflowPolicy::CheckFronts
        }
    }

    /// Returns the value that represents `weight` in an `f64` front, or `None` if its magnitude is
    /// outside the safe range.
    #[inline(always)]
    pub(super) fn filter_weight(self, weight: f64) -> Option<f64> {
        let magnitude = weight.abs();
        if magnitude > MAX_SAFE_MAGNITUDE {
            None
        } else if self == UnderflowPolicy::CheckFronts {
            (magnitude >= MIN_SAFE_MAGNITUDE).then_some(weight)
        } else {
            Some(if magnitude < DROP_THRESHOLD { 0.0 } else { weight })
        }
    }
}

/// Returns the smallest non-zero magnitude in `values`: infinity if all are zero, and zero if any
/// is not finite.
#[inline(always)]
pub(super) fn find_min_magnitude(values: &[f64]) -> f64 {
    // Magnitudes have the same order as their bit patterns. Subtracting 1 wraps zero to the
    // maximum.
    let to_bits = |value: &f64| value.abs().to_bits() as i64;
    let (min_bits, max_bits) = values.iter().fold((i64::MAX, 0), |(min_bits, max_bits), value| {
        (min_bits.min((to_bits(value) - 1) & i64::MAX), max_bits.max(to_bits(value)))
    });
    let infinity_bits = to_bits(&f64::INFINITY);
    if max_bits >= infinity_bits {
        0.0
    } else {
        f64::from_bits(min_bits.min(infinity_bits - 1) as u64 + 1)
    }
}

/// Returns whether no entry of the eliminated `front` lost accuracy to underflow. Each entry must
/// be above [`MIN_SAFE_MAGNITUDE`], or be a sum of products that all are.
pub(super) fn is_free_of_underflow(front: &Front<f64>) -> bool {
    let size = front.size;
    // The smallest non-zero magnitude in each column of the rows of `U` so far.
    let mut column_minima = vec![f64::INFINITY; size + 1];
    for row_index in 0..size {
        let row = front.get_row(row_index);
        let multiplier_count = row_index.min(front.pivot_count);
        let min_multiplier = find_min_magnitude(&row[..multiplier_count]);
        // A multiplier is a weight divided by the pivot of its column.
        let compute_weight = |column: usize| {
            if column < multiplier_count {
                row[column] * front.get_row(column)[column]
            } else {
                row[column]
            }
        };
        let is_accurate = |column: usize| {
            column == row_index
                || min_multiplier * column_minima[column] >= MIN_SAFE_MAGNITUDE
                || compute_weight(column).abs() >= MIN_SAFE_MAGNITUDE
        };
        if min_multiplier == 0.0 || find_min_magnitude(row) == 0.0 || !(0..=size).all(is_accurate) {
            return false;
        }
        if row_index < front.pivot_count {
            for (minimum, &entry) in column_minima.iter_mut().zip(row).skip(row_index + 1) {
                if entry != 0.0 {
                    *minimum = minimum.min(entry.abs());
                }
            }
        }
    }
    true
}
