//! The tokens of an expression: numbers, names and operators.

use std::ops::Range;

const KEYWORDS: [&str; 3] = ["and", "or", "not"];
const TWO_CHARACTER_OPERATORS: [&str; 5] = ["<=", ">=", "==", "!=", "**"];

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn is_mantissa_character(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

/// Returns whether `text` can be the name of a variable or a parameter.
pub(crate) fn is_valid_name(text: &str) -> bool {
    text.chars().all(is_name_character)
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && !KEYWORDS.contains(&text)
}

/// Returns the span of the first token of `text` from byte `offset`; it is empty at the end.
pub(super) fn find_next_token(text: &str, offset: usize) -> Range<usize> {
    let remainder = text[offset..].trim_start();
    let start = text.len() - remainder.len();
    start..text.len() - skip_token(remainder).len()
}

/// Returns `text` without the token at its start.
fn skip_token(text: &str) -> &str {
    match text.chars().next() {
        None => text,
        Some(first) if is_mantissa_character(first) => {
            skip_exponent(text.trim_start_matches(is_mantissa_character))
        }
        Some(first) if is_name_character(first) => text.trim_start_matches(is_name_character),
        Some(first) => TWO_CHARACTER_OPERATORS
            .iter()
            .find_map(|operator| text.strip_prefix(operator))
            .unwrap_or(&text[first.len_utf8()..]),
    }
}

/// Returns `text` without the exponent at its start, such as `e-3`, if it has one.
fn skip_exponent(text: &str) -> &str {
    let Some(signed_digits) = text.strip_prefix(['e', 'E']) else {
        return text;
    };
    let digits = signed_digits.strip_prefix(['+', '-']).unwrap_or(signed_digits);
    let remainder = digits.trim_start_matches(|character: char| character.is_ascii_digit());
    if remainder.len() < digits.len() { remainder } else { text }
}
