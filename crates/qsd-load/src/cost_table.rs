//! Tables with a cost for each state.

use std::fmt::Display;
use std::path::Path;

use qsd_io::{ColumnSpec, ReadErrorKind, ReadOptions, read_records};

use crate::error::LoadError;

const STATE_COLUMN: usize = 0;
const COST_COLUMN: usize = 1;
const COLUMNS: [ColumnSpec; 2] = [
    ColumnSpec { headers: &["state", "label"], is_required: true, is_numeric: false },
    ColumnSpec {
        headers: &["cost", "reward", "value", "utility"],
        is_required: true,
        is_numeric: true,
    },
];

/// Reads the table at `path`, and returns the cost of each of `state_count` states that it names.
/// `find_state` returns the index of the state with a label.
///
/// # Errors
/// [`LoadError::Read`] if the table is malformed or empty, or a label is unknown or repeated.
pub fn read_cost_table<E: Display>(
    path: &Path,
    state_count: usize,
    find_state: impl Fn(&str) -> Result<usize, E>,
) -> Result<Vec<Option<f64>>, LoadError> {
    let mut costs = vec![None; state_count];
    let result = read_records(path, &ReadOptions::default(), &COLUMNS, |record| {
        let create_error =
            |cause| record.create_cell_error(STATE_COLUMN, ReadErrorKind::Invalid(cause));
        let label = record.parse_name(STATE_COLUMN)?;
        let state = find_state(&label).map_err(|error| create_error(error.to_string()))?;
        let cost = record.parse_number(COST_COLUMN)?.unwrap_or(0.0);
        if costs[state].replace(cost).is_some() {
            return Err(create_error(format!("`{label}` is given twice")));
        }
        Ok(())
    });
    result.map_err(|source| LoadError::from_read_error(path, source))?;
    if costs.iter().all(Option::is_none) {
        let kind = ReadErrorKind::Invalid("no cost follows the header".to_owned());
        return Err(LoadError::from_read_error(path, kind));
    }
    Ok(costs)
}
