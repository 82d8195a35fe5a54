//! Sampling a chain's next state in constant time, by Walker's alias method (1977).
//!
//! A sample takes one random word and has no data-dependent branch. Probabilities are resolved to
//! about `2^-64` times the length of their row, which is below what a simulation can observe.

use std::hint::select_unpredictable;

use rand::Rng;

use crate::random::Random;
use crate::sparse::SparseMatrix;

/// The outcome that represents absorption.
const ABSORBED: u32 = u32::MAX;
/// `2^64`, which converts a probability to a threshold for a random word.
const THRESHOLD_SCALE: f64 = (1u128 << u64::BITS) as f64;

/// An alias table for each row of a weight matrix, with absorption as an additional outcome.
#[derive(Clone, Debug)]
pub struct TransitionSampler {
    rows: Vec<SlotRange>,
    slots: Vec<Slot>,
}

/// The slots of one row.
#[derive(Clone, Copy, Debug)]
struct SlotRange {
    offset: usize,
    slot_count: u64,
}

/// One of a row's equally probable slots.
#[derive(Clone, Copy, Debug)]
struct Slot {
    threshold: u64,
    /// The outcome for a random word below `threshold`.
    primary: u32,
    /// The outcome for any other word.
    alias: u32,
}

/// The buffers for constructing one row's alias table.
#[derive(Default)]
struct AliasWorkspace {
    /// For each slot, the unassigned probability of its primary outcome times the slot count.
    scaled_probabilities: Vec<f64>,
    /// The unfinished slots whose scaled probability is below 1.
    underfull_slots: Vec<usize>,
    /// The other unfinished slots.
    overfull_slots: Vec<usize>,
}

impl AliasWorkspace {
    /// Sets the thresholds and aliases of `slots`, whose primary outcomes have `weights`.
    fn assign_aliases(&mut self, slots: &mut [Slot], weights: impl Iterator<Item = f64> + Clone) {
        let AliasWorkspace { scaled_probabilities, underfull_slots, overfull_slots } = self;
        let total_weight: f64 = weights.clone().sum();
        scaled_probabilities.clear();
        scaled_probabilities
            .extend(weights.map(|weight| weight / total_weight * slots.len() as f64));
        underfull_slots.clear();
        overfull_slots.clear();
        for (slot_index, &scaled_probability) in scaled_probabilities.iter().enumerate() {
            if scaled_probability < 1.0 {
                underfull_slots.push(slot_index);
            } else {
                overfull_slots.push(slot_index);
            }
        }
        while let Some(underfull) = underfull_slots.pop()
            && let Some(&overfull) = overfull_slots.last()
        {
            slots[underfull].threshold = (scaled_probabilities[underfull] * THRESHOLD_SCALE) as u64;
            slots[underfull].alias = slots[overfull].primary;
            scaled_probabilities[overfull] =
                scaled_probabilities[overfull] + scaled_probabilities[underfull] - 1.0;
            if scaled_probabilities[overfull] < 1.0 {
                overfull_slots.pop();
                underfull_slots.push(overfull);
            }
        }
    }
}

impl TransitionSampler {
    /// Creates tables that select among a state's entries in `weights` and its entry in `exits`,
    /// in proportion to their values. A state with neither is always absorbed.
    pub fn new(weights: &SparseMatrix, exits: &[f64]) -> TransitionSampler {
        let mut rows = Vec::with_capacity(exits.len());
        let mut slots = Vec::with_capacity(weights.get_values().len() + exits.len());
        let mut workspace = AliasWorkspace::default();
        for (state, &exit) in exits.iter().enumerate() {
            let (targets, target_weights) = weights.get_row_slices(state);
            let can_be_absorbed = exit > 0.0 || targets.is_empty();
            let outcomes = targets.iter().copied().chain(can_be_absorbed.then_some(ABSORBED));
            let absorption_weight = can_be_absorbed.then_some(exit.max(f64::MIN_POSITIVE));
            let outcome_weights = target_weights.iter().copied().chain(absorption_weight);

            let offset = slots.len();
            slots.extend(outcomes.map(|to| Slot { threshold: 0, primary: to, alias: to }));
            rows.push(SlotRange { offset, slot_count: (slots.len() - offset) as u64 });
            workspace.assign_aliases(&mut slots[offset..], outcome_weights);
        }
        TransitionSampler { rows, slots }
    }

    /// Samples the successor of `state`. Returns `None` on absorption.
    #[inline(always)]
    pub fn sample_next_state(&self, state: usize, random: &mut Random) -> Option<usize> {
        let SlotRange { offset, slot_count } = self.rows[state];
        // The high word of the product selects a slot, and the low word is uniform within it.
        let product = u128::from(random.next_u64()) * u128::from(slot_count);
        let slot = &self.slots[offset + (product >> u64::BITS) as usize];
        let outcome =
            select_unpredictable((product as u64) < slot.threshold, slot.primary, slot.alias);
        (outcome != ABSORBED).then_some(outcome as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn sample_frequencies_match_weights() {
        let weights = [0.5, 3.0, 0.01, 1.49];
        let exit = 5.0;
        let entries = weights.iter().enumerate().map(|(to, &weight)| (0, to as u32, weight));
        let matrix = SparseMatrix::from_entries(4, entries);
        let sampler = TransitionSampler::new(&matrix, &[exit, 0.0, 0.0, 0.0]);
        let sample_count = 1_000_000;
        let mut counts = [0.0; 5];
        let mut random = stream(3, 0);
        for _ in 0..sample_count {
            counts[sampler.sample_next_state(0, &mut random).unwrap_or(4)] += 1.0;
        }
        for (count, weight) in counts.iter().zip(weights.iter().chain(&[exit])) {
            let expected = weight / 10.0 * f64::from(sample_count);
            assert!(
                (count - expected).abs() < 4.0 * expected.sqrt(),
                "{count}, expected {expected}"
            );
        }
        assert_eq!(sampler.sample_next_state(1, &mut random), None);
    }
}
