//! Breadth-first search for the states that a population model can reach.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::evaluator::{TransitionEvaluator, TransitionOutcome};
use super::keys::KeySpace;
use super::model::Population;
use crate::error::{ModelError, ModelErrorKind};
use crate::states::States;

/// The largest key space that uses a bitmap (128 MiB), whose untouched pages need no memory.
const MAX_BITMAP_BITS: i128 = 1 << 30;
/// Those pages do use address space, so a bitmap also has at most this many bits for each state
/// that the limit allows.
const MAX_BITMAP_BITS_PER_STATE: i128 = 400;
/// Fewer states than this are sorted on the calling thread.
const MIN_PARALLEL_SORT_STATES: usize = 10_000;
const WORD_BITS: usize = u64::BITS as usize;

enum KeySet {
    Bitmap(Vec<u64>),
    Hashed(HashSet<i128>),
}

impl KeySet {
    fn new(key_count: i128, max_states: usize) -> KeySet {
        if key_count <= MAX_BITMAP_BITS.min(MAX_BITMAP_BITS_PER_STATE * max_states as i128) {
            KeySet::Bitmap(vec![0; key_count as usize / WORD_BITS + 1])
        } else {
            KeySet::Hashed(HashSet::new())
        }
    }

    #[inline]
    fn contains_key(&self, key: i128) -> bool {
        match self {
            KeySet::Bitmap(words) => {
                words[key as usize / WORD_BITS] >> (key as usize % WORD_BITS) & 1 == 1
            }
            KeySet::Hashed(keys) => keys.contains(&key),
        }
    }

    /// Inserts `key`, and returns whether it was absent.
    #[inline]
    fn insert_key(&mut self, key: i128) -> bool {
        let is_absent = !self.contains_key(key);
        match self {
            KeySet::Bitmap(words) => {
                words[key as usize / WORD_BITS] |= 1 << (key as usize % WORD_BITS);
                is_absent
            }
            KeySet::Hashed(keys) => is_absent && keys.insert(key),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DiscoveredState {
    key: i128,
    discovery_index: u32,
}

/// Returns the surviving states that `model` reaches in `key_space`, in lexicographic order.
pub(super) fn find_reachable_states(
    model: &Population,
    key_space: &KeySpace,
    max_states: usize,
) -> Result<States, ModelError> {
    let variable_count = model.variable_names.len();
    let key_changes = &key_space.key_changes;
    let mut evaluator = TransitionEvaluator::new(model, key_space.caps.clone());
    let start_key = key_space.compute_key(model, &model.start_state);
    let mut visited_keys = KeySet::new(key_space.key_count, max_states);
    visited_keys.insert_key(start_key);
    let mut queue = vec![DiscoveredState { key: start_key, discovery_index: 0 }];
    // The values of the states in `queue`, as a row-major matrix.
    let mut values = model.start_state.clone();
    let mut internal_transitions = Vec::new();
    let mut next_index = 0;
    while let Some(&DiscoveredState { key, .. }) = queue.get(next_index) {
        let row_offset = next_index * variable_count;
        evaluator.visit_transitions(
            model,
            &values[row_offset..][..variable_count],
            |transition| visited_keys.contains_key(key + key_changes[transition]),
            |transition, outcome| {
                if let TransitionOutcome::Internal { .. } = outcome {
                    internal_transitions.push(transition);
                }
            },
        )?;
        for transition in internal_transitions.drain(..) {
            let target_key = key + key_changes[transition];
            if visited_keys.insert_key(target_key) {
                let discovery_index = queue.len() as u32;
                queue.push(DiscoveredState { key: target_key, discovery_index });
                for (variable, change) in model.transitions[transition].change.iter().enumerate() {
                    values.push(values[row_offset + variable] + change);
                }
            }
        }
        if queue.len() > max_states.min(qsd_core::MAX_STATES) {
            return Err(ModelErrorKind::TooManyStates { limit: max_states }.into());
        }
        next_index += 1;
    }
    // Releases the set before the sorted copy is allocated.
    drop(visited_keys);
    Ok(States::new(model.variable_names.clone(), sort_values(queue, &values, variable_count)))
}

/// Returns the rows of `values` in the order of the keys of `states`.
fn sort_values(
    mut states: Vec<DiscoveredState>,
    values: &[i32],
    variable_count: usize,
) -> Vec<i32> {
    if states.len() < MIN_PARALLEL_SORT_STATES {
        states.sort_unstable();
    } else {
        states.par_sort_unstable();
    }
    let get_row = |state: &DiscoveredState| {
        &values[state.discovery_index as usize * variable_count..][..variable_count]
    };
    states.iter().flat_map(get_row).copied().collect()
}
