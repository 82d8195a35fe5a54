//! Periodic and nearly periodic chains in discrete time, observed once every period.
//!
//! If the persistent modes return to their phase after `d` steps, they do not oscillate in the
//! chain with the kernel `K^d`, to which the fast methods apply. Its entries are sums of products,
//! so they keep their relative accuracy.

use qsd_core::{Chain, SparseMatrix, SparseMatrixBuilder, Time, Wide};

use super::operators::ChainOperators;
use super::stepping::estimate_step_seconds;
use crate::analysis::time::compute_exponential_rate;
use crate::analysis::vectors::compute_l1_norm;
use crate::cost_model::MAX_STRIDE_SEARCH_SECONDS;

/// The longest exact period that is used; the steps within one period are made singly.
const MAX_PERIOD: usize = 1_000_000;
/// The longest approximate period that is searched for.
const MAX_RETURN_TIME: usize = 10_000;
/// The modes have returned once their relative distance from the start, having exceeded
/// [`DEPARTURE_DISTANCE`], has a local minimum below [`RETURN_DISTANCE`].
const DEPARTURE_DISTANCE: f64 = 0.5;
const RETURN_DISTANCE: f64 = 0.1;
/// A matrix product may take this many multiplications for each entry of `K`, and
/// [`MIN_MULTIPLICATION_LIMIT`] in any case.
const MULTIPLICATIONS_PER_ENTRY: usize = 64;
const MIN_MULTIPLICATION_LIMIT: usize = 20_000_000;

/// The chain that makes `length` steps at a time.
#[derive(Debug)]
pub(crate) struct Stride {
    pub(crate) length: usize,
    pub(crate) chain: Chain,
}

impl Stride {
    /// Returns the length as a time.
    pub(crate) fn get_duration(&self) -> Wide {
        Wide::from(self.length as f64)
    }

    /// Converts `decay_rate` per step to the decay rate per stride, `1 − (1 − decay_rate)^length`.
    pub(crate) fn convert_decay_rate(&self, decay_rate: Wide) -> Wide {
        let exponent = compute_exponential_rate(Time::Discrete, decay_rate) * self.get_duration();
        if exponent.to_f64() < f64::EPSILON {
            exponent
        } else {
            Wide::from(-(-exponent.to_f64()).exp_m1())
        }
    }
}

/// A power of the kernel, with its self-loops, and the exit probability of each state.
#[derive(Clone)]
struct SparsePower {
    matrix: SparseMatrix,
    exits: Vec<f64>,
}

impl SparsePower {
    /// Returns this kernel followed by `other`, with normalized rows. Returns `None` if that takes
    /// more than `multiplication_limit` multiplications.
    fn multiply_by(&self, other: &SparsePower, multiplication_limit: usize) -> Option<SparsePower> {
        let middle_states = self.matrix.get_column_indices().iter();
        let multiplication_count: usize =
            middle_states.map(|&middle| other.matrix.get_row_range(middle as usize).len()).sum();
        if multiplication_count > multiplication_limit {
            return None;
        }
        let mut builder =
            SparseMatrixBuilder::with_capacity(self.exits.len(), self.matrix.get_values().len());
        let mut exits = self.exits.clone();
        for (from, exit) in exits.iter_mut().enumerate() {
            for (middle, first_probability) in self.matrix.iter_row(from) {
                *exit += first_probability * other.exits[middle];
                for (to, second_probability) in other.matrix.iter_row(middle) {
                    builder.push_entry(to, first_probability * second_probability);
                }
            }
            builder.finish_row();
        }
        let mut matrix = builder.into_matrix();
        let row_sums: Vec<f64> =
            (0..exits.len()).map(|state| matrix.sum_row(state) + exits[state]).collect();
        matrix.update_values(|from, _, probability| probability / row_sums[from]);
        for (exit, row_sum) in exits.iter_mut().zip(row_sums) {
            *exit /= row_sum;
        }
        Some(SparsePower { matrix, exits })
    }
}

/// Returns a stride over which no persistent mode oscillates, or `None` if there is none with a
/// sparse kernel. An aperiodic chain needs `persistent_modes` from the oscillation scan.
pub(super) fn find_stride(
    operators: &ChainOperators,
    persistent_modes: Option<&[Wide]>,
) -> Option<Stride> {
    let length = match operators.get_period() {
        1 => find_return_time(operators, persistent_modes?)?,
        period @ ..=MAX_PERIOD => period,
        _ => return None,
    };
    let kernel = &operators.get_stepper().kernel;
    let base =
        SparsePower { matrix: kernel.get_matrix().clone(), exits: kernel.get_exits().to_vec() };
    let multiplication_limit =
        (MULTIPLICATIONS_PER_ENTRY * base.matrix.get_values().len()).max(MIN_MULTIPLICATION_LIMIT);
    let mut power = base.clone();
    for bit_index in (0..length.ilog2()).rev() {
        power = power.multiply_by(&power, multiplication_limit)?;
        if (length >> bit_index) & 1 == 1 {
            power = power.multiply_by(&base, multiplication_limit)?;
        }
    }
    let chain = Chain::new(Time::Discrete, power.matrix, power.exits).ok()?;
    // A deterministic closed cycle would become a set of absorbing states.
    let absorbing_count = (0..chain.states()).filter(|&state| chain.is_absorbing(state)).count();
    (absorbing_count == operators.absorbing_states.len()).then_some(Stride { length, chain })
}

/// Returns the number of steps after which `persistent_modes` return to their phase.
fn find_return_time(operators: &ChainOperators, persistent_modes: &[Wide]) -> Option<usize> {
    let initial_norm = compute_l1_norm(persistent_modes);
    let affordable_count = MAX_STRIDE_SEARCH_SECONDS / estimate_step_seconds(operators.chain);
    let mut vector = persistent_modes.to_vec();
    let mut scratch_buffer = Vec::new();
    let mut has_departed = false;
    let mut previous_distance = f64::INFINITY;
    for step_count in 1..=(affordable_count as usize).min(MAX_RETURN_TIME) {
        operators.get_stepper().apply_step(&mut vector, &mut scratch_buffer);
        operators.clear_absorbing_states(&mut vector);
        let norm = compute_l1_norm(&vector);
        let differences = vector
            .iter()
            .zip(persistent_modes)
            .map(|(&value, &initial_value)| (value / norm - initial_value / initial_norm).abs());
        let distance = differences.sum::<Wide>().to_f64();
        if has_departed && previous_distance < RETURN_DISTANCE && distance >= previous_distance {
            return Some(step_count - 1);
        }
        has_departed |= distance > DEPARTURE_DISTANCE;
        previous_distance = distance;
    }
    None
}
