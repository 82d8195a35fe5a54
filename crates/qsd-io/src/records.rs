//! Tables whose columns are identified by their headers: decision processes, policies and costs.

mod layout;
mod record;

use std::path::Path;

pub use self::layout::{ColumnSpec, TableLayout};
pub use self::record::Record;
use self::record::RecordVisitor;
use crate::columns::check_roles;
use crate::error::{ReadError, ReadErrorKind};
use crate::format::Format;
use crate::grid::{Grid, TextHead};
use crate::lines::LineCounter;
use crate::options::ReadOptions;
use crate::separator::Separator;
use crate::source::decode_text;
use crate::xlsx;

/// Reads the file at `path` as [`parse_records`] does, in the format of its extension.
///
/// # Errors
/// [`ReadErrorKind::Io`] if the file cannot be read, and otherwise as [`parse_records`].
pub fn read_records(
    path: &Path,
    options: &ReadOptions,
    specs: &[ColumnSpec],
    visit: impl FnMut(&Record) -> Result<(), ReadError>,
) -> Result<TableLayout, ReadError> {
    let bytes = std::fs::read(path).map_err(ReadErrorKind::Io)?;
    parse_records(&bytes, Format::from_path(path), options, specs, visit)
}

/// Passes each data row of delimited text or of a workbook to `visit`. Columns that are not in
/// `specs` are ignored. Of the `options`, `sheet`, `column_map` and `filters` apply.
///
/// If `specs` are one label column and one numeric column, a table of two such columns is read
/// whatever its headers are.
///
/// # Errors
/// If no row has the required headers, if a column is ambiguous, if `options` select a sheet, a
/// column or rows that do not exist, or if a row has too many cells; and any error of `visit`.
pub fn parse_records(
    bytes: &[u8],
    format: Format,
    options: &ReadOptions,
    specs: &[ColumnSpec],
    visit: impl FnMut(&Record) -> Result<(), ReadError>,
) -> Result<TableLayout, ReadError> {
    let roles: Vec<&str> = specs.iter().map(ColumnSpec::get_role).collect();
    check_roles(options, &roles)?;
    let mut visitor = RecordVisitor { visit, row_count: 0 };
    let layout = if format == Format::Xlsx {
        visit_sheet_rows(bytes, options, specs, &mut visitor)?
    } else if options.sheet.is_some() {
        return Err(ReadErrorKind::NotAWorkbook.into());
    } else {
        visit_text_rows(&decode_text(bytes), options, specs, &mut visitor)?
    };
    layout.filter.check_row_count(visitor.row_count)?;
    Ok(layout)
}

fn visit_sheet_rows(
    bytes: &[u8],
    options: &ReadOptions,
    specs: &[ColumnSpec],
    visitor: &mut RecordVisitor<impl FnMut(&Record) -> Result<(), ReadError>>,
) -> Result<TableLayout, ReadError> {
    let has_headers =
        |grid: &Grid| !matches!(TableLayout::find_layout(grid, specs, options), Ok(None));
    let grid = xlsx::read_grid(bytes, options.sheet.as_deref(), has_headers)?;
    let layout = TableLayout::find_layout(&grid, specs, options)?;
    let layout = layout.ok_or_else(|| create_missing_headers_error(specs))?;
    for row in &grid.rows[layout.first_row..] {
        visitor.visit_row(&layout, &row.cells, row.line)?;
    }
    Ok(layout)
}

/// Visits the rows of `text` under the first separator that gives it the required headers.
fn visit_text_rows(
    text: &str,
    options: &ReadOptions,
    specs: &[ColumnSpec],
    visitor: &mut RecordVisitor<impl FnMut(&Record) -> Result<(), ReadError>>,
) -> Result<TableLayout, ReadError> {
    for separator in Separator::ALL {
        let head = TextHead::new(text, separator);
        let Some(layout) = TableLayout::find_layout(&head.grid, specs, options)? else {
            continue;
        };
        let start = head.row_offsets.get(layout.first_row).copied().unwrap_or(text.len());
        let mut line_counter = LineCounter::new(text);
        separator.try_visit_records(text, start..text.len(), |offset, cells| {
            visitor.visit_row(&layout, cells, line_counter.find_line(offset))
        })?;
        return Ok(layout);
    }
    Err(create_missing_headers_error(specs).into())
}

fn create_missing_headers_error(specs: &[ColumnSpec]) -> ReadErrorKind {
    let required_specs = specs.iter().filter(|spec| spec.is_required);
    let roles: Vec<String> = required_specs.map(|spec| format!("`{}`", spec.get_role())).collect();
    ReadErrorKind::RequiredHeadersNotFound(roles.join(", "))
}
