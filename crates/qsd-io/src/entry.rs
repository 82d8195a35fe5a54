//! Single entries of a matrix, their validation, and their assembly into a sparse matrix.

use qsd_core::SparseMatrix;

use crate::error::{ReadError, ReadErrorKind};
use crate::options::Orientation;

/// A negative entry of up to this magnitude may be the rounding error of a complement. It is
/// compared with its row once the matrix is complete.
const MAX_NEGATIVE_ROUNDING: f64 = 1e-12;

/// An entry whose row and column are counted from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) row: u32,
    pub(crate) column: u32,
    pub(crate) value: f64,
}

impl Entry {
    /// Returns the entry, unless it is off the diagonal and negative by more than a rounding error.
    #[inline]
    pub(crate) fn validate_sign(self) -> Result<Entry, ReadErrorKind> {
        if self.value < -MAX_NEGATIVE_ROUNDING && self.row != self.column {
            Err(ReadErrorKind::NegativeEntry(self.value))
        } else {
            Ok(self)
        }
    }

    /// Returns the entry's source state in a matrix with `orientation`.
    #[inline]
    pub(crate) fn get_source_state(self, orientation: Orientation) -> usize {
        match orientation {
            Orientation::Rows => self.row as usize,
            Orientation::Columns => self.column as usize,
        }
    }

    /// Returns the entry's target state in a matrix with `orientation`.
    #[inline]
    pub(crate) fn get_target_state(self, orientation: Orientation) -> usize {
        match orientation {
            Orientation::Rows => self.column as usize,
            Orientation::Columns => self.row as usize,
        }
    }
}

/// An entry of a binary array. `f64` represents every index below 2^53 exactly, of either sign.
#[derive(Clone, Copy)]
pub(crate) struct UncheckedEntry {
    pub(crate) row: f64,
    pub(crate) column: f64,
    pub(crate) value: f64,
}

impl UncheckedEntry {
    pub(crate) fn to_transposed(self) -> UncheckedEntry {
        UncheckedEntry { row: self.column, column: self.row, value: self.value }
    }

    /// Checks the indices against `state_count`, and that the value is finite and of valid sign.
    pub(crate) fn validate_entry(self, state_count: usize) -> Result<Entry, ReadError> {
        let UncheckedEntry { row, column, value } = self;
        let locate_error =
            |kind: ReadErrorKind| kind.with_location(format_args!("entry [{row}, {column}]"));
        for index in [row, column] {
            if !(0.0..state_count as f64).contains(&index) {
                return Err(locate_error(ReadErrorKind::StateOutOfRange {
                    index: index as i128,
                    first: 0,
                    last: state_count as u64 - 1,
                }));
            }
        }
        if !value.is_finite() {
            return Err(locate_error(ReadErrorKind::NotFinite(value.to_string())));
        }
        Entry { row: row as u32, column: column as u32, value }
            .validate_sign()
            .map_err(locate_error)
    }
}

/// Returns the total length of `chunks`.
pub(crate) fn count_entries<T>(chunks: &[Vec<T>]) -> u64 {
    chunks.iter().map(|chunk| chunk.len() as u64).sum()
}

/// Returns the matrix of the entries in `chunks`. Repeated entries are summed.
pub(crate) fn assemble_matrix(state_count: usize, chunks: &[Vec<Entry>]) -> SparseMatrix {
    let triples = chunks.iter().flatten().map(|entry| (entry.row, entry.column, entry.value));
    SparseMatrix::from_entries(state_count, triples)
}
