//! Assignment of a table's columns to the caller's specifications.

use crate::columns::{HEADER_SEARCH_ROWS, HeaderRow, RowFilter};
use crate::decimal_marks::DecimalMarks;
use crate::error::ReadErrorKind;
use crate::grid::{Grid, GridOrigin, MAX_HEAD_ROWS, Row};
use crate::number::{PERCENT_EXPONENT, is_number};
use crate::options::ReadOptions;
use crate::precision::Precision;

/// The role of the column that is in percent if its header has a `%`.
const PROBABILITY_ROLE: &str = "probability";

/// The specification of one column that a caller reads.
#[derive(Clone, Copy, Debug)]
pub struct ColumnSpec {
    /// The headers that the column may have, in lower case and in order of precedence. The first is
    /// its role in [`ReadOptions::column_map`] and its name in errors.
    pub headers: &'static [&'static str],
    /// Whether every table must have the column.
    pub is_required: bool,
    /// Whether the column holds numbers.
    pub is_numeric: bool,
}

impl ColumnSpec {
    pub(super) fn get_role(&self) -> &'static str {
        self.headers[0]
    }
}

/// The column of a table that matches a [`ColumnSpec`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub(super) index: usize,
    is_percent: bool,
}

impl Column {
    /// Returns the decimal exponent of the value that `100%` has in this column.
    pub(super) fn get_unit_exponent(self) -> i32 {
        if self.is_percent { PERCENT_EXPONENT } else { 0 }
    }

    /// Returns the value that `100%` has in this column.
    pub(super) fn get_unit(self) -> f64 {
        if self.is_percent { 100.0 } else { 1.0 }
    }
}

/// The columns and number format of a table, as detected from its first rows. A `spec_index` is an
/// index into the [`ColumnSpec`]s with which the table was read.
#[derive(Debug)]
pub struct TableLayout {
    /// The column for each specification, if the table has it.
    pub(super) columns: Vec<Option<Column>>,
    /// The precision for each specification.
    precisions: Vec<Precision>,
    /// The number of headers. A cell beyond them indicates a stray separator.
    pub(super) width: usize,
    pub(super) marks: DecimalMarks,
    pub(super) origin: GridOrigin,
    pub(super) filter: RowFilter,
    /// The index of the first row after the headers.
    pub(super) first_row: usize,
}

impl TableLayout {
    /// Returns whether the table has the column at `spec_index`.
    pub fn has_column(&self, spec_index: usize) -> bool {
        self.columns[spec_index].is_some()
    }

    /// Returns the largest error in the sum of `values` that the printed precision of the column at
    /// `spec_index` explains.
    pub fn bound_rounding_error(&self, spec_index: usize, values: &[f64]) -> f64 {
        let unit = self.columns[spec_index].map_or(1.0, Column::get_unit);
        let printed_values: Vec<f64> = values.iter().map(|value| value * unit).collect();
        self.precisions[spec_index].bound_row_error(&printed_values, 0) / unit
    }

    /// Returns the layout of `grid`; `None` if it has no row with the required headers.
    pub(super) fn find_layout(
        grid: &Grid,
        specs: &[ColumnSpec],
        options: &ReadOptions,
    ) -> Result<Option<TableLayout>, ReadErrorKind> {
        for row_index in 0..grid.rows.len().min(HEADER_SEARCH_ROWS) {
            let header_row = HeaderRow::new(grid, row_index);
            if header_row.matches_column_map(options)
                && let Some(columns) = assign_columns(&header_row, specs, options)?
            {
                return Ok(Some(TableLayout {
                    filter: RowFilter::new(&header_row, options)?,
                    width: header_row.headers.len(),
                    ..TableLayout::new(grid, specs, columns, row_index + 1)
                }));
            }
        }
        if !matches!(specs, [label, value] if !label.is_numeric && value.is_numeric) {
            return Ok(None);
        }
        Ok((0..2)
            .find_map(|label_column| TableLayout::infer_two_columns(grid, specs, label_column)))
    }

    /// Recognises a table of labels in `label_column` and numbers in the other of two columns, with
    /// any headers or none.
    fn infer_two_columns(
        grid: &Grid,
        specs: &[ColumnSpec],
        label_column: usize,
    ) -> Option<TableLayout> {
        let number_column = 1 - label_column;
        let is_data_row = |row: &Row| {
            row.count_filled_cells() == 2
                && !row.get_cell(label_column).is_empty()
                && is_number(row.get_cell(number_column))
        };
        if grid.rows.iter().any(|row| row.count_filled_cells() > 2 && !row.is_comment()) {
            return None;
        }
        let first_data_row = grid.rows.iter().position(is_data_row)?;
        // An invalid first entry must be reported, so only the top row of two cells is a header.
        let header_index = grid.rows.iter().position(|row| !row.get_cell(1).is_empty())?;
        let columns =
            [label_column, number_column].map(|index| Some(Column { index, is_percent: false }));
        Some(TableLayout::new(grid, specs, columns.to_vec(), first_data_row.min(header_index + 1)))
    }

    /// Detects the number format of `columns` from the rows of `grid` at `first_row` and after.
    fn new(
        grid: &Grid,
        specs: &[ColumnSpec],
        columns: Vec<Option<Column>>,
        first_row: usize,
    ) -> TableLayout {
        let iter_cells = |column: Option<Column>| {
            let rows = grid.rows[first_row..].iter().take(MAX_HEAD_ROWS);
            rows.filter_map(move |row| row.cells.get(column?.index))
        };
        let numeric_cells = columns
            .iter()
            .zip(specs)
            .filter(|(_, spec)| spec.is_numeric)
            .flat_map(|(&column, _)| iter_cells(column));
        TableLayout {
            marks: DecimalMarks::from_cells(numeric_cells, grid.separator),
            precisions: columns
                .iter()
                .map(|&column| Precision::from_cells(iter_cells(column)))
                .collect(),
            width: columns.len(),
            columns,
            origin: grid.origin.clone(),
            filter: RowFilter::default(),
            first_row,
        }
    }
}

/// Returns the column for each of `specs`; `None` if a required one is absent from `header_row`.
fn assign_columns(
    header_row: &HeaderRow,
    specs: &[ColumnSpec],
    options: &ReadOptions,
) -> Result<Option<Vec<Option<Column>>>, ReadErrorKind> {
    let mapped_columns = specs
        .iter()
        .map(|spec| header_row.find_mapped_column(options, &[spec.get_role()]))
        .collect::<Result<Vec<_>, _>>()?;
    let mut candidate_lists = Vec::new();
    for (spec, mapped_column) in specs.iter().zip(&mapped_columns) {
        let candidates = match mapped_column {
            Some(column) => vec![*column],
            None => find_candidates(header_row, spec, &mapped_columns),
        };
        if spec.is_required && candidates.is_empty() {
            return Ok(None);
        }
        candidate_lists.push(candidates);
    }
    let mut columns = Vec::new();
    for (spec, candidates) in specs.iter().zip(candidate_lists) {
        let role = spec.get_role();
        if candidates.len() > 1 {
            return Err(ReadErrorKind::AmbiguousColumn {
                role,
                candidates: header_row.format_headers(candidates),
                has_distinct_entries: false,
            });
        }
        columns.push(candidates.first().map(|&index| Column {
            index,
            is_percent: role == PROBABILITY_ROLE && header_row.headers[index].text.contains('%'),
        }));
    }
    Ok(Some(columns))
}

/// Returns the columns, other than `mapped_columns`, with the first header of `spec` that any has.
fn find_candidates(
    header_row: &HeaderRow,
    spec: &ColumnSpec,
    mapped_columns: &[Option<usize>],
) -> Vec<usize> {
    for &key in spec.headers {
        let is_match = |&column: &usize| {
            header_row.headers[column].key == key && !mapped_columns.contains(&Some(column))
        };
        let columns: Vec<usize> = (0..header_row.headers.len()).filter(is_match).collect();
        if !columns.is_empty() {
            return columns;
        }
    }
    Vec::new()
}
