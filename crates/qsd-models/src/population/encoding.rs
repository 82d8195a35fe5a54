//! Encoding of a population model's states as bit strings, for training an autoregressive network.
//!
//! Each variable's offset from its `min` is written in binary, most significant bit first, and the
//! variables are concatenated. A string that is out of range or absorbing is not a state.

use qsd_core::{Arrivals, BitString, Fate, OutgoingWeights, Process, Random, Time};

use super::evaluator::{TransitionEvaluator, TransitionOutcome};
use super::model::Population;
use super::simulation::PopulationState;
use crate::error::ModelError;

/// The reason that a population model cannot be encoded as bit strings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
#[non_exhaustive]
pub enum EncodingError {
    #[error("`{0}` has no `max`")]
    Unbounded(String),
    #[error("a state needs {0} bits, and the limit is {max}", max = BitString::MAX_LENGTH)]
    TooManyBits(usize),
    #[error(
        "the transitions conserve a total or a parity that involves `{0}`, so most combinations \
         of values are unreachable; define the model without that variable"
    )]
    Conserved(String),
}

/// A population model with bounded variables, whose states are encoded as bit strings.
#[derive(Clone, Debug)]
pub struct EncodedPopulation {
    model: Population,
    max_values: Vec<i32>,
    /// The number of bits of each variable.
    bit_counts: Vec<u32>,
}

/// The scratch buffers of an [`EncodedPopulation`].
#[derive(Clone, Debug)]
pub struct EncodingScratch {
    evaluator: TransitionEvaluator,
    values: Vec<i32>,
    neighbor_values: Vec<i32>,
    /// The index and weight of each transition from `values`.
    outgoing_transitions: Vec<(usize, f64)>,
}

/// Returns the first variable that no integer combination of the transitions changes by exactly 1
/// while leaving the preceding variables unchanged.
fn find_conserved_variable(model: &Population) -> Option<usize> {
    let mut changes: Vec<Vec<i128>> = model
        .transitions
        .iter()
        .map(|transition| transition.change.iter().copied().map(i128::from).collect())
        .collect();
    (0..model.variable_names.len()).find(|&column| eliminate_column(&mut changes, column) != 1)
}

/// Reduces `rows` by Euclid's algorithm until at most one is non-zero in `column`, and removes that
/// row. Returns the greatest common divisor of the column, or 0 if there are no rows.
fn eliminate_column(rows: &mut Vec<Vec<i128>>, column: usize) -> u128 {
    loop {
        // The wrapping subtraction sorts the zeros last.
        rows.sort_by_key(|row| row[column].unsigned_abs().wrapping_sub(1));
        let Some((pivot_row, other_rows)) = rows.split_first_mut() else {
            return 0;
        };
        if other_rows.first().is_none_or(|row| row[column] == 0) {
            return rows.remove(0)[column].unsigned_abs();
        }
        for row in other_rows {
            let quotient = row[column] / pivot_row[column];
            for (entry, pivot_entry) in row.iter_mut().zip(&*pivot_row) {
                *entry = entry.saturating_sub(pivot_entry.saturating_mul(quotient));
            }
        }
    }
}

impl EncodedPopulation {
    /// Creates the encoding of `model`.
    ///
    /// # Errors
    /// Returns an error if a variable has no `max`, a state needs more than
    /// [`BitString::MAX_LENGTH`] bits, or the transitions conserve a total or a parity.
    pub fn new(model: Population) -> Result<EncodedPopulation, EncodingError> {
        if let Some(variable) = model.max_values.iter().position(Option::is_none) {
            return Err(EncodingError::Unbounded(model.variable_names[variable].clone()));
        }
        let max_values = model.build_widest_caps();
        let bit_counts = max_values
            .iter()
            .zip(&model.min_values)
            .map(|(max, &min)| max.abs_diff(min).max(1).ilog2() + 1)
            .collect();
        let encoded = EncodedPopulation { model, max_values, bit_counts };
        if encoded.get_bit_count() > BitString::MAX_LENGTH {
            return Err(EncodingError::TooManyBits(encoded.get_bit_count()));
        }
        if let Some(variable) = find_conserved_variable(&encoded.model) {
            return Err(EncodingError::Conserved(encoded.model.variable_names[variable].clone()));
        }
        Ok(encoded)
    }

    /// Returns the model.
    pub fn get_model(&self) -> &Population {
        &self.model
    }

    /// Returns the length of the bit strings.
    pub fn get_bit_count(&self) -> usize {
        self.bit_counts.iter().sum::<u32>() as usize
    }

    fn is_in_range(&self, values: &[i32]) -> bool {
        self.model.is_within_caps(values, &self.max_values)
    }

    /// Returns the bit string of `values`, or `None` if they are out of range.
    pub fn encode_state(&self, values: &[i32]) -> Option<BitString> {
        let offsets =
            values.iter().zip(&self.model.min_values).map(|(value, &min)| value.abs_diff(min));
        let bits = offsets.zip(&self.bit_counts).flat_map(|(offset, &bit_count)| {
            (0..bit_count).rev().map(move |bit_index| offset >> bit_index & 1 == 1)
        });
        self.is_in_range(values).then(|| bits.collect())
    }

    /// Writes the variables of `code` to `values`. They may exceed their greatest values.
    pub fn decode_state(&self, code: &BitString, values: &mut [i32]) {
        let mut first_bit = 0;
        let fields = self.model.min_values.iter().zip(&self.bit_counts);
        for (value, (&min, &bit_count)) in values.iter_mut().zip(fields) {
            let bit_indices = first_bit..first_bit + bit_count as usize;
            first_bit = bit_indices.end;
            let offset = bit_indices
                .fold(0, |offset, bit_index| 2 * offset + i32::from(code.get_bit(bit_index)));
            *value = min.saturating_add(offset);
        }
    }

    fn decode_values(&self, code: &BitString) -> Vec<i32> {
        let mut values = vec![0; self.max_values.len()];
        self.decode_state(code, &mut values);
        values
    }

    /// Returns the label of `code`, such as `S=90,I=10`.
    pub fn format_label(&self, code: &BitString) -> String {
        self.model.format_label(&self.decode_values(code))
    }

    /// Returns whether `code` is a surviving state.
    pub fn is_state(&self, scratch: &mut EncodingScratch, code: &BitString) -> bool {
        self.decode_state(code, &mut scratch.values);
        self.visit_outgoing_transitions(&mut scratch.evaluator, &scratch.values, |_, _| {})
    }

    /// Calls `visit_transition` with the index and weight of each transition from `values` to
    /// another state, and returns whether `values` is a surviving state. A state with no such
    /// transition is absorbing, and one with an invalid weight is treated as unreachable.
    fn visit_outgoing_transitions(
        &self,
        evaluator: &mut TransitionEvaluator,
        values: &[i32],
        mut visit_transition: impl FnMut(usize, f64),
    ) -> bool {
        let mut has_transition = false;
        let forward_outcome = |transition: usize, outcome: TransitionOutcome| {
            if let Some(weight) = outcome.get_weight()
                && !self.model.transitions[transition].is_self_transition()
            {
                has_transition = true;
                visit_transition(transition, weight);
            }
        };
        self.is_in_range(values)
            && matches!(evaluator.is_absorbed(&self.model, values), Ok(false))
            && evaluator.visit_transitions(&self.model, values, |_| true, forward_outcome).is_ok()
            && has_transition
    }
}

impl Process for EncodedPopulation {
    type State = PopulationState;
    type Error = ModelError;

    fn time(&self) -> Time {
        self.model.time()
    }

    fn variables(&self) -> Vec<String> {
        self.model.variables()
    }

    fn start(&self, random: &mut Random) -> Result<PopulationState, ModelError> {
        self.model.start(random)
    }

    fn rate(&self, state: &PopulationState) -> f64 {
        self.model.rate(state)
    }

    fn step(&self, state: &mut PopulationState, random: &mut Random) -> Result<Fate, ModelError> {
        self.model.step(state, random)
    }

    fn observe(&self, state: &PopulationState, values: &mut [f64]) {
        self.model.observe(state, values)
    }
}

impl Arrivals for EncodedPopulation {
    type Code = BitString;
    type Scratch = EncodingScratch;

    fn encode_state(&self, state: &PopulationState) -> BitString {
        EncodedPopulation::encode_state(self, state.get_values())
            .expect("a simulated state is in range")
    }

    fn decode_state(&self, code: &BitString) -> Option<PopulationState> {
        let values = self.decode_values(code);
        if !self.is_in_range(&values) {
            return None;
        }
        self.model.build_state(values).ok().flatten()
    }

    fn create_scratch(&self) -> EncodingScratch {
        EncodingScratch {
            evaluator: TransitionEvaluator::new(&self.model, self.max_values.clone()),
            values: vec![0; self.max_values.len()],
            neighbor_values: vec![0; self.max_values.len()],
            outgoing_transitions: Vec::new(),
        }
    }

    fn visit_incoming_transitions(
        &self,
        scratch: &mut EncodingScratch,
        code: &BitString,
        mut visit_transition: impl FnMut(&BitString, f64),
    ) -> Option<OutgoingWeights> {
        let EncodingScratch { evaluator, values, neighbor_values, outgoing_transitions } = scratch;
        EncodedPopulation::decode_state(self, code, values);
        outgoing_transitions.clear();
        let collect_outgoing = |transition, weight| outgoing_transitions.push((transition, weight));
        if !self.visit_outgoing_transitions(evaluator, values, collect_outgoing) {
            return None;
        }
        // Writes the target of `transition` for `sign = 1`, and its source for `sign = -1`.
        let write_neighbor = |neighbor_values: &mut [i32], transition: usize, sign: i32| {
            let changes = values.iter().zip(&self.model.transitions[transition].change);
            for (neighbor_value, (value, change)) in neighbor_values.iter_mut().zip(changes) {
                *neighbor_value = value + sign * change;
            }
        };

        let mut outgoing = OutgoingWeights { outflow: 0.0, exit: 0.0 };
        for &(transition, weight) in outgoing_transitions.iter() {
            write_neighbor(neighbor_values, transition, 1);
            outgoing.outflow += weight;
            if !self.visit_outgoing_transitions(evaluator, neighbor_values, |_, _| {}) {
                outgoing.exit += weight;
            }
        }
        for transition in 0..self.model.transitions.len() {
            write_neighbor(neighbor_values, transition, -1);
            let mut incoming_weight = 0.0;
            let select_weight = |other_transition, weight| {
                incoming_weight += if other_transition == transition { weight } else { 0.0 };
            };
            if self.visit_outgoing_transitions(evaluator, neighbor_values, select_weight)
                && incoming_weight > 0.0
                && let Some(source) = EncodedPopulation::encode_state(self, neighbor_values)
            {
                visit_transition(&source, incoming_weight);
            }
        }
        Some(outgoing)
    }
}
