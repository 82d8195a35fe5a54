//! Distinction of a row or column of totals from a state, by its sums as well as its label.

use crate::cell::{is_complement, is_zero_placeholder};
use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::grid::Row;
use crate::labels::{is_total_label, normalize_label};
use crate::number::parse_with_either_mark;
use crate::precision::MAX_RELATIVE_ROUNDING;

/// The relative tolerance within which a column with an unrecognised header is compared with the
/// row sums.
const EXACT_TOLERANCE: f64 = 1e-9;
/// Headers, other than `Total` and `Sum`, under which tables give row totals.
const SAMPLE_SIZE_KEYS: [&str; 5] = ["n", "ni", "atrisk", "margin", "overall"];

/// Returns the value of `cell`; `None` unless it is a number or stands for zero.
fn parse_cell(cell: &str) -> Option<f64> {
    if cell.is_empty() || is_zero_placeholder(cell) {
        return Some(0.0);
    }
    parse_with_either_mark(cell)
}

/// Returns the value of a cell of totals; `None` if it is blank or text.
fn parse_total(cell: &str) -> Option<f64> {
    if cell.is_empty() { None } else { parse_cell(cell) }
}

/// Returns whether `cells` sum to `total`, within `tolerance` of the largest value; `None` if a
/// complement prevents the comparison.
fn compare_sum<'a>(
    total: f64,
    cells: impl Iterator<Item = &'a str>,
    tolerance: f64,
) -> Option<bool> {
    let mut sum = 0.0;
    let mut magnitude = total.abs();
    for cell in cells {
        if is_complement(cell) {
            return None;
        }
        let value = parse_cell(cell).unwrap_or(0.0);
        sum += value;
        magnitude = magnitude.max(value.abs());
    }
    Some((sum - total).abs() <= tolerance * magnitude)
}

/// The comparison of one column with the sums of the other columns.
struct ColumnComparison {
    /// The number of rows in which a comparison is possible.
    row_count: usize,
    /// Whether the column equals the sum in all of those rows.
    is_sum: bool,
}

/// The cells of a labelled matrix, which may include totals.
pub(super) struct MatrixCells<'a> {
    pub(super) rows: Vec<&'a Row>,
    pub(super) columns: Vec<usize>,
}

impl MatrixCells<'_> {
    /// Returns whether `total_row` holds the sum of each column over the other rows.
    pub(super) fn is_total_row(&self, total_row: &Row) -> bool {
        let other_rows = self.rows.iter().filter(|row| row.line != total_row.line);
        self.columns.iter().all(|&column| {
            let Some(total) = parse_total(total_row.get_cell(column)) else {
                return true;
            };
            let cells = other_rows.clone().map(|row| row.get_cell(column));
            compare_sum(total, cells, MAX_RELATIVE_ROUNDING) != Some(false)
        })
    }

    /// Returns whether `column`, with this `header`, holds row totals. `matching_row` is the row
    /// with the same label, if there is one.
    pub(super) fn is_total_column(
        &self,
        column: usize,
        header: &str,
        matching_row: Option<&Row>,
    ) -> Result<bool, ReadErrorKind> {
        let is_named_total = is_total_label(header);
        let suggests_total =
            is_named_total || SAMPLE_SIZE_KEYS.contains(&&*normalize_label(header));
        if let Some(row) = matching_row {
            return Ok(suggests_total
                && self.compare_column(column, MAX_RELATIVE_ROUNDING).is_sum
                && self.is_total_row(row));
        }
        let tolerance = if suggests_total { MAX_RELATIVE_ROUNDING } else { EXACT_TOLERANCE };
        let ColumnComparison { row_count, is_sum } = self.compare_column(column, tolerance);

        let has_blank_totals = is_named_total && row_count < self.rows.len();
        let has_unit_totals =
            row_count > 1 && (self.is_constant(column, 1.0) || self.is_constant(column, 100.0));
        if is_sum && (has_blank_totals || has_unit_totals) {
            return Ok(true);
        }

        // A column that gives every row a required sum is a state, unless it is a named total of
        // counts that make such a sum by coincidence.
        let is_zero = self.is_constant(column, 0.0);
        let completes_sums =
            !is_zero && [1.0, 100.0, 0.0].into_iter().any(|sum| self.has_row_sums(sum));
        if completes_sums && !(is_named_total && is_sum && !self.has_row_sums(1.0)) {
            return Ok(false);
        }

        if is_sum && suggests_total && row_count > 0 {
            Ok(true)
        } else if is_named_total {
            Err(ReadErrorKind::InconsistentTotalColumn(truncate_text(header)))
        } else if is_sum && row_count > 1 && !is_zero {
            Err(ReadErrorKind::AmbiguousTotalColumn(truncate_text(header)))
        } else {
            Ok(false)
        }
    }

    fn compare_column(&self, column: usize, tolerance: f64) -> ColumnComparison {
        let mut comparison = ColumnComparison { row_count: 0, is_sum: true };
        for row in &self.rows {
            let other_columns = self.columns.iter().filter(|&&other| other != column);
            let cells = other_columns.map(|&other| row.get_cell(other));
            if let Some(total) = parse_total(row.get_cell(column))
                && let Some(is_equal) = compare_sum(total, cells, tolerance)
            {
                comparison.row_count += 1;
                comparison.is_sum &= is_equal;
            }
        }
        comparison
    }

    /// Returns whether every cell in `column` equals `value`.
    fn is_constant(&self, column: usize, value: f64) -> bool {
        self.rows.iter().all(|row| parse_cell(row.get_cell(column)) == Some(value))
    }

    /// Returns whether each row, with all of its columns, has this `sum`.
    fn has_row_sums(&self, sum: f64) -> bool {
        self.rows.iter().all(|row| {
            let cells = self.columns.iter().map(|&column| row.get_cell(column));
            compare_sum(sum, cells, MAX_RELATIVE_ROUNDING) != Some(false)
        })
    }
}
