//! Inference of the kind of a matrix's entries.

use qsd_core::{SparseMatrix, bound_sum_rounding_error};

use super::source_states::SourceStates;
use crate::error::{ReadError, ReadErrorKind};
use crate::options::Entries;
use crate::precision::{MAX_RELATIVE_ROUNDING, bound_long_decimal_error};

/// Returns `stated_entries` if the diagonal permits them. Without any, returns rates if the
/// diagonal has negative entries and no positive ones, and probabilities if it has no negative
/// ones.
pub(super) fn infer_entries_from_diagonal(
    matrix: &SparseMatrix,
    stated_entries: Option<Entries>,
    states: SourceStates,
) -> Result<Entries, ReadError> {
    let iter_diagonal = || (0..matrix.get_row_count()).map(|state| matrix.get_entry(state, state));
    let Some((state, value)) = iter_diagonal().enumerate().find(|&(_, value)| value < 0.0) else {
        return Ok(stated_entries.unwrap_or(Entries::Probabilities));
    };
    let is_generator = match stated_entries {
        Some(entries) => entries == Entries::Rates,
        None => !iter_diagonal().any(|value| value > 0.0),
    };
    if is_generator {
        Ok(Entries::Rates)
    } else {
        Err(states.locate_error(ReadErrorKind::NegativeEntry(value), state))
    }
}

/// Infers the kind of a program's output in which a generator has no diagonal: probabilities if
/// every non-empty row sums to 1 within its printed precision, and rates if some sum is far from 1.
pub(crate) fn infer_entries_from_sums(matrix: &SparseMatrix) -> Result<Entries, ReadErrorKind> {
    let mut ambiguity = None;
    for state in 0..matrix.get_row_count() {
        let (_, values) = matrix.get_row_slices(state);
        if values.is_empty() {
            continue;
        }
        let sum = matrix.sum_row(state);
        let deviation = (sum - 1.0).abs() - bound_sum_rounding_error(values.len(), 1.0);
        if deviation > MAX_RELATIVE_ROUNDING {
            return Ok(Entries::Rates);
        }
        if deviation > 0.0 && ambiguity.is_none() && deviation > bound_long_decimal_error(values) {
            ambiguity = Some(ReadErrorKind::AmbiguousTime { state, sum });
        }
    }
    ambiguity.map_or(Ok(Entries::Probabilities), Err)
}
