//! Detection of a table's decimal marks.
//!
//! The mark in `1,234` and, beside semicolons, in `1.234` may be a decimal mark or a thousands
//! separator. The table's other numbers decide, and where they cannot, the cell is rejected.

use crate::cell::UNCOMPUTED_CELL;
use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::number::{is_digits, parse_in_unit};
use crate::separator::Separator;

/// The number of cells from which the decimal marks are detected.
const MAX_SAMPLE_CELLS: usize = 100_000;
/// The number of digits between thousands separators.
const GROUP_DIGITS: usize = 3;

/// The decimal marks that a table is known to use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecimalMarks {
    has_point: bool,
    has_comma: bool,
}

/// Returns whether `mark` could be a thousands separator in `cell`.
fn is_possible_grouping(cell: &str, mark: char) -> bool {
    let magnitude = cell.trim().trim_start_matches(['-', '−']);
    let Some((first_group, other_groups)) = magnitude.split_once(mark) else {
        return false;
    };
    first_group.len() <= GROUP_DIGITS
        && !first_group.starts_with('0')
        && is_digits(first_group)
        && other_groups.split(mark).all(|group| group.len() == GROUP_DIGITS && is_digits(group))
}

impl DecimalMarks {
    /// Detects the marks from numeric `cells` and from the `separator` between them.
    pub(crate) fn from_cells<'a>(
        cells: impl Iterator<Item = &'a str>,
        separator: Option<Separator>,
    ) -> DecimalMarks {
        let mut has_point = false;
        let mut has_comma = false;
        for cell in cells.take(MAX_SAMPLE_CELLS) {
            has_point = has_point || (cell.contains('.') && !is_possible_grouping(cell, '.'));
            has_comma = has_comma || (cell.contains(',') && !is_possible_grouping(cell, ','));
        }
        let is_point_default = !has_comma && separator != Some(Separator::Byte(b';'));
        DecimalMarks { has_point: has_point || is_point_default, has_comma }
    }

    /// Parses `cell`, where `100%` has the value `10^unit_exponent`.
    #[inline]
    pub(crate) fn parse_cell(self, cell: &str, unit_exponent: i32) -> Result<f64, ReadErrorKind> {
        let create_ambiguity_error = || ReadErrorKind::AmbiguousDecimalMark(truncate_text(cell));
        match parse_in_unit(cell, unit_exponent) {
            Ok(_) if !self.has_point && is_possible_grouping(cell, '.') => {
                Err(create_ambiguity_error())
            }
            Err(_) if cell == UNCOMPUTED_CELL => Err(ReadErrorKind::UncomputedFormula),
            Err(_) if !self.has_comma && is_possible_grouping(cell, ',') => {
                Err(create_ambiguity_error())
            }
            Err(error) if cell.contains(',') => {
                parse_in_unit(&cell.replace(',', "."), unit_exponent).map_err(|_| error)
            }
            result => result,
        }
    }
}
