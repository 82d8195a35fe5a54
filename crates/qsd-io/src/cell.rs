//! Cell contents with a special meaning: placeholders, complements and spreadsheet errors.

/// The text of a workbook cell that holds a date.
pub(crate) const DATE_CELL: &str = "(date)";
/// The text of a formula that was saved without its value. No real cell contains a NUL.
pub(crate) const UNCOMPUTED_CELL: &str = "\0";

/// The markers of a missing value in R, pandas, Julia and database exports.
const MISSING_VALUES: [&str; 7] = ["NA", "<NA>", "N/A", "n/a", "NaN", "nan", "\\N"];

#[inline]
pub(crate) fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// Returns whether `cell` is the dash that accounting formats show for zero.
pub(crate) fn is_zero_placeholder(cell: &str) -> bool {
    matches!(cell.trim(), "-" | "–" | "—" | "−")
}

/// Returns whether `cell` stands for the value that gives its source state the required sum.
pub(crate) fn is_complement(cell: &str) -> bool {
    matches!(cell.trim(), "C" | "c")
}

/// Returns whether `cell` is a spreadsheet error value in any locale, such as `#DIV/0!`.
pub(crate) fn is_error_value(cell: &str) -> bool {
    let Some(code) = cell.trim().strip_prefix('#') else {
        return false;
    };
    let is_valid_start =
        |character: char| character.is_uppercase() || matches!(character, '¡' | '¿');
    let is_invalid = |character: char| character.is_lowercase() || character.is_whitespace();
    let is_uppercase = code.starts_with(is_valid_start) && !code.contains(is_invalid);
    is_uppercase && (code.ends_with(['!', '?']) || ["N/A", "N/D", "NV"].contains(&code))
}

/// Returns whether `cell` is a placeholder for a value that is missing or was not computed.
pub(crate) fn is_missing_value(cell: &str) -> bool {
    cell == UNCOMPUTED_CELL || MISSING_VALUES.contains(&cell.trim()) || is_error_value(cell)
}

/// Returns whether `cell` starts with a `#` that is a word of its own, and so cannot be a label.
#[inline]
pub(crate) fn is_explicit_comment(cell: &str) -> bool {
    cell == "#" || cell.starts_with("# ")
}
