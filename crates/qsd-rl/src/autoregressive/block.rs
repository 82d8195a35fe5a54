//! The vectorised operations on one block of eight bits.

use std::array::from_fn;

use qsd_core::BitString;

use super::layout::{BLOCK_WIDTH, Row, Tile, UNIT_COUNT};
use crate::exp::compute_exp_f32;

/// Logits are clamped to this magnitude, at which a probability is within `1e-13` of 0 or 1.
const MAX_LOGIT: f32 = 30.0;

/// For each byte, its bits as `+1` for set and `−1` for clear.
static SIGN_TABLE: [Row; 256] = {
    let mut table = [[-1.0; BLOCK_WIDTH]; 256];
    let mut index = 0;
    while index < table.len() * BLOCK_WIDTH {
        let byte = index / BLOCK_WIDTH;
        let bit = index % BLOCK_WIDTH;
        if byte >> bit & 1 == 1 {
            table[byte][bit] = 1.0;
        }
        index += 1;
    }
    table
};

/// Returns `+1` for each set bit of `byte` and `−1` for each clear bit.
#[inline(always)]
pub(super) fn get_signs(byte: u8) -> &'static Row {
    &SIGN_TABLE[usize::from(byte)]
}

/// Returns `+1` if the bit of `state` at `bit_index` is set and `−1` otherwise, without a branch.
#[inline(always)]
pub(super) fn get_sign(state: &BitString, bit_index: usize) -> f32 {
    get_signs(u8::from(state.get_bit(bit_index)))[0]
}

/// Returns `max(value, 0)` for each value of `row`.
#[inline(always)]
pub(super) fn apply_relu(row: Row) -> Row {
    from_fn(|lane| if row[lane] > 0.0 { row[lane] } else { 0.0 })
}

/// Adds `scale · tile` to `sums`.
#[inline(always)]
pub(super) fn add_scaled_tile(sums: &mut Tile, tile: &Tile, scale: f32) {
    for (sum, term) in sums.as_flattened_mut().iter_mut().zip(tile.as_flattened()) {
        *sum += scale * term;
    }
}

/// Returns the odds against each bit of a block having its value in `byte`. `output_weights` is the
/// block's `v`, and `get_preactivations(unit)` returns a row of its `a`.
#[inline(always)]
pub(super) fn compute_odds(
    output_weights: &Tile,
    get_preactivations: impl Fn(usize) -> Row,
    byte: u8,
) -> Row {
    // Two accumulators halve the length of the dependency chain.
    let mut partial_sums = [get_preactivations(0), [0.0; BLOCK_WIDTH]];
    for unit in 1..UNIT_COUNT {
        let hidden = apply_relu(get_preactivations(unit));
        let sum = &mut partial_sums[unit % 2];
        *sum = from_fn(|lane| {
            (output_weights[unit][lane] * hidden[lane]).mul_add(hidden[lane], sum[lane])
        });
    }
    let signs = get_signs(byte);
    let log_odds = from_fn(|lane| -signs[lane] * (partial_sums[0][lane] + partial_sums[1][lane]));
    compute_exp_f32(log_odds, MAX_LOGIT)
}

/// Returns the reciprocal of the probability of a block's bits, given the `odds` against each.
#[inline(always)]
pub(super) fn compute_inverse_probability(odds: &Row) -> f64 {
    odds.iter().map(|&odds| 1.0 + f64::from(odds)).product()
}
