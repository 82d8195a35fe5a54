//! Rejection of a matrix that is invalid, or that has more than one interpretation.

use qsd_core::{SparseMatrix, bound_sum_rounding_error};

use super::row_sums::{RowKind, RowSums, SumRule, compute_magnitude, get_row_values};
use super::source_states::SourceStates;
use crate::error::{AlternativeInterpretation, ReadError, ReadErrorKind};
use crate::inexact_sums::InexactSums;
use crate::options::{Entries, ReadOptions};
use crate::precision::MAX_RELATIVE_ROUNDING;

/// Sets to zero each negative entry that is the rounding error of a complement, and rejects any
/// other negative entry off the diagonal.
pub(super) fn remove_negative_rounding(
    matrix: &mut SparseMatrix,
    states: SourceStates,
) -> Result<(), ReadError> {
    let mut rounding_positions = Vec::new();
    for row in 0..matrix.get_row_count() {
        let values = get_row_values(matrix, row);
        if values.iter().all(|&value| value > 0.0) {
            continue;
        }
        let max_error = bound_sum_rounding_error(values.len(), compute_magnitude(values));
        for (column, value) in matrix.iter_row(row).filter(|&(_, value)| value < 0.0) {
            if -value <= max_error {
                rounding_positions.push((row, column));
            } else if column != row {
                return Err(states.locate_error(ReadErrorKind::NegativeEntry(value), row));
            }
        }
    }
    if !rounding_positions.is_empty() {
        matrix.update_values(|row, column, value| {
            if rounding_positions.binary_search(&(row, column)).is_ok() { 0.0 } else { value }
        });
    }
    Ok(())
}

/// The checks on a matrix whose rows have been classified.
pub(super) struct SumValidator<'a> {
    pub(super) matrix: &'a SparseMatrix,
    pub(super) states: SourceStates<'a>,
    pub(super) rule: &'a SumRule,
    pub(super) sums: &'a RowSums,
    pub(super) options: &'a ReadOptions,
}

impl SumValidator<'_> {
    /// Rejects values under a percent header that may be fractions of 1, unless `options.entries`
    /// is set.
    pub(super) fn check_percentages(&self) -> Result<(), ReadErrorKind> {
        let is_fraction_row = |row: usize| {
            self.sums.kinds[row] == RowKind::Absorbing
                || self.matrix.sum_row(row) <= 1.0 + MAX_RELATIVE_ROUNDING
        };
        let is_ambiguous = self.rule.entries == Entries::Percent
            && self.options.entries.is_none()
            && self.sums.has_deficit
            && (0..self.matrix.get_row_count()).all(is_fraction_row);
        if is_ambiguous { Err(ReadErrorKind::FractionsOrPercent) } else { Ok(()) }
    }

    /// Rejects a matrix whose columns could be the source states, unless `options.from` is set.
    pub(super) fn check_orientation(&self, is_table: bool) -> Result<(), ReadErrorKind> {
        let row_sums = self.sums;
        let may_be_transposed = is_table
            && (!row_sums.has_absorbing_state || row_sums.has_deficit)
            && (!self.rule.is_generator() || self.has_diagonal());
        if self.options.from.is_some() || (row_sums.is_valid() && !may_be_transposed) {
            return Ok(());
        }
        let transposed = self.matrix.to_transposed();
        let column_sums = self.rule.classify_rows(&transposed, false);
        if !column_sums.is_valid() {
            return Ok(());
        }
        if row_sums.is_valid() {
            let is_symmetric = transposed == *self.matrix;
            return if is_symmetric { Ok(()) } else { Err(ReadErrorKind::AmbiguousOrientation) };
        }
        // Otherwise the kind of the entries is unknown too, which `check_zero_diagonal` reports.
        if self.has_diagonal() || self.rule.has_stated_entries || !column_sums.has_deficit {
            return Err(ReadErrorKind::TransposedMatrix(self.collect_invalid_sums()));
        }
        Ok(())
    }

    /// Rejects inexact sums beside a zero diagonal, unless the kind of the entries is stated.
    pub(super) fn check_zero_diagonal(&self) -> Result<(), ReadErrorKind> {
        let has_inexact_sum = self.sums.has_deficit || self.sums.has_excess;
        if !self.rule.has_stated_entries && has_inexact_sum && !self.has_diagonal() {
            let sums = self.collect_sums(|kind| !matches!(kind, RowKind::Rounded(_)));
            return Err(ReadErrorKind::ZeroDiagonal(sums));
        }
        Ok(())
    }

    /// Rejects an excess, and a deficit that cannot be absorption.
    pub(super) fn check_sums(&self) -> Result<(), ReadErrorKind> {
        if self.sums.is_valid() {
            return Ok(());
        }
        let alternative = if self.rule.is_generator() {
            None
        } else if !self.sums.has_excess {
            Some(AlternativeInterpretation::DeficitsAsExits(self.rule.entries))
        } else if !self.rule.has_stated_entries {
            Some(AlternativeInterpretation::OtherEntries)
        } else {
            None
        };
        Err(ReadErrorKind::InvalidSums { sums: self.collect_invalid_sums(), alternative })
    }

    /// Rejects a matrix with exits if rounding could explain them all, unless `options.entries` is
    /// set.
    pub(super) fn check_rounded_deficits(&self) -> Result<(), ReadErrorKind> {
        if self.sums.has_deficit || self.options.entries.is_some() {
            return Ok(());
        }
        let is_rounded_down = |kind| matches!(kind, RowKind::Rounded(deficit) if deficit > 0.0);
        Err(ReadErrorKind::RoundingOrAbsorption {
            sums: self.collect_sums(is_rounded_down),
            repair: self.rule.get_default_repair(),
            entries: self.rule.entries,
        })
    }

    /// Returns the inexact sums of the rows whose kind satisfies `predicate`.
    fn collect_sums(&self, predicate: impl Fn(RowKind) -> bool) -> InexactSums {
        let deficits =
            self.sums.iter_deficits().filter(|&(row, _)| predicate(self.sums.kinds[row]));
        self.states.collect_sums(self.rule.required_sum, deficits)
    }

    fn collect_invalid_sums(&self) -> InexactSums {
        self.collect_sums(|kind| match kind {
            RowKind::Excessive(_) => true,
            RowKind::Deficient(_) => self.sums.is_deficit_invalid,
            _ => false,
        })
    }

    fn has_diagonal(&self) -> bool {
        (0..self.matrix.get_row_count()).any(|state| self.matrix.get_entry(state, state) != 0.0)
    }
}
