//! Rows of text cells, the common form of delimited text and of a workbook's sheet.

use std::ops::ControlFlow;

use csv::StringRecord;

use crate::cell::{is_blank, is_error_value};
use crate::error::{ReadError, ReadErrorKind};
use crate::lines::{LineCounter, is_comment};
use crate::separator::Separator;

/// The most rows from which the layout and number format of a table are detected.
pub(crate) const MAX_HEAD_ROWS: usize = 2000;
/// The head of a text ends with the first row that starts at or after this offset.
const MAX_HEAD_BYTES: usize = 1 << 20;

/// A record of a text, or a row of a sheet.
#[derive(Debug)]
pub(crate) struct Row {
    /// The line or row number, counted from 1.
    pub(crate) line: usize,
    pub(crate) cells: StringRecord,
}

impl Row {
    /// Returns the trimmed cell in `column`, which is empty beyond the end of the row.
    pub(crate) fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("").trim()
    }

    pub(crate) fn count_filled_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !is_blank(cell)).count()
    }

    /// Returns the column of the first non-blank cell, or 0 if there is none.
    pub(crate) fn find_first_filled_column(&self) -> usize {
        self.cells.iter().position(|cell| !is_blank(cell)).unwrap_or(0)
    }

    pub(crate) fn get_first_filled_cell(&self) -> &str {
        self.get_cell(self.find_first_filled_column())
    }

    /// Returns the number of cells up to and including the last non-blank one.
    pub(crate) fn compute_filled_width(&self) -> usize {
        let last_column = (0..self.cells.len()).rfind(|&column| !self.get_cell(column).is_empty());
        last_column.map_or(0, |column| column + 1)
    }

    pub(crate) fn is_comment(&self) -> bool {
        let first_cell = self.get_cell(0);
        is_comment(first_cell) && !is_error_value(first_cell)
    }
}

/// The position of a grid in its file, from which cell addresses are computed.
#[derive(Clone, Debug, Default)]
pub(crate) struct GridOrigin {
    /// The name of the sheet; `None` for text.
    pub(crate) sheet: Option<String>,
    /// The sheet's column that holds each row's first cell.
    pub(crate) first_column: usize,
}

impl GridOrigin {
    /// Returns the spreadsheet address of the cell in `line` and in the grid's `column`.
    pub(crate) fn format_address(&self, line: usize, column: usize) -> String {
        let letters = format_column_letters(self.first_column + column);
        match &self.sheet {
            Some(sheet) => format!("sheet `{sheet}`, cell {letters}{line}"),
            None => format!("cell {letters}{line} (line {line}, column {})", column + 1),
        }
    }
}

/// Returns the spreadsheet name of `column`: `A` for 0, `Z` for 25, `AA` for 26.
fn format_column_letters(column: usize) -> String {
    const LETTER_COUNT: usize = 26;
    let mut letters = String::new();
    let mut remainder = column + 1;
    while remainder > 0 {
        letters.insert(0, char::from(b'A' + ((remainder - 1) % LETTER_COUNT) as u8));
        remainder = (remainder - 1) / LETTER_COUNT;
    }
    letters
}

/// The rows of a text or a sheet that have any cells.
#[derive(Debug)]
pub(crate) struct Grid {
    pub(crate) rows: Vec<Row>,
    pub(crate) origin: GridOrigin,
    /// `None` for a sheet.
    pub(crate) separator: Option<Separator>,
}

impl Grid {
    /// Returns all rows of `text`.
    pub(crate) fn from_text(text: &str, separator: Separator) -> Grid {
        Grid::from_text_prefix(text, separator, |_| ControlFlow::Continue(()))
    }

    /// Returns the rows of `text`, up to and including the one for whose offset `inspect_offset`
    /// breaks.
    fn from_text_prefix(
        text: &str,
        separator: Separator,
        mut inspect_offset: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Grid {
        let mut rows = Vec::new();
        let mut line_counter = LineCounter::new(text);
        separator.visit_records(text, 0..text.len(), |offset, cells| {
            rows.push(Row { line: line_counter.find_line(offset), cells: cells.clone() });
            inspect_offset(offset)
        });
        Grid { rows, origin: GridOrigin::default(), separator: Some(separator) }
    }

    /// Returns whether cells are separated by white space, and so cannot be blank.
    pub(crate) fn is_whitespace_separated(&self) -> bool {
        self.separator == Some(Separator::Whitespace)
    }

    pub(crate) fn format_address(&self, row: &Row, column: usize) -> String {
        self.origin.format_address(row.line, column)
    }

    /// Returns the error `kind` at the cell in `row` and `column`.
    pub(crate) fn locate_error(&self, kind: ReadErrorKind, row: &Row, column: usize) -> ReadError {
        kind.with_location(self.format_address(row, column))
    }
}

/// The first rows of a text, from which its layout is detected.
pub(crate) struct TextHead {
    pub(crate) grid: Grid,
    pub(crate) separator: Separator,
    /// The byte offset of each row of `grid`.
    pub(crate) row_offsets: Vec<usize>,
}

impl TextHead {
    pub(crate) fn new(text: &str, separator: Separator) -> TextHead {
        let mut row_offsets = Vec::new();
        let grid = Grid::from_text_prefix(text, separator, |offset| {
            row_offsets.push(offset);
            if row_offsets.len() < MAX_HEAD_ROWS && offset < MAX_HEAD_BYTES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        TextHead { grid, separator, row_offsets }
    }
}

/// Checks that `cells` has no non-blank cell beyond `width`, as a stray separator would cause.
#[inline]
pub(crate) fn check_row_width(cells: &StringRecord, width: usize) -> Result<(), ReadErrorKind> {
    if cells.iter().skip(width).all(is_blank) {
        Ok(())
    } else {
        Err(ReadErrorKind::RowLengthMismatch { found: cells.len(), expected: width })
    }
}

/// Returns whether the only non-blank one of `cells` has several words. A single word may be a
/// truncated row.
pub(crate) fn is_footnote(cells: &StringRecord) -> bool {
    let mut filled_cells = cells.iter().map(str::trim).filter(|cell| !cell.is_empty());
    filled_cells.next().is_some_and(|cell| cell.contains(' ')) && filled_cells.next().is_none()
}
