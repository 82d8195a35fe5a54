//! The definition of label equality, shared by every reader and every lookup by label.
//!
//! Two labels are equal if their canonical forms are. Case is significant, and a label is never
//! converted to a floating-point number, so `010`, `10` and 17-digit identifiers stay distinct.

use std::borrow::Cow;

use hashbrown::HashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::number::{is_digits, is_trimmed_number};

/// The largest decimal exponent of a label that is expanded to an integer.
const MAX_EXPONENT: usize = 18;
const ZERO_WIDTH_CHARACTERS: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];

/// Returns the canonical form of `label`: trimmed, in Unicode NFC, with plain spaces, letters and
/// digits for their typographic variants, and with an integer in floating-point notation (`2.0`,
/// `1e+05`) rewritten as that integer.
#[inline]
pub fn canonicalize_label(label: &str) -> Cow<'_, str> {
    if label.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Cow::Borrowed(label);
    }
    let label = label.trim();
    let is_plain = |character: char| normalize_character(character) == Some(character);
    let label = if label.is_ascii() || (is_nfc(label) && label.chars().all(is_plain)) {
        Cow::Borrowed(label)
    } else {
        let normalized: String = label.nfc().filter_map(normalize_character).collect();
        Cow::Owned(normalized.trim().to_owned())
    };
    if label.starts_with(|character: char| character.is_ascii_digit() || character == '-')
        && let Some(integer) = expand_integer(&label)
    {
        return Cow::Owned(integer);
    }
    label
}

/// Returns the plain form of a space or of a full-width letter or digit; `None` for a character of
/// zero width.
fn normalize_character(character: char) -> Option<char> {
    match character {
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' => character.nfkc().next(),
        _ if ZERO_WIDTH_CHARACTERS.contains(&character) => None,
        _ if character.is_whitespace() => Some(' '),
        _ => Some(character),
    }
}

/// Returns the digits of an integer that has a zero fraction or a signed exponent. An unsigned
/// exponent is not accepted, because `1E3` is a common identifier.
fn expand_integer(label: &str) -> Option<String> {
    let magnitude = label.strip_prefix('-').unwrap_or(label);
    let scientific = magnitude.split_once("e+").or_else(|| magnitude.split_once("E+"));
    let (mantissa, exponent) = match scientific {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<usize>().ok()?),
        None if magnitude.contains('.') => (magnitude, 0),
        None => return None,
    };
    let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let has_leading_zero =
        integer_part.starts_with('0') && (integer_part.len() > 1 || exponent > 0);
    if !is_digits(integer_part)
        || !is_digits(fraction)
        || has_leading_zero
        || exponent > MAX_EXPONENT
    {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    if fraction.len() > exponent {
        return None;
    }
    let sign = if label.starts_with('-') && integer_part != "0" { "-" } else { "" };
    Some(format!("{sign}{integer_part}{fraction:0<exponent$}"))
}

/// Returns a key that is shared by labels differing only in case, in white space, in a final full
/// stop, or in the decimal mark and trailing zeros of a number.
pub(crate) fn fold_label(label: &str) -> String {
    let lowercase = label.strip_suffix('.').unwrap_or(label).to_lowercase();
    let folded = lowercase.split_whitespace().collect::<Vec<_>>().join(" ");
    match folded.split_once(['.', ',']) {
        Some((integer_part, fraction))
            if is_digits(integer_part.trim_start_matches('-')) && is_digits(fraction) =>
        {
            let number = format!("{integer_part}.{}", fraction.trim_end_matches('0'));
            number.trim_end_matches('.').to_owned()
        }
        _ => folded,
    }
}

/// Returns the key by which a row label and a column header are matched when they are not equal.
/// It ignores case, punctuation, a `from` or `to` prefix, and the `X` or `V` that R puts before a
/// number.
pub(crate) fn normalize_label(label: &str) -> String {
    if is_trimmed_number(label) {
        return fold_label(&canonicalize_label(label));
    }
    let lowercase = canonicalize_label(label).to_lowercase();
    let unprefixed = strip_any_prefix(&lowercase, &["to ", "to_", "from ", "from_"]);
    let key: String = unprefixed.chars().filter(|character| character.is_alphanumeric()).collect();
    if let Some(suffix) = key.strip_prefix(['x', 'v'])
        && suffix.starts_with(|character: char| character.is_ascii_digit())
    {
        return suffix.to_owned();
    }
    key
}

/// Returns whether `label` names a row or a column of sums. `All-cause death` does not.
pub(crate) fn is_total_label(label: &str) -> bool {
    let key = normalize_label(label);
    let noun = strip_any_prefix(&key, &["row", "column", "col", "grand"]);
    ["total", "totals", "sum", "sums", "checksum", "all"].contains(&noun)
}

/// Returns `text` without the first of `prefixes` that it starts with, if any.
fn strip_any_prefix<'a>(text: &'a str, prefixes: &[&str]) -> &'a str {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text)
}

/// Checks that no state without outgoing transitions has a variant spelling of another label.
///
/// # Errors
/// [`ReadErrorKind::AmbiguousLabel`] if a label for which `is_source` is false differs from another
/// only in case, white space, a final full stop or trailing zeros.
pub fn check_target_labels(
    labels: &[String],
    is_source: impl Fn(usize) -> bool,
) -> Result<(), ReadErrorKind> {
    match find_variant_spelling(labels, is_source) {
        Some((target, other)) => Err(ReadErrorKind::AmbiguousLabel { target, other }),
        None => Ok(()),
    }
}

/// Checks that no state without incoming `transitions` has a variant spelling of another label,
/// as happens if one source cell is mistyped. A state with a transition to such a variant, as
/// from the genotype `AA` to `Aa`, is evidently distinct from it.
pub(crate) fn check_source_labels(
    labels: &[String],
    transitions: impl Iterator<Item = (usize, usize)> + Clone,
) -> Result<(), ReadErrorKind> {
    let mut is_accepted = vec![false; labels.len()];
    for (_, target) in transitions.clone() {
        is_accepted[target] = true;
    }
    if !is_accepted.contains(&false) {
        return Ok(());
    }
    for (source, target) in transitions {
        if !is_accepted[source] {
            is_accepted[source] = fold_label(&labels[source]) == fold_label(&labels[target]);
        }
    }
    match find_variant_spelling(labels, |index| is_accepted[index]) {
        Some((source, other)) => {
            Err(ReadErrorKind::AmbiguousSourceLabel { source_label: source, other })
        }
        None => Ok(()),
    }
}

/// Returns a label for which `is_accepted` is false and another spelling of it, both truncated.
fn find_variant_spelling(
    labels: &[String],
    is_accepted: impl Fn(usize) -> bool,
) -> Option<(String, String)> {
    let candidate_indices: HashMap<String, usize> = (0..labels.len())
        .filter(|&index| !is_accepted(index))
        .map(|index| (fold_label(&labels[index]), index))
        .collect();
    if candidate_indices.is_empty() {
        return None;
    }
    labels.iter().enumerate().find_map(|(index, label)| {
        let &candidate_index = candidate_indices.get(&fold_label(label))?;
        (candidate_index != index)
            .then(|| (truncate_text(&labels[candidate_index]), truncate_text(label)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonical_form_expands_only_unambiguous_integers() {
        let rewritten = [
            ("2.0", "2"),
            ("-3.00", "-3"),
            ("-0.0", "0"),
            ("1e+05", "100000"),
            ("1.200000000000000000e+01", "12"),
            ("10000000000000001.0", "10000000000000001"),
            (" e\u{301} ", "é"),
            ("very\u{a0}ill\u{200b}", "very ill"),
            ("Ｓｔａｇｅ ２", "Stage 2"),
        ];
        for (label, expected) in rewritten {
            assert_eq!(canonicalize_label(label), expected);
        }
        for label in ["010", "01.0", "1E3", "1.10", "2.", "1.25e+01", "1.0.0", "Aa", "-"] {
            assert_eq!(canonicalize_label(label), label);
        }
    }
}
