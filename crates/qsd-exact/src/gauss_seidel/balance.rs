//! The balance equations of a class, scaled and ordered for Gauss–Seidel iteration.
//!
//! The unknown `xᵢ` represents the probability `αᵢ = xᵢ · 2^exponentᵢ`. The exponents are updated
//! as the iteration proceeds, so it runs in `f64` however small the probabilities are.

use qsd_core::{SparseMatrix, Wide};

use super::schedule::StripSchedule;
use super::strip::AtomicF64;
use crate::eigenpair::normalize_vector;
use crate::order::LevelStructure;
use crate::parallel::{CHUNK_SIZE, map_chunks, map_items};

/// The unknowns are rescaled when one is above this or below its reciprocal.
const RESCALING_THRESHOLD: f64 = 1e60;
/// A state whose exponent is further than this below the largest is omitted from the total mass.
const MIN_RELATIVE_EXPONENT: i64 = -700;
/// The approximate number of states in each half of a class on which its locality is tested.
const LOCALITY_SAMPLE_SIZE: usize = 2048;
/// An order is local if fewer than one in this many transitions connect its two halves.
const MIN_TRANSITIONS_PER_CROSSING: usize = 4;

/// The balance equations of a class. States are indexed in the order of iteration.
///
/// The flux along a transition is
/// `x[source] · coefficient · outflows[target] · 2^exponents[target]`.
#[derive(Debug)]
pub(super) struct BalanceEquations {
    pub(super) schedule: StripSchedule,
    /// The unknowns during an iteration.
    unknowns: Vec<AtomicF64>,
    /// The index in the class of each state, if the states were reordered.
    original_states: Option<Vec<u32>>,
    pub(super) outflows: Vec<f64>,
    pub(super) exits: Vec<f64>,
    pub(super) exponents: Vec<i64>,
    /// Each `2^exponent`, divided by the largest.
    relative_scales: Vec<f64>,
}

/// The sums over a set of states of an unnormalized distribution and of its flux to absorption.
#[derive(Clone, Copy, Default)]
struct MassTotals {
    mass: f64,
    absorption_flux: f64,
}

impl std::ops::Add for MassTotals {
    type Output = MassTotals;

    #[inline(always)]
    fn add(self, other: MassTotals) -> MassTotals {
        MassTotals {
            mass: self.mass + other.mass,
            absorption_flux: self.absorption_flux + other.absorption_flux,
        }
    }
}

impl BalanceEquations {
    /// Returns the equations in the class's own order if that is local, and otherwise in the
    /// breadth-first order of `levels`.
    pub(super) fn new(
        transitions: &SparseMatrix,
        exits: &[f64],
        levels: &LevelStructure,
    ) -> BalanceEquations {
        let state_count = exits.len();
        let original_states = (!has_local_order(transitions)).then(|| levels.order.clone());
        let to_original = |state: usize| get_original_state(original_states.as_deref(), state);
        let exits: Vec<f64> = (0..state_count).map(|state| exits[to_original(state)]).collect();
        let mut outflows = exits.clone();
        map_chunks(&mut outflows, CHUNK_SIZE, |offset, chunk| {
            for (outflow, state) in chunk.iter_mut().zip(offset..) {
                *outflow += transitions.sum_row(to_original(state));
            }
        });
        let schedule = match &original_states {
            None => StripSchedule::new(&outflows, |source| transitions.iter_row(source)),
            Some(original_states) => {
                let mut new_indices = vec![0u32; state_count];
                for (&original_state, new_index) in original_states.iter().zip(0..) {
                    new_indices[original_state as usize] = new_index;
                }
                StripSchedule::new(&outflows, |source| {
                    let row = transitions.iter_row(original_states[source] as usize);
                    row.map(|(target, weight)| (new_indices[target] as usize, weight))
                })
            }
        };
        BalanceEquations {
            schedule,
            unknowns: (0..state_count).map(|_| AtomicF64::default()).collect(),
            original_states,
            outflows,
            exits,
            exponents: vec![0; state_count],
            relative_scales: vec![1.0; state_count],
        }
    }

    /// Sets `image` to the result of one symmetric iteration from `iterate`, with the same total
    /// mass.
    pub(super) fn apply_iteration(&mut self, iterate: &[f64], image: &mut [f64]) {
        let totals = self.compute_totals(iterate);
        let decay_rate = totals.absorption_flux / totals.mass;
        let unknowns = &self.unknowns;
        self.schedule.run_passes(decay_rate, iterate, unknowns);
        map_chunks(image, CHUNK_SIZE, |offset, chunk| {
            for (value, unknown) in chunk.iter_mut().zip(&unknowns[offset..]) {
                *value = unknown.get_value();
            }
        });
        let scale = totals.mass / self.compute_totals(image).mass;
        map_chunks(image, CHUNK_SIZE, |_, chunk| {
            for value in chunk {
                *value *= scale;
            }
        });
    }

    fn compute_totals(&self, iterate: &[f64]) -> MassTotals {
        let mut chunks: Vec<_> =
            iterate.chunks(CHUNK_SIZE).zip((0..).step_by(CHUNK_SIZE)).collect();
        let chunk_totals = map_items(&mut chunks, |&mut (chunk, offset)| {
            let terms =
                chunk.iter().zip(&self.relative_scales[offset..]).zip(&self.exits[offset..]);
            terms.fold(MassTotals::default(), |totals, ((value, scale), exit)| {
                let mass = value * scale;
                totals + MassTotals { mass, absorption_flux: mass * exit }
            })
        });
        chunk_totals.into_iter().fold(MassTotals::default(), |sum, totals| sum + totals)
    }

    /// Transfers the binary exponents of `iterate` to the equations, if any entry is far from 1.
    pub(super) fn rescale_unknowns(&mut self, iterate: &mut [f64]) {
        let allowed_range = 1.0 / RESCALING_THRESHOLD..=RESCALING_THRESHOLD;
        let has_outlier = map_chunks(iterate, CHUNK_SIZE, |_, chunk| {
            // Unlike `any`, a fold without early exit vectorizes.
            chunk
                .iter()
                .fold(false, |has_outlier, value| has_outlier | !allowed_range.contains(value))
        });
        if !has_outlier.contains(&true) {
            return;
        }
        // Clearing the significand rounds each entry down to a power of two.
        let exponent_mask = f64::INFINITY.to_bits();
        let powers: Vec<f64> =
            iterate.iter().map(|value| f64::from_bits(value.to_bits() & exponent_mask)).collect();
        self.schedule.fold_transitions(
            |_| (),
            |(), source, target, coefficient| {
                let scaled_coefficient = *coefficient * (powers[source] / powers[target]);
                *coefficient = scaled_coefficient.max(f64::MIN_POSITIVE);
            },
        );
        for ((value, exponent), power) in iterate.iter_mut().zip(&mut self.exponents).zip(powers) {
            *value /= power;
            *exponent += Wide::from(power).get_binary_exponent();
        }
        let max_exponent = self.exponents.iter().copied().max().unwrap_or(0);
        let compute_scale = |exponent: &i64| {
            let relative_exponent = exponent - max_exponent;
            if relative_exponent < MIN_RELATIVE_EXPONENT {
                0.0
            } else {
                Wide::ONE.to_scaled_f64(relative_exponent)
            }
        };
        self.relative_scales = self.exponents.iter().map(compute_scale).collect();
    }

    /// Returns the normalized distribution that `iterate` represents, in the class's own order.
    pub(super) fn into_distribution(self, iterate: &[f64]) -> Vec<Wide> {
        // The strips are freed before the result is allocated, which lowers the peak memory.
        drop(self.schedule);
        let mut distribution = vec![Wide::ZERO; iterate.len()];
        for (state, (&value, &exponent)) in iterate.iter().zip(&self.exponents).enumerate() {
            let original_state = get_original_state(self.original_states.as_deref(), state);
            distribution[original_state] = Wide::from_parts(value, exponent);
        }
        normalize_vector(&mut distribution);
        distribution
    }
}

/// Returns the index in its class of `state`, given `original_states` if the states were reordered.
#[inline(always)]
fn get_original_state(original_states: Option<&[u32]>, state: usize) -> usize {
    original_states.map_or(state, |original_states| original_states[state] as usize)
}

/// Returns whether most of a sample of `transitions` stay within one half of the states, as they do
/// in nearly any order but a random one.
fn has_local_order(transitions: &SparseMatrix) -> bool {
    let state_count = transitions.get_row_count();
    let midpoint = state_count / 2;
    // An odd stride keeps the sample from aligning with a lattice.
    let stride = (midpoint / LOCALITY_SAMPLE_SIZE) | 1;
    let mut transition_count = 0;
    let mut crossing_count = 0;
    for source in (0..state_count).step_by(stride) {
        for (target, _) in transitions.iter_row(source) {
            transition_count += 1;
            crossing_count += usize::from((source < midpoint) != (target < midpoint));
        }
    }
    MIN_TRANSITIONS_PER_CROSSING * crossing_count < transition_count
}
