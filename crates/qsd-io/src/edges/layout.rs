//! Recognition of an edge list, and assignment of roles to its columns.
//!
//! An entry of `column_map` takes precedence over an exact header, and an exact header over one
//! that only contains a known word.

use super::extra_columns::ExtraColumns;
use super::state_columns::{StateColumns, find_state_columns};
use super::value_column::{ValueColumn, select_value_column};
use crate::columns::{HEADER_SEARCH_ROWS, Header, HeaderRow, RowFilter, check_roles};
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::format_quoted_list;
use crate::grid::{Grid, Row};
use crate::labels::canonicalize_label;
use crate::number::is_number;
use crate::options::ReadOptions;

/// The header of the column that marks the initial state.
pub(crate) const INITIAL_HEADER: &str = "is_initial";

/// The valid keys of `column_map`. The last three are a decision process's names for the first
/// three.
const ROLES: [&str; 7] = ["from", "to", "value", "exposure", "state", "next", "probability"];
/// Headers of the observed state in a table of observations.
const OBSERVED_STATE_KEYS: [&str; 3] = ["state", "status", "stage"];
/// Headers that, beside an observed state, identify a table of observations.
const OBSERVATION_KEYS: [&str; 8] =
    ["id", "subject", "subjectid", "patient", "patientid", "time", "date", "visit"];

/// The state columns of an edge list without recognised headers.
const DEFAULT_STATE_COLUMNS: StateColumns = StateColumns { source: 0, target: 1 };
const DEFAULT_VALUE_COLUMN: usize = 2;
/// The number of columns of such a list. Up to this many rows of numbers could be a square matrix.
const DEFAULT_WIDTH: usize = 3;

/// The columns of an edge list.
#[derive(Clone, Debug)]
pub(crate) struct EdgeLayout {
    pub(super) states: StateColumns,
    pub(super) value: ValueColumn,
    /// The column that marks the initial state.
    pub(super) initial_column: Option<usize>,
    pub(super) extra_columns: ExtraColumns,
    pub(super) filter: RowFilter,
    /// The number of headers. A cell beyond them indicates a stray separator.
    pub(super) width: usize,
    /// The index of the first row of transitions.
    pub(super) first_row: usize,
}

impl EdgeLayout {
    /// Returns the layout of `grid`, or `None` if it is not an edge list.
    pub(crate) fn find_layout(
        grid: &Grid,
        options: &ReadOptions,
    ) -> Result<Option<EdgeLayout>, ReadError> {
        check_roles(options, &ROLES)?;
        let mut first_error = None;
        for (row_index, row) in grid.rows.iter().enumerate().take(HEADER_SEARCH_ROWS) {
            match EdgeLayout::parse_header_row(grid, row_index, options) {
                Ok(Some(layout)) => return Ok(Some(layout)),
                Ok(None) => {}
                Err(kind) => first_error = first_error.or_else(|| Some(kind.with_line(row.line))),
            }
        }
        if let Some(error) = first_error {
            return Err(error);
        }
        if !options.column_map.is_empty() {
            let headers = format_quoted_list(options.column_map.iter().map(|(_, header)| header));
            return Err(ReadErrorKind::MappedHeadersNotFound(headers).into());
        }
        if !options.filters.is_empty() {
            return Err(ReadErrorKind::NoColumns.into());
        }
        Ok(EdgeLayout::infer_without_headers(grid))
    }

    /// Returns the layout if row `row_index` of `grid` is the header of an edge list.
    fn parse_header_row(
        grid: &Grid,
        row_index: usize,
        options: &ReadOptions,
    ) -> Result<Option<EdgeLayout>, ReadErrorKind> {
        let header_row = HeaderRow::new(grid, row_index);
        if !header_row.matches_column_map(options) {
            return Ok(None);
        }
        let headers = &header_row.headers;
        let mapped_source = header_row.find_mapped_column(options, &["from", "state"])?;
        let mapped_target = header_row.find_mapped_column(options, &["to", "next"])?;
        let mapped_value = header_row.find_mapped_column(options, &["value", "probability"])?;
        let Some(states) = find_state_columns(headers, mapped_source, mapped_target) else {
            check_not_observations(&header_row)?;
            return Ok(None);
        };
        let initial_column = header_row.find_column(INITIAL_HEADER);

        // A complete column map ignores all other columns.
        let is_map_complete =
            [mapped_source, mapped_target, mapped_value].iter().all(Option::is_some);
        let assigned_columns = [Some(states.source), Some(states.target), initial_column];
        let mut unassigned_columns: Vec<usize> = (0..headers.len())
            .filter(|&column| !is_map_complete && !assigned_columns.contains(&Some(column)))
            .filter(|&column| !headers[column].text.is_empty())
            .collect();
        let Some(value) =
            select_value_column(&header_row, &unassigned_columns, mapped_value, options)?
        else {
            return Ok(None);
        };
        unassigned_columns
            .retain(|&column| column != value.column && Some(column) != value.exposure_column);

        let filter = RowFilter::new(&header_row, options)?;
        let complete_column_map = build_column_map(headers, states, value.column);
        let extra_columns = ExtraColumns::new(headers, &unassigned_columns, complete_column_map);
        if value.allows_counts() && value.exposure_column.is_none() {
            extra_columns.check_no_denominator()?;
        }
        Ok(Some(EdgeLayout {
            states,
            value,
            initial_column,
            extra_columns,
            filter,
            width: grid.rows[row_index].cells.len().max(headers.len()),
            first_row: row_index + 1,
        }))
    }

    /// Recognises rows of two labels and a number, with unknown headers or none.
    fn infer_without_headers(grid: &Grid) -> Option<EdgeLayout> {
        // One more cell allows for a trailing separator.
        let is_transition = |row: &Row| {
            row.count_filled_cells() == DEFAULT_WIDTH
                && row.cells.len() <= DEFAULT_WIDTH + 1
                && row.cells.get(DEFAULT_VALUE_COLUMN).is_some_and(is_number)
        };
        let first_row = grid.rows.iter().position(is_transition)?;
        let data_rows: Vec<&Row> = grid.rows[first_row..]
            .iter()
            .filter(|row| row.count_filled_cells() > 1 && !row.is_comment())
            .collect();
        if !has_label_columns(&data_rows) || !data_rows.into_iter().all(is_transition) {
            return None;
        }
        let header_row = grid.rows[..first_row].last();
        let value_header = header_row.map_or("", |row| row.get_cell(DEFAULT_VALUE_COLUMN));
        Some(EdgeLayout {
            states: DEFAULT_STATE_COLUMNS,
            value: ValueColumn::new(DEFAULT_VALUE_COLUMN, &Header::new(value_header)),
            initial_column: None,
            extra_columns: ExtraColumns::default(),
            filter: RowFilter::default(),
            width: DEFAULT_WIDTH,
            first_row,
        })
    }
}

/// Returns whether the default state columns of `rows` hold labels, as opposed to matrix entries.
fn has_label_columns(rows: &[&Row]) -> bool {
    let StateColumns { source, target } = DEFAULT_STATE_COLUMNS;
    let is_text = |cell: &str| !is_number(cell) && !["", "C", "NA"].contains(&cell);
    let is_integer = |cell: &str| canonicalize_label(cell).parse::<u64>().is_ok();
    let has_integer_labels =
        |row: &&Row| is_integer(row.get_cell(source)) && is_integer(row.get_cell(target));
    rows.iter().all(|row| is_text(row.get_cell(target)))
        || (rows.len() > DEFAULT_WIDTH && rows.iter().all(has_integer_labels))
}

/// Returns the `column_map` that selects `states` and `value_column` among `headers`.
fn build_column_map(
    headers: &[Header],
    states: StateColumns,
    value_column: usize,
) -> Vec<(String, String)> {
    [("from", states.source), ("to", states.target), ("value", value_column)]
        .into_iter()
        .map(|(role, column)| (role.to_owned(), headers[column].text.clone()))
        .collect()
}

/// Rejects a `header_row` of panel data, which has a state for each subject and time.
fn check_not_observations(header_row: &HeaderRow) -> Result<(), ReadErrorKind> {
    let headers = &header_row.headers;
    let has_any_key = |keys: &[&str]| headers.iter().any(|header| header.has_any_key(keys));
    if has_any_key(&OBSERVED_STATE_KEYS) && has_any_key(&OBSERVATION_KEYS) {
        return Err(ReadErrorKind::Observations(header_row.format_headers(0..headers.len())));
    }
    Ok(())
}
