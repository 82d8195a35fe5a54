//! Conversion of a worksheet's cells to the text that the same sheet has as CSV.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{DataRef, Dimensions, Style, Xlsx};
use csv::StringRecord;

use crate::cell::{DATE_CELL, UNCOMPUTED_CELL};
use crate::error::ReadErrorKind;
use crate::grid::{Grid, GridOrigin, Row};
use crate::number::{PERCENT_EXPONENT, parse_in_unit};

pub(super) const FORMAT_NAME: &str = "xlsx";
/// The most cells in the rectangle that a sheet's values span, excluding empty rows.
const MAX_CELLS: u64 = 20_000_000;

/// The text of each non-empty cell, by row and column.
type CellTexts = BTreeMap<(u32, u32), String>;

pub(super) fn create_format_error(reason: impl std::fmt::Display) -> ReadErrorKind {
    ReadErrorKind::from_malformed_file(FORMAT_NAME, reason)
}

/// An open workbook.
pub(super) struct SheetReader<'a> {
    pub(super) workbook: Xlsx<Cursor<&'a [u8]>>,
    /// Whether the workbook requests a full calculation when it is opened, as programs do that
    /// write formulas without evaluating them.
    pub(super) needs_calculation: bool,
}

impl SheetReader<'_> {
    /// Reads the worksheet `name`.
    pub(super) fn read_sheet(&mut self, name: &str) -> Result<Grid, ReadErrorKind> {
        let mut cells = self.read_values(name)?;
        self.apply_percent_formats(name, &mut cells)?;
        let merged_ranges =
            self.workbook.merge_cells_by_sheet_name(name).map_err(create_format_error)?;
        fill_merged_rows(&merged_ranges, &mut cells)?;
        build_grid(cells, name)
    }

    fn read_values(&mut self, name: &str) -> Result<CellTexts, ReadErrorKind> {
        let mut reader = self.workbook.worksheet_cells_reader(name).map_err(create_format_error)?;
        let mut cells = CellTexts::new();
        let mut formula_positions = Vec::new();
        while let Some(cell) =
            reader.next_cell_with_formula_metadata().map_err(create_format_error)?
        {
            let text = match cell.value {
                DataRef::Empty if cell.formula.is_none() => continue,
                DataRef::Empty => UNCOMPUTED_CELL.to_owned(),
                DataRef::Int(value) => value.to_string(),
                DataRef::Float(value) => format_number(value),
                DataRef::String(text) => text,
                DataRef::SharedString(text) => text.to_owned(),
                DataRef::Bool(value) => value.to_string().to_uppercase(),
                DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
                    DATE_CELL.to_owned()
                }
                DataRef::Error(error) => error.to_string(),
            };
            if cell.formula.is_some() {
                formula_positions.push(cell.pos);
            }
            cells.entry(cell.pos).or_insert(text);
        }
        // XlsxWriter stores 0 as the value of every formula.
        if self.needs_calculation && formula_positions.iter().all(|position| cells[position] == "0")
        {
            for position in formula_positions {
                cells.insert(position, UNCOMPUTED_CELL.to_owned());
            }
        }
        Ok(cells)
    }

    /// Writes each number in `cells` that is formatted as a percentage with its `%`, so that a
    /// header in percent does not divide it a second time.
    fn apply_percent_formats(
        &mut self,
        name: &str,
        cells: &mut CellTexts,
    ) -> Result<(), ReadErrorKind> {
        let mut reader = self.workbook.worksheet_cells_reader(name).map_err(create_format_error)?;
        let is_percent: Vec<bool> = reader.styles().iter().map(is_percent_style).collect();
        if !is_percent.contains(&true) {
            return Ok(());
        }
        while let Some((row, column, style_index)) =
            reader.next_style_id().map_err(create_format_error)?
        {
            // This shifts the decimal exponent by 2, which unlike multiplying adds no rounding
            // error.
            if let Some(text) = cells.get_mut(&(row, column))
                && is_percent.get(style_index) == Some(&true)
                && let Ok(percentage) = parse_in_unit(&format!("{text}%"), 2 * PERCENT_EXPONENT)
            {
                *text = format_number(percentage) + "%";
            }
        }
        Ok(())
    }
}

fn format_number(value: f64) -> String {
    zmij::Buffer::new().format(value).trim_end_matches(".0").to_owned()
}

/// Returns whether `style` multiplies by 100 for display: it has a `%` that is not a literal.
fn is_percent_style(style: &Style) -> bool {
    style.number_format.as_ref().is_some_and(|format| {
        let code = format.format_code.replace("\\%", "");
        code.split('"').step_by(2).any(|unquoted| unquoted.contains('%'))
    })
}

/// Copies the value of each of `merged_ranges` to those of its rows that have other cells.
fn fill_merged_rows(
    merged_ranges: &[Dimensions],
    cells: &mut CellTexts,
) -> Result<(), ReadErrorKind> {
    let mut filled_rows: Vec<u32> = cells.keys().map(|&(row, _)| row).collect();
    filled_rows.dedup();
    for range in merged_ranges {
        let (first_row, column) = range.start;
        let (last_row, _) = range.end;
        let Some(text) = cells.get(&range.start).cloned() else {
            continue;
        };
        let later_rows = &filled_rows[filled_rows.partition_point(|&row| row <= first_row)..];
        for &row in later_rows.iter().take_while(|&&row| row <= last_row) {
            cells.entry((row, column)).or_insert_with(|| text.clone());
        }
        check_cell_count(cells.len() as u64)?;
    }
    Ok(())
}

fn check_cell_count(cell_count: u64) -> Result<(), ReadErrorKind> {
    if cell_count > MAX_CELLS {
        let what = "the number of cells that the sheet spans";
        return Err(ReadErrorKind::Limit { what, limit: MAX_CELLS });
    }
    Ok(())
}

/// Returns the grid of the sheet `name`. It starts at the first column that has any of `cells`.
fn build_grid(cells: CellTexts, name: &str) -> Result<Grid, ReadErrorKind> {
    let columns = cells.keys().map(|&(_, column)| column);
    let first_column = columns.clone().min().unwrap_or(0);
    let column_count = u64::from(columns.max().unwrap_or(0) - first_column) + 1;
    let mut rows: Vec<Row> = Vec::new();
    for ((row_index, column), text) in cells {
        let line = row_index as usize + 1;
        if rows.last().is_none_or(|row| row.line != line) {
            rows.push(Row { line, cells: StringRecord::new() });
            check_cell_count(rows.len() as u64 * column_count)?;
        }
        let last_index = rows.len() - 1;
        let record = &mut rows[last_index].cells;
        while record.len() < (column - first_column) as usize {
            record.push_field("");
        }
        record.push_field(&text);
    }
    let origin = GridOrigin { sheet: Some(name.to_owned()), first_column: first_column as usize };
    Ok(Grid { rows, origin, separator: None })
}
