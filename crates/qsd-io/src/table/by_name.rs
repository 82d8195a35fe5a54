//! Extraction of a matrix whose rows and columns are matched by label.

use std::collections::{HashMap, HashSet};

use super::block::{Block, BlockColumn, count_numbers, is_entry};
use super::label_header::{LabelHeader, has_entries};
use super::totals::MatrixCells;
use crate::cell::is_missing_value;
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::{format_truncated_list, truncate_text};
use crate::grid::{Grid, Row};
use crate::labels::{check_target_labels, extract_label, is_total_label, validate_label};
use crate::note::ReadNote;
use crate::number::is_trimmed_number;

/// The number of rows from the top in which the header is searched for.
const HEADER_SEARCH_ROWS: usize = 200;

/// A row whose label is in the header.
struct LabelledRow<'a> {
    row: &'a Row,
    /// The index of its label in the header.
    label_index: usize,
}

/// The header's labels, partitioned by whether their columns are states.
struct ColumnSelection {
    state_indices: Vec<usize>,
    skipped_indices: Vec<usize>,
}

/// A header and the labelled rows below it.
struct LabelledTable<'a> {
    grid: &'a Grid,
    header: LabelHeader<'a>,
    rows: Vec<LabelledRow<'a>>,
    /// The number of rows below the header, up to and including the last labelled one.
    body_length: usize,
}

/// Returns the block among `rows`; `None` if no header has labels that recur below it.
pub(super) fn find_block<'a>(
    grid: &'a Grid,
    rows: &[&'a Row],
) -> Result<Option<Block<'a>>, ReadError> {
    for (header_index, row) in rows.iter().enumerate().take(HEADER_SEARCH_ROWS) {
        let rows_below = &rows[header_index + 1..];
        let Some(header) = LabelHeader::recognize_header(grid, row, rows_below) else {
            continue;
        };
        let mut table = LabelledTable { grid, header, rows: Vec::new(), body_length: 0 };
        table.collect_rows(rows_below)?;
        let block = table.build_block(header_index)?;
        table.check_total_rows(rows_below, &block)?;
        table.check_row_widths()?;
        return Ok(Some(block));
    }
    Ok(None)
}

/// Returns whether `row` is a comment, a row of totals or text without entries.
fn is_annotation(row: &Row) -> bool {
    row.is_comment() || is_total_label(row.get_first_filled_cell()) || !has_entries(row)
}

impl<'a> LabelledTable<'a> {
    /// Collects the labelled rows from `rows_below` the header, until another table starts.
    fn collect_rows(&mut self, rows_below: &[&'a Row]) -> Result<(), ReadError> {
        let mut used_labels = HashSet::new();
        for (index, &row) in rows_below.iter().enumerate() {
            let gap = &rows_below[self.body_length..index];
            let previous_row = if index == 0 { self.header.row } else { rows_below[index - 1] };
            let is_adjacent = gap.is_empty() && row.line <= previous_row.line + 1;
            let Some(label_index) = self.header.find_label_index(row) else {
                if is_annotation(row) {
                    continue;
                }
                let has_unused_label = |later_row: &&Row| {
                    let label_index = self.header.find_label_index(later_row);
                    label_index.is_some_and(|label_index| !used_labels.contains(&label_index))
                };
                if is_adjacent || rows_below[index..].iter().any(has_unused_label) {
                    return Err(self.create_unknown_row_error(row));
                }
                break;
            };
            let is_possible_header = |row: &&Row| row.count_filled_cells() > 1 && !row.is_comment();
            if used_labels.len() > 1 && gap.iter().any(is_possible_header) {
                break;
            }
            if !used_labels.insert(label_index) {
                if is_adjacent {
                    return Err(self.create_row_label_error(row, ReadErrorKind::DuplicateLabel));
                }
                break;
            }
            self.rows.push(LabelledRow { row, label_index });
            self.body_length = index + 1;
        }
        Ok(())
    }

    /// Returns the error that `create_kind` builds from the label of `row`, at that label's cell.
    fn create_row_label_error(
        &self,
        row: &Row,
        create_kind: impl FnOnce(String) -> ReadErrorKind,
    ) -> ReadError {
        let column = self.header.label_column;
        self.grid.locate_error(create_kind(truncate_text(row.get_cell(column))), row, column)
    }

    fn create_unknown_row_error(&self, row: &Row) -> ReadError {
        let labels = self.header.labels.iter().map(|label| truncate_text(&label.text));
        let columns = format_truncated_list(labels);
        self.create_row_label_error(row, |label| ReadErrorKind::UnknownRow { row: label, columns })
    }

    /// Returns the error `kind` at the header's label with `label_index`.
    fn locate_header_error(&self, kind: ReadErrorKind, label_index: usize) -> ReadError {
        self.grid.locate_error(kind, self.header.row, self.header.labels[label_index].column)
    }

    /// Builds the block. The rows are the first states, and each column of numbers without a row is
    /// one more, unless it holds totals.
    fn build_block(&self, header_index: usize) -> Result<Block<'a>, ReadError> {
        let rows_by_label: HashMap<usize, &Row> =
            self.rows.iter().map(|labelled| (labelled.label_index, labelled.row)).collect();
        let mut selection = self.select_data_columns(&rows_by_label)?;
        self.skip_total_columns(&mut selection, &rows_by_label)?;

        let mut rows = Vec::new();
        let mut labels = Vec::new();
        let mut states_by_label = HashMap::new();
        for &LabelledRow { row, label_index } in &self.rows {
            if !selection.skipped_indices.contains(&label_index) {
                states_by_label.insert(label_index, rows.len());
                labels.push(extract_label(&row.cells[self.header.label_column]).into_owned());
                rows.push(row);
            }
        }
        let mut columns = Vec::new();
        for label_index in selection.state_indices {
            let label = &self.header.labels[label_index];
            let state = states_by_label.get(&label_index).copied().unwrap_or(labels.len());
            if state == labels.len() {
                labels.push(label.text.clone());
            }
            columns.push(BlockColumn { grid_column: label.column, state });
        }
        check_target_labels(&labels, |state| state < rows.len())?;

        let create_note = |&label_index: &usize| ReadNote::SkippedColumn {
            header: truncate_text(&self.header.labels[label_index].text),
        };
        Ok(Block {
            rows,
            columns,
            labels: Some(labels),
            extent: header_index..header_index + 1 + self.body_length,
            notes: selection.skipped_indices.iter().map(create_note).collect(),
        })
    }

    /// Selects the columns that have a row or any entry, and skips the columns of text.
    fn select_data_columns(
        &self,
        rows_by_label: &HashMap<usize, &Row>,
    ) -> Result<ColumnSelection, ReadError> {
        let mut state_indices = Vec::new();
        let mut skipped_indices = Vec::new();
        for (label_index, label) in self.header.labels.iter().enumerate() {
            if self.header.is_duplicate(label_index) {
                let kind = ReadErrorKind::DuplicateLabel(truncate_text(&label.text));
                return Err(self.locate_header_error(kind, label_index));
            }
            let mut cells = self.rows.iter().map(|labelled| labelled.row.get_cell(label.column));
            if rows_by_label.contains_key(&label_index)
                || cells.any(|cell| is_entry(cell) || is_missing_value(cell))
            {
                state_indices.push(label_index);
            } else {
                skipped_indices.push(label_index);
            }
        }
        Ok(ColumnSelection { state_indices, skipped_indices })
    }

    /// Skips the columns of totals in `selection`, and validates the labels of the others.
    fn skip_total_columns(
        &self,
        selection: &mut ColumnSelection,
        rows_by_label: &HashMap<usize, &Row>,
    ) -> Result<(), ReadError> {
        let ColumnSelection { state_indices, skipped_indices } = selection;
        let mut cells = MatrixCells {
            rows: self.rows.iter().map(|labelled| labelled.row).collect(),
            columns: state_indices.iter().map(|&index| self.header.labels[index].column).collect(),
        };
        for label_index in state_indices.iter().rev() {
            let label = &self.header.labels[*label_index];
            let locate_error = |kind| self.locate_header_error(kind, *label_index);
            let matching_row = rows_by_label.get(label_index).copied();
            // Totals are in the last or the first column, unless their header identifies them.
            let is_outermost =
                [state_indices.first(), state_indices.last()].contains(&Some(label_index));
            let is_total = (is_outermost || is_total_label(&label.text))
                && cells
                    .is_total_column(label.column, &label.text, matching_row)
                    .map_err(locate_error)?;
            if is_total {
                cells.columns.retain(|&column| column != label.column);
                skipped_indices.push(*label_index);
            } else {
                validate_label(&label.text).map_err(locate_error)?;
            }
        }
        state_indices.retain(|index| !skipped_indices.contains(index));
        Ok(())
    }

    /// Rejects a row next to `block` that is labelled as totals but does not hold the column sums.
    fn check_total_rows(&self, rows_below: &[&Row], block: &Block) -> Result<(), ReadError> {
        let cells = MatrixCells {
            rows: block.rows.clone(),
            columns: block.columns.iter().map(|column| column.grid_column).collect(),
        };
        for row in rows_below.iter().take(block.rows.len() + 1) {
            if is_total_label(row.get_cell(self.header.label_column))
                && self.header.find_label_index(row).is_none()
                && !cells.is_total_row(row)
            {
                return Err(self.create_row_label_error(row, ReadErrorKind::InconsistentTotalRow));
            }
        }
        Ok(())
    }

    /// Rejects a row with a number under no label, or with too few cells to assign to columns.
    fn check_row_widths(&self) -> Result<(), ReadError> {
        let labels = &self.header.labels;
        let label_column = self.header.label_column;
        let width = labels[labels.len() - 1].column + 1;
        let mut has_label = vec![false; width];
        for label in labels {
            has_label[label.column] = true;
        }
        for &LabelledRow { row, .. } in &self.rows {
            let stray_column = (label_column + 1..row.cells.len()).find(|&column| {
                has_label.get(column) != Some(&true) && is_trimmed_number(row.get_cell(column))
            });
            // White space cannot delimit a blank cell, so the position of a missing one is unknown.
            let is_short = self.grid.is_whitespace_separated()
                && (label_column + 2..width).contains(&row.cells.len());
            if is_short || stray_column.is_some_and(|column| column <= width) {
                let has_numeric_label = is_trimmed_number(row.get_cell(label_column));
                let found = count_numbers(row) - usize::from(has_numeric_label);
                let kind = ReadErrorKind::RowLengthMismatch { found, expected: labels.len() };
                return Err(self.grid.locate_error(
                    kind,
                    row,
                    stray_column.unwrap_or(label_column),
                ));
            }
            // A number after a blank column belongs to another table.
            if let Some(column) = stray_column {
                let first_address = self.grid.format_address(self.header.row, label_column);
                let second_address = self.grid.format_address(row, column);
                let addresses = format!("{first_address} and {second_address}");
                return Err(ReadErrorKind::MultipleBlocks(addresses).into());
            }
        }
        Ok(())
    }
}
