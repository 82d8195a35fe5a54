//! Dispatch of delimited text or a sheet to the reader of edge lists or to that of matrix tables.

use crate::edges::{self, EdgeLayout};
use crate::error::{ReadError, ReadErrorKind};
use crate::grid::{Grid, Row, TextHead};
use crate::number::parse_number;
use crate::options::ReadOptions;
use crate::raw_matrix::RawMatrix;
use crate::separator::Separator;
use crate::source::TextSource;
use crate::table;

/// Parses delimited text with the first candidate separator that gives it a valid shape.
pub(crate) fn parse_text(
    source: TextSource,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    let mut results = Separator::detect_candidates(source.text)
        .into_iter()
        .map(|separator| parse_with_separator(source, separator, options));
    let first_result = results.next().unwrap_or(Err(ReadErrorKind::NoTable.into()));
    // The candidates find the same numbers, so another one can only give them a different shape.
    if first_result.as_ref().is_err_and(is_shape_error) {
        return results.find(Result::is_ok).unwrap_or(first_result);
    }
    first_result
}

fn is_shape_error(error: &ReadError) -> bool {
    matches!(
        error.kind,
        ReadErrorKind::NotSquare { .. }
            | ReadErrorKind::RowLengthMismatch { .. }
            | ReadErrorKind::NoTable
    )
}

fn parse_with_separator(
    source: TextSource,
    separator: Separator,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    let head = TextHead::new(source.text, separator);
    match EdgeLayout::find_layout(&head.grid, options)? {
        Some(layout) => edges::parse_text(source, &head, &layout, options),
        None => table::parse_matrix(&Grid::from_text(source.get_whole_text()?, separator), options),
    }
}

/// Parses a complete `grid`.
pub(crate) fn parse_grid(grid: &Grid, options: &ReadOptions) -> Result<RawMatrix, ReadError> {
    match EdgeLayout::find_layout(grid, options)? {
        Some(layout) => edges::parse_grid(grid, &layout, options),
        None => table::parse_matrix(grid, options),
    }
}

/// Returns whether `grid` has two rows with two numbers each, an edge list or a labelled matrix.
pub(crate) fn contains_table(grid: &Grid) -> bool {
    let has_two_numbers =
        |row: &&Row| row.cells.iter().filter(|cell| parse_number(cell).is_ok()).nth(1).is_some();
    grid.rows.iter().filter(has_two_numbers).nth(1).is_some()
        || !matches!(EdgeLayout::find_layout(grid, &ReadOptions::default()), Ok(None))
        || table::contains_labelled_matrix(grid)
}
