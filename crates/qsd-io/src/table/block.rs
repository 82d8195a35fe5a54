//! The position of a matrix in a grid, and the classification of cells that both searches use.

use std::ops::Range;

use crate::cell::is_zero_placeholder;
use crate::grid::{Grid, Row};
use crate::note::ReadNote;
use crate::number::is_trimmed_number;

/// A column of a grid that belongs to the matrix.
pub(super) struct BlockColumn {
    pub(super) grid_column: usize,
    pub(super) state: usize,
}

/// The cells of a grid that form the matrix.
pub(super) struct Block<'a> {
    /// The rows of the first states, in order. Any further states have only a column.
    pub(super) rows: Vec<&'a Row>,
    pub(super) columns: Vec<BlockColumn>,
    /// The label of each state, if the table has labels.
    pub(super) labels: Option<Vec<String>>,
    /// The indices, among the rows that were searched, of the matrix and its header.
    pub(super) extent: Range<usize>,
    pub(super) notes: Vec<ReadNote>,
}

impl Block<'_> {
    /// Iterates over the trimmed cells in row-major order.
    pub(super) fn iter_cells(&self) -> impl Iterator<Item = &str> {
        self.rows
            .iter()
            .flat_map(|row| self.columns.iter().map(|column| row.get_cell(column.grid_column)))
    }
}

/// Returns whether `cell` is a number, an upper-case complement, or a dash for zero.
pub(super) fn is_entry(cell: &str) -> bool {
    let cell = cell.trim();
    is_trimmed_number(cell) || cell == "C" || is_zero_placeholder(cell)
}

pub(super) fn count_numbers(row: &Row) -> usize {
    row.cells.iter().filter(|cell| is_trimmed_number(cell.trim())).count()
}

/// Returns the offset from the column of a cell in `header` to the column of its numbers in
/// `data_row`.
pub(super) fn compute_header_shift(grid: &Grid, header: &Row, data_row: &Row) -> isize {
    let width_difference =
        data_row.compute_filled_width() as isize - header.compute_filled_width() as isize;
    if width_difference < 0 && grid.is_whitespace_separated() {
        // NumPy writes `#` before the header.
        if header.get_cell(0) == "#" {
            return -1;
        }
        // The corner cell has several words, such as `From \ To`.
        if !is_trimmed_number(data_row.get_cell(0)) {
            return width_difference;
        }
    }
    // R omits the corner cell.
    let omits_corner = width_difference == 1
        && !header.get_cell(0).is_empty()
        && grid.origin.sheet.is_none()
        && header.cells.len() < data_row.cells.len();
    isize::from(omits_corner)
}
