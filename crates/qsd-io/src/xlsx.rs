//! Selection of a sheet from an Excel workbook. Its cells become the same grid as a CSV file's.

mod sheet;

use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use self::sheet::{FORMAT_NAME, SheetReader, create_format_error};
use crate::archive::Archive;
use crate::error::ReadErrorKind;
use crate::excerpt::format_quoted_list;
use crate::grid::Grid;

/// The largest uncompressed size of a workbook.
const MAX_UNCOMPRESSED_BYTES: u64 = 512 << 20;

/// Reads the sheet `sheet_name` of the workbook `bytes`. Without a name, reads the only visible
/// sheet, or else the only visible one that satisfies `is_candidate`.
pub(crate) fn read_grid(
    bytes: &[u8],
    sheet_name: Option<&str>,
    is_candidate: impl Fn(&Grid) -> bool,
) -> Result<Grid, ReadErrorKind> {
    let mut archive = Archive::new(bytes, FORMAT_NAME, MAX_UNCOMPRESSED_BYTES)?;
    // calamine decompresses without a limit.
    archive.verify_member_sizes()?;
    let needs_calculation = requests_full_calculation(&mut archive);
    let workbook = Xlsx::new(Cursor::new(bytes)).map_err(create_format_error)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut reader = SheetReader { workbook, needs_calculation };

    if let Some(name) = sheet_name {
        let folded_name = name.trim().to_lowercase();
        let sheet = sheets.iter().find(|sheet| sheet.name.trim().to_lowercase() == folded_name);
        let sheet = sheet.ok_or_else(|| ReadErrorKind::UnknownSheet {
            name: name.to_owned(),
            sheets: format_quoted_list(sheets.iter().map(|sheet| &sheet.name)),
        })?;
        return reader.read_sheet(&sheet.name);
    }
    let mut grids = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        grids.push(reader.read_sheet(&sheet.name)?);
    }
    if grids.len() > 1 {
        grids.retain(is_candidate);
    }
    if grids.len() > 1 {
        let names = grids.iter().filter_map(|grid| grid.origin.sheet.as_ref());
        return Err(ReadErrorKind::MultipleSheets(format_quoted_list(names)));
    }
    grids.pop().ok_or(ReadErrorKind::NoTable)
}

/// Returns whether the workbook sets `fullCalcOnLoad`, which calamine does not expose.
fn requests_full_calculation(archive: &mut Archive) -> bool {
    let content = archive.read_member("xl/workbook.xml").unwrap_or_default();
    let text = String::from_utf8(content).unwrap_or_default();
    text.contains("fullCalcOnLoad=\"1\"") || text.contains("fullCalcOnLoad=\"true\"")
}
