//! Conversion between a label and the text of its cell.

use std::borrow::Cow;

use crate::cell::UNCOMPUTED_CELL;

/// The first characters that make a cell a spreadsheet formula, or a line a comment.
const SPECIAL_PREFIXES: [char; 5] = ['=', '+', '-', '@', '#'];

/// Returns whether `text`, after any apostrophes, could start a formula or a comment.
fn has_special_prefix(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(SPECIAL_PREFIXES)
}

/// Returns `text` for a CSV cell, prefixed with an apostrophe if a spreadsheet could evaluate it
/// as a formula. [`read`](crate::read) removes that apostrophe.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if has_special_prefix(text) && text.parse::<i64>().is_err() {
        Cow::Owned(format!("'{text}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Returns the label in `cell`, without stray quotes, line breaks, or the apostrophe of
/// [`escape_formula`].
#[inline]
pub(crate) fn extract_label(cell: &str) -> Cow<'_, str> {
    if cell.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'=') {
        return Cow::Borrowed(cell);
    }
    let mut text = cell.trim();
    // The CSV parser keeps the quotes of a field that follows a space.
    if cell.starts_with(' ')
        && let Some(unquoted) = text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'))
    {
        text = unquoted.trim();
    }
    if let Some(unescaped) = text.strip_prefix('\'')
        && has_special_prefix(unescaped)
    {
        text = unescaped;
    }
    if !text.contains(char::is_control) || text == UNCOMPUTED_CELL {
        return Cow::Borrowed(text);
    }
    let parts = text.split(char::is_control).map(str::trim).filter(|part| !part.is_empty());
    Cow::Owned(parts.collect::<Vec<_>>().join(" "))
}
