//! Recognition of a header row whose labels recur as the labels of the rows below it.

use std::collections::HashMap;

use super::block::{compute_header_shift, is_entry};
use crate::grid::{Grid, Row};
use crate::labels::{canonicalize_label, extract_label, normalize_label};
use crate::number::is_trimmed_number;

/// The number of rows below a header in which the first row of entries must lie.
const FIRST_ROW_SEARCH_ROWS: usize = 3;
/// The number of rows, beyond one for each label, in which the header's labels are searched for.
const EXTRA_SEARCH_ROWS: usize = 3;

/// One label of a header.
pub(super) struct ColumnLabel {
    pub(super) text: String,
    /// The grid's column that holds this label's numbers.
    pub(super) column: usize,
}

/// A row of state labels.
pub(super) struct LabelHeader<'a> {
    pub(super) row: &'a Row,
    /// The grid's column that holds the row labels.
    pub(super) label_column: usize,
    pub(super) labels: Vec<ColumnLabel>,
    /// The index of the first label with each canonical form.
    canonical_indices: HashMap<String, usize>,
    /// The index of the label with each normalised key; `None` for a key that several share.
    normalized_indices: HashMap<String, Option<usize>>,
}

/// Returns whether `row` has an entry after its label. pandas may write the name of its index on a
/// line of its own.
pub(super) fn has_entries(row: &Row) -> bool {
    row.count_filled_cells() > 1
        && row.cells.iter().skip(row.find_first_filled_column() + 1).any(is_entry)
}

impl<'a> LabelHeader<'a> {
    /// Returns `row` as a header, if enough of `rows_below` have its labels.
    pub(super) fn recognize_header(
        grid: &Grid,
        row: &'a Row,
        rows_below: &[&Row],
    ) -> Option<LabelHeader<'a>> {
        let first_row = rows_below
            .iter()
            .take(FIRST_ROW_SEARCH_ROWS)
            .find(|row| has_entries(row) && !row.is_comment())?;
        let shift = compute_header_shift(grid, row, first_row);
        let header = LabelHeader::new(row, first_row, shift);
        let is_header = header.labels.len() >= 2
            && !header.is_data_row(shift)
            && header.matches_rows(first_row, rows_below);
        is_header.then_some(header)
    }

    /// Interprets `row` as the header of `first_row`, from whose columns it is offset by `shift`.
    fn new(row: &'a Row, first_row: &Row, shift: isize) -> LabelHeader<'a> {
        let first_column = first_row.find_first_filled_column();
        let label_column = find_label_column(row, first_row);
        let mut header = LabelHeader {
            row,
            label_column,
            labels: Vec::new(),
            canonical_indices: HashMap::new(),
            normalized_indices: HashMap::new(),
        };
        for (cell_index, cell) in row.cells.iter().enumerate() {
            let Some(column) = cell_index.checked_add_signed(shift) else {
                continue;
            };
            let text = extract_label(cell);
            let is_entry_column =
                column != label_column && (column > first_column || label_column > first_column);
            if is_entry_column && !text.is_empty() {
                header.push_label(ColumnLabel { text: text.into_owned(), column });
            }
        }
        header
    }

    fn push_label(&mut self, label: ColumnLabel) {
        let index = self.labels.len();
        self.canonical_indices.entry(canonicalize_label(&label.text).into_owned()).or_insert(index);
        self.normalized_indices
            .entry(normalize_label(&label.text))
            .and_modify(|shared_index| *shared_index = None)
            .or_insert(Some(index));
        self.labels.push(label);
    }

    /// Returns whether the row holds entries. A header with numeric labels has no number in its
    /// corner, no repeated label and no fraction.
    fn is_data_row(&self, shift: isize) -> bool {
        let texts = self.labels.iter().map(|label| label.text.as_str());
        let mut numbers = texts.filter(|text| is_trimmed_number(text)).peekable();
        if numbers.peek().is_none() {
            return false;
        }
        let has_numeric_corner =
            shift <= 0 && is_trimmed_number(self.row.get_cell(self.label_column));
        let has_repeated_label = self.canonical_indices.len() < self.labels.len();
        let is_fraction = |text: &str| text.parse::<f64>().is_ok_and(|value| value.fract() != 0.0);
        has_numeric_corner || has_repeated_label || numbers.any(is_fraction)
    }

    /// Returns whether at least half of the rows of entries have one of the labels, or all of them
    /// if the labels are numbers.
    fn matches_rows(&self, first_row: &Row, rows_below: &[&Row]) -> bool {
        let label_count = self.labels.len();
        let searched_rows = rows_below.iter().take(label_count + EXTRA_SEARCH_ROWS);
        let matched_count = searched_rows.filter_map(|row| self.find_label_index(row)).count();
        let entry_row_count =
            rows_below.iter().take(label_count).filter(|row| has_entries(row)).count();
        if self.labels.iter().all(|label| is_trimmed_number(&label.text)) {
            // Numbers that only partly match are two numberings, such as from 0 and from 1.
            self.find_label_index(first_row).is_some() && matched_count >= entry_row_count
        } else {
            2 * matched_count >= entry_row_count.max(1)
        }
    }

    /// Returns the index of the label that equals that of `row`, or else of the only one that does
    /// after normalisation.
    pub(super) fn find_label_index(&self, row: &Row) -> Option<usize> {
        let label = extract_label(row.cells.get(self.label_column)?);
        if label.is_empty() {
            return None;
        }
        match self.canonical_indices.get(&*canonicalize_label(&label)) {
            Some(&index) => Some(index),
            None => *self.normalized_indices.get(&normalize_label(&label))?,
        }
    }

    /// Returns whether the label at `index` equals an earlier one.
    pub(super) fn is_duplicate(&self, index: usize) -> bool {
        self.canonical_indices[&*canonicalize_label(&self.labels[index].text)] != index
    }
}

/// Returns the column of the row labels. It is the first filled one of `first_row`, unless that
/// holds a number or a caption and another of its cells occurs in `header`.
fn find_label_column(header: &Row, first_row: &Row) -> usize {
    let is_header_label = |cell: &str| {
        !is_trimmed_number(cell)
            && !["", "C"].contains(&cell)
            && header.cells.iter().any(|header_cell| header_cell.trim() == cell)
    };
    let first_column = first_row.find_first_filled_column();
    let Some(column) = first_row.cells.iter().position(|cell| is_header_label(cell.trim())) else {
        return first_column;
    };
    // A caption such as `From` may be to the left of the labels, in merged cells.
    let has_caption = column == first_column + 1 && header.get_cell(first_column).is_empty();
    if has_caption || is_trimmed_number(first_row.get_cell(first_column)) {
        column
    } else {
        first_column
    }
}
