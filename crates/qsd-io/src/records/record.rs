//! One data row of a table, and parsing of its cells.

use std::borrow::Cow;

use csv::StringRecord;

use super::layout::TableLayout;
use crate::cell::{is_explicit_comment, is_zero_placeholder};
use crate::error::{ReadError, ReadErrorKind};
use crate::grid::{check_row_width, is_footnote};
use crate::labels::{canonicalize_label, extract_label, is_total_label, validate_label};
use crate::number::{has_digit, is_digits};

/// The spellings of the Booleans in Python, R and spreadsheets, in lower case.
const FALSE_WORDS: [&str; 5] = ["false", "0", "0.0", "no", "f"];
const TRUE_WORDS: [&str; 5] = ["true", "1", "1.0", "yes", "t"];

/// One data row of a table. A `spec_index` is an index into the [`ColumnSpec`](crate::ColumnSpec)s
/// with which the table is read. The cell of an absent column is blank.
pub struct Record<'a> {
    layout: &'a TableLayout,
    cells: &'a StringRecord,
    /// The line or row number, counted from 1.
    pub line: usize,
}

impl Record<'_> {
    fn get_untrimmed_cell(&self, spec_index: usize) -> &str {
        self.layout.columns[spec_index]
            .and_then(|column| self.cells.get(column.index))
            .unwrap_or("")
    }

    fn get_cell(&self, spec_index: usize) -> &str {
        self.get_untrimmed_cell(spec_index).trim()
    }

    /// Returns the error `kind` at the cell of `spec_index`.
    pub fn create_cell_error(&self, spec_index: usize, kind: ReadErrorKind) -> ReadError {
        let column = self.layout.columns[spec_index].map_or(0, |column| column.index);
        kind.with_location(self.layout.origin.format_address(self.line, column))
    }

    /// Returns whether the cell of `spec_index` is blank.
    pub fn is_blank(&self, spec_index: usize) -> bool {
        self.get_cell(spec_index).is_empty()
    }

    /// Returns the name in the cell of `spec_index`, without stray quotes or line breaks.
    ///
    /// # Errors
    /// [`ReadErrorKind::BlankLabel`] if the cell is blank.
    pub fn parse_name(&self, spec_index: usize) -> Result<Cow<'_, str>, ReadError> {
        let name = extract_label(self.get_untrimmed_cell(spec_index));
        if name.is_empty() {
            return Err(self.create_cell_error(spec_index, ReadErrorKind::BlankLabel));
        }
        Ok(name)
    }

    /// Returns the state label in the cell of `spec_index`, in canonical form.
    ///
    /// # Errors
    /// If the cell is blank, a missing value, a spreadsheet error or a date.
    pub fn parse_label(&self, spec_index: usize) -> Result<Cow<'_, str>, ReadError> {
        let name = self.parse_name(spec_index)?;
        if is_digits(&name) {
            return Ok(name);
        }
        validate_label(&name).map_err(|kind| self.create_cell_error(spec_index, kind))?;
        let label = canonicalize_label(&name);
        Ok(if label == name { name } else { Cow::Owned(label.into_owned()) })
    }

    /// Returns the Boolean in the cell of `spec_index`. A blank cell is false.
    ///
    /// # Errors
    /// Unless the cell is spelled as Python, R or a spreadsheet writes a Boolean.
    pub fn parse_boolean(&self, spec_index: usize) -> Result<bool, ReadError> {
        let cell = self.get_cell(spec_index);
        let is_any_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        if cell.is_empty() || is_any_of(&FALSE_WORDS) {
            Ok(false)
        } else if is_any_of(&TRUE_WORDS) {
            Ok(true)
        } else {
            let kind = ReadErrorKind::from_unexpected_text("true or false", cell);
            Err(self.create_cell_error(spec_index, kind))
        }
    }

    /// Returns the number in the cell of `spec_index`; `None` if it is blank. A dash is 0, and a
    /// probability under a percent header is divided by 100.
    ///
    /// # Errors
    /// If the cell is not a finite number, or if its decimal mark is ambiguous.
    pub fn parse_number(&self, spec_index: usize) -> Result<Option<f64>, ReadError> {
        let cell = self.get_cell(spec_index);
        let Some(column) = self.layout.columns[spec_index].filter(|_| !cell.is_empty()) else {
            return Ok(None);
        };
        if is_zero_placeholder(cell) {
            return Ok(Some(0.0));
        }
        match self.layout.marks.parse_cell(cell, column.get_unit_exponent()) {
            Ok(value) => Ok(Some(value / column.get_unit())),
            Err(kind) => Err(self.create_cell_error(spec_index, kind)),
        }
    }

    /// Parses the cell of `spec_index` as [`Record::parse_number`] does, and also accepts `inf` and
    /// `-inf`.
    ///
    /// # Errors
    /// As [`Record::parse_number`]. Digits that overflow to infinity are an error.
    pub fn parse_extended_number(&self, spec_index: usize) -> Result<Option<f64>, ReadError> {
        self.parse_number(spec_index).or_else(|error| {
            let text = self.get_cell(spec_index).replace('−', "-").replace('∞', "inf");
            match text.parse::<f64>() {
                Ok(value) if value.is_infinite() && !has_digit(&text) => Ok(Some(value)),
                _ => Err(error),
            }
        })
    }

    /// Returns whether the row is not blank, a comment, a footnote, or a row of totals or units.
    fn has_data(&self) -> bool {
        let Some(first_cell) = self.cells.iter().map(str::trim).find(|cell| !cell.is_empty())
        else {
            return false;
        };
        let is_total_row =
            || self.layout.columns.len() > 1 && self.is_blank(1) && is_total_label(first_cell);
        let has_number =
            || self.cells.iter().any(|cell| self.layout.marks.parse_cell(cell, 0).is_ok());
        let is_unit_row = || self.is_blank(0) && !has_number();
        !(is_explicit_comment(first_cell)
            || is_footnote(self.cells)
            || is_total_row()
            || is_unit_row())
    }
}

/// A caller's function of records, with the number of its calls.
pub(super) struct RecordVisitor<F> {
    pub(super) visit: F,
    pub(super) row_count: u64,
}

impl<F: FnMut(&Record) -> Result<(), ReadError>> RecordVisitor<F> {
    /// Visits `cells`, which are on `line`, unless they are filtered out or hold no data.
    pub(super) fn visit_row(
        &mut self,
        layout: &TableLayout,
        cells: &StringRecord,
        line: usize,
    ) -> Result<(), ReadError> {
        let record = Record { layout, cells, line };
        if !layout.filter.accepts_row(cells) || !record.has_data() {
            return Ok(());
        }
        check_row_width(cells, layout.width).map_err(|kind| kind.with_line(line))?;
        self.row_count += 1;
        (self.visit)(&record)
    }
}
