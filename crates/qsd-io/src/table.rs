//! Matrices in delimited text or in a sheet, among titles, footnotes and totals.
//!
//! A header row whose labels recur as the labels of the rows below it identifies the matrix best,
//! and rows and columns are then matched by label (`by_name`). Without one, the numbers must form
//! a square, with optional labels above it and to its left (`by_position`).

mod block;
mod by_name;
mod by_position;
mod label_header;
mod totals;

use self::block::{Block, count_numbers};
use crate::cell::{is_complement, is_zero_placeholder};
use crate::complement::{Complement, ComplementRule};
use crate::decimal_marks::DecimalMarks;
use crate::entry::{Entry, assemble_matrix};
use crate::error::{ReadError, ReadErrorKind};
use crate::grid::{Grid, Row};
use crate::labels::{Labels, is_total_label};
use crate::note::{InputKind, ReadNote};
use crate::number::PERCENT_EXPONENT;
use crate::options::{Entries, Orientation, ReadOptions};
use crate::precision::Precision;
use crate::raw_matrix::RawMatrix;

/// The characters of a horizontal rule in a Markdown or plain-text table.
const RULE_CHARACTERS: &str = "-=_:+ \t";

/// The parsed cells of a block.
#[derive(Default)]
struct BlockValues {
    entries: Vec<Entry>,
    complements: Vec<Complement>,
}

/// Parses the one matrix in `grid`.
pub(crate) fn parse_matrix(grid: &Grid, options: &ReadOptions) -> Result<RawMatrix, ReadError> {
    let block = find_block(grid)?;
    let values = parse_cells(grid, &block, options)?;
    let precision = Precision::from_cells(block.iter_cells());
    let orientation = options.get_orientation();
    let state_count = block.labels.as_ref().map_or(block.rows.len(), Vec::len);
    let source_count = match orientation {
        Orientation::Rows => block.rows.len(),
        Orientation::Columns => block.columns.len(),
    };
    let labels = block.labels.map_or(Labels::Numbered(1), Labels::Named);

    let mut chunks = vec![values.entries];
    let rule =
        ComplementRule { entries: options.entries, orientation, state_count, labels: &labels };
    chunks.push(rule.evaluate_complements(values.complements, &chunks)?);

    let input = grid.origin.sheet.clone().map_or(InputKind::Table, InputKind::Sheet);
    Ok(RawMatrix {
        labels,
        omits_absorbing_rows: source_count < state_count,
        notes: block.notes,
        ..RawMatrix::new(input, assemble_matrix(state_count, &chunks), precision)
    })
}

/// Returns whether `grid` has exactly one matrix, and that matrix has labels.
pub(crate) fn contains_labelled_matrix(grid: &Grid) -> bool {
    find_block(grid).is_ok_and(|block| block.labels.is_some())
}

fn parse_cells(
    grid: &Grid,
    block: &Block,
    options: &ReadOptions,
) -> Result<BlockValues, ReadError> {
    let marks = DecimalMarks::from_cells(block.iter_cells(), grid.separator);
    let unit_exponent =
        if options.entries == Some(Entries::Percent) { PERCENT_EXPONENT } else { 0 };
    let mut values = BlockValues::default();
    for (grid_row, row) in block.rows.iter().zip(0..) {
        for block_column in &block.columns {
            let column = block_column.state as u32;
            let cell = grid_row.get_cell(block_column.grid_column);
            if cell.is_empty() || cell == "0" || is_zero_placeholder(cell) {
                continue;
            }
            if is_complement(cell) {
                let address = Some(grid.format_address(grid_row, block_column.grid_column));
                values.complements.push(Complement { row, column, address });
                continue;
            }
            let entry = marks
                .parse_cell(cell, unit_exponent)
                .and_then(|value| Entry { row, column, value }.validate_sign())
                .map_err(|kind| grid.locate_error(kind, grid_row, block_column.grid_column))?;
            if entry.value != 0.0 {
                values.entries.push(entry);
            }
        }
    }
    Ok(values)
}

/// Returns the matrix in `grid`, after checking that the other rows hold no second one.
fn find_block(grid: &Grid) -> Result<Block<'_>, ReadError> {
    let is_content = |row: &&Row| row.count_filled_cells() > 0 && !is_horizontal_rule(row);
    let rows: Vec<&Row> = grid.rows.iter().filter(is_content).collect();
    let mut block = match by_name::find_block(grid, &rows)? {
        Some(block) => block,
        None => by_position::find_block(grid, &rows)?,
    };
    let block_line = rows[block.extent.start].line;
    let other_rows = rows[..block.extent.start].iter().chain(&rows[block.extent.end..]);
    let mut skipped_lines = Vec::new();
    for row in other_rows.filter(|row| !row.is_comment()) {
        if is_matrix_row(row) {
            let lines =
                format!("lines {} and {}", block_line.min(row.line), block_line.max(row.line));
            return Err(ReadErrorKind::MultipleBlocks(lines).into());
        }
        skipped_lines.push(row.line);
    }
    if !skipped_lines.is_empty() {
        block.notes.push(ReadNote::SkippedLines { lines: skipped_lines });
    }
    Ok(block)
}

fn is_horizontal_rule(row: &Row) -> bool {
    let is_zero_row = row.count_filled_cells() > 1 && row.cells.iter().all(is_zero_placeholder);
    !is_zero_row
        && row.cells.as_slice().chars().all(|character| RULE_CHARACTERS.contains(character))
}

/// Returns whether `row` has several numbers that are at least half of its cells, and are not
/// totals.
fn is_matrix_row(row: &Row) -> bool {
    let number_count = count_numbers(row);
    number_count >= 2
        && 2 * number_count >= row.count_filled_cells()
        && !is_total_label(row.get_first_filled_cell())
}
