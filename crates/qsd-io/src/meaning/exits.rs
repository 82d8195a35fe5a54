//! Derivation of exits from row sums, with the uncertainty that the input's precision leaves.
//!
//! An exit that is computed as a row's deficit has the absolute error of the whole row. That is
//! harmless unless the decay rate is comparably small, which only a solver can determine, so the
//! uncertainty is returned with the chain.

use qsd_core::SparseMatrix;

use super::row_sums::{RowKind, RowSums, SumRule, compute_magnitude, get_row_values};
use crate::precision::Resolution;

/// An excess of up to this fraction measures the error of the computation that produced a matrix.
const MAX_COMPUTATION_ERROR: f64 = 1e-6;
/// In double precision, a deficit below this fraction of its row suggests a sequence of exits that
/// continues below the rounding level. It is about the square root of that level.
const SMALL_RELATIVE_DEFICIT: f64 = 1e-7;

/// Each state's exit, and its absolute uncertainty, in the units of the matrix.
pub(super) struct Exits {
    pub(super) values: Vec<f64>,
    /// Empty if the exits are exact.
    pub(super) uncertainty: Vec<f64>,
}

impl Exits {
    /// Returns exits that are exactly zero.
    pub(super) fn from_zeros(state_count: usize) -> Exits {
        Exits { values: vec![0.0; state_count], uncertainty: Vec::new() }
    }

    pub(super) fn has_positive_exit(&self) -> bool {
        self.values.iter().any(|&exit| exit > 0.0)
    }

    /// Sets to zero each exit that is within its uncertainty, and adds it to that uncertainty.
    fn discard_insignificant_exits(&mut self) {
        for (exit, uncertainty) in self.values.iter_mut().zip(&mut self.uncertainty) {
            if *exit <= *uncertainty {
                *uncertainty += std::mem::take(exit);
            }
        }
    }
}

/// Returns the exits of `matrix`, whose `sums` are valid under `rule`.
pub(super) fn derive_exits(matrix: &SparseMatrix, rule: &SumRule, sums: &RowSums) -> Exits {
    let get_exit = |kind: &RowKind| match *kind {
        RowKind::Empty if !sums.is_empty_absorbing => rule.required_sum,
        RowKind::Deficient(deficit) => deficit,
        RowKind::Rounded(deficit) if !sums.has_absorbing_state => deficit.max(0.0),
        _ => 0.0,
    };
    let values = sums.kinds.iter().map(get_exit).collect();
    let mut exits = Exits { values, uncertainty: Vec::new() };
    let has_exit = exits.has_positive_exit();
    if !has_exit && !sums.has_rounded_sum() {
        return exits;
    }
    let resolution = rule.get_resolution(matrix);
    if resolution == Resolution::Typed {
        return exits;
    }
    if !has_exit {
        exits.uncertainty = bound_explicit_exit_errors(matrix, resolution, sums);
        return exits;
    }
    exits.uncertainty = bound_deficit_errors(matrix, resolution, sums);
    // Deficits within their own error are noise, unless nothing else suggests rounding.
    let is_rounded_up = |kind: &RowKind| matches!(kind, RowKind::Rounded(..0.0));
    if sums.has_deficit || sums.kinds.iter().any(is_rounded_up) {
        exits.discard_insignificant_exits();
    }
    if !exits.has_positive_exit() {
        exits.uncertainty.clear();
    }
    exits
}

/// Iterates over the deficits of the inexact rows, each relative to its row's magnitude.
fn iter_relative_deficits(matrix: &SparseMatrix, sums: &RowSums) -> impl Iterator<Item = f64> {
    sums.iter_deficits()
        .map(|(row, deficit)| deficit / compute_magnitude(get_row_values(matrix, row)))
}

/// Returns the relative error of the computation that produced a double-precision matrix, which is
/// its largest small excess.
fn estimate_computation_error(matrix: &SparseMatrix, sums: &RowSums) -> f64 {
    iter_relative_deficits(matrix, sums)
        .map(|deficit| -deficit)
        .filter(|&excess| excess <= MAX_COMPUTATION_ERROR)
        .fold(0.0, f64::max)
}

/// Returns whether the matrix shows that a row with an exact sum may have lost an exit to rounding.
fn has_unresolved_exits(matrix: &SparseMatrix, resolution: Resolution, sums: &RowSums) -> bool {
    if resolution == Resolution::Double {
        return iter_relative_deficits(matrix, sums)
            .any(|deficit| deficit.abs() < SMALL_RELATIVE_DEFICIT);
    }
    let has_unresolved_entry = |row: usize| {
        let values = get_row_values(matrix, row);
        let error = resolution.bound_sum_error(values);
        values.iter().any(|&value| value.abs() <= error || resolution.is_near_last_place(value))
    };
    sums.has_rounded_sum() || (0..matrix.get_row_count()).any(has_unresolved_entry)
}

/// Returns the absolute error of each row's deficit.
fn bound_deficit_errors(matrix: &SparseMatrix, resolution: Resolution, sums: &RowSums) -> Vec<f64> {
    let computation_error = if resolution == Resolution::Double {
        estimate_computation_error(matrix, sums)
    } else {
        0.0
    };
    let is_exact_row_uncertain = has_unresolved_exits(matrix, resolution, sums);
    let bound_error = |row: usize| match sums.kinds[row] {
        RowKind::Empty | RowKind::Absorbing => 0.0,
        RowKind::Exact if !is_exact_row_uncertain => 0.0,
        _ => {
            let values = get_row_values(matrix, row);
            resolution.bound_sum_error(values).max(computation_error * compute_magnitude(values))
        }
    };
    (0..matrix.get_row_count()).map(bound_error).collect()
}

/// Returns the error of each row's transitions into absorbing states, if rounding to a fixed
/// number of places has left some of them few digits or none. Otherwise returns an empty vector.
fn bound_explicit_exit_errors(
    matrix: &SparseMatrix,
    resolution: Resolution,
    sums: &RowSums,
) -> Vec<f64> {
    let is_absorbing =
        |state: usize| matches!(sums.kinds[state], RowKind::Absorbing | RowKind::Empty);
    let has_coarse_exit = matrix.iter_entries().any(|(source, target, value)| {
        !is_absorbing(source) && is_absorbing(target) && resolution.is_near_last_place(value)
    });
    if !has_coarse_exit {
        return Vec::new();
    }
    let bound_error = |row: usize| {
        if is_absorbing(row) {
            return 0.0;
        }
        let exits = matrix.iter_row(row).filter(|&(target, _)| is_absorbing(target));
        let error: f64 = exits.map(|(_, value)| resolution.bound_entry_error(value)).sum();
        error.max(resolution.bound_entry_error(0.0))
    };
    (0..matrix.get_row_count()).map(bound_error).collect()
}
