//! The dense transition matrices over 1, 2, 4, … mean step durations, for small chains.
//!
//! A diagonal entry that rounds to 1 would hide a small exit. The exits therefore have their own
//! column, and each row is normalized to sum to 1. Rounding then acts like a relative perturbation
//! of the rates.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use qsd_core::{Chain, Wide};

use super::operators::ChainOperators;
use super::stepping::KernelStepper;
use crate::analysis::vectors::to_indicator;
use crate::cost_model::{
    SQUARING_APPLY_SECONDS_PER_ENTRY, SQUARING_SECONDS_PER_ENTRY,
    SQUARING_SECONDS_PER_MULTIPLY_ADD, SQUARING_SETUP_SECONDS_PER_ENTRY,
};
use crate::parallel::map_chunks;

/// The largest total number of entries in the stored matrices.
const MAX_ENTRY_COUNT: f64 = 5e7;
/// An entry with a smaller binary exponent is set to zero, before the exponent can overflow.
const MIN_EXPONENT: i64 = -1 << 50;
/// If all binary exponents exceed this, products of two entries are normal `f64` numbers.
const MIN_PLAIN_EXPONENT: i64 = -500;
/// The number of rows of a product that one parallel task computes.
const ROWS_PER_TASK: usize = 32;

/// The cached transition matrices of a chain.
#[derive(Debug, Default)]
pub(super) struct KernelPowers {
    /// Entry `k` covers `2^k` mean step durations. It is row-major, and its last state receives the
    /// exits.
    matrices: Vec<Vec<Wide>>,
}

impl KernelPowers {
    /// Returns the predicted time of [`Self::advance_by_time`] for `duration`, given the cached
    /// matrices. It is infinite if the matrices would have too many entries.
    pub(super) fn estimate_seconds(&self, operators: &ChainOperators, duration: Wide) -> f64 {
        let step_count = operators.compute_mean_step_count(duration);
        let matrix_count = step_count.get_binary_exponent().max(0) as f64 + 2.0;
        let size = operators.chain.states() as f64 + 1.0;
        if matrix_count * size * size > MAX_ENTRY_COUNT {
            return f64::INFINITY;
        }
        let setup_seconds = if self.matrices.is_empty() {
            SQUARING_SETUP_SECONDS_PER_ENTRY * size * size
        } else {
            0.0
        };
        let missing_count = (matrix_count - self.matrices.len() as f64).max(0.0);
        let entry_seconds = SQUARING_SECONDS_PER_MULTIPLY_ADD * size + SQUARING_SECONDS_PER_ENTRY;
        setup_seconds
            + missing_count * entry_seconds * size * size
            + SQUARING_APPLY_SECONDS_PER_ENTRY * size * size
    }

    /// Returns the distribution after `duration` from `start`.
    pub(super) fn advance_by_time(
        &mut self,
        operators: &ChainOperators,
        start: &[Wide],
        duration: Wide,
    ) -> Vec<Wide> {
        let stepper = operators.get_stepper();
        let step_duration = stepper.get_step_duration();
        let mut remaining_steps = duration / step_duration;
        let mut distribution = [start, &[Wide::ZERO]].concat();
        while remaining_steps >= Wide::ONE {
            let exponent = remaining_steps.get_binary_exponent();
            let matrix = self.get_matrix(operators.chain, step_duration, exponent as usize);
            let mut product = vec![Wide::ZERO; distribution.len()];
            add_product(&distribution, matrix, &mut product);
            distribution = product;
            remaining_steps = remaining_steps - Wide::from_parts(1.0, exponent);
        }
        distribution.pop();
        if !operators.is_discrete() && remaining_steps.is_positive() {
            stepper.advance_by_time(&distribution, remaining_steps * step_duration)
        } else {
            distribution
        }
    }

    /// Returns the matrix of `chain` over `2^exponent · step_duration`, and caches all up to it.
    fn get_matrix(&mut self, chain: &Chain, step_duration: Wide, exponent: usize) -> &[Wide] {
        let size = chain.states() + 1;
        while self.matrices.len() <= exponent {
            let mut matrix = match self.matrices.last() {
                Some(previous) => square_matrix(previous, size),
                None => build_transition_matrix(chain, step_duration),
            };
            normalize_rows(&mut matrix, size);
            self.matrices.push(matrix);
        }
        &self.matrices[exponent]
    }
}

/// Adds `vector · matrix` to `sums`.
fn add_product(vector: &[Wide], matrix: &[Wide], sums: &mut [Wide]) {
    let rows = vector.iter().zip(matrix.chunks(vector.len()));
    for (&mass, row) in rows.filter(|(mass, _)| !mass.is_zero()) {
        for (sum, &probability) in sums.iter_mut().zip(row) {
            *sum += mass * probability;
        }
    }
}

/// Returns the transition matrix of `chain` over `duration`, with a last state for the exits.
fn build_transition_matrix(chain: &Chain, duration: Wide) -> Vec<Wide> {
    let closed_chain =
        chain.with_absorbing_states(1, |state, add_exit| add_exit(0, chain.get_exits()[state]));
    let stepper = KernelStepper::new(&closed_chain);
    let size = closed_chain.states();
    let compute_row = |from: usize| {
        let point_mass: Vec<Wide> = (0..size).map(|state| to_indicator(state == from)).collect();
        stepper.advance_by_time(&point_mass, duration)
    };
    (0..size).flat_map(compute_row).collect()
}

/// Returns the square of the row-major `matrix` of order `size`.
fn square_matrix(matrix: &[Wide], size: usize) -> Vec<Wide> {
    let is_plain =
        |entry: &Wide| entry.is_zero() || entry.get_binary_exponent() > MIN_PLAIN_EXPONENT;
    if matrix.iter().all(is_plain) {
        return square_plain_matrix(matrix, size);
    }
    let mut product = vec![Wide::ZERO; matrix.len()];
    map_chunks(&mut product, ROWS_PER_TASK * size, |offset, product_rows| {
        for (sums, row) in product_rows.chunks_mut(size).zip(matrix[offset..].chunks(size)) {
            add_product(row, matrix, sums);
        }
    });
    product
}

/// Returns the square of `matrix`, computed in `f64`.
fn square_plain_matrix(matrix: &[Wide], size: usize) -> Vec<Wide> {
    let entries: Vec<f64> = matrix.iter().map(|entry| entry.to_f64()).collect();
    let factor = MatRef::from_row_major_slice(&entries, size, size);
    let mut product = vec![0.0; matrix.len()];
    let destination = MatMut::from_row_major_slice_mut(&mut product, size, size);
    matmul(destination, Accum::Replace, factor, factor, 1.0, Par::Seq);
    product.into_iter().map(Wide::from).collect()
}

/// Scales each row of `matrix` to sum to 1, and drops the entries below `2^MIN_EXPONENT`.
fn normalize_rows(matrix: &mut [Wide], size: usize) {
    for row in matrix.chunks_mut(size) {
        let total: Wide = row.iter().copied().sum();
        for entry in row {
            *entry = if entry.get_binary_exponent() < MIN_EXPONENT {
                Wide::ZERO
            } else {
                *entry / total
            };
        }
    }
}
