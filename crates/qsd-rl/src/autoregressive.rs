//! A masked autoregressive network on bit strings.
//!
//! Given the earlier bits `x`, bit `i` is 1 with probability `σ(zᵢ)`, where
//!
//! ```text
//! aᵢₖ = cᵢₖ + Σ over j < i of Wᵢₖⱼ xⱼ        zᵢ = aᵢ₀ + Σ over k ≥ 1 of vᵢₖ max(aᵢₖ, 0)²
//! ```
//!
//! Each bit has its own hidden units, so flipping one bit costs a single pass over the later bits.
//! That operation dominates training. Bits are processed in blocks of eight with vector
//! instructions. A sample, a probability and a score each have a cost quadratic in the bit count.

mod block;
mod layout;
mod parameters;

use std::array::from_fn;
use std::f64::consts::LN_2;

use qsd_core::{BitString, Random};
use rand::RngExt;

use self::block::{
    add_scaled_tile, apply_relu, compute_inverse_probability, compute_odds, get_sign, get_signs,
};
use self::layout::{
    BIAS_TILE, BLOCK_WIDTH, FIRST_INPUT_TILE, OUTPUT_TILE, Row, Tile, UNIT_COUNT, ZERO_TILE,
    compute_block_offset, visit_unmasked_weights,
};
use self::parameters::{ParameterMap, initialize_weights};
use crate::family::Family;
use crate::simd::dispatch_simd;

/// The limit on the magnitude of a weight, under which no sum in the network overflows.
const MAX_WEIGHT: f32 = 1e6;

/// A distribution on the bit strings of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct AutoregressiveNetwork {
    bit_count: usize,
    tiles: Vec<Tile>,
    parameter_map: ParameterMap,
}

/// The intermediate results of an [`AutoregressiveNetwork`] for its current state.
#[derive(Clone, Debug)]
pub struct Activations {
    state: BitString,
    /// The pre-activations `a` of each block.
    preactivations: Vec<Tile>,
    /// For each block, the odds against each bit having its value in `state`.
    odds: Vec<Row>,
    /// For each block, the reciprocal of the conditional probability of that and all later blocks.
    /// A final entry is 1.
    inverse_suffix_probabilities: Vec<f64>,
    /// Scratch space for the pre-activations and the odds of another state.
    other_preactivations: Vec<Tile>,
    other_odds: Vec<Row>,
}

impl AutoregressiveNetwork {
    /// Creates the uniform distribution on `bit_count` bits, with random hidden units. Returns
    /// `None` unless `bit_count` is between 1 and [`BitString::MAX_LENGTH`].
    pub fn new(bit_count: usize, random: &mut Random) -> Option<AutoregressiveNetwork> {
        Self::from_initializer(bit_count, |weights| {
            initialize_weights(bit_count, None, weights, random)
        })
    }

    /// Creates the uniform distribution with one bit for each site of a graph, given the matrix of
    /// shortest-path `distances`. It trains faster than [`new`](Self::new), because weights are
    /// scaled by distance and sites share parameters.
    ///
    /// Returns `None` unless `distances` is square, with 1 to [`BitString::MAX_LENGTH`] rows.
    pub fn from_graph_distances(
        distances: &[Vec<u32>],
        random: &mut Random,
    ) -> Option<AutoregressiveNetwork> {
        let bit_count = distances.len();
        if distances.iter().any(|row| row.len() != bit_count) {
            return None;
        }
        Self::from_initializer(bit_count, |weights| {
            initialize_weights(bit_count, Some(distances), weights, random)
        })
    }

    /// Restores a network from the output of [`to_weights`](Self::to_weights), for evaluation and
    /// sampling: updates do not change it. Returns `None` if the length of `weights` does not match
    /// `bit_count`, or the magnitude of a weight is not below `1e6`.
    pub fn from_weights(bit_count: usize, weights: &[f32]) -> Option<AutoregressiveNetwork> {
        let mut expected_count = 0;
        let network = Self::from_initializer(bit_count, |tiled_weights| {
            visit_unmasked_weights(bit_count, |index, _| {
                tiled_weights[index] = weights.get(expected_count).copied().unwrap_or(0.0);
                expected_count += 1;
            });
            ParameterMap::default()
        })?;
        (weights.len() == expected_count && are_within_weight_limit(weights)).then_some(network)
    }

    /// Allocates zero weights for `bit_count` bits, and passes them to `initialize`.
    fn from_initializer(
        bit_count: usize,
        initialize: impl FnOnce(&mut [f32]) -> ParameterMap,
    ) -> Option<AutoregressiveNetwork> {
        if !(1..=BitString::MAX_LENGTH).contains(&bit_count) {
            return None;
        }
        let mut tiles = vec![ZERO_TILE; compute_block_offset(bit_count.div_ceil(BLOCK_WIDTH))];
        let parameter_map = initialize(tiles.as_flattened_mut().as_flattened_mut());
        Some(AutoregressiveNetwork { bit_count, tiles, parameter_map })
    }

    /// Returns, for each bit `i` and each of its 16 units `k`: `vᵢₖ` (unless `k` is 0), `cᵢₖ`, and
    /// `Wᵢₖⱼ` for each earlier bit `j`.
    pub fn to_weights(&self) -> Vec<f32> {
        let tiled_weights = self.tiles.as_flattened().as_flattened();
        let mut weights = Vec::new();
        visit_unmasked_weights(self.bit_count, |index, _| weights.push(tiled_weights[index]));
        weights
    }

    /// Returns the length of the bit strings.
    pub fn get_bit_count(&self) -> usize {
        self.bit_count
    }

    /// Fills `cache` for `state`. With `random`, `state` must be zero, and its bits are sampled.
    #[inline(always)]
    fn run_forward_pass(
        &self,
        cache: &mut Activations,
        mut state: BitString,
        mut random: Option<&mut Random>,
    ) {
        for (block, preactivations) in cache.preactivations.iter_mut().enumerate() {
            let tiles = &self.tiles[compute_block_offset(block)..];
            let outputs = &tiles[OUTPUT_TILE];
            let first_bit = BLOCK_WIDTH * block;
            *preactivations = tiles[BIAS_TILE];
            for bit in iter_set_bits(&state, first_bit + BLOCK_WIDTH) {
                add_scaled_tile(preactivations, &tiles[FIRST_INPUT_TILE + bit], 1.0);
            }
            let mut odds =
                compute_odds(outputs, |unit| preactivations[unit], state.get_byte(block));
            if let Some(random) = &mut random {
                for bit in first_bit..self.bit_count.min(first_bit + BLOCK_WIDTH) {
                    // The bit is still 0, which has probability `1 / (1 + odds)`.
                    if random.random::<f64>() * (1.0 + f64::from(odds[bit - first_bit])) >= 1.0 {
                        state = state.with_flipped_bit(bit);
                        add_scaled_tile(preactivations, &tiles[FIRST_INPUT_TILE + bit], 1.0);
                        let byte = state.get_byte(block);
                        odds = compute_odds(outputs, |unit| preactivations[unit], byte);
                    }
                }
            }
            cache.odds[block] = odds;
        }
        cache.state = state;
        let suffixes = &mut cache.inverse_suffix_probabilities;
        for (block, odds) in cache.odds.iter().enumerate().rev() {
            suffixes[block] = suffixes[block + 1] * compute_inverse_probability(odds);
        }
    }

    /// Returns `α(other) / α(current)`, recomputing only the blocks from the first differing bit.
    #[inline(always)]
    fn compute_ratio_incrementally(&self, cache: &mut Activations, other: &BitString) -> f64 {
        let mut flipped_bits = cache.state.iter_differing_indices(other);
        let Some(first_bit) = flipped_bits.next() else { return 1.0 };
        let first_block = first_bit / BLOCK_WIDTH;
        // The first flip is applied while computing the odds, so a single flip needs no copy.
        let mut preactivations = &cache.preactivations;
        if let Some(second_bit) = flipped_bits.next() {
            let updated = &mut cache.other_preactivations;
            updated[first_block..].copy_from_slice(&cache.preactivations[first_block..]);
            for bit in [second_bit].into_iter().chain(flipped_bits) {
                for (block, sums) in updated.iter_mut().enumerate().skip(bit / BLOCK_WIDTH) {
                    let inputs = &self.tiles[compute_block_offset(block) + FIRST_INPUT_TILE + bit];
                    add_scaled_tile(sums, inputs, get_sign(other, bit));
                }
            }
            preactivations = &cache.other_preactivations;
        }
        let sign = get_sign(other, first_bit);
        for (block, sums) in preactivations.iter().enumerate().skip(first_block) {
            let tiles = &self.tiles[compute_block_offset(block)..];
            let inputs = &tiles[FIRST_INPUT_TILE + first_bit];
            let compute_row =
                |unit: usize| from_fn(|lane| sign.mul_add(inputs[unit][lane], sums[unit][lane]));
            cache.other_odds[block] =
                compute_odds(&tiles[OUTPUT_TILE], compute_row, other.get_byte(block));
        }
        // A separate loop, because double precision would halve the vector width of the one above.
        let mut products = [1.0f64; BLOCK_WIDTH];
        for odds in &cache.other_odds[first_block..] {
            products = from_fn(|lane| products[lane] * f64::from(1.0 + odds[lane]));
        }
        let pairs: [f64; BLOCK_WIDTH / 2] =
            from_fn(|lane| products[lane] * products[lane + BLOCK_WIDTH / 2]);
        let other_inverse_probability = (pairs[0] * pairs[2]) * (pairs[1] * pairs[3]);
        cache.inverse_suffix_probabilities[first_block] / other_inverse_probability
    }

    /// Adds `weight` times the derivative of `ln α(current)` by each weight to `gradient`.
    #[inline(always)]
    fn run_backward_pass(&self, cache: &Activations, weight: f32, gradient: &mut [Tile]) {
        let blocks = cache.preactivations.iter().zip(&cache.odds);
        for (block, (preactivations, odds)) in blocks.enumerate() {
            let outputs = &self.tiles[compute_block_offset(block) + OUTPUT_TILE];
            let tiles = &mut gradient[compute_block_offset(block)..];
            let signs = get_signs(cache.state.get_byte(block));
            let logit_gradient: Row =
                from_fn(|lane| weight * signs[lane] * odds[lane] / (1.0 + odds[lane]));
            // Unit 0 is added to the logit directly, so it keeps this initial value.
            let mut preactivation_gradient = [logit_gradient; UNIT_COUNT];
            for unit in 1..UNIT_COUNT {
                let hidden = apply_relu(preactivations[unit]);
                let product: Row = from_fn(|lane| logit_gradient[lane] * hidden[lane]);
                let output_gradient = &mut tiles[OUTPUT_TILE][unit];
                *output_gradient =
                    from_fn(|lane| output_gradient[lane] + product[lane] * hidden[lane]);
                preactivation_gradient[unit] =
                    from_fn(|lane| 2.0 * product[lane] * outputs[unit][lane]);
            }
            add_scaled_tile(&mut tiles[BIAS_TILE], &preactivation_gradient, 1.0);
            for bit in iter_set_bits(&cache.state, BLOCK_WIDTH * (block + 1)) {
                add_scaled_tile(&mut tiles[FIRST_INPUT_TILE + bit], &preactivation_gradient, 1.0);
            }
        }
    }
}

/// Returns the indices below `end_index` of the set bits of `state`.
#[inline(always)]
fn iter_set_bits(state: &BitString, end_index: usize) -> impl Iterator<Item = usize> + use<> {
    state.iter_differing_indices(&BitString::default()).take_while(move |&bit| bit < end_index)
}

/// Returns whether the magnitude of every one of `values` is below [`MAX_WEIGHT`].
#[inline(always)]
fn are_within_weight_limit(values: &[f32]) -> bool {
    // Unlike `all`, a fold has no early exit and vectorises.
    values.iter().fold(true, |is_valid, value| is_valid & (value.abs() < MAX_WEIGHT))
}

impl Family for AutoregressiveNetwork {
    type State = BitString;
    type Cache = Activations;

    fn get_parameter_count(&self) -> usize {
        self.tiles.len() * UNIT_COUNT * BLOCK_WIDTH + self.parameter_map.get_shared_count()
    }

    fn apply_update(&mut self, update: &[f32]) -> bool {
        let weights = self.tiles.as_flattened_mut().as_flattened_mut();
        dispatch_simd(
            #[inline(always)]
            || {
                if !are_within_weight_limit(update) {
                    return false;
                }
                self.parameter_map.apply_update(update, weights);
                are_within_weight_limit(weights)
            },
        )
    }

    fn create_cache(&self) -> Activations {
        let block_count = self.bit_count.div_ceil(BLOCK_WIDTH);
        Activations {
            state: BitString::default(),
            preactivations: vec![ZERO_TILE; block_count],
            odds: vec![[1.0; BLOCK_WIDTH]; block_count],
            inverse_suffix_probabilities: vec![1.0; block_count + 1],
            other_preactivations: vec![ZERO_TILE; block_count],
            other_odds: vec![[1.0; BLOCK_WIDTH]; block_count],
        }
    }

    fn sample_state(&self, cache: &mut Activations, random: &mut Random) -> BitString {
        dispatch_simd(
            #[inline(always)]
            || self.run_forward_pass(cache, BitString::default(), Some(random)),
        );
        cache.state
    }

    fn evaluate_log_probability(&self, cache: &mut Activations, state: &BitString) -> f64 {
        dispatch_simd(
            #[inline(always)]
            || self.run_forward_pass(cache, *state, None),
        );
        // Each padding bit of the last block has a logit of 0, and contributes a factor of 1/2.
        let padding_bit_count = cache.odds.len() * BLOCK_WIDTH - self.bit_count;
        let block_terms = cache.odds.iter().map(|odds| compute_inverse_probability(odds).ln());
        padding_bit_count as f64 * LN_2 - block_terms.sum::<f64>()
    }

    fn compute_probability_ratio(&self, cache: &mut Activations, other: &BitString) -> f64 {
        dispatch_simd(
            #[inline(always)]
            || self.compute_ratio_incrementally(cache, other),
        )
    }

    fn add_score(&self, cache: &Activations, weight: f32, gradient: &mut [f32]) {
        let (rows, _) = gradient.as_chunks_mut::<BLOCK_WIDTH>();
        let (tiles, _) = rows.as_chunks_mut::<UNIT_COUNT>();
        dispatch_simd(
            #[inline(always)]
            || self.run_backward_pass(cache, weight, tiles),
        )
    }

    fn finalize_gradient(&self, gradient: &mut [f32]) {
        self.parameter_map.convert_weight_gradient(gradient);
    }
}
