//! Detection of cell contents that cannot be state labels.

use crate::cell::{DATE_CELL, UNCOMPUTED_CELL, is_missing_value};
use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::number::is_digits;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Checks that `label` is not a missing value, a spreadsheet error or a date.
pub(crate) fn validate_label(label: &str) -> Result<(), ReadErrorKind> {
    if label == UNCOMPUTED_CELL {
        Err(ReadErrorKind::UncomputedFormula)
    } else if is_missing_value(label) {
        Err(ReadErrorKind::MissingLabel(truncate_text(label)))
    } else if is_date(label) {
        Err(ReadErrorKind::DateLabel(truncate_text(label)))
    } else {
        Ok(())
    }
}

/// Returns whether `label` is a date, as spreadsheets produce from labels such as `1-4`.
fn is_date(label: &str) -> bool {
    let is_year =
        |text: &str| text.len() == 4 && is_digits(text) && matches!(&text[..2], "19" | "20");
    let is_day_or_month = |text: &str| text.len() <= 2 && is_digits(text);
    let date = label.strip_suffix(" 00:00:00").unwrap_or(label);
    let mut parts = date.split(['-', '/', '.']);
    match [parts.next(), parts.next(), parts.next(), parts.next()] {
        [Some(first), Some(second), Some(third), None] if is_day_or_month(second) => {
            (is_year(first) && is_day_or_month(third)) || (is_day_or_month(first) && is_year(third))
        }
        [Some(first), Some(second), _, None] => {
            (is_day_or_month(first) && MONTHS.contains(&second))
                || (MONTHS.contains(&first) && is_day_or_month(second))
        }
        _ => label == DATE_CELL,
    }
}
