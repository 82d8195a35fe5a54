//! Extraction of a matrix as a square of numbers, with optional labels above it and to its left.

use std::collections::HashSet;
use std::ops::Range;

use super::block::{Block, BlockColumn, compute_header_shift, count_numbers, is_entry};
use crate::cell::is_blank;
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::{format_truncated_list, truncate_text};
use crate::grid::{Grid, Row};
use crate::labels::{canonicalize_label, extract_label, is_total_label, validate_label};
use crate::note::ReadNote;
use crate::number::is_trimmed_number;

/// Returns the block among `rows`.
pub(super) fn find_block<'a>(grid: &'a Grid, rows: &[&'a Row]) -> Result<Block<'a>, ReadError> {
    let mut extent = find_largest_run(rows).ok_or(ReadErrorKind::NoTable)?;
    let labelled_count = rows[extent.clone()].iter().filter(|row| starts_with_text(row)).count();
    let has_text_labels = 2 * labelled_count > extent.len();
    trim_run(rows, &mut extent, has_text_labels);

    let mut square = Square::new(grid, &rows[extent.clone()], has_text_labels);
    if square.header.is_none() && extent.start > 0 {
        square.header = square.recognize_header(rows[extent.start - 1]);
        extent.start -= usize::from(square.header.is_some());
    }
    square.check_row_widths()?;
    square.include_blank_columns();
    square.include_blank_rows();
    square.check_shape()?;
    let labels = square.extract_labels()?;

    let mut notes = Vec::new();
    if has_text_labels && square.header.is_some() {
        notes.push(ReadNote::ColumnsMatchedByPosition);
    }
    let columns = square.columns.into_iter().enumerate();
    let columns = columns.map(|(state, grid_column)| BlockColumn { grid_column, state }).collect();
    Ok(Block { rows: square.rows, columns, labels, extent, notes })
}

fn starts_with_text(row: &Row) -> bool {
    !is_entry(row.get_first_filled_cell())
}

/// Returns whether at least half of the filled cells of `row` are entries, and either one of them
/// is a number or every cell is an entry.
fn is_data_row(row: &Row) -> bool {
    !row.is_comment()
        && (row.cells.iter().any(|cell| is_trimmed_number(cell.trim()))
            || row.cells.iter().all(is_entry))
        && 2 * row.cells.iter().filter(|cell| is_entry(cell)).count() >= row.count_filled_cells()
}

/// Returns the run of data rows, interrupted only by comments, that has the most numbers.
fn find_largest_run(rows: &[&Row]) -> Option<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for index in (0..rows.len()).filter(|&index| is_data_row(rows[index])) {
        if let Some(run) = runs.last_mut()
            && rows[run.end..index].iter().all(|row| row.is_comment())
        {
            run.end = index + 1;
        } else {
            runs.push(index..index + 1);
        }
    }
    // Counting parses every cell, which a single run does not need.
    if runs.len() == 1 {
        return runs.pop();
    }
    runs.into_iter()
        .max_by_key(|run| rows[run.clone()].iter().map(|row| count_numbers(row)).sum::<usize>())
}

/// Removes from `run` any lines such as `Year,2024` above a matrix without labels, and a row of
/// totals below any matrix.
fn trim_run(rows: &[&Row], run: &mut Range<usize>, has_text_labels: bool) {
    while run.len() > 1
        && !has_text_labels
        && starts_with_text(rows[run.start])
        && rows[run.start].count_filled_cells() < rows[run.start + 1].count_filled_cells()
    {
        run.start += 1;
    }
    if run.len() > 1 && is_total_label(rows[run.end - 1].get_first_filled_cell()) {
        run.end -= 1;
    }
}

/// Returns whether `cells` are consecutive integers from 0 or from 1.
fn is_index_sequence<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_equal = |(cell, index): (&str, i32)| cell.parse() == Ok(f64::from(index));
    [0, 1].into_iter().any(|first_index| cells.clone().zip(first_index..).all(is_equal))
}

/// Returns the columns below `width` in which any of `rows` has a non-blank cell.
fn find_filled_columns(rows: &[&Row], width: usize) -> Vec<usize> {
    let mut is_filled = vec![false; width];
    for (column, cell) in rows.iter().flat_map(|row| row.cells.iter().enumerate()) {
        is_filled[column] = is_filled[column] || !is_blank(cell);
    }
    (0..width).filter(|&column| is_filled[column]).collect()
}

/// The row of column labels.
#[derive(Clone, Copy)]
struct ShiftedHeader<'a> {
    row: &'a Row,
    /// The offset from the column of a label to the column of its numbers.
    shift: isize,
}

/// A candidate for the matrix.
struct Square<'a> {
    grid: &'a Grid,
    rows: Vec<&'a Row>,
    /// The grid's columns that hold entries.
    columns: Vec<usize>,
    /// The most cells in a row.
    width: usize,
    label_column: Option<usize>,
    /// Whether the row labels are only indices.
    has_index_column: bool,
    header: Option<ShiftedHeader<'a>>,
}

impl<'a> Square<'a> {
    /// Separates `run` into entries, row labels and a header of indices.
    fn new(grid: &'a Grid, run: &[&'a Row], has_text_labels: bool) -> Square<'a> {
        let mut rows: Vec<&Row> = run.iter().copied().filter(|row| !row.is_comment()).collect();
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let mut columns = find_filled_columns(&rows, width);

        // Numeric labels are recognised by being consecutive, and by leaving a square.
        let is_first_row_indices = |columns: &[usize]| {
            is_index_sequence(columns.iter().map(|&column| rows[0].get_cell(column)))
        };
        let is_first_column_indices =
            || is_index_sequence(rows.iter().map(|row| row.get_cell(columns[0])));
        let has_both_indices = rows.len() > 2
            && rows[0].get_cell(columns[0]).is_empty()
            && is_first_row_indices(&columns[1..]);
        let has_index_column = !has_text_labels
            && (has_both_indices || (columns.len() == rows.len() + 1 && is_first_column_indices()));
        let has_index_row =
            has_both_indices || (rows.len() == columns.len() + 1 && is_first_row_indices(&columns));

        let label_column = (has_text_labels || has_index_column).then(|| columns.remove(0));
        let header = has_index_row.then(|| ShiftedHeader { row: rows.remove(0), shift: 0 });
        Square { grid, rows, columns, width, label_column, has_index_column, header }
    }

    /// Returns `row`, which is directly above the entries, as their header if it has a cell for
    /// each column.
    fn recognize_header(&self, row: &'a Row) -> Option<ShiftedHeader<'a>> {
        let shift = compute_header_shift(self.grid, row, self.rows[0]);
        let has_label = |column: &usize| {
            column.checked_add_signed(-shift).is_some_and(|index| !row.get_cell(index).is_empty())
        };
        let valid_cell_counts = self.columns.len().max(2)..=self.rows.len() + 1;
        // Between spaces, a comment may have the right number of words by coincidence.
        let is_header = valid_cell_counts.contains(&row.count_filled_cells())
            && self.columns.iter().all(has_label)
            && !(self.grid.is_whitespace_separated() && row.is_comment());
        is_header.then_some(ShiftedHeader { row, shift })
    }

    /// Rejects a short row between white space, where the position of a missing cell is unknown.
    fn check_row_widths(&self) -> Result<(), ReadError> {
        if self.grid.is_whitespace_separated()
            && let Some(row) = self.rows.iter().find(|row| row.cells.len() != self.width)
        {
            let label_count = usize::from(self.label_column.is_some());
            let found = row.cells.len() - label_count;
            let expected = self.width - label_count;
            return Err(ReadErrorKind::RowLengthMismatch { found, expected }.with_line(row.line));
        }
        Ok(())
    }

    /// Includes blank columns as zeros if that makes the matrix square: those between the filled
    /// columns, or else all of them.
    fn include_blank_columns(&mut self) {
        let all_columns = self.label_column.map_or(0, |column| column + 1)..self.width;
        if let (Some(&first), Some(&last)) = (self.columns.first(), self.columns.last())
            && last + 1 - first == self.rows.len()
        {
            self.columns = (first..=last).collect();
        } else if all_columns.len() == self.rows.len() {
            self.columns = all_columns.collect();
        }
    }

    /// Includes rows of blank cells as zeros if that makes a matrix without row labels square.
    fn include_blank_rows(&mut self) {
        if self.rows.len() == self.columns.len() || self.label_column.is_some() {
            return;
        }
        let first_line = self.rows[0].line;
        let last_line = self.rows[self.rows.len() - 1].line;
        let is_candidate = |row: &&Row| {
            row.line >= first_line && row.cells.len() == self.width && !row.is_comment()
        };
        let candidates = self.grid.rows.iter().filter(is_candidate);
        let rows: Vec<&Row> = candidates
            .take_while(|row| row.line <= last_line || row.count_filled_cells() == 0)
            .collect();
        if rows.len() == self.columns.len() {
            self.rows = rows;
        }
    }

    /// Checks that the matrix is square, and recognises several squares between blank lines.
    fn check_shape(&self) -> Result<(), ReadError> {
        let row_count = self.rows.len();
        let column_count = self.columns.len();
        if row_count == column_count {
            return Ok(());
        }
        let first_line = self.rows[0].line;
        let last_line = self.rows[row_count - 1].line;
        let lines_after_gaps: Vec<usize> = self
            .rows
            .windows(2)
            .filter(|pair| pair[1].line > pair[0].line + 1)
            .map(|pair| pair[1].line)
            .collect();
        if row_count == (lines_after_gaps.len() + 1) * column_count {
            let lines = format!("lines {first_line}, {}", format_truncated_list(lines_after_gaps));
            return Err(ReadErrorKind::MultipleBlocks(lines).into());
        }
        let kind = ReadErrorKind::NotSquare {
            row_count: row_count as u64,
            column_count: column_count as u64,
        };
        Err(kind.with_location(format_args!("lines {first_line} to {last_line}")))
    }

    /// Returns the row labels, or else the column labels; `None` if there are neither.
    fn extract_labels(&self) -> Result<Option<Vec<String>>, ReadError> {
        // pandas numbers the rows of a frame whose columns have real labels.
        let prefers_header = self.has_index_column && self.header.is_some();
        if let Some(column) = self.label_column
            && !prefers_header
        {
            return self.parse_labels(self.rows.iter().map(|&row| (row, column))).map(Some);
        }
        let Some(ShiftedHeader { row, shift }) = self.header else {
            return Ok(None);
        };
        let cells = self.columns.iter().map(|column| (row, column.saturating_add_signed(-shift)));
        self.parse_labels(cells).map(Some)
    }

    /// Returns the labels in `cells`, each a row and a column. They must be valid and distinct.
    fn parse_labels(
        &self,
        cells: impl Iterator<Item = (&'a Row, usize)>,
    ) -> Result<Vec<String>, ReadError> {
        let mut labels = Vec::new();
        let mut canonical_labels = HashSet::new();
        for (row, column) in cells {
            let locate_error = |kind| self.grid.locate_error(kind, row, column);
            let text = extract_label(row.cells.get(column).unwrap_or(""));
            let label = text.trim_start_matches("# ");
            validate_label(label).map_err(locate_error)?;
            if label.is_empty() {
                return Err(locate_error(ReadErrorKind::BlankLabel));
            }
            if !canonical_labels.insert(canonicalize_label(label).into_owned()) {
                return Err(locate_error(ReadErrorKind::DuplicateLabel(truncate_text(label))));
            }
            labels.push(label.to_owned());
        }
        Ok(labels)
    }
}
