//! The output of every format's parser: a square matrix that has not been interpreted.

use qsd_core::{MAX_STATES, SparseMatrix};

use crate::error::ReadErrorKind;
use crate::labels::Labels;
use crate::note::{InputKind, ReadNote};
use crate::options::Entries;
use crate::precision::Precision;

/// The number of states that a file may declare beyond those that its entries can refer to.
const MAX_EMPTY_STATES: u64 = 1_000_000;

/// A square matrix as a file holds it. Off the diagonal, only rounding errors can be negative.
#[derive(Debug)]
pub(crate) struct RawMatrix {
    pub(crate) input: InputKind,
    pub(crate) matrix: SparseMatrix,
    pub(crate) labels: Labels,
    /// The initial state, if the file marks one.
    pub(crate) initial_state: Option<usize>,
    /// The kind of entries that the file states, reconciled with the options.
    pub(crate) stated_entries: Option<Entries>,
    pub(crate) precision: Precision,
    /// Whether a state that has a label but no row is absorbing.
    pub(crate) omits_absorbing_rows: bool,
    pub(crate) notes: Vec<ReadNote>,
}

impl RawMatrix {
    /// Returns `matrix` with its states numbered from 1 and no other metadata.
    pub(crate) fn new(input: InputKind, matrix: SparseMatrix, precision: Precision) -> RawMatrix {
        RawMatrix {
            input,
            matrix,
            labels: Labels::Numbered(1),
            initial_state: None,
            stated_entries: None,
            precision,
            omits_absorbing_rows: false,
            notes: Vec::new(),
        }
    }

    /// Returns whether the input is a table, which is commonly written in either orientation.
    pub(crate) fn is_table(&self) -> bool {
        matches!(self.input, InputKind::Table | InputKind::Sheet(_))
    }
}

/// Validates a declared shape before memory is allocated for it, and returns the state count.
pub(crate) fn validate_shape(
    row_count: u64,
    column_count: u64,
    entry_count: u64,
) -> Result<usize, ReadErrorKind> {
    // An entry refers to at most two states.
    let max_state_count = entry_count.saturating_mul(2).saturating_add(MAX_EMPTY_STATES);
    if row_count != column_count {
        Err(ReadErrorKind::NotSquare { row_count, column_count })
    } else if row_count == 0 {
        Err(ReadErrorKind::Empty)
    } else if row_count > max_state_count.min(MAX_STATES as u64) {
        Err(ReadErrorKind::TooManyStates { state_count: row_count, entry_count })
    } else {
        Ok(row_count as usize)
    }
}
