//! Parsing of decimals, fractions and percentages.

use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;

/// The decimal exponent of 100.
pub(crate) const PERCENT_EXPONENT: i32 = 2;

/// Parses a decimal such as `0.875`, a fraction such as `7/8`, or a percentage such as `87.5%`.
///
/// # Errors
/// [`ReadErrorKind::NotANumber`] for other text, [`ReadErrorKind::NotFinite`] for an infinity or
/// NaN, and [`ReadErrorKind::Underflow`] for a non-zero number that rounds to zero.
#[inline]
pub fn parse_number(text: &str) -> Result<f64, ReadErrorKind> {
    parse_in_unit(text, 0)
}

/// Parses `text` as [`parse_number`] does, where `100%` has the value `10^unit_exponent`.
#[inline(always)]
pub(crate) fn parse_in_unit(text: &str, unit_exponent: i32) -> Result<f64, ReadErrorKind> {
    match fast_float2::parse::<f64, _>(text) {
        Ok(value) if value.is_normal() || text.len() == 1 => Ok(value),
        _ => parse_general_number(text, unit_exponent),
    }
}

/// Parses everything but a plain decimal that has a normal value or a single digit.
#[cold]
fn parse_general_number(cell: &str, unit_exponent: i32) -> Result<f64, ReadErrorKind> {
    let text = cell.trim();
    if !has_digit(text) && text.parse::<f64>().is_err() {
        return Err(ReadErrorKind::NotANumber(truncate_text(cell)));
    }
    let value = if let Some(percentage) = text.strip_suffix('%') {
        parse_decimal(percentage, unit_exponent - PERCENT_EXPONENT, cell)?
    } else if let Some((numerator, denominator)) = text.split_once('/') {
        parse_decimal(numerator, 0, cell)? / parse_decimal(denominator, 0, cell)?
    } else {
        parse_decimal(text, 0, cell)?
    };
    if value.is_finite() { Ok(value) } else { Err(ReadErrorKind::NotFinite(truncate_text(cell))) }
}

/// Returns the decimal `text` times `10^exponent_shift`. An error quotes `cell`.
fn parse_decimal(text: &str, exponent_shift: i32, cell: &str) -> Result<f64, ReadErrorKind> {
    // Fortran writes its exponents with a D.
    let text = text.trim().replace('−', "-").replace(['D', 'd', 'E'], "e");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    // Shifting the exponent, unlike dividing, adds no rounding error.
    let shifted_value = exponent.parse::<i32>().ok().and_then(|exponent| {
        format!("{mantissa}e{}", exponent.saturating_add(exponent_shift)).parse::<f64>().ok()
    });
    let Some(value) = shifted_value.or_else(|| text.parse().ok()) else {
        return Err(ReadErrorKind::NotANumber(truncate_text(cell)));
    };
    if value == 0.0 && mantissa.contains(|digit| matches!(digit, '1'..='9')) {
        return Err(ReadErrorKind::Underflow(truncate_text(cell)));
    }
    Ok(value)
}

/// Returns the number in `cell`, if it is one with either a point or a comma as its decimal mark.
pub(crate) fn parse_with_either_mark(cell: &str) -> Option<f64> {
    if cell.contains(',') {
        parse_number(&cell.replace(',', ".")).ok()
    } else {
        parse_number(cell).ok()
    }
}

/// Returns whether `cell` is a number with either decimal mark.
pub(crate) fn is_number(cell: &str) -> bool {
    parse_with_either_mark(cell).is_some()
}

/// Returns whether `cell` is a number without leading white space. Text is rejected quickly.
pub(crate) fn is_trimmed_number(cell: &str) -> bool {
    let is_valid_start =
        |character: char| character.is_ascii_digit() || "+-−.,".contains(character);
    cell.starts_with(is_valid_start) && is_number(cell)
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Returns whether `text` is one or more ASCII digits.
#[inline]
pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns the unsigned integers in `line`; `None` if it has any other word.
pub(crate) fn parse_integers(line: &str) -> Option<Vec<u64>> {
    line.split_whitespace().map(|word| word.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_accepts_decimals_fractions_and_percentages() {
        for (text, expected) in [
            ("7/8", 0.875),
            ("12.3 %", 0.123),
            ("1.5D-3", 0.0015),
            ("−2", -2.0),
            (" .5\u{a0}", 0.5),
            ("0.00", 0.0),
            ("5e-324", 5e-324),
        ] {
            assert_eq!(parse_number(text).unwrap(), expected, "{text}");
        }
        assert_eq!(parse_in_unit("12.3%", PERCENT_EXPONENT).unwrap(), 12.3);
    }

    #[test]
    fn parse_rejects_underflow_non_finite_values_and_text() {
        assert!(matches!(parse_number("1e-400"), Err(ReadErrorKind::Underflow(_))));
        for text in ["NaN", "inf", "1/0", "1e999"] {
            assert!(matches!(parse_number(text), Err(ReadErrorKind::NotFinite(_))), "{text}");
        }
        for text in ["NA", "1/2/2024", "2024-01-02", "-", "1e", ""] {
            assert!(matches!(parse_number(text), Err(ReadErrorKind::NotANumber(_))), "{text}");
        }
    }
}
