//! Formats the numbers and labels in a figure.

use std::ops::Range;

const SUPERSCRIPT_DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
/// The distance from an integer within which an exponent counts as that integer.
const EXPONENT_TOLERANCE: f64 = 1e-6;
/// The significant digits of a power of ten whose exponent is not an integer.
const FRACTIONAL_POWER_DIGITS: usize = 2;
/// The magnitudes that are written without an exponent.
const FIXED_NOTATION_RANGE: Range<f64> = 1e-4..1e7;

/// Returns `text` so that kuva draws it literally, truncated to `max_length` characters. kuva
/// escapes markup itself, but reads `$…$` as mathematics.
pub(crate) fn escape_text(text: &str, max_length: usize) -> String {
    // XML forbids these two noncharacters.
    let is_printable = |&character: &char| {
        !character.is_control() && !matches!(character, '\u{fffe}' | '\u{ffff}')
    };
    let mut characters = text.chars().filter(is_printable);
    let prefix: String = characters.by_ref().take(max_length).collect();
    let ellipsis = if characters.next().is_some() { "…" } else { "" };
    prefix.replace('$', "\\$") + ellipsis
}

/// Returns `10^exponent`, with a superscript if `exponent` is an integer other than 0 or 1.
pub(crate) fn format_power_of_ten(exponent: f64) -> String {
    if (exponent - exponent.round()).abs() > EXPONENT_TOLERANCE {
        return format_number(10f64.powf(exponent), FRACTIONAL_POWER_DIGITS);
    }
    let to_superscript = |character: char| {
        character.to_digit(10).map_or('⁻', |digit| SUPERSCRIPT_DIGITS[digit as usize])
    };
    match exponent.round() as i64 {
        0 => "1".to_owned(),
        1 => "10".to_owned(),
        integer => "10".chars().chain(integer.to_string().chars().map(to_superscript)).collect(),
    }
}

/// Returns `value` with at most `digit_count` significant digits, and no trailing zeros.
pub(crate) fn format_number(value: f64, digit_count: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digit_count - 1).parse().unwrap_or(value);
    if rounded == 0.0 {
        // This also covers negative zero.
        "0".to_owned()
    } else if FIXED_NOTATION_RANGE.contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_of_ten_has_superscript_exponent() {
        assert_eq!(format_power_of_ten(-200.0), "10⁻²⁰⁰");
    }

    #[test]
    fn format_number_removes_rounding_error() {
        assert_eq!(format_number(0.1 + 0.2, 9), "0.3");
    }
}
