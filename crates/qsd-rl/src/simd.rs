//! Run-time selection of vector instructions, and the memory layout of vectorised `f64` loops.

use std::array::from_fn;

/// The number of `f64` values that are processed together.
pub(crate) const LANE_COUNT: usize = 4;

/// One value for each lane.
pub(crate) type Lanes = [f64; LANE_COUNT];

/// Splits `values` into rows of lanes, and fills the last row with `padding`.
pub(crate) fn pack_lanes(values: &[f64], padding: f64) -> Vec<Lanes> {
    values
        .chunks(LANE_COUNT)
        .map(|chunk| from_fn(|lane| chunk.get(lane).copied().unwrap_or(padding)))
        .collect()
}

/// Runs `operation` compiled for the best available instruction set.
///
/// Only inlined code is compiled per instruction set, so `operation` and its callees must be
/// `#[inline(always)]`. The `FnOnce` bound is required for the closure itself to be inlined.
#[inline(always)]
pub(crate) fn dispatch_simd<R>(operation: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(operation)
}
