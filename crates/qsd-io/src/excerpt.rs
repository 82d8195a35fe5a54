//! Excerpts of file content and of long lists, bounded in length for use in messages.

use std::fmt::Display;

/// The number of items that a list in a message shows.
pub const MAX_LISTED_ITEMS: usize = 6;
/// The number of characters of a cell or a line that a message quotes.
const MAX_QUOTED_CHARACTERS: usize = 60;

/// Returns the first six `items` separated by commas, followed by the number of the others.
pub fn format_truncated_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let listed: Vec<String> =
        items.by_ref().take(MAX_LISTED_ITEMS).map(|item| item.to_string()).collect();
    format_list_prefix(&listed, items.count())
}

/// Returns `listed` separated by commas, followed by `omitted_count` unless that is zero.
pub fn format_list_prefix(listed: &[String], omitted_count: usize) -> String {
    let prefix = listed.join(", ");
    if omitted_count == 0 { prefix } else { format!("{prefix} and {omitted_count} more") }
}

/// Returns a truncated list of `names`, each in backticks.
pub(crate) fn format_quoted_list<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    format_truncated_list(names.into_iter().map(|name| format!("`{name}`")))
}

/// Returns `text` on one line, truncated to the length that a message quotes.
pub(crate) fn truncate_text(text: &str) -> String {
    truncate_to_length(text, MAX_QUOTED_CHARACTERS)
}

/// Returns `text` on one line, with an ellipsis after `max_characters` if it is longer.
pub(crate) fn truncate_to_length(text: &str, max_characters: usize) -> String {
    let replace_control = |character: char| if character.is_control() { ' ' } else { character };
    let mut characters = text.trim().chars().map(replace_control);
    let prefix: String = characters.by_ref().take(max_characters).collect();
    if characters.next().is_some() { prefix + "…" } else { prefix }
}

/// Formats `value` with its mantissa rounded to `decimal_count` places, without trailing zeros.
pub fn format_rounded(value: f64, decimal_count: usize) -> String {
    let rounded: f64 = format!("{value:.decimal_count$e}").parse().unwrap_or(f64::NAN);
    format!("{rounded:?}").trim_end_matches(".0").to_owned()
}
