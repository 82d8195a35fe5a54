//! Classification of each row by how its sum compares with the required sum.

use std::sync::OnceLock;

use qsd_core::{SparseMatrix, bound_sum_rounding_error};
use rayon::prelude::*;

use crate::options::{Entries, ReadOptions, Repair};
use crate::precision::{MAX_RELATIVE_ROUNDING, Precision, Resolution};

/// Rows are classified in parallel from this many entries.
const MIN_PARALLEL_ENTRIES: usize = 100_000;

/// How a row's sum compares with the required sum. A payload is the required minus the actual sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowKind {
    /// A row of probabilities without entries.
    Empty,
    /// The sum is exact, and there is nothing off the diagonal.
    Absorbing,
    /// The sum is correct to floating-point rounding.
    Exact,
    /// The sum differs by no more than the precision of the entries explains.
    Rounded(f64),
    Deficient(f64),
    Excessive(f64),
}

impl RowKind {
    /// Returns the required minus the actual sum, unless the sum is exact or the row is empty.
    pub(super) fn get_deficit(self) -> Option<f64> {
        match self {
            RowKind::Rounded(deficit)
            | RowKind::Deficient(deficit)
            | RowKind::Excessive(deficit) => Some(deficit),
            RowKind::Empty | RowKind::Absorbing | RowKind::Exact => None,
        }
    }
}

/// The classification of all rows.
pub(super) struct RowSums {
    pub(super) kinds: Vec<RowKind>,
    /// Whether an empty row is an absorbing state, as opposed to one absorbed at its next step.
    pub(super) is_empty_absorbing: bool,
    pub(super) has_absorbing_state: bool,
    /// Whether any sum is too small by more than rounding.
    pub(super) has_deficit: bool,
    /// Whether any sum is too large by more than rounding.
    pub(super) has_excess: bool,
    /// Whether a deficit is an error, as opposed to absorption.
    pub(super) is_deficit_invalid: bool,
}

impl RowSums {
    pub(super) fn is_valid(&self) -> bool {
        !(self.has_excess || (self.has_deficit && self.is_deficit_invalid))
    }

    pub(super) fn has_rounded_sum(&self) -> bool {
        self.kinds.iter().any(|kind| matches!(kind, RowKind::Rounded(_)))
    }

    /// Iterates over the index and the deficit of each row that has an inexact sum.
    pub(super) fn iter_deficits(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.kinds.iter().enumerate().filter_map(|(row, kind)| Some((row, kind.get_deficit()?)))
    }
}

/// The sum that each row must have, and the rules for deviations from it.
pub(super) struct SumRule {
    pub(super) entries: Entries,
    /// Whether the file or the options state `entries`, as opposed to their being inferred.
    pub(super) has_stated_entries: bool,
    /// 1 or 100; 0 for a generator.
    pub(super) required_sum: f64,
    /// Whether a deficit is absorption even beside an absorbing state.
    allows_deficits: bool,
    precision: Precision,
    /// Detected on first use, since a matrix with exact sums does not need it.
    resolution: OnceLock<Resolution>,
}

impl SumRule {
    pub(super) fn new(
        entries: Entries,
        stated_entries: Option<Entries>,
        precision: Precision,
        options: &ReadOptions,
    ) -> SumRule {
        SumRule {
            entries,
            has_stated_entries: stated_entries.is_some(),
            required_sum: entries.get_required_sum(),
            allows_deficits: entries != Entries::Rates && options.entries.is_some(),
            precision,
            resolution: OnceLock::new(),
        }
    }

    pub(super) fn is_generator(&self) -> bool {
        self.entries == Entries::Rates
    }

    /// Returns the repair for rounding errors, which applies unless another is requested.
    pub(super) fn get_default_repair(&self) -> Repair {
        if self.is_generator() { Repair::Diagonal } else { Repair::Rescale }
    }

    pub(super) fn get_resolution(&self, matrix: &SparseMatrix) -> Resolution {
        *self.resolution.get_or_init(|| Resolution::from_values(matrix.get_values()))
    }

    /// Classifies the rows of `matrix`. With `omits_absorbing_rows`, an empty row is absorbing.
    pub(super) fn classify_rows(
        &self,
        matrix: &SparseMatrix,
        omits_absorbing_rows: bool,
    ) -> RowSums {
        let rows = 0..matrix.get_row_count();
        let classify_row = |row: usize| self.classify_row(matrix, row);
        let kinds: Vec<RowKind> = if matrix.get_values().len() < MIN_PARALLEL_ENTRIES {
            rows.map(classify_row).collect()
        } else {
            rows.into_par_iter().map(classify_row).collect()
        };
        let has_deficit = kinds.iter().any(|kind| matches!(kind, RowKind::Deficient(_)));
        let has_excess = kinds.iter().any(|kind| matches!(kind, RowKind::Excessive(_)));
        let is_empty_absorbing = omits_absorbing_rows || !has_deficit;
        let has_absorbing_state = kinds.contains(&RowKind::Absorbing)
            || (is_empty_absorbing && kinds.contains(&RowKind::Empty));
        RowSums {
            kinds,
            is_empty_absorbing,
            has_absorbing_state,
            has_deficit,
            has_excess,
            is_deficit_invalid: has_absorbing_state && !self.allows_deficits,
        }
    }

    fn classify_row(&self, matrix: &SparseMatrix, row: usize) -> RowKind {
        let values = get_row_values(matrix, row);
        if values.is_empty() && !self.is_generator() {
            return RowKind::Empty;
        }
        let diagonal = matrix.get_entry(row, row);
        let deficit = compute_deficit(self.required_sum, values);
        let deviation = deficit.abs() - self.bound_arithmetic_error(values, diagonal);
        // Entries that are stated to be rates need no diagonal.
        let omits_diagonal = self.is_generator() && self.has_stated_entries && diagonal >= 0.0;
        if deviation <= 0.0 || omits_diagonal {
            let has_transitions = values.len() > usize::from(diagonal != 0.0);
            return if has_transitions { RowKind::Exact } else { RowKind::Absorbing };
        }
        // Half of the magnitude of a generator's row is its outflow.
        let scale =
            if self.is_generator() { compute_magnitude(values) / 2.0 } else { self.required_sum };
        if deviation <= MAX_RELATIVE_ROUNDING * scale
            && deviation <= self.bound_input_error(matrix, values)
        {
            RowKind::Rounded(deficit)
        } else if deficit > 0.0 {
            RowKind::Deficient(deficit)
        } else {
            RowKind::Excessive(deficit)
        }
    }

    /// Returns the deviation of the sum of `values` that floating-point rounding explains.
    fn bound_arithmetic_error(&self, values: &[f64], diagonal: f64) -> f64 {
        let mut magnitude = compute_magnitude(values);
        if self.is_generator() && is_difference_from_one(diagonal) {
            magnitude = magnitude.max(1.0);
        }
        bound_sum_rounding_error(values.len(), magnitude) / 2.0
    }

    /// Returns the deviation of the sum of `values`, a row of `matrix`, that their precision
    /// explains.
    fn bound_input_error(&self, matrix: &SparseMatrix, values: &[f64]) -> f64 {
        let resolution = self.get_resolution(matrix);
        let zero_count = matrix.get_row_count() - values.len();
        let mut error = self.precision.bound_row_error(values, zero_count);
        error = error.max(resolution.bound_sum_error(values));
        if resolution == Resolution::Double {
            // Computed doubles carry their computation's error, in text as in binary files.
            error = error.max(Precision::Binary.bound_row_error(values, 0));
        }
        error
    }
}

/// Returns the non-zero values in `row` of `matrix`.
pub(super) fn get_row_values(matrix: &SparseMatrix, row: usize) -> &[f64] {
    let (_, values) = matrix.get_row_slices(row);
    values
}

/// Returns the sum of the absolute `values`.
pub(super) fn compute_magnitude(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum()
}

/// Returns `required_sum` minus the sum of `values`, by compensated summation.
fn compute_deficit(required_sum: f64, values: &[f64]) -> f64 {
    let mut remainder = required_sum;
    let mut compensation = 0.0;
    for &value in values {
        let next_remainder = remainder - value;
        let subtracted = remainder - next_remainder;
        compensation += (remainder - (next_remainder + subtracted)) + (subtracted - value);
        remainder = next_remainder;
    }
    remainder + compensation
}

/// Returns whether `diagonal` can be `p − 1` for a probability `p`. Such a difference has the
/// absolute rounding error of 1, however small it is.
fn is_difference_from_one(diagonal: f64) -> bool {
    (-1.0..=0.0).contains(&diagonal) && (1.0 + diagonal) - 1.0 == diagonal
}
