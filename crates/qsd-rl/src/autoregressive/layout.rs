//! The memory layout of the network's weights.
//!
//! The tiles of a block are consecutive: the output weights `v`, the biases `c`, and then the input
//! weights `W` from each bit up to the end of the block. Masked weights are stored as zeros.

/// The number of bits in a block.
pub(super) const BLOCK_WIDTH: usize = 8;
/// The number of units per bit: the linear term at index 0, and the hidden units.
pub(super) const UNIT_COUNT: usize = 16;

/// One value for each bit of a block.
pub(super) type Row = [f32; BLOCK_WIDTH];
/// One [`Row`] for each unit.
pub(super) type Tile = [Row; UNIT_COUNT];
pub(super) const ZERO_TILE: Tile = [[0.0; BLOCK_WIDTH]; UNIT_COUNT];

/// The index of `v` among the tiles of a block.
pub(super) const OUTPUT_TILE: usize = 0;
/// The index of `c` among the tiles of a block.
pub(super) const BIAS_TILE: usize = 1;
/// The index of the input weights from bit 0 among the tiles of a block.
pub(super) const FIRST_INPUT_TILE: usize = 2;

/// Returns the index of the first tile of `block`.
#[inline(always)]
pub(super) fn compute_block_offset(block: usize) -> usize {
    FIRST_INPUT_TILE * block + BLOCK_WIDTH * block * (block + 1) / 2
}

/// The identity of one weight.
pub(super) struct WeightId {
    pub(super) bit: usize,
    pub(super) unit: usize,
    pub(super) role: WeightRole,
}

/// The role of a weight in its unit.
#[derive(Clone, Copy)]
pub(super) enum WeightRole {
    Output,
    Bias,
    Input { source_bit: usize },
}

/// Calls `visit_weight(index, id)` for each unmasked weight of a network on `bit_count` bits, in
/// the order of the saved format. `index` is the position in the flattened tiles.
pub(super) fn visit_unmasked_weights(
    bit_count: usize,
    mut visit_weight: impl FnMut(usize, WeightId),
) {
    for bit in 0..bit_count {
        let block_offset = compute_block_offset(bit / BLOCK_WIDTH);
        for unit in 0..UNIT_COUNT {
            let mut visit_tile = |tile: usize, role| {
                let row_index = (block_offset + tile) * UNIT_COUNT + unit;
                visit_weight(
                    row_index * BLOCK_WIDTH + bit % BLOCK_WIDTH,
                    WeightId { bit, unit, role },
                );
            };
            // The linear term has no output weight.
            if unit > 0 {
                visit_tile(OUTPUT_TILE, WeightRole::Output);
            }
            visit_tile(BIAS_TILE, WeightRole::Bias);
            for source_bit in 0..bit {
                visit_tile(FIRST_INPUT_TILE + source_bit, WeightRole::Input { source_bit });
            }
        }
    }
}
