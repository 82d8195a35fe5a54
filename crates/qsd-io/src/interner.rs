//! Assignment of state indices to the labels of an edge list.
//!
//! Each chunk of a file interns its own labels as 32-bit codes. [`assign_state_indices`] then
//! merges the interners and replaces every code with a state index.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::entry::{Entry, count_entries};
use crate::error::ReadErrorKind;
use crate::labels::{
    Labels, canonicalize_label, compute_state_order, extract_label, validate_label,
};

/// The bit that marks a code as an integer label, whose value is in the lower bits. Any other code
/// is an index into the interner.
const INTEGER_FLAG: u32 = 1 << 31;
/// The most decimal digits that always fit below [`INTEGER_FLAG`].
const MAX_INTEGER_DIGITS: usize = 9;
/// 2^64 divided by the golden ratio, the multiplier of Fibonacci hashing.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// An element of the hash table. It stores half of the hash, so that growing the table reads no
/// label.
#[derive(Clone, Copy)]
struct Slot {
    short_hash: u32,
    index: u32,
}

/// Distinct labels, indexed in order of insertion.
#[derive(Default)]
pub(crate) struct LabelInterner {
    /// All labels, concatenated.
    text: String,
    /// The offset in `text` at which each label ends.
    end_offsets: Vec<usize>,
    table: HashTable<Slot>,
    hasher: DefaultHashBuilder,
    /// The largest integer label.
    max_integer: u32,
}

/// Returns the value of `label` if it is a short unsigned integer without leading zeros.
#[inline(always)]
fn parse_integer_label(label: &str) -> Option<u32> {
    let has_leading_zero = label.len() > 1 && label.starts_with('0');
    if !(1..=MAX_INTEGER_DIGITS).contains(&label.len()) || has_leading_zero {
        return None;
    }
    label.bytes().try_fold(0, |value: u32, byte| {
        byte.is_ascii_digit().then(|| 10 * value + u32::from(byte - b'0'))
    })
}

/// Returns the 64-bit hash that the table needs for `short_hash`.
#[inline(always)]
fn expand_hash(short_hash: u32) -> u64 {
    u64::from(short_hash).wrapping_mul(HASH_MULTIPLIER)
}

impl LabelInterner {
    fn len(&self) -> usize {
        self.end_offsets.len()
    }

    #[inline]
    fn get_label(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.end_offsets[previous]);
        &self.text[start..self.end_offsets[index]]
    }

    fn iter_labels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|index| self.get_label(index))
    }

    /// Returns the code of the label in `cell`; `None` if it is blank.
    #[inline(always)]
    pub(crate) fn intern_cell(&mut self, cell: &str) -> Result<Option<u32>, ReadErrorKind> {
        if let Some(value) = parse_integer_label(cell) {
            return Ok(Some(self.intern_integer(value)));
        }
        let label = extract_label(cell);
        let label = canonicalize_label(&label);
        if label.is_empty() {
            return Ok(None);
        }
        if let Some(value) = parse_integer_label(&label) {
            return Ok(Some(self.intern_integer(value)));
        }
        let previous_length = self.len();
        let index = self.intern_text(&label);
        if self.len() > previous_length {
            validate_label(&label)?;
        }
        Ok(Some(index))
    }

    #[inline(always)]
    fn intern_integer(&mut self, value: u32) -> u32 {
        self.max_integer = self.max_integer.max(value);
        INTEGER_FLAG | value
    }

    /// Returns the index of `label`, inserting it if it is new.
    #[inline]
    fn intern_text(&mut self, label: &str) -> u32 {
        let short_hash = self.hasher.hash_one(label) as u32;
        let is_match = |slot: &Slot| {
            slot.short_hash == short_hash && self.get_label(slot.index as usize) == label
        };
        if let Some(slot) = self.table.find(expand_hash(short_hash), is_match) {
            return slot.index;
        }
        let index = self.len() as u32;
        self.text.push_str(label);
        self.end_offsets.push(self.text.len());
        let hash_slot = |slot: &Slot| expand_hash(slot.short_hash);
        self.table.insert_unique(expand_hash(short_hash), Slot { short_hash, index }, hash_slot);
        index
    }
}

/// The states that an edge list refers to.
pub(crate) struct LabelledStates {
    pub(crate) labels: Labels,
    pub(crate) state_count: usize,
}

/// Replaces the codes in each of `chunks`, which come from the corresponding one of `interners`,
/// with state indices. States are in numerical order if every label is an integer, and otherwise in
/// the order of their first outgoing transition.
pub(crate) fn assign_state_indices(
    interners: Vec<LabelInterner>,
    chunks: &mut [Vec<Entry>],
) -> LabelledStates {
    if let Some(states) = try_assign_consecutive_indices(&interners, chunks) {
        return states;
    }
    let interner = merge_interners(interners, chunks);
    let sources = chunks.iter().flatten().map(|entry| entry.row as usize);
    let order = compute_state_order(interner.iter_labels(), sources);
    let mut state_indices = vec![0; order.len()];
    for (&label_index, state) in order.iter().zip(0..) {
        state_indices[label_index] = state;
    }
    for chunk in chunks {
        map_codes(chunk, |label_index| state_indices[label_index as usize]);
    }
    let names = order.iter().map(|&index| interner.get_label(index).to_owned()).collect();
    LabelledStates { labels: Labels::Named(names), state_count: order.len() }
}

#[inline]
fn map_codes(entries: &mut [Entry], mut map_code: impl FnMut(u32) -> u32) {
    for entry in entries {
        entry.row = map_code(entry.row);
        entry.column = map_code(entry.column);
    }
}

/// Assigns the indices if the labels are consecutive integers. That is usual in a large file, and
/// needs neither hashing nor text. Otherwise returns `None` and leaves `chunks` unchanged.
fn try_assign_consecutive_indices(
    interners: &[LabelInterner],
    chunks: &mut [Vec<Entry>],
) -> Option<LabelledStates> {
    let max_integer = interners.iter().map(|interner| interner.max_integer).max().unwrap_or(0);
    let has_text_label = interners.iter().any(|interner| interner.len() > 0);
    // The second condition bounds the memory of `is_used` by that of the entries.
    if has_text_label || u64::from(max_integer) > 2 * count_entries(chunks) {
        return None;
    }
    let mut is_used = vec![false; max_integer as usize + 1];
    for entry in chunks.iter().flatten() {
        is_used[(entry.row ^ INTEGER_FLAG) as usize] = true;
        is_used[(entry.column ^ INTEGER_FLAG) as usize] = true;
    }
    let min_integer = is_used.iter().position(|&is_label| is_label).unwrap_or(is_used.len());
    if is_used[min_integer..].contains(&false) {
        return None;
    }
    let first_code = INTEGER_FLAG + min_integer as u32;
    for chunk in chunks {
        map_codes(chunk, |code| code - first_code);
    }
    let state_count = is_used.len() - min_integer;
    Some(LabelledStates { labels: Labels::Numbered(min_integer), state_count })
}

/// Returns an interner of all labels as text, and replaces the codes in `chunks` with its indices.
fn merge_interners(interners: Vec<LabelInterner>, chunks: &mut [Vec<Entry>]) -> LabelInterner {
    let mut merged = LabelInterner::default();
    let mut integer_indices = HashMap::new();
    for (interner, chunk) in interners.into_iter().zip(chunks) {
        let text_indices: Vec<u32> =
            interner.iter_labels().map(|label| merged.intern_text(label)).collect();
        map_codes(chunk, |code| match code.checked_sub(INTEGER_FLAG) {
            None => text_indices[code as usize],
            Some(value) => *integer_indices
                .entry(value)
                .or_insert_with(|| merged.intern_text(&value.to_string())),
        });
    }
    merged
}
