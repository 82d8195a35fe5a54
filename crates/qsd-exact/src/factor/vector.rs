//! Vector kernels with a fixed order of summation, which the compiler can vectorize.

use std::ops::Mul;

use super::scalar::Scalar;

/// The number of partial sums, which fit one vector register.
const LANE_COUNT: usize = 4;

#[inline(always)]
fn sum_lanes<T: Scalar>(lanes: [T; LANE_COUNT]) -> T {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// Returns the sum of `values`.
#[inline(always)]
pub(super) fn sum_values<T: Scalar>(values: &[T]) -> T {
    let (chunks, remainder) = values.as_chunks::<LANE_COUNT>();
    let lanes = chunks.iter().fold([T::ZERO; LANE_COUNT], |lanes, chunk| {
        std::array::from_fn(|lane| lanes[lane] + chunk[lane])
    });
    remainder.iter().fold(sum_lanes(lanes), |sum, &value| sum + value)
}

/// Returns the dot product of `entries` with the prefix of `vector` of the same length.
#[inline(always)]
pub(super) fn compute_dot_product<V, F>(entries: &[F], vector: &[V]) -> V
where
    V: Scalar + Mul<F, Output = V>,
    F: Copy,
{
    let (entry_chunks, entry_remainder) = entries.as_chunks::<LANE_COUNT>();
    let (value_chunks, value_remainder) = vector[..entries.len()].as_chunks::<LANE_COUNT>();
    let chunks = entry_chunks.iter().zip(value_chunks);
    let lanes = chunks.fold([V::ZERO; LANE_COUNT], |lanes, (entries, values)| {
        std::array::from_fn(|lane| lanes[lane] + values[lane] * entries[lane])
    });
    let remainder = entry_remainder.iter().zip(value_remainder);
    remainder.fold(sum_lanes(lanes), |sum, (&entry, &value)| sum + value * entry)
}

/// Subtracts `multiplier · entries` from the prefix of `vector` of the same length.
#[inline(always)]
pub(super) fn subtract_multiple<V, F>(multiplier: V, entries: &[F], vector: &mut [V])
where
    V: Scalar + Mul<F, Output = V>,
    F: Copy,
{
    for (value, &entry) in vector.iter_mut().zip(entries) {
        *value = *value - multiplier * entry;
    }
}
